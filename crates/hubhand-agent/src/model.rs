//! What the loop needs from a model, whoever serves it.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Message, Reply, ToolSpec};

/// A model behind some provider. Retrying and pricing are its business.
#[async_trait]
pub trait Model: Send + Sync {
    /// `provider:name`.
    fn id(&self) -> &str;

    /// Whether its usage can be turned into money, and so held to a cost limit.
    fn is_priced(&self) -> bool;

    /// How many prompt tokens it takes, if that is known.
    fn context_window(&self) -> Option<u64>;

    /// Asks for the next turn. Dropping the future abandons the request.
    async fn reply(
        &self,
        request: Request<'_>,
        report: Report<'_>,
    ) -> Result<Completion, ModelError>;
}

/// Where a model reports while it works.
pub type Report<'a> = &'a (dyn Fn(Progress<'_>) + Sync);

/// One request, borrowed from the agent and its history.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// The system prompt.
    pub system: &'a str,
    /// The tools on offer.
    pub tools: &'a [ToolSpec],
    /// The history, which ends with a user message.
    pub messages: &'a [Message],
}

/// News from a request in flight.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The next piece of the reply's text.
    Text(&'a str),
    /// One attempt was billed, whether or not it gave a reply.
    Billed {
        /// The model that served it.
        model: &'a str,
        /// What it used.
        usage: Usage,
    },
    /// The attempt failed, its text is void, and another follows.
    Retry {
        /// What went wrong.
        reason: &'a str,
        /// The pause before the next attempt.
        wait: Duration,
    },
    /// Something the user should know.
    Warning(&'a str),
}

/// A whole turn.
#[derive(Clone, Debug, PartialEq)]
pub struct Completion {
    /// What the model wrote.
    pub reply: Reply,
    /// Why it stopped.
    pub stop: Stop,
    /// The size of the prompt as the provider counted it, cached tokens included.
    pub prompt_tokens: Option<u64>,
}

/// Why a model stopped writing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It had finished, with or without calls.
    Finished,
    /// It reached the output limit.
    Length,
    /// The provider could not make sense of a call.
    Malformed,
    /// The model or a content filter declined, for this reason.
    Refused(String),
}

/// Why there is no turn, after any retries.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// The prompt does not fit the model. A shorter history may.
    #[error("{0}")]
    Overflow(String),
    /// The provider is down or overloaded. Another may serve.
    #[error("{0}")]
    Unavailable(String),
    /// The provider will not serve this request until someone changes something.
    #[error("{0}")]
    Rejected(String),
}

/// What one attempt used. Each token is counted once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// The whole prompt, cached or not.
    pub input_tokens: u64,
    /// The part of the prompt that was read from the cache.
    pub cache_read_tokens: u64,
    /// The part of the prompt that was written to the cache.
    pub cache_write_tokens: u64,
    /// The reply, reasoning included.
    pub output_tokens: u64,
    /// `None` when the model has no price or the provider reported no usage.
    pub cost_usd: Option<f64>,
}
