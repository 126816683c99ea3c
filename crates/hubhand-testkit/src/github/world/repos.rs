//! Repositories, their settings, and the commits that GitHub makes itself.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::{AccountKind, Alert, Dispatch, Id, Push, Role, Rule, Signature, World};
use crate::github::git::{Content, Git};
use crate::github::wire::{Outcome, Refusal};

/// What a repository's owner can switch.
#[derive(Clone, Debug)]
pub struct Settings {
    /// On at first, so that a missing token or read permission shows.
    pub private: bool,
    /// Refuses every write.
    pub archived: bool,
    /// The line under its name.
    pub description: Option<String>,
    /// On at first.
    pub has_issues: bool,
    /// On at first.
    pub has_discussions: bool,
    /// Whether the owner's plan has draft pull requests. On at first.
    pub allows_drafts: bool,
    /// Off at first, as on GitHub.
    pub allows_auto_merge: bool,
    /// "Allow GitHub Actions to create and approve pull requests". On at first.
    pub actions_may_open_pulls: bool,
    /// Whether the Copilot agent can be assigned. On at first.
    pub has_copilot: bool,
    /// The names of its own Actions secrets.
    pub secrets: Vec<String>,
    /// The names of those that its organization shares with it.
    pub organization_secrets: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            private: true,
            archived: false,
            description: None,
            has_issues: true,
            has_discussions: true,
            allows_drafts: true,
            allows_auto_merge: false,
            actions_may_open_pulls: true,
            has_copilot: true,
            secrets: Vec::new(),
            organization_secrets: Vec::new(),
        }
    }
}

pub struct Repository {
    pub id: Id,
    pub owner: String,
    pub name: String,
    pub default_branch: String,
    pub parent: Option<Id>,
    pub created_at: Timestamp,
    pub settings: Settings,
    /// By lower-case login.
    pub roles: BTreeMap<String, Role>,
    /// Each with the pattern of the branches it holds for.
    pub rules: Vec<(String, Rule)>,
    pub git: Git,
    pub pushes: Vec<Push>,
    pub dispatches: Vec<Dispatch>,
    pub alerts: Vec<Alert>,
    pub sarif_uploads: Vec<Value>,
}

impl Repository {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    pub fn set_default_branch(&mut self, branch: &str) {
        self.git
            .text(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])
            .expect("the branch name is valid");
        self.default_branch = branch.into();
    }
}

impl World {
    pub fn repo_named(&self, full_name: &str) -> Outcome<Id> {
        let found =
            self.repos.values().find(|repo| repo.full_name().eq_ignore_ascii_case(full_name));
        found.map(|repo| repo.id).ok_or_else(Refusal::not_found)
    }

    /// Makes an empty repository. An owner that is new becomes an organization.
    pub fn create_repo(
        &mut self,
        owner: &str,
        name: &str,
        admin: &str,
        parent: Option<Id>,
    ) -> Outcome<Id> {
        if self.repo_named(&format!("{owner}/{name}")).is_ok() {
            return Err(Refusal::custom("Repository", "name already exists on this account"));
        }
        self.sign_up(admin);
        if self.account(owner).is_none() {
            let account = self.sign_up(owner);
            self.accounts[account].kind = AccountKind::Organization;
        }
        let id = self.next_id();
        let folder = self
            .folder
            .get_or_insert_with(|| tempfile::tempdir().expect("a temporary folder can be made"));
        let git = Git::create(
            folder.path().join(format!("{id}.git")),
            parent.map(|parent| &self.repos[parent].git),
        );
        let repo = Repository {
            id,
            owner: owner.into(),
            name: name.into(),
            default_branch: "main".into(),
            parent,
            created_at: self.now(),
            settings: Settings::default(),
            roles: [(admin.to_lowercase(), Role::Admin)].into(),
            rules: Vec::new(),
            git: git.expect("a repository can be made in the temporary folder"),
            pushes: Vec::new(),
            dispatches: Vec::new(),
            alerts: Vec::new(),
            sarif_uploads: Vec::new(),
        };
        self.repos.insert(id, repo);
        self.add_default_planning(id);
        Ok(id)
    }

    pub fn fork(&mut self, parent: Id, owner: &str, name: &str, admin: &str) -> Outcome<Id> {
        let id = self.create_repo(owner, name, admin, Some(parent))?;
        let source = &self.repos[parent];
        let (settings, default_branch) = (source.settings.clone(), source.default_branch.clone());
        for (branch, sha) in source.git.refs("refs/heads/") {
            self.move_ref(id, &format!("refs/heads/{branch}"), Some(&sha), admin)?;
        }
        self.repos[id].settings = settings;
        self.repos[id].set_default_branch(&default_branch);
        Ok(id)
    }

    /// The name and address that GitHub commits under for this account.
    pub fn signature(&self, login: &str) -> Signature {
        let id = self.account(login).map_or(0, |account| account.id);
        Signature {
            name: login.into(),
            email: format!("{id}+{login}@users.noreply.github.com"),
            date: self.now(),
        }
    }

    /// The account that a commit's address belongs to.
    pub fn login_of(&self, who: &Signature) -> Option<&str> {
        let login = who.email.split_once("@users.noreply.")?.0.rsplit('+').next()?;
        self.account(login).map(|account| account.login.as_str())
    }

    pub fn write_tree(
        &self,
        repo: Id,
        base: Option<&str>,
        changes: &[(&str, Content)],
    ) -> Outcome<String> {
        let malformed =
            |path: &str| path.split('/').any(|part| matches!(part, "" | "." | ".." | ".git"));
        if changes.iter().any(|(path, _)| malformed(path)) {
            return Err(Refusal::new(422, "path contains a malformed path component"));
        }
        self.repos[repo]
            .git
            .write_tree(base, changes)
            .map_err(|complaint| Refusal::new(422, &complaint))
    }

    /// Makes a commit that GitHub signs, with `login` as its author.
    pub fn signed_commit(
        &mut self,
        repo: Id,
        tree: &str,
        parents: &[&str],
        message: &str,
        login: &str,
    ) -> Outcome<String> {
        let committer = Signature {
            name: "GitHub".into(),
            email: "noreply@github.com".into(),
            date: self.now(),
        };
        let written = self.repos[repo].git.write_commit(
            tree,
            parents,
            message,
            &self.signature(login),
            &committer,
        );
        let sha = written.map_err(|complaint| Refusal::new(422, &complaint))?;
        self.signed.insert(sha.clone());
        Ok(sha)
    }
}
