//! Keeping the history within the model's window.
//!
//! Any edit to the history forfeits the provider's cache, so edits are rare and large. They need no
//! request of their own, and never touch the task or the inside of a model's turn.

use serde_json::Value;

use crate::{Block, Content, Conversation, Message, ToolSpec, plan};

/// Beyond this many tokens, old output costs more each turn than it is worth, whatever the window.
const MAX_HISTORY_TOKENS: u64 = 160_000;
const DEFAULT_BYTES_PER_TOKEN: f64 = 3.5;
const MAX_RECOVERIES: u32 = 4;
const DROPPED: &str = "[Old output dropped. Make the call again if you need it.]";
/// The least that is kept of a result that the model has not seen yet.
const MIN_RESULT_BYTES: usize = 1_000;

/// What is known of the size of one conversation.
pub(crate) struct Upkeep {
    /// The system prompt and the tool definitions.
    fixed_bytes: usize,
    fixed_words: usize,
    bytes_per_token: f64,
    tidy_at_tokens: u64,
    recoveries: u32,
}

/// The server answered, but from a fraction of the prompt.
#[derive(Debug, thiserror::Error)]
#[error(
    "the server read only {read} tokens of a prompt of at least {sent}, so the model missed part \
     of its task. Raise the server's context size (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: -c)"
)]
pub(crate) struct Shortened {
    read: u64,
    sent: u64,
}

impl Upkeep {
    pub fn new(system: &str, tools: &[ToolSpec], window: Option<u64>) -> Self {
        let tool_bytes =
            tools.iter().map(|tool| tool.description.len() + weight(&tool.input_schema));
        Self {
            fixed_bytes: system.len() + tool_bytes.sum::<usize>(),
            fixed_words: words(system),
            bytes_per_token: DEFAULT_BYTES_PER_TOKEN,
            tidy_at_tokens: window.map_or(u64::MAX, |it| it / 4 * 3).min(MAX_HISTORY_TOKENS),
            recoveries: 0,
        }
    }

    /// Learns from the provider's count of a prompt that it accepted.
    pub fn measure(&mut self, messages: &[Message], tokens: Option<u64>) -> Result<(), Shortened> {
        self.recoveries = 0;
        let Some(read) = tokens.filter(|tokens| *tokens > 0) else { return Ok(()) };
        let ratio = (self.fixed_bytes + size(messages)) as f64 / read as f64;
        self.bytes_per_token = ratio.clamp(2.0, 5.0);
        if ratio < 6.0 {
            return Ok(());
        }
        // Padding can put many bytes in a token, but a word is never much less than one.
        let said = messages.iter().flat_map(Message::texts).map(words);
        let sent = (self.fixed_words + said.sum::<usize>()) as u64;
        if sent > 3_000 && read < sent * 2 / 3 { Err(Shortened { read, sent }) } else { Ok(()) }
    }

    /// Shrinks a history that is about to outgrow the window, and says whether it did.
    pub fn tidy(&mut self, conversation: &mut Conversation) -> bool {
        if self.tokens(conversation) < self.tidy_at_tokens {
            return false;
        }
        let shrunk = shrink(conversation, 3);
        // What is left may be large, and must not set this off again on the next turn.
        self.tidy_at_tokens = self.tidy_at_tokens.max(self.tokens(conversation) / 4 * 5);
        shrunk
    }

    /// Shrinks a history that the provider refused, and says whether to try again.
    pub fn recover(&mut self, conversation: &mut Conversation) -> bool {
        self.recoveries += 1;
        self.tidy_at_tokens = self.tidy_at_tokens.min(self.tokens(conversation) / 4 * 3);
        self.recoveries <= MAX_RECOVERIES && shrink(conversation, 2)
    }

    fn tokens(&self, conversation: &Conversation) -> u64 {
        ((self.fixed_bytes + size(&conversation.messages)) as f64 / self.bytes_per_token) as u64
    }
}

