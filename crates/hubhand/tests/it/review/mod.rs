//! Reviews, through the Action and the terminal.

mod findings;
mod fixing;
mod memory;
mod size;
mod terminal;
mod trust;

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::{Value, json};

use crate::support::*;

const COMMENT: &str = "create_pull_request_review_comment";
const PULL: u64 = 1;
type Call = (&'static str, Value);

/// Sixty lines such as `step(7)`, with some of them replaced.
fn code(edits: &[(usize, &str)]) -> String {
    let line = |number| {
        let edit = edits.iter().find(|(at, _)| *at == number);
        edit.map_or(format!("step({number})\n"), |(_, text)| (*text).to_owned())
    };
    (1..=60).map(line).collect()
}

const FAULTS: [(usize, &str); 3] = [(10, "leak()\n"), (30, "crash()\n"), (50, "race()\n")];

/// A pull request from `work` that writes these files, in a repository that has `app.py`.
fn pull_with(before: &[(&str, &str)], after: &[(&str, &str)]) -> Scene {
    let scene = scene_with(&[&[("app.py", code(&[]).as_str())], before].concat());
    scene.repo.commit("work", "maintainer", "Speed it up", after);
    scene.repo.open_pull("maintainer", "work", "Speed it up", "It was slow.");
    scene
}

fn faulty_pull() -> Scene {
    pull_with(&[], &[("app.py", &code(&FAULTS))])
}

fn push(scene: &Scene, files: &[(&str, &str)]) -> String {
    scene.repo.commit("work", "maintainer", "More", files)
}

/// The job of a workflow that reviews every push.
fn on_push(scene: &Scene) -> Job<'_> {
    let event = scene.repo.thread_event(PULL, "synchronize", "maintainer");
    scene.job(&event).input("prompt", "review").input("review_verify", "false")
}

fn finding(line: usize, original: &str, title: &str) -> Call {
    let fields = json!({
        "path": "app.py", "line": line, "original": original, "severity": "warning", "title": title, "body": "It goes wrong.",
    });
    (COMMENT, fields)
}

fn with(mut call: Call, field: &str, value: &str) -> Call {
    call.1[field] = json!(value);
    call
}

/// One turn that makes these calls and ends the review.
fn submit(calls: impl IntoIterator<Item = Call>) -> Step {
    let end = ("submit_pull_request_review", json!({ "body": "Reorders the steps." }));
    Step::calls(calls.into_iter().chain([end]))
}

fn verdict(holds: bool) -> Step {
    Step::call("give_verdict", json!({ "reason": "I traced it.", "holds": holds }))
}

/// The bodies of the reviews, without the empty ones that hold a reply.
fn reviews(scene: &Scene) -> Vec<String> {
    let bodies = scene.repo.reviews(PULL).into_iter().map(|review| review.body);
    bodies.filter(|body| !body.is_empty()).collect()
}

#[track_caller]
fn only_review(scene: &Scene) -> String {
    let mut reviews = reviews(scene);
    assert_eq!(reviews.len(), 1, "{reviews:#?}");
    reviews.remove(0)
}

fn line_comments(scene: &Scene) -> Vec<String> {
    scene.repo.review_comments(PULL).into_iter().map(|comment| comment.body).collect()
}

/// The comments of the last review that was sent, as GitHub got them.
fn anchors(scene: &Scene) -> Vec<Value> {
    let is_review = |exchange: &hubhand_testkit::github::Exchange| {
        exchange.method == "POST" && exchange.path.ends_with("/reviews")
    };
    let sent = scene.github.requests().into_iter().rfind(is_review).unwrap();
    let anchor = |comment: &Value| json!([comment["side"], comment["start_line"], comment["line"]]);
    sent.body["comments"].as_array().unwrap().iter().map(anchor).collect()
}

/// Which threads are resolved, in order.
fn resolved(scene: &Scene) -> Vec<bool> {
    let comments = scene.repo.review_comments(PULL).into_iter();
    comments
        .filter(|comment| comment.reply_to.is_none())
        .map(|comment| comment.resolved_by.is_some())
        .collect()
}
