//! `add-reviewer`: asks people or teams for a review.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::RequestReviewers;

use super::shared::{Aim, RepoField, check_allowed, reviewer};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Names, Which, Word, declare};
use crate::tool::Schema;

declare! {
    pub(crate) struct AddReviewer {
        /// The people whom the agent may ask. Any, when left out.
        allowed_reviewers: Option<Names>,
        /// The teams that it may ask. Any, when left out.
        allowed_team_reviewers: Option<Names>,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        reviewers: Vec<Word<39>>,
        team_reviewers: Vec<Word<100>>,
        pull_request_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for AddReviewer {
    const INFO: Info =
        Info::new("add_reviewer", 3, "Ask people or teams to review a pull request.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::PullRequests]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        schema.allowed("reviewers", self.allowed_reviewers.as_ref());
        schema.allowed("team_reviewers", self.allowed_team_reviewers.as_ref());
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let count = item.reviewers.len() + item.team_reviewers.len();
        require!(count > 0, "name someone in `reviewers` or `team_reviewers`");
        require!(count <= cx.limit, "it names {count} reviewers, and `max` is {}", cx.limit);
        for login in &item.reviewers {
            check_allowed(login, self.allowed_reviewers.as_ref(), "allowed-reviewers")?;
        }
        for team in &item.team_reviewers {
            check_allowed(team, self.allowed_team_reviewers.as_ref(), "allowed-team-reviewers")?;
        }
        let (repo, pull) = self.aim.pull(cx, &item.pull_request_number, &item.repo).await?;
        let write = RequestReviewers {
            reviewers: item.reviewers.iter().map(|login| reviewer(login)).collect(),
            team_reviewers: item.team_reviewers.into_iter().map(|team| team.0).collect(),
            ..RequestReviewers::new(repo, pull.number)
        };
        cx.write(write).await.map(drop)
    }
}
