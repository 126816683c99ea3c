//! `review and fix`.

use super::*;

const PROPOSED: &str = "hubhand/proposed/1";

fn suggesting(line: usize, original: &str, suggestion: &str) -> Call {
    with(finding(line, original, &format!("Line {line}")), "suggestion", suggestion)
}

fn fix_request(scene: &Scene) -> Job<'_> {
    scene.mention(PULL, "@agent review & fix").input("review_verify", "false")
}

#[test]
fn clean_suggestions_wait_as_one_commit_and_the_rest_are_comments() {
    let scene = pull_with(&[], &[("app.py", &code(&FAULTS)), ("locked.py", "old()\n")]);
    scene.repo.commit_entry("work", "maintainer", "link", "120000", b"app.py");
    let findings = [
        suggesting(10, "leak()", "open()\nclose()"),
        suggesting(30, "crash()\nstep(31)", "stop()"),
        suggesting(31, "step(31)", "overlaps()"),
        finding(50, "race()", "No suggestion"),
        with(suggesting(1, "old()", "new()"), "path", "locked.py"),
        with(suggesting(1, "app.py", "other.py"), "path", "link"),
        with(suggesting(1, "Helo", "Hello"), "path", "greeting.txt"),
    ];
    let head = scene.repo.tip("work");
    fix_request(&scene)
        .input("protected_paths", "locked.py")
        .script([submit(findings)])
        .run()
        .ended("success");

    let expected = code(&[(10, "open()\nclose()\n"), (30, "stop()\n"), (31, ""), FAULTS[2]]);
    assert_eq!(
        (scene.repo.file(PROPOSED, "app.py"), scene.repo.tip("work")),
        (Some(expected), head)
    );
    assert_eq!(scene.repo.git(&["diff", "--name-only", "work", PROPOSED]).trim(), "app.py");
    let commits = scene.repo.log(&format!("work..{PROPOSED}"));
    assert!(
        matches!(&commits[..], [only] if only.message.starts_with("Apply 2 review suggestions\n"))
    );
    assert_eq!(line_comments(&scene).len(), 4);
    assert_has(
        &only_review(&scene),
        &[
            "**5 findings",
            "Corrected on `hubhand/proposed/1`",
            "Line 10",
            "Line 30",
            "`greeting.txt:1`",
        ],
    );
    assert_has(&sticky(&scene, PULL), &["`@agent apply`"]);
}

#[test]
fn a_files_line_endings_mark_and_mode_are_kept() {
    let scene = faulty_pull();
    scene.repo.commit_entry(
        "work",
        "maintainer",
        "run.bat",
        "100755",
        "\u{feff}one\r\ntwo\r\nthree".as_bytes(),
    );
    let findings = [suggesting(1, "one", "1\n1b"), suggesting(3, "three", "3\n3b")]
        .map(|call| with(call, "path", "run.bat"));
    fix_request(&scene)
        .input("require_push_approval", "false")
        .script([submit(findings)])
        .run()
        .ended("success");
    assert_eq!(scene.repo.file("work", "run.bat").unwrap(), "\u{feff}1\r\n1b\r\ntwo\r\n3\r\n3b");
    assert!(scene.repo.git(&["ls-tree", "work", "run.bat"]).starts_with("100755"));
}

#[test]
fn an_earlier_reviews_unanswered_suggestions_are_applied_with_no_model_call() {
    let scene = faulty_pull();
    let findings = [
        suggesting(10, "leak()", "close()"),
        suggesting(30, "crash()", "stop()"),
        suggesting(50, "race()", "lock()"),
    ];
    on_push(&scene).script([submit(findings)]).run().ended("success");
    let ours = scene.repo.review_comments(PULL);
    scene.repo.reply(ours[1].id, "maintainer", "No.");
    scene.repo.edit_comment(ours[2].id, "maintainer", &ours[2].body.replace("lock()", "other()"));

    fix_request(&scene).run().ended("success");
    assert_eq!(
        scene.repo.file(PROPOSED, "app.py"),
        Some(code(&[(10, "close()\n"), FAULTS[1], FAULTS[2]]))
    );
}

#[test]
fn corrections_go_on_top_of_a_change_that_already_waits() {
    let scene = faulty_pull();
    scene
        .mention(PULL, "@agent mend the greeting")
        .input("verify", "true")
        .script(fix())
        .run()
        .ended("success");
    fix_request(&scene)
        .script([submit([suggesting(10, "leak()", "close()")])])
        .run()
        .ended("success");
    assert_eq!(
        scene.repo.git(&["diff", "--name-only", "work", PROPOSED]).trim(),
        "app.py\ngreeting.txt"
    );
}

#[test]
fn a_suggestion_that_had_no_second_look_is_not_committed_later_either() {
    let scene = faulty_pull();
    let job = on_push(&scene).input("review_verify", "true").input("recursion_limit", "1");
    job.script([submit([suggesting(10, "leak()", "close()")])]).run().ended("success");
    scene.mention(PULL, "@agent review and fix").run().ended("success");
    assert_eq!(scene.repo.tip(PROPOSED), None);
}

#[test]
fn a_finding_stays_open_while_its_correction_only_waits() {
    let scene = faulty_pull();
    let script = [submit([suggesting(10, "leak()", "close()")])];
    fix_request(&scene).script(script).run().ended("success");
    on_push(&scene).run().ended("success");
    assert_has(&sticky(&scene, PULL), &["1 earlier finding is still open"]);
}
