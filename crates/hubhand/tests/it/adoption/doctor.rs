use hubhand_testkit::github::Role;
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde_json::Value;

use super::{ACTION, run, shell};
use crate::support::{assert_has, assert_lacks, scene};

const WORKFLOW: &str = ".github/workflows/hubhand.yml";

/// A repository that has taken every step that `init` names, with one change to its workflow.
fn ready<'a>(scene: &'a Scene, from: &str, to: &str) -> Job<'a> {
    let first = shell(scene);
    run(first.command().args(["init", "--force", "--action-ref", ACTION])).exited(0);
    let workflow = std::fs::read_to_string(first.workspace().join(WORKFLOW)).unwrap();
    assert!(workflow.contains(from), "{from}");
    scene.repo.commit(
        "main",
        "maintainer",
        "Add hubhand",
        &[(WORKFLOW, &workflow.replacen(from, to, 1))],
    );
    scene.repo.configure(|settings| settings.secrets = vec!["PROVIDER_API_KEY".into()]);
    shell(scene).env("ANTHROPIC_API_KEY", "")
}

/// A line for each finding, as `check: status: detail fix`.
fn doctor(shell: &Job, flags: &[&str]) -> String {
    let ran = run(shell.command().args(["doctor", "--json"]).args(flags));
    let findings: Vec<Value> =
        serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{}", ran.err));
    ran.exited(findings.iter().any(|finding| finding["status"] == "fail").into());
    let line = |finding: &Value| {
        let [check, status, detail, fix] = ["check", "status", "detail", "fix"]
            .map(|name| finding[name].as_str().unwrap_or_default());
        format!("{check}: {status}: {detail} {fix}\n")
    };
    findings.iter().map(line).collect()
}

#[test]
fn a_ready_repository_passes_every_check_with_no_write() {
    let scene = scene();
    let shell =
        ready(&scene, "", "").env("PROVIDER_API_KEY", scene.model.key()).script([Step::say("OK")]);
    let ran = run(shell.command().arg("doctor")).exited(0);
    assert_has(
        &ran.out,
        &[
            "maintainer can read and push",
            "claude-sonnet-5 answered",
            "8 passed, 0 failed, 0 unknown",
        ],
    );
    assert_eq!((scene.github.writes().len(), scene.model.requests().len()), (0, 1));
}

#[test]
fn a_fresh_repository_is_led_through_each_step() {
    let scene = scene();
    scene.repo.configure(|settings| settings.actions_may_open_pulls = false);
    let shell = shell(&scene).env("ANTHROPIC_API_KEY", "");
    assert_has(&doctor(&shell, &[]), &["workflow: fail", "hubhand init", "model key: unknown"]);

    run(shell.command().args(["init", "--action-ref", ACTION])).exited(0);
    let expected = [
        "workflow: pass",
        "default branch: fail: .github/workflows/hubhand.yml is not on main",
        "pull requests: fail",
        "/acme/widgets/settings/actions",
        "secrets: fail: Not set: PROVIDER_API_KEY gh secret set PROVIDER_API_KEY --repo acme/widgets",
    ];
    assert_has(&doctor(&shell, &[]), &expected);
    scene
        .repo
        .configure(|settings| settings.organization_secrets = vec!["PROVIDER_API_KEY".into()]);
    assert_has(&doctor(&shell, &[]), &["secrets: pass"]);
}

#[test]
fn each_fault_in_the_workflow_is_named() {
    let scene = scene();
    for (from, to, expected) in [
        (" model:", " modle:", "Did you mean `model`?"),
        ("minutes: 45", "minutes: soon", "bad input `max_runtime_minutes`"),
        (ACTION, "acme/hubhand@main", "Pin it"),
        (
            "- id: hubhand",
            "- uses: acme/setup@v1\n      - id: hubhand",
            "acme/setup@v1, which its owner can move",
        ),
        ("actions/checkout@", "actions/cache@", "checks nothing out"),
        ("    permissions:\n", "    outputs:\n", "no way to answer"),
        ("provider_api_key:", "# ", "passes no key for anthropic:claude-sonnet-5"),
        ("\"@agent\"", "\"@helper\"", "another phrase than `@helper`"),
        ("ubuntu-latest", "macos-15", "no sandbox"),
        ("jobs:", "jobs: [", "Mend its YAML"),
    ] {
        let found = doctor(&ready(&scene, from, to), &[]);
        assert!(
            found.lines().any(|line| line.starts_with("workflow: fail") && line.contains(expected)),
            "{expected}:\n{found}"
        );
    }
}

#[test]
fn labels_must_exist_in_any_letter_case() {
    let scene = scene();
    let shell = ready(
        &scene,
        " model:",
        " auto_run_label: Agent\n          enable_triage: true\n          model:",
    );
    scene.repo.add_label("agent");
    assert_has(&doctor(&shell, &[]), &["labels: fail: Missing: triage: run "]);
    scene.repo.add_label("Triage: Run");
    assert_has(&doctor(&shell, &[]), &["labels: pass"]);
}

#[test]
fn what_a_token_cannot_see_is_unknown_and_a_bad_token_fails() {
    let scene = scene();
    let with = |token: &str| {
        doctor(&shell(&scene).env("ANTHROPIC_API_KEY", "").env("GITHUB_TOKEN", token), &[])
    };
    ready(&scene, "", "");
    assert_has(
        &with(&scene.repo.actions_token()),
        &["token: pass", "pull requests: unknown", "secrets: unknown"],
    );
    assert_has(
        &with("not-a-token"),
        &["token: fail", "replace it", "secrets: unknown", "workflow: pass"],
    );
    scene.repo.grant("reader", Role::Read);
    assert_has(
        &with(&scene.github.personal_token("reader")),
        &["token: fail: reader can read acme/widgets but not push"],
    );
    scene.github.on("GET /repos/acme/widgets").always().fail(503);
    assert_has(&with(&scene.github.personal_token("maintainer")), &["token: unknown"]);
}

#[test]
fn a_refused_key_fails_and_is_not_shown() {
    let scene = scene();
    let key = "sk-ant-wrong-0123456789abcdef";
    let found = doctor(&ready(&scene, "", "").env("ANTHROPIC_API_KEY", key), &[]);
    assert_has(&found, &["model key: fail", "ANTHROPIC_API_KEY"]);
    assert_lacks(&found, &[key]);
}

#[test]
fn a_checkout_cannot_choose_where_the_local_key_goes() {
    let scene = scene();
    let endpoint = format!("compatible:qwen3\n          base_url: {}", scene.model.url());
    let shell =
        ready(&scene, "\"claude-sonnet-5\"", &endpoint).env("PROVIDER_API_KEY", scene.model.key());
    assert_has(&doctor(&shell, &[]), &["model key: unknown", "--base-url"]);
    assert!(scene.model.requests().is_empty());
    let shell = shell.script([Step::say("OK")]);
    assert_has(
        &doctor(&shell, &["--base-url", scene.model.url()]),
        &["model key: pass", "model_price"],
    );
}
