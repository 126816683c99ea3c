//! Later reviews of one pull request.

use super::*;

const RESOLVE: &str = "resolve_pull_request_review_thread";

fn three_findings() -> Step {
    submit([
        finding(10, "leak()", "A leak"),
        finding(30, "crash()", "A crash"),
        finding(50, "race()", "A race"),
    ])
}

fn reviewed_once() -> Scene {
    let scene = faulty_pull();
    on_push(&scene).script([three_findings()]).run().ended("success");
    scene
}

/// Makes the branch one commit with these files, on the tip of `main`.
fn rebase(scene: &Scene, files: &[(&str, &str)]) {
    let commit = scene.repo.commit("rebased", "maintainer", "Speed it up", files);
    scene.repo.set_branch("work", &commit);
    scene.repo.delete_branch("rebased");
}

#[test]
fn what_was_fixed_is_resolved_and_what_moved_or_was_declined_is_not_repeated() {
    let scene = reviewed_once();
    let ours = scene.repo.review_comments(PULL);
    scene.repo.reply(ours[1].id, "maintainer", "It is meant to.");
    scene.repo.resolve_thread(ours[1].id, "maintainer");
    scene.repo.review_comment(PULL, "maintainer", "app.py", 10, "Why this name?");
    let moved = "extra()\n".repeat(10) + "step(40)\n";
    push(&scene, &[("app.py", &code(&[(10, "close()\n"), FAULTS[1], (40, &moved), FAULTS[2]]))]);

    let graver = with(finding(30, "crash()", "Other words, and graver"), "severity", "critical");
    let calls = [
        (RESOLVE, json!({ "finding": 1 })),
        graver,
        finding(60, "race()", "In other words"),
        finding(40, "extra()", "New"),
    ];
    on_push(&scene).script([submit(calls)]).run().ended("success");
    let message = first_message(&scene);
    assert_has(
        &message,
        &[
            "Earlier finding 2 (closed by a person)",
            "maintainer: It is meant to.",
            "Why this name?",
            "-\tleak()\n10 +\tclose()",
        ],
    );
    assert_lacks(&message, &["+\tcrash()", "+\trace()"]);
    assert_eq!(resolved(&scene), [true, true, false, false, false]);
    let second = &reviews(&scene)[1];
    assert_has(
        second,
        &[
            "**1 new finding: 1 warning. 1 earlier finding is still open.**",
            "Fixed since the last review:\n\n- A leak",
            "Still open:\n\n- A race",
        ],
    );

    // The fault that was fixed comes back.
    push(&scene, &[("app.py", &code(&[FAULTS[0], FAULTS[1], (40, &moved), FAULTS[2]]))]);
    on_push(&scene).script([submit([finding(10, "leak()", "A leak")])]).run().ended("success");
    assert_eq!(resolved(&scene).len(), 6);
}

#[test]
fn a_rebase_costs_no_model_call_even_when_the_base_changed_the_lines_nearby() {
    let scene = reviewed_once();
    for upstream in [(1, "import os\nstep(1)\n"), (12, "renamed(12)\n")] {
        scene.repo.commit("main", "maintainer", "Meanwhile", &[("app.py", &code(&[upstream]))]);
        rebase(&scene, &[("app.py", &code(&[&FAULTS[..], &[upstream]].concat()))]);
        on_push(&scene).run().ended("success");
        assert_has(
            &sticky(&scene, PULL),
            &["Nothing new to review since", "3 earlier findings are still open"],
        );
    }
    assert_eq!((scene.model.requests().len(), reviews(&scene).len()), (1, 1));
}

#[test]
fn an_edit_that_comes_with_a_rebase_is_read_without_the_bases_changes() {
    let scene = reviewed_once();
    scene.repo.commit("main", "maintainer", "Meanwhile", &[("greeting.txt", "Hello\n")]);
    rebase(&scene, &[("app.py", &code(&[&FAULTS[..], &[(20, "slipped_in()\n")]].concat()))]);
    on_push(&scene).script([submit([])]).run().ended("success");
    assert_has(&first_message(&scene), &["20 +\tslipped_in()"]);
    assert_lacks(&first_message(&scene), &["Hello", "+\trace()"]);
    assert_eq!(reviews(&scene).len(), 1, "nothing new notifies nobody");
    assert_has(&sticky(&scene, PULL), &["No new findings."]);
}

