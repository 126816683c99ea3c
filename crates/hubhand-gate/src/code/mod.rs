//! What the two code kinds share: their file policy, and getting commits onto a branch.

mod branch;
mod handover;
mod inspect;
mod land;
pub(crate) mod protected;
mod signed;

pub use branch::{Continued, continuing_branch};
pub(crate) use branch::{branch_name, compare_url, in_url, latest_pull};
pub(crate) use handover::{Fallback, open_pull};
pub(crate) use inspect::Destination;
pub(crate) use land::{Blocked, Tip, committer};

use hubhand_git::{Change, Store};
use hubhand_github::{Repo, Scope, Token};

use crate::Executor;
use crate::context::{Context, Stop};
use crate::declare::{Count, PathSet, choice, declare};
use crate::policy::Credential;
use protected::Protection;

/// The secret that starts CI on new commits when the policy names none.
pub(crate) const CI_TRIGGER_TOKEN: &str = "GH_AW_CI_TRIGGER_TOKEN";

choice!(
    enum IfNoChanges {
        Warn = "warn",
        Error = "error",
        Ignore = "ignore",
    }
);
choice!(
    enum Format {
        Bundle = "bundle",
        Am = "am",
    }
);

declare! {
    pub(crate) struct Files {
        /// Every changed path must match one of these.
        allowed_files: Option<PathSet>,
        /// Changes to these paths are taken out before any check.
        excluded_files: PathSet,
        /// What happens when manifests, CI or agent guidance change.
        pub protected_files: Protection = "request-review",
        /// Allow changes under `.github/workflows/`, which only an App or personal token can push.
        allow_workflows: bool = false,
        /// Replaces the global limit, in KB.
        max_patch_size: Option<Count<1, 10_240>>,
        /// Replaces the global limit.
        max_patch_files: Option<u64>,
        /// Whether an item with no change is skipped with a note, refused, or skipped quietly.
        if_no_changes: IfNoChanges = "warn",
        /// `bundle` keeps merges. `am` lands a straight line of commits.
        patch_format: Format = "bundle",
        /// Make the commits through the API, so that GitHub signs them.
        signed_commits: bool = true,
        /// Pushes an empty commit with this token, or `app`, so that CI starts.
        github_token_for_extra_empty_commit: Option<Credential>,
    }
}

impl Files {
    pub fn scopes(&self) -> Vec<Scope> {
        [Scope::Contents, Scope::PullRequests]
            .into_iter()
            .chain(self.allow_workflows.then_some(Scope::Workflows))
            .collect()
    }

    /// Whose push starts CI, if anybody's.
    pub fn ci_trigger(&self, cx: &Context) -> Result<Option<Executor>, Stop> {
        let by_default =
            cx.gate.environment.get(CI_TRIGGER_TOKEN).filter(|token| !token.trim().is_empty());
        match &self.github_token_for_extra_empty_commit {
            Some(token) => cx.gate.holder_of(token).map(Some),
            None => Ok(by_default.map(|token| cx.executor.with_token(Token::fixed(token)))),
        }
    }
}

/// Commits that have passed the file policy.
pub(crate) struct Work {
    pub store: Store,
    pub repo: Repo,
    pub change: Change,
    pub signed: bool,
    /// Protected paths whose changes were taken out.
    pub left_out: Vec<String>,
    /// The changed paths that `protected-files` covers.
    pub sensitive: Vec<String>,
}
