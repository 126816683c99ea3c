//! Webhook payloads for what was seeded, as things stand when they are asked for.

use serde_json::{Value, json};

use super::Repo;
use crate::github::json::Object;
use crate::github::world::{Id, Issue, Kind};

/// An event as a workflow gets it.
#[derive(Clone, Debug)]
pub struct Webhook {
    /// The value of `GITHUB_EVENT_NAME`.
    pub name: String,
    /// What the file at `GITHUB_EVENT_PATH` holds.
    pub payload: Value,
}

impl Repo {
    /// Any event, such as `workflow_dispatch`: these fields beside `repository` and `sender`.
    pub fn event(&self, name: &str, sender: &str, fields: Value) -> Webhook {
        let mut world = self.world();
        world.sign_up(sender);
        let payload =
            json!({"repository": world.repo_json(self.id), "sender": world.user_json(sender)})
                .and(fields);
        Webhook { name: name.into(), payload }
    }

    /// The name of a thread's own event, and the payload field that holds it.
    fn subject(&self, issue: &Issue) -> (&'static str, Value) {
        let world = self.world();
        match issue.kind {
            Kind::Issue => ("issues", json!({"issue": world.issue_json(issue)})),
            Kind::Pull => (
                "pull_request",
                json!({"number": issue.number, "pull_request": world.pull_json(issue)}),
            ),
            Kind::Discussion => {
                let own = json!({"id": issue.id, "node_id": crate::github::json::node_id("D", issue.id), "category": {"name": issue.category}});
                ("discussion", json!({"discussion": world.thread_json(issue).and(own)}))
            }
        }
    }

    /// `issues`, `pull_request` or `discussion`, with an action such as `opened` or `synchronize`.
    pub fn thread_event(&self, number: u64, action: &str, sender: &str) -> Webhook {
        let (name, subject) = self.subject(&self.issue(number));
        self.event(name, sender, subject.all("action", action.into()))
    }

    /// Adds a label, and gives the `labeled` event.
    pub fn label_event(&self, number: u64, sender: &str, name: &str) -> Webhook {
        self.label(number, sender, name);
        let mut event = self.thread_event(number, "labeled", sender);
        let world = self.world();
        event.payload["label"] =
            world.label(self.id, name).map(|label| world.label_json(label)).into();
        event
    }

    /// `issue_comment`, `pull_request_review_comment` or `discussion_comment`, with action `created`.
    pub fn comment_event(&self, id: Id) -> Webhook {
        let comment = self.world().comments[id].clone();
        let issue = self.world().issues[comment.issue].clone();
        let (name, fields) = if issue.kind == Kind::Discussion {
            let own = json!({"id": id, "node_id": self.node_id(id), "parent_id": comment.reply_to});
            let shown = self.world().written_json(&comment).and(own);
            ("discussion_comment", self.subject(&issue).1.all("comment", shown))
        } else if comment.review.is_some() {
            let world = self.world();
            (
                "pull_request_review_comment",
                json!({"pull_request": world.short_pull_json(&issue), "comment": world.diff_comment_json(&comment)}),
            )
        } else {
            let world = self.world();
            (
                "issue_comment",
                json!({"issue": world.issue_json(&issue), "comment": world.comment_json(&comment)}),
            )
        };
        self.event(name, &comment.author, fields.all("action", "created".into()))
    }

    /// `pull_request_review` with action `submitted`. Its state is in lower case, as on GitHub.
    pub fn review_event(&self, id: Id) -> Webhook {
        let world = self.world();
        let review = world.reviews[id].clone();
        let shown = json!({"state": review.state.to_lowercase(), "body": Some(&review.body).filter(|body| !body.is_empty())});
        let fields = json!({
            "action": "submitted",
            "review": world.review_json(&review).and(shown),
            "pull_request": world.short_pull_json(&world.issues[review.issue]),
        });
        drop(world);
        self.event("pull_request_review", &review.author, fields)
    }

    /// `workflow_run` with action `completed`.
    pub fn run_event(&self, id: Id) -> Webhook {
        let world = self.world();
        let run = world.runs[id].clone();
        let fields = json!({"action": "completed", "workflow_run": world.run_json(&run), "workflow": world.workflow_json(self.id, &run.workflow)});
        drop(world);
        self.event("workflow_run", &run.actor, fields)
    }
}
