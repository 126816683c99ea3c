//! Issues, their assignees, types and fields, and the links between them.

use serde_json::{Value, json};

use super::{Call, Route, created, no_content, ok};
use crate::github::json::{Object, identified};
use crate::github::wire::{Fields, Outcome, Refusal};
use crate::github::world::Access::{Post, Read, Write};
use crate::github::world::{Field, Id, Issue, Kind};

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/issues", list),
    ("POST ~/issues", create),
    ("GET ~/issues/{number}", |call| ok(show(call, call.issue(Read)?))),
    ("PATCH ~/issues/{number}", update),
    ("GET ~/issues/{number}/events", list_events),
    ("PUT ~/issues/{number}/lock", |call| set_lock(call, true)),
    ("DELETE ~/issues/{number}/lock", |call| set_lock(call, false)),
    ("GET ~/assignees/{login}", check_assignee),
    ("POST ~/issues/{number}/assignees", add_assignees),
    ("DELETE ~/issues/{number}/assignees", remove_assignees),
    ("GET ~/issues/{number}/parent", get_parent),
    ("GET ~/issues/{number}/sub_issues", |call| {
        page(call, call.world.sub_issues(call.issue(Read)?).collect())
    }),
    ("POST ~/issues/{number}/sub_issues", add_sub_issue),
    ("GET ~/issues/{number}/dependencies/blocked_by", list_blockers),
    ("POST ~/issues/{number}/dependencies/blocked_by", add_blocker),
    ("GET ~/issue-types", |call| list_types(call, call.visible_repo()?)),
    ("GET /orgs/{owner}/issue-types", |call| list_types(call, first_repo_of_owner(call)?)),
    ("GET /orgs/{owner}/issue-fields", list_fields),
    ("GET ~/issues/{number}/issue-field-values", |call| ok(field_values(call, call.issue(Read)?))),
    ("POST ~/issues/{number}/issue-field-values", add_field_values),
];

fn show(call: &Call, issue: Id) -> Value {
    call.rendered(call.world.issue_json(&call.world.issues[issue]))
}

fn page(call: &Call, issues: Vec<&Issue>) -> Outcome {
    call.page(&issues, &|issue| call.world.issue_json(issue))
}

/// Orders issues that come oldest first as the query asks.
pub(super) fn sort(call: &Call, issues: &mut [&Issue], direction: &str) {
    match call.query("sort") {
        Some("updated") => issues.sort_by_key(|issue| issue.updated_at),
        Some("comments" | "popularity") => {
            issues.sort_by_key(|issue| call.world.conversation(issue.id).count())
        }
        _ => issues.sort_by_key(|issue| issue.id),
    }
    if call.query(direction) != Some("asc") {
        issues.reverse();
    }
}

fn list(call: &mut Call) -> Outcome {
    let repo = call.repo("issues", Read)?;
    let among = |name, held: &[String]| match call.query(name) {
        None => true,
        Some("none") => held.is_empty(),
        Some("*") => !held.is_empty(),
        Some(wanted) => held.iter().any(|value| value.eq_ignore_ascii_case(wanted)),
    };
    let wanted = |issue: &&Issue| {
        issue.kind != Kind::Discussion
            && call.wants_state(issue.is_open())
            && call.wants("creator", &issue.author)
            && call.is_since(issue.updated_at)
            && call
                .query("labels")
                .is_none_or(|names| names.split(',').all(|name| issue.has_label(name.trim())))
            && among("assignee", &issue.assignees)
            && among("type", issue.issue_type.as_slice())
            && among("milestone", issue.milestone.map(|number| number.to_string()).as_slice())
    };
    let mut issues: Vec<_> = call.world.issues_of(repo).filter(wanted).collect();
    sort(call, &mut issues, "direction");
    page(call, issues)
}

fn create(call: &mut Call) -> Outcome {
    let repo = call.repo("issues", Post)?;
    let (title, body) = (call.body.required("title")?, call.body.text("body").unwrap_or(""));
    let issue = call.world.open(repo, Kind::Issue, call.login(), title, body)?;
    if let Err(refusal) = set_planning(call, issue) {
        call.world.issues.remove(&issue);
        return Err(refusal);
    }
    created(show(call, issue))
}

