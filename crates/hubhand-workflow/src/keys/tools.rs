//! `tools:` and `mcp-servers:`: what the agent may read, run and change.

use serde_json::{Map, Value};

use super::memory::{self, CacheMemory, RepoMemory};
use crate::field::{Field, Fields, Phase};

const DEFAULT_COMMANDS: &str = "echo printf ls pwd cat head tail grep wc sort uniq date yq";
const INTEGRITY: [&str; 4] = ["none", "unapproved", "approved", "merged"];

/// The agent's tools.
#[derive(Debug, Clone, Default)]
pub struct Tools {
    /// Reads from GitHub, unless they are switched off.
    pub github: Option<GitHubTools>,
    /// The commands that may run, where `*` is all. With none, there is no shell.
    pub commands: Vec<String>,
    /// Whether the file tools may write.
    pub edit: bool,
    /// Whether pages may be fetched from the hosts in `network`.
    pub web_fetch: bool,
    /// Folders that are kept in the Actions cache.
    pub cache_memory: Vec<CacheMemory>,
    /// Folders that are kept on a branch.
    pub repo_memory: Vec<RepoMemory>,
    /// MCP servers by name, as they are written.
    pub servers: Map<String, Value>,
    /// The longest that one command or MCP call may take.
    pub timeout_seconds: Option<u64>,
    /// The longest that an MCP server may take to start.
    pub startup_timeout_seconds: Option<u64>,
}

/// `tools.github`.
#[derive(Debug, Clone, Default)]
pub struct GitHubTools {
    /// The GitHub MCP server's toolsets. Empty is its default.
    pub toolsets: Vec<String>,
    /// The only tools to offer, each with the most calls to it.
    pub allowed: Option<Vec<(String, Option<u64>)>>,
    /// Patterns for the other repositories that may be read.
    pub repos: Vec<String>,
    /// Whose text the agent may see: `none`, `unapproved`, `approved` or `merged`.
    pub min_integrity: Option<&'static str>,
    /// Show only the text of people who can push, or lift that default of public repositories.
    pub lockdown: Option<bool>,
    /// Authors whose text is never shown.
    pub blocked_users: Vec<String>,
    /// Authors whose text counts as approved.
    pub trusted_users: Vec<String>,
    /// Labels that make an item count as approved.
    pub approval_labels: Vec<String>,
    /// The token to read with, in place of the job's.
    pub token: Option<String>,
}

impl Tools {
    /// Also returns `comment-memory`, which is a kind of output.
    pub(crate) fn read<'a>(keys: &mut Fields<'a>, workflow_id: &str) -> (Self, Option<Field<'a>>) {
        let mut late = |key| keys.take(key).map(|field| field.late(&[Phase::Agent]));
        let mut tools = Self {
            github: late("github").map_or_else(
                || Some(GitHubTools { repos: vec!["*".to_owned()], ..GitHubTools::default() }),
                |field| field.switch(github),
            ),
            commands: late("bash").map_or_else(|| vec!["*".to_owned()], |field| commands(&field)),
            edit: late("edit").is_none_or(|field| field.switch(|_| ()).is_some()),
            web_fetch: late("web-fetch").is_some_and(|field| field.switch(|_| ()).is_some()),
            timeout_seconds: late("timeout").and_then(|field| field.count()),
            startup_timeout_seconds: late("startup-timeout").and_then(|field| field.count()),
            ..Self::default()
        };
        tools.cache_memory =
            keys.take("cache-memory").map(|field| memory::in_cache(&field)).unwrap_or_default();
        tools.repo_memory = keys
            .take("repo-memory")
            .map(|field| memory::on_branches(&field, workflow_id))
            .unwrap_or_default();
        keys.lacking(
            "playwright",
            "asks for a browser, which hubhand lacks; the agent runs without one",
        );
        keys.lacking(
            "web-search",
            "asks for web search, which hubhand lacks; add a search server under `mcp-servers`",
        );
        keys.lacking(
            "cli-proxy mount-as-clis",
            "asks for tools as shell programs, which hubhand lacks; the agent calls them as tools",
        );
        keys.lacking("agentic-workflows", "asks for gh-aw's own log and audit tools, which hubhand lacks; the `actions` toolset reads runs and logs");
        keys.lacking(
            "serena qmd ledger",
            "is a tool that hubhand lacks; the agent runs without it",
        );
        (tools, keys.take("comment-memory"))
    }

    pub(crate) fn read_servers(&mut self, field: Field) {
        for server in field.late(&[Phase::Agent]).children() {
            let mut settings = server.node.clone();
            ["description", "registry"].iter().for_each(|key| drop(settings.remove(key)));
            self.servers.insert(server.name, settings.json());
        }
    }
}

