//! Reads what GitHub's refusals mean, in REST and in GraphQL.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Request;
use super::transport::{Reply, Setback};
use crate::Error;
use crate::declare::plain;

/// The request quota, as a reply reported it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RateLimit {
    pub remaining: u64,
    pub limit: u64,
    /// When the quota is refilled, in seconds since the epoch.
    pub reset: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

impl RateLimit {
    pub(super) fn of(reply: &Reply) -> Option<Self> {
        Some(Self {
            remaining: number(reply, "x-ratelimit-remaining")?,
            limit: number(reply, "x-ratelimit-limit")?,
            reset: number(reply, "x-ratelimit-reset")?,
            resource: reply.header("x-ratelimit-resource").map(str::to_owned),
            retry_after: number(reply, "retry-after"),
        })
    }
}

fn number(reply: &Reply, header: &str) -> Option<u64> {
    reply.header(header)?.parse().ok()
}

/// A refusal for going too fast.
pub(super) struct Limit {
    pub(super) message: String,
    /// The delay that GitHub named.
    pub(super) seconds: Option<u64>,
    /// A secondary limit blocks every request, and a spent quota only those of its resource.
    pub(super) secondary: bool,
}

impl Limit {
    fn of(reply: &Reply, message: String) -> Setback {
        let retry_after = number(reply, "retry-after");
        Setback::Limited(match RateLimit::of(reply).filter(|quota| quota.remaining == 0) {
            None => Self { message, seconds: retry_after, secondary: true },
            Some(RateLimit { limit, reset, resource, .. }) => {
                let now = Timestamp::now().as_second().unsigned_abs();
                let resource = resource.as_deref().unwrap_or("core");
                Self {
                    message: format!("0 of {limit} {resource} requests remain"),
                    seconds: retry_after.or(Some(reset.saturating_sub(now) + 1)),
                    secondary: false,
                }
            }
        })
    }
}

/// The part of a reply that explains a failure.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Complaint {
    message: String,
    pub(super) errors: Value,
}

impl Complaint {
    pub(super) fn of(reply: &Reply) -> Self {
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }

    pub(super) fn details(&self) -> &[Value] {
        match &self.errors {
            Value::Null => &[],
            Value::Array(details) => details,
            single => std::slice::from_ref(single),
        }
    }

    fn text(&self) -> String {
        let details = self.details().iter().map(|detail| match &detail["message"] {
            Value::String(message) => message.clone(),
            _ if detail["code"].is_string() => {
                format!("{} is {}", plain(&detail["field"]), plain(&detail["code"]))
            }
            _ => plain(detail),
        });
        let parts = std::iter::once(self.message.clone()).chain(details);
        let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
        parts.join(": ").trim_end_matches('.').to_owned()
    }
}

/// Passes on a success, and a GraphQL reply whose errors are for its caller to read.
pub(super) fn judge(request: &Request<'_>, reply: Reply) -> Result<Reply, Setback> {
    let succeeded = (200..300).contains(&reply.status);
    if succeeded && request.route.is_some() {
        return Ok(reply);
    }
    let complaint = Complaint::of(&reply);
    let message = complaint.text();
    if succeeded {
        let kinds = || complaint.details().iter().map(|detail| detail["type"].as_str());
        let broke_down = ["Something went wrong", "in time", "imeout", "imed out"];
        return if kinds().flatten().any(|kind| kind.starts_with("RATE_LIMIT")) || too_fast(&message)
        {
            Err(Limit::of(&reply, message))
        } else if kinds().any(|kind| match kind {
            Some(kind) => matches!(kind, "INTERNAL" | "SERVICE_UNAVAILABLE"),
            None => broke_down.iter().any(|sign| message.contains(sign)),
        }) {
            Err(request.lost(&message))
        } else {
            Ok(reply)
        };
    }
    let message = if message.is_empty() { format!("status {}", reply.status) } else { message };
    let out_of_quota = number(&reply, "x-ratelimit-remaining") == Some(0);
    let told_to_wait = out_of_quota || reply.header("retry-after").is_some();
    Err(Setback::Final(match reply.status {
        429 => return Err(Limit::of(&reply, message)),
        403 if told_to_wait => return Err(Limit::of(&reply, message)),
        403 | 422 if too_fast(&message) => return Err(Limit::of(&reply, message)),
        401 => Error::Unauthorized { message },
        403 => Error::Forbidden { message, needs: Vec::new() },
        404 if message == "Not Found" => Error::NotFound { message: request.label() },
        404 => Error::NotFound { message: format!("{} ({message})", request.label()) },
        410 if message.contains("deleted") => Error::NotFound { message },
        405 | 409 | 412 => Error::Conflict { message },
        410 | 415 | 451 | 501 => Error::Unsupported { message },
        400..=407 | 411..=499 => Error::Invalid { message },
        status => return Err(request.lost(&format!("{status} {}", complaint.text()))),
    }))
}

fn too_fast(message: &str) -> bool {
    let signs =
        ["secondary rate limit", "rate limit exceeded", "abuse detection", "submitted too quickly"];
    let message = message.to_ascii_lowercase();
    signs.iter().any(|sign| message.contains(sign))
}

/// The error that a GraphQL reply's `errors` amount to.
pub(super) fn graphql_error(complaint: &Complaint) -> Option<Error> {
    let (first, message) = (complaint.details().first()?, complaint.text());
    Some(match first["type"].as_str() {
        Some("NOT_FOUND") => Error::NotFound { message },
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => {
            Error::Forbidden { message, needs: Vec::new() }
        }
        Some("STALE_DATA") => Error::Conflict { message },
        _ if ["doesn't exist on type", "doesn't accept argument", "isn't a defined input type"]
            .iter()
            .any(|sign| message.contains(sign)) =>
        {
            Error::Unsupported { message }
        }
        _ => Error::Invalid { message },
    })
}
