//! What a user or a program can set.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use secrecy::SecretString;

use crate::error::near_miss;
use crate::{ConfigError, ModelChoice, Price};

/// Settings for every model of a run.
#[derive(Clone, Default)]
pub struct ProviderOptions {
    /// The key for the main model's provider. It comes before `PROVIDER_API_KEY`.
    pub api_key: Option<SecretString>,
    /// The server of `openai-compatible` models. No other provider's key is ever sent there.
    pub base_url: Option<String>,
    /// How hard models think. Without one, each uses its own default.
    pub reasoning_effort: Option<ReasoningEffort>,
    /// The price of the main model, and of any other that has none in the table.
    pub price: Option<Price>,
    /// Takes over from a model whose provider is down.
    pub fallback: Option<ModelChoice>,
    /// The environment, for keys, regions and endpoints.
    pub env: BTreeMap<String, String>,
    /// How long to wait and how often to retry.
    pub patience: Patience,
}

impl ProviderOptions {
    /// The first of these variables that is not blank, and its name.
    pub(crate) fn variable<'a>(&self, names: &[&'a str]) -> Option<(&'a str, &str)> {
        let mut values = names.iter().filter_map(|name| Some((*name, self.env.get(*name)?.trim())));
        values.find(|(_, value)| !value.is_empty())
    }

    pub(crate) fn value(&self, names: &[&str]) -> Option<&str> {
        self.variable(names).map(|(_, value)| value)
    }
}

/// How long to wait for a provider.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// How often one request is sent again.
    pub retries: usize,
    /// The pause before the first retry. It doubles each time, unless the provider names its own.
    pub first_pause: Duration,
    /// How long the model may think before it writes. Keep-alives do not extend it.
    pub thinking: Duration,
    /// How long the model may be silent once it is writing.
    pub silence: Duration,
}

impl Default for Patience {
    fn default() -> Self {
        Self {
            retries: 8,
            first_pause: Duration::from_millis(500),
            thinking: Duration::from_mins(10),
            silence: Duration::from_mins(3),
        }
    }
}

/// How hard a model thinks before it answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReasoningEffort {
    /// As little as the model allows.
    Minimal,
    /// Little.
    Low,
    /// Some.
    Medium,
    /// Much.
    High,
    /// More, on the models that offer it.
    XHigh,
    /// As much as the model allows.
    Max,
}

impl ReasoningEffort {
    const ALL: [Self; 6] =
        [Self::Minimal, Self::Low, Self::Medium, Self::High, Self::XHigh, Self::Max];

    pub(crate) fn name(self) -> &'static str {
        ["minimal", "low", "medium", "high", "xhigh", "max"][self as usize]
    }
}

impl FromStr for ReasoningEffort {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let (typed, names) = (text.trim().to_lowercase(), Self::ALL.map(Self::name));
        Self::ALL.into_iter().find(|effort| effort.name() == typed).ok_or_else(|| {
            let guess = near_miss(&typed, names).map(|it| format!(" Did you mean `{it}`?"));
            let (guess, names) = (guess.unwrap_or_default(), names.join(", "));
            ConfigError::Invalid(format!(
                "`{text}` is not a reasoning effort.{guess} Use one of {names}"
            ))
        })
    }
}

impl fmt::Display for ReasoningEffort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
