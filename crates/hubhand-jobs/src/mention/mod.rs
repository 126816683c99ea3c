//! From an event to a finished comment: route, authorize, acknowledge, work, report.

mod admit;
mod apply;
mod authorize;
mod bench;
mod briefing;
mod ci;
mod comment;
mod conflicts;
mod course;
mod description;
mod desk;
mod feedback;
mod ground;
mod implement;
mod job;
mod landing;
mod patch;
mod plan;
mod proving;
mod queue;
mod reading;
mod review;
mod route;
mod serve;
mod stage;
mod state;
mod target;
mod triage;
mod visit;

use std::time::Duration;

use hubhand_github::event::Account;

pub(crate) use self::briefing::quoted;
pub use self::desk::{ARTIFACT_FOLDER, Desk, Workflow};
pub(crate) use self::ground::PullRange;
use self::route::Route;
pub(crate) use self::route::{fingerprint, is_own_output};
use self::serve::MAX_AUTOMATIC_RUNS;
use self::visit::{Visit, job};
use crate::Record;
use crate::error::Result;

/// The runner sends a second signal 7.5 seconds after the first, and then kills.
const GRACE_FOR_COMMENT: Duration = Duration::from_millis(2000);

impl Desk {
    /// Does whatever the event calls for. Every failure ends up in the record.
    pub async fn answer(&self) -> Record {
        let actor = self
            .event
            .sender
            .clone()
            .unwrap_or_else(|| Account { login: self.workflow.actor.clone(), kind: None });
        match route::route(&self.event, &actor, &self.run.settings) {
            Route::Skip(reason) => self.run.update(|record| record.skip(reason)),
            Route::Triage => self.conclude(self.triage(&actor).await),
            Route::Request(request) => {
                self.conclude(self.take(&request).await);
                self.answer_dropped_mentions(&request).await;
            }
        }
        self.before_the_kill(GRACE_FOR_COMMENT / 4, self.executor.client().revoke()).await;
        self.run.record()
    }

    /// Gives the checkout back and ends the comment, for a run whose process was killed before it could.
    pub async fn end_killed_run(&self) -> Result<()> {
        let Workflow { workspace, scratch, .. } = &*self.workflow;
        // `actions/checkout` cleans up by running git there, with its token.
        let given_back = hubhand_git::Worktree::give_back(workspace, &scratch.join(ground::CLAIM));
        let ended = comment::say_last_words(&self.executor, scratch).await;
        self.executor.client().revoke().await;
        ended.and(given_back.map_err(Into::into))
    }

    fn conclude(&self, result: Result<()>) {
        let notes = self.executor.client().take_notes();
        self.run.update(|record| {
            notes.into_iter().for_each(|note| record.note(note));
            if let Err(error) = result {
                record.fail(error);
            }
            record.settle();
        });
    }

    /// Does `work`, giving it only `grace` more once the job is cancelled.
    async fn before_the_kill<T>(
        &self,
        grace: Duration,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let deadline = async {
            self.run.host.cancel.cancelled().await;
            tokio::time::sleep(grace).await;
        };
        tokio::select! {
            done = work => Some(done),
            () = deadline => None,
        }
    }
}
