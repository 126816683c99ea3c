//! The two JSON options that shape the agent: `harness_profile` and `subagents`.

use std::collections::BTreeMap;

use hubhand_models::ModelChoice;
use hubhand_text::near_miss;
use hubhand_workspace::Permissions;
use serde::{Deserialize, Deserializer};

use super::values::{FromOption, from_json};

pub(crate) const GENERAL_PURPOSE: &str = "general-purpose";

/// Changes to the main agent's prompt and tools.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct HarnessProfile {
    pub(crate) base_system_prompt: String,
    pub(crate) system_prompt_suffix: String,
    pub(crate) tool_description_overrides: BTreeMap<String, String>,
    pub(crate) excluded_tools: Vec<String>,
    excluded_middleware: Vec<String>,
    pub(crate) general_purpose_subagent: GeneralPurpose,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct GeneralPurpose {
    pub enabled: Option<bool>,
    pub description: Option<String>,
    pub system_prompt: Option<String>,
}

/// A part of the agent that a profile can switch off.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Feature {
    Upkeep,
    Guidance,
    Skills,
    Plan,
}

impl Feature {
    const ALL: [Self; 4] = [Self::Upkeep, Self::Guidance, Self::Skills, Self::Plan];

    /// The name that deepagents gives it.
    fn middleware(self) -> &'static str {
        match self {
            Self::Upkeep => "SummarizationMiddleware",
            Self::Guidance => "MemoryMiddleware",
            Self::Skills => "SkillsMiddleware",
            Self::Plan => "todoListMiddleware",
        }
    }
}

impl HarnessProfile {
    pub(crate) fn has(&self, feature: Feature) -> bool {
        !self.excluded_middleware.iter().any(|name| name.eq_ignore_ascii_case(feature.middleware()))
    }

    pub(crate) fn offers(&self, tool: &str) -> bool {
        !self.excluded_tools.iter().any(|name| name == tool)
    }
}

impl FromOption for HarnessProfile {
    fn from_option(text: &str) -> Result<Self, String> {
        let profile: Self = from_json(text)?;
        let known = Feature::ALL.map(Feature::middleware);
        match profile
            .excluded_middleware
            .iter()
            .find(|name| !known.iter().any(|known| known.eq_ignore_ascii_case(name)))
        {
            Some(name) => Err(match near_miss(name, known) {
                Some(meant) => format!("excludedMiddleware has `{name}`. Did you mean `{meant}`?"),
                None => format!("`{name}` cannot be excluded. These can: {}.", known.join(", ")),
            }),
            None => Ok(profile),
        }
    }
}

/// A named subagent.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Specialist {
    pub(crate) name: String,
    pub(crate) description: String,
    #[serde(alias = "system_prompt")]
    pub(crate) system_prompt: String,
    #[serde(default, alias = "mcp_tools")]
    pub(crate) mcp_tools: Vec<String>,
    #[serde(default, deserialize_with = "model_choice")]
    pub(crate) model: Option<ModelChoice>,
    /// Folders under `.deepagents/skills/`. The default is all skills.
    pub(crate) skills: Option<Vec<String>>,
    #[serde(default, alias = "filesystem_permissions")]
    pub(crate) filesystem_permissions: Permissions,
    #[serde(alias = "response_mode")]
    pub(crate) response_mode: Option<ResponseMode>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ResponseMode {
    Findings,
}

impl Specialist {
    fn problem(&self) -> Option<&'static str> {
        let name = &self.name;
        let well_named = name.len() <= 64
            && name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let among_skills = |path: &String| {
            path.trim_start_matches('/').starts_with(".deepagents/skills") && !path.contains("..")
        };
        if !well_named || [GENERAL_PURPOSE, hubhand_agent::MAIN_AGENT].contains(&name.as_str()) {
            Some(
                "needs another name: a letter, then up to 63 letters, digits, `_` or `-`, and neither `main` nor `general-purpose`",
            )
        } else if self.description.trim().is_empty() || self.system_prompt.trim().is_empty() {
            Some("needs a description and a systemPrompt that are not empty")
        } else if !self.skills.iter().flatten().all(among_skills) {
            Some("may only name skills under /.deepagents/skills/")
        } else if !self.filesystem_permissions.only_denies() {
            Some("may only have filesystem rules with \"mode\": \"deny\"")
        } else {
            None
        }
    }
}

impl FromOption for Vec<Specialist> {
    fn from_option(text: &str) -> Result<Self, String> {
        let specialists: Self = from_json(text)?;
        for (index, specialist) in specialists.iter().enumerate() {
            let repeated =
                specialists[..index].iter().any(|earlier| earlier.name == specialist.name);
            if let Some(problem) = specialist.problem().or(repeated.then_some("is declared twice"))
            {
                return Err(format!("the specialist `{}` {problem}.", specialist.name));
            }
        }
        Ok(specialists)
    }
}

fn model_choice<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<ModelChoice>, D::Error> {
    String::deserialize(deserializer)?.parse().map(Some).map_err(serde::de::Error::custom)
}
