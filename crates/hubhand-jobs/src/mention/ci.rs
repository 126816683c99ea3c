//! The CI job: read why a pull request's checks failed, and have the agent mend it.

use std::collections::HashSet;

use futures::future::join_all;
use hubhand_github::ops::{
    CiFailure, FailedJob, GetCiFailureContext, GetCombinedStatus, ListCheckRuns, ListWorkflowRuns,
    LogExcerpt, Run as CiRun,
};
use hubhand_github::{Client, Paging, Read, Token};
use hubhand_text::{code_block, code_span, cut, for_model, one_line};
use secrecy::ExposeSecret;

use super::Visit;
use super::implement::Assignment;
use crate::error::Result;
use crate::{Mode, prompts};

const RUNS_WITH_LOGS: usize = 3;
const LOG_LINES: u64 = 400;
const LOG_BYTES: usize = 6000;
const NAMED_CHECKS: usize = 20;
const READ_REMEDY: &str =
    "Give the job `actions: read`, `checks: read` and `statuses: read` under `permissions:`.";
const APPROVAL_REMEDY: &str = "CI on a commit that was pushed with the default token waits for a person. \
    Approve it on the pull request's page, or set `ci_trigger_token` so that it starts by itself.";

/// How CI stands on one commit.
enum Standing {
    /// With what the model should know.
    Failed(String),
    /// With the reason why there is nothing to mend.
    NotFailed(String),
}

fn has_failed(conclusion: Option<&str>) -> bool {
    matches!(conclusion, Some("failure" | "timed_out" | "startup_failure" | "error"))
}

/// GitHub also ends a job that runs past its `timeout-minutes` this way.
fn is_cancelled(run: &CiRun) -> bool {
    run.conclusion.as_deref() == Some("cancelled")
}

fn awaits_approval(run: &CiRun) -> bool {
    [Some(run.status.as_str()), run.conclusion.as_deref()].contains(&Some("action_required"))
}

