//! Gives `hubhand action` every webhook payload that Octokit publishes.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Context, Result, ensure};
use hubhand_testkit::github::{Role, Webhook};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene};
use serde::Deserialize;
use serde_json::Value;

use super::{Args, Tally};
use crate::{counterparts, project};

const PUBLISHED: usize = 329;
/// Where a payload keeps the text that a person wrote.
const BODIES: [&str; 5] =
    ["/comment/body", "/review/body", "/issue/body", "/pull_request/body", "/discussion/body"];

#[derive(Deserialize)]
struct Examples {
    name: String,
    examples: Vec<Value>,
}

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    let index =
        counterparts::node_modules()?.join("@octokit/webhooks-examples/api.github.com/index.json");
    let groups: Vec<Examples> = serde_json::from_slice(&fs::read(index)?)?;
    let events: Vec<Webhook> = groups
        .into_iter()
        .flat_map(|group| {
            group
                .examples
                .into_iter()
                .map(move |payload| Webhook { name: group.name.clone(), payload })
        })
        .collect();
    ensure!(events.len() == PUBLISHED, "found {} payloads, not {PUBLISHED}", events.len());

    let scene = scene()?;
    let job = scene.job(&events[0]);
    let name = |event: &Webhook| {
        format!("{} {}", event.name, event.payload["action"].as_str().unwrap_or_default())
    };
    for event in &events {
        tally.case(&name(event), is_skipped(&scene, &job, event));
    }

    scene.model.extend([Step::say("Nothing needs changing.").forever()]);
    let mut endings: BTreeMap<String, usize> = BTreeMap::new();
    let mut prompted = BTreeSet::new();
    for event in &events.iter().map(on_our_threads).collect::<Vec<_>>() {
        if let Some(login) = event.payload["sender"]["login"].as_str() {
            scene.repo.grant(login, Role::Write);
        }
        let mentioned = with_mention(event).map(|event| ("a mention", event, ""));
        let first = prompted
            .insert(event.name.clone())
            .then(|| ("a prompt", event.clone(), "Is anything wrong?"));
        for (way, event, prompt) in mentioned.into_iter().chain(first) {
            let count = |status| *endings.entry(format!("{way}, {status}")).or_default() += 1;
            tally.case(
                &format!("{} with {way}", name(&event)),
                status(&job, &event, prompt).map(count),
            );
        }
    }
    println!("{PUBLISHED} payloads as published, and then with: {endings:?}");
    Ok(())
}

/// A repository with issue 1 and pull request 2.
fn scene() -> Result<Scene> {
    let scene = Scene::new(project::hubhand()?, &[("README.md", "Hello\n")]);
    scene.repo.open_issue("Codertocat", "Spelling", "There is a slip in the README.");
    scene.repo.commit(
        "changes",
        "Codertocat",
        "Greet the world",
        &[("README.md", "Hello, world\n")],
    );
    scene.repo.open_pull("Codertocat", "changes", "Greet the world", "A small change.");
    Ok(scene)
}

fn on_our_threads(event: &Webhook) -> Webhook {
    let mut event = event.clone();
    for (place, ours) in [("/issue/number", 1), ("/pull_request/number", 2)] {
        if let Some(number) = event.payload.pointer_mut(place) {
            *number = ours.into();
        }
    }
    event
}

fn with_mention(event: &Webhook) -> Option<Webhook> {
    let mut event = event.clone();
    let body = BODIES.iter().find(|body| event.payload.pointer(body).is_some())?;
    *event.payload.pointer_mut(body)? = "@agent is anything wrong?".into();
    Some(event)
}

/// No published payload mentions the agent, so none may cost a request.
fn is_skipped(scene: &Scene, job: &Job, event: &Webhook) -> Result<()> {
    let status = status(job, event, "")?;
    ensure!(status == "skipped", "it ended as {status}");
    ensure!(
        scene.github.requests().is_empty() && scene.model.connections() == 0,
        "it sent a request"
    );
    Ok(())
}

/// How a run ended, if it did not fail. One checkout serves them all.
fn status(job: &Job, event: &Webhook, prompt: &str) -> Result<String> {
    fs::write(job.variable("GITHUB_EVENT_PATH"), event.payload.to_string())?;
    fs::write(job.variable("GITHUB_OUTPUT"), "")?;
    // As a second attempt, since many payloads share one comment's id.
    let variables = [
        ("GITHUB_EVENT_NAME", event.name.as_str()),
        ("INPUT_PROMPT", prompt),
        ("GITHUB_RUN_ATTEMPT", "2"),
    ];
    let output = job.command().arg("action").envs(variables).output()?;
    let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success() && !log.contains("panicked"), "{log}");
    let outputs = fs::read_to_string(job.variable("GITHUB_OUTPUT"))?;
    Ok(outputs
        .lines()
        .find_map(|line| line.strip_prefix("status="))
        .context("it set no status")?
        .to_owned())
}
