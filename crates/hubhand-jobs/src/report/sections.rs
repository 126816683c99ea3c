//! The parts of a report that the program writes from its own record. Each has a bounded size.

use hubhand_agent::TodoStatus;
use hubhand_text::{code_span, literal, one_line, shorten};

use crate::capture::BYPRODUCT;
use crate::record::{ChangedFile, Record, ShellCall};

/// Untrusted text as one short line with no effect on the page.
pub(crate) fn line(text: &str, max_chars: usize) -> String {
    // Program text marks names with backticks, which should stay code.
    let text = one_line(text);
    let parts = shorten(&text, max_chars);
    let part = |(index, part): (usize, &str)| {
        let (before, after) = (
            if part.starts_with(' ') { " " } else { "" },
            if part.ends_with(' ') && part != " " { " " } else { "" },
        );
        if index % 2 == 1 { code_span(part) } else { format!("{before}{}{after}", literal(part)) }
    };
    parts.split('`').enumerate().filter(|(_, part)| !part.is_empty()).map(part).collect()
}

pub(super) fn code(text: &str) -> String {
    code_span(&shorten(&one_line(text), 160))
}

/// A bullet list of the first `most` items, which says how many more there are.
pub(crate) fn list(items: impl ExactSizeIterator<Item = String>, most: usize) -> String {
    let more = (items.len() > most).then(|| format!("and {} more", items.len() - most));
    items.take(most).chain(more).map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

/// A section that is folded until it is clicked.
pub(crate) fn details(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>")
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(super) fn activity(record: &Record) -> Option<String> {
    let last = record.activities.last()?;
    let by = last.namespace.first().map(|agent| format!(" by {}", code(agent))).unwrap_or_default();
    Some(format!(" Last step: {}{by}.", code(&last.name)))
}

pub(super) fn plan(record: &Record) -> Option<String> {
    let steps = record.plan.iter().map(|todo| {
        let mark = match todo.status {
            TodoStatus::Completed => "[x]",
            TodoStatus::InProgress => "[ ] ⏳",
            TodoStatus::Pending => "[ ]",
        };
        format!("{mark} {}", line(&todo.content, 160))
    });
    (!record.plan.is_empty()).then(|| format!("**Plan**\n\n{}", list(steps, 25)))
}

pub(super) fn files(record: &Record) -> Option<String> {
    let item = |file: &ChangedFile| {
        let status = match file.status.as_str() {
            "added" => " (new)",
            "deleted" => " (deleted)",
            _ => "",
        };
        format!("{}{status} +{} −{}", code(&file.path), file.added, file.removed)
    };
    let (added, removed) = record
        .files
        .iter()
        .fold((0, 0), |(added, removed), file| (added + file.added, removed + file.removed));
    let title = format!("{} changed, +{added} −{removed}", counted(record.files.len(), "file"));
    let changed = (!record.files.is_empty())
        .then(|| details(&title, &list(record.files.iter().map(item), 50)));
    let left_out =
        record.left_out.iter().map(|file| format!("{}: {}", code(&file.path), file.reason));
    // Nearly every run leaves build output, and nobody needs to be shown that.
    let is_routine = record.left_out.iter().all(|file| file.reason == BYPRODUCT);
    let left_out = (!record.left_out.is_empty()).then(|| match list(left_out, 15) {
        names if is_routine => details("Left out of the change", &names),
        names => format!("**Left out of the change**\n\n{names}"),
    });
    [changed, left_out]
        .into_iter()
        .flatten()
        .reduce(|changed, left_out| format!("{changed}\n\n{left_out}"))
}

pub(super) fn commands(record: &Record) -> Option<String> {
    let item = |call: &ShellCall| {
        let result = match (call.exit_code, &call.reason) {
            (Some(code), _) => format!("exit {code}"),
            (None, Some(reason)) if !call.blocked => reason.clone(),
            _ => "blocked".to_owned(),
        };
        let stale =
            if call.before_last_edit && !call.blocked { ", before the last edit" } else { "" };
        format!("{}: {result}{stale}", code(&call.args.command))
    };
    let last = &record.tool_calls[record.tool_calls.len().saturating_sub(15)..];
    let which = if last.len() < record.tool_calls.len() { ", the last 15 shown" } else { "" };
    let title = format!("{} run{which}", counted(record.tool_calls.len(), "command"));
    (!last.is_empty()).then(|| details(&title, &list(last.iter().map(item), 15)))
}

/// Tokens and cost in a few words, once a model has been called.
pub fn usage_line(record: &Record) -> Option<String> {
    let tokens = record.tokens?;
    let cached = if tokens.cache_read > 0 {
        format!(" ({} cached)", grouped(tokens.cache_read))
    } else {
        String::new()
    };
    let cost = record.cost_usd.map_or("cost unknown".to_owned(), |cost| format!("${cost:.4}"));
    Some(format!(
        "{} tokens in{cached}, {} out · {cost}",
        grouped(tokens.input),
        grouped(tokens.output)
    ))
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}
