//! The connection to a GitHub server: addresses, tokens, retries and rate limits.

mod app;
mod download;
mod endpoints;
mod graphql;
mod paging;
mod refusal;
mod request;
mod token;
mod transport;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hubhand_text::Secrets;
use tokio::sync::OnceCell;

pub use self::app::App;
pub use self::endpoints::Endpoints;
pub(crate) use self::graphql::Graphql;
pub use self::paging::{Page, Paging};
pub use self::refusal::RateLimit;
pub(crate) use self::request::{Request, Route};
pub use self::token::{Token, TokenRequest};
pub use self::transport::Patience;
use self::transport::Transport;
use crate::{Attribution, Login, Operation, Repo, Result};

/// A connection to GitHub, which operations are run on. It is cheap to clone, and makes no request
/// and loads no certificate before the first operation.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    identity: Arc<Identity>,
    patience: Patience,
    announce: Arc<dyn Fn(&str) + Send + Sync>,
    attribution: Arc<Attribution>,
    search_scope: Option<Arc<[String]>>,
    purpose: Option<Arc<TokenRequest>>,
    seen: Arc<Mutex<Seen>>,
}

struct Shared {
    endpoints: Endpoints,
    secrets: Secrets,
    transport: Transport,
}

struct Identity {
    token: Token,
    login: OnceCell<Login>,
}

/// What replies have told us beside their results.
#[derive(Default)]
struct Seen {
    rate_limit: Option<RateLimit>,
    notes: Vec<String>,
}

impl Client {
    /// Every token that the client uses is added to `secrets`.
    pub fn new(endpoints: Endpoints, token: Token, secrets: Secrets) -> Self {
        Self {
            shared: Arc::new(Shared { endpoints, secrets, transport: Transport::default() }),
            identity: Arc::new(Identity { token, login: OnceCell::new() }),
            patience: Patience::default(),
            announce: Arc::new(|_| {}),
            attribution: Arc::default(),
            search_scope: None,
            purpose: None,
            seen: Arc::default(),
        }
    }

    /// The same connection under another identity.
    pub fn with_token(&self, token: Token) -> Self {
        Self { identity: Arc::new(Identity { token, login: OnceCell::new() }), ..self.clone() }
    }

    /// The same connection with other waits.
    pub fn with_patience(&self, patience: Patience) -> Self {
        Self { patience, ..self.clone() }
    }

    /// The same connection, telling `announce` why and for how long it waits before trying again.
    pub fn announcing_waits(&self, announce: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { announce: Arc::new(announce), ..self.clone() }
    }

    /// The same connection for work that can be skipped, such as a progress edit: it never waits,
    /// and sends nothing while a rate limit is being waited out.
    pub fn impatient(&self) -> Self {
        self.with_patience(Patience { seconds: 0, ..self.patience })
    }

    /// The same connection, crediting the commits that it makes to `attribution`.
    pub fn with_attribution(&self, attribution: Attribution) -> Self {
        Self { attribution: Arc::new(attribution), ..self.clone() }
    }

    /// The same connection, with searches and notifications confined to the repositories that
    /// match one of `patterns` (see [`Repo::matches`]). It follows no move to another repository.
    pub fn searching_only(&self, patterns: &[String]) -> Self {
        let confined = !patterns.iter().any(|pattern| pattern == "*");
        Self { search_scope: confined.then(|| patterns.into()), ..self.clone() }
    }

    /// The server's addresses.
    pub fn endpoints(&self) -> &Endpoints {
        &self.shared.endpoints
    }

    /// Who the token acts as. Unlike `GET /user`, this works for every kind of token.
    pub async fn viewer(&self) -> Result<Login> {
        let ask = || self.graphql("query { viewer { login } }").at("viewer");
        self.identity.login.get_or_try_init(ask).await.cloned()
    }

    /// A token for fetching from or pushing to `repo` now. Ask again for each git command.
    pub async fn git_token(&self, repo: &Repo) -> Result<String> {
        let request =
            TokenRequest { operation: "git", repo: Some(repo.clone()), ..Default::default() };
        self.identity.token.get(self, &request).await
    }

    /// A token for git in place of one that was rejected, where tokens are minted.
    pub async fn renew_git_token(&self, repo: &Repo, rejected: &str) -> Option<String> {
        self.identity.token.minter()?.forget(rejected).await;
        self.git_token(repo).await.ok()
    }

    /// Whether expired tokens are replaced, as an App's are.
    pub fn renews_token(&self) -> bool {
        self.identity.token.minter().is_some()
    }

    /// Revokes the tokens that an App has minted. Other tokens are left alone.
    pub async fn revoke(&self) {
        if let Some(minter) = self.identity.token.minter() {
            minter.revoke(self).await;
        }
    }

    /// The quota that the latest reply reported.
    pub fn rate_limit(&self) -> Option<RateLimit> {
        locked(&self.seen).rate_limit.clone()
    }

    /// Takes the notes on features that the server lacks and that operations did without.
    pub fn take_notes(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.seen).notes)
    }

    pub(crate) fn note(&self, note: String) {
        let notes = &mut locked(&self.seen).notes;
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// A clone whose rate limit and notes are those of one call.
    pub(crate) fn watched_apart(&self) -> Self {
        Self { seen: Arc::default(), ..self.clone() }
    }

    /// A clone that asks for tokens on behalf of `operation`, or of the one that it is a step of.
    pub(crate) fn serving(&self, operation: &dyn Operation) -> Self {
        let purpose = self.purpose.clone().unwrap_or_else(|| {
            Arc::new(TokenRequest {
                operation: operation.spec().name,
                input: operation.input(),
                repo: operation.targets().repositories.into_iter().next(),
            })
        });
        Self { purpose: Some(purpose), ..self.clone() }
    }

    pub(crate) fn attribution(&self) -> &Attribution {
        &self.attribution
    }

    pub(crate) fn search_scope(&self) -> Option<&[String]> {
        self.search_scope.as_deref()
    }

    /// Whether results that span repositories may include `repo`.
    pub(crate) fn may_list(&self, repo: &Repo) -> bool {
        self.search_scope().is_none_or(|scope| scope.iter().any(|pattern| repo.matches(pattern)))
    }

    async fn token(&self) -> Result<String> {
        let unspecified = TokenRequest::default();
        self.identity.token.get(self, self.purpose.as_deref().unwrap_or(&unspecified)).await
    }

    /// Saves [`Client::viewer`] its request.
    pub(crate) fn learn_viewer(&self, login: &Login) {
        self.identity.login.set(login.clone()).ok();
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Client({}, {:?})", self.endpoints().api(), self.identity.token)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
