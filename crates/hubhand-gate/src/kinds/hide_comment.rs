//! `hide-comment`: hides a comment behind a reason.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{HideReason, LocateComment, MinimizeComment};

use super::shared::{RepoField, Repos};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Word, choice, declare};
use crate::tool::Schema;

choice!(
    pub(super) enum Reason {
        Spam = "spam",
        Abuse = "abuse",
        OffTopic = "off_topic",
        Outdated = "outdated",
        Resolved = "resolved",
        LowQuality = "low_quality",
    }
);

impl From<Reason> for HideReason {
    fn from(reason: Reason) -> Self {
        match reason {
            Reason::Spam => Self::Spam,
            Reason::Abuse => Self::Abuse,
            Reason::OffTopic => Self::OffTopic,
            Reason::Outdated => Self::Outdated,
            Reason::Resolved => Self::Resolved,
            Reason::LowQuality => Self::LowQuality,
        }
    }
}

declare! {
    pub(crate) struct HideComment {
        /// The reasons that the agent may give. Any, when left out.
        allowed_reasons: Vec<Reason>,
        /// Act on discussions.
        discussions: bool = false,
        repos: Repos,
    }
}

declare! {
    pub(crate) struct Item {
        /// Its node id
        comment_id: Word<256>,
        reason: Option<Reason>,
        _repo: RepoField,
    }
}

#[async_trait]
impl Kind for HideComment {
    const INFO: Info = Info::new("hide_comment", 5, "Hide a comment.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        [Scope::Issues, Scope::PullRequests]
            .into_iter()
            .chain(self.discussions.then_some(Scope::Discussions))
            .collect()
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        if !self.allowed_reasons.is_empty() {
            schema.choices("reason", &self.allowed_reasons);
        }
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let allowed = &self.allowed_reasons;
        let reason = item.reason.or(allowed.first().copied()).unwrap_or(Reason::Spam);
        require!(
            allowed.is_empty() || allowed.contains(&reason),
            "`{}` is not among the `allowed-reasons`",
            reason.as_str()
        );
        let place = cx.read(LocateComment::new(item.comment_id.0.clone())).await?;
        self.repos.pick(cx, Some(&place.repository.to_string()))?;
        require!(
            place.kind.ends_with("Comment"),
            "`{}` is not the node id of a comment",
            item.comment_id.0
        );
        require!(
            self.discussions || place.kind != "DiscussionComment",
            "it is in a discussion, which needs `discussions: true`"
        );
        cx.write(MinimizeComment::new(item.comment_id.0, reason.into())).await.map(drop)
    }
}
