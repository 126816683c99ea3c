//! The agent loop: messages, models, tools, a plan and one budget.
//!
//! An [`Agent`] is a [`Model`], a prompt and some [`Tool`]s. [`Agent::run`] works on a
//! [`Conversation`] until it reaches an [`Ending`]. Nothing here knows of GitHub or of any vendor.

mod agent;
mod budget;
mod calls;
mod context;
mod conversation;
mod driver;
mod ending;
mod image;
mod model;
mod plan;
mod repeats;
mod schema;
mod subagent;
mod tool;
mod upkeep;
mod verdict;

pub use agent::{Agent, Finish, Prompt};
pub use budget::{Budget, Limits, Spent};
pub use context::{Cleaner, Event, Observer, RunContext};
pub use conversation::{
    Block, Call, CallStatus, Content, Conversation, Defect, Message, Part, Reply, ToolResult,
};
pub use ending::{Ending, Outcome};
pub use image::{Image, ImageError};
pub use model::{Completion, Model, ModelError, Progress, Report, Request, Stop, Usage};
pub use plan::{Todo, TodoStatus};
pub use schema::{parse_input, schema_for};
pub use subagent::Subagent;
pub use tokio_util::sync::CancellationToken;
pub use tool::{Answer, CallContext, Effect, Tool, ToolError, ToolSpec, typed_tool};

/// The name of the agent that a run starts with.
pub const MAIN_AGENT: &str = "main";
