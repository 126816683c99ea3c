//! `harness_profile`, `subagents` and `mcp_config`.

use hubhand_testkit::model::{Request, Step};
use hubhand_testkit::runner::Scene;
use serde_json::{Value, json};

use crate::support::*;

const SKILLS: [(&str, &str); 2] = [
    (".deepagents/skills/audit/SKILL.md", "---\nname: audit\ndescription: Audits things\n---\n"),
    (
        ".deepagents/skills/release/SKILL.md",
        "---\nname: release\ndescription: Cuts a release\n---\n",
    ),
];

/// A server on stdio whose tools `env` and `pwd` tell how it was started.
fn server() -> Value {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../hubhand-tools/tests/it/server.sh");
    json!({ "command": "sh", "args": [script], "env": { "GIVEN": "yes" }, "allowed": ["env", "pwd"] })
}

fn task(to: &str) -> (&'static str, Value) {
    ("task", json!({ "subagent_type": to, "description": "Look at the greeting." }))
}

fn offers(request: &Request, tool: &str) -> bool {
    request.tools.iter().any(|name| name == tool)
}

fn first_request(scene: &Scene, profile: Value) -> Request {
    let job =
        scene.mention(issue(scene), "@agent look").input("harness_profile", &profile.to_string());
    job.script([Step::say("Seen.")]).run().ended("success");
    scene.model.requests().pop().unwrap()
}

#[test]
fn a_profile_adds_to_the_prompt_and_hides_or_redescribes_tools() {
    let scene = scene_with(&[("AGENTS.md", "Use tabs."), SKILLS[0]]);
    let plain = first_request(&scene, json!({}));
    assert!(["delete", "write_todos", "task"].iter().all(|tool| offers(&plain, tool)));

    let changed = first_request(
        &scene,
        json!({
            "systemPromptSuffix": "Last words.",
            "baseSystemPrompt": "Earlier words.",
            "excludedTools": ["delete", "teleport"],
            "toolDescriptionOverrides": { "grep": "Finds needles." },
        }),
    );
    assert_eq!(changed.system, format!("{}\n\nEarlier words.\n\nLast words.", plain.system));
    assert!(!offers(&changed, "delete"));
    assert_has(&changed.body["tools"].to_string(), &["Finds needles."]);
    assert_has(&sticky(&scene, 2), &["names `teleport`"]);

    let bare = first_request(
        &scene,
        json!({
            "excludedMiddleware": ["MemoryMiddleware", "SkillsMiddleware", "todoListMiddleware"],
            "generalPurposeSubagent": { "enabled": false },
        }),
    );
    assert_has(&plain.system, &["Use tabs.", "Audits things"]);
    assert_lacks(&bare.system, &["Use tabs.", "Audits things"]);
    assert!(!offers(&bare, "write_todos") && !offers(&bare, "task"));
}

