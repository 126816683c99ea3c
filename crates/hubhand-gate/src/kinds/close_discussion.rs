//! `close-discussion`: comments on a discussion, then closes it.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{self, Resolution};

use super::shared::{Aim, Farewell, RepoField};
use super::{Info, Kind};
use crate::context::{Context, Stop};
use crate::declare::{Body, Which, choice, declare};
use crate::thread::Thread;
use crate::tool::Schema;
use crate::{Gate, Trigger};

choice!(
    enum Reason {
        Resolved = "RESOLVED",
        Duplicate = "DUPLICATE",
        Outdated = "OUTDATED",
        Answered = "ANSWERED",
    }
);

declare! {
    pub(crate) struct CloseDiscussion {
        /// Act only on a discussion in the category of this name.
        required_category: Option<String>,
        farewell: Farewell,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        /// A closing comment
        body: Option<Body<0>>,
        reason: Reason = "RESOLVED",
        discussion_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for CloseDiscussion {
    const INFO: Info = Info::new("close_discussion", 1, "Close a discussion.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Discussions]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.farewell.fit(schema);
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (repo, discussion) =
            self.aim.discussion(cx, &item.discussion_number, &item.repo).await?;
        let number = discussion.number;
        if let Some(required) = self
            .required_category
            .as_ref()
            .filter(|it| it.to_lowercase() != discussion.category.to_lowercase())
        {
            return Err(Stop::Skipped(format!(
                "#{number} is not in the required category `{required}`"
            )));
        }
        let thread = Thread { repo: repo.clone(), which: Trigger::Discussion(number) };
        self.farewell.post(cx, thread, !discussion.closed, item.body.as_deref()).await?;
        let resolution = match item.reason {
            // GitHub has no reason of its own for an answered one.
            Reason::Resolved | Reason::Answered => Resolution::Resolved,
            Reason::Duplicate => Resolution::Duplicate,
            Reason::Outdated => Resolution::Outdated,
        };
        cx.write(ops::CloseDiscussion::new(repo, number, resolution)).await.map(drop)
    }
}
