//! `hubhand apply` through the library, without the second between writes that GitHub asks for.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hubhand_gate::{Executor, Gate, Policy, Proposals, Receipt, Run};
use hubhand_github::{Client, Endpoints, Token};
use serde_json::json;

/// Creates the issues in `items` on the stand-in that the environment names.
#[tokio::main(flavor = "current_thread")]
pub async fn apply(items: &Path) -> Result<()> {
    let environment = std::env::vars().collect();
    let endpoints = Endpoints::from_env(&environment)?;
    ensure!(endpoints.host() == "127.0.0.1", "unpaced writes are only for the stand-in");
    let variable = |name: &str| environment.get(name).with_context(|| format!("{name} is not set"));
    let client =
        Client::new(endpoints, Token::fixed(variable("GITHUB_TOKEN")?), Default::default());
    let executor = Executor::new(client, Default::default()).paced(Duration::ZERO);

    let proposals = Proposals::parse(&std::fs::read(items)?, Path::new("."))?;
    let policy = Policy::default().with("create-issue", json!({ "max": proposals.items.len() }))?;
    let run = Run::new(variable("GITHUB_REPOSITORY")?.parse()?, "1", "bench");
    let receipts = Gate::new(&policy, run, executor)?.apply(&proposals).await;
    ensure!(
        !receipts.iter().any(Receipt::is_failure),
        "{:?}",
        receipts.iter().find(|it| it.is_failure())
    );
    Ok(())
}
