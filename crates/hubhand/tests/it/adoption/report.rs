use std::fs;

use hubhand_testkit::runner::Finished;
use serde_json::{Value, json};

use super::{Ran, run};
use crate::support::{PROGRAM, assert_has, assert_lacks, fix, issue, scene, shell};

fn artifact<'a>(job: &'a Finished, extension: &str) -> &'a str {
    &job.artifact[&format!("{}.{extension}", job.output("audit_artifact"))]
}

fn report(record: &str, flags: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("run.json"), record).unwrap();
    let ran = run(std::process::Command::new(PROGRAM)
        .args(["report", "run.json"])
        .args(flags)
        .current_dir(&folder));
    assert_eq!(fs::read_to_string(folder.path().join("run.json")).unwrap(), record);
    ran
}

fn page(mut record: Value) -> String {
    (record["version"], record["model"]) = (json!(1), json!("anthropic:claude"));
    report(&record.to_string(), &[]).exited(0).out
}

#[test]
fn the_audit_artifact_carries_the_page_of_its_record() {
    let scene = scene();
    let job =
        scene.mention(issue(&scene), "@agent fix the greeting").input("verify", "sh check.sh");
    let job = job.script([shell("cat greeting.txt | rev")]).script(fix()).run().ended("success");
    let page = artifact(&job, "html");
    let expected = [
        "<h1>fix the greeting</h1>",
        "Fixed the spelling.",
        "<h2>Checks</h2>",
        "sh check.sh",
        "applied</span><div><code>create_pull_request",
        "<th>1</th><th></th><td>-Helo</td>",
        "<th></th><th>1</th><td>+Hello</td>",
        "<b>write_file</b> <span title=\"greeting.txt\">",
        "<b>Turn 3</b>",
    ];
    assert_has(page, &expected);
    assert_lacks(&job.published(), &["oleH"]);
    let saved_on_windows = format!("\u{feff}{}", artifact(&job, "json").replace('\n', "\r\n"));
    assert_eq!(report(&saved_on_windows, &[]).exited(0).out, page);
    assert_has(
        &report(job.output("result_json"), &[]).exited(0).out,
        &["<code>greeting.txt</code>"],
    );
}

#[test]
fn tool_output_is_kept_on_request_and_never_a_secret() {
    let scene = scene();
    let job = scene.mention(issue(&scene), "@agent read it").input("record_tool_output", "true");
    let script = [shell(&format!("rev greeting.txt; echo {}", scene.model.key()))];
    let job = job.script(script).script(fix()).run().ended("success");
    assert_has(artifact(&job, "html"), &["<summary>Output</summary>", "oleH"]);
    assert_lacks(&job.published(), &[scene.model.key()]);
}

#[test]
fn markdown_keeps_its_shape_but_loads_and_hides_nothing() {
    let summary = "**Bold** <img src=x>\n\n![logo](http://127.0.0.1/a.png) [safe](javascript:go())\n\n\
                   ```\n::error::forged ##[error]\n```\n\nif (a \u{202e}) &#x202e;";
    let page = page(json!({ "summary": summary, "prUrl": "javascript:go()" }));
    assert_has(
        &page,
        &[
            "<strong>Bold</strong> &lt;img src=x&gt;",
            "logo (http://127.0.0.1/a.png)",
            r"a \u{202e}) \u{202e}",
        ],
    );
    assert_lacks(&page, &["<img", "<a ", "::error", "##["]);
}

#[test]
fn a_review_shows_its_findings_and_what_it_did_not_read() {
    let finding = json!({
        "path": "app.py", "startLine": 9, "line": 10, "removed": false, "severity": "critical", "title": "It leaks",
        "body": "Close it.", "code": "a < b", "suggestion": "a <= b", "inDiff": true,
    });
    let review = json!({ "findings": [finding], "refuted": [finding], "unread": [{ "path": "big.sql", "reason": "too long" }] });
    let expected = [
        "critical</span>",
        "<code>app.py:9</code>",
        "a &lt;= b",
        "second look (1)",
        "unread</span><div><code>big.sql",
    ];
    assert_has(&page(json!({ "review": review })), &expected);
}

#[test]
fn a_diff_keeps_names_and_line_numbers() {
    let diff = "diff --git a/a b/c.txt b/a b/c.txt\nindex 1..2\n--- a/a b/c.txt\n+++ b/a b/c.txt\n@@ -7,2 +9,2 @@ fn x\n same\n--- old\n+++ new\n\
                diff --git a/old b/newer\nsimilarity index 100%\nrename from old\nrename to newer\n\
                diff --git a/logo.png b/logo.png\nBinary files a/logo.png and b/logo.png differ\n";
    let expected = [
        "<code>a b/c.txt</code> <span class=\"counts\"><ins>+1</ins> <del>−1</del>",
        "<th>7</th><th>9</th><td> same</td>",
        "<th>8</th><th></th><td>--- old</td>",
        "<code>newer</code>",
        "rename from old",
        "Binary files",
    ];
    assert_has(&page(json!({ "diff": diff })), &expected);
}

#[test]
fn extremes_still_make_a_page() {
    let tokens = json!({ "input": u64::MAX, "output": u64::MAX, "cacheRead": 1 });
    let page = page(json!({
        "summary": format!("{} deep", ">".repeat(20_000)),
        "diff": format!("diff --git a/big b/big\n@@ -0,0 +1,50000 @@\n{}", "+line\n".repeat(50_000)),
        "tokens": tokens,
        "turns": [{ "tokens": tokens }, {}],
        "activities": [{ "type": "tool_result", "id": "lost" }, { "type": "tool_call", "name": "execute" }],
        "fieldOfALaterVersion": 1,
    }));
    assert_has(&page, &["deep", "48001 more lines", "unfinished", "<dd>unknown</dd>"]);
    assert_lacks(&page, &["NaN"]);
}

#[test]
fn what_is_no_record_is_refused() {
    for text in ["", "{}", "[1]", "{\"version\": 1, \"model\": \"m\", \"turns\": 3}", "<html>"] {
        assert_has(
            &report(text, &[]).exited(2).err,
            &["run.json is not a run's record", "hubhand run --json"],
        );
    }
    let record = "{\"version\": 1, \"model\": \"m\"}";
    assert_has(&report(record, &["--output", "./run.json"]).exited(2).err, &["would be lost"]);
    assert_has(&report(record, &["--output", "page.html"]).exited(0).err, &["Wrote page.html"]);
}
