//! `submit-pull-request-review`: gives the run's review its body and verdict.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::Verdict;

use super::shared::{Aim, RepoField};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Which, choice, declare};
use crate::review::{Contribution, Footer, Share, Subject};
use crate::together::Part;
use crate::tool::Schema;

choice!(
    enum Event {
        Approve = "APPROVE",
        RequestChanges = "REQUEST_CHANGES",
        Comment = "COMMENT",
    }
);

declare! {
    pub(crate) struct SubmitPullRequestReview {
        /// The verdicts that the agent may give. Any, when left out.
        allowed_events: Option<Vec<Event>>,
        /// Dismiss this workflow's earlier requests for changes, once the new review is posted.
        supersede_older_reviews: bool = false,
        /// Replaces the global `footer`.
        footer: Option<Footer>,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        body: Option<Body<0>>,
        event: Event = "COMMENT",
        pull_request_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for SubmitPullRequestReview {
    const INFO: Info =
        Info::new("submit_pull_request_review", 1, "Give your review its summary and verdict.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::PullRequests]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.allowed_events.iter().for_each(|allowed| schema.choices("event", allowed));
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let is_allowed =
            self.allowed_events.as_ref().is_none_or(|allowed| allowed.contains(&item.event));
        require!(is_allowed, "{} is not among the `allowed-events`", item.event.as_str());
        let subject = Subject::find(cx, &self.aim, &item.pull_request_number, &item.repo).await?;
        cx.hold()?;
        let share = Share::Verdict {
            text: item.body.map(|body| body.0).unwrap_or_default(),
            event: match item.event {
                Event::Approve => Verdict::Approve,
                Event::RequestChanges => Verdict::RequestChanges,
                Event::Comment => Verdict::Comment,
            },
            footer: self.footer,
            supersedes: self.supersede_older_reviews,
        };
        cx.part = Some(Part::Review(Contribution { subject, share }));
        Ok(())
    }
}
