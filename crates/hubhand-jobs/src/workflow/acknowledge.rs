//! How a run shows that it has started: a reaction, a status comment, a lock, a label that is taken off again.

use hubhand_gate::{Trigger, WriteError};
use hubhand_github::ops::{
    AddCommentReaction, AddIssueReaction, AddNodeReaction, AddReviewCommentReaction, Emoji,
    RemoveDiscussionLabels, RemoveLabel, SetIssueLock,
};
use hubhand_workflow::names;

use super::admit::Route;
use super::{Admission, WorkflowRun};
use crate::error::Result;

const COMMENT: &str = "comment";
const LOCK: &str = "lock";

impl WorkflowRun {
    /// None of this stops the run if it fails.
    pub(super) async fn acknowledge(
        &self,
        route: Route<'_>,
        admission: &mut Admission,
    ) -> Result<()> {
        let run = self.gate_run();
        let Some(trigger) = run.trigger.filter(|_| !self.executor.is_staged()) else {
            return Ok(());
        };
        let subject = match trigger {
            Trigger::Issue(_) => "issues",
            Trigger::PullRequest(_) => "pull-requests",
            Trigger::Discussion(_) => "discussions",
        };
        let (mut started, mut attempts) = (Vec::new(), Vec::new());
        let reaction = self
            .workflow
            .gates
            .reaction
            .as_ref()
            .filter(|(_, subjects)| subjects.contains(&subject));
        if let Some(emoji) = reaction.and_then(|(name, _)| emoji(name)) {
            attempts.push(("add the reaction", self.react(trigger, emoji).await));
        }
        if matches!(route, Route::Label(command, _) if command.remove_label) {
            attempts.push(("take the label off", self.remove_label(trigger).await));
        }
        if self.workflow.status_comment().contains(&subject) {
            let receipt = self.own_gate(run)?.announce_start().await;
            started.push(COMMENT);
            admission.warnings.extend(receipt.is_failure().then(|| receipt.to_string()));
            let id = receipt
                .url
                .as_deref()
                .and_then(|url| url.rsplit_once("comment-"))
                .map(|(_, id)| id.to_owned());
            admission.outputs.extend([
                ("comment_id", id.unwrap_or_default()),
                ("comment_repo", self.repo.to_string()),
            ]);
        }
        // An issue that a person has locked must stay so afterwards.
        if matches!(route, Route::Event(event) if event.lock)
            && self.payload["issue"]["locked"] != true
            && subject == "issues"
        {
            started.push(LOCK);
            attempts.push(("lock the issue", self.set_lock(true).await));
        }
        admission.warnings.extend(
            attempts
                .into_iter()
                .filter_map(|(what, result)| Some(format!("Could not {what}. {}", result.err()?))),
        );
        admission.outputs.push(("started", started.join(" ")));
        Ok(())
    }

    async fn react(&self, trigger: Trigger, emoji: Emoji) -> Result<(), WriteError> {
        let (executor, repo, post) = (&self.executor, self.repo.clone(), self.post());
        let id = post["id"].as_u64().unwrap_or_default();
        match (self.event.name.as_str(), trigger) {
            ("issue_comment", _) => {
                executor.write(AddCommentReaction::new(repo, id, emoji)).await.map(drop)
            }
            ("pull_request_review_comment", _) => {
                executor.write(AddReviewCommentReaction::new(repo, id, emoji)).await.map(drop)
            }
            ("pull_request_review", _) | (_, Trigger::Discussion(_)) => executor
                .write(AddNodeReaction::new(
                    post["node_id"].as_str().unwrap_or_default().to_owned(),
                    emoji,
                ))
                .await
                .map(drop),
            (_, Trigger::Issue(number) | Trigger::PullRequest(number)) => {
                executor.write(AddIssueReaction::new(repo, number, emoji)).await.map(drop)
            }
        }
    }

    async fn remove_label(&self, trigger: Trigger) -> Result<(), WriteError> {
        let (repo, text) =
            (self.repo.clone(), |pointer| self.text(pointer).unwrap_or_default().to_owned());
        match trigger {
            Trigger::Discussion(_) => {
                self.executor
                    .write(RemoveDiscussionLabels::new(
                        repo,
                        text("/discussion/node_id"),
                        vec![text("/label/node_id")],
                    ))
                    .await
            }
            Trigger::Issue(number) | Trigger::PullRequest(number) => self
                .executor
                .write(RemoveLabel::new(repo, number, text("/label/name")))
                .await
                .map(drop),
        }
    }

    pub(super) async fn set_lock(&self, locked: bool) -> Result<(), WriteError> {
        let number = self.payload["issue"]["number"].as_u64().unwrap_or_default();
        self.executor.write(SetIssueLock::new(self.repo.clone(), number, locked)).await
    }

    /// Whether the first job posted a status comment, and whether it locked the issue.
    pub(super) fn started(&self) -> [bool; 2] {
        [COMMENT, LOCK]
            .map(|word| self.variable(names::STARTED).is_some_and(|started| started.contains(word)))
    }
}

fn emoji(name: &str) -> Option<Emoji> {
    use Emoji::*;
    [ThumbsUp, ThumbsDown, Laugh, Confused, Heart, Hooray, Rocket, Eyes]
        .into_iter()
        .find(|emoji| emoji.as_str() == name)
}
