//! Words that make GitHub act: mentions, references, closing keywords and the agent's own triggers.
//! Those that policy does not allow are put in code, where they are inert.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::{Mentions, Sanitizer, links};
use crate::document::{Document, Kind, Link, is_escaped};
use crate::edit::{self, Edit};
use crate::html::Markup;
use crate::prose::Prose;
use crate::quote::code_span;
use crate::trigger::occurrences;

const KEYWORD: &str = r"(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)";

static MENTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:@[a-z0-9][\w-]*(?:/[a-z0-9][\w-]*)?)+"));
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:\b([\w.-]+/[\w.-]+)#|#|\bgh-)\d+\b"));
static KEYWORD_AT_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\b{KEYWORD}[*_:]*\s+[*_]*$")));
static CLOSING_IN_CODE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?:`|\b){KEYWORD}`?:?`? +`?(?:[\w.-]+/[\w.-]+)?#\d+(?:`|\b)"))
});

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?i-u){text}")).expect("a valid pattern")
}

pub(super) fn edits(rules: &Sanitizer, document: &Document<'_>) -> Vec<Edit> {
    let source = document.source;
    let has_loose_backtick = document
        .parts
        .iter()
        .any(|part| matches!(&part.kind, Kind::Text(Some(text)) if text.contains('`')));
    let mut names = Names::new(
        rules,
        source,
        if has_loose_backtick { Wrap::Tag } else { Wrap::BackticksOrTag },
    );
    let mut edits = Vec::new();
    let mut code_tag_end = None;
    for part in &document.parts {
        if code_tag_end == Some(part.span.start) && matches!(part.kind, Kind::Text(_)) {
            continue;
        }
        match &part.kind {
            Kind::Markup(Markup::Tag(tag)) if matches!(tag.name, "code" | "pre") && !tag.closes => {
                code_tag_end = Some(part.span.end);
            }
            Kind::Link(Link { url, label: None, .. }) => {
                if let Some((repository, number)) = issue_at(url)
                    && !names.keeps_reference(Some(&repository), part.span.start)
                {
                    edits.push(names.put_in_code(
                        part.span.clone(),
                        &format!("{repository}#{number}"),
                        false,
                    ));
                }
            }
            _ => {
                if let Some(prose) = Prose::of(source, part) {
                    edits.extend(names.in_prose(&prose, part.html_block.is_some()));
                }
            }
        }
    }
    edits
}

/// How a word is put in code.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wrap {
    /// For a title, which shows tags as text.
    Backticks,
    /// Backticks, unless they would touch others or stand in raw HTML.
    BackticksOrTag,
    /// `<code>`, for text with a loose backtick that would pair with one of ours.
    Tag,
}

/// One pass over a text, counting what it has let through.
pub(super) struct Names<'a> {
    rules: &'a Sanitizer,
    source: &'a str,
    wrap: Wrap,
    mentioned: Vec<String>,
    closings: usize,
}

impl<'a> Names<'a> {
    pub fn new(rules: &'a Sanitizer, source: &'a str, wrap: Wrap) -> Self {
        Self { rules, source, wrap, mentioned: Vec::new(), closings: 0 }
    }

    pub fn in_prose(&mut self, prose: &Prose, raw_html: bool) -> Vec<Edit> {
        let text = prose.text.as_str();
        let starts_word =
            |at: usize| !text[..at].ends_with(|character: char| character.is_ascii_alphanumeric());
        let mut inert: Vec<Range<usize>> =
            self.rules.triggers.iter().flat_map(|phrase| occurrences(text, phrase)).collect();
        if text.contains('@') {
            for found in MENTION.find_iter(text) {
                // In `a@b@c` the match starts inside a word, and so does every name in it.
                if starts_word(found.start()) && !self.keeps_mention(&found.as_str()[1..]) {
                    inert.push(found.range());
                } else if let Some(at) =
                    (found.start() + 1..found.end()).find(|&at| is_sign(text, at))
                {
                    inert.push(at..found.end());
                }
            }
        }
        if text.contains(['#', '-']) {
            for found in REFERENCE.captures_iter(text) {
                let (range, repository) =
                    (found.get_match().range(), found.get(1).map(|name| name.as_str()));
                if starts_word(range.start)
                    && !self.keeps_reference(repository, prose.span(range.clone()).start)
                {
                    let keyword = keyword_before(text, range.start)
                        .filter(|_| may_refer_to(self.rules, repository));
                    inert.push(keyword.unwrap_or(range.start)..range.end);
                }
            }
        }
        // Neighbours go into one span, since two would run their backticks together.
        edit::merged(inert)
            .into_iter()
            .map(|range| self.put_in_code(prose.span(range.clone()), &text[range], raw_html))
            .collect()
    }

