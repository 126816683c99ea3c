//! Where this build's Action lives.

use hubhand_workflow::ActionRef;

/// The repository and commit that a release was built from. Any other build has none.
pub(crate) fn built_in() -> Option<ActionRef> {
    option_env!("HUBHAND_ACTION_REF")?.parse().ok()
}
