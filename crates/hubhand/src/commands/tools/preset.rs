//! GitHub tools for `hubhand run`.

use std::sync::Arc;

use hubhand_agent::Tool;
use hubhand_gate::approval::{Rule, Rules};
use hubhand_jobs::Run;
use hubhand_models::ModelChoice;
use hubhand_tools::{Evaluator, Judge, Toolbox, pick_tools};

use super::context;
use super::flags::{GuardArgs, presets};
use super::prompt::person_behind;
use crate::Environment;
use crate::console::{job_error, usage};
use crate::repository::RepoArgs;

#[derive(clap::Args)]
#[command(next_help_heading = "GitHub tools")]
pub(crate) struct PresetArgs {
    /// Add the GitHub tools of one or more presets, as in `issue-triage,ci-ops`, or `auto`; `hubhand tools` lists them
    #[arg(long, value_name = "NAMES")]
    pub preset: Option<String>,
    /// Approve every write to GitHub without asking
    #[arg(long, short)]
    pub yes: bool,
    /// Show writes to GitHub, and send none
    #[arg(long)]
    pub dry_run: bool,
    /// Who approves writes: ask, once, auto or allow, for all tools or for one, as in `auto,closeIssue=ask` [default: ask]
    #[arg(long, value_name = "RULES", requires = "preset")]
    approval: Option<Rules>,
    /// The model behind `--approval auto` and `--preset auto` [default: the main model]
    #[arg(long, value_name = "MODEL", requires = "preset")]
    evaluation_model: Option<ModelChoice>,
    #[command(flatten)]
    guard: GuardArgs,
}

impl PresetArgs {
    /// The preset's tools and their system prompt, or `None` without `--preset`.
    pub(crate) async fn equip(
        &self,
        repo: &RepoArgs,
        run: &Run,
        instruction: &str,
        environment: &Environment,
    ) -> anyhow::Result<Option<(Vec<Arc<dyn Tool>>, String)>> {
        let Some(names) = &self.preset else {
            let unused = usage(
                "--dry-run, guardrails and commit credits apply to GitHub tools, and not to edits here. Add --preset.",
            );
            return if self.dry_run || self.guard != GuardArgs::default() {
                Err(unused)
            } else {
                Ok(None)
            };
        };
        let (presets, rules) = (presets(names)?, self.approval.clone().unwrap_or_default());
        if self.evaluation_model.is_some() && presets.is_some() && !rules.uses(Rule::Auto) {
            return Err(usage(
                "--evaluation-model has nothing to do. Add --approval auto or --preset auto.",
            ));
        }
        let evaluator = Evaluator::new(
            run.model(self.evaluation_model.as_ref()).map_err(job_error)?,
            run.context(),
        );
        let guard = self
            .guard
            .guard(
                run.settings.protected_paths.patterns(),
                self.dry_run,
                &run.host.secrets,
                environment,
            )
            .await?;
        let mut guard = guard.with_rules(rules).asking(person_behind(run, self.yes));
        if !self.yes {
            guard = guard.judged_by(Arc::new(Judge::new(evaluator.clone(), instruction)));
        }
        let context = context(repo, environment).await?;
        let selection = match presets {
            Some(presets) => presets.into(),
            None => pick_tools(&evaluator, instruction).await,
        };
        let toolbox = Toolbox::new(selection, guard).with_context(context);
        Ok(Some((toolbox.agent_tools(), toolbox.system_prompt())))
    }
}
