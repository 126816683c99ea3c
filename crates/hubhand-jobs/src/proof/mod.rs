//! The program's own run of a project's check, which is what a report's claims rest on.

mod test_changes;

use std::sync::atomic::{AtomicU32, Ordering};

use async_trait::async_trait;
use hubhand_agent::Finish;
use hubhand_workspace::Shell;

pub(crate) use self::test_changes::only_tests;
use crate::Run;
use crate::error::{Result, failed};
use crate::record::{Check, Checked};
use crate::workshop::essence;

/// How often failing work goes back to the model.
const MAX_HAND_BACKS: u32 = 2;
const OUTPUT_BYTES: usize = 8000;

/// Runs checks in a workshop's sandbox.
pub(crate) struct Checker {
    run: Run,
    shell: Shell,
    hand_backs: AtomicU32,
}

/// A check that has ended, with the part of its output that tells why.
pub(crate) struct Ran {
    pub check: Check,
    output: String,
}

impl Ran {
    /// What the model is told about a failure.
    pub(crate) fn complaint(&self) -> String {
        let Check { command, .. } = &self.check;
        format!(
            "hubhand ran the check `{command}` on your work, and it {}:\n{}",
            self.check.ending(),
            self.output
        )
    }
}

impl Checker {
    pub(crate) fn new(run: &Run, shell: Shell) -> Self {
        Self { run: run.clone(), shell, hand_backs: AtomicU32::new(0) }
    }

    pub(crate) fn shell(&self) -> &Shell {
        &self.shell
    }

    /// Ends whatever the agent left running, which could change files or answer for the code under test.
    pub(crate) async fn sweep(&self) -> Result<()> {
        self.shell.sandbox.sweep().await.map_err(failed)
    }

    /// Runs `command` on the files as they are, for no longer than the run has left.
    pub(crate) async fn run(&self, command: &str, on: Checked) -> Result<Ran> {
        let timeout =
            self.run.time_left().map_or(self.shell.timeout, |left| left.min(self.shell.timeout));
        let too_late = || failed("the run had no time left for it");
        if timeout.is_zero() {
            return Err(too_late());
        }
        if !self.shell.is_confirmed(command).await {
            return Err(failed("it was declined"));
        }
        // Otherwise `cargo test | tail`, or a failing line that is not the last, would pass.
        let strict = format!("set -e; (set -o pipefail) 2>/dev/null && set -o pipefail\n{command}");
        let running = self.shell.sandbox.run(&strict, timeout);
        let output = self.run.step("verify", command, running).await.map_err(failed)?;
        // Being stopped by the run's own limit says nothing about the code.
        if output.timed_out && timeout < self.shell.timeout {
            return Err(too_late());
        }
        let check = Check {
            command: command.to_owned(),
            on,
            exit_code: output.exit_code,
            timed_out: output.timed_out,
        };
        Ok(Ran { check, output: essence(output, OUTPUT_BYTES) })
    }

    /// Counts a hand-back, unless there have been enough.
    pub(crate) fn may_hand_back(&self) -> bool {
        self.hand_backs.fetch_add(1, Ordering::Relaxed) < MAX_HAND_BACKS
    }
}

/// The `verify` command on a person's own working tree, whose files are never swapped for others.
pub(crate) struct InPlace {
    pub checker: Checker,
    pub command: String,
}

#[async_trait]
impl Finish for InPlace {
    async fn check(&self, _: &str) -> Option<String> {
        let Self { checker, command } = self;
        let ran = async {
            checker.sweep().await?;
            checker.run(command, Checked::Change).await
        };
        match ran.await {
            Ok(ran) => {
                let again = !ran.check.passed() && checker.may_hand_back();
                // A result that goes back is stale as soon as the model edits again.
                checker.run.update(|record| {
                    record.checks = Vec::from_iter((!again).then(|| ran.check.clone()))
                });
                again.then(|| ran.complaint())
            }
            Err(error) => {
                checker.run.update(|record| {
                    record.unverified = Some(format!("The check could not run: {error}."))
                });
                None
            }
        }
    }
}
