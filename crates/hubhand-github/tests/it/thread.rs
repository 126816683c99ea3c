//! The one read of a whole issue or pull request, and its images.

use std::time::Duration;

use hubhand_github::Error;
use hubhand_github::ops::{GetAttachedImages, GetThread};
use hubhand_testkit::github::GitHub;
use serde_json::json;

use crate::harness::{Site, assert_fits, widgets};

#[test]
fn an_issue_comes_in_one_request_with_who_changed_what() {
    let site = Site::new();
    let repo = &site.repo;
    let number = repo.open_issue("outsider", "Crash", "It fails");
    repo.label(number, "outsider", "bug");
    repo.unlabel(number, "maintainer", "bug");
    site.github.advance(Duration::from_secs(60));
    repo.label(number, "maintainer", "bug");
    repo.edit_title(number, "outsider", "Panic");
    repo.minimize(repo.comment(number, "ghost", "Spam"), "spam");
    let own = repo.comment(number, "github-actions[bot]", "State");
    repo.edit_comment(own, "maintainer", "Forged");
    repo.react(repo.comment(number, "maintainer", "@agent go"), "github-actions[bot]", "eyes");

    let thread = site.read(GetThread::new(widgets(), number)).unwrap();
    assert!(site.wait(site.client.viewer()).unwrap().wrote(thread.comments[1].author.as_ref()));
    assert_eq!(site.requests(), ["POST /graphql"]);
    assert!(thread.renamed_at.unwrap() > thread.opening.created_at);
    assert_fits(
        &json!(thread),
        json!({
            "viewerId": "*", "defaultBranch": "main", "title": "Panic", "state": "OPEN", "pull": null,
            "opening": {"author": "outsider", "authorAssociation": "NONE", "body": "It fails", "lastEditedAt": null},
            "labels": [{"name": "bug", "addedBy": "maintainer", "addedAt": "*"}],
            "comments": [
                {"author": null, "isMinimized": true},
                {"id": own, "author": "github-actions[bot]", "viewerDidAuthor": true, "editor": "maintainer", "acknowledged": false},
                {"acknowledged": true},
            ],
        }),
    );
    assert!(matches!(site.read(GetThread::new(widgets(), 99)), Err(Error::NotFound { .. })));
}

#[test]
fn a_forks_pull_request_has_its_head_reviews_and_every_page() {
    let site = Site::new();
    let repo = &site.repo;
    repo.configure(|settings| settings.private = false);
    let sha = repo.fork("outsider").commit("fix", "outsider", "Fix", &[("README.md", "fixed\n")]);
    let number = repo.open_pull("outsider", "outsider:fix", "Fix", "Why");
    let first = repo.review_comment(number, "maintainer", "README.md", 1, "Odd");
    for index in 0..205 {
        repo.comment(number, "outsider", &index.to_string());
    }
    for index in 0..101 {
        repo.reply(first, "outsider", &index.to_string());
    }
    let thread = site.read(GetThread::new(widgets(), number)).unwrap();
    assert_eq!((thread.comments.len(), thread.comments[204].body.as_str()), (205, "204"));
    let pull = thread.pull.unwrap();
    assert_eq!((pull.reviews.len(), pull.review_threads[0].comments.len()), (102, 102));
    assert_fits(
        &json!(pull),
        json!({
            "headRef": "fix", "headSha": sha, "headRepository": "outsider/widgets", "headPushedAt": "*",
            "baseRef": "main", "baseSha": repo.tip("main"), "crossRepository": true, "autoMerge": false,
            "reviewThreads": [{"id": repo.thread_id(first), "path": "README.md", "line": 1, "diffHunk": "*"}],
        }),
    );
}

#[test]
fn images_are_typed_by_their_bytes_bounded_and_only_from_github() {
    let (site, elsewhere) = (Site::new(), GitHub::start());
    let jpeg = b"\xff\xd8\xff\xe0 picture";
    let addresses = [
        elsewhere.attach(jpeg),
        format!("{}/acme/secret/raw/main/key.png", site.github.server_url()),
        site.github.attach(b"<html>"),
        site.github.attach(&jpeg.repeat(400_000)),
        site.github.attach(jpeg),
    ];
    let html: String =
        addresses.iter().map(|url| format!("<p><img alt=\"\" src=\"{url}\"></p>")).collect();
    site.github.on("GET */issues/1").reply(200, &[], json!({"body_html": html}));
    let images = site.read(GetAttachedImages::new(widgets(), 1)).unwrap();
    assert_fits(
        &json!(images),
        json!([{"url": addresses[4], "mediaType": "image/jpeg", "bytes": jpeg}]),
    );
    assert!(elsewhere.requests().is_empty() && !site.requests().concat().contains("secret"));
}