/// The issue or pull request in the path, if the caller may change it.
pub(super) fn editable(call: &Call, issue: Id) -> Outcome<Id> {
    call.world.allow_edit(call.caller, issue, &call.world.issues[issue].author)
}

/// Applies the title, body and state of the request.
pub(super) fn rewrite(call: &mut Call, issue: Id) -> Outcome<()> {
    let (body, login) = (call.body, call.login());
    let state = body.one_of("state", &["open", "closed"])?;
    let reason =
        body.one_of("state_reason", &["completed", "not_planned", "duplicate", "reopened"])?;
    let text = body.get("body").map(|text| text.as_str().unwrap_or(""));
    call.world.rewrite(issue, login, body.text("title"), text)?;
    match state {
        Some("closed") => call.world.close(issue, login, reason),
        Some(_) => call.world.reopen(issue, login)?,
        None => {}
    }
    Ok(())
}

fn update(call: &mut Call) -> Outcome {
    let issue = editable(call, call.issue(Post)?)?;
    let original = call.body["duplicate_issue_id"]
        .as_u64()
        .filter(|_| call.body["state_reason"] == "duplicate");
    if original.is_some_and(|id| id == issue || !call.world.issues.contains_key(&id)) {
        return Err(Refusal::invalid("Issue", "duplicate_issue_id", "invalid"));
    }
    set_planning(call, issue)?;
    rewrite(call, issue)?;
    if original.is_some() {
        call.world.issues[issue].duplicate_of = original;
    }
    ok(show(call, issue))
}

/// The strings of a list whose items may also be objects that hold one under `key`.
pub(super) fn names(list: &[Value], key: &str) -> Vec<String> {
    list.iter().filter_map(|item| item.as_str().or(item.text(key))).map(String::from).collect()
}

/// Applies labels, assignees and the like. As on GitHub, those of a mere reader are dropped.
fn set_planning(call: &mut Call, id: Id) -> Outcome<()> {
    if call.world.allow_issue(call.caller, id, Write).is_err() {
        return Ok(());
    }
    let (body, mut issue) = (call.body, call.world.issues[id].clone());
    let invalid = |field| Refusal::invalid("Issue", field, "invalid");
    if body.get("assignees").is_some() {
        let assignable = |login: &String| {
            call.world.assignable(issue.repo, login).ok_or_else(|| invalid("assignees"))
        };
        issue.assignees = names(body.list("assignees"), "login")
            .iter()
            .map(assignable)
            .collect::<Outcome<_>>()?;
    }
    if let Some(wanted) = body.get("milestone") {
        let number = wanted.as_u64().or_else(|| wanted.as_str()?.parse().ok());
        issue.milestone =
            number.filter(|number| call.world.milestone(issue.repo, *number).is_some());
        (wanted.is_null() || issue.milestone.is_some())
            .then_some(())
            .ok_or_else(|| invalid("milestone"))?;
    }
    if let Some(wanted) = body.get("type") {
        let known = wanted.as_str().and_then(|name| call.world.issue_types.named(issue.repo, name));
        issue.issue_type = known.map(|known| known.name.clone());
        (wanted.is_null() || known.is_some()).then_some(()).ok_or_else(|| invalid("type"))?;
    }
    for entry in body.list("issue_field_values") {
        let name =
            call.world.check_field(issue.repo, entry["field_id"].as_u64(), &entry["value"])?;
        issue.fields.insert(name, entry["value"].clone());
    }
    call.world.issues[id] = issue;
    if let Some(parent) = body["parent_issue_id"].as_u64() {
        call.world.issues.get(&parent).ok_or_else(|| invalid("parent_issue_id"))?;
        call.world.add_sub_issue(parent, id, false)?;
    }
    match body.get("labels") {
        Some(_) => call.world.replace_labels(id, call.login(), &names(body.list("labels"), "name")),
        None => Ok(()),
    }
}

fn list_events(call: &mut Call) -> Outcome {
    let issue = call.issue(Read)?;
    let events: Vec<_> = call.world.events.values().filter(|event| event.issue == issue).collect();
    call.page(&events, &|event| call.world.event_json(event))
}

