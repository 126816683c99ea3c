//! The commands, one module each.

mod action;
mod call;
mod mcp;
mod run;
mod tools;

use std::process::ExitCode;

use crate::Environment;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Work on a task in the current checkout, and leave the edits in the working tree
    Run(Box<run::Args>),
    /// List the GitHub tools, the presets, and the permissions that they need
    Tools(tools::Args),
    /// Call one GitHub tool, with no model
    Call(Box<call::Args>),
    /// Serve the GitHub tools, or a policy's outputs, over MCP
    Mcp(Box<mcp::Args>),
    /// Answer the event of a GitHub Actions job (the Action's entry point)
    Action(action::Args),
}

impl Command {
    pub(crate) async fn run(self, environment: &Environment) -> anyhow::Result<ExitCode> {
        match self {
            Self::Run(args) => run::run(*args, environment).await,
            Self::Tools(args) => tools::run(args, environment).await,
            Self::Call(args) => call::run(*args, environment).await,
            Self::Mcp(args) => mcp::run(*args, environment).await,
            Self::Action(args) => action::run(args, environment).await,
        }
    }
}
