//! A whole GitHub agent as a library: checked [`Settings`], a [`Run`], its jobs, and the [`Record`] of what it did.
//!
//! [`Run::work_in`] does a task in a local checkout. A [`Desk`] answers an event of GitHub Actions.

mod capture;
mod crew;
mod error;
mod guidance;
mod local;
mod mention;
mod prompts;
mod proof;
mod record;
mod report;
mod review;
mod run;
mod secrets;
mod settings;
pub mod workflow;
mod workshop;

pub use error::{JobError, Result};
pub use local::Task;
pub use mention::{ARTIFACT_FOLDER, Desk, Workflow};
pub use record::{
    Activity, ChangedFile, Check, Checked, Delivery, LeftOut, Mode, Record, ShellArguments,
    ShellCall, Status, StopReason, Tokens, Turn,
};
pub use report::{Report, grouped, usage_line};
pub use review::{Finding, PastFinding, PullReview, Review, Severity};
pub use run::{Host, Run};
pub use secrets::secrets_in;
pub use settings::{
    BranchPrefix, ContainerNetwork, Environment, HarnessProfile, OPTIONS, OptionSpec, Role, Scope,
    Settings, SettingsError, Specialist, advice_on_unknown,
};

/// The manual's examples must compile.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
