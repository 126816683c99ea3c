//! Finds the phrase that asks the agent for something, and the instruction that goes with it.

use std::ops::Range;

use crate::document::{Document, Kind};
use crate::hidden::{for_model, readable};
use crate::html::Markup;
use crate::words::trim_blank_lines;

/// The instruction in `text` if its author addresses `phrase`, in any letter case. A phrase in code,
/// a quote, a link, hidden text or a longer name does not count.
///
/// The instruction is what follows the phrase, or what precedes it when nothing follows, cleaned as by
/// [`for_model`]. It is empty when the phrase stands alone.
pub fn find_request(text: &str, phrase: &str) -> Option<String> {
    // Cleaning can join a phrase that its author broke up on purpose, so it must be there beforehand too.
    first_address(&readable(text), phrase)?;
    let text = for_model(text);
    let found = first_address(&text, phrase)?;

    let is_delimiter = |character| ".,!?;:)]}*_\"'，：、。".contains(character);
    let after = text[found.end..]
        .trim_start_matches(is_delimiter)
        .trim_start_matches([' ', '\t', '\u{A0}']);
    let instruction = match after
        .trim_matches(|character| is_delimiter(character) || character == ' ')
        .trim()
    {
        "" => text[..found.start].trim_end_matches(|character| "([{*_,: \t".contains(character)),
        _ => after,
    };
    Some(trim_blank_lines(instruction).trim_end().to_owned())
}

fn first_address(source: &str, phrase: &str) -> Option<Range<usize>> {
    occurrences(source, phrase).next()?;
    let mut quoting_tags = 0_usize;
    for part in Document::parse(source).parts {
        match part.kind {
            Kind::Markup(Markup::Tag(tag))
                if ["a", "blockquote", "code", "pre"]
                    .iter()
                    .any(|name| tag.name.eq_ignore_ascii_case(name)) =>
            {
                quoting_tags =
                    if tag.closes { quoting_tags.saturating_sub(1) } else { quoting_tags + 1 };
            }
            Kind::Text(_) if !part.quoted && quoting_tags == 0 => {
                if let Some(found) = occurrences(&source[part.span.clone()], phrase).next() {
                    return Some(part.span.start + found.start..part.span.start + found.end);
                }
            }
            _ => {}
        }
    }
    None
}

/// Each place where `phrase` stands in `text` as a whole word, in any letter case.
pub(crate) fn occurrences<'t>(
    text: &'t str,
    phrase: &'t str,
) -> impl Iterator<Item = Range<usize>> + 't {
    let phrase = phrase.trim();
    // Scripts without spaces put words right beside an ASCII name.
    let is_letter = move |character: char| {
        character.is_alphanumeric() && (character.is_ascii() || !phrase.is_ascii())
    };
    text.char_indices().filter(move |_| !phrase.is_empty()).filter_map(move |(start, _)| {
        let mut rest = text[start..].chars();
        if !phrase.chars().all(|wanted| {
            rest.next().is_some_and(|next| next.to_lowercase().eq(wanted.to_lowercase()))
        }) {
            return None;
        }
        let after = rest.as_str();
        let joined_before = text[..start]
            .ends_with(|character| is_letter(character) || "_/\\@".contains(character));
        let joined_after =
            after.strip_prefix(['-', '_', '/', '\'', '’']).unwrap_or(after).starts_with(is_letter);
        (!joined_before && !joined_after).then_some(start..text.len() - after.len())
    })
}
