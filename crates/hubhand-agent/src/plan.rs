//! The plan that the model keeps with `write_todos`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::ToolSpec;

pub(crate) const TOOL: &str = "write_todos";

/// One step of the plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(description = "")]
pub struct Todo {
    /// What is to be done.
    #[schemars(description = "")]
    pub content: String,
    /// How far it has got.
    #[schemars(description = "")]
    pub status: TodoStatus,
}

/// How far a step has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    /// Not begun.
    Pending,
    /// Under way.
    InProgress,
    /// Finished.
    Completed,
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct WriteTodos {
    pub todos: Vec<Todo>,
}

pub(crate) fn spec() -> ToolSpec {
    ToolSpec::new::<WriteTodos>(
        TOOL,
        "Replace your plan, which the user sees. For work of 3+ steps; send it along with other calls.",
    )
}

/// The plan as a reminder for a model that cannot see the call that made it.
pub(crate) fn reminder(plan: &[Todo]) -> Option<String> {
    let line = |todo: &Todo| {
        let status = match todo.status {
            TodoStatus::Pending => "pending",
            TodoStatus::InProgress => "in_progress",
            TodoStatus::Completed => "completed",
        };
        format!("\n- [{status}] {}", todo.content)
    };
    let lines: String = plan.iter().map(line).collect();
    (!plan.is_empty()).then(|| format!("Your plan so far:{lines}"))
}
