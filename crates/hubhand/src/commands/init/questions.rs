//! One way to settle a choice: its flag, else a question on a terminal, else the proposal.

use dialoguer::Input;
use dialoguer::theme::ColorfulTheme;
use hubhand_jobs::{OPTIONS, Settings, SettingsError};
use hubhand_models::Provider;
use hubhand_workflow::ActionRef;

use crate::console::usage;

pub(super) struct Asker {
    pub asks: bool,
}

impl Asker {
    /// The checked value of one of the Action's inputs. An empty one stands for its default.
    pub(super) fn option(
        &self,
        name: &str,
        question: &str,
        flag: &Option<String>,
        proposal: &str,
    ) -> anyhow::Result<String> {
        let value = match flag {
            Some(value) => value.clone(),
            None if self.asks => ask(question, proposal, |answer| check(name, answer))?,
            None => proposal.to_owned(),
        };
        check(name, &value)
            .map_err(|problem| usage(format!("--{}: {problem}", name.replace('_', "-"))))?;
        let default =
            OPTIONS.iter().find(|option| option.name == name).map(|option| option.default);
        Ok(match value.trim() {
            "" => default.unwrap_or_default().to_owned(),
            value => value.to_owned(),
        })
    }

    pub(super) fn action_ref(&self) -> anyhow::Result<ActionRef> {
        if !self.asks {
            return Err(usage(
                "This build is not a release, so it does not know where the Action lives. Pass --action-ref OWNER/REPO@SHA.",
            ));
        }
        let check =
            |answer: &str| answer.parse::<ActionRef>().map(drop).map_err(|error| error.to_string());
        Ok(ask("Where the Action lives (OWNER/REPO@SHA)", "", check)?.parse()?)
    }

    pub(super) fn base_url(
        &self,
        provider: Provider,
        flag: &Option<String>,
    ) -> anyhow::Result<String> {
        if provider != Provider::Compatible {
            let needless = "--base-url serves only `openai-compatible` models. Pass --model openai-compatible:NAME, or leave it out.";
            return if flag.is_some() { Err(usage(needless)) } else { Ok(String::new()) };
        }
        let url = self.option("base_url", "The model's endpoint", flag, "")?;
        let is_bare = url::Url::parse(&url).is_ok_and(|url| {
            url.scheme().starts_with("http")
                && url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
        });
        if is_bare {
            return Ok(url);
        }
        Err(usage(
            "An `openai-compatible` model needs --base-url, such as https://llm.example.com/v1. It is written to the workflow, so leave out any login or query.",
        ))
    }

    /// A question whose answer is yes unless a person says otherwise.
    pub(super) fn confirm(&self, question: &str) -> anyhow::Result<bool> {
        if !self.asks {
            return Ok(true);
        }
        let meaning = |answer: &str| match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(true),
            "n" | "no" => Ok(false),
            _ => Err("Answer yes or no."),
        };
        // Unlike the library's own yes-or-no prompt, this leaves the cursor showing after Ctrl-C.
        let answer = Input::with_theme(&ColorfulTheme::default())
            .with_prompt(question)
            .default("yes".to_owned())
            .validate_with(|answer: &String| meaning(answer).map(drop))
            .interact_text()?;
        Ok(meaning(&answer) == Ok(true))
    }
}

/// The proposal stands in the line, ready to be edited or cleared.
fn ask(
    question: &str,
    proposal: &str,
    check: impl Fn(&str) -> Result<(), String>,
) -> anyhow::Result<String> {
    Ok(Input::with_theme(&ColorfulTheme::default())
        .with_prompt(question)
        .with_initial_text(hubhand_text::one_line(proposal))
        .allow_empty(true)
        .validate_with(|answer: &String| check(answer))
        .interact_text()?)
}

fn check(name: &str, value: &str) -> Result<(), String> {
    if value.contains("${{") {
        return Err(
            "Actions would evaluate `${{`. Leave it out, and edit the workflow afterwards."
                .to_owned(),
        );
    }
    if value.trim().contains(|c: char| c.is_control() || "\u{2028}\u{2029}".contains(c)) {
        return Err("It must fit on one line.".to_owned());
    }
    Settings::from_options([(name, value)]).map(drop).map_err(|error| match error {
        SettingsError::Invalid { problem, .. } => problem,
        other => other.to_string(),
    })
}
