//! A tiny project whose check is a shell script, and short ways to write what the model does.

use std::time::{Duration, Instant};

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::Scene;
use serde_json::json;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_hubhand");
pub const FILES: [(&str, &str); 2] =
    [("greeting.txt", "Helo\n"), ("check.sh", "grep -q Hello greeting.txt\n")];

pub fn scene() -> Scene {
    scene_with(&[])
}

pub fn scene_with(more: &[(&str, &str)]) -> Scene {
    Scene::new(PROGRAM, &[&FILES[..], more].concat())
}

/// Opens issue 1.
pub fn issue(scene: &Scene) -> u64 {
    scene.repo.open_issue("maintainer", "The greeting is misspelt", "It says Helo.")
}

/// Opens a person's pull request from `branch`.
pub fn pull(scene: &Scene, branch: &str) -> u64 {
    scene.repo.commit(branch, "maintainer", "Add a farewell", &[("farewell.txt", "Bye\n")]);
    scene.repo.open_pull("maintainer", branch, "Add a farewell", "It goes with the greeting.")
}

pub fn shell(command: &str) -> Step {
    Step::call("execute", json!({ "command": command }))
}

pub fn write(path: &str, content: &str) -> Step {
    Step::call("write_file", json!({ "file_path": path, "content": content }))
}

/// Mends the greeting and says so.
pub fn fix() -> [Step; 2] {
    [write("greeting.txt", "Hello\n"), Step::say("Fixed the spelling.")]
}

/// Runs `effect` when the model is asked for `step`, as something that happens while the agent works.
pub fn meanwhile(effect: impl Fn() + Send + Sync + 'static, step: Step) -> Step {
    Step::from_request(move |_| {
        effect();
        step.clone()
    })
}

/// The bodies of the comments that the program wrote on a thread.
pub fn our_comments(scene: &Scene, number: u64) -> Vec<String> {
    scene
        .repo
        .comments(number)
        .into_iter()
        .filter(|comment| {
            comment.author.ends_with("[bot]") && comment.body.contains("<!-- hubhand")
        })
        .map(|comment| comment.body)
        .collect()
}

/// The one comment that the program wrote on a thread.
#[track_caller]
pub fn sticky(scene: &Scene, number: u64) -> String {
    let mut comments = our_comments(scene, number);
    assert_eq!(comments.len(), 1, "{comments:#?}");
    comments.remove(0)
}

/// The model's first message in the latest conversation.
pub fn first_message(scene: &Scene) -> String {
    scene.model.requests().last().unwrap().first_message.clone()
}

/// What the tools answered, over all requests.
pub fn results(scene: &Scene) -> Vec<String> {
    scene.model.requests().into_iter().flat_map(|request| request.last_results).collect()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` is in:\n{text}");
    }
}

/// Waits for something that another process does. The limit only keeps a broken test from hanging.
#[track_caller]
pub fn wait_until(happened: impl Fn() -> bool) {
    let began = Instant::now();
    while !happened() {
        assert!(began.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}
