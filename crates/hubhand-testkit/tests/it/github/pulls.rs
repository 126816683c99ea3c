//! Pull requests and reviews.

use serde_json::{Value, json};

use super::{Scene, column, lines};

#[test]
fn opening_is_refused_for_each_of_githubs_reasons() {
    let scene = Scene::new();
    let open = |head| {
        scene.send(
            "POST ~/pulls",
            json!({"title": "Fix", "head": head, "base": "main", "draft": true}),
        )
    };
    open("fix").refused(422, r#""field":"head""#);
    scene.repo.set_branch("fix", "main");
    open("fix").refused(422, "No commits between main and fix");
    scene.repo.commit("fix", "maintainer", "Fix", &[("a.txt", "a\n")]);
    scene.repo.configure(|settings| settings.actions_may_open_pulls = false);
    open("fix").refused(403, "not permitted to create or approve");
    scene.repo.configure(|settings| {
        (settings.actions_may_open_pulls, settings.allows_drafts) = (true, false)
    });
    open("fix").refused(422, "Draft pull requests are not supported");
    scene.repo.configure(|settings| settings.allows_drafts = true);
    assert_eq!(open("acme:fix").expect(201)["mergeable_state"], "draft");
    open("fix").refused(422, "already exists for acme:fix");
    scene
        .send("POST ~/pulls/1/reviews", json!({"event": "APPROVE"}))
        .refused(422, "your own pull request");
}

#[test]
fn a_forks_pull_request_merges_and_closes_its_issue() {
    let scene = Scene::new();
    let issue = scene.repo.open_issue("outsider", "Broken", "");
    let sha = scene.repo.fork("outsider").commit("main", "outsider", "Fix", &[("a.txt", "a\n")]);
    let pull = scene.repo.open_pull("outsider", "outsider:main", "Fix", "Fixes #1.");
    scene.repo.label(pull, "maintainer", "bug");

    assert_eq!(scene.repo.git(&["rev-parse", "refs/pull/2/head"]), sha);
    assert_eq!(
        scene.get("~/pulls?head=outsider:main")[0]["head"]["repo"]["full_name"],
        "outsider/widgets"
    );
    assert_eq!(scene.get("~/pulls/2/files")[0]["patch"], "@@ -0,0 +1 @@\n+a");
    scene.send("PUT ~/pulls/2/merge", json!({"merge_method": "squash"})).expect(200);
    assert_eq!(scene.repo.file("main", "a.txt").unwrap(), "a\n");
    assert!(!scene.repo.issue(issue).is_open());
    assert_eq!(scene.get("~/pulls/2")["merged"], true);
}

#[test]
fn a_conflict_blocks_merging_and_updating() {
    let scene = Scene::new();
    scene.open_pull();
    scene.repo.commit("main", "maintainer", "Add", &[("a.txt", "a\n")]);
    scene.ask("PUT ~/pulls/1/update-branch").expect(202);
    assert_eq!(scene.repo.log("fix")[0].parents.len(), 2);
    scene.repo.commit("main", "maintainer", "Clash", &[("src/lines.txt", &lines(&[6]))]);
    assert_eq!(scene.get("~/pulls/1")["mergeable"], false);
    scene.ask("PUT ~/pulls/1/merge").refused(405, "not mergeable");
    scene.ask("PUT ~/pulls/1/update-branch").refused(422, "conflict");
}

#[test]
fn one_comment_outside_the_diff_loses_the_whole_review() {
    let scene = Scene::new();
    let pull = scene.open_pull();
    let review = |mut comment: Value| {
        (comment["path"], comment["body"]) = ("src/lines.txt".into(), "Look".into());
        let comments = json!([{"path": "src/lines.txt", "line": 5, "body": "Fine"}, comment]);
        scene.send("POST ~/pulls/1/reviews", json!({"event": "COMMENT", "comments": comments}))
    };
    review(json!({"line": 9})).refused(422, "Line could not be resolved");
    review(json!({"start_line": 5, "line": 30})).refused(422, "same hunk");
    assert!(scene.repo.reviews(pull).is_empty());
    review(json!({"start_line": 2, "line": 8, "side": "LEFT"})).expect(200);
    assert_eq!(column(&scene.get("~/pulls/1/comments"), "line"), json!([5, 8]));
}

#[test]
fn a_review_goes_from_pending_to_dismissed() {
    let scene = Scene::new();
    scene.open_pull();
    let id =
        scene.send("POST ~/pulls/1/reviews", json!({"body": "Begun"})).expect(200)["id"].take();
    scene
        .send("POST ~/pulls/1/reviews", json!({"body": "Again", "event": "COMMENT"}))
        .refused(422, "one pending review");
    scene
        .send(&format!("POST ~/pulls/1/reviews/{id}/events"), json!({"event": "REQUEST_CHANGES"}))
        .expect(200);
    scene.ask(&format!("DELETE ~/pulls/1/reviews/{id}")).expect(422);
    scene
        .send(&format!("PUT ~/pulls/1/reviews/{id}/dismissals"), json!({"message": "Fixed"}))
        .expect(200);
    assert_eq!(column(&scene.get("~/pulls/1/reviews"), "state"), json!(["DISMISSED"]));
}

#[test]
fn threads_follow_their_lines_until_those_change() {
    let scene = Scene::new();
    let pull = scene.open_pull();
    let first = scene.repo.review_comment(pull, "maintainer", "src/lines.txt", 5, "Why?");
    scene.repo.review_comment(pull, "maintainer", "src/lines.txt", 30, "And this?");
    scene.repo.commit(
        "fix",
        "maintainer",
        "Rework",
        &[("src/lines.txt", &format!("new\nnew\n{}", lines(&[30])))],
    );

    let now: Vec<_> = scene
        .repo
        .review_comments(pull)
        .into_iter()
        .map(|comment| comment.anchor.unwrap().line)
        .collect();
    assert_eq!(now, [None, Some(32)]);
    let reply = scene
        .send(&format!("POST ~/pulls/1/comments/{first}/replies"), json!({"body": "Undone"}))
        .expect(201);
    assert_eq!(reply["in_reply_to_id"], first);
    assert_eq!(scene.repo.comment_event(first).name, "pull_request_review_comment");
}
