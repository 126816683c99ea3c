//! One request on its thread, and the job that it goes to.

use hubhand_github::ops::{Thread, ThreadPull};
use hubhand_text::code_span;

use super::Desk;
use super::implement::Assignment;
use super::job::Job;
use super::route::Request;
use super::state::State;
use crate::error::Result;

/// An authorized request, with all that is known of where it was made.
pub(crate) struct Visit<'a> {
    pub(super) desk: &'a Desk,
    pub(super) request: &'a Request,
    pub(super) thread: Option<&'a Thread>,
    pub(super) state: &'a mut State,
}

pub(super) fn job(request: &Request, thread: Option<&Thread>) -> Job {
    let pull = thread.and_then(|thread| thread.pull.as_ref());
    Job::of(request, pull.is_some_and(|pull| !pull.merged))
}

impl<'a> Visit<'a> {
    pub(super) async fn work(mut self) -> Result<()> {
        let run = &self.desk.run;
        run.update(|record| record.resume_with = self.job().resumed_by().map(str::to_owned));
        match self.job() {
            Job::Review { fix } => self.review(fix).await,
            Job::Implement => self.implement(Assignment::default()).await,
            Job::Plan => self.plan().await,
            Job::Apply => self.apply().await,
            Job::FixCi { more } => self.fix_ci(more).await,
            Job::ResolveConflicts => self.resolve_conflicts().await,
            Job::AddressFeedback => self.address_feedback().await,
        }?;
        let reply = code_span(&format!("{} …", run.settings.trigger_phrase));
        run.update(|record| {
            if record.asks_back() && record.next_step.is_none() && self.thread.is_some() {
                record.next_step = Some(format!("Answer in a comment that starts with {reply}."));
            }
        });
        Ok(())
    }

    pub(super) fn job(&self) -> Job {
        job(self.request, self.thread)
    }

    /// The pull request that the request was made on, with its number.
    pub(super) fn pull(&self) -> Option<(u64, &'a ThreadPull)> {
        self.thread.and_then(|thread| Some((thread.number, thread.pull.as_ref()?)))
    }
}
