//! What the program, and not the model, knows about a run.

use std::collections::BTreeMap;

use hubhand_git::{Oid, Store};
use hubhand_github::{Endpoints, Repo};
use serde_json::Value;

use crate::PathSet;

/// The run whose outputs pass the gate.
#[derive(Clone, Debug)]
pub struct Run {
    /// Where outputs go unless the policy names another repository.
    pub repo: Repo,
    /// The same for every attempt of the run, since item keys come from it.
    pub id: String,
    /// The run's page.
    pub url: Option<String>,
    /// Tells this workflow's items from those of others that post under the same identity.
    pub workflow_id: String,
    /// The name in footers.
    pub workflow_name: String,
    /// A further marker to search items by.
    pub tracker_id: Option<String>,
    /// Where the workflow was installed from, as `owner/repo/path@ref`.
    pub source: Option<String>,
    /// The model's name, for templates.
    pub model: Option<String>,
    /// The event's name, such as `issue_comment`.
    pub event: Option<String>,
    /// The item that the event is about.
    pub trigger: Option<Trigger>,
    /// The tag of the release that the event is about.
    pub release_tag: Option<String>,
    /// The actor, and the authors and assignees in the event. They may be mentioned.
    pub people: Vec<String>,
    /// Phrases that would start the agent again, which outputs show as code.
    pub trigger_phrases: Vec<String>,
    /// The branch that the workflow runs on, which new pull requests target.
    pub branch: Option<String>,
    /// The repository's default branch. Knowing it saves a request.
    pub default_branch: Option<String>,
    /// The commit that the workflow runs on, and its ref, which code scanning alerts belong to.
    pub commit: Option<(Oid, String)>,
}

/// An issue, pull request or discussion that started a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trigger {
    Issue(u64),
    PullRequest(u64),
    Discussion(u64),
}

impl Trigger {
    pub(crate) fn number(self) -> u64 {
        let (Self::Issue(number) | Self::PullRequest(number) | Self::Discussion(number)) = self;
        number
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Issue(_) => "issue",
            Self::PullRequest(_) => "pull request",
            Self::Discussion(_) => "discussion",
        }
    }
}

impl Run {
    /// A run that no event started.
    pub fn new(repo: Repo, id: impl Into<String>, workflow_id: impl Into<String>) -> Self {
        let workflow_id = workflow_id.into();
        Self {
            repo,
            id: id.into(),
            url: None,
            workflow_name: workflow_id.clone(),
            workflow_id,
            tracker_id: None,
            source: None,
            model: None,
            event: None,
            trigger: None,
            release_tag: None,
            people: Vec::new(),
            trigger_phrases: Vec::new(),
            branch: None,
            default_branch: None,
            commit: None,
        }
    }

    /// The run that Actions' variables and the event's `payload` describe.
    ///
    /// Outside Actions the id is a constant, so applying the same items twice writes them once.
    pub fn from_actions(
        repo: Repo,
        workflow_id: &str,
        endpoints: &Endpoints,
        environment: &BTreeMap<String, String>,
        payload: &Value,
    ) -> Self {
        let variable =
            |name: &str| environment.get(name).filter(|value| !value.is_empty()).cloned();
        let text =
            |pointer: &str| payload.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let number = |key: &str| payload[key]["number"].as_u64();
        let issue = if payload["issue"]["pull_request"].is_object() {
            Trigger::PullRequest
        } else {
            Trigger::Issue
        };
        let trigger = (number("pull_request").map(Trigger::PullRequest))
            .or(number("issue").map(issue))
            .or(number("discussion").map(Trigger::Discussion));

        let parts =
            ["issue", "pull_request", "discussion", "comment", "review"].map(|key| &payload[key]);
        let assignees = parts.iter().filter_map(|part| part["assignees"].as_array()).flatten();
        let accounts =
            parts.iter().map(|part| &part["user"]).chain(assignees).chain([&payload["sender"]]);
        let people = accounts
            .filter(|account| account["type"] != "Bot")
            .filter_map(|account| account["login"].as_str());

        let (id, reference) = (variable("GITHUB_RUN_ID"), variable("GITHUB_REF"));
        let own_branch =
            reference.as_ref().and_then(|name| name.strip_prefix("refs/heads/")).map(str::to_owned);
        Self {
            url: id.as_ref().map(|id| format!("{}/actions/runs/{id}", endpoints.web(&repo))),
            event: variable("GITHUB_EVENT_NAME"),
            trigger,
            release_tag: text("/release/tag_name"),
            people: people.map(str::to_owned).collect(),
            branch: variable("GITHUB_BASE_REF").or(own_branch),
            default_branch: text("/repository/default_branch"),
            commit: variable("GITHUB_SHA").and_then(|sha| sha.parse().ok()).zip(reference),
            ..Self::new(repo, id.as_deref().unwrap_or("local"), workflow_id)
        }
    }
}

/// How commits land, where a built-in job and not a policy file decides.
#[derive(Clone, Debug, Default)]
pub struct Landing {
    /// Never published, whatever the policy. Changes to them are left out and named, and the rest is a draft.
    pub protected_paths: PathSet,
    /// A store that already holds the commits, which saves fetching them.
    pub store: Option<Store>,
    /// The commit that the program started the work from. Any other base is checked against the server.
    pub start: Option<Oid>,
    /// The branch of a new pull request, continued if it exists. See [`continuing_branch`](crate::continuing_branch).
    pub branch: Option<String>,
    /// Takes commits that cannot go to a pull request's own branch. Gets a suffix if other work is there.
    pub side_branch: Option<String>,
    /// Send commits for a pull request to the side branch in any case.
    pub propose_only: bool,
    /// Switch a pull request's auto-merge off before pushing to it.
    pub disable_auto_merge: bool,
    /// Trusted Markdown that goes before the model's description.
    pub before: String,
    /// Trusted Markdown that goes after it.
    pub after: String,
}

/// The commit that a review job read, which may no longer be the pull request's head.
#[derive(Clone, Debug)]
pub struct Reviewed {
    /// The review is attached to this commit.
    pub commit: Oid,
    /// The hunks of each file's diff at that commit, by path.
    pub patches: BTreeMap<String, String>,
    /// Trusted Markdown that follows the review's body, and may end in marker lines.
    pub after: String,
}
