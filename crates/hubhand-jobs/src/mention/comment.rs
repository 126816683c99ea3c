//! The one sticky comment of a workflow on a thread. It shows progress while the run lasts, and then the result.

use std::path::Path;
use std::time::Duration;

use hubhand_gate::{Executor, WriteError};
use hubhand_github::ops::{AddIssueComment, Thread, UpdateIssueComment};
use hubhand_github::{Error, Repo};
use hubhand_text::{marker, one_line, read_marker, shorten};
use serde::{Deserialize, Serialize};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::Desk;
use super::state::State;
use crate::error::Result;
use crate::record::{Record, Status, StopReason};
use crate::report::{details, list};

/// Ends every comment that the program writes for itself. Its value tells which comment that is.
pub(crate) const MARKER: &str = "hubhand";
/// The value of [`MARKER`] on a question to an issue's reporter.
pub(crate) const QUESTION: &str = "question";
/// Holds what the comment should say if the process is killed before it can say so itself.
const LAST_WORDS_FILE: &str = "last-words.json";

#[derive(Clone)]
pub(crate) struct Sticky {
    desk: Desk,
    number: u64,
    id: Option<u64>,
    /// Whether an attempt to post it failed, and so may have left a copy.
    in_doubt: bool,
    pub state: State,
}

/// A sticky comment that follows the run's record.
pub(crate) struct Following {
    task: JoinHandle<(Option<u64>, bool)>,
    stop: CancellationToken,
}

#[derive(Serialize, Deserialize)]
struct LastWords {
    repo: Repo,
    id: u64,
    body: String,
}

impl Sticky {
    /// Finds this workflow's comment. Its state counts only if nobody else has edited it.
    pub(crate) fn find(desk: &Desk, thread: &Thread) -> Self {
        let ours = |comment: &&hubhand_github::ops::Post| {
            thread.viewer.wrote(comment.author.as_ref())
                && read_marker(&comment.body, MARKER) == Some(&desk.workflow.key)
        };
        let comment = thread.comments.iter().find(ours);
        let untouched = comment.filter(|comment| {
            comment.last_edited_at.is_none() || thread.viewer.wrote(comment.editor.as_ref())
        });
        let state = untouched.map(|comment| State::read(&comment.body)).unwrap_or_default();
        Self {
            desk: desk.clone(),
            number: thread.number,
            id: comment.map(|comment| comment.id),
            in_doubt: false,
            state,
        }
    }

    pub(crate) fn exists(&self) -> bool {
        self.id.is_some()
    }

    /// Shows that work has begun, and keeps the comment up to date without ever holding the agent up.
    pub(crate) fn follow(
        &self,
        acknowledge: impl Future<Output = ()> + Send + 'static,
    ) -> Following {
        let (mut sticky, stop) = (self.clone(), CancellationToken::new());
        let stopped = stop.clone();
        let task = tokio::spawn(async move {
            let run = sticky.desk.run.clone();
            let mut changes = run.watch();
            let mut shown = sticky.body(&run.record(), &sticky.state);
            // A failure here is reported when the final result meets it too.
            let _ = sticky.put(shown.clone()).await;
            sticky.leave_last_words(run.record());
            acknowledge.await;
            let pause = Duration::from_millis(run.settings.comment_debounce_ms.into());
            let mut next_change = async || {
                tokio::time::sleep(pause).await;
                changes.changed().await
            };
            while let (Some(id), Some(Ok(()))) =
                (sticky.id, stopped.run_until_cancelled(next_change()).await)
            {
                let body = sticky.body(&run.record(), &sticky.state);
                sticky.leave_last_words(run.record());
                if body != shown {
                    let edit = UpdateIssueComment::new(
                        sticky.desk.workflow.repo.clone(),
                        id,
                        body.clone(),
                    );
                    match sticky.desk.executor.write_if_idle(edit).await {
                        Err(WriteError::GitHub(Error::NotFound { .. })) => {
                            drop(sticky.put(body.clone()).await)
                        }
                        Ok(Some(_)) => {}
                        Ok(None) | Err(_) => continue,
                    }
                    shown = body;
                }
            }
            (sticky.id, sticky.in_doubt)
        });
        Following { task, stop }
    }

