//! What all the agents of one run share: the budget, the observer, the cleaner and cancellation.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::{Budget, Call, Spent, Todo, ToolResult, Usage};

/// Called with the name of an agent and its news. It runs inside the loop, so it must not block.
pub type Observer = Arc<dyn Fn(&str, Event<'_>) + Send + Sync>;

/// Makes text fit for the model to read.
pub type Cleaner = Arc<dyn Fn(String) -> String + Send + Sync>;

/// The surroundings of a run. The default has no limits, observer or cleaning.
#[derive(Clone)]
pub struct RunContext {
    /// The account that every agent draws on.
    pub budget: Budget,
    /// Hears of everything that happens.
    pub observer: Observer,
    /// Applied once to the system prompt, and to tasks and results as they enter the history.
    pub clean: Cleaner,
    /// Ends the run, interrupting work in flight.
    pub cancel: CancellationToken,
}

impl Default for RunContext {
    fn default() -> Self {
        Self {
            budget: Budget::default(),
            observer: Arc::new(|_, _| {}),
            clean: Arc::new(|text| text),
            cancel: CancellationToken::new(),
        }
    }
}

/// Something an agent did. Streamed text and a call's input are the model's own, and not cleaned.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// The next piece of a reply. A [`Event::Retry`] voids the pieces before it.
    Text(&'a str),
    /// The whole text of a reply, cleaned.
    Said(&'a str),
    /// A request is about to be sent.
    Asking,
    /// A request was billed.
    Usage {
        /// The model that served it.
        model: &'a str,
        /// What it used.
        usage: Usage,
        /// The run's totals, this included.
        spent: Spent,
    },
    /// A call is about to run.
    ToolStart(&'a Call),
    /// A call has its result. One that is interrupted or waits for approval has none.
    ToolEnd {
        /// The call.
        call: &'a Call,
        /// What the model is told.
        result: &'a ToolResult,
        /// How long it ran.
        elapsed: Duration,
    },
    /// The plan changed.
    Plan(&'a [Todo]),
    /// A request failed and will be sent again.
    Retry {
        /// What went wrong.
        reason: &'a str,
        /// The pause before the next attempt.
        wait: Duration,
    },
    /// Something the user should know.
    Warning(&'a str),
}