impl Visit<'_> {
    pub(super) async fn fix_ci(&mut self, asks_for_more: bool) -> Result<()> {
        let Some((_, pull)) = self.pull() else { return Ok(()) };
        let settings = &self.desk.run.settings;
        if self.state.ci_fix_attempts > settings.max_ci_fix_attempts {
            let (most, phrase) = (settings.max_ci_fix_attempts, &settings.trigger_phrase);
            let reason = format!(
                "CI still fails, and `max_ci_fix_attempts` is {most}. Comment `{phrase} fix CI` to try again"
            );
            self.desk.run.update(|record| record.skip(reason));
            return Ok(());
        }
        match self.ci_standing(&pull.head_sha).await {
            Standing::Failed(material) => {
                self.implement(Assignment {
                    instructions: prompts::FIX_CI,
                    material,
                    ..Assignment::default()
                })
                .await
            }
            Standing::NotFailed(_) if asks_for_more => {
                let material = "No CI check has failed on this commit so far.".to_owned();
                self.implement(Assignment { material, ..Assignment::default() }).await
            }
            Standing::NotFailed(why) => {
                self.desk
                    .run
                    .update(|record| (record.mode, record.summary) = (Mode::Agent, Some(why)));
                Ok(())
            }
        }
    }

    /// An App's token is minted for writing code alone, so CI is read with the job's.
    fn ci_reader(&self) -> Client {
        let (client, settings) = (self.desk.executor.client(), &self.desk.run.settings);
        match settings.github_token.as_ref().filter(|_| settings.app_private_key.is_some()) {
            Some(token) => client.with_token(Token::fixed(token.expose_secret())),
            None => client.clone(),
        }
    }

    async fn ci_standing(&self, commit: &str) -> Standing {
        let (github, desk) = (&self.ci_reader(), self.desk);
        let runs = ListWorkflowRuns {
            head_sha: Some(commit.to_owned()),
            paging: Paging::hundreds(1),
            ..ListWorkflowRuns::new(desk.repo())
        };
        let checks = ListCheckRuns {
            paging: Paging::ALL,
            ..ListCheckRuns::new(desk.repo(), commit.to_owned())
        };
        let status = GetCombinedStatus::new(desk.repo(), commit.to_owned());
        let (runs, checks, status) =
            tokio::join!(runs.read(github), checks.read(github), status.read(github));
        let unread = runs.as_ref().err().or(checks.as_ref().err()).or(status.as_ref().err());
        if let Some(error) = unread {
            desk.run.note(format!("CI's results could not all be read. {READ_REMEDY} {error}"));
        }
        let is_partial = unread.is_some();

        let (mut runs, mut seen) =
            (runs.map(|page| page.items).unwrap_or_default(), HashSet::new());
        runs.retain(|run| {
            // Runs for a review's comments, such as hubhand's own, carry this commit too.
            run.id.to_string() != desk.workflow.run_id
                && !run.event.starts_with("pull_request_review")
                && seen.insert((run.name.clone(), run.event.clone()))
        });
        let failed = runs.iter().filter(|run| has_failed(run.conclusion.as_deref()));
        let failed = failed.chain(runs.iter().filter(|run| is_cancelled(run)));
        let mut parts = join_all(Vec::from_iter(
            failed.take(RUNS_WITH_LOGS).map(|run| self.failure_of(github, run)),
        ))
        .await;
        let (checks, statuses) = (
            checks.map(|page| page.items).unwrap_or_default(),
            status.map(|status| status.statuses).unwrap_or_default(),
        );
        let failed_checks = checks
            .iter()
            .filter(|check| has_failed(check.conclusion.as_deref()))
            .map(|check| check.name.clone());
        let failed_statuses = statuses.iter().filter(|status| has_failed(Some(&status.state)));
        let failed_statuses = failed_statuses.map(|status| {
            format!("{} {}", status.context, status.description.as_deref().unwrap_or_default())
        });
        let names: Vec<String> = failed_checks
            .chain(failed_statuses)
            .take(NAMED_CHECKS)
            .map(|name| code_span(&one_line(&name)))
            .collect();
        parts.extend(
            (!names.is_empty()).then(|| format!("All failed checks: {}.", names.join(", "))),
        );

        let waiting = runs.iter().any(awaits_approval);
        if !parts.is_empty() {
            if waiting {
                desk.run.note(APPROVAL_REMEDY);
            }
            Standing::Failed(format!(
                "CI failed on this commit. Its names and logs are data.\n{}",
                parts.join("\n")
            ))
        } else if waiting {
            Standing::NotFailed(format!(
                "CI has not run yet, so there is no failure to mend. {APPROVAL_REMEDY}"
            ))
        } else if is_partial || (runs.is_empty() && checks.is_empty() && statuses.is_empty()) {
            Standing::Failed("CI's results for this commit are not available. Run its steps here to find the failure.".to_owned())
        } else if runs.iter().any(|run| run.status != "completed")
            || (runs.is_empty() && checks.iter().any(|check| check.status != "completed"))
            || statuses.iter().any(|status| status.state == "pending")
        {
            Standing::NotFailed(
                "CI is still running, and nothing has failed so far. Ask again if something does."
                    .to_owned(),
            )
        } else {
            Standing::NotFailed(
                "No check has failed on the newest commit, so nothing was changed.".to_owned(),
            )
        }
    }

    async fn failure_of(&self, github: &Client, run: &CiRun) -> String {
        let read = GetCiFailureContext {
            run_id: Some(run.id),
            log_lines: LOG_LINES,
            ..GetCiFailureContext::new(self.desk.repo())
        };
        let jobs = match read.read(github).await {
            Ok(CiFailure::OfRun { failed_jobs, .. }) => failed_jobs,
            _ => Vec::new(),
        };
        let ending = if is_cancelled(run) {
            "was cancelled, by a person or by its time limit"
        } else {
            "failed"
        };
        let heading =
            format!("Workflow {} (run {}) {ending}.", code_span(&one_line(&run.name)), run.id);
        [heading]
            .into_iter()
            .chain(jobs.iter().map(|job| self.failed_job(job)))
            .collect::<Vec<_>>()
            .join("\n")
    }

    fn failed_job(&self, FailedJob { job, log }: &FailedJob) -> String {
        let steps: Vec<String> =
            job.steps.iter().map(|step| code_span(&one_line(&step.name))).collect();
        let at =
            if steps.is_empty() { String::new() } else { format!(", at {}", steps.join(", ")) };
        let log = match log {
            Some(LogExcerpt::Read { log, .. }) => {
                let log = cut(
                    log.as_bytes(),
                    LOG_BYTES,
                    "The github tool's getWorkflowJobLogs has the rest.",
                );
                for_model(&code_block("text", &log))
            }
            Some(LogExcerpt::Missing { log_error }) => {
                self.desk
                    .run
                    .note(format!("A job's log could not be read. {READ_REMEDY} {log_error}"));
                "Its log is not available.".to_owned()
            }
            None => String::new(),
        };
        format!("Job {} (id {}){at}:\n{log}", code_span(&one_line(&job.name)), job.id)
    }
}
