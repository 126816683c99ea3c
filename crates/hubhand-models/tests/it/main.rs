//! Each provider against the scripted model, which refuses what the real one would.
#![allow(clippy::unwrap_used)]

mod compatible;
mod config;
mod cost;
#[cfg(all(feature = "bedrock", feature = "vertex"))]
mod credentials;
mod faults;
mod reasoning;
mod round_trip;
mod support;
mod tools;
