//! Puts any string into Markdown so that it stays that string.

use crate::log::one_line;
use crate::sanitize::Sanitizer;

/// `text` as one code span, line breaks shown as spaces. In a table cell, also replace `|` with `\|`.
pub fn code_span(text: &str) -> String {
    let text = without_nul(text).replace("\r\n", " ").replace(['\r', '\n'], " ");
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let loses_spaces =
        text.starts_with(' ') && text.ends_with(' ') && !text.trim_matches(' ').is_empty();
    let pad = if text.is_empty() || text.starts_with('`') || text.ends_with('`') || loses_spaces {
        " "
    } else {
        ""
    };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// `text` as a fenced block that nothing in it can close. The result has no final line break.
pub fn code_block(language: &str, text: &str) -> String {
    let text = &without_nul(text);
    let fence = "`".repeat((longest_backtick_run(text) + 1).max(3));
    let language =
        language.replace(|character: char| character == '`' || character.is_whitespace(), "");
    let line_break = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{language}\n{text}{line_break}{fence}")
}

/// Cleaning drops NUL, which could join the backticks around one into a fence.
fn without_nul(text: &str) -> String {
    text.replace('\0', "\u{FFFD}")
}

/// `text` as one line of plain words, fit for a list item, a table cell or a link's text.
/// It has no formatting, notifies nobody and links to no host but GitHub's.
pub fn literal(text: &str) -> String {
    Sanitizer::default().clean(&escape(&one_line(text)))
}

/// Escapes Markdown syntax in one line of text.
pub(crate) fn escape(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    let digits =
        line.len() - line.trim_start_matches(|character: char| character.is_ascii_digit()).len();
    for (at, character) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + character.len_utf8()..]);
        let is_syntax = match character {
            '\\' | '`' | '*' | '[' | ']' | '<' | '|' | '~' | '$' => true,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '&' => after.contains(';'),
            '#' | '>' | '-' | '+' | '=' => at == 0,
            '.' | ')' => at == digits && at > 0 && (after.is_empty() || after.starts_with(' ')),
            _ => false,
        };
        if is_syntax {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// `url` as it is written between a link's parentheses.
pub(crate) fn destination(url: &str) -> String {
    let is_plain = |character: char| !character.is_whitespace() && !"()<>\\".contains(character);
    match !url.is_empty() && url.chars().all(is_plain) {
        true => url.to_owned(),
        false => comrak::escape_commonmark_link_destination(url),
    }
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|character| character != '`').map(str::len).max().unwrap_or(0)
}
