//! `safe-outputs:`: the gate's policy, and the author's own kinds of output, each of which is a job.

use hubhand_gate::Policy;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::jobs::{self, Job, Layout};
use super::network::Network;
use crate::diagnostic::suggest;
use crate::expression::names_after;
use crate::field::Field;
use crate::imports::{as_text, misfit};
use crate::node::{Entry, Node};

/// A kind of output that one of the author's jobs carries out.
#[derive(Debug, Clone)]
pub struct CustomOutput {
    /// The name of its tool, of its items' `type` and of its job.
    pub name: String,
    /// What the model is told about it.
    pub description: String,
    /// The reply to a call.
    pub reply: Option<String>,
    /// The most items in one run.
    pub max: u64,
    inputs: Map<String, Value>,
    pub(crate) job: Job,
}

impl CustomOutput {
    /// The JSON Schema of a call.
    pub fn schema(&self) -> Value {
        let property = |(name, rules): (&String, &Value)| {
            let kind = rules["type"].as_str().filter(|kind| *kind != "choice").unwrap_or("string");
            let parts = [
                ("type", json!(kind)),
                ("description", rules["description"].clone()),
                ("enum", rules["options"].clone()),
            ];
            (
                name.clone(),
                parts.into_iter().filter(|(_, value)| !value.is_null()).collect::<Value>(),
            )
        };
        let required = self
            .inputs
            .iter()
            .filter(|(_, rules)| rules["required"] == true && rules["default"].is_null());
        json!({
            "type": "object",
            "properties": self.inputs.iter().map(property).collect::<Map<_, _>>(),
            "required": required.map(|(name, _)| name).collect::<Vec<_>>(),
        })
    }

    /// A call's arguments with the defaults added, or what is wrong with them.
    pub fn settle(&self, given: &Map<String, Value>) -> Result<Map<String, Value>, String> {
        if let Some(name) = given.keys().find(|name| !self.inputs.contains_key(*name)) {
            return Err(format!(
                "`{name}` is not an input; {}",
                suggest(name, &self.inputs.keys().collect::<Vec<_>>())
            ));
        }
        let mut settled = Map::new();
        for (name, rules) in &self.inputs {
            match given.get(name).filter(|value| !value.is_null()) {
                Some(value) => match misfit(rules, value) {
                    Some(problem) => return Err(format!("`{name}` {problem}")),
                    None => drop(settled.insert(name.clone(), value.clone())),
                },
                None if !rules["default"].is_null() => {
                    drop(settled.insert(name.clone(), rules["default"].clone()))
                }
                None if rules["required"] == true => return Err(format!("`{name}` is required")),
                None => {}
            }
        }
        Ok(settled)
    }

    fn read(field: &Field, jobs: &[&str]) -> Self {
        let input = |input: Field| {
            if input.name == "type" {
                input.refuse("is taken by the item's own kind; give the input another name");
            }
            let rules = input.mapping(|keys| {
                let kind = keys
                    .take("type")
                    .and_then(|kind| kind.choice(&["string", "boolean", "number", "choice"]));
                json!({
                    "type": kind.unwrap_or("string"),
                    "description": keys.text("description"),
                    "required": keys.flag("required"),
                    "default": keys.json("default"),
                    "options": keys.take("options").map(|options| options.texts()),
                })
            });
            (input.name, rules)
        };
        field.mapping(|keys| Self {
            name: field.name.replace('-', "_"),
            description: keys
                .text("description")
                .unwrap_or_else(|| format!("Start the job {}.", field.name)),
            reply: keys.text("output"),
            max: keys.count("max").unwrap_or(1),
            inputs: keys.take("inputs").iter().flat_map(Field::children).map(input).collect(),
            job: Job::read(field, keys, jobs),
        })
    }
}

/// What the policy takes from elsewhere in the front matter.
pub(crate) struct Beside<'a> {
    pub comment_memory: Option<Field<'a>>,
    pub app: Option<Field<'a>>,
    pub network: &'a Network,
}

