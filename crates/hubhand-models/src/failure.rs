//! Sorting a failed attempt by what should happen next.
//!
//! Providers agree on little beyond the status, so the wording of their errors is evidence too.

use std::error::Error;
use std::time::Duration;

use jiff::SignedDuration;
use reqwest::header::HeaderMap;
use serde_json::Value;

const SPENT: [&str; 7] = [
    "insufficient_quota",
    "credit balance",
    "insufficient credit",
    "insufficient balance",
    "billing_error",
    "billing_hard_limit",
    "specified api usage limits",
];
const TOO_LONG: [&str; 11] = [
    "prompt is too long",
    "input is too long",
    "context_length_exceeded",
    "context length",
    "context limit",
    "context window",
    "context size",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "reduce the length of the messages",
    "request too large",
];
const FILTERED: [&str; 4] =
    ["content_filter", "content_policy", "invalid_prompt", "content filtering policy"];
const BAD_KEY: [&str; 3] = ["api_key_invalid", "authentication_error", "invalid_api_key"];
const INVALID: [&str; 3] = ["invalid_request", "invalid_argument", "validationexception"];
const WAIT_PHRASES: [&str; 4] = ["retrydelay", "try again in", "retry in", "retry after"];
const MAX_MESSAGE_BYTES: usize = 600;

/// Each holds the provider's own account of it.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// Overloaded, rate-limited or cut off. The provider may say how long to wait.
    #[error("{0}")]
    Passing(String, Option<Duration>),
    /// No connection could be made.
    #[error("{0}")]
    Unreachable(String),
    #[error("the reply made no progress for {0:?}")]
    Silent(Duration),
    #[error("{0}")]
    TooLong(String),
    #[error("{0}")]
    Filtered(String),
    #[error("{0}")]
    Credentials(String),
    #[error("{0}")]
    Spent(String),
    #[error("{0}")]
    NotFound(String),
    /// Something in the request was refused, which leaving it out may mend.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unusable(String),
}

impl Failure {
    /// `status` is `None` for an error that arrives inside a stream.
    pub fn from_reply(status: Option<u16>, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let json = json.get(0).unwrap_or(&json);
        let inner = json["error"]["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = status.or(inner.filter(|code| (400..600).contains(code)));
        let message = match status {
            Some(status) => format!("HTTP {status}: {}", message_in(json, body)),
            None => message_in(json, body),
        };
        let evidence = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| evidence.contains(phrase));
        match status.unwrap_or_default() {
            300..=399 => Self::Unusable(format!(
                "{message}. Redirects are not followed, to keep the key safe: set the final URL"
            )),
            402 => Self::Spent(message),
            _ if says(&SPENT) => Self::Spent(message),
            401 | 403 => Self::Credentials(message),
            404 | 405 => Self::NotFound(message),
            413 => Self::TooLong(message),
            _ if says(&BAD_KEY) => Self::Credentials(message),
            _ if says(&TOO_LONG) => Self::TooLong(message),
            _ if says(&FILTERED) => Self::Filtered(message),
            0 if says(&INVALID) => Self::Invalid(message),
            0 | 408 | 409 | 424 | 429 | 500.. => Self::Passing(message, wait(headers, &evidence)),
            _ => Self::Invalid(message),
        }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        match error.is_connect() {
            true => Self::Unreachable(causes(&error)),
            false => Self::Passing(causes(&error), None),
        }
    }
}

/// An error with all that led to it.
pub(crate) fn causes(error: &dyn Error) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The human part of an error body, on one line.
fn message_in(json: &Value, body: &str) -> String {
    let places =
        ["/error/message", "/response/error/message", "/message", "/Message", "/error", "/detail"];
    let message = places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body);
    // OpenRouter's own message is generic, and the upstream's is beside it.
    let upstream = json["error"]["metadata"]["raw"].as_str().unwrap_or_default();
    let words = message.split_whitespace().chain(upstream.split_whitespace());
    let line = words.collect::<Vec<_>>().join(" ");
    line[..line.floor_char_boundary(MAX_MESSAGE_BYTES)].trim_end_matches('.').into()
}

fn wait(headers: &HeaderMap, body: &str) -> Option<Duration> {
    let header = |name: &str, unit: f64| {
        let count: f64 = headers.get(name)?.to_str().ok()?.trim().parse().ok()?;
        Duration::try_from_secs_f64(count * unit).ok()
    };
    let written = |phrase: &&str| {
        let rest = body.split_once(phrase)?.1.trim_start_matches([' ', '"', ':']);
        let mut words = rest.split([' ', '"', ',']).map(|word| word.trim_end_matches('.'));
        let (first, second) = (words.next()?, words.next().unwrap_or_default());
        let parsed =
            first.parse::<SignedDuration>().or_else(|_| format!("{first} {second}").parse());
        Duration::try_from(parsed.ok()?).ok()
    };
    let named = header("retry-after-ms", 0.001).or_else(|| header("retry-after", 1.0));
    named.or_else(|| WAIT_PHRASES.iter().find_map(written))
}
