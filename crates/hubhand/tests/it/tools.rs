//! `hubhand tools`, `call` and `mcp`, and presets in `hubhand run`.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Scene, git_in};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{PROGRAM, assert_has, assert_lacks, issue, results, scene};

/// A person's shell in an empty folder, with a token and with no terminal.
struct Shell {
    scene: Scene,
    folder: TempDir,
}

struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

impl Shell {
    fn new() -> Self {
        let scene = scene();
        issue(&scene);
        Self { scene, folder: tempfile::tempdir().unwrap() }
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(PROGRAM);
        command
            .args(words)
            .current_dir(&self.folder)
            .env_clear()
            .env("PATH", std::env::var("PATH").unwrap())
            .env("HOME", self.folder.path());
        command
            .envs(self.scene.repo.env(&self.scene.github.personal_token("maintainer")))
            .envs(self.scene.model.env());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    fn run(&self, words: &[&str]) -> Ran {
        feed(&mut self.command(words), "")
    }

    fn labels(&self) -> Vec<String> {
        self.scene.repo.issue(1).labels
    }
}

fn feed(command: &mut Command, input: &str) -> Ran {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    Ran {
        code: output.status.code(),
        out: String::from_utf8(output.stdout).unwrap(),
        err: String::from_utf8(output.stderr).unwrap(),
    }
}

/// An MCP session of one call.
fn session(tool: &str, arguments: Value) -> String {
    let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
    let messages = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": { "name": tool, "arguments": arguments } }),
    ];
    messages.map(|message| format!("{message}\n")).concat()
}

fn bug() -> Value {
    json!({ "issueNumber": 1, "labels": ["bug"] })
}

#[test]
fn tools_lists_a_preset_with_its_permissions_and_definitions_stay_small() {
    let shell = Shell::new();
    assert_has(
        &shell.run(&["tools", "--preset", "Issue-Triage"]).out,
        &["addLabels", "32 tools, 16 of them writes", "issues: write"],
    );
    assert_lacks(
        &shell.run(&["tools", "--preset", "issue-triage", "--read-only"]).out,
        &["addLabels", "issues: write"],
    );
    assert_has(
        &shell.run(&["tools", "--preset", "auto"]).out,
        &["100 tools within reach, 48 of them writes"],
    );
    let slip = shell.run(&["tools", "--preset", "issue-triag"]);
    assert_eq!((slip.code, slip.err.contains("issue-triage")), (Some(2), true));
    let json = shell.run(&["tools", "--json"]).out;
    let count = serde_json::from_str::<Vec<Value>>(&json).unwrap().len();
    assert!(count >= 97 && json.len() / count <= 390, "{} bytes for {count} tools", json.len());
}

