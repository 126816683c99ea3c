//! `hubhand workflow`: the steps of a compiled workflow's jobs.

mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use hubhand_gate::{Receipt, step_outputs};
use hubhand_github::Repo;
use hubhand_jobs::workflow::{
    Admission, Handover, Occasion, WorkflowRun, prepare_temp_folder, restore_checkout,
};
use hubhand_jobs::{Report, Status};
use hubhand_workflow::{Phase, names};
use serde_json::{Value, json};

pub(crate) use self::trial::TrialArgs;
use super::action::outputs::{append, set_outputs};
use crate::Environment;
use crate::console::{self, job_error, say, tell_runner, usage};
use crate::repository::{RepoArgs, client, variable};

#[derive(clap::Subcommand)]
pub(crate) enum Step {
    /// Decide whether the event starts a run
    Admit,
    /// Empty the temp folder, for the steps that fill it
    Prepare,
    /// Run the agent, and save what it proposes
    Agent,
    /// Put the checkout right after an agent that was killed
    Restore,
    /// Check and write what the agent proposed
    Apply,
    /// Hand the items of one of the author's own kinds to its job
    Items { kind: String },
}

pub(crate) async fn run(step: Step, environment: &Environment) -> anyhow::Result<ExitCode> {
    let result = match step {
        Step::Admit => admit(environment).await,
        Step::Prepare => prepare(environment),
        Step::Agent => agent(environment).await,
        Step::Restore => restore(environment),
        Step::Apply => apply(environment).await,
        Step::Items { kind } => items(&kind, environment).await,
    };
    if let Err(error) = &result {
        tell_runner("error", &hubhand_jobs::secrets_in(environment).redact(&format!("{error:#}")));
    }
    result
}

/// The event of the job, or a manual start where there is none.
async fn occasion(repo: Repo, environment: &Environment) -> anyhow::Result<Occasion> {
    let host = crate::host::host(environment)?;
    console::mask_minted_tokens(&host.secrets, environment);
    let payload = match variable(environment, "GITHUB_EVENT_PATH") {
        Some(path) => {
            let read = || {
                anyhow::Ok(serde_json::from_str::<serde_json::Map<_, _>>(
                    std::fs::read_to_string(path)?.trim_start_matches('\u{feff}'),
                )?)
            };
            read()
                .map_err(|error| usage(format!("The event file {path} cannot be used: {error}.")))?
                .into()
        }
        None => json!({}),
    };
    let event_name =
        variable(environment, "GITHUB_EVENT_NAME").unwrap_or("workflow_dispatch").to_owned();
    Ok(Occasion {
        client: client(environment, &host.secrets).await?,
        repo,
        host,
        event_name,
        payload,
    })
}

async fn load(phase: Phase, environment: &Environment) -> anyhow::Result<Option<WorkflowRun>> {
    occasion(RepoArgs::default().require(environment).await?, environment)
        .await?
        .load(phase)
        .await
        .map_err(job_error)
}

async fn load_admitted(phase: Phase, environment: &Environment) -> anyhow::Result<WorkflowRun> {
    load(phase, environment)
        .await?
        .context("The workflow file is not on the pull request's base branch.")
}

fn handover_folder(environment: &Environment) -> anyhow::Result<PathBuf> {
    let temp = variable(environment, "RUNNER_TEMP").ok_or_else(|| {
        usage("RUNNER_TEMP is not set. This command is a step of a compiled workflow.")
    })?;
    Ok(Path::new(temp).join(names::HANDOVER))
}

