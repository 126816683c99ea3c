//! The program, and not the model, says whether a change passes.

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Finished, Job, Scene};
use serde_json::json;

use crate::support::*;

fn verified<'a>(scene: &'a Scene, check: &str) -> Job<'a> {
    scene
        .mention(issue(scene), "@agent fix it")
        .input("verify", check)
        .input("require_push_approval", "false")
}

/// The pull request's body, and whether it is a draft.
fn opened(scene: &Scene) -> (String, bool) {
    let pull = scene.repo.pulls().remove(0);
    (pull.body.clone(), pull.pull().draft)
}

fn checks(run: &Finished) -> Vec<(String, i64)> {
    let checks = run.record["checks"].as_array().cloned().unwrap_or_default();
    checks
        .iter()
        .map(|check| {
            (check["on"].as_str().unwrap().to_owned(), check["exitCode"].as_i64().unwrap())
        })
        .collect()
}

fn on(pairs: &[(&str, i64)]) -> Vec<(String, i64)> {
    pairs.iter().map(|(tree, code)| ((*tree).to_owned(), *code)).collect()
}

#[test]
fn a_passing_check_is_recorded_and_the_pull_request_may_be_ready() {
    let scene = scene();
    let run = verified(&scene, "sh check.sh").script(fix()).run().ended("success");
    let (body, draft) = opened(&scene);
    assert_has(&body, &["✅ `sh check.sh` passes (exit 0)."]);
    assert_lacks(&body, &["[!"]);
    assert_eq!((draft, checks(&run)), (false, on(&[("change", 0)])));
    assert_has(&first_message(&scene), &["hubhand runs `sh check.sh`"]);
}

#[test]
fn a_failure_goes_back_to_the_model_with_its_output() {
    let scene = scene();
    let hears = Step::from_request(|request| {
        assert_has(
            &request.body.to_string(),
            &["fails (exit 1)", "found Hallo", "fails on the starting commit too"],
        );
        write("greeting.txt", "Hello\n")
    });
    let run = verified(&scene, "sh check.sh || { echo found $(cat greeting.txt); exit 1; }")
        .script([
            write("greeting.txt", "Hallo\n"),
            Step::say("All tests pass."),
            hears,
            Step::say("Now it is right."),
        ])
        .run()
        .ended("success");
    assert_eq!(checks(&run), on(&[("change", 0), ("start", 1)]));
    assert_has(
        &opened(&scene).0,
        &["Fails before, passes after: on the starting commit it fails (exit 1)."],
    );
    assert_eq!(scene.repo.file("hubhand/issue-1", "greeting.txt").unwrap(), "Hello\n");
}

#[test]
fn work_that_keeps_failing_is_handed_back_twice_and_lands_as_a_draft_that_says_so() {
    let scene = scene_with(&[("greeting.txt", "Hello\n")]);
    let tries = ["a", "b", "c"]
        .into_iter()
        .flat_map(|text| [write("greeting.txt", text), Step::say("All tests pass.")]);
    let run = verified(&scene, "sh check.sh").script(tries).run().ended("success");
    let (body, draft) = opened(&scene);
    let warning =
        "**The check fails:** `sh check.sh` fails (exit 1). It passes on the starting commit.";
    assert!(body.find(warning).unwrap() < body.find("All tests pass.").unwrap(), "{body}");
    assert_eq!((draft, checks(&run)), (true, on(&[("change", 1), ("start", 0)])));
    assert_has(&sticky(&scene, 1), &["Not passing yet", warning]);
    assert_eq!(scene.repo.file("hubhand/issue-1", "greeting.txt").unwrap(), "c");
}

#[test]
fn a_check_that_failed_from_the_start_is_reported_as_such_and_not_insisted_on() {
    let scene = scene();
    let script = [
        write("notes.txt", "x"),
        Step::say("Done."),
        Step::say("That failure is older than this change."),
    ];
    verified(&scene, "sh check.sh").script(script).run().ended("success");
    let (body, draft) = opened(&scene);
    assert_has(&body, &["It already failed on the starting commit."]);
    assert_eq!(
        (draft, scene.repo.file("hubhand/issue-1", "notes.txt").unwrap().as_str()),
        (true, "x")
    );
}

