//! Where an item may go, and what it may act on.

use hubhand_github::ops::{
    Discussion, GetDiscussion, GetIssue, GetPullRequest, GetRepository, Issue, PullRequest,
};
use hubhand_github::{Repo, Scope};

use super::has;
use crate::Trigger;
use crate::context::{Context, Stop, require};
use crate::declare::{Names, Reference, Target, Which, Word, declare};

/// An item's `repo` field.
pub(crate) type RepoField = Option<Word<256>>;

declare! {
    pub(crate) struct Repos {
        /// The repository to write to, in place of this one.
        pub target_repo: Option<Repo>,
        /// Further repositories that an item may name in `repo`.
        allowed_repos: Names,
    }
}

impl Repos {
    /// The repository that an item names, if it may, or the default one.
    pub fn pick(&self, cx: &Context, named: Option<&str>) -> Result<Repo, Stop> {
        let home = self.target_repo.as_ref().unwrap_or(&cx.gate.run.repo);
        let repo = match named {
            None => home.clone(),
            Some(name) if name.contains('/') => name.parse()?,
            Some(name) => Repo::new(home.owner(), name)?,
        };
        require!(
            repo == *home || self.allowed_repos.matches(&repo.to_string()),
            "{repo} is not {home}, and `allowed-repos` allows {}",
            self.allowed_repos.listed()
        );
        Ok(repo)
    }

    /// Where a reference points. A bare number is in the repository that the item names.
    pub fn locate(
        &self,
        cx: &Context,
        reference: &Reference,
        named: Option<&str>,
    ) -> Result<(Repo, u64), Stop> {
        let (own, number) = cx.resolve(reference)?;
        Ok((self.pick(cx, own.as_deref().or(named))?, number))
    }
}

declare! {
    pub(crate) struct Aim {
        /// What to act on: the triggering item, any that the agent names, or one number.
        pub target: Target = "triggering",
        pub repos: Repos,
        /// Act only on an item that has all of these labels.
        required_labels: Vec<String>,
        /// Act only on an item whose title starts with this.
        required_title_prefix: Option<String>,
    }
}

/// What a kind can act on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum On {
    Issue,
    PullRequest,
    IssueOrPullRequest,
    Discussion,
    Anything,
}

impl On {
    fn includes(self, trigger: Trigger) -> bool {
        matches!(
            (self, trigger),
            (Self::Anything, _)
                | (Self::Issue | Self::IssueOrPullRequest, Trigger::Issue(_))
                | (Self::PullRequest | Self::IssueOrPullRequest, Trigger::PullRequest(_))
                | (Self::Discussion, Trigger::Discussion(_))
        )
    }
}

impl Aim {
    /// The repository and number to act on. Naming another than the policy fixes is refused, not redirected.
    pub fn locate(
        &self,
        cx: &mut Context,
        which: &Which,
        repo: &RepoField,
        on: On,
    ) -> Result<(Repo, u64), Stop> {
        let run = &cx.gate.run;
        let fixed = match (self.target, run.trigger) {
            (Target::Any, _) => None,
            (Target::Number(number), _) => Some((self.repos.pick(cx, repo.as_deref())?, number)),
            (Target::Triggering, Some(trigger)) if on.includes(trigger) => {
                let repo = self.repos.pick(cx, repo.as_deref())?;
                require!(
                    repo == run.repo,
                    "the triggering item is not in {repo}; set `target` to \"*\" or a number"
                );
                Some((repo, trigger.number()))
            }
            (Target::Triggering, _) => {
                let reason =
                    "`target` is `triggering`, and nothing that this kind acts on started the run"
                        .to_owned();
                // A comment that has nowhere to go is lost work, where other kinds just have nothing to do.
                return Err(if on == On::Anything {
                    Stop::Refused(reason)
                } else {
                    Stop::Skipped(reason)
                });
            }
        };
        if let (Some((_, number)), Some(Reference::Temporary(_))) = (&fixed, &which.0) {
            return Err(Stop::Refused(format!("`target` allows only #{number}")));
        }
        let named = which
            .0
            .as_ref()
            .map(|reference| self.repos.locate(cx, reference, repo.as_deref()))
            .transpose()?;
        let (repo, number) = match (fixed, named) {
            (Some(fixed), Some(named)) if fixed != named => {
                return Err(Stop::Refused(format!(
                    "it names #{}, and `target` allows only #{}",
                    named.1, fixed.1
                )));
            }
            (Some(place), _) | (None, Some(place)) => place,
            (None, None) => {
                return Err(Stop::Refused("`target` is \"*\", so it must give a number".into()));
            }
        };
        cx.shown.insert("target".into(), format!("{repo}#{number}").into());
        Ok((repo, number))
    }

