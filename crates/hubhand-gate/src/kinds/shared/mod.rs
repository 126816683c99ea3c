//! Options and checks that many kinds have.

mod aim;
mod choices;
mod farewell;
mod heading;
mod intent;
mod names;

pub(crate) use aim::{Aim, On, Reach, RepoField, Repos, admit, default_branch};
pub(crate) use choices::{Choices, check_allowed, check_permits};
pub(crate) use farewell::Farewell;
pub(crate) use heading::{Heading, prefixed, without_title};
pub(crate) use intent::{INTENT_FIELDS, Intent};
pub(crate) use names::{agent, existing_labels, has, repository_labels, reviewer};
