//! Addresses, retries, rate limits and errors.

use std::time::Duration;

use hubhand_github::ops::{AddIssueComment, GetRepository, GetThread, UpdateIssueComment};
use hubhand_github::{Endpoints, Error, Login, Patience, Read, Token, Write};
use hubhand_testkit::github::{GitHub, Job};
use serde_json::json;

use crate::harness::{Site, assert_says, widgets};

fn comment(site: &Site) -> AddIssueComment {
    AddIssueComment::new(
        widgets(),
        site.repo.open_issue("maintainer", "Crash", "It fails"),
        "Seen".into(),
    )
}

#[test]
fn one_enterprise_address_implies_the_others() {
    let all = |api, graphql, server| {
        let it = Endpoints::new(api, graphql, server).unwrap();
        format!("{} {} {}", it.api(), it.graphql(), it.server())
    };
    let public = "https://api.github.com https://api.github.com/graphql https://github.com";
    assert_eq!(all(None, None, None), public);
    assert_eq!(all(None, None, Some("https://github.com/")), public);
    let own = "https://git.test/api/v3 https://git.test/api/graphql https://git.test";
    assert_eq!(all(Some("https://git.test/api/v3/"), None, None), own);
    assert_eq!(all(None, Some("https://git.test/api/graphql"), None), own);
    assert_eq!(all(None, None, Some("https://git.test")), own);
    let error =
        Endpoints::new(Some("https://me:hunter2@git.test"), None, None).unwrap_err().to_string();
    assert!(error.contains("GITHUB_API_URL") && !error.contains("hunter2"));
}

#[test]
fn an_enterprise_host_is_served_on_three_addresses_and_may_lack_a_field() {
    let site = Site::on(GitHub::start_enterprise());
    let number = site.open_pull("maintainer", "fix");
    site.github.remove_graphql_field("PullRequest", "autoMergeRequest");
    site.github.remove_graphql_field("IssueComment", "fullDatabaseId");
    let id = site.repo.comment(number, "maintainer", "Hello");
    assert_eq!(site.read(GetThread::new(widgets(), number)).unwrap().comments[0].id, id);
    assert_says(&site.client.take_notes().join(" "), "no `autoMergeRequest`");
    assert_eq!(
        site.read(GetRepository::new(widgets())).unwrap().url,
        site.client.endpoints().web(&widgets())
    );

    site.github.remove_graphql_field("PullRequest", "closingIssuesReferences");
    let context = site
        .view("getPullRequestContext", json!({"pullNumber": number, "includeLinkedIssues": true}));
    assert_says(&context["notes"].to_string(), "Linked issues are left out");
}

#[test]
fn arguments_stay_text_in_a_path() {
    let site = Site::new();
    site.run("getFileContent", json!({"path": "a?ref=x#y/%2e%2e/b\\c"})).unwrap_err();
    site.run("deleteLabel", json!({"name": "../../other"})).unwrap_err();
    site.run("deleteLabel", json!({"name": ".\n."})).unwrap_err();
    assert_eq!(
        site.requests(),
        [
            "GET /repos/acme/widgets/contents/a%3Fref%3Dx%23y/%252e%252e/b%5Cc",
            "DELETE /repos/acme/widgets/labels/..%2F..%2Fother",
            "DELETE /repos/acme/widgets/labels/.%0A.",
        ]
    );
    site.github.clear_requests();
    for (tool, input) in [
        ("deleteLabel", json!({"name": ".."})),
        ("deleteLabel", json!({"name": ""})),
        ("deleteBranch", json!({"branch": "../tags/v1"})),
        ("getFileContent", json!({"path": "../../secret/contents/key"})),
    ] {
        assert!(matches!(site.run(tool, input), Err(Error::Input { .. })));
    }
    assert!(site.requests().is_empty());
}

#[test]
fn the_token_follows_no_redirect_or_link_to_another_origin() {
    let (site, elsewhere) = (Site::new(), GitHub::start());
    let away = format!("{}/repos/acme/widgets", elsewhere.api_url());
    site.github.on("GET /repos/acme/widgets").reply(301, &[("location", &away)], json!({}));
    site.read(GetRepository::new(widgets())).unwrap_err();
    assert_eq!(elsewhere.requests().iter().map(|it| it.token.clone()).collect::<Vec<_>>(), [None]);

    elsewhere.clear_requests();
    site.github.on_write().reply(307, &[("location", &away)], json!({}));
    assert_says(&site.send(&comment(&site)).unwrap_err().to_string(), "redirected away");
    let link = format!("<{away}>; rel=\"next\"");
    site.github.on("GET */pulls").reply(200, &[("link", &link)], json!([]));
    site.run("listPullRequests", json!({"maxPages": 3})).unwrap();
    assert!(elsewhere.requests().is_empty());

    let run = site.repo.add_run("ci.yml", "main", &[Job::failed("test", "boom")]);
    site.run("getWorkflowJobLogs", json!({"jobId": run.jobs[0].id})).unwrap();
    assert_eq!(site.github.requests().last().unwrap().token, None);
}

