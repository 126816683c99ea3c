//! The permissions that the gates need, and those with which a run shows that it has started.

use crate::Workflow;
use crate::keys::permissions::Grants;

/// What the gates read.
pub(super) fn gate_reads(workflow: &Workflow) -> Grants {
    let (gates, mut grants) = (&workflow.gates, Grants::default());
    let searches = gates.skip_if_match.is_some() || gates.skip_if_no_match.is_some();
    let wanted = [
        ("contents", true),
        ("issues", searches),
        ("pull-requests", searches),
        ("checks", gates.skip_if_check_failing.is_some()),
        ("actions", gates.cooldown.is_some() || gates.rate_limit.is_some()),
    ];
    wanted.iter().filter(|(_, needed)| *needed).for_each(|(scope, _)| grants.read(scope));
    grants
}

/// The scopes of the items that an event or a command's place can be about.
fn subjects(place: &str) -> &'static [&'static str] {
    match place {
        "issues" => &["issues"],
        "issue_comment" | "workflow_call" => &["issues", "pull-requests"],
        "discussion" | "discussion_comment" => &["discussions"],
        name if name.starts_with("pull_request") => &["pull-requests"],
        _ => &[],
    }
}

/// Write access to those of `wanted` that the workflow's events can be about.
fn writes_to(workflow: &Workflow, wanted: &[&str]) -> Grants {
    let mut grants = Grants::default();
    let reached = workflow.triggers.on.keys().flat_map(|event| subjects(event));
    reached.filter(|scope| wanted.contains(scope)).for_each(|scope| grants.write(scope));
    grants
}

/// The writes that the applying job needs to end what the first job began.
pub(super) fn finishing(workflow: &Workflow) -> Grants {
    let mut grants = writes_to(workflow, workflow.status_comment());
    if workflow.triggers.events.iter().any(|event| event.lock) && !workflow.is_staged() {
        grants.write("issues");
    }
    grants
}

pub(super) fn acknowledging(workflow: &Workflow) -> Grants {
    let mut grants = finishing(workflow);
    if !workflow.is_staged() {
        workflow
            .gates
            .reaction
            .iter()
            .for_each(|(_, wanted)| grants.add(&writes_to(workflow, wanted)));
        let removing =
            workflow.triggers.label_command.iter().filter(|command| command.remove_label);
        removing
            .flat_map(|command| &command.places)
            .flat_map(|place| subjects(place))
            .for_each(|scope| grants.write(scope));
    }
    grants
}
