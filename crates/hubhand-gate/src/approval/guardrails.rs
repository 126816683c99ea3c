//! Limits on a tool call that no approval lifts.

use std::sync::LazyLock;

use globset::GlobBuilder;
use hubhand_github::ops::GetCollaboratorPermission;
use hubhand_github::{Client, Operation, Read, Repo, Scope, Targets};
use hubhand_text::{Leak, Secrets};
use serde_json::Value;

use super::CallError;
use crate::{Executor, PathSet};

/// Whoever changes these decides what runs with the repository's secrets, or what the agent is told.
pub const PROTECTED_PATHS: [&str; 6] = [
    "/.github/workflows/",
    "/.deepagents/",
    "/.github/deep-agent.yml",
    "/.github/deep-agent.yaml",
    "/.deep-agent.yml",
    "/.deep-agent.yaml",
];

static BUILT_IN: LazyLock<PathSet> =
    LazyLock::new(|| PathSet::new(PROTECTED_PATHS).expect("the built-in patterns are valid"));

/// Where calls may go and what they may hold. The default blocks secrets and [`PROTECTED_PATHS`].
#[derive(Clone, Debug, Default)]
pub struct Guardrails {
    /// `owner/name` or `owner/*`, for reads and searches too. Empty for any.
    pub repositories: Vec<String>,
    /// The branches that may be created, moved or deleted. `*` matches anything, `/` included. Empty for any.
    pub branches: Vec<String>,
    /// Takes the place of [`PROTECTED_PATHS`] as the files that cannot be written, renamed or deleted.
    pub protected_paths: Option<PathSet>,
    /// Lets text through that only looks like a credential. A known secret is blocked in any case.
    pub allow_secrets: bool,
    /// The login that calls are made for. Reads then need their Read role, and writes their Write role.
    pub caller: Option<String>,
}

impl Guardrails {
    pub(super) async fn check(
        &self,
        call: &dyn Operation,
        executor: &Executor,
    ) -> Result<(), CallError> {
        self.check_text(&call.input().into(), executor.secrets()).map_err(CallError::Blocked)?;
        let confined = !self.repositories.is_empty()
            && !self.repositories.iter().any(|pattern| pattern == "*");
        if confined && call.spec().permissions.iter().any(|needed| needed.scope == Scope::Gists) {
            return Err(CallError::Blocked(format!(
                "gists are outside the allowed repositories ({}).",
                self.repositories.join(", ")
            )));
        }
        // First as named, so that nothing is asked of a forbidden repository.
        let mut targets = call.targets();
        self.check_targets(&targets).map_err(CallError::Blocked)?;
        if confined || !self.branches.is_empty() || self.caller.is_some() {
            targets = targets.resolve(executor.client()).await?;
            self.check_targets(&targets).map_err(CallError::Blocked)?;
        }
        match &self.caller {
            Some(caller) => {
                check_role(caller, &targets.repositories, call.spec().is_write(), executor.client())
                    .await
            }
            None => Ok(()),
        }
    }

    fn check_text(&self, input: &Value, secrets: &Secrets) -> Result<(), String> {
        let scan = |text: &str| match secrets.scan(text.as_bytes()) {
            Some(Leak::Known) => {
                Err("the arguments hold one of this run's secrets. Remove it.".to_owned())
            }
            Some(Leak::Shape(what)) if !self.allow_secrets => {
                Err(format!("the arguments hold what looks like {what}. Remove it."))
            }
            _ => Ok(()),
        };
        match input {
            Value::String(text) => scan(text),
            Value::Array(items) => items.iter().try_for_each(|item| self.check_text(item, secrets)),
            Value::Object(fields) => fields
                .iter()
                .try_for_each(|(name, value)| scan(name).and(self.check_text(value, secrets))),
            _ => Ok(()),
        }
    }

    fn check_targets(&self, targets: &Targets) -> Result<(), String> {
        for repo in &targets.repositories {
            require_match("repository", &repo.to_string(), &self.repositories, |pattern| {
                repo.matches(pattern)
            })?;
        }
        for branch in &targets.branches {
            require_match("branch", branch, &self.branches, |pattern| {
                branch_matches(pattern, branch)
            })?;
        }
        for path in &targets.paths {
            let parts: Vec<&str> =
                path.split('/').filter(|part| !["", "."].contains(part)).collect();
            if parts.contains(&"..") {
                return Err(format!(
                    "the path {path:?} holds `..`. Write it from the repository's top folder."
                ));
            }
            if self.protected_paths.as_ref().unwrap_or_else(|| &BUILT_IN).matches(&parts.join("/"))
            {
                return Err(format!(
                    "the file {path:?} is protected. Leave that change to a person."
                ));
            }
        }
        Ok(())
    }
}

fn require_match(
    noun: &str,
    name: &str,
    allowed: &[String],
    matches: impl Fn(&str) -> bool,
) -> Result<(), String> {
    if allowed.is_empty() || allowed.iter().any(|pattern| matches(pattern)) {
        return Ok(());
    }
    Err(format!("the {noun} {name:?} is not among those allowed ({}).", allowed.join(", ")))
}

fn branch_matches(pattern: &str, branch: &str) -> bool {
    let literals: Vec<String> = pattern.split('*').map(globset::escape).collect();
    let mut glob = literals.join("*");
    while glob.contains("**") {
        glob = glob.replace("**", "*");
    }
    GlobBuilder::new(&glob)
        .backslash_escape(false)
        .build()
        .is_ok_and(|glob| glob.compile_matcher().is_match(branch))
}

async fn check_role(
    caller: &str,
    repositories: &[Repo],
    writes: bool,
    github: &Client,
) -> Result<(), CallError> {
    if repositories.is_empty() {
        return Err(CallError::CallerForbidden(
            "this tool names no repository in which their role could be checked.".into(),
        ));
    }
    let (role, enough): (_, &[&str]) =
        if writes { ("Write", &["admin", "write"]) } else { ("Read", &["admin", "write", "read"]) };
    for repo in repositories {
        let held = match GetCollaboratorPermission::new(repo.clone(), caller.to_owned())
            .read(github)
            .await
        {
            Err(hubhand_github::Error::NotFound { .. }) => String::new(),
            result => result?.permission,
        };
        if !enough.contains(&held.as_str()) {
            return Err(CallError::CallerForbidden(format!(
                "{caller} needs the {role} role in {repo}."
            )));
        }
    }
    Ok(())
}
