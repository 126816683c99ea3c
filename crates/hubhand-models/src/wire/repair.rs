//! Telling streamed calls apart when a server numbers them all 0, or not at all.
//!
//! rig trusts the index, and would join such calls into one with broken arguments.

use serde_json::Value;

/// Gives each call of one reply an index of its own.
#[derive(Default)]
pub(super) struct CallNumbering {
    calls: Vec<Seen>,
}

struct Seen {
    sent_index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
}

impl CallNumbering {
    /// Rewrites one event of a Chat Completions stream.
    pub fn apply(&mut self, data: String) -> String {
        if !data.contains("\"tool_calls\"") {
            return data;
        }
        let Ok(mut event) = serde_json::from_str::<Value>(&data) else { return data };
        let Some(Value::Array(fragments)) = event.pointer_mut("/choices/0/delta/tool_calls") else {
            return data;
        };
        for fragment in fragments.iter_mut().filter(|fragment| fragment["function"].is_object()) {
            self.place(fragment);
        }
        event.to_string()
    }

    fn place(&mut self, fragment: &mut Value) {
        let text = |value: &Value| match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let mut new = Seen {
            sent_index: fragment["index"].as_u64(),
            id: text(&fragment["id"]),
            name: text(&fragment["function"]["name"]),
            arguments: text(&fragment["function"]["arguments"]),
        };
        let alike = |call: &Seen| call.sent_index == new.sent_index;
        let by_id = self
            .calls
            .iter()
            .rposition(|call| alike(call) && !new.id.is_empty() && call.id == new.id);
        let latest = by_id.or_else(|| self.calls.iter().rposition(alike));
        let index = match latest {
            Some(index) if !self.calls[index].ends_before(&new) => {
                let call = &mut self.calls[index];
                call.arguments += &new.arguments;
                if call.name.is_empty() {
                    call.name = new.name;
                }
                // Some servers make up a new id for each fragment.
                if !call.id.is_empty() {
                    fragment["id"] = call.id.as_str().into();
                }
                index
            }
            _ => {
                // A second call to one tool shows itself only when its arguments begin.
                if let Some(index) = latest.filter(|_| new.name.is_empty()) {
                    new.name = self.calls[index].name.clone();
                    fragment["function"]["name"] = new.name.as_str().into();
                }
                if self.calls.iter().any(|call| call.id == new.id) {
                    fragment["id"] = Value::Null;
                }
                self.calls.push(new);
                self.calls.len() - 1
            }
        };
        fragment["index"] = index.into();
    }
}

impl Seen {
    /// Whether `next`, sent under the same index, belongs to another call.
    fn ends_before(&self, next: &Seen) -> bool {
        let differs = |old: &str, new: &str| !old.is_empty() && !new.is_empty() && old != new;
        let is_whole = || serde_json::from_str::<serde::de::IgnoredAny>(&self.arguments).is_ok();
        differs(&self.name, &next.name)
            || differs(&self.id, &next.id) && !next.name.is_empty()
            || next.arguments.trim_start().starts_with('{') && is_whole()
    }
}
