//! Reads GitHub's JSON into flat records.
//!
//! GitHub nests what a caller wants (`head.repo.full_name`), spells it differently in REST and
//! GraphQL, and leaves much of it out or null. So a record names a path for each field.

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::Value;

use super::camel_case;
use crate::names::BOT_SUFFIX;
use crate::{Association, Login, Repo};

/// A value that can be read from a reply. Absent text, flags and lists are empty.
pub(crate) trait FromWire: Sized + Send + 'static {
    fn from_wire(value: &Value) -> Result<Self, String>;
}

/// The value at a dotted path. A step into a list applies to each element, and `a|b` is whichever
/// is there first. The empty path is `value` itself.
pub(crate) fn lookup<'a>(value: &'a Value, paths: &str) -> Cow<'a, Value> {
    let found = paths.split('|').map(|path| follow(value, path)).find(|found| !found.is_null());
    found.unwrap_or(Cow::Owned(Value::Null))
}

fn follow<'a>(value: &'a Value, path: &str) -> Cow<'a, Value> {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        _ if path.is_empty() => Cow::Borrowed(value),
        Value::Array(items) => {
            Cow::Owned(items.iter().map(|item| follow(item, path).into_owned()).collect())
        }
        Value::Object(fields) => {
            let field = fields.get(key).or_else(|| fields.get(&camel_case(key)));
            field.map_or(Cow::Owned(Value::Null), |field| follow(field, rest))
        }
        _ => Cow::Owned(Value::Null),
    }
}

pub(crate) fn read_at<T: FromWire>(value: &Value, path: &str) -> Result<T, String> {
    T::from_wire(&lookup(value, path)).map_err(|problem| within(path, problem))
}

fn within(path: &str, problem: String) -> String {
    if path.is_empty() { problem } else { format!("`{path}`: {problem}") }
}

pub(crate) fn expect_object(value: &Value) -> Result<(), String> {
    value.as_object().map(drop).ok_or_else(|| expected("an object"))
}

fn expected(what: &str) -> String {
    format!("expected {what} in the reply")
}

impl FromWire for Value {
    fn from_wire(value: &Value) -> Result<Self, String> {
        Ok(value.clone())
    }
}

impl FromWire for String {
    fn from_wire(value: &Value) -> Result<Self, String> {
        match value {
            Value::Null => Ok(Self::new()),
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(expected("text")),
        }
    }
}

/// GraphQL sends large ids as text.
impl FromWire for u64 {
    fn from_wire(value: &Value) -> Result<Self, String> {
        value.as_u64().or_else(|| value.as_str()?.parse().ok()).ok_or_else(|| expected("a number"))
    }
}

/// GitHub says some things by sending an object, such as `pull_request` on an issue.
impl FromWire for bool {
    fn from_wire(value: &Value) -> Result<Self, String> {
        Ok(value.as_bool().unwrap_or(!value.is_null()))
    }
}

impl FromWire for Timestamp {
    fn from_wire(value: &Value) -> Result<Self, String> {
        value.as_str().and_then(|text| text.parse().ok()).ok_or_else(|| expected("a time"))
    }
}

impl FromWire for Repo {
    fn from_wire(value: &Value) -> Result<Self, String> {
        value.as_str().and_then(|text| text.parse().ok()).ok_or_else(|| expected("a repository"))
    }
}

/// Reads an account object, and gives a bot its suffix.
impl FromWire for Login {
    fn from_wire(account: &Value) -> Result<Self, String> {
        let login = Self::new(account["login"].as_str().ok_or_else(|| expected("a login"))?);
        let lacks_suffix = *lookup(account, "__typename|type") == "Bot" && !login.is_bot();
        Ok(if lacks_suffix { Self::new(format!("{login}{BOT_SUFFIX}")) } else { login })
    }
}

impl FromWire for Association {
    fn from_wire(value: &Value) -> Result<Self, String> {
        String::from_wire(value).map(Self::from)
    }
}

/// An account that no longer exists comes as null or as `{}`.
impl<T: FromWire> FromWire for Option<T> {
    fn from_wire(value: &Value) -> Result<Self, String> {
        let absent = value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty());
        if absent { Ok(None) } else { T::from_wire(value).map(Some) }
    }
}

impl<T: FromWire> FromWire for Vec<T> {
    fn from_wire(value: &Value) -> Result<Self, String> {
        match value {
            Value::Null => Ok(Self::new()),
            Value::Array(items) => {
                items.iter().filter(|i| !i.is_null()).map(T::from_wire).collect()
            }
            _ => Err(expected("a list")),
        }
    }
}

/// Declares results. A field is read from the path after `=`, or else from its own name in either
/// spelling, and is serialised in camel case.
macro_rules! records {
    ($(
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field:ident: $type:ty $(= $path:literal)?),* $(,)?
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        $visibility struct $name {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        impl $crate::declare::FromWire for $name {
            fn from_wire(value: &serde_json::Value) -> std::result::Result<Self, String> {
                $crate::declare::expect_object(value)?;
                Ok(Self {$(
                    $field: $crate::declare::read_at(
                        value,
                        $crate::declare::first!($($path,)? stringify!($field)),
                    )?,
                )*})
            }
        }
    )*};
}
pub(crate) use records;
