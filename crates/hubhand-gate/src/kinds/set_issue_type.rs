//! `set-issue-type`: sets or clears an issue's type.

use async_trait::async_trait;
use hubhand_github::ops::UpdateIssue;
use hubhand_github::{Scope, Update};

use super::shared::{Aim, Intent, On, RepoField, check_allowed};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop};
use crate::declare::{Names, Which, declare};
use crate::tool::Schema;

declare! {
    pub(crate) struct SetIssueType {
        /// The types that the agent may set. Any, when left out.
        allowed: Option<Names>,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        /// Empty clears it
        issue_type: String,
        issue_number: Which,
        repo: RepoField,
        intent: Intent,
    }
}

#[async_trait]
impl Kind for SetIssueType {
    const INFO: Info = Info::new("set_issue_type", 5, "Set an issue's type.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        if let Some(allowed) = &self.allowed {
            schema
                .describe("issue_type", &format!("Allowed: {}. Empty clears it", allowed.listed()));
        }
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        item.intent.weigh(cx)?;
        let wanted = Some(item.issue_type.trim()).filter(|name| !name.is_empty());
        wanted.iter().try_for_each(|name| check_allowed(name, self.allowed.as_ref(), "allowed"))?;
        let (repo, issue) = self.aim.issue(cx, &item.issue_number, &item.repo, On::Issue).await?;
        let issue_type = wanted.map_or(Update::Clear, |name| Update::Set(name.into()));
        let changed =
            cx.write(UpdateIssue { issue_type, ..UpdateIssue::new(repo, issue.number) }).await?;
        // GitHub drops a type that it cannot set, and says nothing.
        if changed.issue_type.map(|name| name.to_lowercase()) != wanted.map(str::to_lowercase) {
            return Err(Stop::Failed(
                "GitHub did not set the type; check that the organization defines it".into(),
            ));
        }
        Ok(())
    }
}
