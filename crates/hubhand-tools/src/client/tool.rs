//! A server's tool as an agent's tool.

use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{CallContext, Tool, ToolError, ToolSpec};
use hubhand_text::cut;
use rmcp::model::{CallToolRequestParams, CallToolResult, ContentBlock, ResourceContents};
use serde_json::Value;

use super::connection::Connection;

const RESULT_BYTES: usize = 40_000;

#[derive(Clone)]
pub(super) struct ServerTool {
    pub spec: ToolSpec,
    /// The name that its server knows it by.
    own_name: String,
    reads_only: bool,
    pub connection: Arc<Connection>,
}

impl ServerTool {
    pub fn new(tool: rmcp::model::Tool, connection: Arc<Connection>) -> Self {
        let spec = ToolSpec {
            name: format!("{}{}", connection.server.prefix, tool.name),
            description: tool.description.unwrap_or_default().into_owned(),
            input_schema: Arc::unwrap_or_clone(tool.input_schema).into(),
        };
        let reads_only = tool.annotations.and_then(|hints| hints.read_only_hint).unwrap_or(false);
        Self { spec, own_name: tool.name.into_owned(), reads_only, connection }
    }
}

#[async_trait]
impl Tool for ServerTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reads_only(&self, _: &Value) -> bool {
        self.reads_only
    }

    async fn call(&self, input: Value, _: &CallContext) -> Result<String, ToolError> {
        let request = CallToolRequestParams::new(self.own_name.clone())
            .with_arguments(hubhand_agent::parse_input(input)?);
        let failed = |why| {
            ToolError::Feedback(format!(
                "The MCP server `{}` failed: {why}",
                self.connection.server.name
            ))
        };
        let result = self.connection.call(request).await.map_err(failed)?;
        let is_error = result.is_error == Some(true);
        let text = cut(as_text(result).as_bytes(), RESULT_BYTES, "Ask for less at a time.");
        if is_error { Err(ToolError::Feedback(text)) } else { Ok(text) }
    }
}

fn as_text(result: CallToolResult) -> String {
    if result.content.is_empty() {
        return result
            .structured_content
            .map_or_else(|| "(no output)".to_owned(), |value| value.to_string());
    }
    let texts = result.content.into_iter().map(|block| match block {
        ContentBlock::Text(block) => block.text,
        ContentBlock::ResourceLink(link) => format!("{}: {}", link.name, link.uri),
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text,
            _ => "[binary data, which cannot be shown]".to_owned(),
        },
        _ => "[an image or a sound, which cannot be shown]".to_owned(),
    });
    texts.collect::<Vec<_>>().join("\n")
}
