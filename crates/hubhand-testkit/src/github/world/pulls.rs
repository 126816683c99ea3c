//! Pull requests: opening them, following their branches, and merging.

use jiff::Timestamp;

use super::{ACTIONS_BOT, COPILOT_REVIEWER, EventKind, Id, Issue, Kind, Push, Role, Rule, World};
use crate::github::git::diff::FileDiff;
use crate::github::wire::{Outcome, Refusal};

/// What a pull request has beyond an issue.
#[derive(Clone, Debug, Default)]
pub struct Pull {
    /// Its id as a pull request, which differs from its id as an issue.
    pub id: Id,
    pub(crate) head_repo: Id,
    /// The branch with the changes.
    pub head: String,
    /// The commit that `refs/pull/N/head` names.
    pub head_sha: String,
    /// The branch to merge into.
    pub base: String,
    /// The base's tip when the head last moved. As on GitHub, it does not follow the base.
    pub base_sha: String,
    pub(crate) merge_base: String,
    /// Whether it is a draft.
    pub draft: bool,
    /// How it was merged.
    pub merge: Option<Merge>,
    /// The standing request to merge it.
    pub auto_merge: Option<AutoMerge>,
    /// The logins asked for a review.
    pub reviewers: Vec<String>,
    /// The slugs of the teams asked for a review.
    pub team_reviewers: Vec<String>,
}

/// A merge that happened.
#[derive(Clone, Debug)]
pub struct Merge {
    /// The base's new tip.
    pub sha: String,
    /// The login that merged.
    pub by: String,
}

/// A request to merge once the rules are met. The stand-in keeps it and never acts on it.
#[derive(Clone, Debug)]
pub struct AutoMerge {
    /// The login that asked.
    pub by: String,
    /// When.
    pub at: Timestamp,
    /// `merge`, `squash` or `rebase`.
    pub method: String,
    /// The commit's first line.
    pub title: Option<String>,
    /// The rest of its message.
    pub message: Option<String>,
}

impl World {
    /// Opens a pull request. `head` is a branch, or `owner:branch` for one in a fork.
    pub fn open_pull(
        &mut self,
        repo: Id,
        author: &str,
        (head, base): (&str, &str),
        (title, body): (&str, &str),
        draft: bool,
    ) -> Outcome<Id> {
        let stored = &self.repos[repo];
        if author == ACTIONS_BOT && !stored.settings.actions_may_open_pulls {
            return Err(Refusal::new(
                403,
                "GitHub Actions is not permitted to create or approve pull requests.",
            ));
        }
        let invalid = |field| Refusal::invalid("PullRequest", field, "invalid");
        let (head_repo, head) =
            self.branch_in_network(repo, head).ok_or_else(|| invalid("head"))?;
        let base_sha = stored.git.branch(base).ok_or_else(|| invalid("base"))?;
        let head_sha = self.repos[head_repo].git.branch(head).ok_or_else(|| invalid("head"))?;
        let same =
            |pull: &Pull| pull.head_repo == head_repo && pull.head == head && pull.base == base;
        let problem = match stored.git.merge_base(&base_sha, &head_sha) {
            _ if self.open_pulls().any(|issue| issue.repo == repo && same(issue.pull())) => {
                format!("A pull request already exists for {}:{head}.", self.repos[head_repo].owner)
            }
            None => format!("The {head} branch has no history in common with {base}"),
            Some(common) if common == head_sha => format!("No commits between {base} and {head}"),
            Some(_) if draft && !stored.settings.allows_drafts => {
                "Draft pull requests are not supported in this repository.".into()
            }
            Some(_) => {
                let issue = self.open(repo, Kind::Pull, author, title, body)?;
                let pull = Pull {
                    id: self.next_id(),
                    head_repo,
                    head: head.into(),
                    base: base.into(),
                    draft,
                    ..Pull::default()
                };
                self.issues[issue].pull = Some(pull);
                self.sync_pull(issue);
                return Ok(issue);
            }
        };
        Err(Refusal::custom("PullRequest", &problem))
    }

