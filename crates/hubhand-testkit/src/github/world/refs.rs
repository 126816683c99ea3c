//! Moving refs: the rules that can forbid it, and what follows from it.

use jiff::Timestamp;

use super::{Access, Caller, Id, Repository, TokenKind, World};
use crate::github::wire::{Outcome, Refusal, fits};

/// A limit on a branch. All but the first two come from a ruleset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Classic protection: changes come only through pull requests.
    Protected,
    /// Classic protection: this check or status must pass before a merge.
    RequiredCheck(String),
    /// Changes come only through pull requests.
    PullRequest,
    /// Every commit is signed, which only those made by GitHub are.
    Signatures,
    /// No force pushes.
    NoForcePush,
    /// The branch cannot be made.
    NoCreation,
    /// The branch cannot be deleted.
    NoDeletion,
}

impl Rule {
    pub(crate) fn is_classic(&self) -> bool {
        matches!(self, Self::Protected | Self::RequiredCheck(_))
    }
}

/// One movement of a ref, by git or through the API.
#[derive(Clone, Debug)]
pub struct Push {
    /// Such as `refs/heads/main`.
    pub full_ref: String,
    /// Where it was, unless it is new.
    pub before: Option<String>,
    /// Where it went, unless it was deleted.
    pub after: Option<String>,
    /// Whether commits were dropped from it.
    pub forced: bool,
    /// Whose token moved it.
    pub actor: String,
    /// When the server saw it.
    pub at: Timestamp,
}

/// A refused ref update, as git shows it and as the API does.
pub struct Violation {
    /// What git prints in brackets after `[remote rejected]`.
    pub reason: String,
    /// What git prints after `remote:`.
    pub remote_text: String,
    refusal: Box<Refusal>,
}

impl Repository {
    pub fn rules_for<'a>(&'a self, branch: &'a str) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().filter(move |(pattern, _)| fits(pattern, branch)).map(|(_, rule)| rule)
    }
}

impl World {
    /// Whether the caller may set `full_ref` to `new`.
    pub fn check_ref(
        &self,
        caller: &Caller,
        repo: Id,
        full_ref: &str,
        new: Option<&str>,
    ) -> Result<(), Violation> {
        let bare = |reason: &str, refusal| Violation {
            reason: reason.into(),
            remote_text: String::new(),
            refusal: Box::new(refusal),
        };
        let stored = &self.repos[repo];
        if full_ref.starts_with("refs/pull/") {
            return Err(bare(
                "deny updating a hidden ref",
                Refusal::new(422, "refs/pull/* is read-only."),
            ));
        }
        let Some(branch) = full_ref.strip_prefix("refs/heads/") else { return Ok(()) };
        if new.is_none() && branch == stored.default_branch {
            let reason = format!("refusing to delete the current branch: {full_ref}");
            return Err(bare(&reason, Refusal::new(422, "Cannot delete the default branch")));
        }
        let old = stored.git.tip(full_ref);
        if let Some(new) = new.filter(|_| !caller.permissions.grant("workflows", Access::Write))
            && let Some(path) = changed_workflow(stored, old.as_deref(), new)
        {
            let (holder, need) = match caller.kind {
                TokenKind::Personal => ("Personal Access Token", "`workflow` scope"),
                _ => ("GitHub App", "`workflows` permission"),
            };
            let reason = format!(
                "refusing to allow a {holder} to create or update workflow `{path}` without {need}"
            );
            return Err(bare(
                &reason,
                Refusal {
                    accepted: Some("contents=write,workflows=write".into()),
                    ..Refusal::new(403, &reason)
                },
            ));
        }
        let broken = stored
            .rules_for(branch)
            .find_map(|rule| Some((rule, self.breach(stored, rule, old.as_deref(), new)?)));
        let Some((rule, breach)) = broken else { return Ok(()) };
        let (code, headline, reason) = if rule.is_classic() {
            ("GH006", "Protected branch update failed", "protected branch hook declined")
        } else {
            (
                "GH013",
                "Repository rule violations found",
                "push declined due to repository rule violations",
            )
        };
        Err(Violation {
            reason: reason.into(),
            remote_text: format!("error: {code}: {headline} for {full_ref}.\n\n- {breach}\n"),
            refusal: Box::new(Refusal::new(422, &format!("{headline}\n\n{breach}\n\n"))),
        })
    }

