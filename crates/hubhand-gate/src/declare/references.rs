//! How items and policies name an issue, pull request or discussion.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::{Leaf, Role, choose};

/// A name for an item that does not exist yet, in lower case.
#[derive(Clone, Serialize)]
pub(crate) struct TemporaryId(pub String);

impl Leaf for TemporaryId {
    fn parse(value: &Value) -> Result<Self, String> {
        let id = String::parse(value)?.trim().trim_start_matches('#').to_ascii_lowercase();
        let well_formed = id.strip_prefix("aw_").is_some_and(|rest| {
            (3..=12).contains(&rest.len())
                && rest.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        });
        well_formed
            .then_some(Self(id))
            .ok_or_else(|| "must be `aw_` and 3 to 12 letters or digits".into())
    }

    fn label() -> String {
        "temporary id".into()
    }
}

/// An issue, pull request or discussion that an item names.
#[derive(Clone)]
pub(crate) enum Reference {
    Number { repo: Option<String>, number: u64 },
    Temporary(TemporaryId),
}

impl Serialize for Reference {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number { repo: None, number } => number.serialize(serializer),
            Self::Number { repo: Some(repo), number } => {
                format!("{repo}#{number}").serialize(serializer)
            }
            Self::Temporary(id) => id.serialize(serializer),
        }
    }
}

impl Leaf for Reference {
    const ROLE: Role = Role::Reference;

    fn parse(value: &Value) -> Result<Self, String> {
        if let Ok(id) = TemporaryId::parse(value) {
            return Ok(Self::Temporary(id));
        }
        let text = String::parse(value)?;
        let text = text.trim();
        let (repo, number) = match text
            .split(['#', '?'])
            .next()
            .unwrap_or(text)
            .split('/')
            .collect::<Vec<_>>()[..]
        {
            [
                "https:" | "http:",
                "",
                _,
                owner,
                name,
                "issues" | "pull" | "discussions",
                number,
                ..,
            ] => (format!("{owner}/{name}"), number),
            _ => text
                .split_once('#')
                .map_or((String::new(), text), |(repo, number)| (repo.into(), number)),
        };
        let number = u64::parse(&number.into()).map_err(|_| {
            format!("must be a number, `owner/repo#N`, a URL or a temporary id, not {value}")
        })?;
        Ok(Self::Number { repo: Some(repo).filter(|repo| !repo.is_empty()), number })
    }

    fn label() -> String {
        "reference".into()
    }

    fn schema() -> Value {
        json!({ "type": ["integer", "string"] })
    }
}

/// The item field that says what to act on. Tools show it only where `target` is `"*"`.
#[derive(Serialize)]
pub(crate) struct Which(pub Option<Reference>);

impl Leaf for Which {
    const ROLE: Role = Role::Target;

    fn parse(value: &Value) -> Result<Self, String> {
        Option::parse(value).map(Self)
    }

    fn label() -> String {
        Reference::label()
    }

    fn schema() -> Value {
        Reference::schema()
    }

    fn absent() -> Option<Self> {
        Some(Self(None))
    }
}

/// The `target` option.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    Triggering,
    Any,
    Number(u64),
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Triggering => "triggering".serialize(serializer),
            Self::Any => "*".serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
        }
    }
}

impl Leaf for Target {
    fn parse(value: &Value) -> Result<Self, String> {
        u64::parse(value).map(Self::Number).or_else(|_| {
            let index = choose(value, &["triggering", "*"])
                .map_err(|problem| format!("{problem} (or a number)"))?;
            Ok([Self::Triggering, Self::Any][index])
        })
    }

    fn label() -> String {
        "`triggering`, `\"*\"` or a number".into()
    }
}
