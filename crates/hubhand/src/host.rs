//! The surroundings of a run in this process: live progress, and cancellation by a signal.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Context;
use hubhand_agent::{CallStatus, Event, MAIN_AGENT, Observer, TodoStatus};
use hubhand_jobs::{Activity, Host, Run};
use hubhand_text::{Secrets, one_line, shorten};
use hubhand_tools::Evaluator;
use tokio::signal::unix::{SignalKind, signal};

use crate::Environment;
use crate::console::say;

/// A host that prints progress, and that ends the run in good order on SIGINT or SIGTERM.
pub(crate) fn host(environment: &Environment) -> anyhow::Result<Host> {
    let helper = std::env::current_exe()
        .context("hubhand cannot find its own program, which starts the sandbox")?;
    let mut host = Host::new(environment.clone(), helper);
    crate::console::filter_with(&host.secrets);
    host.observer = progress(host.secrets.clone());
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, cancel) = (signal(kind)?, host.cancel.clone());
        tokio::spawn(async move {
            signals.recv().await;
            cancel.cancel();
        });
    }
    Ok(host)
}

fn progress(secrets: Secrets) -> Observer {
    // The last reply is the result, so one is shown only when a call follows it.
    let said = Mutex::new(String::new());
    Arc::new(move |agent, event| {
        let mut said = said.lock().unwrap_or_else(PoisonError::into_inner);
        // Secrets go first, since cutting a line could leave half of one.
        let brief = |text: &str| shorten(&secrets.redact(&one_line(text)), 160).into_owned();
        let line = match event {
            Event::Said(text) if agent == MAIN_AGENT => return text.trim().clone_into(&mut said),
            Event::Said(text) if [Evaluator::AGENT, Run::PROGRAM].contains(&agent) => brief(text),
            Event::ToolStart(call) => {
                if !said.is_empty() {
                    say(&secrets.redact(&std::mem::take(&mut *said)));
                }
                if call.name == "write_todos" {
                    return;
                }
                format!("→ {} {}", brief(&call.name), Activity::subject_of(call, &secrets))
            }
            Event::ToolEnd { result, .. } if result.status != CallStatus::Done => {
                format!("  ✗ {}", brief(&result.text))
            }
            Event::Plan(plan) => {
                let mark = |status| match status {
                    TodoStatus::Completed => "[x]",
                    TodoStatus::InProgress => "[>]",
                    TodoStatus::Pending => "[ ]",
                };
                plan.iter().fold("Plan".to_owned(), |text, todo| {
                    format!("{text}\n  {} {}", mark(todo.status), brief(&todo.content))
                })
            }
            Event::Retry { reason, wait } => {
                format!("Trying again in {:.0} s: {}", wait.as_secs_f64(), brief(reason))
            }
            Event::Warning(warning) => format!("warning: {}", secrets.redact(warning)),
            _ => return,
        };
        say(&if agent == MAIN_AGENT { line } else { format!("[{agent}] {line}") });
    })
}
