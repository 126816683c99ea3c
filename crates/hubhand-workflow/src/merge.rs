//! Merges the front matter of shared files into the workflow's own.

use serde_json::{Value, json};

use crate::field::Reading;
use crate::keys::triggers::{is_trigger, spelled_out};
use crate::node::{Entry, Kind, Node, same_key};

/// Keys that describe a shared file, and say nothing about the workflow that imports it.
const DESCRIPTIVE: [&str; 8] =
    ["name", "description", "source", "emoji", "labels", "metadata", "intent", "permissions"];
const BEFORE_OWN: [&str; 3] = ["pre-steps", "steps", "pre-agent-steps"];
/// Mappings in which the workflow's entry replaces an import's as a whole.
const BY_ENTRY: [&str; 5] = ["safe-outputs", "mcp-servers", "env", "services", "jobs"];
/// Entries under `safe-outputs` that add up all the same.
const ADDITIVE: [&str; 3] = ["jobs", "messages", "allowed-domains"];

/// `shared` are the imports in the order in which their steps run.
pub(crate) fn merge(own: &mut Node, shared: Vec<Node>, reading: &Reading) {
    let Kind::Map(entries) = &mut own.kind else { return };
    let mut imported_steps = [0; BEFORE_OWN.len()];
    for mut entry in shared.iter().flat_map(Node::entries).cloned() {
        let name = entry.key.clone();
        let is = |key: &&str| same_key(key, &name);
        if DESCRIPTIVE.iter().any(is) {
            continue;
        }
        if is(&"on")
            && spelled_out(&entry.value, reading).entries().iter().any(|key| is_trigger(&key.key))
        {
            reading.warn(&entry.place, "this file has triggers of its own, so its `on` does not apply to the workflow that imports it");
            continue;
        }
        let at = entries.iter().position(|own| same_key(&own.key, &name)).unwrap_or_else(|| {
            entries
                .push(Entry { value: Node::from_json(Value::Null, &entry.place), ..entry.clone() });
            entries.len() - 1
        });
        let own = &mut entries[at].value;
        if let Some(list) = BEFORE_OWN.iter().position(is) {
            let (mut steps, at) = (own.items().to_vec(), imported_steps[list]);
            steps.splice(at..at, entry.value.items().iter().cloned());
            imported_steps[list] += entry.value.items().len();
            own.kind = Kind::List(steps);
        } else if is(&"post-steps") || is(&"checkout") && own.json() != false {
            own.kind = Kind::List([own.items(), entry.value.items()].concat());
        } else if BY_ENTRY.iter().any(is) {
            by_entry(own, entry.value, is(&"safe-outputs"), reading);
        } else {
            if is(&"network") {
                [&mut *own, &mut entry.value].into_iter().for_each(spell_out_network);
            } else if is(&"on") {
                *own = spelled_out(own, reading);
            }
            deep(own, entry.value);
        }
    }
}

fn spell_out_network(node: &mut Node) {
    if let Some(word) = node.written() {
        *node = Node::from_json(json!({ "allowed": [word] }), &node.place);
    }
}

fn by_entry(own: &mut Node, shared: Node, outputs: bool, reading: &Reading) {
    let main = own.place.source.path.clone();
    let (Kind::Map(entries), Kind::Map(more)) = (&mut own.kind, &shared.kind) else {
        return deep(own, shared);
    };
    for entry in more.iter().cloned() {
        match entries
            .iter_mut()
            .find(|own| own.key == entry.key || outputs && same_key(&own.key, &entry.key))
        {
            Some(own) if outputs && ADDITIVE.iter().any(|key| same_key(key, &own.key)) => {
                deep(&mut own.value, entry.value)
            }
            Some(own)
                if own.place.source.path != main && own.value.json() != entry.value.json() =>
            {
                let message = format!(
                    "`{}` is also set by {}, whose value is used",
                    entry.key, own.place.source.path
                );
                reading.warn(&entry.place, message);
            }
            Some(_) => {}
            None => entries.push(entry),
        }
    }
}

/// Mappings merge and lists add up. Between other values the workflow's own wins, so `false` stays off.
fn deep(own: &mut Node, shared: Node) {
    match (&mut own.kind, shared.kind) {
        (Kind::Map(entries), Kind::Map(more)) => {
            for entry in more {
                match entries.iter_mut().find(|own| same_key(&own.key, &entry.key)) {
                    Some(own) => deep(&mut own.value, entry.value),
                    None => entries.push(entry),
                }
            }
        }
        (Kind::List(items), Kind::List(more)) => {
            let known: Vec<Value> = items.iter().map(Node::json).collect();
            items.extend(more.into_iter().filter(|item| !known.contains(&item.json())));
        }
        (Kind::Scalar(Value::Null), kind)
        | (Kind::Scalar(Value::Bool(true)), kind @ Kind::Map(_)) => {
            *own = Node { kind, place: shared.place };
        }
        _ => {}
    }
}
