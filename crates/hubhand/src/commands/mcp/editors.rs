//! The entry that starts this server from each of the common MCP clients.

use std::path::absolute;

use serde_json::{Map, Value, json};

use super::Args;
use crate::Environment;
use crate::console::{print, say};
use crate::repository::variable;

/// They say where GitHub is. The token stays out of the entry, which often gets committed.
const CARRIED_VARIABLES: [&str; 3] = ["GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "GITHUB_SERVER_URL"];
const REWRITTEN_FLAGS: [&str; 3] = ["--print-config", "--policy", "--items"];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Editor {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    Gemini,
    Vscode,
    Windsurf,
    Zed,
}

impl Editor {
    /// Where the entry goes, and under which key.
    fn place(self) -> (&'static str, &'static str) {
        match self {
            Self::ClaudeCode => (".mcp.json", "mcpServers"),
            Self::ClaudeDesktop => ("claude_desktop_config.json", "mcpServers"),
            Self::Codex => ("~/.codex/config.toml", "mcp_servers"),
            Self::Cursor => (".cursor/mcp.json", "mcpServers"),
            Self::Gemini => ("~/.gemini/settings.json", "mcpServers"),
            Self::Vscode => (".vscode/mcp.json", "servers"),
            Self::Windsurf => ("~/.codeium/windsurf/mcp_config.json", "mcpServers"),
            Self::Zed => ("Zed's settings.json", "context_servers"),
        }
    }
}

pub(super) fn print_entry(
    editor: Editor,
    args: &Args,
    environment: &Environment,
) -> anyhow::Result<()> {
    // A client may start the server in any folder and with a short PATH.
    let command = std::env::current_exe()?;
    let mut words = kept_arguments();
    if let Some(policy) = &args.policy {
        for (flag, path) in [("--policy", policy), ("--items", &args.items())] {
            words.extend([flag.to_owned(), absolute(path)?.to_string_lossy().into_owned()]);
        }
    }
    let carried = CARRIED_VARIABLES
        .iter()
        .filter_map(|&name| Some((name.to_owned(), variable(environment, name)?.into())));
    let carried: Map<String, Value> = carried.collect();

    let (file, key) = editor.place();
    say(&format!(
        "Add this to {file}. The token is GITHUB_TOKEN in the client's environment, or that of `gh auth login`."
    ));
    if args.approval.is_none() && args.policy.is_none() {
        say(
            "Writes are refused in a client that cannot show questions. If it confirms each call itself, add `--approval client`.",
        );
    }
    if editor == Editor::Codex {
        let variables: String =
            carried.iter().map(|(name, value)| format!("\nenv.{name} = {value}")).collect();
        let passed = json!(["GITHUB_TOKEN", "GH_TOKEN"]);
        print(&format!(
            "[{key}.hubhand]\ncommand = {}\nargs = {}\nenv_vars = {passed}{variables}",
            json!(command),
            json!(words)
        ));
        return Ok(());
    }
    let mut entry = json!({ "command": command, "args": words });
    if editor == Editor::Vscode {
        entry["type"] = "stdio".into();
    }
    if !carried.is_empty() {
        entry["env"] = carried.into();
    }
    print(&format!("{:#}", json!({ key: { "hubhand": entry } })));
    Ok(())
}

fn kept_arguments() -> Vec<String> {
    let mut given = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut kept = Vec::new();
    while let Some(word) = given.next() {
        match word.split_once('=') {
            Some((flag, _)) if REWRITTEN_FLAGS.contains(&flag) => {}
            None if REWRITTEN_FLAGS.contains(&word.as_str()) => drop(given.next()),
            _ => kept.push(word),
        }
    }
    kept
}