#[test]
fn a_rebase_with_conflicts_has_those_files_read_afresh() {
    let scene = reviewed_once();
    scene.repo.commit(
        "main",
        "maintainer",
        "Meanwhile",
        &[("app.py", &code(&[(10, "theirs()\n")]))],
    );
    rebase(&scene, &[("app.py", &code(&FAULTS))]);
    on_push(&scene).script([submit([])]).run().ended("success");
    assert_has(&first_message(&scene), &["-\ttheirs()\n10 +\tleak()"]);
    assert_lacks(&first_message(&scene), &["<<<<<<<"]);
}

#[test]
fn a_push_during_the_review_is_not_counted_as_reviewed() {
    let scene = faulty_pull();
    let (read, repo) = (scene.repo.tip("work").unwrap(), scene.repo.clone());
    let pushed =
        move || drop(repo.commit("work", "maintainer", "More", &[("late.py", "late()\n")]));
    on_push(&scene).script([meanwhile(pushed, three_findings())]).run().ended("success");
    assert_has(
        &only_review(&scene),
        &[&format!("This review is of {read}. The pull request has moved on")],
    );

    on_push(&scene).script([submit([])]).run().ended("success");
    assert_has(&first_message(&scene), &["1 +\tlate()"]);
}

#[test]
fn a_token_that_cannot_resolve_replies_once() {
    let scene = reviewed_once();
    let token = scene.repo.actions_token_with("contents:read issues:read pull-requests:write");
    let commit = push(&scene, &[("app.py", &code(&FAULTS[1..]))]);
    let script = [submit([(RESOLVE, json!({ "finding": 1 }))])];
    on_push(&scene).input("github_token", &token).script(script).run().ended("success");
    assert_has(&line_comments(&scene)[3], &[&format!("This is fixed as of {commit}")]);
    assert_has(&sticky(&scene, PULL), &["could not be resolved", "contents: write"]);

    push(&scene, &[("more.py", "more()\n")]);
    on_push(&scene).input("github_token", &token).script([submit([])]).run().ended("success");
    assert_lacks(&first_message(&scene), &["A leak"]);
}

#[test]
fn saying_what_to_look_at_has_everything_read_again_with_nothing_repeated_or_resolved() {
    let scene = reviewed_once();
    scene.mention(PULL, "@agent please review this PR").run().ended("success");
    let script =
        [submit([(RESOLVE, json!({ "finding": 1 })), finding(10, "leak()", "A leak")]), submit([])];
    scene.mention(PULL, "@agent review the locking").script(script).run().ended("success");
    assert_has(&first_message(&scene), &["The request: review the locking", "50 +\trace()"]);
    assert_eq!(resolved(&scene), [false; 3]);
}

#[test]
fn copied_or_edited_markers_cause_fresh_work_and_never_a_skip() {
    let real = reviewed_once();
    let scene = faulty_pull();
    scene.repo.comment(PULL, "outsider", &sticky(&real, PULL));
    scene.repo.review(PULL, "outsider", "COMMENT", &only_review(&real), &[]);
    let echo = (
        "submit_pull_request_review",
        json!({ "body": only_review(&real).split("</details>").last() }),
    );
    on_push(&scene)
        .script([Step::calls([finding(10, "leak()", "A leak"), echo])])
        .run()
        .ended("success");
    assert_eq!(
        (line_comments(&scene).len(), reviews(&scene)[1].matches("<!-- hubhand-review").count()),
        (1, 1)
    );

    let comment = scene.repo.comments(PULL).pop().unwrap();
    scene.repo.edit_comment(comment.id, "maintainer", &format!("Noted.\n\n{}", comment.body));
    on_push(&scene).script([three_findings()]).run().ended("success");
    assert_eq!(line_comments(&scene).len(), 3);
}

#[test]
fn the_same_mistake_in_new_code_is_a_new_finding() {
    let scene = reviewed_once();
    push(&scene, &[("app.py", &code(&[&FAULTS[..], &[(40, "leak(more)\n")]].concat()))]);
    let findings = [finding(40, "leak(more)", "A leak"), finding(31, "step(31)", "A crash")];
    on_push(&scene).script([submit(findings)]).run().ended("success");
    assert_eq!(anchors(&scene), [json!(["RIGHT", null, 40])]);
}

