//! The `permissions:` of a job's token.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::diagnostic::suggest;
use crate::field::Field;
use crate::node::same_key;

/// What `read-all` is spelled out as.
const READABLE: [&str; 11] = [
    "actions",
    "checks",
    "contents",
    "deployments",
    "discussions",
    "issues",
    "packages",
    "pages",
    "pull-requests",
    "security-events",
    "statuses",
];
const RARE: [&str; 5] =
    ["attestations", "id-token", "models", "repository-projects", "vulnerability-alerts"];
/// Scopes that a job's own token cannot hold, and Copilot's.
const FOREIGN: [&str; 8] = [
    "administration",
    "copilot-requests",
    "environments",
    "members",
    "metadata",
    "secret-scanning-alerts",
    "team-discussions",
    "workflows",
];

/// Scopes, each with whether it may be written to.
#[derive(Debug, Clone, Default)]
pub(crate) struct Grants(BTreeMap<String, bool>);

impl Grants {
    /// Reads the permissions of a job that runs the model or a gate, so writes are refused.
    pub fn read_only(field: &Field) -> Self {
        let mut grants = Self::default();
        if !field.is_map() {
            match field.choice(&["read-all", "write-all", "read", "none"]) {
                Some("read-all" | "read") => READABLE.iter().for_each(|scope| grants.read(scope)),
                Some("write-all") => field.refuse("cannot be `write-all`: the agent only reads. Use `read-all`, and list what it may write under `safe-outputs`"),
                _ => {}
            }
            return grants;
        }
        let mut denied = Vec::new();
        for entry in field.children() {
            let known = [&READABLE[..], &RARE, &FOREIGN, &["all"]].concat();
            let scope = known.iter().copied().find(|scope| same_key(scope, &entry.name));
            match (scope, entry.choice(&["read", "write", "none"])) {
                (None, _) if !entry.name.starts_with("organization-") => entry.refuse(format!("is not a permission; {}", suggest(&entry.name, &known))),
                (Some("id-token"), Some("write")) => grants.write("id-token"),
                (Some("id-token"), Some("read")) => entry.refuse("is either `write` or `none`"),
                (Some("copilot-requests" | "metadata"), _) => {}
                (_, Some("write")) => entry.refuse("cannot be `write`: the agent only reads. Use `read`, and list what it may write under `safe-outputs`"),
                (Some("contents"), Some("none")) => entry.refuse("cannot be `none`: the job reads this file from the repository. Use `read`"),
                (Some("all"), Some("read")) => READABLE.iter().for_each(|scope| grants.read(scope)),
                (Some(scope), Some("read")) if !FOREIGN.contains(&scope) => grants.read(scope),
                (_, Some("read")) => entry.warn("is not a permission that a job's token can hold; set `tools.github.github-token` to one that has it"),
                _ => denied.extend(scope),
            }
        }
        grants.0.retain(|scope, _| !denied.contains(&scope.as_str()));
        grants
    }

    pub fn read(&mut self, scope: &str) {
        self.0.entry(scope.to_owned()).or_insert(false);
    }

    pub fn write(&mut self, scope: &str) {
        self.0.insert(scope.to_owned(), true);
    }

    pub fn add(&mut self, other: &Self) {
        for (scope, writes) in &other.0 {
            *self.0.entry(scope.clone()).or_default() |= writes;
        }
    }

    /// The first scope of `wanted` that this lacks.
    pub fn lacks<'w>(&self, wanted: &'w Self) -> Option<&'w str> {
        wanted
            .0
            .iter()
            .find(|(scope, writes)| self.0.get(*scope).is_none_or(|held| held < writes))
            .map(|(scope, _)| scope.as_str())
    }

    pub fn json(&self) -> Value {
        self.0
            .iter()
            .map(|(scope, writes)| (scope.clone(), if *writes { "write" } else { "read" }))
            .collect()
    }
}
