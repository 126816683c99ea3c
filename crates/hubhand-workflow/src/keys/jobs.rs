//! What goes to Actions as it is: the author's own steps and jobs, and the settings of the generated ones.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

use super::permissions::Grants;
use crate::diagnostic::suggest;
use crate::expression::{self, secrets_in};
use crate::field::{Field, Fields};
use crate::imports::as_text;
use crate::terms::Scope;

pub(crate) const FIRST: &str = "pre_activation";
pub(crate) const AGENT: &str = "agent";
pub(crate) const APPLY: &str = "safe_outputs";

/// The outputs that the first job has of its own.
pub(crate) const FIRST_OUTPUTS: [&str; 9] = [
    "activated",
    "text",
    "title",
    "body",
    "matched_command",
    "slash_command",
    "label_command",
    "comment_id",
    "comment_repo",
];

const STEP_KEYS: [&str; 10] = [
    "name",
    "id",
    "if",
    "uses",
    "run",
    "shell",
    "with",
    "env",
    "working-directory",
    "continue-on-error",
];
const JOB_KEYS: [&str; 17] = [
    "name",
    "if",
    "runs-on",
    "permissions",
    "environment",
    "concurrency",
    "outputs",
    "env",
    "defaults",
    "timeout-minutes",
    "strategy",
    "continue-on-error",
    "container",
    "services",
    "uses",
    "with",
    "secrets",
];

pub(crate) type Object = Map<String, Value>;

/// The job of ours that does the work of one of gh-aw's.
pub(crate) fn generated(name: &str) -> Option<&'static str> {
    match name.replace('-', "_").as_str() {
        "pre_activation" | "activation" => Some(FIRST),
        "agent" | "detection" => Some(AGENT),
        "safe_outputs" | "conclusion" => Some(APPLY),
        _ => None,
    }
}

/// What an author adds to a generated job.
#[derive(Debug, Clone, Default)]
pub(crate) struct Additions {
    pub needs: Vec<String>,
    pub conditions: Vec<String>,
    pub steps: Vec<Object>,
    pub outputs: Object,
    pub permissions: Grants,
    /// Further keys of the job, such as `environment`.
    pub settings: Object,
}

/// One of the author's own jobs.
#[derive(Debug, Clone)]
pub(crate) struct Job {
    pub needs: Vec<String>,
    pub settings: Object,
    pub steps: Vec<Object>,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Layout {
    /// `if:`, without braces.
    pub condition: Option<String>,
    pub env: Object,
    /// `run-name` and `concurrency`.
    pub settings: Object,
    pub small_runner: Option<Value>,
    pub admit_token: Option<Value>,
    pub caches: Vec<Value>,
    pub steps: Vec<Object>,
    pub post_steps: Vec<Object>,
    pub first: Additions,
    /// Its `steps` come before the checkout.
    pub agent: Additions,
    pub apply: Additions,
    pub jobs: BTreeMap<String, Job>,
}

impl Layout {
    /// Reads the keys under `on:` that shape the first job.
    pub fn read_first(&mut self, on: &mut Fields) {
        self.first.steps = steps(on.take("steps"));
        self.first.needs = on.texts("needs");
        self.first.permissions =
            on.take("permissions").map(|field| Grants::read_only(&field)).unwrap_or_default();
        self.first
            .settings
            .extend(on.json("manual-approval").map(|name| ("environment".to_owned(), name)));
        self.admit_token = on.json("github-token");
        on.lacking(
            "github-app",
            "is not used for the gates; the job's token is. For more reach set `github-token`",
        );
        on.informational("allow-bot-authored-trigger-comment");
    }

    pub fn read(&mut self, top: &mut Fields, strict: bool) {
        self.condition = written_condition(top).map(|value| condition(&value));
        self.agent.permissions =
            top.take("permissions").map(|field| Grants::read_only(&field)).unwrap_or_default();
        self.agent.permissions.read("contents");
        self.agent.settings = passed_on(top, &["runs-on", "environment", "container", "services"]);
        self.settings = passed_on(top, &["run-name", "concurrency"]);
        if let Some(Value::Object(concurrency)) = self.settings.get_mut("concurrency") {
            concurrency.shift_remove("job-discriminator");
        }
        self.small_runner = top.json("runs-on-slim");
        self.caches = top
            .take("cache")
            .iter()
            .flat_map(Field::items)
            .filter_map(|cache| cache_inputs(&cache))
            .collect();
        let mut in_agent_job = |key| top.take(key).inspect(|field| refuse_secrets(field, strict));
        self.env = in_agent_job("env")
            .iter()
            .flat_map(Field::children)
            .map(|entry| (entry.name.clone(), entry.node.json()))
            .collect();
        self.agent.steps = steps(in_agent_job("pre-steps"));
        self.steps =
            [steps(in_agent_job("steps")), steps(in_agent_job("pre-agent-steps"))].concat();
        self.post_steps = steps(in_agent_job("post-steps"));

        let jobs: Vec<Field> = top.take("jobs").iter().flat_map(Field::children).collect();
        let names: Vec<&str> =
            jobs.iter().map(|job| job.name.as_str()).chain([FIRST, AGENT, APPLY]).collect();
        for job in &jobs {
            match generated(&job.name) {
                _ if job.name == "detection" => {
                    job.warn("has no effect, since there is no such job")
                }
                Some(name) => job.mapping(|keys| self.add_to(name, keys, &names)),
                None => drop(
                    self.jobs
                        .insert(job.name.clone(), job.mapping(|keys| Job::read(job, keys, &names))),
                ),
            }
        }
        for job in jobs.iter().filter(|job| self.waits_for(&job.name, &job.name)) {
            job.refuse("waits for itself through `needs`; remove one of them");
        }
    }

