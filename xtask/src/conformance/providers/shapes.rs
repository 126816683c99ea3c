//! Holds our requests against the types in each vendor's own SDK, by having TypeScript check them as literals.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hubhand_agent::{Conversation, Ending, Image, Prompt, RunContext};
use hubhand_testkit::model::{Block, ScriptedModel, Step};
use serde_json::{Value, json};

use super::{add_google_account, agent, options};
use crate::conformance::{Args, Tally};
use crate::counterparts;

const SDKS: &[&str] = &[
    "@anthropic-ai/sdk@1.25.0",
    "@aws-sdk/client-bedrock-runtime@3.1199.0",
    "@google/genai@3.12.0",
    "@openrouter/sdk@1.3.19",
    "openai@7.83.0",
    "typescript@7.1.2",
];

/// Each body's type. `Wire` spells enums and bytes as JSON does, and Google's JSON takes null for a field that is unset.
const TYPES: &str = r#"
import type { MessageCreateParamsStreaming as Messages } from "@anthropic-ai/sdk/resources/messages";
import type { ConverseStreamRequest } from "@aws-sdk/client-bedrock-runtime";
import type { Content, GenerationConfig, SafetySetting, Tool, ToolConfig } from "@google/genai";
import type { ChatRequest$Outbound as OpenRouter } from "@openrouter/sdk/models";
import type { ChatCompletionCreateParamsStreaming as Chat } from "openai/resources/chat/completions";
import type { ResponseCreateParamsStreaming as Responses } from "openai/resources/responses/responses";
type Wire<T, Unset> = null extends T ? T : Spelt<T, Unset>;
type Spelt<T, Unset> = T extends undefined ? Unset : T extends string ? `${T}` | Lowercase<`${T}`> : T extends Uint8Array ? string
  : T extends object ? { [K in keyof T]: Wire<T[K], Unset> } : T;
type VertexMessages = Omit<Messages, "model"> & { anthropic_version: "vertex-2023-10-16" };
type Converse = Wire<Omit<ConverseStreamRequest, "modelId">, undefined>;
type Gemini = Wire<{ contents: Content[]; systemInstruction?: Content; tools?: Tool[]; toolConfig?: ToolConfig;
  generationConfig?: GenerationConfig; safetySettings?: SafetySetting[] }, null>;
"#;

const MODELS: [(&str, &str); 11] = [
    ("claude-sonnet-5", "Messages"),
    ("claude-haiku-4-5", "Messages"),
    ("gpt-5", "Responses"),
    ("azure:gpt-5", "Responses"),
    ("gemini-2.5-pro", "Gemini"),
    ("gemini-3-flash-preview", "Gemini"),
    ("openrouter:anthropic/claude-sonnet-5", "OpenRouter"),
    ("openai-compatible:local", "Chat"),
    ("bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0", "Converse"),
    ("vertexai:gemini-2.5-pro", "Gemini"),
    ("vertexai:claude-sonnet-5", "VertexMessages"),
];
const PNG: &[u8] =
    b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89";

#[tokio::main(flavor = "current_thread")]
pub async fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    let modules = counterparts::npm("sdks", SDKS)?;
    let folder = tempfile::tempdir_in(modules.parent().context("node_modules has a parent")?)?;
    let mut files = Vec::new();
    for (index, (model, shape)) in MODELS.into_iter().enumerate() {
        let body = second_request(model, shape).await.context(model)?;
        let mut wrong = body.clone();
        wrong["no_such_field"] = true.into();
        // The second literal shows that the type is strict enough to refuse something.
        let source = format!(
            "{TYPES}const sent: {shape} = {body:#};\n// @ts-expect-error\nconst wrong: {shape} = {wrong};\n"
        );
        files.push(format!("request{index}.mts"));
        fs::write(folder.path().join(&files[index]), source)?;
    }
    let output = Command::new(counterparts::tools()?.join("node"))
        .arg(modules.join(".bin/tsc"))
        .args([
            "--noEmit",
            "--strict",
            "--skipLibCheck",
            "--module",
            "nodenext",
            "--pretty",
            "false",
        ])
        .args(&files)
        .current_dir(&folder)
        .output()?;
    let said = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.success() || said.contains(".mts("), "tsc failed: {output:?}");
    for ((model, _), file) in MODELS.iter().zip(&files) {
        let errors: Vec<_> = said.lines().filter(|line| line.starts_with(file)).collect();
        tally.case(model, errors.is_empty().then_some(()).context(errors.join("\n")));
    }
    Ok(())
}

/// A request with an image, an effort, and a turn of reasoning, words and calls with their results.
async fn second_request(model: &str, shape: &str) -> Result<Value> {
    let call = |number: u32| Block::call("get_issue", json!({ "number": number }));
    let mut turn = vec![
        Block::Thinking("Two to read.".into()),
        Block::Text("Looking.".into()),
        call(7),
        call(8),
    ];
    // In Chat Completions, reasoning is whatever fields a server added, which no SDK has a type for.
    turn.retain(|block| {
        !["Chat", "OpenRouter"].contains(&shape) || !matches!(block, Block::Thinking(_))
    });
    let server = ScriptedModel::start([Step::blocks(turn), Step::say("Both are open.")]);
    let mut options = options(server.url(), server.key());
    let _account = add_google_account(&mut options, &server)?;
    options.reasoning_effort = Some("high".parse()?);
    let task =
        Prompt::Task { text: "Triage 7 and 8.".into(), images: vec![Image::from_bytes(PNG)?] };
    let outcome = agent(model, options)?
        .run(&RunContext::default(), &mut Conversation::default(), task)
        .await;
    ensure!(outcome.ending == Ending::Done, "{}", outcome.ending);
    Ok(server.requests().pop().context("nothing was sent")?.body)
}
