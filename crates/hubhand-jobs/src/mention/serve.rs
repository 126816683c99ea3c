//! Serves a request that was let in: once, within the thread's limits, and under the sticky comment.

use hubhand_github::ops::{
    AddCommentReaction, AddIssueReaction, AddReviewCommentReaction, Emoji, Thread,
};

use super::comment::Sticky;
use super::route::{Origin, Request};
use super::state::State;
use super::{Desk, GRACE_FOR_COMMENT, Visit, job};
use crate::Status;
use crate::error::{Result, failed};

/// Bots may start this many runs on one thread before a person has to.
pub(super) const MAX_AUTOMATIC_RUNS: u32 = 5;

impl Desk {
    pub(super) async fn serve(
        &self,
        request: &Request,
        thread: Option<&Thread>,
        automatic: bool,
    ) -> Result<()> {
        let Some(thread) = thread else {
            return Visit { desk: self, request, thread: None, state: &mut State::default() }
                .work()
                .await;
        };
        let mut sticky = Sticky::find(self, thread);
        let key = request.key();
        if !self.workflow.is_rerun
            && key.as_ref().is_some_and(|key| sticky.state.answered.contains(key))
        {
            self.run
                .update(|record| record.skip("an earlier run has already answered this request"));
            return Ok(());
        }
        if automatic && sticky.state.automatic_runs >= MAX_AUTOMATIC_RUNS {
            let reason = format!(
                "bots have started {MAX_AUTOMATIC_RUNS} runs here in a row, and a person must start the next"
            );
            self.run.update(|record| record.skip(reason));
            return Ok(());
        }
        if job(request, Some(thread)).runs_code()
            && let Some(reason) = self.fork_objection(request, thread).await
        {
            return self.refuse(Some(thread), &reason).await;
        }
        sticky.state.automatic_runs = if automatic { sticky.state.automatic_runs + 1 } else { 0 };
        let after_ci = matches!(request.origin, Origin::FailedRun(_));
        sticky.state.ci_fix_attempts = if after_ci { sticky.state.ci_fix_attempts + 1 } else { 0 };
        sticky.state.take_up(key, request.at.filter(|_| !after_ci));

        let following =
            sticky.follow(self.clone().acknowledge(request.origin.clone(), thread.number));
        let worked = async {
            let desk = self.within_thread_budget(&sticky.state)?;
            Visit { desk: &desk, request, thread: Some(thread), state: &mut sticky.state }
                .work()
                .await
        };
        self.conclude(worked.await);
        let finished = async {
            sticky.stop_following(following).await;
            sticky.finish().await
        };
        let finished = self.before_the_kill(GRACE_FOR_COMMENT, finished).await;
        finished.unwrap_or(Ok(())).map_err(|error| {
            failed(format!("The result could not be posted, and is in the run's summary. {error}"))
        })
    }

    /// This desk with no more money than the thread has left.
    pub(super) fn within_thread_budget(&self, state: &State) -> Result<Self> {
        match self.run.settings.max_thread_cost_usd {
            None => Ok(self.clone()),
            Some(limit) if state.cost_usd < limit => {
                Ok(Self { run: self.run.capped_at(limit - state.cost_usd), ..self.clone() })
            }
            Some(limit) => Err(failed(format!(
                "Runs on this thread have cost ${:.2}, and `max_thread_cost_usd` is {limit}. Raise it to go on.",
                state.cost_usd
            ))),
        }
    }

    /// Reacts with eyes. That is only a courtesy, so a failure is ignored.
    pub(super) async fn acknowledge(self, origin: Origin, number: u64) {
        let (executor, repo) = (&self.executor, self.repo());
        let _ = match origin {
            Origin::Comment(id) => executor
                .write_if_idle(AddCommentReaction::new(repo, id, Emoji::Eyes))
                .await
                .map(drop),
            Origin::InlineComment(id) => executor
                .write_if_idle(AddReviewCommentReaction::new(repo, id, Emoji::Eyes))
                .await
                .map(drop),
            _ => executor
                .write_if_idle(AddIssueReaction::new(repo, number, Emoji::Eyes))
                .await
                .map(drop),
        };
    }

    pub(super) fn was_served(&self) -> bool {
        matches!(self.run.record().status, Status::Success | Status::Failed)
            && !self.run.host.cancel.is_cancelled()
    }
}
