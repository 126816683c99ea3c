//! `hubhand action`: reads the job's event and inputs, answers, and writes the outputs.

mod inputs;
pub(super) mod outputs;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hubhand_jobs::{Desk, Host, Record, Run, Status};

use self::outputs::Audit;
use crate::Environment;
use crate::console::{job_error, mask_minted_tokens, say, tell_runner};
use crate::repository::variable;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only end the comment of a run that was killed, given that run's folder
    #[arg(long, value_name = "FOLDER", hide = true)]
    after_kill: Option<PathBuf>,
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let host = crate::host::host(environment)?;
    mask_minted_tokens(&host.secrets, environment);
    if let Some(folder) = args.after_kill {
        desk(host, &folder)?.end_killed_run().await.map_err(job_error)?;
        return Ok(ExitCode::SUCCESS);
    }
    let audit = Audit::begin(environment)?;
    let secrets = host.secrets.clone();
    let (record, summary, code) = match desk(host, &audit.scratch) {
        Ok(desk) => {
            let record = desk.answer().await;
            let code = u8::from(record.status == Status::Failed);
            (record.clone(), desk.report.summary(&record), code)
        }
        Err(error) => {
            let mut record = Record::new(variable(environment, "INPUT_MODEL").unwrap_or("unknown"));
            record.fail(format!("{error:#}"));
            (record.clone(), hubhand_jobs::Report::plain(secrets.clone()).summary(&record), 2)
        }
    };
    audit.finish(&record, &summary, &secrets)?;
    match (record.status, record.error.as_ref().or(record.stop_detail.as_ref())) {
        (Status::Failed, Some(error)) => tell_runner("error", &secrets.redact(error)),
        (Status::Refused, Some(reason)) => {
            tell_runner("notice", &secrets.redact(&format!("Not authorized. {reason}")))
        }
        (Status::Skipped, _) => say(&secrets
            .redact(&format!("Skipped: {}.", record.skip_reason.as_deref().unwrap_or_default()))),
        _ => say(&secrets
            .redact(format!("Done. {}", record.pr_url.as_deref().unwrap_or_default()).trim_end())),
    }
    Ok(ExitCode::from(code))
}

fn desk(host: Host, scratch: &Path) -> anyhow::Result<Desk> {
    let settings = inputs::settings(&host.environment)?;
    let (workflow, event) = inputs::workflow_and_event(&host.environment, scratch)?;
    Desk::new(Run::new(settings, host), workflow, event).map_err(job_error)
}
