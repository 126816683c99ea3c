//! What became of each item.

use std::fmt;

use hubhand_git::Oid;
use hubhand_text::one_line;
use serde::{Deserialize, Serialize};

/// How an item ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It is on GitHub, from this attempt or an earlier one.
    #[default]
    Applied,
    /// There was nothing to do, a filter did not match, or the run is staged.
    Skipped,
    /// It is malformed or outside policy. Nothing was written.
    Refused,
    /// GitHub or git turned it down, or the item itself reports a failure.
    Failed,
    /// The reply was lost, and there is no telling whether the write happened.
    Unknown,
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(match self {
            Self::Applied => "applied",
            Self::Skipped => "skipped",
            Self::Refused => "refused",
            Self::Failed => "failed",
            Self::Unknown => "unknown",
        })
    }
}

/// The record of one item. Its texts hold no known secret, but may quote the model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Receipt {
    /// The kind, as its tool is named. Empty for a line that could not be read.
    #[serde(rename = "type")]
    pub kind: String,
    /// The item's line in an NDJSON file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// How it ended.
    pub outcome: Outcome,
    /// Why, unless it was applied.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What it made or changed. For commits with no pull request, the compare link.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The number of the issue, pull request or discussion, or the id of the comment, that it made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number: Option<u64>,
    /// What the item's temporary id stands for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temporary_id: Option<Resolved>,
    /// Where the commits went. Present once they are pushed, even if the item then failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Landed>,
    /// What else a reader should know.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// In a staged run, what would have been posted, as Markdown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preview: Option<String>,
}

/// A temporary id, and the issue or pull request that it has become.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Resolved {
    /// In lower case, with no `#`.
    pub id: String,
    /// As `owner/name`.
    pub repo: String,
    /// Its number there.
    pub number: u64,
}

/// Commits that reached GitHub.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Landed {
    /// The branch that holds them.
    pub branch: String,
    /// Its new tip.
    pub commit: Oid,
    /// The pull request whose branch that is. `None` for a side branch, or where none could be opened.
    pub pull_number: Option<u64>,
    /// Whether that pull request is a draft.
    pub draft: bool,
    /// The page on which a person can open a pull request for the branch, where it has none.
    pub compare_url: Option<String>,
    /// Protected paths whose changes were left out.
    pub left_out: Vec<String>,
}

impl Receipt {
    /// Whether the item was dropped, which makes the run fail.
    pub fn is_failure(&self) -> bool {
        !matches!(self.outcome, Outcome::Applied | Outcome::Skipped)
    }

    /// Which item it is, why it ended so, and where to look.
    pub(crate) fn headline(&self) -> String {
        let line = self.line.map(|line| format!("line {line}"));
        let parts = [line.as_ref(), Some(&self.kind), self.reason.as_ref(), self.url.as_ref()];
        parts
            .into_iter()
            .flatten()
            .map(String::as_str)
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(": ")
    }
}

impl fmt::Display for Receipt {
    /// One line, then an indented line for each note.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:8}{}", self.outcome, one_line(&self.headline()))?;
        self.notes.iter().try_for_each(|note| write!(formatter, "\n        {}", one_line(note)))
    }
}
