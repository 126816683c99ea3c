//! Why a job could not go on. Each message names the cause and the fix.

/// The result of a step of a job.
pub type Result<T, E = JobError> = std::result::Result<T, E>;

/// A failed step of a job.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// The user must change a setting or the machine before any run can work.
    #[error("{0}")]
    Configuration(String),
    /// This run cannot go on.
    #[error("{0}")]
    Failed(String),
    #[error(transparent)]
    GitHub(#[from] hubhand_github::Error),
    #[error(transparent)]
    Write(#[from] hubhand_gate::WriteError),
    #[error(transparent)]
    Git(#[from] hubhand_git::Error),
}

pub(crate) fn misconfigured(error: impl ToString) -> JobError {
    JobError::Configuration(error.to_string())
}

pub(crate) fn failed(error: impl ToString) -> JobError {
    JobError::Failed(error.to_string())
}
