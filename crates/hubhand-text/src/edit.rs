//! Changes to a text by byte span, so that everything else keeps its exact bytes.

use std::cmp::Reverse;
use std::ops::Range;

pub(crate) struct Edit {
    pub span: Range<usize>,
    text: String,
}

impl Edit {
    pub fn new(span: Range<usize>, text: impl Into<String>) -> Self {
        Self { span, text: text.into() }
    }

    /// Removes `span`, leaving a space where two code spans would otherwise run together.
    pub fn remove(source: &str, span: Range<usize>) -> Self {
        let joins_code = source[..span.start].ends_with('`') && source[span.end..].starts_with('`');
        Self::new(span, if joins_code { " " } else { "" })
    }
}

/// Of edits that overlap, only the outermost is made. Callers read the result again for the rest.
pub(crate) fn apply(source: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|edit| (edit.span.start, Reverse(edit.span.end)));
    let mut result = String::with_capacity(source.len());
    let mut done = 0;
    for edit in edits {
        if edit.span.start >= done {
            result.push_str(&source[done..edit.span.start]);
            result.push_str(&edit.text);
            done = edit.span.end;
        }
    }
    result + &source[done..]
}

/// `spans` in order, with those that touch or overlap joined.
pub(crate) fn merged(mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    spans
}
