//! The commands, one module each.

mod action;
mod apply;
mod call;
mod check;
mod compile;
mod doctor;
mod expire;
mod init;
mod manual;
mod mcp;
mod report;
mod review;
mod run;
mod tools;
mod workflow;

use std::process::ExitCode;

use crate::Environment;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Set a repository up: write its workflow and starter guidance
    Init(Box<init::Args>),
    /// Find what is missing from a repository's set-up
    Doctor(doctor::Args),
    /// Work on a task in the current checkout, and leave the edits in the working tree
    Run(Box<run::Args>),
    /// Review this branch or a pull request, and print the findings
    Review(Box<review::Args>),
    /// List the GitHub tools, the presets, and the permissions that they need
    Tools(tools::Args),
    /// Call one GitHub tool, with no model
    Call(Box<call::Args>),
    /// Serve the GitHub tools, or a policy's outputs, over MCP
    Mcp(Box<mcp::Args>),
    /// Find what is wrong with workflow files
    Check(check::Args),
    /// Write the Actions workflow of each workflow file
    Compile(compile::Args),
    /// Check recorded items against a policy, and write those that pass
    Apply(Box<apply::Args>),
    /// Close the issues, pull requests and discussions that have expired
    Expire(expire::Args),
    /// Turn a run's record into a page
    Report(report::Args),
    /// Print the completions for a shell
    Completions(manual::CompletionsArgs),
    /// Print the man page
    Man(manual::ManArgs),
    /// Answer the event of a GitHub Actions job (the Action's entry point)
    Action(action::Args),
    /// One step of a compiled workflow
    #[command(subcommand, hide = true)]
    Workflow(workflow::Step),
}

impl Command {
    pub(crate) async fn run(self, environment: &Environment) -> anyhow::Result<ExitCode> {
        match self {
            Self::Init(args) => init::run(*args, environment).await,
            Self::Doctor(args) => doctor::run(args, environment).await,
            Self::Report(args) => report::run(&args),
            Self::Completions(args) => manual::completions(&args),
            Self::Man(args) => manual::man(&args),
            Self::Run(args) => run::run(*args, environment).await,
            Self::Review(args) => review::run(*args, environment).await,
            Self::Tools(args) => tools::run(args, environment).await,
            Self::Call(args) => call::run(*args, environment).await,
            Self::Mcp(args) => mcp::run(*args, environment).await,
            Self::Check(args) => check::run(&args),
            Self::Compile(args) => compile::run(&args, environment).await,
            Self::Workflow(step) => workflow::run(step, environment).await,
            Self::Apply(args) => apply::run(*args, environment).await,
            Self::Expire(args) => expire::run(args, environment).await,
            Self::Action(args) => action::run(args, environment).await,
        }
    }
}
