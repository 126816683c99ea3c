//! The checkout as a job on GitHub needs it: out of reach of old credentials, with the right commits in it.

use hubhand_git::{Checkout, Oid, Remote, Store, Worktree};
use hubhand_github::ops::{GetRepository, ThreadPull};

use super::Visit;
use crate::error::{Result, failed, misconfigured};
use crate::guidance::Guidance;

/// In the run's folder: where the checkout's own `.git` is, should this process be killed.
pub(super) const CLAIM: &str = "claim";

pub(crate) struct Ground {
    pub worktree: Worktree,
    /// The checkout as the workflow left it.
    pub checkout: Checkout,
    pub default_branch: String,
    /// The default branch's tip, from which guidance comes.
    pub trusted: Oid,
}

/// The commits that a pull request's diff is made of.
pub(crate) struct PullRange {
    pub head: Oid,
    pub base_tip: Oid,
    pub merge_base: Oid,
}

impl PullRange {
    /// Fetches enough history to find where `head` left its base. Without `base_tip`, GitHub's record of it serves.
    pub(crate) async fn of(
        store: &Store,
        remote: &Remote,
        pull: &ThreadPull,
        head: Oid,
        base_tip: Option<Oid>,
    ) -> Result<Self> {
        let base_tip = base_tip.map_or_else(|| pull.base_sha.parse(), Ok)?;
        let unrelated = || {
            failed(format!(
                "The pull request has no history in common with `{}`. Rebase it, and ask again.",
                pull.base_ref
            ))
        };
        let merge_base = store.merge_base(remote, &base_tip, &head).await?.ok_or_else(unrelated)?;
        Ok(Self { head, base_tip, merge_base })
    }
}

impl Ground {
    pub(crate) fn store(&self) -> &Store {
        self.worktree.store()
    }

    pub(crate) async fn guidance(&self) -> Result<Guidance> {
        Ok(Guidance::of_commit(self.store(), &self.trusted).await?)
    }

    /// Puts the workflow's own files back, so that later steps run nothing that the agent or a fork wrote.
    pub(crate) async fn leave(&self, current: &Oid) {
        if let Some(original) = self.checkout.head.as_ref().filter(|original| *original != current)
        {
            // The work is already saved, so this cannot lose any.
            let _ = self.worktree.swap_files(current, original).await;
        }
    }
}

impl Visit<'_> {
    pub(crate) async fn ground(&self) -> Result<Ground> {
        let desk = self.desk;
        let missing = || {
            misconfigured(
                "The workspace holds no checkout. Add an `actions/checkout` step before this one.",
            )
        };
        let checkout = Checkout::find(&desk.workflow.workspace).await?.ok_or_else(missing)?;
        let default_branch = match self.thread {
            Some(thread) => thread.default_branch.clone(),
            None => desk.read(GetRepository::new(desk.repo())).await?.default_branch,
        };
        let remote = desk.remote().await?;
        let worktree = Worktree::take_over(&checkout, &remote).await?;
        worktree.leave_claim(&desk.workflow.scratch.join(CLAIM))?;
        let empty =
            || failed("The repository has no commit to start from. Push one, and ask again.");
        let trusted =
            worktree.store().fetch_branch(&remote, &default_branch).await?.ok_or_else(empty)?;
        Ok(Ground { worktree, checkout, default_branch, trusted })
    }

    /// A branch's tip, fetched.
    pub(crate) async fn tip(&self, ground: &Ground, branch: &str) -> Result<Option<Oid>> {
        if branch == ground.default_branch {
            return Ok(Some(ground.trusted.clone()));
        }
        Ok(ground.store().fetch_branch(&self.desk.remote().await?, branch).await?)
    }

    /// Fetches a pull request's head and enough history to find where it left its base.
    pub(crate) async fn pull_range(
        &self,
        ground: &Ground,
        number: u64,
        pull: &ThreadPull,
    ) -> Result<PullRange> {
        let (store, remote) = (ground.store(), self.desk.remote().await?);
        let checked: Oid = pull.head_sha.parse()?;
        // A fork's branch may share its name with one of ours, so it is only ever read through the pull ref.
        let branch =
            if pull.cross_repository { None } else { self.tip(ground, &pull.head_ref).await? };
        let head = match branch {
            Some(tip) => tip,
            None if store.fetch_pull(&remote, number).await?.as_ref() == Some(&checked) => checked,
            None => {
                return Err(failed(
                    "The pull request changed while the run was starting. Look at its new commits, and ask again.",
                ));
            }
        };
        PullRange::of(store, &remote, pull, head, self.tip(ground, &pull.base_ref).await?).await
    }
}
