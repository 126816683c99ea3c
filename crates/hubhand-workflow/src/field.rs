//! Reads typed values out of front matter. Every fault is noted and reading goes on, so one check shows them all.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::Value;

use crate::diagnostic::{Diagnostic, Findings, Place, suggest};
use crate::expression;
use crate::node::{Entry, Kind, Node, same_key};

/// A step of a compiled workflow that reads the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// Decides whether the event starts a run.
    Admit,
    /// Runs the model.
    Agent,
    /// Writes the outputs.
    Apply,
}

/// The values of `${{ }}` expressions, for reading a file at run time.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    /// The phases whose keys are filled in.
    pub phases: &'a [Phase],
    /// The value of an expression, given without its braces.
    pub of: &'a dyn Fn(&str) -> Option<String>,
}

/// What is gathered while one workflow is read.
#[derive(Default)]
pub(crate) struct Reading<'a> {
    pub findings: RefCell<Findings>,
    /// The expressions that each phase must be handed.
    pub expressions: RefCell<BTreeSet<(Phase, String)>>,
    pub values: Option<Values<'a>>,
}

impl Reading<'_> {
    pub fn error(&self, place: &Place, message: impl Into<String>) {
        add(&mut self.findings.borrow_mut().errors, Diagnostic::new(place, message));
    }

    pub fn warn(&self, place: &Place, message: impl Into<String>) {
        add(&mut self.findings.borrow_mut().warnings, Diagnostic::new(place, message));
    }

    pub fn field(&self, entry: &Entry) -> Field<'_> {
        Field {
            reading: self,
            name: entry.key.clone(),
            key_place: entry.place.clone(),
            node: entry.value.clone(),
            late: false,
        }
    }
}

fn add(list: &mut Vec<Diagnostic>, diagnostic: Diagnostic) {
    const MOST: usize = 100;
    if list.len() < MOST && !list.contains(&diagnostic) {
        list.push(diagnostic);
    }
}

/// The value of one key.
#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub reading: &'a Reading<'a>,
    pub name: String,
    pub key_place: Place,
    pub node: Node,
    late: bool,
}

impl<'a> Field<'a> {
    /// Notes an error. `problem` completes a sentence that starts with the key.
    pub fn error<T>(&self, problem: impl AsRef<str>) -> Option<T> {
        self.reading.error(&self.key_place, format!("`{}` {}", self.name, problem.as_ref()));
        None
    }

    /// As [`Self::error`], where no value is wanted.
    pub fn refuse(&self, problem: impl AsRef<str>) {
        self.error::<()>(problem);
    }

    pub fn warn(&self, problem: impl AsRef<str>) {
        self.reading.warn(&self.key_place, format!("`{}` {}", self.name, problem.as_ref()));
    }

    /// The same key, with the long form of what its author wrote.
    pub fn standing_for(&self, value: Value) -> Self {
        Self { node: Node::from_json(value, &self.node.place), ..self.clone() }
    }

    /// Declares a value that is read at run time, and may therefore hold expressions. Those of the phases
    /// that are running are filled in. Any other reads as absent.
    pub fn late(mut self, phases: &[Phase]) -> Self {
        let reading = self.reading;
        let values = reading
            .values
            .filter(|values| phases.iter().any(|phase| values.phases.contains(phase)));
        self.node.each_text(&mut |node| {
            let text = node.written().unwrap_or_default();
            let found: Vec<&str> = expression::all_in(text).collect();
            let wanted = phases
                .iter()
                .flat_map(|phase| found.iter().map(|found| (*phase, (*found).to_owned())));
            reading.expressions.borrow_mut().extend(wanted);
            match values
                .filter(|_| !found.is_empty())
                .map(|values| expression::fill(text, values.of))
            {
                Some(Ok(filled)) => node.kind = Kind::Filled(filled),
                Some(Err(missing)) => reading.error(&node.place, missing.to_string()),
                None => {}
            }
        });
        Self { late: true, ..self }
    }

