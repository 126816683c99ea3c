//! OpenAI's Chat Completions format, served by OpenRouter and by compatible servers.
//!
//! Reasoning travels as `reasoning_content`, with its signature in the first call's
//! `extra_content`, so one turn covers the habits of DeepSeek and of Gemini.

use serde_json::{Value, json};

use super::format::{Format, Part, Reply, halves, sse};
use super::request::{Entry, Reading, Request, items, only_fields, require, string, text_of};

pub(super) static FORMAT: Format = Format {
    name: "chat",
    read,
    events,
    overloaded: || json!({"error": {"code": 503, "type": "server_error", "message": "Overloaded"}}),
    frame: sse,
    keep_alive: ": keep-alive\n\n",
    content_type: "text/event-stream",
    signs_calls: true,
};

const FIELDS: &str = "model messages tools tool_choice stream stream_options max_tokens \
    max_completion_tokens temperature reasoning_effort reasoning cache_control";

fn read(request: &Request) -> Result<Reading, String> {
    let body = &request.body;
    only_fields(body, FIELDS)?;
    require(body["stream"] == true, "this server only streams")?;
    require(body["tools"] != json!([]), "tools: an empty array is too short")?;
    let functions = items(&body["tools"]).iter().map(|tool| &tool["function"]);
    let tools = functions.map(|it| (string(&it["name"]), it["parameters"].clone())).collect();
    let mut entries = Vec::new();
    for message in items(&body["messages"]) {
        let content = &message["content"];
        match string(&message["role"]).as_str() {
            "system" => entries.push(Entry::System(text_of(content))),
            "user" if content.is_string() => entries.push(Entry::User(text_of(content))),
            "user" => {
                entries.extend(items(content).iter().map(|part| match part.get("image_url") {
                    Some(image) => Entry::image_url(&image["url"]),
                    None => Entry::User(string(&part["text"])),
                }))
            }
            "tool" => {
                let id = string(&message["tool_call_id"]);
                entries.push(Entry::Result { id, text: text_of(content) });
            }
            "assistant" => read_turn(message, &mut entries)?,
            role => return Err(format!("invalid role `{role}`")),
        }
    }
    Ok(Reading { model: string(&body["model"]), tools, entries })
}

fn read_turn(message: &Value, entries: &mut Vec<Entry>) -> Result<(), String> {
    let calls = items(&message["tool_calls"]);
    if let Some(signature) = message.pointer("/tool_calls/0/extra_content/google/thought_signature")
    {
        let text = string(&message["reasoning_content"]);
        entries.push(Entry::Reasoning { text, signature: string(signature) });
    }
    if calls.is_empty() || !message["content"].is_null() {
        entries.push(Entry::Said(text_of(&message["content"])));
    }
    for call in calls {
        let arguments = serde_json::from_str::<Value>(&string(&call["function"]["arguments"]));
        require(
            arguments.is_ok_and(|it| it.is_object()),
            "arguments must be a JSON object, as text",
        )?;
        entries
            .push(Entry::Call { id: string(&call["id"]), name: string(&call["function"]["name"]) });
    }
    Ok(())
}

fn events(reply: &Reply) -> Vec<Value> {
    let chunk = |choices: Value| {
        let id = format!("chatcmpl-{}", reply.id);
        json!({"id": id, "object": "chat.completion.chunk", "model": reply.model, "choices": choices})
    };
    let delta = |delta: Value| chunk(json!([{"index": 0, "delta": delta, "finish_reason": null}]));
    let mut events = vec![delta(json!({"role": "assistant"}))];
    let (mut index, mut pending_signature) = (0, None);
    for part in &reply.parts {
        match part {
            Part::Text(text) => events.extend(halves(text).map(|it| delta(json!({"content": it})))),
            Part::Reasoning { text, signature } => {
                events.push(delta(json!({"reasoning_content": text})));
                pending_signature = Some(signature);
            }
            Part::Call { id, name, arguments } => {
                let function = json!({"name": name, "arguments": ""});
                let mut start =
                    json!({"index": index, "id": id, "type": "function", "function": function});
                if let Some(signature) = pending_signature.take() {
                    start["extra_content"] = json!({"google": {"thought_signature": signature}});
                }
                let rest = halves(arguments)
                    .map(|it| json!({"index": index, "function": {"arguments": it}}));
                let fragments = [start].into_iter().chain(rest);
                events.extend(fragments.map(|call| delta(json!({"tool_calls": [call]}))));
                index += 1;
            }
        }
    }
    let reason = reply.reason(["stop", "tool_calls", "length", "content_filter"]);
    events.push(chunk(json!([{"index": 0, "delta": {}, "finish_reason": reason}])));
    let mut last = chunk(json!([]));
    last["usage"] = json!({
        "prompt_tokens": reply.tokens.input,
        "completion_tokens": reply.tokens.output,
        "total_tokens": reply.tokens.input + reply.tokens.output,
        "prompt_tokens_details": {"cached_tokens": reply.tokens.cache_read},
    });
    events.extend([last, json!("[DONE]")]);
    events
}
