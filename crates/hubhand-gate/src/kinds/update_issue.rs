//! `update-issue`: changes an issue's text or state. Labels and assignees are added, never replaced.

use async_trait::async_trait;
use hubhand_github::ops::{self, AddAssignees, AddLabels, State};
use hubhand_github::{Scope, Update};

use super::add_labels::without_rivals;
use super::shared::{Aim, On, RepoField, check_permits, existing_labels};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Line, Permit, Which, Word, choice, declare};
use crate::revise::Operation;
use crate::tool::Schema;

choice!(
    enum Status {
        Open = "open",
        Closed = "closed",
    }
);

declare! {
    pub(crate) struct UpdateIssue {
        /// Let the agent open and close it.
        status: Permit = false,
        /// Let the agent change the title.
        title: Permit = false,
        /// Let the agent change the body.
        body: Permit = true,
        /// Replaces the global `footer`.
        footer: Option<bool>,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        status: Option<Status>,
        title: Option<Line<128>>,
        body: Option<Body>,
        /// What to do with body; append by default. replace-island rewrites only your own section
        operation: Operation = "append",
        /// To add
        labels: Vec<Word<128>>,
        /// To add
        assignees: Vec<Word<39>>,
        milestone: Option<u64>,
        issue_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for UpdateIssue {
    const INFO: Info = Info::new("update_issue", 1, "Change an issue.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        schema.show_if(self.status.0, &["status"]);
        schema.show_if(self.title.0, &["title"]);
        schema.show_if(self.body.0, &["body", "operation"]);
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let changes_text = check_permits(&[
            ("status", item.status.is_some(), self.status),
            ("title", item.title.is_some(), self.title),
            ("body", item.body.is_some(), self.body),
        ])?;
        let is_edit = changes_text || item.milestone.is_some();
        require!(
            is_edit || !item.labels.is_empty() || !item.assignees.is_empty(),
            "it changes nothing"
        );
        let (repo, issue) = self.aim.issue(cx, &item.issue_number, &item.repo, On::Issue).await?;
        let labels = existing_labels(cx, &repo, &item.labels, &[]).await?;
        let labels = without_rivals(cx, &repo, &issue, labels).await?;
        let revise = |text: Body| cx.revise(&repo, &issue.body, &text, item.operation, self.footer);
        let write = ops::UpdateIssue {
            body: item.body.map(revise).transpose()?,
            title: item.title.map(|title| title.0),
            state: item
                .status
                .map(|status| if status == Status::Open { State::Open } else { State::Closed }),
            milestone: item.milestone.map_or(Update::Keep, Update::Set),
            ..ops::UpdateIssue::new(repo.clone(), issue.number)
        };
        if !labels.is_empty() {
            cx.write(AddLabels::new(repo.clone(), issue.number, labels)).await?;
        }
        if !item.assignees.is_empty() {
            cx.write(AddAssignees::new(
                repo,
                issue.number,
                item.assignees.into_iter().map(|it| it.0).collect(),
            ))
            .await?;
        }
        // This goes last, since a new title may no longer have the required prefix.
        if is_edit {
            cx.write(write).await?;
        }
        Ok(())
    }
}
