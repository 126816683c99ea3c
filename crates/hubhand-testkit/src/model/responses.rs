//! OpenAI's Responses format, served by OpenAI and by Azure.

use serde_json::{Value, json};

use super::format::{Format, Part, Reply, halves, sse};
use super::request::{Entry, Reading, Request, items, only_fields, require, string, text_of};
use super::script::Stop;

pub(super) static FORMAT: Format = Format {
    name: "responses",
    read,
    events,
    overloaded: || json!({"type": "error", "code": "server_error", "message": "Overloaded"}),
    frame: sse,
    keep_alive: "event: keepalive\ndata: {\"type\": \"keepalive\"}\n\n",
    content_type: "text/event-stream",
    signs_calls: false,
};

const FIELDS: &str = "model input instructions tools tool_choice stream store include reasoning \
    max_output_tokens temperature prompt_cache_key";

fn read(request: &Request) -> Result<Reading, String> {
    let body = &request.body;
    only_fields(body, FIELDS)?;
    require(body["stream"] == true, "this server only streams")?;
    let tools = items(&body["tools"]).iter();
    let tools = tools.map(|tool| (string(&tool["name"]), tool["parameters"].clone())).collect();
    let mut entries = Vec::from_iter(body.get("instructions").map(string).map(Entry::System));
    for item in items(&body["input"]) {
        let field = |name: &str| string(&item[name]);
        match (field("type").as_str(), field("role").as_str()) {
            ("message", "user") => {
                entries.extend(items(&item["content"]).iter().map(
                    |part| match part.get("image_url") {
                        Some(url) => Entry::image_url(url),
                        None => Entry::User(string(&part["text"])),
                    },
                ));
            }
            ("message", "assistant") => entries.push(Entry::Said(text_of(&item["content"]))),
            ("function_call", _) => {
                require(item["arguments"].is_string(), "arguments must be a string")?;
                entries.push(Entry::Call { id: field("call_id"), name: field("name") });
            }
            ("function_call_output", _) => {
                entries
                    .push(Entry::Result { id: field("call_id"), text: text_of(&item["output"]) });
            }
            ("reasoning", _) => entries.push(Entry::Reasoning {
                text: text_of(&item["summary"]),
                signature: field("encrypted_content"),
            }),
            _ => return Err(format!("invalid input item: {item}")),
        }
    }
    Ok(Reading { model: string(&body["model"]), tools, entries })
}

fn events(reply: &Reply) -> Vec<Value> {
    let mut response = json!({
        "id": format!("resp_{}", reply.id), "object": "response", "model": reply.model,
        "status": "in_progress", "output": [],
    });
    let mut events = vec![json!({"type": "response.created", "response": response})];
    let mut output = Vec::new();
    for (index, part) in reply.parts.iter().enumerate() {
        let id = |prefix: &str| format!("{prefix}_{}_{index}", reply.id);
        // The finished item, the field that starts out empty, and the deltas that fill it.
        let (item, field, kind, text) = match part {
            Part::Text(text) => {
                let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
                let item = json!({"type": "message", "id": id("msg"), "status": "completed", "role": "assistant", "content": content});
                (item, ("content", json!([])), "output_text", text)
            }
            Part::Call { id: call_id, name, arguments } => {
                let item = json!({
                    "type": "function_call", "id": id("fc"), "call_id": call_id,
                    "name": name, "arguments": arguments,
                });
                (item, ("arguments", json!("")), "function_call_arguments", arguments)
            }
            Part::Reasoning { text, signature } => {
                let summary =
                    (!text.is_empty()).then(|| json!({"type": "summary_text", "text": text}));
                let item = json!({
                    "type": "reasoning", "id": id("rs"),
                    "summary": summary.as_slice(), "encrypted_content": signature,
                });
                (item, ("summary", json!([])), "reasoning_summary_text", text)
            }
        };
        let mut start = item.clone();
        start[field.0] = field.1;
        events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": start}),
        );
        events.extend(halves(text).iter().filter(|it| !it.is_empty()).map(|delta| {
            json!({
                "type": format!("response.{kind}.delta"), "output_index": index, "item_id": item["id"],
                "content_index": 0, "summary_index": 0, "delta": delta,
            })
        }));
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
        output.push(item);
    }
    let status = if reply.stop == Stop::Finished { "completed" } else { "incomplete" };
    if reply.stop != Stop::Finished {
        let reason = reply.reason(["", "", "max_output_tokens", "content_filter"]);
        response["incomplete_details"] = json!({"reason": reason});
    }
    response["status"] = status.into();
    response["output"] = output.into();
    response["usage"] = json!({
        "input_tokens": reply.tokens.input,
        "input_tokens_details": {"cached_tokens": reply.tokens.cache_read},
        "output_tokens": reply.tokens.output,
        "total_tokens": reply.tokens.input + reply.tokens.output,
    });
    events.push(json!({"type": format!("response.{status}"), "response": response}));
    events
}
