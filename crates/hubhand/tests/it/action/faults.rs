//! Faults at points that the sweep reaches only by chance.

use std::sync::Arc;
use std::time::Duration;

use crate::support::*;

#[test]
fn a_fetch_that_meets_a_server_error_is_tried_again() {
    let scene = scene();
    let job = scene.mention(issue(&scene), "@agent fix it").script(fix());
    scene.github.on("GET */info/refs").fail(502);
    job.run().ended("success");
}

#[test]
fn git_gets_a_new_token_when_the_apps_expires_just_before_the_push() {
    for times in [1, 2] {
        let scene = Arc::new(scene());
        let permissions = "contents:write issues:write pull-requests:write";
        let app = scene.github.app("helper", permissions, &[&scene.repo]);
        let job = scene.mention(issue(&scene), "@agent fix it").script(fix());
        let later = Arc::downgrade(&scene);
        scene.github.on("push *").times(times).before(move || {
            later.upgrade().unwrap().github.advance(Duration::from_mins(61));
        });
        job.input("app_id", &app.id.to_string())
            .input("app_private_key", &app.private_key)
            .run()
            .ended("success");
        assert_eq!(scene.repo.file("hubhand/issue-1", "greeting.txt").unwrap(), "Hello\n");
    }
}

#[test]
fn a_first_comment_that_was_stored_but_never_confirmed_is_not_posted_again() {
    let scene = scene();
    let issue = issue(&scene);
    let job = scene.mention(issue, "@agent fix it").script(fix());
    scene.github.on("POST */issues/1/comments").store_then_fail(502);
    scene.github.on("GET */issues/1/comments").fail(400);
    job.run().ended("success");
    assert_has(&sticky(&scene, issue), &["hubhand-status: success"]);
}

#[test]
fn a_result_that_could_not_be_posted_is_left_for_the_next_step() {
    let scene = scene();
    let issue = issue(&scene);
    let job = scene.mention(issue, "@agent fix it").script(fix());
    scene.github.on("PATCH */issues/comments/*").containing("hubhand-status: success").fail(400);
    let run = job.run().ended("failed");
    let next_step =
        run.job.command().args(["action", "--after-kill", run.output("run_folder")]).status();
    assert!(next_step.unwrap().success());
    assert_has(&sticky(&scene, issue), &["Fixed the spelling.", "/pull/2"]);
}
