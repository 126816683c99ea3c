//! A run of prose as it is shown, entities and escapes decoded, with the way back to the source.

use std::ops::Range;

use comrak::Arena;

use crate::document::{self, Kind, Part};

pub(crate) struct Prose {
    pub text: String,
    /// The source offset of each byte of `text`, and of its end.
    offsets: Vec<usize>,
}

impl Prose {
    /// The prose of `part`, if it is text.
    pub fn of(source: &str, part: &Part<'_>) -> Option<Self> {
        let Kind::Text(parsed) = &part.kind else { return None };
        let mut prose = Self { text: String::new(), offsets: Vec::new() };
        let mut at = part.span.start;
        while let Some(first) = source[at..part.span.end].chars().next() {
            let rest = &source[at..part.span.end];
            let is_escape =
                first == '\\' && rest[1..].starts_with(|next: char| next.is_ascii_punctuation());
            let length = if is_escape && parsed.is_some() {
                prose.text.push_str(&rest[1..2]);
                2
            } else if let Some((length, decoded)) = entity(rest, parsed.is_none()) {
                prose.text.push_str(&decoded);
                length
            } else {
                prose.text.push(first);
                first.len_utf8()
            };
            prose.offsets.resize(prose.text.len(), at);
            at += length;
        }
        prose.offsets.push(at);
        Some(prose)
    }

    /// Text that has no entities or escapes.
    pub fn plain(source: &str, span: Range<usize>) -> Self {
        Self { text: source[span.clone()].to_owned(), offsets: (span.start..=span.end).collect() }
    }

    /// Where a range of `text` lies in the source.
    pub fn span(&self, range: Range<usize>) -> Range<usize> {
        self.offsets[range.start]..self.offsets[range.end]
    }
}

/// The length and meaning of the entity that `text` starts with. In raw HTML a numeric one needs no semicolon.
fn entity(text: &str, raw_html: bool) -> Option<(usize, String)> {
    let name = text.strip_prefix('&')?;
    if raw_html && let Some(number) = name.strip_prefix('#') {
        let (digits, radix) =
            number.strip_prefix(['x', 'X']).map_or((number, 10), |digits| (digits, 16));
        let rest = digits.trim_start_matches(|digit: char| digit.is_digit(radix));
        let code = u32::from_str_radix(&digits[..digits.len() - rest.len()], radix).ok()?;
        let length = text.len() - rest.strip_prefix(';').unwrap_or(rest).len();
        return Some((length, char::from_u32(code)?.to_string()));
    }
    let rest = name.trim_start_matches(|character: char| {
        character.is_ascii_alphanumeric() || character == '#'
    });
    let written = &text[..text.len() - rest.strip_prefix(';')?.len()];
    // The parser keeps its table of names private, so it is asked to read the entity alone.
    let arena = Arena::new();
    let paragraph = comrak::parse_document(&arena, &format!("x{written}x"), &document::options())
        .first_child()?;
    let shown = paragraph.first_child()?.data().value.text()?.to_string();
    let decoded = shown.strip_prefix('x')?.strip_suffix('x')?;
    (decoded != written).then(|| (written.len(), decoded.to_owned()))
}
