//! Who may start a run.

use hubhand_testkit::github::{Job as CiJob, Role};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::json;

use crate::support::*;

fn mention_by<'a>(scene: &'a Scene, number: u64, login: &str) -> Job<'a> {
    scene.job(&scene.repo.comment_event(scene.repo.comment(number, login, "@agent look")))
}

#[test]
fn an_outsider_is_told_once_and_the_last_result_stays() {
    let scene = scene();
    let issue = issue(&scene);
    scene.mention(issue, "@agent look").script([Step::say("All is well.")]).run().ended("success");
    for _ in 0..2 {
        assert_has(
            mention_by(&scene, issue, "outsider").run().ended("refused").error(),
            &["`outsider` needs the `write` role"],
        );
    }
    let comments = our_comments(&scene, issue);
    assert_eq!(comments.len(), 2);
    assert_has(&comments[0], &["All is well."]);
    assert_has(&comments[1], &["⛔ **Not authorized.**"]);
}

#[test]
fn a_role_includes_those_above_it() {
    let scene = scene();
    let issue = issue(&scene);
    scene.repo.grant("triager", Role::Triage);
    scene.repo.grant("writer", Role::Write);
    mention_by(&scene, issue, "triager").run().ended("refused");
    mention_by(&scene, issue, "writer")
        .input("allowed_permissions", "Admin")
        .run()
        .ended("refused");
    scene.github.advance(std::time::Duration::from_secs(600));
    mention_by(&scene, issue, "triager")
        .input("allowed_permissions", "triage")
        .script([Step::say("Seen.")])
        .run()
        .ended("success");
    mention_by(&scene, issue, "maintainer")
        .input("allowed_permissions", "write")
        .script([Step::say("Seen.")])
        .run()
        .ended("success");
}

#[test]
fn a_failed_lookup_refuses_without_a_crash() {
    let scene = scene();
    let issue = issue(&scene);
    for status in [404, 403] {
        scene.github.on("GET */permission").fail(status);
        scene.mention(issue, "@agent look").run().ended("refused");
    }
}

#[test]
fn a_bot_needs_its_name_listed_and_gets_only_so_many_runs() {
    let scene = scene();
    let issue = issue(&scene);
    assert_has(
        mention_by(&scene, issue, "echo[bot]").run().ended("refused").error(),
        &["allowed_bots"],
    );
    assert!(scene.github.requests().is_empty(), "a bot gets no reply that it could answer");

    let listed = || mention_by(&scene, issue, "echo[bot]").input("allowed_bots", "Echo");
    for _ in 0..5 {
        listed().script([Step::say("Seen.")]).run().ended("success");
    }
    assert_has(&listed().run().ended("skipped").log, &["5 runs here in a row"]);
    scene.mention(issue, "@agent look").script([Step::say("Seen.")]).run().ended("success");
    listed().script([Step::say("Seen.")]).run().ended("success");
}

#[test]
fn a_person_named_like_a_listed_bot_gains_nothing() {
    let scene = scene();
    let issue = issue(&scene);
    assert_has(
        mention_by(&scene, issue, "echo")
            .input("allowed_bots", "echo[bot]")
            .run()
            .ended("refused")
            .error(),
        &["needs the `write` role"],
    );
}

#[test]
fn the_person_behind_an_upstream_run_is_checked_too() {
    let scene = scene();
    scene.repo.fork("outsider").commit("patch", "outsider", "Change", &[("x", "1")]);
    let job = |branch, actor: &str| {
        let run = scene.repo.add_run("ci.yml", branch, &[CiJob::failed("test", "error")]);
        let mut event = scene.repo.run_event(run.id);
        event.payload["sender"] = json!({ "login": "maintainer", "type": "User" });
        event.payload["workflow_run"]["actor"] = json!({ "login": actor, "type": "User" });
        scene.job(&event).input("prompt", "look at the failure")
    };
    assert_has(job("outsider:patch", "maintainer").run().ended("refused").error(), &["fork"]);
    assert_has(job("main", "outsider").run().ended("refused").error(), &["`outsider` needs"]);
    job("main", "maintainer").script([Step::say("Seen.")]).run().ended("success");
}

#[test]
fn a_forks_pull_request_is_refused_and_its_own_events_are_skipped_with_the_remedy() {
    let scene = scene();
    scene.repo.fork("outsider").commit("main", "outsider", "Change", &[("x", "1")]);
    let pull = scene.repo.open_pull("outsider", "outsider:main", "Change", "");
    assert_has(
        scene.mention(pull, "@agent fix it").run().ended("refused").error(),
        &["fork_allow_label"],
    );

    let inline = scene.repo.comment_event(scene.repo.review_comment(
        pull,
        "maintainer",
        "x",
        1,
        "@agent fix it",
    ));
    assert_has(
        &scene.job(&inline).env("ANTHROPIC_API_KEY", "").run().ended("skipped").log,
        &["no secrets", "conversation"],
    );
}

#[test]
fn odd_identities_and_attachments_stop_nothing() {
    const JPEG: &[u8] = b"\xff\xd8\xff\xe0\0\x10JFIF\0\x01\x01\0\0\x01\0\x01\0\0\xff\xc0\0\x0b\x08\0\x01\0\x01\x01\x01\x11\0\xff\xd9";
    let scene = scene();
    let (picture, broken) = (scene.github.attach(JPEG), scene.github.attach(b"not a picture"));
    let issue =
        scene.repo.open_issue("ghost", "Garbled", &format!("![shot]({picture}) ![more]({broken})"));
    scene.repo.comment(issue, "ghost", "Me too.");
    for _ in 0..2 {
        scene.mention(issue, "@agent look").script([Step::say("Seen.")]).run().ended("success");
    }
    assert_has(&first_message(&scene), &["Comment by a deleted account"]);
    assert_eq!(scene.model.requests()[0].images, ["image/jpeg"]);
    assert_has(&sticky(&scene, issue), &["Earlier requests"]);
    assert!(scene.github.requests().iter().all(|request| request.path != "/user"));
}

#[test]
fn an_app_gets_a_token_for_one_repository_that_is_renewed_and_revoked() {
    let scene = std::sync::Arc::new(scene());
    let issue = issue(&scene);
    let app = scene.github.app(
        "helper",
        "contents:write issues:write pull-requests:write",
        &[&scene.repo],
    );
    let later = std::sync::Arc::downgrade(&scene);
    let script = [
        write("greeting.txt", "Hello\n"),
        meanwhile(
            move || {
                later.upgrade().unwrap().github.advance(std::time::Duration::from_secs(75 * 60))
            },
            Step::say("Fixed."),
        ),
    ];
    let job = scene
        .mention(issue, "@agent fix it")
        .input("app_id", &app.id.to_string())
        .env("APP_PRIVATE_KEY", &app.private_key.replace('\n', "\\n"));
    scene.github.clear_requests();
    job.script(script).run().ended("success");

    assert_eq!(scene.repo.pulls()[0].author, "helper[bot]");
    let minted: Vec<_> = scene
        .github
        .requests()
        .into_iter()
        .filter(|request| request.path.ends_with("access_tokens"))
        .collect();
    assert!(
        minted.len() >= 2
            && minted.iter().all(|request| request.body["repositories"] == json!(["widgets"]))
    );
    assert!(
        minted
            .iter()
            .all(|request| !scene.github.accepts(request.reply["token"].as_str().unwrap()))
    );
}
