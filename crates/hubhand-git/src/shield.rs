//! Keeps a checkout's real `.git` away from a model's commands.
//!
//! That folder holds the credentials of earlier steps, and whatever is planted in it would run in later ones.
//! For the length of a run it is moved out of reach, and commands get a throwaway one with the same history.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::process::SYSTEM_PATH;
use crate::store::private_folder;

/// Things taken out of a checkout. Dropping it puts them back.
#[derive(Debug)]
pub(crate) struct Shield {
    root: PathBuf,
    /// Not removed on its own, since it holds the user's only copy.
    vault: PathBuf,
    taken: Vec<PathBuf>,
}

impl Shield {
    pub(crate) fn new(root: &Path) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            vault: private_folder("hubhand-vault-")?.keep(),
            taken: Vec::new(),
        })
    }

    /// Moves a file or folder of the checkout out of it, and returns where it now is.
    pub(crate) fn take(&mut self, path: &Path) -> Result<PathBuf> {
        let kept = self.vault.join(self.taken.len().to_string());
        move_path(&self.root.join(path), &kept)?;
        self.taken.push(path.to_owned());
        Ok(kept)
    }

    fn put_back(&self, index: usize, path: &Path) -> io::Result<()> {
        let place = self.root.join(path);
        let folder = place.parent().unwrap_or(&self.root);
        // A command may have swapped the folder for a link to somewhere else.
        if folder.canonicalize()? != folder {
            return Err(io::Error::other("the folder is now a link"));
        }
        match fs::symlink_metadata(&place) {
            Ok(found) if found.is_dir() => fs::remove_dir_all(&place)?,
            Ok(_) => fs::remove_file(&place)?,
            Err(_) => {}
        }
        move_path(&self.vault.join(index.to_string()), &place)
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        for (index, path) in self.taken.iter().enumerate() {
            if let Err(error) = self.put_back(index, path) {
                eprintln!(
                    "Could not put {path:?} back ({error}). It is kept as {:?}.",
                    self.vault.join(index.to_string())
                );
            }
        }
        let _ = fs::remove_dir(&self.vault);
    }
}

/// `mv` also moves between file systems.
fn move_path(from: &Path, to: &Path) -> io::Result<()> {
    let output = Command::new("mv")
        .env_clear()
        .env("PATH", SYSTEM_PATH)
        .arg("--")
        .arg(from)
        .arg(to)
        .output()?;
    if output.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(crate::process::text(&output.stderr)))
    }
}
