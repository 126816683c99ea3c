//! What can be told from the workflow files alone.

use std::collections::BTreeSet;

use hubhand_jobs::Settings;
use serde_json::Value;

use super::{Check, Finding};
use crate::actions_files::{ActionsFile, FOLDER, entries, is_commit, is_hubhand, items, text};

const WORKFLOW: Check = Check("workflow");

/// One use of hubhand's Action.
pub(super) struct Job<'a> {
    pub file: &'a ActionsFile,
    workflow: &'a Value,
    job: &'a Value,
    step: &'a Value,
}

impl<'a> Job<'a> {
    pub(super) fn all(files: &'a [ActionsFile]) -> Vec<Self> {
        let jobs = files
            .iter()
            .flat_map(|file| file.jobs().map(move |(workflow, job)| (file, workflow, job)));
        let uses = jobs.flat_map(|(file, workflow, job)| {
            let steps = items(&job["steps"]).iter().filter(|step| is_hubhand(step));
            steps.map(move |step| Self { file, workflow, job, step })
        });
        uses.collect()
    }

    /// The inputs, with an empty value for those that only a run can evaluate.
    fn inputs(&self) -> Vec<(String, String)> {
        let literal = |value: &Value| {
            Some(text(value)).filter(|text| !text.contains("${{")).unwrap_or_default()
        };
        entries(&self.step["with"])
            .map(|(name, value)| (name.to_lowercase(), literal(value)))
            .collect()
    }

    /// What the sound inputs amount to.
    pub(super) fn settings(&self) -> Option<Settings> {
        let inputs = self.inputs();
        let inputs = inputs.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        Settings::from_options(inputs.filter(|input| Settings::from_options([*input]).is_ok())).ok()
    }

    /// An input as it is written.
    pub(super) fn input(&self, name: &str) -> Option<String> {
        let mut inputs = entries(&self.step["with"]);
        inputs.find(|(written, _)| written.eq_ignore_ascii_case(name)).map(|(_, value)| text(value))
    }

    fn variables(&self) -> impl Iterator<Item = (&String, &Value)> {
        [self.step, self.job, self.workflow].into_iter().flat_map(|level| entries(&level["env"]))
    }

    fn is_given(&self, name: &str) -> bool {
        self.input(name).is_some()
            || self.variables().any(|(variable, _)| variable.eq_ignore_ascii_case(name))
    }

    /// Whether it writes with the job's own token, rather than an App's or a person's.
    pub(super) fn uses_job_token(&self) -> bool {
        let is_own = |token: String| {
            token.contains("github.token") || token.to_uppercase().contains("SECRETS.GITHUB_TOKEN")
        };
        !self.is_given("app_id") && self.input("github_token").is_none_or(is_own)
    }

    pub(super) fn may_write(&self, scope: &str) -> bool {
        let granted = self.job.get("permissions").unwrap_or(&self.workflow["permissions"]);
        granted == "write-all" || granted[scope] == "write"
    }

    /// Whether secrets can also come from an environment or a calling workflow.
    pub(super) fn has_other_secrets(&self) -> bool {
        !self.job["environment"].is_null()
            || self.workflow["on"].to_string().contains("workflow_call")
    }

    /// The secrets that the step is given. Of those in one value, any one will do.
    pub(super) fn secrets(&self) -> BTreeSet<Vec<String>> {
        let named = |(_, value): (&String, &Value)| -> Vec<String> {
            let written = text(value).to_uppercase();
            let name = |rest: &str| {
                rest.chars().take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect()
            };
            let has_fallback =
                written.contains("GITHUB.TOKEN") || written.contains("SECRETS.GITHUB_TOKEN");
            let expressions =
                written.split_once("${{").filter(|_| !has_fallback).unwrap_or_default().1;
            expressions.split("SECRETS.").skip(1).map(name).collect()
        };
        entries(&self.step["with"])
            .chain(self.variables())
            .map(named)
            .filter(|names| !names.is_empty())
            .collect()
    }

