//! Remakes commits through the API, so that GitHub signs them.
//!
//! `createCommitOnBranch` is signed for every kind of token, but knows only plain files and one parent. Any other
//! change goes through the git data API, whose commits GitHub signs for Apps and the Actions token.

use std::collections::HashMap;

use hubhand_git::{Change, Commit, FileChange, Mode, Oid};
use hubhand_github::ops::{self, GitCommit};
use hubhand_github::{Error, Update};

use super::Work;
use super::land::{Sent, WORKFLOW_REMEDY, protected};
use crate::context::Stop;
use crate::{Executor, WriteError};

pub(super) async fn send(
    work: &Work,
    executor: &Executor,
    change: &Change,
    branch: &str,
    exists: bool,
) -> Result<Sent, Stop> {
    let mut commits = Vec::new();
    for commit in work.store.commits(change).await? {
        let files = match commit.parents.first() {
            Some(parent) => work.store.files(parent, &commit.tree).await?,
            None => work.store.files(&work.store.empty_tree().await?, &commit.tree).await?,
        };
        commits.push((commit, files));
    }
    let is_plain = |(commit, files): &(Commit, Vec<FileChange>)| {
        let mut sides = files.iter().flat_map(|file| file.before.iter().chain(&file.after));
        commit.parents.len() == 1 && sides.all(|(mode, _)| *mode == Mode::File)
    };
    let remake = Remake { work, executor, branch, exists };
    let sent = match commits.iter().all(is_plain) {
        true => remake.on_branch(&change.base, &commits).await,
        false => remake.object_by_object(&change.head, &commits).await,
    };
    match sent {
        Ok(tip) => Ok(Sent::At(tip)),
        Err(WriteError::GitHub(error)) => sort(error),
        Err(other) => Err(other.into()),
    }
}

/// GitHub words a refusal differently in each API, and gives no code for it.
fn sort(error: Error) -> Result<Sent, Stop> {
    let (Error::Conflict { message }
    | Error::Invalid { message }
    | Error::Forbidden { message, .. }) = &error
    else {
        return Err(error.into());
    };
    let says = |signs: &[&str]| signs.iter().any(|sign| message.to_lowercase().contains(sign));
    if says(&["already exists", "fast forward", "fast-forward", "expected branch to point"]) {
        Ok(Sent::Moved)
    } else if says(&["or update workflow"]) {
        Err(Stop::Failed(format!("the commit was refused. {WORKFLOW_REMEDY}")))
    } else if says(&["protected branch", "rule violation"]) {
        Ok(Sent::Protected(protected(message)))
    } else {
        Err(error.into())
    }
}

struct Remake<'a> {
    work: &'a Work,
    executor: &'a Executor,
    branch: &'a str,
    exists: bool,
}

impl Remake<'_> {
    async fn on_branch(
        &self,
        base: &Oid,
        commits: &[(Commit, Vec<FileChange>)],
    ) -> Result<Oid, WriteError> {
        if !self.exists {
            self.point_branch_at(base).await?;
        }
        let mut tip = base.clone();
        for (commit, files) in commits {
            let mut contents = self.contents(files).await?.into_iter();
            let change = |file: &FileChange| ops::FileChange {
                path: file.path.clone(),
                content: file.after.as_ref().and_then(|_| contents.next()),
            };
            let (repo, message) = (self.work.repo.clone(), commit.message.clone());
            let write = ops::CreateCommitOnBranch {
                changes: files.iter().map(change).collect(),
                ..ops::CreateCommitOnBranch::new(repo, self.branch.into(), tip.to_string(), message)
            };
            tip = same_files(commit, &self.executor.write(write).await?)?;
        }
        Ok(tip)
    }

    /// Nothing shows until the last step, which moves the branch.
    async fn object_by_object(
        &self,
        head: &Oid,
        commits: &[(Commit, Vec<FileChange>)],
    ) -> Result<Oid, WriteError> {
        let repo = &self.work.repo;
        let mut remade: HashMap<&Oid, Oid> = HashMap::new();
        for (commit, files) in commits {
            for content in self.contents(files).await? {
                let blob = ops::CreateBlob {
                    content: ops::Bytes(content),
                    ..ops::CreateBlob::new(repo.clone())
                };
                self.executor.write(blob).await?;
            }
            let entry = |file: &FileChange| {
                let mode = file
                    .after
                    .as_ref()
                    .or(file.before.as_ref())
                    .map_or(Mode::File, |(mode, _)| *mode);
                let id = file
                    .after
                    .as_ref()
                    .map_or(Update::Clear, |(_, id)| Update::Set(id.to_string()));
                ops::TreeChange::new(file.path.clone(), mode.octal().into(), id)
            };
            let mut tree = commit.tree.to_string();
            if !files.is_empty() {
                let mut write =
                    ops::CreateTree::new(repo.clone(), files.iter().map(entry).collect());
                if let Some(parent) = commit.parents.first() {
                    write.base_tree = Some(self.work.store.commit(parent).await?.tree.to_string());
                }
                tree = self.executor.write(write).await?;
            }
            let parents = commit
                .parents
                .iter()
                .map(|parent| remade.get(parent).unwrap_or(parent).to_string());
            let write = ops::CreateGitCommit::new(
                repo.clone(),
                commit.message.clone(),
                tree,
                parents.collect(),
            );
            remade.insert(&commit.id, same_files(commit, &self.executor.write(write).await?)?);
        }
        let tip = remade.remove(head).unwrap_or_else(|| head.clone());
        self.point_branch_at(&tip).await?;
        Ok(tip)
    }

    /// The contents of each file that is written. A submodule has none.
    async fn contents(&self, files: &[FileChange]) -> Result<Vec<Vec<u8>>, WriteError> {
        let written = files
            .iter()
            .filter_map(|file| file.after.as_ref())
            .filter(|(mode, _)| *mode != Mode::Submodule);
        Ok(self.work.store.blobs(&written.map(|(_, id)| id.clone()).collect::<Vec<_>>()).await?)
    }

    async fn point_branch_at(&self, commit: &Oid) -> Result<(), WriteError> {
        let (repo, branch) = (self.work.repo.clone(), self.branch.to_owned());
        if self.exists {
            self.executor
                .write(ops::UpdateBranchRef::new(repo, branch, commit.to_string()))
                .await?;
        } else {
            let create = ops::CreateBranch {
                from: Some(commit.to_string()),
                ..ops::CreateBranch::new(repo, branch)
            };
            self.executor.write(create).await?;
        }
        Ok(())
    }
}

/// The new commit's id, provided that it holds exactly the files that were inspected.
fn same_files(local: &Commit, remade: &GitCommit) -> Result<Oid, WriteError> {
    if remade.tree != local.tree.as_str() {
        let message = format!(
            "the signed copy of {} does not hold the same files; push it unsigned with `signed-commits: false`",
            local.id.short()
        );
        return Err(Error::Unsupported { message }.into());
    }
    Ok(remade.sha.parse()?)
}
