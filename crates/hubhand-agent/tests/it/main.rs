//! The loop, driven by a model in memory.
#![allow(clippy::unwrap_used)]

mod approval;
mod calls;
mod inputs;
mod limits;
mod replies;
mod subagents;
mod support;
mod upkeep;
