//! `close-issue`: comments on an issue, then closes it.

use async_trait::async_trait;
use hubhand_github::Scope;
use hubhand_github::ops::{self, CloseIssueAsDuplicate, CloseReason, GetIssue};

use super::shared::{Aim, Farewell, Intent, On, RepoField};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Reference, Which, choice, declare};
use crate::thread::Thread;
use crate::tool::Schema;

choice!(
    enum Reason {
        Completed = "completed",
        NotPlanned = "not_planned",
        Duplicate = "duplicate",
    }
);

declare! {
    pub(crate) struct CloseIssue {
        /// Fixes the reason. When left out the agent chooses, and the default is `completed`.
        state_reason: Option<Reason>,
        farewell: Farewell,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        /// A closing comment
        body: Option<Body<0>>,
        state_reason: Option<Reason>,
        duplicate_of: Option<Reference>,
        issue_number: Which,
        repo: RepoField,
        intent: Intent,
    }
}

#[async_trait]
impl Kind for CloseIssue {
    const INFO: Info = Info::new("close_issue", 1, "Close an issue.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.farewell.fit(schema);
        schema.show_if(self.state_reason.is_none(), &["state_reason"]);
        schema.show_if(
            self.state_reason.is_none_or(|reason| reason == Reason::Duplicate),
            &["duplicate_of"],
        );
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        item.intent.weigh(cx)?;
        let asked = [
            self.state_reason,
            item.state_reason,
            item.duplicate_of.as_ref().map(|_| Reason::Duplicate),
        ];
        let reason = asked.into_iter().flatten().next().unwrap_or(Reason::Completed);
        require!(
            asked.into_iter().flatten().all(|other| other == reason),
            "the reason is `{}` (`state-reason`), and `state_reason` and `duplicate_of` must agree with it",
            reason.as_str()
        );
        let (repo, issue) = self.aim.issue(cx, &item.issue_number, &item.repo, On::Issue).await?;
        let mut original_id = None;
        if let Some(original) = &item.duplicate_of {
            let (home, number) = self.aim.repos.locate(cx, original, Some(&repo.to_string()))?;
            let original = cx.read(GetIssue::new(home, number)).await?;
            require!(original.id != issue.id, "an issue cannot be a duplicate of itself");
            original_id = Some(original.node_id);
        }
        self.farewell
            .post(cx, Thread::of(&repo, &issue), issue.state == "open", item.body.as_deref())
            .await?;
        let state_reason = match reason {
            Reason::Completed => CloseReason::Completed,
            Reason::NotPlanned => CloseReason::NotPlanned,
            Reason::Duplicate => {
                let write = CloseIssueAsDuplicate {
                    original_id,
                    ..CloseIssueAsDuplicate::new(repo, issue.number)
                };
                return cx.write(write).await.map(drop);
            }
        };
        cx.write(ops::CloseIssue { state_reason, ..ops::CloseIssue::new(repo, issue.number) })
            .await
            .map(drop)
    }
}
