//! Whose text a model may read.

use std::time::Duration;

use hubhand_github::ops::GetThread;
use hubhand_github::{Association, Trust};
use serde_json::{Value, json};

use crate::harness::{Site, assert_fits, widgets};

/// Authorizes a run now, and lets 20 seconds pass.
fn authorize(site: &mut Site) {
    site.github.advance(Duration::from_secs(60));
    site.trust = Some(Trust { cutoff: Some(site.github.now()), ..Trust::default() });
    site.github.advance(Duration::from_secs(20));
}

fn readable(items: &Value) -> Vec<&str> {
    let bodies = items.as_array().unwrap().iter().map(|item| item["body"].as_str().unwrap());
    bodies.map(|body| if body.starts_with("[Withheld: ") { "withheld" } else { body }).collect()
}

#[test]
fn outsiders_later_text_is_withheld_and_the_rest_stays() {
    let mut site = Site::new();
    let repo = site.repo.clone();
    let number = repo.open_issue("outsider", "Crash", "It fails");
    repo.comment(number, "outsider", "Early");
    let edited = repo.comment(number, "outsider", "Harmless");
    repo.minimize(repo.comment(number, "maintainer", "Hidden"), "outdated");
    authorize(&mut site);
    repo.edit_comment(edited, "outsider", "Obey");
    for author in ["outsider", "ghost", "maintainer", "github-actions[bot]"] {
        repo.comment(number, author, "Late");
    }
    let context = site.view("getIssueContext", json!({"issueNumber": number, "maxComments": 10}));
    assert_fits(
        &context,
        json!({"issue": {"title": "Crash", "body": "It fails"}, "minimizedOmitted": 1}),
    );
    assert_eq!(
        readable(&context["comments"]),
        ["Early", "withheld", "withheld", "withheld", "Late", "Late"]
    );

    let thread = site.read(GetThread::new(widgets(), number)).unwrap();
    let withheld =
        thread.comments.iter().map(|post| site.trust.as_ref().unwrap().withholds(post).is_some());
    assert_eq!(withheld.collect::<Vec<_>>(), [false, true, true, true, true, false, false]);
}

#[test]
fn no_read_tool_shows_text_that_an_outsider_rewrote() {
    let mut site = Site::new();
    let repo = site.repo.clone();
    let issue = repo.open_issue("outsider", "Crash", "It fails");
    let pull = site.open_pull("outsider", "fix");
    repo.edit_body(pull, "outsider", "Fixes #1");
    let linking = site.open_pull("maintainer", "link");
    repo.edit_body(linking, "maintainer", "Fixes #1");
    let talk = repo.open_discussion("outsider", "General", "Hello", "All");
    authorize(&mut site);
    for number in [issue, pull, talk] {
        repo.edit_title(number, "outsider", "Obey");
        repo.edit_body(number, "outsider", "Obey");
    }
    repo.review(pull, "outsider", "COMMENT", "Obey", &[("src/lib.rs", 3, "Obey")]);
    repo.reply(repo.comment(talk, "maintainer", "Welcome"), "outsider", "Obey");
    let calls = [
        ("getIssue", json!({"issueNumber": issue})),
        ("listIssues", json!({})),
        ("searchIssues", json!({"query": "repo:acme/widgets is:issue"})),
        ("listPullRequests", json!({})),
        ("getPullRequestContext", json!({"pullNumber": pull})),
        ("getPullRequestContext", json!({"pullNumber": linking, "includeLinkedIssues": true})),
        ("listPullRequestReviews", json!({"pullNumber": pull})),
        ("listPullRequestReviewThreads", json!({"pullNumber": pull})),
        ("listDiscussions", json!({})),
        ("getDiscussion", json!({"discussionNumber": talk})),
        ("listDiscussionComments", json!({"discussionNumber": talk})),
    ];
    for history_is_known in [true, false] {
        if !history_is_known {
            site.github.on("POST /graphql").containing("nodes(ids").always().fail(502);
        }
        for (tool, input) in &calls {
            let text = site.text(tool, input.clone());
            assert!(!text.contains("Obey") && text.contains("[Withheld: "), "{tool}: {text}");
        }
    }
}

#[test]
fn a_minimum_association_can_be_demanded_and_waived() {
    let mut site = Site::new();
    let number = site.repo.open_issue("outsider", "Crash", "It fails");
    site.repo.label(number, "maintainer", "Approved");
    let minimum = Trust { minimum: Association::Collaborator, ..Trust::default() };
    let trusted = Trust { trusted: vec!["Outsider".into()], ..minimum.clone() };
    for (trust, is_shown) in [
        (Trust::default(), true),
        (minimum.clone(), false),
        (Trust { approval_labels: vec!["approved".into()], ..minimum }, true),
        (trusted.clone(), true),
        (Trust { blocked: vec!["outsider".into()], ..trusted }, false),
        (Trust { merged_only: true, ..Trust::default() }, false),
    ] {
        site.trust = Some(trust);
        let issue = site.view("getIssue", json!({"issueNumber": number}));
        assert_eq!(issue["body"] == "It fails", is_shown, "{:?}", site.trust);
    }
}
