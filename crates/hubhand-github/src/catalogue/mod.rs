//! The operations that are tools, with their types erased: JSON goes in and JSON comes out.

mod call;
mod entry;
mod preset;
mod reference;
mod screen;
mod select;
mod view;

pub use self::call::{AnyRead, AnyWrite, Call};
pub use self::entry::{Context, Entry};
pub use self::preset::{CORE, DATA_NOT_ORDERS, Preset, Presets};
pub use self::reference::reference;
pub use self::view::View;
use crate::{Access, Error, Permission, Permissions, Result, Scope};

/// Every tool, in a fixed order.
pub fn all() -> impl Iterator<Item = &'static Entry> {
    crate::ops::TOPICS.iter().flat_map(|(_, entries)| *entries)
}

/// What a token needs for all of `tools`.
pub fn permissions<'a>(tools: impl IntoIterator<Item = &'a Entry>) -> Permissions {
    let metadata = Permission { scope: Scope::Metadata, access: Access::Read };
    tools.into_iter().flat_map(|entry| entry.spec.permissions).copied().chain([metadata]).collect()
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
