//! Issues, and what pull requests and discussions share with them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::{COPILOT, Edit, Id, Pull, Role, World, check_length};
use crate::github::wire::{Outcome, Refusal};

/// The three things that share a repository's numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// An issue.
    #[default]
    Issue,
    /// A pull request.
    Pull,
    /// A discussion.
    Discussion,
}

impl Kind {
    /// The permission that governs it.
    pub(crate) fn scope(self) -> &'static str {
        match self {
            Self::Issue => "issues",
            Self::Pull => "pull_requests",
            Self::Discussion => "discussions",
        }
    }
}

/// An issue, a pull request or a discussion.
#[derive(Clone, Debug, Default)]
pub struct Issue {
    /// Its database id.
    pub id: Id,
    pub(crate) repo: Id,
    /// Its number in the repository.
    pub number: u64,
    /// Which of the three it is.
    pub kind: Kind,
    /// The login that opened it.
    pub author: String,
    /// Its title now.
    pub title: String,
    /// Its body now. REST shows an empty one as null.
    pub body: String,
    /// The changes to its body, oldest first.
    pub edits: Vec<Edit>,
    /// When it was opened.
    pub created_at: Timestamp,
    /// When anything about it last changed.
    pub updated_at: Timestamp,
    /// When it was closed, unless it is open.
    pub closed_at: Option<Timestamp>,
    /// Why it was closed or opened again, in lower case.
    pub state_reason: Option<String>,
    /// Whether only collaborators can comment.
    pub locked: bool,
    /// The names of its labels.
    pub labels: Vec<String>,
    /// The logins assigned to it.
    pub assignees: Vec<String>,
    /// The number of its milestone.
    pub milestone: Option<u64>,
    /// The name of its type.
    pub issue_type: Option<String>,
    /// The values of its fields, by name.
    pub fields: BTreeMap<String, Value>,
    /// The id of the issue it is a sub-issue of.
    pub parent: Option<Id>,
    /// The ids of the issues that block it.
    pub blocked_by: Vec<Id>,
    /// The id of the issue it was closed as a duplicate of.
    pub duplicate_of: Option<Id>,
    /// The name of a discussion's category.
    pub category: Option<String>,
    pub(crate) pull: Option<Pull>,
}

impl Issue {
    /// Whether it is neither closed nor merged.
    pub fn is_open(&self) -> bool {
        self.closed_at.is_none()
    }

    /// What only a pull request has. Panics for anything else.
    pub fn pull(&self) -> &Pull {
        self.pull.as_ref().expect("this is a pull request")
    }

    pub(crate) fn pull_mut(&mut self) -> &mut Pull {
        self.pull.as_mut().expect("this is a pull request")
    }

    pub(crate) fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.eq_ignore_ascii_case(name))
    }

    pub(crate) fn is_merged(&self) -> bool {
        self.pull.as_ref().is_some_and(|pull| pull.merge.is_some())
    }
}

pub struct Event {
    pub id: Id,
    pub issue: Id,
    pub actor: String,
    pub at: Timestamp,
    pub kind: EventKind,
}

pub enum EventKind {
    Labeled(String),
    Unlabeled(String),
    Renamed { from: String, to: String },
    Closed,
    Reopened,
    ForcePushed { before: String, after: String },
}

impl World {
    pub fn issues_of(&self, repo: Id) -> impl DoubleEndedIterator<Item = &Issue> {
        self.issues.values().filter(move |issue| issue.repo == repo)
    }

    pub fn numbered(&self, repo: Id, number: u64, kinds: &[Kind]) -> Outcome<Id> {
        let found = self
            .issues_of(repo)
            .find(|issue| issue.number == number && kinds.contains(&issue.kind));
        found.map(|issue| issue.id).ok_or_else(Refusal::not_found)
    }

    pub fn open(
        &mut self,
        repo: Id,
        kind: Kind,
        author: &str,
        title: &str,
        body: &str,
    ) -> Outcome<Id> {
        if kind == Kind::Issue && !self.repos[repo].settings.has_issues {
            return Err(Refusal::new(410, "Issues has been disabled in this repository."));
        }
        check_title(title)?;
        check_length("Issue", body)?;
        self.sign_up(author);
        let (id, now) = (self.next_id(), self.now());
        let issue = Issue {
            id,
            repo,
            number: self.issues_of(repo).next_back().map_or(1, |last| last.number + 1),
            kind,
            author: author.into(),
            title: title.trim().into(),
            body: body.into(),
            created_at: now,
            updated_at: now,
            ..Issue::default()
        };
        self.issues.insert(id, issue);
        Ok(id)
    }

