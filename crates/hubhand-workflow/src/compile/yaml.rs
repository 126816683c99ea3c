//! Writes JSON values as YAML, with small collections on one line so that a workflow fits on a page.

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_saphyr::{FlowMap, FlowSeq};

use super::CompileError;

/// An action at its pinned commit, and the tag that readers know it by.
pub const CHECKOUT: (&str, &str) =
    ("actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1", "v7.0.1");
pub(super) const UPLOAD: (&str, &str) =
    ("actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a", "v7.0.1");
pub(super) const DOWNLOAD: (&str, &str) =
    ("actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c", "v8.0.1");
pub(super) const CACHE: (&str, &str) =
    ("actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9", "v6.1.0");

/// zizmor wants each secret in a deployment environment, which is the author's choice to make with `environment`.
const HOLD_SECRETS: [&str; 3] = ["  agent:", "  safe_outputs:", "  expire:"];
const NO_ENVIRONMENT_NEEDED: &str = "zizmor: ignore[secrets-outside-env]";

/// Mappings that go on one line when they hold only single-line values.
const INLINE: [&str; 2] = ["permissions", "with"];

struct Styled<'v> {
    key: &'v str,
    value: &'v Value,
    /// Whether it is under `on:`, where every event fits on a line.
    in_triggers: bool,
}

fn is_flat(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(|item| !item.is_object() && is_flat(item)),
        Value::Object(entries) => {
            entries.values().all(|value| !value.is_object() && is_flat(value))
        }
        Value::String(text) => !text.contains('\n'),
        _ => true,
    }
}

impl Serialize for Styled<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let in_triggers = self.in_triggers || self.key == "on";
        match self.value {
            Value::Array(items) if is_flat(self.value) => FlowSeq(items).serialize(serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(|value| Styled {
                key: "",
                value,
                in_triggers: false,
            })),
            Value::Object(entries)
                if is_flat(self.value) && (self.in_triggers || INLINE.contains(&self.key)) =>
            {
                FlowMap(entries).serialize(serializer)
            }
            Value::Object(entries) => serializer.collect_map(
                entries.iter().map(|(key, value)| (key, Styled { key, value, in_triggers })),
            ),
            scalar => scalar.serialize(serializer),
        }
    }
}

/// `value` as a document under the comment lines in `header`.
pub(super) fn document(header: &[String], value: &Value) -> Result<String, CompileError> {
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, compact_list_indent: false };
    let styled = Styled { key: "", value, in_triggers: false };
    let yaml = serde_saphyr::to_string_with_options(&styled, options)
        .map_err(|error| CompileError(format!("the YAML cannot be written: {error}")))?;
    let mut text: String =
        header.iter().map(|line| format!("# {}\n", hubhand_text::one_line(line))).collect();
    for line in yaml.lines() {
        let is_step = line.trim_start_matches([' ', '-']).starts_with("uses: actions/");
        let pinned = [CHECKOUT, UPLOAD, DOWNLOAD, CACHE]
            .into_iter()
            .find(|(action, _)| is_step && action.rsplit('@').next() == line.rsplit('@').next());
        let comment = pinned
            .map(|(_, tag)| tag)
            .or(HOLD_SECRETS.contains(&line).then_some(NO_ENVIRONMENT_NEEDED));
        text +=
            &comment.map_or_else(|| format!("{line}\n"), |comment| format!("{line} # {comment}\n"));
    }
    Ok(text)
}
