//! Installation tokens of a GitHub App: minted narrowly, renewed early and revoked at the end.

use futures::FutureExt;
use futures::future::BoxFuture;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde_json::json;
use tokio::sync::Mutex;

use super::{Client, Token};
use crate::declare::{object, records, route};
use crate::error::if_found;
use crate::{Error, Permissions, Repo, Result};

/// A token is replaced this long before it expires, so that one handed to git outlives the push.
const RENEW_EARLY: SignedDuration = SignedDuration::from_mins(10);

/// A GitHub App, and what its tokens are limited to.
#[derive(Debug, Clone)]
pub struct App {
    /// The client id or the numeric App id.
    pub id: String,
    /// The private key, as PEM.
    pub private_key: SecretString,
    /// Whose installation to use. With `None`, each token is for the one repository of its request.
    pub owner: Option<String>,
    /// With `owner`: the names of the repositories that tokens reach. Empty means all of them.
    pub repositories: Vec<String>,
    /// What tokens may do. Reading metadata is always included.
    pub permissions: Permissions,
}

impl App {
    /// An App whose tokens each reach the one repository of their request.
    pub fn new(id: impl Into<String>, private_key: &str, permissions: Permissions) -> Self {
        let (id, private_key) = (id.into(), private_key.into());
        Self { id, private_key, owner: None, repositories: Vec::new(), permissions }
    }

    /// Limits every token to `repo`.
    pub fn for_repo(self, repo: &Repo) -> Self {
        Self { owner: Some(repo.owner().into()), repositories: vec![repo.name().into()], ..self }
    }
}

records! {
    /// GitHub's answer to a request for a token.
    pub(super) struct Grant { token: String, expires_at: Timestamp }
}

struct Minted {
    /// The request's repository, where tokens are minted for each.
    repo: Option<Repo>,
    grant: Grant,
}

pub(super) struct Minter {
    app: App,
    key: EncodingKey,
    minted: Mutex<Vec<Minted>>,
}

impl Minter {
    pub(super) fn new(app: App) -> Result<Self> {
        // Secret stores often hold the key on one line, with `\n` typed out.
        let pem = app.private_key.expose_secret().replace("\\n", "\n");
        let key = EncodingKey::from_rsa_pem(pem.trim_start_matches('\u{feff}').trim().as_bytes())
            .map_err(unusable_key)?;
        Ok(Self { app, key, minted: Mutex::default() })
    }

    /// Boxed, because minting sends requests, which ask for a token in turn.
    pub(super) fn token<'a>(
        &'a self,
        github: &'a Client,
        repo: Option<&'a Repo>,
    ) -> BoxFuture<'a, Result<String>> {
        async move {
            let mut minted = self.minted.lock().await;
            let repo = match self.app.owner {
                Some(_) => None,
                None => repo.or(minted.last().and_then(|last| last.repo.as_ref())).cloned(),
            };
            let needed_until = Timestamp::now() + RENEW_EARLY;
            let usable =
                |token: &&Minted| token.repo == repo && token.grant.expires_at > needed_until;
            if let Some(usable) = minted.iter().find(usable) {
                return Ok(usable.grant.token.clone());
            }
            let grant = self.mint(github, repo.as_ref()).await?;
            let token = grant.token.clone();
            minted.push(Minted { repo, grant });
            Ok(token)
        }
        .boxed()
    }

    async fn mint(&self, github: &Client, repo: Option<&Repo>) -> Result<Grant> {
        let (owner, names) = match (&self.app.owner, repo) {
            (Some(owner), _) => (owner.clone(), self.app.repositories.clone()),
            (None, Some(repo)) => (repo.owner().to_owned(), vec![repo.name().to_owned()]),
            (None, None) => {
                return Err(Error::config(
                    "This call names no repository, so the App's installation is unknown. Give \
                     the App an owner or a repository.",
                ));
            }
        };
        let (target, route) = match names.first() {
            Some(name) => {
                let repo = Repo::new(&owner, name)?;
                (repo.to_string(), route![repo, "installation"])
            }
            None => (owner.clone(), route!["users", owner, "installation"]),
        };
        let app = github.with_token(Token::fixed(self.jwt()?));
        let installation: u64 = if_found(app.get(route).at("id").await)?.ok_or_else(|| {
            Error::config(format!("App {} is not installed on {target}. Install it.", self.app.id))
        })?;
        let mut permissions = json!({ "metadata": "read" });
        for permission in self.app.permissions.iter().filter(|held| !held.scope.is_personal()) {
            permissions[permission.scope.to_string().replace('-', "_")] = json!(permission.access);
        }
        let names = Some(names).filter(|names| !names.is_empty());
        let request = app
            .post(route!["app/installations", installation, "access_tokens"])
            .body(object!("repositories": names, "permissions": permissions));
        request.harmless().fetch().await.map_err(|error| match error {
            Error::Invalid { message } => Error::config(format!(
                "App {} cannot get a token for {target} ({message}). Install it there with: {}.",
                self.app.id, self.app.permissions
            )),
            other => other,
        })
    }

    fn jwt(&self) -> Result<String> {
        // Backdated, and short of GitHub's ten minutes, to allow for clock drift either way.
        let now = Timestamp::now().as_second();
        let claims = json!({ "iat": now - 60, "exp": now + 540, "iss": self.app.id.trim() });
        jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key)
            .map_err(unusable_key)
    }

    /// Drops a token that GitHub has rejected.
    pub(super) async fn forget(&self, token: &str) {
        self.minted.lock().await.retain(|minted| minted.grant.token != token);
    }

    pub(super) async fn revoke(&self, github: &Client) {
        let minted = std::mem::take(&mut *self.minted.lock().await);
        for Minted { grant, .. } in minted {
            let holder = github.impatient().with_token(Token::fixed(grant.token));
            // A token that cannot be revoked has expired, or does so within the hour.
            holder.delete(route!["installation/token"]).done().await.ok();
        }
    }
}

fn unusable_key(error: jsonwebtoken::errors::Error) -> Error {
    Error::config(format!(
        "The App's private key cannot be used ({error}). Give the whole .pem file, with its BEGIN \
         and END lines."
    ))
}
