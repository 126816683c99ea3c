//! A real model behind `llama-server`, through the three formats that it speaks.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use hubhand_agent::{
    Block, Budget, Call, CallStatus, Content, Conversation, Ending, Limits, Message, Reply,
    RunContext, ToolResult,
};
use hubhand_models::ProviderOptions;
use serde_json::json;

use super::{Server, agent, gguf};
use crate::conformance::{Args, Tally};
use crate::{counterparts, project};

const PACKAGES: &[&str] = &["llama.cpp=9222=cpu*", "huggingface_hub=1.32"];
const WEIGHTS: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const REVISION: &str = "12fd25f77366fa6b3b4b768ec3050bf629380bac";

/// The model's own chat template leaves tools out.
const TEMPLATE: &str = r#"{%- for message in messages -%}
{{- '<|im_start|>' + message.role + '\n' + (message.content or '') -}}
{%- if loop.first and tools -%}{{- '\nTools: ' + (tools | tojson) -}}{%- endif -%}
{%- for call in message.tool_calls or [] -%}
{{- '<tool_call>\n{"name": "' + call.function.name + '", "arguments": ' -}}
{{- (call.function.arguments | tojson) + '}\n</tool_call>' -}}
{%- endfor -%}
{{- '<|im_end|>\n' -}}
{%- endfor -%}
{%- if add_generation_prompt -%}{{- '<|im_start|>assistant\n' -}}{%- endif -%}"#;

#[tokio::main(flavor = "current_thread")]
pub async fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    let programs = counterparts::conda("llama", PACKAGES)?;
    let mut command = Command::new(programs.join("llama-server"));
    command.args(["--offline", "--no-ui", "--jinja", "--chat-template", TEMPLATE]);
    command.args("--threads 1 --parallel 1 --ctx-size 1024 --n-predict 48 --temp 0".split(' '));
    let server = Server::start(command.arg("--model").arg(model_file(&programs)?))?;
    for model in ["openai-compatible:smollm", "anthropic:smollm", "openai:smollm"] {
        tally.case(
            &format!("{model} calls a tool"),
            calls_a_tool(model, super::options(&server.url, "dummy")).await,
        );
        tally.case(
            &format!("{model} overflows"),
            overflows(model, super::options(&server.url, "dummy")).await,
        );
    }
    Ok(())
}

/// Downloads, converts and quantises the model, once.
fn model_file(programs: &Path) -> Result<PathBuf> {
    let folder = project::target().join("counterparts").join(REVISION);
    let [wide, partial, model] =
        ["bf16.gguf", "partial.gguf", "q8.gguf"].map(|name| folder.join(name));
    if !model.exists() {
        let mut download = Command::new(programs.join("hf"));
        download.args(["download", WEIGHTS, "config.json", "tokenizer.json", "model.safetensors"]);
        project::run(
            download.args(["--quiet", "--revision", REVISION, "--local-dir"]).arg(&folder),
        )?;
        gguf::convert(&folder, &wide)?;
        let mut quantise = Command::new(programs.join("llama-quantize"));
        project::run(
            quantise
                .args([&wide, &partial])
                .arg("Q8_0")
                .stdout(Stdio::null())
                .stderr(Stdio::null()),
        )?;
        fs::remove_file(wide)?;
        fs::rename(partial, &model)?;
    }
    Ok(model)
}

/// A model this small needs to be shown how.
fn examples() -> Conversation {
    let reply =
        |block: Block| Message::Assistant(Reply { parts: vec![block.into()], ..Reply::default() });
    let example = |number: u32| {
        let (id, text) = (format!("call_{number}"), format!("Issue {number} is open."));
        let input = json!({"number": number});
        let call = Call { id: id.clone(), name: "get_issue".into(), input, defect: None };
        let result = ToolResult { call_id: id, text: text.clone(), status: CallStatus::Done };
        [
            Message::User(vec![Content::Text(format!("Get issue {number}."))]),
            reply(Block::Call(call)),
            Message::User(vec![Content::Result(result)]),
            reply(Block::Text(text)),
        ]
    };
    Conversation { messages: [example(3), example(18)].concat(), ..Conversation::default() }
}

async fn calls_a_tool(model: &str, options: ProviderOptions) -> Result<()> {
    let budget = Budget::new(Limits { max_turns: Some(2), ..Limits::default() });
    let (context, mut conversation) = (RunContext { budget, ..RunContext::default() }, examples());
    let earlier = conversation.messages.len();
    let outcome =
        agent(model, options)?.run(&context, &mut conversation, "Get issue 42.".into()).await;
    ensure!(outcome.ending == Ending::Done, "{}", outcome.ending);
    let turns = &conversation.messages[earlier..];
    let asked = |call: &Call| call.input == json!({"number": 42});
    let called = matches!(&turns[1], Message::Assistant(reply) if reply.calls().any(asked));
    ensure!(called && outcome.answer.contains("42"), "{turns:#?}");
    let spent = context.budget.spent();
    ensure!(spent.input_tokens > 200 && spent.output_tokens > 0, "{spent:?}");
    Ok(())
}

async fn overflows(model: &str, options: ProviderOptions) -> Result<()> {
    let (context, task) = (RunContext::default(), "Read this. ".repeat(500));
    let outcome =
        agent(model, options)?.run(&context, &mut Conversation::default(), task.into()).await;
    ensure!(outcome.ending.to_string().contains("the prompt is too long"), "{}", outcome.ending);
    Ok(())
}