    /// Skips an item that lacks the required labels or title.
    pub fn admit(&self, number: u64, title: &str, labels: &[String]) -> Result<(), Stop> {
        admit(&self.required_labels, self.required_title_prefix.as_deref(), number, title, labels)
    }

    pub async fn issue(
        &self,
        cx: &mut Context<'_>,
        which: &Which,
        repo: &RepoField,
        on: On,
    ) -> Result<(Repo, Issue), Stop> {
        let (repo, number) = self.locate(cx, which, repo, on)?;
        let issue = cx.read(GetIssue::new(repo.clone(), number)).await?;
        require!(
            on != On::Issue || !issue.is_pull_request,
            "#{number} is a pull request, not an issue"
        );
        self.admit(number, &issue.title, &issue.labels)?;
        cx.receipt.url = Some(issue.url.clone());
        Ok((repo, issue))
    }

    pub async fn pull(
        &self,
        cx: &mut Context<'_>,
        which: &Which,
        repo: &RepoField,
    ) -> Result<(Repo, PullRequest), Stop> {
        let (repo, number) = self.locate(cx, which, repo, On::PullRequest)?;
        let pull = cx.read(GetPullRequest::new(repo.clone(), number)).await?;
        self.admit(number, &pull.title, &pull.labels)?;
        cx.receipt.url = Some(pull.url.clone());
        Ok((repo, pull))
    }

    pub async fn discussion(
        &self,
        cx: &mut Context<'_>,
        which: &Which,
        repo: &RepoField,
    ) -> Result<(Repo, Discussion), Stop> {
        let (repo, number) = self.locate(cx, which, repo, On::Discussion)?;
        let discussion = cx.read(GetDiscussion::new(repo.clone(), number)).await?;
        self.admit(number, &discussion.title, &discussion.labels)?;
        cx.receipt.url = Some(discussion.url.clone());
        Ok((repo, discussion))
    }
}

pub(crate) fn admit(
    required: &[String],
    prefix: Option<&str>,
    number: u64,
    title: &str,
    labels: &[String],
) -> Result<(), Stop> {
    if let Some(missing) = required.iter().find(|required| !has(labels, required)) {
        return Err(Stop::Skipped(format!("#{number} lacks the required label `{missing}`")));
    }
    match prefix.filter(|prefix| !title.starts_with(prefix)) {
        Some(prefix) => {
            Err(Stop::Skipped(format!("the title of #{number} does not start with `{prefix}`")))
        }
        None => Ok(()),
    }
}

pub(crate) async fn default_branch(cx: &Context<'_>, repo: &Repo) -> Result<String, Stop> {
    match cx.gate.run.default_branch.as_ref().filter(|_| *repo == cx.gate.run.repo) {
        Some(known) => Ok(known.clone()),
        None => Ok(cx.read(GetRepository::new(repo.clone())).await?.default_branch),
    }
}

declare! {
    /// Whether a kind acts on issues and on pull requests, each of which takes a permission.
    pub(crate) struct Reach {
        /// Act on issues.
        issues: bool = true,
        /// Act on pull requests.
        pull_requests: bool = true,
    }
}

impl Reach {
    pub fn scopes(&self) -> Vec<Scope> {
        [(self.issues, Scope::Issues), (self.pull_requests, Scope::PullRequests)]
            .into_iter()
            .filter_map(|(on, scope)| on.then_some(scope))
            .collect()
    }

    pub fn check(&self, issue: &Issue) -> Result<(), Stop> {
        let (on, option) = if issue.is_pull_request {
            (self.pull_requests, "pull-requests")
        } else {
            (self.issues, "issues")
        };
        require!(on, "#{} is out of reach, since `{option}` is false", issue.number);
        Ok(())
    }
}
