//! Workflow files: checked, compiled, and played from their event to their outputs.

mod admitting;
mod agent;
mod applying;
mod code;
mod compiling;
mod memory;
mod player;
mod trial;
