//! What the jobs of a lock file hold, and what they lack.

use hubhand_workflow::maintenance;
use serde_json::json;

use crate::*;

const EVERYTHING: &str = "on:\n  slash_command: fix\n  schedule: daily\n  stop-after: +30d\npermissions: read-all\n\
    tools: { cache-memory: , repo-memory: }\nsafe-outputs:\n  github-token: ${{ secrets.WRITER }}\n  create-pull-request:\n  add-comment:";

fn jobs(front: &str) -> Vec<String> {
    lock(front)["jobs"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn a_first_job_comes_only_where_something_must_happen_before_the_agents() {
    assert_eq!(jobs("on: daily"), ["agent", "safe_outputs"]);
    assert_eq!(
        jobs("on:\n  slash_command: fix\n  reaction: none\n  status-comment: false"),
        ["agent", "safe_outputs"]
    );
    for front in
        ["on: /fix", "on:\n  issues:\n  reaction: eyes", "on: issues\nenvironment: production"]
    {
        assert_eq!(jobs(front), ["pre_activation", "agent", "safe_outputs"], "{front}");
    }
}

#[test]
fn the_model_key_and_the_right_to_write_are_never_in_one_job() {
    let lock = lock(EVERYTHING);
    let [first, agent, apply] =
        ["pre_activation", "agent", "safe_outputs"].map(|name| lock["jobs"][name].to_string());
    assert_eq!(lock["permissions"], json!({}));
    assert!(
        agent.contains("secrets.ANTHROPIC_API_KEY")
            && !agent.contains("write\"")
            && !agent.contains("WRITER")
            && !agent.contains("GH_AW_"),
        "{agent}"
    );
    assert!(
        [&first, &apply]
            .iter()
            .all(|job| !job.contains("ANTHROPIC") && !job.contains("actions/checkout"))
    );
    assert!(apply.contains("secrets.GH_AW_CI_TRIGGER_TOKEN") && apply.contains("secrets.WRITER"));
}

#[test]
fn the_applying_job_holds_only_what_the_policy_needs() {
    let permissions = |outputs: &str| {
        lock(&format!("on: daily\nsafe-outputs: {{ {outputs} }}"))["jobs"]["safe_outputs"]["permissions"].clone()
    };
    assert_eq!(permissions("create-issue: "), json!({ "contents": "read", "issues": "write" }));
    assert_eq!(
        permissions("staged: true, create-issue: "),
        json!({ "contents": "read", "issues": "read" })
    );
}

#[test]
fn a_full_workflow_fits_in_120_lines_with_pinned_actions_and_no_expression_in_a_script() {
    let text = compiled(load(EVERYTHING));
    assert!(text.lines().count() <= 120, "{text}");
    for line in text.lines() {
        assert!(
            line.split_once(" uses: ").is_none_or(|(_, action)| action
                .split(['@', ' '])
                .nth(1)
                .unwrap()
                .len()
                == 40),
            "{line}"
        );
        assert!(!(line.contains("run: ") && line.contains("${{")), "{line}");
    }
}

#[test]
fn a_relative_deadline_survives_a_recompile_until_its_span_changes() {
    let earlier = Earlier::read(&compiled(load(EVERYTHING))).unwrap();
    let later = Options { now: "2031-01-01T00:00:00Z".parse().unwrap(), ..options() };
    let again = |front: &str| sound(load(front)).compile(&later, &earlier).unwrap().text;
    assert_eq!(again(EVERYTHING), compiled(load(EVERYTHING)));
    assert!(again(&EVERYTHING.replace("+30d", "+1d")).contains("2031-01-02T00:00:00Z"));
}

#[test]
fn awkward_text_comes_out_as_it_went_in() {
    let script = "if true; then\n  echo 'a: b' # \"c\"\n\n\techo \\\nfi\n";
    let front = json!({ "name": "yes: #1", "on": { "push": { "branches": ["*", "1.0", "a, b", "null"] } }, "steps": [{ "run": script, "env": { "A": "on", "B": "010" } }] });
    let lock = lock(&front.to_string());
    let step = lock["jobs"]["agent"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .find(|step| step["run"] == script)
        .unwrap();
    assert_eq!(
        (&lock["name"], &lock["on"], &step["env"]),
        (&front["name"], &front["on"], &front["steps"][0]["env"])
    );
}

#[test]
fn maintenance_runs_as_often_as_the_shortest_expiry_needs() {
    for (expires, cron) in
        [("1d", "37 */2 "), ("2d", "37 */6 "), ("4d", "37 */12 "), ("30d", "37 0 ")]
    {
        let workflow = sound(load(&format!(
            "on: daily\nsafe-outputs:\n  create-issue: {{ expires: {expires} }}"
        )));
        assert!(maintenance(&[&workflow], None).unwrap().unwrap().contains(cron), "{expires}");
    }
    assert_eq!(maintenance(&[&sound(load("on: daily"))], None).unwrap(), None);
}

#[test]
fn a_change_that_only_actions_can_carry_out_makes_the_lock_file_stale() {
    let fingerprint = |keys: &str| sound(load(&format!("on:\n  issues:\n{keys}"))).fingerprint;
    for (before, after) in [
        (
            "engine: claude",
            "engine: { id: claude, env: { ANTHROPIC_BASE_URL: 'https://gateway.test' } }",
        ),
        ("tools: { cache-memory: }", "tools: { cache-memory: { restore-only: true } }"),
        (
            "tools: { cache-memory: }",
            "tools: { cache-memory: , github: { min-integrity: merged } }",
        ),
        ("", "  skip-if-match: is:issue"),
        ("", "timeout-minutes: 120"),
        ("", "safe-outputs: { runs-on: self-hosted }"),
    ] {
        assert_ne!(fingerprint(before), fingerprint(after), "{after}");
    }
    for unchanged in
        ["timeout-minutes: 5", "max-turns: 3", "tools: { bash: false }", "  roles: all"]
    {
        assert_eq!(fingerprint(""), fingerprint(unchanged), "{unchanged}");
    }
}

#[test]
fn no_comment_or_label_pushes_a_waiting_run_out() {
    for on in ["/fix", "issue_comment", "issue labeled bug", "pull_request_review"] {
        assert_eq!(lock(&format!("on: {on}"))["concurrency"]["queue"], "max", "{on}");
    }
    assert!(lock("on: pull_request")["concurrency"]["queue"].is_null());
    assert_eq!(
        lock("on: issue_comment\nconcurrency: { cancel-in-progress: true }")["concurrency"],
        json!({ "group": "hubhand-chore-${{ github.event.issue.number }}", "cancel-in-progress": true })
    );
}

#[test]
fn a_variable_that_holds_the_jobs_token_reaches_neither_commands_nor_other_jobs() {
    let front = "on: daily\nenv:\n  ALL: ${{ toJSON(github) }}\n  ONE: ${{ GitHub.Token }}\n  HOST: ${{ vars.HOST || 'github' }}";
    assert_eq!(sound(load(front)).shell_variables, ["HOST"]);
    let lock = lock(front);
    assert!(lock["env"]["ALL"].is_null() && lock["jobs"]["agent"]["env"]["ALL"].is_string());
}

#[test]
fn the_first_job_names_no_job_that_follows_it() {
    let lock = lock(
        "on: /fix\njobs:\n  pick: { steps: [{ run: x }] }\nsafe-outputs:\n  add-comment:\n    target: ${{ needs.pick.outputs.item }}",
    );
    let names_it = |job: &str| lock["jobs"][job].to_string().contains("needs.pick.");
    assert_eq!(["pre_activation", "agent", "safe_outputs"].map(names_it), [false, true, true]);
}
