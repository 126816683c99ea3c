//! The jobs of a compiled workflow: a first one where it is needed, the agent's, the one that applies, and the
//! author's own.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Options;
use super::steps::{self, all_of, guarded, object, uses};
use super::yaml::{CACHE, CHECKOUT, DOWNLOAD, UPLOAD};
use crate::expression::{names_after, variable, wrapped};
use crate::keys::jobs::{AGENT, APPLY, Additions, FIRST, FIRST_OUTPUTS, Job, Object};
use crate::keys::outputs::CustomOutput;
use crate::keys::permissions::Grants;
use crate::{Phase, TEMP_FOLDER, Workflow, names, terms};

const RUNNER: &str = "ubuntu-latest";
const ADMITTED: &str = "needs.pre_activation.outputs.activated == 'true'";
const ADMITTED_HERE: &str = "steps.hubhand-admit.outputs.activated == 'true'";
const ARTIFACT: &str = "needs.agent.outputs.artifact";
/// What a called workflow tells its caller.
const CALL_OUTPUTS: [(&str, &str); 4] = [
    ("create-issue", "created_issue_number created_issue_url"),
    ("create-pull-request", "created_pr_number created_pr_url"),
    ("add-comment", "comment_id comment_url"),
    ("push-to-pull-request-branch", "push_commit_sha push_commit_url"),
];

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
    let mentions = terms::renamed(&json!([workflow.front.json(), expressions]).to_string());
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

