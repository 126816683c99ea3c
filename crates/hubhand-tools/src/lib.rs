//! GitHub operations and safe outputs as agent tools and over MCP.

mod client;

pub use client::{McpConfig, McpError, McpServers};
