//! One run on each large input. Each checks that the work was done.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use hubhand_testkit::github::Job as CiJob;
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::json;

use super::fixtures::{
    FAILURE, WORKFLOW, commit_sources, in_terminal, log_megabyte, mention, scene, seen, shell,
    write_log,
};
use crate::bench::Setup;
use crate::bench::measure::{Measured, measure};

fn ensure_seen(scene: &Scene, texts: &[&str]) -> Result<()> {
    let seen = seen(scene);
    let missing = texts.iter().find(|text| !seen.contains(*text));
    ensure!(missing.is_none(), "the model never saw {missing:?} in: {seen:.3000}");
    Ok(())
}

pub(super) fn checkout(setup: &Setup, files: usize) -> Result<Measured> {
    let scene = scene(setup);
    commit_sources(&scene, "main", files)?;
    let job = mention(&scene).script([
        Step::call("grep", json!({ "pattern": r"fn step_7_3\b" })),
        Step::call("glob", json!({ "pattern": "**/f77.rs" })),
        shell("echo '// Mended.' >> src/p0/m1/f77.rs && git status --short"),
        Step::say("Mended."),
    ]);
    let run = measure(job.command().arg("action"), "")?.showing("/pull/2")?;
    ensure_seen(&scene, &["src/p0/m0/f6.rs", " M src/p0/m1/f77.rs"])?;
    Ok(run)
}

pub(super) fn pull_request(setup: &Setup, files: usize) -> Result<Measured> {
    let scene = scene(setup);
    commit_sources(&scene, "topic", files)?;
    let number = scene.repo.open_pull("maintainer", "topic", "Add the steps", "All of them.");
    let submit = Step::call("submit_pull_request_review", json!({ "body": "Adds steps." }));
    let job = scene.mention(number, "@agent review").script([submit.usage(0, 0).forever()]);
    let job = job.input("recursion_limit", "100000").input("max_cost_usd", "none");
    let run = measure(job.command().arg("action"), "")?.showing("Done")?;
    ensure_seen(&scene, &["fn step_"])?;
    Ok(run)
}

pub(super) fn thread(setup: &Setup, comments: usize) -> Result<Measured> {
    let scene = scene(setup);
    let number = scene.repo.open_issue("maintainer", "A long debate", "What now?");
    let filler = "It also fails with `--release`, as [the log](https://example.test/log) shows.\n";
    for at in 1..=comments {
        scene.repo.comment(number, "outsider", &format!("Remark {at}.\n\n{}", filler.repeat(8)));
    }
    let job = scene.mention(number, "@agent sum this up").script([Step::say("It fails.")]);
    let run = measure(job.command().arg("action"), "")?.showing("Done")?;
    ensure_seen(&scene, &[&format!("Remark {comments}.")])?;
    Ok(run)
}

pub(super) fn local_log(setup: &Setup, megabytes: usize) -> Result<Measured> {
    let scene = scene(setup);
    let job = mention(&scene).left_by_a_step(".git/info/exclude", "*.log\n").script([
        shell("cat test.log"),
        Step::call(
            "read_file",
            json!({ "file_path": "test.log", "offset": megabytes * 25_000 - 5 }),
        ),
        Step::call("grep", json!({ "pattern": "failed$", "path": "test.log" })),
        Step::say("The last suite failed."),
    ]);
    write_log(&job.workspace().join("test.log"), megabytes)?;
    let run = measure(in_terminal(&job).args(["run", "why?"]), "")?.showing("The last suite")?;
    for request in &scene.model.requests()[1..] {
        let result = request.last_results.concat();
        ensure!(
            result.contains(FAILURE) || result.contains("passed 1 GiB"),
            "the failure is missing from: {result}"
        );
    }
    Ok(run)
}

pub(super) fn ci_log(setup: &Setup, megabytes: usize) -> Result<Measured> {
    let scene = scene(setup);
    let log = log_megabyte().repeat(megabytes) + FAILURE;
    let run = scene.repo.add_run("ci.yml", "main", &[CiJob { log, ..CiJob::failed("test", "") }]);
    let input = json!({ "jobId": run.jobs[0].id }).to_string();
    drop(run);
    let job = mention(&scene);
    measure(in_terminal(&job).args(["call", "getWorkflowJobLogs", &input]), "")?.showing(FAILURE)
}

pub(super) fn turns(setup: &Setup, turns: usize) -> Result<Measured> {
    let scene = scene(setup);
    let script = (1..turns).map(|turn| shell(&format!("seq -f 'line %g of turn {turn}' 100")));
    let job = mention(&scene).script(script.chain([Step::say("That is all.")]));
    let limits = ["--recursion-limit", &turns.to_string(), "--max-cost-usd", "none"];
    measure(in_terminal(&job).args(["run", "count"]).args(limits), "")?.showing("That is all.")
}

fn with_items(scene: &Scene, items: usize) -> Job<'_> {
    let item = |at| {
        let body =
            format!("Module {at} has no tests. See #1, and ask @maintainer about `step_{at}`.");
        format!(
            "{}\n",
            json!({ "type": "create_issue", "title": format!("Test module {at}"), "body": body })
        )
    };
    mention(scene)
        .left_by_a_step(
            "policy.yml",
            &format!("safe-outputs:\n  create-issue:\n    max: {items}\n"),
        )
        .left_by_a_step("items.ndjson", &(1..=items).map(item).collect::<String>())
}

pub(super) fn staged_items(setup: &Setup, items: usize) -> Result<Measured> {
    let scene = scene(setup);
    let job = with_items(&scene, items);
    let arguments = ["apply", "--staged", "--policy", "policy.yml", "items.ndjson"];
    measure(in_terminal(&job).args(arguments), "")?.showing(&format!("Module {items} "))
}

pub(super) fn items(setup: &Setup, items: usize) -> Result<Measured> {
    let scene = scene(setup);
    let job = with_items(&scene, items);
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["apply-unpaced", "items.ndjson"]).current_dir(job.workspace());
    let run =
        measure(command.envs(scene.repo.env(&scene.repo.actions_token())), "")?.showing("")?;
    ensure!(scene.repo.issues().len() == items + 1, "issues are missing");
    Ok(run)
}

pub(super) fn workflows(setup: &Setup, files: usize) -> Result<Measured> {
    let scene = scene(setup);
    let job = (0..files).fold(mention(&scene), |job, at| {
        job.left_by_a_step(&format!(".github/workflows/report-{at}.md"), WORKFLOW)
    });
    let run = measure(in_terminal(&job).arg("compile"), "")?.showing("")?;
    let written = fs::read_dir(job.workspace().join(".github/workflows"))?.count();
    ensure!(written >= 2 * files, "only {written} files are there");
    Ok(run)
}
