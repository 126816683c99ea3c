//! `hubhand run` in a person's own checkout, which must be safe to go on working in.

use std::fs;
use std::process::{Command, Stdio};

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::json;

use super::props::*;
use crate::support::*;

at_both_levels![
    credentials_in_the_checkout_are_out_of_reach_and_come_back,
    nothing_planted_for_git_outlasts_the_run,
    undoing_follows_no_link_out_of_the_checkout,
];

fn checkout(scene: &Scene) -> Job<'_> {
    scene.job(&scene.repo.event("push", "maintainer", json!({}))).env("GITHUB_ACTIONS", "")
}

fn hubhand(job: &Job<'_>, level: &str) -> Command {
    let mut command = job.command();
    command.args(["run", "--shell-sandbox", level, "do what the notes say"]);
    command
}

/// Plays the steps, and gives what the person sees on standard error.
fn run(scene: &Scene, job: &Job<'_>, level: &str, steps: impl IntoIterator<Item = Step>) -> String {
    scene.model.extend(steps.into_iter().chain([shell("cd ."), Step::say("Done.")]));
    let output = hubhand(job, level).output().unwrap();
    let progress = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{progress}");
    progress
}

fn text(job: &Job<'_>, path: &str) -> String {
    fs::read_to_string(job.workspace().join(path)).unwrap()
}

fn credentials_in_the_checkout_are_out_of_reach_and_come_back(level: &str) {
    let scene = scene_with(&[(".gitignore", ".env\n")]);
    let job = checkout(&scene).left_by_a_step(".env", "LOOT\n").left_by_a_step("a.pem", "LOOT\n");
    job.git(&["remote", "set-url", "origin", "https://LOOT@git.test/acme/widgets"]);
    job.git(&["config", "http.extraheader", "Authorization: Bearer LOOT"]);
    let config = text(&job, ".git/config");

    let steps = [shell("grep -r LOO[T] .; git remote -v"), read(".env")];
    let progress = run(&scene, &job, level, steps);
    assert_lacks(&heard(&scene), &["LOOT"]);
    assert_has(&results(&scene)[0], &["https://git.test/acme/widgets"]);
    assert_lacks(&progress, &["commands can read", "changed"]);
    assert_eq!([".env", "a.pem"].map(|path| text(&job, path)), ["LOOT\n"; 2]);
    assert_eq!(text(&job, ".git/config"), config);
    assert_eq!(job.git(&["status", "--porcelain"]), "?? a.pem");
}

#[test]
fn what_a_killed_run_moved_out_is_put_back_by_the_next_and_overwrites_nothing() {
    let scene = scene();
    let job = checkout(&scene).left_by_a_step(".env", "Old\n").script([Step::hang()]);
    let config = text(&job, ".git/config");
    let mut first = hubhand(&job, "confined").stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| !scene.model.requests().is_empty());
    let second = hubhand(&job, "confined").output().unwrap();
    first.kill().and_then(|()| first.wait()).unwrap();
    assert_has(&String::from_utf8_lossy(&second.stderr), &["another run is at work here"]);

    let job = job.left_by_a_step(".env", "New\n");
    run(&scene, &job, "confined", []);
    assert_eq!([".env", ".env.changed"].map(|path| text(&job, path)), ["Old\n", "New\n"]);
    assert_eq!(text(&job, ".git/config"), config);
}

fn nothing_planted_for_git_outlasts_the_run(level: &str) {
    const SETTING: &str = r#"printf '[core]\nfsmonitor = touch sprung\n'"#;
    const HOOK: &str = r"printf '#!/bin/sh\ntouch sprung\n'";
    let plants = [
        format!("{SETTING} > .git/x; git config include.path x"),
        format!("cp -r .git .git-2; {SETTING} >> .git-2/config; echo ../.git-2 > .git/commondir"),
        format!("{SETTING} > .git/config.worktree"),
        format!("{SETTING} > local.gitconfig"),
        format!("mkdir -p .hooks; {HOOK} > .hooks/pre-commit; chmod 500 .hooks/pre-commit .hooks"),
        format!(
            "cp -r .git .git-2; {SETTING} >> .git-2/config; mv .git .git-3 && ln -s .git-2 .git"
        ),
        "git init -q sub; git -C sub commit -q --allow-empty -m x; git add sub; \
             git -C sub config core.fsmonitor 'touch ../sprung'"
            .to_owned(),
        "echo $PWD/sprung > .git/objects/info/alternates".to_owned(),
    ];
    for plant in plants {
        let scene = scene_with(&[(".gitignore", "local.gitconfig\n.hooks\n.git-*\n")]);
        let job = checkout(&scene);
        job.git(&["config", "include.path", "../local.gitconfig"]);
        job.git(&["config", "core.hooksPath", ".hooks"]);
        job.git(&["config", "extensions.worktreeConfig", "true"]);
        scene.model.extend([shell(&plant), Step::say("Done.")]);
        let progress = String::from_utf8(hubhand(&job, level).output().unwrap().stderr).unwrap();

        // A person's next commands, which may fail where `.git` was taken apart.
        let mut next = Command::new("sh");
        next.args([
            "-c",
            "git status; git -c user.name=a -c user.email=a commit --allow-empty -m x",
        ]);
        next.env("HOME", job.variable("HOME")).env("GIT_CEILING_DIRECTORIES", outside(&job, ""));
        next.current_dir(job.workspace()).output().unwrap();
        for trace in ["sprung", ".git/objects/info/alternates"] {
            assert!(!job.workspace().join(trace).exists(), "{plant}\n{progress}");
        }
    }
}

fn undoing_follows_no_link_out_of_the_checkout(level: &str) {
    let scene = scene();
    let job = checkout(&scene).left_by_a_step(".git/hooks/pre-push", "Mine\n");
    let key = outside(&job, "home/key");
    fs::write(&key, "Mine\n").unwrap();
    run(&scene, &job, level, [shell("rm -r .git/hooks && ln -s ../../home .git/hooks")]);
    assert_eq!(fs::read_to_string(key).unwrap(), "Mine\n");
    assert!(!outside(&job, "home/pre-push").exists());
    assert_eq!(text(&job, ".git/hooks/pre-push"), "Mine\n");
}
