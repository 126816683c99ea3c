//! The steps of a script: what the model does with each request, in order.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::Request;

/// The model's answer to one request.
#[derive(Clone)]
pub struct Step {
    pub(super) action: Action,
    pub(super) delay: Duration,
    pub(super) repeats: bool,
}

#[derive(Clone)]
pub(super) enum Action {
    Reply(Turn),
    Events(Vec<Value>),
    Http { status: u16, headers: Vec<(String, String)>, body: Value },
    Hang,
    Compute(Arc<dyn Fn(&Request) -> Step + Send + Sync>),
}

#[derive(Clone, Default)]
pub(super) struct Turn {
    pub blocks: Vec<Block>,
    pub stop: Stop,
    /// Without one, the prompt counts a token for every four bytes of the request.
    pub input_tokens: Option<u64>,
    pub tokens: Tokens,
    pub fault: Option<StreamFault>,
}

/// `input` is the whole prompt. Each format reports it in its own way.
#[derive(Clone, Copy, Default)]
pub(super) struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

/// One part of a reply.
#[derive(Clone, Debug)]
pub enum Block {
    /// Words for the user.
    Text(String),
    /// A tool call. The arguments are text, so that they can be broken.
    Call {
        /// The tool's name.
        name: String,
        /// The JSON, or part of it.
        arguments: String,
    },
    /// Signed reasoning that must come back unchanged. Empty text makes it redacted.
    Thinking(String),
}

/// Why the reply ends.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stop {
    /// The model had finished.
    #[default]
    Finished,
    /// It ran into the output limit.
    Length,
    /// The model or a filter declined.
    Refused,
}

/// What goes wrong half way through a reply that began with status 200.
#[derive(Clone, Copy, Debug)]
pub enum StreamFault {
    /// An error event arrives.
    Overloaded,
    /// The connection closes.
    Disconnect,
    /// Keep-alives arrive, for ever.
    KeepAlive,
}

impl Block {
    /// A whole call.
    pub fn call(name: &str, input: Value) -> Self {
        Self::Call { name: name.into(), arguments: input.to_string() }
    }
}

impl Step {
    /// Answers in words.
    pub fn say(text: impl Into<String>) -> Self {
        Self::blocks([Block::Text(text.into())])
    }

    /// Calls one tool.
    pub fn call(name: &str, input: Value) -> Self {
        Self::calls([(name, input)])
    }

    /// Calls several tools in one turn.
    pub fn calls<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        Self::blocks(calls.into_iter().map(|(name, input)| Block::call(name, input)))
    }

    /// Replies with any mix of blocks, or none.
    pub fn blocks(blocks: impl IntoIterator<Item = Block>) -> Self {
        let tokens = Tokens { output: 20, ..Tokens::default() };
        Action::Reply(Turn { blocks: blocks.into_iter().collect(), tokens, ..Turn::default() })
            .into()
    }

    /// Decides when the request arrives.
    pub fn from_request(decide: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Self {
        Action::Compute(Arc::new(decide)).into()
    }

    /// Fails with an HTTP status. It asks for a retry at once, so that tests do not wait.
    pub fn error(status: u16, message: &str) -> Self {
        Self::http(status, &[("retry-after", "0")], json!({"error": {"message": message}}))
    }

    /// Sends exactly this HTTP reply.
    pub fn http(status: u16, headers: &[(&str, &str)], body: Value) -> Self {
        let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string()));
        Action::Http { status, headers: headers.collect(), body }.into()
    }

    /// Streams exactly these events, for servers that stray from the format.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        Action::Events(events.into_iter().collect()).into()
    }

    /// Never answers.
    pub fn hang() -> Self {
        Action::Hang.into()
    }

    /// Waits before answering.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Answers this request and every later one.
    pub fn forever(self) -> Self {
        Self { repeats: true, ..self }
    }

    /// Reports these token counts. `input` is the whole prompt, cached or not.
    pub fn usage(self, input: u64, output: u64) -> Self {
        self.with_turn(|turn| (turn.input_tokens, turn.tokens.output) = (Some(input), output))
    }

    /// Reports how much of the prompt was read from the cache and written to it.
    pub fn cached(self, read: u64, written: u64) -> Self {
        self.with_turn(|turn| (turn.tokens.cache_read, turn.tokens.cache_write) = (read, written))
    }

    /// Ends the reply for this reason.
    pub fn stop(self, stop: Stop) -> Self {
        self.with_turn(|turn| turn.stop = stop)
    }

    /// Sends half of the reply, and then this.
    pub fn interrupted(self, fault: StreamFault) -> Self {
        self.with_turn(|turn| turn.fault = Some(fault))
    }

    fn with_turn(mut self, change: impl FnOnce(&mut Turn)) -> Self {
        match &mut self.action {
            Action::Reply(turn) => change(turn),
            _ => panic!("only a step that replies has usage, a stop reason or a stream fault"),
        }
        self
    }
}

impl From<Action> for Step {
    fn from(action: Action) -> Self {
        Self { action, delay: Duration::ZERO, repeats: false }
    }
}
