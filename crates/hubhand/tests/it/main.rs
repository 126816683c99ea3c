//! The real program, against the stand-in GitHub and a scripted model.
#![allow(clippy::unwrap_used)]

mod action;
mod generated;
mod run;
mod support;
mod tools;
