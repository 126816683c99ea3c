//! `add-comment`: comments on an issue, pull request or discussion.

use async_trait::async_trait;
use hubhand_github::ops::{
    AddDiscussionComment, GetDiscussion, GetIssue, HideReason, MinimizeComment,
};
use hubhand_github::{Repo, Scope};
use hubhand_text::Sanitizer;

use super::hide_comment::Reason;
use super::shared::{Aim, On, Reach, RepoField};
use super::{Info, Kind};
use crate::compose::Post;
use crate::context::{Context, Made, Stop, require};
use crate::declare::{Body, TemporaryId, Which, Word, declare};
use crate::thread::{Remark, Thread};
use crate::tool::Schema;
use crate::{Gate, Trigger};

const CODE_TROUBLE: &str = "> [!WARNING]\n> This run's commits did not land where they were meant to. See the run for why.";

declare! {
    pub(crate) struct AddComment {
        /// Hide this workflow's earlier comments on the same item.
        hide_older_comments: bool = false,
        /// They are hidden as `outdated` if this has it, else for its first reason.
        allowed_reasons: Vec<Reason>,
        /// Take phrases like `Fixes #1` out of backticks, so that they work.
        normalize_closing_keywords: bool = false,
        /// Act on discussions.
        discussions: bool = false,
        reach: Reach,
        /// Replaces the global `footer`.
        footer: Option<bool>,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        body: Body,
        item_number: Which,
        /// Node id of a discussion comment
        reply_to_id: Option<Word<256>>,
        _temporary_id: Option<TemporaryId>,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for AddComment {
    const INFO: Info = Info::new("add_comment", 1, "Post a comment.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        self.reach
            .scopes()
            .into_iter()
            .chain(self.discussions.then_some(Scope::Discussions))
            .collect()
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        schema.show_if(self.discussions, &["reply_to_id"]);
        schema.show_if(false, &["temporary_id"]);
    }

    fn tune(&self, _: &Gate, sanitizer: &mut Sanitizer) {
        sanitizer.normalize_closing_keywords = self.normalize_closing_keywords;
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (repo, number) = self.aim.locate(cx, &item.item_number, &item.repo, On::Anything)?;
        let thread = self.thread(cx, &repo, number).await?;
        let before = if cx.progress.code_trouble { CODE_TROUBLE } else { "" };
        let body = cx.compose(
            &repo,
            Post { before, text: &item.body, footer: self.footer, ..Post::default() },
        );
        let posted: Remark = match &item.reply_to_id {
            None => thread.comment(cx, "", body).await?,
            Some(id) => {
                require!(
                    thread.which == Trigger::Discussion(number),
                    "`reply_to_id` works only in a discussion"
                );
                // Discussions nest one level deep, so a reply to a reply goes under their parent.
                let mut comments = thread.comments(cx).await?.into_iter();
                let parent = comments.find(|it| it.node_id == id.0 || it.replies.contains(&id.0));
                require!(
                    parent.is_some(),
                    "discussion #{number} has no comment with the node id `{}`",
                    id.0
                );
                let write = AddDiscussionComment::new(repo.clone(), number, body);
                cx.create(
                    "",
                    AddDiscussionComment { reply_to_id: parent.map(|it| it.node_id), ..write },
                )
                .await?
                .into()
            }
        };
        (cx.receipt.number, cx.receipt.url) = (posted.id, Some(posted.url.clone()));
        cx.made = Some(Made { repo, number: None, url: posted.url.clone() });
        if self.hide_older_comments { self.hide_older(cx, &thread, &posted).await } else { Ok(()) }
    }
}

impl AddComment {
    async fn thread(&self, cx: &Context<'_>, repo: &Repo, number: u64) -> Result<Thread, Stop> {
        let (run, which) = (&cx.gate.run, Trigger::Discussion(number));
        if run.trigger != Some(which) || *repo != run.repo {
            match cx.read(GetIssue::new(repo.clone(), number)).await {
                Ok(issue) => {
                    self.reach.check(&issue)?;
                    self.aim.admit(number, &issue.title, &issue.labels)?;
                    return Ok(Thread::of(repo, &issue));
                }
                // Discussions share their numbers with issues.
                Err(Stop::Refused(_) | Stop::Failed(_)) if self.discussions => {}
                Err(stop) => return Err(stop),
            }
        }
        require!(self.discussions, "#{number} is a discussion, which needs `discussions: true`");
        let discussion = cx.read(GetDiscussion::new(repo.clone(), number)).await?;
        self.aim.admit(number, &discussion.title, &discussion.labels)?;
        Ok(Thread { repo: repo.clone(), which })
    }

    async fn hide_older(
        &self,
        cx: &mut Context<'_>,
        thread: &Thread,
        new: &Remark,
    ) -> Result<(), Stop> {
        let other_reason = self
            .allowed_reasons
            .first()
            .filter(|_| !self.allowed_reasons.contains(&Reason::Outdated));
        let reason = other_reason.map_or(HideReason::Outdated, |reason| (*reason).into());
        let viewer = cx.viewer().await?;
        let mut older = thread.comments(cx).await?;
        older.truncate(
            older.iter().position(|old| old.node_id == new.node_id).unwrap_or(older.len()),
        );
        older.retain(|old| {
            cx.gate.is_own(&viewer, old.author.as_ref(), &old.body, None)
                && cx.is_from_earlier_run(&old.body)
        });
        // REST does not say which are hidden already, and earlier runs have seen to the rest.
        for old in older.into_iter().rev().take(cx.limit.clamp(10, 100)) {
            cx.extra("hide an older comment", MinimizeComment::new(old.node_id, reason)).await?;
        }
        Ok(())
    }
}
