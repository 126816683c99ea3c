//! Paging and search.

use hubhand_github::Token;
use hubhand_testkit::github::{Alert, Job};
use serde_json::json;

use crate::harness::{Site, assert_fits, assert_says};

#[test]
fn the_next_page_is_githubs_even_when_pull_requests_are_dropped() {
    let site = Site::new();
    for _ in 0..6 {
        site.repo.open_issue("maintainer", "Crash", "It fails");
    }
    site.open_pull("maintainer", "one");
    site.open_pull("maintainer", "two");
    let page = site.view("listIssues", json!({"perPage": 2, "maxPages": 3}));
    assert_fits(
        &page,
        json!({"items": [{}, {}, {}, {}], "page": 1, "hasMore": true, "nextPage": 4}),
    );
    let last = site.view("listIssues", json!({"perPage": 2, "page": 4}));
    assert!(last["hasMore"] == false && last.get("nextPage").is_none());
}

#[test]
fn long_conversations_page_honestly_and_give_their_latest_comments() {
    let site = Site::new();
    let number = site.repo.open_issue("maintainer", "Crash", "It fails");
    for index in 1..=102 {
        site.repo.comment(number, "maintainer", &index.to_string());
    }
    let page = site.view("listIssueComments", json!({"issueNumber": number, "perPage": 500}));
    assert_fits(&page, json!({"perPage": 100, "hasMore": true, "nextPage": 2}));
    let latest = json!({"comments": [{"body": "100"}, {"body": "101"}, {"body": "102"}], "commentsHasMore": true});
    assert_fits(
        &site.view("getIssueContext", json!({"issueNumber": number, "maxComments": 3})),
        latest,
    );
}

#[test]
fn dependabot_alerts_page_by_cursor() {
    let mut site = Site::new();
    site.use_token(Token::fixed(site.github.personal_token("maintainer")));
    for package in ["left", "right"] {
        site.repo.add_alert(Alert::Dependency {
            ecosystem: "npm".into(),
            package: package.into(),
            severity: "low".into(),
        });
    }
    let first = site.view("listDependabotAlerts", json!({"perPage": 1}));
    let second =
        site.view("listDependabotAlerts", json!({"perPage": 1, "after": first["nextCursor"]}));
    assert!(first["hasMore"] == true && second["hasMore"] == false);
    assert_ne!(first["items"][0]["package"], second["items"][0]["package"]);
}

#[test]
fn a_commits_failed_runs_are_found_by_its_sha() {
    let site = Site::new();
    let run = site.repo.add_run("ci.yml", "main", &[Job::failed("test", "boom")]);
    site.repo.commit("main", "maintainer", "Next", &[("NEWS", "new\n")]);
    site.repo.add_run("ci.yml", "main", &[Job::failed("test", "other")]);
    for name in [&run.sha[..], &run.sha[..8]] {
        let found = site.view("getCiFailureContext", json!({"ref": name}));
        assert_fits(
            &found,
            json!({"recentFailedRuns": [{"id": run.id}], "latestFailure": {"jobs": [{"log": "boom"}]}}),
        );
    }
}

#[test]
fn search_stays_in_the_given_repositories() {
    let mut site = Site::new();
    let secret = site.github.repo("other/secret", &[("key.rs", "fn two() {}\n")]);
    secret.notify("maintainer", secret.open_issue("maintainer", "Crash", "Private"), "mention");
    site.repo.open_issue("maintainer", "Crash", "Public");
    site.use_token(Token::fixed(site.github.personal_token("maintainer")));
    assert_eq!(site.view("searchIssues", json!({"query": "Crash is:issue"}))["totalCount"], 2);

    let only_widgets = json!({"totalCount": 1, "items": [{"repository": "acme/widgets"}]});
    for scope in ["acme/widgets", "ACME/*"] {
        site.client = site.client.searching_only(&[scope.into()]);
        assert_fits(
            &site.view("searchIssues", json!({"query": "Crash is:issue"})),
            only_widgets.clone(),
        );
        assert_fits(
            &site.view("searchCode", json!({"query": "two repo:acme/widgets"})),
            only_widgets.clone(),
        );
        for query in ["two repo:other/secret", "two (ORG:other)", "two user:\"other\""] {
            assert_says(&site.error("searchCode", json!({"query": query})), "Search is confined");
        }
        assert_eq!(site.view("listNotifications", json!({}))["items"], json!([]));
    }
    let stray = json!({"total_count": 9, "items": [{"repository": {"full_name": "other/secret"}}]});
    site.github.on("GET /search/code").reply(200, &[], stray);
    assert_fits(
        &site.view("searchCode", json!({"query": "two"})),
        json!({"totalCount": 0, "items": []}),
    );
}
