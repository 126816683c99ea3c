//! Checks proposed writes against policy and applies them once.
//!
//! A [`Policy`] and a [`Run`] make a [`Gate`]. A [`Recorder`] checks a model's calls against it and queues them as
//! [`Proposals`]. [`Gate::apply`] checks those again, trusting nothing, and gives a [`Receipt`] for each. Every
//! write, the program's own included, is sent by an [`Executor`]. This crate never calls a model.

mod apply;
pub mod approval;
mod clean;
mod code;
mod compose;
mod context;
mod declare;
mod executor;
mod expire;
mod gate;
mod identity;
mod kinds;
mod order;
mod policy;
mod proposals;
mod receipt;
mod recorder;
mod reference;
mod review;
mod revise;
mod run;
mod series;
mod status;
mod structured;
mod thread;
mod together;
mod tool;

pub use code::{Continued, continuing_branch};
pub use declare::PathSet;
pub use executor::{Executor, ITEM_MARKER, WriteError};
pub use gate::Gate;
pub use policy::{Expressions, JobSettings, Policy, PolicyError, PolicyFile};
pub use proposals::{Item, Mailbox, Proposals, ProposalsError};
pub use receipt::{Landed, Outcome, Receipt, Resolved};
pub use recorder::{Recorder, Rejection, Workspace};
pub use run::{Landing, Reviewed, Run, Trigger};
pub use status::step_outputs;
pub use tool::ToolDefinition;
