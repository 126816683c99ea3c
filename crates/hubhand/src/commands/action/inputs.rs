//! What the Actions runner hands to a step: inputs, facts about the job, and the event.

use std::collections::BTreeMap;
use std::path::Path;

use hubhand_github::event::Event;
use hubhand_jobs::{OPTIONS, Settings, Workflow, advice_on_unknown};
use serde::de::IgnoredAny;

use crate::Environment;
use crate::console::{say, usage};
use crate::repository::variable;

/// The longest that the agent works with an installation token that was minted by another step. One lasts an hour.
const MINUTES_OF_A_BORROWED_TOKEN: f64 = 45.0;

pub(super) fn settings(environment: &Environment) -> anyhow::Result<Settings> {
    let mut given: BTreeMap<String, &str> = BTreeMap::new();
    for (name, value) in environment
        .iter()
        .filter_map(|(name, value)| Some((name.strip_prefix("INPUT_")?.to_lowercase(), value)))
    {
        // A job may have variables of its own that start this way.
        if OPTIONS.iter().any(|option| option.name == name)
            || (!value.is_empty() && advice_on_unknown(&name).is_some())
        {
            given.insert(name, value);
        }
    }
    // The runner only warns of an input that action.yml does not declare, so their names are passed whole.
    let written: BTreeMap<String, IgnoredAny> = variable(environment, "HUBHAND_INPUTS")
        .and_then(|json| serde_json::from_str(json).ok())
        .unwrap_or_default();
    for name in written.keys() {
        given.entry(name.to_lowercase()).or_default();
    }
    for name in ["github_token", "app_id", "app_private_key"] {
        if given.get(name).is_none_or(|value| value.trim().is_empty()) {
            given.extend(
                variable(environment, &name.to_uppercase()).map(|value| (name.to_owned(), value)),
            );
        }
    }
    let options = given.iter().map(|(name, value)| (name.as_str(), *value));
    let mut settings =
        Settings::from_options(options).map_err(|error| usage(format!("The input {error}")))?;

    let borrowed = variable(environment, "HUBHAND_TOKEN_IS_THE_JOBS") == Some("false");
    if borrowed
        && settings.app_private_key.is_none()
        && given.get("github_token").is_some_and(|token| token.starts_with("ghs_"))
    {
        let minutes = settings.max_runtime_minutes.unwrap_or(f64::MAX);
        if minutes > MINUTES_OF_A_BORROWED_TOKEN {
            say(&format!(
                "`github_token` expires within the hour, so the agent stops after {MINUTES_OF_A_BORROWED_TOKEN} minutes. \
                 With `app_id` and `app_private_key`, hubhand renews its own."
            ));
            settings.max_runtime_minutes = Some(MINUTES_OF_A_BORROWED_TOKEN);
        }
    }
    Ok(settings)
}

pub(super) fn workflow_and_event(
    environment: &Environment,
    scratch: &Path,
) -> anyhow::Result<(Workflow, Event)> {
    let required = |name| {
        let missing = || {
            usage(format!(
                "{name} is not set. `hubhand action` runs inside GitHub Actions; elsewhere, use `hubhand run`."
            ))
        };
        variable(environment, name).ok_or_else(missing)
    };
    let (name, path) = (required("GITHUB_EVENT_NAME")?, required("GITHUB_EVENT_PATH")?);
    let unusable = |cause: String| {
        usage(format!(
            "The event file {path} cannot be used: {cause}. Point GITHUB_EVENT_PATH at the event's JSON payload."
        ))
    };
    let payload = std::fs::read_to_string(path).map_err(|error| unusable(error.to_string()))?;
    let event = Event::parse(name, &payload).map_err(|error| unusable(error.to_string()))?;

    let optional = |name| variable(environment, name).unwrap_or_default();
    // The file's path outlasts a change of the workflow's name.
    let file = optional("GITHUB_WORKFLOW_REF")
        .split('@')
        .next()
        .and_then(|path| path.rsplit('/').next())
        .filter(|file| !file.is_empty());
    let key = format!("{}/{}", file.unwrap_or(optional("GITHUB_WORKFLOW")), optional("GITHUB_JOB"));
    let workflow = Workflow {
        repo: required("GITHUB_REPOSITORY")?
            .parse()
            .map_err(|error| usage(format!("GITHUB_REPOSITORY: {error}")))?,
        run_id: variable(environment, "GITHUB_RUN_ID")
            .map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), str::to_owned),
        is_rerun: optional("GITHUB_RUN_ATTEMPT").parse().is_ok_and(|attempt: u32| attempt > 1),
        actor: optional("GITHUB_ACTOR").to_owned(),
        key: key.replace(|c: char| !c.is_alphanumeric() && !"./_".contains(c), "_"),
        workspace: variable(environment, "GITHUB_WORKSPACE").unwrap_or(".").into(),
        scratch: scratch.to_owned(),
        on_hosted_runner: optional("RUNNER_ENVIRONMENT") == "github-hosted",
    };
    Ok((workflow, event))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_token_that_cannot_be_renewed_shortens_the_run() {
        let minutes = |token: &str, is_the_jobs: &str, asked: &str| {
            let variables = [
                ("INPUT_GITHUB_TOKEN", token),
                ("HUBHAND_TOKEN_IS_THE_JOBS", is_the_jobs),
                ("INPUT_MAX_RUNTIME_MINUTES", asked),
            ];
            let environment =
                variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
            settings(&environment).expect("the inputs are valid").max_runtime_minutes
        };
        assert_eq!(minutes("ghs_borrowed", "false", ""), Some(45.0));
        assert_eq!(minutes("ghs_borrowed", "false", "90"), Some(45.0));
        assert_eq!(minutes("ghs_borrowed", "false", "10"), Some(10.0));
        assert_eq!(minutes("ghs_own", "true", ""), None);
        assert_eq!(minutes("ghp_personal", "false", "90"), Some(90.0));
    }
}
