//! One account for a whole run: every agent and every retry draws on it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::{Ending, Usage};

/// The share of a limit that is kept for finishing up.
const RESERVE: f64 = 0.2;

/// Where a run must stop. `None` is no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    /// Known cost, in US dollars.
    pub max_cost_usd: Option<f64>,
    /// Input and output tokens together.
    pub max_total_tokens: Option<u64>,
    /// Time since the first agent started. It interrupts work in flight.
    pub max_runtime: Option<Duration>,
    /// Model turns.
    pub max_turns: Option<u32>,
    /// An agent has stalled when it makes one call this often with no new change in between.
    pub max_repeated_calls: Option<u32>,
}

/// The totals so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    /// Model turns.
    pub turns: u32,
    /// Prompt tokens, cached or not.
    pub input_tokens: u64,
    /// The prompt tokens that were read from a cache.
    pub cache_read_tokens: u64,
    /// The prompt tokens that were written to a cache.
    pub cache_write_tokens: u64,
    /// Reply tokens, reasoning included.
    pub output_tokens: u64,
    /// The cost of the requests that could be priced.
    pub known_cost_usd: f64,
    /// How many requests could not be priced.
    pub unpriced_requests: u32,
}

impl Spent {
    /// The whole cost, or `None` if any part of it is unknown.
    pub fn cost_usd(&self) -> Option<f64> {
        (self.unpriced_requests == 0).then_some(self.known_cost_usd)
    }

    /// Input and output tokens together.
    pub fn total_tokens(&self) -> u64 {
        self.input_tokens.saturating_add(self.output_tokens)
    }
}

/// Limits and what has been spent against them. Clones share one account.
#[derive(Clone, Debug, Default)]
pub struct Budget(Arc<Account>);

#[derive(Debug, Default)]
struct Account {
    limits: Limits,
    started: OnceLock<Instant>,
    ledger: Mutex<Ledger>,
}

#[derive(Debug, Default)]
struct Ledger {
    spent: Spent,
    last: Usage,
    told_unpriced: bool,
}

/// One limit, in its own unit.
struct Gauge {
    name: &'static str,
    ending: Ending,
    used: f64,
    /// What one more turn is likely to take.
    step: f64,
    limit: Option<f64>,
}

impl Budget {
    /// A fresh account. Its clock starts with the first agent.
    pub fn new(limits: Limits) -> Self {
        Self(Arc::new(Account { limits, ..Account::default() }))
    }

    /// The totals so far.
    pub fn spent(&self) -> Spent {
        self.ledger().spent
    }

    /// Adds one attempt's usage, and returns the new totals.
    pub fn charge(&self, usage: Usage) -> Spent {
        let mut ledger = self.ledger();
        ledger.last = usage;
        let spent = &mut ledger.spent;
        for (total, more) in [
            (&mut spent.input_tokens, usage.input_tokens),
            (&mut spent.cache_read_tokens, usage.cache_read_tokens),
            (&mut spent.cache_write_tokens, usage.cache_write_tokens),
            (&mut spent.output_tokens, usage.output_tokens),
        ] {
            *total = total.saturating_add(more);
        }
        match usage.cost_usd {
            Some(cost) => spent.known_cost_usd += cost,
            None => spent.unpriced_requests += 1,
        }
        *spent
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    /// Takes one turn, unless a limit has been reached.
    pub(crate) fn begin_turn(&self) -> Result<(), Ending> {
        let mut ledger = self.ledger();
        let mut gauges = self.gauges(&ledger).into_iter();
        if let Some(full) = gauges.find(|it| it.limit.is_some_and(|limit| it.used >= limit)) {
            return Err(full.ending);
        }
        ledger.spent.turns += 1;
        Ok(())
    }

    /// The name of a limit that is close enough for the model to start finishing.
    pub fn nearly_spent(&self) -> Option<&'static str> {
        let near = |it: &Gauge, limit: f64| it.used + (limit * RESERVE).max(2.0 * it.step) >= limit;
        let mut gauges = self.gauges(&self.ledger()).into_iter();
        gauges.find(|it| it.limit.is_some_and(|limit| near(it, limit))).map(|it| it.name)
    }

    /// True once, when there is a cost limit that the caller has found it cannot hold.
    pub(crate) fn should_report_unpriced(&self) -> bool {
        self.limits().max_cost_usd.is_some()
            && !std::mem::replace(&mut self.ledger().told_unpriced, true)
    }

    /// Completes when the time is up, and never if there is no time limit.
    pub(crate) async fn out_of_time(&self) {
        let started = self.started();
        match self.limits().max_runtime.and_then(|limit| started.checked_add(limit)) {
            Some(deadline) => tokio::time::sleep_until(deadline).await,
            None => std::future::pending().await,
        }
    }

    /// In the order that decides which ending a run gets when it reaches several at once.
    fn gauges(&self, Ledger { spent, last, .. }: &Ledger) -> [Gauge; 4] {
        let limits = self.limits();
        [
            Gauge {
                name: "cost",
                ending: Ending::CostLimit,
                used: spent.known_cost_usd,
                step: last.cost_usd.unwrap_or(0.0),
                limit: limits.max_cost_usd,
            },
            Gauge {
                name: "token",
                ending: Ending::TokenLimit,
                used: spent.total_tokens() as f64,
                step: last.input_tokens as f64 + last.output_tokens as f64,
                limit: limits.max_total_tokens.map(|limit| limit as f64),
            },
            Gauge {
                name: "time",
                ending: Ending::TimeLimit,
                used: self.started().elapsed().as_secs_f64(),
                step: 0.0,
                limit: limits.max_runtime.map(|limit| limit.as_secs_f64()),
            },
            Gauge {
                name: "turn",
                ending: Ending::TurnLimit,
                used: spent.turns.into(),
                step: 0.5,
                limit: limits.max_turns.map(f64::from),
            },
        ]
    }

    fn started(&self) -> Instant {
        *self.0.started.get_or_init(Instant::now)
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.0.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
