//! A request in plain terms, whatever its format, and the rules that all providers share.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

/// What the model was sent.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The path and query.
    pub path: String,
    /// The headers, by lower-case name.
    pub headers: BTreeMap<String, String>,
    /// The JSON, as sent.
    pub body: Value,
    /// The model asked for.
    pub model: String,
    /// The system prompt.
    pub system: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The user's text before the model's first turn.
    pub first_message: String,
    /// The user's text after the model's last turn, without tool results.
    pub last_message: String,
    /// The results of the last turn's calls, in order.
    pub last_results: Vec<String>,
    /// The media type of each image.
    pub images: Vec<String>,
}

/// One element of a conversation. The formats differ only in how they group these.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Entry {
    System(String),
    User(String),
    Image { media_type: String, base64: String },
    Result { id: String, text: String },
    Said(String),
    Call { id: String, name: String },
    Reasoning { text: String, signature: String },
}

/// What a format's reader makes of a request.
#[derive(Default)]
pub(super) struct Reading {
    pub model: String,
    /// Names and schemas.
    pub tools: Vec<(String, Value)>,
    pub entries: Vec<Entry>,
}

/// Refuses the request with `message` unless `holds`.
pub(super) fn require(holds: bool, message: impl Into<String>) -> Result<(), String> {
    if holds { Ok(()) } else { Err(message.into()) }
}

/// Refuses a field that the provider does not know.
pub(super) fn only_fields(object: &Value, known: &str) -> Result<(), String> {
    let mut fields = object.as_object().into_iter().flatten().map(|(name, _)| name);
    let unknown = fields.find(|name| !known.split_whitespace().any(|it| it == *name));
    unknown.map_or(Ok(()), |name| Err(format!("{name}: extra inputs are not permitted")))
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

/// Content that is a string, or a list of parts with `text`.
pub(super) fn text_of(content: &Value) -> String {
    let parts = || items(content).iter().map(|part| string(&part["text"])).collect();
    content.as_str().map_or_else(parts, String::from)
}

impl Entry {
    pub fn is_from_model(&self) -> bool {
        matches!(self, Self::Said(_) | Self::Call { .. } | Self::Reasoning { .. })
    }

    /// An image given as a `data:` URL.
    pub fn image_url(url: &Value) -> Self {
        let url = string(url);
        let (head, base64) = url.split_once(";base64,").unwrap_or_default();
        Self::Image { media_type: head.trim_start_matches("data:").into(), base64: base64.into() }
    }
}

impl Reading {
    /// The entries in runs, the user's and the model's in turn.
    pub fn turns(&self) -> impl Iterator<Item = &[Entry]> {
        self.entries.chunk_by(|a, b| a.is_from_model() == b.is_from_model())
    }

    pub fn check(&self) -> Result<(), String> {
        require(!self.model.is_empty(), "model: field required")?;
        self.check_tools()?;
        let ends = [self.entries.first(), self.entries.last()];
        require(
            ends.iter().all(|entry| entry.is_some_and(|entry| !entry.is_from_model())),
            "messages must start and end with the user",
        )?;
        self.entries.iter().try_for_each(check_content)?;
        let mut open: Vec<&str> = Vec::new();
        for turn in self.turns() {
            for entry in turn {
                match entry {
                    Entry::Call { id, .. } => open.push(id),
                    Entry::Result { id, .. } => {
                        let at = open.iter().position(|call| call == id);
                        open.remove(at.ok_or(format!("the result for `{id}` answers no call"))?);
                    }
                    _ if entry.is_from_model() => {}
                    _ => require(open.is_empty(), "results must come straight after their calls")?,
                }
            }
            let answered = turn[0].is_from_model() || open.is_empty();
            require(answered, format!("calls without a result: {open:?}"))?;
        }
        Ok(())
    }

    fn check_tools(&self) -> Result<(), String> {
        let mut seen = BTreeSet::new();
        for (name, schema) in &self.tools {
            require(
                is_name(name),
                format!("tool name `{name}` must match ^[a-zA-Z0-9_-]{{1,64}}$"),
            )?;
            require(seen.insert(name), format!("tool names must be unique: `{name}`"))?;
            let combined = ["anyOf", "oneOf", "allOf"].iter().any(|key| schema.get(key).is_some());
            require(
                schema["type"] == "object" && !combined,
                format!("the schema of `{name}` must be a plain object at its top level"),
            )?;
        }
        Ok(())
    }

    pub fn describe(&self, request: &mut Request) {
        let users = |turn: Option<&[Entry]>| {
            let texts = turn.into_iter().flatten().filter_map(|entry| match entry {
                Entry::User(text) => Some(text.as_str()),
                _ => None,
            });
            texts.collect::<Vec<_>>().join("\n\n")
        };
        request.model = self.model.clone();
        request.tools = self.tools.iter().map(|(name, _)| name.clone()).collect();
        request.first_message = users(self.turns().next());
        request.last_message = users(self.turns().last());
        for entry in &self.entries {
            match entry {
                Entry::System(text) => request.system += text,
                Entry::Image { media_type, .. } => request.images.push(media_type.clone()),
                Entry::Result { text, .. } => request.last_results.push(text.clone()),
                Entry::User(_) => {}
                _ => request.last_results.clear(),
            }
        }
    }
}

fn check_content(entry: &Entry) -> Result<(), String> {
    match entry {
        Entry::User(text) | Entry::Said(text) | Entry::System(text) => {
            require(!text.trim().is_empty(), "text blocks must not be blank")
        }
        Entry::Call { id, name } => {
            require(is_name(id) && is_name(name), format!("illegal call `{id}` to `{name}`"))
        }
        Entry::Image { media_type, base64 } => {
            let signature: &[u8] = match media_type.as_str() {
                "image/png" => b"\x89PNG",
                "image/jpeg" => b"\xff\xd8",
                "image/gif" => b"GIF8",
                "image/webp" => b"RIFF",
                other => return Err(format!("unsupported image type `{other}`")),
            };
            let matches = BASE64_STANDARD.decode(base64).is_ok_and(|it| it.starts_with(signature));
            require(matches, format!("the image data is not {media_type}"))
        }
        Entry::Result { .. } | Entry::Reasoning { .. } => Ok(()),
    }
}

fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
