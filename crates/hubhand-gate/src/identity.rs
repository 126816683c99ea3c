//! Whose token a write is sent with: `github-token` and `github-app`, for one kind or for all.

use std::sync::PoisonError;

use hubhand_github::{App, Permissions, Repo, Token};
use serde_json::json;

use crate::context::Stop;
use crate::policy::Credential;
use crate::policy::global::Credentials;
use crate::{Executor, Gate};

impl Gate {
    /// The executor for work in `repo`: the kind's own App or token, else the global one, else the gate's.
    pub(crate) async fn identity(
        &self,
        own: Option<&Credentials>,
        repo: &Repo,
    ) -> Result<Executor, Stop> {
        for credentials in own.into_iter().chain([&self.global.credentials]) {
            if let Some(executor) = self.app_of(credentials, repo)? {
                // A request that names no repository goes with the latest token. A refusal comes up again there.
                if !self.offline {
                    executor.client().git_token(repo).await.ok();
                }
                return Ok(executor);
            }
            if let Some(token) = &credentials.github_token {
                return self.holder_of(token);
            }
        }
        Ok(self.executor.clone())
    }

    pub(crate) fn holder_of(&self, token: &Credential) -> Result<Executor, Stop> {
        if token.is_app() {
            let missing = || {
                Stop::Failed("the token is `app`; add a `github-app` under `safe-outputs`".into())
            };
            return self.app_of(&self.global.credentials, &self.run.repo)?.ok_or_else(missing);
        }
        let value = token.value(&self.environment).ok_or_else(|| unset(token))?;
        self.remembered(token.variable(), || Ok(Token::fixed(value)))
    }

    fn app_of(&self, credentials: &Credentials, repo: &Repo) -> Result<Option<Executor>, Stop> {
        let Some(settings) = &credentials.github_app else { return Ok(None) };
        let (id, key) = match (&settings.client_id, settings.private_key.value(&self.environment)) {
            (Some(id), Some(key)) => (id, key),
            _ if settings.ignore_if_missing => return Ok(None),
            (None, _) => {
                return Err(Stop::Failed("`github-app` has no `client-id`; add it".into()));
            }
            (_, None) => return Err(unset(&settings.private_key)),
        };
        let token = || {
            let extra = settings.permissions.iter().flat_map(Permissions::iter);
            let mut app = App::new(id, key, self.permissions.iter().chain(extra).collect());
            if settings.owner.is_some() || !settings.repositories.is_empty() {
                app.owner = Some(settings.owner.as_deref().unwrap_or(self.run.repo.owner()).into());
                app.repositories =
                    settings.repositories.iter().filter(|name| *name != "*").cloned().collect();
            }
            Ok(Token::app(app)?)
        };
        self.remembered(json!([settings, repo]).to_string(), token).map(Some)
    }

    fn remembered(
        &self,
        name: String,
        token: impl FnOnce() -> Result<Token, Stop>,
    ) -> Result<Executor, Stop> {
        let mut identities = self.identities.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(executor) = identities.get(&name) {
            return Ok(executor.clone());
        }
        let executor = self.executor.with_token(token()?);
        identities.insert(name, executor.clone());
        Ok(executor)
    }

    /// Revokes the tokens that the policy's Apps have minted.
    pub(crate) async fn revoke(&self) {
        let used =
            std::mem::take(&mut *self.identities.lock().unwrap_or_else(PoisonError::into_inner));
        for executor in used.values() {
            executor.client().revoke().await;
        }
    }
}

fn unset(credential: &Credential) -> Stop {
    let name = credential.variable();
    Stop::Failed(format!(
        "the policy names the secret {name}, which is empty here; set it for the applying job"
    ))
}
