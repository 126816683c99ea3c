//! The keys of the front matter, by subject. A key that restricts a run is enforced or refused, never ignored.

pub(crate) mod checkout;
pub(crate) mod engine;
pub(crate) mod gates;
pub(crate) mod jobs;
pub(crate) mod memory;
pub(crate) mod network;
pub(crate) mod outputs;
pub(crate) mod permissions;
pub(crate) mod tools;
pub(crate) mod triggers;