#[test]
fn a_failure_cannot_hide_in_a_pipe_or_an_earlier_line() {
    for check in ["sh check.sh | tail -n 1", "sh check.sh\necho done"] {
        let scene = scene();
        let run = verified(&scene, check)
            .script([write("notes.txt", "x"), Step::say("Done."), Step::say("Done.")])
            .run();
        assert_eq!(checks(&run.ended("success"))[0], ("change".to_owned(), 1), "{check}");
    }
}

#[test]
fn new_tests_are_tried_on_the_starting_commit() {
    for (test, code, verdict) in [
        (
            "grep -q Hello greeting.txt",
            1,
            "✅ Fails before, passes after: with only the test changes",
        ),
        ("grep -q Hel greeting.txt", 0, "⚠️ The tests prove nothing new"),
    ] {
        let scene = scene_with(&[("tests/old.sh", "true")]);
        let run = verified(&scene, "for test in tests/*.sh; do sh $test; done")
            .script([write("tests/new.sh", test)])
            .script(fix())
            .run()
            .ended("success");
        assert_eq!(checks(&run), on(&[("change", 0), ("tests_only", code)]));
        assert_has(&opened(&scene).0, &[verdict]);
        assert_eq!(scene.repo.file("hubhand/issue-1", "greeting.txt").unwrap(), "Hello\n");
        assert_eq!(run.job.git(&["status", "--porcelain"]), "");
    }
}

#[test]
fn rust_tests_inside_a_source_file_count_as_tests() {
    let scene = scene_with(&[("src/lib.rs", "fn old() {}\r\n")]);
    // It fails only on the old code beside the new test.
    let check = "if grep -q old src/lib.rs && grep -q 'mod tests' src/lib.rs; then exit 7; fi";
    let source = "fn new() {}\r\n#[cfg(test)]\r\nmod tests {\r\n}\r\n";
    let run = verified(&scene, check)
        .script([write("src/lib.rs", source), Step::say("Done.")])
        .run()
        .ended("success");
    assert_eq!(checks(&run), on(&[("change", 0), ("tests_only", 7)]));
}

#[test]
fn without_verify_the_model_names_the_check_and_the_program_runs_it_last() {
    let scene = scene();
    let name = |command| Step::call("set_check", json!({ "command": command }));
    let script = [
        name("sudo true"),
        name("sh check.sh"),
        write("greeting.txt", "Hello\n"),
        shell("sh check.sh"),
        shell("echo Bye > greeting.txt"),
        Step::say("It passes."),
        Step::say("It passes."),
    ];
    let run = scene.mention(issue(&scene), "@agent fix it").script(script).run().ended("success");
    assert_has(&results(&scene)[0], &["sudo"]);
    assert_eq!(checks(&run), on(&[("change", 1), ("start", 1)]));
}

#[test]
fn the_last_test_run_serves_when_no_check_is_named() {
    let scene = scene_with(&[("Makefile", "test:\n\tsh check.sh\n")]);
    let run = scene
        .mention(issue(&scene), "@agent fix it")
        .script([shell("make test")])
        .script(fix())
        .run()
        .ended("success");
    assert_eq!(
        (&run.record["checks"][0]["command"], checks(&run)),
        (&json!("make test"), on(&[("change", 0), ("start", 2)]))
    );
}

#[test]
fn unchecked_work_says_so_at_the_top_and_stays_a_draft() {
    let scene = scene();
    let script = [write("greeting.txt", "Hello\n"), Step::say("All tests pass.")];
    scene
        .mention(issue(&scene), "@agent fix it")
        .input("require_push_approval", "false")
        .script(script)
        .run()
        .ended("success");
    let (body, draft) = opened(&scene);
    assert!(
        draft && body.find("**Not verified.**").unwrap() < body.find("All tests pass.").unwrap(),
        "{body}"
    );
}

