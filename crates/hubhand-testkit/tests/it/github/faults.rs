//! Injected faults, callbacks and the log.

use serde_json::json;

use super::Scene;

#[test]
fn a_fault_hits_only_the_chosen_requests() {
    let scene = Scene::new();
    scene.github.on("POST */issues").nth(2).times(2).secondary_limit(Some(7));
    let open = || scene.send("POST ~/issues", json!({"title": "Broken"}));
    let answers = [open(), open(), open(), open()];
    assert_eq!(answers.each_ref().map(|answer| answer.status), [201, 403, 403, 201]);
    assert_eq!(answers[1].headers["retry-after"], "7");
    assert_eq!((scene.repo.issues().len(), scene.github.writes().len()), (2, 4));
}

#[test]
fn a_lost_reply_leaves_its_write_behind() {
    let scene = Scene::new();
    scene.github.on_write().containing("First").store_then_fail(502);
    scene.github.on_write().containing("Second").store_then_hang_up();
    scene.send("POST ~/issues", json!({"title": "First"})).expect(502);
    let url = scene.github.api_url() + "/repos/acme/widgets/issues";
    assert!(scene.try_send("POST", &url, &json!({"title": "Second"})).is_err());
    assert_eq!(scene.repo.issues().len(), 2);
    assert!(scene.github.requests().iter().all(|exchange| exchange.injected));
}

#[test]
fn a_callback_can_change_the_world_under_a_request() {
    let scene = Scene::new();
    let comment = scene.repo.comment(
        scene.repo.open_issue("outsider", "Broken", ""),
        "github-actions[bot]",
        "Working",
    );
    let repo = scene.repo.clone();
    scene.github.on("PATCH *").before(move || repo.delete_comment(comment));
    scene.send(&format!("PATCH ~/issues/comments/{comment}"), json!({"body": "Done"})).expect(404);
}

#[test]
fn a_frozen_index_misses_new_issues() {
    let scene = Scene::new();
    scene.repo.open_issue("outsider", "Flaky parser test", "");
    scene.github.freeze_search();
    scene.repo.open_issue("outsider", "Flaky parser again", "");
    scene.repo.open_issue("outsider", "Other", "flaky parser");
    let hits = || {
        scene
            .get(r#"/search/issues?q=repo:acme/widgets is:open -label:bug in:title "flaky parser""#)
            ["total_count"]
            .take()
    };
    assert_eq!(hits(), 1);
    scene.github.thaw_search();
    assert_eq!(hits(), 2);
}