pub(crate) fn read(
    field: &Field,
    beside: Beside,
    layout: &mut Layout,
) -> (Policy, Vec<CustomOutput>) {
    let reading = field.reading;
    field.children();
    let mut block = field.node.clone();
    let custom: Vec<Field> =
        block.remove("jobs").iter().flat_map(|entry| reading.field(entry).children()).collect();
    let names: Vec<&str> =
        layout.jobs.keys().chain(custom.iter().map(|job| &job.name)).map(String::as_str).collect();
    let outputs: Vec<CustomOutput> =
        custom.iter().map(|job| CustomOutput::read(job, &names)).collect();
    layout
        .apply
        .steps
        .extend(jobs::steps(block.remove("steps").map(|entry| reading.field(&entry))));

    let mut entries = block.entries().to_vec();
    let moved = [
        ("comment-memory", beside.comment_memory.filter(|field| !field.node.is_null())),
        ("github-app", beside.app.filter(|_| block.get("github-token").is_none())),
    ];
    for (key, field) in moved
        .into_iter()
        .filter_map(|(key, field)| Some((key, field.filter(|_| block.get(key).is_none())?)))
    {
        entries.push(Entry { key: key.to_owned(), place: field.key_place, value: field.node });
    }
    // Each key is tried by itself, so that one fault does not hide the next.
    let mut given = Map::new();
    for entry in &entries {
        let alone = json!({ &entry.key: entry.value.json() });
        match serde_path_to_error::deserialize::<_, Policy>(&alone) {
            Ok(_) => drop(given.insert(entry.key.clone(), entry.value.json())),
            // A kind that hubhand lacks is never written, so leaving it out widens nothing.
            Err(error)
                if error
                    .inner()
                    .to_string()
                    .starts_with(&format!("hubhand does not support `{}`", entry.key)) =>
            {
                reading.warn(
                    &entry.place,
                    format!(
                        "`{}` is an output that hubhand lacks; the agent runs without it",
                        entry.key
                    ),
                );
            }
            Err(error) => reading.error(place_in(entry, error.path()), error.inner().to_string()),
        }
    }
    let links = beside.network.link_domains();
    if !links.is_empty() {
        let key = block.entry("allowed-domains").map_or("allowed-domains", |entry| &entry.key);
        let listed = block.get(key).map(Node::items).unwrap_or_default().iter().map(Node::json);
        given.insert(key.to_owned(), listed.chain(links.into_iter().map(Value::from)).collect());
    }
    let policy = Policy::deserialize(Value::Object(given)).unwrap_or_else(|error| {
        field.refuse(format!("is not valid: {error}"));
        Policy::default()
    });
    for notice in policy.notices() {
        reading.warn(
            block.entry("threat-detection").map_or(&field.key_place, |entry| &entry.place),
            notice,
        );
    }
    for (job, output) in custom.iter().zip(&outputs) {
        let is_taken = jobs::generated(&output.name).is_some()
            || layout.jobs.contains_key(&output.name)
            || policy.kinds().contains_key(&output.name.replace('_', "-"));
        if is_taken {
            job.refuse("is already the name of a job or of a kind of output; choose another");
        }
        if output.job.settings.contains_key("uses") {
            job.refuse(
                "cannot have `uses`, since a step of its own must fetch its items; give it `steps`",
            );
        }
    }
    // The applying job would find such a value empty, and so hold the items to another policy.
    for expression in policy.expressions().settings.values() {
        let is_own = |id: &&str| {
            layout.apply.steps.iter().any(|step| step.get("id").is_some_and(|own| own == *id))
        };
        if !names_after("steps", expression).iter().all(is_own) {
            field.refuse(format!("has `{expression}`, from a step that the applying job does not see; make it the output of a job under `jobs`"));
        }
    }
    if let Err(error) = settle_apply_job(&policy, layout) {
        field.refuse(format!("is not valid: {error}"));
    }
    (policy, outputs)
}

fn place_in<'e>(
    entry: &'e Entry,
    path: &serde_path_to_error::Path,
) -> &'e crate::diagnostic::Place {
    let keys: Vec<String> = path.iter().skip(1).map(ToString::to_string).collect();
    if keys.first().is_some_and(|key| entry.value.get(key).is_some()) {
        entry.value.place_of(&keys)
    } else {
        &entry.place
    }
}

fn settle_apply_job(policy: &Policy, layout: &mut Layout) -> Result<(), hubhand_gate::PolicyError> {
    let (job, settings) = (&mut layout.apply, policy.job_settings()?);
    // Only an App's token can hold `workflows`, and it asks for that itself.
    for permission in policy.permissions()?.iter().filter(|permission| {
        !["workflows", "members", "metadata"].contains(&permission.scope.to_string().as_str())
    }) {
        match permission.access {
            hubhand_github::Access::Read => job.permissions.read(&permission.scope.to_string()),
            hubhand_github::Access::Write => job.permissions.write(&permission.scope.to_string()),
        }
    }
    if settings.id_token.is_some_and(|access| access == "write") {
        job.permissions.write("id-token");
    }
    job.needs.extend(
        settings
            .needs
            .iter()
            .flat_map(|needs| needs.as_array().map_or(std::slice::from_ref(needs), Vec::as_slice))
            .map(as_text),
    );
    let passed_on = [
        ("runs-on", settings.runs_on),
        ("timeout-minutes", settings.timeout_minutes),
        ("env", settings.env),
        ("environment", settings.environment),
        ("concurrency", settings.concurrency_group),
    ];
    job.settings
        .extend(passed_on.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))));
    Ok(())
}
