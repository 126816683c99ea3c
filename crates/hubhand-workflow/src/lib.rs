//! Parses, checks and compiles workflow files: Markdown prompts with YAML front matter, in gh-aw's format.
//!
//! [`Workflow::load`] reads one with its imports, and [`Workflow::compile`] writes its Actions YAML. Nothing here
//! touches the network.

mod compile;
mod diagnostic;
mod expression;
mod field;
mod files;
mod fingerprint;
mod imports;
mod keys;
mod merge;
pub mod names;
mod node;
mod prompt;
mod schedule;
mod terms;
mod workflow;

pub use compile::{
    ActionRef, CHECKOUT, CompileError, Earlier, Lock, MAINTENANCE_FILE, Options, maintenance,
};
pub use diagnostic::{Diagnostic, Findings};
pub use expression::{MissingValue, evaluate, variable};
pub use field::{Phase, Values};
pub use files::{Files, Folder, MAX_FILE_BYTES};
pub use imports::RemoteFile;
pub use keys::checkout::Checkouts;
pub use keys::engine::Engine;
pub use keys::gates::{Checks, Deadline, Gates, RateLimit, Search};
pub use keys::memory::{CacheMemory, RepoMemory};
pub use keys::network::Network;
pub use keys::outputs::CustomOutput;
pub use keys::tools::{GitHubTools, Tools};
pub use keys::triggers::{Command, Event, Triggers};
pub use prompt::Prompt;
pub use terms::{COMMAND, EVENT_BODY, EVENT_TEXT, EVENT_TITLE};
pub use workflow::{Loaded, Workflow};

/// gh-aw's temp folder, which real prompts and steps name.
pub const TEMP_FOLDER: &str = "/tmp/gh-aw";
