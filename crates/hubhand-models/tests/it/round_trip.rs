//! A tool loop through each provider, and what its requests look like.

use hubhand_agent::{Conversation, Ending, Image, Prompt};
use hubhand_testkit::model::{Block, Request, Step};
use serde_json::json;

use crate::support::{Bench, CLAUDE, FORMATS, GEMINI, GPT, LOCAL, read};

const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89";

/// Thinks, speaks, makes two calls and answers, with an image in the task. Returns the last request.
async fn tool_loop(model: &str, change: impl FnOnce(&mut Bench)) -> Request {
    let mut bench = Bench::new([
        Step::blocks([
            Block::Thinking("Both files matter.".into()),
            Block::Text("Looking. ".into()),
            Block::call("read", json!({"path": "a.rs"})),
            Block::call("read", json!({"path": "naïve \"b\".rs"})),
        ])
        .usage(1_000, 50),
        Step::say("It is in a.rs.").usage(1_200, 30).cached(900, 0),
    ]);
    change(&mut bench);
    let task = Prompt::Task {
        text: "Find the fault.".into(),
        images: vec![Image::from_bytes(PNG).unwrap()],
    };
    let ran = bench.resume(model, Conversation::default(), task).await;

    assert_eq!(ran.outcome.ending, Ending::Done);
    bench.model.assert_finished();
    assert_eq!(ran.outcome.answer, "It is in a.rs.");
    assert_eq!(ran.streamed, "Looking. It is in a.rs.");
    assert_eq!(ran.warnings, [""; 0]);
    let spent = ran.spent;
    assert_eq!(
        (spent.input_tokens, spent.cache_read_tokens, spent.output_tokens),
        (2_200, 900, 80)
    );
    let request = bench.model.requests().pop().unwrap();
    assert_eq!((&*request.system, &*request.first_message), ("You fix code.", "Find the fault."));
    assert_eq!(request.tools, ["read"]);
    assert_eq!(request.images, ["image/png"]);
    assert_eq!(request.last_results, ["contents of a.rs", "contents of naïve \"b\".rs"]);
    assert!(request.body.to_string().contains("Both files matter."));
    request
}

#[tokio::test]
async fn anthropic_marks_the_fixed_prompt_and_the_last_message_for_caching() {
    let Request { path, body, .. } = tool_loop(CLAUDE, |_| {}).await;
    assert_eq!(path, "/v1/messages");
    let mark = json!({"type": "ephemeral"});
    assert_eq!(body["system"][0]["cache_control"], mark);
    assert_eq!(body["messages"][2]["content"][1]["cache_control"], mark);
}

#[tokio::test]
async fn openai_stores_nothing_and_asks_for_its_reasoning_back() {
    let Request { path, body, .. } = tool_loop(GPT, |_| {}).await;
    assert_eq!(path, "/v1/responses");
    assert_eq!(body["store"], false);
    assert_eq!(body["include"], json!(["reasoning.encrypted_content"]));
}

#[tokio::test]
async fn azure_takes_a_url_as_the_portal_shows_it_and_a_deployment_variable() {
    let request = tool_loop("azure:gpt-5", |bench| {
        let url =
            format!("{}/openai/deployments/x/chat/completions?api-version=1", bench.model.url());
        bench.set("AZURE_OPENAI_ENDPOINT", &url);
        bench.set("AZURE_OPENAI_API_DEPLOYMENT_NAME", "Production");
    })
    .await;
    assert_eq!((&*request.path, &*request.model), ("/openai/v1/responses", "Production"));
    assert!(request.headers.contains_key("api-key"));
}

#[tokio::test]
async fn gemini_keeps_its_key_out_of_the_url() {
    let request = tool_loop(GEMINI, |_| {}).await;
    assert_eq!(request.path, "/v1beta/models/gemini-3-flash-preview:streamGenerateContent?alt=sse");
}

#[tokio::test]
async fn openrouter_asks_for_caching_where_it_is_not_automatic() {
    let request = tool_loop("openrouter:anthropic/claude-sonnet-5", |_| {}).await;
    assert_eq!(request.path, "/api/v1/chat/completions");
    assert_eq!(request.body["cache_control"], json!({"type": "ephemeral"}));
    let request = tool_loop("openrouter:openai/gpt-5", |_| {}).await;
    assert_eq!(request.body.get("cache_control"), None);
}