    /// Each fault with its fix.
    fn faults(&self) -> Vec<(String, String)> {
        let mut faults = Vec::new();
        let mut fault = |applies: bool, what: &str, fix: &str| {
            faults.extend(applies.then(|| (what.to_owned(), fix.to_owned())))
        };
        for (name, value) in self.inputs() {
            if let Err(error) = Settings::from_options([(name.as_str(), value.as_str())]) {
                fault(true, &format!("has a bad input `{name}`"), &error.to_string());
            }
        }
        // Every action in the job can reach its key and token. GitHub's own are trusted as the runner is.
        for uses in items(&self.job["steps"]).iter().map(|step| text(&step["uses"])) {
            fault(
                uses.split_once('@').is_some_and(|(action, reference)| {
                    !is_commit(reference)
                        && !action.starts_with("actions/")
                        && !action.starts_with("docker:")
                }),
                &format!("uses {uses}, which its owner can move"),
                "Pin it to a whole commit id.",
            );
        }
        let mut before =
            items(&self.job["steps"]).iter().take_while(|step| !std::ptr::eq(*step, self.step));
        fault(
            !before.any(|step| {
                text(&step["uses"]).starts_with("actions/checkout@")
                    || text(&step["run"]).contains("git ")
            }),
            "checks nothing out before hubhand's step",
            "Add an actions/checkout step above it.",
        );
        fault(
            self.uses_job_token() && !self.may_write("issues") && !self.may_write("pull-requests"),
            "gives the job's token no way to answer",
            "Under `permissions:`, grant `issues: write` and `pull-requests: write`, and `contents: write` for changes.",
        );
        let Some(settings) = self.settings() else { return faults };
        let is_literal = |name| self.input(name).is_none_or(|value| !value.contains("${{"));
        let keys = settings.model.provider.key_variables();
        let needs_key =
            !matches!(settings.model.provider.name(), "openai-compatible" | "bedrock" | "vertexai");
        fault(
            is_literal("model")
                && needs_key
                && !keys.iter().chain(&["provider_api_key"]).any(|name| self.is_given(name)),
            &format!("passes no key for {}", settings.model),
            "Under the step's `with:`, add `provider_api_key: ${{ secrets.PROVIDER_API_KEY }}`.",
        );
        let (condition, phrase) = (text(&self.job["if"]).to_lowercase(), &settings.trigger_phrase);
        fault(
            is_literal("trigger_phrase")
                && condition.contains("contains(github.event.comment.body")
                && !condition.contains(&phrase.to_lowercase().replace('\'', "''")),
            &format!("starts its job only for another phrase than `{phrase}`"),
            "Use the same phrase in the job's `if:` and in `trigger_phrase`.",
        );
        let runner = text(&self.job["runs-on"]).to_lowercase();
        fault(runner.contains("windows"), "runs on Windows", "Use `runs-on: ubuntu-latest`.");
        fault(
            runner.contains("macos") && self.input("shell_sandbox").is_none(),
            "runs on macOS, which has no sandbox",
            "Use `runs-on: ubuntu-latest`.",
        );
        faults
    }
}

pub(super) fn examine(files: &[ActionsFile], jobs: &[Job]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in files.iter().filter(|file| file.text.is_empty() || file.text.contains("hubhand")) {
        let unreadable = |error| {
            WORKFLOW.fail(format!("{} cannot be read: {error}", file.path), "Mend its YAML.")
        };
        findings.extend(file.yaml.as_ref().err().map(unreadable));
    }
    for job in jobs {
        let (path, faults) = (&job.file.path, job.faults());
        if faults.is_empty() {
            let limit = if job.uses_job_token() && !job.may_write("contents") {
                ". Without `contents: write` it can answer and review, but not push"
            } else {
                ""
            };
            findings
                .push(WORKFLOW.pass(format!("{path} is pinned, and its inputs are valid{limit}")));
        }
        findings
            .extend(faults.iter().map(|(what, fix)| WORKFLOW.fail(format!("{path} {what}"), fix)));
    }
    let compiled =
        files.iter().find(|file| file.path.ends_with(".lock.yml") && file.text.contains("hubhand"));
    findings.extend(findings.is_empty().then(|| match compiled {
        Some(file) => WORKFLOW.unknown(
            format!("{} is compiled from a workflow file", file.path),
            "Run `hubhand check`.",
        ),
        None => WORKFLOW.fail(format!("Nothing in {FOLDER} uses hubhand"), "Run `hubhand init`."),
    }));
    findings
}
