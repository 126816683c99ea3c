//! Proves a change: runs the check on exactly the files that will be published, and on those from before.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use async_trait::async_trait;
use hubhand_agent::{Effect, Finish, Tool, ToolError, typed_tool};
use hubhand_text::{code_span, one_line};
use hubhand_workspace::{Entry, Outcome};
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::bench::Bench;
use super::stage::Stage;
use crate::capture::{BYPRODUCT, Captured};
use crate::error::Result;
use crate::proof::{Checker, only_tests};
use crate::record::{Check, Checked};
use crate::{Run, StopReason};

/// The most left-out files that a hand-back names.
const NAMED_FILES: usize = 10;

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
    /// The same check on the starting commit.
    at_start: Option<Check>,
    /// How many commands the agent had run. Any later one may have installed what the check lacked.
    commands: usize,
}

pub(super) struct Prover {
    stage: Stage,
    named: Mutex<Option<String>>,
    trial: tokio::sync::Mutex<Option<Trial>>,
    has_failed: AtomicBool,
}

impl Prover {
    pub(super) fn new(run: &Run, bench: Arc<Bench>, checker: Checker) -> Arc<Self> {
        Arc::new(Self {
            stage: Stage::new(run, bench, checker),
            named: Mutex::default(),
            trial: Default::default(),
            has_failed: false.into(),
        })
    }

