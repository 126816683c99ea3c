//! Decides which of the differences in a checkout are the agent's work.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use hubhand_git::{Entry, EntryState, FileChange, FileStatus, Oid, Store, Worktree};

use crate::Run;
use crate::error::Result;
use crate::record::{ChangedFile, LeftOut};
use crate::secrets::holds_credentials;

/// The largest new file that is published.
const MAX_NEW_FILE_BYTES: u64 = 1 << 20;
/// More new files than this from commands are build output, whatever their folder is called.
const MAX_FILES_FROM_COMMANDS: usize = 200;

const BYPRODUCT_FOLDERS: [&str; 6] =
    ["__pycache__", "node_modules", ".gradle", ".tox", ".nyc_output", "htmlcov"];
const BYPRODUCT_ENDINGS: [&str; 10] =
    [".log", ".pyc", ".o", ".class", ".orig", ".rej", ".pid", ".profraw", ".coverage", "nohup.out"];
/// Files by which build tools mark a folder as their own.
const BYPRODUCT_TAGS: [&str; 3] = ["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];

pub(crate) const PROTECTED: &str = "protected";
pub(crate) const BYPRODUCT: &str = "build or test output";
const IN_LFS: &str = "belongs in Git LFS, which hubhand does not upload to";
const OF_AN_EARLIER_STEP: &str = "was untracked or modified before the run";
const EDITED_AFTER_A_STEP: &str = "edited, but was untracked or modified before the run";
const IGNORED: &str = "ignored by git";
const TOO_LARGE: &str = "a new file over 1 MB";

/// What already differed from the starting commit before the agent ran.
pub(crate) struct Baseline(HashMap<String, Entry>);

/// The publishable part of the working tree.
#[derive(Clone)]
pub(crate) struct Captured {
    pub tree: Oid,
    /// The same, with those of the agent's files that are left out.
    pub on_disk: Oid,
    pub left_out: Vec<LeftOut>,
}

impl Captured {
    /// The left-out files that were meant as part of the change, which is incomplete without them.
    pub(crate) fn missing(&self) -> Vec<&LeftOut> {
        let meant =
            |file: &&LeftOut| [PROTECTED, IN_LFS, EDITED_AFTER_A_STEP].contains(&&*file.reason);
        self.left_out.iter().filter(meant).collect()
    }
}

impl Baseline {
    pub(crate) async fn take(worktree: &Worktree) -> Result<Self> {
        Ok(Self(
            worktree.status().await?.into_iter().map(|entry| (entry.path.clone(), entry)).collect(),
        ))
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values()
    }

    /// The paths that look like credentials, except those that the user has granted to commands.
    pub(crate) fn credentials(&self, run: &Run, root: &Path) -> Vec<String> {
        let granted = |entry: &Entry| {
            run.settings.sandbox_paths.iter().any(|path| {
                root.join(&entry.path).starts_with(root.join(path.trim_end_matches(":ro")))
            })
        };
        let found = self.entries().filter(|entry| {
            !granted(entry)
                && holds_credentials(root, entry, &run.host.environment, &run.host.secrets)
        });
        let mut paths: Vec<String> =
            found.map(|entry| entry.path.trim_end_matches('/').to_owned()).collect();
        paths.sort();
        if !paths.is_empty() {
            let names: Vec<String> =
                paths.iter().take(5).map(|path| hubhand_text::code_span(path)).collect();
            let more = if paths.len() > names.len() { " and more" } else { "" };
            run.note(format!("Kept from the agent as likely credentials: {}{more}. List one in `sandbox_paths` to let it through.", names.join(", ")));
        }
        paths
    }

    /// The starting commit plus the agent's work. `written` are the paths that it wrote with file tools.
    pub(crate) async fn capture(
        &self,
        worktree: &Worktree,
        start: &Oid,
        written: &HashSet<String>,
        is_protected: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<Captured> {
        let (mut left_out, mut withheld) = (BTreeMap::new(), Vec::new());
        let mut entries = worktree.status().await?;
        entries.retain(|entry| {
            let untouched =
                self.0.get(&entry.path).is_some_and(|before| before.stamp == entry.stamp);
            if untouched || (entry.state == EntryState::Ignored && !written.contains(&entry.path)) {
                return false;
            }
            match self.objection(
                worktree.root(),
                entry,
                written.contains(&entry.path),
                is_protected,
            ) {
                Some((path, reason)) => {
                    left_out.insert(path.to_owned(), reason);
                    withheld.extend(
                        [PROTECTED, IGNORED, TOO_LARGE, EDITED_AFTER_A_STEP]
                            .contains(&reason)
                            .then(|| entry.clone()),
                    );
                    false
                }
                None => true,
            }
        });

        let from_commands =
            |entry: &Entry| entry.state == EntryState::New && !written.contains(&entry.path);
        if entries.iter().filter(|entry| from_commands(entry)).count() > MAX_FILES_FROM_COMMANDS {
            for entry in entries.extract_if(.., |entry| from_commands(entry)) {
                let top = entry.path.split_inclusive('/').next().unwrap_or_default();
                left_out.insert(top.to_owned(), "commands made over 200 new files");
            }
        }

        let store = worktree.store();
        let mut tree = worktree.tree_with(&entries).await?;
        if !entries.is_empty() {
            let mut files = store.files(start, &tree).await?;
            files.retain(|file| file.status() != FileStatus::Deleted);
            let in_lfs = store.lfs_paths(&tree, &files).await?;
            if !in_lfs.is_empty() {
                withheld.extend(entries.extract_if(.., |entry| in_lfs.contains(&entry.path)));
                left_out.extend(in_lfs.into_iter().map(|path| (path, IN_LFS)));
                tree = worktree.tree_with(&entries).await?;
            }
        }
        let left_out = left_out
            .into_iter()
            .map(|(path, reason)| LeftOut { path, reason: reason.to_owned() })
            .collect();
        withheld
            .retain(|entry| entry.state != EntryState::Unstorable && !entry.path.ends_with('/'));
        let on_disk = if withheld.is_empty() {
            tree.clone()
        } else {
            worktree.tree_with(&[entries, withheld].concat()).await?
        };
        Ok(Captured { tree, on_disk, left_out })
    }

    /// Why an entry is not published, with the file or folder to name.
    fn objection<'a>(
        &self,
        root: &Path,
        entry: &'a Entry,
        written: bool,
        is_protected: &dyn Fn(&str) -> bool,
    ) -> Option<(&'a str, &'static str)> {
        let path = entry.path.as_str();
        let new = entry.state == EntryState::New;
        if let Some(known) = folders(path).chain([path]).find(|known| self.0.contains_key(*known)) {
            return Some((known, if written { EDITED_AFTER_A_STEP } else { OF_AN_EARLIER_STEP }));
        }
        if is_protected(path) {
            return Some((path, PROTECTED));
        }
        match entry.state {
            EntryState::Ignored => return Some((path, IGNORED)),
            EntryState::Unstorable => return Some((path, "not a file that git can store")),
            _ => {}
        }
        if let Some(byproduct) = (new && !written).then(|| byproduct(root, path)).flatten() {
            return Some((byproduct, BYPRODUCT));
        }
        (new && entry.stamp.size > MAX_NEW_FILE_BYTES).then_some((path, TOO_LARGE))
    }
}

/// `a/` and `a/b/`, for `a/b/c`.
fn folders(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..=end])
}

