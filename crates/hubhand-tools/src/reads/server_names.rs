//! The read tools of GitHub's own MCP server, and the operation of ours that does the work of each.

/// The toolsets that `default` stands for. The server's `context` toolset has nothing that a job's token can use.
pub(super) const DEFAULT_TOOLSETS: [&str; 4] = ["context", "repos", "issues", "pull_requests"];

/// One of the server's tools, or one method of it.
pub(super) struct Alias {
    /// The toolsets that hold it. With none, it is an older name that only `allowed` brings in.
    pub toolsets: &'static str,
    /// `tool`, or `tool.method`.
    pub name: &'static str,
    /// Ours.
    pub operation: &'static str,
    /// `theirs:ours` renames a parameter, `ours=value` fixes one, and `ours+text` adds to one.
    pub changes: &'static str,
}

const fn alias(
    toolsets: &'static str,
    name: &'static str,
    operation: &'static str,
    changes: &'static str,
) -> Alias {
    Alias { toolsets, name, operation, changes }
}

const WHOLE_ISSUE: &str = "issue_number:issueNumber detail=full";

pub(super) const ALIASES: &[Alias] = &[
    alias("repos", "get_file_contents", "getFileContent", ""),
    alias("repos", "list_commits", "listCommits", ""),
    alias("repos", "get_commit", "getCommit", "sha:ref include_diff:includePatch"),
    alias("repos", "list_branches", "listBranches", ""),
    alias("repos", "list_tags", "listTags", ""),
    alias("repos", "list_releases", "listReleases", ""),
    alias("repos", "get_latest_release", "getLatestRelease", "detail=full"),
    alias("repos", "get_release_by_tag", "getRelease", "detail=full"),
    alias("repos search", "search_code", "searchCode", ""),
    alias("repos search", "search_repositories", "searchRepositories", ""),
    alias("git", "get_repository_tree", "getRepositoryTree", "tree_sha:ref path_filter:path"),
    alias("issues", "list_issues", "listIssues", ""),
    alias("issues", "issue_read.get", "getIssue", WHOLE_ISSUE),
    alias("issues", "issue_read.get_comments", "listIssueComments", WHOLE_ISSUE),
    alias("issues", "issue_read.get_sub_issues", "listSubIssues", "issue_number:issueNumber"),
    alias("issues", "issue_read.get_labels", "getIssue", "issue_number:issueNumber detail=summary"),
    alias("issues search", "search_issues", "searchIssues", "query+is:issue"),
    alias("issues labels", "list_label", "listLabels", ""),
    alias("pull_requests", "list_pull_requests", "listPullRequests", ""),
    alias("pull_requests", "pull_request_read.get", "getPullRequest", "detail=full"),
    alias("pull_requests", "pull_request_read.get_diff", "getPullRequestDiff", ""),
    alias(
        "pull_requests",
        "pull_request_read.get_files",
        "listPullRequestFiles",
        "includePatch=true",
    ),
    alias("pull_requests", "pull_request_read.get_status", "getPullRequestContext", PULL_STATUS),
    alias(
        "pull_requests",
        "pull_request_read.get_check_runs",
        "getPullRequestContext",
        PULL_STATUS,
    ),
    alias("pull_requests", "pull_request_read.get_reviews", "listPullRequestReviews", ""),
    alias(
        "pull_requests",
        "pull_request_read.get_review_comments",
        "listPullRequestReviewThreads",
        "status=all detail=full",
    ),
    alias(
        "pull_requests",
        "pull_request_read.get_comments",
        "listIssueComments",
        "pullNumber:issueNumber detail=full",
    ),
    alias("pull_requests search", "search_pull_requests", "searchIssues", "query+is:pr"),
    alias("actions", "list_workflows", "listWorkflows", ""),
    alias("actions", "list_workflow_runs", "listWorkflowRuns", "workflow_id:workflowId"),
    alias("actions", "get_workflow_run", "getWorkflowRun", "run_id:runId"),
    alias("actions", "list_workflow_jobs", "listWorkflowJobs", "run_id:runId"),
    alias("actions", "get_job_logs", "getWorkflowJobLogs", "job_id:jobId tail_lines:maxLines"),
    alias("actions", "get_job_logs", "getCiFailureContext", "run_id:runId tail_lines:logLines"),
    alias("discussions", "list_discussions", "listDiscussions", ""),
    alias("discussions", "get_discussion", "getDiscussion", "detail=full"),
    alias("discussions", "get_discussion_comments", "listDiscussionComments", "detail=full"),
    alias("code_security", "list_code_scanning_alerts", "listCodeScanningAlerts", ""),
    alias("dependabot", "list_dependabot_alerts", "listDependabotAlerts", ""),
    alias(
        "secret_protection",
        "list_secret_scanning_alerts",
        "listSecretScanningAlerts",
        "secret_type:secretType",
    ),
    alias("", "actions_list.list_workflows", "listWorkflows", ""),
    alias("", "actions_list.list_workflow_runs", "listWorkflowRuns", "resource_id:workflowId"),
    alias("", "actions_list.list_workflow_jobs", "listWorkflowJobs", "resource_id:runId"),
    alias("", "actions_get.get_workflow_run", "getWorkflowRun", "resource_id:runId"),
    alias("", "get_repository", "getRepository", ""),
    alias("", "get_issue", "getIssue", WHOLE_ISSUE),
    alias("", "get_issue_comments", "listIssueComments", WHOLE_ISSUE),
    alias("", "list_labels", "listLabels", ""),
    alias("", "get_pull_request", "getPullRequest", "detail=full"),
    alias("", "get_pull_request_diff", "getPullRequestDiff", ""),
    alias("", "get_pull_request_files", "listPullRequestFiles", "includePatch=true"),
    alias("", "get_pull_request_reviews", "listPullRequestReviews", ""),
];

const PULL_STATUS: &str = "includeChecks=true includeFiles=false includeReviews=false includePatch=false \
    includeLinkedIssues=false filesPerPage=1 detail=summary";
