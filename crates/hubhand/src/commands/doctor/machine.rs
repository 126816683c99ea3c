//! What can be tried on this machine: the model's key and the sandbox.

use std::path::Path;
use std::time::Duration;

use hubhand_agent::{Content, Message, ModelError, Request};
use hubhand_jobs::Settings;
use hubhand_models::{ConfigError, Patience, Provider, ProviderOptions, Providers};
use hubhand_sandbox::{Rules, Sandbox, StartError, Wanted};
use hubhand_text::Secrets;

use super::workflow::Job;
use super::{Args, Check, Finding};
use crate::Environment;
use crate::console::usage;
use crate::repository::variable;

const MODEL: Check = Check("model key");
const SANDBOX: Check = Check("sandbox");
const PATIENCE: Duration = Duration::from_secs(60);

/// Sends one short request with the key in this environment. GitHub shows nobody the stored one.
pub(super) async fn model(
    args: &Args,
    job: Option<&Job<'_>>,
    environment: &Environment,
    secrets: &Secrets,
) -> anyhow::Result<Finding> {
    let flagged = Settings::from_options([("model", args.model.as_deref().unwrap_or_default())])
        .map_err(usage)?;
    let of_job = job.filter(|_| args.model.is_none());
    if of_job.and_then(|job| job.input("model")).is_some_and(|model| model.contains("${{")) {
        return Ok(MODEL.unknown(
            "The workflow's model is known only when it runs",
            "Pass --model to try one.",
        ));
    }
    let choice = of_job.and_then(Job::settings).unwrap_or(flagged).model;
    match (choice.provider == Provider::Compatible, &args.base_url) {
        // A file in a checkout must not decide where this machine's key goes.
        (true, None) => {
            return Ok(MODEL
                .unknown(format!("{choice} was not tried"), "Pass its endpoint as --base-url."));
        }
        (false, Some(_)) => {
            return Err(usage(format!(
                "--base-url serves only `openai-compatible` models, not {choice}."
            )));
        }
        _ => {}
    }
    let patience =
        Patience { retries: 0, thinking: PATIENCE, silence: PATIENCE, ..Patience::default() };
    let options = ProviderOptions {
        base_url: args.base_url.clone(),
        env: environment.clone(),
        patience,
        ..Default::default()
    };
    let providers = Providers::new(&choice, options);
    providers.secrets().iter().for_each(|secret| secrets.add(secret));
    let model = match providers.connect(&choice) {
        Ok(model) => model,
        Err(ConfigError::Missing { what, remedy, .. }) => {
            return Ok(MODEL.unknown(
                format!("{choice} was not tried, since this shell lacks {what}"),
                format!("Set {remedy}."),
            ));
        }
        Err(error) => return Ok(MODEL.fail(format!("{choice} cannot be used"), error)),
    };
    let messages = [Message::User(vec![Content::Text("Say OK.".to_owned())])];
    let request = Request { system: "Answer in one word.", tools: &[], messages: &messages };
    Ok(match model.reply(request, &|_| {}).await {
        Ok(_) if model.is_priced() => MODEL.pass(format!("{choice} answered")),
        Ok(_) => MODEL.pass(format!("{choice} answered. It has no known price, so set `model_price` for the cost limit to hold")),
        Err(ModelError::Unavailable(cause)) => MODEL.unknown(format!("{choice} did not answer"), cause),
        Err(error) => MODEL.fail(format!("{choice} refused the request"), error),
    })
}

pub(super) async fn sandbox(root: &Path, environment: &Environment) -> anyhow::Result<Finding> {
    let rules = Rules::new(root, environment.clone());
    Ok(match Sandbox::start(&std::env::current_exe()?, Wanted::Auto, rules).await {
        Ok(sandbox) => {
            sandbox.stop().await?;
            let better = sandbox.shortfall().map(ToString::to_string);
            Finding { fix: better, ..SANDBOX.pass(format!("{} on this machine", sandbox.level())) }
        }
        Err(StartError::Unavailable(shortfall)) if variable(environment, "GITHUB_ACTIONS").is_none() => SANDBOX.unknown(
            format!("None on this machine: {}", shortfall.reason),
            "Here `hubhand run` asks before each command. Runners decide for themselves, and Ubuntu's have one.",
        ),
        Err(error) => SANDBOX.fail("None on this machine", error),
    })
}
