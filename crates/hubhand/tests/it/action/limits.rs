//! Limits, outages and cancellation never lose work, and always leave the comment in a final state.

use hubhand_testkit::model::Step;
use serde_json::json;

use crate::support::*;

#[test]
fn each_limit_lands_the_partial_work_as_a_draft() {
    let edit = || write("greeting.txt", "Hello\n");
    let cases = [
        (
            "max_cost_usd",
            "0.5",
            "budget_stopped",
            vec![edit().usage(1000, 10), shell("true").usage(1000, 60_000)],
        ),
        (
            "max_thread_cost_usd",
            "0.5",
            "budget_stopped",
            vec![edit().usage(1000, 10), shell("true").usage(1000, 60_000)],
        ),
        (
            "max_total_tokens",
            "5000",
            "budget_stopped",
            vec![edit().usage(1000, 10), shell("true").usage(4000, 10)],
        ),
        ("recursion_limit", "2", "stalled", vec![edit(), shell("true")]),
        ("max_repeated_tool_calls", "2", "stalled", vec![edit(), shell("false"), shell("false")]),
        ("max_runtime_minutes", "0.2", "timed_out", vec![edit(), Step::hang()]),
    ];
    for (input, value, output, script) in cases {
        let scene = scene();
        let issue = issue(&scene);
        let run = scene
            .mention(issue, "@agent fix it")
            .input(input, value)
            .input("require_push_approval", "false")
            .input("verify", "true")
            .script(script)
            .run()
            .ended("success");
        assert_eq!(run.output(output), "true", "{input}");
        let pull = scene.repo.pulls().remove(0);
        assert!(pull.pull().draft, "{input}");
        assert_has(&pull.body, &["> [!WARNING]\n> Stopped early"]);
        let named =
            if input == "max_repeated_tool_calls" { "the same `execute` call" } else { input };
        assert_has(&sticky(&scene, issue), &["Partly done", named, "`@agent continue`"]);
    }
}

#[test]
fn the_default_cost_limit_is_ten_dollars_and_none_lifts_it() {
    let scene = scene();
    let issue = issue(&scene);
    let costly = || shell("true").usage(1000, 1_000_000);
    let job = || scene.mention(issue, "@agent look").input("model_price", "1,10");
    let run = job().script([costly()]).run().ended("success");
    assert_eq!(
        (run.output("budget_stopped"), run.record["costUsd"].as_f64()),
        ("true", Some(10.001))
    );
    assert_eq!(
        job()
            .input("max_cost_usd", "none")
            .script([costly(), Step::say("Seen.")])
            .run()
            .ended("success")
            .output("budget_stopped"),
        "false"
    );

    let run = job().input("max_thread_cost_usd", "15").run().ended("failed");
    assert_has(run.error(), &["have cost $20.0", "max_thread_cost_usd"]);
}

#[test]
fn an_outage_keeps_the_edits_and_fails_the_job() {
    let scene = scene();
    let issue = issue(&scene);
    let run = scene
        .mention(issue, "@agent fix it")
        .script([write("greeting.txt", "Hello\n"), Step::error(503, "down").forever()])
        .run()
        .ended("failed");
    assert_eq!(scene.repo.file(run.output("branch"), "greeting.txt").unwrap(), "Hello\n");
    assert_has(&sticky(&scene, issue), &["❌ **Failed.** [A draft pull request]", "503"]);
    assert_has(&scene.repo.issue(2).body, &["failed before this work was finished"]);
}

#[test]
fn the_fallback_model_takes_over_in_an_outage() {
    let scene = scene();
    let by_model = Step::from_request(|request| {
        if request.model.contains("haiku") {
            Step::say("Seen.")
        } else {
            Step::error(529, "overloaded")
        }
    });
    let run = scene
        .mention(issue(&scene), "@agent look")
        .input("fallback_model", "claude-haiku-4-5")
        .script([by_model.forever()])
        .run()
        .ended("success");
    assert_eq!(run.record["summary"], "Seen.");
}

