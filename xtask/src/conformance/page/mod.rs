//! A run's page in a real browser. Screenshots are left in `target/screenshots`.

mod browser;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hubhand_testkit::runner::sample_script;
use serde_json::{Value, json};

use self::browser::Browser;
use super::{Args, Tally, act};
use crate::project;

const SCREENS: [(&str, u32, &str); 3] =
    [("light", 1000, "light"), ("dark", 1000, "dark"), ("phone", 360, "light")];
const MARKUP: &str = "\"'></title></pre></code><script>document.title='ran'</script><img src=absent.png onerror=alert(1)><style>*{display:none}</style>";

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    let folder = project::target().join("screenshots");
    fs::create_dir_all(&folder)?;
    let scene = act::sample()?;
    let job =
        scene.mention(1, "@agent fix the failing test").input("verify", "cargo test").with_rust();
    let job = job.script(sample_script()).run().ended("success");
    let uploaded =
        |extension: &str| &job.artifact[&format!("{}.{extension}", job.output("audit_artifact"))];
    fs::write(folder.join("run.html"), uploaded("html"))?;
    let record = folder.join("hostile.json");
    fs::write(&record, hostile(serde_json::from_str(uploaded("json"))?).to_string())?;
    project::run(
        Command::new(project::hubhand()?)
            .arg("report")
            .arg(record)
            .arg("--output")
            .arg(folder.join("hostile.html")),
    )?;

    let mut browser = Browser::start()?;
    for page in ["run", "hostile"] {
        for (screen, width, scheme) in SCREENS {
            browser.open(&folder.join(format!("{page}.html")), width, scheme)?;
            fs::write(folder.join(format!("{page}-{screen}.png")), browser.screenshot()?)?;
            tally.case(&format!("{page}, {screen}"), is_sound(&mut browser, width, scheme));
        }
    }
    tally.case("markup shows as text", shows_markup_as_text(&mut browser, &folder));
    tally.case("the chart is to scale", chart_is_to_scale(&mut browser, &folder, &job.record));
    Ok(())
}

/// The record with markup and an unbreakable word in every free text, and with every optional part.
fn hostile(mut record: Value) -> Value {
    fn spoil(name: &str, value: &mut Value, text: &str) {
        let is_fixed = [
            "status", "mode", "delivery", "sandbox", "outcome", "severity", "on", "commit", "id",
            "diff",
        ]
        .contains(&name);
        match value {
            Value::String(own) if !is_fixed && !own.starts_with("tool_") => *own += text,
            Value::Array(items) => items.iter_mut().for_each(|item| spoil(name, item, text)),
            Value::Object(fields) => {
                fields.iter_mut().for_each(|(name, field)| spoil(name, field, text))
            }
            _ => {}
        }
    }
    for name in ["error", "stopDetail", "unverified", "nextStep", "triageLabel"] {
        record[name] = "".into();
    }
    record["notes"] = json!(["![a](absent.png) [b](javascript:alert(1))\n\n|a|b|\n|-|-|\n|c|d"]);
    record["leftOut"] = json!([{ "path": "", "reason": "" }]);
    record["activities"]
        .as_array_mut()
        .into_iter()
        .flatten()
        .for_each(|activity| activity["output"] = "".into());
    let finding = json!({
        "path": "", "startLine": 1, "line": 1, "removed": false, "severity": "info", "title": "", "body": "", "code": "",
        "suggestion": "", "inDiff": true, "secondLook": "",
    });
    record["followUps"] = json!([{ "review": { "summaries": [""], "url": "", "findings": [finding], "unread": record["leftOut"] } }]);
    let text = format!("{MARKUP}{}", "W".repeat(120));
    spoil("", &mut record, &text);
    record["diff"] =
        format!("diff --git a/{text} b/{text}\n{text}\n@@ -0,0 +1 @@ {text}\n+{text}\n").into();
    record
}

fn is_sound(browser: &mut Browser, width: u32, scheme: &str) -> Result<()> {
    browser.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")?;
    let needed = browser.evaluate("document.documentElement.scrollWidth")?;
    ensure!(needed == width, "the page is {needed} pixels wide on a screen of {width}");
    let colour = browser
        .evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128")?;
    ensure!(colour == (scheme == "dark"), "the background is not {scheme}");
    let foreign = browser.evaluate(
        "document.querySelectorAll('script, img, body style, a:not([href^=http])').length",
    )?;
    ensure!(foreign == 0, "{foreign} elements came from the record's text");
    let is_alarming = |event: &&Value| match event["method"].as_str() {
        Some("Network.requestWillBeSent") => {
            event["params"]["type"] != "Document" && event["params"]["request"]["url"] != "data:,"
        }
        method => method == Some("Log.entryAdded"),
    };
    let alarms: Vec<&Value> = browser.events.iter().filter(is_alarming).collect();
    ensure!(alarms.is_empty(), "the page loaded something, or broke its own policy: {alarms:?}");
    Ok(())
}

fn shows_markup_as_text(browser: &mut Browser, folder: &Path) -> Result<()> {
    browser.open(&folder.join("hostile.html"), 1000, "light")?;
    for part in ["h1", ".notice", ".plan", ".rows", ".diff", ".timeline"] {
        let text = browser.evaluate(&format!("document.querySelector('{part}').innerText"))?;
        ensure!(
            text.as_str().is_some_and(|text| text.contains("</code><script>")),
            "{part} shows {text}"
        );
    }
    Ok(())
}

fn chart_is_to_scale(browser: &mut Browser, folder: &Path, record: &Value) -> Result<()> {
    browser.open(&folder.join("run.html"), 1000, "light")?;
    let heights = browser.evaluate("[...document.querySelectorAll('.columns .cost')].map(bar => bar.getBoundingClientRect().height)")?;
    let heights: Vec<f64> = serde_json::from_value(heights)?;
    let turns = record["turns"].as_array().context("the run has no turns")?;
    let costs: Vec<f64> = turns.iter().filter_map(|turn| turn["costUsd"].as_f64()).collect();
    ensure!(heights.len() == turns.len() && heights[0] > 10.0, "{heights:?}");
    let is_to_scale = heights
        .iter()
        .zip(&costs)
        .all(|(height, cost)| (height - heights[0] * cost / costs[0]).abs() < 1.0);
    ensure!(is_to_scale, "{heights:?} stand for {costs:?}");
    Ok(())
}
