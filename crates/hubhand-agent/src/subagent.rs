//! The `task` tool: another agent does a piece of work in a conversation of its own.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::verdict::closing_json;
use crate::{
    Agent, Answer, CallContext, Conversation, Ending, Finish, Model, Outcome, Prompt, RunContext,
    Tool, ToolError, ToolSpec, parse_input,
};

pub(crate) const TOOL: &str = "task";

const FINDINGS_FORM: &str = r#"Your final answer is only this JSON: {"summary": string, "findings": [{"severity": "critical"|"high"|"medium"|"low"|"info", "title": string, "detail": string, "file"?: string}]}"#;

/// An agent that the main one can hand work to. It has no plan or subagents of its own.
#[derive(Clone)]
pub struct Subagent {
    /// What the main agent passes as `subagent_type`.
    pub name: String,
    /// Tells the main agent when to use it.
    pub description: String,
    /// Its system prompt.
    pub system: String,
    /// Its model.
    pub model: Arc<dyn Model>,
    /// Its tools.
    pub tools: Vec<Arc<dyn Tool>>,
    /// Whether it must answer with a summary and a list of findings, as JSON.
    pub findings: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Task {
    description: String,
    subagent_type: String,
}

pub(crate) struct TaskTool {
    spec: ToolSpec,
    agents: Vec<Agent>,
    context: RunContext,
}

impl TaskTool {
    pub fn new(parent: &Agent, context: &RunContext) -> Option<Self> {
        if parent.subagents.is_empty() {
            return None;
        }
        let mut description = String::from(
            "Give a self-contained job to a subagent, which sees only your description and returns \
             its answer. Calls in one turn run side by side. Types:",
        );
        let mut agents = Vec::new();
        for subagent in &parent.subagents {
            description += &format!("\n- {}: {}", subagent.name, subagent.description);
            let mut agent =
                Agent::new(subagent.model.clone(), &subagent.system, subagent.tools.clone());
            agent.name = subagent.name.clone();
            agent.upkeep = parent.upkeep;
            if subagent.findings {
                agent.system = format!("{}\n\n{FINDINGS_FORM}", agent.system);
                agent.finish = Some(Arc::new(FindingsCheck));
            }
            agents.push(agent);
        }
        Some(Self {
            spec: ToolSpec::new::<Task>(TOOL, description),
            agents,
            context: context.clone(),
        })
    }
}

#[async_trait]
impl Tool for TaskTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reads_only(&self, _: &Value) -> bool {
        false
    }

    async fn call(&self, input: Value, _: &CallContext) -> Result<String, ToolError> {
        let Task { description, subagent_type } = parse_input(input)?;
        let Some(agent) = self.agents.iter().find(|agent| agent.name == subagent_type) else {
            let names: Vec<_> = self.agents.iter().map(|agent| agent.name.as_str()).collect();
            let names = names.join(", ");
            return Err(ToolError::Feedback(format!(
                "No subagent `{subagent_type}`. Use: {names}."
            )));
        };
        if description.trim().is_empty() {
            return Err(ToolError::Feedback("The description is empty. Say what to do.".into()));
        }
        let (mut conversation, mut prompt) = (Conversation::default(), Prompt::from(description));
        loop {
            let Outcome { ending, answer } =
                agent.run(&self.context, &mut conversation, prompt).await;
            return match ending {
                Ending::Done if agent.finish.is_some() => findings(&answer),
                Ending::Done => Ok(answer),
                // Only the main conversation is stored, so only it can wait.
                Ending::Waiting(_) => {
                    let reason = "It needs approval, which only the main agent can ask for.";
                    prompt = Prompt::Answer(Answer::Deny(reason.into()));
                    continue;
                }
                Ending::ToolFailed(why) => Err(ToolError::Fatal(why)),
                ending => Err(ToolError::Feedback(format!("Unfinished: {ending}.\n{answer}"))),
            };
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Findings {
    summary: String,
    findings: Vec<Finding>,
}

#[derive(Serialize, Deserialize)]
struct Finding {
    severity: Severity,
    title: String,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Severity {
    Critical,
    High,
    Medium,
    Low,
    Info,
}

/// The findings that close `answer`, as compact JSON.
fn findings(answer: &str) -> Result<String, ToolError> {
    let wrong = |cause: String| ToolError::Feedback(format!("{cause}. {FINDINGS_FORM}"));
    let value = closing_json(answer).ok_or_else(|| wrong("That is not JSON".into()))?;
    let findings: Findings =
        serde_path_to_error::deserialize(value).map_err(|it| wrong(it.to_string()))?;
    serde_json::to_string(&findings).map_err(|error| wrong(error.to_string()))
}

struct FindingsCheck;

#[async_trait]
impl Finish for FindingsCheck {
    async fn check(&self, answer: &str) -> Option<String> {
        findings(answer).err().map(|error| error.to_string())
    }
}
