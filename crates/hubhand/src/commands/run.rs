//! `hubhand run`: a task in the current checkout.

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use hubhand_jobs::{Record, Run, Status, Task, usage_line};
use hubhand_text::Secrets;
use hubhand_workspace::Confirm;

use super::tools::PresetArgs;
use super::workflow::TrialArgs;
use crate::Environment;
use crate::console::{self, job_error, say, usage};
use crate::options::Flags;
use crate::repository::RepoArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to do, in your own words
    task: Vec<String>,
    /// Print the run's record as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    github: PresetArgs,
    #[command(flatten)]
    workflow: TrialArgs,
    #[command(flatten)]
    options: Flags<true>,
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let instruction = args.task.join(" ");
    if let Some(trial) = args.workflow.trial(&instruction, args.github.yes && !args.github.dry_run)
    {
        return TrialArgs::run(trial, &args.repo, &args.options, args.json, environment).await;
    }
    let mut host = crate::host::host(environment)?;
    host.confirm_command = command_prompt();
    if instruction.trim().is_empty() {
        return Err(usage("Say what to do, as in: hubhand run \"fix the failing test\""));
    }
    let run = Run::new(args.options.settings()?, host);
    let equipment = args.github.equip(&args.repo, &run, &instruction, environment).await?;
    let (tools, system) = equipment.unwrap_or_default();
    let task = Task { instruction, tools, system };
    let record = run.work_in(Path::new("."), task).await.map_err(job_error)?;
    show(&record, args.json, &run.host.secrets)
}

/// Asks about each command where there is no sandbox, if anybody is there to ask.
pub(super) fn command_prompt() -> Option<Confirm> {
    std::io::stdin().is_terminal().then(|| Arc::new(confirm_command) as _)
}

fn confirm_command(command: &str) -> bool {
    say(&format!("\n{command}\n\nRun this with no sandbox? [y/N]"));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok()
        && ["y", "yes"].contains(&answer.trim().to_lowercase().as_str())
}

/// Prints a finished run, and gives its exit code. Work that a limit cut short is not a success here.
pub(crate) fn show(record: &Record, json: bool, secrets: &Secrets) -> anyhow::Result<ExitCode> {
    if json {
        console::print_json(&record.to_json(secrets))?;
    } else {
        let parts: Vec<&str> = [&record.summary, &record.diff]
            .into_iter()
            .flatten()
            .map(|part| part.trim_end())
            .collect();
        if !parts.is_empty() {
            console::print(&secrets.redact(&parts.join("\n\n")));
        }
    }
    for check in &record.checks {
        say(&secrets.redact(&format!("The check `{}` {}.", check.command, check.ending())));
    }
    if let Some(why) = &record.unverified {
        say(&secrets.redact(&format!("Not verified. {why}")));
    }
    if let Some(detail) = &record.stop_detail {
        let edited = record.diff.as_ref().is_some_and(|diff| !diff.is_empty());
        let kept = if edited { " The edits so far are in the working tree." } else { "" };
        say(&secrets.redact(&format!("Stopped early: {detail}.{kept}")));
    }
    if let Some(error) = &record.error {
        say(&secrets.redact(&format!("error: {error}")));
    }
    if let Some(usage) = usage_line(record) {
        let sandbox =
            record.sandbox.map(|level| format!(" · sandbox: {level}")).unwrap_or_default();
        say(&format!("{} · {usage}{sandbox}", record.model));
    }
    let is_doubtful =
        record.stop_reason.is_some() || record.check_fails() || record.unverified.is_some();
    Ok(if record.status == Status::Success && !is_doubtful {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
