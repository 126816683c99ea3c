//! Raw HTML and hidden text: harmless tags stay, comments go, and the rest is shown as text.

use std::collections::HashSet;

use super::{Sanitizer, links};
use crate::document::{Document, Kind, Part};
use crate::edit::Edit;
use crate::hidden::never_shown;
use crate::html::{Markup, Tag};

/// Lower case only, so that the `<S>` of a generic type is not taken for a tag.
#[rustfmt::skip]
const TAGS: &[&str] = &[
    "a", "abbr", "b", "blockquote", "br", "code", "dd", "del", "details", "div", "dl", "dt", "em", "h1", "h2", "h3",
    "h4", "h5", "h6", "hr", "i", "img", "ins", "kbd", "li", "mark", "ol", "p", "pre", "s", "span", "strong", "sub",
    "summary", "sup", "table", "tbody", "td", "th", "thead", "tr", "ul",
];
const PLAIN_ATTRIBUTES: &[&str] =
    &["align", "alt", "colspan", "height", "open", "rowspan", "start", "width"];

pub(super) fn edits(rules: &Sanitizer, document: &Document<'_>) -> Vec<Edit> {
    let source = document.source;
    let unpaired: HashSet<usize> =
        document.unpaired_tags().iter().map(|(part, _)| part.span.start).collect();
    let mut edits = Vec::new();
    let mut dissolved_block = None;
    for part in &document.parts {
        // Without its first tag a block is Markdown again, and may hold code.
        if part.html_block.is_some() && part.html_block == dissolved_block {
            continue;
        }
        match &part.kind {
            Kind::Markup(Markup::Tag(tag))
                if TAGS.contains(&tag.name) && !unpaired.contains(&part.span.start) =>
            {
                edits.extend(restrict(rules, part, tag));
            }
            Kind::Markup(markup) => {
                let opens_block = part
                    .html_block
                    .is_some_and(|start| source[start..part.span.start].trim().is_empty());
                match markup {
                    Markup::Comment => edits.extend(never_shown(source, part)),
                    _ => edits.push(show(source, part, opens_block)),
                }
                if opens_block {
                    dissolved_block = part.html_block;
                }
            }
            _ => edits.extend(never_shown(source, part)),
        }
    }
    edits
}

fn restrict(rules: &Sanitizer, part: &Part<'_>, tag: &Tag<'_>) -> Option<Edit> {
    let attributes = tag.attributes();
    let refused =
        attributes.iter().find(|(name, url)| *name == "src" && !links::is_allowed(rules, url));
    let replacement = match refused {
        Some((_, url)) if tag.name == "img" => links::redacted(url),
        _ => tag.restricted(&|name, value| match (tag.name, name) {
            ("a", "href") | ("img", "src") => links::is_allowed(rules, value),
            _ => PLAIN_ATTRIBUTES.contains(&name),
        })?,
    };
    Some(Edit::new(part.span.clone(), replacement))
}

/// Escapes the `<` that `part` starts with.
fn show(source: &str, part: &Part<'_>, opens_block: bool) -> Edit {
    let start = part.span.start;
    let word = source[..start].rsplit([' ', '\t', '\r', '\n', '<']).next().unwrap_or_default();
    let escaped = if part.html_block.is_some() && !opens_block {
        "&lt;"
    } else if word.contains("://") || word.contains("www.") {
        // Only a `<` ends an address, and an escape would become part of it.
        "<span>&lt;</span>"
    } else {
        "\\<"
    };
    Edit::new(start..start + 1, escaped)
}