fn commands(field: &Field) -> Vec<String> {
    let all = || vec!["*".to_owned()];
    match field.node.json() {
        Value::Null => DEFAULT_COMMANDS.split(' ').map(str::to_owned).collect(),
        _ if field.is_false() => Vec::new(),
        Value::Bool(true) => all(),
        Value::String(text) if text.eq_ignore_ascii_case("true") => all(),
        _ => {
            // Each command of a line is checked by itself, so an entry that is a pipeline allows each of its parts.
            let parts = |entry: &String| {
                entry
                    .split(" | ")
                    .flat_map(|part| part.split(" && "))
                    .map(without_redirection)
                    .collect::<Vec<_>>()
            };
            field.texts().iter().flat_map(parts).filter(|command| !command.is_empty()).collect()
        }
    }
}

fn without_redirection(command: &str) -> String {
    let words: Vec<&str> = command
        .split_whitespace()
        .take_while(|word| !word.trim_start_matches(['1', '2']).starts_with(['>', '<']))
        .collect();
    if words == [":*"] { "*".to_owned() } else { words.join(" ") }
}

fn github(keys: &mut Fields) -> GitHubTools {
    keys.informational("version args");
    keys.lacking("private-to-public-flows endorsement-reactions", "has no effect in hubhand");
    keys.lacking(
        "github-app app",
        "is not used for reading; the job's token is. For more reach set `github-token`",
    );
    keys.unenforceable(
        "disapproval-reactions refusal-labels",
        "use `blocked-users` or `min-integrity`",
    );
    if let Some(mode) = keys
        .take("mode")
        .filter(|mode| mode.choice(&["local", "remote", "gh-proxy"]) == Some("gh-proxy"))
    {
        mode.warn("asks for the `gh` program, which has no token in the sandbox; the agent gets the same reads as tools");
    }
    if let Some(field) = keys.take("read-only").filter(|field| field.flag() == Some(false)) {
        field.refuse("cannot be `false`; list what the agent may write under `safe-outputs`");
    }
    let tool = |item: &Field| {
        item.mapping_or("name", |keys| keys.text("name").zip(Some(keys.count("max-calls"))))
    };
    let token = keys.take("github-token");
    let repos = keys.either("allowed-repos", "repos").map(|field| {
        let repos = field.texts();
        if token.is_some() && repos.iter().any(|repo| repo == "public") {
            field.refuse("cannot be held to `public` with a `github-token` of its own; name the repositories");
        }
        let patterns = repos.into_iter().filter(|repo| repo != "current");
        patterns.map(|repo| if matches!(repo.as_str(), "all" | "public") { "*".to_owned() } else { repo }).collect()
    });
    let allowed = keys.take("allowed").and_then(|field| {
        let allowed: Vec<_> = field.items().iter().filter_map(tool).collect();
        let is_all = allowed.iter().any(|(name, _)| name == "*");
        if is_all && allowed.iter().any(|(_, most)| most.is_some()) {
            field.refuse("cannot have `max-calls` beside `*`; name each tool");
        }
        (!is_all).then_some(allowed)
    });
    GitHubTools {
        toolsets: keys.either("toolsets", "toolset").map(|field| field.texts()).unwrap_or_default(),
        allowed,
        repos: repos.unwrap_or_else(|| vec!["*".to_owned()]),
        min_integrity: keys.take("min-integrity").and_then(|field| field.choice(&INTEGRITY)),
        lockdown: keys.flag("lockdown"),
        blocked_users: keys.texts("blocked-users"),
        trusted_users: keys.texts("trusted-users"),
        approval_labels: keys.texts("approval-labels"),
        token: token.and_then(|field| field.text()),
    }
}
