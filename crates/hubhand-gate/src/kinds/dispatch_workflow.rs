//! `dispatch-workflow`: starts another workflow. A dispatch carries no marker, so a lost reply stays unknown.

use async_trait::async_trait;
use hubhand_github::ops::{ListWorkflows, TriggerWorkflow};
use hubhand_github::{Paging, Scope};
use serde_json::Value;

use super::shared::{RepoField, Repos, default_branch};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Branches, Values, Word, declare};
use crate::tool::Schema;

declare! {
    pub(crate) struct DispatchWorkflow {
        /// The workflows that the agent may start, by file name with no extension.
        workflows: Vec<String>,
        /// The ref that they run on. This workflow's branch, when left out.
        target_ref: Option<String>,
        /// Other refs that the agent may name.
        allowed_refs: Branches,
        repos: Repos,
    }
}

declare! {
    pub(crate) struct Item {
        workflow_name: Word<256>,
        inputs: Option<Values>,
        r#ref: Option<Word<256>>,
        repo: RepoField,
    }
}

/// `triage` for `.github/workflows/triage.lock.yml`.
fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    [".lock.yml", ".yml", ".yaml", ".md"]
        .iter()
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name)
}

#[async_trait]
impl Kind for DispatchWorkflow {
    const INFO: Info =
        Info { ceiling: Some(50), ..Info::new("dispatch_workflow", 1, "Start another workflow.") };
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Actions]
    }

    fn validate(&self) -> Result<(), String> {
        if self.workflows.is_empty() { Err("needs a list of `workflows`".into()) } else { Ok(()) }
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        schema.choices("workflow_name", &self.workflows);
        schema.show_if(!self.allowed_refs.patterns.is_empty(), &["ref"]);
        schema.describe("ref", &format!("Allowed: {}", self.allowed_refs.listed()));
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (run, name) = (&cx.gate.run, stem(&item.workflow_name));
        let repo = self.repos.pick(cx, item.repo.as_deref())?;
        require!(
            self.workflows.iter().any(|it| stem(it) == name),
            "`{name}` is not among the `workflows`: {}",
            self.workflows.join(", ")
        );
        require!(repo != run.repo || name != run.workflow_id, "a workflow cannot start itself");
        let usual =
            match self.target_ref.as_ref().or(run.branch.as_ref().filter(|_| repo == run.repo)) {
                Some(branch) => branch.clone(),
                None => default_branch(cx, &repo).await?,
            };
        let branch = item.r#ref.map_or(usual.clone(), |named| named.0);
        require!(
            branch == usual || self.allowed_refs.matches(&branch),
            "`ref` must be `{usual}`; `allowed-refs` allows {} besides",
            self.allowed_refs.listed()
        );
        let workflows = cx
            .read(ListWorkflows { paging: Paging::ALL, ..ListWorkflows::new(repo.clone()) })
            .await?
            .items;
        let Some(workflow) = workflows.into_iter().find(|workflow| stem(&workflow.path) == name)
        else {
            return Err(Stop::Refused(format!("{repo} has no workflow `{name}`")));
        };
        let as_text = |(name, value): (String, Value)| {
            (name, value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        };
        let inputs = item
            .inputs
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
            .map(as_text)
            .collect();
        cx.receipt.url = Some(workflow.url);
        cx.write(TriggerWorkflow {
            inputs,
            ..TriggerWorkflow::new(repo, workflow.id.to_string(), branch)
        })
        .await
        .map(drop)
    }
}
