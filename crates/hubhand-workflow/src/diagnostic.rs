//! Errors and warnings, each tied to a place in a file.

use std::fmt;
use std::sync::Arc;

use hubhand_text::{near_miss, shorten};
use serde::Serialize;

const SNIPPET_WIDTH: usize = 160;

/// A file's path in its repository, and its text with plain line ends.
#[derive(Debug)]
pub(crate) struct Source {
    pub path: String,
    pub text: String,
}

/// A line and column of a file, counted from 1.
#[derive(Debug, Clone)]
pub(crate) struct Place {
    pub source: Arc<Source>,
    pub line: usize,
    pub column: usize,
}

impl Place {
    pub fn at_offset(source: &Arc<Source>, offset: usize) -> Self {
        let before = &source.text[..offset];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        Self { source: source.clone(), line: before.matches('\n').count() + 1, column }
    }
}

/// One thing that is wrong with a file, or that its author should know.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    /// The file, which may be one that the workflow imports.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
    /// The cause and the fix.
    pub message: String,
    /// The line itself.
    pub snippet: String,
}

impl Diagnostic {
    pub(crate) fn new(place: &Place, message: impl Into<String>) -> Self {
        let line = place.source.text.lines().nth(place.line.saturating_sub(1)).unwrap_or_default();
        Self {
            file: place.source.path.clone(),
            line: place.line,
            column: place.column,
            message: message.into(),
            snippet: shorten(line, SNIPPET_WIDTH).into_owned(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column, message, snippet } = self;
        write!(out, "{file}:{line}:{column}: {message}")?;
        if snippet.trim().is_empty() {
            return Ok(());
        }
        write!(
            out,
            "\n{line:>5} | {snippet}\n      | {:>1$}",
            "^",
            (*column).clamp(1, SNIPPET_WIDTH)
        )
    }
}

/// All that was found in one workflow and its imports.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Findings {
    /// With any of these, the workflow neither compiles nor runs.
    pub errors: Vec<Diagnostic>,
    /// What works differently than the file may expect.
    pub warnings: Vec<Diagnostic>,
}

/// The near miss for `word`, or else the whole choice.
pub(crate) fn suggest<S: AsRef<str>>(word: &str, known: &[S]) -> String {
    let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    match near_miss(word, &known) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None if known.is_empty() => "remove it".to_owned(),
        None if known.len() > 16 => {
            "remove it, or see docs/workflow-files.md for what may stand here".to_owned()
        }
        None => format!("use one of: {}", known.join(", ")),
    }
}
