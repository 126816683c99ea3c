//! The checks of a workflow file that only the sandbox, the tools and the providers can make.

use hubhand_gate::PathSet;
use hubhand_github::{Client, Endpoints, Token};
use hubhand_models::{ModelChoice, Provider};
use hubhand_sandbox::{Network, NetworkError};
use hubhand_tools::{GitHubReads, McpConfig};
use hubhand_workflow::{Loaded, Workflow, names};
use serde_json::json;

use super::tools::github_tools;

/// The providers that the variable `HUBHAND_MODEL` can name with no more than a key.
const USUAL: [Provider; 4] =
    [Provider::Anthropic, Provider::OpenAi, Provider::Google, Provider::OpenRouter];

pub(super) fn network(workflow: &Workflow) -> Result<Network, NetworkError> {
    Network::parse(&workflow.network.allowed)?.without(&workflow.network.blocked)
}

/// Adds what a run would otherwise find out only once it has started.
pub fn examine(loaded: &mut Loaded) {
    let (Some(workflow), findings) = (&loaded.workflow, &mut loaded.findings) else { return };
    let mut refuse = |path: &[&str], problem: Option<String>| {
        findings.errors.extend(problem.map(|problem| workflow.blame(path, problem)))
    };
    refuse(&["network"], network(workflow).err().map(|error| error.to_string()));
    refuse(
        &["model"],
        workflow
            .engine
            .model
            .as_ref()
            .and_then(|name| name.parse::<ModelChoice>().err())
            .map(|error| error.to_string()),
    );
    for (name, server) in workflow
        .tools
        .servers
        .iter()
        .filter(|(_, server)| !server["url"].as_str().is_some_and(|url| url.contains("${{")))
    {
        refuse(
            &["mcp-servers", name],
            McpConfig::from_servers(json!({ name: server })).err().map(|error| error.to_string()),
        );
    }
    for memory in &workflow.tools.repo_memory {
        let path = ["tools", "repo-memory"];
        refuse(
            &path,
            PathSet::new(memory.globs.iter().cloned())
                .err()
                .map(|error| format!("`file-glob`: {error}")),
        );
        refuse(
            &path,
            (!hubhand_git::is_valid_branch_name(&memory.branch)).then(|| {
                format!(
                    "`{}` cannot be the name of a branch; set another `branch-name`",
                    memory.branch
                )
            }),
        );
    }
    if let Some(github) = workflow
        .tools
        .github
        .as_ref()
        .filter(|github| github.allowed.is_some() || !github.toolsets.is_empty())
        && let (Ok(endpoints), Ok(repo)) = (Endpoints::new(None, None, None), "owner/name".parse())
    {
        // Only the tools' names are wanted, so this client sends nothing.
        let reads =
            GitHubReads::new(Client::new(endpoints, Token::fixed(""), Default::default()), repo);
        findings.warnings.extend(
            github_tools(&reads, github)
                .1
                .into_iter()
                .map(|warning| workflow.blame(&["tools", "github"], warning)),
        );
    }
    if workflow.tools.web_fetch
        && !workflow
            .network
            .allowed
            .iter()
            .any(|entry| entry == "all" || entry.contains(['.', ':']))
    {
        findings.warnings.push(workflow.blame(
            &["tools", "web-fetch"],
            "`web-fetch` reaches only the hosts under `network.allowed`, which names none",
        ));
    }
    if workflow
        .policy
        .kinds()
        .get("comment-memory")
        .is_some_and(|options| options.keys().any(|key| key.starts_with("github-")))
    {
        let problem = "`comment-memory` is kept with the job's own token, since the agent's job must know its comments again";
        findings.warnings.push(workflow.blame(&["tools", "comment-memory"], problem));
    }
    if !findings.errors.is_empty() {
        loaded.workflow = None;
    }
}

/// The secrets that may hold a model's key, the likeliest first, and the repository variables that its provider needs.
///
/// With `may_vary`, the model is only the default, so the other usual providers' keys are passed too.
pub fn provider_needs(model: &ModelChoice, may_vary: bool) -> (Vec<String>, Vec<String>) {
    let others = USUAL.into_iter().filter(|provider| may_vary && *provider != model.provider);
    let secrets = [model.provider].into_iter().chain(others).flat_map(Provider::key_variables);
    let variables: &[&str] = match model.provider {
        Provider::Azure => &["AZURE_OPENAI_ENDPOINT"],
        Provider::Bedrock => &["AWS_REGION"],
        Provider::Vertex => &["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"],
        Provider::Compatible => &[names::BASE_URL],
        _ => &[],
    };
    (
        secrets.map(|name| (*name).to_owned()).collect(),
        variables.iter().map(|name| (*name).to_owned()).collect(),
    )
}
