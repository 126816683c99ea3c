//! A tool loop through each provider against aimock, which has no format for Claude on Vertex AI.
//!
//! aimock accepts almost any request, so this checks how replies are read.

use std::fs;

use anyhow::{Result, ensure};
use hubhand_agent::{Content, Conversation, Ending, Message, RunContext};
use hubhand_models::ProviderOptions;
use hubhand_testkit::model::ScriptedModel;
use serde_json::json;

use super::{Server, add_google_account, agent, options};
use crate::conformance::{Args, Tally};
use crate::counterparts;

const MODELS: [&str; 8] = [
    "anthropic:claude-sonnet-5",
    "openai:gpt-5",
    "azure:gpt-5",
    "google:gemini-2.5-pro",
    "openrouter:anthropic/claude-sonnet-5",
    "openai-compatible:local",
    "bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0",
    "vertexai:gemini-2.5-pro",
];
const ANSWER: &str = "Both issues are open, and neither has a label yet.";

#[tokio::main(flavor = "current_thread")]
pub async fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let fixtures = folder.path().join("fixtures.json");
    let calls = [7, 8].map(|number| json!({"name": "get_issue", "arguments": {"number": number}}));
    let script = json!({"fixtures": [
        {"match": {"hasToolResult": true}, "response": {"content": ANSWER}},
        {"match": {"userMessage": "Triage"}, "response": {"reasoning": "Two to read.", "toolCalls": calls}},
    ]});
    fs::write(&fixtures, script.to_string())?;
    let mut llmock = counterparts::program("llmock")?;
    let server =
        Server::start(llmock.args(["--strict", "--chunk-size", "5", "--fixtures"]).arg(fixtures))?;

    let token_server = ScriptedModel::start([]);
    let mut options = options(&server.url, "dummy");
    let _account = add_google_account(&mut options, &token_server)?;
    for model in MODELS {
        tally.case(model, tool_loop(model, options.clone()).await);
    }
    Ok(())
}

async fn tool_loop(model: &str, options: ProviderOptions) -> Result<()> {
    let (context, mut conversation) = (RunContext::default(), Conversation::default());
    let outcome =
        agent(model, options)?.run(&context, &mut conversation, "Triage 7 and 8.".into()).await;
    ensure!(outcome.ending == Ending::Done, "{}", outcome.ending);
    ensure!(outcome.answer == ANSWER, "it answered {:?}", outcome.answer);
    let results = match &conversation.messages[..] {
        [_, _, Message::User(results), _] => results.as_slice(),
        _ => &[],
    };
    let results = results.iter().filter_map(|content| match content {
        Content::Result(result) => Some(result.text.as_str()),
        _ => None,
    });
    ensure!(results.eq(["Issue 7 is open.", "Issue 8 is open."]), "{conversation:#?}");
    Ok(())
}