/// Divides all that follows the task by `factor`, giving up the least useful first.
fn shrink(conversation: &mut Conversation, factor: usize) -> bool {
    let messages = &mut conversation.messages;
    let before = size(messages);
    let task = size(&messages[..messages.len().min(1)]);
    let target = task + (before - task) / factor;
    drop_old_output(messages, target);
    cut_new_output(messages, (target - task) * 3 / 4);
    let forgotten = drop_old_turns(messages, target);
    if size(messages) >= before {
        return false;
    }
    if forgotten > 0 {
        let plan = plan::reminder(&conversation.plan).unwrap_or_default();
        let note = format!(
            "Your {forgotten} oldest turns were dropped for space. What they changed stands. {plan}"
        );
        conversation.tell(Content::Note(note));
    }
    true
}

fn drop_old_output(messages: &mut [Message], target: usize) {
    let mut excess = size(messages).saturating_sub(target);
    let Some((_, old)) = messages.split_last_mut() else { return };
    for text in old.iter_mut().flat_map(outputs).filter(|text| text.len() > 2 * DROPPED.len()) {
        if excess == 0 {
            break;
        }
        excess = excess.saturating_sub(text.len() - DROPPED.len());
        *text = DROPPED.into();
    }
}

/// Shares `room` among the newest results, if they do not fit in it.
fn cut_new_output(messages: &mut [Message], room: usize) {
    let mut texts: Vec<_> = messages.last_mut().into_iter().flat_map(outputs).collect();
    texts.sort_by_key(|text| text.len());
    let (mut room, mut left) = (room, texts.len());
    for text in texts {
        cut_middle(text, (room / left).max(MIN_RESULT_BYTES));
        (room, left) = (room.saturating_sub(text.len()), left - 1);
    }
}

/// Removes replies with their results, oldest first, and keeps what the user said in between.
fn drop_old_turns(messages: &mut Vec<Message>, target: usize) -> usize {
    let mut dropped = 0;
    while messages.len() > 3 && size(messages) > target {
        let removed: Vec<_> = messages.drain(1..3).collect();
        for message in removed {
            if let (Message::User(contents), Message::User(task)) = (message, &mut messages[0]) {
                let asked = |it: &Content| matches!(it, Content::Text(_) | Content::Image(_));
                task.extend(contents.into_iter().filter(asked));
            }
        }
        dropped += 1;
    }
    dropped
}

fn outputs(message: &mut Message) -> impl Iterator<Item = &mut String> {
    let contents = match message {
        Message::User(contents) => contents.as_mut_slice(),
        Message::Assistant(_) => &mut [],
    };
    contents.iter_mut().filter_map(|content| match content {
        Content::Result(result) => Some(&mut result.text),
        _ => None,
    })
}

/// Keeps the start and the end of a text that is longer than `limit` bytes.
pub(crate) fn cut_middle(text: &mut String, limit: usize) {
    if text.len() > limit {
        let keep = limit.saturating_sub(80) / 2;
        let cut = text.floor_char_boundary(keep)..text.ceil_char_boundary(text.len() - keep);
        let gap = format!("\n[{} bytes cut here. Ask for less at once.]\n", cut.len());
        text.replace_range(cut, &gap);
    }
}

/// Roughly the bytes that the model reads.
fn size(messages: &[Message]) -> usize {
    let unspoken = |message: &Message| match message {
        Message::User(_) => 0,
        Message::Assistant(reply) => {
            let sizes = reply.parts.iter().map(|part| match &part.block {
                Block::Call(call) => call.name.len() + weight(&call.input),
                Block::Reasoning(text) => text.len(),
                Block::Text(_) => 0,
            });
            sizes.sum()
        }
    };
    messages.iter().map(|it| it.texts().map(str::len).sum::<usize>() + unspoken(it)).sum()
}

fn weight(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().map(weight).sum(),
        Value::Object(fields) => fields.iter().map(|(key, it)| key.len() + 4 + weight(it)).sum(),
        _ => 4,
    }
}

fn words(text: &str) -> usize {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).count()
}
