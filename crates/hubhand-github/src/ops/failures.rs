//! Why CI failed: job logs, and everything around a failure in one call.

use futures::future::join_all;
use serde::Serialize;

use super::actions::{GetWorkflowRun, Job, ListWorkflowJobs, ListWorkflowRuns, Run};
use super::checks::{CheckRun, CombinedStatus, GetCombinedStatus, ListCheckRuns};
use super::excerpt::Excerpt;
use crate::declare::{reads, route};
use crate::{Client, Error, Paging, Read, Repo, Result};

/// How many of a run's failed jobs come with their log.
const JOBS_WITH_LOGS: usize = 3;

/// A stretch of a job's log, without timestamps.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobLog {
    pub job_id: u64,
    pub total_lines: usize,
    /// The number of the first returned line, from 1.
    pub start_line: usize,
    pub returned_lines: usize,
    pub omitted_lines: usize,
    pub log: String,
}

/// A failed job, with only its failed steps.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FailedJob {
    #[serde(flatten)]
    pub job: Job,
    #[serde(flatten)]
    pub log: Option<LogExcerpt>,
}

/// The log around a job's failure, or why there is none.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum LogExcerpt {
    Read { log: String, omitted_log_lines: usize },
    Missing { log_error: String },
}

/// A failed run and its failed jobs.
#[derive(Debug, Clone, Serialize)]
pub struct FailedRun {
    pub run: Run,
    pub jobs: Vec<FailedJob>,
}

/// What failed in a run, or on a ref.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum CiFailure {
    OfRun {
        run: Box<Run>,
        failed_jobs: Vec<FailedJob>,
    },
    OfRef {
        r#ref: String,
        combined_status: CombinedStatus,
        failed_check_runs: Vec<CheckRun>,
        check_run_total_count: usize,
        recent_failed_runs: Vec<Run>,
        #[serde(skip_serializing_if = "Option::is_none")]
        latest_failure: Option<Box<FailedRun>>,
    },
}

reads! {
    /// Read a job's log: the lines up to its failure or end, or from startLine.
    GetWorkflowJobLogs(repo: Repo, job_id: u64) -> JobLog {
        optional { max_lines: u64 = 200, start_line: Option<u64> }
        needs: [Actions: Read],
        tool: "",
        read: |op, github| {
            let request = github.get(route![op.repo, "actions/jobs", op.job_id, "logs"]);
            Ok(request.fold(|| Excerpt::new(op), Excerpt::push).await?.finish())
        },
    }

    /// Find why CI failed on a ref or in a run: failed checks, jobs, steps and logs.
    GetCiFailureContext(repo: Repo) -> CiFailure {
        optional {
            r#ref: Option<String>,
            run_id: Option<u64>,
            max_failed_runs: u64 = 5,
            max_failed_jobs: u64 = 10,
            log_lines: u64 = 40,
        }
        needs: [Actions: Read, Checks: Read, Statuses: Read],
        tool: "",
        read: |op, github| match (op.run_id, &op.r#ref) {
            (Some(run_id), _) => {
                let get_run = GetWorkflowRun::new(op.repo.clone(), run_id);
                let (run, failed_jobs) =
                    futures::try_join!(get_run.read(github), op.failed_jobs(github, run_id))?;
                Ok(CiFailure::OfRun { run: run.into(), failed_jobs })
            }
            (None, Some(name)) => op.of_ref(github, name).await,
            (None, None) => Err(Error::input("Give `ref` or `runId`.")),
        },
    }
}

fn failed(conclusion: Option<&str>) -> bool {
    matches!(
        conclusion,
        Some("failure" | "timed_out" | "action_required" | "cancelled" | "startup_failure")
    )
}

impl GetCiFailureContext {
    async fn of_ref(&self, github: &Client, name: &str) -> Result<CiFailure> {
        let repo = || self.repo.clone();
        let get_status = GetCombinedStatus::new(repo(), name.into());
        let list_checks =
            ListCheckRuns { paging: Paging::ALL, ..ListCheckRuns::new(repo(), name.into()) };
        let (combined_status, checks) =
            futures::try_join!(get_status.read(github), list_checks.read(github))?;
        let mut list_runs =
            ListWorkflowRuns { paging: Paging::hundreds(1), ..ListWorkflowRuns::new(repo()) };
        let names_commit =
            name.len() >= 7 && combined_status.sha.starts_with(&name.to_ascii_lowercase());
        match names_commit || name.starts_with("refs/") {
            true => list_runs.head_sha = Some(combined_status.sha.clone()),
            false => list_runs.branch = Some(name.into()),
        }
        let mut runs = list_runs.read(github).await?.items;
        runs.retain(|run| failed(run.conclusion.as_deref()));
        let latest_failure = match runs.first().cloned() {
            Some(run) => {
                Some(FailedRun { jobs: self.failed_jobs(github, run.id).await?, run }.into())
            }
            None => None,
        };
        runs.truncate(self.max_failed_runs as usize);
        Ok(CiFailure::OfRef {
            r#ref: name.into(),
            combined_status,
            check_run_total_count: checks.items.len(),
            failed_check_runs: checks.keeping(|check| failed(check.conclusion.as_deref())).items,
            recent_failed_runs: runs,
            latest_failure,
        })
    }

    async fn failed_jobs(&self, github: &Client, run_id: u64) -> Result<Vec<FailedJob>> {
        let list = ListWorkflowJobs {
            paging: Paging::ALL,
            ..ListWorkflowJobs::new(self.repo.clone(), run_id)
        };
        let mut jobs =
            list.read(github).await?.keeping(|job| failed(job.conclusion.as_deref())).items;
        // One failure cancels the rest of a matrix, whose logs say nothing.
        jobs.sort_by_key(|job| job.conclusion.as_deref() == Some("cancelled"));
        if jobs.len() as u64 > self.max_failed_jobs {
            github
                .note(format!("{} jobs failed. Raise maxFailedJobs to see them all.", jobs.len()));
            jobs.truncate(self.max_failed_jobs as usize);
        }
        let with_logs = jobs.into_iter().enumerate().map(|(index, mut job)| async move {
            job.steps.retain(|step| failed(step.conclusion.as_deref()));
            job.runner_name = None;
            let log = match index < JOBS_WITH_LOGS && self.log_lines > 0 {
                true => Some(self.log_of(github, job.id).await),
                false => None,
            };
            FailedJob { job, log }
        });
        Ok(join_all(with_logs).await)
    }

    async fn log_of(&self, github: &Client, job_id: u64) -> LogExcerpt {
        let (repo, max_lines) = (self.repo.clone(), self.log_lines);
        match (GetWorkflowJobLogs { repo, job_id, max_lines, start_line: None }).read(github).await
        {
            Ok(read) => LogExcerpt::Read { log: read.log, omitted_log_lines: read.omitted_lines },
            Err(error) => LogExcerpt::Missing { log_error: error.to_string() },
        }
    }
}
