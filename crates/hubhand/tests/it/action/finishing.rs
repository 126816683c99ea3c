//! What it takes to get a pull request merged: plans, proposals, review threads and conflicts.

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::Scene;
use serde_json::json;

use crate::support::*;

pub fn answer(thread: u64, reply: &str, fixed: bool) -> Step {
    Step::call("answer_thread", json!({ "thread": thread, "reply": reply, "fixed": fixed }))
}

/// For each review thread, whether it is resolved.
pub fn resolved(scene: &Scene, pull: u64) -> Vec<bool> {
    let comments = scene.repo.review_comments(pull);
    comments
        .iter()
        .filter(|comment| comment.reply_to.is_none())
        .map(|comment| comment.resolved_by.is_some())
        .collect()
}

fn replies(scene: &Scene, pull: u64) -> Vec<String> {
    let comments = scene.repo.review_comments(pull).into_iter();
    comments
        .filter(|comment| comment.author.ends_with("[bot]"))
        .map(|comment| comment.body)
        .collect()
}

/// A pull request with a thread that asks for a change, and one that asks a question.
fn reviewed(scene: &Scene) -> u64 {
    let pull = pull(scene, "topic");
    scene.repo.review(
        pull,
        "maintainer",
        "COMMENT",
        "",
        &[("farewell.txt", 1, "Say Goodbye."), ("farewell.txt", 1, "Why a file?")],
    );
    pull
}

fn addressed() -> [Step; 4] {
    [
        write("farewell.txt", "Goodbye\n"),
        answer(1, "It says Goodbye now.", true),
        answer(2, "The greeting is one.", false),
        Step::say("Done."),
    ]
}

#[test]
fn a_plan_changes_nothing_and_a_later_mention_carries_it_out() {
    let scene = scene();
    let issue = issue(&scene);
    let plan =
        format!("1. Mend `greeting.txt`.\n{}\n9. The last step.", "2. Look closely.\n".repeat(200));
    let script =
        [write("greeting.txt", "Hello\n"), shell("echo Hello > greeting.txt"), Step::say(plan)];
    scene.mention(issue, "@agent plan a fix").script(script).run().ended("success");
    assert_has(&sticky(&scene, issue), &["Mend `greeting.txt`", "`@agent go ahead`"]);
    assert!(
        scene.model.requests()[0]
            .tools
            .iter()
            .all(|tool| !["execute", "write_file", "edit_file"].contains(&tool.as_str()))
    );
    assert_eq!(scene.repo.branches(), ["main"]);

    scene.mention(issue, "@agent plan looks good, go ahead").script(fix()).run().ended("success");
    assert_has(&first_message(&scene), &["9. The last step."]);
    scene.mention(issue, "@agent what now?").script([Step::say("Nothing.")]).run().ended("success");
    assert_lacks(&first_message(&scene), &["9. The last step."]);
    let titles: Vec<String> = scene.repo.pulls().into_iter().map(|pull| pull.title).collect();
    assert_eq!(titles, ["The greeting is misspelt"]);
}

#[test]
fn a_plan_that_a_limit_cuts_short_does_not_invite_a_change() {
    let scene = scene();
    let look = Step::call("read_file", json!({ "file_path": "greeting.txt" }));
    let job = scene.mention(issue(&scene), "@agent plan a fix").input("recursion_limit", "1");
    job.script([look]).run().ended("success");
    assert_has(&sticky(&scene, 1), &["Comment `@agent plan` to carry on"]);
}

#[test]
fn an_unclear_request_gets_a_question_which_the_next_run_remembers() {
    let scene = scene();
    let issue = issue(&scene);
    scene
        .mention(issue, "@agent translate it")
        .script([Step::say("Into which language?")])
        .run()
        .ended("success");
    assert_has(
        &sticky(&scene, issue),
        &["A question for you", "Into which language?", "`@agent …`"],
    );
    scene.mention(issue, "@agent English").script(fix()).run().ended("success");
    assert_has(&first_message(&scene), &["translate it", "Into which language?"]);
}

#[test]
fn apply_lands_the_proposed_branch_with_no_model_and_no_key() {
    for moved in [false, true] {
        let scene = scene();
        let pull = pull(&scene, "topic");
        scene.mention(pull, "@agent fix the greeting").script(fix()).run().ended("success");
        assert_has(&sticky(&scene, pull), &["`@agent apply`"]);
        if moved {
            scene.repo.commit("topic", "maintainer", "More", &[("more.txt", "x")]);
        }
        let apply =
            || scene.mention(pull, "@agent apply it, please").env("ANTHROPIC_API_KEY", "").run();
        let run = apply().ended("success");
        assert_eq!(
            (scene.repo.file("topic", "greeting.txt").unwrap().as_str(), run.output("branch")),
            ("Hello\n", "topic")
        );
        assert_eq!(
            (scene.repo.file("topic", "more.txt").is_some(), scene.model.requests().len()),
            (moved, 2)
        );
        assert_has(apply().ended("failed").error(), &["No change waits"]);
    }
}

