//! Small helpers for messages: clipping and suggestions.

use std::borrow::Cow;

/// The longest start of `text` that fits in `max_bytes` and ends between characters.
pub fn clip(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// `text` in at most `max_chars` characters, the last of them `…` if any were dropped.
pub fn shorten(text: &str, max_chars: usize) -> Cow<'_, str> {
    if text.chars().nth(max_chars).is_none() {
        return text.into();
    }
    text.chars().take(max_chars.saturating_sub(1)).chain((max_chars > 0).then_some('…')).collect()
}

/// The candidate that `word` is most likely a slip for. Letter case and `-` against `_` do not count.
pub fn near_miss<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let word = folded(word);
    candidates
        .into_iter()
        .filter_map(|candidate| Some((slip_size(&word, &folded(candidate.as_ref()))?, candidate)))
        .min_by_key(|(size, _)| *size)
        .map(|(_, candidate)| candidate)
}

fn folded(word: &str) -> String {
    word.trim().to_lowercase().replace(['-', '_', ' '], "")
}

fn slip_size(word: &str, candidate: &str) -> Option<usize> {
    let (shorter, longer) = (word.len().min(candidate.len()), word.len().max(candidate.len()));
    if longer > 3 * shorter {
        return None;
    }
    let distance = strsim::osa_distance(word, candidate);
    let is_part = shorter >= 4 && (candidate.contains(word) || word.contains(candidate));
    (distance <= longer / 3 || is_part).then_some(distance)
}

/// Drops blank lines at both ends and keeps the first line's indentation, which can make it code.
pub(crate) fn trim_blank_lines(text: &str) -> &str {
    const BLANK: [char; 4] = [' ', '\t', '\r', '\n'];
    let first = text.len() - text.trim_start_matches(BLANK).len();
    let last = text.trim_end_matches(BLANK).len();
    if first >= last {
        return "";
    }
    let start = text[..first].rfind(['\r', '\n']).map_or(0, |at| at + 1);
    let end = text[last..].find(['\r', '\n']).map_or(text.len(), |at| last + at);
    &text[start..end]
}