#[tokio::test]
async fn a_compatible_server_gets_only_what_all_of_them_read() {
    let Request { body, .. } = tool_loop(LOCAL, |_| {}).await;
    let fields: Vec<_> = body.as_object().unwrap().keys().collect();
    assert_eq!(fields, ["model", "messages", "tools", "stream_options", "stream"]);
    assert!(body["messages"][0]["content"].is_string());
}

#[cfg(feature = "bedrock")]
#[tokio::test]
async fn bedrock_signs_its_requests_and_caches_past_reasoning() {
    let with_token = |bench: &mut Bench| bench.set("AWS_SESSION_TOKEN", "session-token");
    let Request { path, headers, body, .. } = tool_loop(crate::support::BEDROCK, with_token).await;
    assert_eq!(path, "/model/us.anthropic.claude-sonnet-4-5-20250929-v1%3A0/converse-stream");
    assert!(headers["authorization"].contains("/us-east-1/bedrock/aws4_request"));
    assert_eq!(headers["x-amz-security-token"], "session-token");
    let point = json!({"cachePoint": {"type": "default"}});
    assert_eq!((&body["system"][1], &body["messages"][2]["content"][2]), (&point, &point));
}

#[cfg(feature = "bedrock")]
#[tokio::test]
async fn bedrock_takes_an_api_key_and_an_arn() {
    let arn = "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-5";
    let with_key = |bench: &mut Bench| bench.set("AWS_BEARER_TOKEN_BEDROCK", bench.model.key());
    let request = tool_loop(&format!("aws:{arn}"), with_key).await;
    assert_eq!(request.model, arn);
    assert!(request.headers["authorization"].starts_with("Bearer "));
}

#[cfg(feature = "vertex")]
#[tokio::test]
async fn vertex_serves_gemini_and_claude() {
    let request = tool_loop("vertexai:gemini-2.5-pro", |_| {}).await;
    let place = "/v1/projects/project/locations/global/publishers";
    assert_eq!(
        request.path,
        format!("{place}/google/models/gemini-2.5-pro:streamGenerateContent?alt=sse")
    );

    let has_ids = |request: Request| request.body["contents"].to_string().contains(r#""id":"#);
    assert!(has_ids(tool_loop(GEMINI, |_| {}).await));
    assert!(!has_ids(tool_loop(&format!("vertexai:{GEMINI}"), |_| {}).await));

    let in_region = |bench: &mut Bench| bench.set("CLOUD_ML_REGION", "us-east5");
    let request = tool_loop("vertex:claude-sonnet-4-5@20250929", in_region).await;
    let place = place.replace("global", "us-east5");
    assert_eq!(
        request.path,
        format!("{place}/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict")
    );
}

#[tokio::test]
async fn one_connection_serves_a_whole_run() {
    for model in FORMATS {
        let bench = Bench::new([read("a"), read("b"), Step::say("Done.")]);
        bench.finish(model).await;
        assert_eq!(bench.model.connections(), 1, "{model}");
    }
}

#[tokio::test]
async fn a_base_url_works_however_much_of_the_path_is_pasted() {
    for tail in ["", "/", "/v1", "/v1/", "/v1/END"] {
        let mut bench = Bench::new([Step::say("Done.").forever()]);
        let url = |end: &str| format!(" {}{}\n", bench.model.url(), tail.replace("END", end));
        let [messages, responses, chat] = ["messages", "responses", "chat/completions"].map(url);
        bench.set("ANTHROPIC_BASE_URL", &messages);
        bench.set("OPENAI_BASE_URL", &responses);
        bench.options.base_url = Some(chat);
        for model in [CLAUDE, GPT, LOCAL] {
            bench.finish(model).await;
        }
        let paths: Vec<_> = bench.model.requests().into_iter().map(|it| it.path).collect();
        assert_eq!(paths, ["/v1/messages", "/v1/responses", "/v1/chat/completions"], "{tail}");
    }
}
