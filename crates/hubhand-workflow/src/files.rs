//! Where a workflow and its imports are read from, and how a file splits into front matter and body.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hubhand_text::hidden_comments;
use serde_json::Value;

use crate::diagnostic::{Diagnostic, Place, Source};
use crate::node::{Kind, Node};

/// The largest workflow file, import or include.
pub const MAX_FILE_BYTES: usize = 1 << 20;

/// A repository's files.
pub trait Files {
    /// The bytes at a path from the repository's top, or `None` if no file is there.
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String>;
}

/// A repository on disk.
#[derive(Debug, Clone)]
pub struct Folder(pub PathBuf);

impl Folder {
    /// The repository that `file` is in, and the file's path in it. Outside any, the file's own folder stands in.
    pub fn around(file: &Path) -> std::io::Result<(Self, String)> {
        let file = std::path::absolute(file)?;
        let folder = file.parent().unwrap_or(&file).canonicalize()?;
        let is_top =
            |top: &&Path| top.join(".git").exists() || folder.starts_with(top.join(".github"));
        let top = folder.ancestors().find(is_top).unwrap_or(&folder);
        let path =
            folder.strip_prefix(top).unwrap_or(&folder).join(file.file_name().unwrap_or_default());
        Ok((Self(top.to_owned()), path.to_string_lossy().into_owned()))
    }
}

impl Files for Folder {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(real) = self.0.join(path).canonicalize().ok().filter(|real| real.is_file()) else {
            return Ok(None);
        };
        if !real.starts_with(&self.0) {
            return Err("it is a link that leads out of the repository".to_owned());
        }
        let mut bytes = Vec::new();
        let read = std::fs::File::open(real)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
        read.map(|_| Some(bytes)).map_err(|error| error.to_string())
    }
}

/// `path` as seen from `folder`, with `.` and `..` worked out. `None` if it leaves the repository.
pub(crate) fn joined(folder: &str, path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// Reads a file as text. The error completes a sentence that starts with the file's name.
pub(crate) fn source(files: &dyn Files, path: &str) -> Result<Option<Arc<Source>>, String> {
    let Some(bytes) = files.read(path).map_err(|cause| format!("cannot be read: {cause}"))? else {
        return Ok(None);
    };
    if bytes.len() > MAX_FILE_BYTES {
        return Err("is larger than the limit of 1 MiB; shorten it".to_owned());
    }
    let text = String::from_utf8(bytes).map_err(|_| "is not UTF-8 text; save it as UTF-8")?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    Ok(Some(Arc::new(Source { path: path.to_owned(), text })))
}

/// A Markdown file in its two parts.
pub(crate) struct Document {
    /// A mapping, which is empty if the file has no front matter.
    pub front: Node,
    pub body: Range<usize>,
}

/// Where the closing `---` starts and ends, if the text opens with front matter. The inner `None`: it is not closed.
fn closing_fence(text: &str) -> Option<Option<Range<usize>>> {
    let mut end = 0;
    let lines = text.split_inclusive('\n').map(|line| {
        end += line.len();
        (line.trim_end(), end - line.len()..end)
    });
    let mut lines = lines.skip_while(|(line, _)| line.is_empty());
    lines.next().filter(|(line, _)| *line == "---")?;
    Some(lines.find(|(line, _)| *line == "---").map(|(_, span)| span))
}

pub(crate) fn body_of(text: &str) -> Range<usize> {
    closing_fence(text).flatten().map_or(0, |fence| fence.end)..text.len()
}

impl Document {
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let start = Place::at_offset(source, 0);
        let mut front = match closing_fence(&source.text) {
            Some(Some(fence)) => Node::parse(source, fence.start)?,
            Some(None) => {
                return Err(Diagnostic::new(
                    &start,
                    "the front matter is not closed; end it with a `---` line",
                ));
            }
            None => Node::from_json(Value::Null, &start),
        };
        match front.kind {
            Kind::Map(_) => {}
            Kind::Scalar(Value::Null) => front.kind = Kind::Map(Vec::new()),
            _ => {
                return Err(Diagnostic::new(
                    &front.place,
                    "the front matter must be a mapping of keys, such as `on:`",
                ));
            }
        }
        Ok(Self { front, body: body_of(&source.text) })
    }
}

/// The lines of `body` that are neither code nor commented out, each with its offset.
pub(crate) fn prose_lines(text: &str, body: Range<usize>) -> impl Iterator<Item = (usize, &str)> {
    let (start, text) = (body.start, &text[body]);
    let mut comments = hidden_comments(text).into_iter().map(|comment| comment.span).peekable();
    let (mut end, mut fenced) = (0, false);
    text.split_inclusive('\n').filter_map(move |line| {
        let at = end;
        end += line.len();
        while comments.next_if(|span| span.end <= at).is_some() {}
        let is_hidden = comments.peek().is_some_and(|span| span.start <= at);
        fenced ^= !is_hidden && line.trim_start().starts_with("```");
        (!is_hidden && !fenced).then_some((start + at, line))
    })
}

/// The part of `body` from the heading called `name` up to the next heading of its rank or above.
pub(crate) fn section(text: &str, body: Range<usize>, name: &str) -> Option<Range<usize>> {
    let mut headings = prose_lines(text, body.clone()).filter_map(|(at, line)| {
        let title = line.trim_start_matches('#');
        let rank = line.len() - title.len();
        (rank > 0 && title.starts_with(' ')).then(|| (at, rank, title.trim()))
    });
    let (start, rank, _) = headings.find(|(.., title)| title.eq_ignore_ascii_case(name))?;
    Some(start..headings.find(|(_, other, _)| *other <= rank).map_or(body.end, |(at, ..)| at))
}
