//! The agent's job, which holds the model's key and only reads.

use serde_json::{Value, json};

use super::{ADMITTED, ADMITTED_HERE, Compiler, RUNNER, handover_folder, output_of, with_steps};
use crate::compile::steps::{self, guarded, uses};
use crate::compile::yaml::{CACHE, CHECKOUT, UPLOAD};
use crate::expression::{names_after, wrapped};
use crate::keys::jobs::{AGENT, Object};
use crate::{Phase, TEMP_FOLDER, names};

const WAS_KILLED: &str = "always() && steps.hubhand-agent.outcome != 'skipped' && steps.hubhand-agent.outputs.artifact == ''";

impl Compiler<'_> {
    pub(super) fn agent(&self) -> Object {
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
        if let Some(minutes) = workflow.engine.job_minutes {
            defaults["timeout-minutes"] = minutes.into();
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
        if workflow.checks_out() {
            // Later steps run git in the checkout, so a killed agent's own `.git` must not stay there.
            let restore =
                steps::hubhand(options.action.as_ref(), None, "workflow restore", Object::new());
            work.push(guarded(restore, Some(WAS_KILLED)));
        }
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
