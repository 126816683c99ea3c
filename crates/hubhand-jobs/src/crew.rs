//! Puts the main agent and its subagents together from a job's instructions, the guidance and the user's profile.

use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{Agent, CallContext, Subagent, Tool, ToolError, ToolSpec};
use serde_json::Value;

use crate::error::{Result, misconfigured};
use crate::settings::{Feature, GENERAL_PURPOSE, ResponseMode, Specialist};
use crate::workshop::Workshop;
use crate::{Run, prompts};

/// The tools that the loop itself provides.
const PLAN_TOOL: &str = "write_todos";
const TASK_TOOL: &str = "task";

/// A job's own tools, beside those of the workshop.
#[derive(Default)]
pub(crate) struct JobTools {
    /// Subagents get these too.
    pub reads: Vec<Arc<dyn Tool>>,
    /// Only the main agent may publish.
    pub writes: Vec<Arc<dyn Tool>>,
}

impl Workshop {
    /// The main agent.
    pub(crate) fn agent(&self, run: &Run, instructions: &[&str], own: JobTools) -> Result<Agent> {
        let profile = &run.settings.harness_profile;
        run.settings.container_notice().into_iter().for_each(|notice| run.note(notice));
        let built_in = [self.workspace.tools(), own.reads].concat();
        let (from_servers, renamed) =
            self.servers.tools_beside(&[built_in.clone(), own.writes.clone()].concat());
        renamed.into_iter().for_each(|warning| run.note(warning));
        let shared = [built_in, from_servers].concat();
        let tools = [shared.clone(), own.writes].concat();
        let has = |name: &str| tools.iter().any(|tool| tool.spec().name == name);
        let excluded = profile
            .excluded_tools
            .iter()
            .filter(|name| ![PLAN_TOOL, TASK_TOOL].contains(&name.as_str()));
        for name in
            excluded.chain(profile.tool_description_overrides.keys()).filter(|name| !has(name))
        {
            run.note(format!("`harness_profile` names `{name}`, which is not a tool that it can change in this job."));
        }

        let mut agent =
            Agent::new(run.model(None)?, self.system(run, instructions), adjusted(run, tools));
        agent.planning = profile.has(Feature::Plan) && profile.offers(PLAN_TOOL);
        agent.upkeep = profile.has(Feature::Upkeep);
        if profile.offers(TASK_TOOL) {
            let general = &profile.general_purpose_subagent;
            agent.subagents.extend((general.enabled != Some(false)).then(|| {
                Subagent {
                    name: GENERAL_PURPOSE.to_owned(),
                    description: general
                        .description
                        .clone()
                        .unwrap_or_else(|| prompts::GENERAL_PURPOSE_USE.to_owned()),
                    system: joined([
                        general.system_prompt.as_deref().unwrap_or(prompts::GENERAL_PURPOSE),
                        &self.skills(run, None),
                    ]),
                    model: agent.model.clone(),
                    tools: adjusted(run, shared),
                    findings: false,
                }
            }));
            for specialist in &run.settings.subagents {
                agent.subagents.push(self.specialist(run, specialist)?);
            }
        }
        Ok(agent)
    }

    /// A job's instructions, followed by the repository's and the user's.
    pub(crate) fn system(&self, run: &Run, instructions: &[&str]) -> String {
        let profile = &run.settings.harness_profile;
        let guidance =
            if profile.has(Feature::Guidance) { self.guidance.text.as_str() } else { "" };
        let from_config = self.guidance.system_prompt.as_deref().unwrap_or_default();
        let skills = self.skills(run, None);
        joined([
            &instructions.join("\n"),
            from_config,
            guidance,
            &skills,
            &profile.base_system_prompt,
            &profile.system_prompt_suffix,
        ])
    }

    fn skills(&self, run: &Run, only: Option<&[String]>) -> String {
        if run.settings.harness_profile.has(Feature::Skills) {
            self.guidance.skill_list(only)
        } else {
            String::new()
        }
    }

    fn specialist(&self, run: &Run, specialist: &Specialist) -> Result<Subagent> {
        let mut tools =
            self.workspace.restricted(specialist.filesystem_permissions.clone()).tools();
        for name in &specialist.mcp_tools {
            let problem = format!(
                "The specialist `{}` names the MCP tool `{name}`, which no server offers.",
                specialist.name
            );
            match self.servers.tools().iter().find(|tool| tool.spec().name == *name) {
                Some(tool) => tools.push(tool.clone()),
                // Its server may be the one that failed, which must leave the rest working.
                None if !self.servers.warnings().is_empty() => run.note(problem),
                None => {
                    return Err(misconfigured(format!(
                        "{problem} Mend `subagents` or `mcp_config`."
                    )));
                }
            }
        }
        for folder in specialist.skills.iter().flatten() {
            if self.guidance.skill_list(Some(std::slice::from_ref(folder))).is_empty() {
                run.note(format!(
                    "The specialist `{}` names `{folder}`, which holds no skill.",
                    specialist.name
                ));
            }
        }
        Ok(Subagent {
            name: specialist.name.clone(),
            description: specialist.description.clone(),
            system: joined([
                &specialist.system_prompt,
                &self.skills(run, specialist.skills.as_deref()),
            ]),
            model: run.model(specialist.model.as_ref())?,
            tools: adjusted(run, tools),
            findings: specialist.response_mode == Some(ResponseMode::Findings),
        })
    }
}

/// Paragraphs, without the empty ones.
pub(crate) fn joined<const N: usize>(parts: [&str; N]) -> String {
    parts
        .map(str::trim)
        .into_iter()
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// The tools as the user's profile wants them.
pub(crate) fn adjusted(run: &Run, tools: Vec<Arc<dyn Tool>>) -> Vec<Arc<dyn Tool>> {
    let profile = &run.settings.harness_profile;
    let redescribe =
        |tool: Arc<dyn Tool>| match profile.tool_description_overrides.get(&tool.spec().name) {
            Some(text) => Arc::new(Redescribed {
                spec: ToolSpec { description: text.clone(), ..tool.spec().clone() },
                tool,
            }),
            None => tool,
        };
    tools.into_iter().filter(|tool| profile.offers(&tool.spec().name)).map(redescribe).collect()
}

struct Redescribed {
    spec: ToolSpec,
    tool: Arc<dyn Tool>,
}

#[async_trait]
impl Tool for Redescribed {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reads_only(&self, input: &Value) -> bool {
        self.tool.reads_only(input)
    }

    async fn call(&self, input: Value, context: &CallContext) -> Result<String, ToolError> {
        self.tool.call(input, context).await
    }
}
