//! `hubhand call`: one GitHub tool, with no model.

use std::process::ExitCode;

use hubhand_gate::approval::CallError;
use hubhand_github::Error;
use hubhand_github::catalogue::Preset;
use hubhand_tools::{Reply, Toolbox};
use serde_json::{Value, json};

use super::tools::{GuardArgs, context, person};
use crate::Environment;
use crate::console::{self, usage};
use crate::repository::RepoArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tool's name, such as getIssue; `hubhand tools` lists them
    tool: String,
    /// Its input, such as '{"issueNumber": 12}', or - to read it from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    input: String,
    #[command(flatten)]
    repo: RepoArgs,
    /// Send a write without asking
    #[arg(long, short)]
    yes: bool,
    /// Show a write, and do not send it
    #[arg(long)]
    dry_run: bool,
    /// Print the whole result as JSON, in place of the shorter view that a model gets
    #[arg(long)]
    json: bool,
    /// Files that cannot be changed, beside workflows and the agent's guidance; `!PATTERN` frees one
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    protected_paths: Vec<String>,
    #[command(flatten)]
    guard: GuardArgs,
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let text =
        if args.input == "-" { std::io::read_to_string(std::io::stdin())? } else { args.input };
    let input = serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).map_err(|error| Error::Input {
        message: format!("The input is not JSON: {error}. Quote it for the shell, as in '{{\"issueNumber\": 12}}'."),
    });
    let secrets = hubhand_jobs::secrets_in(environment);
    let guard =
        args.guard.guard(&args.protected_paths, args.dry_run, &secrets, environment).await?;
    let toolbox = Toolbox::new(Preset::Maintainer, guard.asking(person(args.yes, false)))
        .with_context(context(&args.repo, environment).await?);
    match async { toolbox.call(&args.tool, input?).await }.await {
        Ok(Reply::Done(output)) if args.json => {
            console::print_json(&serde_json::from_str::<Value>(
                &secrets.redact_known(&output.value.to_string()),
            )?)?;
        }
        Ok(Reply::Done(output)) => console::print(&output.text),
        Ok(Reply::Waiting(pending)) => {
            anyhow::bail!("Nobody approved {}, so nothing was sent.", pending.tool)
        }
        Err(error) => {
            let message = secrets.redact(&error.to_string()).into_owned();
            if args.json {
                console::print_json(
                    &json!({ "error": { "code": error.code(), "message": message } }),
                )?;
            }
            let is_usage = matches!(
                error,
                CallError::GitHub(Error::Input { .. } | Error::TokenRequired { .. })
            );
            return Err(if is_usage { usage(message) } else { anyhow::anyhow!(message) });
        }
    }
    Ok(ExitCode::SUCCESS)
}
