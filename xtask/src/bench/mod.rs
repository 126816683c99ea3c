//! `cargo xtask bench`: measurements, one module each. They print figures and judge nothing.

mod sandbox;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;

type Bench = (&'static str, fn() -> Result<()>);

const BENCHES: &[Bench] = &[("sandbox", sandbox::run)];

#[derive(clap::Args)]
pub struct Args {
    /// The benchmarks to run; all of them if none is named
    #[arg(value_name = "NAME", value_parser = PossibleValuesParser::new(BENCHES.iter().map(|bench| bench.0)))]
    names: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    for (name, bench) in BENCHES {
        if args.names.is_empty() || args.names.iter().any(|wanted| wanted == name) {
            println!("== {name}");
            bench().with_context(|| format!("the benchmark `{name}` failed"))?;
        }
    }
    Ok(())
}
