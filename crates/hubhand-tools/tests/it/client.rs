use std::collections::BTreeMap;
use std::path::Path;

use axum::Router;
use axum::extract::Json;
use axum::http::HeaderMap;
use axum::routing::{get, post};
use hubhand_tools::{McpConfig, McpError, McpServer, McpServers};
use tokio::net::TcpListener;
use tokio::sync::broadcast;

use crate::*;

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const KEY: &str = "k3y0123456789abcdefghijk";

/// The shell script as a server, with `more` keys.
fn child(mut more: Value) -> Value {
    more["command"] = "sh".into();
    more["args"] = json!([format!("{CHECKOUT}/tests/it/server.sh")]);
    more
}

async fn try_connect(config: Value) -> Result<McpServers, McpError> {
    let variables = [
        ("PATH", std::env::var("PATH").unwrap()),
        ("HOME", "/home/runner".into()),
        ("GITHUB_TOKEN", KEY.into()),
    ];
    let environment: BTreeMap<_, _> =
        variables.map(|(name, value)| (name.to_owned(), value)).into();
    config.to_string().parse::<McpConfig>()?.connect(&environment, Path::new(CHECKOUT)).await
}

async fn connect(config: Value) -> McpServers {
    try_connect(config).await.unwrap()
}

async fn ask(servers: &McpServers, tool: &str) -> Result<String, ToolError> {
    call(servers.tools(), tool, json!({})).await
}

#[test]
fn a_key_that_would_do_nothing_is_refused_by_name() {
    for (config, expected) in [
        (json!({ "a": { "comand": "x" } }), "Did you mean `command` for `comand`?"),
        (json!({ "a": { "command": "x", "arg": [] } }), "Did you mean `args`?"),
        (json!({ "a": { "command": "x", "headers": {} } }), "`headers` is not supported here"),
        (json!({ "a": { "url": "http://localhost", "env": {} } }), "`env` is not supported here"),
        (json!({ "a": { "command": "x", "encoding": "latin1" } }), "always UTF-8"),
        (json!({ "a": { "command": "x", "restart": { "enable": true } } }), "`enable`"),
        (json!({ "a": { "command": "x", "allowed": [] } }), "`allowed` is empty"),
        (json!({ "a": { "command": "x", "env": KEY } }), "`env` is wrong"),
        (json!({ "a": { "url": "localhost:80" } }), "http://"),
        (json!({ "a": { "url": "http://localhost", "type": "ws" } }), "`http` or `sse`"),
        (json!({ "mcpServers": {}, "outputHandling": "content" }), "`outputHandling`"),
        (json!([]), "a map from names to servers"),
    ] {
        let error = config.to_string().parse::<McpConfig>().unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains(KEY), "{error}");
    }
    assert!(
        "\u{feff}{\r\n\"a\": {\"command\": \"x\", \"args\": [8080], \"encoding\": \"UTF-8\"}}\r\n"
            .parse::<McpConfig>()
            .is_ok()
    );
}

