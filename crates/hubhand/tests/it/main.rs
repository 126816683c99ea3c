//! The real program, against the stand-in GitHub and a scripted model.
#![allow(clippy::unwrap_used)]

mod action;
mod adoption;
mod apply;
#[cfg(target_os = "linux")]
mod boundary;
mod generated;
mod review;
mod run;
mod support;
mod sweep;
mod tools;
mod workflow;
