//! `resolve-pull-request-review-thread`: marks a review thread as resolved.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{LocateReviewThread, ResolveReviewThread};

use super::shared::{Aim, RepoField};
use super::{Info, Kind};
use crate::context::{Context, Stop};
use crate::declare::{Reference, Which, Word, declare};
use crate::review::Subject;

declare! {
    pub(crate) struct ResolvePullRequestReviewThread {
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        /// Its node id
        thread_id: Word<256>,
        _repo: RepoField,
    }
}

#[async_trait]
impl Kind for ResolvePullRequestReviewThread {
    const INFO: Info =
        Info::new("resolve_pull_request_review_thread", 10, "Resolve a review thread.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::PullRequests, Scope::Contents]
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        // A node id can lead anywhere, so the policy is checked against where it really leads.
        let place = cx.read(LocateReviewThread::new(item.thread_id.0)).await?;
        let which = Which(Some(Reference::Number { repo: None, number: place.pull_number }));
        let subject =
            Subject::find(cx, &self.aim, &which, &Some(Word(place.repository.to_string()))).await?;
        cx.receipt.url = Some(subject.pull.url.clone());
        if place.is_resolved {
            return Err(Stop::Skipped("the thread is already resolved".into()));
        }
        cx.write(ResolveReviewThread::new(place.thread_id)).await.map(drop)
    }
}
