//! What can be wrong with a model's configuration.

/// A mistake that is found before any request. The message names the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ConfigError {
    /// The model's name, its provider, an effort or a price cannot be read.
    #[error("{0}")]
    Invalid(String),
    /// A provider lacks something that it needs.
    #[error("{model} needs {what}. Set {remedy}")]
    Missing {
        /// The model, as `provider:name`.
        model: String,
        /// Such as "an API key".
        what: &'static str,
        /// The variables or inputs that would give it.
        remedy: String,
    },
}

/// The candidate that `typed` is most likely a slip for.
pub(crate) fn near_miss<'a>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let scored = candidates.into_iter().map(|it| (strsim::damerau_levenshtein(typed, it), it));
    let close = scored.filter(|(distance, it)| *distance <= it.len().div_ceil(3));
    close.min_by_key(|(distance, _)| *distance).map(|(_, it)| it)
}
