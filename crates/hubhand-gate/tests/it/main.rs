//! The gate against the stand-in GitHub.
#![allow(clippy::unwrap_used)]

mod cases;
mod files;
mod manual;
mod once;
mod recording;
mod shared;
mod snapshot;
mod world;
