//! Whom commits made through the API are credited to. A model never chooses this.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value, json};

use crate::declare::ToJson;
use crate::{Error, Result};

/// A name and address in a commit, written `Name <email>`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Person {
    name: String,
    email: String,
}

impl FromStr for Person {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_part =
            |part: &str| !part.trim().is_empty() && !part.contains(['<', '>', '\n', '\r']);
        match text.trim().strip_suffix('>').and_then(|rest| rest.split_once('<')) {
            Some((name, email)) if is_part(name) && is_part(email) => {
                Ok(Self { name: name.trim().into(), email: email.trim().into() })
            }
            _ => Err(Error::config(format!("{text:?} is not a person. Write `Name <email>`."))),
        }
    }
}

impl fmt::Display for Person {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} <{}>", self.name, self.email)
    }
}

impl ToJson for Person {
    fn to_json(&self) -> Option<Value> {
        Some(json!({ "name": self.name, "email": self.email }))
    }
}

/// Whom commits are credited to. GitHub signs only those with neither author nor committer set.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Attribution {
    /// The token's identity, if `None`.
    pub author: Option<Person>,
    /// The token's identity, if `None`.
    pub committer: Option<Person>,
    pub co_authors: Vec<Person>,
}

impl Attribution {
    /// `message` with a trailer for each co-author.
    pub(crate) fn credit(&self, message: Option<&str>) -> Option<String> {
        if self.co_authors.is_empty() {
            return message.map(str::to_owned);
        }
        let trailers: Vec<_> =
            self.co_authors.iter().map(|person| format!("Co-authored-by: {person}")).collect();
        let message = message.unwrap_or_default().trim_end();
        Some(format!("{message}\n\n{}", trailers.join("\n")).trim_start().to_owned())
    }
}
