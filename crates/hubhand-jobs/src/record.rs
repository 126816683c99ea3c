//! The record of one run: the `result_json` output, the audit file, and what every report is rendered from.

use std::collections::BTreeSet;

use hubhand_agent::{Ending, Spent, Todo, Usage};
use hubhand_gate::Receipt;
use hubhand_sandbox::Level;
use hubhand_text::Secrets;
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

/// Token counts. `input` includes both cache counts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tokens {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
}

impl From<Usage> for Tokens {
    fn from(usage: Usage) -> Self {
        let Usage {
            input_tokens: input,
            output_tokens: output,
            cache_read_tokens: cache_read,
            cache_write_tokens: cache_write,
            ..
        } = usage;
        Self { input, output, cache_read, cache_write }
    }
}

/// One shell command.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ShellCall {
    pub name: String,
    pub args: ShellArguments,
    pub blocked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// Whether a file tool changed something afterwards, so that its result may no longer hold.
    pub before_last_edit: bool,
}

/// What a shell call was given.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ShellArguments {
    pub command: String,
}

/// One run of a check by the program.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub command: String,
    pub on: Checked,
    pub exit_code: i32,
    pub timed_out: bool,
}

/// Which files a check ran on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checked {
    /// The final files.
    Change,
    /// The starting commit.
    Start,
    /// The starting commit with only the change's tests.
    TestsOnly,
}

impl Check {
    pub fn passed(&self) -> bool {
        self.exit_code == 0
    }

    /// How it ended, to follow "it".
    pub fn ending(&self) -> String {
        match self.exit_code {
            _ if self.timed_out => "runs out of time".to_owned(),
            0 => "passes (exit 0)".to_owned(),
            code => format!("fails (exit {code})"),
        }
    }
}

/// One file of the change.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// `added`, `modified` or `deleted`.
    pub status: String,
    pub added: u64,
    pub removed: u64,
}

/// A changed file that was not published, and why.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}

/// A tool call starting or ending.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Activity {
    /// `tool_call` or `tool_result`.
    #[serde(rename = "type")]
    pub kind: String,
    pub name: String,
    /// Empty for the main agent.
    pub namespace: Vec<String>,
    pub id: String,
    /// Time since the run began.
    pub at_ms: u64,
    /// Set on a result that is an error or a denial.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// On a call, its command, path or other telling argument.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// On a result, what the model read. Kept only with `record_tool_output`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
}

impl Activity {
    pub(crate) const DENIED: &str = "denied";

    /// The argument that says most about a call, as one short line with no secret.
    pub fn subject_of(call: &hubhand_agent::Call, secrets: &Secrets) -> String {
        const TELLING: [&str; 8] =
            ["command", "file_path", "pattern", "path", "title", "message", "description", "name"];
        let telling = TELLING.iter().find_map(|name| call.input.get(name)?.as_str());
        let text = telling.map_or_else(|| call.input.to_string(), str::to_owned);
        // Secrets go first, since cutting a line could leave half of one.
        hubhand_text::shorten(&secrets.redact(&hubhand_text::one_line(&text)), 160).into_owned()
    }
}

/// One billed model request.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Turn {
    pub agent: String,
    pub model: String,
    /// When it ended, since the run began.
    pub at_ms: u64,
    pub took_ms: u64,
    pub tokens: Tokens,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
}

impl Record {
    /// The record of a run that has not done anything yet.
    pub fn new(model: &str) -> Self {
        Self { version: VERSION, model: model.to_owned(), ..Self::default() }
    }

    /// Ends the run as having nothing to do.
    pub fn skip(&mut self, reason: impl Into<String>) {
        self.status = Status::Skipped;
        self.skip_reason = Some(reason.into());
    }

    /// Ends the run as not allowed.
    pub fn refuse(&mut self, reason: impl Into<String>) {
        self.status = Status::Refused;
        self.error = Some(reason.into());
    }

    /// Marks the run as failed. An earlier cause is kept.
    pub fn fail(&mut self, error: impl ToString) {
        self.status = Status::Failed;
        self.error = Some(
            self.error
                .take()
                .into_iter()
                .chain([error.to_string()])
                .collect::<Vec<_>>()
                .join("\n\n"),
        );
    }

    /// Gives a run that has not ended otherwise its status, by what it delivered.
    pub fn settle(&mut self) {
        if self.status != Status::Working {
            return;
        }
        let results = self
            .activities
            .iter()
            .filter(|activity| activity.kind == "tool_result" && activity.name != "write_todos");
        let denied: Vec<&str> = results
            .clone()
            .filter(|result| result.problem.as_deref() == Some(Activity::DENIED))
            .map(|result| result.name.as_str())
            .collect();
        if self.files.is_empty() && self.receipts.is_empty() && denied.len() * 2 > results.count() {
            let tools: BTreeSet<String> = denied.iter().map(|name| format!("`{name}`")).collect();
            let tools = tools.into_iter().collect::<Vec<_>>().join(", ");
            self.fail(format!("Nothing was delivered, and most tool calls were denied ({tools}). Allow what the task needs, and ask again."));
        } else {
            self.status = Status::Success;
        }
    }

    /// Whether the check ran on the change and did not pass.
    pub fn check_fails(&self) -> bool {
        self.checks.first().is_some_and(|check| !check.passed())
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

    /// Notes how the agent ended. A limit is no failure, since the work so far still lands.
    pub(crate) fn set_ending(&mut self, ending: &Ending) {
        let (reason, option) = match ending {
            Ending::Done => return,
            Ending::CostLimit => (StopReason::Budget, " (`max_cost_usd`)"),
            Ending::TokenLimit => (StopReason::Budget, " (`max_total_tokens`)"),
            Ending::TimeLimit => (StopReason::Timeout, " (`max_runtime_minutes`)"),
            Ending::TurnLimit => (StopReason::Stalled, " (`recursion_limit`)"),
            Ending::Stalled(_) => (StopReason::Stalled, ""),
            Ending::Cancelled => {
                self.status = Status::Failed;
                (StopReason::Cancelled, "")
            }
            Ending::Refused(_)
            | Ending::ProviderFailed(_)
            | Ending::ToolFailed(_)
            | Ending::Waiting(_) => return self.fail(ending),
        };
        self.stop_reason = Some(reason);
        self.stop_detail = Some(format!("{ending}{option}"));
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
