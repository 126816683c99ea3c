//! Things with few rules of their own: releases, gists, notifications and security alerts.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Comment, Id, World};
use crate::github::wire::{Outcome, Refusal};

/// A release.
#[derive(Clone, Debug, Default)]
pub struct Release {
    /// Its database id.
    pub id: Id,
    pub(crate) repo: Id,
    /// Its tag, which is made when it is published.
    pub tag: String,
    /// The branch or commit that a new tag goes on.
    pub target: String,
    /// Its title.
    pub name: Option<String>,
    /// Its notes.
    pub body: String,
    /// Whether it is unpublished.
    pub draft: bool,
    /// Whether it is marked as not ready.
    pub prerelease: bool,
    /// The login that made it.
    pub author: String,
    /// The names and contents of its files.
    pub assets: Vec<(String, Vec<u8>)>,
    pub(crate) created_at: Timestamp,
}

/// A gist.
#[derive(Clone, Debug, Default)]
pub struct Gist {
    /// Its id, which the API gives as a string.
    pub id: Id,
    /// The login that owns it.
    pub owner: String,
    /// Its description.
    pub description: String,
    /// Whether it is listed.
    pub public: bool,
    /// Its files' contents, by name.
    pub files: BTreeMap<String, String>,
    /// Its comments.
    pub comments: Vec<Comment>,
    pub(crate) created_at: Timestamp,
}

/// A notification about an issue or pull request.
#[derive(Clone, Debug)]
pub struct Notification {
    /// The id of its thread.
    pub id: Id,
    /// The login it is for.
    pub login: String,
    /// Such as `mention` or `subscribed`.
    pub reason: String,
    /// Whether it is still unread.
    pub unread: bool,
    pub(crate) issue: Id,
}

/// An open security alert.
#[derive(Clone, Debug)]
pub enum Alert {
    /// From code scanning.
    Code {
        /// The rule's id.
        rule: String,
        /// `critical`, `high`, `medium` or `low`.
        severity: String,
        /// The file.
        path: String,
        /// The line.
        line: u64,
    },
    /// From Dependabot.
    Dependency {
        /// Such as `npm` or `rust`.
        ecosystem: String,
        /// The package's name.
        package: String,
        /// `critical`, `high`, `medium` or `low`.
        severity: String,
    },
    /// From secret scanning.
    Secret {
        /// Such as `github_personal_access_token`.
        secret_type: String,
        /// The secret, which GitHub sends unless asked to hide it.
        secret: String,
    },
}

impl World {
    pub fn releases_of(&self, repo: Id) -> impl Iterator<Item = &Release> {
        self.releases.values().rev().filter(move |release| release.repo == repo)
    }

    pub fn new_release(&mut self, repo: Id, author: &str, tag: &str) -> Release {
        self.sign_up(author);
        let target = self.repos[repo].default_branch.clone();
        Release {
            id: self.next_id(),
            repo,
            tag: tag.into(),
            target,
            author: author.into(),
            created_at: self.now(),
            ..Release::default()
        }
    }

    /// Stores a new or changed release, and makes its tag if it is published.
    pub fn save_release(&mut self, release: Release) -> Outcome<Id> {
        if self
            .releases_of(release.repo)
            .any(|other| other.tag == release.tag && other.id != release.id && !other.draft)
        {
            return Err(Refusal::invalid("Release", "tag_name", "already_exists"));
        }
        if release.body.chars().count() > 125_000 {
            return Err(Refusal::custom(
                "Release",
                "body is too long (maximum is 125000 characters)",
            ));
        }
        let (git, tag) = (&self.repos[release.repo].git, format!("refs/tags/{}", release.tag));
        if !release.draft && git.tip(&tag).is_none() {
            let sha = git
                .resolve(&release.target, "commit")
                .ok_or_else(|| Refusal::invalid("Release", "target_commitish", "invalid"))?;
            self.move_ref(release.repo, &tag, Some(&sha), &release.author)?;
        }
        let id = release.id;
        self.releases.insert(id, release);
        Ok(id)
    }
}