fn set_lock(call: &mut Call, locked: bool) -> Outcome {
    let issue = call.issue(Write)?;
    call.world.touch(issue).locked = locked;
    no_content()
}

fn check_assignee(call: &mut Call) -> Outcome {
    call.world
        .assignable(call.visible_repo()?, &call.param("login"))
        .ok_or_else(Refusal::not_found)?;
    no_content()
}

fn add_assignees(call: &mut Call) -> Outcome {
    let issue = call.issue(Write)?;
    call.world.assign(issue, &names(call.body.list("assignees"), "login"));
    created(show(call, issue))
}

fn remove_assignees(call: &mut Call) -> Outcome {
    let (issue, logins) = (call.issue(Write)?, call.body.texts("assignees"));
    call.world
        .touch(issue)
        .assignees
        .retain(|held| !logins.iter().any(|login| login.eq_ignore_ascii_case(held)));
    ok(show(call, issue))
}

fn get_parent(call: &mut Call) -> Outcome {
    let parent = call.world.issues[call.issue(Read)?].parent;
    ok(show(call, parent.ok_or_else(|| Refusal::new(404, "No parent issue found"))?))
}

fn add_sub_issue(call: &mut Call) -> Outcome {
    let parent = call.issue(Write)?;
    call.world.add_sub_issue(
        parent,
        call.body["sub_issue_id"].as_u64().unwrap_or(0),
        call.body.flag("replace_parent"),
    )?;
    created(show(call, parent))
}

fn list_blockers(call: &mut Call) -> Outcome {
    let issues = &call.world.issues;
    page(call, issues[call.issue(Read)?].blocked_by.iter().map(|id| &issues[*id]).collect())
}

fn add_blocker(call: &mut Call) -> Outcome {
    let issue = call.issue(Write)?;
    let blocker = call.body["issue_id"]
        .as_u64()
        .filter(|id| call.world.issues.contains_key(id))
        .ok_or_else(Refusal::not_found)?;
    if call.world.issues[issue].blocked_by.contains(&blocker) {
        return Err(Refusal::new(422, "Validation failed: Target issue has already been taken"));
    }
    call.world.touch(issue).blocked_by.push(blocker);
    created(show(call, issue))
}

/// Types and fields are kept with a repository, so an organization's are those of its first.
fn first_repo_of_owner(call: &Call) -> Outcome<Id> {
    let mut owned = call
        .world
        .repos
        .values()
        .filter(|repo| repo.owner.eq_ignore_ascii_case(&call.param("owner")));
    owned
        .find_map(|repo| call.world.allow(call.caller, repo.id, "metadata", Read).ok())
        .ok_or_else(Refusal::not_found)
}

fn list_types(call: &Call, repo: Id) -> Outcome {
    ok(call.world.issue_types.of(repo).map(|named| named.issue_type_json()).collect())
}

fn list_fields(call: &mut Call) -> Outcome {
    let repo = first_repo_of_owner(call)?;
    let show = |field: &Field| {
        let options: Value =
            field.options.iter().map(|(id, name)| json!({"id": id, "name": name})).collect();
        identified("IF", field.id)
            .and(json!({"name": field.name, "data_type": field.data_type, "options": options}))
    };
    ok(call.world.fields.values().filter(|field| field.repo == repo).map(show).collect())
}

fn field_values(call: &Call, issue: Id) -> Value {
    let issue = &call.world.issues[issue];
    let show = |field: &Field| {
        let value = issue.fields.get(&field.name).filter(|_| field.repo == issue.repo)?;
        let names = value.as_array().map(|choices| names(choices, "name").join(", "));
        let value = names.map_or_else(|| value.clone(), Value::from);
        Some(
            json!({"issue_field_id": field.id, "node_id": format!("IFV_{}", field.id), "data_type": field.data_type, "value": value}),
        )
    };
    call.world.fields.values().filter_map(show).collect()
}

fn add_field_values(call: &mut Call) -> Outcome {
    let issue = call.issue(Write)?;
    set_planning(call, issue)?;
    ok(field_values(call, issue))
}
