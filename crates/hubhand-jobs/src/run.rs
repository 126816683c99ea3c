//! One run: its settings, its surroundings, the one budget that it draws on, and its live record.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use hubhand_agent::{
    Agent, Budget, CallStatus, CancellationToken, Conversation, Event, Limits, MAIN_AGENT, Model,
    Observer, Outcome, Prompt, RunContext,
};
use hubhand_models::{ModelChoice, Provider, ProviderOptions, Providers};
use hubhand_text::Secrets;
use hubhand_workspace::Confirm;
use secrecy::ExposeSecret;
use tokio::sync::watch;

use crate::error::{Result, misconfigured};
use crate::record::{Activity, Turn};
use crate::{Environment, Record, Settings, secrets_in};

/// What a run needs from the program that starts it.
#[derive(Clone)]
pub struct Host {
    pub environment: Environment,
    /// A program that calls `hubhand_sandbox::enter_helper_if_asked` first in `main`, such as `hubhand` itself.
    pub helper: PathBuf,
    /// The filter on every way out.
    pub secrets: Secrets,
    /// Ends the run early. What is done by then is kept.
    pub cancel: CancellationToken,
    /// Hears of everything that the agents do.
    pub observer: Observer,
    /// Asks a person about each command, where no sandbox can be had. Without it such a run stops.
    pub confirm_command: Option<Confirm>,
}

impl Host {
    /// Surroundings with nobody watching or asked.
    pub fn new(environment: Environment, helper: PathBuf) -> Self {
        let secrets = secrets_in(&environment);
        Self {
            environment,
            helper,
            secrets,
            cancel: CancellationToken::new(),
            observer: Arc::new(|_, _| {}),
            confirm_command: None,
        }
    }
}

/// A run in progress. Clones share it.
#[derive(Clone)]
pub struct Run {
    pub settings: Arc<Settings>,
    pub host: Arc<Host>,
    providers: Arc<Providers>,
    limits: Limits,
    budget: Budget,
    record: watch::Sender<Record>,
    began: Instant,
    /// When each agent's request began, in milliseconds since the run did.
    asked_at: Arc<Mutex<HashMap<String, u64>>>,
}

impl Run {
    /// The name under which an observer hears of the program's own long steps.
    pub const PROGRAM: &str = "hubhand";

    /// Starts a run's record and budget. Nothing is sent yet.
    pub fn new(settings: Settings, host: Host) -> Self {
        let options = ProviderOptions {
            api_key: settings.provider_api_key.clone(),
            base_url: settings.base_url.clone(),
            reasoning_effort: settings.reasoning_effort,
            price: settings.model_price,
            fallback: settings.fallback_model.clone(),
            env: host.environment.clone(),
            ..ProviderOptions::default()
        };
        for secret in [
            &settings.provider_api_key,
            &settings.github_token,
            &settings.app_private_key,
            &settings.ci_trigger_token,
        ]
        .into_iter()
        .flatten()
        {
            host.secrets.add(secret.expose_secret());
        }
        settings
            .mcp_config
            .iter()
            .flat_map(|config| config.secrets())
            .for_each(|secret| host.secrets.add(&secret));
        Self {
            providers: Arc::new(Providers::new(&settings.model, options)),
            limits: limits(&settings),
            budget: Budget::new(limits(&settings)),
            record: watch::Sender::new(Record::new(&settings.model.to_string())),
            began: Instant::now(),
            asked_at: Arc::default(),
            settings: Arc::new(settings),
            host: Arc::new(host),
        }
    }

    /// The same run with less money, for use before any model has been called.
    pub(crate) fn capped_at(&self, usd: f64) -> Self {
        let limits = self.limits;
        let max_cost_usd = Some(limits.max_cost_usd.map_or(usd, |own| own.min(usd)));
        let limits = Limits { max_cost_usd, ..limits };
        Self { limits, budget: Budget::new(limits), ..self.clone() }
    }

    /// A fresh run in the time that this one has left, unless that is little. The job's timeout and a token that
    /// cannot be renewed do not start again.
    pub(crate) fn another(&self) -> Option<Self> {
        let mut settings = Settings::clone(&self.settings);
        if let Some(minutes) = &mut settings.max_runtime_minutes {
            let left = *minutes - self.began.elapsed().as_secs_f64() / 60.0;
            *minutes = Some(left).filter(|left| *left > *minutes / 5.0)?;
        }
        Some(Self::new(settings, Host::clone(&self.host)))
    }

    /// The chosen model, or the main one. A missing key is found here, before any request.
    pub fn model(&self, choice: Option<&ModelChoice>) -> Result<Arc<dyn Model>> {
        let model = self
            .providers
            .connect(choice.unwrap_or(&self.settings.model))
            .map_err(misconfigured)?;
        let named = [
            Some(&self.settings.model),
            self.settings.fallback_model.as_ref(),
            self.settings.triage_model.as_ref(),
        ];
        let mut all = named
            .into_iter()
            .chain(self.settings.subagents.iter().map(|specialist| specialist.model.as_ref()))
            .flatten();
        if self.settings.base_url.is_some()
            && !all.any(|choice| choice.provider == Provider::Compatible)
        {
            return Err(misconfigured(
                "`base_url` serves only `openai-compatible` models. Write the model as `openai-compatible:NAME`, or remove it.",
            ));
        }
        self.providers.secrets().iter().for_each(|secret| self.host.secrets.add(secret));
        Ok(model)
    }

    /// Changes the record, and tells whoever shows it.
    pub fn update(&self, change: impl FnOnce(&mut Record)) {
        self.record.send_modify(change);
    }

