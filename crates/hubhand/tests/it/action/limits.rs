//! Limits, outages and cancellation never lose work, and always leave the comment in a final state.

use hubhand_testkit::model::Step;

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
        ("max_runtime_minutes", "0.05", "timed_out", vec![edit(), Step::hang()]),
    ];
    for (input, value, output, script) in cases {
        let scene = scene();
        let issue = issue(&scene);
        let run = scene
            .mention(issue, "@agent fix it")
            .input(input, value)
            .input("require_push_approval", "false")
            .script(script)
            .run()
            .ended("success");
        assert_eq!(run.output(output), "true", "{input}");
        let pull = scene.repo.pulls().remove(0);
        assert!(pull.pull().draft, "{input}");
        assert!(pull.body.starts_with("> [!WARNING]\n> Stopped early"), "{}", pull.body);
        assert_has(&sticky(&scene, issue), &["Partly done", "`@agent continue`"]);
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
