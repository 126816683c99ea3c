//! Which repository a command means, and the token to reach it with.

use std::path::Path;

use hubhand_git::Checkout;
use hubhand_github::{Client, Endpoints, Repo, Token};
use hubhand_text::Secrets;

use crate::Environment;
use crate::console::usage;

/// The flag that every command which talks to GitHub shares.
#[derive(clap::Args, Debug, Clone, Default)]
pub(crate) struct RepoArgs {
    /// The repository, as OWNER/NAME [default: GITHUB_REPOSITORY, else the `origin` remote]
    #[arg(long, value_name = "OWNER/NAME")]
    pub repo: Option<Repo>,
}

impl RepoArgs {
    /// The repository, if anything names one.
    pub(crate) async fn find(&self, environment: &Environment) -> anyhow::Result<Option<Repo>> {
        if self.repo.is_some() {
            return Ok(self.repo.clone());
        }
        if let Some(name) = variable(environment, "GITHUB_REPOSITORY") {
            return name
                .parse()
                .map(Some)
                .map_err(|error| usage(format!("GITHUB_REPOSITORY: {error}")));
        }
        let Ok(Some(checkout)) = Checkout::find(Path::new(".")).await else { return Ok(None) };
        Ok(checkout.origin_url().await?.and_then(|url| repo_of_remote(&url)))
    }

    /// The repository, which the command cannot do without.
    pub(crate) async fn require(&self, environment: &Environment) -> anyhow::Result<Repo> {
        let missing = || {
            usage(
                "No repository is named. Pass --repo OWNER/NAME, or run this in a checkout with an `origin` remote.",
            )
        };
        self.find(environment).await?.ok_or_else(missing)
    }
}

/// The last two parts of an HTTPS or SSH remote.
fn repo_of_remote(url: &str) -> Option<Repo> {
    let mut parts = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    (url.contains(':') && !url.starts_with("file:")).then(|| Repo::new(owner, name).ok())?
}

/// A variable's value, unless it is blank.
pub(crate) fn variable<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    environment.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
}

/// A client with `GITHUB_TOKEN`, `GH_TOKEN` or the token that `gh` holds.
///
/// With none, it is the first request that fails and says how to get one.
pub(crate) async fn client(environment: &Environment, secrets: &Secrets) -> anyhow::Result<Client> {
    let endpoints = Endpoints::from_env(environment).map_err(usage)?;
    let token =
        match variable(environment, "GITHUB_TOKEN").or_else(|| variable(environment, "GH_TOKEN")) {
            Some(token) => token.to_owned(),
            None => {
                let asked = tokio::process::Command::new("gh")
                    .args(["auth", "token", "--hostname", endpoints.host()])
                    .output()
                    .await;
                asked
                    .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
                    .unwrap_or_default()
            }
        };
    Ok(Client::new(endpoints, Token::fixed(token), secrets.clone()))
}
