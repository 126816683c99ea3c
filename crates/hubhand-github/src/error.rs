//! What can go wrong, sorted by what the caller should do about it.

use crate::Permission;

/// The result of anything that talks to GitHub.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A classified failure. `message` is the cause; the displayed text adds the fix.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Error {
    /// An address or App credential cannot be used.
    #[error("{message}")]
    Config { message: String },
    /// The operation's input is wrong, and nothing was changed.
    #[error("{message}")]
    Input { message: String },
    /// There is no token to send.
    #[error(
        "No GitHub token: {message}. Set GITHUB_TOKEN or GH_TOKEN, or sign in with `gh auth login`."
    )]
    TokenRequired { message: String },
    /// GitHub does not accept the token.
    #[error("GitHub rejected the token ({message}). It is wrong, expired or revoked: replace it.")]
    Unauthorized { message: String },
    /// A rate limit outlasted our patience. The request was not carried out.
    #[error("GitHub's rate limit was reached ({message}). Try again in {seconds} s.")]
    RateLimited { message: String, seconds: u64 },
    /// The token may not do this. `needs` holds the permissions that the operation takes.
    #[error("GitHub refused this ({message}). {}", forbidden_fix(message, needs))]
    Forbidden { message: String, needs: Vec<Permission> },
    /// The object is missing, or hidden from the token.
    #[error(
        "Not found: {message}. Check the name or number; the token may also be unable to see it."
    )]
    NotFound { message: String },
    /// The object's present state does not allow this.
    #[error("Conflict: {message}. Read the present state and decide again.")]
    Conflict { message: String },
    /// GitHub found fault with the request.
    #[error("GitHub rejected the request: {message}")]
    Invalid { message: String },
    /// This server or repository lacks the feature.
    #[error(
        "Not available on this GitHub server or repository: {message}. Enable the feature or do without it."
    )]
    Unsupported { message: String },
    /// No usable answer came, and nothing was changed.
    #[error("No usable answer from GitHub: {message}. Check the address, or try again later.")]
    Unavailable { message: String },
    /// A write was sent and no usable answer came, so it may have been carried out.
    #[error(
        "GitHub may or may not have carried this out ({message}). Check before sending it again."
    )]
    OutcomeUnknown { message: String },
}

impl Error {
    /// A stable name for the kind of failure.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Config { .. } => "BAD_CONFIGURATION",
            Self::Input { .. } => "INVALID_INPUT",
            Self::TokenRequired { .. } => "TOKEN_REQUIRED",
            Self::Unauthorized { .. } => "UNAUTHORIZED",
            Self::RateLimited { .. } => "RATE_LIMITED",
            Self::Forbidden { .. } => "FORBIDDEN",
            Self::NotFound { .. } => "NOT_FOUND",
            Self::Conflict { .. } => "CONFLICT",
            Self::Invalid { .. } => "VALIDATION_FAILED",
            Self::Unsupported { .. } => "UNSUPPORTED",
            Self::Unavailable { .. } => "UNAVAILABLE",
            Self::OutcomeUnknown { .. } => "OUTCOME_UNKNOWN",
        }
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::Input { message: message.into() }
    }

    pub(crate) fn config(message: impl Into<String>) -> Self {
        Self::Config { message: message.into() }
    }

    /// Says what a write of several steps had already done.
    pub(crate) fn after(mut self, done: &str) -> Self {
        let (Self::Config { message }
        | Self::Input { message }
        | Self::TokenRequired { message }
        | Self::Unauthorized { message }
        | Self::RateLimited { message, .. }
        | Self::Forbidden { message, .. }
        | Self::NotFound { message }
        | Self::Conflict { message }
        | Self::Invalid { message }
        | Self::Unsupported { message }
        | Self::Unavailable { message }
        | Self::OutcomeUnknown { message }) = &mut self;
        *message += &format!(", after {done}");
        self
    }

    /// Names the permissions in a refusal, unless an inner operation already has.
    pub(crate) fn needing(mut self, permissions: &[Permission]) -> Self {
        if let Self::Forbidden { needs, .. } = &mut self
            && needs.is_empty()
        {
            needs.extend(permissions);
        }
        self
    }
}

fn forbidden_fix(message: &str, needs: &[Permission]) -> String {
    if message.contains("SAML") {
        return "Authorize the token for the organization's single sign-on.".into();
    }
    if message.contains("not permitted to create or approve pull requests") {
        return "Turn on \"Allow GitHub Actions to create and approve pull requests\" under \
                Settings > Actions > General, or use an App or personal token."
            .into();
    }
    let names: Vec<_> = needs.iter().map(|need| format!("`{need}`")).collect();
    if names.is_empty() {
        "Give the token access to it.".into()
    } else if needs.iter().any(|need| need.scope.is_personal()) {
        format!("It needs a user's own token with {}.", names.join(" and "))
    } else {
        format!("The token needs {}.", names.join(" and "))
    }
}

/// Turns "not found" into `None`.
pub(crate) fn if_found<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        other => other.map(Some),
    }
}