/// What the gates read.
fn gate_reads(workflow: &Workflow) -> Grants {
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
fn finishing(workflow: &Workflow) -> Grants {
    let mut grants = writes_to(workflow, workflow.status_comment());
    if workflow.triggers.events.iter().any(|event| event.lock) && !workflow.is_staged() {
        grants.write("issues");
    }
    grants
}

fn acknowledging(workflow: &Workflow) -> Grants {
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
            env.extend(
                workflow
                    .policy
                    .expressions()
                    .settings
                    .into_iter()
                    .map(|(name, expression)| (name, expression.into())),
            );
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

    fn agent(&self) -> Object {
        let (workflow, layout, options) = (self.workflow, &self.workflow.layout, self.options);
        let mut conditions =
            if self.has_first_job { vec![ADMITTED.to_owned()] } else { self.entry_conditions() };
        conditions
            .extend(layout.condition.clone().filter(|own| !names_after("needs", own).is_empty()));
        let mut outputs: Vec<&str> = vec!["artifact", "apply"];
        outputs.extend(
            (!workflow.custom_outputs.is_empty()
                || self.mentioned_outputs(AGENT).contains("output_types"))
            .then_some("output_types"),
        );
        outputs.extend(self.mentioned_outputs(AGENT).get("has_patch"));
        let mut defaults = json!({ "runs-on": RUNNER });
        if !workflow.engine.timeout_varies {
            // The agent keeps to `timeout-minutes` by itself, and so ends in time to hand its work over.
            defaults["timeout-minutes"] = (workflow.engine.timeout_minutes + 40).into();
        }
        defaults["permissions"] = layout.agent.permissions.json();
        defaults["outputs"] = outputs.iter().map(|name| output_of("hubhand-agent", name)).collect();
        workflow
            .engine
            .concurrency
            .iter()
            .for_each(|concurrency| defaults["concurrency"] = concurrency.clone());
        for name in layout.secret_variables() {
            defaults["env"][&name] = layout.env[&name].clone();
        }

        let model = options.model.clone().unwrap_or_else(|| wrapped("vars.HUBHAND_MODEL"));
        let mut env = Object::new();
        env.extend(
            workflow.engine.model.is_none().then(|| (names::MODEL.to_owned(), model.into())),
        );
        for (context, names) in
            [("secrets", &options.key_secrets), ("vars", &options.provider_variables)]
        {
            env.extend(
                names
                    .iter()
                    .map(|name| (name.clone(), wrapped(&format!("{context}.{name}")).into())),
            );
        }
        env.extend(workflow.engine.env.clone());
        let mut work = self.preparation();
        work.push(self.phase(Phase::Agent, "agent", wrapped("github.token").into(), env));
        work.extend(layout.post_steps.iter().cloned().map(with_items_file));

        let mut steps = self.opening();
        steps.extend((!self.has_first_job).then(|| self.admit()));
        steps.extend(
            work.into_iter()
                .map(|step| guarded(step, (!self.has_first_job).then_some(ADMITTED_HERE))),
        );
        let upload = uses(
            UPLOAD,
            json!({ "name": wrapped("steps.hubhand-agent.outputs.artifact"), "path": handover_folder() }),
        );
        steps.push(guarded(upload, Some("always() && steps.hubhand-agent.outputs.artifact != ''")));
        with_steps(self.job(self.jobs_before_agent(), conditions, defaults, &layout.agent), steps)
    }

    /// The steps between admission and the agent.
    fn preparation(&self) -> Vec<Object> {
        let (workflow, layout) = (self.workflow, &self.workflow.layout);
        let mut steps = Vec::new();
        if workflow.prepares_temp_folder() {
            steps.push(steps::hubhand(
                self.options.action.as_ref(),
                None,
                "workflow prepare",
                Object::new(),
            ));
        }
        steps.extend(layout.agent.steps.iter().cloned().map(with_items_file));
        let is_main_checkout = |inputs: &Value| inputs["path"].is_null();
        let checks_out = |step: &Object| {
            step.get("uses")
                .and_then(Value::as_str)
                .is_some_and(|action| action.starts_with("actions/checkout@"))
        };
        let has_own = layout.agent.steps.iter().chain(&layout.steps).any(|step| {
            checks_out(step) && is_main_checkout(step.get("with").unwrap_or(&Value::Null))
        });
        for mut inputs in workflow
            .checkouts
            .steps
            .iter()
            .map(|inputs| json!(inputs))
            .filter(|inputs| !(has_own && is_main_checkout(inputs)))
        {
            inputs["persist-credentials"] = false.into();
            steps.push(uses(CHECKOUT, inputs));
        }
        steps.extend(layout.caches.iter().map(|inputs| uses(CACHE, inputs.clone())));
        // What was written after reading strangers' text is kept apart from what a stricter workflow reads.
        let trust = workflow
            .tools
            .github
            .as_ref()
            .and_then(|github| github.min_integrity)
            .map(|level| format!("-{level}"))
            .unwrap_or_default();
        for memory in &workflow.tools.cache_memory {
            let name = memory
                .key
                .as_deref()
                .map_or(workflow.id.as_str(), |key| key.trim_end_matches("-${{ github.run_id }}"));
            let prefix = format!("{}{trust}-{name}-run-", memory.folder);
            let key =
                format!("{prefix}{}-{}", wrapped("github.run_id"), wrapped("github.run_attempt"));
            let action = if memory.restore_only {
                CACHE.0.replace('@', "/restore@")
            } else {
                CACHE.0.to_owned()
            };
            steps.push(uses((&action, CACHE.1), json!({ "path": format!("{TEMP_FOLDER}/{}", memory.folder), "key": key, "restore-keys": prefix })));
        }
        steps.extend(layout.steps.iter().cloned().map(with_items_file));
        steps
    }

    fn download(&self) -> Object {
        uses(DOWNLOAD, json!({ "name": wrapped(ARTIFACT), "path": handover_folder() }))
    }

    fn apply(&self) -> Object {
        let (workflow, layout) = (self.workflow, &self.workflow.layout);
        let mut permissions = layout.apply.permissions.clone();
        permissions.add(&finishing(workflow));
        if workflow.tools.repo_memory.iter().any(|memory| memory.repo.is_none())
            && !workflow.is_staged()
        {
            permissions.write("contents");
        }
        let steps_add_items = json!(layout.post_steps).to_string().contains(names::ITEMS_VARIABLE);
        let has_work = if steps_add_items {
            format!("needs.agent.result == 'success' && {ARTIFACT} != ''")
        } else {
            "needs.agent.outputs.apply == 'true'".to_owned()
        };
        let has_work = format!("{has_work} || needs.agent.result == 'failure'");
        let mut env = object(json!({ names::AGENT_RESULT: wrapped("needs.agent.result") }));
        let conditions = if self.finishes() {
            env.insert(
                names::STARTED.to_owned(),
                wrapped("needs.pre_activation.outputs.started").into(),
            );
            [
                "always()".to_owned(),
                format!("{has_work} || {ADMITTED} && needs.pre_activation.outputs.started != ''"),
            ]
        } else {
            ["cancelled() == false".to_owned(), has_work]
        };
        env.extend(
            (self.finishes() || workflow.policy.kinds().contains_key("comment-memory"))
                .then(job_token),
        );
        if workflow.changes_code() {
            env.insert(
                "GH_AW_CI_TRIGGER_TOKEN".to_owned(),
                wrapped("secrets.GH_AW_CI_TRIGGER_TOKEN").into(),
            );
        }
        let credentials = workflow.policy.expressions().credentials;
        env.extend(
            credentials
                .into_iter()
                .filter(|(name, _)| name != "GITHUB_TOKEN")
                .map(|(name, expression)| (name, expression.into())),
        );

        let mut outputs = self.mentioned_outputs(APPLY);
        if workflow.triggers.on.contains_key("workflow_call") {
            let kinds = workflow.policy.kinds();
            outputs.extend(
                CALL_OUTPUTS
                    .iter()
                    .filter(|(kind, _)| kinds.contains_key(*kind))
                    .flat_map(|(_, names)| names.split(' ')),
            );
        }
        let mut defaults = json!({ "runs-on": small_runner(workflow), "timeout-minutes": 45, "permissions": permissions.json() });
        if !outputs.is_empty() {
            defaults["outputs"] =
                outputs.iter().map(|name| output_of("hubhand-apply", name)).collect();
        }
        let mut steps = self.opening();
        let mut download = guarded(self.download(), Some(&format!("{ARTIFACT} != ''")));
        // The last step reports a download that failed, and still ends what the first job began.
        download.insert("continue-on-error".to_owned(), true.into());
        steps.push(download);
        steps.extend(layout.apply.steps.clone());
        let apply = self.phase(
            Phase::Apply,
            "apply",
            wrapped("secrets.GH_AW_GITHUB_TOKEN || github.token").into(),
            env,
        );
        steps.push(apply);
        let needs = self.jobs_before_agent().into_iter().chain([AGENT.to_owned()]).collect();
        with_steps(self.job(needs, conditions.into(), defaults, &layout.apply), steps)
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

/// Tells a step that names gh-aw's file of items where that file is.
fn with_items_file(mut step: Object) -> Object {
    if json!(step).to_string().contains(names::ITEMS_VARIABLE)
        && let Value::Object(env) = step.entry("env").or_insert(json!({}))
    {
        env.insert(
            names::ITEMS_VARIABLE.to_owned(),
            format!("{}/{}", handover_folder(), names::ITEMS).into(),
        );
    }
    step
}
