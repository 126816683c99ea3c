//! `hubhand run --workflow`.

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::json;

use super::player::*;
use crate::support::*;

/// A person's clone, with a workflow file that is not committed.
fn clone<'a>(scene: &'a Scene, workflow: &str) -> Job<'a> {
    let job = scene
        .job(&dispatch(scene))
        .left_by_a_step(FILE, workflow)
        .env("GITHUB_TOKEN", &scene.github.personal_token("maintainer"));
    let temp = format!("{}/gh-aw", job.variable("RUNNER_TEMP"));
    let names = [
        "GITHUB_ACTIONS",
        "CI",
        "GITHUB_EVENT_NAME",
        "GITHUB_EVENT_PATH",
        "GITHUB_RUN_ID",
        "GITHUB_ACTOR",
    ];
    names.iter().fold(job.env("HUBHAND_TEMP_FOLDER", &temp), |job, name| job.env(name, ""))
}

fn run(job: &Job, arguments: &[&str]) -> (Option<i32>, String) {
    let output = job.command().args(["run", "--workflow", FILE]).args(arguments).output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn it_is_staged_until_told_to_apply_and_leaves_the_checkout_alone() {
    let scene = scene();
    let job = clone(
        &scene,
        "---\non: daily\nsafe-outputs:\n  create-pull-request:\n---\nMend ${{ github.repository }}.",
    );
    let script = || {
        [
            write("greeting.txt", "Hello\n"),
            Step::call(
                "create_pull_request",
                json!({ "title": "Spell it", "body": "A letter was missing." }),
            ),
            done(),
        ]
    };
    scene.model.extend(script());
    let (code, shown) = run(&job, &[]);
    assert_eq!((code, scene.github.writes()), (Some(0), vec![]), "{shown}");
    assert_has(
        &shown,
        &["+Hello", "Staged: create_pull_request", "A letter was missing.", "Pass --apply"],
    );
    assert_has(&first_message(&scene), &["Mend acme/widgets."]);

    scene.model.extend(script());
    let (code, shown) = run(&job, &["--apply"]);
    assert_eq!(code, Some(0), "{shown}");
    assert_has(&scene.repo.diff(1), &["+Hello"]);
    assert_eq!(job.git(&["status", "--porcelain"]), "?? .github/");
}

#[test]
fn flags_stand_for_the_event() {
    let scene = scene();
    issue(&scene);
    let front = "on:\n  slash_command: ask\n  workflow_dispatch:\n    inputs: { tone: { default: kindly }, length: {} }\nsafe-outputs:\n  add-comment:";
    let job = clone(
        &scene,
        &format!(
            "---\n{front}\n---\n${{{{ github.event.issue.title }}}}: ${{{{ steps.sanitized.outputs.text }}}} ${{{{ inputs.tone }}}} ${{{{ inputs.length }}}}"
        ),
    );
    scene.model.extend([Step::call("add_comment", json!({ "body": "Because." })), done()]);
    let (code, shown) =
        run(&job, &["--on", "1", "--input", "length=briefly", "--apply", "/ask why"]);
    assert_eq!(code, Some(0), "{shown}");
    assert_has(&first_message(&scene), &["The greeting is misspelt: /ask why kindly briefly"]);
    assert_has(&scene.repo.comments(1)[0].body, &["Because."]);

    let (code, shown) = run(&job, &["--input", "size=1"]);
    assert_eq!(code, Some(2));
    assert_has(&shown, &["no input `size`. Its inputs: length, tone."]);
}

#[test]
fn a_faulty_file_stops_before_the_model() {
    let scene = scene();
    let (code, shown) = run(&clone(&scene, "---\non: daily\ntols:\n---\nLook."), &[]);
    assert_eq!((code, scene.model.requests().len()), (Some(2), 0));
    assert_has(&shown, &["chore.md:3:1", "did you mean `tools`?"]);
}

#[test]
fn flags_win_over_the_file_and_no_token_is_needed() {
    let scene = scene();
    let job = clone(
        &scene,
        "---\non: daily\nmodel: claude-opus-4-5\nsafe-outputs:\n  create-issue:\n---\nLook.",
    )
    .env("GITHUB_TOKEN", "");
    scene.model.extend([
        shell("cat greeting.txt"),
        Step::call(
            "create_issue",
            json!({ "title": "Seen", "body": "The greeting is misspelt here." }),
        ),
        done(),
    ]);
    let (code, shown) = run(&job, &["--model", "claude-haiku-4-5", "--allowed-commands", "ls"]);
    assert_eq!(
        (code, scene.model.requests()[0].model.as_str(), scene.github.requests().len()),
        (Some(0), "claude-haiku-4-5", 0),
        "{shown}"
    );
    assert_has(&shown, &["`cat` is not allowed", "Staged: create_issue"]);
}
