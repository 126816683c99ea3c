//! The server, spoken to in plain JSON-RPC so that the MCP library is on one side only.

use hubhand_tools::McpServer;
use hubhand_tools::approval::Rule;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::TcpListener;

use crate::*;

struct Peer {
    stream: BufReader<DuplexStream>,
    /// What the newer protocol sends with every request.
    meta: Option<Value>,
    last_id: u64,
}

impl Peer {
    fn connect(toolbox: Toolbox, meta: Option<Value>) -> Self {
        let (ours, theirs) = tokio::io::duplex(1 << 20);
        let (input, output) = tokio::io::split(theirs);
        tokio::spawn(McpServer::new(toolbox).serve_streams(Box::new(input), Box::new(output)));
        Self { stream: BufReader::new(ours), meta, last_id: 0 }
    }

    async fn older(toolbox: Toolbox, capabilities: Value) -> Self {
        let mut peer = Self::connect(toolbox, None);
        assert_holds!(
            peer.request("initialize", hello(capabilities)).await["result"]["instructions"],
            "owner=acme"
        );
        peer.send(json!({ "method": "notifications/initialized" })).await;
        peer
    }

    fn newer(toolbox: Toolbox, capabilities: Value) -> Self {
        let meta = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
            "io.modelcontextprotocol/clientCapabilities": capabilities,
        });
        Self::connect(toolbox, Some(meta))
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.stream.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.stream.read_line(&mut line).await.unwrap();
        serde_json::from_str(&line).unwrap()
    }

    async fn request(&mut self, method: &str, mut params: Value) -> Value {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params })).await;
        self.receive().await
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({ "name": tool, "arguments": arguments })).await
    }
}

fn hello(capabilities: Value) -> Value {
    json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities, "clientInfo": { "name": "test", "version": "1" } })
}

fn accept(decision: &str) -> Value {
    json!({ "action": "accept", "content": { "decision": decision } })
}

#[tokio::test]
async fn tools_carry_hints_and_a_read_needs_no_question() {
    let world = World::new();
    for mut peer in [
        Peer::older(toolbox(world.guard()), json!({})).await,
        Peer::newer(toolbox(world.guard()), json!({})),
    ] {
        let listed = peer.request("tools/list", json!({})).await;
        let hints = |name: &str| {
            &listed["result"]["tools"]
                .as_array()
                .unwrap()
                .iter()
                .find(|tool| tool["name"] == name)
                .unwrap()["annotations"]
        };
        assert_eq!(hints("getIssue"), &json!({ "readOnlyHint": true }));
        assert_eq!(
            hints("addIssueComment"),
            &json!({ "readOnlyHint": false, "destructiveHint": false, "idempotentHint": false })
        );
        assert_eq!(hints("deleteBranch")["destructiveHint"], true);
        assert_holds!(
            peer.call("getIssue", json!({ "issueNumber": 1 })).await["result"]["content"],
            "It crashes"
        );
        assert_eq!(peer.call("getIssue", json!({})).await["result"]["isError"], true);
        assert_holds!(peer.call("getIsue", json!({})).await["error"], "`getIssue`");
    }
}

#[tokio::test]
async fn a_client_that_cannot_ask_is_refused_with_the_remedy() {
    let world = World::new();
    let links_only = json!({ "elicitation": { "url": {} } });
    for mut peer in [
        Peer::older(toolbox(world.guard()), json!({})).await,
        Peer::newer(toolbox(world.guard()), links_only),
    ] {
        assert_holds!(
            peer.call("addLabels", label("bug")).await["result"],
            "\"isError\":true",
            "--approval client"
        );
    }
    assert!(world.github.writes().is_empty());
    Peer::newer(toolbox(world.guard().with_rules(Rule::Allow.into())), json!({}))
        .call("addLabels", label("bug"))
        .await;
    assert_eq!(world.repo.issue(1).labels, ["bug"]);
}

