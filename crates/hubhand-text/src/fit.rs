//! Joins a body and its tail within GitHub's size limit.

use crate::document::{Document, Kind};

/// The most characters that GitHub takes in a comment or an issue's body.
pub const BODY_LIMIT: usize = 65_536;

/// The result of [`fit`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fitted {
    /// The text to post.
    pub text: String,
    /// Whether the body was cut, in which case the caller keeps the whole of it elsewhere.
    pub cut: bool,
}

/// Joins `body` and `tail` (footer and markers) with a blank line, in at most `limit` UTF-16 units.
///
/// A body that is too long is cut, what it leaves open is closed, and `notice` follows it.
/// The tail is never cut, so the limit must leave room for it.
pub fn fit(body: &str, tail: &str, limit: usize, notice: &str) -> Fitted {
    let document = Document::parse(body);
    let whole = join(&[&closed(&document), tail]);
    if length(&whole) <= limit {
        return Fitted { text: whole, cut: false };
    }
    let mut room = limit.saturating_sub(length(notice) + length(tail) + 4);
    loop {
        let kept = &body[..cut_point(&document, room)];
        let text = join(&[&closed(&Document::parse(kept)), notice, tail]);
        let excess = length(&text).saturating_sub(limit);
        if excess == 0 || kept.is_empty() {
            return Fitted { text, cut: true };
        }
        room = length(kept).saturating_sub(excess);
    }
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

fn join(pieces: &[&str]) -> String {
    pieces.iter().filter(|piece| !piece.is_empty()).copied().collect::<Vec<_>>().join("\n\n")
}

fn closed(document: &Document<'_>) -> String {
    let mut text = document.source.to_owned() + &document.fence_closer().unwrap_or_default();
    text.truncate(text.trim_end().len());
    for (_, tag) in document.unpaired_tags().iter().rev() {
        if !tag.closes
            && matches!(tag.name, "blockquote" | "code" | "details" | "pre" | "summary" | "table")
        {
            text += &format!("\n\n</{}>", tag.name);
        }
    }
    text
}

/// The end of the longest start that fits in `room` and means what it meant in the whole.
/// Half a code span would be live prose, and half a name or address would be another one.
fn cut_point(document: &Document<'_>, room: usize) -> usize {
    const LONGEST_WORD: usize = 200;
    let source = document.source;
    let mut used = 0;
    let overflows = |(_, character): &(usize, char)| {
        used += character.len_utf16();
        used > room
    };
    let Some((end, _)) = source.char_indices().find(overflows) else { return source.len() };
    let end = source[..end]
        .rfind(char::is_whitespace)
        .filter(|space| end - space <= LONGEST_WORD)
        .unwrap_or(end);
    (document.parts.iter())
        .filter(|part| !matches!(part.kind, Kind::Text(_) | Kind::CodeBlock(_)))
        .find(|part| part.span.start < end && end < part.span.end)
        .map_or(end, |part| part.span.start)
}