    /// Whether it is an expression whose value is not known here.
    pub fn is_pending(&self) -> bool {
        self.node.written().is_some_and(|text| expression::all_in(text).next().is_some())
    }

    /// Whether it switches its key off.
    pub fn is_false(&self) -> bool {
        let json = self.node.json();
        json == false || json.as_str().is_some_and(|text| text.eq_ignore_ascii_case("false"))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.node.kind, Kind::Map(_))
    }

    pub fn text(&self) -> Option<String> {
        let text = match &self.node.kind {
            _ if self.is_pending() && self.late => return None,
            _ if self.is_pending() => {
                return self
                    .error("is fixed when the file is compiled, so it cannot be an expression");
            }
            Kind::Scalar(Value::Null) => return None,
            Kind::Scalar(Value::String(text)) | Kind::Filled(text) => text.trim().to_owned(),
            Kind::Scalar(other) => other.to_string(),
            Kind::List(_) | Kind::Map(_) => {
                return self.error("takes a single value, not a list or mapping");
            }
        };
        Some(text).filter(|text| !text.is_empty())
    }

    pub fn parsed<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        parse(&self.text()?).map_or_else(|problem| self.error(problem), Some)
    }

    pub fn choice(&self, choices: &[&'static str]) -> Option<&'static str> {
        self.parsed(|text| {
            let found = choices.iter().copied().find(|choice| same_key(choice, text));
            found.ok_or_else(|| format!("cannot be `{text}`; {}", suggest(text, choices)))
        })
    }

    pub fn flag(&self) -> Option<bool> {
        self.choice(&["true", "false", "yes", "no"]).map(|choice| matches!(choice, "true" | "yes"))
    }

    /// Whether a key that may stand alone, or hold options, is switched on.
    pub fn is_on(&self) -> bool {
        self.is_map() || self.flag() != Some(false)
    }

    pub fn count(&self) -> Option<u64> {
        self.parsed(|text| {
            text.parse()
                .ok()
                .filter(|count| *count > 0)
                .ok_or(format!("must be a whole number above 0, not `{text}`"))
        })
    }

    /// A list's items. A lone value is a list of one, and an expression's value is parted at commas.
    pub fn items(&self) -> Vec<Self> {
        let item = |node: Node| Self { key_place: node.place.clone(), node, ..self.clone_key() };
        let parted = |node: &Node| match &node.kind {
            Kind::Filled(text) => {
                let part = |part: &str| {
                    item(Node { kind: Kind::Filled(part.to_owned()), place: node.place.clone() })
                };
                text.split([',', '\n']).map(part).collect()
            }
            _ => vec![item(node.clone())],
        };
        self.node.items().iter().flat_map(parted).collect()
    }

    fn clone_key(&self) -> Self {
        let node = Node::from_json(Value::Null, &self.key_place);
        Self {
            reading: self.reading,
            name: self.name.clone(),
            key_place: self.key_place.clone(),
            node,
            late: self.late,
        }
    }

    pub fn texts(&self) -> Vec<String> {
        self.items().iter().filter_map(Self::text).collect()
    }

    pub fn choices(&self, choices: &[&'static str]) -> Vec<&'static str> {
        self.items().iter().filter_map(|item| item.choice(choices)).collect()
    }

    /// A mapping's entries, whatever their keys.
    pub fn children(&self) -> Vec<Self> {
        if !self.is_map() && !self.node.is_null() {
            self.refuse("takes a mapping of keys to values");
        }
        self.node
            .entries()
            .iter()
            .map(|entry| Self { late: self.late, ..self.reading.field(entry) })
            .collect()
    }

    /// Reads a mapping. A key that `read` does not ask for is an error.
    pub fn mapping<T>(&self, read: impl FnOnce(&mut Fields<'a>) -> T) -> T {
        let mut fields = Fields { left: self.children(), known: Vec::new() };
        let value = read(&mut fields);
        for field in &fields.left {
            if fields.known.iter().any(|known| same_key(known, &field.name)) {
                field.refuse("is given twice; keep one");
            } else {
                let message = format!(
                    "unknown key `{}` in {}; {}",
                    field.name,
                    self.title(),
                    suggest(&field.name, &fields.known)
                );
                self.reading.error(&field.key_place, message);
            }
        }
        value
    }

    /// As [`Self::mapping`], where a lone value is short for `{key: value}`.
    pub fn mapping_or<T>(&self, key: &str, read: impl FnOnce(&mut Fields<'a>) -> T) -> T {
        if self.is_map() {
            return self.mapping(read);
        }
        let entry =
            Entry { key: key.to_owned(), place: self.key_place.clone(), value: self.node.clone() };
        Self {
            node: Node { kind: Kind::Map(vec![entry]), place: self.node.place.clone() },
            ..self.clone_key()
        }
        .mapping(read)
    }

    /// As [`Self::mapping`], for a key that is on when it stands alone or is `true`.
    pub fn switch<T>(&self, read: impl FnOnce(&mut Fields<'a>) -> T) -> Option<T> {
        self.is_on().then(|| {
            if self.is_map() { self.mapping(read) } else { self.clone_key().mapping(read) }
        })
    }

    fn title(&self) -> String {
        if self.name.is_empty() {
            "the front matter".to_owned()
        } else {
            format!("`{}`", self.name)
        }
    }
}

/// The keys of a mapping that have not been read yet.
pub(crate) struct Fields<'a> {
    left: Vec<Field<'a>>,
    known: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    /// The key's value, even if it stands alone.
    pub fn take(&mut self, key: &'static str) -> Option<Field<'a>> {
        self.known.push(key);
        let field =
            self.left.remove(self.left.iter().position(|field| same_key(&field.name, key))?);
        Some(Field { name: key.to_owned(), ..field })
    }

    /// The value of a key that has an older name too.
    pub fn either(&mut self, key: &'static str, older: &'static str) -> Option<Field<'a>> {
        match (self.take(key), self.take(older)) {
            (Some(_), Some(older)) => older.error(format!("means the same as `{key}`; keep one")),
            (newer, older) => newer.or(older),
        }
    }

    pub fn text(&mut self, key: &'static str) -> Option<String> {
        self.take(key)?.text()
    }

    pub fn texts(&mut self, key: &'static str) -> Vec<String> {
        self.take(key).map(|field| field.texts()).unwrap_or_default()
    }

    pub fn flag(&mut self, key: &'static str) -> Option<bool> {
        self.take(key)?.flag()
    }

    pub fn count(&mut self, key: &'static str) -> Option<u64> {
        self.take(key)?.count()
    }

    /// A value that goes to Actions as it is.
    pub fn json(&mut self, key: &'static str) -> Option<Value> {
        Some(self.take(key)?.node.json()).filter(|value| !value.is_null())
    }

    /// Accepts keys that change nothing about a run. `keys` are parted by spaces.
    pub fn informational(&mut self, keys: &'static str) {
        self.all(keys).for_each(drop);
    }

    /// Warns of keys that ask for something that hubhand lacks.
    pub fn lacking(&mut self, keys: &'static str, consequence: &str) {
        self.all(keys).filter(|field| !field.is_false()).for_each(|field| field.warn(consequence));
    }

    /// Refuses keys that restrict a run in a way that hubhand cannot enforce.
    pub fn unenforceable(&mut self, keys: &'static str, instead: &str) {
        let problem = format!("is a restriction that hubhand cannot enforce; {instead}");
        self.all(keys).for_each(|field| field.refuse(&problem));
    }

    fn all(&mut self, keys: &'static str) -> impl Iterator<Item = Field<'a>> {
        keys.split_whitespace().filter_map(|key| self.take(key))
    }
}
