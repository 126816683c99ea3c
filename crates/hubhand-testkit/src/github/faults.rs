//! Faults and callbacks that a test attaches to requests.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::server::Shared;
use super::wire::{Body, Refusal, Reply, Request, fits};

type Callback = Arc<dyn Fn() + Send + Sync>;
type Answer = Arc<dyn Fn() -> Reply + Send + Sync>;

#[derive(Clone)]
pub enum Effect {
    Before(Callback),
    After(Callback),
    /// The request is not carried out.
    Instead(Answer),
    /// The request is carried out and its reply is lost.
    Afterwards(Answer),
}

struct Filter {
    pattern: String,
    writes_only: bool,
    text: Option<String>,
    skip: usize,
    remaining: usize,
}

pub struct Fault {
    filter: Filter,
    effect: Effect,
}

impl Fault {
    /// Counts the request, and gives the effect if it is due.
    pub fn meet(&mut self, request: &Request, write: Option<&str>) -> Option<Effect> {
        let filter = &mut self.filter;
        let named = fits(&filter.pattern, &format!("{} {}", request.method, request.path))
            || write.is_some_and(|write| fits(&filter.pattern, write));
        let holds = |text: &String| String::from_utf8_lossy(&request.bytes).contains(text);
        if !named || (filter.writes_only && write.is_none()) || !filter.text.iter().all(holds) {
            return None;
        }
        if filter.skip > 0 {
            filter.skip -= 1;
            return None;
        }
        filter.remaining = filter.remaining.checked_sub(1)?;
        Some(self.effect.clone())
    }
}

/// A choice of requests that awaits its effect. It holds for one request unless told otherwise.
#[must_use = "choose an effect, such as `fail`"]
pub struct When<'a> {
    shared: &'a Shared,
    filter: Filter,
}

impl<'a> When<'a> {
    pub(super) fn new(shared: &'a Shared, pattern: &str, writes_only: bool) -> Self {
        let filter =
            Filter { pattern: pattern.into(), writes_only, text: None, skip: 0, remaining: 1 };
        Self { shared, filter }
    }

    /// Only requests whose body holds this text.
    pub fn containing(mut self, text: &str) -> Self {
        self.filter.text = Some(text.into());
        self
    }

    /// Begins at the `n`th such request from now, counting from 1.
    pub fn nth(mut self, n: usize) -> Self {
        self.filter.skip = n - 1;
        self
    }

    /// Holds for this many requests.
    pub fn times(mut self, count: usize) -> Self {
        self.filter.remaining = count;
        self
    }

    /// Holds from now on.
    pub fn always(self) -> Self {
        self.times(usize::MAX)
    }

    /// Answers with this status and does nothing.
    pub fn fail(self, status: u16) {
        self.add(Effect::Instead(Arc::new(move || failure(status))));
    }

    /// Answers with exactly this and does nothing.
    pub fn reply(self, status: u16, headers: &[(&str, &str)], body: Value) {
        let headers: Vec<_> =
            headers.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        self.add(Effect::Instead(Arc::new(move || {
            let reply = Reply::json(status, body.clone());
            headers.iter().fold(reply, |reply, (name, value)| reply.with(name, value))
        })));
    }

    /// Refuses as the secondary rate limit does: 403 with quota left, and perhaps `Retry-After`.
    pub fn secondary_limit(self, retry_after_seconds: Option<u64>) {
        const MESSAGE: &str = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.";
        self.add(Effect::Instead(Arc::new(move || {
            let reply = Reply::from(Refusal::new(403, MESSAGE));
            match retry_after_seconds {
                Some(seconds) => reply.with("retry-after", &seconds.to_string()),
                None => reply,
            }
        })));
    }

    /// Carries the request out, then answers with this status.
    pub fn store_then_fail(self, status: u16) {
        self.add(Effect::Afterwards(Arc::new(move || failure(status))));
    }

    /// Carries the request out, then closes the connection.
    pub fn store_then_hang_up(self) {
        self.add(Effect::Afterwards(Arc::new(|| Reply {
            body: Body::Broken,
            ..Reply::empty(200)
        })));
    }

    /// Waits before carrying the request out. Other requests go on meanwhile.
    pub fn delay(self, by: Duration) {
        self.before(move || std::thread::sleep(by));
    }

    /// Calls back before the request is carried out.
    pub fn before(self, callback: impl Fn() + Send + Sync + 'static) {
        self.add(Effect::Before(Arc::new(callback)));
    }

    /// Calls back after the request is carried out and before the client has its reply.
    pub fn after(self, callback: impl Fn() + Send + Sync + 'static) {
        self.add(Effect::After(Arc::new(callback)));
    }

    fn add(self, effect: Effect) {
        self.shared.faults().push(Fault { filter: self.filter, effect });
    }
}

fn failure(status: u16) -> Reply {
    let known =
        axum::http::StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
    Refusal::new(status, known.unwrap_or("Server Error")).into()
}
