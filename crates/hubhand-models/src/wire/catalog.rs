//! What rig's catalogue knows of a model. A model that it does not list still works.

use rig_core::catalog::{Catalog, ModelSpec};
use rig_core::providers::anthropic::completion::claude_spec;
use rig_core::providers::registry::ProviderId;

use crate::Provider;
use crate::endpoint::{Endpoint, Format};
use crate::error::near_miss;

/// Room for a long file and the thinking before it, on a Claude that is newer than the catalogue.
const DEFAULT_MAX_TOKENS: u64 = 32_000;

/// A server of the user's own has whatever window it was started with.
pub(crate) fn context_window(provider: Provider, model: &str) -> Option<u64> {
    let listed = Catalog::builtin().find(section(provider)?, model);
    listed.or_else(|| claude_spec(model))?.context_window.map(u64::from)
}

/// The output limit to ask for, where a format requires one or its default is too low.
pub(crate) fn max_tokens(endpoint: &Endpoint) -> Option<u64> {
    let needed = match endpoint.format {
        Format::Messages => true,
        Format::Responses | Format::Gemini | Format::OpenRouter | Format::Chat => false,
        #[cfg(feature = "vertex")]
        Format::VertexMessages => true,
        #[cfg(feature = "bedrock")]
        Format::Converse => endpoint.model.contains("claude"),
    };
    // The limit counts against the window, so it must leave most of that to the prompt.
    let fitting = |spec: &ModelSpec| Some(spec.max_output_tokens?.min(spec.context_window? / 6));
    let listed = || claude_spec(&endpoint.model).and_then(fitting).map(u64::from);
    needed.then(|| listed().unwrap_or(DEFAULT_MAX_TOKENS))
}

/// A listed model that `model` may be a slip for.
pub(crate) fn nearest_model(provider: Provider, model: &str) -> Option<&'static str> {
    let section = section(provider)?;
    let listed = Catalog::builtin().iter().filter(|it| it.provider.vendor() == section.vendor());
    near_miss(model, listed.filter(|it| !it.deprecated).map(|it| it.id.as_str()))
        .filter(|it| *it != model)
}

fn section(provider: Provider) -> Option<ProviderId> {
    ProviderId::catalog(match provider {
        Provider::Anthropic => "anthropic",
        Provider::OpenAi => "openai",
        Provider::Azure => "azure.openai",
        Provider::Google => "gcp.gemini",
        Provider::OpenRouter => "openrouter",
        Provider::Bedrock => "aws_bedrock",
        Provider::Vertex => "vertexai",
        Provider::Compatible => return None,
    })
}
