//! The tools, one module for each kind. A field's doc comment is what the model reads about it.

mod edit;
mod execute;
mod grep;
mod list;
mod read;
mod write;

use std::sync::Arc;

use hubhand_agent::{Effect, Tool, ToolError, typed_tool};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

pub use self::execute::{Confirm, Shell};
use crate::journal::Entry;
use crate::workspace::Workspace;

/// The most bytes of a listing or of search results.
const RESULT_BYTES: usize = 12_000;

pub(crate) fn all(workspace: &Workspace) -> Vec<Arc<dyn Tool>> {
    let mut tools = vec![
        file_tool(workspace, "read_file", read::DESCRIPTION, Effect::Reads, read::run),
        file_tool(workspace, "ls", list::LS, Effect::Reads, list::ls),
        file_tool(workspace, "glob", list::GLOB, Effect::Reads, list::glob),
        file_tool(workspace, "grep", grep::DESCRIPTION, Effect::Reads, grep::run),
    ];
    if !workspace.read_only {
        tools.extend([
            file_tool(workspace, "edit_file", edit::DESCRIPTION, Effect::Writes, edit::run),
            file_tool(workspace, "write_file", write::WRITE, Effect::Writes, write::write),
            file_tool(workspace, "delete", write::DELETE, Effect::Writes, write::delete),
        ]);
        tools.extend(execute::tool(workspace));
    }
    tools
}

fn file_tool<Input: JsonSchema + DeserializeOwned + Send + 'static>(
    workspace: &Workspace,
    name: &str,
    description: &str,
    effect: Effect,
    run: fn(&Workspace, Input) -> Result<String, ToolError>,
) -> Arc<dyn Tool> {
    let workspace = workspace.clone();
    typed_tool(name, description, effect, move |input: Input, _| {
        let workspace = workspace.clone();
        in_background(Box::new(move || {
            run(&workspace, input).inspect_err(|error| {
                if let ToolError::Denied(reason) = error {
                    workspace.shared.journal.add(Entry::Denied { reason: reason.clone() });
                }
            })
        }))
    })
}

type Work = Box<dyn FnOnce() -> Result<String, ToolError> + Send>;

async fn in_background(work: Work) -> Result<String, ToolError> {
    let failed =
        |error| ToolError::Feedback(format!("The tool failed ({error}). Try another way."));
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}

fn feedback<T>(text: impl Into<String>) -> Result<T, ToolError> {
    Err(ToolError::Feedback(text.into()))
}

/// As many of `lines` as fit in a result, and how many those are.
fn fitting(lines: impl Iterator<Item = String>) -> (String, usize) {
    let (mut text, mut count) = (String::new(), 0);
    for line in lines {
        if count > 0 && text.len() + line.len() > RESULT_BYTES {
            break;
        }
        text += if count > 0 { "\n" } else { "" };
        text += &line;
        count += 1;
    }
    (text, count)
}
