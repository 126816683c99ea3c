//! Check runs and commit statuses.

use jiff::Timestamp;

use crate::declare::{choices, object, reads, records, route, writes};
use crate::{Page, Paging, Repo};

choices! {
    /// The state of a commit status.
    StatusState { Error = "error", Failure = "failure", Pending = "pending", Success = "success" }
}

records! {
    /// A check run.
    pub struct CheckRun {
        id: u64,
        name: String,
        status: String,
        conclusion: Option<String>,
        url: String = "html_url",
        started_at: Option<Timestamp>,
        completed_at: Option<Timestamp>,
    }

    /// A commit's statuses, and what they add up to.
    pub struct CombinedStatus { state: String, sha: String, total_count: u64, statuses: Vec<Status> }

    /// A commit status.
    pub struct Status {
        id: u64,
        context: String,
        state: String,
        description: Option<String>,
        url: Option<String> = "target_url",
        created_at: Timestamp,
    }
}

reads! {
    /// List the check runs of a commit or branch.
    ListCheckRuns(repo: Repo, r#ref: String) -> Page<CheckRun> {
        optional { paging: Paging = Paging::SEVERAL }
        needs: [Checks: Read],
        tool: "checkRuns:",
        read: |op, github| {
            let list = github.get(route![op.repo, "commits", op.r#ref, "check-runs"]);
            list.list_at("check_runs", op.paging).await
        },
    }

    /// Get the commit statuses of a commit or branch.
    GetCombinedStatus(repo: Repo, r#ref: String) -> CombinedStatus {
        needs: [Statuses: Read],
        tool: "state totalCount statuses{context state description url}",
        read: |op, github| {
            let get = github.get(route![op.repo, "commits", op.r#ref, "status"]);
            get.query(object!("per_page": 100)).fetch().await
        },
    }
}

writes! {
    /// Set a status on a commit.
    CreateCommitStatus(
        repo: Repo,
        sha: String,
        state: StatusState,
        /// Its name.
        context: String,
    ) -> Status {
        optional { description: Option<String>, target_url: Option<String> }
        needs: [Statuses: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| {
            let body = object!(op => state, context, description, target_url);
            github.post(route![op.repo, "statuses", op.sha]).body(body).fetch().await
        },
        // Only the latest status of a context counts.
        recovery: Repeat,
    }
}
