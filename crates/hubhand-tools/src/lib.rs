//! GitHub operations and safe outputs as agent tools and over MCP.
