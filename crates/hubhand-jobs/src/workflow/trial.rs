//! A workflow file that a person runs from a terminal. There is no Actions here, so its expressions are worked out
//! from the event and the environment, and its agent works in a copy of the checkout.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hubhand_git::Checkout;
use hubhand_github::Read;
use hubhand_github::ops::GetIssue;
use hubhand_workflow::{Folder, Phase, Values, Workflow, evaluate, variable};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::source::usable;
use super::{Occasion, WorkflowRun, examine};
use crate::error::{Result, failed, misconfigured};

/// What a person says about a run, in place of an event.
#[derive(Debug, Clone, Default)]
pub struct Trial {
    pub file: PathBuf,
    /// The issue or pull request that stands for the triggering item.
    pub item: Option<u64>,
    /// The text that stands for the triggering comment.
    pub comment: String,
    /// Values for the inputs of `workflow_dispatch`.
    pub inputs: BTreeMap<String, String>,
    /// Whether the outputs are written, and not only shown.
    pub applies: bool,
}

impl Occasion {
    /// Reads a person's own copy of a workflow file.
    pub async fn load_trial(mut self, trial: &Trial) -> Result<WorkflowRun> {
        let name = trial.file.display().to_string();
        let (folder, path) = Folder::around(&trial.file)
            .map_err(|error| misconfigured(format!("{name} cannot be read: {error}.")))?;
        let mut loaded = Workflow::load(&folder, &path, None);
        examine(&mut loaded);
        let written = usable(loaded, &name)?;
        let offline =
            self.client.git_token(&self.repo).await.ok().is_none_or(|token| token.is_empty());
        self.pretend(trial, &written).await?;

        let mut values = BTreeMap::new();
        let unknown = RefCell::new(None);
        let value_of = |expression: &str| {
            let value = self
                .host
                .environment
                .get(&variable(expression))
                .cloned()
                .or_else(|| evaluate(expression, &|term| Some(self.term(term, &written))));
            value.or_else(|| {
                unknown.replace(Some((variable(expression), expression.to_owned()))).and(None)
            })
        };
        let loaded = Workflow::load(
            &folder,
            &path,
            Some(Values { phases: &[Phase::Agent, Phase::Apply], of: &value_of }),
        );
        values.extend(
            written
                .prompt
                .expressions()
                .filter_map(|expression| Some((variable(expression), value_of(expression)?))),
        );
        let in_policy = written.policy.expressions();
        for (name, expression) in in_policy.settings.into_iter().chain(in_policy.credentials) {
            let inner = expression.trim_start_matches("${{").trim_end_matches("}}").trim();
            values.extend(
                self.host
                    .environment
                    .get(&name)
                    .cloned()
                    .or_else(|| value_of(inner))
                    .map(|value| (name, value)),
            );
        }
        if let Some((name, expression)) = unknown.take() {
            return Err(misconfigured(format!(
                "Only Actions can work out `${{{{ {expression} }}}}`. Set the variable {name} to its value."
            )));
        }
        values.extend(
            written.fixed_variables().filter(|(name, _)| !self.host.environment.contains_key(name)),
        );
        self.host.environment.extend(values);
        self.host
            .environment
            .entry("GITHUB_EVENT_NAME".to_owned())
            .or_insert_with(|| self.event_name.clone());
        let run = self.into_run(usable(loaded, &name)?, None)?;
        Ok(WorkflowRun {
            executor: run.executor.clone().staged(!trial.applies),
            offline: offline && !trial.applies,
            ..run
        })
    }

