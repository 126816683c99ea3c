//! A slice of `cargo xtask sweep`.

use std::path::Path;

use hubhand_testkit::sweep::{Plan, trial};

use crate::support::PROGRAM;

const RUNS: usize = 8;

#[test]
fn whole_runs_keep_their_promises_under_faults() {
    // The other plans spend a minute on retries.
    let seeds = (0..).filter(|seed| Plan::of(*seed).is_mild()).take(RUNS);
    std::thread::scope(|scope| {
        for seed in seeds {
            scope.spawn(move || {
                let run = trial(Path::new(PROGRAM), seed);
                assert_eq!(
                    run.violations, [""; 0],
                    "seed {seed}: {:?}\n{}",
                    run.plan, run.transcript
                );
            });
        }
    });
}
