//! A stand-in GitHub, a scripted model and the demo.

pub mod github;
pub mod model;
pub mod runner;
pub mod sweep;
