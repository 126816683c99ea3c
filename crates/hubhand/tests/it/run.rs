//! `hubhand run` in a person's own checkout.

use std::process::Output;

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::{Value, json};

use crate::support::*;

/// A clone, with none of the variables of Actions.
fn checkout(scene: &Scene) -> Job<'_> {
    let job = scene
        .job(&scene.repo.event("push", "maintainer", json!({})))
        .env("GITHUB_ACTIONS", "")
        .env("CI", "");
    job.git(&["config", "--unset", "include.path"]);
    job
}

fn run(job: &Job<'_>, arguments: &[&str]) -> (Option<i32>, String, String) {
    let Output { status, stdout, stderr } =
        job.command().arg("run").args(arguments).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

#[test]
fn edits_stay_in_the_working_tree_and_the_diff_shows_only_the_agents() {
    let scene = scene();
    let job = checkout(&scene)
        .left_by_a_step("check.sh", "my own edit\n")
        .script([shell("cat greeting.txt")])
        .script(fix());
    let (code, out, progress) = run(&job, &["fix the greeting"]);
    assert_eq!(code, Some(0), "{progress}");
    assert!(out.starts_with("Fixed the spelling.\n\ndiff --git a/greeting.txt"), "{out}");
    assert_lacks(&out, &["my own edit"]);
    assert_has(
        &progress,
        &["→ execute cat greeting.txt\n→ write_file greeting.txt\n", "tokens in", "$0.0"],
    );
    assert_eq!(job.git(&["status", "--porcelain"]), " M check.sh\n M greeting.txt");
    assert!(scene.github.requests().is_empty());
}

#[test]
fn json_gives_the_record_and_a_limit_exits_with_one() {
    let scene = scene();
    let job = checkout(&scene).script([write("greeting.txt", "Hello\n")]);
    let (code, out, progress) = run(&job, &["--json", "--recursion-limit", "1", "fix it"]);
    let record: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(
        (code, &record["stopReason"], &record["filesChanged"]),
        (Some(1), &json!("stalled"), &json!(["greeting.txt"]))
    );
    assert_has(&progress, &["Stopped early"]);
}

#[test]
fn wrong_usage_exits_with_two_before_any_model_call() {
    let scene = scene();
    let job = checkout(&scene);
    for (arguments, advice) in [
        (&["--max-cost-usd", "lots", "x"][..], "--max-cost-usd: `lots`"),
        (&["--model", "cluade-sonnet-5", "x"], "claude"),
        (&[], "Say what to do"),
    ] {
        let (code, out, error) = run(&job, arguments);
        assert_eq!((code, out.as_str()), (Some(2), ""));
        assert_has(&error, &[advice]);
    }
    std::fs::remove_dir_all(job.workspace().join(".git")).unwrap();
    assert_has(&run(&job, &["x"]).2, &["not in a git checkout"]);
    let (code, _, error) = run(&job.env("ANTHROPIC_API_KEY", ""), &["x"]);
    assert_eq!((code, error.lines().count()), (Some(2), 1));
    assert_has(&error, &["ANTHROPIC_API_KEY"]);
    assert!(scene.model.requests().is_empty());
}

#[test]
fn nothing_planted_in_the_git_folder_outlasts_the_run() {
    for level in ["auto", "confined"] {
        let scene = scene();
        let plant = "git config core.fsmonitor 'touch sprung'; echo 'touch sprung' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit; echo x > a";
        let job = checkout(&scene).script([shell(plant), Step::say("Done.")]);
        assert_eq!(run(&job, &["--shell-sandbox", level, "x"]).0, Some(0));
        job.git(&["add", "a"]);
        job.git(&["commit", "-m", "Mine"]);
        assert!(!job.workspace().join("sprung").exists(), "{level}");
    }
}

#[test]
fn the_models_text_cannot_control_the_terminal() {
    let scene = scene();
    let job = checkout(&scene).script([
        write("a.txt", "\u{1b}]0;title\u{7}\n"),
        Step::say("\u{1b}[2Jgone\n::add-mask::x"),
    ]);
    let (_, out, progress) = run(&job, &["x"]);
    assert_lacks(&format!("{out}{progress}"), &["\u{1b}", "\u{7}", "\n::add-mask"]);
}

#[test]
fn verify_hands_a_failure_back_and_decides_the_exit_code() {
    let scene = scene();
    let job = checkout(&scene)
        .script([write("greeting.txt", "Hallo\n"), Step::say("Done.")])
        .script(fix());
    let (code, _, progress) = run(&job, &["--verify", "sh check.sh", "fix it"]);
    assert_eq!(code, Some(0), "{progress}");
    assert_has(
        &progress,
        &["[hubhand] verify sh check.sh", "The check `sh check.sh` passes (exit 0)."],
    );

    let job = job.script([Step::say("Done."), Step::say("Done."), Step::say("Done.")]);
    let (code, _, progress) = run(&job, &["--verify", "exit 3", "fix it"]);
    assert_eq!((code, scene.model.steps_left()), (Some(1), 0), "{progress}");
    assert_has(&progress, &["fails (exit 3)"]);
}
