//! The client and its operations against the stand-in GitHub.

#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod catalogue;
mod client;
mod files;
mod harness;
mod lists;
mod recovery;
mod shaping;
mod thread;
mod tokens;
mod trust;
mod walk;
