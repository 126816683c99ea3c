//! Runs `action.yml` under `act`, an independent runner of workflows.

mod lint;
mod runner;

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{SAMPLE_FILES, SAMPLE_ISSUE, Scene, sample_script};
use serde_json::{Value, json};

pub use self::lint::lint;
pub use self::runner::{Act, Played};
use super::{Args, Tally};
use crate::project;

const MIGRATED: &str = include_str!("migrated.yml");

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    tally.case("zizmor on action.yml", lint::lint_action());
    tally.case("a mention becomes a draft pull request", mention());
    tally.case("a dispatch runs its prompt", dispatch());
    tally.case("another comment is skipped", chatter());
    tally.case("a mistyped value fails the job", mistyped());
    Ok(())
}

/// The sample project with its issue, number 1.
pub fn sample() -> Result<Scene> {
    let scene = Scene::new(project::hubhand()?, &SAMPLE_FILES);
    scene.repo.open_issue("maintainer", SAMPLE_ISSUE.0, SAMPLE_ISSUE.1);
    Ok(scene)
}

fn comment(scene: &Scene, workflow: &str, body: &str) -> Result<Played> {
    Act::new(scene)
        .play(workflow, &scene.repo.comment_event(scene.repo.comment(1, "maintainer", body)))
}

fn outputs(played: &Played) -> Result<BTreeMap<String, String>> {
    Ok(serde_json::from_slice(&fs::read(played.artifact("seen").join("outputs.json"))?)?)
}

fn mention() -> Result<()> {
    let scene = sample()?;
    scene.model.extend(sample_script());
    let played = comment(&scene, MIGRATED, "@agent fix the failing test")?.succeeded(&scene)?;
    let pull = scene.repo.pulls().pop().context("no pull request was opened")?;
    ensure!(
        pull.pull().draft
            && scene.repo.diff(pull.number).contains("+    Some((lower + upper) / 2.0)")
    );

    let outputs = outputs(&played)?;
    ensure!(outputs["status"] == "success" && outputs["branch"] == pull.pull().head, "{outputs:?}");
    ensure!(outputs["pr_url"].ends_with(&format!("/pull/{}", pull.number)), "{outputs:?}");
    ensure!(
        ["budget_stopped", "timed_out", "stalled"].iter().all(|name| outputs[*name] == "false")
    );
    let name = &outputs["audit_artifact"];
    let uploaded = fs::read_to_string(played.artifact(name).join(format!("{name}.json")))?;
    for record in [&uploaded, &outputs["result_json"]] {
        ensure!(
            serde_json::from_str::<Value>(record)?["filesChanged"] == json!(["src/lib.rs"]),
            "{record}"
        );
    }
    let refs = fs::read_to_string(played.artifact("seen").join("refs"))?;
    ensure!(refs.contains(&pull.pull().head), "a later step cannot use the checkout's credentials");
    Ok(())
}

fn dispatch() -> Result<()> {
    let (scene, prompt) = (sample()?, "Say \"$HOME\" and `id`,\non two lines");
    let write = Step::call("write_file", json!({ "file_path": "NOTES", "content": "Done\n" }));
    scene.model.extend([write, Step::say("Wrote the note.")]);
    let event = scene.repo.event(
        "workflow_dispatch",
        "maintainer",
        json!({ "inputs": { "prompt": prompt } }),
    );
    Act::new(&scene).play(MIGRATED, &event)?.succeeded(&scene)?;
    ensure!(
        scene.model.requests()[0].first_message.contains(prompt),
        "the prompt was changed on its way"
    );
    ensure!(scene.repo.pulls().len() == 1, "no pull request was opened");
    Ok(())
}

fn chatter() -> Result<()> {
    let scene = sample()?;
    let played = comment(&scene, MIGRATED, "Same here.")?.succeeded(&scene)?;
    ensure!(
        outputs(&played)?["status"] == "skipped" && scene.github.writes().is_empty(),
        "{}",
        played.log
    );
    Ok(())
}

fn mistyped() -> Result<()> {
    let scene = sample()?;
    let played = comment(
        &scene,
        &MIGRATED.replace("model: claude-sonnet-5", "verified_commits: ture"),
        "@agent fix it",
    )?;
    ensure!(!played.passed && played.log.contains("Did you mean `true`?"), "{}", played.log);
    ensure!(outputs(&played)?["status"] == "failed" && scene.model.requests().is_empty());
    Ok(())
}
