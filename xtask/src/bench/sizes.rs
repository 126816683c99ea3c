//! What is sent to the model before any work, and what a runner downloads.

use std::process::Command;

use anyhow::{Context, Result};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{SAMPLE_FILES, SAMPLE_ISSUE, Scene};

use super::{Setup, heading};
use crate::project;

pub(super) fn run(setup: &Setup) -> Result<()> {
    let scene = Scene::new(&setup.program, &SAMPLE_FILES);
    let issue = scene.repo.open_issue("maintainer", SAMPLE_ISSUE.0, SAMPLE_ISSUE.1);
    let finished = scene.mention(issue, "@agent fix it").script([Step::say("No.").forever()]).run();
    project::run(finished.job.command().args(["run", "fix it"]).stdout(std::io::stderr()))?;
    let requests = scene.model.requests();
    let kb = |at: usize| requests.get(at).map(|it| it.body.to_string().len() as f64 / 1e3);

    heading(&["What", "Size"]);
    for (at, job) in
        ["an implement job, a short thread included", "`hubhand run`"].iter().enumerate()
    {
        println!("| First request of {job} | {:.1} KB |", kb(at).context("no request was made")?);
    }
    let packed = Command::new("gzip").args(["-9", "--stdout"]).arg(&setup.program).output()?;
    println!("| Program | {:.1} MB |", setup.program.metadata()?.len() as f64 / 1e6);
    println!(
        "| Program, packed with gzip as in a release | {:.1} MB |",
        packed.stdout.len() as f64 / 1e6
    );
    Ok(())
}