/// The file or enclosing folder that a build tool left behind, if `path` is such a thing.
fn byproduct<'a>(root: &Path, path: &'a str) -> Option<&'a str> {
    let made_by_a_tool = |folder: &&str| {
        let name = folder.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        BYPRODUCT_FOLDERS.contains(&name)
            || name.ends_with(".egg-info")
            || BYPRODUCT_TAGS.iter().any(|tag| root.join(folder).join(tag).exists())
    };
    folders(path)
        .find(made_by_a_tool)
        .or_else(|| BYPRODUCT_ENDINGS.iter().any(|ending| path.ends_with(ending)).then_some(path))
}

/// A local checkout as it stands, the user's own edits included, for showing what a run changed.
pub(crate) async fn snapshot(
    worktree: &Worktree,
    entries: impl Iterator<Item = Entry>,
) -> Result<Oid> {
    let shown = |entry: &Entry| match entry.state {
        EntryState::Modified | EntryState::Deleted => true,
        EntryState::New => {
            entry.stamp.size <= MAX_NEW_FILE_BYTES
                && byproduct(worktree.root(), &entry.path).is_none()
        }
        EntryState::Ignored | EntryState::Unstorable => false,
    };
    Ok(worktree.tree_with(&entries.filter(shown).collect::<Vec<_>>()).await?)
}

/// Writes what differs between two trees into the record.
pub(crate) async fn describe(run: &Run, store: &Store, from: &Oid, to: &Oid) -> Result<()> {
    if from == to {
        return Ok(());
    }
    let (files, diff) = tokio::try_join!(changed_files(store, from, to), async {
        Ok(store.diff(from, to).await?)
    })?;
    run.update(|record| {
        record.diff = (!files.is_empty()).then_some(diff);
        record.files_changed = files.iter().map(|file| file.path.clone()).collect();
        record.files = files;
    });
    Ok(())
}

pub(crate) async fn changed_files(store: &Store, from: &Oid, to: &Oid) -> Result<Vec<ChangedFile>> {
    let (files, counts) = tokio::try_join!(store.files(from, to), store.line_counts(from, to))?;
    let describe = |file: FileChange| {
        let status = match file.status() {
            FileStatus::Added => "added",
            FileStatus::Modified => "modified",
            FileStatus::Deleted => "deleted",
        };
        let count = counts.get(&file.path).copied().unwrap_or_default();
        ChangedFile {
            path: file.path,
            status: status.to_owned(),
            added: count.added,
            removed: count.removed,
        }
    };
    Ok(files.into_iter().map(describe).collect())
}
