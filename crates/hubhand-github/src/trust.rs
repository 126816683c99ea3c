//! Which people's text a model may read.
//!
//! A maintainer who starts a run has read the thread as it was then. What an outsider adds or
//! rewrites afterwards, nobody has read.

use jiff::Timestamp;

use crate::ops::Post;
use crate::{Association, Login};

/// A filter on who wrote a text, and when. The default withholds only minimized comments.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trust {
    /// Outsiders' text that was written or changed after this time is withheld.
    pub cutoff: Option<Timestamp>,
    /// Text by authors with a more distant tie to the repository is withheld, whatever its age.
    pub minimum: Association,
    /// Logins that are never outsiders. GitHub shows a private member as a mere contributor.
    pub trusted: Vec<Login>,
    /// Logins whose text is always withheld.
    pub blocked: Vec<Login>,
    /// An item with one of these labels passes `minimum` and `merged_only`.
    pub approval_labels: Vec<String>,
    /// Withholds everything but merged pull requests, which always pass `minimum`.
    pub merged_only: bool,
}

/// Who wrote a text, and when.
pub(crate) struct Origin<'a> {
    pub(crate) author: Option<&'a Login>,
    pub(crate) association: Association,
    pub(crate) by_viewer: bool,
    pub(crate) labels: &'a [String],
    pub(crate) merged: bool,
    pub(crate) created_at: Timestamp,
    pub(crate) changed_at: Option<Timestamp>,
}

impl Trust {
    /// Why a model may not read this post's body, if it may not.
    pub fn withholds(&self, post: &Post) -> Option<&'static str> {
        if post.is_minimized {
            return Some("it was hidden on GitHub");
        }
        self.objection(&Origin {
            author: post.author.as_ref(),
            association: post.author_association,
            by_viewer: post.viewer_did_author,
            labels: &[],
            merged: false,
            created_at: post.created_at,
            changed_at: post.last_edited_at,
        })
    }

    pub(crate) fn objection(&self, origin: &Origin<'_>) -> Option<&'static str> {
        if origin.author.is_some_and(|author| self.blocked.contains(author)) {
            return Some("its author is blocked");
        }
        if origin.by_viewer || self.trusted.iter().any(|login| login.wrote(origin.author)) {
            return None;
        }
        let approves =
            |label: &String| self.approval_labels.iter().any(|it| it.eq_ignore_ascii_case(label));
        let vouched_for = origin.merged || origin.labels.iter().any(approves);
        if self.merged_only && !vouched_for {
            return Some("it is not part of a merged pull request");
        }
        if origin.association < self.minimum && !vouched_for {
            return Some("its author is not close enough to the repository");
        }
        let cutoff = self.cutoff.filter(|_| !origin.association.is_insider())?;
        if origin.created_at > cutoff {
            return Some("an outsider wrote it after this run was authorized");
        }
        // Times are whole seconds, so an edit in the second of the cut-off may have come after it.
        let changed_since = origin.changed_at.is_some_and(|time| time >= cutoff);
        changed_since
            .then_some("it is an outsider's, and may have changed since this run was authorized")
    }
}
