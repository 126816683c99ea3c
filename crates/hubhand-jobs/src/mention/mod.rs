//! From an event to a finished comment: route, authorize, acknowledge, work, report.

mod apply;
mod authorize;
mod bench;
mod briefing;
mod ci;
mod comment;
mod conflicts;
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
mod state;
mod target;
mod triage;

use std::time::Duration;

use hubhand_github::Login;
use hubhand_github::event::Account;
use hubhand_github::ops::{
    AddCommentReaction, AddIssueComment, AddIssueReaction, AddReviewCommentReaction, Emoji,
    GetThread, Thread, ThreadPull,
};
use hubhand_text::{code_span, marker, read_marker};

use self::authorize::Standing;
pub(crate) use self::briefing::quoted;
use self::comment::{MARKER, Sticky};
pub use self::desk::{ARTIFACT_FOLDER, Desk, Workflow};
use self::job::Job;
use self::route::{Origin, Request, Route};
pub(crate) use self::route::{fingerprint, is_own_output};
use self::state::State;
use crate::error::{Result, failed};
use crate::{Record, Status};

/// Bots may start this many runs on one thread before a person has to.
const MAX_AUTOMATIC_RUNS: u32 = 5;
/// The runner sends a second signal 7.5 seconds after the first, and then kills.
const GRACE_FOR_COMMENT: Duration = Duration::from_millis(2000);

/// An authorized request, with all that is known of where it was made.
pub(crate) struct Visit<'a> {
    desk: &'a Desk,
    request: &'a Request,
    thread: Option<&'a Thread>,
    state: &'a mut State,
}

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

    async fn take(&self, request: &Request) -> Result<()> {
        self.run.update(|record| record.instruction = Some(request.instruction.clone()));
        if self.event.is_from_fork()
            && self.event.name != "pull_request_target"
            && self.run.model(None).is_err()
        {
            let advice = "GitHub gives no secrets to this event on a fork's pull request. Mention the agent in its conversation instead";
            self.run.update(|record| record.skip(advice));
            return Ok(());
        }
        if let Origin::FailedRun(commit) = &request.origin {
            return self.take_failed_run(request, commit).await;
        }
        if let Some(reason) = self.unlisted_bot(&request.actor) {
            // No reply, since another bot might answer that too.
            self.run.update(|record| record.refuse(reason));
            return Ok(());
        }
        let (standing, thread) = tokio::join!(self.authorize(&request.actor), self.thread());
        let for_anyone =
            self.reviews_for_anyone(request, thread.as_ref().ok().and_then(Option::as_ref))?;
        match standing? {
            Standing::Refused(reason) if !for_anyone => {
                self.refuse(thread.ok().flatten().as_ref(), &reason).await
            }
            standing => {
                self.serve(request, thread?.as_ref(), standing == Standing::ListedBot).await
            }
        }
    }

    /// Nobody asked for this run, so it rests on the pull request being ours and the push being ours or a permitted one.
    async fn take_failed_run(&self, request: &Request, commit: &str) -> Result<()> {
        let Some((run, pull)) = self
            .event
            .workflow_run
            .as_ref()
            .and_then(|run| Some((run, run.pull_requests.first()?)))
        else {
            return Ok(());
        };
        let thread = self.read(GetThread::new(self.repo(), pull.number)).await?;
        let is_current = |pull: &ThreadPull| self.is_own_pull(&thread) && pull.head_sha == commit;
        if !thread.state.eq_ignore_ascii_case("open")
            || !thread.pull.as_ref().is_some_and(is_current)
        {
            self.run.update(|record| {
                record.skip(
                    "the run is not for the newest commit of an open pull request of hubhand's",
                )
            });
            return Ok(());
        }
        let pusher = run.actor.clone().unwrap_or_default();
        if thread.viewer != Login::new(&pusher.login)
            && let Standing::Refused(reason) = self.standing(&pusher).await?
        {
            self.run.update(|record| record.refuse(reason));
            return Ok(());
        }
        // No permitted person has read what outsiders wrote on the pull request.
        let request = Request { at: Some(thread.opening.created_at), ..request.clone() };
        self.serve(&request, Some(&thread), false).await
    }

    /// Whether hubhand opened this pull request, so that merging it is the approval.
    fn is_own_pull(&self, thread: &Thread) -> bool {
        let on_our_branch = |pull: &ThreadPull| {
            !pull.cross_repository && pull.head_ref.starts_with(&self.run.settings.branch_prefix.0)
        };
        thread.pull.as_ref().is_some_and(on_our_branch)
            && thread.viewer.wrote(thread.opening.author.as_ref())
    }

    async fn thread(&self) -> Result<Option<Thread>> {
        let Some(subject) = self.event.subject() else { return Ok(None) };
        Ok(Some(self.read(GetThread::new(self.repo(), subject.number)).await?))
    }

    /// Says why in a comment of its own, once, so that an outsider can neither wipe a result nor flood a thread.
    async fn refuse(&self, thread: Option<&Thread>, reason: &str) -> Result<()> {
        self.run.update(|record| record.refuse(reason));
        let Some(thread) = thread else { return Ok(()) };
        let name = format!("refused-{}", route::fingerprint(reason));
        let said = |post: &hubhand_github::ops::Post| {
            post.viewer_did_author && read_marker(&post.body, MARKER) == Some(&name)
        };
        if !thread.comments.iter().any(said) {
            let marker = marker(MARKER, &name);
            let comment = AddIssueComment::new(
                self.repo(),
                thread.number,
                self.report.comment(&self.run.record(), &[], &marker),
            );
            if let Err(error) = self.executor.write_marked(comment, &marker).await {
                self.run.note(format!("The refusal could not be posted. {error}"));
            }
        }
        Ok(())
    }

    async fn serve(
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
    fn within_thread_budget(&self, state: &State) -> Result<Self> {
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
    async fn acknowledge(self, origin: Origin, number: u64) {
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

    fn was_served(&self) -> bool {
        matches!(self.run.record().status, Status::Success | Status::Failed)
            && !self.run.host.cancel.is_cancelled()
    }
}

fn job(request: &Request, thread: Option<&Thread>) -> Job {
    let pull = thread.and_then(|thread| thread.pull.as_ref());
    Job::of(request, pull.is_some_and(|pull| !pull.merged))
}

impl<'a> Visit<'a> {
    async fn work(mut self) -> Result<()> {
        let run = &self.desk.run;
        match self.job() {
            Job::Review { fix } => self.review(fix).await,
            Job::Implement => self.implement(implement::Assignment::default()).await,
            Job::Plan => self.plan().await,
            Job::Apply => self.apply().await,
            Job::FixCi => self.fix_ci().await,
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

    fn job(&self) -> Job {
        job(self.request, self.thread)
    }

    /// The pull request that the request was made on, with its number.
    fn pull(&self) -> Option<(u64, &'a ThreadPull)> {
        self.thread.and_then(|thread| Some((thread.number, thread.pull.as_ref()?)))
    }
}
