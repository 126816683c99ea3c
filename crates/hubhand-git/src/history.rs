//! Reading commits, trees and their differences.

use std::collections::HashMap;

use crate::process::{fields, joined, text};
use crate::rewrite::Draft;
use crate::{Change, Error, Identity, Oid, Result, Store};

/// One commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Commit {
    pub id: Oid,
    pub tree: Oid,
    pub parents: Vec<Oid>,
    pub author: Identity,
    pub committer: Identity,
    /// When it was written, in git's raw form.
    pub date: String,
    pub message: String,
}

/// What kind of thing a path holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Submodule,
}

impl Mode {
    pub(crate) fn parse(octal: &str) -> Option<Self> {
        [Self::File, Self::Executable, Self::Symlink, Self::Submodule]
            .into_iter()
            .find(|mode| mode.octal() == octal)
    }

    /// The mode as git and GitHub's API write it.
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
        }
    }
}

/// What happened to a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
}

/// One path that differs between two trees. A rename is two of these, so that policy sees both ends.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    /// The path as it is, never quoted.
    pub path: String,
    pub before: Option<(Mode, Oid)>,
    pub after: Option<(Mode, Oid)>,
    pub(crate) raw_path: Vec<u8>,
}

impl FileChange {
    /// Sets a path to a blob, for [`Store::tree_with`].
    pub fn setting(path: &str, mode: Mode, blob: Oid) -> Self {
        Self {
            path: path.to_owned(),
            before: None,
            after: Some((mode, blob)),
            raw_path: path.into(),
        }
    }

    /// Whether the path was added, modified or deleted.
    pub fn status(&self) -> FileStatus {
        match (&self.before, &self.after) {
            (None, _) => FileStatus::Added,
            (_, None) => FileStatus::Deleted,
            _ => FileStatus::Modified,
        }
    }
}

/// Lines gained and lost by one file. Both are zero for a binary file.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct LineCount {
    pub added: u64,
    pub removed: u64,
}

impl Store {
    /// The change's own commits, oldest first.
    pub async fn commits(&self, change: &Change) -> Result<Vec<Commit>> {
        self.log([change.head.to_string()].into_iter().chain(change.exclusions())).await
    }

    /// One commit.
    pub async fn commit(&self, id: &Oid) -> Result<Commit> {
        self.log(["-1".to_owned(), id.to_string()])
            .await?
            .pop()
            .ok_or_else(|| Error::InvalidOid(id.to_string()))
    }

    async fn log(&self, range: impl IntoIterator<Item = String>) -> Result<Vec<Commit>> {
        let format = "--format=%H%n%T%n%P%n%an%n%ae%n%cn%n%ce%n%ad%n%B";
        let log = self
            .git(&["log", "-z", "--reverse", "--topo-order", "--date=raw", format])
            .args(range)
            .bytes()
            .await?;
        fields(&log).map(|record| parse_commit(&String::from_utf8_lossy(record))).collect()
    }

    /// Whether `later` is `earlier` or descends from it, as far as the store's history shows.
    pub async fn is_ancestor(&self, earlier: &Oid, later: &Oid) -> Result<bool> {
        Ok(self
            .git(&["merge-base", "--is-ancestor", earlier.as_str(), later.as_str()])
            .answer()
            .await?
            .is_some())
    }

    /// Those of `files` that a commit's attributes put in Git LFS.
    pub async fn lfs_paths(&self, commit: &Oid, files: &[FileChange]) -> Result<Vec<String>> {
        let paths = files.iter().map(|file| file.raw_path.as_slice());
        let filters = self.attributes(commit, &["filter"], paths.collect()).await?;
        Ok(filters.into_iter().filter(|(_, value)| value == "lfs").map(|(path, _)| path).collect())
    }

    /// Each path with each value that a commit's attributes give it for one of `names`: `set`, `unset` or a text.
    pub async fn attributes(
        &self,
        commit: &Oid,
        names: &[&str],
        paths: Vec<&[u8]>,
    ) -> Result<Vec<(String, String)>> {
        let draft = Draft::of(self, commit).await?;
        let check = draft.git(&["check-attr", "--cached", "-z", "--stdin"]).args(names);
        let answers = check.input(joined(paths)).bytes().await?;
        let answers: Vec<&[u8]> = answers.split(|byte| *byte == 0).collect();
        let given = answers.chunks_exact(3).filter(|answer| answer[2] != b"unspecified");
        Ok(given
            .map(|answer| (String::from_utf8_lossy(answer[0]).into_owned(), text(answer[2])))
            .collect())
    }

    /// The paths that differ between two commits or trees.
    pub async fn files(&self, from: &Oid, to: &Oid) -> Result<Vec<FileChange>> {
        let raw = self
            .git(&["diff-tree", "-r", "-z", "--no-renames", from.as_str(), to.as_str()])
            .bytes()
            .await?;
        let fields: Vec<&[u8]> = fields(&raw).collect();
        fields.chunks_exact(2).map(|pair| parse_file_change(&text(pair[0]), pair[1])).collect()
    }

