//! What the policy lets the agent name or change.

use crate::context::{Stop, require};
use crate::declare::{Names, Permit, Word, declare};
use crate::tool::Schema;

declare! {
    /// Which labels or logins the agent may name.
    pub(crate) struct Choices {
        /// The names that the agent may use. Any, when left out.
        pub allowed: Option<Names>,
        /// Names that it may never use, even if `allowed` has them.
        blocked: Names,
    }
}

impl Choices {
    pub fn check<const MAX: usize>(&self, field: &str, names: &[Word<MAX>]) -> Result<(), Stop> {
        require!(!names.is_empty(), "`{field}` must name at least one");
        for name in names {
            require!(!self.blocked.matches(name), "`{}` is among the `blocked` names", name.0);
            check_allowed(name, self.allowed.as_ref(), "allowed")?;
        }
        Ok(())
    }

    pub fn fit(&self, schema: &mut Schema, field: &'static str) {
        schema.allowed(field, self.allowed.as_ref());
        schema.require(field);
    }
}

/// Refuses a name that the list in `option` leaves out.
pub(crate) fn check_allowed(name: &str, allowed: Option<&Names>, option: &str) -> Result<(), Stop> {
    match allowed.filter(|allowed| !allowed.matches(name)) {
        Some(allowed) => Err(Stop::Refused(format!(
            "`{name}` is not allowed; `{option}` allows {}",
            allowed.listed()
        ))),
        None => Ok(()),
    }
}

/// Refuses a change that its switch does not allow, and returns whether any change is asked for.
pub(crate) fn check_permits(changes: &[(&str, bool, Permit)]) -> Result<bool, Stop> {
    for (option, is_asked, permit) in changes {
        require!(!is_asked || permit.0, "that change needs `{option}: true` in the policy");
    }
    Ok(changes.iter().any(|(_, is_asked, _)| *is_asked))
}
