//! Picks the fields of a result that a tool's `tool:` line names.
//!
//! The line is a list of `field`, `name=path`, `field{fields}` and `+parameter`, which echoes the
//! input. In a page it applies to the items, and a leading `name:` renames them. Empty means all.

use serde_json::{Map, Value};

use crate::declare::lookup;

pub(super) fn select(result: Value, line: &str, input: &Map<String, Value>) -> Value {
    let (items_name, fields) = line.split_once(':').unwrap_or(("items", line));
    match result {
        Value::Object(page) if page.contains_key("items") => {
            let entry = |(key, value): (String, Value)| match key.as_str() {
                "items" => (items_name.to_owned(), pick(value, fields, input)),
                _ => (key, value),
            };
            page.into_iter().map(entry).collect()
        }
        other => pick(other, fields, input),
    }
}

fn pick(value: Value, fields: &str, input: &Map<String, Value>) -> Value {
    match value {
        _ if fields.trim().is_empty() => value,
        Value::Array(items) => items.into_iter().map(|item| pick(item, fields, input)).collect(),
        Value::Object(_) => {
            let entry = |field: &str| {
                let (field, inner) = field.split_once('{').unwrap_or((field, "}"));
                let (name, found) = match (field.strip_prefix('+'), field.split_once('=')) {
                    (Some(name), _) => (name, input.get(name)?.clone()),
                    (_, Some((name, path))) => (name, lookup(&value, path).into_owned()),
                    _ => (field, value.get(field)?.clone()),
                };
                Some((name.to_owned(), pick(found, inner.strip_suffix('}')?, input)))
            };
            outer_words(fields).filter_map(entry).collect()
        }
        other => other,
    }
}

/// Splits at the spaces that are outside braces.
fn outer_words(line: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    line.split(move |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ' ' && depth == 0
    })
}