#[tokio::test]
async fn an_older_client_is_asked_during_the_call_and_only_a_plain_yes_sends() {
    let world = World::new();
    let mut peer = Peer::older(toolbox(world.guard()), json!({ "elicitation": {} })).await;
    let answers = [
        ("Declined", json!({ "action": "decline", "content": { "decision": "yes" } })),
        ("Unanswered", json!({ "action": "accept", "content": {} })),
        ("Refused", accept("no")),
        ("Once", accept("yes")),
        ("For good", accept("always")),
    ];
    for (body, answer) in answers {
        let question = peer.call("addIssueComment", comment(body)).await;
        assert_holds!(question, "elicitation/create", "acme/widgets#1", body);
        peer.send(json!({ "id": question["id"], "result": answer })).await;
        assert!(peer.receive().await["result"].is_object());
    }
    assert_eq!(peer.call("addIssueComment", comment("Unasked")).await["result"]["isError"], false);
    assert_eq!(world.bodies(), ["Once", "For good", "Unasked"]);
}

#[tokio::test]
async fn a_newer_clients_answer_counts_once_and_only_for_the_call_that_was_shown() {
    let world = World::new();
    let mut peer = Peer::newer(toolbox(world.guard()), json!({ "elicitation": { "form": {} } }));
    let asked = peer.call("addIssueComment", comment("Shown")).await["result"].take();
    assert_holds!(asked["inputRequests"]["approval"], "elicitation/create", "Shown");
    let retry = |body, state: &Value| json!({ "name": "addIssueComment", "arguments": comment(body), "requestState": state, "inputResponses": { "approval": accept("yes") } });
    let state = &asked["requestState"];
    for (params, outcome) in [
        (retry("Swapped", state), "input_required"),
        (retry("Shown", &json!("invented")), "input_required"),
        (retry("Shown", state), "complete"),
        (retry("Shown", state), "input_required"),
    ] {
        assert_eq!(peer.request("tools/call", params).await["result"]["resultType"], outcome);
    }
    assert_eq!(world.bodies(), ["Shown"]);
}

#[tokio::test]
async fn a_write_that_the_client_gave_up_on_is_not_sent_later() {
    let world = World::new();
    let (waits, mut announced) = tokio::sync::mpsc::unbounded_channel();
    let client = world.executor().client().with_patience(Patience::default());
    let client = client.announcing_waits(move |wait| waits.send(wait.to_owned()).unwrap());
    let guard = Guard::new(Executor::new(client, Secrets::new())).with_rules(Rule::Allow.into());
    let mut peer = Peer::older(toolbox(guard), json!({})).await;
    let spent = [
        ("x-ratelimit-remaining", "0"),
        ("x-ratelimit-limit", "1"),
        ("x-ratelimit-reset", "0"),
        ("retry-after", "500"),
    ];
    world.github.on_write().reply(403, &spent, json!({}));

    let params = json!({ "name": "addIssueComment", "arguments": comment("Late") });
    peer.send(json!({ "id": "late", "method": "tools/call", "params": params })).await;
    assert_holds!(announced.recv().await.unwrap(), "in 500 s");
    peer.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "late" } }))
        .await;
    // Writes take turns, so this one is answered only once the first is gone.
    assert_holds!(peer.call("addIssueComment", comment("Next")).await, "Next");
    assert_eq!(world.bodies(), ["Next"]);
}

#[tokio::test]
async fn http_needs_the_token_and_turns_other_sites_away() {
    let world = World::new();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    tokio::spawn(McpServer::new(toolbox(world.guard())).serve_http(listener, Some("the-token")));
    let http = reqwest::Client::builder().no_proxy().build().unwrap();
    let right = ("authorization", "bearer the-token");
    for (headers, status) in [
        (vec![], 401),
        (vec![("authorization", "Bearer the-toke")], 401),
        (vec![right, ("host", "rebound.test")], 403),
        (vec![right, ("origin", "https://other.test")], 403),
        (vec![right], 200),
    ] {
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello(json!({})) });
        let request =
            http.post(&url).header("accept", "application/json, text/event-stream").json(&body);
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        assert_eq!(request.send().await.unwrap().status(), status, "{headers:?}");
    }
}
