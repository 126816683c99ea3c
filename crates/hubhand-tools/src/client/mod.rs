//! The MCP client: other servers' tools, for our agent.

mod config;
mod connection;
mod secrets;
mod sse;
mod tool;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use futures::future::join_all;
use hubhand_agent::Tool;
use hubhand_text::{Secrets, near_miss};

pub use self::config::McpConfig;
use self::connection::{Connection, Surroundings};
use self::tool::ServerTool;

/// All that a child gets of our environment.
const INHERITED: [&str; 2] = ["PATH", "HOME"];
/// The agent loop adds these tools itself.
const LOOP_TOOLS: [&str; 2] = ["write_todos", "task"];

/// A configuration that cannot be used, or a required server that did not start.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct McpError(String);

/// The servers that started. Dropping them, and their tools, kills the children.
#[derive(Default)]
pub struct McpServers {
    connections: Vec<Arc<Connection>>,
    offered: Vec<ServerTool>,
    tools: Vec<Arc<dyn Tool>>,
    warnings: Vec<String>,
}

impl McpConfig {
    /// Starts every server, side by side. One that fails is a warning, unless it is `required`.
    ///
    /// A `cwd` is relative to `checkout`. Without one, a child starts in an empty folder.
    pub async fn connect(
        &self,
        environment: &BTreeMap<String, String>,
        checkout: &Path,
    ) -> Result<McpServers, McpError> {
        let secrets = Secrets::new();
        self.secrets().iter().for_each(|secret| secrets.add(secret));
        let surroundings = Arc::new(Surroundings {
            inherited: INHERITED
                .iter()
                .filter_map(|&name| Some((name.to_owned(), environment.get(name)?.clone())))
                .collect(),
            checkout: checkout.to_owned(),
            empty_folder: tempfile::tempdir().map_err(|error| {
                McpError(format!("MCP servers need a temporary folder: {error}"))
            })?,
            secrets,
            startup_timeout: self.startup_timeout,
        });
        let opening = self.servers.iter().map(|server| {
            Connection::open(server.clone(), self.call_timeout, surroundings.clone())
        });

        let (mut servers, mut fatal) = (McpServers::default(), None);
        for (server, opened) in self.servers.iter().zip(join_all(opening).await) {
            let name = &server.name;
            match opened {
                Ok((connection, tools)) => servers.add(Arc::new(connection), tools),
                Err(why) if server.required => {
                    fatal = fatal
                        .or(Some(format!("The required MCP server `{name}` did not start: {why}")))
                }
                Err(why) => servers.warnings.push(format!(
                    "The MCP server `{name}` did not start, so its tools are missing: {why}"
                )),
            }
        }
        if let Some(problem) = fatal {
            servers.close().await;
            return Err(McpError(problem));
        }
        servers.offered =
            named_apart(&servers.offered, LOOP_TOOLS.into_iter(), &mut servers.warnings);
        servers.tools = erased(servers.offered.clone());
        Ok(servers)
    }
}

impl McpServers {
    /// Their tools, each under a name of its own.
    pub fn tools(&self) -> &[Arc<dyn Tool>] {
        &self.tools
    }

    /// Their tools for an agent that also has `own`, and a warning for each that had to give up its name.
    ///
    /// So no server can stand in for a built-in tool.
    pub fn tools_beside(&self, own: &[Arc<dyn Tool>]) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
        let mut warnings = Vec::new();
        let tools = named_apart(
            &self.offered,
            own.iter().map(|tool| tool.spec().name.as_str()),
            &mut warnings,
        );
        (erased(tools), warnings)
    }

    /// The servers that failed, and the tools that are missing or renamed.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Ends every session, and every child with all that it started.
    pub async fn close(&self) {
        join_all(self.connections.iter().map(|connection| connection.close())).await;
    }

    fn add(&mut self, connection: Arc<Connection>, mut tools: Vec<rmcp::model::Tool>) {
        let (server, allowed) = (&connection.server.name, &connection.server.allowed);
        for missing in allowed.iter().filter(|name| !tools.iter().any(|tool| tool.name == **name)) {
            let near = near_miss(missing, tools.iter().map(|tool| &tool.name));
            let hint = near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
            self.warnings.push(format!(
                "`allowed` names `{missing}`, which the MCP server `{server}` does not offer.{hint}"
            ));
        }
        tools.retain(|tool| allowed.is_empty() || allowed.iter().any(|name| *name == tool.name));
        self.offered
            .extend(tools.into_iter().map(|tool| ServerTool::new(tool, connection.clone())));
        self.connections.push(connection);
    }
}

/// Puts its server's name before each tool whose own is taken.
fn named_apart<'a>(
    tools: &[ServerTool],
    reserved: impl Iterator<Item = &'a str>,
    warnings: &mut Vec<String>,
) -> Vec<ServerTool> {
    let mut taken: HashSet<String> = reserved.map(str::to_owned).collect();
    let rename = |original: &ServerTool| {
        let (mut tool, server, wanted) =
            (original.clone(), &original.connection.server.name, &original.spec.name);
        while !taken.insert(tool.spec.name.clone()) {
            tool.spec.name = format!("{server}__{}", tool.spec.name);
        }
        if tool.spec.name != *wanted {
            warnings.push(format!("The name `{wanted}` is taken, so that tool of the MCP server `{server}` is called `{}`.", tool.spec.name));
        }
        tool
    };
    tools.iter().map(rename).collect()
}

fn erased(tools: Vec<ServerTool>) -> Vec<Arc<dyn Tool>> {
    tools.into_iter().map(|tool| Arc::new(tool) as Arc<dyn Tool>).collect()
}
