//! `assign-to-user`: assigns people to an issue or pull request.

use async_trait::async_trait;
use hubhand_github::ops::{AddAssignees, RemoveAssignees};
use hubhand_github::{Login, Scope};

use super::shared::{Aim, Choices, Intent, On, RepoField, has};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop};
use crate::declare::{Which, Word, declare};
use crate::tool::Schema;

declare! {
    pub(crate) struct AssignToUser {
        choices: Choices,
        /// Take the present assignees off.
        unassign_first: bool = false,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        assignees: Vec<Word<39>>,
        issue_number: Which,
        repo: RepoField,
        intent: Intent,
    }
}

#[async_trait]
impl Kind for AssignToUser {
    const INFO: Info = Info::new("assign_to_user", 1, "Assign people to an issue or pull request.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues, Scope::PullRequests]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.choices.fit(schema, "assignees");
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        item.intent.weigh(cx)?;
        self.choices.check("assignees", &item.assignees)?;
        let (repo, issue) =
            self.aim.issue(cx, &item.issue_number, &item.repo, On::IssueOrPullRequest).await?;
        let wanted: Vec<String> = item.assignees.into_iter().map(|login| login.0).collect();
        let now = cx
            .write(AddAssignees::new(repo.clone(), issue.number, wanted.clone()))
            .await?
            .assignees;
        // GitHub drops those whom it cannot assign, and says nothing.
        if let Some(dropped) = wanted.iter().find(|login| !now.contains(&Login::new(*login))) {
            return Err(Stop::Failed(format!(
                "`{dropped}` cannot be assigned; they need access to {repo}"
            )));
        }
        let others: Vec<String> =
            now.iter().map(Login::to_string).filter(|login| !has(&wanted, login)).collect();
        if self.unassign_first && !others.is_empty() {
            cx.write(RemoveAssignees::new(repo, issue.number, others)).await?;
        }
        Ok(())
    }
}