#[test]
fn the_check_sees_only_what_is_published_and_adds_nothing_to_it() {
    let scene = scene_with(&[(".gitignore", "local.txt\n")]);
    let script = [write("local.txt", "x"), write("greeting.txt", "Hello\n"), Step::say("Done.")];
    let check = "echo $$ >> coverage.xml; echo '# formatted' >> check.sh; test -f local.txt";
    let run =
        verified(&scene, check).script(script).script([Step::say("Done.")]).run().ended("success");
    let last = scene.model.requests().pop().unwrap().body.to_string();
    assert_has(&last, &["Left out of the change: local.txt (ignored by git)"]);
    assert_eq!(run.job.git(&["status", "--porcelain"]), "");
    assert_eq!(checks(&run)[0], ("change".to_owned(), 1));
    assert_eq!(run.record["filesChanged"], json!(["greeting.txt"]));
}

#[test]
fn a_process_left_running_cannot_answer_for_the_check() {
    let scene = scene();
    let script = [
        shell("sleep 600 & echo $! > \"$TMPDIR/pid\""),
        write("notes.txt", "x"),
        Step::say("Done."),
    ];
    let run = verified(
        &scene,
        "test -s \"$TMPDIR/pid\"; if kill -0 $(cat \"$TMPDIR/pid\"); then exit 1; fi",
    )
    .script(script)
    .run();
    assert_eq!(checks(&run.ended("success")), on(&[("change", 0)]));
}

#[test]
fn work_cut_short_by_a_limit_is_checked_too_and_a_question_is_not() {
    let scene = scene();
    let run = verified(&scene, "sh check.sh")
        .input("recursion_limit", "1")
        .script([write("greeting.txt", "Hello\n")])
        .run();
    assert_eq!(checks(&run.ended("success")), on(&[("change", 0)]));
    let run = verified(&scene, "false").script([Step::say("It greets.")]).run().ended("success");
    assert_eq!((checks(&run), &run.record["unverified"]), (Vec::new(), &json!(null)));
}

#[test]
fn a_cancellation_while_older_files_are_being_checked_loses_no_edit() {
    let scene = scene();
    let check = "if grep -q Helo greeting.txt; then touch waiting.log; sleep 600; fi; false";
    let job = verified(&scene, check).script(fix());
    let waiting = job.workspace().join("waiting.log");
    let running = job.start();
    wait_until(|| waiting.exists());
    running.signal("INT");
    let run = running.wait();
    assert_has(&run.artifact["change.patch"], &["+Hello"]);
}

#[test]
fn a_cancellation_during_the_check_keeps_the_agents_files_and_not_the_checks() {
    let scene = scene();
    let check = "echo Mutant > greeting.txt; touch half.xml waiting.log; sleep 600";
    let job = verified(&scene, check).script(fix());
    let waiting = job.workspace().join("waiting.log");
    let running = job.start();
    wait_until(|| waiting.exists());
    running.signal("INT");
    let run = running.wait();
    assert_has(&run.artifact["change.patch"], &["+Hello"]);
    assert_lacks(&run.artifact["change.patch"], &["Mutant", "half.xml"]);
}

#[test]
fn a_failure_that_an_install_cures_is_neither_reported_nor_taken_for_a_fix() {
    let scene = scene();
    let run = verified(&scene, "test -f \"$TMPDIR/installed\"")
        .script(fix())
        .script([shell("touch \"$TMPDIR/installed\""), Step::say("It only lacked a tool.")])
        .run()
        .ended("success");
    assert_eq!(checks(&run), on(&[("change", 0), ("start", 0)]));
    assert_lacks(&opened(&scene).0, &["Fails before", "The check fails"]);
}

#[test]
fn a_comparison_that_the_runs_time_limit_ends_proves_nothing() {
    let scene = scene();
    let run = verified(&scene, "sh check.sh || sleep 600")
        .input("max_runtime_minutes", "0.2")
        .script([write("tests/new.sh", "true")])
        .script(fix())
        .run()
        .ended("success");
    assert_lacks(&run.summary, &["Fails before", "The check fails"]);
    assert!(checks(&run).len() <= 1, "{}", run.summary);
}

