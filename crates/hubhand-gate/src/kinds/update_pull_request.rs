//! `update-pull-request`: changes a pull request's text or draft state, or merges its base into it.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{self, UpdatePullRequestBranch};

use super::shared::{Aim, RepoField, check_permits};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Line, Permit, Which, declare};
use crate::revise::Operation;
use crate::tool::Schema;

declare! {
    pub(crate) struct UpdatePullRequest {
        /// Let the agent change the title.
        title: Permit = true,
        /// Let the agent change the body.
        body: Permit = true,
        /// Let the agent make it a draft, or ready.
        draft: Permit = false,
        /// Let the agent merge the base branch into it.
        update_branch: Permit = false,
        /// What is done with a body when the item does not say.
        operation: Operation = "replace",
        /// Replaces the global `footer`.
        footer: Option<bool>,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        title: Option<Line<256>>,
        body: Option<Body>,
        operation: Option<Operation>,
        draft: Option<bool>,
        /// Merge the base branch in
        update_branch: bool = false,
        pull_request_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for UpdatePullRequest {
    const INFO: Info = Info::new("update_pull_request", 1, "Change a pull request.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        [Scope::PullRequests]
            .into_iter()
            .chain(self.update_branch.0.then_some(Scope::Contents))
            .collect()
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        schema.show_if(self.title.0, &["title"]);
        schema.show_if(self.body.0, &["body", "operation"]);
        schema.show_if(self.draft.0, &["draft"]);
        schema.show_if(self.update_branch.0, &["update_branch"]);
        schema.describe(
            "operation",
            &format!("What to do with body; {} by default", self.operation.as_str()),
        );
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let is_edit = check_permits(&[
            ("title", item.title.is_some(), self.title),
            ("body", item.body.is_some(), self.body),
            ("draft", item.draft.is_some(), self.draft),
        ])?;
        require!(
            check_permits(&[("update-branch", item.update_branch, self.update_branch)])? || is_edit,
            "it changes nothing"
        );
        let (repo, pull) = self.aim.pull(cx, &item.pull_request_number, &item.repo).await?;
        let revise = |text: Body| {
            cx.revise(
                &repo,
                &pull.body,
                &text,
                item.operation.unwrap_or(self.operation),
                self.footer,
            )
        };
        let write = ops::UpdatePullRequest {
            body: item.body.map(revise).transpose()?,
            title: item.title.map(|title| title.0),
            draft: item.draft,
            ..ops::UpdatePullRequest::new(repo.clone(), pull.number)
        };
        if item.update_branch {
            let update = UpdatePullRequestBranch::new(repo, pull.number);
            cx.extra(
                "update the branch",
                UpdatePullRequestBranch { expected_head_sha: Some(pull.head_sha), ..update },
            )
            .await?;
        }
        if is_edit {
            cx.write(write).await?;
        }
        Ok(())
    }
}
