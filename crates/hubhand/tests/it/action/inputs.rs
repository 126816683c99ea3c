//! Bad input gets one message with the cause and the fix, before any model call. Good input takes effect.

use hubhand_testkit::github::Role;
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::Job;
use serde_json::json;

use crate::support::*;

#[track_caller]
fn assert_stops(job: Job<'_>, code: i32, parts: &[&str]) {
    let run = job.run().ended("failed");
    assert_eq!((run.code, run.log.matches("::error::").count()), (Some(code), 1), "{}", run.log);
    assert_has(&run.log, parts);
    assert_has(&run.summary, &["❌ **Failed.**"]);
}

#[test]
fn a_bad_value_names_the_input_and_the_near_miss() {
    let scene = scene();
    let issue = issue(&scene);
    let cases = [
        ("require_push_approval", "flase", "Did you mean `false`?"),
        ("max_cost_usd", "$5", "`none` for no limit"),
        ("recursion_limit", "0", "above 0"),
        ("allowed_permissions", "write, admn", "Did you mean `admin`?"),
        ("model", "antropic:claude-sonnet-5", "anthropic"),
        ("shell_sandbox", "podman", "isolated"),
        ("network", "pyhton", "python"),
        ("protected_paths", "../x", "from the top folder"),
        ("branch_prefix", "a b", "hubhand/"),
        ("harness_profile", r#"{"excludedTool": []}"#, "excludedTools"),
        (
            "subagents",
            r#"[{"name": "main", "description": "x", "systemPrompt": "x"}]"#,
            "another name",
        ),
        ("mcp_config", "{", "JSON"),
        ("max_cost", "5", "Did you mean `max_cost_usd`?"),
        ("interrupt_on", "execute", "`require_push_approval`"),
        ("shell_sandbox_network", "brigde", "Did you mean `bridge`?"),
        ("repository", "gadgets", "owner/name"),
        ("repository", "acme/gadgets", "needs a `prompt`"),
    ];
    for (name, value, advice) in cases {
        assert_stops(
            scene.mention(issue, "@agent fix it").input(name, value),
            2,
            &[&format!("`{name}`"), advice],
        );
    }
    assert_stops(
        scene.mention(issue, "@agent fix it").env("HUBHAND_INPUTS", r#"{"colour": "blue"}"#),
        2,
        &["`colour` is not an option"],
    );
    assert_stops(
        scene.mention(issue, "@agent fix it").input("app_id", "7"),
        2,
        &["app_private_key"],
    );
    let clashes = [
        (("shell_sandbox_network", "none"), ("network", "all"), "Remove one"),
        (
            ("mcp_sandbox_network", "none"),
            ("mcp_config", r#"{"a": {"command": "b"}}"#),
            "--network none",
        ),
    ];
    for ((name, value), other, advice) in clashes {
        assert_stops(
            scene.mention(issue, "@agent fix it").input(name, value).input(other.0, other.1),
            2,
            &[name, advice],
        );
    }
    assert!(scene.github.requests().is_empty() && scene.model.requests().is_empty());
}

#[test]
fn a_broken_event_file_is_named() {
    let scene = scene();
    let issue = issue(&scene);
    for content in ["", "{\"action\": ", "[]", "{\"issue\": {\"number\": \"one\"}}"] {
        let job = scene.mention(issue, "@agent fix it");
        std::fs::write(job.variable("GITHUB_EVENT_PATH"), content).unwrap();
        assert_stops(job, 2, &["event.json cannot be used", "GITHUB_EVENT_PATH"]);
    }
    assert_stops(
        scene.mention(issue, "@agent fix it").env("GITHUB_EVENT_NAME", ""),
        2,
        &["use `hubhand run`"],
    );
}

#[test]
fn a_missing_key_or_checkout_is_reported_on_the_thread() {
    let scene = scene();
    let issue = issue(&scene);
    assert_stops(
        scene.mention(issue, "@agent fix it").env("ANTHROPIC_API_KEY", ""),
        1,
        &["PROVIDER_API_KEY"],
    );
    assert_has(&sticky(&scene, issue), &["❌ **Failed.**", "PROVIDER_API_KEY"]);
    assert_stops(
        scene.mention(issue, "@agent fix it").input("model", "openai:gpt-5"),
        1,
        &["OPENAI_API_KEY"],
    );
    assert_stops(
        scene.mention(issue, "@agent fix it").input("base_url", scene.model.url()),
        1,
        &["openai-compatible:NAME"],
    );

    let job = scene.mention(issue, "@agent fix it");
    std::fs::remove_dir_all(job.workspace().join(".git")).unwrap();
    assert_stops(job, 1, &["actions/checkout"]);
    assert!(scene.model.requests().is_empty());
}

#[test]
fn a_missing_or_revoked_token_is_named() {
    let scene = scene();
    let issue = issue(&scene);
    assert_stops(
        scene.mention(issue, "@agent fix it").input("github_token", ""),
        1,
        &["No GitHub token"],
    );
    assert_stops(
        scene.mention(issue, "@agent fix it").input("github_token", "ghs_unknown"),
        1,
        &["Bad credentials"],
    );
}

#[test]
fn the_key_and_endpoint_can_be_inputs() {
    let scene = scene();
    let job = scene
        .mention(issue(&scene), "@agent fix it")
        .env("ANTHROPIC_API_KEY", "")
        .input("provider_api_key", scene.model.key());
    let job = job
        .input("model", "openai-compatible:local")
        .input("base_url", &format!("{}/v1\r\n", scene.model.url()))
        .input("reasoning_effort", "High");
    let run = job.script(fix()).run().ended("success");
    assert_eq!(scene.model.requests()[0].body["reasoning_effort"], "high");
    assert_eq!(
        (&run.record["model"], run.record.get("costUsd")),
        (&"openai-compatible:local".into(), None)
    );
    assert_has(&sticky(&scene, 1), &["cost unknown", "cost limit cannot hold"]);
}

#[test]
fn a_prompt_runs_in_another_repository_for_someone_who_may_write_there() {
    let scene = scene();
    let gadgets = scene.github.repo("acme/gadgets", &[("gadget.txt", "1\n")]);
    let app =
        scene.github.app("helper", "contents:write issues:write pull-requests:write", &[&gadgets]);
    scene.repo.grant("colleague", Role::Write);
    let job = |actor| {
        scene
            .job(&scene.repo.event("workflow_dispatch", actor, json!({})))
            .input("prompt", "Count on")
            .input("repository", "acme/gadgets")
            .input("app_id", &app.id.to_string())
            .input("app_private_key", &app.private_key)
    };
    job("colleague").run().ended("refused");
    let run = job("maintainer")
        .script([write("gadget.txt", "2\n"), Step::say("Counted.")])
        .run()
        .ended("success");
    assert_eq!(run.record["filesChanged"], json!(["gadget.txt"]));
    assert_has(&gadgets.pulls()[0].body, &["acme/widgets/actions/runs/"]);
    assert_eq!(scene.repo.branches(), ["main"]);
}

#[test]
fn progress_waits_for_the_debounce() {
    let scene = scene();
    let plan = Step::call(
        "write_todos",
        json!({ "todos": [{ "content": "Wait", "status": "completed" }] }),
    );
    // The pause is longer than the default.
    let job = scene.mention(issue(&scene), "@agent wait").script([
        plan,
        shell("sleep 9"),
        Step::say("Waited."),
    ]);
    job.input("comment_debounce_ms", "3600000").run().ended("success");
    assert_eq!(scene.github.writes().iter().filter(|write| write.starts_with("PATCH")).count(), 1);
}
