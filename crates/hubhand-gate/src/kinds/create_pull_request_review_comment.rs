//! `create-pull-request-review-comment`: one finding of a review.

use async_trait::async_trait;
use hubhand_github::Scope;

use super::shared::{Aim, RepoField};
use super::{Info, Kind};
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Which, Word, declare};
use crate::review::anchor::{Anchor, Patch, Side};
use crate::review::{Contribution, Finding, Share, Subject};
use crate::together::Part;

declare! {
    pub(crate) struct CreatePullRequestReviewComment {
        /// The side of the diff for an item that names none.
        side: Side = "RIGHT",
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        path: Word<4096>,
        line: u64,
        start_line: Option<u64>,
        /// LEFT for a deleted line
        side: Option<Side>,
        body: Body,
        /// The whole lines that suggestion replaces, exactly
        original: Option<String>,
        suggestion: Option<String>,
        pull_request_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for CreatePullRequestReviewComment {
    const INFO: Info = Info::new(
        "create_pull_request_review_comment",
        10,
        "Comment on lines of a pull request, as part of one review.",
    );
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::PullRequests]
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let wanted = Anchor {
            side: item.side.unwrap_or(self.side),
            first: item.start_line.unwrap_or(item.line),
            last: item.line,
        };
        require!(wanted.first <= wanted.last, "`start_line` must not be after `line`");
        let subject = Subject::find(cx, &self.aim, &item.pull_request_number, &item.repo).await?;
        let path = item.path.trim_start_matches("./");
        let patch = Patch::parse(subject.patch(cx, path).await?);
        let quoted = item.original.as_deref().and_then(|original| patch.locate(original, wanted));
        let placed = quoted.or_else(|| patch.place(wanted));
        // With no quote to go by, only a span that the model chose says which lines a longer suggestion replaces.
        let is_one_for_one = |code: &String| item.start_line.is_some() || code.lines().count() <= 1;
        let is_exact = placed.is_some_and(|anchor| anchor.side == Side::Right)
            && if item.original.is_some() {
                quoted.is_some()
            } else {
                item.suggestion.as_ref().is_some_and(is_one_for_one)
            };
        if placed.is_none() {
            cx.note("No one hunk of the diff holds these lines, so the comment goes in the review's body.");
        } else if item.suggestion.is_some() && !is_exact {
            cx.note("The suggestion is shown as plain code, since `original` does not quote the new side's lines that it replaces.");
        }
        cx.hold()?;
        let finding = Finding {
            path: path.into(),
            text: item.body.0,
            lines: placed.unwrap_or(wanted),
            is_placed: placed.is_some(),
            suggestion: item.suggestion,
            is_exact,
        };
        cx.part = Some(Part::Review(Contribution { subject, share: Share::Finding(finding) }));
        Ok(())
    }
}
