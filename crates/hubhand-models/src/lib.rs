//! Model providers, retries and prices.
//!
//! [`Providers::connect`] turns a [`ModelChoice`] into a [`hubhand_agent::Model`]. Bad configuration
//! fails there, before any request. Clients, credentials and price tables load when first needed.

mod auth;
mod choice;
mod endpoint;
mod error;
mod failure;
mod fallback;
mod http;
mod options;
mod price;
mod providers;
mod remote;
mod tools;
mod tuning;
mod wire;

pub use choice::{ModelChoice, Provider};
pub use error::ConfigError;
pub use options::{Patience, ProviderOptions, ReasoningEffort};
pub use price::Price;
pub use providers::Providers;
