//! What a thread remembers between runs. It lives in the sticky comment, and never grants anything.

use hubhand_agent::{Todo, TodoStatus};
use hubhand_git::Oid;
use hubhand_text::{Secrets, clip, read_state, state_marker};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Record;

const NAME: &str = "hubhand-state";
const VERSION: u32 = 1;

const KEPT_TURNS: usize = 6;
const KEPT_TODOS: usize = 10;
const KEPT_KEYS: usize = 100;
const KEPT_BYTES: usize = 600;
/// The newest reply may be a question that the next request answers.
const LAST_REPLY_BYTES: usize = 2000;
const PLAN_BYTES: usize = 12_000;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct State {
    /// Earlier requests, oldest first.
    pub turns: Vec<PastTurn>,
    /// What the last run left undone.
    pub open_todos: Vec<Todo>,
    /// The keys of requests that a run has taken up.
    pub answered: Vec<String>,
    /// When the first request here was made. Older mentions are not ours to answer.
    pub since: Option<Timestamp>,
    /// The last plan that was asked for, until a change is made.
    pub plan: Option<String>,
    /// Tries at mending CI since a person last asked for anything.
    pub ci_fix_attempts: u32,
    /// Runs that bots have started since a person last did.
    pub automatic_runs: u32,
    /// The known cost of all runs.
    pub cost_usd: f64,
    /// The last change that waits on a side branch.
    pub proposed: Option<Proposed>,
    pub failed_triages: u32,
    /// How far the last review got.
    pub review: Option<crate::review::Memory>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct PastTurn {
    pub instruction: String,
    pub summary: String,
    pub pr_url: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Proposed {
    pub branch: String,
    /// The pull request's head that it was made on.
    pub base: Option<Oid>,
    /// The commit of the base branch that it merges in.
    pub merged: Option<Oid>,
    /// The review threads to resolve once it has landed.
    #[serde(default)]
    pub fixed_threads: Vec<String>,
}

impl State {
    /// Damaged state counts as none, which causes fresh work and never a skip.
    pub(crate) fn read(comment: &str) -> Self {
        read_state(comment, NAME, VERSION).unwrap_or_default()
    }

    pub(crate) fn marker(&self) -> String {
        state_marker(NAME, VERSION, self).unwrap_or_default()
    }

    pub(crate) fn keep_plan(&mut self, plan: &str, secrets: &Secrets) {
        self.plan = Some(clip(&secrets.redact(plan), PLAN_BYTES).to_owned());
    }

    pub(crate) fn take_up(&mut self, key: Option<String>, at: Option<Timestamp>) {
        self.since = self.since.or(at);
        self.answered.extend(key.filter(|key| !self.answered.contains(key)));
        keep_last(&mut self.answered, KEPT_KEYS);
    }

    /// Adds a finished run. Its texts are filtered here, since no filter can look inside the marker.
    pub(crate) fn remember(&mut self, record: &Record, secrets: &Secrets) {
        let kept = |text: &str| clip(&secrets.redact(text), KEPT_BYTES).to_owned();
        self.cost_usd += record.turns.iter().filter_map(|turn| turn.cost_usd).sum::<f64>();
        let Some(summary) = record.summary.as_ref().or(record.stop_detail.as_ref()) else { return };
        if record.delivery.is_some() && record.stop_reason.is_none() {
            self.plan = None;
        }
        if let Some(last) = self.turns.last_mut() {
            last.summary = kept(&last.summary);
        }
        let instruction = kept(record.instruction.as_deref().unwrap_or_default());
        self.turns.push(PastTurn {
            instruction,
            summary: clip(&secrets.redact(summary), LAST_REPLY_BYTES).to_owned(),
            pr_url: record.pr_url.clone(),
        });
        keep_last(&mut self.turns, KEPT_TURNS);
        let open =
            record.plan.iter().filter(|todo| todo.status != TodoStatus::Completed).take(KEPT_TODOS);
        self.open_todos = open
            .map(|todo| Todo { content: kept(&todo.content), status: TodoStatus::Pending })
            .collect();
    }
}

fn keep_last<T>(items: &mut Vec<T>, count: usize) {
    items.drain(..items.len().saturating_sub(count));
}
