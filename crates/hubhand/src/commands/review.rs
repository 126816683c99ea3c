//! `hubhand review`: the findings on a pull request, or on the work in this checkout.

use std::path::Path;
use std::process::ExitCode;

use hubhand_git::Checkout;
use hubhand_github::Repo;
use hubhand_jobs::{PullReview, Run};

use crate::Environment;
use crate::console::{job_error, usage};
use crate::options::Flags;
use crate::repository::{RepoArgs, client, repo_of_remote};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A pull request's number or URL [default: this branch, uncommitted work included]
    #[arg(value_name = "PR", value_parser = pull_request)]
    pull: Option<Pull>,
    /// The branch or commit to compare this branch with [default: the default branch]
    #[arg(long, value_name = "REF", conflicts_with = "pull")]
    base: Option<String>,
    /// What to look at above all, in your own words
    #[arg(long, value_name = "TEXT")]
    focus: Option<String>,
    /// Post the review on the pull request, covering only what is new since the last one
    #[arg(long, requires = "pull")]
    post: bool,
    /// Print the run's record as JSON, with the findings under `review`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    repo: RepoArgs,
    #[command(flatten)]
    options: Flags<false, true>,
}

#[derive(Clone)]
struct Pull {
    /// The host and repository of a URL.
    place: Option<(String, Repo)>,
    number: u64,
}

fn pull_request(text: &str) -> Result<Pull, String> {
    let parts: Vec<&str> = text.trim().trim_start_matches('#').split(['/', '#', '?']).collect();
    let found = match parts[..] {
        [number] => number.parse().ok().map(|number| Pull { place: None, number }),
        [_, "", host, owner, name, "pull", number, ..] => {
            let place = Repo::new(owner, name).ok().map(|repo| Some((host.to_lowercase(), repo)));
            place.zip(number.parse().ok()).map(|(place, number)| Pull { place, number })
        }
        _ => None,
    };
    found.ok_or_else(|| {
        "give a pull request's number or URL. To review against a branch, pass it as --base"
            .to_owned()
    })
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let run = Run::new(args.options.settings()?, crate::host::host(environment)?);
    let (here, focus) = (Path::new("."), args.focus.as_deref().unwrap_or_default().trim());
    let record = match args.pull {
        None if args.repo.repo.is_some() => {
            return Err(usage("--repo needs a pull request's number too."));
        }
        None => run.review_checkout(here, args.base.as_deref(), focus).await,
        Some(Pull { place, number }) => {
            let client = client(environment, &run.host.secrets).await?;
            let server = client.endpoints().server().to_string();
            let repo = match place {
                Some((host, repo)) if server.split('/').nth(2) == Some(&host) => repo,
                Some((host, _)) => {
                    return Err(usage(format!(
                        "That pull request is on {host}, and hubhand talks to {server}. Set GITHUB_SERVER_URL and GITHUB_API_URL."
                    )));
                }
                None => args.repo.require(environment).await?,
            };
            let checkout = checkout_of(&repo, here).await;
            run.review_pull(PullReview { client, repo, number, checkout, post: args.post }, focus)
                .await
        }
    };
    let record = record.map_err(job_error)?;
    let code = super::run::show(&record, args.json, &run.host.secrets)?;
    Ok(if record.review.is_some_and(|review| review.is_complete()) {
        code
    } else {
        ExitCode::FAILURE
    })
}

async fn checkout_of(repo: &Repo, folder: &Path) -> Option<Checkout> {
    let checkout = Checkout::find(folder).await.ok()??;
    (repo_of_remote(&checkout.origin_url().await.ok()??)? == *repo).then_some(checkout)
}
