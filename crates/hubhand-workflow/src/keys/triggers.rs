//! The events under `on:`, with schedules, commands and the filters that Actions itself lacks.

use hubhand_text::near_miss;
use serde_json::{Map, Value, json};

use crate::field::{Field, Fields, Phase, Reading};
use crate::node::{Kind, Node, same_key};
use crate::schedule;

const EVENTS: &str = "branch_protection_rule check_run check_suite create delete deployment deployment_status discussion \
    discussion_comment fork gollum issue_comment issues label merge_group milestone page_build public pull_request \
    pull_request_review pull_request_review_comment pull_request_target push registry_package release repository_dispatch \
    status watch workflow_call workflow_dispatch workflow_run";
/// Each filter, its opposite, and the events on which Actions heeds them.
const FILTERS: [(&str, &str, &str); 3] = [
    (
        "branches",
        "branches-ignore",
        "push pull_request pull_request_target workflow_run merge_group",
    ),
    ("tags", "tags-ignore", "push"),
    ("paths", "paths-ignore", "push pull_request pull_request_target"),
];
const COMMON_TYPES: &str = "opened edited closed reopened created deleted labeled unlabeled assigned unassigned synchronize \
    ready_for_review review_requested submitted dismissed published unpublished released prereleased completed requested \
    rerequested answered unanswered locked unlocked pinned unpinned milestoned demilestoned typed untyped enqueued dequeued \
    review_request_removed";
const PULL_REQUEST_DEFAULTS: [&str; 3] = ["opened", "synchronize", "reopened"];

/// Where a slash command may be typed.
const COMMAND_PLACES: [&str; 8] = [
    "issues",
    "issue_comment",
    "pull_request",
    "pull_request_comment",
    "pull_request_review_comment",
    "discussion",
    "discussion_comment",
    "*",
];
const LABEL_PLACES: [&str; 4] = ["issues", "pull_request", "discussion", "*"];

/// What starts a workflow.
#[derive(Debug, Clone, Default)]
pub struct Triggers {
    /// The `on:` of the compiled workflow.
    pub(crate) on: Map<String, Value>,
    /// The events that start it with no command.
    pub events: Vec<Event>,
    /// `/name` at the start of a body or comment.
    pub slash_command: Option<Command>,
    /// A label that is used like a button.
    pub label_command: Option<Command>,
}

/// One event, and the filters that hubhand applies to it. An empty list lets everything through.
#[derive(Debug, Clone, Default)]
pub struct Event {
    /// Such as `issues`.
    pub name: &'static str,
    /// Its activity types.
    pub types: Vec<String>,
    /// The forks whose pull requests are admitted. Here an empty list admits none.
    pub forks: Vec<String>,
    /// The labels that a `labeled` or `unlabeled` event must be about.
    pub labels: Vec<String>,
    /// Whether a pull request must be a draft, or must not.
    pub draft: Option<bool>,
    /// A `workflow_run`'s conclusions, or a `deployment_status`'s states.
    pub outcomes: Vec<String>,
    /// Lock the issue while the agent works.
    pub lock: bool,
}

/// A slash command or a label command.
#[derive(Debug, Clone, Default)]
pub struct Command {
    /// Its names, without the slash.
    pub names: Vec<String>,
    /// Where it counts: event names, and `pull_request_comment`.
    pub places: Vec<&'static str>,
    /// The forks whose code is checked out for it.
    pub forks: Vec<String>,
    /// Take the label off again.
    pub remove_label: bool,
}

/// The events that a run can have.
pub(crate) fn event_names() -> Vec<&'static str> {
    EVENTS.split_whitespace().chain(["schedule"]).collect()
}

/// Whether a key under `on:` starts runs, where the others only decide about them.
pub(crate) fn is_trigger(key: &str) -> bool {
    let commands = ["slash_command", "command", "label_command"];
    event_names().into_iter().chain(commands).any(|name| same_key(name, key))
}

/// `on:` as a mapping, whichever short form it was written in.
pub(crate) fn spelled_out(on: &Node, reading: &Reading) -> Node {
    if matches!(on.kind, Kind::Map(_)) {
        return on.clone();
    }
    let mut entries = Vec::new();
    for item in on.items() {
        let text = item.written().unwrap_or_default().trim();
        let event =
            |name: &str| if name == "issue" { "issues".to_owned() } else { name.replace('-', "_") };
        let long = match text.split([' ', ',']).filter(|word| !word.is_empty()).collect::<Vec<_>>()
            [..]
        {
            _ if schedule::is_phrase(text) => json!({ "schedule": text }),
            [name] if name.starts_with('/') => json!({ "slash_command": name }),
            ["manual"] => json!({ "workflow_dispatch": null }),
            [name] => json!({ name: null }),
            ["push", "to", branch] => json!({ "push": { "branches": [branch] } }),
            [name, "labeled", ref labels @ ..] => {
                json!({ event(name): { "types": ["labeled"], "names": labels } })
            }
            [name, activity] => json!({ event(name): { "types": [activity] } }),
            _ => {
                reading.error(&item.place, "`on` takes an event, a list or mapping of events, a schedule such as `daily`, or a `/command`");
                continue;
            }
        };
        entries.extend_from_slice(Node::from_json(long, &item.place).entries());
    }
    Node { kind: Kind::Map(entries), place: on.place.clone() }
}

