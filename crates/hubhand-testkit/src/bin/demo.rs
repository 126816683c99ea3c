//! `cargo demo`: from a mention to a draft pull request, with no key, account or network.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use hubhand_testkit::runner::{SAMPLE_FILES, SAMPLE_ISSUE, Scene, sample_script};
use serde_json::Value;

const MENTION: &str = "@agent fix the failing test";
const USAGE: &str = "Usage: cargo demo [--model NAME [--base-url URL]]\nWith --model, a real model does the work. Its key is read from the usual variable.";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args()
        .skip(1)
        .flat_map(|word| word.splitn(2, '=').map(str::to_owned).collect::<Vec<_>>())
        .collect();
    let (model, base_url) = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [] => (None, ""),
        ["--model", model] => (Some(model), ""),
        ["--model", model, "--base-url", url] | ["--base-url", url, "--model", model] => {
            (Some(model), url)
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    let Some(program) = build_hubhand() else { return ExitCode::FAILURE };

    let page = program.with_file_name("demo.html");
    let scene = Scene::new(program, &SAMPLE_FILES);
    let issue = scene.repo.open_issue("maintainer", SAMPLE_ISSUE.0, SAMPLE_ISSUE.1);
    let mut job = scene.mention(issue, MENTION).with_rust();
    println!(
        "GitHub is a stand-in on this machine. hubhand, git and the project's tests are real."
    );
    match model {
        None => {
            println!(
                "The model is scripted, so its tokens and cost are made up. Pass --model NAME for a real one."
            );
            job = job.script(sample_script());
            if !cfg!(target_os = "linux") {
                job = job.input("shell_sandbox", "none");
            }
        }
        Some(model) => {
            job = job
                .env("ANTHROPIC_API_KEY", "")
                .env("ANTHROPIC_BASE_URL", "")
                .input("model", model)
                .input("base_url", base_url);
            let unset: Vec<(String, String)> = std::env::vars()
                .filter(|(name, _)| job.variable(name).is_empty() && !name.starts_with("CARGO"))
                .collect();
            job = unset.iter().fold(job, |job, (name, value)| job.env(name, value));
        }
    }

    heading(&format!("Issue #{issue}: {}", SAMPLE_ISSUE.0));
    println!("{}\n\nmaintainer: {MENTION}", SAMPLE_ISSUE.1);
    heading("The job's log");
    let status = job.command().arg("action").status();
    for comment in scene.repo.comments(issue).iter().skip(1) {
        heading(&format!("The comment on #{issue}"));
        println!("{}", visible(&comment.body));
    }
    for pull in scene.repo.pulls() {
        heading(&format!(
            "{} #{}: {}",
            if pull.pull().draft { "Draft pull request" } else { "Pull request" },
            pull.number,
            pull.title
        ));
        println!("{}", visible(&pull.body));
        heading("Its diff");
        println!("{}", scene.repo.diff(pull.number).trim_end());
    }
    if page_in(job.variable("RUNNER_TEMP")).is_some_and(|made| fs::copy(made, &page).is_ok()) {
        heading("The run's page");
        println!("{}", page.display());
    }
    if status.is_ok_and(|status| status.success()) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The page in the audit artifact, which goes when the job's folder does.
fn page_in(runner_temp: &str) -> Option<PathBuf> {
    let page = |folder: fs::DirEntry| {
        folder.path().join("artifact").join(folder.file_name()).with_extension("html")
    };
    fs::read_dir(runner_temp).ok()?.flatten().map(page).find(|page| page.exists())
}

/// Cargo prints its own progress and errors.
fn build_hubhand() -> Option<PathBuf> {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo
        .args(["build", "--package", "hubhand", "--message-format", "json-render-diagnostics"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    let output =
        cargo.stderr(Stdio::inherit()).output().ok().filter(|output| output.status.success())?;
    let mut messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    messages.find_map(|message| message["executable"].as_str().map(PathBuf::from))
}

fn heading(text: &str) {
    println!("\n━━ {text} ━━\n");
}

/// A body without the markers that GitHub does not show.
fn visible(body: &str) -> String {
    body.lines()
        .filter(|line| !line.starts_with("<!--"))
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .to_owned()
}
