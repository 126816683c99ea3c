//! `create-pull-request`: pushes the run's commits to a branch and opens a pull request for it.

use async_trait::async_trait;
use hubhand_git::is_valid_branch_name;
use hubhand_github::ops::{self, MergeMethod, PullRequest, State, UpdatePullRequest};
use hubhand_github::{Repo, Scope};
use hubhand_text::Sanitizer;

use super::shared::{Heading, RepoField, Repos, default_branch, reviewer, without_title};
use super::{Carries, Info, Kind};
use crate::code::protected::Handling;
use crate::code::{
    Blocked, Destination, Fallback, Files, Tip, Work, branch_name, latest_pull, open_pull,
};
use crate::compose::{Post, paragraphs, reference};
use crate::context::{Context, Stop, declined, require};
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

enum Pushed {
    /// With the pull request that the branch already has.
    ToOwnBranch(String, Option<Box<PullRequest>>),
    Aside,
}

impl CreatePullRequest {
    fn issue_to_close(&self, gate: &Gate) -> Option<u64> {
        match gate.run.trigger {
            Some(Trigger::Issue(number)) if self.auto_close_issue => Some(number),
            _ => None,
        }
    }

    fn branch(&self, cx: &Context, item: &Item) -> Result<String, Stop> {
        let run = &cx.gate.run;
        if let Some(fixed) = &cx.gate.landing.branch {
            return Ok(fixed.clone());
        }
        let named = item.branch.as_deref().map(branch_name).filter(|name| !name.is_empty());
        if let Some(allowed) = &self.allowed_branches {
            let source = named.as_deref().or(run.branch.as_deref()).unwrap_or_default();
            require!(
                allowed.matches(source),
                "`branch` is `{source}`, and `allowed-branches` allows {}",
                allowed.listed()
            );
        }
        let name = match named {
            Some(name) if self.preserve_branch_name => name,
            named => {
                branch_name(&named.unwrap_or_else(|| format!("hubhand/{}", run.workflow_id)))
                    + "-"
                    + &cx.key
            }
        };
        let prefix = self.branch_prefix.as_deref().unwrap_or_default();
        Ok(format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(&name)))
    }

    async fn base(
        &self,
        cx: &Context<'_>,
        repo: &Repo,
        named: Option<&str>,
    ) -> Result<String, Stop> {
        if let Some(named) = named.filter(|named| self.allowed_base_branches.matches(named)) {
            return Ok(named.into());
        }
        let run = &cx.gate.run;
        let usual =
            match self.base_branch.as_ref().or(run.branch.as_ref().filter(|_| *repo == run.repo)) {
                Some(branch) => branch.clone(),
                None => default_branch(cx, repo).await?,
            };
        require!(
            named.is_none_or(|named| named == usual),
            "`base` must be `{usual}`; `allowed-base-branches` allows {} besides",
            self.allowed_base_branches.listed()
        );
        Ok(usual)
    }

    async fn push(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        branch: String,
        pull: Option<PullRequest>,
    ) -> Result<Pushed, Stop> {
        let (work, landing) = (&plan.work, &cx.gate.landing);
        let open = pull.as_ref().filter(|pull| pull.state == "open");
        let continues = landing.branch.is_some();
        let mut tip =
            open.map(|pull| pull.head_sha.parse()).transpose()?.map_or(Tip::Unknown, Tip::At);
        let is_models_name = !continues && !branch.ends_with(&cx.key);
        if is_models_name && !open.is_some_and(|pull| pull.body.contains(&cx.marker(""))) {
            tip = self.claim(cx, plan, &branch, open).await?;
        }
        if let Some(open) = open.filter(|_| landing.disable_auto_merge) {
            work.stop_auto_merge(cx, open).await?;
        }
        let landed = match continues {
            true => work.land_on(cx, &branch, tip).await?,
            false => work.land_alone(cx, &branch, tip).await?,
        };
        match (landed, open) {
            (Ok(commit), _) => {
                work.record(cx, &branch, commit, &plan.base);
                let reusable = pull.filter(|pull| continues || pull.state == "open");
                Ok(Pushed::ToOwnBranch(branch, reusable.map(Box::new)))
            }
            (Err(Blocked::Protected(why)), None) => {
                Err(Stop::Failed(format!("could not push `{branch}`: {why}")))
            }
            // A person has added to what an earlier attempt opened.
            (Err(_), Some(open)) if !continues => {
                work.record(cx, &branch, open.head_sha.parse()?, &plan.base);
                Ok(Pushed::ToOwnBranch(branch, pull.map(Box::new)))
            }
            (Err(blocked), Some(open)) => {
                let side = landing
                    .side_branch
                    .clone()
                    .unwrap_or_else(|| format!("{branch}-{}", &cx.key[..8]));
                let side = work.land_aside(cx, &side, &branch).await?;
                cx.note(format!(
                    "The commits are on `{side}` and not in #{}, since {blocked}",
                    open.number
                ));
                Ok(Pushed::Aside)
            }
            (Err(Blocked::Taken), None) => {
                let other =
                    work.land_aside(cx, &format!("{branch}-{}", &cx.key[..8]), &plan.base).await?;
                let pull = latest_pull(cx.online()?, &work.repo, &other).await?;
                Ok(Pushed::ToOwnBranch(other, pull.map(Box::new)))
            }
        }
    }

    /// A name of the model's choosing may be any branch, so nothing is pushed to one that is not this item's.
    async fn claim(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        branch: &str,
        open: Option<&PullRequest>,
    ) -> Result<Tip, Stop> {
        let work = &plan.work;
        let Some(tip) = work.fetch(cx, branch).await? else { return Ok(Tip::Unknown) };
        if let Some(open) = open {
            return Err(Stop::Refused(format!(
                "the branch `{branch}` belongs to #{}; choose another name",
                open.number
            )));
        }
        let is_main = branch == plan.base || branch == default_branch(cx, &work.repo).await?;
        require!(!is_main, "`{branch}` is the base or default branch; choose another name");
        if work.is_earlier_attempt(&tip).await? {
            return Ok(Tip::At(tip));
        }
        require!(
            self.recreate_ref,
            "the branch `{branch}` exists; choose another name, or set `recreate-ref: true`"
        );
        work.reset(cx, branch).await
    }

    /// Reuses, reopens or opens the pull request of the branch that now holds the commits.
    async fn present(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        branch: String,
        earlier: Option<Box<PullRequest>>,
    ) -> Result<(), Stop> {
        let (work, repo) = (&plan.work, &plan.work.repo);
        if !work.sensitive.is_empty()
            && self.files.protected_files.0.policy == Handling::FallbackToIssue
        {
            return self.open_issue(cx, plan, &work.caution()).await;
        }
        let change = |pull: &PullRequest| UpdatePullRequest::new(repo.clone(), pull.number);
        let reused = match earlier {
            Some(closed) if closed.state != "open" => {
                let reopen = UpdatePullRequest { state: Some(State::Open), ..change(&closed) };
                // GitHub cannot reopen one whose branch was recreated.
                cx.executor
                    .write(reopen)
                    .await
                    .map(Some)
                    .or_else(|error| declined(error).map(|_| None))?
            }
            open => open.map(|pull| *pull),
        };
        let is_reused = reused.is_some();
        let mut pull = match reused {
            Some(pull) => pull,
            None => {
                let write = ops::CreatePullRequest::new(
                    repo.clone(),
                    plan.title.clone(),
                    branch.clone(),
                    plan.base.clone(),
                );
                let write = ops::CreatePullRequest {
                    body: Some(self.body(cx, plan)),
                    draft: plan.draft,
                    ..write
                };
                match open_pull(cx, write).await? {
                    Ok(pull) => pull,
                    Err(why) if self.fallback_as_issue => {
                        return self.open_issue(cx, plan, &why).await;
                    }
                    Err(why) => {
                        return Err(Stop::Failed(format!(
                            "`{branch}` is pushed, but has no pull request. {why}"
                        )));
                    }
                }
            }
        };
        work.record_pull(cx, &pull);
        let is_this_item = pull.body.contains(&cx.marker(""));
        // GitHub lets nobody ask for changes on their own pull request, and a draft blocks merging as well.
        let is_unguarded = !work.sensitive.is_empty() && !work.request_review(cx, &pull).await?;
        if !pull.draft && (is_unguarded || (plan.draft && is_reused && !is_this_item)) {
            let write = UpdatePullRequest { draft: Some(true), ..change(&pull) };
            pull.draft = cx.extra("make it a draft", write).await?;
            work.record_pull(cx, &pull);
        }
        if is_this_item {
            self.furnish(cx, plan, &pull).await?;
        }
        work.start_ci(cx, &self.files, &branch).await
    }

    fn body(&self, cx: &mut Context, plan: &Plan) -> String {
        let (gate, repo) = (cx.gate, &plan.work.repo);
        let issue = self.issue_to_close(gate).map(|number| reference(repo, &gate.run.repo, number));
        let closing =
            issue.filter(|issue| !closes(plan.text, issue)).map(|issue| format!("Fixes {issue}"));
        let after = paragraphs([
            closing.unwrap_or_default(),
            plan.work.left_out_notice(),
            gate.landing.after.clone(),
        ]);
        let (before, expires) =
            (&gate.landing.before, Some(self.expires).filter(|_| *repo == gate.run.repo));
        cx.compose(
            repo,
            Post {
                before,
                text: plan.text,
                after: &after,
                footer: self.footer,
                expires,
                ..Post::default()
            },
        )
    }

    async fn furnish(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        pull: &PullRequest,
    ) -> Result<(), Stop> {
        let (repo, number) = (&plan.work.repo, pull.number);
        if !plan.labels.is_empty() {
            cx.extra(
                "add the labels",
                ops::AddLabels::new(repo.clone(), number, plan.labels.clone()),
            )
            .await?;
        }
        if !(self.reviewers.is_empty() && self.team_reviewers.is_empty()) {
            let write = ops::RequestReviewers {
                reviewers: self.reviewers.iter().map(|login| reviewer(login)).collect(),
                team_reviewers: self.team_reviewers.clone(),
                ..ops::RequestReviewers::new(repo.clone(), number)
            };
            cx.extra("request the reviews", write).await?;
        }
        if !self.auto_merge || pull.auto_merge.is_some() || !plan.work.sensitive.is_empty() {
            return Ok(());
        }
        let mut refusal = String::new();
        // A repository may allow only some of the methods.
        for merge_method in [MergeMethod::Merge, MergeMethod::Squash, MergeMethod::Rebase] {
            let write = ops::EnablePullRequestAutoMerge::new(repo.clone(), number);
            match cx.executor.write(ops::EnablePullRequestAutoMerge { merge_method, ..write }).await
            {
                Ok(_) => return Ok(()),
                Err(error) => refusal = declined(error)?,
            }
            if !refusal.to_lowercase().contains("method") {
                break;
            }
        }
        cx.note(format!("Could not enable auto-merge. {refusal}"));
        Ok(())
    }

    async fn open_issue(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        why: &str,
    ) -> Result<(), Stop> {
        let labels = self.fallback_labels.as_ref().unwrap_or(&plan.labels);
        let (title, text, assignees) = (&plan.title, plan.text, &self.assignees);
        plan.work
            .open_issue(cx, Fallback { title, text, why, labels, assignees, footer: self.footer })
            .await
    }
}

/// Whether cleaned text has a live phrase that closes `issue`.
fn closes(text: &str, issue: &str) -> bool {
    let live = Sanitizer::default().clean(text);
    let inert = Sanitizer { max_closing_keywords: 0, ..Sanitizer::default() }.clean(text);
    let in_code = |text: &str| text.matches(&format!("{issue}`")).count();
    in_code(&inert) > in_code(&live)
}
