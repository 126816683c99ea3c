//! Names of repositories and accounts, compared the way GitHub compares them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A repository's `owner/name`. Letter case is kept, and ignored in comparisons.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Repo {
    owner: String,
    name: String,
}

impl Repo {
    /// Checks both parts.
    pub fn new(owner: &str, name: &str) -> Result<Self> {
        if is_name(owner) && is_name(name) {
            return Ok(Self { owner: owner.into(), name: name.into() });
        }
        Err(not_a_repository(&format!("{owner}/{name}")))
    }

    /// The user or organization.
    pub fn owner(&self) -> &str {
        &self.owner
    }

    /// The part after the slash.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this is the `owner/name`, `owner/*` or `*` of `pattern`.
    pub fn matches(&self, pattern: &str) -> bool {
        match pattern.split_once('/') {
            Some((owner, name)) => {
                owner.eq_ignore_ascii_case(&self.owner)
                    && (name == "*" || name.eq_ignore_ascii_case(&self.name))
            }
            None => pattern == "*",
        }
    }
}

fn is_name(part: &str) -> bool {
    !matches!(part, "" | "." | "..")
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn not_a_repository(text: &str) -> Error {
    Error::input(format!(
        "{text:?} is not a repository. Write owner/name, in letters, digits, `-`, `_` and `.`."
    ))
}

impl FromStr for Repo {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (owner, name) = text.trim().split_once('/').ok_or_else(|| not_a_repository(text))?;
        Self::new(owner, name)
    }
}

impl TryFrom<String> for Repo {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Repo> for String {
    fn from(repo: Repo) -> Self {
        repo.to_string()
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.owner, self.name)
    }
}

impl PartialEq for Repo {
    fn eq(&self, other: &Self) -> bool {
        self.owner.eq_ignore_ascii_case(&other.owner) && self.name.eq_ignore_ascii_case(&other.name)
    }
}

impl Eq for Repo {}

impl Hash for Repo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.to_string().to_ascii_lowercase().hash(state);
    }
}

pub(crate) const BOT_SUFFIX: &str = "[bot]";

/// An account's name.
///
/// REST writes a bot as `name[bot]` and GraphQL as `name`. The two compare equal, in any letter
/// case, so `==` cannot tell a bot from a person of the same name: [`Login::is_bot`] can, because
/// results always spell a bot with the suffix.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Login(String);

impl Login {
    /// Keeps `name` as it is spelled.
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// The name as it is spelled.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The name without `[bot]`.
    pub fn stem(&self) -> &str {
        let cut = self.0.len().saturating_sub(BOT_SUFFIX.len());
        match self.0.split_at_checked(cut) {
            Some((stem, suffix)) if suffix.eq_ignore_ascii_case(BOT_SUFFIX) => stem,
            _ => &self.0,
        }
    }

    /// Whether the name ends in `[bot]`.
    pub fn is_bot(&self) -> bool {
        self.stem().len() != self.0.len()
    }

    /// Whether `author` is this account. A person never passes for a bot of the same name.
    pub fn wrote(&self, author: Option<&Login>) -> bool {
        author.is_some_and(|author| author == self && (author.is_bot() || !self.is_bot()))
    }
}

impl From<&str> for Login {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl fmt::Display for Login {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl PartialEq for Login {
    fn eq(&self, other: &Self) -> bool {
        self.stem().eq_ignore_ascii_case(other.stem())
    }
}

impl Eq for Login {}

impl Hash for Login {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.stem().to_ascii_lowercase().hash(state);
    }
}

/// How an author stands to a repository, from the most distant to the closest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE", from = "String")]
pub enum Association {
    /// No tie, or one that we do not know.
    #[default]
    None,
    /// Has never committed on GitHub.
    FirstTimer,
    /// Has never committed here.
    FirstTimeContributor,
    /// Has committed here.
    Contributor,
    /// Was invited to the repository.
    Collaborator,
    /// Belongs to the organization.
    Member,
    /// Owns the repository.
    Owner,
}

impl Association {
    /// Whether the author is a collaborator, a member or the owner.
    pub fn is_insider(self) -> bool {
        self >= Self::Collaborator
    }
}

impl FromStr for Association {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match text.trim().to_ascii_uppercase().replace('-', "_").as_str() {
            "NONE" => Self::None,
            "FIRST_TIMER" => Self::FirstTimer,
            "FIRST_TIME_CONTRIBUTOR" => Self::FirstTimeContributor,
            "CONTRIBUTOR" => Self::Contributor,
            "COLLABORATOR" => Self::Collaborator,
            "MEMBER" => Self::Member,
            "OWNER" => Self::Owner,
            _ => {
                return Err(Error::input(format!(
                    "{text:?} is not an author association. Use OWNER, MEMBER, COLLABORATOR, \
                     CONTRIBUTOR, FIRST_TIME_CONTRIBUTOR, FIRST_TIMER or NONE."
                )));
            }
        })
    }
}

/// Reads GitHub's own words, where an unknown one counts as no tie.
impl From<String> for Association {
    fn from(text: String) -> Self {
        text.parse().unwrap_or_default()
    }
}
