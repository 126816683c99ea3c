//! `${{ }}` expressions in a policy. Actions evaluates them, and hands us each value in an environment variable.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::Expressions;
use crate::declare::{Entry, Leaf, Role, Values, find};

/// Splits off the first expression: the text before it, the expression with its braces, and the rest.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.find("${{")?;
    let end = start + text[start..].find("}}")? + 2;
    Some((&text[..start], &text[start..end], &text[end..]))
}

/// `secrets.A`, `vars.A` and `env.A` travel as `A`, and anything else under its own words, as `INPUTS_COUNT`.
fn variable(expression: &str) -> String {
    let words: Vec<&str> = expression
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    match words[..] {
        ["secrets" | "vars" | "env", name] => name.to_ascii_uppercase(),
        _ => words.join("_").to_ascii_uppercase(),
    }
}

fn expressions_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => std::iter::successors(split(text), |(_, _, rest)| split(rest))
            .map(|(_, found, _)| found)
            .collect(),
        Value::Array(values) => values.iter().flat_map(expressions_in).collect(),
        _ => Vec::new(),
    }
}

/// Whether the value cannot be checked until its expressions are resolved.
pub(super) fn is_deferred(entry: &Entry, value: &Value) -> bool {
    !matches!(entry.role, Role::Credential | Role::Verbatim) && !expressions_in(value).is_empty()
}

/// The values with each unresolved one put back to its default.
pub(crate) fn literals(entries: &[Entry], values: &Values) -> Values {
    let literal = |(key, value): (&String, &Value)| {
        let entry = find(entries, key)?;
        let value = match (entry.nested, value) {
            (Some(nested), Value::Object(inner)) => literals(&nested(), inner).into(),
            _ if is_deferred(entry, value) => entry.default.clone()?,
            _ => value.clone(),
        };
        Some((key.clone(), value))
    };
    values.iter().filter_map(literal).collect()
}

pub(super) fn collect(entries: &[Entry], values: &Values, found: &mut Expressions) {
    for (entry, value) in
        values.iter().filter_map(|(key, value)| Some((find(entries, key)?, value)))
    {
        if let (Some(nested), Value::Object(inner)) = (entry.nested, value) {
            collect(&nested(), inner, found);
        }
        let list = match entry.role {
            Role::Verbatim => continue,
            Role::Credential => &mut found.credentials,
            _ => &mut found.settings,
        };
        list.extend(
            expressions_in(value)
                .into_iter()
                .map(|expression| (variable(expression), expression.to_owned())),
        );
    }
}

fn substitute(value: &Value, environment: &BTreeMap<String, String>) -> Result<Value, String> {
    match value {
        Value::Array(values) => values.iter().map(|value| substitute(value, environment)).collect(),
        Value::String(text) => {
            let (mut resolved, mut rest) = (String::new(), text.as_str());
            while let Some((before, expression, after)) = split(rest) {
                let name = variable(expression);
                let value = environment.get(&name).ok_or_else(|| {
                    format!("the policy uses `{expression}`; set {name} to its value")
                })?;
                resolved.extend([before, value]);
                rest = after;
            }
            Ok((resolved + rest).into())
        }
        other => Ok(other.clone()),
    }
}

pub(super) fn resolve(
    entries: &[Entry],
    values: &Values,
    environment: &BTreeMap<String, String>,
) -> Result<Values, String> {
    let mut resolved = Values::new();
    for (key, value) in values {
        let Some(entry) = find(entries, key) else { continue };
        let value = match (entry.nested, value) {
            (Some(nested), Value::Object(inner)) => resolve(&nested(), inner, environment)?.into(),
            _ if is_deferred(entry, value) => match substitute(value, environment)? {
                // An unset input means the default, but an empty list of what is allowed must stay empty.
                empty if empty == "" && (entry.schema)()["type"] != "array" => continue,
                value => value,
            },
            _ => value.clone(),
        };
        resolved.insert(key.clone(), value);
    }
    Ok(resolved)
}

/// Names a token or key. The policy never holds the secret itself.
#[derive(Clone, Serialize)]
pub(crate) struct Credential(String);

impl Credential {
    /// Whether it stands for the policy's `github-app`.
    pub fn is_app(&self) -> bool {
        self.0 == "app"
    }

    /// The secret, or `None` when its variable is unset or empty.
    pub fn value<'a>(&self, environment: &'a BTreeMap<String, String>) -> Option<&'a str> {
        environment
            .get(&self.variable())
            .map(|value| value.trim())
            .filter(|value| !value.is_empty())
    }

    pub fn variable(&self) -> String {
        variable(&self.0)
    }
}

impl Leaf for Credential {
    const ROLE: Role = Role::Credential;

    fn parse(value: &Value) -> Result<Self, String> {
        let text = value.as_str().unwrap_or_default().trim();
        match split(text) {
            Some(("", _, "")) => Ok(Self(text.into())),
            _ if text.eq_ignore_ascii_case("app") => Ok(Self("app".into())),
            _ => {
                Err("must name a secret, as `${{ secrets.NAME }}` does, and never hold one".into())
            }
        }
    }

    fn label() -> String {
        "secret".into()
    }
}