    /// Reads `branch` or `owner:branch` as a repository and a branch name.
    pub fn branch_in_network<'a>(&self, repo: Id, name: &'a str) -> Option<(Id, &'a str)> {
        let Some((owner, branch)) = name.split_once(':') else { return Some((repo, name)) };
        let mut network =
            self.repos.values().filter(|other| other.id == repo || other.parent == Some(repo));
        network
            .find(|other| other.owner.eq_ignore_ascii_case(owner))
            .map(|other| (other.id, branch))
    }

    fn open_pulls(&self) -> impl Iterator<Item = &Issue> {
        self.issues.values().filter(|issue| issue.kind == Kind::Pull && issue.is_open())
    }

    /// Reads both branches again.
    pub fn sync_pull(&mut self, id: Id) {
        let issue = &self.issues[id];
        let (git, pull) = (self.repos[issue.repo].git.clone(), issue.pull());
        let Some((head, base)) =
            self.repos[pull.head_repo].git.branch(&pull.head).zip(git.branch(&pull.base))
        else {
            return;
        };
        git.set_ref(&format!("refs/pull/{}/head", issue.number), Some(&head))
            .expect("forks share their objects");
        let pull = self.touch(id).pull_mut();
        pull.merge_base = git.merge_base(&base, &head).unwrap_or_else(|| base.clone());
        (pull.head_sha, pull.base_sha) = (head, base);
        self.follow_threads(id);
    }

    pub(super) fn follow_push(&mut self, repo: Id, push: &Push) {
        let Some(branch) = push.full_ref.strip_prefix("refs/heads/") else { return };
        for id in self.open_pulls().map(|issue| issue.id).collect::<Vec<_>>() {
            let (issue, git) = (&self.issues[id], &self.repos[repo].git);
            let pull = issue.pull();
            let is_head = pull.head_repo == repo && pull.head == branch;
            if !(is_head || issue.repo == repo && pull.base == branch) {
                continue;
            }
            match &push.after {
                None => self.close(id, &push.actor, None),
                Some(after) if is_head => {
                    if push.forced {
                        let event = EventKind::ForcePushed {
                            before: pull.head_sha.clone(),
                            after: after.clone(),
                        };
                        self.record(id, &push.actor, event);
                    }
                    self.sync_pull(id);
                }
                Some(after) if git.is_ancestor(&pull.head_sha, after) => {
                    self.mark_merged(id, after, &push.actor)
                }
                Some(_) => {}
            }
        }
    }

    pub fn pull_files(&self, issue: &Issue) -> Vec<FileDiff> {
        self.repos[issue.repo].git.diff(&issue.pull().merge_base, &issue.pull().head_sha)
    }

    /// The ids of its commits, oldest first.
    pub fn pull_commits(&self, issue: &Issue) -> Vec<super::Commit> {
        let pull = issue.pull();
        self.repos[issue.repo].git.log(&["--reverse", &pull.head_sha, "--not", &pull.merge_base])
    }

    /// The base's tip and the tree that merging would give, unless they conflict.
    fn trial_merge(&self, issue: &Issue) -> Option<(String, String)> {
        let git = &self.repos[issue.repo].git;
        let base = git.branch(&issue.pull().base)?;
        git.merged_tree(&base, &issue.pull().head_sha).map(|tree| (base, tree))
    }

    fn missing_check(&self, issue: &Issue) -> Option<String> {
        self.repos[issue.repo].rules_for(&issue.pull().base).find_map(|rule| match rule {
            Rule::RequiredCheck(name)
                if !self.has_passed(issue.repo, &issue.pull().head_sha, name) =>
            {
                Some(name.clone())
            }
            _ => None,
        })
    }

    /// REST's `mergeable_state`.
    pub fn merge_state(&self, issue: &Issue) -> &'static str {
        match () {
            () if !issue.is_open() => "unknown",
            () if self.trial_merge(issue).is_none() => "dirty",
            () if issue.pull().draft => "draft",
            () if self.missing_check(issue).is_some() => "blocked",
            () => "clean",
        }
    }

    /// Merges, and gives the base's new tip. A rebase is modelled as one commit, like a squash.
    pub fn merge(
        &mut self,
        id: Id,
        actor: &str,
        method: &str,
        title: Option<&str>,
        message: Option<&str>,
    ) -> Outcome<String> {
        let issue = self.issues[id].clone();
        let pull = issue.pull();
        let merged = self.trial_merge(&issue).filter(|_| issue.is_open());
        let (base, tree) =
            merged.ok_or_else(|| Refusal::new(405, "Pull Request is not mergeable"))?;
        if pull.draft {
            return Err(Refusal::new(405, "Pull Request is still a draft"));
        }
        if let Some(name) = self.missing_check(&issue) {
            return Err(Refusal::new(
                405,
                &format!("Required status check \"{name}\" is expected."),
            ));
        }
        let (parents, usual_title): (&[&str], _) = match method {
            "merge" => (
                &[&base, &pull.head_sha],
                format!("Merge pull request #{} from {}", issue.number, pull.head),
            ),
            _ => (&[&base], format!("{} (#{})", issue.title, issue.number)),
        };
        let message =
            format!("{}\n\n{}", title.unwrap_or(&usual_title), message.unwrap_or(&issue.title));
        let sha = self.signed_commit(issue.repo, &tree, parents, &message, actor)?;
        self.mark_merged(id, &sha, actor);
        self.move_ref(issue.repo, &format!("refs/heads/{}", pull.base), Some(&sha), actor)?;
        Ok(sha)
    }

    fn mark_merged(&mut self, id: Id, sha: &str, actor: &str) {
        self.close(id, actor, None);
        let pull = self.issues[id].pull_mut();
        (pull.merge, pull.auto_merge) = (Some(Merge { sha: sha.into(), by: actor.into() }), None);
        for closed in self.closing_references(&self.issues[id]) {
            self.close(closed, actor, None);
        }
    }

    /// The issues that the body says it closes, which counts only against the default branch.
    pub fn closing_references(&self, issue: &Issue) -> Vec<Id> {
        const KEYWORDS: [&str; 9] = [
            "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved",
        ];
        if issue.pull().base != self.repos[issue.repo].default_branch {
            return Vec::new();
        }
        let body = issue.body.to_lowercase();
        let words: Vec<_> =
            body.split_whitespace().map(|word| word.trim_end_matches([':', '.', ','])).collect();
        let numbers = words
            .windows(2)
            .filter(|pair| KEYWORDS.contains(&pair[0]))
            .filter_map(|pair| pair[1].strip_prefix('#')?.parse().ok());
        numbers
            .filter_map(|number| self.numbered(issue.repo, number, &[Kind::Issue]).ok())
            .collect()
    }

    /// The commit that merges the base into the head. No ref is moved.
    pub fn merge_base_into_head(&mut self, id: Id, actor: &str) -> Outcome<String> {
        let issue = self.issues[id].clone();
        let pull = issue.pull();
        let (base, tree) = self
            .trial_merge(&issue)
            .ok_or_else(|| Refusal::new(422, "merge conflict between base and head"))?;
        if base == pull.merge_base {
            return Err(Refusal::new(422, "There are no new commits on the base branch."));
        }
        let message = format!("Merge branch '{}' into {}", pull.base, pull.head);
        self.signed_commit(issue.repo, &tree, &[&pull.head_sha, &base], &message, actor)
    }

    pub fn enable_auto_merge(&mut self, id: Id, request: AutoMerge) -> Outcome<()> {
        let issue = &self.issues[id];
        let repo = &self.repos[issue.repo];
        let waits = |rule: &Rule| {
            matches!(rule, Rule::Protected | Rule::PullRequest | Rule::RequiredCheck(_))
        };
        let problem = match () {
            () if !repo.settings.allows_auto_merge => {
                "Auto merge is not allowed for this repository"
            }
            () if !issue.is_open() => "Pull request is closed",
            () if issue.pull().draft => "Pull request is in draft state",
            () if !repo.rules_for(&issue.pull().base).any(waits) => {
                "Pull request is in clean status"
            }
            () => {
                self.touch(id).pull_mut().auto_merge = Some(request);
                return Ok(());
            }
        };
        Err(Refusal::new(422, &format!("Pull request {problem}")))
    }

    pub fn request_reviews(&mut self, id: Id, logins: &[String], teams: &[String]) -> Outcome<()> {
        let issue = &self.issues[id];
        if logins.iter().any(|login| login.eq_ignore_ascii_case(&issue.author)) {
            return Err(Refusal::new(422, "Review cannot be requested from pull request author."));
        }
        let known = logins
            .iter()
            .all(|login| login == COPILOT_REVIEWER || self.role(issue.repo, login) > Role::None)
            && teams.iter().all(|team| self.teams.named(issue.repo, team).is_some());
        if !known {
            let name = self.repos[issue.repo].full_name();
            let detail = format!(
                "One or more of the users or teams you specified is not a collaborator of the {name} repository."
            );
            return Err(Refusal::new(
                422,
                &format!("Reviews may only be requested from collaborators. {detail}"),
            ));
        }
        let pull = self.touch(id).pull_mut();
        for (asked, more) in [(&mut pull.reviewers, logins), (&mut pull.team_reviewers, teams)] {
            asked.retain(|name| !more.contains(name));
            asked.extend_from_slice(more);
        }
        Ok(())
    }
}