#[test]
fn call_reads_at_once_and_writes_only_when_told() {
    let (shell, input) = (Shell::new(), bug().to_string());
    assert_has(&shell.run(&["call", "getIssue", r#"{"issueNumber": 1}"#]).out, &["It says Helo."]);
    let unquoted = shell.run(&["call", "getIssue", "{issueNumber: 1}", "--json"]);
    assert_eq!((unquoted.code, unquoted.out.contains("INVALID_INPUT")), (Some(2), true));
    assert_has(
        &shell.run(&["call", "getIssue", r#"{"issueNumber": 9}"#, "--json"]).out,
        &["NOT_FOUND"],
    );

    let piped = feed(&mut shell.command(&["call", "addLabels", "-"]), &input);
    assert_eq!((piped.code, piped.err.contains("--yes")), (Some(1), true));
    assert_has(&shell.run(&["call", "addLabels", &input, "--dry-run", "--yes"]).out, &["dryRun"]);
    assert_has(
        &shell.run(&["call", "addLabels", &input, "--yes", "--allowed-repos", "other/*"]).err,
        &["guardrail"],
    );
    assert_has(
        &shell
            .run(&[
                "call",
                "deleteBranch",
                r#"{"branch": "main"}"#,
                "--yes",
                "--allowed-branches",
                "bot/*",
            ])
            .err,
        &["guardrail"],
    );
    assert!(shell.scene.github.writes().is_empty());
    assert_eq!(shell.run(&["call", "addLabels", &input, "--yes"]).code, Some(0));
    assert_eq!(shell.labels(), ["bug"]);
}

#[test]
fn call_protects_paths_and_credits_commits() {
    let shell = Shell::new();
    let write = |path: &str, more: &[&str]| {
        let input = json!({ "path": path, "message": "Add it", "content": "text" }).to_string();
        shell.run(&[&["call", "createOrUpdateFile", &input, "--yes"], more].concat())
    };
    for path in ["a.lock", ".github/workflows/ci.yml"] {
        assert_has(&write(path, &["--protected-paths", "*.lock"]).err, &["protected"]);
    }
    let credits = [
        "--author",
        "Author <a@example.test>",
        "--committer",
        "Committer <c@example.test>",
        "--co-author",
        "Helper <h@example.test>",
    ];
    assert_eq!(
        write(
            ".github/workflows/ci.yml",
            &[&credits[..], &["--protected-paths", "!/.github/workflows/"]].concat()
        )
        .code,
        Some(0)
    );
    assert_has(
        &shell.scene.repo.git(&["log", "-1", "--format=%an %cn %B", "main"]),
        &["Author Committer", "Co-authored-by: Helper"],
    );
}

#[test]
fn a_preset_works_outside_a_checkout_and_writes_only_with_approval() {
    let shell = Shell::new();
    let run = |more: &[&str], steps: Vec<Step>| {
        shell.scene.model.extend(steps.into_iter().chain([Step::say("Finished.")]));
        assert_has(&shell.run(&[&["run", "label the bug"], more].concat()).out, &["Finished."]);
        results(&shell.scene).pop().unwrap()
    };
    let label = || Step::call("addLabels", bug());
    assert_has(
        &run(&["--preset", "issue-triage"], vec![label()]),
        &["no terminal", "--approval addLabels=allow"],
    );
    assert_has(&run(&["--preset", "issue-triage", "--dry-run"], vec![label()]), &["dryRun"]);
    assert!(shell.labels().is_empty());

    let pick =
        Step::call("pick", json!({ "picks": [{ "name": "addLabels", "probability": 0.9 }] }));
    let verdict = Step::call("verdict", json!({ "risk": 0, "intent": 1 }));
    run(
        &["--preset", "auto", "--approval", "auto", "--evaluation-model", "claude-haiku-4-5"],
        vec![pick, label(), verdict],
    );
    assert_eq!(shell.labels(), ["bug"]);
    let on_haiku: Vec<bool> = shell
        .scene
        .model
        .requests()
        .iter()
        .skip(4)
        .map(|request| request.model.contains("haiku"))
        .collect();
    assert_eq!(on_haiku, [true, false, true, false]);

    run(
        &["--preset", "issue-triage", "--yes"],
        vec![Step::call("closeIssue", json!({ "issueNumber": 1 }))],
    );
    assert!(!shell.scene.repo.issue(1).is_open());
}

#[test]
fn a_write_that_nobody_could_be_asked_about_exits_with_one() {
    let shell = Shell::new();
    for (flags, code) in [(&[][..], 1), (&["--dry-run"], 0), (&["--yes"], 0)] {
        let read = Step::call("getIssue", json!({ "issueNumber": 1 }));
        shell.scene.model.extend([read, Step::call("addLabels", bug()), Step::say("Finished.")]);
        let ran = shell.run(&[&["run", "--preset", "issue-triage", "label it"], flags].concat());
        let is_explained = ran.err.contains("error: A write to GitHub was not sent");
        assert_eq!((ran.code, is_explained), (Some(code), code == 1), "{}", ran.err);
    }
}

#[test]
fn auto_starts_under_five_kilobytes_and_the_judges_verdict_is_shown_either_way() {
    let shell = Shell::new();
    let tools: Vec<Value> = serde_json::from_str(&shell.run(&["tools", "--json"]).out).unwrap();
    let rated = |name: &Value| json!({ "name": name, "probability": 1 });
    let picks: Vec<_> = tools.iter().rev().map(|tool| rated(&tool["name"])).collect();
    let label = || Step::call("callGithubTool", json!({ "name": "addLabels", "input": bug() }));
    let verdict = |risk| Step::call("verdict", json!({ "risk": risk, "intent": 1 }));
    let pick = Step::call("pick", json!({ "picks": picks }));
    shell.scene.model.extend([
        pick,
        label(),
        verdict(2),
        label(),
        verdict(0),
        Step::say("Finished."),
    ]);
    let ran = shell.run(&["run", "--preset", "auto", "--approval", "auto", "label the bug"]);
    assert_has(&ran.err, &["risk 2 of 2", "Approved addLabels. The judge rated its risk 0 of 2"]);
    assert_eq!(shell.scene.github.writes().len(), 1);
    for request in &shell.scene.model.requests()[..2] {
        let bytes = request.body.to_string().len();
        assert!(bytes < 5000, "{bytes} bytes");
    }
}

#[test]
fn mcp_starts_with_no_token_or_repository_and_explains_on_the_first_call() {
    let shell = Shell::new();
    let mut bare = shell.command(&["mcp"]);
    bare.env_remove("GITHUB_TOKEN")
        .env_remove("GITHUB_REPOSITORY")
        .env("PATH", shell.folder.path());
    assert_has(
        &feed(&mut bare, &session("getIssue", json!({ "repo": "acme/widgets", "issueNumber": 1 })))
            .out,
        &["Set GITHUB_TOKEN"],
    );
    assert_has(
        &feed(&mut bare, &session("getIssue", json!({ "issueNumber": 1 }))).out,
        &["`repo` is required"],
    );
    assert_eq!(shell.run(&["mcp", "--approval", "auto"]).code, Some(2));
}

#[test]
fn signing_in_with_gh_is_enough_for_a_server_that_started_without_a_token() {
    let shell = Shell::new();
    let token = shell.scene.github.personal_token("maintainer");
    let gh = shell.folder.path().join("gh");
    // Signed out when first asked. Linking to `sh` runs this file, named like gh's first argument.
    fs::write(shell.folder.path().join("auth"), format!("[ -e asked ] && echo {token}; : > asked"))
        .unwrap();
    std::os::unix::fs::symlink("/bin/sh", gh).unwrap();
    let mut server = shell.command(&["mcp"]);
    server.env_remove("GITHUB_TOKEN").env("PATH", shell.folder.path());
    assert_has(
        &feed(&mut server, &session("getIssue", json!({ "issueNumber": 1 }))).out,
        &["It says Helo."],
    );
}

#[test]
fn a_wait_for_github_is_announced_beside_the_result() {
    let shell = Shell::new();
    shell.scene.github.on_write().secondary_limit(Some(1));
    let ran = shell.run(&["call", "addLabels", &bug().to_string(), "--yes"]);
    assert_has(&ran.err, &["Trying GitHub again in 1 s: its rate limit was reached"]);
    assert_lacks(&ran.out, &["Trying"]);
    assert_eq!(shell.labels(), ["bug"]);
}

#[test]
fn the_printed_entry_starts_the_server_with_the_same_flags() {
    let shell = Shell::new();
    let printed = shell
        .run(&["mcp", "--print-config=cursor", "--preset", "issue-triage", "--approval", "client"])
        .out;
    assert_lacks(&printed, &["TOKEN"]);
    let entry = serde_json::from_str::<Value>(&printed).unwrap()["mcpServers"]["hubhand"].take();
    assert!(Path::new(entry["command"].as_str().unwrap()).is_absolute());
    assert_eq!(entry["env"]["GITHUB_API_URL"], shell.scene.github.api_url());
    let words: Vec<&str> =
        entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect();
    feed(&mut shell.command(&words), &session("addLabels", bug()));
    assert_eq!(shell.labels(), ["bug"]);
}

#[test]
fn another_agents_commits_are_recorded_under_a_policy_and_applied_later() {
    let shell = Shell::new();
    let folder = shell.folder.path();
    git_in(folder, &["clone", "--quiet", shell.scene.repo.git_dir().to_str().unwrap(), "."]);
    fs::write(folder.join("policy.yml"), "safe-outputs:\n  create-pull-request:\n").unwrap();
    let proposal = session(
        "create_pull_request",
        json!({ "title": "Mend the greeting", "body": "It said Helo, and now says Hello." }),
    );
    let serve = || shell.command(&["mcp", "--policy", "policy.yml"]);
    assert_has(&feed(&mut serve(), &proposal).out, &["Commit your work"]);

    let mut server = serve().spawn().unwrap();
    std::io::Read::read_exact(server.stderr.as_mut().unwrap(), &mut [0; "Recording".len()])
        .unwrap();
    fs::write(folder.join("greeting.txt"), "Hello\n").unwrap();
    git_in(folder, &["commit", "--quiet", "--all", "--message", "Mend the greeting"]);
    server.stdin.take().unwrap().write_all(proposal.as_bytes()).unwrap();
    assert_has(&String::from_utf8_lossy(&server.wait_with_output().unwrap().stdout), &["Queued"]);
    assert!(shell.scene.github.writes().is_empty());

    let applied = shell.run(&["apply", "--policy", "policy.yml", "hubhand-items.ndjson"]);
    assert_eq!(applied.code, Some(0), "{}{}", applied.out, applied.err);
    assert_has(&shell.scene.repo.diff(2), &["+Hello"]);
}