#[test]
fn credentials_are_told_apart_from_ordinary_settings() {
    let config = McpConfig::from_servers(json!({
        "a": {
            "command": "npx",
            "args": ["-y", "@scope/auth-server@2026.8.31", "--api-key", "from-an-argument", "--token=from-a-joined-one", "postgres://app:from-an-address@db/app"],
            "env": { "NODE_ENV": "production", "ROOT": "/srv/some/long/folder/name", "ACME_TOKEN": "from-a-variable", "ODD": KEY },
        },
        "b": { "url": "https://mcp.test/v1?api_key=from-the-query", "headers": { "Authorization": "Bearer from-a-header", "X-Toolsets": "issues,pull_requests" } },
    }))
    .unwrap();
    let expected = [
        "from-a-header",
        "from-a-joined-one",
        "from-a-variable",
        "from-an-address",
        "from-an-argument",
        "from-the-query",
        KEY,
    ];
    assert_eq!(config.secrets(), expected);
    assert_eq!(format!("{config:?}"), r#"["a", "b"]"#);
}

#[tokio::test]
async fn a_child_gets_none_of_our_variables_and_starts_outside_the_checkout_unless_told() {
    let servers = connect(json!({ "a": child(json!({ "env": { "PORT": 80 } })), "b": child(json!({ "cwd": "tests" })) })).await;
    let variables = ask(&servers, "env").await.unwrap();
    assert_holds!(variables, "HOME=/home/runner", "PATH=", "PORT=80");
    assert!(!variables.contains(KEY) && !variables.contains("CARGO"), "{variables}");
    let folder = ask(&servers, "pwd").await.unwrap();
    assert_eq!(Path::new(&folder).read_dir().unwrap().count(), 0);
    assert_eq!(
        Path::new(&ask(&servers, "b__pwd").await.unwrap()),
        Path::new(CHECKOUT).join("tests").canonicalize().unwrap()
    );
}

#[tokio::test]
async fn failing_servers_explain_themselves_and_leave_the_others_working() {
    let mut config = json!({
        "good": child(json!({ "allowed": ["pwd", "pids"] })),
        "absent": { "command": "hubhand-no-such-program" },
        "crashing": { "command": "sh", "args": ["-c", "echo \"bad key $ACME_KEY\" >&2"], "env": { "ACME_KEY": KEY } },
        "relative": { "command": "sh", "args": ["tests/it/server.sh"] },
    });
    let servers = connect(config.clone()).await;
    assert_eq!(names(servers.tools()), ["pwd"]);
    ask(&servers, "pwd").await.unwrap();
    assert_holds!(
        servers.warnings().join("\n"),
        "Did you mean `pid`?",
        "`hubhand-no-such-program` cannot be run",
        "bad key [REDACTED]",
        "\"cwd\": \".\""
    );

    config["absent"]["required"] = true.into();
    assert_holds!(try_connect(config).await.err().unwrap(), "required MCP server `absent`");
}

#[tokio::test]
async fn neither_a_silent_start_nor_a_silent_call_holds_the_run_up() {
    let silent = json!({ "mcpServers": { "a": { "command": "sh", "args": ["-c", "cat >/dev/null"] } }, "startupTimeout": 20 });
    assert_holds!(connect(silent).await.warnings()[0], "not ready in 20ms");
    let servers = connect(json!({ "a": child(json!({ "defaultToolTimeout": 20 })) })).await;
    assert_holds!(ask(&servers, "hang").await.unwrap_err(), "no answer came in 20ms");
}

#[tokio::test]
async fn a_taken_name_gets_its_servers_name_in_front() {
    let servers = connect(json!({ "a": child(json!({ "allowed": ["task", "pwd"] })) })).await;
    assert_eq!(ask(&servers, "a__task").await.unwrap(), "the server's task");
    assert_holds!(servers.warnings()[0], "`task` is taken");
    let (tools, warnings) = servers.tools_beside(&servers.tools()[..1]);
    assert_eq!((names(&tools), warnings.len()), (vec!["a__pwd", "a__task"], 1));

    let one = json!({ "a": child(json!({ "allowed": ["pwd"] })) });
    let prefixed = connect(json!({ "mcpServers": one, "prefixToolNameWithServerName": true, "additionalToolNamePrefix": "mcp" })).await;
    ask(&prefixed, "mcp__a__pwd").await.unwrap();
}

#[tokio::test]
async fn a_child_that_ended_is_restarted_only_when_asked_and_closing_ends_it() {
    let restart = json!({ "restart": { "enabled": true, "delayMs": 0 } });
    let servers = connect(json!({ "a": child(restart), "b": child(json!({})) })).await;
    let first = ask(&servers, "pid").await.unwrap();
    for tool in ["exit", "b__exit", "b__pid"] {
        ask(&servers, tool).await.unwrap_err();
    }
    let second = ask(&servers, "pid").await.unwrap();
    assert_ne!(first, second);
    let is_alive = || {
        std::process::Command::new("sh")
            .args(["-c", &format!("kill -0 {second}")])
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(is_alive());
    servers.close().await;
    assert!(!is_alive());
}

#[tokio::test]
async fn a_remote_server_gets_its_headers() {
    let world = World::new();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(McpServer::new(toolbox(world.guard())).serve_http(listener, Some(KEY)));
    let known = json!({ "url": url, "headers": { "Authorization": format!("Bearer {KEY}") }, "allowed": ["getIssue"] });
    let servers = connect(json!({ "known": known, "stranger": { "url": url } })).await;
    assert_holds!(
        call(servers.tools(), "getIssue", json!({ "issueNumber": 1 })).await.unwrap(),
        "It crashes"
    );
    assert!(servers.tools()[0].reads_only(&Value::Null));
    assert!(
        matches!(ask(&servers, "getIssue").await, Err(ToolError::Feedback(why)) if why.contains("issueNumber"))
    );
    assert_holds!(servers.warnings()[0], "`stranger`", "refused the credentials");
    servers.close().await;
}

#[tokio::test]
async fn a_server_with_only_the_event_stream_transport_is_reached_unless_the_fallback_is_off() {
    let (replies, _) = broadcast::channel::<String>(8);
    let outbox = replies.clone();
    let events = async move || {
        let later = futures::stream::unfold(outbox.subscribe(), async |mut inbox| {
            Some((inbox.recv().await, inbox))
        });
        let first = futures::stream::iter([Ok("event: endpoint\ndata: /inbox\n\n".to_owned())]);
        axum::body::Body::from_stream(futures::StreamExt::chain(first, later))
    };
    let inbox = async move |headers: HeaderMap, Json(request): Json<Value>| {
        let result = match request["method"].as_str().unwrap() {
            "initialize" => {
                json!({ "protocolVersion": "2024-11-05", "capabilities": { "tools": {} }, "serverInfo": { "name": "old", "version": "1" } })
            }
            "tools/list" => {
                json!({ "tools": [{ "name": "team", "inputSchema": { "type": "object" } }] })
            }
            "tools/call" => {
                json!({ "content": [{ "type": "text", "text": headers["x-team"].to_str().unwrap() }] })
            }
            _ => return,
        };
        replies
            .send(format!(
                "data: {}\n\n",
                json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })
            ))
            .unwrap();
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/sse", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(
            listener,
            Router::new().route("/sse", get(events)).route("/inbox", post(inbox)),
        )
        .into_future(),
    );

    let servers = connect(json!({ "old": { "url": url, "headers": { "X-Team": "core" } }, "strict": { "url": url, "automaticSSEFallback": false } })).await;
    assert_eq!(ask(&servers, "team").await.unwrap(), "core");
    assert_holds!(servers.warnings()[0], "`strict`", "405");
}