impl Triggers {
    pub(crate) fn read(keys: &mut Fields, workflow_id: &str) -> Self {
        let mut triggers = Self::default();
        for (name, field) in
            EVENTS.split_whitespace().filter_map(|name| Some((name, keys.take(name)?)))
        {
            let (event, filters) = field.mapping(|keys| event(name, keys));
            if filters.get("workflows") == Some(&json!([])) {
                field.refuse("needs `workflows`, the names of those that it follows");
            }
            triggers.on.insert(name.to_owned(), filters.into());
            triggers.events.push(event);
        }
        if let Some(field) = keys.take("schedule") {
            triggers.schedule(&field, workflow_id);
        }
        triggers.slash_command = keys
            .either("slash_command", "command")
            .map(|field| command(&field, workflow_id, &COMMAND_PLACES));
        triggers.label_command =
            keys.take("label_command").map(|field| command(&field, workflow_id, &LABEL_PLACES));
        for place in triggers
            .slash_command
            .iter()
            .flat_map(|command| command.places.clone())
            .collect::<Vec<_>>()
        {
            let types: &[&str] = if matches!(place, "issues" | "pull_request") {
                &["opened", "edited", "reopened"]
            } else {
                &["created", "edited"]
            };
            triggers.listen(
                if place == "pull_request_comment" { "issue_comment" } else { place },
                types,
            );
        }
        for place in triggers
            .label_command
            .iter()
            .flat_map(|command| command.places.clone())
            .collect::<Vec<_>>()
        {
            triggers.listen(place, &["labeled"]);
        }
        triggers
    }

    /// The event that starts the workflow with no command, if this is one.
    pub fn event(&self, name: &str, activity: &str) -> Option<&Event> {
        let is_wanted = |event: &&Event| {
            event.types.is_empty() || event.types.iter().any(|wanted| wanted == activity)
        };
        self.events.iter().filter(is_wanted).find(|event| event.name == name)
    }

    /// The inputs of `workflow_dispatch` and `workflow_call`, each with its declaration.
    pub fn inputs(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.on.values().filter_map(|event| event["inputs"].as_object()).flatten()
    }

    pub(crate) fn has_command(&self) -> bool {
        self.slash_command.is_some() || self.label_command.is_some()
    }

    /// Whether each event is a request of its own, which a later one about the same item does not replace.
    pub(crate) fn needs_every_event(&self) -> bool {
        let is_request = |event: &Event| {
            event.name.ends_with("comment")
                || event.name.ends_with("review")
                || !event.labels.is_empty()
                || event.types.iter().any(|activity| activity.ends_with("labeled"))
        };
        self.has_command() || self.events.iter().any(is_request)
    }

    fn schedule(&mut self, field: &Field, workflow_id: &str) {
        let entry = |item: &Field| {
            item.mapping_or("cron", |keys| {
                let timezone = keys.take("timezone");
                let Some(phrase) = keys.text("cron") else { return item.error("needs a phrase such as `daily`, or `cron:`") };
                let cron = schedule::cron(&phrase, workflow_id).map_err(|problem| item.refuse(format!("`{phrase}` {problem}"))).ok()?;
                match timezone {
                    Some(zone) if !schedule::is_cron(&phrase) => zone.error("goes with five cron fields only; in a phrase, write the time as `9am utc+2`"),
                    Some(zone) => Some(json!({ "cron": cron, "timezone": zone.text()? })),
                    None => Some(json!({ "cron": cron })),
                }
            })
        };
        if field.node.is_null() {
            field.refuse("needs a phrase such as `daily`, or `cron:`");
        }
        self.on.insert("schedule".to_owned(), field.items().iter().filter_map(entry).collect());
        self.events.push(Event { name: "schedule", ..Event::default() });
        if field.node.written().is_some() && !self.on.contains_key("workflow_dispatch") {
            self.on.insert("workflow_dispatch".to_owned(), json!({}));
            self.events.push(Event { name: "workflow_dispatch", ..Event::default() });
        }
    }

