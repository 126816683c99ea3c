//! Lets a request in, or says why not.

use hubhand_github::Login;
use hubhand_github::ops::{AddIssueComment, GetThread, Thread, ThreadPull};
use hubhand_text::{marker, read_marker};

use super::Desk;
use super::authorize::Standing;
use super::comment::MARKER;
use super::route::{self, Origin, Request};
use crate::error::Result;

impl Desk {
    pub(super) async fn take(&self, request: &Request) -> Result<()> {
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
    pub(super) fn is_own_pull(&self, thread: &Thread) -> bool {
        let on_our_branch = |pull: &ThreadPull| {
            !pull.cross_repository && pull.head_ref.starts_with(&self.run.settings.branch_prefix.0)
        };
        thread.pull.as_ref().is_some_and(on_our_branch)
            && thread.viewer.wrote(thread.opening.author.as_ref())
    }

    pub(super) async fn thread(&self) -> Result<Option<Thread>> {
        let Some(subject) = self.event.subject() else { return Ok(None) };
        Ok(Some(self.read(GetThread::new(self.repo(), subject.number)).await?))
    }

    /// Says why in a comment of its own, once, so that an outsider can neither wipe a result nor flood a thread.
    pub(super) async fn refuse(&self, thread: Option<&Thread>, reason: &str) -> Result<()> {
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
}
