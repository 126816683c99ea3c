//! The only code that knows rig, which writes each format's requests and reads its streams.
//!
//! URLs, credentials, HTTP and the meaning of errors stay with us. rig never sees a key.
#![expect(clippy::result_large_err, reason = "rig's traits fix the error type")]

#[cfg(feature = "bedrock")]
mod bedrock;
mod catalog;
mod history;
mod repair;
mod transport;

use std::sync::{Arc, OnceLock};

use futures::StreamExt;
use hubhand_agent::{Completion, Progress, Report, Request, Usage};
use reqwest::header::HeaderMap;
use rig_core::completion::{CompletionRequest, Effort, Reasoning};
use rig_core::providers::anthropic::wire::{AnthropicConfig, Messages, ToolInputStreaming};
use rig_core::providers::gemini::{GeminiConfig, completion::GenerateContent};
use rig_core::providers::openai::responses_api::wire::Responses;
use rig_core::providers::openai::wire::{BodyRewrite, Dialect, OPENROUTER, OpenAIConfig};
use rig_core::streaming::{CompletionStream, Item, StreamEvent};
use rig_core::{Model, ProviderError, http_client};
use serde_json::json;

pub(crate) use self::catalog::{context_window, max_tokens, nearest_model};
use self::transport::EventStream;
use crate::endpoint::Format;
use crate::failure::Failure;
use crate::http::Connection;
use crate::tools::Offer;
use crate::tuning::{Thinking, Tuning};
use crate::{Patience, ReasoningEffort};

/// One request, sent once.
pub(crate) struct Attempt<'a> {
    pub id: &'a str,
    pub connection: &'a Arc<Connection>,
    pub request: Request<'a>,
    pub offer: &'a Offer<'a>,
    pub tuning: Tuning,
    pub patience: Patience,
}

pub(crate) enum Setback {
    /// The model is known not to take the reasoning effort in this form. Nothing was sent.
    Effort(String),
    /// With the usage that the provider had reported by then.
    Failed(Failure, Option<Usage>),
}

impl Attempt<'_> {
    pub async fn run(&self, report: Report<'_>) -> Result<(Completion, Option<Usage>), Setback> {
        let early_usage = Arc::new(OnceLock::new());
        let setback = |error| match error {
            ProviderError::UnsupportedOption(option) if self.tuning.thinking.is_some() => {
                Setback::Effort(option.reason)
            }
            error => Setback::Failed(failure_of(error), early_usage.get().copied()),
        };
        let mut stream = self.open(early_usage.clone()).map_err(setback)?;
        let mut limit = self.patience.thinking;
        while let Some(event) = tokio::time::timeout(limit, next_event(&mut stream))
            .await
            .map_err(|_| setback(carry(Failure::Silent(limit))))?
            .map_err(setback)?
        {
            limit = match event {
                StreamEvent::Text { text, .. } => {
                    report(Progress::Text(&text));
                    self.patience.silence
                }
                StreamEvent::Arguments { .. } => self.patience.silence,
                // Between parts, and within reasoning, a model can think unseen.
                _ => self.patience.thinking,
            };
        }
        let response = stream.finish().await.map_err(setback)?;
        let usage = history::usage(&response);
        match history::completion(response, self.id, self.offer, usage) {
            Ok(completion) => Ok((completion, usage)),
            Err(failure) => Err(Setback::Failed(failure, usage)),
        }
    }

    fn open(&self, early_usage: Arc<OnceLock<Usage>>) -> Result<CompletionStream, ProviderError> {
        let Tuning { thinking, cache_marks, stream_usage, .. } = self.tuning;
        let (format, model) = (self.connection.endpoint.format, &self.connection.endpoint.model);
        let request = history::request(self)?.max_tokens(self.tuning.max_tokens);
        let transport = EventStream { connection: self.connection.clone(), early_usage };
        // rig maps the effort only for models in its catalogue, and these formats have one spelling.
        let level = match thinking {
            Some(Thinking::Level(level)) => Some(level.name()),
            _ => None,
        };
        let extra =
            |request: CompletionRequest, field: &str, value: Option<serde_json::Value>| match value
            {
                Some(value) => request.additional_params(json!({field: value})),
                None => request,
            };
        let effort = level.map(|level| json!({"effort": level}));
        match format {
            Format::Responses => {
                let request =
                    extra(request, "reasoning", effort).additional_params(json!({"store": false}));
                Model::new(Responses::new(OpenAIConfig::new(""), model), transport).stream(request)
            }
            Format::OpenRouter => {
                let marked = cache_marks && model.starts_with("anthropic/");
                let request =
                    extra(request, "cache_control", marked.then(|| json!({"type": "ephemeral"})));
                let wire = OpenAIConfig::with_key(&OPENROUTER, "").chat(model);
                Model::new(wire, transport).stream(extra(request, "reasoning", effort))
            }
            Format::Chat => {
                let mut dialect = Dialect::gateway("openai-compatible", "http://localhost", "");
                dialect.quirks.stream_include_usage = stream_usage;
                dialect.quirks.done_without_finish_reason = true;
                // This rewrite only sends plain text as a string, which every server reads.
                dialect.quirks.rewrite = BodyRewrite::Perplexity;
                let wire = OpenAIConfig::with_key(&dialect, "").chat(model);
                Model::new(wire, transport).stream(extra(
                    request,
                    "reasoning_effort",
                    level.map(Into::into),
                ))
            }
            Format::Gemini => {
                let wire = GenerateContent::new(GeminiConfig::new(""), model);
                Model::new(wire, transport).stream(with_thinking(request, thinking))
            }
            Format::Messages => {
                Model::new(self.messages(), transport).stream(with_thinking(request, thinking))
            }
            #[cfg(feature = "vertex")]
            Format::VertexMessages => {
                Model::new(self.messages(), transport).stream(with_thinking(request, thinking))
            }
            #[cfg(feature = "bedrock")]
            Format::Converse => bedrock::open(self, with_thinking(request, thinking)),
        }
    }

    fn messages(&self) -> Messages {
        Messages {
            provider: AnthropicConfig::new(""),
            model: self.connection.endpoint.model.clone(),
            default_max_tokens: None,
            prompt_caching: self.tuning.cache_marks,
            static_prefix_cache_ttl: None,
            strict_tools: false,
            // A long file then arrives as it is written, and does not look like silence.
            tool_input_streaming: ToolInputStreaming::BetaHeader,
        }
    }
}

