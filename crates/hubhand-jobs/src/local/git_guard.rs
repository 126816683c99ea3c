//! Watches the parts of a person's checkout that make git run programs, or look somewhere else.
//!
//! The diff at the end of a run does not show them, and not every sandbox level can make them read-only.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use hubhand_git::{Checkout, move_beside};

use crate::Run;

/// Files that steer git, in any git folder: the main one, a submodule's or a linked worktree's.
const CONTROLS: [&str; 7] = [
    "config",
    "config.worktree",
    "commondir",
    "alternates",
    "http-alternates",
    "git-rebase-todo",
    "todo",
];
/// Folders of a git folder that hold only history, and may be huge.
const HISTORY: [&str; 5] = ["objects", "refs", "logs", "lfs", "rr-cache"];

#[derive(PartialEq)]
enum Node {
    File(Vec<u8>, Permissions),
    Link(PathBuf),
}

type Nodes = BTreeMap<PathBuf, Node>;

pub(super) struct GitGuard {
    checkout: Checkout,
    watched: Vec<PathBuf>,
    before: Nodes,
}

impl GitGuard {
    pub(super) async fn new(checkout: &Checkout) -> hubhand_git::Result<Self> {
        let mut watched = checkout.unseen_controls().await?;
        watched.push(checkout.root.join(".git"));
        Ok(Self { checkout: checkout.clone(), before: read_all(&watched), watched })
    }

    /// What the sandbox should keep commands from changing in the first place.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let dot_git = self.checkout.root.join(".git");
        let paths = if dot_git.is_dir() {
            vec![dot_git.join("config"), dot_git.join("hooks")]
        } else {
            vec![dot_git]
        };
        paths.into_iter().filter(|path| path.exists()).collect()
    }

    /// Puts back what was there. The changed copy is kept beside it, in case it was the person's own doing.
    pub(super) async fn undo_changes(&self, run: &Run) {
        self.undo_under(&self.watched, run);
        // Git also looks into a repository that a command has made a submodule.
        let mut added = self.checkout.unseen_controls().await.unwrap_or_default();
        added.retain(|path| !self.watched.contains(path));
        self.undo_under(&added, run);
    }

    fn undo_under(&self, tops: &[PathBuf], run: &Run) {
        let after = read_all(tops);
        let before = self.before.keys().filter(|path| tops.iter().any(|top| path.starts_with(top)));
        // In this order a link is gone before anything is written where it stood.
        let lost = before.filter(|path| !after.contains_key(*path));
        for path in
            after.keys().chain(lost).filter(|path| self.before.get(*path) != after.get(*path))
        {
            let name = path.strip_prefix(&self.checkout.root).unwrap_or(path).display();
            run.note(match restore(path, self.before.get(path)) {
                Ok(Some(kept)) => format!("{name} changed during the run. That was undone, and the changed copy is {}.", kept.display()),
                Ok(None) => format!("{name} was removed during the run, and has been put back."),
                Err(error) => format!("{name} changed during the run and could not be put back ({error}). Read it before you run git."),
            });
        }
    }
}

/// The configuration files of a git folder and of its submodules.
pub(super) fn configurations(git_folder: &Path) -> impl Iterator<Item = (PathBuf, String)> {
    let mut nodes = Nodes::new();
    read(git_folder, false, &mut nodes);
    nodes.into_iter().filter_map(|(path, node)| match node {
        Node::File(bytes, _) if path.ends_with("config") => {
            Some((path, String::from_utf8(bytes).ok()?))
        }
        _ => None,
    })
}

fn read_all(tops: &[PathBuf]) -> Nodes {
    let mut nodes = Nodes::new();
    for top in tops.iter().filter(|top| is_reached_by_no_link(top)) {
        read(top, !(top.ends_with(".git") && top.is_dir()), &mut nodes);
    }
    nodes
}

/// Follows no link, since a command can make one that leads out of the sandbox.
fn read(path: &Path, every_file: bool, nodes: &mut Nodes) {
    let Ok(found) = path.symlink_metadata() else { return };
    let is_among = |names: &[&str]| names.iter().any(|name| path.ends_with(name));
    if path.extension().is_some_and(|extension| extension == "changed") && !found.is_dir() {
        return;
    }
    if let Ok(target) = fs::read_link(path) {
        nodes.insert(path.to_owned(), Node::Link(target));
    } else if !found.is_dir() {
        if every_file || is_among(&CONTROLS) {
            // Reading a pipe would wait for ever.
            let bytes = found.is_file().then(|| fs::read(path).ok()).flatten();
            nodes.insert(
                path.to_owned(),
                Node::File(bytes.unwrap_or_default(), found.permissions()),
            );
        }
    } else if !every_file && is_among(&HISTORY) && path.with_file_name("HEAD").is_file() {
        read(&path.join("info"), false, nodes);
    } else {
        // Git runs a hook by its name even where the folder cannot be listed.
        if found.permissions().mode() & 0o500 != 0o500 {
            let _ = fs::set_permissions(
                path,
                Permissions::from_mode(found.permissions().mode() | 0o700),
            );
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            read(&entry.path(), every_file || path.ends_with("hooks"), nodes);
        }
    }
}

fn is_reached_by_no_link(path: &Path) -> bool {
    let mut folders = path.ancestors().skip(1);
    !folders.any(Path::is_symlink)
}

/// Returns where the changed copy went, if there was one.
fn restore(path: &Path, node: Option<&Node>) -> io::Result<Option<PathBuf>> {
    if !is_reached_by_no_link(path) {
        return Err(io::Error::other("its folder is now a link"));
    }
    let kept = path.symlink_metadata().is_ok().then(|| move_beside(path)).transpose()?;
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    match node {
        Some(Node::File(bytes, permissions)) => {
            fs::write(path, bytes)?;
            fs::set_permissions(path, permissions.clone())?;
        }
        Some(Node::Link(target)) => symlink(target, path)?,
        None => {}
    }
    Ok(kept)
}