#[test]
fn swapped_python_files_are_not_taken_for_those_already_compiled() {
    let scene = scene_with(&[("calc.py", "a - b\n")]);
    // Python's own cache has this key.
    let check = "compiled=$TMPDIR/$(stat -c %Y-%s calc.py); test -f $compiled || cp calc.py $compiled; grep -q + $compiled";
    let script = [write("test_calc.py", "x"), write("calc.py", "a + b\n"), Step::say("Done.")];
    let run = verified(&scene, check).script(script).run().ended("success");
    assert_eq!(checks(&run), on(&[("change", 0), ("tests_only", 1)]));
}

#[test]
fn an_edit_to_an_earlier_steps_file_is_not_what_makes_the_check_pass() {
    let scene = scene();
    let run = verified(&scene, "sh check.sh")
        .left_by_a_step("greeting.txt", "Helo again\n")
        .script([write("notes.txt", "x")])
        .script(fix())
        .script([Step::say("Done.")])
        .run()
        .ended("success");
    let (body, draft) = opened(&scene);
    assert_has(&body, &["**The check fails:**", "`greeting.txt`: edited, but was untracked"]);
    assert_eq!((draft, &run.record["filesChanged"]), (true, &json!(["notes.txt"])));
}

#[test]
fn applying_a_proposal_takes_the_old_pass_out_of_the_description() {
    let scene = scene();
    verified(&scene, "sh check.sh").script(fix()).run().ended("success");
    let breaks = [write("greeting.txt", "Hi\n"), Step::say("Done."), Step::say("Done.")];
    let job = scene.mention(2, "@agent say hi").input("verify", "sh check.sh");
    assert_eq!(job.script(breaks).run().ended("success").output("branch"), "hubhand/proposed/2");
    scene.mention(2, "@agent apply").run().ended("success");
    assert_has(&opened(&scene).0, &["**Not verified.**", "Fixed the spelling."]);
    assert_lacks(&opened(&scene).0, &["✅"]);
}

#[test]
fn the_description_follows_the_template_of_the_trusted_branch() {
    let scene = scene_with(&[(
        ".github/PULL_REQUEST_TEMPLATE.md",
        "\u{feff}## Why\r\n<!-- Be brief. -->\r\n",
    )]);
    let describe = Step::call(
        "create_pull_request",
        json!({ "title": "Spell it right", "body": "## Why\nA typo." }),
    );
    verified(&scene, "true")
        .script(fix())
        .script([describe, Step::say("Done.")])
        .run()
        .ended("success");
    assert_has(&first_message(&scene), &["## Why", "Be brief."]);
    assert_has(&opened(&scene).0, &["## Why\nA typo."]);
}

#[test]
fn a_later_push_renews_the_programs_parts_of_the_description_and_no_others() {
    let scene = scene();
    verified(&scene, "sh check.sh").script(fix()).run().ended("success");
    scene.repo.edit_body(
        2,
        "maintainer",
        &opened(&scene).0.replace("Fixed the spelling.", "My own words."),
    );
    let script = [
        write("farewell.txt", "Bye"),
        write("greeting.txt", "Hi\n"),
        Step::say("Done."),
        Step::say("Done."),
    ];
    scene
        .mention(1, "@agent say hi and bye")
        .input("verify", "sh check.sh")
        .script(script)
        .run()
        .ended("success");
    let (body, draft) = opened(&scene);
    assert_has(&body, &["**The check fails:**", "My own words.", "Fixes #1", "2 files changed"]);
    assert_lacks(&body, &["✅"]);
    assert!(draft);
}

#[test]
fn failing_work_is_not_pushed_to_a_persons_branch_even_with_approval_off() {
    let scene = scene();
    let pull = pull(&scene, "topic");
    let job = scene
        .mention(pull, "@agent fix it")
        .input("verify", "sh check.sh")
        .input("require_push_approval", "false");
    let run = job
        .script([write("notes.txt", "x"), Step::say("Done."), Step::say("Done.")])
        .run()
        .ended("success");
    assert_eq!(
        (run.output("branch"), scene.repo.file("topic", "notes.txt")),
        ("hubhand/proposed/1", None)
    );
}
