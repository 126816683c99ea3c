//! `grep`: ripgrep's searcher over the confined walk. Results are in path order however the work was shared.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::sync::{Mutex, PoisonError};

use grep_matcher::Matcher;
use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use hubhand_agent::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::list::NameFilter;
use super::{RESULT_BYTES, fitting};
use crate::permissions::Operation;
use crate::place::{Links, open_file};
use crate::workspace::Workspace;

pub(super) const DESCRIPTION: &str =
    "Search file contents by regex (`(?i)` ignores case). Skips ignored and binary files.";

/// A longer line is shown only around its match.
const LINE_BYTES: usize = 300;
/// A file with a longer line than this is searched only up to it.
const LONGEST_LINE: usize = 16 << 20;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Input {
    pattern: String,
    /// File or folder
    #[serde(alias = "file_path")]
    path: Option<String>,
    /// Only files like `*.rs`
    glob: Option<String>,
    /// Lines to show around each match
    context: Option<usize>,
    max_count: Option<usize>,
    output_mode: Option<Mode>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Content,
    FilesWithMatches,
    Count,
}

pub(super) fn run(workspace: &Workspace, input: Input) -> Result<String, ToolError> {
    let place = workspace.locate(&input.path.unwrap_or_default(), Operation::Read, Links::All)?;
    let failure = |error| workspace.failure(&place, &error);
    let filter = input
        .glob
        .filter(|glob| !glob.is_empty())
        .map(|glob| NameFilter::new(&glob, &place))
        .transpose()?;
    let (matcher, note) = matcher(&input.pattern)?;
    let search = Search {
        matcher,
        mode: input.output_mode.unwrap_or(Mode::Content),
        context: input.context.unwrap_or(0).min(50),
        most: input.max_count.filter(|most| *most > 0).unwrap_or(usize::MAX),
        found: Mutex::default(),
    };
    if place.is_folder {
        let walked = workspace.walk(&place, &|dir, items| {
            let mut searcher = None;
            for item in items {
                if item.kind.is_file()
                    && filter.as_ref().is_none_or(|filter| filter.accepts(&item.path))
                    && let Ok(file) = open_file(dir, &item.name)
                {
                    let searcher =
                        searcher.get_or_insert_with(|| search.searcher(BinaryDetection::quit(0)));
                    search.file(searcher, &file, &|| place.show(&item.path));
                }
            }
        });
        walked.map_err(failure)?;
    } else {
        search.file(
            &mut search.searcher(BinaryDetection::convert(0)),
            &place.open().map_err(failure)?,
            &|| place.shown(),
        );
    }
    Ok(note.to_owned() + &search.report())
}

/// A pattern such as `call(` is no regex, and can only have been meant as plain text.
fn matcher(pattern: &str) -> Result<(RegexMatcher, &'static str), ToolError> {
    let mut builder = RegexMatcherBuilder::new();
    builder.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    builder.build(pattern).map(|matcher| (matcher, "")).or_else(|error| {
        let invalid = || {
            ToolError::Feedback(format!("Invalid pattern: {error}. Matches lie within one line."))
        };
        if pattern.contains(['\\', '\n']) {
            return Err(invalid());
        }
        let plain = builder.fixed_strings(true).build(pattern).map_err(|_| invalid())?;
        Ok((plain, "[not a valid regex, so searched as plain text]\n"))
    })
}

struct Search {
    matcher: RegexMatcher,
    mode: Mode,
    context: usize,
    /// The most matching lines to show, or files in the other modes.
    most: usize,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    /// The first files by path, and no more of them than can be shown.
    first: BTreeMap<String, Vec<Row>>,
    bytes: usize,
    files: usize,
    matches: usize,
    unfinished_files: usize,
}

/// A line of the result. Headings and context do not count towards `max_count`.
struct Row {
    text: String,
    counts: bool,
}

fn size(rows: &[Row]) -> usize {
    rows.iter().map(|row| row.text.len()).sum()
}