    /// Waits for an edit that is under way, so that it cannot overtake the result.
    pub(crate) async fn stop_following(&mut self, following: Following) {
        following.stop.cancel();
        (self.id, self.in_doubt) = following.task.await.unwrap_or((self.id, true));
    }

    /// Shows the result, and remembers it for the next run.
    pub(crate) async fn finish(&mut self) -> Result<()> {
        let (record, earlier) = (self.desk.run.record(), self.state.clone());
        self.state.remember(&record, &self.desk.run.host.secrets);
        let body = self.body(&record, &earlier);
        self.leave(body.clone());
        self.put(body).await?;
        let _ = std::fs::remove_file(self.desk.workflow.scratch.join(LAST_WORDS_FILE));
        Ok(())
    }

    /// Edits the comment, or posts it if it is new or was deleted.
    async fn put(&mut self, body: String) -> Result<()> {
        let Desk { executor, workflow, .. } = &self.desk;
        if let Some(id) = self.id {
            match executor
                .write(UpdateIssueComment::new(workflow.repo.clone(), id, body.clone()))
                .await
            {
                Err(WriteError::GitHub(Error::NotFound { .. })) => self.id = None,
                edited => return Ok(edited.map(drop)?),
            }
        }
        let comment = AddIssueComment::new(workflow.repo.clone(), self.number, body.clone());
        let marker = marker(MARKER, &workflow.key);
        if std::mem::replace(&mut self.in_doubt, true) {
            let id = *self.id.insert(executor.write_once(comment, &marker).await?.id);
            executor.write(UpdateIssueComment::new(workflow.repo.clone(), id, body)).await?;
        } else {
            self.id = Some(executor.write_marked(comment, &marker).await?.id);
        }
        self.in_doubt = false;
        Ok(())
    }

    fn body(&self, record: &Record, earlier: &State) -> String {
        let Desk { report, workflow, .. } = &self.desk;
        let turns = earlier.turns.iter().rev().map(|turn| {
            let link =
                turn.pr_url.as_ref().map(|url| format!(" ([result]({url}))")).unwrap_or_default();
            format!("{}{link}", hubhand_text::literal(&shorten(&one_line(&turn.instruction), 120)))
        });
        let earlier =
            (!earlier.turns.is_empty()).then(|| details("Earlier requests", &list(turns, 6)));
        let markers = [
            marker(MARKER, &workflow.key),
            marker("hubhand-status", record.status.name()),
            self.state.marker(),
        ];
        report.comment(record, earlier.as_slice(), &markers.join("\n"))
    }

    fn leave_last_words(&self, mut record: Record) {
        (record.status, record.stop_reason) = (Status::Failed, Some(StopReason::Cancelled));
        record.error = Some("The job ended before hubhand could finish. Any edits that it had saved are in the run's artifact.".to_owned());
        self.leave(self.body(&record, &self.state));
    }

    /// Leaves `body` for the Action's next step to post, unless this process gets to end the comment.
    fn leave(&self, body: String) {
        let Some(id) = self.id else { return };
        let words = LastWords { repo: self.desk.workflow.repo.clone(), id, body };
        if let Ok(json) = serde_json::to_vec(&words) {
            let _ = std::fs::write(self.desk.workflow.scratch.join(LAST_WORDS_FILE), json);
        }
    }
}

/// Ends the comment of a run whose process was killed, if it had one.
pub(crate) async fn say_last_words(executor: &Executor, scratch: &Path) -> Result<()> {
    let words = std::fs::read(scratch.join(LAST_WORDS_FILE))
        .ok()
        .and_then(|json| serde_json::from_slice::<LastWords>(&json).ok());
    if let Some(LastWords { repo, id, body }) = words {
        executor.write(UpdateIssueComment::new(repo, id, body)).await?;
    }
    Ok(())
}
