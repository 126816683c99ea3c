//! `reply-to-pull-request-review-comment`: replies in a review thread.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{GetReviewComment, ReplyToReviewComment};

use super::shared::{Aim, RepoField};
use super::{Info, Kind};
use crate::compose::Post;
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Which, declare};
use crate::review::{Footer, Subject};

declare! {
    pub(crate) struct ReplyToPullRequestReviewComment {
        /// Replaces the global `footer`.
        footer: Option<Footer>,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        comment_id: u64,
        body: Body,
        pull_request_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for ReplyToPullRequestReviewComment {
    const INFO: Info =
        Info::new("reply_to_pull_request_review_comment", 10, "Reply to a review comment.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::PullRequests]
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let subject = Subject::find(cx, &self.aim, &item.pull_request_number, &item.repo).await?;
        let (repo, number) = (&subject.repo, subject.pull.number);
        let comment = cx.read(GetReviewComment::new(repo.clone(), item.comment_id)).await?;
        require!(
            comment.pull_request_url.ends_with(&format!("/{number}")),
            "comment {} is not on #{number}",
            item.comment_id
        );
        let footer = self.footer.map(|footer| footer.shown(&item.body));
        let body = cx.compose(repo, Post { text: &item.body, footer, ..Post::default() });
        // GitHub takes replies only to a thread's first comment.
        let first = comment.in_reply_to_id.unwrap_or(item.comment_id);
        cx.receipt.url = Some(
            cx.create("", ReplyToReviewComment::new(repo.clone(), number, first, body)).await?.url,
        );
        Ok(())
    }
}
