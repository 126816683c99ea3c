//! The plain types of options and item fields: switches, numbers, spans and lists.

use std::str::FromStr;
use std::time::Duration;

use hubhand_github::Repo;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Entry, Leaf, Role, Values, same_name, suggest};

/// A scalar as text, since YAML and models both write `7` and `"7"` for the same thing.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Some models and data tools write every number with a point, as in `7.0`.
fn whole<T: FromStr>(value: &Value) -> Option<T> {
    let text = scalar(value)?;
    text.trim().strip_suffix(".0").unwrap_or(text.trim()).parse().ok()
}

/// The index of the choice that `value` names.
pub(crate) fn choose(value: &Value, choices: &[&str]) -> Result<usize, String> {
    let text = scalar(value).unwrap_or_else(|| value.to_string());
    choices
        .iter()
        .position(|choice| same_name(choice, &text))
        .ok_or_else(|| format!("cannot be `{text}`; {}", suggest(&text, choices)))
}

impl<T: Leaf> Leaf for Option<T> {
    const ROLE: Role = T::ROLE;
    const NESTED: Option<fn() -> Vec<Entry>> = T::NESTED;

    fn parse(value: &Value) -> Result<Self, String> {
        T::parse(value).map(Some)
    }

    fn label() -> String {
        T::label()
    }

    fn schema() -> Value {
        T::schema()
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: Leaf> Leaf for Vec<T> {
    const ROLE: Role = T::ROLE;

    /// Also takes one value, or the comma-separated text that an Actions expression yields.
    fn parse(value: &Value) -> Result<Self, String> {
        match value {
            Value::Array(values) => values.iter().map(T::parse).collect(),
            Value::String(text) => {
                let parts = text.split(',').map(str::trim).filter(|part| !part.is_empty());
                parts.map(|part| T::parse(&part.into())).collect()
            }
            one => Ok(vec![T::parse(one)?]),
        }
    }

    fn label() -> String {
        format!("list of {}", T::label())
    }

    fn schema() -> Value {
        json!({ "type": "array", "items": T::schema() })
    }

    fn absent() -> Option<Self> {
        Some(Vec::new())
    }
}

impl Leaf for bool {
    fn parse(value: &Value) -> Result<Self, String> {
        choose(value, &["true", "false"]).map(|index| index == 0)
    }

    fn label() -> String {
        "boolean".into()
    }

    fn schema() -> Value {
        json!({ "type": "boolean" })
    }
}

/// Lets the agent change one thing. Real files turn it on with a bare key, as in `status:`.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Permit(pub bool);

impl Leaf for Permit {
    const ROLE: Role = Role::Permit;

    fn parse(value: &Value) -> Result<Self, String> {
        bool::parse(value).map(Self)
    }

    fn label() -> String {
        bool::label()
    }
}

impl Leaf for u64 {
    fn parse(value: &Value) -> Result<Self, String> {
        whole(value)
            .filter(|number| *number > 0)
            .ok_or_else(|| format!("must be a whole number above 0, not {value}"))
    }

    fn label() -> String {
        "number".into()
    }

    fn schema() -> Value {
        json!({ "type": "integer" })
    }
}

impl Leaf for String {
    fn parse(value: &Value) -> Result<Self, String> {
        scalar(value).ok_or_else(|| "must be text".into())
    }

    fn label() -> String {
        "text".into()
    }
}

impl Leaf for Repo {
    fn parse(value: &Value) -> Result<Self, String> {
        String::parse(value)?.parse().map_err(|_| format!("must be `owner/name`, not {value}"))
    }

    fn label() -> String {
        "`owner/name`".into()
    }
}

impl Leaf for Value {
    const ROLE: Role = Role::Verbatim;

    fn parse(value: &Value) -> Result<Self, String> {
        Ok(value.clone())
    }

    fn label() -> String {
        "as in Actions".into()
    }
}

impl Leaf for Values {
    fn parse(value: &Value) -> Result<Self, String> {
        value.as_object().cloned().ok_or_else(|| "must be a mapping of names to values".into())
    }

    fn label() -> String {
        "mapping".into()
    }

    fn schema() -> Value {
        json!({ "type": "object" })
    }
}

/// A whole number within limits.
#[derive(Clone, Copy, Serialize)]
pub(crate) struct Count<const MIN: i64, const MAX: i64 = { i64::MAX }>(i64);

impl<const MIN: i64, const MAX: i64> Count<MIN, MAX> {
    /// A negative count, where one is allowed, means no limit.
    pub fn get(self) -> usize {
        usize::try_from(self.0).unwrap_or(usize::MAX)
    }
}

impl<const MIN: i64, const MAX: i64> Leaf for Count<MIN, MAX> {
    fn parse(value: &Value) -> Result<Self, String> {
        let number = whole(value).filter(|number| (MIN..=MAX).contains(number));
        number.map(Self).ok_or_else(|| format!("must be a whole {}, not {value}", Self::label()))
    }

    fn label() -> String {
        if MAX == i64::MAX {
            format!("number from {MIN}")
        } else {
            format!("number from {MIN} to {MAX}")
        }
    }
}

/// How long an item stays open. `None` is for ever.
#[derive(Clone, Copy)]
pub(crate) struct Expiry(pub Option<Duration>);

impl Serialize for Expiry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Some(duration) => format!("{}h", duration.as_secs() / 3600).serialize(serializer),
            None => false.serialize(serializer),
        }
    }
}

impl Leaf for Expiry {
    fn parse(value: &Value) -> Result<Self, String> {
        if bool::parse(value) == Ok(false) {
            return Ok(Self(None));
        }
        let text = String::parse(value)?.trim().to_ascii_lowercase();
        let units = [("h", 1), ("d", 24), ("w", 7 * 24), ("m", 30 * 24), ("y", 365 * 24), ("", 24)];
        let hours = units.iter().find_map(|(unit, hours)| {
            Some(u64::from(text.strip_suffix(unit)?.parse::<u16>().ok()?) * hours)
        });
        match hours {
            Some(hours @ 2..=876_000) => Ok(Self(Some(Duration::from_hours(hours)))),
            Some(_) => Err("must be between 2 hours and 100 years".into()),
            None => Err(format!(
                "must be days, a span such as 2h, 7d, 2w, 1m or 1y, or false, not {value}"
            )),
        }
    }

    fn label() -> String {
        "days, or `2h`, `7d`, `2w`, `1m`, `1y`".into()
    }

    fn absent() -> Option<Self> {
        Some(Self(None))
    }
}
