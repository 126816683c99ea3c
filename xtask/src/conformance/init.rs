//! What `hubhand init` writes, held against actionlint and zizmor and run under `act`.

use anyhow::{Context, Result, ensure};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Scene, sample_script};
use serde_json::json;

use super::act::{Act, lint, sample};
use super::{Args, Tally};

const ACTION: &str = "acme/hubhand@0123456789abcdef0123456789abcdef01234567";
const PHRASE: &str = "@it's-me";
const CI: &str = "
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    env: { DATABASE_URL: 'postgres://localhost/test' }
    services:
      db: { image: 'postgres:16', ports: ['5432:5432'] }
    steps:
      - uses: actions/setup-node@v6
        with: { node-version: 22, cache: npm }
      - run: |
          sudo apt-get update
          sudo apt-get install -y libvips
      - run: npm ci
      - run: npm test
";

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    let scene = sample()?;
    let workflow = init(&scene, &["--trigger-phrase", PHRASE])?;
    tally.case("it passes the linters", linted(&workflow));
    tally.case("a mention becomes a checked pull request", mention(&scene, &workflow));
    tally.case("other comments start no job", chatter(&scene, &workflow));
    tally.case("a new issue and a dispatch are answered", other_events(&scene, &workflow));

    scene.repo.commit("main", "maintainer", "Add CI", &[(".github/workflows/ci.yml", CI)]);
    let node = scene.github.repo("actions/setup-node", &[("action.yml", "")]);
    node.configure(|settings| settings.private = false);
    node.tag("v6", "main");
    for model in ["gpt-5", "azure:gpt-5", "bedrock:nova", "vertex:gemini-2.5-pro"] {
        tally.case(
            &format!("with the CI's steps and {model}"),
            linted(&init(&scene, &["--model", model])?),
        );
    }
    Ok(())
}

fn init(scene: &Scene, flags: &[&str]) -> Result<String> {
    let clone = scene.job(&scene.repo.event("workflow_dispatch", "maintainer", json!({})));
    let output = clone.command().args(["init", "--action-ref", ACTION]).args(flags).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(std::fs::read_to_string(clone.workspace().join(".github/workflows/hubhand.yml"))?)
}

/// Under the docs' name for the Action, its inputs are checked too.
fn linted(workflow: &str) -> Result<()> {
    lint(&workflow.replace(ACTION, "OWNER/hubhand@COMMIT"))
}

fn mention(scene: &Scene, workflow: &str) -> Result<()> {
    scene.model.extend(sample_script());
    let comment = scene.repo.comment(1, "maintainer", &format!("{PHRASE} fix the failing test"));
    Act::new(scene).play(workflow, &scene.repo.comment_event(comment))?.succeeded(scene)?;
    let pull = scene.repo.pulls().pop().context("no pull request was opened")?;
    ensure!(pull.pull().draft && pull.body.contains("`cargo test` passes"), "{}", pull.body);
    Ok(())
}

fn chatter(scene: &Scene, workflow: &str) -> Result<()> {
    let comment = scene.repo.comment(1, "maintainer", "Thanks, @agent.");
    let played =
        Act::new(scene).play(workflow, &scene.repo.comment_event(comment))?.succeeded(scene)?;
    ensure!(!played.started_a_job(), "{}", played.log);
    Ok(())
}

fn other_events(scene: &Scene, workflow: &str) -> Result<()> {
    let issue = scene.repo.open_issue(
        "maintainer",
        "A question",
        &format!("{PHRASE} what does `median` do?"),
    );
    let dispatch = json!({ "inputs": { "prompt": "Say what `median` does" } });
    for event in [
        scene.repo.thread_event(issue, "opened", "maintainer"),
        scene.repo.event("workflow_dispatch", "maintainer", dispatch),
    ] {
        scene.model.extend([Step::say("It finds the middle value.")]);
        Act::new(scene).play(workflow, &event)?.succeeded(scene)?;
    }
    Ok(())
}
