//! Makes large inputs quickly.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::json;

use crate::bench::Setup;

pub(in crate::bench) const WORKFLOW: &str = "\
---
on:
  schedule: daily
permissions:
  contents: read
  issues: read
safe-outputs:
  create-issue:
    title-prefix: \"[report] \"
  add-comment:
    target: \"*\"
---
Summarise yesterday's issues in ${{ github.repository }}.
";

/// The last line of every log.
pub(super) const FAILURE: &str = "error: the last suite failed";

/// A repository of one file, whose model does not keep the requests of a long run.
pub(super) fn scene(setup: &Setup) -> Scene {
    let scene = Scene::new(&setup.program, &[("README.md", "Widgets\n")]);
    scene.model.forget_bodies();
    scene
}

pub(super) fn shell(command: &str) -> Step {
    Step::call("execute", json!({ "command": command }))
}

/// Every first message and tool result that the model was sent.
pub(super) fn seen(scene: &Scene) -> String {
    let requests = scene.model.requests().into_iter();
    requests.map(|it| it.first_message + &it.last_results.concat()).collect()
}

/// A job for a mention on a new issue.
pub(super) fn mention(scene: &Scene) -> Job<'_> {
    scene.mention(scene.repo.open_issue("maintainer", "A fault", "See to it."), "@agent fix it")
}

/// The program as a person runs it in the job's checkout.
pub(in crate::bench) fn in_terminal(job: &Job) -> Command {
    let mut command = job.command();
    command.env_remove("GITHUB_ACTIONS").env("GITHUB_TOKEN", job.variable("INPUT_GITHUB_TOKEN"));
    command
}

/// Commits `count` source files of about 1 KB on top of `main`, 50 to a folder.
pub(super) fn commit_sources(scene: &Scene, branch: &str, count: usize) -> Result<()> {
    const KINDS: usize = 997;
    let mut git = Command::new("git")
        .args(["fast-import", "--quiet"])
        .current_dir(scene.repo.git_dir())
        .stdin(Stdio::piped())
        .spawn()?;
    let mut stream = BufWriter::new(git.stdin.take().context("git has no input")?);
    for kind in 1..=KINDS {
        let function =
            |at| format!("fn step_{kind}_{at}(value: u64) -> u64 {{\n    value * {at}\n}}\n");
        let text: String = (0..20).map(function).collect();
        write!(stream, "blob\nmark :{kind}\ndata {}\n{text}\n", text.len())?;
    }
    let by = "maintainer <maintainer@example.test> 1800000000 +0000";
    write!(
        stream,
        "commit refs/heads/{branch}\ncommitter {by}\ndata 4\nAdd\nfrom refs/heads/main^0\n"
    )?;
    for at in 0..count {
        writeln!(stream, "M 100644 :{} src/p{}/m{}/f{at}.rs", at % KINDS + 1, at / 2500, at / 50)?;
    }
    drop(stream.into_inner()?);
    ensure!(git.wait()?.success(), "git fast-import failed");
    Ok(())
}

/// A megabyte of passing tests.
pub(super) fn log_megabyte() -> String {
    (0..25_000).map(|at| format!("test suite::case_{:015} ... ok\n", at * 7919)).collect()
}

pub(super) fn write_log(path: &Path, megabytes: usize) -> Result<()> {
    let (mut file, piece) = (File::create(path)?, log_megabyte());
    (0..megabytes).try_for_each(|_| file.write_all(piece.as_bytes()))?;
    Ok(writeln!(file, "{FAILURE}")?)
}
