//! The user's `filesystem_permissions`: ordered rules that allow or deny reading and writing by path.

use std::str::FromStr;

use globset::{GlobBuilder, GlobMatcher};
use serde::{Deserialize, Deserializer, de};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// What a rule governs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// Reading, listing and searching.
    Read,
    /// Creating, changing and deleting.
    Write,
}

/// A list of rules. The first that matches an operation and a path decides, and no match allows.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct Permissions(Vec<Rule>);

/// Why a list of rules cannot be read.
#[derive(Debug, thiserror::Error)]
#[error(r#"{0}. Write a JSON list such as [{{"operations": ["write"], "paths": ["/vendor/**"], "mode": "deny"}}]"#)]
pub struct PermissionsError(serde_json::Error);

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "WrittenRule")]
struct Rule {
    operations: Vec<Operation>,
    paths: Vec<PathPattern>,
    allows: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a rule with `operations` and `paths`")]
struct WrittenRule {
    operations: Vec<Operation>,
    paths: Vec<String>,
    mode: Option<String>,
}

#[derive(Clone, Debug)]
struct PathPattern {
    /// Without the leading `/`.
    text: String,
    glob: GlobMatcher,
    /// Whether matching a folder also matches everything in it.
    covers_contents: bool,
}

impl FromStr for Permissions {
    type Err = PermissionsError;

    fn from_str(json: &str) -> Result<Self, Self::Err> {
        match json.trim_start_matches('\u{FEFF}').trim() {
            "" => Ok(Self::default()),
            json => serde_json::from_str(json).map_err(PermissionsError),
        }
    }
}

impl Permissions {
    /// Whether the rules allow `operation` on a file, given relative to the checkout.
    pub fn permits(&self, operation: Operation, path: &str) -> bool {
        self.denial(operation, path, false).is_none()
    }

    /// Whether every rule denies, as a subagent's must.
    pub fn only_denies(&self) -> bool {
        self.0.iter().all(|rule| !rule.allows)
    }

    /// The patterns under which `operation` is denied, relative to the checkout.
    pub fn denied(&self, operation: Operation) -> impl Iterator<Item = &str> {
        let rules = self.about(operation).filter(|rule| !rule.allows);
        rules.flat_map(|rule| &rule.paths).map(|pattern| pattern.text.as_str())
    }

    /// The pattern that denies `operation` on `path`. A folder stays open to listing and searching
    /// while an earlier rule may allow something in it.
    pub(crate) fn denial(&self, operation: Operation, path: &str, is_folder: bool) -> Option<&str> {
        for rule in self.about(operation) {
            for pattern in &rule.paths {
                if pattern.matches(path) {
                    return (!rule.allows).then_some(&pattern.text);
                }
                if rule.allows
                    && is_folder
                    && operation == Operation::Read
                    && pattern.may_match_under(path)
                {
                    return None;
                }
            }
        }
        None
    }

    fn about(&self, operation: Operation) -> impl Iterator<Item = &Rule> {
        self.0.iter().filter(move |rule| rule.operations.contains(&operation))
    }
}

impl<'de> Deserialize<'de> for Operation {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match String::deserialize(deserializer)?.to_ascii_lowercase().as_str() {
            "read" => Ok(Self::Read),
            "write" => Ok(Self::Write),
            other => Err(de::Error::custom(format!(
                "the operation `{other}` is neither `read` nor `write`"
            ))),
        }
    }
}

impl TryFrom<WrittenRule> for Rule {
    type Error = String;

    fn try_from(rule: WrittenRule) -> Result<Self, String> {
        if rule.operations.is_empty() || rule.paths.is_empty() {
            return Err("a rule needs at least one operation and one path".into());
        }
        let allows = match rule.mode.map(|mode| mode.to_ascii_lowercase()).as_deref() {
            None | Some("allow") => true,
            Some("deny") => false,
            Some(other) => return Err(format!("the mode `{other}` is neither `allow` nor `deny`")),
        };
        let paths = rule
            .paths
            .iter()
            .map(|path| PathPattern::new(path, allows))
            .collect::<Result<_, _>>()?;
        Ok(Self { operations: rule.operations, paths, allows })
    }
}

impl PathPattern {
    fn new(written: &str, allows: bool) -> Result<Self, String> {
        if !written.starts_with('/') || written.split('/').any(|name| matches!(name, ".." | "~")) {
            return Err(format!(
                "the path `{written}` must start with `/`, the checkout's root, and hold no `..` or `~`"
            ));
        }
        let names: Vec<&str> =
            written.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let text = if names.is_empty() { "**".to_owned() } else { names.join("/") };
        // Allowing `/src/*` must not open the folders below, which a later rule may deny.
        let covers_contents = !allows || !names.last().is_some_and(|name| name.contains(WILDCARDS));
        Ok(Self { glob: glob(&text).map_err(|error| error.to_string())?, text, covers_contents })
    }

    fn matches(&self, path: &str) -> bool {
        let mut folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        self.glob.is_match(path)
            || (self.covers_contents && folders.any(|folder| self.glob.is_match(folder)))
    }

    fn may_match_under(&self, folder: &str) -> bool {
        let (fixed, wild) =
            self.text.split_at(self.text.find(WILDCARDS).unwrap_or(self.text.len()));
        let folder = format!("{folder}/");
        fixed.starts_with(&folder)
            || (folder.starts_with(fixed) && (wild.contains('/') || wild.contains("**")))
    }
}

/// A glob in which only `**` crosses folders. Letter case counts where the file system says it does.
pub(crate) fn glob(pattern: &str) -> Result<GlobMatcher, globset::Error> {
    let mut builder = GlobBuilder::new(pattern);
    Ok(builder
        .literal_separator(true)
        .case_insensitive(cfg!(target_os = "macos"))
        .build()?
        .compile_matcher())
}
