//! `cargo xtask bench`: measurements, one module each. They print Markdown tables and judge nothing.

mod commands;
mod large;
mod measure;
mod sandbox;
mod sizes;
mod trips;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

pub use self::large::unpaced::apply as apply_unpaced;
use crate::project::Program;

type Bench = (&'static str, fn(&Setup) -> Result<()>);

const BENCHES: &[Bench] = &[
    ("trips", trips::run),
    ("sizes", sizes::run),
    ("commands", commands::run),
    ("sandbox", |_| sandbox::run()),
    ("large", large::run),
    ("grep", large::grep::run),
    ("limits", large::limits::run),
];

#[derive(clap::Args)]
pub struct Args {
    /// The benchmarks to run; all of them if none is named
    #[arg(value_name = "NAME", value_parser = PossibleValuesParser::new(BENCHES.iter().map(|bench| bench.0)))]
    names: Vec<String>,
    /// The sizes of the large inputs, in percent of the usual ones
    #[arg(long, value_delimiter = ',', default_value = "100,1000")]
    percent: Vec<usize>,
    /// Only the large inputs whose name holds this
    #[arg(long, default_value = "")]
    only: String,
    #[command(flatten)]
    program: Program,
}

/// What every benchmark is given.
struct Setup {
    program: PathBuf,
    percents: Vec<usize>,
    only: String,
}

pub fn run(args: Args) -> Result<()> {
    let setup = Setup { program: args.program.path()?, percents: args.percent, only: args.only };
    for (name, bench) in BENCHES {
        if args.names.is_empty() || args.names.iter().any(|wanted| wanted == name) {
            println!("\n## {name}\n");
            bench(&setup).with_context(|| format!("the benchmark `{name}` failed"))?;
        }
    }
    Ok(())
}

/// Begins a table whose first column is text and whose others are figures.
fn heading(columns: &[&str]) {
    println!("| {} |\n|---|{}", columns.join(" | "), "--:|".repeat(columns.len() - 1));
}
