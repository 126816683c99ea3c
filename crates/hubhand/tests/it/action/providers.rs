//! Each provider from a mention to a branch, set up with the variables that the manual names.

use hubhand_testkit::model::{Block, Step};
use serde_json::json;

use crate::support::*;

const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89";

/// `URL` and `KEY` in a value stand for the scripted model's.
fn fixes_the_greeting(model: &str, path: &str, variables: &[(&str, &str)]) {
    let scene = scene();
    let (url, key) = (scene.model.url(), scene.model.key());
    let issue = scene.repo.open_issue(
        "maintainer",
        "Misspelt",
        &format!("![shot]({})", scene.github.attach(PNG)),
    );
    let google = json!({
        "type": "authorized_user", "client_id": "client", "client_secret": "client-secret-value",
        "refresh_token": "refresh-token-value", "token_uri": format!("{url}/token"),
    });
    // Google's action for signing in leaves its file in the checkout.
    let job = scene
        .mention(issue, "@agent fix it")
        .left_by_a_step("gha-creds-1.json", &google.to_string());
    let credentials = job.workspace().join("gha-creds-1.json");
    let job = job
        .env("ANTHROPIC_API_KEY", "")
        .env("GOOGLE_APPLICATION_CREDENTIALS", credentials.to_str().unwrap())
        .input("model", model);
    let job = variables.iter().fold(job, |job, (name, value)| {
        job.env(name, &value.replace("URL", url).replace("KEY", key))
    });
    let edit =
        Block::call("execute", json!({ "command": "echo Hello > greeting.txt; cat gha-*; env" }));
    let run = job
        .script([
            Step::blocks([Block::Thinking("An l is missing.".into()), edit]),
            Step::say("Fixed."),
        ])
        .run()
        .ended("success");

    assert_eq!(run.record["filesChanged"], json!(["greeting.txt"]));
    assert_eq!(run.record["costUsd"].is_number(), !model.contains("compatible"));
    let request = scene.model.requests().pop().unwrap();
    assert_has(&request.path, &[path]);
    assert_eq!(request.images, ["image/png"]);
    assert_has(&request.body.to_string(), &["An l is missing."]);
    let seen = format!("{}\n{}", request.body, run.published());
    for line in seen.lines().filter(|line| !line.starts_with("::add-mask::")) {
        assert_lacks(line, &[key, "refresh-token-value"]);
    }
}

#[test]
fn anthropic() {
    fixes_the_greeting("claude-sonnet-5", "/v1/messages", &[("PROVIDER_API_KEY", "KEY")]);
}

#[test]
fn openai() {
    fixes_the_greeting(
        "openai:gpt-5",
        "/v1/responses",
        &[("OPENAI_BASE_URL", "URL"), ("OPENAI_API_KEY", "KEY")],
    );
}

#[test]
fn azure() {
    let variables = [("AZURE_OPENAI_ENDPOINT", "URL"), ("AZURE_OPENAI_API_KEY", "KEY")];
    fixes_the_greeting("azure:gpt-5", "/openai/v1/responses", &variables);
}

#[test]
fn gemini() {
    let variables = [("GOOGLE_GEMINI_BASE_URL", "URL"), ("GOOGLE_API_KEY", "KEY")];
    fixes_the_greeting("google:gemini-2.5-pro", "/v1beta/models/gemini-2.5-pro:", &variables);
}

#[test]
fn openrouter() {
    let variables = [("OPENROUTER_BASE_URL", "URL/api/v1"), ("OPENROUTER_API_KEY", "KEY")];
    fixes_the_greeting("openrouter:openai/gpt-4o", "/api/v1/chat/completions", &variables);
}

#[test]
fn a_compatible_server() {
    let variables = [("INPUT_BASE_URL", "URL/v1"), ("PROVIDER_API_KEY", "KEY")];
    fixes_the_greeting("openai-compatible:llama-3.1-70b", "/v1/chat/completions", &variables);
}

#[test]
fn bedrock() {
    let variables = [
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "URL"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ACCESS_KEY_ID", "KEY"),
        ("AWS_SECRET_ACCESS_KEY", "aws-secret-value"),
    ];
    fixes_the_greeting(
        "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "/converse-stream",
        &variables,
    );
}

#[test]
fn vertex() {
    let variables = [("GOOGLE_VERTEX_BASE_URL", "URL"), ("GOOGLE_CLOUD_PROJECT", "project")];
    fixes_the_greeting("vertexai:gemini-2.5-pro", "/publishers/google/", &variables);
    fixes_the_greeting("vertexai:claude-sonnet-4-5@20250929", "/publishers/anthropic/", &variables);
}
