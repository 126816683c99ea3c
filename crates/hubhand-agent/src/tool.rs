//! What a tool is to the loop, and who acts next when one fails.

use std::marker::PhantomData;
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::schema::{parse_input, schema_for};

/// Something the model can call.
#[async_trait]
pub trait Tool: Send + Sync {
    /// The definition that the model gets.
    fn spec(&self) -> &ToolSpec;

    /// Whether this call changes nothing, so that it may run beside others.
    fn reads_only(&self, input: &Value) -> bool;

    /// Runs the call. The future is dropped when the run is cancelled or out of time.
    async fn call(&self, input: Value, context: &CallContext) -> Result<String, ToolError>;
}

/// A tool's definition. Every byte of it is billed on every turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    /// The name that the model calls.
    pub name: String,
    /// When and how to use the tool.
    pub description: String,
    /// A JSON Schema for an object.
    pub input_schema: Value,
}

impl ToolSpec {
    /// The definition of a tool that takes `Input`, whose field docs describe the parameters.
    pub fn new<Input: JsonSchema>(name: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema: schema_for::<Input>(),
        }
    }
}

/// Why a call gave no result, sorted by who acts next.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ToolError {
    /// The model can put it right. The text says how.
    #[error("{0}")]
    Feedback(String),
    /// A rule or a person said no. The model is told, and goes on without it.
    #[error("{0}")]
    Denied(String),
    /// A person must answer first. The run ends, and the call is made again with their [`Answer`].
    #[error("waiting for approval: {0}")]
    Waiting(String),
    /// Nothing the model does can help. The run ends.
    #[error("{0}")]
    Fatal(String),
}

/// A person's reply to a call that was waiting.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Make the call.
    Approve,
    /// Do not make it. The model gets the reason.
    Deny(String),
}

/// The circumstances of one call. The default suits a call made outside any run.
#[derive(Clone, Debug, Default)]
pub struct CallContext {
    /// The model's id for the call, which stays the same when the call is resumed.
    pub call_id: String,
    /// The agent that calls: [`MAIN_AGENT`](crate::MAIN_AGENT) or a subagent's name.
    pub agent: String,
    /// Fires when the run is cancelled or out of time, for work that outlives a dropped future.
    pub cancel: CancellationToken,
    /// Whether this very call ended in [`ToolError::Waiting`] and a person has since approved it.
    pub approved: bool,
}

/// What calling a tool does to the world.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Nothing changes, so calls run side by side.
    Reads,
    /// Something may change, so calls run one at a time, in order.
    Writes,
}

/// Declares a tool from its input struct and an async closure.
pub fn typed_tool<Input, Run, Running>(
    name: &str,
    description: &str,
    effect: Effect,
    run: Run,
) -> Arc<dyn Tool>
where
    Input: JsonSchema + DeserializeOwned + 'static,
    Run: Fn(Input, CallContext) -> Running + Send + Sync + 'static,
    Running: Future<Output = Result<String, ToolError>> + Send,
{
    let spec = ToolSpec::new::<Input>(name, description);
    Arc::new(Typed { spec, effect, run, input: PhantomData })
}

struct Typed<Input, Run> {
    spec: ToolSpec,
    effect: Effect,
    run: Run,
    input: PhantomData<fn(Input)>,
}

#[async_trait]
impl<Input, Run, Running> Tool for Typed<Input, Run>
where
    Input: DeserializeOwned,
    Run: Fn(Input, CallContext) -> Running + Send + Sync,
    Running: Future<Output = Result<String, ToolError>> + Send,
{
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reads_only(&self, _: &Value) -> bool {
        self.effect == Effect::Reads
    }

    async fn call(&self, input: Value, context: &CallContext) -> Result<String, ToolError> {
        let running = (self.run)(parse_input(input)?, context.clone());
        running.await
    }
}
