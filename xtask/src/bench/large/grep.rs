//! The `grep` tool against ripgrep, in turns, on a checkout of the first size asked for.

use std::process::Command;
use std::sync::mpsc::channel;
use std::time::Instant;

use anyhow::{Context, Result};
use hubhand_testkit::model::Step;
use serde_json::json;

use super::fixtures::{commit_sources, in_terminal, mention, scene};
use crate::bench::measure::{measure, median_ms};
use crate::bench::{Setup, heading};

const PATTERNS: [&str; 3] = ["step_512_7", r"(?i)VALUE \* 1[0-3]$", r"\w+_99\d_1\d\("];
const RUNS: usize = 5;

pub(in crate::bench) fn run(setup: &Setup) -> Result<()> {
    let scene = scene(setup);
    commit_sources(&scene, "main", 1000 * setup.percents[0])?;
    let job = mention(&scene);
    heading(&["Pattern", "`grep` ms", "ripgrep ms", "Ratio"]);
    for pattern in PATTERNS {
        // The tool's time runs from one answer of the model to the next request.
        let (note, turns) = channel();
        let noted = |step: Step| {
            let note = note.clone();
            Step::from_request(move |_| {
                let _ = note.send(Instant::now());
                step.clone()
            })
        };
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..RUNS {
            let search = Step::call("grep", json!({ "pattern": pattern }));
            scene.model.extend([noted(search), noted(Step::say("Found."))]);
            measure(in_terminal(&job).args(["run", "search"]), "")?.showing("Found.")?;
            let (asked, answered) = (turns.recv()?, turns.recv()?);
            ours.push(answered - asked);

            // Counting spares ripgrep the printing, since the tool shows only the first matches.
            let mut ripgrep = Command::new("rg");
            ripgrep.args(["--count", pattern, "."]).current_dir(job.workspace());
            let began = Instant::now();
            ripgrep.output().context("cannot start `rg`: install ripgrep")?;
            theirs.push(began.elapsed());
        }
        let [ours, theirs] = [ours, theirs].map(median_ms);
        println!("| `{pattern}` | {ours:.0} | {theirs:.0} | {:.2} |", ours / theirs);
    }
    Ok(())
}
