//! The event that started a workflow run, reduced to what routing and authorization need.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer};

/// A webhook payload. Any part may be missing, since each event has its own.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Event {
    /// Such as `issue_comment`. It comes from the runner, not from the payload.
    #[serde(skip)]
    pub name: String,
    #[serde(deserialize_with = "or_default")]
    pub action: String,
    /// Who caused the event.
    pub sender: Option<Account>,
    pub repository: Option<Repository>,
    issue: Option<Subject>,
    pull_request: Option<Subject>,
    comment: Option<Remark>,
    review: Option<Remark>,
    /// The label that was just added or removed.
    pub label: Option<Label>,
    /// The user who was just assigned or unassigned.
    pub assignee: Option<Account>,
    #[serde(deserialize_with = "or_default")]
    pub changes: Changes,
    /// The run that a `workflow_run` event descends from.
    pub workflow_run: Option<UpstreamRun>,
}

/// A user, bot or organisation.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Account {
    pub login: String,
    /// `User`, `Bot`, `Organization` or `Mannequin`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// The repository of an event or of a branch.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Repository {
    pub full_name: String,
}

/// The issue or pull request that an event is about, as it stood then.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub number: u64,
    #[serde(deserialize_with = "or_default")]
    pub title: String,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    pub user: Option<Account>,
    #[serde(deserialize_with = "or_default")]
    pub labels: Vec<Label>,
    pub updated_at: Option<Timestamp>,
    /// Only a pull request's own events carry its head.
    pub head: Option<Branch>,
    pull_request: Option<serde::de::IgnoredAny>,
}

/// A pull request's head.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Branch {
    pub sha: String,
    /// Missing once a fork is deleted.
    pub repo: Option<Repository>,
}

/// A comment, an inline comment or a review.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Remark {
    pub id: u64,
    #[serde(deserialize_with = "or_default")]
    pub body: String,
    pub user: Option<Account>,
    #[serde(alias = "submitted_at")]
    pub updated_at: Option<Timestamp>,
    /// The file that an inline comment is on.
    pub path: Option<String>,
    pub line: Option<u64>,
    pub diff_hunk: Option<String>,
}

/// A label.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Label {
    pub name: String,
}

/// What an `edited` event replaced.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Changes {
    pub title: Option<Earlier>,
    pub body: Option<Earlier>,
}

/// A text before it was edited.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Earlier {
    #[serde(deserialize_with = "or_default")]
    pub from: String,
}

/// Another workflow's run.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct UpstreamRun {
    pub id: u64,
    pub conclusion: Option<String>,
    pub head_branch: Option<String>,
    pub head_sha: String,
    pub head_repository: Option<Repository>,
    /// Who first started it.
    pub actor: Option<Account>,
    #[serde(deserialize_with = "or_default")]
    pub pull_requests: Vec<Subject>,
}

impl Event {
    /// Reads the payload of the event called `name`.
    pub fn parse(name: &str, payload: &str) -> Result<Self, serde_json::Error> {
        // A struct would also be read from an array, which no payload is.
        let object: serde_json::Map<_, _> =
            serde_json::from_str(payload.trim_start_matches('\u{feff}'))?;
        Ok(Self { name: name.to_owned(), ..serde_json::from_value(object.into())? })
    }

    /// The issue or pull request that it is about.
    pub fn subject(&self) -> Option<&Subject> {
        self.pull_request.as_ref().or(self.issue.as_ref())
    }

    /// Whether it is about a pull request.
    pub fn is_on_pull_request(&self) -> bool {
        self.pull_request.is_some()
            || self.issue.as_ref().is_some_and(|issue| issue.pull_request.is_some())
    }

    /// The comment or review that it is about.
    pub fn remark(&self) -> Option<&Remark> {
        self.comment.as_ref().or(self.review.as_ref())
    }

    /// When it happened, by the server's clock.
    pub fn time(&self) -> Option<Timestamp> {
        self.remark().and_then(|remark| remark.updated_at).or_else(|| self.subject()?.updated_at)
    }

    /// Whether it carries a pull request whose head is in another repository.
    pub fn is_from_fork(&self) -> bool {
        let Some(head) = self.pull_request.as_ref().and_then(|pull| pull.head.as_ref()) else {
            return false;
        };
        !self.is_here(head.repo.as_ref())
    }

    /// Whether `repository` is the event's own.
    pub fn is_here(&self, repository: Option<&Repository>) -> bool {
        repository
            .zip(self.repository.as_ref())
            .is_some_and(|(one, own)| one.full_name.eq_ignore_ascii_case(&own.full_name))
    }
}

/// GitHub writes `null` for an empty body.
fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}