#[test]
fn apply_works_after_a_person_has_edited_the_comment_and_never_forces() {
    let scene = scene();
    let pull = pull(&scene, "topic");
    scene.mention(pull, "@agent fix the greeting").script(fix()).run().ended("success");
    let ours = scene.repo.comments(pull).remove(1);
    scene.repo.edit_comment(ours.id, "maintainer", &ours.body.replace("Fixed", "Mended"));
    scene.mention(pull, "@agent apply").run().ended("success");
    assert_eq!(scene.repo.file("topic", "greeting.txt").unwrap(), "Hello\n");

    scene
        .mention(pull, "@agent say hi")
        .script([write("greeting.txt", "Hi\n"), Step::say("Done.")])
        .run()
        .ended("success");
    let theirs = scene.repo.commit("topic", "maintainer", "Mine", &[("greeting.txt", "Howdy\n")]);
    scene.mention(pull, "@agent apply").run().ended("failed");
    assert_eq!(scene.repo.tip("topic").unwrap(), theirs);
}

#[test]
fn a_sentence_that_only_starts_like_a_command_is_an_ordinary_request() {
    let scene = scene();
    let (pull, issue) = (pull(&scene, "topic"), issue(&scene));
    for (number, request) in [
        (pull, "apply the same fix to the farewell"),
        (pull, "fix citations"),
        (pull, "planets are round"),
        (issue, "apply"),
        (issue, "resolve the conflicts"),
    ] {
        scene
            .mention(number, &format!("@agent {request}"))
            .script([Step::say("Noted.")])
            .run()
            .ended("success");
        assert!(
            scene.model.requests().last().unwrap().tools.contains(&"execute".to_owned()),
            "{request}"
        );
    }
}

#[test]
fn every_thread_is_answered_and_the_fixed_one_is_resolved() {
    let scene = scene();
    let pull = reviewed(&scene);
    let [edit, first, second, done] = addressed();
    let job = scene
        .mention(pull, "@agent address the review feedback")
        .input("require_push_approval", "false");
    job.script([edit, answer(3, "?", false), first, done.clone(), second, done])
        .run()
        .ended("success");
    assert_has(
        &first_message(&scene),
        &[
            "Open review thread 1 on:\n> farewell.txt:1",
            "> +Bye",
            "Say Goodbye.",
            "Open review thread 2",
        ],
    );
    assert_has(&results(&scene)[1], &["1 to 2"]);
    let replies = replies(&scene, pull);
    assert_has(
        &replies[0],
        &["It says Goodbye now.", &format!("Fixed in {}", scene.repo.tip("topic").unwrap())],
    );
    assert_has(&replies[1], &["The greeting is one."]);
    assert_eq!((replies.len(), resolved(&scene, pull)), (2, vec![true, false]));
}

#[test]
fn a_thread_is_resolved_only_once_its_fix_reaches_the_branch() {
    let scene = scene();
    let pull = reviewed(&scene);
    scene.mention(pull, "@agent address the feedback").script(addressed()).run().ended("success");
    assert_has(&replies(&scene, pull)[0], &["waits for approval on `hubhand/proposed/1`"]);
    assert_eq!(resolved(&scene, pull), [false, false]);
    scene.mention(pull, "@agent apply").run().ended("success");
    assert_eq!(resolved(&scene, pull), [true, false]);
}

#[test]
fn a_claimed_fix_that_changed_nothing_resolves_nothing() {
    let scene = scene();
    let pull = reviewed(&scene);
    let script = [answer(1, "Fixed.", true), Step::say("Done."), Step::say("Done.")];
    scene.mention(pull, "@agent address the comments").script(script).run().ended("success");
    assert_has(&replies(&scene, pull)[0], &["This run changed no file."]);
    assert_has(&sticky(&scene, pull), &["without an answer: 1"]);
    assert_eq!(resolved(&scene, pull), [false, false]);
}

#[test]
fn a_refused_resolution_leaves_the_reply_and_a_warning() {
    let scene = scene();
    let pull = reviewed(&scene);
    scene.github.on("mutation resolveReviewThread").always().fail(403);
    let job =
        scene.mention(pull, "@agent address the feedback").input("require_push_approval", "false");
    job.script(addressed()).run().ended("success");
    assert_has(&sticky(&scene, pull), &["could not be resolved"]);
    assert_eq!(replies(&scene, pull).len(), 2);
}

/// A pull request whose one line conflicts with its base.
fn conflicting(scene: &Scene) -> u64 {
    scene.repo.commit(
        "topic",
        "maintainer",
        "Greet the world",
        &[("greeting.txt", "Helo, world\n")],
    );
    scene.repo.commit("main", "maintainer", "Spell it right", &[("greeting.txt", "Hello\n")]);
    scene.repo.open_pull("maintainer", "topic", "Greet the world", "")
}

