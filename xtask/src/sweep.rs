//! `cargo xtask sweep`: many whole runs under faults, side by side.

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::channel;

use anyhow::Result;
use hubhand_testkit::sweep::trial;

use crate::project::Program;

#[derive(clap::Args)]
pub struct Args {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run. With 1, the run's log and requests are printed
    #[arg(long, default_value_t = 1000)]
    runs: u64,
    /// How many at once. A run spends most of its time waiting to retry
    #[arg(long, default_value_t = 12)]
    jobs: usize,
    #[command(flatten)]
    program: Program,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (program, next) = (args.program.path()?, AtomicU64::new(args.seed));
    let (mut tally, mut broken) = (BTreeMap::new(), Vec::new());
    let (report, trials) = channel();
    std::thread::scope(|scope| {
        for report in vec![report; args.jobs.max(1)] {
            let seeds = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            let mut seeds = seeds.take_while(|seed| seed - args.seed < args.runs);
            let program = &program;
            scope
                .spawn(move || seeds.all(|seed| report.send((seed, trial(program, seed))).is_ok()));
        }
        for (seed, trial) in trials {
            let faults = trial.struck.iter().map(|fault| format!("Fault: {}", fault.name()));
            for row in faults.chain([format!("Status: {}", trial.status)]) {
                *tally.entry(row).or_insert(0) += 1;
            }
            if args.runs == 1 || !trial.violations.is_empty() {
                let violations = trial.violations.join("\n");
                println!("== seed {seed}: {:?}\n{violations}\n\n{}", trial.plan, trial.transcript);
            }
            broken.extend((!trial.violations.is_empty()).then_some(seed));
        }
    });
    println!("| | Count |\n|---|--:|\n| Runs | {} |", args.runs);
    tally.iter().for_each(|(row, count)| println!("| {row} | {count} |"));
    println!("| Runs that broke a promise | {} |", broken.len());
    if broken.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    println!("\nSeeds {broken:?}. Repeat one with: cargo xtask sweep --runs 1 --seed N");
    Ok(ExitCode::FAILURE)
}
