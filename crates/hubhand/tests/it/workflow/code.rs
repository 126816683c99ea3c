//! From the agent's working tree to commits on GitHub.

use hubhand_testkit::model::Step;
use serde_json::json;

use super::player::*;
use crate::support::*;

fn open_pull(title: &str, branch: &str) -> Step {
    Step::call(
        "create_pull_request",
        json!({ "title": title, "body": "It is explained here.", "branch": branch }),
    )
}

#[test]
fn each_call_takes_the_working_tree_as_it_is_then() {
    let scene = repository(
        "on: workflow_dispatch\ntools:\n  bash: [ls]\nsafe-outputs:\n  create-pull-request: { max: 2 }",
        "Improve.",
    );
    let script = [
        write("greeting.txt", "Hello\n"),
        shell("git checkout -qb one && git commit -qam 'Spell it'"),
        open_pull("Spell it", "one"),
        shell("git checkout -q main"),
        write("farewell.txt", "Bye\n"),
        open_pull("Say goodbye", "two"),
        done(),
    ];
    Player::new(&scene, &dispatch(&scene)).play(script).ended("success", "success");
    assert_has(&scene.repo.diff(1), &["+Hello"]);
    assert_has(&scene.repo.diff(2), &["+Bye"]);
    assert_lacks(&scene.repo.diff(2), &["greeting.txt"]);
}

#[test]
fn a_command_on_a_pull_request_works_on_its_head_and_pushes_there() {
    let scene = repository(
        "on: /fix\npermissions: read-all\nsafe-outputs:\n  push-to-pull-request-branch:",
        "Fix.",
    );
    let pull = pull(&scene, "farewell");
    let script = [
        shell("git diff --stat origin/main...; echo Ciao >> farewell.txt"),
        Step::call("push_to_pull_request_branch", json!({ "message": "Add another" })),
        done(),
    ];
    Player::new(&scene, &says(&scene, pull, "maintainer", "/fix"))
        .play(script)
        .ended("success", "success");
    assert_has(&results(&scene)[0], &["farewell.txt | 1 +"]);
    assert_eq!(scene.repo.file("farewell", "farewell.txt").unwrap(), "Bye\nCiao\n");
    assert_has(&sticky(&scene, pull), &["Pushed"]);
}

#[test]
fn a_command_does_not_check_out_a_fork_that_is_not_listed() {
    let scene = repository("on: /look\npermissions: read-all", "Look.");
    scene.repo.fork("outsider").commit(
        "theirs",
        "outsider",
        "Greet",
        &[("greeting.txt", "Howdy\n")],
    );
    let pull = scene.repo.open_pull("outsider", "outsider:theirs", "Greet", "");
    Player::new(&scene, &says(&scene, pull, "maintainer", "/look"))
        .play([shell("cat greeting.txt"), done()])
        .ended("success", "success");
    assert_has(&results(&scene)[0], &["Helo"]);
}

#[test]
fn docs_upkeep_keeps_one_standing_pull_request() {
    let scene = scene_with(&[
        (FILE, include_str!("../../../../../examples/workflows/docs-upkeep.md")),
        ("docs/Home.md", "One\n"),
    ]);
    let event = dispatch(&scene);
    Player::new(&scene, &event)
        .play([write("docs/Home.md", "One\nTwo\n"), open_pull("Catch up", "docs-upkeep"), done()])
        .ended("success", "success");

    let main = scene.repo.commit("main", "maintainer", "Spell it", &[("greeting.txt", "Hello\n")]);
    let push = Step::call(
        "push_to_pull_request_branch",
        json!({ "message": "Catch up again", "pull_request_number": 1 }),
    );
    let script = [
        shell("git switch docs-upkeep && git merge --no-edit main && echo Three >> docs/Home.md"),
        push,
        done(),
    ];
    Player::new(&scene, &event).play(script).ended("success", "success");
    assert_eq!(
        (
            scene.repo.pulls().len(),
            scene.repo.file("docs-upkeep", "docs/Home.md").unwrap().as_str()
        ),
        (1, "One\nTwo\nThree\n"),
        "{:?}",
        results(&scene)
    );
    assert_eq!(scene.repo.git(&["merge-base", "main", "docs-upkeep"]).trim(), main);
}

#[test]
fn edits_that_no_output_carries_are_kept_as_a_patch() {
    let scene = repository(
        "on: workflow_dispatch\nmax-turns: 1\nsafe-outputs:\n  create-pull-request:",
        "Improve.",
    );
    let event = dispatch(&scene);
    let played = Player::new(&scene, &event)
        .play([write("greeting.txt", "Hello\n")])
        .ended("failure", "success");
    assert_has(&played.artifact("change.patch"), &["+Hello"]);
}

#[test]
fn an_asset_comes_only_from_the_agents_own_folders() {
    let scene = repository("on: workflow_dispatch\nsafe-outputs:\n  upload-asset:", "Draw.");
    let upload = |path: &str| Step::call("upload_asset", json!({ "path": path }));
    let script = [
        shell("echo picture > own.png; ln -s ../temp/event.json link.png"),
        upload("link.png"),
        upload("own.png"),
        done(),
    ];
    Player::new(&scene, &dispatch(&scene)).play(script).ended("success", "success");
    assert_has(&results(&scene)[1], &["Not queued"]);
    assert_has(&results(&scene)[2], &["Queued"]);
}

#[test]
fn after_a_kill_later_steps_get_the_checkouts_own_git_folder() {
    let front = "on: workflow_dispatch\npost-steps:\n  - if: always()\n    run: echo \"planted=$(git config core.planted).\"";
    let scene = repository(front, "Look.");
    let event = dispatch(&scene);
    let player = Player::new(&scene, &event);
    let kill = format!("kill -s KILL $(cat {})", player.pid_file().display());
    let killed = meanwhile(
        move || drop(std::process::Command::new("sh").args(["-c", &kill]).status()),
        Step::hang(),
    );
    let played = player
        .play([shell("git config core.planted yes; git config core.planted"), killed])
        .ended("failure", "success");
    assert_has(&results(&scene)[0], &["yes"]);
    assert_has(&played.log, &["planted=.\n"]);
    assert_has(&scene.repo.issue(1).body, &["A step of the agent"]);
}
