//! The files that `init` writes, and the steps that only a person can take.

use hubhand_models::Provider;
use hubhand_workflow::{ActionRef, CHECKOUT};
use serde_json::{Value, json};

use super::ci::Ci;

const KEY: &str = "PROVIDER_API_KEY";

pub(super) const GUIDANCE: &str = "\
# Guidance for the agent

- Change only what the request needs, in the style of the code around it.
- Give a fix a test that fails without it.
- Add a dependency only when the request calls for one.
- Say what you could not check.
";

/// Every choice, settled. An empty text is an input that is left out.
pub(super) struct Plan {
    pub action: ActionRef,
    pub model: String,
    pub provider: Provider,
    pub base_url: String,
    pub trigger_phrase: String,
    pub setup: String,
    pub verify: String,
    pub network: String,
    pub ci: Ci,
}

impl Plan {
    pub(super) fn workflow(&self) -> anyhow::Result<String> {
        let (checkout, checkout_version) = CHECKOUT;
        let (action, phrase) = (self.action.main_action(), self.trigger_phrase.replace('\'', "''"));
        let services = match self.ci.services.is_empty() {
            true => String::new(),
            false => block(&json!({ "services": self.ci.services }), 4)?,
        };
        let mut steps = String::new();
        for step in &self.ci.steps {
            let version = step
                .version
                .as_ref()
                .map(|version| format!(" # {}", hubhand_text::one_line(version)));
            steps += &block(&json!([step.yaml]), 6)?.replacen(
                '\n',
                &format!("{}\n", version.unwrap_or_default()),
                1,
            );
        }
        let (inputs, variables) = (self.inputs(), self.variables()?);
        Ok(format!(
            "\
name: hubhand

on:
  issue_comment:
    types: [created]
  pull_request_review_comment:
    types: [created]
  pull_request_review:
    types: [submitted]
  issues:
    types: [opened]
  workflow_dispatch:
    inputs:
      prompt:
        description: What the agent should do
        required: true

permissions: {{}}

jobs:
  agent:
    # This only spares a runner: hubhand itself decides who may start a run.
    # Keep the phrase in step with `trigger_phrase`, and widen the condition if you turn on triage or `auto_run_label`.
    if: >-
      github.event_name == 'workflow_dispatch' || github.event.sender.type != 'Bot' &&
      contains(github.event.comment.body || github.event.review.body ||
      format('{{0}} {{1}}', github.event.issue.title, github.event.issue.body), '{phrase}')
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write # push the agent's branch
      pull-requests: write # open and review pull requests
      issues: write # answer on the thread
      actions: read # read the logs of failed CI runs
      checks: read
      statuses: read
    # One run at a time on each thread.
    concurrency:
      group: hubhand-${{{{ github.event.issue.number || github.event.pull_request.number || github.run_id }}}}
      queue: max
{services}    steps:
      - uses: {checkout} # {checkout_version}
        with:
          persist-credentials: false
{steps}      - id: hubhand
        uses: {action}
        with:
          prompt: ${{{{ inputs.prompt }}}}
{inputs}          # Below timeout-minutes, so that unfinished work still lands as a draft.
          max_runtime_minutes: 45
{variables}"
        ))
    }

    fn inputs(&self) -> String {
        let passed: Vec<&str> = self.ci.variables.keys().map(String::as_str).collect();
        let key = if self.secrets().contains(&KEY) { secret(KEY) } else { String::new() };
        let inputs = [
            ("model", &self.model),
            ("provider_api_key", &key),
            ("base_url", &self.base_url),
            ("trigger_phrase", &self.trigger_phrase),
            ("setup", &self.setup),
            ("verify", &self.verify),
            ("network", &self.network),
            ("shell_env", &passed.join(", ")),
        ];
        // A JSON string is a YAML string that means nothing but itself.
        let given = inputs.iter().filter(|(_, value)| !value.is_empty());
        given.map(|(name, value)| format!("          {name}: {}\n", json!(value))).collect()
    }

    fn variables(&self) -> anyhow::Result<String> {
        let mut variables = self.ci.variables.clone();
        let others = self.secrets().iter().filter(|name| **name != KEY);
        variables.extend(others.map(|name| ((*name).to_owned(), secret(name).into())));
        if variables.is_empty() {
            Ok(String::new())
        } else {
            block(&json!({ "env": variables }), 8)
        }
    }

    fn secrets(&self) -> &'static [&'static str] {
        match self.provider {
            Provider::Azure => &[KEY, "AZURE_OPENAI_ENDPOINT"],
            Provider::Bedrock => &["AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"],
            Provider::Vertex => &[],
            _ => &[KEY],
        }
    }

    pub(super) fn next_steps(&self) -> Vec<String> {
        let secrets = self.secrets().iter().map(|name| match *name {
            KEY => format!("Store the key for {} as a secret: gh secret set {name}", self.model),
            _ => format!("Store {name} as a secret: gh secret set {name}"),
        });
        let google = (self.provider == Provider::Vertex).then(|| {
            "Add a google-github-actions/auth step before hubhand's, and `id-token: write` if it uses no key.".to_owned()
        });
        let always = [
            "Turn on \"Allow GitHub Actions to create and approve pull requests\" in Settings > Actions > General.".to_owned(),
            "Commit the new files to the default branch, push, and run: hubhand doctor".to_owned(),
            format!("Comment on an issue: {} fix this", self.trigger_phrase),
        ];
        secrets.chain(google).chain(always).collect()
    }
}

fn secret(name: &str) -> String {
    format!("${{{{ secrets.{name} }}}}")
}

/// `value` as YAML, with every line indented.
fn block(value: &Value, indent: usize) -> anyhow::Result<String> {
    let options =
        serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX, compact_list_indent: false };
    let yaml = serde_saphyr::to_string_with_options(value, options)?;
    Ok(yaml.lines().map(|line| format!("{:indent$}{line}\n", "")).collect())
}