    fn add_to(&mut self, name: &str, keys: &mut Fields, jobs: &[&str]) {
        let job = match name {
            FIRST => &mut self.first,
            AGENT => &mut self.agent,
            _ => &mut self.apply,
        };
        job.steps.extend([steps(keys.take("setup-steps")), steps(keys.take("pre-steps"))].concat());
        job.needs
            .extend(needs(keys, jobs).into_iter().filter(|needed| generated(needed).is_none()));
        job.conditions.extend(written_condition(keys).map(|value| condition(&value)));
        job.settings.extend(passed_on(keys, &["timeout-minutes"]));
        if name == FIRST {
            job.steps.extend(steps(keys.take("steps")));
            job.outputs.extend(
                keys.take("outputs")
                    .iter()
                    .flat_map(Field::children)
                    .map(|entry| (entry.name.clone(), entry.node.json())),
            );
        }
    }

    /// Whether `job` needs `other`, directly or through the author's other jobs.
    pub fn waits_for(&self, job: &str, other: &str) -> bool {
        let (mut seen, mut next) = (BTreeSet::new(), vec![job]);
        while let Some(name) = next.pop() {
            next.extend(
                self.jobs
                    .get(name)
                    .into_iter()
                    .flat_map(|job| &job.needs)
                    .map(String::as_str)
                    .filter(|needed| seen.insert(*needed)),
            );
        }
        seen.contains(other)
    }

    /// What is wrong with the jobs that the generated ones are told to wait for.
    pub fn fault_in_needs(&self) -> Option<String> {
        const ORDER: [&str; 3] = [FIRST, AGENT, APPLY];
        let additions = [&self.first, &self.agent, &self.apply].into_iter().enumerate();
        let mut needs =
            additions.flat_map(|(at, job)| job.needs.iter().map(move |name| (at, name)));
        needs.find_map(|(at, name)| {
            if !self.jobs.contains_key(name) {
                return Some(format!("`needs` names `{name}`, which is not a job under `jobs`"));
            }
            let later = ORDER[at..].iter().find(|later| self.waits_for(name, later))?;
            Some(format!(
                "`{}` needs `{name}`, which waits for `{later}`; remove one of the `needs`",
                ORDER[at]
            ))
        })
    }

    /// The author's jobs that end before the agent starts. `later` names jobs that follow the agent.
    pub fn jobs_before_agent<'l>(
        &'l self,
        later: &'l [&str],
    ) -> impl Iterator<Item = (&'l String, &'l Job)> {
        self.jobs.iter().filter(move |(name, _)| {
            ![AGENT, APPLY].iter().chain(later).any(|later| self.waits_for(name, later))
        })
    }

    /// The first job's outputs that come from the author's steps: their own, and each step's outcome.
    pub fn first_outputs(&self) -> Object {
        let outcomes = ids(&self.first.steps).map(|id| {
            (format!("{id}_result"), expression::wrapped(&format!("steps.{id}.outcome")).into())
        });
        outcomes.chain(self.first.outputs.clone()).collect()
    }

    pub fn secret_variables(&self) -> BTreeSet<String> {
        let is_secret = |value: &Value| {
            !secrets_in(&as_text(value)).is_empty() || expression::holds_job_token(&as_text(value))
        };
        self.env
            .iter()
            .filter(|(_, value)| is_secret(value))
            .map(|(name, _)| name.clone())
            .collect()
    }

