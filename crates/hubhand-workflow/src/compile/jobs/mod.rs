//! The jobs of a compiled workflow: a first one where it is needed, the agent's, the one that applies, and the
//! author's own.

mod agent;
mod apply;
mod grants;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use self::grants::{acknowledging, finishing, gate_reads};
use super::Options;
use super::steps::{self, all_of, guarded, object, uses};
use super::yaml::DOWNLOAD;
use crate::expression::{names_after, variable, wrapped};
use crate::keys::jobs::{AGENT, APPLY, Additions, FIRST, FIRST_OUTPUTS, Job, Object};
use crate::keys::outputs::CustomOutput;
use crate::keys::permissions::Grants;
use crate::{Phase, Workflow, names, terms};

const RUNNER: &str = "ubuntu-latest";
const ADMITTED: &str = "needs.pre_activation.outputs.activated == 'true'";
const ADMITTED_HERE: &str = "steps.hubhand-admit.outputs.activated == 'true'";
const ARTIFACT: &str = "needs.agent.outputs.artifact";
struct Compiler<'w> {
    workflow: &'w Workflow,
    options: &'w Options,
    /// All that the author wrote in which a job's outputs can be named.
    mentions: String,
    /// The writes with which a run shows that it has started.
    acknowledging: Grants,
    has_first_job: bool,
}

pub(super) fn small_runner(workflow: &Workflow) -> Value {
    workflow.layout.small_runner.clone().unwrap_or_else(|| RUNNER.into())
}

