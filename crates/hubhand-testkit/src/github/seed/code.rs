//! Branches, commits and files.

use std::path::PathBuf;

use super::{MAINTAINER, Repo, must};
use crate::github::git::{Content, Git};
use crate::github::world::{Commit, Push, Rule};

impl Repo {
    fn store(&self) -> Git {
        self.world().repos[self.id].git.clone()
    }

    #[track_caller]
    fn resolve(&self, revision: &str) -> String {
        self.store()
            .resolve(revision, "commit")
            .unwrap_or_else(|| panic!("{revision} is no commit"))
    }

    fn commit_changes(
        &self,
        branch: &str,
        author: &str,
        message: &str,
        changes: &[(&str, Content)],
    ) -> String {
        let (git, mut world) = (self.store(), self.world());
        world.sign_up(author);
        let parent = git.branch(branch).or_else(|| git.resolve("HEAD", "commit"));
        let (tree, who) =
            (must(world.write_tree(self.id, parent.as_deref(), changes)), world.signature(author));
        let sha = git
            .write_commit(&tree, parent.as_deref().as_slice(), &format!("{message}\n"), &who, &who)
            .expect("git commits");
        must(world.move_ref(self.id, &format!("refs/heads/{branch}"), Some(&sha), author));
        sha
    }

    /// Pushes a commit that writes these files, and gives its id. A new branch starts from the default one.
    pub fn commit(
        &self,
        branch: &str,
        author: &str,
        message: &str,
        files: &[(&str, &str)],
    ) -> String {
        let changes: Vec<_> =
            files.iter().map(|&(path, text)| (path, Content::file(text.into()))).collect();
        self.commit_changes(branch, author, message, &changes)
    }

    /// The same for one file of any bytes and git mode, such as `100755` or `120000`.
    pub fn commit_entry(
        &self,
        branch: &str,
        author: &str,
        path: &str,
        mode: &str,
        bytes: &[u8],
    ) -> String {
        let content = match (mode, str::from_utf8(bytes)) {
            ("160000", Ok(sha)) => Content::Object { mode, sha },
            _ => Content::Bytes { mode, bytes: bytes.into() },
        };
        self.commit_changes(branch, author, &format!("Write {path}"), &[(path, content)])
    }

    /// The same for removing files.
    pub fn commit_removal(&self, branch: &str, author: &str, paths: &[&str]) -> String {
        let changes: Vec<_> = paths.iter().map(|&path| (path, Content::Removed)).collect();
        self.commit_changes(branch, author, "Remove files", &changes)
    }

    fn set_ref(&self, full_ref: &str, revision: Option<&str>) {
        let sha = revision.map(|revision| self.resolve(revision));
        must(self.world().move_ref(self.id, full_ref, sha.as_deref(), MAINTAINER));
    }

    /// Makes a branch, or forces it, at a revision such as `main` or `fix~1`.
    pub fn set_branch(&self, branch: &str, revision: &str) {
        self.set_ref(&format!("refs/heads/{branch}"), Some(revision));
    }

    /// Deletes a branch, which closes its pull requests.
    pub fn delete_branch(&self, branch: &str) {
        self.set_ref(&format!("refs/heads/{branch}"), None);
    }

    /// Tags a revision.
    pub fn tag(&self, name: &str, revision: &str) {
        self.set_ref(&format!("refs/tags/{name}"), Some(revision));
    }

    /// Gives the default branch another name.
    pub fn rename_default_branch(&self, name: &str) {
        let old = self.default_branch();
        self.set_branch(name, &old);
        self.world().repos[self.id].set_default_branch(name);
        self.delete_branch(&old);
    }

    /// Puts a rule on the branches that fit `pattern`, in which `*` is any text.
    pub fn protect(&self, pattern: &str, rule: Rule) {
        self.world().repos[self.id].rules.push((pattern.into(), rule));
    }

    /// The name of the default branch.
    pub fn default_branch(&self) -> String {
        self.world().repos[self.id].default_branch.clone()
    }

    /// The names of all branches, in order.
    pub fn branches(&self) -> Vec<String> {
        self.store().refs("refs/heads/").into_iter().map(|(name, _)| name).collect()
    }

    /// The commit that a branch is at.
    pub fn tip(&self, branch: &str) -> Option<String> {
        self.store().branch(branch)
    }

    /// The text of a file at a revision.
    pub fn file(&self, revision: &str, path: &str) -> Option<String> {
        self.bytes(revision, path).map(|bytes| String::from_utf8_lossy(&bytes).into())
    }

    /// The bytes of a file at a revision.
    pub fn bytes(&self, revision: &str, path: &str) -> Option<Vec<u8>> {
        self.store().blob(&format!("{revision}:{path}"))
    }

    /// The commits of a revision or a range such as `main..fix`, newest first.
    pub fn log(&self, range: &str) -> Vec<Commit> {
        self.store().log(&["--end-of-options", range, "--"])
    }

    /// Whether GitHub made and signed the commit at this revision.
    pub fn is_verified(&self, revision: &str) -> bool {
        let sha = self.resolve(revision);
        self.world().signed.contains(&sha)
    }

    /// Every movement of a ref, oldest first.
    pub fn pushes(&self) -> Vec<Push> {
        self.world().repos[self.id].pushes.clone()
    }

    /// The output of any git command in the bare repository. Pull requests do not notice refs moved this way.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let output = self
            .store()
            .run(args, &[], &[])
            .unwrap_or_else(|complaint| panic!("git {args:?}: {complaint}"));
        String::from_utf8_lossy(&output).trim_end().into()
    }

    /// The bare repository's folder, to clone from without a token.
    pub fn git_dir(&self) -> PathBuf {
        self.store().dir().into()
    }
}
