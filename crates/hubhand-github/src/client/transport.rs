//! Sends requests: redirects, retries, and waiting out rate limits.

use std::error::Error as _;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use reqwest::header::{ACCEPT, HeaderMap, LOCATION};
use url::Url;

use super::refusal::{self, Limit, RateLimit};
use super::{Request, locked};
use crate::{Error, Result};

/// Seconds before each further try of a request that is safe to repeat.
const RETRY_DELAYS: [u64; 3] = [1, 4, 9];
/// GitHub asks for at least a minute, and longer each time, when it names no delay.
const UNNAMED_DELAY: u64 = 60;
const MAX_LIMIT_WAITS: u32 = 6;
pub(super) const MAX_REDIRECTS: usize = 5;
const MAX_REPLY_BYTES: usize = 128 << 20;
const MAX_STREAMED_BYTES: u64 = 4 << 30;

/// How long one request may wait for rate limits and between retries.
#[derive(Debug, Clone, Copy)]
pub struct Patience {
    /// The most that its waits add up to.
    pub seconds: u64,
    /// How long a second of waiting really lasts. Tests shrink it.
    pub second: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self { seconds: 600, second: Duration::from_secs(1) }
    }
}

impl Patience {
    /// Tries as often as usual, without waiting.
    pub fn instant() -> Self {
        Self { second: Duration::ZERO, ..Self::default() }
    }

    fn duration(self, seconds: u64) -> Duration {
        self.second.saturating_mul(seconds.try_into().unwrap_or(u32::MAX))
    }
}

/// What all clones of a client share on the wire.
#[derive(Default)]
pub(super) struct Transport {
    plain: OnceLock<Result<reqwest::Client>>,
    tls: OnceLock<Result<reqwest::Client>>,
    /// Writes go one at a time, as GitHub asks.
    writing: tokio::sync::Mutex<()>,
    blocked_until: Mutex<Option<Instant>>,
}

impl Transport {
    /// Root certificates take milliseconds to load, so plain HTTP has a client without them.
    pub(super) fn http(&self, url: &Url) -> Result<&reqwest::Client> {
        let secure = url.scheme() == "https";
        let build = || {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("hubhand/", env!("CARGO_PKG_VERSION")))
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(15))
                .read_timeout(Duration::from_secs(60));
            let builder = if secure { builder } else { builder.tls_certs_only([]) };
            builder.build().map_err(|error| {
                let cause = causes(error);
                Error::config(format!("Cannot set up HTTPS ({cause}). Install CA certificates."))
            })
        };
        let cell = if secure { &self.tls } else { &self.plain };
        cell.get_or_init(build).as_ref().map_err(Error::clone)
    }

    fn blocked_for(&self) -> Option<Duration> {
        locked(&self.blocked_until).and_then(|until| until.checked_duration_since(Instant::now()))
    }
}

pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
    /// In place of `body`, for a request that streams.
    unread: Option<reqwest::Response>,
}

impl Reply {
    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// Why one try gave no result.
pub(super) enum Setback {
    /// Trying again cannot help, or might write twice.
    Final(Error),
    /// Nothing was changed, and another try may work.
    Passing(Error),
    Limited(Limit),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl Request<'_> {
    /// Sends the request until it succeeds or may not be tried again.
    pub(super) fn send(&self) -> BoxFuture<'_, Result<Reply>> {
        async move {
            let (github, patience) = (self.github, self.github.patience);
            let transport = &github.shared.transport;
            let mut left = patience.seconds;
            let mut retry_delays = RETRY_DELAYS.into_iter();
            let mut limit_waits = 0;
            let mut minter = github.identity.token.minter();
            loop {
                let token = github.token().await?;
                let turn = if self.writes { Some(transport.writing.lock().await) } else { None };
                if let Some(rest) = transport.blocked_for() {
                    drop(turn);
                    if rest > patience.duration(left) {
                        let message = "an earlier request is waiting it out".into();
                        return Err(Error::RateLimited { message, seconds: rest.as_secs() + 1 });
                    }
                    tokio::time::sleep(rest).await;
                    continue;
                }
                let (seconds, error) = match self.try_once(&token).await {
                    Ok(reply) => return Ok(reply),
                    Err(Setback::Final(error)) => match (&error, minter.take()) {
                        (Error::Unauthorized { .. }, Some(minter)) => {
                            minter.forget(&token).await;
                            continue;
                        }
                        _ => return Err(error),
                    },
                    Err(Setback::Passing(error)) => (retry_delays.next(), error),
                    Err(Setback::Limited(Limit { message, seconds, secondary })) => {
                        let seconds = seconds.unwrap_or(UNNAMED_DELAY << limit_waits).max(1);
                        if secondary {
                            *locked(&transport.blocked_until) =
                                Instant::now().checked_add(patience.duration(seconds));
                        }
                        limit_waits += 1;
                        let wait = (limit_waits <= MAX_LIMIT_WAITS).then_some(seconds);
                        (wait, Error::RateLimited { message, seconds })
                    }
                };
                drop(turn);
                let Some(seconds) = seconds.filter(|seconds| *seconds <= left) else {
                    return Err(error);
                };
                let reason = match &error {
                    Error::Unavailable { message } => message,
                    _ => "its rate limit was reached",
                };
                (github.announce)(&format!("Trying GitHub again in {seconds} s: {reason}"));
                left -= seconds;
                tokio::time::sleep(patience.duration(seconds)).await;
            }
        }
        .boxed()
    }

