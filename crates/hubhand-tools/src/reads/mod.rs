//! GitHub reads for a job that runs unattended: confined to its repositories, and with untrusted text withheld.

mod aliases;
mod server_names;

use std::sync::Arc;

use hubhand_agent::Tool;
use hubhand_gate::Executor;
use hubhand_gate::approval::{Guard, Guardrails};
use hubhand_github::catalogue::{self, Context, Entry};
use hubhand_github::{Client, Repo, Trust};
use hubhand_text::Secrets;

use crate::dispatcher::{Dispatcher, signature};
use crate::{Selection, Toolbox};

const NAME: &str = "github";
const USE: &str = "Read this repository on GitHub. Without `name` it lists all reads; without `input` it describes one. Most used:";
const MOST_USED: [&str; 11] = [
    "getIssueContext",
    "listIssues",
    "searchIssues",
    "getPullRequestContext",
    "getPullRequestDiff",
    "listPullRequestReviewThreads",
    "listWorkflowRuns",
    "getWorkflowJobLogs",
    "listCommits",
    "getCommit",
    "getBlame",
];

/// Every read of one repository, searches included, and no write.
#[derive(Clone)]
pub struct GitHubReads {
    client: Client,
    repo: Repo,
    also: Vec<String>,
    trust: Option<Trust>,
}

impl GitHubReads {
    /// Reads of `repo`, which is also the default in every call.
    pub fn new(client: Client, repo: Repo) -> Self {
        Self { client, repo, also: Vec::new(), trust: None }
    }

    /// Also allows the repositories that match `owner/name`, `owner/*` or `*`.
    pub fn also(mut self, patterns: &[String]) -> Self {
        self.also.extend_from_slice(patterns);
        self
    }

    /// Withholds the text that `trust` does not let through.
    pub fn trusting(self, trust: Trust) -> Self {
        Self { trust: Some(trust), ..self }
    }

    /// One small tool, `github`, that lists, describes and calls them all.
    pub fn tool(&self) -> Arc<dyn Tool> {
        let context = Context::of(&self.repo);
        let most_used = MOST_USED
            .iter()
            .filter_map(|name| catalogue::find(name).ok())
            .map(|entry| signature(entry, &context));
        let description = format!(
            "{USE} {}, getCiFailureContext(ref or runId)",
            most_used.collect::<Vec<_>>().join(", ")
        );
        let dispatcher = Dispatcher {
            name: NAME,
            description,
            reach: catalogue::all().filter(|entry| is_offered(entry)).collect(),
        };
        self.toolbox(Selection { dispatcher: Some(dispatcher), ..Selection::of(|_| false) })
            .agent_tools()
            .remove(0)
    }

    /// The reads under the tool names of GitHub's own MCP server, which workflow files use, and a warning for each name that we lack.
    ///
    /// No `toolsets` means `default`, or all when `allowed` names tools. No `allowed` means every tool of the toolsets.
    pub fn server_tools(
        &self,
        toolsets: &[String],
        allowed: &[String],
    ) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
        aliases::offer(&self.toolbox(Selection::of(is_offered)), toolsets, allowed)
    }

    fn toolbox(&self, selection: Selection) -> Toolbox {
        let repositories =
            [self.repo.to_string()].into_iter().chain(self.also.iter().cloned()).collect();
        // Searching for a leaked key is honest work, and a read goes only to the allowed repositories.
        let guardrails = Guardrails { repositories, allow_secrets: true, ..Guardrails::default() };
        let guard = Guard::new(Executor::new(self.client.clone(), Secrets::new()).staged(true))
            .within(guardrails);
        let toolbox = Toolbox::new(selection, guard).with_context(Context::of(&self.repo));
        self.trust.iter().cloned().fold(toolbox, Toolbox::trusting)
    }
}

/// Gists and notifications belong to the token's owner, and not to any repository.
fn is_offered(entry: &Entry) -> bool {
    !entry.spec.is_write()
        && !entry.spec.permissions.iter().any(|needed| needed.scope.is_personal())
}
