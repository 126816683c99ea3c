//! Words, results and look-ups that several topics share.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::client::Request;
use crate::declare::{FromWire, choices, lookup, read_at, route};
use crate::error::if_found;
use crate::{Client, Error, Login, Paging, Repo, Result};

choices! {
    /// How much of a long text a model gets. The typed result always has all of it.
    Detail { Summary = "summary", Full = "full" }
    /// Whether an issue or pull request is open.
    State { Open = "open", Closed = "closed" }
    /// Which items a list holds.
    StateFilter { Open = "open", Closed = "closed", All = "all" }
}

/// The result of a write that GitHub answers with no content: what was done, and to what.
#[derive(Debug, Clone, Serialize)]
pub struct Done(pub(super) Map<String, Value>);

impl Request<'_> {
    /// Sends a write whose reply is empty.
    pub(super) async fn confirm(self, what: Map<String, Value>) -> Result<Done> {
        self.done().await.map(|()| Done(what))
    }

    /// Finds a deletion by asking for what it deleted.
    pub(super) async fn gone(self, what: Map<String, Value>) -> Result<Option<Done>> {
        Ok(if_found(self.done().await)?.is_none().then_some(Done(what)))
    }

    /// Finds our own item that holds `marker` in this list.
    pub(super) async fn find_own<T: FromWire>(
        self,
        paging: Paging,
        marker: &str,
    ) -> Result<Option<T>> {
        let github = self.client();
        own_among(github, &self.list(paging).await?.items, marker).await
    }
}

/// The first of `items` that holds `marker` and that we wrote: anyone can copy a marker.
pub(super) async fn own_among<T: FromWire>(
    github: &Client,
    items: &[Value],
    marker: &str,
) -> Result<Option<T>> {
    let holds_marker = |item: &&Value| {
        !marker.is_empty() && item["body"].as_str().is_some_and(|body| body.contains(marker))
    };
    for item in items.iter().filter(holds_marker) {
        let author = Login::from_wire(&lookup(item, "user|author")).ok();
        if github.viewer().await?.wrote(author.as_ref()) {
            return parsed(item).map(Some);
        }
    }
    Ok(None)
}

/// Reads a part of a reply that was fetched as plain JSON.
pub(super) fn parsed<T: FromWire>(value: &Value) -> Result<T> {
    read_at(value, "").map_err(|message| Error::Unavailable { message })
}

pub(crate) async fn default_branch(github: &Client, repo: &Repo) -> Result<String> {
    github.get(route![*repo]).at("default_branch").await
}

/// `given`, or else the default branch.
pub(super) async fn ref_or_default(
    github: &Client,
    repo: &Repo,
    given: Option<&String>,
) -> Result<String> {
    match given {
        Some(name) => Ok(name.clone()),
        None => default_branch(github, repo).await,
    }
}

/// The error for a name that is none of `valid`.
pub(super) fn unknown<'a>(what: &str, name: &str, valid: impl Iterator<Item = &'a str>) -> Error {
    let valid = valid.collect::<Vec<_>>().join(", ");
    let valid = if valid.is_empty() { "none" } else { &valid };
    Error::input(format!("There is no {what} {name:?}. The repository has: {valid}."))
}

/// Whether two names differ at most in letter case and outer spaces.
pub(super) fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}
