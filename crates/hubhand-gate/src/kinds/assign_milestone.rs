//! `assign-milestone`: puts an issue or pull request in a milestone.

use async_trait::async_trait;
use hubhand_github::ops::{CreateMilestone, ListMilestones, Milestone, StateFilter, UpdateIssue};
use hubhand_github::{Paging, Scope, Update};

use super::shared::{Aim, On, RepoField, check_allowed};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Line, Names, Which, declare, suggest};
use crate::tool::Schema;

declare! {
    pub(crate) struct AssignMilestone {
        /// The milestones that the agent may choose, by title or number. Any, when left out.
        allowed: Option<Names>,
        /// Create a milestone whose title is new.
        auto_create: bool = false,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        milestone_title: Option<Line<128>>,
        milestone_number: Option<u64>,
        issue_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for AssignMilestone {
    const INFO: Info = Info {
        any_target: true,
        ..Info::new("assign_milestone", 1, "Put an issue in a milestone, by title or number.")
    };
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        if let Some(allowed) = &self.allowed {
            schema.describe("milestone_title", &format!("Allowed: {}", allowed.listed()));
        }
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (title, number) = (item.milestone_title.as_deref(), item.milestone_number);
        require!(
            title.is_some() || number.is_some(),
            "give `milestone_title` or `milestone_number`"
        );
        let (repo, issue) =
            self.aim.issue(cx, &item.issue_number, &item.repo, On::IssueOrPullRequest).await?;
        let list = ListMilestones {
            state: StateFilter::All,
            paging: Paging::ALL,
            ..ListMilestones::new(repo.clone())
        };
        let milestones = cx.read(list).await?.items;
        let fits = |it: &&Milestone| {
            number.is_none_or(|number| number == it.number)
                && title.is_none_or(|title| title.to_lowercase() == it.title.to_lowercase())
        };
        let allowed = self.allowed.as_ref();
        let number = match (milestones.iter().find(fits), title, number) {
            (Some(found), ..) => {
                check_allowed(&found.number.to_string(), allowed, "allowed")
                    .or_else(|_| check_allowed(&found.title, allowed, "allowed"))?;
                found.number
            }
            (None, Some(title), None) if self.auto_create => {
                check_allowed(title, allowed, "allowed")?;
                cx.write(CreateMilestone::new(repo.clone(), title.into())).await?.number
            }
            (None, ..) => {
                let hint =
                    suggest(title.unwrap_or_default(), milestones.iter().map(|it| &it.title));
                return Err(Stop::Refused(format!("{repo} has no such milestone; {hint}")));
            }
        };
        cx.write(UpdateIssue {
            milestone: Update::Set(number),
            ..UpdateIssue::new(repo, issue.number)
        })
        .await
        .map(drop)
    }
}
