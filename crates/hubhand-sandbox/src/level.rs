//! The levels of confinement, and why one may be out of reach.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// How commands are held, from weakest to strongest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// A scrubbed environment and nothing more.
    None,
    /// Landlock, seccomp and no privileges. The network is closed, or wholly open.
    Confined,
    /// All that, in namespaces of its own, with a proxy as the only way out.
    Isolated,
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::None => "none",
            Self::Confined => "confined",
            Self::Isolated => "isolated",
        })
    }
}

/// The level that a user asks for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Wanted {
    /// Isolated if it can be had, else confined. Never none.
    #[default]
    Auto,
    /// This level or an error.
    Exactly(Level),
}

impl fmt::Display for Wanted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Auto => f.write_str("auto"),
            Self::Exactly(level) => level.fmt(f),
        }
    }
}

/// A word that names no level.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a sandbox level; use auto, isolated, confined or none")]
pub struct UnknownLevel(String);

impl FromStr for Wanted {
    type Err = UnknownLevel;

    fn from_str(text: &str) -> Result<Self, UnknownLevel> {
        match text.trim().to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "isolated" => Ok(Self::Exactly(Level::Isolated)),
            "confined" => Ok(Self::Exactly(Level::Confined)),
            "none" => Ok(Self::Exactly(Level::None)),
            _ => Err(UnknownLevel(text.trim().to_owned())),
        }
    }
}

/// Why a level could not be had, and what would make it possible.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shortfall {
    /// The level that was tried.
    pub level: Level,
    /// The step that failed.
    pub reason: String,
    /// What the user can change.
    pub remedy: String,
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} sandbox is not available: {}. {}", self.level, self.reason, self.remedy)
    }
}
