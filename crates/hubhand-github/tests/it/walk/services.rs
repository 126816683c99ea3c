//! CI, alerts, releases, gists and notifications.

use hubhand_github::ops::UploadSarif;
use hubhand_testkit::github::{Alert, Job};
use serde_json::json;

use super::Walk;
use crate::harness::widgets;

const WORKFLOW: &str = "name: CI\non:\n  workflow_dispatch:\n    inputs:\n      level:\n        type: string\njobs: {}\n";

pub fn ci_and_alerts(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    let sha =
        repo.commit("main", "maintainer", "Add CI", &[(".github/workflows/ci.yml", WORKFLOW)]);
    let run = repo.add_run(
        "ci.yml",
        "main",
        &[Job::passed("lint"), Job::failed("test", "building\nboom")],
    );
    walk.tool(
        "listWorkflows",
        json!({}),
        json!({"totalCount": 1, "workflows": [{"name": "CI", "path": "*"}]}),
    );
    let listed =
        json!({"runs": [{"id": run.id, "conclusion": "failure", "branch": "main", "actor": "*"}]});
    walk.tool("listWorkflowRuns", json!({"workflowId": "ci.yml", "status": "failure"}), listed);
    walk.tool("getWorkflowRun", json!({"runId": run.id}), json!({"sha": sha, "runAttempt": 1}));
    let jobs = json!({"jobs": [{"name": "lint"}, {"name": "test", "steps": "*"}]});
    walk.tool("listWorkflowJobs", json!({"runId": run.id}), jobs);
    walk.tool(
        "getWorkflowJobLogs",
        json!({"jobId": run.jobs[1].id}),
        json!({"log": "building\nboom", "totalLines": 2}),
    );
    let checks = json!({"totalCount": 2, "checkRuns": [{"url": "*"}, {}]});
    walk.tool("listCheckRuns", json!({"ref": "main"}), checks);
    let failure = json!({"failedCheckRuns": [{"name": "test"}], "checkRunTotalCount": 2,
        "latestFailure": {"run": {"id": run.id}, "jobs": [{"name": "test", "log": "building\nboom"}]}});
    walk.tool("getCiFailureContext", json!({"ref": "main"}), failure);
    let input = json!({"sha": sha, "state": "success", "context": "docs", "targetUrl": "https://example.test/1"});
    walk.tool(
        "createCommitStatus",
        input,
        json!({"context": "docs", "url": "https://example.test/1"}),
    );
    walk.tool(
        "getCombinedStatus",
        json!({"ref": "main"}),
        json!({"state": "success", "statuses": [{"context": "docs"}]}),
    );

    walk.tool(
        "rerunWorkflowRun",
        json!({"runId": run.id, "onlyFailedJobs": true}),
        json!({"rerun": true}),
    );
    let running = repo.add_run("ci.yml", "main", &[Job::running("test")]);
    walk.tool("cancelWorkflowRun", json!({"runId": running.id}), json!({"cancelled": true}));
    let input = json!({"workflowId": "ci.yml", "ref": "main", "inputs": {"level": "high"}});
    walk.tool("triggerWorkflow", input, json!({"triggered": true, "ref": "main"}));
    let inputs: Vec<_> = repo.dispatches().into_iter().map(|dispatch| dispatch.inputs).collect();
    walk.holds("the dispatches", json!(inputs), json!([{"level": "high"}]));

    repo.add_alert(Alert::Code {
        rule: "sql".into(),
        severity: "high".into(),
        path: "src/lib.rs".into(),
        line: 2,
    });
    repo.add_alert(Alert::Dependency {
        ecosystem: "npm".into(),
        package: "left".into(),
        severity: "low".into(),
    });
    repo.add_alert(Alert::Secret { secret_type: "aws_key".into(), secret: "leaked-value".into() });
    let alert = json!({"severity": "high", "rule": {"id": "sql"}, "tool": "*", "path": "src/lib.rs", "line": 2});
    walk.tool("listCodeScanningAlerts", json!({}), json!({"items": [alert]}));
    let alert = json!({"package": "left", "ecosystem": "npm", "severity": "low", "manifestPath": "*",
        "advisory": {"ghsaId": "*"}, "vulnerableVersionRange": "*", "firstPatchedVersion": "*"});
    walk.tool("listDependabotAlerts", json!({}), json!({"items": [alert], "hasMore": false}));
    walk.tool("listSecretScanningAlerts", json!({}), json!({"items": [{"secretType": "aws_key"}]}));
    let replies = json!(walk.site.github.requests().last().unwrap().reply).to_string();
    assert!(!replies.contains("leaked-value"));
    let sarif = json!({"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "scan"}}, "results": []}]});
    walk.write(
        UploadSarif::new(widgets(), sha, "refs/heads/main".into(), sarif.to_string()),
        json!("*"),
    );
    walk.holds("the upload", json!(repo.sarif_uploads().last()), sarif);
}

pub fn releases_and_gists(walk: &mut Walk) {
    let repo = walk.site.repo.clone();
    repo.add_release("v1", "First");
    repo.commit("main", "maintainer", "Improve", &[("NEWS", "better\n")]);
    let input = json!({"tagName": "v2", "target": "main", "body": "Second"});
    let id =
        walk.tool("createRelease", input, json!({"tagName": "v2", "draft": false}))["id"].clone();
    walk.tool(
        "updateRelease",
        json!({"releaseId": id, "name": "Two"}),
        json!({"name": "Two", "body": "Second"}),
    );
    walk.tool(
        "listReleases",
        json!({}),
        json!({"items": [{"tagName": "v2", "author": "maintainer"}, {}]}),
    );
    walk.tool("getLatestRelease", json!({}), json!({"id": id, "assets": []}));
    walk.tool("getRelease", json!({"tag": "v1"}), json!({"body": "First", "publishedAt": "*"}));
    let context = json!({"release": {"id": id}, "previousRelease": {"tagName": "v1"},
        "comparison": {"commits": [{"message": "Improve"}]}});
    walk.tool("getReleaseContext", json!({}), context);
    walk.tool("deleteRelease", json!({"releaseId": id}), json!({"deleted": true}));
    walk.holds("the releases", json!(repo.releases().len()), json!(1));

    let input = json!({"files": {"a.txt": {"content": "A"}, "b.txt": {"content": "B"}}});
    let id = walk.tool("createGist", input, json!({"public": false, "files": ["a.txt", "b.txt"]}))
        ["id"]
        .clone();
    let input =
        json!({"gistId": id, "files": {"b.txt": {"content": "C"}}, "filesToDelete": ["a.txt"]});
    walk.tool("updateGist", input, json!({"files": ["b.txt"]}));
    walk.tool(
        "listGists",
        json!({}),
        json!({"items": [{"owner": "maintainer", "files": ["b.txt"]}]}),
    );
    walk.tool(
        "getGist",
        json!({"gistId": id}),
        json!({"files": [{"filename": "b.txt", "content": "C"}]}),
    );
    walk.tool(
        "createGistComment",
        json!({"gistId": id, "body": "Neat"}),
        json!({"body": "Neat", "url": "*"}),
    );
    walk.tool(
        "listGistComments",
        json!({"gistId": id}),
        json!({"items": [{"author": "maintainer"}]}),
    );
    walk.tool("deleteGist", json!({"gistId": id}), json!({"deleted": true}));

    let id = repo
        .notify("maintainer", repo.open_issue("outsider", "Look", "Here"), "mention")
        .to_string();
    let unread = json!({"threadId": id, "repository": "acme/widgets", "subject": {"title": "Look", "type": "Issue"}});
    walk.tool("listNotifications", json!({}), json!({"items": [unread], "perPage": 20}));
    walk.tool("markNotificationRead", json!({"threadId": id}), json!({"marked": true}));
    walk.tool("listNotifications", json!({}), json!({"items": []}));
}
