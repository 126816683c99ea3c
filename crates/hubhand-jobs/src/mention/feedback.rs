//! The feedback job: answer every open review thread, and resolve those whose fix reached the pull request.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use hubhand_agent::{Effect, Finish, Tool, ToolError, typed_tool};
use hubhand_gate::{Gate, Item, Proposals, Receipt};
use hubhand_github::ops::CodeThread;
use hubhand_text::code_span;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::Visit;
use super::implement::Assignment;
use crate::error::{Result, failed, misconfigured};
use crate::prompts;
use crate::record::{Delivery, Record};

const REPLY: &str = "reply_to_pull_request_review_comment";
const RESOLVE: &str = "resolve_pull_request_review_thread";
/// The most threads that one run takes on. It is also the most items of a kind that the gate is given.
pub(super) const MAX_THREADS: usize = 100;
const REPLY_BYTES: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
struct Answer {
    thread: usize,
    /// What you changed, or why you did not.
    reply: String,
    /// Whether your edits in this run do all that it asks.
    fixed: bool,
}

#[derive(Default)]
struct Answers {
    /// How many threads the model was shown.
    shown: usize,
    /// The numbers of those that wait for us.
    owed: Vec<usize>,
    given: BTreeMap<usize, Answer>,
    reminded: bool,
}

impl Answers {
    fn missing(&self) -> Vec<String> {
        self.owed
            .iter()
            .filter(|number| !self.given.contains_key(number))
            .map(usize::to_string)
            .collect()
    }
}

struct Ledger(Mutex<Answers>);

impl Ledger {
    fn answers(&self) -> MutexGuard<'_, Answers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tool(self: Arc<Self>) -> Arc<dyn Tool> {
        let description = "Answer an open review thread, by its number. It is posted once your change has landed.";
        typed_tool("answer_thread", description, Effect::Writes, move |answer: Answer, _| {
            let mut answers = self.answers();
            std::future::ready(if !(1..=answers.shown).contains(&answer.thread) {
                Err(ToolError::Feedback(format!(
                    "The open threads are numbered 1 to {}.",
                    answers.shown
                )))
            } else if answer.reply.trim().is_empty() || answer.reply.len() > REPLY_BYTES {
                Err(ToolError::Feedback("Reply in a few sentences.".to_owned()))
            } else {
                answers.given.insert(answer.thread, answer);
                Ok("Queued.".to_owned())
            })
        })
    }
}

#[async_trait]
impl Finish for Ledger {
    async fn check(&self, _: &str) -> Option<String> {
        let mut answers = self.answers();
        let missing = answers.missing();
        (!missing.is_empty() && !std::mem::replace(&mut answers.reminded, true))
            .then(|| format!("These threads have no answer yet: {}. Call answer_thread for each, then reply again.", missing.join(", ")))
    }
}

/// Whether we have had the last word in a thread that someone else also wrote in.
pub(super) fn is_answered(thread: &CodeThread) -> bool {
    thread.comments.len() > 1
        && thread
            .comments
            .last()
            .is_some_and(|post| super::route::is_own_output(&post.body) && post.viewer_did_author)
}

/// Where a fix is now, in the program's words, and whether that settles its thread. `None` if it went nowhere.
fn whereabouts(record: &Record) -> Option<(String, bool)> {
    let landed = record.receipts.iter().rev().find_map(|receipt| receipt.code.as_ref())?;
    Some(match record.delivery? {
        Delivery::Pushed if record.check_fails() => {
            (format!("Changed in {}, but the check fails.", landed.commit), false)
        }
        Delivery::Pushed => (format!("Fixed in {}.", landed.commit), true),
        _ => (format!("The fix waits for approval on {}.", code_span(&landed.branch)), false),
    })
}

