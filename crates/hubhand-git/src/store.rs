//! A private bare repository in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use tokio::sync::Mutex;

use crate::process::Git;
use crate::{Oid, Result};

/// A bare repository that only this program writes to, so nothing planted elsewhere runs with a token.
///
/// Clones share one folder, which is removed with the last of them.
#[derive(Debug, Clone)]
pub struct Store {
    folder: Arc<TempDir>,
    /// Two fetches at once would contend for the list of shallow commits.
    pub(crate) fetching: Arc<Mutex<()>>,
}

impl Store {
    /// An empty store.
    pub fn new() -> Result<Self> {
        Self::with_format("sha1")
    }

    pub(crate) fn with_format(object_format: &str) -> Result<Self> {
        let folder = private_folder("hubhand-git-")?;
        lay_out(
            folder.path(),
            object_format,
            "[core]\nbare = true\nquotepath = false\n[gc]\nauto = 0\n",
        )?;
        Ok(Self { folder: Arc::new(folder), fetching: Arc::default() })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> Git {
        Git::new(self.path(), arguments).env("GIT_DIR", self.path())
    }

    /// A place for a scratch index or bundle, removed when dropped.
    pub(crate) fn scratch_file(&self) -> Result<(TempDir, PathBuf)> {
        let folder = tempfile::tempdir_in(self.path())?;
        let file = folder.path().join("file");
        Ok((folder, file))
    }

    /// Whether the store holds this commit.
    pub async fn has(&self, commit: &Oid) -> Result<bool> {
        Ok(self.git(&["cat-file", "-e", &format!("{commit}^{{commit}}")]).answer().await?.is_some())
    }
}

pub(crate) fn private_folder(prefix: &str) -> std::io::Result<TempDir> {
    use std::os::unix::fs::PermissionsExt;
    tempfile::Builder::new().prefix(prefix).permissions(fs::Permissions::from_mode(0o700)).tempdir()
}

/// Does what `git init` does, without a process and without sample hooks.
pub(crate) fn lay_out(folder: &Path, object_format: &str, config: &str) -> Result<()> {
    for part in ["objects/info", "refs", "info"] {
        fs::create_dir_all(folder.join(part))?;
    }
    // Build tools that read `.git` with an older library refuse any extension.
    let format = match object_format {
        "sha1" => "[core]\nrepositoryformatversion = 0\n".to_owned(),
        other => {
            format!("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = {other}\n")
        }
    };
    fs::write(folder.join("config"), format + config)?;
    Ok(fs::write(folder.join("HEAD"), "ref: refs/heads/unborn\n")?)
}

/// Lets the repository in `folder` read the objects of others.
pub(crate) fn borrow_objects(folder: &Path, lenders: &[PathBuf]) -> Result<()> {
    let lines: Vec<&[u8]> =
        lenders.iter().map(|path| path.as_os_str().as_encoded_bytes()).collect();
    Ok(fs::write(folder.join("objects/info/alternates"), lines.join(&b'\n'))?)
}

/// Copies a file that may be absent. An index keeps its time, by which git tells which entries to distrust.
pub(crate) fn copy_if_present(from: &Path, to: &Path) -> Result<()> {
    if let Ok(metadata) = fs::metadata(from) {
        fs::copy(from, to)?;
        fs::File::options().write(true).open(to)?.set_modified(metadata.modified()?)?;
    }
    Ok(())
}