    /// Adds something that the reader of the report should know.
    pub fn note(&self, note: impl Into<String>) {
        let note = note.into();
        let mut is_new = false;
        self.update(|record| {
            is_new = !record.notes.contains(&note);
            record.note(&note);
        });
        if is_new {
            (self.host.observer)(MAIN_AGENT, Event::Warning(&note));
        }
    }

    /// The account that every model call of the run is charged to.
    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    /// What is left of `max_runtime_minutes`, if that is set.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        Some(self.limits.max_runtime?.saturating_sub(self.began.elapsed()))
    }

    /// The record as it stands.
    pub fn record(&self) -> Record {
        self.record.borrow().clone()
    }

    pub(crate) fn watch(&self) -> watch::Receiver<Record> {
        self.record.subscribe()
    }

    /// The surroundings for any agent of this run, whose doings then reach the record.
    pub fn context(&self) -> RunContext {
        let (run, secrets) = (self.clone(), self.host.secrets.clone());
        RunContext {
            budget: self.budget.clone(),
            observer: Arc::new(move |agent, event| run.observe(agent, event)),
            clean: Arc::new(move |text| secrets.redact_known(&text).into_owned()),
            cancel: self.host.cancel.clone(),
        }
    }

    /// Runs the main agent, and records its answer and how it ended.
    pub async fn converse(
        &self,
        agent: &Agent,
        conversation: &mut Conversation,
        prompt: Prompt,
    ) -> Outcome {
        self.update(|record| record.plan.clone_from(&conversation.plan));
        let outcome = agent.run(&self.context(), conversation, prompt).await;
        self.update(|record| {
            record.summary =
                Some(outcome.answer.clone()).filter(|answer| !answer.trim().is_empty());
            record.set_ending(&outcome.ending);
            if self.limits.max_cost_usd != self.settings.max_cost_usd
                && let Some(detail) = &mut record.stop_detail
            {
                *detail = detail.replace("`max_cost_usd`", "`max_thread_cost_usd`");
            }
        });
        outcome
    }

    /// Does `work`, unless the run is cancelled first.
    pub(crate) async fn unless_cancelled<T>(
        &self,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.host.cancel.run_until_cancelled(work).await.unwrap_or_else(|| {
            self.update(|record| record.set_ending(&hubhand_agent::Ending::Cancelled));
            Err(crate::error::failed("Nothing had been changed yet."))
        })
    }

    /// Does a long step of the program's own, which then shows beside the agent's tool calls.
    pub(crate) async fn step<T>(
        &self,
        name: &str,
        subject: &str,
        work: impl Future<Output = T>,
    ) -> T {
        let id = uuid::Uuid::new_v4().simple().to_string();
        let note = |kind: &str, subject| {
            let (kind, name, id) = (kind.to_owned(), name.to_owned(), id.clone());
            let activity = Activity {
                kind,
                name,
                id,
                subject,
                at_ms: self.elapsed_ms(),
                ..Activity::default()
            };
            self.update(|record| record.activities.push(activity));
        };
        (self.host.observer)(Self::PROGRAM, Event::Said(&format!("{name} {subject}")));
        note("tool_call", Some(subject.to_owned()));
        let done = work.await;
        note("tool_result", None);
        done
    }

    fn elapsed_ms(&self) -> u64 {
        u64::try_from(self.began.elapsed().as_millis()).unwrap_or(u64::MAX)
    }

    fn observe(&self, agent: &str, event: Event<'_>) {
        (self.host.observer)(agent, event);
        let at_ms = self.elapsed_ms();
        let activity = |kind: &str, call: &hubhand_agent::Call, problem: Option<&str>| Activity {
            kind: kind.to_owned(),
            name: hubhand_text::shorten(&call.name, 80).into_owned(),
            namespace: if agent == MAIN_AGENT { Vec::new() } else { vec![agent.to_owned()] },
            id: call.id.clone(),
            at_ms,
            problem: problem.map(str::to_owned),
            ..Activity::default()
        };
        let asked = || self.asked_at.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Asking => drop(asked().insert(agent.to_owned(), at_ms)),
            Event::Usage { model, usage, spent } => self.update(|record| {
                let asked_at = asked().insert(agent.to_owned(), at_ms);
                record.set_spent(spent);
                record.turns.push(Turn {
                    agent: agent.to_owned(),
                    model: model.to_owned(),
                    at_ms,
                    took_ms: at_ms.saturating_sub(asked_at.unwrap_or(at_ms)),
                    tokens: usage.into(),
                    cost_usd: usage.cost_usd,
                });
            }),
            Event::ToolStart(call) => {
                let subject = Some(Activity::subject_of(call, &self.host.secrets));
                let started = Activity { subject, ..activity("tool_call", call, None) };
                self.update(|record| record.activities.push(started));
            }
            Event::ToolEnd { call, result, .. } => {
                let problem = match result.status {
                    CallStatus::Done => None,
                    CallStatus::Denied => Some(Activity::DENIED),
                    _ => Some("failed"),
                };
                let output = self.settings.record_tool_output.then(|| result.text.clone());
                let ended = Activity { output, ..activity("tool_result", call, problem) };
                self.update(|record| record.activities.push(ended));
            }
            Event::Plan(plan) => self.update(|record| record.plan = plan.to_vec()),
            Event::Warning(warning) => self.update(|record| record.note(warning)),
            Event::Text(_) | Event::Said(_) | Event::Retry { .. } => {}
        }
    }
}

fn limits(settings: &Settings) -> Limits {
    Limits {
        max_cost_usd: settings.max_cost_usd,
        max_total_tokens: settings.max_total_tokens,
        max_runtime: settings
            .max_runtime_minutes
            .map(|minutes| Duration::from_secs_f64(minutes.min(1e6) * 60.0)),
        max_turns: Some(settings.recursion_limit),
        max_repeated_calls: Some(settings.max_repeated_tool_calls),
    }
}
