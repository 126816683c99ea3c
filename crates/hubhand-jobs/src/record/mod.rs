//! The record of one run: the `result_json` output, the audit file, and what every report is rendered from.

mod change;
mod ending;
mod steps;

use hubhand_agent::{Spent, Todo};
use hubhand_gate::Receipt;
use hubhand_sandbox::Level;
use hubhand_text::Secrets;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::change::{ChangedFile, Check, Checked, LeftOut};
pub use self::steps::{Activity, ShellArguments, ShellCall, Tokens, Turn};

/// The version of the stored form. Later versions only add fields.
const VERSION: u32 = 1;

/// What a run was asked, what it did and what it delivered.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Record {
    pub version: u32,
    pub status: Status,
    pub mode: Mode,
    /// `provider:name`.
    pub model: String,
    pub plan: Vec<Todo>,
    /// Shell commands, subagents' included.
    pub tool_calls: Vec<ShellCall>,
    pub files_changed: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    /// Why the run failed or was refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<String>,
    /// The pull request, or a link that compares a branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr_url: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivery: Option<Delivery>,
    /// Whether the result is a draft or a proposed branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_pending: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<Tokens>,
    /// Absent when any part of it is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_reason: Option<StopReason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stop_detail: Option<String>,
    /// The request that takes this job up again after a limit, where that is not `continue`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resume_with: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Level>,
    /// The state label that triage left on the issue.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub triage_label: Option<String>,
    /// The program's own runs of the check: first on the change, then on earlier files for comparison.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checks: Vec<Check>,
    /// Why a change has no check.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unverified: Option<String>,
    /// What a person can do next, in Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
    /// The findings, if the job was a review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<crate::Review>,
    /// What the reader should know beside the result, in Markdown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<ChangedFile>,
    /// Changed files that were not published.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<LeftOut>,
    /// The gate's verdict on each proposal.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub receipts: Vec<Receipt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub activities: Vec<Activity>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub turns: Vec<Turn>,
    /// The change as a unified diff. Only the audit file and the terminal get it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    /// Mentions whose own runs were dropped from the queue, answered after this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub follow_ups: Vec<Record>,
}

/// How a run stands. Only `Failed` fails the job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Working,
    Success,
    Skipped,
    Refused,
    Failed,
}

impl Status {
    /// Its name in outputs and markers.
    pub fn name(self) -> &'static str {
        match self {
            Self::Working => "working",
            Self::Success => "success",
            Self::Skipped => "skipped",
            Self::Refused => "refused",
            Self::Failed => "failed",
        }
    }
}

/// The kind of job.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Agent,
    Review,
    #[default]
    Noop,
}

/// Where a change went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    /// A pull request of hubhand's own, new or continued.
    PullRequest,
    /// The branch of the pull request that the request was made on.
    Pushed,
    /// A branch that waits for a person.
    Branch,
}

/// Which kind of limit ended the work early.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StopReason {
    Budget,
    Timeout,
    Stalled,
    Cancelled,
}

impl Record {
    /// The record of a run that has not done anything yet.
    pub fn new(model: &str) -> Self {
        Self { version: VERSION, model: model.to_owned(), ..Self::default() }
    }

    /// Whether the check ran on the change and did not pass.
    pub fn check_fails(&self) -> bool {
        self.checks.first().is_some_and(|check| !check.passed())
    }

    /// Whether a limit or an error cut the work short.
    pub(crate) fn is_unfinished(&self) -> bool {
        self.stop_reason.is_some() || self.status == Status::Failed
    }

    /// Whether the agent changed nothing and ended on a question.
    pub(crate) fn asks_back(&self) -> bool {
        let ends_asking =
            |answer: &String| answer.trim_end().trim_end_matches(['*', '_']).ends_with(['?', '？']);
        self.mode == Mode::Agent
            && self.delivery.is_none()
            && self.summary.as_ref().is_some_and(ends_asking)
    }

    /// Adds a note, once.
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) fn set_spent(&mut self, spent: Spent) {
        let Spent {
            input_tokens: input,
            output_tokens: output,
            cache_read_tokens: cache_read,
            cache_write_tokens: cache_write,
            ..
        } = spent;
        self.tokens = Some(Tokens { input, output, cache_read, cache_write });
        self.cost_usd = spent.cost_usd().map(|cost| (cost * 1e4).round() / 1e4);
    }

    /// The record as JSON, with every secret removed.
    pub fn to_json(&self, secrets: &Secrets) -> Value {
        let mut json = serde_json::json!(self);
        redact_strings(&mut json, secrets);
        json
    }
}

fn redact_strings(json: &mut Value, secrets: &Secrets) {
    match json {
        Value::String(text) => *text = secrets.redact(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(|item| redact_strings(item, secrets)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| redact_strings(field, secrets))
        }
        _ => {}
    }
}
