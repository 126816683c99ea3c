//! `assign-to-agent`: hands an issue or pull request to one of GitHub's coding agents. It takes a personal token.

use async_trait::async_trait;
use hubhand_github::ops::{AssignAgent, GetRepository};
use hubhand_github::{Repo, Scope};

use super::shared::{Aim, Intent, On, RepoField, agent, check_allowed};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, declined, require};
use crate::declare::{Names, Which, Word, declare};
use crate::tool::Schema;

declare! {
    pub(crate) struct AssignToAgent {
        /// The agent of an item that names none.
        name: String = "copilot",
        /// The agents that an item may name. Any, when left out.
        allowed: Option<Names>,
        /// The model that the agent uses.
        model: Option<String>,
        /// The custom agent to run.
        custom_agent: Option<String>,
        /// Further instructions for it.
        custom_instructions: Option<String>,
        /// The branch that it starts from.
        base_branch: Option<String>,
        /// Where it opens its pull request.
        pull_request_repo: Option<Repo>,
        /// Further repositories that an item may name for that.
        allowed_pull_request_repos: Names,
        /// Skip the item, and do not fail, when GitHub refuses the assignment.
        ignore_if_error: bool = false,
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        issue_number: Which,
        pull_number: Which,
        agent: Option<Word<128>>,
        pull_request_repo: Option<Repo>,
        repo: RepoField,
        intent: Intent,
    }
}

#[async_trait]
impl Kind for AssignToAgent {
    const INFO: Info =
        Info::new("assign_to_agent", 1, "Assign a coding agent to an issue or pull request.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        schema.allowed("agent", self.allowed.as_ref());
        schema
            .show_if(!self.allowed_pull_request_repos.patterns.is_empty(), &["pull_request_repo"]);
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        item.intent.weigh(cx)?;
        let name = item.agent.as_deref().unwrap_or(&self.name);
        check_allowed(name, self.allowed.as_ref(), "allowed")?;
        require!(
            item.issue_number.0.is_none() || item.pull_number.0.is_none(),
            "give `issue_number` or `pull_number`, not both"
        );
        let which = Which(item.issue_number.0.or(item.pull_number.0));
        let (repo, issue) = self.aim.issue(cx, &which, &item.repo, On::IssueOrPullRequest).await?;
        let usual = self.pull_request_repo.as_ref().unwrap_or(&repo);
        let home = item.pull_request_repo.as_ref().unwrap_or(usual);
        if home != usual {
            check_allowed(
                &home.to_string(),
                Some(&self.allowed_pull_request_repos),
                "allowed-pull-request-repos",
            )?;
        }
        let write = AssignAgent {
            target_repository_id: if *home == repo {
                None
            } else {
                Some(cx.read(GetRepository::new(home.clone())).await?.node_id)
            },
            base_ref: self.base_branch.clone(),
            custom_agent: self.custom_agent.clone(),
            custom_instructions: self.custom_instructions.clone(),
            model: self.model.clone(),
            ..AssignAgent::new(repo, issue.number, agent(name))
        };
        match cx.executor.write(write).await {
            Err(error) if self.ignore_if_error => Err(Stop::Skipped(declined(error)?)),
            result => Ok(result.map(drop)?),
        }
    }
}