    fn breach(
        &self,
        repo: &Repository,
        rule: &Rule,
        old: Option<&str>,
        new: Option<&str>,
    ) -> Option<String> {
        match (rule, old, new) {
            (Rule::Protected | Rule::RequiredCheck(_) | Rule::NoDeletion, _, None) => {
                Some("Cannot delete this branch".into())
            }
            (Rule::NoCreation, None, _) => {
                Some("Cannot create ref due to creations being restricted.".into())
            }
            (Rule::Protected | Rule::PullRequest, Some(_), Some(_)) => {
                Some("Changes must be made through a pull request.".into())
            }
            (Rule::RequiredCheck(name), Some(_), Some(new))
                if !self.has_passed(repo.id, new, name) =>
            {
                Some(format!("Required status check \"{name}\" is expected."))
            }
            (Rule::NoForcePush, Some(old), Some(new)) if !repo.git.is_ancestor(old, new) => {
                Some("Cannot force-push to this branch".into())
            }
            (Rule::Signatures, _, Some(new)) => {
                let mut unsigned =
                    repo.git.lines(&["rev-list", new, "--not", old.unwrap_or("--branches")]);
                unsigned.retain(|sha| !self.signed.contains(sha));
                let found = format!(
                    "Found {} violation{}",
                    unsigned.len(),
                    if unsigned.len() == 1 { "" } else { "s" }
                );
                (!unsigned.is_empty()).then(|| {
                    format!(
                        "Commits must have verified signatures.\n  {found}:\n\n  {}",
                        unsigned.join("\n  ")
                    )
                })
            }
            _ => None,
        }
    }

    /// Moves a ref through the API, if the rules let the caller.
    pub fn update_ref(
        &mut self,
        caller: &Caller,
        repo: Id,
        full_ref: &str,
        new: Option<&str>,
    ) -> Outcome<()> {
        self.check_ref(caller, repo, full_ref, new).map_err(|violation| *violation.refusal)?;
        self.move_ref(repo, full_ref, new, &caller.login)
    }

    /// Moves a ref whatever the rules say.
    pub fn move_ref(
        &mut self,
        repo: Id,
        full_ref: &str,
        new: Option<&str>,
        actor: &str,
    ) -> Outcome<()> {
        let git = &self.repos[repo].git;
        let before = git.tip(full_ref);
        git.set_ref(full_ref, new).map_err(|_| Refusal::new(422, "Reference update failed"))?;
        self.ref_moved(repo, full_ref, before, actor);
        Ok(())
    }

    /// Records what became of a ref, and brings its pull requests up to date.
    pub fn ref_moved(&mut self, repo: Id, full_ref: &str, before: Option<String>, actor: &str) {
        let git = &self.repos[repo].git;
        let after = git.tip(full_ref);
        if after == before {
            return;
        }
        let forced = before
            .as_ref()
            .zip(after.as_ref())
            .is_some_and(|(old, new)| !git.is_ancestor(old, new));
        let push = Push {
            full_ref: full_ref.into(),
            before,
            after,
            forced,
            actor: actor.into(),
            at: self.now(),
        };
        self.follow_push(repo, &push);
        self.repos[repo].pushes.push(push);
    }
}

/// A workflow file that the update changes, even if only by merging the base in.
fn changed_workflow(repo: &Repository, old: Option<&str>, new: &str) -> Option<String> {
    let range: &[&str] = match old {
        Some(old) => &["diff", "--name-only", old, new],
        None => &["log", "--format=", "--name-only", new, "--not", "--branches"],
    };
    repo.git
        .lines(&[range, &["--", ".github/workflows"]].concat())
        .into_iter()
        .find(|path| !path.is_empty())
}
