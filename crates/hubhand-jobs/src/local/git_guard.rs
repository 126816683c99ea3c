//! Watches the parts of a person's `.git` that make git run programs.
//!
//! The diff at the end of a run does not show them, and not every sandbox level can make them read-only.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hubhand_git::Checkout;
use hubhand_text::Secrets;

use crate::Run;

const GUARDED: [&str; 3] = ["config", "hooks", "commondir"];

pub(super) struct GitGuard {
    /// `None` when the git folder is outside the checkout, where commands cannot write.
    folder: Option<PathBuf>,
    before: BTreeMap<PathBuf, Vec<u8>>,
}

impl GitGuard {
    /// Also teaches `secrets` the credentials in the configuration, which commands can read.
    pub(super) fn new(checkout: &Checkout, secrets: &Secrets) -> Self {
        let config = fs::read(checkout.common_dir.join("config")).unwrap_or_default();
        for line in String::from_utf8_lossy(&config).lines() {
            let in_url = line
                .split_once("://")
                .and_then(|(_, rest)| rest.split_once('@')?.0.split_once(':'));
            let in_header = line
                .to_lowercase()
                .contains("extraheader")
                .then(|| line.trim_end_matches('"').rsplit_once(' '))
                .flatten();
            in_url.into_iter().chain(in_header).for_each(|(_, secret)| secrets.add(secret));
        }
        let folder =
            Some(checkout.common_dir.clone()).filter(|folder| folder.starts_with(&checkout.root));
        Self { before: folder.as_deref().map(read_guarded).unwrap_or_default(), folder }
    }

    pub(super) fn paths(&self) -> Vec<PathBuf> {
        self.folder
            .iter()
            .flat_map(|folder| GUARDED.map(|name| folder.join(name)))
            .filter(|path| path.exists())
            .collect()
    }

    /// Puts back what was there. The changed copy is kept beside it, in case it was the person's own doing.
    pub(super) fn undo_changes(&self, run: &Run) {
        let after = self.folder.as_deref().map(read_guarded).unwrap_or_default();
        for path in after
            .iter()
            .filter(|(path, bytes)| self.before.get(*path) != Some(bytes))
            .map(|(path, _)| path)
        {
            let kept = path.with_added_extension("changed");
            let undone = fs::rename(path, &kept).and_then(|()| match self.before.get(path) {
                Some(bytes) => fs::write(path, bytes)
                    .and_then(|()| fs::set_permissions(path, fs::metadata(&kept)?.permissions())),
                None => Ok(()),
            });
            run.note(match undone {
                Ok(()) => format!("{} changed during the run. That was undone, and the changed copy is {}.", path.display(), kept.display()),
                Err(error) => format!("{} changed during the run and could not be put back ({error}). Read it before you run git.", path.display()),
            });
        }
    }
}

fn read_guarded(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let hooks =
        fs::read_dir(folder.join("hooks")).into_iter().flatten().flatten().map(|hook| hook.path());
    // Git runs no hook whose name has an extension.
    let files = hooks
        .filter(|hook| hook.extension().is_none())
        .chain(GUARDED.map(|name| folder.join(name)));
    files
        .filter(|file| file.is_file())
        .filter_map(|file| fs::read(&file).ok().map(|bytes| (file, bytes)))
        .collect()
}