pub(super) fn all(workflow: &Workflow, options: &Options) -> Object {
    let layout = &workflow.layout;
    let expressions: Vec<_> = workflow
        .expressions
        .iter()
        .map(|(_, expression)| expression)
        .chain(&workflow.prompt.expressions)
        .collect();
    let mentions = terms::in_our_jobs(&json!([workflow.front.json(), expressions]).to_string());
    let acknowledging = acknowledging(workflow);
    let first = &layout.first;
    let has_first_job = Grants::default().lacks(&acknowledging).is_some()
        || layout.agent.permissions.lacks(&gate_reads(workflow)).is_some()
        || !(first.steps.is_empty() && first.settings.is_empty() && first.conditions.is_empty() && layout.jobs.is_empty())
        // These take effect as the agent's job starts, which is before any of its steps could refuse the event.
        || ["environment", "container", "services"].iter().any(|key| layout.agent.settings.contains_key(*key))
        || layout.admit_token.is_some()
        // These count the runs in which the agent's job was not skipped.
        || workflow.gates.cooldown.is_some()
        || workflow.gates.rate_limit.is_some()
        || names_after("needs", &mentions).contains(&FIRST);
    let compiler = Compiler { workflow, options, mentions, acknowledging, has_first_job };

    let mut jobs = Object::new();
    jobs.extend(has_first_job.then(|| (FIRST.to_owned(), compiler.first().into())));
    jobs.insert(AGENT.to_owned(), compiler.agent().into());
    jobs.insert(APPLY.to_owned(), compiler.apply().into());
    jobs.extend(
        layout.jobs.iter().map(|(name, job)| (name.clone(), compiler.own(name, job).into())),
    );
    jobs.extend(
        workflow
            .custom_outputs
            .iter()
            .map(|output| (output.name.clone(), compiler.custom_output(output).into())),
    );
    jobs
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn output_of(step: &str, name: &str) -> (String, Value) {
    (name.to_owned(), wrapped(&format!("steps.{step}.outputs.{name}")).into())
}

impl Compiler<'_> {
    /// The outputs of a generated job that the author's jobs and expressions name.
    fn mentioned_outputs(&self, job: &str) -> BTreeSet<&str> {
        names_after(&format!("needs.{job}.outputs"), &self.mentions).into_iter().collect()
    }

    /// The conditions of whichever job comes first. They save a runner, and the gates check again.
    fn entry_conditions(&self) -> Vec<String> {
        let triggers = &self.workflow.triggers;
        let mut reasons = Vec::new();
        for event in triggers.events.iter().filter(|_| triggers.has_command()) {
            reasons.push(format!("github.event_name == '{}'", event.name));
        }
        for name in triggers.slash_command.iter().flat_map(|command| &command.names) {
            let body = "github.event.comment.body || github.event.issue.body || github.event.pull_request.body || github.event.discussion.body";
            reasons.push(format!("contains({body}, {})", quoted(&format!("/{name}"))));
        }
        let labels = triggers.label_command.iter().flat_map(|command| &command.names);
        reasons.extend(labels.map(|name| format!("github.event.label.name == {}", quoted(name))));
        let is_called = triggers.on.contains_key("workflow_call");
        let commanded = (!reasons.is_empty() && !is_called).then(|| reasons.join(" || "));
        commanded
            .into_iter()
            .chain(
                self.workflow
                    .layout
                    .condition
                    .clone()
                    .filter(|own| names_after("needs", own).is_empty()),
            )
            .collect()
    }

    /// A step that runs one phase, with the expressions that the phase reads.
    fn phase(&self, phase: Phase, arguments: &str, token: Value, mut env: Object) -> Object {
        let workflow = self.workflow;
        env.shift_insert(0, "GITHUB_TOKEN".to_owned(), token);
        if workflow.triggers.on.contains_key("workflow_call") {
            env.insert(names::JOB.to_owned(), wrapped("toJSON(job)").into());
        }
        let keys = workflow
            .expressions
            .iter()
            .filter(|(wanted, _)| *wanted == phase)
            .map(|(_, expression)| expression);
        let prompt = workflow.prompt.expressions.iter().filter(|_| phase == Phase::Agent);
        env.extend(
            keys.chain(prompt).map(|expression| (variable(expression), wrapped(expression).into())),
        );
        if phase != Phase::Admit || self.has_first_job && !workflow.status_comment().is_empty() {
            // The first job only posts the status comment, and cannot name the jobs that follow it.
            let is_known = |expression: &str| {
                let is_earlier =
                    |job: &&str| workflow.layout.first.needs.iter().any(|needed| needed == job);
                phase != Phase::Admit || names_after("needs", expression).iter().all(is_earlier)
            };
            for (name, expression) in workflow.policy.expressions().settings {
                env.insert(name, if is_known(&expression) { expression.into() } else { "".into() });
            }
        }
        let id = format!("hubhand-{}", arguments.split(' ').next().unwrap_or_default());
        steps::hubhand(
            self.options.action.as_ref(),
            Some(&id),
            &format!("workflow {arguments}"),
            env,
        )
    }

    fn job(
        &self,
        needs: Vec<String>,
        conditions: Vec<String>,
        defaults: Value,
        additions: &Additions,
    ) -> Object {
        let needs: BTreeSet<String> = needs.into_iter().chain(additions.needs.clone()).collect();
        let mut job = Object::new();
        job.extend((!needs.is_empty()).then(|| ("needs".to_owned(), json!(needs))));
        job.extend(
            all_of(conditions.iter().chain(&additions.conditions))
                .map(|all| ("if".to_owned(), all.into())),
        );
        job.extend(object(defaults));
        job.extend(additions.settings.clone());
        job
    }

    fn opening(&self) -> Vec<Object> {
        steps::install(self.options.action.as_ref()).into_iter().collect()
    }

    fn admit(&self) -> Object {
        let token = self
            .workflow
            .layout
            .admit_token
            .clone()
            .unwrap_or_else(|| wrapped("github.token").into());
        let env = self.workflow.layout.admit_token.is_some().then(job_token);
        self.phase(Phase::Admit, "admit", token, env.into_iter().collect())
    }

    fn first(&self) -> Object {
        let (workflow, layout) = (self.workflow, &self.workflow.layout);
        let mut permissions = gate_reads(workflow);
        permissions.add(&self.acknowledging);
        permissions.add(&layout.first.permissions);
        let mut outputs = Object::from_iter([output_of("hubhand-admit", "activated")]);
        outputs.extend(self.finishes().then(|| output_of("hubhand-admit", "started")));
        let mentioned = self.mentioned_outputs(FIRST);
        outputs.extend(
            FIRST_OUTPUTS
                .iter()
                .filter(|name| mentioned.contains(*name))
                .map(|name| output_of("hubhand-admit", name)),
        );
        outputs.extend(layout.first_outputs());

        let mut steps = self.opening();
        steps.push(self.admit());
        for mut step in layout.first.steps.clone() {
            // A step whose outcome is asked for answers "no" by failing, which is no failure of the run.
            if step
                .get("id")
                .and_then(Value::as_str)
                .is_some_and(|id| mentioned.contains(format!("{id}_result").as_str()))
            {
                step.entry("continue-on-error").or_insert(true.into());
            }
            steps.push(guarded(step, Some(ADMITTED_HERE)));
        }
        let defaults = json!({ "runs-on": small_runner(workflow), "permissions": permissions.json(), "outputs": outputs });
        with_steps(self.job(Vec::new(), self.entry_conditions(), defaults, &layout.first), steps)
    }

    fn finishes(&self) -> bool {
        Grants::default().lacks(&finishing(self.workflow)).is_some()
    }

    fn jobs_before_agent(&self) -> Vec<String> {
        let later: Vec<&str> =
            self.workflow.custom_outputs.iter().map(|output| output.name.as_str()).collect();
        let own = self.workflow.layout.jobs_before_agent(&later).map(|(name, _)| name.clone());
        own.chain(self.has_first_job.then(|| FIRST.to_owned())).collect()
    }

    fn download(&self) -> Object {
        uses(DOWNLOAD, json!({ "name": wrapped(ARTIFACT), "path": handover_folder() }))
    }

    /// One of the author's jobs. Unless the gates wait for it, it waits for them.
    fn own(&self, name: &str, job: &Job) -> Object {
        let layout = &self.workflow.layout;
        let precedes_gates = layout
            .first
            .needs
            .iter()
            .any(|needed| needed == name || layout.waits_for(needed, name));
        let gated = (!precedes_gates).then(|| FIRST.to_owned());
        self.authored(
            job,
            gated.into_iter().collect(),
            (!precedes_gates).then_some(ADMITTED),
            job.steps.clone(),
        )
    }

    fn custom_output(&self, output: &CustomOutput) -> Object {
        let mut job = output.job.clone();
        // The job reads the workflow file, to check the items against it.
        if let Value::Object(permissions) = job.settings.entry("permissions").or_insert(json!({})) {
            permissions.entry("contents").or_insert("read".into());
        }
        let mut steps = self.opening();
        steps.push(self.download());
        steps.push(self.phase(
            Phase::Apply,
            &format!("items {}", output.name),
            wrapped("github.token").into(),
            Object::new(),
        ));
        steps.extend(output.job.steps.clone());
        let wanted = format!(
            "cancelled() == false && contains(format(',{{0}},', needs.agent.outputs.output_types), ',{},')",
            output.name
        );
        let needs = self.jobs_before_agent().into_iter().chain([AGENT.to_owned()]).collect();
        self.authored(&job, needs, Some(&wanted), steps)
    }

    fn authored(
        &self,
        job: &Job,
        needs: Vec<String>,
        guard: Option<&str>,
        steps: Vec<Object>,
    ) -> Object {
        let is_custom_output =
            |name: &str| self.workflow.custom_outputs.iter().any(|output| output.name == name);
        let own = job.needs.iter().map(|name| {
            Some(name.replace('-', "_"))
                .filter(|name| is_custom_output(name))
                .unwrap_or_else(|| name.clone())
        });
        let needs = needs
            .into_iter()
            .chain(own.filter(|name| self.has_first_job || name != FIRST))
            .collect();
        let defaults = if steps.is_empty() { json!({}) } else { json!({ "runs-on": RUNNER }) };
        let additions = Additions { settings: job.settings.clone(), ..Additions::default() };
        with_steps(guarded(self.job(needs, Vec::new(), defaults, &additions), guard), steps)
    }
}

fn with_steps(mut job: Object, steps: Vec<Object>) -> Object {
    job.extend((!steps.is_empty()).then(|| ("steps".to_owned(), json!(steps))));
    job
}

fn job_token() -> (String, Value) {
    (names::JOB_TOKEN.to_owned(), wrapped("github.token").into())
}

fn handover_folder() -> String {
    format!("{}/{}", wrapped("runner.temp"), names::HANDOVER)
}
