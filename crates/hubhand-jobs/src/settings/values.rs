//! How the text of an option becomes a value.

use hubhand_gate::PathSet;
use hubhand_github::Repo;
use hubhand_models::{ModelChoice, Price, ReasoningEffort};
use hubhand_sandbox::{Network, Wanted};
use hubhand_text::near_miss;
use hubhand_tools::McpConfig;
use hubhand_workspace::Permissions;
use secrecy::SecretString;
use serde::de::DeserializeOwned;

/// A type that an option can have.
pub(super) trait FromOption: Sized {
    /// `text` is trimmed, and empty only when the option has no default. The error names the fix.
    fn from_option(text: &str) -> Result<Self, String>;
}

macro_rules! parsed {
    ($($type:ty),+; optional $($optional:ty),+) => {
        $(impl FromOption for $type {
            fn from_option(text: &str) -> Result<Self, String> {
                text.parse().map_err(|error| format!("{error}"))
            }
        })+
        $(impl FromOption for Option<$optional> {
            fn from_option(text: &str) -> Result<Self, String> {
                (!text.is_empty()).then(|| text.parse().map_err(|error| format!("{error}"))).transpose()
            }
        })+
    };
}

parsed!(String, ModelChoice, Wanted; optional String, ModelChoice, Price, ReasoningEffort, McpConfig, Repo);

impl FromOption for Option<SecretString> {
    fn from_option(text: &str) -> Result<Self, String> {
        Ok((!text.is_empty()).then(|| text.into()))
    }
}

impl FromOption for bool {
    fn from_option(text: &str) -> Result<Self, String> {
        choose(
            text,
            &[
                ("true", true),
                ("false", false),
                ("yes", true),
                ("no", false),
                ("1", true),
                ("0", false),
            ],
        )
    }
}

impl FromOption for u32 {
    fn from_option(text: &str) -> Result<Self, String> {
        text.parse()
            .ok()
            .filter(|number| *number > 0)
            .ok_or_else(|| format!("`{text}` is not a whole number above 0. Use digits only."))
    }
}

impl FromOption for Option<f64> {
    fn from_option(text: &str) -> Result<Self, String> {
        if text.is_empty() || text.eq_ignore_ascii_case("none") {
            return Ok(None);
        }
        // The upper bound keeps any number of minutes a valid duration.
        let number = text.parse().ok().filter(|number| *number > 0.0 && *number < 1e15);
        number.map(Some).ok_or_else(|| format!("`{text}` is not a number above 0. Write one such as `5` or `0.5`, or `none` for no limit."))
    }
}

impl FromOption for Option<u64> {
    fn from_option(text: &str) -> Result<Self, String> {
        Ok(Option::<f64>::from_option(text)?.map(|number| number.ceil() as u64))
    }
}

impl FromOption for Vec<String> {
    fn from_option(text: &str) -> Result<Self, String> {
        let mut items: Self = Vec::new();
        let mut braces = 0_i32;
        // The comma in a glob such as `*.{js,ts}` separates nothing.
        let separator = |c: char| {
            braces += i32::from(c == '{') - i32::from(c == '}');
            c == '\n' || (c == ',' && braces <= 0)
        };
        for item in text.split(separator).map(str::trim).filter(|item| !item.is_empty()) {
            if !items.iter().any(|earlier| earlier == item) {
                items.push(item.to_owned());
            }
        }
        Ok(items)
    }
}

impl FromOption for Network {
    fn from_option(text: &str) -> Result<Self, String> {
        let entries = Vec::<String>::from_option(text)?;
        if entries.is_empty() {
            Ok(Self::default())
        } else {
            Self::parse(&entries).map_err(|error| error.to_string())
        }
    }
}

impl FromOption for PathSet {
    fn from_option(text: &str) -> Result<Self, String> {
        let globs = Vec::<String>::from_option(text)?;
        if let Some(glob) = globs.iter().find(|glob| {
            glob.starts_with('~') || glob.contains('\\') || glob.split('/').any(|part| part == "..")
        }) {
            return Err(format!(
                "`{glob}` is not a path in the repository. Write it from the top folder, with `/`."
            ));
        }
        Self::new(&globs).map_err(|error| error.to_string())
    }
}

impl FromOption for Permissions {
    fn from_option(text: &str) -> Result<Self, String> {
        from_json(text)
    }
}

/// A person's role in a repository, from least to most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Read,
    Triage,
    Write,
    Maintain,
    Admin,
}

impl Role {
    const NAMES: [(&str, Self); 5] = [
        ("read", Self::Read),
        ("triage", Self::Triage),
        ("write", Self::Write),
        ("maintain", Self::Maintain),
        ("admin", Self::Admin),
    ];

    pub(crate) fn named(name: &str) -> Option<Self> {
        choose(name, &Self::NAMES).ok()
    }

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }
}

impl FromOption for Vec<Role> {
    fn from_option(text: &str) -> Result<Self, String> {
        Vec::<String>::from_option(text)?.iter().map(|name| choose(name, &Role::NAMES)).collect()
    }
}

/// The start of a branch name. It ends in a separator.
#[derive(Debug, Clone)]
pub struct BranchPrefix(pub(crate) String);

impl FromOption for BranchPrefix {
    fn from_option(text: &str) -> Result<Self, String> {
        let prefix =
            if text.ends_with(['/', '-', '_']) { text.to_owned() } else { format!("{text}/") };
        if hubhand_git::is_valid_branch_name(&format!("{prefix}issue-1")) {
            Ok(Self(prefix))
        } else {
            Err(format!(
                "git accepts no branch name that starts with `{text}`. Use one such as `hubhand/`."
            ))
        }
    }
}

pub(super) fn choose<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let names = || choices.iter().map(|(name, _)| *name);
    choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
        .map(|(_, value)| *value)
        .ok_or_else(|| match near_miss(text, names()) {
            Some(meant) => {
                format!("`{text}` is not a value that it takes. Did you mean `{meant}`?")
            }
            None => format!(
                "`{text}` is not a value that it takes. Use one of: {}.",
                names().collect::<Vec<_>>().join(", ")
            ),
        })
}

pub(super) fn from_json<T: DeserializeOwned + Default>(text: &str) -> Result<T, String> {
    if text.is_empty() {
        Ok(T::default())
    } else {
        serde_json::from_str(text).map_err(|error| format!("its JSON needs mending: {error}."))
    }
}
