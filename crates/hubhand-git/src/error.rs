//! What can go wrong, and why a server refused a push.

/// The result of a git operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed git operation.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("git is not on PATH. Install git 2.38 or newer.")]
    NotInstalled,
    #[error("git {command} failed: {message}")]
    Failed { command: String, message: String },
    #[error("the push was refused: {message}")]
    Refused { reason: Refusal, message: String },
    #[error("`{0}` is not a full commit id")]
    InvalidOid(String),
    #[error("`{0}` is not a name that git accepts for a branch")]
    InvalidBranch(String),
    #[error("the recorded change is damaged: {0}")]
    DamagedChange(String),
    #[error("could not prepare a git folder: {0}")]
    Io(#[from] std::io::Error),
}

/// Why a server turned a push down. Sending the same push again helps with none of these.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    /// The branch holds commits that the pushed one does not.
    BranchMoved,
    /// The push changes a workflow file, and the token may not.
    WorkflowPermission,
    /// A rule demands signed commits.
    SignaturesRequired,
    /// Branch protection or a ruleset forbids the push.
    ProtectedBranch,
    /// The token is unknown, expired or read-only.
    NoWriteAccess,
    /// The server gave some other reason.
    Other,
}

const TOKEN_REJECTED: [&str; 3] =
    ["error: 401", "Authentication failed", "could not read Username"];

/// Whether git's report says that the token is unknown or has expired.
pub(crate) fn is_token_rejected(report: &str) -> bool {
    TOKEN_REJECTED.iter().any(|sign| report.contains(sign))
}

impl Refusal {
    /// Reads git's report of a failed push. `None` means that the outcome is unknown.
    pub(crate) fn from_report(report: &str) -> Option<Self> {
        const SIGNS: [(Refusal, &[&str]); 7] = [
            (Refusal::WorkflowPermission, &["to create or update workflow"]),
            (Refusal::SignaturesRequired, &["verified signatures"]),
            (Refusal::ProtectedBranch, &["GH006", "GH013", "protected branch"]),
            (Refusal::BranchMoved, &["(non-fast-forward)", "(fetch first)", "cannot lock ref"]),
            (Refusal::NoWriteAccess, &TOKEN_REJECTED),
            (Refusal::NoWriteAccess, &["error: 403", "' not found"]),
            (Refusal::Other, &["rejected]"]),
        ];
        SIGNS
            .iter()
            .find(|(_, signs)| signs.iter().any(|sign| report.contains(sign)))
            .map(|(reason, _)| *reason)
    }
}