    /// Has Actions send these activity types too.
    fn listen(&mut self, name: &str, types: &[&str]) {
        let own =
            self.events.iter().find(|event| event.name == name).map(|event| event.types.clone());
        if own.as_ref().is_some_and(Vec::is_empty) {
            return;
        }
        let event = self.on.entry(name).or_insert_with(|| json!({}));
        let mut all = event["types"]
            .as_array()
            .cloned()
            .unwrap_or_else(|| own.into_iter().flatten().map(Value::from).collect());
        let new: Vec<Value> = types
            .iter()
            .map(|activity| json!(activity))
            .filter(|activity| !all.contains(activity))
            .collect();
        all.extend(new);
        event["types"] = all.into();
    }
}

fn event(name: &'static str, keys: &mut Fields) -> (Event, Map<String, Value>) {
    let mut event = Event { name, ..Event::default() };
    let mut filters = Map::new();
    for item in keys.take("types").iter().flat_map(Field::items) {
        let Some(mut activity) = item.text() else { continue };
        if name != "repository_dispatch" {
            activity.make_ascii_lowercase();
            // GitHub adds types over time, so only what looks like a slip is refused.
            near_miss(&activity, COMMON_TYPES.split_whitespace())
                .filter(|meant| *meant != activity && meant.len().abs_diff(activity.len()) < 3)
                .inspect(|meant| {
                    item.refuse(format!("cannot be `{activity}`; did you mean `{meant}`?"))
                });
        }
        event.types.push(activity);
    }
    if !event.types.is_empty() {
        filters.insert("types".to_owned(), json!(event.types));
    } else if matches!(name, "pull_request" | "pull_request_target") {
        event.types = PULL_REQUEST_DEFAULTS.map(str::to_owned).into();
    }
    for (filter, opposite, events) in FILTERS {
        if !events.split(' ').any(|event| event == name) {
            continue;
        }
        let field = match (keys.take(filter), keys.take(opposite)) {
            (Some(_), Some(both)) => both.error(format!(
                "cannot stand beside `{filter}`; list its patterns there, each after a `!`"
            )),
            (one, other) => one.or(other),
        };
        filters.extend(field.map(|field| (field.name.clone(), json!(field.texts()))));
    }
    if name == "workflow_run" {
        filters.insert("workflows".to_owned(), json!(keys.texts("workflows")));
    }
    if matches!(name, "workflow_call" | "workflow_dispatch") {
        filters.extend(["inputs", "outputs", "secrets"].iter().filter_map(|key| {
            let field = keys.take(key).filter(|field| !field.children().is_empty())?;
            Some(((*key).to_owned(), field.node.json()))
        }));
    }
    let mut late = |key| keys.take(key).map(|field| field.late(&[Phase::Admit, Phase::Agent]));
    let list = |field: Option<Field>| field.map(|field| field.texts()).unwrap_or_default();
    if name.starts_with("pull_request") || matches!(name, "issue_comment" | "workflow_run") {
        event.forks = list(late("forks"));
    }
    if name.starts_with("pull_request") {
        event.draft = late("draft").and_then(|field| field.flag());
    }
    match name {
        "issues" | "discussion" | "pull_request" | "pull_request_target" => {
            event.labels = list(late("names"))
        }
        "workflow_run" => event.outcomes = list(late("conclusion")),
        "deployment_status" => event.outcomes = list(late("state")),
        _ => {}
    }
    event.lock = name.starts_with("issue") && keys.flag("lock-for-agent") == Some(true);
    (event, filters)
}

fn command(field: &Field, workflow_id: &str, places: &'static [&'static str]) -> Command {
    let is_label = places == LABEL_PLACES;
    field.mapping_or("name", |keys| {
        keys.informational("strategy placeholder");
        let given = keys.either("name", "names").map(|names| names.texts()).unwrap_or_default();
        let mut names: Vec<String> = given
            .iter()
            .map(|name| if is_label { name } else { name.trim_start_matches('/') }.to_owned())
            .collect();
        if names.is_empty() {
            names.push(workflow_id.to_owned());
        }
        if let Some(name) = names
            .iter()
            .find(|name| !is_label && (name.is_empty() || name.contains(char::is_whitespace)))
        {
            field.refuse(format!("must be one word, not `{name}`"));
        }
        let chosen = keys
            .take("events")
            .map(|events| events.choices(places))
            .filter(|chosen| !chosen.contains(&"*"));
        Command {
            names,
            places: chosen.unwrap_or_else(|| places[..places.len() - 1].to_vec()),
            forks: keys.texts("forks"),
            remove_label: is_label && keys.flag("remove_label") != Some(false),
        }
    })
}
