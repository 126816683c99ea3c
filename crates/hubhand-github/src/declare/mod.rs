//! The small language in which operations, their inputs and their results are declared once.

mod input;
mod operation;
mod param;
mod wire;

pub(crate) use self::input::*;
pub(crate) use self::operation::*;
pub use self::param::Update;
pub(crate) use self::param::{
    Param, ToJson, choice_schema, choices, members, plain, position_among,
};
pub(crate) use self::wire::*;
use crate::{Result, Spec};

/// A path under the REST address: `route![repo, "issues", number]`.
macro_rules! route {
    ($($segment:expr),*) => {{
        let route = $crate::client::Route::of(&[$(&$segment),*]);
        route
    }};
}
pub(crate) use route;

/// A JSON object without its absent members: `object!(op => title, body; "draft": true)`.
macro_rules! object {
    ($source:ident => $($field:ident),* $(; $($key:literal: $value:expr),*)? $(,)?) => {{
        let object = $crate::declare::members(&[
            $((stringify!($field), &$source.$field),)* $($(($key, &$value)),*)?
        ]);
        object
    }};
    ($($key:literal: $value:expr),* $(,)?) => {{
        let object = $crate::declare::members(&[$(($key, &$value)),*]);
        object
    }};
}
pub(crate) use object;

/// The first of its arguments, which gives an optional macro argument a default.
macro_rules! first {
    ($first:expr $(, $rest:expr)*) => {
        $first
    };
}
pub(crate) use first;

/// `issue_number` as `issueNumber`. The `r#` of a field named after a keyword goes.
pub(crate) fn camel_case(field: &str) -> String {
    let mut words = field.trim_start_matches("r#").split('_');
    let mut name = words.next().unwrap_or_default().to_owned();
    for mut letters in words.map(str::chars) {
        name.extend(letters.next().map(|initial| initial.to_ascii_uppercase()));
        name.extend(letters);
    }
    name
}

pub(crate) const fn lower_first<const N: usize>(name: &str) -> [u8; N] {
    let mut bytes = [0; N];
    bytes.copy_from_slice(name.as_bytes());
    bytes[0].make_ascii_lowercase();
    bytes
}

pub(crate) const fn ascii(bytes: &[u8]) -> &str {
    match std::str::from_utf8(bytes) {
        Ok(text) => text,
        Err(_) => panic!("operation names are ASCII"),
    }
}

/// Adds the operation's permissions to a refusal.
pub(crate) fn explained<T>(result: Result<T>, spec: &Spec) -> Result<T> {
    result.map_err(|error| error.needing(spec.permissions))
}

/// A body that can carry a marker.
pub(crate) trait Markable {
    fn mark(&mut self, marker: &str);
}

/// A required body stays blank, so that GitHub refuses it.
impl Markable for String {
    fn mark(&mut self, marker: &str) {
        if !self.trim().is_empty() && !self.contains(marker) {
            *self += &format!("\n\n{marker}");
        }
    }
}

impl Markable for Option<String> {
    fn mark(&mut self, marker: &str) {
        match self {
            Some(body) if !body.trim().is_empty() => body.mark(marker),
            _ => *self = Some(marker.to_owned()),
        }
    }
}
