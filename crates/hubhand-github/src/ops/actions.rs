//! GitHub Actions: workflows, their runs and their jobs.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::common::Done;
use crate::declare::{choices, object, reads, records, route, writes};
use crate::{Login, Page, Paging, Repo};

choices! {
    /// A run's status or conclusion.
    RunStatus {
        Completed = "completed", ActionRequired = "action_required", Cancelled = "cancelled",
        Failure = "failure", Neutral = "neutral", Skipped = "skipped", Stale = "stale",
        Success = "success", TimedOut = "timed_out", InProgress = "in_progress", Queued = "queued",
        Requested = "requested", Waiting = "waiting", Pending = "pending",
    }
    /// Which of a run's attempts to list the jobs of.
    Attempts { Latest = "latest", All = "all" }
}

records! {
    /// A workflow.
    pub struct Workflow {
        id: u64,
        name: String,
        path: String,
        state: String,
        url: String = "html_url",
        created_at: Timestamp,
        updated_at: Timestamp,
    }

    /// What a repository lets its workflows' own token do.
    pub struct WorkflowPermissions { may_open_pulls: bool = "can_approve_pull_request_reviews" }

    /// A secret, of which GitHub tells only the name.
    pub struct Secret { name: String }

    /// A run of a workflow.
    pub struct Run {
        id: u64,
        name: String,
        status: String,
        conclusion: Option<String>,
        branch: Option<String> = "head_branch",
        sha: String = "head_sha",
        event: String,
        url: String = "html_url",
        actor: Option<Login>,
        run_number: u64,
        run_attempt: Option<u64>,
        created_at: Timestamp,
        updated_at: Timestamp,
        run_started_at: Option<Timestamp>,
    }

    /// A job of a run.
    pub struct Job {
        id: u64,
        name: String,
        status: String,
        conclusion: Option<String>,
        url: String = "html_url",
        started_at: Option<Timestamp>,
        completed_at: Option<Timestamp>,
        #[serde(skip_serializing_if = "Option::is_none")]
        runner_name: Option<String>,
        steps: Vec<Step>,
    }

    /// A step of a job.
    pub struct Step {
        name: String,
        status: String,
        conclusion: Option<String>,
        number: u64,
        started_at: Option<Timestamp>,
        completed_at: Option<Timestamp>,
    }
}

reads! {
    /// List Actions workflows.
    ListWorkflows(repo: Repo) -> Page<Workflow> {
        optional { paging: Paging = Paging::FIRST }
        needs: [Actions: Read],
        tool: "workflows:",
        read: |op, github| {
            github.get(route![op.repo, "actions/workflows"]).list_at("workflows", op.paging).await
        },
    }

    /// Get what a repository lets its workflows' own token do.
    GetWorkflowPermissions(repo: Repo) -> WorkflowPermissions {
        needs: [Administration: Read],
        read: |op, github| github.get(route![op.repo, "actions/permissions/workflow"]).fetch().await,
    }

    /// List a repository's own Actions secrets.
    ListSecrets(repo: Repo) -> Page<Secret> {
        needs: [Secrets: Read],
        read: |op, github| {
            github.get(route![op.repo, "actions/secrets"]).list_at("secrets", Paging::ALL).await
        },
    }

    /// List the Actions secrets that an organization shares with a repository.
    ListSharedSecrets(repo: Repo) -> Page<Secret> {
        needs: [Secrets: Read],
        read: |op, github| {
            let route = route![op.repo, "actions/organization-secrets"];
            github.get(route).list_at("secrets", Paging::ALL).await
        },
    }

    /// List workflow runs, newest first.
    ListWorkflowRuns(repo: Repo) -> Page<Run> {
        optional {
            /// Or file name.
            workflow_id: Option<String>,
            branch: Option<String>,
            event: Option<String>,
            status: Option<RunStatus>,
            paging: Paging = Paging::SEVERAL,
        }
        program {
            head_sha: Option<String>,
            actor: Option<String>,
            /// A range of times in search syntax, such as `>=2026-01-01T00:00:00Z`.
            created: Option<String>,
        }
        needs: [Actions: Read],
        tool: "runs: id name status conclusion branch event url actor createdAt updatedAt runNumber \
               runAttempt",
        read: |op, github| {
            let route = match &op.workflow_id {
                Some(workflow) => route![op.repo, "actions/workflows", *workflow, "runs"],
                None => route![op.repo, "actions/runs"],
            };
            let query = object!(op => branch, event, status, head_sha, actor, created);
            github.get(route).query(query).list_at("workflow_runs", op.paging).await
        },
    }

    /// Get a workflow run.
    GetWorkflowRun(repo: Repo, run_id: u64) -> Run {
        needs: [Actions: Read],
        tool: "",
        read: |op, github| github.get(route![op.repo, "actions/runs", op.run_id]).fetch().await,
    }

    /// List a run's jobs and steps.
    ListWorkflowJobs(repo: Repo, run_id: u64) -> Page<Job> {
        optional {
            /// Attempts.
            filter: Attempts = Attempts::Latest,
            paging: Paging = Paging::FIRST,
        }
        needs: [Actions: Read],
        tool: "jobs:",
        read: |op, github| {
            let list = github.get(route![op.repo, "actions/runs", op.run_id, "jobs"]);
            list.query(object!(op => filter)).list_at("jobs", op.paging).await
        },
    }
}

writes! {
    /// Start a workflow that has workflow_dispatch.
    TriggerWorkflow(
        repo: Repo,
        /// Or file name.
        workflow_id: String,
        r#ref: String,
    ) -> Done {
        optional { inputs: BTreeMap<String, String> }
        needs: [Actions: Write],
        tool: "",
        effect: Adds,
        send: |op, github| {
            let dispatch = github.post(route![op.repo, "actions/workflows", op.workflow_id, "dispatches"]);
            let done = object!("triggered": true, "workflowId": op.workflow_id, "ref": op.r#ref);
            dispatch.body(object!(op => inputs; "ref": op.r#ref)).confirm(done).await
        },
        recovery: Never,
    }

    /// Cancel a workflow run.
    CancelWorkflowRun(repo: Repo, run_id: u64) -> Done {
        needs: [Actions: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| {
            let cancel = github.post(route![op.repo, "actions/runs", op.run_id, "cancel"]);
            cancel.confirm(object!("cancelled": true, "runId": op.run_id)).await
        },
        recovery: Find |op, github| {
            let run: Run = github.get(route![op.repo, "actions/runs", op.run_id]).fetch().await?;
            let cancelled = run.conclusion.as_deref() == Some("cancelled");
            Ok(cancelled.then(|| Done(object!("cancelled": true, "runId": op.run_id))))
        },
    }

    /// Run a workflow run again.
    RerunWorkflowRun(repo: Repo, run_id: u64) -> Done {
        optional { only_failed_jobs: bool }
        needs: [Actions: Write],
        tool: "",
        effect: Adds,
        send: |op, github| {
            let action = if op.only_failed_jobs { "rerun-failed-jobs" } else { "rerun" };
            let done = object!("rerun": true, "runId": op.run_id, "onlyFailedJobs": op.only_failed_jobs);
            github.post(route![op.repo, "actions/runs", op.run_id, action]).confirm(done).await
        },
        recovery: Never,
    }
}
