//! A model's copy of a result: fewer fields, no hidden text, and bounded, with every cut named.

use hubhand_text::{code_block, cut, for_log, for_model, one_line, shorten};
use serde_json::{Map, Value};

use super::screen::screen;
use super::select::select;
use super::{Call, find};
use crate::declare::plain;
use crate::{Client, Operation, Trust};

const SUMMARY_CHARS: usize = 500;
const FRAGMENT_CHARS: usize = 300;
const PATCH_CHARS: usize = 4_000;
const FILE_CHARS: usize = 20_000;
const DIFF_CHARS: usize = 40_000;
const LOG_BYTES: usize = 40_000;
const MAX_FILES: usize = 80;
const MAX_ENTRIES: usize = 200;
/// Fields that only programs use.
const INTERNAL: [&str; 3] = ["nodeId", "authorAssociation", "rateLimit"];

/// How one call's result is shown to a model.
#[derive(Debug, Clone)]
pub struct View {
    shown: &'static str,
    input: Map<String, Value>,
}

impl Call {
    /// How to show this call's result. It outlives the call, which a write gives away.
    pub fn view(&self) -> View {
        View { shown: find(self.spec().name).map_or("", |entry| entry.shown), input: self.input() }
    }
}

impl View {
    /// The model's copy of `result`. With `trust`, this makes one more request.
    pub async fn json(&self, mut result: Value, github: &Client, trust: Option<&Trust>) -> Value {
        let minimized = match trust {
            Some(trust) => screen(&mut result, github, trust).await,
            None => 0,
        };
        let notes = result.get("notes").cloned();
        let mut shown = select(result, self.shown, &self.input);
        trim(&mut shown, self.input.get("detail").is_some_and(|detail| detail == "summary"));
        if let Some(fields) = shown.as_object_mut() {
            fields.extend(notes.map(|notes| ("notes".into(), notes)));
            fields.extend((minimized > 0).then(|| ("minimizedOmitted".into(), minimized.into())));
        }
        shown
    }

    /// The same as text: one line of JSON, and then files, diffs and logs as they are, which costs
    /// fewer tokens than escaping them.
    pub async fn text(&self, result: Value, github: &Client, trust: Option<&Trust>) -> String {
        let mut shown = self.json(result, github, trust).await;
        let mut blocks = String::new();
        move_out_blocks(&mut shown, &mut blocks);
        format!("{shown}{blocks}")
    }
}

fn trim(value: &mut Value, summary: bool) {
    let fields = match value {
        Value::Array(items) => return items.iter_mut().for_each(|item| trim(item, summary)),
        Value::Object(fields) => fields,
        _ => return,
    };
    fields.retain(|key, _| !INTERNAL.contains(&key.as_str()));
    cap_list(fields, "files", MAX_FILES);
    if cap_list(fields, "entries", MAX_ENTRIES) {
        fields.insert("truncated".into(), true.into());
    }
    cap_lines(fields, "content", FILE_CHARS);
    cap_lines(fields, "diff", DIFF_CHARS);
    let is_milestone = fields.contains_key("dueOn");
    for (key, field) in fields {
        let Value::String(text) = field else {
            trim(field, summary && key != "reviews");
            continue;
        };
        *text = match key.as_str() {
            "body" if summary => capped(&for_model(text), SUMMARY_CHARS, "; use detail=full"),
            "body" => for_model(text),
            "description" if is_milestone => capped(&for_model(text), SUMMARY_CHARS, ""),
            "title" | "description" => one_line(text),
            "message" => for_log(text),
            "patch" => capped(text, PATCH_CHARS, "; read the file or the whole diff"),
            "fragment" => shorten(text, FRAGMENT_CHARS + 1).into_owned(),
            "log" => cut(text.as_bytes(), LOG_BYTES, "ask for fewer lines, from a startLine"),
            _ => continue,
        };
    }
}

/// The first `limit` characters, and a note of how many more there are.
fn capped(text: &str, limit: usize, how: &str) -> String {
    match text.char_indices().nth(limit) {
        None => text.to_owned(),
        Some((end, _)) => {
            format!(
                "{}\n\n[{} more characters cut{how}]",
                &text[..end],
                text[end..].chars().count()
            )
        }
    }
}

fn cap_list(fields: &mut Map<String, Value>, key: &str, limit: usize) -> bool {
    let list = fields.get_mut(key).and_then(Value::as_array_mut);
    let Some(list) = list.filter(|list| list.len() > limit) else { return false };
    let omitted = list.drain(limit..).count();
    fields.insert(format!("{key}Omitted"), omitted.into());
    true
}

/// Cuts a file or diff at the end of a line, and says where to go on.
fn cap_lines(fields: &mut Map<String, Value>, key: &str, limit: usize) {
    let Some(text) = fields.get(key).and_then(Value::as_str) else { return };
    let Some((end, _)) = text.char_indices().nth(limit) else { return };
    let Some(start_line) = fields.get("startLine").and_then(Value::as_u64) else {
        fields[key] = capped(text, limit, "").into();
        return;
    };
    let kept = &text[..text[..end].rfind('\n').unwrap_or(end)];
    let end_line = start_line + kept.matches('\n').count() as u64;
    let how = format!("; go on with startLine={}", end_line + 1);
    fields[key] = capped(text, kept.chars().count(), &how).into();
    fields.extend([("endLine".into(), end_line.into()), ("truncated".into(), true.into())]);
}

fn move_out_blocks(value: &mut Value, blocks: &mut String) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| move_out_blocks(item, blocks)),
        Value::Object(fields) => {
            let owner = ["filename", "path", "name"].iter().find_map(|key| fields.get(*key));
            let owner =
                owner.map(|name| format!(" of {}", one_line(&plain(name)))).unwrap_or_default();
            for key in ["content", "patch", "diff", "log"] {
                if let Some(text) =
                    fields.get(key).and_then(Value::as_str).filter(|it| it.contains('\n'))
                {
                    *blocks += &format!("\n\n{key}{owner}:\n{}", code_block("", text));
                    fields.shift_remove(key);
                }
            }
            fields.values_mut().for_each(|field| move_out_blocks(field, blocks));
        }
        _ => {}
    }
}
