//! Follow-ups on one thread.

use hubhand_testkit::model::Step;
use serde_json::json;

use crate::support::*;

#[test]
fn a_follow_up_continues_the_same_pull_request_and_keeps_a_persons_edits() {
    let scene = scene();
    let issue = issue(&scene);
    scene.mention(issue, "@agent fix it").script(fix()).run().ended("success");
    scene.repo.edit_body(2, "maintainer", "My words.\n\nFixes #1");
    scene.repo.commit("hubhand/issue-1", "maintainer", "Mine", &[("mine.txt", "1\n")]);

    scene
        .mention(issue, "@agent also add a test")
        .script([write("test.sh", "true\n"), Step::say("Added.")])
        .run()
        .ended("success");
    assert_has(
        &first_message(&scene),
        &[
            "Earlier request:\n> fix it\nYour reply:\n> Fixed the spelling.",
            "greeting.txt, mine.txt",
        ],
    );
    let messages: Vec<String> = scene
        .repo
        .log("main..hubhand/issue-1")
        .into_iter()
        .map(|commit| commit.message.trim().to_owned())
        .collect();
    assert_eq!(messages, ["Also add a test", "Mine", "The greeting is misspelt"]);
    assert_eq!(
        (scene.repo.pulls().len(), scene.repo.issue(2).body.as_str()),
        (1, "My words.\n\nFixes #1")
    );

    scene.repo.merge(2, "maintainer");
    let run = scene
        .mention(issue, "@agent one more thing")
        .script([write("more.txt", "1\n"), Step::say("Added.")])
        .run()
        .ended("success");
    assert_eq!(scene.repo.log(&format!("main..{}", run.output("branch"))).len(), 1);
    assert_eq!((run.output("branch"), scene.repo.pulls().len()), ("hubhand/issue-1-2", 2));
}

#[test]
fn continue_picks_up_the_open_plan_and_a_proposed_branchs_edits() {
    let scene = scene();
    let pull = pull(&scene, "farewell");
    let todos = json!({ "todos": [{ "content": "Fix the greeting", "status": "completed" }, { "content": "Add a test", "status": "pending" }] });
    let script = [Step::call("write_todos", todos), write("greeting.txt", "Hello\n")];
    scene
        .mention(pull, "@agent fix and test it")
        .input("recursion_limit", "2")
        .script(script)
        .run()
        .ended("success");
    scene.repo.commit("farewell", "maintainer", "Meanwhile", &[("other.txt", "1\n")]);

    let script =
        [shell("cat greeting.txt other.txt"), write("test.sh", "true\n"), Step::say("Finished.")];
    let run = scene.mention(pull, "@agent Continue").script(script).run().ended("success");
    assert_has(&first_message(&scene), &["[pending] Add a test"]);
    assert_has(&results(&scene).join("\n"), &["Hello\n1"]);
    assert_eq!(
        scene.repo.git(&["diff", "--name-only", "farewell", run.output("branch")]).trim(),
        "greeting.txt\ntest.sh"
    );
}

#[test]
fn mentions_that_the_queue_dropped_are_each_answered_once() {
    let scene = scene();
    let issue = issue(&scene);
    let first = scene.mention(issue, "@agent first");
    scene.repo.comment(issue, "maintainer", "@agent second");
    scene.repo.comment(issue, "outsider", "@agent not me");
    let third = scene.mention(issue, "@agent third");
    scene.repo.comment(issue, "ci[bot]", "@agent a bot follows");

    let script = [
        write("greeting.txt", "Hello\n"),
        Step::say("One."),
        write("second.txt", "2\n"),
        Step::say("Two."),
        Step::say("Three."),
    ];
    let run = first.script(script).run().ended("success");
    let asked: Vec<_> = run.record["followUps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|record| record["instruction"].clone())
        .collect();
    assert_eq!(asked, ["second", "third"]);
    assert_eq!(scene.repo.log("main..hubhand/issue-1").len(), 2);
    assert_has(&sticky(&scene, issue), &["Three.", "Earlier requests"]);
    assert_has(&third.run().ended("skipped").log, &["already answered"]);
}

#[test]
fn a_mention_whose_place_the_first_run_took_is_answered_but_an_old_one_is_not() {
    let scene = scene();
    let issue = issue(&scene);
    scene.repo.comment(issue, "maintainer", "@agent from before it was installed");
    scene.github.advance(std::time::Duration::from_secs(3600));
    scene.repo.comment(issue, "maintainer", "@agent displaced");
    scene.github.advance(std::time::Duration::from_secs(20));
    let run = scene
        .mention(issue, "@agent newest")
        .script([Step::say("One."), Step::say("Two.")])
        .run()
        .ended("success");
    assert_eq!(run.record["followUps"][0]["instruction"], "displaced");
}

#[test]
fn a_person_can_run_a_job_again() {
    let scene = scene();
    let event =
        scene.repo.comment_event(scene.repo.comment(issue(&scene), "maintainer", "@agent fix it"));
    scene.job(&event).script([Step::error(401, "invalid x-api-key")]).run().ended("failed");
    scene.job(&event).env("GITHUB_RUN_ATTEMPT", "2").script(fix()).run().ended("success");
    assert_eq!(scene.repo.pulls().len(), 1);
}

#[test]
fn state_counts_only_in_our_own_comment_that_nobody_else_edited() {
    let scene = scene();
    let issue = issue(&scene);
    scene
        .mention(issue, "@agent remember the word pelican")
        .script([Step::say("Noted.")])
        .run()
        .ended("success");
    let ours = scene.repo.comments(issue).remove(1);

    let elsewhere = scene.repo.open_issue("maintainer", "Another", "");
    scene.repo.comment(elsewhere, "outsider", &ours.body);
    scene.mention(elsewhere, "@agent look").script([Step::say("Seen.")]).run().ended("success");
    assert_lacks(&first_message(&scene), &["Earlier request:"]);
    assert_eq!(scene.repo.comments(elsewhere)[0].body, ours.body);

    scene.repo.edit_comment(ours.id, "maintainer", &format!("Edited.\n\n{}", ours.body));
    scene.mention(issue, "@agent look").script([Step::say("Seen.")]).run().ended("success");
    assert_lacks(&first_message(&scene), &["Earlier request:"]);
    assert_has(&sticky(&scene, issue), &["Seen."]);
}
