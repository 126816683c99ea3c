//! Gets commits onto a branch without ever forcing over someone's work, and notices when they are already there.

use std::fmt;

use hubhand_git::{Change, Commit, Error, Identity, Oid, PushMode, Refusal};

use super::{Files, Work, compare_url, signed};
use crate::context::{Context, Stop};
use crate::{Executor, Landed, WriteError};

const CI_COMMIT: &str = "Start CI";

/// How often a branch may move under us before the work goes elsewhere.
const ATTEMPTS: usize = 3;

/// What is known of a branch before the push.
#[derive(Clone)]
pub(crate) enum Tip {
    /// Nothing. The push is tried at once, which saves a round trip.
    Unknown,
    At(Oid),
}

/// Why commits cannot go to one branch, though they might go to another.
pub(crate) enum Blocked {
    /// The branch holds other work.
    Taken,
    /// A rule keeps us from pushing to it.
    Protected(String),
}

/// A sentence, to follow "since".
impl fmt::Display for Blocked {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Taken => {
                "its branch has moved, and the commits do not apply cleanly to the new head."
            }
            Self::Protected(why) => why,
        })
    }
}

/// How one attempt to move a branch ended.
pub(super) enum Sent {
    At(Oid),
    Moved,
    Protected(String),
}

impl Work {
    /// Adds the commits to a branch that others may also push to, replaying them if it has moved.
    pub async fn land_on(
        &self,
        cx: &mut Context<'_>,
        branch: &str,
        tip: Tip,
    ) -> Result<Result<Oid, Blocked>, Stop> {
        self.land(cx, branch, tip, true).await
    }

    /// Puts the commits on a branch that must hold nothing else.
    pub async fn land_alone(
        &self,
        cx: &mut Context<'_>,
        branch: &str,
        tip: Tip,
    ) -> Result<Result<Oid, Blocked>, Stop> {
        self.land(cx, branch, tip, false).await
    }

    /// Puts the commits on a side branch, with a suffix if other work has its name, and records a compare link.
    pub async fn land_aside(
        &self,
        cx: &mut Context<'_>,
        name: &str,
        compare_with: &str,
    ) -> Result<String, Stop> {
        let mut refusal = "other work has its name".to_owned();
        for branch in [name.to_owned(), format!("{name}-{}", &cx.key[..8])] {
            match self.land_alone(cx, &branch, Tip::Unknown).await? {
                Ok(commit) => {
                    self.record(cx, &branch, commit, compare_with);
                    return Ok(branch);
                }
                Err(Blocked::Taken) => {}
                Err(Blocked::Protected(why)) => refusal = why,
            }
        }
        Err(Stop::Failed(format!("could not push `{name}`: {refusal}")))
    }

    /// Notes where the commits are, so that the receipt leads to them whatever happens next.
    pub fn record(&self, cx: &mut Context, branch: &str, commit: Oid, compare_with: &str) {
        let compare = compare_url(cx.executor.client(), &self.repo, compare_with, branch);
        cx.receipt.url = Some(compare.clone());
        cx.receipt.code = Some(Landed {
            branch: branch.into(),
            commit,
            pull_number: None,
            draft: false,
            compare_url: Some(compare),
            left_out: self.left_out.clone(),
        });
    }

    pub async fn fetch(&self, cx: &Context<'_>, branch: &str) -> Result<Option<Oid>, Stop> {
        Ok(self.store.fetch_branch(&cx.executor.remote(&self.repo).await?, branch).await?)
    }

    /// Whether a fetched commit holds the files of one of ours, and so was left by an earlier attempt.
    pub async fn is_earlier_attempt(&self, tip: &Oid) -> Result<bool, Stop> {
        let tree = self.store.commit(tip).await?.tree;
        let is_new = tree != self.store.commit(&self.change.base).await?.tree;
        Ok(*tip == self.change.head
            || (is_new && self.store.commits(&self.change).await?.iter().any(|it| it.tree == tree)))
    }

    /// Moves work that began on a branch whose pull request has since been merged onto the base branch.
    pub async fn leave_merged_branch(
        &mut self,
        cx: &Context<'_>,
        next_branch: &str,
        base: &str,
    ) -> Result<(), Stop> {
        if self.fetch(cx, next_branch).await?.is_none()
            && let Some(tip) = self.fetch(cx, base).await?
            && let remote = cx.executor.remote(&self.repo).await?
            && self.store.merge_base(&remote, &tip, &self.change.base).await?.as_ref()
                != Some(&self.change.base)
            && let Some(replayed) = self.store.replay(&self.change, &tip).await?
        {
            if replayed.is_empty() {
                return Err(Stop::Skipped(format!("`{base}` already has these changes")));
            }
            self.change = replayed;
        }
        Ok(())
    }

    async fn land(
        &self,
        cx: &mut Context<'_>,
        branch: &str,
        mut tip: Tip,
        shared: bool,
    ) -> Result<Result<Oid, Blocked>, Stop> {
        for _ in 0..ATTEMPTS {
            let change = match &tip {
                Tip::At(tip) if *tip != self.change.base => {
                    match self.remainder(cx, tip, shared).await? {
                        Some(change) if change.is_empty() => return Ok(Ok(tip.clone())),
                        Some(change) => change,
                        None => return Ok(Err(Blocked::Taken)),
                    }
                }
                _ => self.change.clone(),
            };
            match self.send(&cx.executor, &change, branch, matches!(tip, Tip::At(_))).await? {
                Sent::At(commit) => {
                    if change.base != self.change.base && shared {
                        cx.note(format!(
                            "`{branch}` had moved, so the commits were replayed on its new head."
                        ));
                    }
                    return Ok(Ok(commit));
                }
                Sent::Protected(why) => return Ok(Err(Blocked::Protected(why))),
                Sent::Moved => match self.fetch(cx, branch).await? {
                    Some(now) => tip = Tip::At(now),
                    None => break,
                },
            }
        }
        Ok(Err(Blocked::Taken))
    }

