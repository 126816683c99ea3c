//! What a workflow keeps from one run to the next.

use std::path::Path;

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::Scene;

use super::player::*;
use crate::support::*;

const BRANCH: &str = "memory/chore";

/// Plays a run whose agent starts with a command in one of the memory folders.
fn run_in(scene: &Scene, folder: &str, command: &str, rest: Vec<Step>) -> String {
    let event = scene.repo.thread_event(1, "opened", "maintainer");
    let player = Player::new(scene, &event);
    let first = shell(&format!("cd {}/{folder} && {command}", player.temp_folder()));
    player.play([first].into_iter().chain(rest)).ended("success", "success").log
}

#[test]
fn repo_memory_lasts_and_keeps_what_another_run_wrote_meanwhile() {
    let scene = repository(
        "on: issues\ntools:\n  repo-memory:",
        "Keep notes in /tmp/gh-aw/repo-memory/default/.",
    );
    issue(&scene);
    run_in(
        &scene,
        "repo-memory/default",
        "mkdir seen && echo one > seen/list.md && echo old > old.md",
        vec![done()],
    );
    assert_eq!(scene.repo.log(BRANCH).len(), 1);

    let repo = scene.repo.clone();
    let other_run = meanwhile(
        move || drop(repo.commit(BRANCH, "maintainer", "Note", &[("other.md", "theirs\n")])),
        done(),
    );
    run_in(&scene, "repo-memory/default", "echo two >> seen/list.md && rm old.md", vec![other_run]);
    assert_eq!(
        scene.repo.git(&["ls-tree", "-r", "--name-only", BRANCH]).trim(),
        "other.md\nseen/list.md"
    );
    assert_eq!(scene.repo.file(BRANCH, "seen/list.md").unwrap(), "one\ntwo\n");
}

#[test]
fn the_model_hears_once_of_memory_that_breaks_a_limit_and_the_rest_is_kept() {
    let scene = repository(
        "on: issues\ntools:\n  repo-memory: { allowed-extensions: [.md], max-file-size: 10 }",
        "Keep notes.",
    );
    issue(&scene);
    let command = "echo ok > good.md; echo x > run.sh; seq 99 > long.md; ln -s good.md link.md";
    run_in(&scene, "repo-memory/default", command, vec![done(), done()]);
    assert_has(
        &scene.model.requests()[2].last_message,
        &["`run.sh` does not end in .md", "`max-file-size` is 10", "`link.md` is not a text file"],
    );
    assert_eq!(scene.repo.git(&["ls-tree", "-r", "--name-only", BRANCH]).trim(), "good.md");
}

#[test]
fn comment_memory_is_a_file_to_the_agent() {
    let scene = repository(
        "on: issues\npermissions: read-all\ntools:\n  comment-memory: true",
        "Keep notes.",
    );
    let issue = issue(&scene);
    run_in(&scene, "comment-memory", "echo first > default.md", vec![done()]);
    run_in(&scene, "comment-memory", "printf '\\nsecond' >> default.md", vec![done()]);
    assert_has(&sticky(&scene, issue), &["first\n", "second"]);
}

#[test]
fn cache_memory_loses_links_and_files_of_other_endings() {
    let scene = repository(
        "on: workflow_dispatch\ntools:\n  cache-memory: { allowed-extensions: [.json] }",
        "Keep notes.",
    );
    let event = dispatch(&scene);
    let player = Player::new(&scene, &event);
    let folder = format!("{}/cache-memory", player.temp_folder());
    let _played = player
        .play([shell(&format!("cd {folder} && touch a.json b.sh && ln -s a.json c.json")), done()])
        .ended("success", "skipped");
    assert_eq!(
        ["a.json", "b.sh", "c.json"].map(|name| Path::new(&folder).join(name).exists()),
        [true, false, false]
    );
}
