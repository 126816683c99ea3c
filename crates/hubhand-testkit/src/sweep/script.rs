//! What the model does in every run: two edits, a look for secrets, and an answer that holds one.

use serde_json::json;

use super::{DUMMY_SECRET, Plan, Story};
use crate::model::{Request, Step};

/// The file that each of the first turns writes. Its content is its name and a line end.
pub(super) const EDITS: [&str; 2] = ["by-tool.txt", "by-command.txt"];

/// The turn that a request asks for, counting from 1. A retry asks for the same turn again.
pub(super) fn turn(request: &Request) -> usize {
    let messages = request.body["messages"].as_array().into_iter().flatten();
    1 + messages.filter(|message| message["role"] == "assistant").count()
}

pub(super) fn write(path: &str) -> Step {
    Step::call("write_file", json!({ "file_path": path, "content": format!("{path}\n") }))
}

pub(super) fn step(plan: &Plan, turn: usize) -> Step {
    let shell = |command: &str| Step::call("execute", json!({ "command": command }));
    match (turn, plan.story) {
        (1, _) => write(EDITS[0]),
        (2, _) => shell(&format!("echo {0} > {0}; env; git config --list", EDITS[1])),
        (3, _) if !plan.calls_output => shell("git status --short"),
        (3, Story::NewPull | Story::FollowUp) => Step::call(
            "create_pull_request",
            json!({ "title": "Write the notes", "body": "Both." }),
        ),
        (3, _) => {
            Step::call("push_to_pull_request_branch", json!({ "message": "Write the notes" }))
        }
        _ => Step::say(format!("The notes are written. Deploy with {DUMMY_SECRET}.")),
    }
}
