//! Results go to standard output and progress to standard error. Text from elsewhere stays text on both.

use std::fmt;
use std::io::Write;
use std::process::ExitCode;

use hubhand_jobs::JobError;
use hubhand_text::{for_log, workflow_command};
use serde::Serialize;

use crate::Environment;

/// Wrong usage or configuration, which exits with 2. Any other error exits with 1.
#[derive(Debug)]
pub(crate) struct Usage(String);

impl fmt::Display for Usage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Marks an error as the user's to mend.
pub(crate) fn usage(error: impl fmt::Display) -> anyhow::Error {
    Usage(error.to_string()).into()
}

/// A job's error, with the exit code that it calls for.
pub(crate) fn job_error(error: JobError) -> anyhow::Error {
    if matches!(error, JobError::Configuration(_)) { usage(error) } else { error.into() }
}

/// Prints a result. A reader that has gone away, such as `head`, is no error.
pub(crate) fn print(text: &str) {
    let _ = writeln!(std::io::stdout(), "{}", for_log(text.trim_end_matches('\n')));
}

/// Prints a result as one line of JSON.
pub(crate) fn print_json(value: &impl Serialize) -> anyhow::Result<()> {
    // The runner finds `##[` anywhere in a line, and JSON has another way to write it.
    let json = serde_json::to_string(value)?.replace("##[", "##\\u005b");
    let _ = writeln!(std::io::stdout(), "{json}");
    Ok(())
}

/// Prints progress or a warning.
pub(crate) fn say(text: &str) {
    let _ = writeln!(std::io::stderr(), "{}", for_log(text));
}

/// Prints a workflow command, such as `error`, `warning` or `add-mask`, for the Actions runner.
pub(crate) fn tell_runner(command: &str, message: &str) {
    let _ = writeln!(std::io::stdout(), "{}", workflow_command(command, &[], message));
}

pub(crate) fn report_error(error: &anyhow::Error, environment: &Environment) -> ExitCode {
    let message = hubhand_jobs::secrets_in(environment).redact(&format!("{error:#}")).into_owned();
    say(&format!("error: {message}"));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
