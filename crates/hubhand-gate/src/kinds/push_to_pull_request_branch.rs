//! `push-to-pull-request-branch`: adds the run's commits to a pull request, or puts them beside it.

use std::collections::HashMap;

use async_trait::async_trait;
use hubhand_git::Oid;
use hubhand_github::Scope;
use hubhand_github::ops::{CreatePullRequest, GetBranch, GetBranchRef, PullRequest};
use hubhand_text::shorten;

use super::shared::{Aim, RepoField, default_branch};
use super::{Carries, Info, Kind};
use crate::Gate;
use crate::code::protected::Handling;
use crate::code::{Destination, Fallback, Files, Tip, Work, latest_pull, open_pull};
use crate::compose::Post;
use crate::context::{Context, Stop};
use crate::declare::{Body, Which, Word, declare};
use crate::tool::Schema;

declare! {
    pub(crate) struct PushToPullRequestBranch {
        aim: Aim,
        /// The branch that a merge in the change may come from. The pull request's base, when left out.
        base_branch: Option<String>,
        /// Ends the first line of every commit message.
        commit_title_suffix: Option<String>,
        /// Open a second pull request for commits that cannot go to the branch. Without it they get a compare link.
        fallback_as_pull_request: bool = true,
        /// Keep off a protected branch, even if the token could push to it.
        check_branch_protection: bool = true,
        /// Skip the item when the pull request's branch has been deleted.
        ignore_missing_branch_failure: bool = false,
        files: Files,
    }
}

declare! {
    pub(crate) struct Item {
        /// The commit message
        message: Body,
        pull_request_number: Which,
        _branch: Option<Word<256>>,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for PushToPullRequestBranch {
    const INFO: Info = Info {
        carries: Carries::Commits,
        ..Info::new("push_to_pull_request_branch", 1, "Add your edits to the pull request.")
    };
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        self.files
            .scopes()
            .into_iter()
            .chain(self.diverts_to_issue().then_some(Scope::Issues))
            .collect()
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        // The pull request decides the branch.
        schema.show_if(false, &["branch"]);
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let landing = &cx.gate.landing;
        let (repo, mut pull) = self.aim.pull(cx, &item.pull_request_number, &item.repo).await?;
        let is_here = pull.head_repository.as_ref() == Some(&repo);
        if pull.state != "open" && landing.side_branch.is_none() {
            let find_branch = GetBranchRef::new(repo.clone(), pull.branch.clone());
            if self.ignore_missing_branch_failure
                && is_here
                && cx.read(find_branch).await?.is_none()
            {
                return Err(Stop::Skipped(format!(
                    "the branch of #{} has been deleted",
                    pull.number
                )));
            }
            return Err(Stop::Refused(format!("#{} is {}", pull.number, ending(&pull))));
        }
        let head: Oid = pull.head_sha.parse()?;
        let base_branch = self.base_branch.as_ref().unwrap_or(&pull.base);
        let to = Destination { repo: &repo, base_branch, head: Some(head.clone()) };
        let mut work = self.files.inspect(cx, &to, false).await?;
        if !is_here {
            work.check_fork(cx, &pull.base).await?;
        }
        self.add_suffix(&mut work).await?;
        cx.hold()?;

        let obstacle = match self.obstacle(cx, &work, &pull).await? {
            Some(obstacle) => obstacle,
            None if landing.propose_only => String::new(),
            None => {
                if landing.disable_auto_merge || !work.sensitive.is_empty() {
                    work.stop_auto_merge(cx, &pull).await?;
                }
                match work.land_on(cx, &pull.branch, Tip::At(head)).await? {
                    Err(blocked) => blocked.to_string(),
                    Ok(commit) => {
                        work.record(cx, &pull.branch, commit, &pull.base);
                        work.record_pull(cx, &pull);
                        work.guard(cx, &mut pull).await?;
                        return work.start_ci(cx, &self.files, &pull.branch).await;
                    }
                }
            }
        };
        self.put_aside(cx, &work, &pull, &item.message, &obstacle).await
    }
}

fn ending(pull: &PullRequest) -> &'static str {
    if pull.merged { "merged" } else { "closed" }
}

