//! How many requests to GitHub's API a run waits for, one after another.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use hubhand_testkit::github::{Exchange, Service};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::Scene;
use serde_json::json;

use super::{Setup, heading};

/// Added to each request for the times.
const LATENCY: Duration = Duration::from_millis(50);
/// Added for the counts. It dwarfs the work between requests, so a round's requests arrive together.
const LONG_LATENCY: Duration = Duration::from_millis(600);
const STALL: Duration = Duration::from_mins(1);

#[derive(Clone, Copy)]
enum Story {
    NewPull,
    Proposal,
    Question,
    Skipped,
}

const STORIES: [(&str, Story); 4] = [
    ("Issue to draft pull request", Story::NewPull),
    ("Pull request to proposed branch", Story::Proposal),
    ("Question on an issue", Story::Question),
    ("Comment with no mention", Story::Skipped),
];

/// A stretch of a run: its rounds, and how long it took.
#[derive(Default)]
struct Stretch(usize, Duration);

pub(super) fn run(setup: &Setup) -> Result<()> {
    heading(&[
        "Event",
        "Rounds to the first model request",
        "ms",
        "Rounds from the agent's end to the final comment",
        "ms",
        "API requests in all",
    ]);
    for (name, story) in STORIES {
        let (before, after, _) = play(setup, story, LONG_LATENCY)?;
        let (timed_before, timed_after, requests) = play(setup, story, LATENCY)?;
        let [first, last] = [timed_before.1, timed_after.1].map(|time| time.as_millis());
        println!("| {name} | {} | {first} | {} | {last} | {requests} |", before.0, after.0);
    }
    Ok(())
}

fn play(setup: &Setup, story: Story, latency: Duration) -> Result<(Stretch, Stretch, usize)> {
    let scene = Scene::new(&setup.program, &[("greeting.txt", "Helo\n")]);
    let number = match story {
        Story::Proposal => {
            scene.repo.commit("topic", "maintainer", "Add", &[("farewell.txt", "Bye\n")]);
            scene.repo.open_pull("maintainer", "topic", "Add a farewell", "Here.")
        }
        _ => scene.repo.open_issue("maintainer", "The greeting is misspelt", "It says Helo."),
    };
    let text = if matches!(story, Story::Skipped) { "Thanks!" } else { "@agent see to this" };
    let command = if matches!(story, Story::Question) { "ls" } else { "echo Hello > greeting.txt" };
    let turns = Arc::new(Mutex::new(Vec::new()));
    let noted = |step: Step| {
        let turns = turns.clone();
        Step::from_request(move |_| {
            turns.lock().unwrap_or_else(PoisonError::into_inner).push(Instant::now());
            step.clone()
        })
    };
    // A real agent outlasts the requests that acknowledge the mention.
    let last = noted(Step::say("Done.")).after(latency * 3).forever();
    let job = scene
        .mention(number, text)
        .script([noted(Step::call("execute", json!({ "command": command }))), last]);
    for api in ["* /repos/*", "* /user*", "POST /graphql"] {
        scene.github.on(api).always().delay(latency);
    }
    // No write is answered before the model is asked, so a run that waited for one would stall here.
    let asked = turns.clone();
    scene.github.on_write().always().before(move || {
        let began = Instant::now();
        while asked.lock().is_ok_and(|turns| turns.is_empty()) && began.elapsed() < STALL {
            std::thread::sleep(Duration::from_millis(1));
        }
    });
    let began = Instant::now();
    let finished = job.run();
    let mut requests = scene.github.requests();
    requests.retain(|request| request.service != Service::Web);
    requests.sort_by_key(|request| request.at);
    if matches!(story, Story::Skipped) {
        return Ok((Stretch::default(), Stretch::default(), requests.len()));
    }

    finished.ended("success");
    let turns = turns.lock().unwrap_or_else(PoisonError::into_inner);
    let (first, last) = (turns[0], turns[turns.len() - 1]);
    let comment = requests.iter().rfind(|it| it.write.is_some() && it.path.contains("/comments"));
    let commented = comment.context("no comment was written")?.at + latency;
    ensure!(first - began < STALL, "the run waited for a write before it asked the model");
    let stretch = |from: Instant, to: Instant| {
        let answered = requests.iter().filter(|it| it.at >= from && it.at + latency <= to);
        let answered = answered.filter(|it| it.write.is_none() || to > first);
        Stretch(rounds(answered, latency), to - from)
    };
    Ok((stretch(began, first), stretch(last, commented), requests.len()))
}

/// The longest chain of requests in which each arrived after the one before was answered.
fn rounds<'a>(requests: impl Iterator<Item = &'a Exchange>, latency: Duration) -> usize {
    let mut chain: Vec<Instant> = requests.map(|request| request.at).collect();
    chain.dedup_by(|next, round| *next < *round + latency);
    chain.len()
}
