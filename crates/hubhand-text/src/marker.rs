//! Hidden markers: HTML comments by which a later run recognises what an earlier one wrote.
//!
//! A marker's place is the run of marker lines that ends a body. Cleaned text holds no comment
//! outside code, so nothing that a model wrote can stand there. Who wrote the body is the caller's check.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::document::{Document, Kind};
use crate::html::Markup;
use crate::log::one_line;

/// An HTML comment outside code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HiddenComment<'b> {
    /// Where the whole comment lies in the body.
    pub span: Range<usize>,
    /// What is between `<!--` and `-->`, trimmed.
    pub text: &'b str,
}

impl<'b> HiddenComment<'b> {
    /// The value, if this reads `name: value`, `name:value` or just `name`.
    pub fn value(&self, name: &str) -> Option<&'b str> {
        let rest = self.text.strip_prefix(name)?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix(':').map(str::trim) }
    }
}

/// `<!-- name: value -->`, or `<!-- name -->` for an empty value.
/// The value is put on one line and its angle brackets become entities, so that it cannot end the comment.
pub fn marker(name: &str, value: &str) -> String {
    match one_line(value).replace('<', "&lt;").replace('>', "&gt;").as_str() {
        "" => format!("<!-- {name} -->"),
        value => format!("<!-- {name}: {value} -->"),
    }
}

/// The value of marker `name` among the marker lines that end `body`.
pub fn read_marker<'b>(body: &'b str, name: &str) -> Option<&'b str> {
    if !body.contains(name) {
        return None;
    }
    let mut end = body.len();
    (hidden_comments(body).into_iter().rev())
        .take_while(|comment| {
            let before = &body[..comment.span.start];
            let starts_line = before.is_empty() || before.ends_with('\n');
            let is_last = body[comment.span.end..end].trim().is_empty();
            end = comment.span.start;
            starts_line && is_last
        })
        .find_map(|comment| comment.value(name))
}

/// Every HTML comment outside code, in order: for markers whose place is inside the body.
pub fn hidden_comments(body: &str) -> Vec<HiddenComment<'_>> {
    if !body.contains("<!--") {
        return Vec::new();
    }
    (Document::parse(body).parts.into_iter())
        .filter(|part| matches!(part.kind, Kind::Markup(Markup::Comment)))
        .filter_map(|part| {
            let text = body[part.span.clone()].strip_prefix("<!--")?.strip_suffix("-->")?.trim();
            Some(HiddenComment { span: part.span, text })
        })
        .collect()
}

/// A marker that carries `state` as base64 JSON, under a format `version`.
pub fn state_marker<T: Serialize>(
    name: &str,
    version: u32,
    state: &T,
) -> serde_json::Result<String> {
    Ok(marker(name, &format!("v{version} {}", STANDARD.encode(serde_json::to_vec(state)?))))
}

/// The state that [`state_marker`] wrote. Missing, damaged or of another version, it is `None`.
pub fn read_state<T: DeserializeOwned>(body: &str, name: &str, version: u32) -> Option<T> {
    let encoded = read_marker(body, name)?.strip_prefix(&format!("v{version} "))?;
    serde_json::from_slice(&STANDARD.decode(encoded).ok()?).ok()
}
