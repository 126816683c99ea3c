//! GitHub operations and safe outputs as tools: for a program, for an agent, and over MCP.
//!
//! A [`Toolbox`] is a [`Selection`] of GitHub tools behind a [`Guard`](approval::Guard). Reads run at once.
//! A write waits, as a value that can be stored and answered by another process.
//!
//! ```no_run
//! use hubhand_tools::approval::{Decision, Guard};
//! use hubhand_tools::github::catalogue::{Context, Preset};
//! use hubhand_tools::github::{Client, Endpoints, Token};
//! use hubhand_tools::{Executor, Reply, Secrets, Toolbox};
//!
//! # async fn example(token: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let secrets = Secrets::new();
//! let client = Client::new(Endpoints::new(None, None, None)?, Token::fixed(token), secrets.clone());
//! let toolbox = Toolbox::new(Preset::IssueTriage, Guard::new(Executor::new(client, secrets)))
//!     .with_context(Context::of(&"acme/widgets".parse()?));
//!
//! let input = serde_json::json!({ "issueNumber": 12, "labels": ["bug"] });
//! if let Reply::Waiting(pending) = toolbox.call("addLabels", input).await? {
//!     println!("{}", pending.summary);
//!     toolbox.answer(&pending, Decision::Yes).await?;
//! }
//! # Ok(()) }
//! ```
//!
//! [`McpServer`] serves a toolbox to other agents, and [`McpConfig`] brings other servers' tools to ours.

mod auto;
mod client;
mod dispatcher;
mod outputs;
mod reads;
mod selection;
mod server;
mod toolbox;

pub use auto::{Evaluator, Judge, pick_presets, pick_tools};
pub use client::{McpConfig, McpError, McpServers};
pub use hubhand_agent as agent;
pub use hubhand_gate::{Executor, approval};
pub use hubhand_github as github;
pub use hubhand_text::Secrets;
pub use outputs::{output_tools, saved_output_tools};
pub use reads::GitHubReads;
pub use selection::Selection;
pub use server::McpServer;
pub use toolbox::{Output, Reply, Toolbox};
