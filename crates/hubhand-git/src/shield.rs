//! Keeps a checkout's real `.git`, and files that hold credentials, away from a model's commands.
//!
//! That folder holds the credentials of earlier steps, and whatever is planted in it would run in later ones.
//! For the length of a run it is moved out of reach, and commands get a throwaway one with the same history.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Result;
use crate::process::SYSTEM_PATH;
use crate::store::private_folder;

// Each taken thing has a folder in the vault, which says all that a later process needs to put it back.
const TAKEN: &str = "taken";
const PLACE: &str = "place";
const STAND_IN: &str = "stand-in";

/// Things taken out of a checkout. Dropping it puts them back.
#[derive(Debug)]
pub struct Shield {
    root: PathBuf,
    /// Not removed on its own, since it holds the user's only copy.
    vault: PathBuf,
    /// Held on the vault while it is in use.
    lock: Option<File>,
    /// Whether what turns up in a taken thing's place may be a person's work.
    keeps_displaced: bool,
}

impl Shield {
    pub(crate) fn new(root: &Path) -> Result<Self> {
        let vault = private_folder("hubhand-vault-")?.keep();
        Ok(Self { root: root.to_owned(), vault, lock: None, keeps_displaced: false })
    }

    /// A shield for a person's own checkout. It first puts back what a killed run left in `vault`.
    pub fn lasting(root: &Path, vault: PathBuf) -> io::Result<Self> {
        let mut shield = Self { root: root.to_owned(), vault, lock: None, keeps_displaced: true };
        if shield.vault.exists() {
            shield.open()?;
            shield.put_all_back();
        }
        Ok(shield)
    }

    pub(crate) fn vault(&self) -> &Path {
        &self.vault
    }

    fn open(&mut self) -> io::Result<()> {
        if self.lock.is_none() {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.vault)?;
            let lock = File::open(&self.vault)?;
            if let Err(TryLockError::WouldBlock) = lock.try_lock() {
                return Err(io::Error::other("another run is at work here; wait for it to end"));
            }
            self.lock = Some(lock);
        }
        Ok(())
    }

    /// Moves a file or folder of the checkout out of it, and returns where it now is.
    pub fn take(&mut self, path: &Path) -> io::Result<PathBuf> {
        self.open()?;
        let slot = tempfile::Builder::new().prefix("").tempdir_in(&self.vault)?.keep();
        let place = self.root.join(path);
        symlink(&place, slot.join(PLACE))?;
        move_path(&place, &slot.join(TAKEN))?;
        Ok(slot.join(TAKEN))
    }

    /// Takes a file, and leaves one with this text in its place.
    pub fn replace(&mut self, path: &Path, text: &str) -> io::Result<()> {
        fs::write(self.take(path)?.with_file_name(STAND_IN), text)?;
        fs::write(self.root.join(path), text)
    }

    fn put_all_back(&self) {
        for slot in
            fs::read_dir(&self.vault).into_iter().flatten().flatten().map(|slot| slot.path())
        {
            let Ok(place) = fs::read_link(slot.join(PLACE)) else { continue };
            if let Err(error) =
                self.put_back(&slot, &place).and_then(|()| fs::remove_dir_all(&slot))
            {
                eprintln!(
                    "Could not put {place:?} back ({error}). It is kept as {:?}.",
                    slot.join(TAKEN)
                );
            }
        }
    }

    fn put_back(&self, slot: &Path, place: &Path) -> io::Result<()> {
        if slot.join(TAKEN).symlink_metadata().is_err() {
            return Ok(());
        }
        let folder = place.parent().unwrap_or(&self.root);
        // A command may have swapped the folder for a link to somewhere else.
        if folder.canonicalize()? != folder {
            return Err(io::Error::other("the folder is now a link"));
        }
        let is_stand_in = || {
            fs::read(slot.join(STAND_IN))
                .is_ok_and(|text| fs::read(place).is_ok_and(|found| found == text))
        };
        if let Ok(found) = fs::symlink_metadata(place) {
            let is_kept = self.keeps_displaced && !(found.is_file() && is_stand_in());
            let remove =
                || if found.is_dir() { fs::remove_dir_all(place) } else { fs::remove_file(place) };
            // A command can take away our right to empty a folder.
            if is_kept || remove().is_err() {
                move_beside(place)?;
            }
        }
        move_path(&slot.join(TAKEN), place)
    }
}

impl Drop for Shield {
    fn drop(&mut self) {
        if self.lock.is_some() {
            self.put_all_back();
            let _ = fs::remove_dir(&self.vault);
        }
    }
}

/// Frees a name by adding `.changed` to what has it, and returns the new name.
pub fn move_beside(path: &Path) -> io::Result<PathBuf> {
    if let Some(folder) = path.parent() {
        // A command may have made it read-only to stop this.
        let mode = folder.metadata()?.permissions().mode();
        let _ = fs::set_permissions(folder, fs::Permissions::from_mode(mode | 0o700));
    }
    let mut kept = path.to_owned();
    while kept.symlink_metadata().is_ok() {
        kept.add_extension("changed");
    }
    fs::rename(path, &kept).map(|()| kept)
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
