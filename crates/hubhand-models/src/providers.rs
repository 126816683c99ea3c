//! From a choice of model to something the loop can talk to.

use std::sync::{Arc, Mutex, PoisonError};

use hubhand_agent::Model;
use secrecy::ExposeSecret;

use crate::endpoint::Endpoint;
use crate::fallback::WithFallback;
use crate::price::Pricing;
use crate::remote::Remote;
use crate::{ConfigError, ModelChoice, Patience, Provider, ProviderOptions};

/// With another model standing by, waiting long for the first helps no one.
const RETRIES_BEFORE_FALLBACK: usize = 3;

/// The providers of one run. Knowing the main model, it knows whose key the unnamed one is.
#[derive(Clone)]
pub struct Providers {
    main: ModelChoice,
    options: ProviderOptions,
    connected: Arc<Mutex<Vec<Connected>>>,
}

type Connected = (ModelChoice, Arc<dyn Model>);

impl Providers {
    /// `options.api_key` and `PROVIDER_API_KEY` will go to the provider of `main`, and no other.
    pub fn new(main: &ModelChoice, options: ProviderOptions) -> Self {
        Self { main: main.clone(), options, connected: Arc::default() }
    }

    /// Checks the configuration of `choice` and of the fallback. It sends nothing.
    ///
    /// Each choice is connected once, so its credentials file may be hidden after the first call.
    pub fn connect(&self, choice: &ModelChoice) -> Result<Arc<dyn Model>, ConfigError> {
        let mut connected = self.connected.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, model)) = connected.iter().find(|(earlier, _)| earlier == choice) {
            return Ok(model.clone());
        }
        let model = self.with_fallback(choice)?;
        connected.push((choice.clone(), model.clone()));
        Ok(model)
    }

    fn with_fallback(&self, choice: &ModelChoice) -> Result<Arc<dyn Model>, ConfigError> {
        let patience = self.options.patience;
        let Some(fallback) = self.options.fallback.as_ref().filter(|it| *it != choice) else {
            return Ok(Arc::new(self.remote(choice, patience)?));
        };
        let brief = Patience { retries: patience.retries.min(RETRIES_BEFORE_FALLBACK), ..patience };
        Ok(Arc::new(WithFallback::new(
            self.remote(choice, brief)?,
            self.remote(fallback, patience)?,
        )))
    }

    /// Every provider secret in the options, used or not, for the caller's secret filter.
    ///
    /// It reads Google's credentials file when it is called.
    pub fn secrets(&self) -> Vec<String> {
        let keys = Provider::ALL.iter().flat_map(|provider| provider.key_variables());
        let names = keys.chain(&["PROVIDER_API_KEY", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"]);
        let given = self.options.api_key.as_ref().map(|key| key.expose_secret().trim());
        let values = names.filter_map(|name| self.options.value(&[name])).chain(given);
        let values = values.map(String::from);
        #[cfg(feature = "vertex")]
        let values = values.chain(crate::auth::google::secrets(&self.options));
        values.filter(|value| !value.is_empty()).collect()
    }

    fn remote(&self, choice: &ModelChoice, patience: Patience) -> Result<Remote, ConfigError> {
        let endpoint = Endpoint::resolve(choice, &self.main, &self.options)?;
        let pricing = Pricing::new(choice, &endpoint.url, self.options.price, *choice == self.main);
        Ok(Remote::new(choice, endpoint, pricing, self.options.reasoning_effort, patience))
    }
}
