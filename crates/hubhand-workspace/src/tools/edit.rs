//! `edit_file`: replaces exact text and leaves every other byte as it was.

use std::collections::HashMap;
use std::io::Read;
use std::sync::PoisonError;

use hubhand_agent::ToolError;
use hubhand_text::shorten;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{feedback, write};
use crate::permissions::Operation;
use crate::place::Links;
use crate::workspace::Workspace;

pub(super) const DESCRIPTION: &str = "Replace exact text in a file. old_string must occur once, so include enough context, or set replace_all.";

const LARGEST_FILE: usize = 16 << 20;
const MOST_CANDIDATES: usize = 8;
const MOST_NEAR_LINES: usize = 30;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    #[serde(alias = "path")]
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

pub(super) fn run(workspace: &Workspace, input: Input) -> Result<String, ToolError> {
    let _editing = workspace.shared.editing.lock().unwrap_or_else(PoisonError::into_inner);
    // A failed match shows lines of the file, so editing needs the right to read as well.
    workspace.locate(&input.file_path, Operation::Read, Links::All)?;
    let place = workspace.locate(&input.file_path, Operation::Write, Links::All)?;
    let mut bytes = Vec::new();
    (place.open().and_then(|file| file.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes)))
        .map_err(|error| workspace.failure(&place, &error))?;
    if bytes.len() > LARGEST_FILE {
        return feedback(format!("`{}` is over 16 MB. Change it with a command.", place.shown()));
    }

    let (old, new) =
        (input.old_string.replace("\r\n", "\n"), input.new_string.replace("\r\n", "\n"));
    let view = View::new(&bytes);
    let starts = view.matches(&old, input.replace_all == Some(true))?;
    write::replace(workspace, &place, &view.replaced(&starts, &old, &new)?)?;
    Ok(match starts[..] {
        [start] => format!("Edited {} at line {}.", place.shown(), view.line_number(start)),
        _ => format!("Edited {} in {} places.", place.shown(), starts.len()),
    })
}

/// A file as `read_file` shows it, with the way back to its bytes.
struct View<'b> {
    bytes: &'b [u8],
    text: String,
    /// Offsets in `text` and in `bytes` from which the two run in step again.
    steps: Vec<(usize, usize)>,
}

impl<'b> View<'b> {
    fn new(bytes: &'b [u8]) -> Self {
        let (mut text, mut steps, mut at) = (String::with_capacity(bytes.len()), vec![(0, 0)], 0);
        for chunk in bytes.utf8_chunks() {
            for line in chunk.valid().split_inclusive("\r\n") {
                text += line.strip_suffix("\r\n").unwrap_or(line);
                text += if line.ends_with("\r\n") { "\n" } else { "" };
                at += line.len();
                steps.push((text.len(), at));
            }
            if !chunk.invalid().is_empty() {
                text.push(char::REPLACEMENT_CHARACTER);
                at += chunk.invalid().len();
                steps.push((text.len(), at));
            }
        }
        Self { bytes, text, steps }
    }

    fn byte_offset(&self, at: usize) -> usize {
        let (in_text, in_bytes) =
            self.steps[self.steps.partition_point(|(in_text, _)| *in_text <= at) - 1];
        in_bytes + at - in_text
    }

    fn line_number(&self, at: usize) -> usize {
        self.text[..at].matches('\n').count() + 1
    }

    fn matches(&self, old: &str, all: bool) -> Result<Vec<usize>, ToolError> {
        if old.is_empty() {
            return feedback("old_string is empty. Quote the text to replace, or use write_file.");
        }
        let mut starts: Vec<usize> = self.text.match_indices(old).map(|(at, _)| at).collect();
        let Some(&first) = starts.first() else {
            return feedback(format!(
                "old_string is not in the file, so nothing changed. {}",
                self.nearest(old)
            ));
        };
        if !all && starts.len() == 1 {
            // A second match may overlap the first.
            starts.extend(self.text.rfind(old).filter(|last| *last != first));
        }
        if all || starts.len() == 1 {
            return Ok(starts);
        }
        let candidates: String = (starts.iter().take(MOST_CANDIDATES))
            .map(|&at| {
                let line_start = self.text[..at].rfind('\n').map_or(0, |end| end + 1);
                let line = self.text[line_start..].lines().next().unwrap_or_default();
                format!("\n{}: {}", self.line_number(at), shorten(line, 200))
            })
            .collect();
        let count = starts.len();
        feedback(format!(
            "old_string occurs {count} times, so nothing changed. Add context or set replace_all. At lines:{candidates}"
        ))
    }