    /// The issue, marked as changed just now.
    pub fn touch(&mut self, issue: Id) -> &mut Issue {
        self.issues[issue].updated_at = self.now();
        &mut self.issues[issue]
    }

    pub fn record(&mut self, issue: Id, actor: &str, kind: EventKind) {
        self.sign_up(actor);
        let (id, at) = (self.next_id(), self.touch(issue).updated_at);
        self.events.insert(id, Event { id, issue, actor: actor.into(), at, kind });
    }

    pub fn rewrite(
        &mut self,
        issue: Id,
        editor: &str,
        title: Option<&str>,
        body: Option<&str>,
    ) -> Outcome<()> {
        title.map(check_title).transpose()?;
        if let Some(body) = body {
            check_length("Issue", body)?;
            self.sign_up(editor);
            let issue = self.touch(issue);
            issue.edits.extend(Edit::make(&mut issue.body, body, editor, issue.updated_at));
        }
        if let Some(to) = title.filter(|title| *title != self.issues[issue].title) {
            let from = std::mem::replace(&mut self.issues[issue].title, to.into());
            self.record(issue, editor, EventKind::Renamed { from, to: to.into() });
        }
        Ok(())
    }

    pub fn close(&mut self, issue: Id, actor: &str, reason: Option<&str>) {
        if self.issues[issue].is_open() {
            self.record(issue, actor, EventKind::Closed);
        }
        let issue = self.touch(issue);
        issue.closed_at.get_or_insert(issue.updated_at);
        issue.state_reason =
            reason.or((issue.kind == Kind::Issue).then_some("completed")).map(str::to_lowercase);
    }

    pub fn reopen(&mut self, issue: Id, actor: &str) -> Outcome<()> {
        if self.issues[issue].is_merged() {
            return Err(Refusal::custom(
                "PullRequest",
                "state cannot be changed. The pull request has been merged.",
            ));
        }
        if self.issues[issue].closed_at.take().is_some() {
            self.issues[issue].state_reason = Some("reopened".into());
            self.record(issue, actor, EventKind::Reopened);
            if self.issues[issue].kind == Kind::Pull {
                self.sync_pull(issue);
            }
        }
        Ok(())
    }

    /// The login as GitHub spells it, if that account can be assigned in the repository.
    pub fn assignable(&self, repo: Id, login: &str) -> Option<String> {
        let account = self.account(login)?;
        let copilot = account.login == COPILOT && self.repos[repo].settings.has_copilot;
        (copilot || self.role(repo, login) > Role::None).then(|| account.login.clone())
    }

    /// Adds assignees. As on GitHub, those that cannot be assigned are dropped without a word.
    pub fn assign(&mut self, issue: Id, logins: &[String]) {
        for login in logins {
            let login = self.assignable(self.issues[issue].repo, login);
            let assignees = &mut self.touch(issue).assignees;
            assignees.extend(login.filter(|login| !assignees.contains(login)));
        }
    }

    pub fn sub_issues(&self, parent: Id) -> impl Iterator<Item = &Issue> {
        self.issues.values().filter(move |issue| issue.parent == Some(parent))
    }

    pub fn add_sub_issue(&mut self, parent: Id, child: Id, replace_parent: bool) -> Outcome<()> {
        let stored = self.issues.get(&child).ok_or_else(Refusal::not_found)?;
        let problem = if stored.kind != Kind::Issue || self.issues[parent].kind != Kind::Issue {
            "Sub issue may only be an issue"
        } else if stored.parent == Some(parent) {
            "Issue may not contain duplicate sub-issues and Sub issue may only have one parent"
        } else if stored.parent.is_some() && !replace_parent {
            "Sub issue may only have one parent"
        } else if std::iter::successors(Some(parent), |id| self.issues[*id].parent)
            .any(|id| id == child)
        {
            "Sub issue may not create a circular dependency"
        } else if self.sub_issues(parent).count() >= 100 {
            "Parent cannot have more than 100 sub-issues"
        } else {
            self.touch(child).parent = Some(parent);
            return Ok(());
        };
        Err(Refusal::new(
            422,
            &format!("An error occurred while adding the sub-issue to the parent issue. {problem}"),
        ))
    }
}

fn check_title(title: &str) -> Outcome<()> {
    match title.trim().chars().count() {
        0 => Err(Refusal::invalid("Issue", "title", "missing_field")),
        1..=256 => Ok(()),
        _ => Err(Refusal::custom("Issue", "title is too long (maximum is 256 characters)")),
    }
}
