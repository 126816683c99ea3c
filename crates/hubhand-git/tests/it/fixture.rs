//! A repository that stands for the server, and clones of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hubhand_git::{Checkout, EntryState, Identity, Oid, Remote, Worktree};
use tempfile::TempDir;

pub struct Repository {
    pub root: PathBuf,
    _folder: TempDir,
}

impl Repository {
    fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { root: folder.path().canonicalize().unwrap(), _folder: folder }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let repository = Self::empty();
        repository.git(&["init", "-q", "-b", "trunk"]);
        repository.git(&["config", "uploadpack.allowAnySHA1InWant", "true"]);
        repository.git(&["config", "uploadpack.allowFilter", "true"]);
        repository.commit(files);
        repository
    }

    pub fn clone_with(&self, options: &[&str]) -> Self {
        let clone = Self::empty();
        clone.git(&[&["clone", "-q"], options, &[self.remote().url(), "."]].concat());
        clone
    }

    pub fn remote(&self) -> Remote {
        Remote::new(format!("file://{}", self.root.display()), "unused")
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        let output = Command::new("git")
            .args(["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.test"])
            .args(arguments)
            .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
            .current_dir(&self.root)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    pub fn write(&self, files: &[(&str, &str)]) {
        for (path, content) in files {
            let file = self.root.join(path);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, content).unwrap();
        }
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> Oid {
        self.write(files);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Work"]);
        self.tip("HEAD")
    }

    /// Adds empty commits to `trunk`, all in one process.
    pub fn lengthen(&self, count: usize) {
        let commit =
            "commit refs/heads/trunk\ncommitter A <a@example.test> 2000000000 +0000\ndata 0\n";
        let stream = self.root.join(".git/stream");
        fs::write(
            &stream,
            format!("{commit}from {}\n{}", self.tip("trunk"), commit.repeat(count - 1)),
        )
        .unwrap();
        let mut import = Command::new("git");
        import.args(["fast-import", "--quiet"]).current_dir(&self.root);
        assert!(import.stdin(fs::File::open(stream).unwrap()).status().unwrap().success());
    }

    pub fn tip(&self, name: &str) -> Oid {
        self.git(&["rev-parse", name]).parse().unwrap()
    }

    pub async fn checkout(&self) -> Checkout {
        Checkout::find(&self.root).await.unwrap().unwrap()
    }

    pub async fn taken_over(&self, server: &Self) -> Worktree {
        Worktree::take_over(&self.checkout().await, &server.remote()).await.unwrap()
    }
}

pub fn agent() -> Identity {
    Identity { name: "agent".to_owned(), email: "agent@example.test".to_owned() }
}

/// Commits every storable difference on top of `parent`.
pub async fn capture(worktree: &Worktree, parent: &Oid) -> Oid {
    let mut entries = worktree.status().await.unwrap();
    entries.retain(|entry| !matches!(entry.state, EntryState::Ignored | EntryState::Unstorable));
    let tree = worktree.tree_with(&entries).await.unwrap();
    worktree.store().new_commit(&tree, &[parent], "Fix it", &agent()).await.unwrap()
}
