//! Labels and milestones.

use super::issues::names;
use super::{Call, Route, created, no_content, ok};
use crate::github::wire::{Fields, Outcome, Refusal};
use crate::github::world::Access::{self, Read, Write};
use crate::github::world::Id;

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/labels", list),
    ("POST ~/labels", create),
    ("GET ~/labels/{name*}", |call| {
        ok(call.world.label_json(&call.world.labels[label(call, Read)?]))
    }),
    ("PATCH ~/labels/{name*}", update),
    ("DELETE ~/labels/{name*}", delete),
    ("GET ~/issues/{number}/labels", |call| {
        call.page(&call.world.labels_json(&call.world.issues[call.issue(Read)?]), &Clone::clone)
    }),
    ("POST ~/issues/{number}/labels", add),
    ("PUT ~/issues/{number}/labels", replace),
    ("DELETE ~/issues/{number}/labels/{name*}", remove),
    ("GET ~/milestones", list_milestones),
    ("POST ~/milestones", create_milestone),
    ("GET ~/milestones/{number}", get_milestone),
];

/// Either of two permissions will do for a repository's labels and milestones.
fn repo(call: &Call, access: Access) -> Outcome<Id> {
    call.repo("issues", access).or_else(|refusal| {
        let accepted = refusal
            .accepted
            .as_ref()
            .map(|first| format!("{first}; {}", first.replace("issues", "pull_requests")));
        call.repo("pull_requests", access).map_err(|_| Refusal { accepted, ..refusal })
    })
}

fn label(call: &Call, access: Access) -> Outcome<Id> {
    call.world
        .label(repo(call, access)?, &call.param("name"))
        .map(|label| label.id)
        .ok_or_else(Refusal::not_found)
}

fn list(call: &mut Call) -> Outcome {
    let mut labels: Vec<_> = call.world.labels_of(repo(call, Read)?).collect();
    labels.sort_by_key(|label| label.name.to_lowercase());
    call.page(&labels, &|label| call.world.label_json(label))
}

/// Refuses a bad colour, a long description, or a name that another label than `own` has.
fn check(call: &Call, repo: Id, name: &str, own: Option<Id>) -> Outcome<()> {
    let is_color =
        |color: &str| color.len() == 6 && color.bytes().all(|digit| digit.is_ascii_hexdigit());
    match () {
        () if call.world.label(repo, name).is_some_and(|other| Some(other.id) != own) => {
            Err(Refusal::invalid("Label", "name", "already_exists"))
        }
        () if !(1..=50).contains(&name.chars().count()) => {
            Err(Refusal::invalid("Label", "name", "invalid"))
        }
        () if !call.body.text("color").is_none_or(is_color) => {
            Err(Refusal::invalid("Label", "color", "invalid"))
        }
        () if call.body.text("description").is_some_and(|text| text.chars().count() > 100) => {
            Err(Refusal::custom("Label", "description is too long (maximum is 100 characters)"))
        }
        () => Ok(()),
    }
}

fn describe(call: &mut Call, id: Id) -> serde_json::Value {
    let label = &mut call.world.labels[id];
    if let Some(color) = call.body.text("color") {
        label.color = color.into();
    }
    if let Some(description) = call.body.get("description") {
        label.description = description.as_str().map(String::from);
    }
    call.world.label_json(&call.world.labels[id])
}

fn create(call: &mut Call) -> Outcome {
    let (repo, name) = (repo(call, Write)?, call.body.required("name")?);
    check(call, repo, name, None)?;
    let label = call.world.ensure_label(repo, name);
    created(describe(call, label))
}

/// Renames a label on every issue that has it, or takes it off.
fn relabel(call: &mut Call, label: Id, new: Option<&str>) {
    let label = &call.world.labels[label];
    for issue in call
        .world
        .issues
        .values_mut()
        .filter(|issue| issue.repo == label.repo && issue.has_label(&label.name))
    {
        issue.labels.retain(|name| *name != label.name);
        issue.labels.extend(new.map(String::from));
    }
}

fn update(call: &mut Call) -> Outcome {
    let label = label(call, Write)?;
    let name = call.body.text("new_name").unwrap_or(&call.world.labels[label].name).to_owned();
    check(call, call.world.labels[label].repo, &name, Some(label))?;
    relabel(call, label, Some(&name));
    call.world.labels[label].name = name;
    ok(describe(call, label))
}

fn delete(call: &mut Call) -> Outcome {
    let label = label(call, Write)?;
    relabel(call, label, None);
    call.world.labels.remove(&label);
    no_content()
}

fn asked(call: &Call) -> Vec<String> {
    names(call.body.as_array().map_or(call.body.list("labels"), Vec::as_slice), "name")
}

fn held(call: &Call, issue: Id) -> Outcome {
    ok(call.world.labels_json(&call.world.issues[issue]).into())
}

fn add(call: &mut Call) -> Outcome {
    let (issue, names) = (call.issue(Write)?, asked(call));
    if names.is_empty() {
        return Err(Refusal::new(
            422,
            "Invalid request.\n\nFor 'properties/labels', 1 item required; only 0 were supplied.",
        ));
    }
    call.world.add_labels(issue, call.login(), &names)?;
    held(call, issue)
}

fn replace(call: &mut Call) -> Outcome {
    let (issue, names) = (call.issue(Write)?, asked(call));
    call.world.replace_labels(issue, call.login(), &names)?;
    held(call, issue)
}

fn remove(call: &mut Call) -> Outcome {
    let (issue, name) = (call.issue(Write)?, call.param("name"));
    call.world.remove_label(issue, call.login(), &name)?;
    held(call, issue)
}

fn list_milestones(call: &mut Call) -> Outcome {
    let repo = repo(call, Read)?;
    let milestones: Vec<_> = call
        .world
        .milestones
        .values()
        .filter(|one| one.repo == repo && call.wants_state(one.open))
        .collect();
    call.page(&milestones, &|milestone| call.world.milestone_json(milestone))
}

fn create_milestone(call: &mut Call) -> Outcome {
    let repo = repo(call, Write)?;
    let milestone = call.world.add_milestone(repo, call.body.required("title")?)?;
    call.world.milestones[milestone].open = call.body["state"] != "closed";
    created(call.world.milestone_json(&call.world.milestones[milestone]))
}

fn get_milestone(call: &mut Call) -> Outcome {
    let milestone = call.world.milestone(repo(call, Read)?, call.number("number"));
    ok(call.world.milestone_json(milestone.ok_or_else(Refusal::not_found)?))
}
