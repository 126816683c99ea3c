//! What can go wrong in starting, using and stopping a sandbox.

use std::io;
use std::path::PathBuf;

use crate::Shortfall;

/// Why there is no sandbox.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// This machine cannot give the wanted level, or under `auto` any level.
    #[error("{0}")]
    Unavailable(Shortfall),
    /// A path in the rules cannot be used.
    #[error("the sandbox cannot be given `{}`: {cause}; create it first, or correct the path", path.display())]
    Path {
        /// The path as it was given.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The private folder could not be made.
    #[error(
        "the sandbox's temporary folder cannot be made: {0}; point TMPDIR at a writable folder with free space"
    )]
    PrivateFolder(io::Error),
    /// The helper did not start or did not answer.
    #[error(
        "the sandbox helper `{}` did not start: {cause}; it must be a program that calls `enter_helper_if_asked` first",
        path.display()
    )]
    Helper {
        /// The helper's path.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

/// Why a command has no result. A command that fails does have one.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// No shell can take the command.
    #[error("the command contains a NUL character; write it as an escape, such as printf '\\0'")]
    NulCharacter,
    /// The sandbox was stopped, or its helper was killed.
    #[error("the sandbox has stopped, so no more commands can run")]
    Stopped,
    /// The machine is out of disk space or descriptors.
    #[error("the command could not be started: {0}")]
    Io(#[from] io::Error),
    /// The setup command's own sandbox did not start.
    #[error(transparent)]
    Start(#[from] StartError),
    /// The setup command's own sandbox did not stop.
    #[error(transparent)]
    Stop(#[from] StopError),
}

/// There is no proof that every process has ended, so nothing that holds a token should run.
#[derive(Debug, thiserror::Error)]
#[error(
    "processes started in the sandbox may still be running, because its helper was killed or could not end them"
)]
pub struct StopError;