#[test]
fn a_move_is_followed_on_the_same_origin_unless_the_client_is_confined() {
    let mut site = Site::new();
    site.github.on("GET /repos/acme/old").always().reply(
        301,
        &[("location", "/repos/acme/widgets")],
        json!({}),
    );
    assert_eq!(
        site.read(GetRepository::new("acme/old".parse().unwrap())).unwrap().full_name,
        widgets()
    );
    site.client = site.client.searching_only(&["acme/old".into()]);
    assert_says(&site.error("getRepository", json!({"repo": "old"})), "has moved");
}

#[test]
fn reads_are_retried_three_times() {
    let site = Site::new();
    site.github.on("GET *").times(3).fail(502);
    site.read(GetRepository::new(widgets())).unwrap();
    site.github.on("POST /graphql").store_then_hang_up();
    assert!(site.wait(site.client.viewer()).unwrap().is_bot());
    site.github.clear_requests();
    site.github.on("GET *").always().fail(503);
    assert!(matches!(site.read(GetRepository::new(widgets())), Err(Error::Unavailable { .. })));
    assert_eq!(site.requests().len(), 4);
}

#[test]
fn a_secondary_limit_is_waited_out_for_a_minute_and_then_longer() {
    let mut site = Site::new();
    let write = comment(&site);
    for (seconds, tries) in [(59, 1), (60, 2), (179, 2), (180, 3)] {
        site.client = site.client.with_patience(Patience { seconds, ..Patience::instant() });
        site.github.clear_faults();
        site.github.clear_requests();
        site.github.on_write().times(2).secondary_limit(None);
        let outcome = site.send(&write);
        assert_eq!(site.github.writes().len(), tries, "with {seconds} s");
        assert_eq!(matches!(outcome, Err(Error::RateLimited { .. })), tries < 3);
    }
    assert_eq!(site.repo.comments(1).len(), 1);
}

#[test]
fn progress_edits_yield_while_a_limit_lasts() {
    let site = Site::new();
    let first = site.send(&comment(&site)).unwrap();
    let progress = site.client.with_patience(Patience::default()).impatient();
    let edit = UpdateIssueComment::new(widgets(), first.id, "Working".into());
    site.github.clear_requests();
    site.github.on_write().secondary_limit(Some(3600));
    for _ in 0..2 {
        assert!(matches!(site.wait(edit.send(&progress)), Err(Error::RateLimited { .. })));
    }
    assert_eq!(site.github.writes().len(), 1);
}

#[test]
fn writes_go_one_at_a_time() {
    let site = Site::new();
    let slow = comment(&site);
    let quick = AddIssueComment { body: "Second".into(), ..slow.clone() };
    site.github.on_write().delay(Duration::from_millis(50));
    site.wait(async { futures::try_join!(slow.send(&site.client), quick.send(&site.client)) })
        .unwrap();
    assert_eq!(
        site.repo.comments(1).iter().map(|it| &it.body).collect::<Vec<_>>(),
        ["Seen", "Second"]
    );
}

#[test]
fn a_spent_quota_says_when_to_come_back() {
    let site = Site::new();
    let reset = (site.github.now().as_second() + 3000).to_string();
    let headers = [
        ("x-ratelimit-remaining", "0"),
        ("x-ratelimit-limit", "1000"),
        ("x-ratelimit-reset", &reset),
    ];
    site.github.on("GET *").reply(403, &headers, json!({"message": "API rate limit exceeded"}));
    let error = site.wait(GetRepository::new(widgets()).read(&site.client)).unwrap_err();
    assert!(matches!(error, Error::RateLimited { seconds: 2000.., .. }), "{error}");
    assert_says(&error.to_string(), "0 of 1000 core requests");

    site.github.on("POST /graphql").reply(
        200,
        &[],
        json!({"errors": [{"type": "RATE_LIMITED", "message": "Slow"}]}),
    );
    site.wait(site.client.viewer()).unwrap();
}

#[test]
fn errors_name_the_cause_and_the_fix() {
    let mut site = Site::new();
    let write = comment(&site);
    assert_says(&site.error("getIssue", json!({"issueNumber": 99})), "unable to see it");
    assert_says(
        &site.error("createLabel", json!({"name": "bug", "color": "ffffff"})),
        "name is already_exists",
    );
    assert_says(&site.error("listGists", json!({})), "a user's own token with `gists: read`");
    assert_says(&site.error("listDiscussions", json!({"category": "Nope"})), "General, Ideas");
    site.use_token(Token::fixed(site.repo.actions_token_with("issues:read")));
    site.github.clear_requests();
    let error = site.send(&write).unwrap_err();
    assert_eq!((error.code(), site.requests().len()), ("FORBIDDEN", 1));
    assert_says(&error.to_string(), "The token needs `issues: write`.");
    for (token, code) in
        [("wrong-token", "UNAUTHORIZED"), (" \n", "TOKEN_REQUIRED"), ("a\nb", "TOKEN_REQUIRED")]
    {
        site.use_token(Token::fixed(token));
        assert_eq!(site.send(&write).unwrap_err().code(), code);
    }
}

#[test]
fn a_bots_spellings_are_equal_but_a_person_does_not_pass_for_it() {
    let (bot, bare) = (Login::new("Helper[BOT]"), Login::new("helper"));
    assert_eq!(bot, bare);
    assert_eq!(std::collections::HashSet::from([bot.clone(), bare.clone()]).len(), 1);
    assert!(bot.wrote(Some(&"helper[bot]".into())));
    assert!(!bot.wrote(Some(&bare)) && !bot.wrote(None));
}
