//! A checkout's files, measured against a starting commit through a store of our own.
//!
//! Whatever a model does to `.git` (commits, branches, hooks, filters) has no bearing on what is read here.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::names::branch_ref;
use crate::process::{Git, fields, joined};
use crate::rewrite::Draft;
use crate::shield::Shield;
use crate::store::{borrow_objects, copy_if_present, lay_out};
use crate::{Checkout, Oid, Remote, Result, Store};

/// How a path differs from the starting commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryState {
    Modified,
    Deleted,
    New,
    /// New, and matched by an ignore rule. A whole folder's path ends in `/`.
    Ignored,
    /// Something that git cannot store, such as a nested repository or a pipe.
    Unstorable,
}

/// Enough to tell later whether a file was written to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    changed: (i64, i64),
}

/// One path that differs from the starting commit.
#[derive(Debug, Clone)]
pub struct Entry {
    pub path: String,
    pub state: EntryState,
    pub stamp: Stamp,
    raw_path: Vec<u8>,
}

/// A checkout's files and the store that tracks them.
#[derive(Debug)]
pub struct Worktree {
    store: Store,
    root: PathBuf,
    start: Option<Oid>,
    object_format: String,
    /// The checkout's own objects, wherever they are just now.
    borrowed: Option<PathBuf>,
    shield: Option<Shield>,
}

impl Worktree {
    /// Watches a checkout and changes nothing in it.
    pub fn watch(checkout: &Checkout) -> Result<Self> {
        let worktree = Self::copy_of(checkout, Some(checkout.common_dir.join("objects")))?;
        worktree.set_head()?;
        Ok(worktree)
    }

    /// Takes a checkout over: its `.git` is moved out of reach until this value is dropped.
    pub async fn take_over(checkout: &Checkout, remote: &Remote) -> Result<Self> {
        let refs = checkout.shared_refs().await?;
        let mut worktree = Self::copy_of(checkout, None)?;
        let whole = !checkout.is_partial();
        let dot_git = checkout.root.join(".git");
        let moved = worktree.shield.insert(Shield::new(&checkout.root)?).take(Path::new(".git"))?;
        if whole {
            let objects =
                if checkout.common_dir == dot_git { &moved } else { &checkout.common_dir }
                    .join("objects");
            borrow_objects(worktree.store.path(), std::slice::from_ref(&objects))?;
            fs::write(worktree.store.path().join("packed-refs"), refs)?;
            worktree.borrowed = Some(objects);
        } else if let Some(head) = &checkout.head {
            let _ = fs::remove_file(worktree.store.path().join("shallow"));
            worktree.store.fetch_commit(remote, head).await?;
        }
        worktree.set_head()?;
        worktree.track_start().await?;
        Ok(worktree)
    }

    fn copy_of(checkout: &Checkout, borrowed: Option<PathBuf>) -> Result<Self> {
        let store = Store::with_format(&checkout.object_format)?;
        for name in ["shallow", "info/exclude"] {
            copy_if_present(&checkout.common_dir.join(name), &store.path().join(name))?;
        }
        // The index remembers which files are unchanged, which saves reading them all.
        for file in fs::read_dir(&checkout.git_dir)?.flatten() {
            if file.file_name() == "index"
                || file.file_name().as_bytes().starts_with(b"sharedindex.")
            {
                copy_if_present(&file.path(), &store.path().join(file.file_name()))?;
            }
        }
        if let Some(objects) = &borrowed {
            borrow_objects(store.path(), std::slice::from_ref(objects))?;
        }
        let (root, start, object_format) =
            (checkout.root.clone(), checkout.head.clone(), checkout.object_format.clone());
        Ok(Self { store, root, start, object_format, borrowed, shield: None })
    }

    fn set_head(&self) -> Result<()> {
        let Some(start) = &self.start else { return Ok(()) };
        Ok(fs::write(self.store.path().join("HEAD"), format!("{start}\n"))?)
    }

    /// Makes the store's index that of the starting commit, so that staged edits count as edits.
    async fn track_start(&self) -> Result<()> {
        match &self.start {
            Some(start) => self.git(&["read-tree", "--reset", start.as_str()]).bytes().await?,
            None => self.git(&["read-tree", "--empty"]).bytes().await?,
        };
        Ok(())
    }