    /// What is still to be added to `tip`, or `None` if it does not fit there.
    async fn remainder(
        &self,
        cx: &Context<'_>,
        tip: &Oid,
        shared: bool,
    ) -> Result<Option<Change>, Stop> {
        let (store, change) = (&self.store, &self.change);
        store.fetch_commit(&cx.executor.remote(&self.repo).await?, tip).await?;
        let (tree, commits) = (store.commit(tip).await?.tree, store.commits(change).await?);
        // Signed commits get new ids, so an earlier attempt is known by its tree.
        if let Some(reached) =
            commits.iter().rfind(|commit| commit.tree == tree && change.merged.is_none())
        {
            return Ok(store
                .replay(&Change { base: reached.id.clone(), ..change.clone() }, tip)
                .await?);
        }
        let Some(last) = commits.last() else { return Ok(None) };
        if last.tree == tree && !store.is_ancestor(tip, &change.base).await? {
            return Ok(Some(store.change(tip, tip, None).await?));
        }
        if !shared {
            return Ok(None);
        }
        if let Some(replayed) = store.replay(change, tip).await? {
            return Ok(Some(replayed));
        }
        // One commit may clash with what a later one undoes, or with its own earlier copy.
        let whole = store
            .write_commit(&Commit { parents: vec![change.base.clone()], ..last.clone() })
            .await?;
        Ok(store.replay(&Change { head: whole, ..change.clone() }, tip).await?)
    }

    async fn send(
        &self,
        executor: &Executor,
        change: &Change,
        branch: &str,
        exists: bool,
    ) -> Result<Sent, Stop> {
        if self.signed {
            return signed::send(self, executor, change, branch, exists).await;
        }
        let pushed = executor
            .push(&self.store, &self.repo, &change.head, branch, PushMode::FastForward)
            .await;
        pushed.map_or_else(refused, |()| Ok(Sent::At(change.head.clone())))
    }

    /// Sets a branch back to where the work starts, for `recreate-ref`.
    pub async fn reset(&self, cx: &Context<'_>, branch: &str) -> Result<Tip, Stop> {
        let pushed = cx
            .executor
            .push(&self.store, &self.repo, &self.change.base, branch, PushMode::Force)
            .await;
        match pushed.map_or_else(refused, |()| Ok(Sent::Moved))? {
            Sent::Protected(why) => Err(Stop::Failed(why)),
            _ => Ok(Tip::At(self.change.base.clone())),
        }
    }

    /// A commit of the same files as `parent`, with the same id each time.
    pub async fn empty_commit(&self, parent: &Oid, message: &str) -> Result<Change, Stop> {
        let by = committer();
        let parents = vec![parent.clone()];
        let on = self.store.commit(parent).await?;
        let commit =
            Commit { parents, message: message.into(), author: by.clone(), committer: by, ..on };
        Ok(self.store.change(parent, &self.store.write_commit(&commit).await?, None).await?)
    }

    /// Pushes an empty commit with another token, since CI does not start for the default one's.
    pub async fn start_ci(
        &self,
        cx: &mut Context<'_>,
        files: &Files,
        branch: &str,
    ) -> Result<(), Stop> {
        let attempt = async {
            let Some(executor) = files.ci_trigger(cx)? else { return Ok(()) };
            let Some(tip) = self.fetch(cx, branch).await? else { return Ok(()) };
            if self.store.commit(&tip).await?.message == CI_COMMIT {
                return Ok(());
            }
            match self
                .send(&executor, &self.empty_commit(&tip, CI_COMMIT).await?, branch, true)
                .await?
            {
                Sent::Protected(why) => Err(Stop::Failed(why)),
                // Whoever moved the branch has started CI.
                Sent::At(_) | Sent::Moved => Ok(()),
            }
        };
        match attempt.await {
            Err(Stop::Failed(why) | Stop::Refused(why)) => {
                cx.note(format!("Could not push the commit that starts CI: {why}"))
            }
            other => other?,
        }
        Ok(())
    }
}

/// Who makes the commits that hold none of the agent's work.
pub(crate) fn committer() -> Identity {
    Identity { name: "hubhand".into(), email: "hubhand@localhost".into() }
}

/// Sorts a refused push into what another branch could cure, and what only a setting can.
fn refused(error: WriteError) -> Result<Sent, Stop> {
    let WriteError::Git(Error::Refused { reason, message }) = error else {
        return Err(error.into());
    };
    let remedy = match reason {
        Refusal::BranchMoved => return Ok(Sent::Moved),
        Refusal::ProtectedBranch => return Ok(Sent::Protected(protected(&message))),
        Refusal::WorkflowPermission => WORKFLOW_REMEDY,
        Refusal::SignaturesRequired => {
            "A rule demands signed commits: set the `verified_commits` input, or `signed-commits: true` in a workflow file."
        }
        Refusal::NoWriteAccess => {
            "The token may not push: give it `contents: write` under `permissions:`."
        }
        Refusal::Other => "Check the repository's rules, under Settings > Rules.",
    };
    Err(Stop::Failed(format!(
        "the push was refused. {remedy} Git said: {}",
        hubhand_text::one_line(&message)
    )))
}

pub(super) const WORKFLOW_REMEDY: &str = "It changes a workflow file, which needs an App or personal token with the `workflows` permission.";

pub(super) fn protected(message: &str) -> String {
    let remedy = "Let this identity bypass it, under Settings > Rules or Settings > Branches.";
    format!("a rule protects the branch ({}). {remedy}", hubhand_text::one_line(message))
}
