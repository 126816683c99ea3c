//! A stand-in GitHub, a scripted model and the demo.

pub mod model;
