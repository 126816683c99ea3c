//! Holds every exchange that the tests had with the stand-in GitHub against GitHub's own OpenAPI
//! description and GraphQL schema. Requests judge the client, and replies judge the stand-in.

mod canaries;
mod graphql;
mod openapi;
mod rest;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use hubhand_testkit::github::RECORD_VARIABLE;
use serde::Deserialize;
use serde_json::Value;

use super::{Args, Tally};
use crate::{counterparts, project};

#[derive(Default, Deserialize)]
struct Exchange {
    test: String,
    service: String,
    method: String,
    path: String,
    query: Vec<(String, String)>,
    body: Value,
    status: u16,
    reply: Value,
    injected: bool,
}

/// What is wrong with one exchange.
struct Verdict {
    /// The REST operation or GraphQL document.
    operation: String,
    request: Vec<String>,
    reply: Vec<String>,
    /// Whether the stand-in turned the request down as a whole.
    refused: bool,
}

/// Each problem of an operation, with the first test that showed it.
type Problems = BTreeMap<String, String>;

pub fn run(args: &Args, tally: &mut Tally) -> Result<()> {
    let packages = counterparts::node_modules()?.join("@octokit");
    let scratch = tempfile::tempdir()?;
    if args.exchanges.is_none() {
        project::run(
            project::cargo().args(["test", "--quiet"]).env(RECORD_VARIABLE, scratch.path()),
        )?;
    }
    let folder = args.exchanges.as_deref().unwrap_or(scratch.path());
    let mut description =
        openapi::Description::load(&packages.join("openapi/generated/api.github.com.json"))?;
    let mut schema = graphql::Schema::load(&packages.join("graphql-schema/schema.graphql"))?;

    let mut judge = |exchange: &Exchange| match exchange.service.as_str() {
        "graphql" => Ok(schema.judge(exchange)),
        _ => rest::judge(&mut description, exchange),
    };
    canaries::run(&mut judge, tally);

    let mut operations: BTreeMap<String, Problems> = BTreeMap::new();
    let mut refused = BTreeSet::new();
    let (mut total, mut injected) = (0, 0);
    each_exchange(folder, &mut |exchange| {
        let mut verdict = judge(exchange)?;
        total += 1;
        if exchange.injected {
            injected += 1;
            verdict.reply.clear();
        } else if verdict.refused && !verdict.request.is_empty() {
            refused.insert(format!(
                "{}: {} ({})",
                verdict.operation, verdict.request[0], exchange.test
            ));
            return Ok(());
        }
        let problems = operations.entry(verdict.operation).or_default();
        for (side, found) in [("request", verdict.request), ("reply", verdict.reply)] {
            for problem in found {
                problems
                    .entry(format!("{side}: {problem}"))
                    .or_insert_with(|| exchange.test.clone());
            }
        }
        Ok(())
    })?;
    ensure!(
        total > 0,
        "{} holds no exchanges: run the tests with {RECORD_VARIABLE} set to it",
        folder.display()
    );

    for request in &refused {
        println!("bad request, rightly refused: {request}");
    }
    for (operation, problems) in &operations {
        let list: String =
            problems.iter().map(|(problem, test)| format!("\n    {problem} ({test})")).collect();
        tally.case(operation, if list.is_empty() { Ok(()) } else { Err(anyhow!(list)) });
    }
    println!(
        "{total} exchanges over {} operations and documents; {injected} replies were injected faults",
        operations.len()
    );
    Ok(())
}

fn each_exchange(folder: &Path, visit: &mut dyn FnMut(&Exchange) -> Result<()>) -> Result<()> {
    for file in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let path = file?.path();
        for line in BufReader::new(fs::File::open(&path)?).lines() {
            visit(
                &serde_json::from_str(&line?)
                    .with_context(|| format!("{} is not a record of exchanges", path.display()))?,
            )?;
        }
    }
    Ok(())
}