/// Skips whatever is not progress, such as keep-alives.
async fn next_event(stream: &mut CompletionStream) -> Result<Option<StreamEvent>, ProviderError> {
    while let Some(item) = stream.next().await {
        if let Item::Event(event) = item? {
            return Ok(Some(event));
        }
    }
    Ok(None)
}

fn with_thinking(request: CompletionRequest, thinking: Option<Thinking>) -> CompletionRequest {
    match thinking {
        None => request,
        Some(Thinking::Budget(tokens)) => request.reasoning(Reasoning::Budget { tokens }),
        Some(Thinking::Level(level)) => request.reasoning(match level {
            ReasoningEffort::Minimal => Effort::Minimal,
            ReasoningEffort::Low => Effort::Low,
            ReasoningEffort::Medium => Effort::Medium,
            ReasoningEffort::High => Effort::High,
            ReasoningEffort::XHigh => Effort::XHigh,
            ReasoningEffort::Max => Effort::Max,
        }),
    }
}

/// Takes one of our failures through rig, for [`failure_of`] to unwrap.
fn carry(failure: impl Into<Failure>) -> ProviderError {
    ProviderError::Http(Arc::new(http_client::Error::instance(failure.into())))
}

fn failure_of(error: ProviderError) -> Failure {
    if let ProviderError::Http(inner) = &error
        && let http_client::Error::Instance(inner) = &**inner
        && let Some(failure) = inner.downcast_ref::<Failure>()
    {
        return failure.clone();
    }
    match (&error, error.provider_response()) {
        (_, Some(reply)) if reply.refusal => Failure::Filtered(reply.body.clone()),
        (_, Some(reply)) if reply.code.as_deref() == Some("ValidationException") => {
            Failure::from_reply(Some(400), &HeaderMap::new(), &reply.body)
        }
        (_, Some(reply)) => Failure::from_reply(None, &HeaderMap::new(), &reply.body),
        (ProviderError::Truncated, _) => Failure::Passing("the reply was cut off".into(), None),
        (
            ProviderError::Request(_) | ProviderError::Url(_) | ProviderError::UnsupportedOption(_),
            _,
        ) => Failure::Unusable(error.to_string()),
        _ => Failure::Passing(format!("the reply could not be read: {error}"), None),
    }
}
