//! Changes to files, made in memory on one fixed commit and then committed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha1::{Digest, Sha1};

use super::files::{TreeEntry, blob, tree_entry};
use super::git_data::{CreateCommitOnBranch, FileChange, GitCommit};
use crate::declare::{object, route};
use crate::{Client, Error, Repo, Result};

const PLAIN: &str = "100644";
const EXECUTABLE: &str = "100755";

pub(super) struct Draft<'a> {
    github: &'a Client,
    repo: &'a Repo,
    /// `None` in a repository with no commits.
    head: Option<String>,
    files: Vec<DraftFile>,
}

pub(super) struct DraftFile {
    path: String,
    original: Option<TreeEntry>,
    /// `None` while untouched, and `Some(None)` once deleted.
    new: Option<Option<Vec<u8>>>,
}

impl DraftFile {
    pub(super) fn original_sha(&self) -> Option<&str> {
        self.original.as_ref().map(|entry| entry.sha.as_str())
    }

    pub(super) fn exists(&self) -> bool {
        self.new.as_ref().map_or(self.original.is_some(), Option::is_some)
    }

    pub(super) fn is_executable(&self) -> bool {
        self.original.as_ref().is_some_and(|entry| entry.mode == EXECUTABLE)
    }

    pub(super) fn set(&mut self, content: Option<Vec<u8>>) {
        self.new = Some(content);
    }

    fn change(&self) -> Option<FileChange> {
        let content = self.new.as_ref()?;
        let differs = content.as_deref().map(blob_sha).as_deref() != self.original_sha();
        differs.then(|| FileChange { path: self.path.clone(), content: content.clone() })
    }
}

/// The name that git gives this content.
pub(super) fn blob_sha(content: &[u8]) -> String {
    let header = format!("blob {}\0", content.len());
    format!("{:x}", Sha1::new().chain_update(header).chain_update(content).finalize())
}

impl<'a> Draft<'a> {
    pub(super) fn new(github: &'a Client, repo: &'a Repo, head: Option<String>) -> Self {
        Self { github, repo, head, files: Vec::new() }
    }

    /// Only the one plain spelling of a path is taken, so that a guardrail has judged the real one.
    pub(super) async fn file(&mut self, path: &str) -> Result<&mut DraftFile> {
        if let Some(index) = self.files.iter().position(|file| file.path == path) {
            return Ok(&mut self.files[index]);
        }
        let is_odd =
            |name: &str| matches!(name, "" | "." | "..") || name.eq_ignore_ascii_case(".git");
        if path.split('/').any(is_odd) || path.contains('\0') {
            return Err(Error::input(format!(
                "{path:?} is not a file's path. Write it from the repository's root, as `src/main.rs`."
            )));
        }
        let original = match &self.head {
            Some(head) => tree_entry(self.github, self.repo, head, path).await?,
            None => None,
        };
        if original.as_ref().is_some_and(|entry| ![PLAIN, EXECUTABLE].contains(&&*entry.mode)) {
            return Err(Error::input(format!(
                "{path:?} is a folder, link or submodule. Name a file."
            )));
        }
        Ok(self.files.push_mut(DraftFile { path: path.into(), original, new: None }))
    }

    /// What the file holds after the changes so far.
    pub(super) async fn content(&mut self, path: &str) -> Result<Vec<u8>> {
        let (github, repo) = (self.github, self.repo);
        let file = self.file(path).await?;
        match (&file.new, file.original_sha()) {
            (Some(Some(content)), _) => Ok(content.clone()),
            (None, Some(sha)) => blob(github, repo, sha).await,
            _ => Err(no_such_file(path)),
        }
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.files.iter().all(|file| file.change().is_none())
    }

    /// Makes one signed commit if it can, and else one commit for each file.
    pub(super) async fn commit(&self, branch: &str, message: &str) -> Result<Vec<GitCommit>> {
        let attribution = self.github.attribution();
        let message = attribution.credit(Some(message)).unwrap_or_default();
        let changed: Vec<_> = self.files.iter().filter_map(|it| Some((it, it.change()?))).collect();
        // The signed route can name no author, and knows no file modes.
        let signable = attribution.author.is_none()
            && attribution.committer.is_none()
            && !changed.iter().any(|(file, _)| file.is_executable() && file.exists());
        if let Some(head) = self.head.clone().filter(|_| signable && !changed.is_empty()) {
            let signed = CreateCommitOnBranch {
                changes: changed.iter().map(|(_, change)| change.clone()).collect(),
                ..CreateCommitOnBranch::new(self.repo.clone(), branch.into(), head, message.clone())
            };
            match signed.commit(self.github).await {
                Err(
                    error @ (Error::Unsupported { .. }
                    | Error::Invalid { .. }
                    | Error::Forbidden { .. }
                    | Error::NotFound { .. }),
                ) => {
                    self.github.note(format!("Each file has a commit of its own. {error}"));
                }
                result => return result.map(|commit| vec![commit]),
            }
        }
        let mut commits = Vec::new();
        // Deletions go last, so that a rename which fails halfway loses no file.
        let (written, deleted): (Vec<_>, Vec<_>) =
            changed.iter().partition(|(file, _)| file.exists());
        for (file, change) in written.into_iter().chain(deleted) {
            let route = route![*self.repo, "contents"].nested(&file.path);
            let content = change.content.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes));
            let request =
                if file.exists() { self.github.put(route) } else { self.github.delete(route) };
            let body = object!(attribution => author, committer;
                "message": message, "branch": branch, "sha": file.original_sha(), "content": content);
            commits.push(request.body(body).at("commit").await.map_err(
                |error| match commits.len() {
                    0 => error,
                    done => {
                        error.after(&format!("{done} of {} files were committed", changed.len()))
                    }
                },
            )?);
        }
        Ok(commits)
    }
}

pub(super) fn no_such_file(path: &str) -> Error {
    Error::input(format!("There is no file {path:?}. Check the path, or create it with `content`."))
}