    fn replaced(&self, starts: &[usize], old: &str, new: &str) -> Result<Vec<u8>, ToolError> {
        if old == new {
            return feedback("old_string and new_string are the same, so nothing changed.");
        }
        // Context that both strings share is not rewritten, so its line endings and odd bytes stay.
        let before = shared_length(old.chars(), new.chars());
        let after = shared_length(old[before..].chars().rev(), new[before..].chars().rev());
        let inserted = &new[before..new.len() - after];
        if inserted.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(self.bytes).is_err() {
            return feedback(
                "The file is not UTF-8, and this would overwrite its \u{FFFD} bytes. Edit around them.",
            );
        }
        let (mut result, mut done) = (Vec::with_capacity(self.bytes.len() + new.len()), 0);
        for start in starts {
            let from = self.byte_offset(start + before);
            result.extend(&self.bytes[done..from]);
            match inserted.contains('\n') && self.has_crlf_near(from) {
                true => result.extend(inserted.replace('\n', "\r\n").bytes()),
                false => result.extend(inserted.bytes()),
            }
            done = self.byte_offset(start + old.len() - after);
        }
        result.extend(&self.bytes[done..]);
        Ok(result)
    }

    /// Whether the line at `offset` ends in CRLF or, if it has no ending, the line before it.
    fn has_crlf_near(&self, offset: usize) -> bool {
        let next = memchr::memchr(b'\n', &self.bytes[offset..]).map(|at| offset + at);
        next.or_else(|| memchr::memrchr(b'\n', self.bytes))
            .is_some_and(|end| self.bytes[..end].ends_with(b"\r"))
    }

    /// Shows the lines that `old` was most likely meant to be.
    fn nearest(&self, old: &str) -> String {
        let (lines, wanted): (Vec<&str>, Vec<&str>) =
            (self.text.lines().collect(), old.lines().collect());
        let Some(start) =
            start_by_equal_lines(&lines, &wanted).or_else(|| start_by_likeness(&lines, &wanted))
        else {
            return "Read the file again.".to_owned();
        };
        let near: Vec<_> = lines[start..]
            .iter()
            .take(wanted.len().min(MOST_NEAR_LINES))
            .map(|line| shorten(line, 300))
            .collect();
        format!("The closest text, from line {}:\n{}", start + 1, near.join("\n"))
    }
}

fn shared_length(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other)
        .take_while(|(one, other)| one == other)
        .map(|(shared, _)| shared.len_utf8())
        .sum()
}

/// The start at which most of `wanted` lines up with `lines`, indentation aside.
fn start_by_equal_lines(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let places: HashMap<&str, usize> =
        wanted.iter().enumerate().map(|(place, line)| (line.trim(), place)).collect();
    let mut scores = vec![0; lines.len()];
    for (number, line) in lines.iter().enumerate() {
        if let Some(place) = places.get(line.trim()) {
            scores[number.saturating_sub(*place)] += line.trim().len();
        }
    }
    // A lone brace lines up everywhere.
    scores
        .iter()
        .enumerate()
        .rev()
        .max_by_key(|(_, score)| **score)
        .filter(|(_, score)| **score > 3)
        .map(|(at, _)| at)
}

/// The start that puts the longest wanted line on the line most like it.
fn start_by_likeness(lines: &[&str], wanted: &[&str]) -> Option<usize> {
    let (place, longest) = wanted.iter().enumerate().max_by_key(|(_, line)| line.trim().len())?;
    let likeness = lines.iter().take(50_000).map(|line| strsim::sorensen_dice(line, longest));
    let (number, best) =
        likeness.enumerate().max_by(|(_, one), (_, other)| one.total_cmp(other))?;
    (best >= 0.5).then_some(number.saturating_sub(place))
}
