//! What a review comes to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::LeftOut;

/// The findings on a change, and how much of it they rest on.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Review {
    /// The commit that was read. Absent for uncommitted work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The commit of the review that this one builds on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// Where it was posted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The model's account of each part of the change.
    pub summaries: Vec<String>,
    /// The worst first.
    pub findings: Vec<Finding>,
    /// Findings past `review_max_findings`, which got no second look.
    pub over_limit: Vec<Finding>,
    /// Findings that the second look threw out.
    pub refuted: Vec<Finding>,
    /// Findings whose suggestions were committed.
    pub applied: Vec<Finding>,
    /// The branch that holds that commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub applied_on: Option<String>,
    /// Earlier findings that this change fixes.
    pub fixed: Vec<PastFinding>,
    /// Earlier findings that nobody has fixed or resolved.
    pub still_open: Vec<PastFinding>,
    pub read: Vec<String>,
    pub partly_read: Vec<LeftOut>,
    /// Files that should have been read and were not.
    pub unread: Vec<LeftOut>,
    /// Files that are not for reviewing, such as generated ones.
    pub skipped: Vec<LeftOut>,
    /// How many files are as the last review saw them.
    pub unchanged: usize,
}

/// How much a fault matters.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Critical,
}

/// One fault, on lines that are known to exist.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub path: String,
    pub start_line: usize,
    pub line: usize,
    /// Whether the change removes these lines, so that their numbers are those of the old file.
    pub removed: bool,
    pub severity: Severity,
    pub title: String,
    pub body: String,
    /// The lines themselves.
    pub code: String,
    /// What should stand in their place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// Whether GitHub can attach a comment to the lines.
    pub in_diff: bool,
    /// What the second look concluded, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub second_look: Option<String>,
}

/// A finding of an earlier review.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PastFinding {
    pub path: String,
    pub severity: Severity,
    pub title: String,
    pub url: String,
}

impl Review {
    /// Whether every file that is for reviewing was read whole.
    pub fn is_complete(&self) -> bool {
        self.partly_read.is_empty() && self.unread.is_empty()
    }

    /// Whether a model has looked at anything.
    pub(crate) fn has_read(&self) -> bool {
        !self.read.is_empty() || !self.partly_read.is_empty()
    }
}

impl Finding {
    pub(super) fn overlaps(&self, first: usize, last: usize) -> bool {
        self.start_line <= last && first <= self.line
    }

    /// Its suggestion, unless a second look is due and it had none.
    pub(super) fn checked_suggestion(&self, should_be_verified: bool) -> Option<&str> {
        self.suggestion.as_deref().filter(|_| self.second_look.is_some() || !should_be_verified)
    }

    /// One kind of mistake in two places is two findings.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        self.path == other.path
            && self.overlaps(other.start_line, other.line)
            && self.is_titled(&other.title)
    }

    /// Whether its title has the same words as `title`.
    pub(super) fn is_titled(&self, title: &str) -> bool {
        let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
        letters(&self.title) == letters(title)
    }
}
