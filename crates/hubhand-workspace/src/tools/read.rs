//! `read_file`: a page of a text file, in bounded memory whatever the file's size.

use std::io::{self, BufRead, BufReader, Read};

use hubhand_agent::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::feedback;
use crate::journal::Entry;
use crate::permissions::Operation;
use crate::place::Links;
use crate::workspace::Workspace;

pub(super) const DESCRIPTION: &str =
    "Read a text file, up to 32 KB at a time. Paths in all tools are relative to the checkout.";

const PAGE_BYTES: usize = 32_000;
/// Longer lines are clipped, unless one is asked for alone.
const LINE_BYTES: usize = 2000;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    #[serde(alias = "path")]
    file_path: String,
    /// Lines to skip
    offset: Option<usize>,
    /// Most lines to return
    limit: Option<usize>,
}

pub(super) fn run(workspace: &Workspace, input: Input) -> Result<String, ToolError> {
    let place = workspace.locate(&input.file_path, Operation::Read, Links::All)?;
    let failure = |error| workspace.failure(&place, &error);
    let mut reader: Box<dyn BufRead> = match workspace.shared.virtual_files.get(&place.shown()) {
        Some(content) => Box::new(content.as_bytes()),
        None => Box::new(BufReader::with_capacity(1 << 16, place.open().map_err(failure)?)),
    };
    let (path, offset) = (place.shown(), input.offset.unwrap_or(0));
    if reader.fill_buf().map_err(failure)?.contains(&0) {
        return feedback(format!("`{path}` is binary or UTF-16, not plain text."));
    }
    let limit = input.limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
    let page = Page::read(&mut reader, offset, limit, workspace.read_only).map_err(failure)?;
    let (last, total_lines) = (offset + page.lines, page.total_lines);
    if total_lines == 0 {
        return Ok("[empty file]".to_owned());
    }
    if page.lines == 0 {
        return feedback(format!("`{path}` has only {total_lines} lines. Give a smaller offset."));
    }
    workspace.shared.journal.add(Entry::Read { path, lines: offset + 1..=last, total_lines });

    let mut text = page.text;
    if page.lines < total_lines {
        let more = if last < total_lines {
            format!("; continue with offset={last}")
        } else {
            String::new()
        };
        text += if text.ends_with('\n') { "" } else { "\n" };
        text += &format!("[lines {}-{last} of {total_lines}{more}]", offset + 1);
    }
    Ok(text)
}

struct Page {
    text: String,
    lines: usize,
    total_lines: usize,
}

impl Page {
    fn read(
        reader: &mut dyn BufRead,
        offset: usize,
        limit: usize,
        numbered: bool,
    ) -> io::Result<Self> {
        let skipped = skip_lines(reader, offset)?;
        let line_bytes = if limit == 1 { PAGE_BYTES } else { LINE_BYTES };
        let (mut text, mut lines, mut bytes) = (String::new(), 0, Vec::new());
        while lines < limit && text.len() < PAGE_BYTES {
            bytes.clear();
            if (&mut *reader).take(line_bytes as u64).read_until(b'\n', &mut bytes)? == 0 {
                break;
            }
            lines += 1;
            if numbered {
                text += &format!("{}\t", skipped + lines);
            }
            let unread = if bytes.ends_with(b"\n") { 0 } else { reader.skip_until(b'\n')? };
            let line = String::from_utf8_lossy(&bytes);
            let line =
                if skipped + lines == 1 { line.trim_start_matches('\u{FEFF}') } else { &line };
            text += line.trim_end_matches(['\r', '\n']);
            if unread > 1 {
                let more = if limit == 1 { "" } else { "; read this line with limit=1" };
                text += &format!("[{unread} more bytes{more}]");
            }
            text += if unread > 0 || line.ends_with('\n') { "\n" } else { "" };
        }
        Ok(Self { text, lines, total_lines: skipped + lines + skip_lines(reader, usize::MAX)? })
    }
}

/// Returns how many lines there were to skip.
fn skip_lines(reader: &mut dyn BufRead, most: usize) -> io::Result<usize> {
    let (mut skipped, mut inside_line) = (0, false);
    while skipped < most {
        let buffer = reader.fill_buf()?;
        let Some(last) = buffer.last() else { return Ok(skipped + usize::from(inside_line)) };
        inside_line = *last != b'\n';
        let ends = memchr::memchr_iter(b'\n', buffer);
        let (count, wanted) = (ends.clone().count(), most - skipped);
        let length = match count < wanted {
            true => buffer.len(),
            false => ends.take(wanted).last().map_or(0, |at| at + 1),
        };
        skipped += count.min(wanted);
        reader.consume(length);
    }
    Ok(skipped)
}
