//! Gives `hubhand action` every webhook payload that Octokit publishes.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use hubhand_testkit::github::{GitHub, Role, Webhook};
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

    let (quiet, busy) = (scene()?, scene()?);
    busy.model.extend([Step::say("Nothing needs changing.").forever()]);
    let mut endings: BTreeMap<String, usize> = BTreeMap::new();
    for (index, event) in events.iter().enumerate() {
        let name = format!(
            "{} {} ({index})",
            event.name,
            event.payload["action"].as_str().unwrap_or_default()
        );
        tally.case(&name, is_skipped(&quiet, event));
        if let Some(login) = event.payload["sender"]["login"].as_str() {
            busy.repo.grant(login, Role::Write);
        }
        let mut asked = vec![("a prompt", busy.job(event).input("prompt", "Is anything wrong?"))];
        asked.extend(with_mention(event).map(|event| ("a mention", busy.job(&event))));
        for (way, job) in asked {
            let counted = ending(job)
                .map(|status| *endings.entry(format!("{way}: {status}")).or_default() += 1);
            tally.case(&format!("{name} with {way}"), counted);
        }
    }
    println!("{PUBLISHED} payloads. As published, all must be skipped. With {endings:?}");
    Ok(())
}

/// The payloads are about issue 1 and pull request 2, mostly.
fn scene() -> Result<Scene> {
    let scene = Scene::on(GitHub::start(), project::hubhand()?, &[("README.md", "Hello\n")]);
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

fn with_mention(event: &Webhook) -> Option<Webhook> {
    let mut event = event.clone();
    let body = BODIES.iter().find(|body| event.payload.pointer(body).is_some())?;
    *event.payload.pointer_mut(body)? = "@agent is anything wrong?".into();
    Some(event)
}

/// No published payload mentions the agent, so none may cost a request.
fn is_skipped(scene: &Scene, event: &Webhook) -> Result<()> {
    scene.github.clear_requests();
    let status = ending(scene.job(event))?;
    ensure!(status == "skipped", "it ended as {status}");
    ensure!(
        scene.github.requests().is_empty() && scene.model.connections() == 0,
        "it sent a request"
    );
    Ok(())
}

/// The status, or the error of a run that did not end in good order.
fn ending(job: Job) -> Result<String> {
    let run = job.run();
    ensure!(run.code == Some(0) && !run.log.contains("panicked"), "{}", run.log);
    Ok(run.output("status").to_owned())
}
