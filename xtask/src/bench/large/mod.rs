//! Large inputs through the real program, each at several sizes.

mod fixtures;
pub(super) mod grep;
mod inputs;
pub(super) mod limits;
pub(crate) mod unpaced;

use anyhow::{Context, Result};

pub(super) use self::fixtures::{WORKFLOW, in_terminal};
use super::measure::Measured;
use super::{Setup, heading};

/// What it is, its usual size, and one run at a given size.
type Input = (&'static str, usize, fn(&Setup, usize) -> Result<Measured>);

const INPUTS: &[Input] = &[
    ("Files in a checkout: search, edit, open a pull request", 100_000, inputs::checkout),
    ("Files in a pull request: review it", 3000, inputs::pull_request),
    ("Comments in a thread: answer a question", 1000, inputs::thread),
    ("MB of a local log: print, page and search it", 200, inputs::local_log),
    ("MB of a CI log: find the failure", 200, inputs::ci_log),
    ("Turns of one run, each with 2 KB of output", 500, inputs::turns),
    ("Items to preview with `apply --staged`", 1000, inputs::staged_items),
    ("Items to apply through the library, unpaced", 1000, inputs::items),
    ("Workflow files to compile", 200, inputs::workflows),
];

pub(super) fn run(setup: &Setup) -> Result<()> {
    heading(&["Input", "Size", "Seconds", "CPU seconds", "Peak MB"]);
    for (name, usual, input) in INPUTS.iter().filter(|input| input.0.contains(&setup.only)) {
        for size in setup.percents.iter().map(|percent| usual * percent / 100) {
            let run = input(setup, size).with_context(|| format!("{name}, at {size}"))?;
            let (wall, cpu, peak) = (run.wall.as_secs_f64(), run.cpu_seconds, run.peak_mb);
            println!("| {name} | {size} | {wall:.2} | {cpu:.2} | {peak:.0} |");
        }
    }
    Ok(())
}