#[test]
fn an_overflow_is_survived_unless_the_profile_switches_upkeep_off() {
    let scene = scene();
    let overflow = || {
        [shell("seq 3000"), Step::error(400, "prompt is too long: 210000 tokens > 200000 maximum")]
    };
    let job = || scene.mention(issue(&scene), "@agent count to a lot").script(overflow());
    job().script([Step::say("Seen.")]).run().ended("success");
    let [_, before, after] = &scene.model.requests()[..] else {
        panic!("three requests were scripted")
    };
    assert!(after.last_results[0].len() < before.last_results[0].len());
    assert_eq!((&after.system, &after.first_message), (&before.system, &before.first_message));

    job()
        .input("harness_profile", r#"{"excludedMiddleware": ["SummarizationMiddleware"]}"#)
        .run()
        .ended("failed");
}

#[test]
fn the_general_subagent_takes_its_words_from_the_profile_and_cannot_publish() {
    let scene = scene();
    let profile = json!({ "generalPurposeSubagent": { "description": "Runs errands", "systemPrompt": "You run errands." } });
    let script = [
        Step::calls([task("general-purpose")]),
        write("greeting.txt", "Hello\n"),
        Step::say("Mended."),
        Step::say("Done."),
    ];
    let job = scene
        .mention(issue(&scene), "@agent fix it")
        .input("harness_profile", &profile.to_string());
    job.script(script).run().ended("success");
    let requests = scene.model.requests();
    assert_has(&requests[0].body["tools"].to_string(), &["general-purpose: Runs errands"]);
    assert_eq!(requests[1].system, "You run errands.");
    assert!(!offers(&requests[1], "create_pull_request") && !offers(&requests[1], "task"));
    assert_eq!(scene.repo.file("hubhand/issue-1", "greeting.txt").unwrap(), "Hello\n");
}

#[test]
fn a_specialist_has_its_own_model_tools_skills_and_rules_and_is_paid_for() {
    let scene = scene_with(&SKILLS);
    let specialists = json!([{
        "name": "auditor",
        "description": "Finds faults",
        "system_prompt": "You audit.",
        "model": "claude-haiku-4-5",
        "mcp_tools": ["pwd"],
        "skills": ["/.deepagents/skills/audit/", "/.deepagents/skills/gone"],
        "filesystemPermissions": [{ "operations": ["write"], "paths": ["/**"], "mode": "deny" }],
        "responseMode": "findings",
    }]);
    let findings = json!({ "summary": "One slip.", "findings": [{ "severity": "low", "title": "Helo", "detail": "Misspelt." }] });
    let script = [
        Step::calls([task("auditor")]),
        write("greeting.txt", "Hello\n"),
        Step::say("It is misspelt."),
        Step::say(findings.to_string()),
        Step::say("One slip."),
    ];
    let run = scene
        .mention(issue(&scene), "@agent audit it")
        .input("mcp_config", &json!({ "local": server() }).to_string())
        .input("subagents", &specialists.to_string())
        .script(script.map(|step| step.usage(2000, 100)))
        .run()
        .ended("success");

    let requests = scene.model.requests();
    let (main, auditor) = (&requests[4], &requests[1]);
    assert_eq!(
        (main.model.as_str(), auditor.model.as_str()),
        ("claude-sonnet-5", "claude-haiku-4-5")
    );
    assert_has(&auditor.system, &["You audit.", "Audits things"]);
    assert_lacks(&auditor.system, &["Cuts a release"]);
    assert!(offers(main, "env") && offers(auditor, "pwd") && !offers(auditor, "env"));
    assert_eq!(main.last_results, [findings.to_string()]);
    assert_eq!(
        (&run.record["filesChanged"], &run.record["tokens"]["input"]),
        (&json!([]), &json!(10_000))
    );
    assert_has(&run.record["activities"].to_string(), &[r#""namespace":["auditor"]"#]);
    assert_has(&sticky(&scene, 1), &["skills/gone`, which holds no skill"]);
}

#[test]
fn a_specialists_unknown_mcp_tool_stops_the_run_before_any_model_call() {
    let scene = scene();
    let specialists =
        r#"[{"name": "a", "description": "b", "systemPrompt": "c", "mcpTools": ["serch"]}]"#;
    let run = scene
        .mention(issue(&scene), "@agent look")
        .input("subagents", specialists)
        .run()
        .ended("failed");
    assert_has(run.error(), &["`serch`", "mcp_config"]);
}

#[test]
fn an_mcp_server_gets_none_of_our_secrets_and_works_beside_one_that_fails() {
    let scene = scene();
    let config =
        json!({ "mcpServers": { "broken": { "command": "no-such-program" }, "local": server() } });
    let script = [Step::call("env", json!({})), Step::say("Seen.")];
    let job = scene
        .mention(issue(&scene), "@agent look")
        .input("mcp_config", &format!("{config:#}").replace('\n', "\r\n"));
    job.script(script).run().ended("success");
    assert_has(&results(&scene)[0], &["GIVEN=yes"]);
    assert_lacks(&results(&scene)[0], &["ANTHROPIC", "INPUT_", "GITHUB_"]);
    assert_has(&sticky(&scene, 1), &["`broken`"]);
}
