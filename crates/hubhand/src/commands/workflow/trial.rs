//! `hubhand run --workflow`: tries a workflow file from the terminal.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hubhand_github::Repo;
use hubhand_jobs::workflow::Trial;

use crate::Environment;
use crate::console::{self, job_error, say};
use crate::options::Flags;
use crate::repository::RepoArgs;

#[derive(clap::Args)]
#[command(next_help_heading = "Workflow files")]
pub(crate) struct TrialArgs {
    /// Run a workflow file in a copy of this checkout, and show its outputs; TASK stands for the triggering comment
    #[arg(long, value_name = "FILE", conflicts_with_all = ["preset", "GuardArgs"])]
    workflow: Option<PathBuf>,
    /// Write the workflow's outputs to GitHub
    #[arg(long, requires = "workflow", conflicts_with = "dry_run")]
    apply: bool,
    /// The issue or pull request that stands for the triggering one
    #[arg(long, value_name = "NUMBER", requires = "workflow")]
    on: Option<u64>,
    /// A value for one of the workflow's inputs
    #[arg(long, value_name = "NAME=VALUE", requires = "workflow", value_parser = pair)]
    input: Vec<(String, String)>,
}

fn pair(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "write NAME=VALUE".to_owned())
}

impl TrialArgs {
    /// What is asked for, or `None` without `--workflow`. `approves` is `--yes`, which approves every write.
    pub(crate) fn trial(&self, comment: &str, approves: bool) -> Option<Trial> {
        let (item, inputs) = (self.on, self.input.iter().cloned().collect());
        Some(Trial {
            file: self.workflow.clone()?,
            item,
            comment: comment.to_owned(),
            inputs,
            applies: self.apply || approves,
        })
    }

    pub(crate) async fn run(
        trial: Trial,
        repo: &RepoArgs,
        options: &Flags<true>,
        json: bool,
        environment: &Environment,
    ) -> anyhow::Result<ExitCode> {
        options.settings()?;
        let repo = match repo.find(environment).await? {
            Some(repo) => repo,
            // A prompt can be tried before its repository is on GitHub.
            None if !trial.applies => Repo::new("unpublished", "repository")?,
            None => repo.require(environment).await?,
        };
        let mut occasion = super::occasion(repo, environment).await?;
        occasion.host.confirm_command = super::super::run::command_prompt();
        let run = occasion.load_trial(&trial).await.map_err(job_error)?;
        let settings = run.settings(options.given()).map_err(job_error)?;
        if run.workflow.has_steps() {
            say(
                "warning: The workflow's own steps run only on Actions, so the agent starts without what they prepare.",
            );
        }
        let workspace = run.trial_workspace(Path::new(".")).await.map_err(job_error)?;
        let (mut record, handover) = run.work(settings, workspace.path()).await;
        let applied = run.apply(handover, false).await.map_err(job_error)?;
        let dropped = applied.receipts.iter().filter(|receipt| receipt.is_failure()).count();
        if dropped > 0 {
            record.fail(format!("{dropped} of the outputs did not go through."));
        }
        let is_staged = applied.receipts.iter().any(|receipt| receipt.preview.is_some());
        record.receipts = applied.receipts;
        let code = super::super::run::show(&record, json, run.secrets())?;
        if !json {
            console::print(&format!("\n{}", applied.summary));
        }
        if is_staged && !trial.applies {
            say("Nothing was written to GitHub. Pass --apply to write these outputs.");
        }
        Ok(code)
    }
}
