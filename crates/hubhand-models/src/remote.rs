//! A model behind HTTP: attempts, retries, and what to tell the user when they run out.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use backon::{BackoffBuilder, ExponentialBuilder};
use hubhand_agent::{
    Completion, Content, Message, Model, ModelError, Progress, Reply, Report, Request, Stop, Usage,
};

use crate::endpoint::Endpoint;
use crate::failure::Failure;
use crate::http::Connection;
use crate::price::Pricing;
use crate::tools::Offer;
use crate::tuning::Tuning;
use crate::wire::{self, Attempt, Setback};
use crate::{ModelChoice, Patience, Provider, ReasoningEffort};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A provider that asks for a longer wait than this is as good as down.
const LONGEST_NAMED_WAIT: Duration = Duration::from_mins(5);
/// For a server that has never answered, which is more likely a wrong URL than an outage, and for
/// silence, where each attempt takes minutes.
const FEW_RETRIES: usize = 2;

pub(crate) struct Remote {
    id: String,
    provider: Provider,
    connection: Arc<Connection>,
    pricing: Pricing,
    patience: Patience,
    effort: Option<ReasoningEffort>,
    tuning: OnceLock<Mutex<Tuning>>,
    has_answered: AtomicBool,
    warnings: Mutex<HashSet<String>>,
}

impl Remote {
    pub fn new(
        choice: &ModelChoice,
        endpoint: Endpoint,
        pricing: Pricing,
        effort: Option<ReasoningEffort>,
        patience: Patience,
    ) -> Self {
        let connection = Arc::new(Connection::new(endpoint));
        let (provider, early) = (choice.provider, connection.clone());
        // The catalogue and the root certificates load while the caller prepares its first request.
        // If no thread can be had, that request loads them.
        let _ = std::thread::Builder::new().spawn(move || {
            wire::context_window(provider, &early.endpoint.model);
            early.client();
        });
        Self {
            id: choice.to_string(),
            provider,
            connection,
            pricing,
            patience,
            effort,
            tuning: OnceLock::new(),
            has_answered: AtomicBool::new(false),
            warnings: Mutex::default(),
        }
    }

    /// What earlier requests have shown this model to accept.
    fn tuning(&self) -> MutexGuard<'_, Tuning> {
        let fresh = || Tuning::new(wire::max_tokens(&self.connection.endpoint), self.effort).into();
        self.tuning.get_or_init(fresh).lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn warn_once(&self, report: Report<'_>, warning: &str) {
        let warning = format!("{}: {warning}.", self.id);
        let mut given = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if given.insert(warning.clone()) {
            report(Progress::Warning(&warning));
        }
    }

    fn bill(&self, report: Report<'_>, usage: Option<Usage>) {
        let priced = usage.map(|usage| Usage { cost_usd: self.pricing.cost(&usage), ..usage });
        report(Progress::Billed { model: &self.id, usage: priced.unwrap_or_default() });
    }

    /// The pause before the next attempt, if `failure` deserves one.
    fn pause(
        &self,
        failure: &Failure,
        retries: usize,
        usual: Option<Duration>,
    ) -> Option<Duration> {
        let early = retries < FEW_RETRIES;
        match failure {
            Failure::Passing(_, Some(named)) => {
                usual.and(Some(*named)).filter(|it| *it <= LONGEST_NAMED_WAIT)
            }
            Failure::Passing(_, None) => usual,
            Failure::Unreachable(_) => {
                usual.filter(|_| early || self.has_answered.load(Ordering::Relaxed))
            }
            Failure::Silent(_) => usual.filter(|_| early),
            _ => None,
        }
    }

