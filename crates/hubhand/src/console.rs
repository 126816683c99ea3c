//! Results go to standard output and progress to standard error. Text from elsewhere stays text on both.

use std::fmt;
use std::io::Write;
use std::process::ExitCode;
use std::sync::OnceLock;

use hubhand_jobs::JobError;
use hubhand_text::{Secrets, for_log, workflow_command};
use serde::Serialize;

use crate::Environment;

static SECRETS: OnceLock<Secrets> = OnceLock::new();

/// Keeps these values out of all that is printed from now on.
pub(crate) fn filter_with(secrets: &Secrets) {
    SECRETS.get_or_init(|| secrets.clone());
}

/// This comes last, since removing a colour code can join the halves of a secret.
fn filtered(text: String) -> String {
    match SECRETS.get() {
        Some(secrets) => secrets.redact_known(&text).into_owned(),
        None => text,
    }
}

/// Has the Actions runner mask the tokens that are minted from now on. It knows those that it passed in.
pub(crate) fn mask_minted_tokens(secrets: &Secrets, environment: &Environment) {
    if environment.get("GITHUB_ACTIONS").is_some_and(|value| value == "true") {
        let given: Vec<String> = environment.values().cloned().collect();
        secrets.on_add(move |secret| {
            if !secret.contains('\n') && !given.iter().any(|value| value.contains(secret)) {
                let _ =
                    writeln!(std::io::stdout(), "{}", workflow_command("add-mask", &[], secret));
            }
        });
    }
}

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
    let _ = writeln!(std::io::stdout(), "{}", filtered(for_log(text.trim_end_matches('\n'))));
}

/// Prints a file of our own making, byte for byte.
pub(crate) fn print_verbatim(bytes: &[u8]) -> anyhow::Result<ExitCode> {
    match std::io::stdout().write_all(bytes) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::SUCCESS),
    }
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
    let _ = writeln!(std::io::stderr(), "{}", filtered(for_log(text)));
}

/// Prints a workflow command, such as `error` or `warning`, for the Actions runner.
pub(crate) fn tell_runner(command: &str, message: &str) {
    let _ = writeln!(
        std::io::stdout(),
        "{}",
        workflow_command(command, &[], &filtered(for_log(message)))
    );
}

pub(crate) fn report_error(error: &anyhow::Error, environment: &Environment) -> ExitCode {
    let message = hubhand_jobs::secrets_in(environment).redact(&format!("{error:#}")).into_owned();
    say(&format!("error: {message}"));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