#[test]
fn a_cancelled_job_saves_its_work_and_ends_the_comment() {
    let scene = scene();
    let issue = issue(&scene);
    let job = scene
        .mention(issue, "@agent fix it")
        .script([shell("echo Hello > greeting.txt; trap '' TERM INT; sleep 600")]);
    let greeting = job.workspace().join("greeting.txt");
    let running = job.start();
    wait_until(|| std::fs::read_to_string(&greeting).is_ok_and(|text| text == "Hello\n"));
    running.signal("INT");
    let run = running.wait().ended("failed");
    assert_has(&run.artifact["change.patch"], &["+Hello"]);
    assert_has(&sticky(&scene, issue), &["🛑 **Cancelled.**", "hubhand-status: failed"]);
}

#[test]
fn after_a_kill_the_next_step_ends_the_comment() {
    let scene = scene();
    let issue = issue(&scene);
    let running = scene.mention(issue, "@agent fix it").script([Step::hang()]).start();
    wait_until(|| {
        !scene.repo.reactions(scene.repo.comments(issue)[0].id).is_empty()
            && !scene.model.requests().is_empty()
    });
    running.signal("KILL");
    let killed = running.wait();
    assert_eq!(killed.output("status"), "");
    assert!(
        killed
            .job
            .command()
            .args(["action", "--after-kill", killed.output("run_folder")])
            .status()
            .unwrap()
            .success()
    );
    assert_has(&sticky(&scene, issue), &["🛑 **Cancelled.**", "hubhand-status: failed"]);
}

#[test]
fn a_command_that_never_returns_is_stopped_with_its_output_so_far() {
    let scene = scene();
    let script = [
        shell("sleep 600 & echo ok"),
        shell("cat"),
        shell("trap '' TERM; echo so far; sleep 600"),
        Step::say("Seen."),
    ];
    scene
        .mention(issue(&scene), "@agent look")
        .input("shell_timeout_seconds", "1")
        .script(script)
        .run()
        .ended("success");
    let results = results(&scene);
    assert_eq!(results[0].trim(), "ok");
    assert_has(&results[2], &["so far", "1 s"]);
    assert_has(&sticky(&scene, 1), &["sleep 600`: timed out"]);
}

#[test]
fn the_model_is_warned_first_and_the_draft_says_what_remains() {
    let scene = scene();
    let todos = json!([{ "content": "Fix it", "status": "completed" }, { "content": "Add a test", "status": "pending" }]);
    let script = [
        Step::call("write_todos", json!({ "todos": todos })),
        write("greeting.txt", "Hello\n"),
        shell("true"),
    ];
    scene
        .mention(issue(&scene), "@agent fix it")
        .input("recursion_limit", "3")
        .script(script)
        .run()
        .ended("success");
    assert_has(&scene.model.requests()[2].body.to_string(), &["turn limit is near"]);
    assert_has(&scene.repo.issue(2).body, &["Add a test"]);
}

#[test]
fn a_waiting_mention_is_left_to_the_next_run_when_the_time_is_up() {
    let scene = scene();
    let issue = issue(&scene);
    let first = scene.mention(issue, "@agent first").input("max_runtime_minutes", "0.01");
    let second = scene.mention(issue, "@agent second");
    let only_second =
        Step::from_request(|request| match request.first_message.contains("#1:\nsecond") {
            true => Step::say("Two."),
            false => Step::hang(),
        });
    let run = first.script([only_second.forever()]).run();
    assert_eq!((run.output("timed_out"), run.record.get("followUps")), ("true", None));
    assert_eq!(second.run().ended("success").record["summary"], "Two.");
}

#[test]
fn work_lands_on_its_starting_commit_when_the_base_moves_on() {
    let scene = scene();
    let (repo, start) = (scene.repo.clone(), scene.repo.tip("main"));
    let advance =
        move || drop(repo.commit("main", "maintainer", "Meanwhile", &[("other.txt", "1\n")]));
    let script = [write("greeting.txt", "Hello\n"), meanwhile(advance, Step::say("Fixed."))];
    scene.mention(issue(&scene), "@agent fix it").script(script).run().ended("success");
    assert_eq!(Some(scene.repo.git(&["rev-parse", "hubhand/issue-1~"]).trim().to_owned()), start);
    assert_lacks(&scene.repo.diff(2), &["other.txt"]);
}