    pub fn scope(&self, inputs: BTreeSet<String>) -> Scope {
        let outputs = |job: &Job| {
            (!job.settings.contains_key("uses")).then(|| {
                job.settings
                    .get("outputs")
                    .and_then(Value::as_object)
                    .into_iter()
                    .flat_map(Map::keys)
                    .cloned()
                    .collect()
            })
        };
        let mut jobs: BTreeMap<_, _> =
            self.jobs_before_agent(&[]).map(|(name, job)| (name.clone(), outputs(job))).collect();
        jobs.insert(
            FIRST.to_owned(),
            Some(
                self.first_outputs()
                    .keys()
                    .cloned()
                    .chain(FIRST_OUTPUTS.map(str::to_owned))
                    .collect(),
            ),
        );
        let steps = ids(&self.agent.steps).chain(ids(&self.steps)).map(str::to_owned).collect();
        Scope { steps, jobs, inputs, secret_variables: self.secret_variables() }
    }
}

impl Job {
    pub fn read(field: &Field, keys: &mut Fields, jobs: &[&str]) -> Self {
        let name = &field.name;
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
        {
            field.refuse("is not a name for a job; use letters, digits, `-` and `_`");
        }
        let job = Self {
            needs: needs(keys, jobs),
            settings: passed_on(keys, &JOB_KEYS),
            steps: ["setup-steps", "pre-steps", "steps"]
                .into_iter()
                .flat_map(|key| steps(keys.take(key)))
                .collect(),
        };
        if job.steps.is_empty() && !job.settings.contains_key("uses") {
            field.refuse("needs `steps` or `uses`");
        }
        job
    }
}

fn ids(steps: &[Object]) -> impl Iterator<Item = &str> {
    steps.iter().filter_map(|step| step.get("id")?.as_str())
}

pub(crate) fn condition(value: &Value) -> String {
    expression::unwrapped(&as_text(value)).lines().map(str::trim).collect::<Vec<_>>().join(" ")
}

/// Actions takes text around `${{ }}` as true, and with it any gate that the condition is joined to.
fn written_condition(keys: &mut Fields) -> Option<Value> {
    let field = keys.take("if").filter(|field| !field.node.is_null())?;
    let value = field.node.json();
    if expression::split(&condition(&value)).is_some() {
        field.refuse("has text outside its `${{ }}`, so Actions takes it as always true; write it with no braces");
    }
    Some(value)
}

fn passed_on(keys: &mut Fields, names: &[&'static str]) -> Object {
    let mut value = |name| if name == "if" { written_condition(keys) } else { keys.json(name) };
    names.iter().filter_map(|name| Some(((*name).to_owned(), value(*name)?))).collect()
}

fn needs(keys: &mut Fields, jobs: &[&str]) -> Vec<String> {
    let needed = |item: &Field| match item.text()? {
        name if generated(&name).is_some() => generated(&name).map(str::to_owned),
        name if jobs.contains(&name.as_str()) => Some(name),
        name => item.error(format!("names `{name}`, which is no job; {}", suggest(&name, jobs))),
    };
    keys.take("needs").iter().flat_map(Field::items).filter_map(|item| needed(&item)).collect()
}

pub(crate) fn steps(field: Option<Field>) -> Vec<Object> {
    let step = |item: Field| {
        let step =
            item.mapping(|keys| passed_on(keys, &[&STEP_KEYS[..], &["timeout-minutes"]].concat()));
        if step.contains_key("run") == step.contains_key("uses") {
            item.refuse("has a step that needs either `run` or `uses`");
        }
        step
    };
    field.iter().flat_map(Field::items).map(step).collect()
}

fn cache_inputs(cache: &Field) -> Option<Value> {
    let mut inputs = cache.mapping(|keys| {
        keys.informational("name");
        passed_on(
            keys,
            &[
                "key",
                "path",
                "restore-keys",
                "upload-chunk-size",
                "fail-on-cache-miss",
                "lookup-only",
            ],
        )
    });
    for value in inputs.values_mut() {
        if let Value::Array(lines) = value {
            *value = lines.iter().map(as_text).collect::<Vec<_>>().join("\n").into();
        }
    }
    if inputs.contains_key("key") && inputs.contains_key("path") {
        Some(inputs.into())
    } else {
        cache.error("needs a `key` and a `path`")
    }
}

/// What a step in the agent's job leaves behind, the agent can read.
fn refuse_secrets(field: &Field, strict: bool) {
    field.node.clone().each_text(&mut |node| {
        let Some(name) = secrets_in(node.written().unwrap_or_default())
            .into_iter()
            .find(|name| name != "GITHUB_TOKEN")
        else {
            return;
        };
        let problem = format!("`{}` brings the secret {name} into the agent's job", field.name);
        if strict {
            field.reading.error(
                &node.place,
                format!("{problem}; move that work to a job under `jobs`, or set `strict: false`"),
            );
        } else {
            field.reading.warn(
                &node.place,
                format!("{problem}, where the agent can read any file that it is written to"),
            );
        }
    });
}
