//! Each command on a small input, from its start to its exit.

use anyhow::Result;
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{SAMPLE_FILES, SAMPLE_ISSUE, Scene};
use serde_json::json;

use super::large::{WORKFLOW, in_terminal};
use super::measure::{measure, median_ms};
use super::{Setup, heading};

const RUNS: usize = 15;

pub(super) fn run(setup: &Setup) -> Result<()> {
    let files = [&SAMPLE_FILES[..], &[(".github/workflows/report.md", WORKFLOW)]].concat();
    let scene = Scene::new(&setup.program, &files);
    let issue = scene.repo.open_issue("maintainer", SAMPLE_ISSUE.0, SAMPLE_ISSUE.1);
    let job = scene.mention(issue, "Thanks!").script([Step::say("Seen.").forever()]);
    let client = json!({ "name": "bench", "version": "1" });
    let session = [
        json!({ "id": 1, "method": "initialize", "params": { "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client } }),
        json!({ "method": "notifications/initialized" }),
        json!({ "id": 2, "method": "tools/list" }),
    ];
    let session = session.map(|mut message| {
        message["jsonrpc"] = "2.0".into();
        format!("{message}\n")
    });
    let cases: &[(&str, &[&str], &str, &str)] = &[
        ("`--version`", &["--version"], "", "hubhand"),
        ("`action`, an event that is skipped", &["action"], "", "Skipped"),
        ("`run`, one turn", &["run", "look"], "", "Seen."),
        ("`tools --json`", &["tools", "--json"], "", "getIssue"),
        ("`call getIssue`", &["call", "getIssue", r#"{"issueNumber":1}"#], "", "even_count"),
        ("`mcp`, to the list of tools", &["mcp"], &session.concat(), "getIssue"),
        ("`check`", &["check"], "", ""),
        ("`compile`", &["compile"], "", ""),
    ];
    heading(&["Command", "Median ms", "Peak MB"]);
    for (name, arguments, input, proof) in cases {
        let mut command = if arguments[0] == "action" { job.command() } else { in_terminal(&job) };
        command.args(*arguments);
        let runs = (0..RUNS).map(|_| measure(&command, input)?.showing(proof));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let peak = runs.iter().map(|run| run.peak_mb).fold(0.0, f64::max);
        let time = median_ms(runs.iter().map(|run| run.wall).collect());
        println!("| {name} | {time:.1} | {peak:.0} |");
    }
    Ok(())
}
