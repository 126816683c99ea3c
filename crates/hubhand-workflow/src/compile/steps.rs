//! The steps that the generated jobs share.

use std::fmt;
use std::str::FromStr;

use serde_json::{Value, json};

use super::CompileError;
use crate::expression::wrapped;
use crate::keys::jobs::{Object, condition};

const SETUP: &str = "/setup@";

/// The repository and commit of hubhand's action, written `OWNER/REPO@SHA`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ActionRef {
    repo: hubhand_github::Repo,
    commit: String,
}

impl FromStr for ActionRef {
    type Err = CompileError;

    fn from_str(text: &str) -> Result<Self, CompileError> {
        let is_commit = |commit: &str| {
            commit.len() == 40 && commit.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let parts = text.trim().split_once('@').filter(|(_, commit)| is_commit(commit));
        let action = parts.and_then(|(repo, commit)| {
            Some(Self { repo: repo.parse().ok()?, commit: commit.to_lowercase() })
        });
        action.ok_or_else(|| CompileError(format!("`{text}` does not pin an action. Write OWNER/REPO@SHA, with all 40 digits of the commit.")))
    }
}

impl fmt::Display for ActionRef {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{SETUP}{}", self.repo, self.commit)
    }
}

impl ActionRef {
    /// What a step that runs the Action itself uses: `OWNER/REPO@SHA`.
    pub fn main_action(&self) -> String {
        format!("{}@{}", self.repo, self.commit)
    }

    pub(super) fn used_in(lock: &str) -> Option<Self> {
        let mut lines = lock.lines().map(str::trim).skip_while(|line| *line != "- id: hubhand");
        lines.nth(1)?.strip_prefix("uses: ")?.split(' ').next()?.replace(SETUP, "@").parse().ok()
    }
}

pub(super) fn object(value: Value) -> Object {
    if let Value::Object(entries) = value { entries } else { Object::new() }
}

/// The step that installs hubhand, if there is an action to do it.
pub(super) fn install(action: Option<&ActionRef>) -> Option<Object> {
    action.map(|action| object(json!({ "id": "hubhand", "uses": action.to_string() })))
}

/// A step that runs hubhand. It takes the shell's place, so that a cancelled run's signals reach it.
pub(super) fn hubhand(
    action: Option<&ActionRef>,
    id: Option<&str>,
    arguments: &str,
    mut env: Object,
) -> Object {
    let program = if action.is_some() { "\"$HUBHAND\"" } else { "hubhand" };
    if action.is_some() {
        env.shift_insert(0, "HUBHAND".to_owned(), wrapped("steps.hubhand.outputs.path").into());
    }
    let mut step = Object::new();
    step.extend(id.map(|id| ("id".to_owned(), id.into())));
    step.insert("run".to_owned(), format!("exec {program} {arguments}").into());
    step.extend((!env.is_empty()).then(|| ("env".to_owned(), env.into())));
    step
}

pub(super) fn uses((action, _): (&str, &str), inputs: Value) -> Object {
    object(json!({ "uses": action, "with": inputs }))
}

/// The conditions joined by `&&`.
pub(super) fn all_of<S: AsRef<str>>(conditions: impl IntoIterator<Item = S>) -> Option<String> {
    let conditions: Vec<S> = conditions.into_iter().collect();
    let part = |part: &S| {
        if conditions.len() > 1 && part.as_ref().contains("||") {
            format!("({})", part.as_ref())
        } else {
            part.as_ref().to_owned()
        }
    };
    (!conditions.is_empty()).then(|| conditions.iter().map(part).collect::<Vec<_>>().join(" && "))
}

/// A step or job that runs only if `guard` holds too.
pub(super) fn guarded(mut step: Object, guard: Option<&str>) -> Object {
    let Some(guard) = guard else { return step };
    let own = step.shift_remove("if").map(|own| condition(&own));
    let at = step.keys().take_while(|key| matches!(key.as_str(), "name" | "id" | "needs")).count();
    step.shift_insert(
        at,
        "if".to_owned(),
        all_of([guard].into_iter().chain(own.as_deref())).into(),
    );
    step
}
