//! Text from the model, within limits of length.

use std::ops::Deref;

use serde::Serialize;
use serde_json::Value;

use super::{Leaf, Role};

fn bounded(value: &Value, min: usize, max: usize) -> Result<String, String> {
    let text = String::parse(value)?.trim_end().to_owned();
    match text.trim_start().chars().count() {
        0 if min > 0 => Err("must not be empty".into()),
        length if length < min => Err(format!("has {length} characters and needs at least {min}")),
        length if length > max => Err(format!("has {length} characters; shorten it to {max}")),
        _ => Ok(text),
    }
}

/// Markdown from the model.
#[derive(Serialize)]
pub(crate) struct Text<const MIN: usize, const MAX: usize>(pub String);

/// The body of an issue, comment or the like.
pub(crate) type Body<const MIN: usize = 1> = Text<MIN, 65_000>;

/// A title from the model.
#[derive(Serialize)]
pub(crate) struct Line<const MAX: usize>(pub String);

/// A name or id from the model, which is matched and never rendered.
#[derive(Serialize)]
pub(crate) struct Word<const MAX: usize>(pub String);

macro_rules! text_leaf {
    ($type:ty, [$($generics:tt)*], $role:ident, $min:expr, $tidy:expr) => {
        impl<$($generics)*> Leaf for $type {
            const ROLE: Role = Role::$role;

            fn parse(value: &Value) -> Result<Self, String> {
                bounded(value, $min, MAX).map($tidy).map(Self)
            }

            fn label() -> String {
                "text".into()
            }
        }

        impl<$($generics)*> Deref for $type {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }
    };
}

text_leaf!(Text<MIN, MAX>, [const MIN: usize, const MAX: usize], Prose, MIN, std::convert::identity);
text_leaf!(Line<MAX>, [const MAX: usize], Title, 1, |text| text.split_whitespace().collect::<Vec<_>>().join(" "));
text_leaf!(Word<MAX>, [const MAX: usize], Plain, 1, |text| text.trim().to_owned());
