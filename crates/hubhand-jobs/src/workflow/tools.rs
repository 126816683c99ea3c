//! The file's `tools` as the agent gets them.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use async_trait::async_trait;
use hubhand_agent::{CallContext, Tool, ToolError, ToolSpec};
use hubhand_github::ops::GetRepository;
use hubhand_github::{Association, Login, Token, Trust};
use hubhand_sandbox::CommandLists;
use hubhand_tools::GitHubReads;
use hubhand_workflow::{GitHubTools, Workflow};
use serde_json::Value;

use super::{WorkflowRun, fetch};
use crate::error::Result;
use crate::{Run, Settings};

/// What an agent needs to prepare commits, whatever else its list allows.
const GIT_COMMANDS: &str = "add branch checkout commit diff log merge restore rm status switch";

/// The commands that may run, or `None` for no shell at all.
pub(super) fn commands(workflow: &Workflow, settings: &Settings) -> Option<CommandLists> {
    let typed = Some(&settings.allowed_commands).filter(|typed| !typed.is_empty());
    let mut allowed = typed.unwrap_or(&workflow.tools.commands).clone();
    if allowed.is_empty() {
        return None;
    }
    allowed.extend(
        GIT_COMMANDS
            .split(' ')
            .filter(|_| workflow.changes_code())
            .map(|word| format!("git {word}")),
    );
    Some(CommandLists::for_workflow(&allowed, &settings.denied_commands))
}

/// The reads under the names of GitHub's own MCP server, and a warning for each that hubhand lacks.
pub(super) fn github_tools(
    reads: &GitHubReads,
    wanted: &GitHubTools,
) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
    let Some(allowed) = &wanted.allowed else { return reads.server_tools(&wanted.toolsets, &[]) };
    if allowed.is_empty() {
        return (Vec::new(), Vec::new());
    }
    let (tools, warnings) = reads.server_tools(
        &wanted.toolsets,
        &allowed.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>(),
    );
    let capped = |tool: Arc<dyn Tool>| match allowed
        .iter()
        .find(|(name, _)| *name == tool.spec().name)
    {
        Some((_, Some(most))) => Arc::new(Capped { tool, most: *most, calls: AtomicU64::new(0) }),
        _ => tool,
    };
    (tools.into_iter().map(capped).collect(), warnings)
}

impl WorkflowRun {
    /// The tools that change nothing, beside those of the workshop.
    pub(super) async fn reading_tools(&self, run: &Run) -> Result<Vec<Arc<dyn Tool>>> {
        let mut tools = Vec::new();
        if let Some(github) = &self.workflow.tools.github {
            let mut client = self.executor.client().clone();
            if let Some(token) = &github.token {
                self.host.secrets.add(token);
                client = client.with_token(Token::fixed(token));
            }
            let reads = GitHubReads::new(client, self.repo.clone())
                .also(&github.repos)
                .trusting(self.trust(github).await);
            let warnings;
            (tools, warnings) = github_tools(&reads, github);
            warnings.into_iter().for_each(|warning| run.note(warning));
        }
        tools.extend(
            self.workflow.tools.web_fetch.then(|| fetch::tool(run.settings.network.clone())),
        );
        Ok(tools)
    }

    async fn trust(&self, github: &GitHubTools) -> Trust {
        let level = match (github.lockdown, github.min_integrity) {
            (_, Some("merged")) => "merged",
            (Some(true), _) => "approved",
            (_, Some(level)) => level,
            (None, None) if !self.is_private().await => "approved",
            _ => "none",
        };
        let logins =
            |names: &[String]| names.iter().map(|name| Login::new(name.as_str())).collect();
        // Whoever was allowed to start the run has read the thread as it was then, and no later.
        let is_vouched_for = !self.workflow.gates.roles.contains(&"all") && self.source.is_some();
        Trust {
            cutoff: self.event.time().filter(|_| is_vouched_for),
            minimum: match level {
                "none" => Association::None,
                "unapproved" => Association::FirstTimeContributor,
                _ => Association::Collaborator,
            },
            trusted: logins(&github.trusted_users),
            blocked: logins(&github.blocked_users),
            approval_labels: github.approval_labels.clone(),
            merged_only: level == "merged",
        }
    }

    /// In doubt it is not, which is the stricter answer.
    async fn is_private(&self) -> bool {
        match self.payload["repository"]["private"].as_bool() {
            Some(private) => private,
            None => {
                !self.offline
                    && self
                        .read(GetRepository::new(self.repo.clone()))
                        .await
                        .is_ok_and(|found| found.private)
            }
        }
    }
}

/// A tool with `max-calls`.
struct Capped {
    tool: Arc<dyn Tool>,
    most: u64,
    calls: AtomicU64,
}

#[async_trait]
impl Tool for Capped {
    fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    fn reads_only(&self, input: &Value) -> bool {
        self.tool.reads_only(input)
    }

    async fn call(&self, input: Value, context: &CallContext) -> Result<String, ToolError> {
        if self.calls.fetch_add(1, Ordering::Relaxed) >= self.most {
            return Err(ToolError::Denied(format!(
                "the workflow allows {} calls of this tool",
                self.most
            )));
        }
        self.tool.call(input, context).await
    }
}
