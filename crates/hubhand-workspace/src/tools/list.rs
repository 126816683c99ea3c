//! `ls` and `glob`: names of files, in order.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use globset::GlobMatcher;
use hubhand_agent::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{feedback, fitting};
use crate::permissions::{self, Operation};
use crate::place::{Links, Place, join, open_folder};
use crate::workspace::Workspace;

pub(super) const LS: &str = "List one folder.";
pub(super) const GLOB: &str =
    "Find files by name, as in `*.rs` (any depth) or `src/**/test_*.py`. Skips ignored files.";

#[derive(Deserialize, JsonSchema)]
pub(super) struct LsInput {
    #[serde(alias = "file_path")]
    path: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct GlobInput {
    pattern: String,
    /// Folder to search
    path: Option<String>,
}

pub(super) fn ls(workspace: &Workspace, input: LsInput) -> Result<String, ToolError> {
    let place = workspace.locate(&input.path.unwrap_or_default(), Operation::Read, Links::All)?;
    let prefix = place.show(&join(&place.path, ""));
    let mut names: BTreeSet<String> = (workspace.shared.virtual_files.keys())
        .filter_map(|path| {
            Some(path.strip_prefix(&prefix)?.split_inclusive('/').next()?.to_owned())
        })
        .collect();
    let dir = open_folder(&place.root.dir, &place.path);
    match dir.and_then(|dir| workspace.readable_items(&place.root, &dir, &place.path)) {
        Ok(items) => names.extend(items.map(|item| {
            let mark = if item.kind.is_dir() { "/" } else { "" };
            format!("{}{mark}", item.name.to_string_lossy())
        })),
        Err(_) if !names.is_empty() => {}
        Err(_) if place.open().is_ok() => return Ok(place.shown()),
        Err(error) => return Err(workspace.failure(&place, &error)),
    }
    Ok(listing(names, "[empty folder]", "Use glob to find some."))
}

pub(super) fn glob(workspace: &Workspace, input: GlobInput) -> Result<String, ToolError> {
    let place = workspace.locate(&input.path.unwrap_or_default(), Operation::Read, Links::All)?;
    let filter = NameFilter::new(&input.pattern, &place)?;
    let found = Mutex::new(BTreeSet::new());
    workspace
        .walk(&place, &|_, items| {
            let paths: Vec<String> = items
                .iter()
                .filter(|item| filter.accepts(&item.path))
                .map(|item| place.show(&item.path))
                .collect();
            found.lock().unwrap_or_else(PoisonError::into_inner).extend(paths);
        })
        .map_err(|error| workspace.failure(&place, &error))?;
    let found = found.into_inner().unwrap_or_else(PoisonError::into_inner);
    Ok(listing(found, "No files match.", "Narrow the pattern or the path."))
}

fn listing(names: BTreeSet<String>, when_empty: &str, when_cut: &str) -> String {
    let total = names.len();
    match fitting(names.into_iter()) {
        (_, 0) => when_empty.to_owned(),
        (text, shown) if shown < total => format!("{text}\n[{shown} of {total} shown. {when_cut}]"),
        (text, _) => text,
    }
}

/// A glob with gitignore's meaning: one with no `/` matches at any depth, and a leading `!` turns it round.
pub(super) struct NameFilter {
    glob: GlobMatcher,
    wanted: bool,
    /// The searched folder with its `/`. A pattern may start there or at the root.
    folder: String,
}

impl NameFilter {
    pub fn new(pattern: &str, start: &Place) -> Result<Self, ToolError> {
        let (wanted, pattern) =
            pattern.strip_prefix('!').map_or((true, pattern), |rest| (false, rest));
        let pattern = pattern.strip_prefix(&*start.root.path.to_string_lossy()).unwrap_or(pattern);
        let anywhere = if pattern.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let contents = if pattern.ends_with('/') { "**" } else { "" };
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/');
        match permissions::glob(&format!("{anywhere}{pattern}{contents}")) {
            Ok(glob) => Ok(Self { glob, wanted, folder: join(&start.path, "") }),
            Err(error) => feedback(format!("`{pattern}` is not a valid glob: {}.", error.kind())),
        }
    }

    pub fn accepts(&self, path: &str) -> bool {
        let inside = path.strip_prefix(&self.folder).filter(|_| !self.folder.is_empty());
        (self.glob.is_match(path) || inside.is_some_and(|inside| self.glob.is_match(inside)))
            == self.wanted
    }
}
