//! What every job on GitHub shares: the run, the event, the one executor of writes, and how reports read.

use std::path::PathBuf;
use std::sync::Arc;

use hubhand_gate::Executor;
use hubhand_git::Remote;
use hubhand_github::event::Event;
use hubhand_github::{Access, App, Client, Endpoints, Permission, Read, Repo, Scope, Token};
use hubhand_text::Sanitizer;
use secrecy::ExposeSecret;

use crate::error::{Result, misconfigured};
use crate::{Report, Run};

/// The part of [`Workflow::scratch`] that is published as the audit artifact.
pub const ARTIFACT_FOLDER: &str = "artifact";

/// The job of GitHub Actions that a run is part of.
#[derive(Debug, Clone)]
pub struct Workflow {
    pub repo: Repo,
    /// The same for every attempt.
    pub run_id: String,
    /// Whether a person has asked for the job to run again.
    pub is_rerun: bool,
    /// Who started it, for an event that names no sender.
    pub actor: String,
    /// Tells this job's sticky comment from those of others that post under the same identity.
    pub key: String,
    /// The checkout.
    pub workspace: PathBuf,
    /// A folder outside the checkout that outlasts the process.
    pub scratch: PathBuf,
    /// Whether the machine is thrown away after the job, and so may be changed.
    pub on_hosted_runner: bool,
}

/// Answers one event.
#[derive(Clone)]
pub struct Desk {
    pub report: Report,
    pub(crate) run: Run,
    pub(crate) workflow: Arc<Workflow>,
    pub(crate) event: Arc<Event>,
    pub(crate) executor: Executor,
}

impl Desk {
    /// Checks the credentials' form. Nothing is sent yet.
    pub fn new(run: Run, mut workflow: Workflow, event: Event) -> Result<Self> {
        let (settings, secrets) = (&run.settings, &run.host.secrets);
        let endpoints = Endpoints::from_env(&run.host.environment).map_err(misconfigured)?;
        let mut sanitizer = Sanitizer {
            secrets: secrets.clone(),
            triggers: vec![settings.trigger_phrase.clone()],
            ..Sanitizer::default()
        };
        sanitizer.allowed_domains.extend(
            settings.allowed_link_hosts.iter().cloned().chain([endpoints.host().to_owned()]),
        );
        let report = Report {
            sanitizer,
            run_url: Some(format!(
                "{}/actions/runs/{}",
                endpoints.web(&workflow.repo),
                workflow.run_id
            )),
            trigger_phrase: settings.trigger_phrase.clone(),
        };
        if let Some(other) = settings.repository.clone().filter(|other| *other != workflow.repo) {
            if settings.prompt.is_none() || event.subject().is_some() {
                return Err(misconfigured(
                    "`repository` needs a `prompt`, on an event with no issue or pull request, such as `workflow_dispatch`.",
                ));
            }
            workflow.repo = other;
        }
        let client = Client::new(endpoints, token(&run, &workflow.repo)?, secrets.clone());
        Ok(Self {
            report,
            executor: Executor::new(client, secrets.clone()),
            run,
            workflow: Arc::new(workflow),
            event: Arc::new(event),
        })
    }

    pub(crate) fn repo(&self) -> Repo {
        self.workflow.repo.clone()
    }

    pub(crate) async fn read<R: Read>(&self, read: R) -> hubhand_github::Result<R::Output> {
        read.read(self.executor.client()).await
    }

    /// The repository's fixed address, with a token that is good now.
    pub(crate) async fn remote(&self) -> Result<Remote> {
        Ok(self.executor.remote(&self.workflow.repo).await?)
    }
}

fn token(run: &Run, repo: &Repo) -> Result<Token> {
    let settings = &run.settings;
    match (&settings.app_id, &settings.app_private_key) {
        (Some(id), Some(key)) => {
            let needed = [Scope::Contents, Scope::Issues, Scope::PullRequests]
                .map(|scope| Permission { scope, access: Access::Write });
            Token::app(
                App::new(id, key.expose_secret(), needed.into_iter().collect()).for_repo(repo),
            )
            .map_err(misconfigured)
        }
        (None, Some(_)) => Err(misconfigured(
            "`app_private_key` is set without `app_id`. Set both to act as a GitHub App, or neither.",
        )),
        // An event from a fork gets no secrets, so there an id alone is no mistake.
        (Some(_), None) if settings.provider_api_key.is_some() || run.model(None).is_ok() => {
            Err(misconfigured(
                "`app_id` is set without `app_private_key`. Set both to act as a GitHub App, or neither.",
            ))
        }
        _ => {
            Ok(Token::fixed(settings.github_token.as_ref().map_or("", ExposeSecret::expose_secret)))
        }
    }
}
