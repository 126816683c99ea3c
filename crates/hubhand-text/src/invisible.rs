//! Characters that a reader cannot see, told apart from those that emoji and some scripts need.

use std::borrow::Cow;
use std::ops::Range;

use crate::edit::{self, Edit};

const BLACK_FLAG: char = '\u{1F3F4}';
/// The only flags made of tag characters: England, Scotland and Wales.
const FLAG_TAGS: [&str; 3] = [
    "\u{E0067}\u{E0062}\u{E0065}\u{E006E}\u{E0067}\u{E007F}",
    "\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}",
    "\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}",
];

/// Tag characters mirror ASCII, so a model reads them while a person sees nothing.
pub(crate) fn is_tag(character: char) -> bool {
    matches!(character, '\u{E0000}'..='\u{E007F}')
}

fn is_joiner(character: char) -> bool {
    matches!(character, '\u{200C}'..='\u{200F}' | '\u{061C}')
}

fn is_selector(character: char) -> bool {
    matches!(character, '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}')
}

fn is_never_shown(character: char) -> bool {
    (character.is_control() && !matches!(character, '\t' | '\n' | '\r'))
        || is_tag(character)
        || matches!(character,
            '\u{AD}' | '\u{34F}' | '\u{115F}' | '\u{1160}' | '\u{200B}' | '\u{202A}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{3164}' | '\u{FEFF}' | '\u{FFA0}' | '\u{FFF9}'..='\u{FFFB}'
            | '\u{1D173}'..='\u{1D17A}')
}

/// The runs of invisible characters and terminal escape sequences in `text`.
pub(crate) fn spans(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    let (mut at, mut previous) = (0, ' ');
    while let Some(character) = text[at..].chars().next() {
        let mut end = at + character.len_utf8();
        let hidden = match character {
            ' '..='~' => false,
            '\x1b' => {
                end = at + escape_length(&text[at..]);
                true
            }
            BLACK_FLAG => {
                end += FLAG_TAGS
                    .iter()
                    .find(|tags| text[end..].starts_with(**tags))
                    .map_or(0, |tags| tags.len());
                false
            }
            _ if is_joiner(character) => previous.is_ascii() || is_joiner(previous),
            _ if is_selector(character) => {
                let is_keycap = text[end..].starts_with('\u{20E3}');
                !is_keycap && (previous.is_ascii() || is_joiner(previous) || is_selector(previous))
            }
            _ => is_never_shown(character),
        };
        match spans.last_mut() {
            _ if !hidden => previous = character,
            Some(last) if last.end == at => last.end = end,
            _ => spans.push(at..end),
        }
        at = end;
    }
    spans
}

/// The length of the terminal escape sequence that `text` starts with. It never passes a line's end.
fn escape_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let ends_after = |from: usize, within: fn(&u8) -> bool| {
        let last = from + bytes[from..].iter().take_while(|byte| within(byte)).count();
        last + usize::from(matches!(bytes.get(last), Some(0x30..=0x7e)))
    };
    match bytes.get(1) {
        Some(b'[') => ends_after(2, |byte| (0x20..=0x3f).contains(byte)),
        Some(b']') => match memchr::memchr3(0x07, 0x1b, b'\n', &bytes[2..])
            .map(|at| (at + 2, bytes[at + 2]))
        {
            Some((at, 0x07)) => at + 1,
            Some((at, 0x1b)) => at,
            _ => 2,
        },
        _ => ends_after(1, |byte| (0x21..=0x2f).contains(byte)),
    }
}

/// `text` without anything invisible.
pub(crate) fn strip(text: &str) -> String {
    edit::apply(text, spans(text).into_iter().map(|span| Edit::new(span, "")).collect())
}

/// `text` with everything invisible spelt out, as in `\u{200b}`, for a person who must see all of it.
pub fn reveal(text: &str) -> String {
    let spelt =
        |span: Range<usize>| Edit::new(span.clone(), text[span].escape_default().to_string());
    edit::apply(text, spans(text).into_iter().map(spelt).collect())
}

/// `text` without terminal escape sequences, such as colours.
pub(crate) fn strip_escapes(text: &str) -> Cow<'_, str> {
    let edits: Vec<Edit> = text
        .match_indices('\x1b')
        .map(|(at, _)| Edit::new(at..at + escape_length(&text[at..]), ""))
        .collect();
    if edits.is_empty() { text.into() } else { edit::apply(text, edits).into() }
}
