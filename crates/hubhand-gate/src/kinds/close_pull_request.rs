//! `close-pull-request`: comments on a pull request, then closes it unmerged.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{State, UpdatePullRequest};

use super::shared::{Aim, Farewell, RepoField};
use super::{Info, Kind};
use crate::context::{Context, Stop};
use crate::declare::{Body, Which, declare};
use crate::thread::Thread;
use crate::tool::Schema;
use crate::{Gate, Trigger};

declare! {
    pub(crate) struct ClosePullRequest {
        farewell: Farewell,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        /// A closing comment
        body: Option<Body<0>>,
        pull_request_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for ClosePullRequest {
    const INFO: Info =
        Info::new("close_pull_request", 1, "Close a pull request without merging it.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::PullRequests]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.farewell.fit(schema);
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (repo, pull) = self.aim.pull(cx, &item.pull_request_number, &item.repo).await?;
        let thread = Thread { repo: repo.clone(), which: Trigger::PullRequest(pull.number) };
        self.farewell.post(cx, thread, pull.state == "open", item.body.as_deref()).await?;
        cx.write(UpdatePullRequest {
            state: Some(State::Closed),
            ..UpdatePullRequest::new(repo, pull.number)
        })
        .await
        .map(drop)
    }
}
