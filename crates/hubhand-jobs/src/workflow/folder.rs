//! gh-aw's temp folder, which prompts and steps name. A machine has only one, so runs take turns with it.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hubhand_workflow::{TEMP_FOLDER, names};
use tempfile::TempDir;

use super::variable;
use crate::Host;
use crate::error::{Result, failed};

/// What a run needs of the folder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// Steps have filled it, or will read it, so no other folder will do.
    Prepared,
    /// Nothing of another job may be in it.
    Empty,
    /// It is on a person's own machine, where nothing is deleted.
    AsItIs,
}

pub(super) struct TempFolder {
    pub path: PathBuf,
    _turn: Option<File>,
    _private: Option<TempDir>,
}

/// Empties the folder, before the steps that fill it.
pub fn prepare_temp_folder(host: &Host) -> Result<()> {
    let path = shared_path(host);
    turn(&path, true).and_then(|_turn| make(&path, true)).map_err(|error| unusable(&path, &error))
}

impl TempFolder {
    /// The shared folder or, while another run has that, a private one.
    pub fn claim(host: &Host, need: Need) -> Result<Self> {
        let path = shared_path(host);
        let claimed = turn(&path, need == Need::Prepared)
            .and_then(|turn| make(&path, need == Need::Empty).map(|()| turn));
        let private = || {
            let folder = tempfile::tempdir()?;
            let path = folder.path().canonicalize()?;
            make(&path, false).map(|()| Self { path, _turn: None, _private: Some(folder) })
        };
        match claimed {
            Ok(turn) => Ok(Self { path, _turn: Some(turn), _private: None }),
            Err(error) if need == Need::Prepared => Err(unusable(&path, &error)),
            Err(_) => private().map_err(|error| unusable(&std::env::temp_dir(), &error)),
        }
    }

    /// Makes one of its folders anew, with these files.
    pub fn fill<'f>(
        &self,
        name: &str,
        files: impl IntoIterator<Item = (String, &'f str)>,
    ) -> Result<PathBuf> {
        let folder = self.path.join(name);
        let write = |(path, text): (String, &str)| {
            let file = folder.join(path);
            fs::create_dir_all(file.parent().unwrap_or(&folder))
                .and_then(|()| fs::write(file, text))
        };
        let filled = remove(&folder)
            .and_then(|()| fs::create_dir_all(&folder))
            .and_then(|()| files.into_iter().try_for_each(write));
        filled.map_err(|error| unusable(&folder, &error)).map(|()| folder.clone())
    }
}

/// Everything under a folder that is no folder, by its path there, with whether it is a plain file. No link is followed.
pub(super) fn entries(folder: &Path) -> Vec<(String, bool)> {
    let is_folder = |path: &Path| path.symlink_metadata().is_ok_and(|found| found.is_dir());
    // A link in place of a memory's own parent would lead out of the temp folder just as well.
    let is_real = is_folder(folder) && folder.parent().is_some_and(is_folder);
    let (mut found, mut open) = (Vec::new(), Vec::from_iter(is_real.then(|| folder.to_owned())));
    while let Some(next) = open.pop() {
        for entry in fs::read_dir(next).into_iter().flatten().flatten() {
            let path = entry.path();
            match entry.file_type() {
                Ok(kind) if kind.is_dir() => open.push(path),
                kind => found.push((
                    path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned(),
                    kind.is_ok_and(|kind| kind.is_file()),
                )),
            }
        }
    }
    found.sort();
    found
}

fn shared_path(host: &Host) -> PathBuf {
    variable(host, names::TEMP_FOLDER).unwrap_or(TEMP_FOLDER).into()
}

fn turn(folder: &Path, wait: bool) -> io::Result<File> {
    let path = folder.with_extension("lock");
    let file = File::create_new(&path).or_else(|_| File::open(&path))?;
    if wait {
        file.lock()?
    } else {
        file.try_lock()?
    }
    Ok(file)
}

fn make(folder: &Path, anew: bool) -> io::Result<()> {
    if anew {
        remove(folder)?;
    }
    fs::create_dir_all(folder)?;
    let found = folder.symlink_metadata()?;
    if !found.is_dir() || found.uid() != tempfile::tempfile()?.metadata()?.uid() {
        return Err(io::Error::other("it is a link, or another user's"));
    }
    fs::create_dir_all(folder.join("agent"))
}

fn remove(folder: &Path) -> io::Result<()> {
    fs::remove_dir_all(folder)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn unusable(path: &Path, error: &io::Error) -> crate::JobError {
    failed(format!("{} cannot be used: {error}. Remove it, and run the job again.", path.display()))
}