    async fn try_once(&self, token: &str) -> Result<Reply, Setback> {
        let mut url = self.url()?;
        for _ in 0..MAX_REDIRECTS {
            let reply = self.exchange(&url, token).await?;
            if let Some(quota) = RateLimit::of(&reply) {
                locked(&self.github.seen).rate_limit = Some(quota);
            }
            if !matches!(reply.status, 301 | 302 | 307 | 308) {
                return refusal::judge(self, reply);
            }
            url = self.redirect(&url, &reply)?;
        }
        Err(Error::Unavailable { message: format!("{}: too many redirects", self.label()) }.into())
    }

    /// A download may lead to another host, which gets no token. A body never goes there.
    fn redirect(&self, from: &Url, reply: &Reply) -> Result<Url> {
        let allowed = |to: &Url| {
            let downloads = self.method == reqwest::Method::GET;
            self.github.endpoints().is_api(to)
                || downloads && (to.scheme() == "https" || to.scheme() == from.scheme())
        };
        let to = reply.header(LOCATION.as_str()).and_then(|location| from.join(location).ok());
        // A transferred issue leads to its new repository, which may be a private one.
        let repositories = format!("{}/repos", self.github.endpoints().api());
        if self.github.search_scope().is_some()
            && to.as_ref().is_some_and(|to| to.as_str().starts_with(&repositories))
        {
            return Err(Error::NotFound { message: format!("{} has moved", self.label()) });
        }
        to.filter(allowed).ok_or_else(|| Error::Unavailable {
            message: format!("{}: redirected away from the configured server", self.label()),
        })
    }

    async fn exchange(&self, url: &Url, token: &str) -> Result<Reply, Setback> {
        let endpoints = self.github.endpoints();
        let http = self.github.shared.transport.http(url)?;
        let mut request = http.request(self.method.clone(), url.clone());
        if endpoints.is_api(url) {
            request = request
                .bearer_auth(token)
                .header(ACCEPT, self.accept)
                .header("x-github-api-version", endpoints.api_version());
        }
        if let Some(previews) = self.previews {
            request = request.header("graphql-features", previews);
        }
        request = match &self.body {
            Some(body) => request.json(body),
            None if self.writes => request.header(reqwest::header::CONTENT_LENGTH, 0),
            None => request,
        };
        let broken = |error: reqwest::Error| {
            if !error.is_connect() {
                return self.lost(&causes(error));
            }
            let origin = url.origin().ascii_serialization();
            let message = format!("cannot connect to {origin}: {}", causes(error));
            Setback::Passing(Error::Unavailable { message })
        };
        let mut response = request.send().await.map_err(broken)?;
        let (status, headers) =
            (response.status().as_u16(), std::mem::take(response.headers_mut()));
        let mut body = Vec::new();
        if self.streams && response.status().is_success() {
            return Ok(Reply { status, headers, body, unread: Some(response) });
        }
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_REPLY_BYTES {
                let problem = format!("the reply is over {} MB", MAX_REPLY_BYTES >> 20);
                return Err(self.no_answer(&problem).into());
            }
        }
        Ok(Reply { status, headers, body, unread: None })
    }

    /// Sends it, and hands the reply to `push` piece by piece. A download that breaks starts afresh.
    pub(crate) async fn fold<T>(
        mut self,
        fresh: impl Fn() -> T,
        push: impl Fn(&mut T, &[u8]),
    ) -> Result<T> {
        self.streams = true;
        let mut problem = String::new();
        for _ in RETRY_DELAYS {
            let (mut folded, mut length) = (fresh(), 0);
            let Some(mut response) = self.send().await?.unread else { return Ok(folded) };
            problem = loop {
                if length + response.content_length().unwrap_or(0) > MAX_STREAMED_BYTES {
                    let limit = MAX_STREAMED_BYTES >> 30;
                    return Err(
                        self.no_answer(&format!("it is over {limit} GB. Read it on GitHub"))
                    );
                }
                match response.chunk().await {
                    Ok(Some(piece)) => {
                        length += piece.len() as u64;
                        push(&mut folded, &piece);
                    }
                    Ok(None) => return Ok(folded),
                    Err(error) => break causes(error),
                }
            };
        }
        Err(self.no_answer(&problem))
    }

    /// A read whose reply is lost is tried again. A write is not.
    pub(super) fn lost(&self, problem: &str) -> Setback {
        let error = self.no_answer(problem);
        if self.writes { Setback::Final(error) } else { Setback::Passing(error) }
    }
}

/// The error and its sources, without the URL, which for a download holds a signature.
fn causes(error: reqwest::Error) -> String {
    let error = error.without_url();
    let sources = std::iter::successors(error.source(), |&source| source.source());
    sources.fold(error.to_string(), |text, source| format!("{text}: {source}"))
}