#[test]
fn a_finding_on_the_code_of_one_that_is_resolved_after_it_is_kept() {
    let scene = reviewed_once();
    push(&scene, &[("app.py", &code(&[&FAULTS[..], &[(11, "close()\n")]].concat()))]);
    let calls = [finding(10, "leak()", "Closed twice"), (RESOLVE, json!({ "finding": 1 }))];
    on_push(&scene).script([submit(calls)]).run().ended("success");
    assert_has(&line_comments(&scene)[3], &["Closed twice"]);
}

#[test]
fn findings_past_the_limit_get_their_turn_with_the_next_push_that_changes_something() {
    let scene = faulty_pull();
    let capped = || on_push(&scene).input("review_max_findings", "2");
    capped().script([three_findings()]).run().ended("success");
    capped().run().ended("success");
    push(&scene, &[("more.py", "more()\n")]);
    capped().script([three_findings()]).run().ended("success");
    assert_has(&first_message(&scene), &["50 +\trace()"]);
    assert_eq!(anchors(&scene), [json!(["RIGHT", null, 50])]);

    push(&scene, &[("more.py", "less()\n")]);
    capped().script([submit([])]).run().ended("success");
    assert_lacks(&first_message(&scene), &["+\trace()"]);
}

#[test]
fn a_file_that_was_skipped_is_read_whole_once_it_is_renamed_or_is_text() {
    let files = [("a.lock", "hidden()\n"), ("b.js", "masked()\n//\0\n"), ("c.py", "c()\n")];
    let scene = pull_with(&[], &files);
    on_push(&scene).script([submit([])]).run().ended("success");
    assert_has(&only_review(&scene), &["**No findings.** 2 files skipped."]);

    scene.repo.commit_removal("work", "maintainer", &["a.lock"]);
    push(&scene, &[("a.py", "hidden()\n"), ("b.js", "masked()\n")]);
    on_push(&scene).script([submit([])]).run().ended("success");
    assert_has(&first_message(&scene), &["1 +\thidden()", "1 +\tmasked()"]);
}

#[test]
fn a_push_that_changes_only_line_endings_is_no_rebase() {
    let scene = pull_with(&[], &[("run.sh", "#!/bin/sh\ntrue\n")]);
    on_push(&scene).script([submit([])]).run().ended("success");
    push(&scene, &[("run.sh", "#!/bin/sh\r\ntrue\r\n")]);
    on_push(&scene).script([submit([])]).run().ended("success");
    assert_has(&first_message(&scene), &["## run.sh", "CRLF"]);
}

#[test]
fn a_quote_of_lines_that_came_and_went_is_told_where_a_comment_can_go() {
    let scene = reviewed_once();
    push(&scene, &[("app.py", &code(&[(10, "close()\n"), FAULTS[1], FAULTS[2]]))]);
    let script = [submit([finding(10, "leak()", "Still needed")]), submit([])];
    on_push(&scene).script(script).run().ended("success");
    assert_has(&results(&scene).join("\n"), &["came and went", "10\tclose()"]);
}

#[test]
fn a_fault_that_another_workflow_saw_fixed_is_raised_when_it_comes_back() {
    let scene = reviewed_once();
    scene.repo.resolve_thread(scene.repo.review_comments(PULL)[0].id, "github-actions[bot]");
    push(&scene, &[("more.py", "more()\n")]);
    on_push(&scene).script([three_findings()]).run().ended("success");
    assert_eq!(anchors(&scene), [json!(["RIGHT", null, 10])]);
}

#[test]
fn a_finding_in_a_reviews_body_is_closed_by_hiding_the_review() {
    let scene = faulty_pull();
    on_push(&scene).script([submit([finding(1, "step(1)", "Far off")])]).run().ended("success");
    scene.repo.minimize_review(scene.repo.reviews(PULL)[0].id, "resolved");
    let run = on_push(&scene).run().ended("success");
    assert_eq!(run.record["review"]["stillOpen"], json!([]));
}
