//! Labels and logins as GitHub spells them.

use hubhand_github::ops::{Label, ListLabels};
use hubhand_github::{Paging, Repo};

use crate::context::{Context, Stop};
use crate::declare::{Word, suggest};

/// Whether `name` is among `names`, in any letter case.
pub(crate) fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|other| other.to_lowercase() == name.to_lowercase())
}

pub(crate) async fn repository_labels(cx: &Context<'_>, repo: &Repo) -> Result<Vec<Label>, Stop> {
    Ok(cx.read(ListLabels { paging: Paging::ALL, ..ListLabels::new(repo.clone()) }).await?.items)
}

/// The labels as the repository spells them. GitHub would create one that the model made up, so that is refused.
/// One that the policy spells out is its author's choice, and need not exist yet.
pub(crate) async fn existing_labels(
    cx: &Context<'_>,
    repo: &Repo,
    wanted: &[Word<128>],
    chosen_by_policy: &[String],
) -> Result<Vec<String>, Stop> {
    let mut known = chosen_by_policy.to_vec();
    if wanted.iter().any(|label| !has(&known, label)) {
        known.extend(repository_labels(cx, repo).await?.into_iter().map(|label| label.name));
    }
    known.retain(|label| !label.contains('*'));
    let spelled = |label: &Word<128>| {
        let found = known.iter().find(|name| name.to_lowercase() == label.to_lowercase()).cloned();
        found.ok_or_else(|| {
            Stop::Refused(format!("{repo} has no label `{}`; {}", label.0, suggest(label, &known)))
        })
    };
    wanted.iter().map(spelled).collect()
}

/// A reviewer's login as GitHub wants it.
pub(crate) fn reviewer(login: &str) -> String {
    if login.eq_ignore_ascii_case("copilot") {
        "copilot-pull-request-reviewer[bot]".into()
    } else {
        login.into()
    }
}

/// The login of a coding agent, which GitHub assigns in a way of its own.
pub(crate) fn agent(name: &str) -> String {
    if name.eq_ignore_ascii_case("copilot") { "copilot-swe-agent".into() } else { name.into() }
}
