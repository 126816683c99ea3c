//! The sticky comment.

use hubhand_testkit::model::Step;
use serde_json::json;

use crate::support::*;

#[test]
fn the_plan_shows_while_the_agent_works() {
    let scene = scene();
    let issue = issue(&scene);
    let repo = scene.repo.clone();
    let shown = move || {
        wait_until(|| repo.comments(issue).last().unwrap().body.contains("- [ ] ⏳ Read the code"))
    };
    let plan = Step::call(
        "write_todos",
        json!({ "todos": [{ "content": "Read the code", "status": "in_progress" }] }),
    );
    scene
        .mention(issue, "@agent look")
        .input("comment_debounce_ms", "1")
        .script([plan, meanwhile(shown, Step::say("Seen."))])
        .run()
        .ended("success");
    assert_has(
        &scene.repo.comments(issue)[1].edits[0].before,
        &["⏳ **Working.**", "hubhand-status: working"],
    );
    assert_has(&sticky(&scene, issue), &["hubhand-status: success"]);
}

#[test]
fn each_workflow_finds_its_own_comment_on_any_page() {
    let scene = scene();
    let issue = issue(&scene);
    for count in 0..120 {
        scene.repo.comment(issue, "outsider", &format!("+{count}"));
    }
    let other = "acme/widgets/.github/workflows/other.yml@refs/heads/main";
    for round in ["first", "second"] {
        scene
            .mention(issue, "@agent look")
            .script([Step::say(format!("One, {round}."))])
            .run()
            .ended("success");
        scene
            .mention(issue, "@agent look")
            .env("GITHUB_WORKFLOW_REF", other)
            .script([Step::say(format!("Other, {round}."))])
            .run()
            .ended("success");
    }
    let comments = our_comments(&scene, issue);
    assert_eq!(comments.len(), 2);
    assert_has(&comments[0], &["One, second."]);
    assert_has(&comments[1], &["Other, second."]);
}

#[test]
fn a_comment_that_is_deleted_mid_run_is_made_again() {
    let scene = scene();
    let issue = issue(&scene);
    let repo = scene.repo.clone();
    let delete = move || {
        wait_until(|| repo.comments(issue).len() == 2);
        repo.delete_comment(repo.comments(issue)[1].id);
    };
    scene
        .mention(issue, "@agent look")
        .script([meanwhile(delete, Step::say("Seen."))])
        .run()
        .ended("success");
    assert_has(&sticky(&scene, issue), &["Seen."]);
}

#[test]
fn a_lost_reply_leaves_one_comment() {
    let scene = scene();
    let issue = issue(&scene);
    scene.github.on("POST */issues/1/comments").store_then_fail(502);
    scene.mention(issue, "@agent look").script([Step::say("Seen.")]).run().ended("success");
    assert_has(&sticky(&scene, issue), &["Seen."]);
}

#[test]
fn a_reply_that_is_too_long_is_cut_cleanly_and_kept_whole_in_the_summary() {
    let scene = scene();
    let issue = issue(&scene);
    let reply = format!("Here:\n\n```text\n{}THE END\n```", "🙂 a line of output\n".repeat(4000));
    let run =
        scene.mention(issue, "@agent dump it").script([Step::say(reply)]).run().ended("success");
    let comment = sticky(&scene, issue);
    assert!(comment.encode_utf16().count() <= 65_536);
    assert_has(&comment, &["\n```\n\n*Cut here."]);
    assert_has(&run.summary, &["THE END"]);

    scene.mention(issue, "@agent again").script([Step::say("No.")]).run().ended("success");
    assert_has(&first_message(&scene), &["Earlier request:\n> dump it"]);
}

#[test]
fn a_result_that_cannot_be_posted_fails_the_job_and_stays_in_the_summary() {
    let scene = scene();
    let issue = issue(&scene);
    let token = scene.repo.actions_token_with("contents:write issues:read pull-requests:read");
    let run = scene
        .mention(issue, "@agent look")
        .input("github_token", &token)
        .script([Step::say("It is a typo.")])
        .run()
        .ended("failed");
    assert_has(run.error(), &["could not be posted", "issues: write"]);
    assert_has(&run.summary, &["❌ **Failed.**", "It is a typo."]);
    assert_has(&run.log, &["::error::"]);
}

#[test]
fn a_polite_surrender_after_denials_is_a_failure() {
    let scene = scene();
    let issue = issue(&scene);
    let script = [
        shell("curl --version"),
        write(".github/workflows/ci.yml", "on: push\n"),
        shell("ls"),
        Step::say("Sorry, I could not do it."),
    ];
    let run = scene.mention(issue, "@agent fetch it").script(script).run().ended("failed");
    assert_has(
        &sticky(&scene, issue),
        &["❌ **Failed.**", "denied (`execute`, `write_file`)", "`curl --version`: blocked"],
    );
    assert_eq!(run.record["toolCalls"][0]["blocked"], true);
}

#[test]
fn links_go_only_to_listed_hosts() {
    let scene = scene();
    let issue = issue(&scene);
    let reply = || [Step::say("See https://docs.example.test/page, @outsider.")];
    scene.mention(issue, "@agent look").script(reply()).run().ended("success");
    assert_lacks(&sticky(&scene, issue), &["https://docs.example.test", " @outsider"]);
    scene
        .mention(issue, "@agent look")
        .input("allowed_link_hosts", "example.test")
        .script(reply())
        .run()
        .ended("success");
    assert_has(&sticky(&scene, issue), &["https://docs.example.test/page"]);
}
