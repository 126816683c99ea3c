//! Reading a model's name, such as `claude-sonnet-5` or `openrouter:openai/gpt-5`.

use std::fmt;
use std::str::FromStr;

use crate::ConfigError;
use crate::error::near_miss;

/// Who serves a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    /// Anthropic's API.
    Anthropic,
    /// OpenAI's API.
    OpenAi,
    /// Azure OpenAI.
    Azure,
    /// Google's Gemini API.
    Google,
    /// OpenRouter.
    OpenRouter,
    /// Any server that speaks OpenAI's Chat Completions.
    Compatible,
    /// Amazon Bedrock.
    Bedrock,
    /// Google Cloud's Vertex AI, for Gemini and Claude.
    Vertex,
}

/// How each maker's model names begin, and who serves them when no provider is named.
const FAMILIES: [(&str, Provider); 3] =
    [("claude", Provider::Anthropic), ("gpt", Provider::OpenAi), ("gemini", Provider::Google)];

impl Provider {
    pub(crate) const ALL: [Self; 8] = [
        Self::Anthropic,
        Self::OpenAi,
        Self::Azure,
        Self::Google,
        Self::OpenRouter,
        Self::Compatible,
        Self::Bedrock,
        Self::Vertex,
    ];

    /// Its prefix in a model's name.
    pub fn name(self) -> &'static str {
        self.names()[0]
    }

    /// The variables that hold its own key, in the order they are tried.
    pub fn key_variables(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["ANTHROPIC_API_KEY"],
            Self::OpenAi => &["OPENAI_API_KEY"],
            Self::Azure => &["AZURE_OPENAI_API_KEY"],
            Self::Google => &["GOOGLE_API_KEY", "GEMINI_API_KEY"],
            Self::OpenRouter => &["OPENROUTER_API_KEY"],
            Self::Compatible => &["OPENAI_COMPATIBLE_API_KEY"],
            Self::Bedrock => &["AWS_BEARER_TOKEN_BEDROCK"],
            Self::Vertex => &[],
        }
    }

    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Anthropic => &["anthropic"],
            Self::OpenAi => &["openai"],
            Self::Azure => &["azure", "azure-openai"],
            Self::Google => &["google", "google-genai", "gemini"],
            Self::OpenRouter => &["openrouter"],
            Self::Compatible => &["openai-compatible", "compatible", "custom"],
            Self::Bedrock => &["bedrock", "aws"],
            Self::Vertex => &["vertexai", "vertex", "google-vertexai"],
        }
    }

    fn named(name: &str) -> Option<Self> {
        let name = name.trim().to_lowercase().replace('_', "-");
        Self::ALL.into_iter().find(|provider| provider.names().contains(&name.as_str()))
    }

    fn of_bare_name(name: &str) -> Option<Self> {
        let o_series = matches!(name.as_bytes(), [b'o', b'0'..=b'9', ..]);
        let family = FAMILIES.iter().find(|(prefix, _)| name.starts_with(prefix));
        family.map(|(_, provider)| *provider).or(o_series.then_some(Self::OpenAi))
    }
}

/// A provider and one of its models. It is written `provider:name`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelChoice {
    /// Who serves it.
    pub provider: Provider,
    /// What the provider calls it.
    pub name: String,
}

impl FromStr for ModelChoice {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let text = text.trim();
        let (provider, name) = match text.split_once(':') {
            Some((prefix, name)) => (Provider::named(prefix), name.trim().to_owned()),
            None => (Provider::of_bare_name(&text.to_lowercase()), text.to_owned()),
        };
        let usable = !name.is_empty() && !name.contains(char::is_control);
        match provider {
            // These three know their models only in lower case.
            Some(provider @ (Provider::Anthropic | Provider::OpenAi | Provider::Google))
                if usable && !name.starts_with("ft:") =>
            {
                Ok(Self { provider, name: name.to_lowercase() })
            }
            Some(provider) if usable => Ok(Self { provider, name }),
            _ => Err(ConfigError::Invalid(explain(text, provider.is_some()))),
        }
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.provider.name(), self.name)
    }
}

fn explain(text: &str, has_provider: bool) -> String {
    let cause = match text.split_once(':') {
        _ if has_provider || text.is_empty() => format!("the model {text:?} has no usable name."),
        Some((prefix, _)) => format!("the model `{text}` names an unknown provider, `{prefix}`."),
        None => format!("the provider of the model `{text}` cannot be told from its name."),
    };
    let guess = guess(&text.to_lowercase()).filter(|_| !has_provider);
    let guess = guess.map(|it| format!(" Did you mean `{it}`?")).unwrap_or_default();
    let providers = Provider::ALL.map(Provider::name).join(", ");
    format!("{cause}{guess} Write `provider:name`, where the provider is one of {providers}")
}

fn guess(text: &str) -> Option<String> {
    let prefixes = Provider::ALL.iter().flat_map(|provider| provider.names()).copied();
    if let Some((prefix, name)) = text.split_once([':', '/']) {
        return match near_miss(prefix, prefixes) {
            Some(provider) => Some(format!("{provider}:{name}")),
            None => prefix.contains("anthropic.").then(|| format!("bedrock:{text}")),
        };
    }
    let (first, rest) =
        text.split_at(text.find(|it: char| !it.is_alphabetic()).unwrap_or(text.len()));
    if ["opus", "sonnet", "haiku"].contains(&first) {
        return Some(format!("claude-{text}")).filter(|_| !rest.is_empty());
    }
    near_miss(first, FAMILIES.map(|(family, _)| family)).map(|family| format!("{family}{rest}"))
}
