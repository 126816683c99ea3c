//! Removes what a person reading the rendered page would not have seen.

use crate::document::{Document, Kind, Link, Part};
use crate::edit::{self, Edit};
use crate::html::Markup;
use crate::invisible;
use crate::prose::Prose;
use crate::quote::destination;
use crate::words::trim_blank_lines;

/// Honest text settles in two or three readings; only text built to regrow needs more.
pub(crate) const MOST_READINGS: usize = 24;

/// Markdown from GitHub as the model may read it: without comments, invisible characters, image
/// descriptions, link titles, tag attributes, or definitions that nothing uses.
///
/// Code is left alone, except for Unicode tag characters, which serve only to hide text.
pub fn for_model(text: &str) -> String {
    let mut text = readable(text);
    for _ in 0..MOST_READINGS {
        let document = Document::parse(&text);
        // All in one step: removing one hidden thing first could turn another into code.
        let edits: Vec<Edit> =
            document.parts.iter().flat_map(|part| unseen_by_reader(&text, part)).collect();
        if edits.is_empty() {
            break;
        }
        text = readable(&edit::apply(&text, edits));
    }
    trim_blank_lines(&text).to_owned()
}

/// The parser skips a byte-order mark and widens NUL, and either would shift its positions.
pub(crate) fn readable(text: &str) -> String {
    text.trim_start_matches(['\u{FEFF}', '\0']).replace('\0', "")
}

fn unseen_by_reader(source: &str, part: &Part<'_>) -> Vec<Edit> {
    let span = part.span.clone();
    match &part.kind {
        Kind::Markup(Markup::OpenComment) => vec![Edit::new(span.start..source.len(), "")],
        Kind::Markup(Markup::Other) => vec![Edit::remove(source, span)],
        Kind::Markup(Markup::Tag(tag)) => {
            let is_address =
                |name: &str, value: &str| matches!(name, "href" | "src") && !value.contains(' ');
            let plain = tag.restricted(&is_address).map(|plain| Edit::new(span.clone(), plain));
            plain.into_iter().chain(tag_characters(source, part)).collect()
        }
        Kind::Link(Link { image: true, url, label: Some(label), title, .. })
            if !label.is_empty() || !title.is_empty() =>
        {
            vec![Edit::new(span, format!("![]({})", destination(url)))]
        }
        Kind::Link(Link { image: false, label: Some(label), .. })
            if source[label.clone()].trim().is_empty() =>
        {
            vec![Edit::remove(source, span)]
        }
        Kind::Link(Link { label: Some(label), by_reference: false, url, title, .. })
            if !title.is_empty() =>
        {
            vec![Edit::new(label.end..span.end, format!("]({})", destination(url)))]
        }
        Kind::CodeBlock(after_language) if !source[after_language.clone()].trim().is_empty() => {
            vec![Edit::new(after_language.clone(), "")]
        }
        Kind::CodeBlock(_) | Kind::CodeSpan(_) | Kind::Link(_) => tag_characters(source, part),
        Kind::Definition(definition) if definition.title.is_empty() => tag_characters(source, part),
        _ => never_shown(source, part),
    }
}

/// The edits that text needs in both directions.
pub(crate) fn never_shown(source: &str, part: &Part<'_>) -> Vec<Edit> {
    let span = part.span.clone();
    match &part.kind {
        Kind::Markup(Markup::Comment) | Kind::Unrendered => vec![Edit::remove(source, span)],
        Kind::Definition(definition) if !definition.title.is_empty() => {
            vec![Edit::new(
                span,
                format!("[{}]: {}", definition.label, destination(&definition.url)),
            )]
        }
        _ => Prose::of(source, part).map_or_else(Vec::new, |prose| {
            invisible::spans(&prose.text)
                .into_iter()
                .map(|range| Edit::remove(source, prose.span(range)))
                .collect()
        }),
    }
}

fn tag_characters(source: &str, part: &Part<'_>) -> Vec<Edit> {
    let (text, start) = (&source[part.span.clone()], part.span.start);
    (invisible::spans(text).into_iter())
        .filter(|range| text[range.clone()].contains(invisible::is_tag))
        .map(|range| Edit::remove(source, start + range.start..start + range.end))
        .collect()
}
