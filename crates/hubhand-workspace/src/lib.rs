//! The file and shell tools that an agent works with, held to one checkout.
//!
//! Open a [`Workspace`], give its [`tools`](Workspace::tools) to an agent, and read its
//! [`journal`](Workspace::journal) afterwards.

mod journal;
mod overview;
mod permissions;
mod place;
mod tools;
mod walk;
mod workspace;

pub use journal::{Entry, Outcome};
pub use overview::{Overview, Toolchain};
pub use permissions::{Operation, Permissions, PermissionsError};
pub use tools::{Confirm, Shell};
pub use workspace::{OpenError, Options, Protected, Workspace};
