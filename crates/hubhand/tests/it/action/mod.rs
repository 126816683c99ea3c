//! `hubhand action`, one module for each stage of a run.

mod authorizing;
mod comment;
mod continuing;
mod inputs;
mod landing;
mod limits;
mod routing;
mod story;
mod triage;
