//! YAML as a tree in which every value knows its place, so that it can be merged and still be blamed.

use std::fmt;
use std::sync::Arc;

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Location, Spanned, UserMessageFormatter};

use crate::diagnostic::{Diagnostic, Place, Source};

/// The most values in one file's front matter, once aliases are expanded.
const MAX_VALUES: usize = 20_000;

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    pub place: Place,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    /// Null, a boolean, a number or a string.
    Scalar(Value),
    /// Text whose expressions have been replaced by their values, and which is never expanded again.
    Filled(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub key: String,
    pub place: Place,
    pub value: Node,
}

/// Whether two keys are the same but for letter case and `_` against `-`.
pub(crate) fn same_key(one: &str, other: &str) -> bool {
    let folded = |byte: u8| if byte == b'_' { b'-' } else { byte.to_ascii_lowercase() };
    one.bytes().map(folded).eq(other.bytes().map(folded))
}

impl Node {
    /// Parses the first `length` bytes of a file.
    pub fn parse(source: &Arc<Source>, length: usize) -> Result<Self, Diagnostic> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            budget: serde_saphyr::budget! { max_nodes: MAX_VALUES, max_total_scalar_bytes: 4 * crate::MAX_FILE_BYTES },
            alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 2 * MAX_VALUES },
        };
        match serde_saphyr::from_str_with_options(&source.text[..length], options) {
            Ok(raw) => Ok(Self::from_raw(source, raw)),
            Err(error) => {
                let text = error.render_with_formatter(&UserMessageFormatter);
                let cause = text.split(" at line ").next().unwrap_or_default();
                let message = if error.budget_breach().is_some() || cause.contains("limit") {
                    format!(
                        "the front matter is too large or too deep: with its aliases expanded it may hold {MAX_VALUES} values"
                    )
                } else {
                    format!("the front matter is not valid YAML: {cause}")
                };
                let place = error
                    .location()
                    .map_or_else(|| Place::at_offset(source, 0), |at| place(source, at));
                Err(Diagnostic::new(&place, message))
            }
        }
    }

    fn from_raw(source: &Arc<Source>, raw: Spanned<Raw>) -> Self {
        let kind = match raw.value {
            Raw::Scalar(value) => Kind::Scalar(value),
            Raw::List(items) => {
                Kind::List(items.into_iter().map(|item| Self::from_raw(source, item)).collect())
            }
            Raw::Map(entries) => {
                let entry = |(key, value): (Spanned<String>, _)| Entry {
                    key: key.value,
                    place: place(source, key.defined),
                    value: Self::from_raw(source, value),
                };
                Kind::Map(entries.into_iter().map(entry).collect())
            }
        };
        Self { kind, place: place(source, raw.defined) }
    }

    /// A value that stands for what is written at `place`.
    pub fn from_json(value: Value, place: &Place) -> Self {
        let kind = match value {
            Value::Array(items) => {
                Kind::List(items.into_iter().map(|item| Self::from_json(item, place)).collect())
            }
            Value::Object(entries) => {
                let entry = |(key, value)| Entry {
                    key,
                    place: place.clone(),
                    value: Self::from_json(value, place),
                };
                Kind::Map(entries.into_iter().map(entry).collect())
            }
            scalar => Kind::Scalar(scalar),
        };
        Self { kind, place: place.clone() }
    }

    pub fn json(&self) -> Value {
        match &self.kind {
            Kind::Scalar(value) => value.clone(),
            Kind::Filled(text) => text.as_str().into(),
            Kind::List(items) => items.iter().map(Self::json).collect(),
            Kind::Map(entries) => {
                entries.iter().map(|entry| (entry.key.clone(), entry.value.json())).collect()
            }
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Scalar(Value::Null))
    }

    /// The string as its author wrote it.
    pub fn written(&self) -> Option<&str> {
        if let Kind::Scalar(Value::String(text)) = &self.kind { Some(text) } else { None }
    }

    pub fn entries(&self) -> &[Entry] {
        if let Kind::Map(entries) = &self.kind { entries } else { &[] }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| same_key(&entry.key, key))
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn remove(&mut self, key: &str) -> Option<Entry> {
        let Kind::Map(entries) = &mut self.kind else { return None };
        Some(entries.remove(entries.iter().position(|entry| same_key(&entry.key, key))?))
    }

    /// A list's items. A lone value is a list of one.
    pub fn items(&self) -> &[Self] {
        match &self.kind {
            Kind::List(items) => items,
            Kind::Scalar(Value::Null) => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The place of the deepest key on `path` that is there.
    pub fn place_of<S: AsRef<str>>(&self, path: &[S]) -> &Place {
        let (mut node, mut place) = (self, &self.place);
        for key in path {
            let Some(entry) = node.entry(key.as_ref()) else { break };
            (node, place) = (&entry.value, &entry.place);
        }
        place
    }

    /// Visits every written string, at any depth.
    pub fn each_text(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        match &mut self.kind {
            Kind::List(items) => items.iter_mut().for_each(|item| item.each_text(visit)),
            Kind::Map(entries) => entries.iter_mut().for_each(|entry| entry.value.each_text(visit)),
            Kind::Scalar(Value::String(_)) => visit(self),
            _ => {}
        }
    }
}

fn place(source: &Arc<Source>, location: Location) -> Place {
    Place {
        source: source.clone(),
        line: (location.line() as usize).max(1),
        column: (location.column() as usize).max(1),
    }
}

enum Raw {
    Scalar(Value),
    List(Vec<Spanned<Raw>>),
    Map(Vec<(Spanned<String>, Spanned<Raw>)>),
}

impl<'de> Deserialize<'de> for Raw {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RawVisitor)
    }
}

struct RawVisitor;

macro_rules! scalars {
    ($($method:ident: $type:ty),+) => {
        $(fn $method<E>(self, value: $type) -> Result<Raw, E> {
            Ok(Raw::Scalar(value.into()))
        })+
    };
}

impl<'de> Visitor<'de> for RawVisitor {
    type Value = Raw;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a YAML value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Raw, E> {
        Ok(Raw::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Raw::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Raw, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Raw::Map)
    }
}