    /// Adds what the person has said to the event.
    async fn pretend(&mut self, trial: &Trial, workflow: &Workflow) -> Result<()> {
        let declared: BTreeMap<&String, &Value> = workflow.triggers.inputs().collect();
        if let Some(name) = trial.inputs.keys().find(|name| !declared.contains_key(name)) {
            let known = declared.keys().map(|name| name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(misconfigured(format!(
                "The workflow has no input `{name}`. Its inputs: {}.",
                if known.is_empty() { "none" } else { &known }
            )));
        }
        for (name, rules) in declared {
            let given = trial
                .inputs
                .get(name)
                .map(|value| json!(value))
                .or(self.payload["inputs"].get(name).cloned());
            self.payload["inputs"][name] = given.unwrap_or_else(|| rules["default"].clone());
            if self.payload["inputs"][name].is_null()
                && rules["required"] == true
                && self.event_name == "workflow_dispatch"
                && trial.item.is_none()
            {
                return Err(misconfigured(format!(
                    "The workflow needs the input `{name}`. Pass --input {name}=VALUE."
                )));
            }
        }
        if let Some(number) = trial.item {
            let issue = GetIssue {
                detail: hubhand_github::ops::Detail::Full,
                ..GetIssue::new(self.repo.clone(), number)
            }
            .read(&self.client)
            .await?;
            let (key, event) = if issue.url.contains("/pull/") {
                ("pull_request", "pull_request")
            } else {
                ("issue", "issues")
            };
            self.payload[key] = json!({ "number": number, "title": issue.title, "body": issue.body, "state": issue.state });
            (self.event_name, self.payload["action"]) = (event.to_owned(), "opened".into());
        }
        if !trial.comment.trim().is_empty() {
            self.payload["comment"] = json!({ "body": trial.comment });
        }
        Ok(())
    }

    /// The value that Actions would give a term, as far as it can be known here.
    fn term(&self, term: &str, workflow: &Workflow) -> String {
        let from_event = |path: &str| {
            self.payload.pointer(&format!("/{}", path.replace(['.', '['], "/").replace(']', "")))
        };
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let from_environment = |name: &str| self.variable(name).map(str::to_owned);
        let value = match term.split_once('.').unwrap_or_default() {
            ("github", "repository") => Some(self.repo.to_string()),
            ("github", "repository_owner") => Some(self.repo.owner().to_owned()),
            ("github", "event_name") => Some(self.event_name.clone()),
            ("github", "server_url") => Some(self.client.endpoints().server().to_owned()),
            ("github", "workflow") => Some(workflow.name.clone()),
            ("github", "workspace") => Some(".".to_owned()),
            ("github", rest) => match rest.strip_prefix("event.") {
                Some(path) => from_event(path).filter(|value| !value.is_null()).map(text),
                None => from_environment(&format!("GITHUB_{}", rest.to_uppercase())),
            },
            ("inputs", _) => from_event(term).filter(|value| !value.is_null()).map(text),
            ("env", name) => from_environment(name).or_else(|| {
                workflow.fixed_variables().find(|(known, _)| known == name).map(|(_, value)| value)
            }),
            ("vars" | "secrets", name) => from_environment(name),
            _ => None,
        };
        value.unwrap_or_default()
    }
}

impl WorkflowRun {
    /// A throwaway workspace with a clone of the checkout that `folder` is in, so that no prompt can touch a
    /// person's own files or branches.
    pub async fn trial_workspace(&self, folder: &Path) -> Result<TempDir> {
        let unusable = |cause: String| failed(format!("The checkout cannot be copied: {cause}"));
        let workspace = tempfile::tempdir().map_err(|error| unusable(error.to_string()))?;
        let root = workspace.path().join(&self.workflow.checkouts.folder);
        std::fs::create_dir_all(&root).map_err(|error| unusable(error.to_string()))?;
        if let Some(checkout) = Checkout::find(folder).await?.filter(|_| self.workflow.checks_out())
        {
            let cloned = tokio::process::Command::new("git")
                .args(["clone", "--quiet", "--"])
                .args([&checkout.root, &root])
                .output()
                .await;
            let cloned = cloned.map_err(|error| unusable(error.to_string()))?;
            if !cloned.status.success() {
                return Err(unusable(String::from_utf8_lossy(&cloned.stderr).into_owned()));
            }
        }
        Ok(workspace)
    }
}
