//! Reads a policy from any serde format. Each key and value is checked as it arrives, so that a format that
//! knows its position can say where the fault is.

use std::fmt;

use serde::Deserialize;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Unexpected, Visitor};
use serde_json::Value;

use super::expressions::{is_deferred, literals};
use super::global::Global;
use crate::declare::{Declared, Entry, Role, Values, find, hyphenated, same_name, suggest};
use crate::kinds;

/// These decide a job's permissions or tools, which are fixed before any expression has a value.
const LITERAL: [&str; 5] =
    ["discussions", "issues", "pull_requests", "allow_workflows", "workflows"];

/// Keys that gh-aw has and hubhand lacks. They are no typing mistakes, so they get no near miss.
const UNSUPPORTED: &str = "jobs scripts actions steer call-workflow replace-label \
    unassign-from-user set-issue-field update-discussion mark-pull-request-as-ready-for-review merge-pull-request \
    create-check-run approve-workflow-run autofix-code-scanning-alert upload-artifact upload-code-coverage \
    create-agent-session create-project update-project create-project-status-update dispatch-repository head-repo \
    head-github-token sync-stack";

/// Every key that may stand directly under `safe-outputs:`.
pub(super) fn entries() -> Vec<Entry> {
    let mut entries = Global::entries();
    entries.extend(kinds::ALL.iter().map(kinds::Declaration::entry));
    entries
}

pub(super) fn defaults(entries: &[Entry]) -> Values {
    entries
        .iter()
        .filter_map(|entry| Some((hyphenated(entry.name), entry.default.clone()?)))
        .collect()
}

/// The global options and kinds that are given. A kind comes with its defaults.
pub(super) fn policy<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Values, D::Error> {
    deserializer.deserialize_any(Top)
}

/// The value of one key under `safe-outputs:`, read from elsewhere in a file.
pub(super) fn kind<'de, D: Deserializer<'de>>(
    entry: &Entry,
    deserializer: D,
) -> Result<Value, D::Error> {
    Setting(entry).deserialize(deserializer)
}

fn mapping<'de, A: MapAccess<'de>>(entries: &[Entry], mut map: A) -> Result<Values, A::Error> {
    let mut values = Values::new();
    while let Some(entry) = map.next_key_seed(Key { entries, seen: &values })? {
        let value = map.next_value_seed(Setting(entry))?;
        if !value.is_null() {
            values.insert(hyphenated(entry.name), value);
        }
    }
    Ok(values)
}

struct Top;

impl<'de> Visitor<'de> for Top {
    type Value = Values;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a mapping of output kinds, such as `create-issue:`")
    }

    fn visit_unit<E: Error>(self) -> Result<Values, E> {
        Ok(Values::new())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Values, A::Error> {
        mapping(&entries(), map)
    }
}

struct Key<'a, 'b> {
    entries: &'a [Entry],
    seen: &'b Values,
}

impl<'de, 'a> DeserializeSeed<'de> for Key<'a, '_> {
    type Value = &'a Entry;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<&'a Entry, D::Error> {
        deserializer.deserialize_identifier(self)
    }
}

impl<'a> Visitor<'_> for Key<'a, '_> {
    type Value = &'a Entry;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the name of an option")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<&'a Entry, E> {
        match find(self.entries, key) {
            Some(entry) if self.seen.contains_key(&hyphenated(entry.name)) => {
                Err(E::custom(format!("`{key}` is given twice; keep one")))
            }
            Some(entry) => Ok(entry),
            None if UNSUPPORTED.split(' ').any(|name| same_name(name, key)) => {
                Err(E::custom(format!("hubhand does not support `{key}`; remove it")))
            }
            None => {
                let known = self.entries.iter().map(|entry| hyphenated(entry.name));
                Err(E::custom(format!("unknown key `{key}`; {}", suggest(key, known))))
            }
        }
    }
}

struct Setting<'a>(&'a Entry);

impl Setting<'_> {
    fn settle<E: Error>(&self, value: &Value) -> Result<Value, E> {
        (self.0.settle)(value)
            .map_err(|problem| E::custom(format!("`{}` {problem}", hyphenated(self.0.name))))
    }

    fn leaf<E: Error>(&self, value: Value) -> Result<Value, E> {
        let is_kind = || kinds::ALL.iter().any(|kind| kind.info.name == self.0.name);
        if is_deferred(self.0, &value) && (LITERAL.contains(&self.0.name) || is_kind()) {
            let name = hyphenated(self.0.name);
            return Err(E::custom(format!(
                "`{name}` decides permissions, so it cannot be an expression"
            )));
        }
        match value {
            Value::Null if self.0.role == Role::Permit => Ok(true.into()),
            _ if value.is_null() || is_deferred(self.0, &value) => Ok(value),
            _ => self.settle(&value),
        }
    }

    /// Adds the defaults, and checks the options against each other.
    fn block<E: Error>(&self, entries: &[Entry], given: Values) -> Result<Value, E> {
        let mut values = defaults(entries);
        values.extend(given);
        self.settle::<E>(&literals(entries, &values).into())?;
        Ok(values.into())
    }

    fn nested(&self) -> Vec<Entry> {
        self.0.nested.map(|entries| entries()).unwrap_or_default()
    }
}

impl<'de> DeserializeSeed<'de> for Setting<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.0.nested {
            Some(_) => deserializer.deserialize_any(self),
            None => self.leaf(Value::deserialize(deserializer)?),
        }
    }
}

impl<'de> Visitor<'de> for Setting<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "a mapping of the options of `{}`", hyphenated(self.0.name))
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        self.block(&self.nested(), Values::new())
    }

    fn visit_bool<E: Error>(self, on: bool) -> Result<Value, E> {
        self.visit_str(if on { "true" } else { "false" })
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        match self.leaf(text.into())? {
            // A kind that is simply switched on settles to an empty mapping.
            Value::Object(given) => self.block(&self.nested(), given),
            switch => Ok(switch),
        }
    }

    /// `dispatch-workflow: [a, b]` is short for its `workflows`.
    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Value, A::Error> {
        let entries = self.nested();
        let Some(workflows) = find(&entries, "workflows") else {
            return Err(A::Error::invalid_type(Unexpected::Seq, &self));
        };
        let value = Setting(workflows).deserialize(SeqAccessDeserializer::new(list))?;
        self.block(&entries, Values::from_iter([(workflows.name.into(), value)]))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Value, A::Error> {
        let entries = self.nested();
        let given = mapping(&entries, map)?;
        self.block(&entries, given)
    }
}