impl Search {
    fn searcher(&self, binary: BinaryDetection) -> Searcher {
        let mut builder = SearcherBuilder::new();
        builder.binary_detection(binary).before_context(self.context).after_context(self.context);
        builder.heap_limit(Some(LONGEST_LINE)).build()
    }

    fn file(&self, searcher: &mut Searcher, file: &File, path: &dyn Fn() -> String) {
        let mut hits = Hits { search: self, rows: Vec::new(), bytes: 0, matches: 0 };
        let failed = searcher.search_file(&self.matcher, file, &mut hits).is_err();
        if hits.matches == 0 && !failed {
            return;
        }
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        found.unfinished_files += usize::from(failed);
        if hits.matches == 0 {
            return;
        }
        let heading =
            if self.mode == Mode::Count { format!("{}:{}", path(), hits.matches) } else { path() };
        hits.rows.insert(0, Row { text: heading, counts: self.mode != Mode::Content });
        found.files += 1;
        found.matches += hits.matches;
        found.bytes += size(&hits.rows);
        found.first.insert(path(), hits.rows);
        while let Some(last) = found.first.last_key_value().map(|(_, rows)| size(rows))
            && found.bytes - last > RESULT_BYTES
        {
            found.bytes -= last;
            found.first.pop_last();
        }
    }

    fn report(self) -> String {
        let found = self.found.into_inner().unwrap_or_else(PoisonError::into_inner);
        let mut rows = Vec::new();
        let mut counted = 0;
        for file_rows in found.first.values() {
            if counted >= self.most {
                break;
            }
            rows.extend(file_rows.iter().take_while(|row| {
                counted += usize::from(row.counts);
                counted <= self.most
            }));
        }
        let (mut text, fitted) = fitting(rows.iter().map(|row| row.text.clone()));
        let shown = rows[..fitted].iter().filter(|row| row.counts).count();
        let (total, what) = match self.mode {
            Mode::Content => (found.matches, format!("matches in {} files", found.files)),
            _ => (found.files, "files".to_owned()),
        };
        if total == 0 {
            text += "No matches.";
        } else if shown < total {
            text +=
                &format!("\n[{shown} of {total} {what} shown. Narrow the pattern, path or glob.]");
        }
        if found.unfinished_files > 0 {
            text += &format!(
                "\n[{} files could not be searched to their end.]",
                found.unfinished_files
            );
        }
        text
    }
}

/// The matches in one file.
struct Hits<'s> {
    search: &'s Search,
    rows: Vec<Row>,
    bytes: usize,
    matches: usize,
}

impl Hits<'_> {
    fn add(&mut self, number: Option<u64>, line: &[u8], is_match: bool) {
        if self.search.mode != Mode::Content || self.bytes > RESULT_BYTES {
            return;
        }
        let line = line.trim_ascii_end();
        let at = if line.len() > LINE_BYTES {
            self.search.matcher.find(line).ok().flatten()
        } else {
            None
        };
        let start = at.map_or(0, |found| found.start().saturating_sub(LINE_BYTES / 3));
        let end = line.len().min(start + LINE_BYTES);
        let dots = |cut| if cut { "…" } else { "" };
        let (separator, part) =
            (if is_match { ':' } else { '-' }, String::from_utf8_lossy(&line[start..end]));
        let text = format!(
            "{}{separator}{}{part}{}",
            number.unwrap_or(0),
            dots(start > 0),
            dots(end < line.len())
        );
        self.bytes += text.len();
        self.rows.push(Row { text, counts: is_match });
    }
}

impl Sink for Hits<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        self.matches += 1;
        self.add(found.line_number(), found.bytes(), true);
        Ok(self.search.mode != Mode::FilesWithMatches)
    }

    fn context(&mut self, _: &Searcher, near: &SinkContext<'_>) -> io::Result<bool> {
        self.add(near.line_number(), near.bytes(), false);
        Ok(true)
    }
}