    fn keeps_mention(&mut self, name: &str) -> bool {
        let Mentions::Only { names, max } = &self.rules.mentions else {
            return self.rules.mentions == Mentions::All;
        };
        let name = name.to_ascii_lowercase();
        let is_listed =
            names.iter().any(|listed| listed.trim_start_matches('@').eq_ignore_ascii_case(&name));
        if is_listed && self.mentioned.len() < *max && !self.mentioned.contains(&name) {
            self.mentioned.push(name.clone());
        }
        self.mentioned.contains(&name)
    }

    fn keeps_reference(&mut self, repository: Option<&str>, at: usize) -> bool {
        if !may_refer_to(self.rules, repository) {
            return false;
        }
        if keyword_before(self.source, at).is_none() {
            return true;
        }
        self.closings += 1;
        self.closings <= self.rules.max_closing_keywords
    }

    fn put_in_code(&self, span: Range<usize>, text: &str, raw_html: bool) -> Edit {
        let (before, after) = (&self.source[..span.start], &self.source[span.end..]);
        let (touches_before, touches_after) = (before.ends_with('`'), after.starts_with('`'));
        if self.wrap == Wrap::Backticks {
            let space = |touches| if touches { " " } else { "" };
            return Edit::new(
                span,
                format!("{}`{text}`{}", space(touches_before), space(touches_after)),
            );
        }
        let escape = if is_escaped(self.source, span.start) && !raw_html { "\\" } else { "" };
        let code = match raw_html || self.wrap == Wrap::Tag || touches_before || touches_after {
            true => format!("<code>{}</code>", text.replace('<', "&lt;")),
            false => code_span(text),
        };
        Edit::new(span, format!("{escape}{code}"))
    }
}

/// Whether the byte at `at` is an `@` that starts a name.
fn is_sign(text: &str, at: usize) -> bool {
    text.as_bytes()[at] == b'@' && !text.as_bytes()[at - 1].is_ascii_alphanumeric()
}

/// Where the closing keyword starts, if one comes just before `at`.
fn keyword_before(text: &str, at: usize) -> Option<usize> {
    const REACH: usize = 64;
    KEYWORD_AT_END
        .find_at(&text[..at], text.floor_char_boundary(at.saturating_sub(REACH)))
        .map(|found| found.start())
}

/// `None` is the current repository.
pub(super) fn may_refer_to(rules: &Sanitizer, repository: Option<&str>) -> bool {
    let Some(references) = &rules.references else { return true };
    let repository = repository.unwrap_or(&references.current).to_ascii_lowercase();
    references.allowed.iter().any(|allowed| {
        let allowed =
            if allowed.eq_ignore_ascii_case("repo") { &references.current } else { allowed };
        matches_stars(&allowed.to_ascii_lowercase(), &repository)
    })
}

fn matches_stars(pattern: &str, text: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(first).is_some_and(|text| {
        (0..=text.len()).any(|at| text.get(at..).is_some_and(|text| matches_stars(rest, text)))
    })
}

/// The repository and number, if `url` is the page of an issue, pull request or discussion.
pub(super) fn issue_at(url: &str) -> Option<(String, u64)> {
    let url = links::absolute(url)?;
    match url.path_segments()?.collect::<Vec<_>>()[..] {
        [owner, name, "issues" | "pull" | "discussions", number, ..] => {
            Some((format!("{owner}/{name}"), number.parse().ok()?))
        }
        _ => None,
    }
}

/// Takes the backticks off `` `Fixes #1` ``, `` `Fixes` #1 `` and `` Fixes `#1` ``.
pub(super) fn free_closing_keywords(document: &Document<'_>) -> Vec<Edit> {
    let phrases: Vec<Range<usize>> =
        CLOSING_IN_CODE.find_iter(document.source).map(|found| found.range()).collect();
    (document.parts.iter())
        .filter(|part| {
            phrases
                .iter()
                .any(|phrase| phrase.start <= part.span.start && part.span.end <= phrase.end)
        })
        .filter_map(|part| match &part.kind {
            Kind::CodeSpan(text) => Some(Edit::new(part.span.clone(), text)),
            _ => None,
        })
        .collect()
}
