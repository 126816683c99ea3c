//! Asks the person at the terminal about a write.

use std::io::{IsTerminal, Write, stderr, stdin};
use std::sync::Arc;

use async_trait::async_trait;
use hubhand_gate::approval::{Approver, Decision, Pending};
use hubhand_jobs::Run;

use crate::console::say;

/// A write of more lines than this may have pushed its first line off the screen.
const SCREENFUL: usize = 15;

/// Whoever answers for the user. With `more_follow`, they can approve a tool for the rest of the run.
pub(crate) fn person(yes: bool, more_follow: bool) -> Arc<dyn Approver> {
    Arc::new(Terminal { yes, more_follow })
}

/// The same for an agent, whose run counts as refused once a write is dropped because nobody could be asked.
pub(super) fn person_behind(run: &Run, yes: bool) -> Arc<dyn Approver> {
    if yes || can_ask() { person(yes, true) } else { Arc::new(Unattended(run.clone())) }
}

fn can_ask() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

struct Unattended(Run);

#[async_trait]
impl Approver for Unattended {
    async fn decide(&self, pending: &Pending) -> Decision {
        let reason = format!(
            "A write to GitHub was not sent, since there is no terminal to ask at. \
             Pass --yes or --approval {}=allow, or --dry-run to preview.",
            pending.tool
        );
        self.0.update(|record| record.refuse(reason));
        person(false, true).decide(pending).await
    }
}

#[derive(Clone, Copy)]
struct Terminal {
    yes: bool,
    more_follow: bool,
}

#[async_trait]
impl Approver for Terminal {
    async fn decide(&self, pending: &Pending) -> Decision {
        if self.yes {
            return Decision::Yes;
        }
        if !can_ask() {
            pending.remark.iter().for_each(|remark| say(remark));
            let per_tool = if self.more_follow {
                format!(" or --approval {}=allow", pending.tool)
            } else {
                String::new()
            };
            return Decision::No(format!(
                "there is no terminal to ask at. The user can pass --yes{per_tool}, or --dry-run to preview."
            ));
        }
        let (terminal, pending) = (*self, pending.clone());
        tokio::task::spawn_blocking(move || terminal.ask(&pending))
            .await
            .unwrap_or_else(|_| declined(""))
    }
}

impl Terminal {
    fn ask(self, pending: &Pending) -> Decision {
        say(&format!("\n{}", pending.summary));
        if pending.summary.lines().count() > SCREENFUL {
            say(&format!("That was: {}", pending.summary.lines().next().unwrap_or_default()));
        }
        pending.remark.iter().for_each(|remark| say(remark));
        let choices = if self.more_follow {
            format!("[y]es, [n]o or [a]lways for {}", pending.tool)
        } else {
            "[y]es or [n]o".to_owned()
        };
        loop {
            write!(stderr(), "Send this to GitHub? {choices}: ").ok();
            let mut line = String::new();
            if stdin().read_line(&mut line).unwrap_or_default() == 0 {
                say("");
                return declined("");
            }
            let (word, rest) = line.trim().split_once([' ', ',', ':']).unwrap_or((line.trim(), ""));
            // "yes, but shorter" is no approval of this write.
            match (word.to_lowercase().as_str(), rest.trim()) {
                ("y" | "yes", "") => return Decision::Yes,
                ("a" | "always", "") if self.more_follow => return Decision::Always,
                ("n" | "no" | "", words) => return declined(words),
                _ if self.more_follow => say(
                    "To ask for something else, start with no, as in: no, use the label `question`",
                ),
                _ => {}
            }
        }
    }
}

fn declined(words: &str) -> Decision {
    Decision::No(if words.is_empty() {
        "the user said no.".to_owned()
    } else {
        format!("the user said no, and: {words}")
    })
}