impl PushToPullRequestBranch {
    fn diverts_to_issue(&self) -> bool {
        self.files.protected_files.0.policy == Handling::FallbackToIssue
    }

    /// Why the commits must not go to the pull request's own branch, as a sentence to follow "since".
    async fn obstacle(
        &self,
        cx: &Context<'_>,
        work: &Work,
        pull: &PullRequest,
    ) -> Result<Option<String>, Stop> {
        let repo = &work.repo;
        Ok(Some(if pull.state != "open" {
            format!("it is {}.", ending(pull))
        } else if pull.head_repository.as_ref() != Some(repo) {
            "its branch is in a fork, where hubhand does not push.".into()
        } else if cx.gate.landing.propose_only {
            return Ok(None);
        } else if self.diverts_to_issue() && !work.sensitive.is_empty() {
            "they change protected files.".into()
        } else if pull.branch == default_branch(cx, repo).await? {
            "its branch is the repository's default branch.".into()
        } else if self.check_branch_protection
            && cx.read(GetBranch::new(repo.clone(), pull.branch.clone())).await?.protected
        {
            "its branch is protected (`check-branch-protection`).".into()
        } else {
            return Ok(None);
        }))
    }

    async fn put_aside(
        &self,
        cx: &mut Context<'_>,
        work: &Work,
        pull: &PullRequest,
        message: &str,
        obstacle: &str,
    ) -> Result<(), Stop> {
        let (repo, number) = (&work.repo, pull.number);
        let is_live = pull.state == "open" && pull.head_repository.as_ref() == Some(repo);
        let base = if is_live { &pull.branch } else { &pull.base };
        let fixed = cx.gate.landing.side_branch.clone();
        let name =
            fixed.clone().unwrap_or_else(|| format!("hubhand/proposed/{number}-{}", &cx.key[..8]));
        let branch = work.land_aside(cx, &name, base).await?;
        if !obstacle.is_empty() {
            cx.note(format!(
                "The commits are on `{branch}` and not in #{number}, since {obstacle}"
            ));
        }

        let title = shorten(message.lines().next().unwrap_or_default(), 128);
        if self.diverts_to_issue() && !work.sensitive.is_empty() {
            let why = &format!("It is meant for #{number}. {}", work.caution());
            let fallback = Fallback {
                title: &title,
                text: message,
                why,
                labels: &[],
                assignees: &[],
                footer: None,
            };
            return work.open_issue(cx, fallback).await;
        }
        if fixed.is_some() || !self.fallback_as_pull_request {
            return Ok(());
        }
        let mut second = match latest_pull(cx.online()?, repo, &branch).await? {
            Some(earlier) => earlier,
            None => {
                let after = &format!(
                    "This is meant for #{number}. It could not be pushed there, since {obstacle}"
                );
                let body = Some(cx.compose(repo, Post { text: message, after, ..Post::default() }));
                let write = CreatePullRequest::new(
                    repo.clone(),
                    title.into(),
                    branch.clone(),
                    base.clone(),
                );
                let refused = |why| {
                    Stop::Failed(format!("`{branch}` is pushed, but has no pull request. {why}"))
                };
                open_pull(cx, CreatePullRequest { body, draft: true, ..write })
                    .await?
                    .map_err(refused)?
            }
        };
        work.record_pull(cx, &second);
        if second.state == "open" { work.guard(cx, &mut second).await } else { Ok(()) }
    }

    async fn add_suffix(&self, work: &mut Work) -> Result<(), Stop> {
        let Some(suffix) = &self.commit_title_suffix else { return Ok(()) };
        let mut rewritten: HashMap<Oid, Oid> = HashMap::new();
        for mut commit in work.store.commits(&work.change).await? {
            commit
                .message
                .insert_str(commit.message.find('\n').unwrap_or(commit.message.len()), suffix);
            commit.parents = commit
                .parents
                .iter()
                .map(|parent| rewritten.get(parent).unwrap_or(parent).clone())
                .collect();
            let id = work.store.write_commit(&commit).await?;
            rewritten.insert(commit.id, id);
        }
        let head = rewritten.get(&work.change.head).unwrap_or(&work.change.head);
        work.change =
            work.store.change(&work.change.base, head, work.change.merged.as_ref()).await?;
        Ok(())
    }
}
