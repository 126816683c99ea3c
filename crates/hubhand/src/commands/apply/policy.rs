//! Turns a policy file and the command's surroundings into a gate.

use std::path::{Path, PathBuf};

use hubhand_gate::{Executor, Gate, PolicyFile, Run};
use hubhand_text::Secrets;
use hubhand_workflow::Workflow;
use serde_json::{Map, Value};

use crate::Environment;
use crate::commands::check::Checked;
use crate::console::{say, usage};
use crate::repository::{RepoArgs, client, variable};

/// Which run the items belong to. Actions' variables say that by themselves.
#[derive(clap::Args, Default)]
pub(crate) struct RunArgs {
    #[command(flatten)]
    pub repo: RepoArgs,
    /// The event's payload, which names the triggering item [default: GITHUB_EVENT_PATH]
    #[arg(long, value_name = "FILE")]
    pub event: Option<PathBuf>,
    /// An item is written once for each run id [default: GITHUB_RUN_ID, else `local`]
    #[arg(long, value_name = "ID")]
    pub run_id: Option<String>,
}

/// A staged gate needs no token, and then leaves out the checks that read from GitHub.
pub(crate) async fn open_gate(
    path: &Path,
    args: &RunArgs,
    staged: bool,
    secrets: &Secrets,
    environment: &Environment,
) -> anyhow::Result<Gate> {
    let (file, trigger_phrases) = read(path)?;
    let policy = file.policy.resolve(environment).map_err(usage)?;

    let (repo, client) =
        (args.repo.require(environment).await?, client(environment, secrets).await?);
    let no_token = client.git_token(&repo).await.err();
    let payload = payload(args, environment)?;
    let run = Run::from_actions(repo, &file.workflow_id, client.endpoints(), environment, &payload);
    let run = Run {
        id: args.run_id.clone().unwrap_or(run.id),
        workflow_name: file.workflow_name,
        tracker_id: file.tracker_id,
        source: file.source,
        trigger_phrases,
        ..run
    };
    let executor = Executor::new(client, secrets.clone()).staged(staged);
    let gate =
        Gate::new(&policy, run, executor).map_err(usage)?.with_credentials(&policy, environment);
    match no_token {
        Some(_) if gate.is_staged() => {
            say("note: There is no token, so the checks that read from GitHub are left out.");
            Ok(gate.offline())
        }
        Some(missing) if policy.expressions().credentials.is_empty() => Err(usage(missing)),
        _ => Ok(gate),
    }
}

/// The file's policy, and the commands that start it. A workflow is read as its own runs read it, imports included.
fn read(path: &Path) -> anyhow::Result<(PolicyFile, Vec<String>)> {
    let text = std::fs::read_to_string(path)
        .map_err(|error| usage(format!("Cannot read {}: {error}.", path.display())))?;
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("md")) {
        let checked = Checked::read(path)?;
        let findings = checked.findings();
        if !checked.loaded.findings.errors.is_empty() {
            return Err(usage(findings.join("\n")));
        }
        if let Some(workflow) = checked.loaded.workflow {
            findings.iter().for_each(|finding| say(finding));
            let commands =
                workflow.triggers.slash_command.iter().flat_map(|command| &command.names);
            let phrases = commands.map(|name| format!("/{name}")).collect();
            let Workflow {
                policy, id: workflow_id, name: workflow_name, tracker_id, source, ..
            } = workflow;
            return Ok((
                PolicyFile { policy, workflow_id, workflow_name, tracker_id, source },
                phrases,
            ));
        }
    }
    let file = PolicyFile::parse(path, &text).map_err(usage)?;
    file.policy.notices().iter().for_each(|notice| say(&format!("note: {notice}")));
    Ok((file, Vec::new()))
}

fn payload(args: &RunArgs, environment: &Environment) -> anyhow::Result<Value> {
    let named = args.event.as_deref().or(variable(environment, "GITHUB_EVENT_PATH").map(Path::new));
    let Some(path) = named else { return Ok(Value::Null) };
    let read = || {
        let text = std::fs::read_to_string(path)?;
        anyhow::Ok(serde_json::from_str::<Map<_, _>>(text.trim_start_matches('\u{feff}'))?.into())
    };
    read().map_err(|error| {
        usage(format!("The event file {} cannot be used: {error}.", path.display()))
    })
}
