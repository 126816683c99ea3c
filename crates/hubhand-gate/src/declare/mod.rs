//! One declaration for each option and item field.
//!
//! A struct written with [`declare!`] yields its parser, its tool schema and its reference table. A field whose
//! type is itself declared is spliced in, which is how kinds share options. The compiler's dead-code lint then
//! finds any option that is accepted and never read.

mod patterns;
mod references;
mod text;
mod values;

pub use patterns::PathSet;
pub(crate) use patterns::{Branches, Names};
pub(crate) use references::{Reference, Target, TemporaryId, Which};
pub(crate) use text::{Body, Line, Text, Word};
pub(crate) use values::{Count, Expiry, Permit, choose};

use serde::Serialize;
use serde_json::{Map, Value};

/// Values by name, in their canonical form.
pub(crate) type Values = Map<String, Value>;

/// Other spellings that real files use. One applies only where its target is declared.
const ALIASES: [(&str, &str); 7] = [
    ("title_prefix", "required_title_prefix"),
    ("pr", "item_number"),
    ("pr_number", "item_number"),
    ("assignee", "assignees"),
    ("allow_team_members", "allowed_collaborators"),
    ("app_id", "client_id"),
    ("dismiss_review", "dismiss_pull_request_review"),
];

/// What the gate does with a value beyond parsing it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Plain,
    /// Markdown, cleaned before it is posted.
    Prose,
    /// A title, cleaned and kept to one line.
    Title,
    /// Names other items, perhaps by temporary id.
    Reference,
    /// Names the item to act on, which the `target` option may fix.
    Target,
    /// Names a credential, which only the applying job looks up.
    Credential,
    /// A boolean that a key with no value turns on.
    Permit,
    /// Passed on as written, expressions included.
    Verbatim,
}

/// One option or item field.
#[derive(Clone)]
pub(crate) struct Entry {
    pub name: &'static str,
    pub doc: &'static str,
    pub default: Option<Value>,
    pub required: bool,
    pub role: Role,
    pub label: fn() -> String,
    pub schema: fn() -> Value,
    pub settle: fn(&Value) -> Result<Value, String>,
    pub nested: Option<fn() -> Vec<Entry>>,
}

/// A single value that an option or item field can hold.
pub(crate) trait Leaf: Serialize + Sized {
    const ROLE: Role = Role::Plain;
    /// The keys, where the value may be a mapping.
    const NESTED: Option<fn() -> Vec<Entry>> = None;

    /// The error completes a sentence that starts with the value's name.
    fn parse(value: &Value) -> Result<Self, String>;
    /// The type in a word or two, for the reference.
    fn label() -> String;

    fn schema() -> Value {
        serde_json::json!({ "type": "string" })
    }

    /// What leaving the value out means. `None` makes it required.
    fn absent() -> Option<Self> {
        None
    }
}

/// A leaf, or a struct of them.
pub(crate) trait Declared: Sized {
    fn declare(
        name: &'static str,
        doc: &'static str,
        default: Option<Value>,
        entries: &mut Vec<Entry>,
    );
    fn read(name: &str, values: &Values) -> Result<Self, String>;

    fn entries() -> Vec<Entry> {
        let mut entries = Vec::new();
        Self::declare("", "", None, &mut entries);
        entries
    }

    /// Settles and reads a mapping.
    fn from_mapping(value: &Value) -> Result<Self, String> {
        let given = value.as_object().ok_or("must be a mapping of names to values")?;
        Self::read("", &settle(&Self::entries(), given)?)
    }
}

impl<T: Leaf> Declared for T {
    fn declare(
        name: &'static str,
        doc: &'static str,
        default: Option<Value>,
        entries: &mut Vec<Entry>,
    ) {
        entries.push(Entry {
            name,
            doc: doc.trim(),
            required: default.is_none() && T::absent().is_none(),
            default,
            role: T::ROLE,
            label: T::label,
            schema: T::schema,
            settle: |value| {
                serde_json::to_value(T::parse(value)?).map_err(|error| error.to_string())
            },
            nested: T::NESTED,
        });
    }

    fn read(name: &str, values: &Values) -> Result<Self, String> {
        match values.get(name).or_else(|| values.get(&hyphenated(name))) {
            Some(value) => T::parse(value).map_err(|problem| format!("`{name}` {problem}")),
            None => T::absent().ok_or_else(|| format!("`{name}` is required")),
        }
    }
}

