//! The types that parameters can have: their schema, and their way from and to JSON.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

/// A value that goes into a request. `None` leaves its key out.
pub(crate) trait ToJson: Sync {
    fn to_json(&self) -> Option<Value>;
}

/// A value that a model can supply.
pub(crate) trait Param: ToJson + Sized {
    /// Whether `null` means something other than "left out".
    const NULLABLE: bool = false;

    fn schema() -> Value;

    /// The error completes "`name` …".
    fn parse(value: Value) -> Result<Self, String>;
}

/// The members of a JSON object, without those that are absent.
pub(crate) fn members(pairs: &[(&str, &dyn ToJson)]) -> Map<String, Value> {
    pairs.iter().filter_map(|(key, value)| Some((key.to_string(), value.to_json()?))).collect()
}

/// Text without its quotes, and anything else as JSON.
pub(crate) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

macro_rules! serialized_as_is {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn to_json(&self) -> Option<Value> {
                Some(json!(self))
            }
        }
    )*};
}
serialized_as_is!(str, String, u64, f64, bool, Value, Map<String, Value>, Timestamp);

impl<T: ToJson + ?Sized> ToJson for &T {
    fn to_json(&self) -> Option<Value> {
        (**self).to_json()
    }
}

impl Param for String {
    fn schema() -> Value {
        json!({ "type": "string" })
    }

    fn parse(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Ok(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err("must be a string".into()),
        }
    }
}

impl Param for u64 {
    fn schema() -> Value {
        json!({ "type": "integer" })
    }

    fn parse(value: Value) -> Result<Self, String> {
        let digits = plain(&value);
        let digits = digits.trim().trim_start_matches('#').trim_end_matches(".0");
        digits.parse().map_err(|_| "must be a whole number, not negative".into())
    }
}

impl Param for bool {
    fn schema() -> Value {
        json!({ "type": "boolean" })
    }

    fn parse(value: Value) -> Result<Self, String> {
        plain(&value).to_ascii_lowercase().parse().map_err(|_| "must be true or false".into())
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn to_json(&self) -> Option<Value> {
        self.as_ref()?.to_json()
    }
}

impl<T: Param> Param for Option<T> {
    fn schema() -> Value {
        T::schema()
    }

    fn parse(value: Value) -> Result<Self, String> {
        T::parse(value).map(Some)
    }
}

impl<T: ToJson> ToJson for Vec<T> {
    fn to_json(&self) -> Option<Value> {
        Some(self.iter().filter_map(T::to_json).collect())
    }
}

impl<T: Param> Param for Vec<T> {
    fn schema() -> Value {
        json!({ "type": "array", "items": T::schema() })
    }

    fn parse(value: Value) -> Result<Self, String> {
        let Value::Array(items) = value else { return Err("must be a list".into()) };
        let parse = |(index, item)| T::parse(item).map_err(|why| format!("item {index}: {why}"));
        (1..).zip(items).map(parse).collect()
    }
}

impl<T: ToJson> ToJson for BTreeMap<String, T> {
    fn to_json(&self) -> Option<Value> {
        Some(self.iter().filter_map(|(key, value)| Some((key.clone(), value.to_json()?))).collect())
    }
}

impl<T: Param> Param for BTreeMap<String, T> {
    fn schema() -> Value {
        json!({ "type": "object", "additionalProperties": T::schema() })
    }

    fn parse(value: Value) -> Result<Self, String> {
        let Value::Object(entries) = value else { return Err("must be an object".into()) };
        let parse = |(key, value)| match T::parse(value) {
            Ok(value) => Ok((key, value)),
            Err(why) => Err(format!("entry {key:?}: {why}")),
        };
        entries.into_iter().map(parse).collect()
    }
}

/// What to do with a field that can be emptied.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Update<T> {
    #[default]
    Keep,
    Clear,
    Set(T),
}

impl<T: ToJson> ToJson for Update<T> {
    fn to_json(&self) -> Option<Value> {
        match self {
            Self::Keep => None,
            Self::Clear => Some(Value::Null),
            Self::Set(value) => value.to_json(),
        }
    }
}

impl<T: Param> Param for Update<T> {
    const NULLABLE: bool = true;

    fn schema() -> Value {
        json!({ "type": [T::schema()["type"], "null"] })
    }

    fn parse(value: Value) -> Result<Self, String> {
        if value.is_null() { Ok(Self::Clear) } else { T::parse(value).map(Self::Set) }
    }
}

/// Where `value` is among `words`, in any letter case.
pub(crate) fn position_among(words: &[&str], value: &Value) -> Result<usize, String> {
    let given = plain(value);
    let position = words.iter().position(|word| word.eq_ignore_ascii_case(given.trim()));
    position.ok_or_else(|| format!("must be one of {}", words.join(", ")))
}

pub(crate) fn choice_schema(words: &[&str]) -> Value {
    json!({ "type": "string", "enum": words })
}

/// Declares enums whose variants are GitHub's words.
macro_rules! choices {
    ($($(#[$meta:meta])* $name:ident { $($variant:ident = $word:literal),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum $name {
            $(#[doc = concat!("`", $word, "`")] $variant,)*
        }

        impl $name {
            /// GitHub's word for it.
            pub fn as_str(self) -> &'static str {
                [$($word),*][self as usize]
            }
        }

        /// Reads GitHub's word, in any letter case.
        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            #[inline]
            fn from_str(word: &str) -> $crate::Result<Self> {
                $crate::declare::Param::parse(word.into())
                    .map_err(|problem| $crate::Error::input(format!("{word:?} {problem}")))
            }
        }

        impl $crate::declare::ToJson for $name {
            fn to_json(&self) -> Option<serde_json::Value> {
                Some(self.as_str().into())
            }
        }

        impl $crate::declare::Param for $name {
            fn schema() -> serde_json::Value {
                $crate::declare::choice_schema(&[$($word),*])
            }

            fn parse(value: serde_json::Value) -> std::result::Result<Self, String> {
                let position = $crate::declare::position_among(&[$($word),*], &value)?;
                Ok([$(Self::$variant),*][position])
            }
        }
    )*};
}
pub(crate) use choices;
