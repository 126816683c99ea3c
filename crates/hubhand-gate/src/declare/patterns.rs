//! Lists of glob patterns: for paths, for branches and for names.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Leaf;
use crate::PolicyError;

/// Path patterns with gitignore's meaning: one with no slash matches at any depth, a folder covers its contents,
/// and the last pattern that matches decides, so that `!` can take a path back out.
#[derive(Clone, Debug, Default)]
pub struct PathSet {
    patterns: Vec<String>,
    globs: GlobSet,
    /// For each glob, whether a match puts the path in the set.
    includes: Vec<bool>,
}

impl PathSet {
    /// Compiles the patterns. Blank ones are ignored.
    pub fn new<S: AsRef<str>>(patterns: impl IntoIterator<Item = S>) -> Result<Self, PolicyError> {
        let patterns = patterns.into_iter().map(|pattern| pattern.as_ref().trim().to_owned());
        Self::compile(patterns.filter(|pattern| !pattern.is_empty()).collect())
            .map_err(|error| PolicyError(format!("a path pattern is not valid: {error}")))
    }

    fn compile(patterns: Vec<String>) -> Result<Self, globset::Error> {
        let mut globs = GlobSetBuilder::new();
        let mut includes = Vec::new();
        for pattern in &patterns {
            let (include, pattern) =
                pattern.strip_prefix('!').map_or((true, pattern.as_str()), |rest| (false, rest));
            let stem = pattern.trim_end_matches('/');
            let depth = if stem.contains('/') { "" } else { "**/" };
            let stem = stem.trim_start_matches("./").trim_start_matches('/');
            let tails: &[&str] = if pattern.ends_with('/') { &["/**"] } else { &["", "/**"] };
            for tail in tails {
                globs.add(
                    GlobBuilder::new(&format!("{depth}{stem}{tail}"))
                        .literal_separator(true)
                        .build()?,
                );
                includes.push(include);
            }
        }
        Ok(Self { globs: globs.build()?, patterns, includes })
    }

    /// Whether the set holds `path`, which is relative to the repository's root.
    pub fn matches(&self, path: &str) -> bool {
        self.globs.matches(path).into_iter().max().is_some_and(|last| self.includes[last])
    }

    /// The patterns as they were given.
    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }
}

impl Serialize for PathSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.patterns.serialize(serializer)
    }
}

impl Leaf for PathSet {
    fn parse(value: &Value) -> Result<Self, String> {
        Self::compile(Vec::parse(value)?).map_err(|error| format!("holds a bad pattern: {error}"))
    }

    fn label() -> String {
        "path patterns".into()
    }

    fn schema() -> Value {
        Vec::<String>::schema()
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}

/// Patterns in which only `*` is special, since labels and logins hold `[`, `?` and `{`.
#[derive(Clone, Default)]
pub(crate) struct Wildcards<const BRANCH: bool> {
    pub patterns: Vec<String>,
    globs: GlobSet,
}

/// Labels, logins and repositories, matched in any letter case as GitHub does.
pub(crate) type Names = Wildcards<false>;

/// Branch names: case matters, `*` stays within a segment and `**` does not.
pub(crate) type Branches = Wildcards<true>;

impl<const BRANCH: bool> Wildcards<BRANCH> {
    pub fn matches(&self, name: &str) -> bool {
        self.globs.is_match(Self::folded(name))
    }

    /// `globset` folds only ASCII, and a name must match however the repository's label was found for it.
    fn folded(name: &str) -> String {
        if BRANCH { name.to_owned() } else { name.to_lowercase() }
    }

    /// The names, when no pattern has a wildcard.
    pub fn literal(&self) -> Option<&[String]> {
        (!self.patterns.iter().any(|pattern| pattern.contains('*'))).then_some(&self.patterns)
    }

    pub fn listed(&self) -> String {
        if self.patterns.is_empty() { "none".into() } else { self.patterns.join(", ") }
    }
}

impl<const BRANCH: bool> Serialize for Wildcards<BRANCH> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.patterns.serialize(serializer)
    }
}

impl<const BRANCH: bool> Leaf for Wildcards<BRANCH> {
    fn parse(value: &Value) -> Result<Self, String> {
        let patterns = Vec::<String>::parse(value)?;
        let bad = |error: globset::Error| format!("holds a bad pattern: {error}");
        let mut globs = GlobSetBuilder::new();
        for pattern in &patterns {
            let glob =
                Self::folded(pattern).split('*').map(globset::escape).collect::<Vec<_>>().join("*");
            let mut builder = GlobBuilder::new(&glob);
            builder.literal_separator(BRANCH).backslash_escape(false);
            globs.add(builder.build().map_err(bad)?);
        }
        Ok(Self { globs: globs.build().map_err(bad)?, patterns })
    }

    fn label() -> String {
        "patterns".into()
    }

    fn schema() -> Value {
        Vec::<String>::schema()
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}
