//! Walks a folder on every core, skipping what git ignores and what the rules deny. No link is followed.

use std::ffi::OsString;
use std::io::{self, Read};
use std::sync::Arc;

use cap_std::fs::{Dir, FileType};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rayon_core::Scope;

use crate::permissions::Operation;
use crate::place::{Place, Root, join, open_file, open_folder, open_subfolder};
use crate::workspace::Workspace;

/// How many files of one folder make one piece of work.
const BATCH: usize = 64;
const LARGEST_IGNORE_FILE: u64 = 1 << 20;

/// An entry of a folder.
pub(crate) struct Item {
    pub name: OsString,
    /// Relative to the root.
    pub path: String,
    pub kind: FileType,
}

/// The ignore files in force in a folder, the nearest last.
#[derive(Clone, Default)]
pub(crate) struct Ignores(Vec<(usize, Arc<Gitignore>)>);

impl Ignores {
    pub fn at_root(root: &Root) -> Self {
        let excluded = open_folder(&root.dir, ".git/info")
            .map(|info| Self::default().with_file(&info, "exclude", ""));
        excluded.unwrap_or_default().with_file(&root.dir, ".gitignore", "")
    }

    fn with_file(mut self, dir: &Dir, name: &str, folder: &str) -> Self {
        let mut bytes = Vec::new();
        if open_file(dir, name.as_ref())
            .and_then(|file| file.take(LARGEST_IGNORE_FILE).read_to_end(&mut bytes))
            .is_ok()
        {
            let mut builder = GitignoreBuilder::new(".");
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').lines() {
                // Git passes over a line that is no pattern, too.
                builder.add_line(None, line).ok();
            }
            let prefix_length = if folder.is_empty() { 0 } else { folder.len() + 1 };
            self.0.extend(builder.build().map(|patterns| (prefix_length, Arc::new(patterns))));
        }
        self
    }

    pub fn hide(&self, path: &str, is_folder: bool) -> bool {
        let mut verdicts =
            self.0.iter().rev().map(|(skip, patterns)| patterns.matched(&path[*skip..], is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

impl Workspace {
    /// The entries of `dir`, which is at `folder`, that may be read, in no order.
    pub(crate) fn readable_items<'a>(
        &'a self,
        root: &'a Root,
        dir: &Dir,
        folder: &'a str,
    ) -> io::Result<impl Iterator<Item = Item> + use<'a>> {
        Ok(dir.entries()?.filter_map(move |entry| {
            let entry = entry.ok()?;
            let name = entry.file_name();
            // Some file systems leave the kind out of a listing.
            let listed = entry.file_type().ok().filter(|kind| *kind != FileType::unknown());
            let kind = listed.or_else(|| Some(entry.metadata().ok()?.file_type()))?;
            let path = join(folder, &name.to_string_lossy());
            self.refusal(root, &path, Operation::Read, kind.is_dir()).is_none().then_some(Item {
                name,
                path,
                kind,
            })
        }))
    }

    /// Hands every entry under `start` that is no folder to `visit`, in batches and in no order.
    pub(crate) fn walk(
        &self,
        start: &Place,
        visit: &(dyn Fn(&Dir, &[Item]) + Sync),
    ) -> io::Result<()> {
        let (mut dir, mut folder) = (start.root.dir.try_clone()?, String::new());
        let mut ignores = Ignores::at_root(&start.root);
        for name in start.path.split_terminator('/') {
            (dir, folder) = (open_subfolder(&dir, name.as_ref())?, join(&folder, name));
            // Whoever names an ignored folder wants to see into it.
            if ignores.hide(&folder, true) {
                ignores = Ignores::default();
            }
            ignores = ignores.with_file(&dir, ".gitignore", &folder);
        }
        let walk = Walk { workspace: self, root: &start.root, visit };
        rayon_core::scope(|scope| walk.folder(scope, dir, &folder, &ignores));
        Ok(())
    }
}

struct Walk<'a> {
    workspace: &'a Workspace,
    root: &'a Root,
    visit: &'a (dyn Fn(&Dir, &[Item]) + Sync),
}

impl Walk<'_> {
    fn folder<'s>(&'s self, scope: &Scope<'s>, dir: Dir, folder: &str, ignores: &Ignores) {
        let items = self.workspace.readable_items(self.root, &dir, folder).into_iter().flatten();
        let dir = Arc::new(dir);
        let mut batch = Vec::new();
        for item in items.filter(|item| !ignores.hide(&item.path, item.kind.is_dir())) {
            if item.kind.is_dir() {
                let (parent, ignores) = (dir.clone(), ignores.clone());
                scope.spawn(move |scope| {
                    if let Ok(dir) = open_subfolder(&parent, &item.name) {
                        let ignores = ignores.with_file(&dir, ".gitignore", &item.path);
                        self.folder(scope, dir, &item.path, &ignores);
                    }
                });
                continue;
            }
            batch.push(item);
            if batch.len() == BATCH {
                let (dir, full) = (dir.clone(), std::mem::take(&mut batch));
                scope.spawn(move |_| (self.visit)(&dir, &full));
            }
        }
        (self.visit)(&dir, &batch);
    }
}
