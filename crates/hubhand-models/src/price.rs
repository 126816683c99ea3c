//! Turning tokens into dollars.

use std::str::FromStr;

use genai_prices::{PriceRequest, UsageKey};
use hubhand_agent::Usage;
use url::Url;

use crate::endpoint::is_loopback;
use crate::{ConfigError, ModelChoice, Provider};

include!(concat!(env!("OUT_DIR"), "/flat_rates.rs"));

/// US dollars for a million tokens. It is written `input,output[,cache_read[,cache_write]]`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    /// For prompt tokens that have nothing to do with the cache.
    pub input: f64,
    /// For reply tokens, reasoning included.
    pub output: f64,
    /// For prompt tokens read from the cache.
    pub cache_read: f64,
    /// For prompt tokens written to the cache.
    pub cache_write: f64,
}

impl Price {
    fn cost(&self, usage: &Usage) -> f64 {
        let cached = usage.cache_read_tokens.saturating_add(usage.cache_write_tokens);
        let parts = [
            (usage.input_tokens.saturating_sub(cached), self.input),
            (usage.output_tokens, self.output),
            (usage.cache_read_tokens, self.cache_read),
            (usage.cache_write_tokens, self.cache_write),
        ];
        parts.iter().map(|(tokens, rate)| *tokens as f64 * rate).sum::<f64>() / 1e6
    }
}

impl From<[f64; 4]> for Price {
    fn from([input, output, cache_read, cache_write]: [f64; 4]) -> Self {
        Self { input, output, cache_read, cache_write }
    }
}

impl FromStr for Price {
    type Err = ConfigError;

    /// A cache rate that is left out is the input rate.
    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let rate = |part: &str| {
            let rate: f64 = part.trim().trim_start_matches('$').parse().ok()?;
            (rate.is_finite() && rate >= 0.0).then_some(rate)
        };
        match text.split([',', '/']).map(rate).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[input, output]) => Ok([input, output, input, input].into()),
            Some(&[input, output, read]) => Ok([input, output, read, input].into()),
            Some(&[input, output, read, write]) => Ok([input, output, read, write].into()),
            _ => Err(ConfigError::Invalid(format!(
                "`{text}` is not a price. Give dollars per million tokens as \
                 input,output[,cache_read[,cache_write]], for example 3,15,0.3"
            ))),
        }
    }
}

/// How one model's requests are priced.
pub(crate) struct Pricing {
    model: String,
    seller: Option<Seller>,
    /// The user's price, for when the table has none or is not to be asked.
    given: Option<Price>,
}

enum Seller {
    Named(&'static str),
    /// The table knows many compatible services by their URL.
    At(String),
    /// OpenRouter, which states the cost in each reply.
    Stating,
}

impl Pricing {
    pub fn new(choice: &ModelChoice, url: &Url, given: Option<Price>, is_main: bool) -> Self {
        let seller = match choice.provider {
            _ if is_main && given.is_some() => None,
            Provider::Compatible if is_loopback(url) => None,
            Provider::Compatible => Some(Seller::At(url.to_string())),
            Provider::OpenRouter => Some(Seller::Stating),
            Provider::Bedrock => Some(Seller::Named("aws")),
            Provider::Vertex => Some(Seller::Named("google")),
            provider => Some(Seller::Named(provider.name())),
        };
        Self { model: choice.name.clone(), seller, given }
    }

    pub fn is_known(&self) -> bool {
        matches!(self.seller, Some(Seller::Stating)) || self.cost(&Usage::default()).is_some()
    }

    /// `usage.cost_usd` is what the provider itself stated, if anything.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let listed = match &self.seller {
            None => None,
            Some(Seller::Stating) => usage.cost_usd.or_else(|| self.listed("openrouter", usage)),
            Some(Seller::Named(seller)) => self.listed(seller, usage),
            Some(Seller::At(url)) => {
                let seller = genai_prices::Calculator::bundled().find_provider(None, Some(url));
                seller.ok().flatten().and_then(|seller| self.listed(seller.id(), usage))
            }
        };
        listed.or_else(|| Some(self.given?.cost(usage)))
    }

    fn listed(&self, seller: &str, usage: &Usage) -> Option<f64> {
        let flat =
            FLAT_RATES.iter().find(|(vendor, model, _)| (*vendor, *model) == (seller, &self.model));
        if let Some((.., rates)) = flat.filter(|_| usage.input_tokens <= FLAT_UP_TO) {
            return Some(Price::from(*rates).cost(usage));
        }
        let tokens = genai_prices::Usage::from([
            (UsageKey::INPUT_TOKENS, usage.input_tokens as f64),
            (UsageKey::OUTPUT_TOKENS, usage.output_tokens as f64),
            (UsageKey::CACHE_READ_TOKENS, usage.cache_read_tokens as f64),
            (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write_tokens as f64),
        ]);
        let request = PriceRequest::new(&self.model, &tokens).with_provider_id(seller);
        genai_prices::calculate(&request).ok().map(|price| price.total_price)
    }
}