fn merged() -> [Step; 2] {
    [write("greeting.txt", "Hello, world\n"), Step::say("Kept both.")]
}

#[test]
fn conflicts_land_as_a_true_merge_whose_limits_count_only_the_agents_work() {
    let scene = scene();
    let pull = conflicting(&scene);
    for number in 0..60 {
        scene.repo.commit("main", "maintainer", "More", &[(&format!("vendor/{number}.txt"), "x")]);
    }
    let parents =
        format!("{} {}", scene.repo.tip("topic").unwrap(), scene.repo.tip("main").unwrap());
    let job =
        scene.mention(pull, "@agent resolve the conflicts").input("require_push_approval", "false");
    let job = job.input("protected_paths", "vendor/**").input("verify", "sh check.sh");
    let look = shell("cat greeting.txt; git diff HEAD^1...HEAD^2 -- greeting.txt");
    let run =
        job.script([look, Step::say("Done already.")]).script(merged()).run().ended("success");
    assert_has(&results(&scene)[0], &["<<<<<<<", "-Helo\n+Hello"]);
    assert_eq!(
        scene.repo.git(&["log", "-1", "--format=%P %s", "topic"]).trim(),
        format!("{parents} Merge main into topic")
    );
    assert_eq!(scene.repo.file("topic", "greeting.txt").unwrap(), "Hello, world\n");
    assert!(scene.repo.file("topic", "vendor/59.txt").is_some());
    assert_eq!(
        (&run.record["filesChanged"], &run.record["checks"][0]["exitCode"]),
        (&json!(["greeting.txt"]), &json!(0))
    );
}

#[test]
fn a_merge_with_markers_left_is_never_pushed() {
    let scene = scene();
    let pull = conflicting(&scene);
    let script =
        [write("greeting.txt", "Helo, world\n=======\nHello\n"), Step::say("Done.").forever()];
    let run =
        scene.mention(pull, "@agent fix the merge conflicts").script(script).run().ended("failed");
    assert_has(run.error(), &["conflict markers remain in `greeting.txt`"]);
    assert_eq!(scene.repo.branches(), ["main", "topic"]);
}

#[test]
fn a_proposed_merge_stays_a_merge_through_a_follow_up_and_apply() {
    let scene = scene();
    let pull = conflicting(&scene);
    scene.mention(pull, "@agent resolve conflicts").script(merged()).run().ended("success");
    scene
        .mention(pull, "@agent add notes")
        .script([write("notes.txt", "x"), Step::say("Done.")])
        .run()
        .ended("success");
    scene.mention(pull, "@agent apply").run().ended("success");
    assert!(
        scene.repo.log("topic..main").is_empty() && scene.repo.file("topic", "notes.txt").is_some()
    );
    scene.mention(pull, "@agent resolve conflicts").run().ended("success");
    assert_has(&sticky(&scene, pull), &["with no conflict"]);
}

#[test]
fn a_file_deleted_on_one_side_may_be_kept_as_it_is() {
    let scene = scene();
    scene.repo.commit("topic", "maintainer", "Edit", &[("greeting.txt", "Hi\n")]);
    let pull = scene.repo.open_pull("maintainer", "topic", "Edit", "");
    scene.repo.commit_removal("main", "maintainer", &["greeting.txt"]);
    let job = || {
        scene.mention(pull, "@agent resolve the conflicts").input("require_push_approval", "false")
    };
    let cut_short = job().input("recursion_limit", "1").script([shell("ls")]).run().ended("failed");
    assert_has(cut_short.error(), &["before it had settled `greeting.txt`"]);
    assert_eq!(scene.repo.branches(), ["main", "topic"]);

    job().script([Step::say("It is still needed.")]).run().ended("success");
    assert!(
        scene.repo.log("topic..main").is_empty()
            && scene.repo.file("topic", "greeting.txt").is_some()
    );
}

#[test]
fn success_is_not_claimed_when_the_base_conflicts_again() {
    let scene = scene();
    let pull = conflicting(&scene);
    let repo = scene.repo.clone();
    let [edit, done] = merged();
    let moves =
        move || drop(repo.commit("main", "maintainer", "Again", &[("greeting.txt", "Hi\n")]));
    let job =
        scene.mention(pull, "@agent resolve the conflicts").input("require_push_approval", "false");
    assert_has(
        job.script([edit, meanwhile(moves, done)]).run().ended("failed").error(),
        &["conflicts again"],
    );
}

#[test]
fn a_conflict_in_a_protected_file_is_refused_before_the_model() {
    let scene = scene();
    let run = scene
        .mention(conflicting(&scene), "@agent resolve the conflicts")
        .input("protected_paths", "greeting.txt")
        .run();
    assert_has(run.ended("failed").error(), &["`greeting.txt` has a conflict"]);
}