    /// What one commit's author changed. For a merge, that is whatever git would not have done by itself.
    pub async fn files_of(&self, commit: &Commit) -> Result<Vec<FileChange>> {
        let before = match commit.parents.as_slice() {
            [parent] => parent.clone(),
            [ours, theirs] => self.merge(ours, theirs).await?.tree,
            _ => {
                return Err(Error::DamagedChange(format!(
                    "{} has neither one parent nor two",
                    commit.id
                )));
            }
        };
        self.files(&before, &commit.tree).await
    }

    /// Lines gained and lost, by path.
    pub async fn line_counts(&self, from: &Oid, to: &Oid) -> Result<HashMap<String, LineCount>> {
        let numstat = self.git(&[
            "diff-tree",
            "-r",
            "-z",
            "--no-renames",
            "--numstat",
            from.as_str(),
            to.as_str(),
        ]);
        let count = |record: &[u8]| {
            let record = String::from_utf8_lossy(record);
            let mut parts = record.splitn(3, '\t');
            let mut number = || parts.next().and_then(|digits| digits.parse().ok()).unwrap_or(0);
            let count = LineCount { added: number(), removed: number() };
            Some((parts.next()?.to_owned(), count))
        };
        Ok(fields(&numstat.bytes().await?).filter_map(count).collect())
    }

    /// A unified diff for people and models to read, with renames found as GitHub finds them.
    pub async fn diff(&self, from: &Oid, to: &Oid) -> Result<String> {
        let diff = self.git(&["diff-tree", "-p", "-M", from.as_str(), to.as_str()]).bytes().await?;
        Ok(String::from_utf8_lossy(&diff).into_owned())
    }

    /// A patch that `git apply` turns back into the same bytes, binary files included.
    pub async fn patch(&self, from: &Oid, to: &Oid) -> Result<Vec<u8>> {
        self.git(&["diff-tree", "-p", "--binary", "--full-index", from.as_str(), to.as_str()])
            .bytes()
            .await
    }

    /// The contents of these blobs, in order.
    pub async fn blobs(&self, ids: &[Oid]) -> Result<Vec<Vec<u8>>> {
        let blobs = self.read_objects(ids.iter().map(Oid::to_string)).await?;
        blobs
            .into_iter()
            .zip(ids)
            .map(|(blob, id)| blob.ok_or_else(|| Error::DamagedChange(format!("{id} is missing"))))
            .collect()
    }

    /// The contents of these paths in a commit, in order. A path that is not a file there gives `None`.
    pub async fn read_files(&self, commit: &Oid, paths: &[&str]) -> Result<Vec<Option<Vec<u8>>>> {
        self.read_objects(paths.iter().map(|path| format!("{commit}:{}", path.replace('\n', " "))))
            .await
    }

    async fn read_objects(
        &self,
        names: impl Iterator<Item = String>,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let batch =
            self.git(&["cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks"]);
        let output = batch.input(names.map(|name| name + "\n").collect::<String>()).bytes().await?;
        let (mut rest, mut objects) = (output.as_slice(), Vec::new());
        while let Some(end) = rest.iter().position(|byte| *byte == b'\n') {
            let header = text(&rest[..end]);
            rest = &rest[end + 1..];
            let sized = header
                .split_once(' ')
                .and_then(|(kind, size)| Some((kind, size.parse::<usize>().ok()?)));
            objects.push(sized.and_then(|(kind, size)| {
                let (content, after) = rest.split_at_checked(size + 1)?;
                rest = after;
                (kind == "blob").then(|| content[..size].to_vec())
            }));
        }
        Ok(objects)
    }

    /// The paths of all files under a folder of a commit.
    pub async fn list(&self, commit: &Oid, folder: &str) -> Result<Vec<String>> {
        let names = self
            .git(&["ls-tree", "-r", "-z", "--name-only", commit.as_str(), "--", folder])
            .bytes()
            .await?;
        Ok(fields(&names).map(|name| String::from_utf8_lossy(name).into_owned()).collect())
    }
}

fn parse_commit(record: &str) -> Result<Commit> {
    let mut lines = record.splitn(9, '\n');
    let mut next = || lines.next().unwrap_or_default();
    Ok(Commit {
        id: next().parse()?,
        tree: next().parse()?,
        parents: next().split_whitespace().map(str::parse).collect::<Result<_>>()?,
        author: Identity { name: next().to_owned(), email: next().to_owned() },
        committer: Identity { name: next().to_owned(), email: next().to_owned() },
        date: next().to_owned(),
        message: next().trim_end().to_owned(),
    })
}

/// `header` is `:MODE MODE ID ID STATUS`.
fn parse_file_change(header: &str, path: &[u8]) -> Result<FileChange> {
    let parts: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
    let side = |index: usize| match (
        parts.get(index).and_then(|mode| Mode::parse(mode)),
        parts.get(index + 2),
    ) {
        (Some(mode), Some(id)) => id.parse().map(|id| Some((mode, id))),
        _ => Ok(None),
    };
    Ok(FileChange {
        path: String::from_utf8_lossy(path).into_owned(),
        before: side(0)?,
        after: side(1)?,
        raw_path: path.to_vec(),
    })
}
