//! `execute`: checks a command, runs it in the sandbox and cuts its output to what matters.

use std::io;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use hubhand_agent::{Effect, Tool, ToolError, typed_tool};
use hubhand_sandbox::{CommandLists, Output, RunError, Sandbox};
use hubhand_text::Cutter;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{feedback, in_background};
use crate::journal::{Entry, Outcome};
use crate::workspace::Workspace;

/// Output up to this size passes whole.
const OUTPUT_BYTES: usize = 20_000;

/// Asks a person whether a command may run. It may block.
pub type Confirm = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// How `execute` runs commands.
#[derive(Clone)]
pub struct Shell {
    /// Where they run.
    pub sandbox: Arc<Sandbox>,
    /// Which are refused.
    pub commands: Arc<CommandLists>,
    /// How long one may take.
    pub timeout: Duration,
    /// Asked before each that the lists allow.
    pub confirm: Option<Confirm>,
}

impl Shell {
    /// Whether the person who is asked about each command, if there is one, agrees to this one.
    pub async fn is_confirmed(&self, command: &str) -> bool {
        let Some(confirm) = self.confirm.clone() else { return true };
        let command = command.to_owned();
        tokio::task::spawn_blocking(move || confirm(&command)).await.unwrap_or(false)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Input {
    command: String,
}

pub(super) fn tool(workspace: &Workspace) -> Option<Arc<dyn Tool>> {
    let (shell, workspace) = (workspace.shared.shell.clone()?, workspace.clone());
    let description = format!(
        "Run a shell command in the checkout, with no input and a {} s limit. Each call is a new shell. \
         Long output is cut to its start, errors and end, so there is no need for head or tail.",
        shell.timeout.as_secs()
    );
    Some(typed_tool("execute", &description, Effect::Writes, move |input: Input, _| {
        run(workspace.clone(), shell.clone(), input.command)
    }))
}

async fn run(workspace: Workspace, shell: Shell, command: String) -> Result<String, ToolError> {
    if command.trim().is_empty() {
        return feedback("The command is empty.");
    }
    let journal = &workspace.shared.journal;
    if let Some(reason) = objection(&shell, &command).await {
        let message = format!("Not run: {reason}\n[exit code 126]");
        journal.add(Entry::Command { command, outcome: Outcome::Blocked(reason) });
        return Err(ToolError::Denied(message));
    }
    let number =
        journal.add(Entry::Command { command: command.clone(), outcome: Outcome::Unfinished });
    let output = shell.sandbox.run(&command, shell.timeout).await;
    let output = output.map_err(|error| {
        journal.end_command(number, Outcome::Blocked(error.to_string()));
        match error {
            RunError::NulCharacter | RunError::Io(_) => ToolError::Feedback(error.to_string()),
            _ => ToolError::Fatal(error.to_string()),
        }
    })?;
    journal.end_command(
        number,
        if output.timed_out { Outcome::TimedOut } else { Outcome::Exited(output.exit_code) },
    );

    if output.length <= OUTPUT_BYTES as u64 {
        return report(output, shell.timeout);
    }
    workspace
        .shared
        .outputs
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .push(output.path.clone());
    in_background(Box::new(move || report(output, shell.timeout))).await
}

async fn objection(shell: &Shell, command: &str) -> Option<String> {
    if let Err(refusal) = shell.commands.check(command) {
        return Some(refusal.to_string());
    }
    (!shell.is_confirmed(command).await)
        .then(|| "the person at the terminal declined it".to_owned())
}

fn report(output: Output, timeout: Duration) -> Result<String, ToolError> {
    let mut cutter = Cutter::new(OUTPUT_BYTES);
    io::copy(&mut io::BufReader::with_capacity(1 << 16, &output.file), &mut cutter).map_err(
        |error| {
            ToolError::Feedback(format!("The command ran, but its output cannot be read: {error}"))
        },
    )?;
    let text =
        cutter.finish(&format!("For the rest, use read_file or grep on {}", output.path.display()));

    let mut lines = vec![without_build_progress(text.trim_end())];
    lines.extend(output.blocked_hosts.iter().map(|host| format!("[{host}]")));
    if output.timed_out {
        let seconds = timeout.as_secs();
        lines.push(format!("[stopped after {seconds} s. Run less at once, or in the background with `&` and a log file]"));
    }
    if output.exit_code != 0 || text.trim().is_empty() {
        lines.push(format!("[exit code {}]", output.exit_code));
    }
    lines.retain(|line| !line.is_empty());
    Ok(lines.join("\n"))
}

/// A first cargo build names every dependency twice, which would be billed again on each later turn.
fn without_build_progress(text: &str) -> String {
    let is_progress = |line: &str| {
        let rest = ["   Compiling ", "  Downloaded ", "    Checking "]
            .iter()
            .find_map(|verb| line.strip_prefix(verb));
        rest.and_then(|rest| rest.split_once(" v"))
            .is_some_and(|(name, version)| !name.contains(' ') && !version.contains(' '))
    };
    let lines: Vec<&str> = text.split('\n').collect();
    let runs = lines.chunk_by(|one, next| is_progress(one) && is_progress(next));
    let shown = |run: &[&str]| match run {
        [first, rest @ ..] if rest.len() > 3 => {
            format!("{first}\n[{} more such lines]", rest.len())
        }
        _ => run.join("\n"),
    };
    runs.map(shown).collect::<Vec<_>>().join("\n")
}
