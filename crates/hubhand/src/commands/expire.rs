//! `hubhand expire`: closes what workflows opened with an `expires` that has passed.

use std::process::ExitCode;
use std::time::SystemTime;

use hubhand_gate::{Executor, Gate, Policy, Run};

use crate::Environment;
use crate::console::{say, usage};
use crate::repository::{RepoArgs, client};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    repo: RepoArgs,
    /// List what has expired, and close nothing
    #[arg(long, visible_alias = "dry-run")]
    staged: bool,
    /// Print the receipts as a JSON array
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let secrets = hubhand_jobs::secrets_in(environment);
    let (repo, client) =
        (args.repo.require(environment).await?, client(environment, &secrets).await?);
    client.git_token(&repo).await.map_err(usage)?;
    let executor = Executor::new(client, secrets).staged(args.staged);
    let gate = Gate::new(&Policy::default(), Run::new(repo, "expire", "expire"), executor)?;

    let receipts = gate.expire(SystemTime::now().try_into()?).await;
    if receipts.is_empty() {
        say("Nothing has expired.");
    }
    super::apply::report(&gate, &receipts, args.json, environment)
}
