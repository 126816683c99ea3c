//! `hubhand mcp`: the GitHub tools, or a policy's outputs, for another agent.

mod editors;
mod policy;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use hubhand_gate::approval::{Rule, Rules};
use hubhand_text::Secrets;
use hubhand_tools::{McpServer, Toolbox};
use tokio::net::TcpListener;

use self::editors::Editor;
use super::tools::{GuardArgs, OfferArgs, context};
use crate::Environment;
use crate::console::{say, usage};
use crate::repository::{RepoArgs, variable};

const TOKEN_VARIABLE: &str = "HUBHAND_MCP_TOKEN";
const SHORTEST_TOKEN: usize = 16;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    offer: OfferArgs,
    #[command(flatten)]
    repo: RepoArgs,
    /// Who approves writes: ask or once (through the client), or client (the client confirms calls itself).
    /// One tool can differ, as in `ask,addLabels=allow` [default: ask]
    #[arg(long, value_name = "RULES", value_parser = rules)]
    approval: Option<Rules>,
    /// Show writes, and send none
    #[arg(long)]
    dry_run: bool,
    /// Files that cannot be changed, beside workflows and the agent's guidance; `!PATTERN` frees one
    #[arg(long, value_name = "PATTERNS", value_delimiter = ',')]
    protected_paths: Vec<String>,
    /// Serve the outputs that this workflow or policy file allows. Calls are recorded for `hubhand apply`
    #[arg(long, value_name = "FILE", conflicts_with_all = ["OfferArgs", "GuardArgs", "approval", "dry_run", "protected_paths"])]
    policy: Option<PathBuf>,
    /// Where --policy records the calls [default: hubhand-items.ndjson]
    #[arg(long, value_name = "FILE", requires = "policy")]
    items: Option<PathBuf>,
    /// Serve streamable HTTP at PORT (on loopback) or IP:PORT. The bearer token is HUBHAND_MCP_TOKEN, or a new one that is printed
    #[arg(long, value_name = "ADDR", value_parser = address)]
    http: Option<SocketAddr>,
    /// Ask for no bearer token, so that any program on this machine can use your GitHub token
    #[arg(long, requires = "http")]
    no_auth: bool,
    /// Print the entry that starts this server from a client, with the other flags as given
    #[arg(long, value_name = "CLIENT", ignore_case = true, conflicts_with = "http")]
    print_config: Option<Editor>,
    #[command(flatten)]
    guard: GuardArgs,
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let selection = args.offer.selection()?;
    if let Some(editor) = args.print_config {
        editors::print_entry(editor, &args, environment)?;
        return Ok(ExitCode::SUCCESS);
    }
    let secrets = hubhand_jobs::secrets_in(environment);
    let server = match &args.policy {
        Some(policy) => policy::server(policy, &args, &secrets, environment).await?,
        None => {
            let guard = args
                .guard
                .guard(&args.protected_paths, args.dry_run, &secrets, environment)
                .await?;
            let guard = guard.with_rules(args.approval.clone().unwrap_or_default());
            McpServer::new(
                Toolbox::new(selection, guard)
                    .with_context(context(&args.repo, environment).await?),
            )
        }
    };
    match args.http {
        Some(address) => serve_http(server, address, args.no_auth, &secrets, environment).await?,
        None => {
            if std::io::IsTerminal::is_terminal(&std::io::stdin()) {
                say(
                    "Waiting for an MCP client on standard input. `hubhand mcp --print-config CLIENT` shows how to set one up.",
                );
            }
            server.serve_stdio().await?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn items(&self) -> PathBuf {
        self.items.clone().unwrap_or_else(|| "hubhand-items.ndjson".into())
    }
}

async fn serve_http(
    server: McpServer,
    address: SocketAddr,
    no_auth: bool,
    secrets: &Secrets,
    environment: &Environment,
) -> anyhow::Result<()> {
    if no_auth && !address.ip().is_loopback() {
        return Err(usage(format!(
            "Other machines can reach {address}, so it needs a token. Remove --no-auth."
        )));
    }
    let given = variable(environment, TOKEN_VARIABLE);
    if !no_auth && given.is_some_and(|token| token.len() < SHORTEST_TOKEN) {
        return Err(usage(format!(
            "{TOKEN_VARIABLE} is easy to guess. Use {SHORTEST_TOKEN} characters or more, or unset it to get a new one."
        )));
    }
    let token = (!no_auth)
        .then(|| given.map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), str::to_owned));
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("Cannot listen on {address}; choose another port"))?;
    if let Some(token) = &token {
        secrets.add(token);
        let shown = if given.is_some() { format!("${TOKEN_VARIABLE}") } else { token.clone() };
        say(&format!("Authorization: Bearer {shown}"));
    }
    say(&format!("Serving MCP at http://{}/mcp", listener.local_addr()?));
    Ok(server.serve_http(listener, token.as_deref()).await?)
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost").unwrap_or(text).trim_start_matches(':');
    let on_loopback = port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback
        .or_else(|_| text.parse())
        .map_err(|_| "write a port such as 8080, or an address such as 127.0.0.1:8080")
}

fn rules(text: &str) -> Result<Rules, String> {
    let parts = text
        .split(',')
        .map(|part| if part.trim().eq_ignore_ascii_case("client") { "allow" } else { part });
    match parts.collect::<Vec<_>>().join(",").parse::<Rules>() {
        Ok(rules) if rules.uses(Rule::Auto) => {
            Err("`auto` judges a write by the user's request, which a server never sees".into())
        }
        parsed => parsed.map_err(|error| error.to_string()),
    }
}
