//! Proves a change: runs the check on exactly the files that will be published, and on those from before.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use async_trait::async_trait;
use hubhand_agent::{Effect, Finish, Tool, ToolError, typed_tool};
use hubhand_git::Oid;
use hubhand_text::code_span;
use hubhand_workspace::{Entry, Outcome};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::bench::Bench;
use crate::capture::Captured;
use crate::error::Result;
use crate::proof::{Checker, Ran, only_tests};
use crate::record::{Check, Checked};
use crate::{Run, StopReason};

/// One plain call of a test runner, which is safe to run again.
static RUNS_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    let runner = r"(\S*/)?(cargo (test|nextest)|(npm|pnpm|yarn|bun)( run)? test|(npx )?(jest|vitest)|node --test|(uv run |poetry run )?(pytest|tox)|python3? -m (pytest|unittest)|go test|mvnw?( \S+)* (test|verify)|gradlew? (test|check)|make (test|check)|dotnet test|ctest|(bundle exec )?rspec)";
    Regex::new(&format!(r"^{runner}( [^;&|<>`$\n]*)?( 2>&1)?$")).expect("the pattern is valid")
});

#[derive(Deserialize, JsonSchema)]
struct Named {
    command: String,
}

/// The agent's work, as it was when the check last ran on it.
struct Trial {
    work: Captured,
    check: Check,
    /// The same check on other files, for comparison.
    earlier: Option<Check>,
    /// Those other files, for as long as they are in the checkout.
    displaced_by: Option<Oid>,
}

pub(super) struct Prover {
    run: Run,
    bench: Arc<Bench>,
    checker: Checker,
    named: Mutex<Option<String>>,
    trial: tokio::sync::Mutex<Option<Trial>>,
}

impl Prover {
    pub(super) fn new(run: &Run, bench: Arc<Bench>, checker: Checker) -> Arc<Self> {
        Arc::new(Self {
            run: run.clone(),
            bench,
            checker,
            named: Mutex::default(),
            trial: Default::default(),
        })
    }

    /// The tool with which the model names the check, unless the user has.
    pub(super) fn tool(self: &Arc<Self>) -> Option<Arc<dyn Tool>> {
        let prover = self.clone();
        let name = move |Named { command }, _| {
            let refusal = prover.checker.shell().commands.check(&command).err();
            std::future::ready(match refusal {
                Some(refusal) => Err(ToolError::Feedback(refusal.to_string())),
                None => {
                    *prover.named.lock().unwrap_or_else(PoisonError::into_inner) = Some(command);
                    Ok("It runs when you finish.".to_owned())
                }
            })
        };
        let description = "Name the command that proves your change, such as the project's tests. \
            hubhand runs it on your final files, with nothing left running, and reports the result.";
        self.run
            .settings
            .verify
            .is_none()
            .then(|| typed_tool("set_check", description, Effect::Writes, name))
    }

    /// The user's check, else the one that the model named, else the last test run that it made.
    fn command(&self) -> Option<String> {
        let named = self.named.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let last_test_run = || {
            self.commands_run()
                .rev()
                .map(|(command, _)| command)
                .find(|command| RUNS_TESTS.is_match(command))
        };
        self.run
            .settings
            .verify
            .clone()
            .or(named.filter(|command| !command.trim().is_empty()))
            .or_else(last_test_run)
    }

    fn commands_run(&self) -> impl DoubleEndedIterator<Item = (String, i32)> {
        self.bench.workshop.workspace.journal().into_iter().filter_map(|entry| match entry {
            Entry::Command { command, outcome: Outcome::Exited(code) } => {
                Some((command.trim().to_owned(), code))
            }
            _ => None,
        })
    }

    async fn capture(&self) -> Result<Captured> {
        self.checker.sweep().await?;
        self.bench.capture(&self.run).await
    }

    /// Runs the check on the files of `tree`, and puts the agent's back.
    async fn compare(&self, trial: &mut Trial, tree: &Oid, on: Checked) -> Result<()> {
        self.checker.sweep().await?;
        trial.displaced_by = Some(tree.clone());
        self.bench.ground.worktree.swap_files(&trial.work.on_disk, tree).await?;
        let ran = self.checker.run(&trial.check.command, on).await;
        self.put_back(trial).await?;
        trial.earlier = ran.ok().map(|ran| ran.check);
        Ok(())
    }

    async fn put_back(&self, trial: &mut Trial) -> Result<()> {
        if let Some(other) = &trial.displaced_by {
            self.checker.sweep().await?;
            self.bench.ground.worktree.swap_files(other, &trial.work.on_disk).await?;
            trial.displaced_by = None;
        }
        Ok(())
    }