    /// The tool with which the model names the check, unless the user has.
    pub(super) fn tool(self: &Arc<Self>) -> Option<Arc<dyn Tool>> {
        let prover = self.clone();
        let name = move |Named { command }, _| {
            let refusal = prover.stage.checker.shell().commands.check(&command).err();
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
        self.stage
            .run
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
        self.stage
            .run
            .settings
            .verify
            .clone()
            .or(named.filter(|command| !command.trim().is_empty()))
            .or_else(last_test_run)
    }

    fn commands_run(&self) -> impl DoubleEndedIterator<Item = (String, i32)> {
        self.stage.bench.workshop.workspace.journal().into_iter().filter_map(|entry| match entry {
            Entry::Command { command, outcome: Outcome::Exited(code) } => {
                Some((command.trim().to_owned(), code))
            }
            _ => None,
        })
    }

    /// Whether a trial's results still tell of `command` in these surroundings.
    fn is_current(&self, trial: &Trial, command: &str) -> bool {
        trial.check.command == command && trial.commands == self.commands_run().count()
    }

    /// What is wrong with the work, if the model should hear of it.
    async fn objection(&self) -> Result<Option<String>> {
        let (stage, mut last) = (&self.stage, self.trial.lock().await);
        let (bench, before) = (&stage.bench, last.take());
        let (work, target) = (stage.work().await?, &bench.course.target);
        let unresolved = target.unresolved(bench.ground.store(), &work.tree).await?;
        if !unresolved.is_empty() {
            let complaint = format!("Conflict markers remain in: {}.", unresolved.join(", "));
            return Ok(stage.checker.may_hand_back().then_some(complaint));
        }
        let Some(command) = self.command().filter(|_| bench.holds_work(&work)) else {
            return Ok(None);
        };
        // It has seen the failure, and stands by its work.
        let stands_by = before
            .as_ref()
            .is_some_and(|before| before.check.command == command && before.work.tree == work.tree);
        let before = before.filter(|before| self.is_current(before, &command));
        if stands_by && before.is_some() {
            *last = before.map(|before| Trial { work, ..before });
            return Ok(None);
        }
        let ran = stage.check(&command, &work, &work.tree, Checked::Change).await?;
        let trial = last.insert(Trial {
            work,
            check: ran.check.clone(),
            at_start: before.and_then(|before| before.at_start),
            commands: self.commands_run().count(),
        });
        if ran.check.passed() {
            return Ok(None);
        }
        self.has_failed.store(true, Ordering::Relaxed);
        if stands_by || !stage.checker.may_hand_back() {
            return Ok(None);
        }
        if trial.at_start.is_none() && target.conflicts.is_empty() {
            let start = stage.check(&command, &trial.work, &bench.start_tree, Checked::Start);
            trial.at_start = Some(start.await?.check);
        }
        let withheld = trial.work.left_out.iter().filter(|file| file.reason != BYPRODUCT);
        let withheld = withheld.take(NAMED_FILES).map(|file| {
            format!("\nLeft out of the change: {} ({}).", one_line(&file.path), file.reason)
        });
        let advice = if trial.at_start.as_ref().is_some_and(|check| !check.passed()) {
            "It fails on the starting commit too. Mend it if that is part of the request; otherwise say so and finish."
        } else {
            "Mend the cause, then finish with your whole reply again."
        };
        Ok(Some(format!("{}{}\n{advice}", ran.complaint(), withheld.collect::<String>())))
    }

    /// Ends the proof once the agent has stopped, writes it into the record, and returns the work to publish.
    pub(super) async fn conclude(&self, agent_finished: bool) -> Result<Captured> {
        let (run, trial) = (&self.stage.run, self.trial.lock().await.take());
        let work = match trial.as_ref().filter(|_| agent_finished) {
            Some(trial) => trial.work.clone(),
            None => self.stage.work().await?,
        };
        if !self.stage.bench.holds_work(&work) {
            return Ok(work);
        }
        let out_of_time = run.record().stop_reason == Some(StopReason::Timeout);
        let proved = match self.command() {
            None => Err("No check was named. Set `verify` to the project's check.".to_owned()),
            Some(_) if out_of_time => Err("The run had no time left for the check.".to_owned()),
            Some(command) => {
                match run.host.cancel.run_until_cancelled(self.prove(&command, &work, trial)).await
                {
                    Some(proved) => proved.map_err(|error| {
                        format!("{} could not run: {error}.", code_span(&command))
                    }),
                    None => Err("The run was cancelled before the check ended.".to_owned()),
                }
            }
        };
        run.update(|record| match proved {
            Ok(checks) => record.checks = checks,
            Err(why) => record.unverified = Some(why),
        });
        // The work is in the store, so it lands even if the checkout cannot be put right.
        if let Err(error) = self.stage.give_back().await {
            run.note(format!("The checkout could not be restored after the check. {error}"));
        }
        Ok(work)
    }

    async fn prove(
        &self,
        command: &str,
        work: &Captured,
        earlier: Option<Trial>,
    ) -> Result<Vec<Check>> {
        let (stage, bench, published) = (&self.stage, &self.stage.bench, &work.tree);
        let earlier = earlier.filter(|trial| self.is_current(trial, command));
        let at_start = earlier.as_ref().and_then(|trial| trial.at_start.clone());
        let check = match earlier.filter(|trial| trial.work.tree == *published) {
            Some(trial) => trial.check,
            None => stage.check(command, work, published, Checked::Change).await?.check,
        };
        // The start of a merge holds conflict markers, so there is nothing to compare with.
        if !bench.course.target.conflicts.is_empty() {
            return Ok(vec![check]);
        }
        let tests = match check.passed() {
            true => only_tests(bench.ground.store(), &bench.start_tree, published).await?,
            false => None,
        };
        let has_failed = !check.passed()
            || self.has_failed.load(Ordering::Relaxed)
            || self
                .commands_run()
                .any(|(run, code)| code != 0 && (run == command || RUNS_TESTS.is_match(&run)));
        let (tree, on) = match tests.filter(|tests| tests != published) {
            Some(tests) => (tests, Checked::TestsOnly),
            None if has_failed && at_start.is_none() => (bench.start_tree.clone(), Checked::Start),
            None => return Ok([check].into_iter().chain(at_start).collect()),
        };
        match stage.check(command, work, &tree, on).await {
            Ok(ran) => Ok(vec![check, ran.check]),
            Err(error) => {
                stage.run.note(format!("The check could not run on the starting commit: {error}."));
                Ok(vec![check])
            }
        }
    }
}

#[async_trait]
impl Finish for Prover {
    async fn check(&self, _: &str) -> Option<String> {
        // The model cannot mend what went wrong here. `conclude` meets it again and reports it.
        self.objection().await.ok().flatten()
    }
}
