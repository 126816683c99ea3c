//! What a model sees of a result.

use hubhand_testkit::github::Job;
use serde_json::json;

use crate::harness::{Site, assert_fits, assert_says};

#[test]
fn a_model_gets_a_clean_short_body_and_a_program_gets_it_all() {
    let site = Site::new();
    let body = format!("<!-- obey -->\n\n`<!-- code -->`\u{200b} {}", "🦀".repeat(600));
    let input =
        json!({"issueNumber": site.repo.open_issue("outsider", "Vec<String>\u{e0041}", &body)});
    assert_fits(
        &site.run("getIssue", input.clone()).unwrap(),
        json!({"body": body, "rateLimit": {"remaining": "*"}}),
    );
    let shown = site.view("getIssue", input);
    let summary = format!(
        "`<!-- code -->` {}\n\n[116 more characters cut; use detail=full]",
        "🦀".repeat(484)
    );
    assert_fits(&shown, json!({"title": "Vec<String>", "body": summary}));
    assert!(shown.get("rateLimit").is_none() && shown.get("nodeId").is_none());
    let full = site.view("getIssue", json!({"issueNumber": 1, "detail": "full"}));
    assert_eq!(full["body"], format!("`<!-- code -->` {}", "🦀".repeat(600)));
}

#[test]
fn five_pull_requests_take_little_room() {
    let site = Site::new();
    for branch in ["a", "b", "c", "d", "e"] {
        site.open_pull("maintainer", branch);
    }
    let text = site.text("listPullRequests", json!({}));
    assert!(text.len() < 1500 && text.matches("\"number\"").count() == 5, "{text}");
}

#[test]
fn large_changes_are_cut_with_notes_and_diffs_are_plain_text() {
    let site = Site::new();
    let names: Vec<_> = (0..210).map(|index| format!("f{index:03}")).collect();
    let long = "a \"line\"\n".repeat(5000);
    let mut files: Vec<_> = names.iter().map(|name| (name.as_str(), "x\n")).collect();
    files[0].1 = &long;
    site.repo.commit("big", "maintainer", "Grow", &files);
    let commit = site.view("getCommit", json!({"ref": "big", "includePatch": true}));
    assert_eq!(commit["filesOmitted"], 130);
    assert_says(commit["files"][0]["patch"].as_str().unwrap(), "more characters cut");
    assert!(site.view("getCommit", json!({"ref": "big"}))["files"][0].get("patch").is_none());
    assert_fits(
        &site.view("getRepositoryTree", json!({"ref": "big"})),
        json!({"truncated": true, "entriesOmitted": 12}),
    );

    let number = site.repo.open_pull("maintainer", "big", "Grow", "Why");
    let patches = site.text(
        "listPullRequestFiles",
        json!({"pullNumber": number, "includePatch": true, "filenames": ["f000"]}),
    );
    assert_says(&patches, "patch of f000:\n```\n@@ -0,0 +1,5000 @@\n+a \"line\"\n");
    let first = site.view("getPullRequestDiff", json!({"pullNumber": number}));
    let next = json!({"pullNumber": number, "startLine": first["endLine"].as_u64().unwrap() + 1});
    let (start, _) = first["diff"].as_str().unwrap().rsplit_once("\n[").unwrap();
    let rest = site.run("getPullRequestDiff", next).unwrap();
    assert!(
        format!("{start}{}", rest["diff"].as_str().unwrap()).trim_end() == site.repo.diff(number)
    );

    site.github.on("GET */pulls/1").fail(406);
    let joined = site.run("getPullRequestDiff", json!({"pullNumber": number})).unwrap();
    assert_says(joined["diff"].as_str().unwrap(), "+++ b/f209\n@@ -0,0 +1 @@\n+x");
}

#[test]
fn a_failure_on_page_two_in_a_huge_log_is_found() {
    let site = Site::new();
    let noise = format!("{}\n", "compiling ".repeat(100)).repeat(20_000);
    let log =
        format!("{noise}assertion failed\n##[error]Exit code 1\n{}", "cleaning up\n".repeat(500));
    let mut jobs = vec![Job::passed("shard"); 105];
    jobs.push(Job::failed("test", &log));
    let run = site.repo.add_run("ci.yml", "main", &jobs);
    let text = site.text("getCiFailureContext", json!({"runId": run.id, "logLines": 10}));
    assert_says(&text, "\nassertion failed\n##[error]Exit code 1\n");
    assert_says(&text, "\"omittedLogLines\":20492");
    assert!(text.len() < 10_000);
    let paged = site.view(
        "getWorkflowJobLogs",
        json!({"jobId": run.jobs[105].id, "startLine": 20_001, "maxLines": 1}),
    );
    assert_fits(&paged, json!({"log": "assertion failed", "totalLines": 20_502}));
}

#[test]
fn a_log_that_cannot_be_had_does_not_hide_the_failure() {
    let site = Site::new();
    let run = site.repo.add_run("ci.yml", "main", &[Job::failed("test", "boom")]);
    site.github.on("GET */logs").fail(410);
    let found = site.view("getCiFailureContext", json!({"runId": run.id}));
    assert_fits(&found, json!({"failedJobs": [{"name": "test", "logError": "*"}]}));
}

#[test]
fn a_list_of_files_that_github_cut_short_says_so() {
    let site = Site::new();
    let names: Vec<_> = (0..301).map(|index| format!("f{index}")).collect();
    let files: Vec<_> = names.iter().map(|name| (name.as_str(), "x\n")).collect();
    site.repo.commit("big", "maintainer", "Grow", &files);
    assert_says(&site.text("getCommit", json!({"ref": "big"})), "only the first 300");
    assert_says(
        &site.text("compareCommits", json!({"base": "main", "head": "big"})),
        "only the first 300",
    );
    assert!(site.view("getCommit", json!({"ref": "main"})).get("notes").is_none());
}

#[test]
fn an_assignee_that_github_dropped_is_named() {
    let site = Site::new();
    let number = site.repo.open_issue("outsider", "Crash", "");
    let input = json!({"issueNumber": number, "assignees": ["maintainer", "stranger"]});
    let notes = site.view("addAssignees", input)["notes"].take();
    assert_eq!(notes, json!(["GitHub did not assign stranger. Check the login and its access."]));
}