/// Declares a struct of options or item fields. A field's doc line is what users and models read.
macro_rules! declare {
    ($(#[$meta:meta])* $vis:vis struct $name:ident {
        $($(#[doc = $doc:literal])? $field_vis:vis $field:ident: $type:ty $(= $default:expr)?,)*
    }) => {
        $(#[$meta])*
        $vis struct $name {
            $($(#[doc = $doc])? $field_vis $field: $type,)*
        }

        impl $crate::declare::Declared for $name {
            fn declare(
                _: &'static str,
                _: &'static str,
                _: Option<serde_json::Value>,
                entries: &mut Vec<$crate::declare::Entry>,
            ) {
                $(<$type as $crate::declare::Declared>::declare(
                    $crate::declare::public_name(stringify!($field)),
                    concat!($($doc)?),
                    [$(serde_json::json!($default))?].into_iter().next(),
                    entries,
                );)*
            }

            fn read(_: &str, values: &$crate::declare::Values) -> Result<Self, String> {
                Ok(Self { $($field: $crate::declare::Declared::read($crate::declare::public_name(stringify!($field)), values)?,)* })
            }
        }
    };
}

/// Declares an enum that is read in any letter case and with `-` or `_`.
macro_rules! choice {
    ($(#[$meta:meta])* $vis:vis enum $name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $vis enum $name { $($variant),* }

        impl $name {
            $vis fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $text),* }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl $crate::declare::Leaf for $name {
            fn parse(value: &serde_json::Value) -> Result<Self, String> {
                $crate::declare::choose(value, &[$($text),*]).map(|index| [$(Self::$variant),*][index])
            }

            fn label() -> String {
                [$(concat!("`", $text, "`")),*].join(", ")
            }

            fn schema() -> serde_json::Value {
                serde_json::json!({ "type": "string", "enum": [$($text),*] })
            }
        }
    };
}

pub(crate) use {choice, declare};

/// A field's name for users. A leading `_` marks one that the gate handles for the kind, or that has no effect.
pub(crate) fn public_name(field: &'static str) -> &'static str {
    field.trim_start_matches("r#").trim_start_matches('_')
}

/// The spelling of a name in a policy file.
pub(crate) fn hyphenated(name: &str) -> String {
    name.replace('_', "-")
}

/// Whether two names differ at most in letter case and separators.
pub(crate) fn same_name(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.trim().chars().filter(|c| !matches!(c, '-' | '_')).map(|c| c.to_ascii_lowercase())
    }
    letters(left).eq(letters(right))
}

/// Finds the entry that `key` names.
pub(crate) fn find<'a>(entries: &'a [Entry], key: &str) -> Option<&'a Entry> {
    let named = |name: &str| entries.iter().find(|entry| same_name(entry.name, name));
    named(key).or_else(|| {
        // Beside any other kind's options, `labels` would more likely be a mistake for `allowed`.
        let of_push = named("commit_title_suffix").map(|_| ("labels", "required_labels"));
        let mut aliases = ALIASES.into_iter().chain(of_push);
        aliases.find(|(alias, _)| same_name(alias, key)).and_then(|(_, name)| named(name))
    })
}

/// Suggests the nearest of `known`, or lists them when none is near.
pub(crate) fn suggest<S: AsRef<str>>(given: &str, known: impl IntoIterator<Item = S>) -> String {
    const LISTED: usize = 40;
    let known: Vec<String> = known.into_iter().map(|name| name.as_ref().to_owned()).collect();
    match hubhand_text::near_miss(given, &known) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "there are none to choose from".into(),
        None => {
            let more = if known.len() > LISTED { ", …" } else { "" };
            format!("the choices are {}{more}", known[..known.len().min(LISTED)].join(", "))
        }
    }
}

/// Checks the given values against their entries, and returns them in canonical form with defaults filled in.
pub(crate) fn settle(entries: &[Entry], given: &Values) -> Result<Values, String> {
    let mut values = Values::new();
    for (key, value) in given {
        let entry = find(entries, key).ok_or_else(|| {
            format!(
                "`{key}` is not known here; {}",
                suggest(key, entries.iter().map(|entry| entry.name))
            )
        })?;
        if !value.is_null() {
            let settled =
                (entry.settle)(value).map_err(|problem| format!("`{}` {problem}", entry.name))?;
            values.insert(entry.name.into(), settled);
        }
    }
    for entry in entries {
        if !values.contains_key(entry.name) {
            if entry.required {
                return Err(format!("`{}` is required", entry.name));
            }
            values.extend(entry.default.clone().map(|default| (entry.name.into(), default)));
        }
    }
    values.sort_keys();
    Ok(values)
}