fn set_all<S: AsRef<str>>(
    environment: &Environment,
    outputs: impl IntoIterator<Item = (&'static str, S)>,
) -> anyhow::Result<()> {
    let outputs: Vec<_> = outputs.into_iter().collect();
    set_outputs(
        environment,
        &outputs.iter().map(|(name, value)| (*name, value.as_ref())).collect::<Vec<_>>(),
    )
}

async fn admit(environment: &Environment) -> anyhow::Result<ExitCode> {
    let admission = match load(Phase::Admit, environment).await? {
        Some(run) => run.admit().await.map_err(job_error)?,
        None => Admission::skip(
            "this pull request adds the workflow, which takes effect once it is merged",
        ),
    };
    admission.warnings.iter().for_each(|warning| tell_runner("warning", warning));
    match &admission.skipped {
        Some(reason) => tell_runner("notice", &format!("Skipped: {reason}.")),
        None => say("Admitted."),
    }
    set_all(environment, admission.outputs).map(|()| ExitCode::SUCCESS)
}

fn prepare(environment: &Environment) -> anyhow::Result<ExitCode> {
    prepare_temp_folder(&crate::host::host(environment)?).map_err(job_error)?;
    std::fs::create_dir_all(handover_folder(environment)?)?;
    Ok(ExitCode::SUCCESS)
}

fn restore(environment: &Environment) -> anyhow::Result<ExitCode> {
    restore_checkout(&crate::host::host(environment)?).map_err(job_error)?;
    Ok(ExitCode::SUCCESS)
}

async fn agent(environment: &Environment) -> anyhow::Result<ExitCode> {
    let (run, folder) =
        (load_admitted(Phase::Agent, environment).await?, handover_folder(environment)?);
    // Every attempt, and every call of one workflow, needs an artifact of its own.
    let artifact = format!("hubhand-{}", uuid::Uuid::new_v4().simple());
    let (from_steps, _) = Handover::read(&folder).map_err(job_error)?;
    let (record, handover) = if from_steps.kinds().contains("noop") {
        let mut record = hubhand_jobs::Record::new("none");
        record.skip("a step found nothing to do");
        (record, Handover::default())
    } else {
        let settings = run.settings([]).map_err(job_error)?;
        run.work(settings, Path::new(variable(environment, "GITHUB_WORKSPACE").unwrap_or(".")))
            .await
    };
    handover.write(&folder, &record, run.secrets()).map_err(job_error)?;
    let (whole, _) = Handover::read(&folder).map_err(job_error)?;
    let kinds = if run.workflow.is_staged() {
        String::new()
    } else {
        Vec::from_iter(whole.kinds()).join(",")
    };
    let outputs = [
        ("artifact", artifact),
        ("apply", run.has_work_for(&whole).to_string()),
        ("output_types", kinds),
        ("has_patch", whole.has_commits().to_string()),
    ];
    set_all(environment, outputs)?;
    append(
        environment,
        "GITHUB_STEP_SUMMARY",
        &Report::plain(run.secrets().clone()).summary(&record),
    )?;
    match &whole.failure {
        Some(failure) => tell_runner("error", failure),
        None if whole.kinds().is_empty() => say("Done, with no output."),
        None => say(&format!("Done. Queued: {}.", Vec::from_iter(whole.kinds()).join(", "))),
    }
    Ok(ExitCode::from(u8::from(record.status == Status::Failed)))
}

async fn apply(environment: &Environment) -> anyhow::Result<ExitCode> {
    let run = load_admitted(Phase::Apply, environment).await?;
    let result = variable(environment, names::AGENT_RESULT).unwrap_or("success");
    let failing = |reason: &str| Handover::failing(reason.to_owned());
    let (handover, reports) = match (result, Handover::read(&handover_folder(environment)?)) {
        ("cancelled", _) => (failing("The run was cancelled."), false),
        ("skipped", _) => {
            (failing("The agent did not run, since an earlier job or condition stopped it."), false)
        }
        (_, Err(error)) => (failing(&error.to_string()), true),
        ("success", Ok((_, false))) => {
            (failing("The agent's outputs could not be downloaded. Run this job again."), true)
        }
        ("success", Ok((handover, true))) => (handover, true),
        (_, Ok((mut handover, _))) => {
            handover.failure.get_or_insert_with(|| {
                "A step of the agent's job failed. Its log says why.".to_owned()
            });
            (handover, true)
        }
    };
    // A failed agent has already failed its own job.
    let is_lost = result == "success" && handover.failure.is_some();
    handover.failure.iter().filter(|_| is_lost).for_each(|failure| tell_runner("error", failure));
    let applied = run.apply(handover, reports).await.map_err(job_error)?;
    for receipt in &applied.receipts {
        if receipt.is_failure() {
            tell_runner("error", &receipt.to_string())
        } else {
            console::print(&receipt.to_string())
        }
    }
    append(environment, "GITHUB_STEP_SUMMARY", &applied.summary)?;
    set_all(environment, step_outputs(&applied.receipts))?;
    Ok(ExitCode::from(u8::from(is_lost || applied.receipts.iter().any(Receipt::is_failure))))
}

async fn items(kind: &str, environment: &Environment) -> anyhow::Result<ExitCode> {
    let (run, folder) =
        (load_admitted(Phase::Apply, environment).await?, handover_folder(environment)?);
    let items: Value = Handover::read(&folder)
        .and_then(|(handover, _)| run.custom_items(kind, &handover))
        .map_err(job_error)?;
    let file = folder.with_file_name(format!("hubhand-{kind}.json"));
    std::fs::write(&file, items.to_string())
        .with_context(|| format!("cannot write {}", file.display()))?;
    append(environment, "GITHUB_ENV", &format!("GH_AW_AGENT_OUTPUT={}\n", file.display()))?;
    Ok(ExitCode::SUCCESS)
}
