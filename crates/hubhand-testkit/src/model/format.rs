//! What each wire format provides, and the reply that it is asked to put into events.

use std::hash::{DefaultHasher, Hash, Hasher};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::request::{Entry, Reading, Request};
use super::script::{Block, Stop, Tokens, Turn};
use super::{anthropic, bedrock, chat, gemini, responses};

pub(super) struct Format {
    pub name: &'static str,
    /// Reads a request, and refuses what only this format's providers refuse.
    pub read: fn(&Request) -> Result<Reading, String>,
    pub events: fn(&Reply) -> Vec<Value>,
    pub overloaded: fn() -> Value,
    pub frame: fn(&Value) -> Vec<u8>,
    pub keep_alive: &'static str,
    pub content_type: &'static str,
    /// Whether a turn has one signature, carried by its first call.
    pub signs_calls: bool,
}

/// A scripted turn, with ids and signatures filled in.
pub(super) struct Reply {
    pub id: usize,
    pub model: String,
    pub parts: Vec<Part>,
    pub stop: Stop,
    pub tokens: Tokens,
}

pub(super) enum Part {
    Text(String),
    Call { id: String, name: String, arguments: String },
    Reasoning { text: String, signature: String },
}

impl Format {
    pub fn of(path: &str) -> Option<&'static Self> {
        let path = path.split('?').next().unwrap_or_default();
        let formats = [
            ("/v1/messages", &anthropic::FORMAT),
            (":streamRawPredict", &anthropic::FORMAT),
            ("/v1/chat/completions", &chat::FORMAT),
            ("/v1/responses", &responses::FORMAT),
            (":streamGenerateContent", &gemini::FORMAT),
            ("/converse-stream", &bedrock::FORMAT),
        ];
        formats.into_iter().find(|(end, _)| path.ends_with(end)).map(|(_, format)| format)
    }

    /// Ties reasoning to its text and to the format that issued it.
    pub fn sign(&self, text: &str) -> String {
        let mut hasher = DefaultHasher::new();
        (self.name, text).hash(&mut hasher);
        BASE64_STANDARD.encode(hasher.finish().to_be_bytes())
    }

    pub fn reply(&self, id: usize, request: &Request, turn: &Turn, bytes: usize) -> Reply {
        let mut parts = Vec::new();
        for (index, block) in turn.blocks.iter().cloned().enumerate() {
            match block {
                Block::Text(text) => parts.push(Part::Text(text)),
                Block::Call { name, arguments } => {
                    parts.push(Part::Call { id: format!("call_{id}_{index}"), name, arguments });
                }
                Block::Thinking(_) if self.signs_calls && index > 0 => {}
                Block::Thinking(text) => {
                    parts.push(Part::Reasoning { signature: self.sign(&text), text });
                }
            }
        }
        let tokens = Tokens { input: turn.input_tokens.unwrap_or(bytes as u64 / 4), ..turn.tokens };
        Reply { id, model: request.model.clone(), parts, stop: turn.stop, tokens }
    }
}

impl Reply {
    /// The reasoning and calls, which must come back together and in this order.
    pub fn outline(&self) -> Vec<Entry> {
        let entries = self.parts.iter().filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Call { id, name, .. } => Some(Entry::Call { id: id.clone(), name: name.clone() }),
            Part::Reasoning { text, signature } => {
                Some(Entry::Reasoning { text: text.clone(), signature: signature.clone() })
            }
        });
        entries.collect()
    }

    /// Picks the format's word for how the reply ended.
    pub fn reason(&self, [answered, called, length, refused]: [&'static str; 4]) -> &'static str {
        match self.stop {
            Stop::Length => length,
            Stop::Refused => refused,
            Stop::Finished if self.parts.iter().any(|it| matches!(it, Part::Call { .. })) => called,
            Stop::Finished => answered,
        }
    }

    /// The prompt tokens that had nothing to do with the cache.
    pub fn uncached_tokens(&self) -> u64 {
        self.tokens.input.saturating_sub(self.tokens.cache_read + self.tokens.cache_write)
    }
}

/// Text in two pieces, so that clients have to assemble it.
pub(super) fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

/// One server-sent event, named after its `type` if it has one.
pub(super) fn sse(event: &Value) -> Vec<u8> {
    let text = match (event.as_str(), event["type"].as_str()) {
        (Some(sentinel), _) => format!("data: {sentinel}\n\n"),
        (None, Some(name)) => format!("event: {name}\ndata: {event}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    };
    text.into_bytes()
}

/// The part of `path` between `/models/` and the verb.
pub(super) fn model_in(path: &str) -> String {
    let rest = path.split_once("/models/").unwrap_or_default().1;
    rest.split_once(":stream").unwrap_or_default().0.into()
}
