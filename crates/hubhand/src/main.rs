//! The `hubhand` program: arguments, Actions input and output, and the terminal.

mod actions_files;
mod commands;
mod console;
mod host;
mod options;
mod page;
mod pin;
mod repository;

use std::process::ExitCode;

use clap::Parser;
use hubhand_jobs::Environment;

/// A GitHub agent. The model reads and proposes; the program decides and writes.
#[derive(Parser)]
#[command(name = "hubhand", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    hubhand_sandbox::enter_helper_if_asked();
    let cli = Cli::parse();
    // Read once, here, and passed down.
    let environment: Environment = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect();
    let result = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Into::into)
        .and_then(|runtime| {
            let result = runtime.block_on(cli.command.run(&environment));
            // A prompt that is still waiting for a key must not keep the process alive.
            runtime.shutdown_background();
            result
        });
    result.unwrap_or_else(|error| console::report_error(&error, &environment))
}
