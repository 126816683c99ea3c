//! Inputs far past their limits, each of which must get a quick and clear refusal.

use std::fs::File;

use anyhow::{Result, ensure};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::Job;
use serde_json::json;

use super::fixtures::{commit_sources, in_terminal, mention, scene, seen, shell};
use crate::bench::measure::measure;
use crate::bench::{Setup, heading};

/// Eight times the memory cap. The file is sparse.
const HUGE: u64 = 8 << 30;

pub(in crate::bench) fn run(setup: &Setup) -> Result<()> {
    let then_end = |step| vec![step, Step::say("Seen.")];
    let on_huge = |tool| {
        let input = json!({ "file_path": "huge.md", "old_string": "a", "new_string": "b" });
        then_end(Step::call(tool, input))
    };
    let endless = (0..200).map(|turn| shell(&format!("echo {turn}"))).collect();
    let every_file = then_end(shell("find src -type f | xargs sed -i s/value/input/"));
    let cases: [(&str, &[&str], Vec<Step>, &str); 6] = [
        (
            "A command that prints for ever",
            &["run", "go"],
            then_end(shell("yes $(seq 99)")),
            "passed 1 GiB",
        ),
        ("An edit to a file of 8 GB", &["run", "go"], on_huge("edit_file"), "16 MB"),
        ("A model that never ends", &["run", "go"], endless, "recursion_limit"),
        ("A change to 4,000 files", &["action"], every_file, "3000"),
        ("8 GB of items", &["apply", "--policy", "policy.yml", "huge.md"], Vec::new(), "128 MB"),
        ("A workflow file of 8 GB", &["check", "huge.md"], Vec::new(), "1 MiB"),
    ];
    heading(&["Input", "Seconds", "Peak MB"]);
    for (name, arguments, script, refusal) in
        cases.into_iter().filter(|it| it.0.contains(&setup.only))
    {
        let scene = scene(setup);
        if arguments == ["action"] {
            commit_sources(&scene, "main", 4000)?;
        }
        let job = with_huge_file(mention(&scene).script(script))?;
        let run = measure(in_terminal(&job).args(arguments), "")?;
        let said = run.output + &seen(&scene);
        ensure!(run.code.is_some_and(|code| code <= 2) && said.contains(refusal), "{name}: {said}");
        println!("| {name} | {:.2} | {:.0} |", run.wall.as_secs_f64(), run.peak_mb);
    }
    Ok(())
}

fn with_huge_file(job: Job) -> Result<Job> {
    File::create(job.workspace().join("huge.md"))?.set_len(HUGE)?;
    Ok(job.left_by_a_step("policy.yml", "safe-outputs:\n  create-issue:\n"))
}
