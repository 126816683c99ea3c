//! `create-pull-request`: pushes the run's commits to a branch and opens a pull request for it.

mod branch;
mod present;

use async_trait::async_trait;
use hubhand_git::is_valid_branch_name;
use hubhand_github::Scope;
use hubhand_github::ops::PullRequest;
use hubhand_text::Sanitizer;

use self::branch::Pushed;
use super::shared::{Heading, RepoField, Repos, without_title};
use super::{Carries, Info, Kind};
use crate::code::protected::Handling;
use crate::code::{Destination, Files, Work, latest_pull};
use crate::context::{Context, Stop};
use crate::declare::{Body, Branches, Expiry, Line, TemporaryId, Word, declare};
use crate::tool::Schema;
use crate::{Continued, Gate, Trigger, continuing_branch};

declare! {
    pub(crate) struct CreatePullRequest {
        heading: Heading,
        /// Open it as a draft.
        draft: bool = true,
        /// Starts every branch name.
        branch_prefix: Option<String>,
        /// The branch to merge into. The workflow's own, when left out.
        base_branch: Option<String>,
        /// Other branches that the agent may name in `base`.
        allowed_base_branches: Branches,
        /// The agent's branch name must match one of these.
        allowed_branches: Option<Branches>,
        /// Use the agent's branch name with no suffix. A branch that exists is refused.
        preserve_branch_name: bool = false,
        /// With `preserve-branch-name`, overwrite a branch that exists and has no open pull request.
        recreate_ref: bool = false,
        /// Open it even with no change.
        allow_empty: bool = false,
        /// People to ask for a review, or `copilot`.
        reviewers: Vec<String>,
        /// Teams to ask for a review.
        team_reviewers: Vec<String>,
        /// Merge it once its checks pass. Never for a change to protected files.
        auto_merge: bool = false,
        /// Close it after this long. Only in this repository.
        expires: Expiry,
        /// Add `Fixes #N` for the triggering issue, as the only closing phrase.
        auto_close_issue: bool = true,
        /// Take phrases like `Fixes #1` out of backticks, so that they work.
        normalize_closing_keywords: bool = false,
        /// Open an issue when the push or the pull request is refused.
        fallback_as_issue: bool = true,
        /// That issue's labels. The pull request's, when left out.
        fallback_labels: Option<Vec<String>>,
        /// That issue's assignees.
        assignees: Vec<String>,
        /// Replaces the global `footer`.
        footer: Option<bool>,
        repos: Repos,
        files: Files,
    }
}

declare! {
    pub(crate) struct Item {
        title: Line<128>,
        /// What changed and why, in Markdown
        body: Body,
        branch: Option<Word<256>>,
        base: Option<Word<128>>,
        labels: Vec<Word<128>>,
        /// True if the work is unfinished
        draft: Option<bool>,
        _temporary_id: Option<TemporaryId>,
        repo: RepoField,
    }
}

/// What the pull request will say, or the issue that stands in for it.
struct Plan<'a> {
    work: Work,
    title: String,
    text: &'a str,
    base: String,
    labels: Vec<String>,
    draft: bool,
}

