//! Making commits: new ones, merges, and a change's commits moved or trimmed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::process::{Git, fields, joined, text};
use crate::{Change, Commit, Error, FileChange, Oid, Result, Store};

/// Who wrote a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub email: String,
}

/// What git makes of two commits by itself.
#[derive(Debug, Clone)]
pub struct Merge {
    /// The merged files, with conflict markers where git could not decide.
    pub tree: Oid,
    pub conflicts: Vec<String>,
}

/// An index of its own, for building one tree.
pub(crate) struct Draft<'a> {
    store: &'a Store,
    file: PathBuf,
    _folder: TempDir,
}

impl<'a> Draft<'a> {
    pub(crate) fn empty(store: &'a Store) -> Result<Self> {
        let (_folder, file) = store.scratch_file()?;
        Ok(Self { store, file, _folder })
    }

    pub(crate) async fn of(store: &'a Store, tree: &Oid) -> Result<Self> {
        let draft = Self::empty(store)?;
        draft.git(&["read-tree", tree.as_str()]).bytes().await?;
        Ok(draft)
    }

    pub(crate) fn file(&self) -> &Path {
        &self.file
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> Git {
        self.store.git(arguments).env("GIT_INDEX_FILE", &self.file)
    }

    pub(crate) async fn tree(self) -> Result<Oid> {
        self.git(&["write-tree"]).oid().await
    }
}

impl Store {
    /// Stores a file's contents.
    pub async fn write_blob(&self, bytes: Vec<u8>) -> Result<Oid> {
        self.git(&["hash-object", "-w", "--stdin"]).input(bytes).oid().await
    }

    /// The tree that holds nothing.
    pub async fn empty_tree(&self) -> Result<Oid> {
        self.git(&["mktree"]).oid().await
    }

    /// Makes a commit of `tree`, dated now.
    pub async fn new_commit(
        &self,
        tree: &Oid,
        parents: &[&Oid],
        message: &str,
        by: &Identity,
    ) -> Result<Oid> {
        self.commit_tree(tree, parents, message, by, by).oid().await
    }

    fn commit_tree(
        &self,
        tree: &Oid,
        parents: &[&Oid],
        message: &str,
        author: &Identity,
        committer: &Identity,
    ) -> Git {
        self.git(&["commit-tree", tree.as_str()])
            .args(parents.iter().flat_map(|parent| ["-p", parent.as_str()]))
            .env("GIT_AUTHOR_NAME", &author.name)
            .env("GIT_AUTHOR_EMAIL", &author.email)
            .env("GIT_COMMITTER_NAME", &committer.name)
            .env("GIT_COMMITTER_EMAIL", &committer.email)
            .input(format!("{}\n", message.replace('\0', "").trim_end()))
    }

    /// Writes a commit with these fields. Equal fields give an equal id, so a second attempt pushes nothing new.
    pub async fn write_commit(&self, commit: &Commit) -> Result<Oid> {
        let parents: Vec<&Oid> = commit.parents.iter().collect();
        let git = self.commit_tree(
            &commit.tree,
            &parents,
            &commit.message,
            &commit.author,
            &commit.committer,
        );
        git.env("GIT_AUTHOR_DATE", &commit.date).env("GIT_COMMITTER_DATE", &commit.date).oid().await
    }

    /// Merges two commits without touching any file. Their merge base must be in the store.
    pub async fn merge(&self, ours: &Oid, theirs: &Oid) -> Result<Merge> {
        let merge = self.git(&[
            "merge-tree",
            "--write-tree",
            "-z",
            "--name-only",
            "--no-messages",
            ours.as_str(),
            theirs.as_str(),
        ]);
        let output = merge.output().await?;
        let mut names = fields(&output.stdout).map(text);
        match names.next() {
            Some(tree) => Ok(Merge { tree: tree.parse()?, conflicts: names.collect() }),
            None => Err(Error::Failed {
                command: "merge-tree".to_owned(),
                message: text(&output.stderr),
            }),
        }
    }

    /// The tree of `start`, with each of these paths as it is after its change.
    pub async fn tree_with(&self, start: &Oid, files: &[FileChange]) -> Result<Oid> {
        let absent = "0".repeat(start.as_str().len());
        let line = |file: &FileChange| {
            let (mode, id) = file
                .after
                .as_ref()
                .map_or(("0", absent.as_str()), |(mode, id)| (mode.octal(), id.as_str()));
            [format!("{mode} {id}\t").as_bytes(), &file.raw_path].concat()
        };
        let lines: Vec<Vec<u8>> = files.iter().map(line).collect();
        let draft = Draft::of(self, start).await?;
        draft
            .git(&["update-index", "-z", "--index-info"])
            .input(joined(lines.iter().map(Vec::as_slice)))
            .bytes()
            .await?;
        draft.tree().await
    }

    /// The change with the matching paths left as they were, in every commit.
    pub async fn without(
        &self,
        change: &Change,
        unwanted: &(dyn Fn(&str) -> bool + Sync),
    ) -> Result<Change> {
        let mut rewritten: HashMap<Oid, Oid> = HashMap::new();
        let original = match &change.merged {
            Some(merged) => self.merge(&change.base, merged).await?.tree,
            None => change.base.clone(),
        };
        for mut commit in self.commits(change).await? {
            let mut reverts = self.files(&commit.tree, &original).await?;
            reverts.retain(|file| unwanted(&file.path));
            commit.tree = self.tree_with(&commit.tree, &reverts).await?;
            commit.parents = commit
                .parents
                .iter()
                .map(|parent| rewritten.get(parent).unwrap_or(parent).clone())
                .collect();
            let id = match commit.parents.as_slice() {
                [parent]
                    if !reverts.is_empty()
                        && self.files(parent, &commit.tree).await?.is_empty() =>
                {
                    parent.clone()
                }
                _ => self.write_commit(&commit).await?,
            };
            rewritten.insert(commit.id, id);
        }
        self.change(
            &change.base,
            rewritten.get(&change.head).unwrap_or(&change.head),
            change.merged.as_ref(),
        )
        .await
    }

    /// The change's commits made again on top of `onto`, as a straight line, or `None` if one conflicts.
    ///
    /// A commit whose work `onto` already has is dropped. A change that merges another branch is never
    /// replayed, since that would copy the branch's work and lose the merge.
    pub async fn replay(&self, change: &Change, onto: &Oid) -> Result<Option<Change>> {
        if change.merged.is_some() {
            return Ok(None);
        }
        let commits: HashMap<Oid, Commit> = self
            .commits(change)
            .await?
            .into_iter()
            .map(|commit| (commit.id.clone(), commit))
            .collect();
        let first_parent = |commit: &&Commit| commits.get(commit.parents.first()?);
        let line: Vec<&Commit> =
            std::iter::successors(commits.get(&change.head), first_parent).collect();
        let (mut before, mut tip, mut tip_tree) =
            (&change.base, onto.clone(), self.commit(onto).await?.tree);
        for commit in line.into_iter().rev() {
            let patch = self.patch(before, &commit.id).await?;
            before = &commit.id;
            let draft = Draft::of(self, &tip).await?;
            if draft
                .git(&["apply", "--cached", "--3way", "--allow-empty"])
                .input(patch)
                .answer()
                .await?
                .is_none()
            {
                return Ok(None);
            }
            let tree = draft.tree().await?;
            if tree != tip_tree {
                tip = self
                    .write_commit(&Commit {
                        tree: tree.clone(),
                        parents: vec![tip],
                        ..commit.clone()
                    })
                    .await?;
                tip_tree = tree;
            }
        }
        self.change(onto, &tip, None).await.map(Some)
    }
}
