//! Our MCP server against the inspector and the conformance suite, and our client against server-everything.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hubhand_agent::CallContext;
use hubhand_testkit::github::GitHub;
use hubhand_tools::McpConfig;
use serde_json::{Value, json};

use super::{Args, Tally};
use crate::{counterparts, project};

/// The other scenarios call tools that only the suite's own sample server has.
const SCENARIOS: [&str; 5] = [
    "server-initialize",
    "ping",
    "tools-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
];
const BEARER: &str = "a-token-for-the-inspector";
const CANARY: &str = "canary-that-no-server-may-see";
/// Set when this task runs itself again in a network of its own.
const ISOLATED: &str = "HUBHAND_XTASK_OWN_NETWORK";

/// A server that is stopped when dropped.
pub(super) struct Running(Child);

impl Running {
    /// Starts a server, and waits until it takes connections at `address`.
    pub(super) fn at(address: SocketAddr, command: &mut Command) -> Result<Self> {
        let mut server = Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        let mut tries = 0..2_400;
        while TcpStream::connect(address).is_err() {
            ensure!(
                tries.next().is_some() && server.0.try_wait()?.is_none(),
                "it did not start; run it by hand to see why: {command:?}"
            );
            std::thread::sleep(Duration::from_millis(50));
        }
        Ok(server)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    if std::env::var_os(ISOLATED).is_some() {
        tally.case("client over streamable HTTP", remote_client("streamableHttp", 13001, "mcp"));
        tally.case("client over the event stream", remote_client("sse", 13002, "sse"));
        return Ok(());
    }
    our_server(tally)?;
    tally.case("client over stdio", child_client());
    // server-everything listens on every interface, and has no option to stop that.
    let mut isolated = Command::new("unshare");
    isolated.args([
        "--net",
        "--map-root-user",
        "sh",
        "-c",
        "ip link set lo up && exec \"$0\" conformance mcp",
    ]);
    tally.case(
        "client over HTTP",
        output(isolated.arg(std::env::current_exe()?).env(ISOLATED, "1")).map(drop),
    );
    Ok(())
}

fn our_server(tally: &mut Tally) -> Result<()> {
    let program = project::hubhand()?;
    let (github, folder) = (GitHub::start(), tempfile::tempdir()?);
    let repo = github.repo("acme/widgets", &[("README.md", "A widget.\n")]);
    repo.open_issue("maintainer", "The widget crashes", "");
    let variables = repo.env(&repo.actions_token());
    let hubhand = |words: &[&str]| {
        let mut command = Command::new(&program);
        command
            .arg("mcp")
            .args(words)
            .envs(&variables)
            .env("HUBHAND_MCP_TOKEN", BEARER)
            .current_dir(&folder);
        command
    };
    let inspect = |target: &[&str], words: &[&str]| {
        output(
            counterparts::program("mcp-inspector")?
                .arg("--cli")
                .args(target)
                .args(words)
                .env("HOME", folder.path()),
        )
    };
    let printed_entry = |name: &str, words: &[&str]| -> Result<String> {
        let mut config: Value =
            serde_json::from_str(&output(hubhand(words).args(["--print-config", "cursor"]))?)?;
        config["mcpServers"]["hubhand"]["env"] = json!(variables);
        fs::write(folder.path().join(name), config.to_string())?;
        Ok(folder.path().join(name).display().to_string())
    };

    let (entry, (_server, url)) =
        (printed_entry("tools.json", &[])?, serve(&mut hubhand(&["--http", "0"]))?);
    let header = format!("Authorization: Bearer {BEARER}");
    for (transport, target) in [
        ("stdio", ["--config", &entry, "--server", "hubhand"]),
        ("HTTP", ["--server-url", &url, "--header", &header]),
    ] {
        for era in ["legacy", "modern"] {
            let list =
                inspect(&target, &["--protocol-era", era, "--method", "tools/list", "--strict"]);
            tally.case(
                &format!("inspector lists, {transport}, {era}"),
                holding(list, "mergePullRequest"),
            );
            let call = [
                "--protocol-era",
                era,
                "--method",
                "tools/call",
                "--tool-name",
                "getIssue",
                "--tool-arg",
                "issueNumber=1",
            ];
            tally.case(
                &format!("inspector calls, {transport}, {era}"),
                holding(inspect(&target, &call), "The widget crashes"),
            );
        }
    }

    fs::write(
        folder.path().join("policy.yml"),
        "safe-outputs:\n  create-issue:\n  create-pull-request:\n",
    )?;
    let entry = printed_entry("policy.json", &["--policy", "policy.yml"])?;
    let list = inspect(
        &["--config", &entry, "--server", "hubhand"],
        &["--method", "tools/list", "--strict"],
    );
    tally.case("inspector lists a policy's outputs", holding(list, "create_pull_request"));

    // The suite cannot send a token.
    let (_server, url) = serve(&mut hubhand(&["--http", "0", "--no-auth", "--read-only"]))?;
    for scenario in SCENARIOS {
        let mut suite = counterparts::program("conformance")?;
        let report = output(
            suite.args(["server", "--url", &url, "--scenario", scenario]).current_dir(&folder),
        );
        tally.case(scenario, holding(report, " 0 failed"));
    }
    Ok(())
}

/// Starts `hubhand mcp --http`, and reads the address that it prints.
fn serve(command: &mut Command) -> Result<(Running, String)> {
    let mut server = Running(command.stderr(Stdio::piped()).spawn()?);
    let said = BufReader::new(server.0.stderr.as_mut().context("no pipe")?).lines();
    let url = said
        .map_while(Result::ok)
        .find_map(|line| Some(line.strip_prefix("Serving MCP at ")?.to_owned()));
    Ok((server, url.context("the server did not start")?))
}

fn child_client() -> Result<()> {
    let server = json!({ "command": "mcp-server-everything", "args": ["stdio"], "env": { "OWN_SETTING": "granted" } });
    let variables = call(server, "get-env", json!({}))?;
    let variables: BTreeMap<String, String> = serde_json::from_str(&variables)?;
    ensure!(
        variables.keys().eq(["HOME", "OWN_SETTING", "PATH"]),
        "it was given {:?}",
        variables.keys()
    );
    Ok(())
}

fn remote_client(mode: &str, port: u16, path: &str) -> Result<()> {
    let mut everything = counterparts::program("mcp-server-everything")?;
    let _server = Running::at(
        (Ipv4Addr::LOCALHOST, port).into(),
        everything.arg(mode).env("PORT", port.to_string()),
    )?;
    holding(
        call(
            json!({ "url": format!("http://127.0.0.1:{port}/{path}") }),
            "get-sum",
            json!({ "a": 40, "b": 2 }),
        ),
        "42",
    )
}

/// One call through our client, from an environment that holds a secret.
#[tokio::main(flavor = "current_thread")]
async fn call(server: Value, tool: &str, input: Value) -> Result<String> {
    let with_path = counterparts::program("node")?;
    let path = with_path.get_envs().find_map(|(_, path)| path?.to_str()).context("no PATH")?;
    let variables = [
        ("PATH", path),
        ("HOME", "/nonexistent"),
        ("GITHUB_TOKEN", CANARY),
        ("ANTHROPIC_API_KEY", CANARY),
    ];
    let environment = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    let servers = McpConfig::from_servers(json!({ "everything": server }))?
        .connect(&environment, Path::new("."))
        .await?;
    let found = servers.tools().iter().find(|offered| offered.spec().name == tool);
    let result = found
        .with_context(|| format!("no {tool}: {:?}", servers.warnings()))?
        .call(input, &CallContext::default())
        .await;
    servers.close().await;
    Ok(result?)
}

fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("cannot start {:?}", command.get_program()))?;
    let (printed, complaints) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    ensure!(
        output.status.success(),
        "{}: {complaints}{}",
        output.status,
        printed.chars().take(2000).collect::<String>()
    );
    Ok(printed.into_owned())
}

fn holding(text: Result<String>, part: &str) -> Result<()> {
    let text = text?;
    ensure!(text.contains(part), "`{part}` is missing from: {text}");
    Ok(())
}
