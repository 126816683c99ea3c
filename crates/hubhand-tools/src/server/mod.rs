//! The MCP server: our tools, for any other agent.

mod asking;
mod http;

use std::sync::Arc;

use hubhand_agent::{CallContext, Tool, ToolSpec};
use hubhand_github::Spec;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, ToolAnnotations,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use tokio::io::{AsyncRead, AsyncWrite};

use self::asking::Asking;
use crate::Toolbox;

/// Serves tools to clients of every protocol version from 2024-11-05 to 2026-07-28.
#[derive(Clone)]
pub struct McpServer(Handler);

#[derive(Clone)]
struct Handler {
    instructions: Arc<str>,
    listed: Arc<[rmcp::model::Tool]>,
    backend: Arc<Backend>,
}

enum Backend {
    GitHub(Box<Asking>),
    Plain(Vec<Arc<dyn Tool>>),
}

impl McpServer {
    /// Serves GitHub tools. A write that the guard leaves waiting is put to the client's user.
    pub fn new(toolbox: Toolbox) -> Self {
        let selection = toolbox.selection();
        let listed = toolbox.definitions().into_iter().map(|definition| {
            let own = selection
                .tools
                .iter()
                .map(|entry| entry.spec)
                .find(|spec| spec.name == definition.name);
            let behind: Vec<&Spec> = own.map_or_else(
                || selection.reach().map(|entry| entry.spec).collect(),
                |own| vec![own],
            );
            let hints =
                ToolAnnotations::new().read_only(!behind.iter().any(|spec| spec.is_write()));
            // The other two hints have no meaning for a read, and some clients pass them on to the model.
            listed(
                definition,
                match hints.read_only_hint {
                    Some(true) => hints,
                    _ => hints
                        .destructive(behind.iter().any(|spec| spec.is_destructive()))
                        .idempotent(behind.iter().all(|spec| spec.is_idempotent())),
                },
            )
        });
        let (listed, instructions) = (listed.collect(), toolbox.system_prompt().into());
        Self(Handler {
            instructions,
            listed,
            backend: Arc::new(Backend::GitHub(Box::new(Asking::new(toolbox)))),
        })
    }

    /// Serves tools that need no approval and destroy nothing, such as [`output_tools`](crate::output_tools).
    pub fn of_tools(tools: Vec<Arc<dyn Tool>>, instructions: &str) -> Self {
        let hints = |tool: &Arc<dyn Tool>| {
            ToolAnnotations::new().read_only(tool.reads_only(&Value::Null)).destructive(false)
        };
        let listed = tools.iter().map(|tool| listed(tool.spec().clone(), hints(tool))).collect();
        Self(Handler {
            instructions: instructions.into(),
            listed,
            backend: Arc::new(Backend::Plain(tools)),
        })
    }

    /// Serves one client on standard input and output, until it leaves.
    pub async fn serve_stdio(self) -> std::io::Result<()> {
        let (input, output) = rmcp::transport::io::stdio_pipes();
        self.serve_streams(Box::new(input), Box::new(output)).await
    }

    /// Serves one client on a pair of streams, until it leaves.
    pub async fn serve_streams(
        self,
        input: Box<dyn AsyncRead + Send + Unpin>,
        output: Box<dyn AsyncWrite + Send + Unpin>,
    ) -> std::io::Result<()> {
        match self.0.serve((input, output)).await {
            Ok(running) => running.waiting().await.map(drop).map_err(std::io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(std::io::Error::other(format!(
                "the client did not open an MCP session: {error}"
            ))),
        }
    }
}

fn listed(spec: ToolSpec, hints: ToolAnnotations) -> rmcp::model::Tool {
    let schema = spec.input_schema.as_object().cloned().unwrap_or_default();
    rmcp::model::Tool::new(spec.name, spec.description, schema).with_annotations(hints)
}

/// A failure is a result too, so that the model reads it.
fn respond(result: Result<String, String>) -> CallToolResponse {
    match result {
        Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
        Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]).into(),
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("hubhand", env!("CARGO_PKG_VERSION")))
            .with_instructions(&*self.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.listed.to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(position) = self.listed.iter().position(|tool| tool.name == request.name) else {
            let near =
                hubhand_text::near_miss(&request.name, self.listed.iter().map(|tool| &tool.name));
            let hint = near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
            return Err(ErrorData::invalid_params(
                format!("This server has no tool `{}`.{hint}", request.name),
                None,
            ));
        };
        Ok(match &*self.backend {
            // A write that waits out a rate limit must not land after its caller has given up on it.
            Backend::GitHub(asking) => {
                let response = context.ct.run_until_cancelled(asking.call(request, &context)).await;
                response.unwrap_or_else(|| respond(Err("The call was cancelled.".into())))
            }
            Backend::Plain(tools) => {
                let input = request.arguments.unwrap_or_default().into();
                respond(
                    tools[position]
                        .call(input, &CallContext::default())
                        .await
                        .map_err(|error| error.to_string()),
                )
            }
        })
    }
}
