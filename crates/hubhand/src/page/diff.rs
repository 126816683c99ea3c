//! The change, file by file, with line numbers.

use hubhand_jobs::Record;
use maud::{Markup, html};

/// A longer file starts folded.
const OPEN_UP_TO: usize = 300;
/// More lines than this make a page slow to open. The record has them all.
const MOST_IN_A_FILE: usize = 2_000;
const MOST_IN_ALL: usize = 20_000;

struct File<'a> {
    name: &'a str,
    /// What git says above the hunks, such as a new mode or a former name.
    remarks: Vec<&'a str>,
    lines: Vec<&'a str>,
}

fn files(diff: &str) -> Vec<File<'_>> {
    let mut files: Vec<File> = Vec::new();
    for line in diff.lines() {
        if let Some(names) = line.strip_prefix("diff --git ") {
            // The two names are equal unless the file was renamed, and then `rename to` follows.
            let second = names.get(names.len() / 2 + 1..).unwrap_or(names);
            let name = second.trim_matches('"').strip_prefix("b/").unwrap_or(names);
            files.push(File { name, remarks: Vec::new(), lines: Vec::new() });
        } else if let Some(file) = files.last_mut() {
            if !file.lines.is_empty() || line.starts_with("@@") {
                file.lines.push(line);
            } else if let Some(name) = line.strip_prefix("rename to ") {
                file.name = name;
            } else if !["index ", "--- ", "+++ ", "similarity "]
                .iter()
                .any(|start| line.starts_with(start))
            {
                file.remarks.push(line);
            }
        }
    }
    files
}

pub(super) fn changes(record: &Record) -> Option<Markup> {
    let mut room = MOST_IN_ALL;
    let mut shown = html! {
        @for file in files(record.diff.as_deref().unwrap_or_default()) {
            @let count = file.lines.len().min(MOST_IN_A_FILE).min(room);
            @let () = room -= count;
            (show(&file, count))
        }
    };
    // The `result_json` output names the files but has no diff.
    if shown.0.is_empty() {
        shown = html! { @for file in &record.files { div.file { div.name { (heading(&file.path, file.added, file.removed)) } } } };
    }
    (!shown.0.is_empty()).then_some(shown)
}

fn heading(name: &str, added: u64, removed: u64) -> Markup {
    html! { code { (name) } " " span.counts { ins { "+" (added) } " " del { "−" (removed) } } }
}

fn show(file: &File, count: usize) -> Markup {
    let marked = |mark| file.lines.iter().filter(|line| line.starts_with(mark)).count() as u64;
    let mut numbers = (0, 0);
    html! {
        details.file open[file.lines.len() <= OPEN_UP_TO] {
            summary.name { (heading(file.name, marked('+'), marked('-'))) }
            @for remark in &file.remarks { p.remark { (remark) } }
            table.diff { @for line in &file.lines[..count] { (row(line, &mut numbers)) } }
            @if count < file.lines.len() { p.remark { (file.lines.len() - count) " more lines are in the record." } }
        }
    }
}

/// `numbers` are those of the next old and new line.
fn row(line: &str, numbers: &mut (u64, u64)) -> Markup {
    let take = |number: &mut u64| Some(std::mem::replace(number, number.saturating_add(1)));
    let (class, old, new) = match line.chars().next() {
        Some('+') => ("added", None, take(&mut numbers.1)),
        Some('-') => ("removed", take(&mut numbers.0), None),
        Some('@') => {
            let mut starts = line
                .split(' ')
                .skip(1)
                .map(|range| range.get(1..)?.split(',').next()?.parse().ok());
            *numbers = (starts.next().flatten().unwrap_or(0), starts.next().flatten().unwrap_or(0));
            ("hunk", None, None)
        }
        Some('\\') => ("hunk", None, None),
        _ => ("same", take(&mut numbers.0), take(&mut numbers.1)),
    };
    html! { tr.(class) { @for number in [old, new] { th { @if let Some(number) = number { (number) } } } td { (line) } } }
}
