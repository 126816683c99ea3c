//! Which repository a command means, and the token to reach it with.

use std::path::Path;
use std::process::Stdio;

use hubhand_git::Checkout;
use hubhand_github::{Client, Endpoints, Repo, Token};
use hubhand_text::Secrets;

use crate::Environment;
use crate::console::{say, usage};

const PUBLIC_HOST: &str = "github.com";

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
        let Some(url) = checkout.origin_url().await? else { return Ok(None) };
        let Some(repo) = repo_of_remote(&url) else { return Ok(None) };
        // A repository of the same name on the public server would be somebody else's.
        let is_public = Endpoints::from_env(environment).map_err(usage)?.host() == PUBLIC_HOST;
        if let Some(host) = other_host(&url).filter(|_| is_public) {
            say(&format!(
                "warning: `origin` is on {host}, not on {PUBLIC_HOST}. Set GITHUB_SERVER_URL for an enterprise server, or pass --repo."
            ));
            return Ok(None);
        }
        Ok(Some(repo))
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
pub(crate) fn repo_of_remote(url: &str) -> Option<Repo> {
    let mut parts = url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    (url.contains(':') && !url.starts_with("file:")).then(|| Repo::new(owner, name).ok())?
}

/// A remote's host, unless that is the public server or an SSH alias, which may stand for it.
fn other_host(url: &str) -> Option<String> {
    let authority = url.split_once("://").map_or(url, |(_, rest)| rest).split('/').next()?;
    let host = authority.rsplit('@').next()?.split(':').next()?.to_ascii_lowercase();
    let name = host.trim_start_matches("ssh.").trim_start_matches("www.");
    let is_alias = |rest: &str| !rest.contains('.');
    (!is_alias(name.strip_prefix(PUBLIC_HOST).unwrap_or(name))).then_some(host)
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
    let host = endpoints.host().to_owned();
    let found =
        match variable(environment, "GITHUB_TOKEN").or_else(|| variable(environment, "GH_TOKEN")) {
            Some(token) => token.to_owned(),
            None => token_of_gh(host.clone()).await,
        };
    secrets.add(&found);
    // A server outlives the advice to sign in, so `gh` is asked again.
    let token = match found.is_empty() {
        true => Token::from_fn(move |_| {
            let asked = token_of_gh(host.clone());
            async { Ok(asked.await) }
        }),
        false => Token::fixed(found),
    };
    Ok(Client::new(endpoints, token, secrets.clone()).announcing_waits(say))
}

/// Empty if `gh` is missing or signed out.
async fn token_of_gh(host: String) -> String {
    let mut gh = tokio::process::Command::new("gh");
    let asked = gh.args(["auth", "token", "--hostname", &host]).stdin(Stdio::null()).output().await;
    asked
        .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::other_host;

    #[test]
    fn a_remote_on_another_server_is_told_from_an_ssh_alias() {
        for url in [
            "https://user:pass@GitHub.com/acme/widgets.git",
            "ssh://git@ssh.github.com:443/acme/widgets",
            "git@github.com-work:acme/widgets",
            "work:acme/widgets",
        ] {
            assert_eq!(other_host(url), None, "{url}");
        }
        for url in
            ["git@github.acme.test:acme/widgets", "https://github.acme.test:8443/acme/widgets"]
        {
            assert_eq!(other_host(url).as_deref(), Some("github.acme.test"));
        }
    }
}