#[async_trait]
impl Kind for CreatePullRequest {
    const INFO: Info = Info {
        carries: Carries::Commits,
        ..Info::new("create_pull_request", 1, "Propose your edits as a pull request.")
    };
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        let opens_issues = self.fallback_as_issue
            || self.files.protected_files.0.policy == Handling::FallbackToIssue;
        self.files.scopes().into_iter().chain(opens_issues.then_some(Scope::Issues)).collect()
    }

    fn validate(&self) -> Result<(), String> {
        let prefix = self.branch_prefix.as_deref().unwrap_or_default();
        if !is_valid_branch_name(&format!("{prefix}name")) {
            return Err(format!("has a `branch-prefix` that git does not accept: `{prefix}`"));
        }
        if self.recreate_ref && !self.preserve_branch_name {
            return Err(
                "needs `preserve-branch-name: true` for `recreate-ref` to have any effect".into()
            );
        }
        if self.expires.0.is_some() && self.repos.target_repo.is_some() {
            return Err("cannot have both `expires` and `target-repo`, since expiry runs in this repository".into());
        }
        Ok(())
    }

    fn fit(&self, gate: &Gate, schema: &mut Schema) {
        self.heading.fit(schema);
        schema.show_if(!self.draft, &["draft"]);
        schema.show_if(gate.landing.branch.is_none(), &["branch"]);
        schema.show_if(!self.allowed_base_branches.patterns.is_empty(), &["base"]);
        schema.describe("base", &format!("Allowed: {}", self.allowed_base_branches.listed()));
        if let Some(allowed) = &self.allowed_branches {
            schema.describe("branch", &format!("Allowed: {}", allowed.listed()));
        }
    }

    fn tune(&self, gate: &Gate, sanitizer: &mut Sanitizer) {
        sanitizer.normalize_closing_keywords = self.normalize_closing_keywords;
        if self.issue_to_close(gate).is_some() && !self.normalize_closing_keywords {
            sanitizer.max_closing_keywords = 0;
        }
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let repo = self.repos.pick(cx, item.repo.as_deref())?;
        let title = self.heading.title(cx, &item.title);
        let name = self.branch(cx, &item)?;
        let labels = self.heading.labels(cx, &repo, &item.labels).await?;
        if cx.rehearsal && cx.change.is_none() && item.base.is_none() {
            return Err(Stop::Held);
        }
        let base = self.base(cx, &repo, item.base.as_deref()).await?;
        let to = Destination { repo: &repo, base_branch: &base, head: None };
        let mut work = self.files.inspect(cx, &to, self.allow_empty).await?;
        if work.change.is_empty() {
            work.change = work.empty_commit(&work.change.base, &title).await?;
        }
        cx.shown
            .extend([("branch".into(), name.clone().into()), ("base".into(), base.clone().into())]);
        cx.hold()?;

        let draft = self.draft || item.draft == Some(true) || !work.left_out.is_empty();
        let mut plan =
            Plan { work, title, text: without_title(&item.body, &item.title), base, labels, draft };
        let Continued { branch, pull, merged } = match &cx.gate.landing.branch {
            Some(_) => continuing_branch(cx.online()?, &repo, &name).await?,
            None => Continued {
                pull: latest_pull(cx.online()?, &repo, &name).await?,
                branch: name,
                merged: Vec::new(),
            },
        };
        let is_this_item = |pull: &&PullRequest| pull.body.contains(&cx.marker(""));
        // A person has merged or closed what an earlier attempt opened.
        if let Some(done) =
            merged.iter().chain(&pull).filter(is_this_item).find(|pull| pull.state != "open")
        {
            plan.work.record(cx, &done.branch, done.head_sha.parse()?, &plan.base);
            plan.work.record_pull(cx, done);
            return Ok(());
        }
        if !merged.is_empty() && pull.is_none() {
            plan.work.leave_merged_branch(cx, &branch, &plan.base).await?;
        }
        match self.push(cx, &plan, branch, pull).await {
            Ok(Pushed::ToOwnBranch(branch, pull)) => self.present(cx, &plan, branch, pull).await,
            Ok(Pushed::Aside) => Ok(()),
            Err(Stop::Failed(why)) if self.fallback_as_issue => {
                self.open_issue(cx, &plan, &format!("No branch holds the changes: {why}")).await?;
                Err(Stop::Failed(why))
            }
            Err(stop) => Err(stop),
        }
    }
}

impl CreatePullRequest {
    fn issue_to_close(&self, gate: &Gate) -> Option<u64> {
        match gate.run.trigger {
            Some(Trigger::Issue(number)) if self.auto_close_issue => Some(number),
            _ => None,
        }
    }
}