    /// What is wrong with the work, if the model should hear of it.
    async fn objection(&self) -> Result<Option<String>> {
        let (work, target) = (self.capture().await?, &self.bench.course.target);
        let mut last = self.trial.lock().await;
        let before = last.take();
        let unresolved = target.unresolved(self.bench.ground.store(), &work.tree).await?;
        if !unresolved.is_empty() {
            let complaint = format!("Conflict markers remain in: {}.", unresolved.join(", "));
            return Ok(self.checker.may_hand_back().then_some(complaint));
        }
        let Some(command) = self.command().filter(|_| self.bench.holds_work(&work)) else {
            return Ok(None);
        };
        let before = before.filter(|before| before.check.command == command);
        if before.as_ref().is_some_and(|before| before.work.on_disk == work.on_disk) {
            // It has seen the failure, and stands by its work.
            *last = before;
            return Ok(None);
        }
        let ran: Ran = self.checker.run(&command, Checked::Change).await?;
        let at_start = before.and_then(|before| before.earlier);
        let trial = last.insert(Trial {
            work,
            check: ran.check.clone(),
            earlier: at_start,
            displaced_by: None,
        });
        if ran.check.passed() {
            return Ok(None);
        }
        if trial.earlier.is_none() && target.conflicts.is_empty() {
            self.compare(trial, &self.bench.start_tree, Checked::Start).await?;
        }
        if !self.checker.may_hand_back() {
            return Ok(None);
        }
        let advice = if trial.earlier.as_ref().is_some_and(|check| !check.passed()) {
            "It fails on the starting commit too. Mend it if that is part of the request; otherwise say so and finish."
        } else {
            "Mend the cause, then finish with your whole reply again."
        };
        Ok(Some(format!("{}\n{advice}", ran.complaint())))
    }

    /// Ends the proof once the agent has stopped, writes it into the record, and returns the work to publish.
    pub(super) async fn conclude(&self, agent_finished: bool) -> Result<Captured> {
        let mut trial = self.trial.lock().await.take();
        if let Some(trial) = &mut trial {
            self.put_back(trial).await?;
        }
        // What the check itself wrote is no part of the change.
        let work = match trial.as_ref().filter(|_| agent_finished) {
            Some(trial) => trial.work.clone(),
            None => self.capture().await?,
        };
        if !self.bench.holds_work(&work) {
            return Ok(work);
        }
        let out_of_time = self.run.record().stop_reason == Some(StopReason::Timeout);
        let proved = match self.command() {
            None => Err("No check was named. Set `verify` to the project's check.".to_owned()),
            Some(_) if out_of_time => Err("The run had no time left for the check.".to_owned()),
            Some(command) => match self
                .run
                .host
                .cancel
                .run_until_cancelled(self.prove(&command, &work, trial))
                .await
            {
                Some(proved) => proved
                    .map_err(|error| format!("{} could not run: {error}.", code_span(&command))),
                None => Err("The run was cancelled before the check ended.".to_owned()),
            },
        };
        self.run.update(|record| match proved {
            Ok(checks) => record.checks = checks,
            Err(why) => record.unverified = Some(why),
        });
        Ok(work)
    }

    async fn prove(
        &self,
        command: &str,
        work: &Captured,
        earlier: Option<Trial>,
    ) -> Result<Vec<Check>> {
        let (bench, published) = (&self.bench, &work.tree);
        let earlier = earlier.filter(|trial| trial.check.command == command);
        let at_start = earlier.as_ref().and_then(|trial| trial.earlier.clone());
        let check = match earlier.filter(|trial| trial.work.on_disk == *published) {
            Some(trial) => trial.check,
            None => {
                // Files that are left out of the change must not be what makes it pass.
                bench.ground.worktree.swap_files(&work.on_disk, published).await?;
                self.checker.run(command, Checked::Change).await?.check
            }
        };
        let work = Captured { on_disk: published.clone(), ..work.clone() };
        let mut trial = Trial { work, check, earlier: at_start, displaced_by: None };
        // The start of a merge holds conflict markers, so there is nothing to compare with.
        if bench.course.target.conflicts.is_empty() {
            let tests = match trial.check.passed() {
                true => only_tests(bench.ground.store(), &bench.start_tree, published).await?,
                false => None,
            };
            let has_failed = !trial.check.passed()
                || self
                    .commands_run()
                    .any(|(run, code)| code != 0 && (run == command || RUNS_TESTS.is_match(&run)));
            match tests.filter(|tests| tests != published) {
                Some(tests) => self.compare(&mut trial, &tests, Checked::TestsOnly).await?,
                None if has_failed && trial.earlier.is_none() => {
                    self.compare(&mut trial, &bench.start_tree, Checked::Start).await?
                }
                None => {}
            }
        }
        Ok([trial.check].into_iter().chain(trial.earlier).collect())
    }
}

#[async_trait]
impl Finish for Prover {
    async fn check(&self, _: &str) -> Option<String> {
        // The model cannot mend what went wrong here. `conclude` meets it again and reports it.
        self.objection().await.ok().flatten()
    }
}
