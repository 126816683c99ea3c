//! Issues and what hangs on them.

use serde_json::{Value, json};

use super::{Object, escape, identified};
use crate::github::world::{
    Comment, Event, EventKind, Issue, Kind, Label, Milestone, Named, Reaction, World,
};

impl World {
    pub fn issue_web_url(&self, issue: &Issue) -> String {
        let section = match issue.kind {
            Kind::Issue => "issues",
            Kind::Pull => "pull",
            Kind::Discussion => "discussions",
        };
        self.web_url(issue.repo, &format!("/{section}/{}", issue.number))
    }

    pub fn issue_api_url(&self, issue: &Issue) -> String {
        self.api_url(issue.repo, &format!("/issues/{}", issue.number))
    }

    pub fn comment_web_url(&self, comment: &Comment) -> String {
        let issue = &self.issues[comment.issue];
        let fragment = match issue.kind {
            Kind::Discussion => "discussioncomment-",
            _ if comment.review.is_some() => "discussion_r",
            _ => "issuecomment-",
        };
        format!("{}#{fragment}{}", self.issue_web_url(issue), comment.id)
    }

    /// The fields that an issue and a pull request have in common.
    pub fn thread_json(&self, issue: &Issue) -> Value {
        let milestone = issue.milestone.and_then(|number| self.milestone(issue.repo, number));
        let assignees = self.users_json(&issue.assignees);
        json!({
            "number": issue.number,
            "title": issue.title,
            "body": Some(&issue.body).filter(|body| !body.is_empty()),
            "user": self.author_json(&issue.author),
            "author_association": self.association(issue.repo, &issue.author),
            "state": if issue.is_open() { "open" } else { "closed" },
            "locked": issue.locked,
            "labels": self.labels_json(issue),
            "assignee": assignees.first(),
            "assignees": assignees,
            "milestone": milestone.map(|milestone| self.milestone_json(milestone)),
            "html_url": self.issue_web_url(issue),
            "created_at": issue.created_at,
            "updated_at": issue.updated_at,
            "closed_at": issue.closed_at,
        })
    }

    pub fn issue_json(&self, issue: &Issue) -> Value {
        let issue_type =
            issue.issue_type.as_ref().and_then(|name| self.issue_types.named(issue.repo, name));
        let (prefix, particular) = match &issue.pull {
            Some(pull) => {
                let links = self
                    .pull_links_json(issue)
                    .all("merged_at", json!(pull.merge.as_ref().and(issue.closed_at)));
                ("PR", json!({"draft": pull.draft, "pull_request": links}))
            }
            None => (
                "I",
                json!({"parent_issue_url": issue.parent.map(|parent| self.issue_api_url(&self.issues[parent]))}),
            ),
        };
        identified(prefix, issue.id)
            .and(self.thread_json(issue))
            .and(particular)
            .and(json!({
                "state_reason": issue.state_reason,
                "type": issue_type.map(Named::issue_type_json),
                "comments": self.conversation(issue.id).count(),
                "repository_url": self.api_url(issue.repo, ""),
            }))
            .linked(&self.issue_api_url(issue), "comments events labels")
    }

    pub fn comment_json(&self, comment: &Comment) -> Value {
        let issue = &self.issues[comment.issue];
        identified("IC", comment.id).and(self.written_json(comment)).and(json!({
            "url": self.api_url(issue.repo, &format!("/issues/comments/{}", comment.id)),
            "issue_url": self.issue_api_url(issue),
        }))
    }

    /// The fields that every kind of comment has.
    pub fn written_json(&self, comment: &Comment) -> Value {
        json!({
            "body": comment.body,
            "user": self.author_json(&comment.author),
            "author_association": self.association(self.issues[comment.issue].repo, &comment.author),
            "html_url": self.comment_web_url(comment),
            "created_at": comment.created_at,
            "updated_at": comment.updated_at(),
        })
    }

    pub fn labels_json(&self, issue: &Issue) -> Vec<Value> {
        issue
            .labels
            .iter()
            .filter_map(|name| self.label(issue.repo, name))
            .map(|label| self.label_json(label))
            .collect()
    }

    pub fn label_json(&self, label: &Label) -> Value {
        identified("LA", label.id)
            .and(json!({"name": label.name, "color": label.color, "description": label.description, "default": false}))
            .all("archived_at archived_by", Value::Null)
            .linked(&self.api_url(label.repo, &format!("/labels/{}", escape(&label.name))), "")
    }

    pub fn milestone_json(&self, milestone: &Milestone) -> Value {
        let issues = || {
            self.issues_of(milestone.repo).filter(|issue| issue.milestone == Some(milestone.number))
        };
        identified("MI", milestone.id)
            .and(json!({
                "number": milestone.number,
                "title": milestone.title,
                "state": if milestone.open { "open" } else { "closed" },
                "open_issues": issues().filter(|issue| issue.is_open()).count(),
                "closed_issues": issues().filter(|issue| !issue.is_open()).count(),
                "html_url": self.web_url(milestone.repo, &format!("/milestone/{}", milestone.number)),
            }))
            .all("created_at updated_at", json!(self.repos[milestone.repo].created_at))
            .all("closed_at creator description due_on", Value::Null)
            .linked(&self.api_url(milestone.repo, &format!("/milestones/{}", milestone.number)), "labels")
    }

    pub fn reaction_json(&self, reaction: &Reaction) -> Value {
        let user = self.author_json(&reaction.login);
        identified("REA", reaction.id)
            .and(json!({"user": user, "content": reaction.content, "created_at": reaction.at}))
    }

    pub fn event_json(&self, event: &Event) -> Value {
        let repo = self.issues[event.issue].repo;
        let label = |name: &str| json!({"name": name, "color": self.label(repo, name).map_or("ededed", |label| &label.color)});
        let particular = match &event.kind {
            EventKind::Labeled(name) => json!({"event": "labeled", "label": label(name)}),
            EventKind::Unlabeled(name) => json!({"event": "unlabeled", "label": label(name)}),
            EventKind::Renamed { from, to } => {
                json!({"event": "renamed", "rename": {"from": from, "to": to}})
            }
            EventKind::Closed => json!({"event": "closed"}),
            EventKind::Reopened => json!({"event": "reopened"}),
            EventKind::ForcePushed { after, .. } => {
                json!({"event": "head_ref_force_pushed", "commit_id": after})
            }
        };
        identified("E", event.id)
            .and(json!({"actor": self.user_json(&event.actor), "created_at": event.at}))
            .all("commit_id commit_url performed_via_github_app", Value::Null)
            .and(particular)
            .linked(&self.api_url(repo, &format!("/issues/events/{}", event.id)), "")
    }
}

impl Named {
    pub fn issue_type_json(&self) -> Value {
        identified("IT", self.id)
            .and(json!({"name": self.name, "description": null, "is_enabled": true}))
    }
}
