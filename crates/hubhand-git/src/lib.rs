//! Fetches, captures and pushes changes with the git program.
//!
//! Nothing here runs git inside a folder that a model's commands could write to. All work happens in a
//! [`Store`], a private bare repository, and a [`Worktree`] points that store at a checkout's files.

mod change;
mod checkout;
mod error;
mod history;
mod mailbox;
mod names;
mod patches;
mod process;
mod remote;
mod rewrite;
mod shield;
mod store;
mod worktree;

pub use change::Change;
pub use checkout::Checkout;
pub use error::{Error, Refusal, Result};
pub use history::{Commit, FileChange, FileStatus, LineCount, Mode};
pub use names::{Oid, is_valid_branch_name};
pub use patches::FilePatch;
pub use remote::{PushMode, Remote};
pub use rewrite::{Identity, Merge};
pub use shield::{Shield, move_beside};
pub use store::Store;
pub use worktree::{Entry, EntryState, Stamp, Worktree};