impl Visit<'_> {
    pub(super) async fn address_feedback(&mut self) -> Result<()> {
        let run = &self.desk.run;
        let threads = self.open_threads();
        let owed = threads
            .iter()
            .zip(1..)
            .filter(|(thread, _)| !is_answered(thread))
            .map(|(_, number)| number)
            .collect();
        let ledger = Arc::new(Ledger(Mutex::new(Answers {
            shown: threads.len(),
            owed,
            ..Answers::default()
        })));
        let assignment = Assignment {
            instructions: prompts::ADDRESS_FEEDBACK,
            tools: Vec::from_iter((!threads.is_empty()).then(|| ledger.clone().tool())),
            finish: Some(ledger.clone()),
            ..Assignment::default()
        };
        let worked = self.implement(assignment).await;
        if run.host.cancel.is_cancelled() {
            return worked;
        }

        let (answers, place) = (std::mem::take(&mut *ledger.answers()), whereabouts(&run.record()));
        let (mut replies, mut fixed, mut unanswered) =
            (Vec::new(), Vec::new(), answers.missing().len());
        for (number, answer) in answers.given {
            let thread = threads[number - 1];
            let Some(first) = thread.comments.first() else { continue };
            let body = match (&place, answer.fixed) {
                (_, false) => answer.reply,
                (Some((place, _)), true) => {
                    fixed.push(thread.id.clone());
                    format!("{}\n\n{place}", answer.reply)
                }
                (None, true) if worked.is_ok() => {
                    format!("{}\n\nThis run changed no file.", answer.reply)
                }
                // The reply would speak of a fix that nobody can see.
                (None, true) => {
                    unanswered += 1;
                    continue;
                }
            };
            replies.push(Item::new(REPLY, json!({ "comment_id": first.id, "body": body })));
        }
        let all_open = self.pull().map_or(0, |(_, pull)| {
            pull.review_threads.iter().filter(|thread| !thread.resolved).count()
        });
        unanswered += all_open - threads.len();
        if unanswered > 0 && run.record().tokens.is_some() {
            run.note(format!(
                "Open threads left without an answer: {unanswered}. Ask again to go on with them."
            ));
        }

        let receipts = self.through_gate(REPLY, replies).await?;
        let refusal = receipts
            .iter()
            .find(|receipt| receipt.is_failure())
            .and_then(|receipt| receipt.reason.clone());
        match (place, &mut self.state.proposed) {
            (Some((_, true)), _) => self.resolve_threads(&fixed).await?,
            (Some(_), Some(proposed)) if !run.record().check_fails() => {
                proposed.fixed_threads.extend(fixed)
            }
            _ => {}
        }
        worked?;
        refusal.map_or(Ok(()), |why| Err(failed(format!("A reply could not be posted: {why}"))))
    }

    /// Resolves threads whose fix is on the pull request's branch. A refusal is only a warning.
    pub(super) async fn resolve_threads(&self, ids: &[String]) -> Result<()> {
        let items = ids
            .iter()
            .take(MAX_THREADS)
            .map(|id| Item::new(RESOLVE, json!({ "thread_id": id })))
            .collect();
        let receipts = self.through_gate(RESOLVE, items).await?;
        if let Some(why) = receipts
            .iter()
            .find(|receipt| receipt.is_failure())
            .and_then(|receipt| receipt.reason.as_ref())
        {
            self.desk.run.note(format!("A fixed thread could not be resolved: {why}"));
        }
        Ok(())
    }

    async fn through_gate(&self, kind: &str, items: Vec<Item>) -> Result<Vec<Receipt>> {
        let Some(thread) = self.thread.filter(|_| !items.is_empty()) else { return Ok(Vec::new()) };
        let policy = self
            .policy()
            .and_then(|policy| policy.with(&kind.replace('_', "-"), json!({ "max": MAX_THREADS })));
        let gate = Gate::new(
            &policy.map_err(misconfigured)?,
            self.gate_run(&thread.default_branch),
            self.desk.executor.clone(),
        );
        let receipts = gate.map_err(misconfigured)?.apply(&Proposals::new(items, None)).await;
        self.desk.run.update(|record| record.receipts.extend(receipts.iter().cloned()));
        Ok(receipts)
    }
}
