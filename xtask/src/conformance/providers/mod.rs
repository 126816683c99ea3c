//! The model clients against servers that others wrote: a mock of each vendor, and a real model.

pub mod aimock;
mod gguf;
pub mod llama;
pub mod shapes;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use hubhand_agent::{Agent, Effect, Model, typed_tool};
use hubhand_models::{ModelChoice, ProviderOptions, Providers};
use hubhand_testkit::model::ScriptedModel;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use tempfile::NamedTempFile;

/// A counterpart on loopback. It is stopped when dropped.
struct Server {
    child: Child,
    url: String,
}

impl Server {
    /// Starts a program that takes `--host` and `--port`, and waits for its `/health`.
    fn start(command: &mut Command) -> Result<Self> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        command.args(["--host", "127.0.0.1", "--port", &address.port().to_string()]);
        let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        let mut server = Self { child, url: format!("http://{address}") };
        let is_healthy = || -> std::io::Result<bool> {
            let (mut stream, mut status) = (TcpStream::connect(address)?, [0; 12]);
            stream.write_all(b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n")?;
            stream.read_exact(&mut status).map(|()| status.ends_with(b"200"))
        };
        for _ in 0..1_200 {
            if is_healthy().unwrap_or(false) {
                return Ok(server);
            }
            if server.child.try_wait()?.is_some() {
                break;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        bail!("the server did not start; run it by hand to see why: {command:?}")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have ended by itself.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Points every provider at `url`. No credential is left to be looked for.
fn options(url: &str, key: &str) -> ProviderOptions {
    let env = [
        ("PROVIDER_API_KEY", key),
        ("ANTHROPIC_BASE_URL", url),
        ("OPENAI_BASE_URL", url),
        ("AZURE_OPENAI_ENDPOINT", url),
        ("GOOGLE_GEMINI_BASE_URL", url),
        ("OPENROUTER_BASE_URL", &format!("{url}/api/v1")),
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", url),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", key),
        ("AWS_SECRET_ACCESS_KEY", "dummy"),
        ("GOOGLE_VERTEX_BASE_URL", url),
    ]
    .map(|(name, value)| (name.to_owned(), value.to_owned()));
    ProviderOptions { env: env.into(), base_url: Some(url.into()), ..ProviderOptions::default() }
}

/// Adds a Google account whose tokens come from `issuer`. It lasts as long as the file.
fn add_google_account(
    options: &mut ProviderOptions,
    issuer: &ScriptedModel,
) -> Result<NamedTempFile> {
    let (file, token_uri) = (NamedTempFile::new()?, format!("{}/token", issuer.url()));
    let account = json!({
        "type": "authorized_user", "client_id": "dummy", "client_secret": "dummy", "refresh_token": "dummy",
        "quota_project_id": "project", "token_uri": token_uri,
    });
    serde_json::to_writer(&file, &account)?;
    options.env.insert("GOOGLE_APPLICATION_CREDENTIALS".into(), file.path().display().to_string());
    Ok(file)
}

#[derive(Deserialize, JsonSchema)]
struct GetIssue {
    number: u32,
}

/// An agent with one tool, `get_issue`.
fn agent(model: &str, options: ProviderOptions) -> Result<Agent> {
    let choice: ModelChoice = model.parse()?;
    let model: Arc<dyn Model> = Providers::new(&choice, options).connect(&choice)?;
    let get_issue =
        typed_tool("get_issue", "Get an issue.", Effect::Reads, async |GetIssue { number }, _| {
            Ok(format!("Issue {number} is open."))
        });
    Ok(Agent::new(model, "You help with issues.", vec![get_issue]))
}
