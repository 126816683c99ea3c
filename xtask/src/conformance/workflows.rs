//! Holds what `hubhand compile` writes against actionlint and zizmor, and plays it under `act`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::Scene;
use serde_json::json;

use super::act::{Act, lint};
use super::{Args, Tally};
use crate::project;

const FILE: &str = ".github/workflows/chore.md";
const ACTION: &str = "acme/hubhand@1111111111111111111111111111111111111111";

const FIX: &str = "---
on: /fix
permissions: read-all
safe-outputs:
  create-pull-request:
---
Fix issue #${{ github.event.issue.number }}: ${{ steps.sanitized.outputs.text }}
";

/// Every part of a lock file that the examples lack.
const ELABORATE: &str = "---
on:
  label_command: tidy
  issues: { types: [opened], lock-for-agent: true }
  workflow_call:
    inputs: { topic: { type: string } }
  skip-if-match: is:open label:paused
  stop-after: +30d
  steps: [{ id: ready, run: 'true' }]
if: needs.pre_activation.outputs.ready_result == 'success'
env: { COLOUR: green }
tools: { cache-memory: true, repo-memory: true }
mcp-servers:
  docs: { url: 'https://docs.example/mcp', headers: { Authorization: '${{ secrets.DOCS_TOKEN }}' } }
jobs:
  survey:
    outputs: { count: '${{ steps.count.outputs.count }}' }
    permissions: {}
    steps: [{ id: count, run: 'echo count=1 >> \"$GITHUB_OUTPUT\"' }]
post-steps: [{ run: 'cat \"$GH_AW_SAFE_OUTPUTS\"' }]
safe-outputs:
  create-issue: { title-prefix: '${{ vars.PREFIX }}' }
  jobs:
    tell-team: { inputs: { text: {} }, steps: [{ run: 'cat \"$GH_AW_AGENT_OUTPUT\"' }] }
---
Tidy ${{ inputs.topic }}, of which there are ${{ needs.survey.outputs.count }}.
";

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    for entry in fs::read_dir(project::root().join("examples/workflows"))? {
        let path = entry?.path();
        let text = fs::read_to_string(&path)?;
        let linted = if path.extension().is_some_and(|ending| ending == "md") {
            lint_compiled(&text)
        } else {
            lint(&text)
        };
        tally.case(&format!("linters on {}", path.display()), linted);
    }
    tally.case("linters on a slash command", lint_compiled(FIX));
    tally.case("linters on an elaborate workflow", lint_compiled(ELABORATE));
    tally.case("a scheduled report runs through both jobs", report());
    tally.case("a slash command opens a pull request", slash_command());
    Ok(())
}

/// The lock file, and then the maintenance workflow if there is one.
fn compile(source: &str) -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let workflows = folder.path().join(".github/workflows");
    fs::create_dir_all(&workflows)?;
    fs::write(folder.path().join(FILE), source)?;
    let compiled = Command::new(project::hubhand()?)
        .args(["compile", "--action-ref", ACTION])
        .current_dir(&folder)
        .output()?;
    ensure!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
    Ok(["chore.lock.yml", "agentics-maintenance.yml"]
        .iter()
        .filter_map(|name| fs::read_to_string(workflows.join(name)).ok())
        .collect())
}

fn lint_compiled(source: &str) -> Result<()> {
    // zizmor objects to this trigger whatever the workflow does with it, and it is the author's choice.
    compile(source)?.iter().try_for_each(|text| {
        lint(&text.replace(
            "  workflow_run: {",
            "  workflow_run: # zizmor: ignore[dangerous-triggers]\n    {",
        ))
    })
}

fn scene(source: &str) -> Result<Scene> {
    Ok(Scene::new(project::hubhand()?, &[(FILE, source), ("greeting.txt", "Helo\n")]))
}

fn report() -> Result<()> {
    let source = fs::read_to_string(project::root().join("examples/workflows/daily-report.md"))?;
    let scene = scene(&source)?;
    scene.repo.open_issue("maintainer", "The greeting is misspelt", "It says Helo.");
    let report = json!({ "title": "Monday", "body": "**Waiting:** #1 has no answer yet." });
    scene.model.extend([
        Step::call("list_issues", json!({})),
        Step::call("create_issue", report),
        Step::say("Reported."),
    ]);
    let played = Act::new(&scene)
        .play(&compile(&source)?[0], &scene.repo.event("schedule", "maintainer", json!({})))?
        .succeeded(&scene)?;
    let requests = scene.model.requests();
    ensure!(
        requests[0].first_message.contains("Report on acme/widgets"),
        "{}",
        requests[0].first_message
    );
    ensure!(
        requests[1].last_results[0].contains("The greeting is misspelt"),
        "{:?}",
        requests[1].last_results
    );
    ensure!(
        scene.repo.issues().last().is_some_and(|issue| issue.title == "Daily report: Monday"),
        "{}",
        played.log
    );
    Ok(())
}

fn slash_command() -> Result<()> {
    let (scene, lock) = (scene(FIX)?, &compile(FIX)?[0]);
    let issue = scene.repo.open_issue("maintainer", "The greeting is misspelt", "It says Helo.");
    let play = |author, body| {
        Act::new(&scene)
            .play(lock, &scene.repo.comment_event(scene.repo.comment(issue, author, body)))?
            .succeeded(&scene)
    };
    ensure!(!play("maintainer", "Same here.")?.started_a_job(), "chatter took a runner");
    play("outsider", "/fix it")?;
    ensure!(scene.github.writes().is_empty(), "an outsider started a run");

    let pull = json!({ "title": "Spell the greeting right", "body": "An `l` was missing." });
    scene.model.extend([
        Step::call("execute", json!({ "command": "echo Hello > greeting.txt" })),
        Step::call("create_pull_request", pull),
        Step::say("Fixed."),
    ]);
    let played = play("maintainer", "/fix it")?;
    ensure!(scene.model.requests()[0].first_message.starts_with("Fix issue #1: /fix it"));
    let pull = scene
        .repo
        .pulls()
        .pop()
        .with_context(|| format!("no pull request was opened:\n{}", played.log))?;
    ensure!(scene.repo.diff(pull.number).contains("+Hello"));
    let status = scene.repo.comments(issue).pop().context("there is no status comment")?.body;
    ensure!(
        status.contains("has finished") && status.contains(&format!("/pull/{}", pull.number)),
        "{status}"
    );
    Ok(())
}
