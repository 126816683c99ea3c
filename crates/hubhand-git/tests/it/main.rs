//! The git layer against real repositories in temporary folders.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod changes;
mod fetching;
mod fixture;
mod worktree;