    /// The store, which holds the checkout's history and all that is fetched or captured.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The top folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    fn git(&self, arguments: &[&str]) -> Git {
        self.over_files(self.store.git(arguments))
    }

    fn over_files(&self, git: Git) -> Git {
        git.env("GIT_WORK_TREE", &self.root).in_folder(&self.root).config("core.bare", "false")
    }

    /// Checks out `commit` and measures from it from now on. Edits to files that do not differ are kept.
    pub async fn start_from(&mut self, commit: &Oid) -> Result<()> {
        let from = self.start.replace(commit.clone());
        if from.as_ref() != Some(commit) {
            let trees = from.iter().chain([commit]).map(Oid::as_str);
            self.git(&["read-tree", "--reset", "-u"]).args(trees).bytes().await?;
            self.set_head()?;
        }
        Ok(())
    }

    /// Rewrites the files that differ between two trees, from the one to the other.
    pub async fn swap_files(&self, from: &Oid, to: &Oid) -> Result<()> {
        let draft = Draft::of(&self.store, from).await?;
        self.over_files(draft.git(&["read-tree", "--reset", "-u", from.as_str(), to.as_str()]))
            .bytes()
            .await?;
        Ok(())
    }

    /// The folders that commands must be able to read for a lent `.git` to work.
    pub fn object_folders(&self) -> Vec<PathBuf> {
        [self.store.path().join("objects")].into_iter().chain(self.borrowed.clone()).collect()
    }

    /// Gives a checkout that was taken over a fresh throwaway `.git`, on `branch` at the starting commit.
    ///
    /// `known` are remote branches to show beside those that the checkout had.
    pub fn lend_git(&self, branch: &str, known: &[(&str, &Oid)]) -> Result<()> {
        let folder = self.root.join(".git");
        if self.shield.is_some() && folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        // This fails if the folder is the user's own.
        fs::create_dir(&folder)?;
        // Submodules' git folders left with the real `.git`, so git must not look for them.
        lay_out(
            &folder,
            &self.object_format,
            "[core]\nbare = false\n[diff]\nignoreSubmodules = all\n[gc]\nauto = 0\n",
        )?;
        borrow_objects(&folder, &self.object_folders())?;
        for name in ["index", "shallow", "packed-refs", "info/exclude"] {
            copy_if_present(&self.store.path().join(name), &folder.join(name))?;
        }
        let name = branch_ref(branch)?;
        fs::write(folder.join("HEAD"), format!("ref: {name}\n"))?;
        let mut refs: Vec<(String, &Oid)> =
            self.start.iter().map(|start| (name.clone(), start)).collect();
        for (branch, commit) in known {
            refs.push((
                branch_ref(branch)?.replacen("refs/heads", "refs/remotes/origin", 1),
                commit,
            ));
        }
        for (name, commit) in refs {
            let file = folder.join(name);
            fs::create_dir_all(file.parent().unwrap_or(&folder))?;
            fs::write(file, format!("{commit}\n"))?;
        }
        Ok(())
    }

    /// Moves a file out of a checkout that was taken over, until this value is dropped.
    pub fn set_aside(&mut self, path: &str) -> Result<()> {
        if let Some(shield) = &mut self.shield {
            shield.take(Path::new(path))?;
        }
        Ok(())
    }

    /// Leaves a link from which [`Self::give_back`] can do what dropping this value would, after a kill.
    pub fn leave_claim(&self, link: &Path) -> Result<()> {
        let _ = fs::remove_file(link);
        let claim = |shield: &Shield| std::os::unix::fs::symlink(shield.vault(), link);
        Ok(self.shield.iter().try_for_each(claim)?)
    }

    /// Returns its own `.git` and credentials to a checkout that a killed process had taken over.
    pub fn give_back(root: &Path, claim: &Path) -> Result<()> {
        let put_back = |vault| Shield::lasting(root, vault).map(drop);
        Ok(fs::read_link(claim).map_or(Ok(()), put_back)?)
    }

    /// Every path that differs from the starting commit.
    pub async fn status(&self) -> Result<Vec<Entry>> {
        // Looking into a submodule would run git there, under configuration that a command could have written.
        let options = [
            "--untracked-files=all",
            "--ignored=matching",
            "--no-renames",
            "--ignore-submodules=all",
        ];
        let ask = || self.git(&["status", "--porcelain", "-z"]).args(options).bytes();
        let mut status = ask().await?;
        // Resetting the index reads every fresh file once more, so it waits until something is staged.
        let is_staged =
            |record: &[u8]| !matches!(record, [b' ', b'M' | b'D' | b'T', ..] | [b'?' | b'!', ..]);
        if fields(&status).any(is_staged) {
            self.track_start().await?;
            status = ask().await?;
        }
        Ok(fields(&status)
            .filter_map(|record| record.split_at_checked(3))
            .map(|(code, path)| self.entry(code, path))
            .collect())
    }

    fn entry(&self, code: &[u8], path: &[u8]) -> Entry {
        let found = fs::symlink_metadata(self.root.join(OsStr::from_bytes(path))).ok();
        let storable = found.as_ref().is_some_and(|found| found.is_file() || found.is_symlink());
        let state = match code {
            b"!! " => EntryState::Ignored,
            b" D " => EntryState::Deleted,
            _ if !storable => EntryState::Unstorable,
            b"?? " => EntryState::New,
            _ => EntryState::Modified,
        };
        let stamp = found
            .map(|found| Stamp { size: found.len(), changed: (found.ctime(), found.ctime_nsec()) });
        Entry {
            path: String::from_utf8_lossy(path).into_owned(),
            state,
            stamp: stamp.unwrap_or_default(),
            raw_path: path.to_vec(),
        }
    }

    /// The starting commit's tree, with these paths as they are on disk now.
    pub async fn tree_with(&self, entries: &[Entry]) -> Result<Oid> {
        let draft = Draft::empty(&self.store)?;
        copy_if_present(&self.store.path().join("index"), draft.file())?;
        let (deleted, written): (Vec<&Entry>, Vec<&Entry>) =
            entries.iter().partition(|entry| entry.state == EntryState::Deleted);
        for (options, entries) in
            [(&["--force-remove"][..], deleted), (&["--add", "--replace"], written)]
        {
            if !entries.is_empty() {
                let update = draft.git(&["update-index"]).args(options).args(["-z", "--stdin"]);
                self.over_files(update)
                    .input(joined(entries.iter().map(|entry| entry.raw_path.as_slice())))
                    .bytes()
                    .await?;
            }
        }
        draft.tree().await
    }
}
