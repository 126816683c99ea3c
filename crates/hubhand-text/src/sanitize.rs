//! Cleans text on its way to GitHub.
//!
//! Each step edits spans of the source, and the result is read again until no step has anything
//! left to change. What is posted has therefore been checked exactly as it stands.

mod links;
mod names;
mod tags;

use crate::document::{Document, Kind};
use crate::edit::{self, Edit};
use crate::hidden::{MOST_READINGS, readable};
use crate::log::one_line;
use crate::prose::Prose;
use crate::quote::code_block;
use crate::secrets::Secrets;
use crate::words::trim_blank_lines;

const GITHUB_DOMAINS: [&str; 6] = [
    "github.com",
    "github.io",
    "githubusercontent.com",
    "githubassets.com",
    "github.dev",
    "codespaces.new",
];

/// Where addresses of unlisted hosts may stay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Urls {
    /// In code, where they are not links.
    #[default]
    AllowedOrCodeRegion,
    /// Nowhere: code is changed too.
    AllowedOnly,
}

/// Who may be notified by an `@name`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Mentions {
    /// Nobody.
    #[default]
    None,
    /// Anybody.
    All,
    /// Only some.
    Only {
        /// Logins and `org/team` names, in any letter case.
        names: Vec<String>,
        /// How many different names may stay live in one text.
        max: usize,
    },
}

/// Which repositories' issues may be referred to, which leaves a trace on them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct References {
    /// The `owner/name` that a bare `#1` belongs to.
    pub current: String,
    /// `repo` for the current one, `owner/name`, or a pattern with `*`.
    pub allowed: Vec<String>,
}

/// The rules for text going to GitHub. The default notifies nobody and links only to GitHub.
#[derive(Clone, Debug)]
pub struct Sanitizer {
    /// Removed everywhere, code included.
    pub secrets: Secrets,
    /// Hosts that links and images may use, each with its subdomains. The default holds GitHub's own.
    pub allowed_domains: Vec<String>,
    /// Whether other addresses may stay in code.
    pub urls: Urls,
    /// Who may be notified.
    pub mentions: Mentions,
    /// `None` allows every reference.
    pub references: Option<References>,
    /// How many phrases like `Fixes #1` stay live.
    pub max_closing_keywords: usize,
    /// Whether to take phrases like `Fixes #1` out of backticks, so that they work.
    pub normalize_closing_keywords: bool,
    /// Phrases and slash commands that would start the agent again. They are put in code.
    pub triggers: Vec<String>,
}

impl Default for Sanitizer {
    fn default() -> Self {
        Self {
            secrets: Secrets::default(),
            allowed_domains: GITHUB_DOMAINS.map(str::to_owned).into(),
            urls: Urls::default(),
            mentions: Mentions::default(),
            references: None,
            max_closing_keywords: 10,
            normalize_closing_keywords: false,
            triggers: Vec::new(),
        }
    }
}

impl Sanitizer {
    /// A body or comment, safe to post and to append a footer to after a blank line.
    pub fn clean(&self, text: &str) -> String {
        let mut original = readable(text);
        if self.normalize_closing_keywords {
            original =
                edit::apply(&original, names::free_closing_keywords(&Document::parse(&original)));
        }
        // Text that will not settle is shown as code, where nothing is live.
        self.settle(&original).unwrap_or_else(|| {
            let block = code_block("text", &self.secrets.redact(&original));
            self.settle(&block).unwrap_or(block)
        })
    }

    /// A title: one line of plain text, in which GitHub formats only code spans.
    pub fn title(&self, text: &str) -> String {
        let mut title = self.label(text);
        if title.matches('`').count() % 2 == 1 {
            title = title.replace('`', "'");
        }
        for _ in 0..MOST_READINGS {
            let (mut edits, mut start) = (Vec::new(), 0);
            let mut names = names::Names::new(self, &title, names::Wrap::Backticks);
            for (number, piece) in title.split('`').enumerate() {
                let prose = Prose::plain(&title, start..start + piece.len());
                let in_code = number % 2 == 1;
                if !in_code || self.urls == Urls::AllowedOnly {
                    edits.extend(links::in_prose(self, &prose));
                }
                if !in_code {
                    edits.extend(names.in_prose(&prose, false));
                }
                start += piece.len() + 1;
            }
            if edits.is_empty() {
                break;
            }
            title = edit::apply(&title, edits);
        }
        title
    }

    /// A label or another short name that GitHub shows as plain text.
    pub fn label(&self, text: &str) -> String {
        self.secrets.redact(&one_line(text)).into_owned()
    }

    fn settle(&self, text: &str) -> Option<String> {
        let mut text = text.to_owned();
        for _ in 0..MOST_READINGS {
            let redacted = self.secrets.redact(&text);
            let document = Document::parse(&redacted);
            let edits = self.next_edits(&document);
            if edits.is_empty() && trim_blank_lines(&redacted) == text {
                return is_read_alike(&document).then_some(text);
            }
            text = match edits.is_empty() {
                true => readable(trim_blank_lines(&redacted)),
                false => readable(&edit::apply(&redacted, edits)),
            };
        }
        None
    }

    /// The edits of the first step that has any. Earlier steps change what counts as prose.
    fn next_edits(&self, document: &Document<'_>) -> Vec<Edit> {
        let end = document.source.len();
        if let Some(closer) = document.fence_closer() {
            return vec![Edit::new(end..end, closer)];
        }
        let steps = [tags::edits, links::edits, names::edits];
        steps
            .iter()
            .map(|step| step(self, document))
            .find(|edits| !edits.is_empty())
            .unwrap_or_default()
    }
}

/// Whether the prose that was checked is the prose that the parser would show.
fn is_read_alike(document: &Document<'_>) -> bool {
    document.parts.iter().all(|part| match &part.kind {
        Kind::Text(Some(parsed)) if parsed.contains(['@', '#', '/']) => {
            Prose::of(document.source, part).is_some_and(|prose| prose.text.trim() == parsed.trim())
        }
        _ => true,
    })
}
