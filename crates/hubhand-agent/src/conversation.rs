//! The history of one agent, in a form that can be stored and taken up by another process.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Image, Todo};

/// Everything an agent has been told, has said and has planned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// User and assistant messages in turn, the task first.
    pub messages: Vec<Message>,
    /// The current plan. Set it before the first run to continue earlier work.
    pub plan: Vec<Todo>,
    /// The id of the call that waits for an [`Answer`](crate::Answer).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting: Option<String>,
}

/// One side's turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    /// What the model reads. Results come before anything else.
    User(Vec<Content>),
    /// What the model wrote, which is never edited.
    Assistant(Reply),
}

/// A piece of a user message.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// The task or a follow-up, kept however long the run grows.
    Text(String),
    /// A picture that goes with the task.
    Image(Image),
    /// The outcome of a call in the message before.
    Result(ToolResult),
    /// A remark from the loop itself, such as a warning that a limit is near.
    Note(String),
}

/// The outcome of one call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The id of the call.
    pub call_id: String,
    /// The cleaned output or error, never empty.
    pub text: String,
    /// How the call went.
    pub status: CallStatus,
}

/// How a call went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    /// The tool gave a result.
    Done,
    /// The call was wrong, failed or was interrupted.
    Failed,
    /// A rule or a person refused it.
    Denied,
}

/// A model's turn.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The parts, in the order they were written.
    pub parts: Vec<Part>,
    /// The [`Model::id`](crate::Model::id) that wrote it. Opaque data goes back to no other provider.
    pub issuer: String,
    /// What the provider needs to know of the turn as a whole when it comes back.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub opaque: Value,
}

/// One part of a model's turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// What the part means to the loop.
    pub block: Block,
    /// The provider's own form of it, signatures included, to be sent back unchanged.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub opaque: Value,
}

/// What a part means to the loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Block {
    /// Words for the user.
    Text(String),
    /// A tool call.
    Call(Call),
    /// Reasoning, with whatever of it the provider shows.
    Reasoning(String),
}

/// A model's request to run a tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Unique within the reply.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, as an object.
    pub input: Value,
    /// Why the call must not be run, if its arguments did not arrive whole.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defect: Option<Defect>,
}

/// What is wrong with a call's arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Defect {
    /// The output limit fell inside the call.
    CutOff,
    /// They are not a JSON object.
    Malformed,
}

impl From<Block> for Part {
    fn from(block: Block) -> Self {
        Self { block, opaque: Value::Null }
    }
}

impl Reply {
    /// The words for the user, without reasoning or calls.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match &part.block {
            Block::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// The tool calls, in order.
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        self.parts.iter().filter_map(|part| match &part.block {
            Block::Call(call) => Some(call),
            _ => None,
        })
    }
}

impl Message {
    /// Everything in the message that is prose or output.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        let (contents, parts): (&[Content], &[Part]) = match self {
            Self::User(contents) => (contents, &[]),
            Self::Assistant(reply) => (&[], &reply.parts),
        };
        let read = contents.iter().filter_map(|content| match content {
            Content::Text(text) | Content::Note(text) => Some(text.as_str()),
            Content::Result(result) => Some(result.text.as_str()),
            Content::Image(_) => None,
        });
        let written = parts.iter().filter_map(|part| match &part.block {
            Block::Text(text) => Some(text.as_str()),
            _ => None,
        });
        read.chain(written)
    }
}

impl Conversation {
    /// Adds to the user message that is being put together, or starts one.
    pub(crate) fn tell(&mut self, content: Content) {
        match self.messages.last_mut() {
            Some(Message::User(contents)) => contents.push(content),
            _ => self.messages.push(Message::User(vec![content])),
        }
    }

    /// The calls of the last reply that have no result yet.
    pub(crate) fn open_calls(&self) -> Vec<Call> {
        let (reply, contents) = match self.messages.as_slice() {
            [.., Message::Assistant(reply)] => (reply, &[][..]),
            [.., Message::Assistant(reply), Message::User(contents)] => (reply, &contents[..]),
            _ => return Vec::new(),
        };
        let answered = |call: &Call| {
            contents.iter().any(|it| matches!(it, Content::Result(it) if it.call_id == call.id))
        };
        reply.calls().filter(|call| !answered(call)).cloned().collect()
    }

    /// Records a result in its call's place, since some providers pair the two by position.
    pub(crate) fn answer(&mut self, result: ToolResult) {
        self.tell(Content::Result(result));
        if let [.., Message::Assistant(reply), Message::User(contents)] = &mut self.messages[..] {
            contents.sort_by_key(|content| match content {
                Content::Result(result) => reply.calls().position(|call| call.id == result.call_id),
                _ => Some(usize::MAX),
            });
        }
    }

    /// Answers every open call with `text`, which leaves a history that any provider accepts.
    pub(crate) fn close_open_calls(&mut self, text: &str) {
        self.waiting = None;
        for call in self.open_calls() {
            self.answer(ToolResult {
                call_id: call.id,
                text: text.into(),
                status: CallStatus::Failed,
            });
        }
    }
}
