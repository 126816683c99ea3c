//! Which values a prompt may name, and where each comes from.

use std::collections::{BTreeMap, BTreeSet};

/// The triggering title and body, or comment, cleaned for the model.
pub const EVENT_TEXT: &str = "steps.sanitized.outputs.text";
/// The triggering item's title, cleaned for the model.
pub const EVENT_TITLE: &str = "steps.sanitized.outputs.title";
/// The triggering body or comment, cleaned for the model.
pub const EVENT_BODY: &str = "steps.sanitized.outputs.body";
/// The slash command or label that started the run.
pub const COMMAND: &str = "needs.pre_activation.outputs.matched_command";

/// Each prefix, and the names that may follow it.
const ALLOWED: [(&str, &str); 11] = [
    (
        "github",
        "actor event_name job repository repository_owner run_id run_number run_attempt server_url sha workflow workspace",
    ),
    ("github.event", "action after before"),
    ("github.event.issue", "number state title"),
    ("github.event.pull_request", "number state title head.sha base.sha"),
    ("github.event.discussion", "number title category.name"),
    ("github.event.release", "id name tag_name assets[0].id"),
    ("github.event.repository", "id default_branch"),
    ("github.event.workflow_run", "id number run_number conclusion status event html_url head_sha"),
    (
        "github.event",
        "milestone.id milestone.number deployment.id deployment.environment deployment_status.state workflow_job.id workflow_job.run_id",
    ),
    (
        "github.event",
        "check_run.id check_suite.id comment.id deployment_status.id head_commit.id installation.id label.id organization.id",
    ),
    (
        "github.event",
        "page.id project.id project_card.id project_column.id review.id review_comment.id sender.id",
    ),
];
const FAMILIES: [&str; 6] =
    ["needs.", "steps.", "inputs.", "github.event.inputs.", "env.", "experiments."];

pub(crate) fn allowed() -> impl Iterator<Item = String> {
    ALLOWED
        .iter()
        .flat_map(|(prefix, names)| names.split(' ').map(move |name| format!("{prefix}.{name}")))
}

pub(crate) fn is_allowed(term: &str) -> bool {
    FAMILIES.iter().any(|family| term.starts_with(family))
        || allowed().any(|allowed| allowed == term)
}

/// The name of a value that hubhand works out itself.
pub(crate) fn own(term: &str) -> Option<&'static str> {
    let prefixes =
        ["steps.sanitized.outputs.", "needs.activation.outputs.", "needs.pre_activation.outputs."];
    match prefixes
        .iter()
        .position(|prefix| term.starts_with(prefix))
        .map(|at| (at, &term[prefixes[at].len()..]))?
    {
        (0 | 1, "text") => Some(EVENT_TEXT),
        (0 | 1, "title") => Some(EVENT_TITLE),
        (0 | 1, "body") => Some(EVENT_BODY),
        (1, "slash_command" | "label_command") | (2, "matched_command") => Some(COMMAND),
        _ => None,
    }
}

/// `text` with gh-aw's second job standing for our first, which does the work of both.
pub(crate) fn renamed(text: &str) -> String {
    text.replace("needs.activation.", "needs.pre_activation.")
}

/// As [`renamed`], for the author's own jobs. To them the agent's success stands for that of gh-aw's `detection`.
pub(crate) fn in_our_jobs(text: &str) -> String {
    const PASSED: &str = "(needs.agent.result == 'success' && 'true' || 'false')";
    let names = [
        ("needs.detection.result", "needs.agent.result"),
        ("needs.detection.outputs.detection_conclusion", "needs.agent.result"),
        ("needs.detection.outputs.detection_success", PASSED),
        ("needs.detection.outputs.success", PASSED),
        ("needs.conclusion.", "needs.safe_outputs."),
    ];
    names.iter().fold(renamed(text), |text, (theirs, ours)| text.replace(theirs, ours))
}

/// What exists by the time that the agent's step starts.
#[derive(Default)]
pub(crate) struct Scope {
    pub steps: BTreeSet<String>,
    /// Earlier jobs with their outputs, which a called workflow does not show.
    pub jobs: BTreeMap<String, Option<BTreeSet<String>>>,
    pub inputs: BTreeSet<String>,
    pub secret_variables: BTreeSet<String>,
}

impl Scope {
    pub fn is_secret(&self, term: &str) -> bool {
        term.strip_prefix("env.").is_some_and(|name| has(&self.secret_variables, name))
    }

    /// Why a term can have no value, if it cannot.
    pub fn lacks(&self, term: &str) -> Option<String> {
        let term = renamed(term).replace("github.event.inputs.", "inputs.");
        match term.split('.').collect::<Vec<_>>()[..] {
            ["experiments", ..] => Some("hubhand runs no experiments".to_owned()),
            ["inputs", name, ..] if !has(&self.inputs, name) => {
                Some(format!("no trigger declares the input `{name}`"))
            }
            ["steps", id, ..] if !has(&self.steps, id) => {
                Some(format!("no step before the agent has the id `{id}`"))
            }
            ["needs", job, ..] if !self.jobs.contains_key(job) => {
                Some(format!("no job `{job}` runs before the agent"))
            }
            ["needs", job, "outputs", name]
                if self.jobs[job].as_ref().is_some_and(|outputs| !has(outputs, name)) =>
            {
                Some(format!("the job `{job}` has no output `{name}`"))
            }
            _ => None,
        }
    }
}

/// Actions reads names in any letter case.
fn has(names: &BTreeSet<String>, name: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
}
