//! `cargo xtask conformance`: checks against independent counterparts, one module each.

mod act;
mod contracts;
mod emulate;
mod examples;
mod init;
mod mcp;
mod page;
mod providers;
mod release;
mod toolchains;
mod webhooks;
mod workflows;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

/// A check notes each case in the tally. An error means that it could not go on.
type Check = (&'static str, fn(&Args, &mut Tally) -> Result<()>);

const CHECKS: &[Check] = &[
    ("contracts", contracts::run),
    ("emulate", emulate::run),
    ("aimock", providers::aimock::run),
    ("llama", providers::llama::run),
    ("shapes", providers::shapes::run),
    ("toolchains", toolchains::run),
    ("mcp", mcp::run),
    ("act", act::run),
    ("examples", examples::run),
    ("init", init::run),
    ("page", page::run),
    ("lint", release::lint),
    ("install", release::install),
    ("webhooks", webhooks::run),
    ("workflows", workflows::run),
];

#[derive(clap::Args)]
pub struct Args {
    /// The checks to run; all of them if none is named
    #[arg(value_name = "CHECK", value_parser = PossibleValuesParser::new(CHECKS.iter().map(|check| check.0)))]
    checks: Vec<String>,
    /// For `contracts`: a folder that tests filled through HUBHAND_EXCHANGES, so that they need not run again
    #[arg(long, value_name = "FOLDER")]
    exchanges: Option<PathBuf>,
    /// For `install`: a built hubhand to pack, in place of the debug build
    #[arg(long, value_name = "FILE")]
    program: Option<PathBuf>,
}

#[derive(Default)]
pub struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    /// Counts one case, and prints it if it failed.
    pub fn case(&mut self, name: &str, outcome: Result<()>) {
        match outcome {
            Ok(()) => self.passed += 1,
            Err(error) => {
                self.failed += 1;
                println!("FAILED {name}: {error:#}");
            }
        }
    }
}

pub fn run(args: &Args) -> ExitCode {
    let mut tally = Tally::default();
    for (name, check) in CHECKS {
        if args.checks.is_empty() || args.checks.iter().any(|wanted| wanted == name) {
            println!("== {name}");
            if let Err(error) = check(args, &mut tally) {
                tally.case(name, Err(error));
            }
        }
    }
    println!("{} passed, {} failed", tally.passed, tally.failed);
    if tally.failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
