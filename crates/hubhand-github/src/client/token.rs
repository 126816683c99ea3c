//! Where the token for each request comes from.

use std::fmt;
use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Map, Value};

use super::Client;
use super::app::{App, Minter};
use crate::{Error, Repo, Result};

/// What a token is wanted for.
#[derive(Debug, Clone, Default)]
pub struct TokenRequest {
    /// The operation's name, such as `getIssue`, or `git`.
    pub operation: &'static str,
    /// Its input, after defaults.
    pub input: Map<String, Value>,
    /// The repository that it names.
    pub repo: Option<Repo>,
}

type Provider = dyn Fn(TokenRequest) -> BoxFuture<'static, Result<String, String>> + Send + Sync;

/// A source of tokens. Clones share what an App has minted.
#[derive(Clone)]
pub struct Token(Source);

#[derive(Clone)]
enum Source {
    Fixed(SecretString),
    Function(Arc<Provider>),
    App(Arc<Minter>),
}

impl Token {
    /// One token for every request. With an empty one, each request fails and says how to get one.
    pub fn fixed(token: impl AsRef<str>) -> Self {
        Self(Source::Fixed(token.as_ref().trim().into()))
    }

    /// Asks `provider` before each request.
    pub fn from_fn<F>(provider: impl Fn(TokenRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, String>> + Send + 'static,
    {
        Self(Source::Function(Arc::new(move |request| provider(request).boxed())))
    }

    /// Mints installation tokens when they are first needed, and again before they expire.
    pub fn app(app: App) -> Result<Self> {
        Ok(Self(Source::App(Arc::new(Minter::new(app)?))))
    }

    pub(super) fn minter(&self) -> Option<&Minter> {
        match &self.0 {
            Source::App(minter) => Some(minter),
            _ => None,
        }
    }

    /// The token for `request`, which the secret filter knows from now on.
    pub(super) async fn get(&self, github: &Client, request: &TokenRequest) -> Result<String> {
        let missing = |message: String| Error::TokenRequired { message };
        let token = match &self.0 {
            Source::Fixed(token) => token.expose_secret().to_owned(),
            Source::App(minter) => minter.token(github, request.repo.as_ref()).await?,
            Source::Function(provider) => {
                let answer = provider(request.clone()).await;
                answer.map_err(|why| missing(format!("its provider failed: {why}")))?.trim().into()
            }
        };
        if token.is_empty() {
            return Err(missing("none was given".into()));
        }
        github.shared.secrets.add(&token);
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(missing("the given one holds spaces or other stray characters".into()));
        }
        Ok(token)
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self.0 {
            Source::Fixed(_) => "Token(fixed)",
            Source::Function(_) => "Token(function)",
            Source::App(_) => "Token(app)",
        })
    }
}
