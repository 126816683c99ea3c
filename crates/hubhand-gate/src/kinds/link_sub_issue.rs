//! `link-sub-issue`: makes one issue a sub-issue of another.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{AddSubIssue, GetIssue};

use super::shared::{RepoField, Repos, admit};
use super::{Info, Kind};
use crate::context::{Context, Stop, require};
use crate::declare::{Reference, declare};

declare! {
    pub(crate) struct LinkSubIssue {
        /// The parent must have all of these labels.
        parent_required_labels: Vec<String>,
        /// The parent's title must start with this.
        parent_title_prefix: Option<String>,
        /// The sub-issue must have all of these labels.
        sub_required_labels: Vec<String>,
        /// The sub-issue's title must start with this.
        sub_title_prefix: Option<String>,
        repos: Repos,
    }
}

declare! {
    pub(crate) struct Item {
        parent_issue_number: Reference,
        sub_issue_number: Reference,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for LinkSubIssue {
    const INFO: Info = Info::new("link_sub_issue", 5, "Make an issue a sub-issue of another.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues]
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let parent = self.repos.locate(cx, &item.parent_issue_number, item.repo.as_deref())?;
        let child = self.repos.locate(cx, &item.sub_issue_number, item.repo.as_deref())?;
        require!(parent != child, "an issue cannot be its own sub-issue");
        let sides = [
            (&parent, &self.parent_required_labels, &self.parent_title_prefix),
            (&child, &self.sub_required_labels, &self.sub_title_prefix),
        ];
        for ((repo, number), labels, prefix) in sides {
            let issue = cx.read(GetIssue::new(repo.clone(), *number)).await?;
            admit(labels, prefix.as_deref(), *number, &issue.title, &issue.labels)?;
        }
        let write = AddSubIssue {
            sub_issue_repo: Some(child.0.to_string()),
            ..AddSubIssue::new(parent.0, parent.1, child.1)
        };
        cx.receipt.url = Some(cx.write(write).await?.sub_issue.url);
        Ok(())
    }
}
