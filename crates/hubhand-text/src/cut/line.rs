//! One line of long output: held in bounded space, and judged for errors and for likeness to its neighbours.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};

use crate::invisible::strip_escapes;

/// A longer line keeps this many bytes from each end.
const EDGE_BYTES: usize = 400;

#[rustfmt::skip]
const ERROR_WORDS: &[&str] = &[
    "error", "Error", "ERROR", "ERR!", "fail", "Fail", "FAIL", "fatal", "Fatal", "FATAL", "panic", "Exception",
    "Traceback", "not ok", "undefined reference", "Segmentation fault", "timed out", "denied", "not found", "✗", "✕",
    "✖", "●",
];

static ERROR_WORD: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .kind(Some(AhoCorasickKind::ContiguousNFA))
        .build(ERROR_WORDS)
        .expect("a few short patterns are within the searcher's limits")
});

/// The offset of the next word that may report an error, or `usize::MAX`.
pub(super) fn next_error_word(bytes: &[u8], from: usize) -> usize {
    ERROR_WORD.find(Input::new(bytes).range(from..)).map_or(usize::MAX, |found| found.start())
}

#[derive(Clone, Default)]
pub(super) struct Line {
    pub number: usize,
    pub is_error: bool,
    bytes: Vec<u8>,
    /// How many bytes are missing after the first `EDGE_BYTES`.
    dropped: usize,
}

impl Line {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// An empty line that reuses this one's memory.
    pub fn emptied(mut self) -> Self {
        self.bytes.clear();
        Self { bytes: self.bytes, ..Self::default() }
    }

    pub fn extend(&mut self, more: &[u8]) {
        for piece in more.chunks(16 * EDGE_BYTES) {
            self.bytes.extend_from_slice(piece);
            if self.bytes.len() > 2 * EDGE_BYTES {
                self.dropped += self.bytes.drain(EDGE_BYTES..self.bytes.len() - EDGE_BYTES).len();
            }
        }
    }

    pub fn text(&self) -> String {
        let text = if self.dropped == 0 {
            String::from_utf8_lossy(&self.bytes).into_owned()
        } else {
            // Words are dropped whole where possible: the secret filter would not know half a token.
            let (start, end) = self.bytes.split_at(EDGE_BYTES);
            let is_break = |byte: &u8| {
                byte.is_ascii() && !byte.is_ascii_alphanumeric() && !b"_-+/".contains(byte)
            };
            let start = &start[..start.iter().rposition(is_break).map_or(start.len(), |at| at + 1)];
            let end = &end[end.iter().position(is_break).unwrap_or(0)..];
            let missing = self.dropped + self.bytes.len() - start.len() - end.len();
            format!(
                "{}[{missing} bytes cut]{}",
                String::from_utf8_lossy(start),
                String::from_utf8_lossy(end)
            )
        };
        // A progress bar redraws its line, and only the last drawing counts.
        strip_escapes(text.trim_end().rsplit('\r').next().unwrap_or_default()).into_owned()
    }

    pub fn reports_error(&self) -> bool {
        let text = String::from_utf8_lossy(&self.bytes);
        let text = strip_escapes(&text);
        !reports_success(&text)
            && ERROR_WORD.find_iter(text.as_ref()).any(|found| {
                let (before, after) = (&text[..found.start()], &text[found.end()..]);
                let word_end = after.trim_start_matches(|next: char| next.is_ascii_lowercase());
                let starts_lower =
                    text[found.start()..].starts_with(|first: char| first.is_ascii_lowercase());
                let in_name = before.ends_with(['_', '/', '-'])
                    || (starts_lower
                        && before.ends_with(|last: char| last.is_ascii_alphanumeric()))
                    || word_end.starts_with(['_', '/', '-'])
                    || word_end
                        .strip_prefix('.')
                        .is_some_and(|rest| rest.starts_with(char::is_alphabetic));
                let counts_none = before == "0 " || before.ends_with(" 0 ");
                !in_name && !counts_none
            })
    }
}

fn reports_success(text: &str) -> bool {
    let text = text.trim();
    text.ends_with("... ok")
        || text.contains(" PASSED")
        || ["ok ", "PASS ", "--- PASS", "=== RUN", "✓", "✔"]
            .iter()
            .any(|start| text.starts_with(start))
}

/// Lines with the same likeness say the same kind of thing. Errors are alike only when equal.
pub(super) fn likeness(text: &str, is_error: bool) -> String {
    if is_error {
        return text.to_owned();
    }
    if reports_success(text) {
        return "passed".to_owned();
    }
    let mut words = text.split_whitespace();
    let ends = [words.next(), words.next_back()].map(Option::unwrap_or_default).join(" ");
    ends.replace(|character: char| character.is_ascii_digit(), "")
}