    fn give_up(&self, failure: Failure, retries: usize) -> Result<Completion, ModelError> {
        let (id, endpoint) = (&self.id, &self.connection.endpoint);
        let server = endpoint.url.origin().ascii_serialization();
        let rejected = |advice: String| ModelError::Rejected(format!("{id} {advice}"));
        Err(match &failure {
            Failure::Filtered(why) => {
                let stop = Stop::Refused(why.clone());
                return Ok(Completion { reply: Reply::default(), stop, prompt_tokens: None });
            }
            Failure::TooLong(_) => {
                ModelError::Overflow(format!("the prompt is too long for {id} ({failure})"))
            }
            Failure::Unreachable(_) => ModelError::Unavailable(format!(
                "{id} cannot be reached at {server} ({failure}). Check the URL and the network"
            )),
            Failure::Passing(..) | Failure::Silent(_) => ModelError::Unavailable(format!(
                "{id} is unavailable after {retries} retries ({failure})"
            )),
            Failure::Credentials(_) => rejected(format!(
                "has no valid credentials ({failure}). Check {}",
                endpoint.credentials
            )),
            Failure::Spent(_) => rejected(format!(
                "is out of credit ({failure}). Add credit, or raise the account's spending limit"
            )),
            Failure::NotFound(_) => {
                let guess = wire::nearest_model(self.provider, &endpoint.model);
                let guess = guess.map(|it| format!(" Did you mean `{it}`?")).unwrap_or_default();
                rejected(format!(
                    "was not found at {server}{} ({failure}).{guess} Check the model's name and the URL",
                    endpoint.url.path()
                ))
            }
            Failure::Invalid(_) => rejected(format!("refused the request ({failure})")),
            Failure::Unusable(_) => rejected(format!("cannot be used: {failure}")),
        })
    }
}

#[async_trait]
impl Model for Remote {
    fn id(&self) -> &str {
        &self.id
    }

    fn is_priced(&self) -> bool {
        self.pricing.is_known()
    }

    fn context_window(&self) -> Option<u64> {
        wire::context_window(self.provider, &self.connection.endpoint.model)
    }

    async fn reply(
        &self,
        request: Request<'_>,
        report: Report<'_>,
    ) -> Result<Completion, ModelError> {
        let offer = Offer::new(request.tools, self.connection.endpoint.format);
        offer.left_out.iter().for_each(|warning| self.warn_once(report, warning));
        let mut pauses = ExponentialBuilder::new()
            .with_min_delay(self.patience.first_pause)
            .with_max_delay(LONGEST_PAUSE)
            .with_max_times(self.patience.retries)
            .with_jitter()
            .build();
        let (mut tuning, mut retries) = (*self.tuning(), 0);
        loop {
            let (id, connection, patience) = (self.id.as_str(), &self.connection, self.patience);
            let attempt = Attempt { id, connection, request, offer: &offer, tuning, patience };
            let failure = match attempt.run(report).await {
                Ok((completion, usage)) => {
                    self.has_answered.store(true, Ordering::Relaxed);
                    // Reasoning that is issued from here on is sound again.
                    let mut learned = self.tuning();
                    *learned = tuning;
                    learned.replay = true;
                    drop(learned);
                    self.bill(report, usage);
                    return Ok(completion);
                }
                Err(Setback::Effort(why)) => {
                    let change = tuning.next_thinking(!connection.endpoint.format.is_openai());
                    self.warn_once(report, &format!("{why}; {change}"));
                    continue;
                }
                Err(Setback::Failed(failure, usage)) => {
                    if usage.is_some() {
                        self.bill(report, usage);
                    }
                    failure
                }
            };
            if let Failure::Invalid(complaint) = &failure
                && let Some(change) = tuning.adjust(complaint, has_images(request))
            {
                self.warn_once(report, &format!("{complaint}; {change}"));
                continue;
            }
            let Some(wait) = self.pause(&failure, retries, pauses.next()) else {
                return self.give_up(failure, retries);
            };
            report(Progress::Retry { reason: &format!("{}: {failure}", self.id), wait });
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }
}

fn has_images(request: Request<'_>) -> bool {
    request.messages.iter().any(|message| match message {
        Message::User(contents) => contents.iter().any(|it| matches!(it, Content::Image(_))),
        Message::Assistant(_) => false,
    })
}
