//! The commands, one module each.

mod action;
mod run;

use std::process::ExitCode;

use crate::Environment;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Work on a task in the current checkout, and leave the edits in the working tree
    Run(Box<run::Args>),
    /// Answer the event of a GitHub Actions job (the Action's entry point)
    Action(action::Args),
}

impl Command {
    pub(crate) async fn run(self, environment: &Environment) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => run::run(*args, environment).await,
            Self::Action(args) => action::run(args, environment).await,
        }
    }
}
