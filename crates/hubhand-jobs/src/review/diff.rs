//! Reads a file's hunks, and shows them to a model with line numbers.

use hubhand_git::{FilePatch, Mode};
use hubhand_text::{clip, one_line};

/// Longer lines are data or minified code.
const LINE_BYTES: usize = 2000;

/// One line of a file's diff.
#[derive(Clone, Copy)]
pub(super) enum Row<'a> {
    /// The start of a hunk, with the nearest line above it that looks like a definition.
    Hunk(&'a str),
    Line {
        old: Option<usize>,
        new: Option<usize>,
        code: &'a str,
    },
}

pub(super) fn rows(hunks: &str) -> impl Iterator<Item = Row<'_>> {
    let (mut old, mut new) = (0, 0);
    hunks.lines().filter_map(move |line| {
        let (sign, code) = line.split_at_checked(1)?;
        if let Some((ranges, place)) =
            line.strip_prefix("@@ -").and_then(|rest| rest.split_once(" @@"))
        {
            let start = |range: &str| range.split(',').next()?.parse().ok();
            let (before, after) = ranges.split_once(" +")?;
            (old, new) = (start(before)?, start(after)?);
            return Some(Row::Hunk(place.trim()));
        }
        let take = |next: &mut usize, signs: [&str; 2]| {
            signs.contains(&sign).then(|| std::mem::replace(next, *next + 1))
        };
        let (old, new) = (take(&mut old, [" ", "-"]), take(&mut new, [" ", "+"]));
        old.or(new).map(|_| Row::Line { old, new, code: code.trim_start_matches('\u{feff}') })
    })
}

impl Row<'_> {
    pub(super) fn is_clipped(&self) -> bool {
        matches!(self, Self::Line { code, .. } if code.len() > LINE_BYTES)
    }

    /// Every line of code gets a margin, so that none can pass for a heading or a note.
    pub(super) fn shown(&self) -> String {
        let Self::Line { old, new, code } = *self else {
            return match *self {
                Self::Hunk(place) if !place.is_empty() => {
                    format!("[… somewhere after: {}]\n", one_line(place))
                }
                _ => "[…]\n".to_owned(),
            };
        };
        let margin = match (old, new) {
            (None, Some(new)) => format!("{new} +"),
            (_, Some(new)) => new.to_string(),
            (_, None) => "-".to_owned(),
        };
        let note = if self.is_clipped() {
            "\n[That line is cut here. read_file with limit=1 gives more.]"
        } else {
            ""
        };
        format!("{margin}\t{}{note}\n", clip(code, LINE_BYTES))
    }
}

/// The path, and whatever happened to the file beside edits.
pub(super) fn heading(file: &FilePatch) -> String {
    let kind = |mode| match mode {
        Mode::File => "file",
        Mode::Executable => "executable",
        Mode::Symlink => "symbolic link",
        Mode::Submodule => "submodule",
    };
    let event = match (file.before, file.after) {
        (_, None) => Some("deleted".to_owned()),
        (None, Some(mode)) => Some(format!("new {}", kind(mode))),
        (Some(before), Some(after)) => {
            (before != after).then(|| format!("{} to {}", kind(before), kind(after)))
        }
    };
    let renamed = file.renamed_from.as_ref().map(|path| format!("renamed from {}", one_line(path)));
    let notes = renamed.into_iter().chain(event).map(|note| format!(" ({note})"));
    format!("## {}{}", one_line(&file.path), notes.collect::<String>())
}

/// A note for a change of line endings, which rows do not show.
pub(super) fn line_endings(hunks: &str) -> &'static str {
    let has = |sign: char, is_crlf: bool| {
        let mut lines = hunks.split_inclusive('\n');
        lines.any(|line| line.starts_with(sign) && line.ends_with("\r\n") == is_crlf)
    };
    match (has('-', true), has('+', true)) {
        (false, true) if has('-', false) => {
            "[The added lines end in CRLF, the removed ones in LF.]\n"
        }
        (true, false) if has('+', false) => {
            "[The added lines end in LF, the removed ones in CRLF.]\n"
        }
        _ => "",
    }
}

/// Whether one hunk holds both of these lines of the new file.
pub(super) fn holds(hunks: &str, first: usize, last: usize) -> bool {
    let is = |row: &Row, line| matches!(row, Row::Line { new, .. } if *new == Some(line));
    let from_first = rows(hunks).skip_while(|row| !is(row, first));
    from_first.take_while(|row| !matches!(row, Row::Hunk(_))).any(|row| is(&row, last))
}

/// The old file's number for the place where the new one has `line`.
pub(super) fn old_number(hunks: &str, line: usize) -> usize {
    let both = |row| if let Row::Line { old, new, .. } = row { old.zip(new) } else { None };
    let nearest = rows(hunks).filter_map(both).min_by_key(|(_, new)| new.abs_diff(line));
    nearest.map_or(line, |(old, new)| (line + old).saturating_sub(new))
}

/// The old file's lines that the diff shows, by number.
pub(super) fn old_lines(hunks: &str) -> Vec<(usize, &str)> {
    let old = |row| if let Row::Line { old, code, .. } = row { Some((old?, code)) } else { None };
    rows(hunks).filter_map(old).collect()
}
