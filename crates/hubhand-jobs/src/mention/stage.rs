//! Lends the checkout to a check, and gives the agent's files back whatever the check did to them.

use std::fs::{self, File};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use hubhand_git::Oid;

use super::bench::Bench;
use crate::Run;
use crate::capture::Captured;
use crate::error::Result;
use crate::proof::{Checker, Ran};
use crate::record::Checked;

/// The agent's work, and the files that stand in its place.
#[derive(Clone)]
struct Loan {
    work: Captured,
    shown: Oid,
}

pub(super) struct Stage {
    pub run: Run,
    pub bench: Arc<Bench>,
    pub checker: Checker,
    /// A cancellation can drop a check at any point, so this outlasts it.
    loan: Mutex<Option<Loan>>,
}

impl Stage {
    pub(super) fn new(run: &Run, bench: Arc<Bench>, checker: Checker) -> Self {
        Self { run: run.clone(), bench, checker, loan: Mutex::default() }
    }

    /// The agent's work, even if a check was interrupted while it had the checkout.
    pub(super) async fn work(&self) -> Result<Captured> {
        let loan = self.loan().clone();
        match loan {
            Some(loan) => Ok(loan.work),
            None => self.capture().await,
        }
    }

    /// Runs `command` on the files of `tree`, in place of those of `work`.
    pub(super) async fn check(
        &self,
        command: &str,
        work: &Captured,
        tree: &Oid,
        on: Checked,
    ) -> Result<Ran> {
        self.give_back().await?;
        *self.loan() = Some(Loan { work: work.clone(), shown: tree.clone() });
        self.swap(&work.on_disk, tree).await?;
        let ran = self.checker.run(command, on).await;
        self.give_back().await?;
        ran
    }

    /// Puts the agent's files back, if a check has the checkout.
    pub(super) async fn give_back(&self) -> Result<()> {
        let Some(Loan { work, shown }) = self.loan().clone() else { return Ok(()) };
        self.checker.sweep().await?;
        // The agent's ignore rules must be back before the check's own writes are looked for.
        self.swap(&shown, &work.on_disk).await?;
        self.swap(&self.bench.capture(&self.run).await?.on_disk, &work.on_disk).await?;
        *self.loan() = None;
        Ok(())
    }

    async fn capture(&self) -> Result<Captured> {
        self.checker.sweep().await?;
        self.bench.capture(&self.run).await
    }

    async fn swap(&self, from: &Oid, to: &Oid) -> Result<()> {
        if from == to {
            return Ok(());
        }
        let worktree = &self.bench.ground.worktree;
        let written_at = |path: &str| {
            let found = fs::symlink_metadata(worktree.root().join(path)).ok()?;
            found.modified().ok().filter(|_| found.is_file())
        };
        // Python takes a file for the one it compiled if their sizes and whole seconds agree.
        let files = worktree.store().files(from, to).await?;
        let sources =
            files.iter().filter(|file| file.path.ends_with(".py") && file.after.is_some());
        let earliest: Vec<(&str, SystemTime)> = sources
            .filter_map(|file| {
                Some((&*file.path, written_at(&file.path)? + Duration::from_secs(1)))
            })
            .collect();
        worktree.swap_files(from, to).await?;
        for (path, earliest) in earliest {
            if written_at(path).is_some_and(|now| now < earliest) {
                File::open(worktree.root().join(path))
                    .and_then(|file| file.set_modified(earliest))
                    .map_err(hubhand_git::Error::from)?;
            }
        }
        Ok(())
    }

    fn loan(&self) -> MutexGuard<'_, Option<Loan>> {
        self.loan.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
