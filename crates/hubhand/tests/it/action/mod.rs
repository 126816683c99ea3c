//! `hubhand action`, one module for each stage of a run.

mod authorizing;
mod ci;
mod commands;
mod comment;
mod continuing;
mod faults;
mod finishing;
mod guidance;
mod harness;
mod inputs;
mod landing;
mod limits;
mod proof;
mod providers;
mod routing;
mod story;
mod triage;
