//! The operations that are tools, with their types erased: JSON goes in and JSON comes out.

mod call;
mod entry;

pub use self::call::{AnyRead, AnyWrite, Call};
pub use self::entry::{Context, Entry};
use crate::{Error, Result};

/// Every tool, in a fixed order.
pub fn all() -> impl Iterator<Item = &'static Entry> {
    crate::ops::TOPICS.iter().flat_map(|(_, entries)| *entries)
}

/// The tool called `name`. The error suggests a near miss.
pub fn find(name: &str) -> Result<&'static Entry> {
    all().find(|entry| entry.spec.name == name).ok_or_else(|| {
        let near = hubhand_text::near_miss(name, all().map(|entry| entry.spec.name));
        let hint = near.map_or("Use a name from the list of tools.".into(), |near| {
            format!("Did you mean `{near}`?")
        });
        Error::input(format!("There is no GitHub tool {name:?}. {hint}"))
    })
}
