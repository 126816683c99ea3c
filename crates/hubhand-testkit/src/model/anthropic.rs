//! Anthropic's Messages format, served by Anthropic and by Vertex AI.

use serde_json::{Value, json};

use super::format::{Format, Part, Reply, halves, model_in, sse};
use super::request::{Entry, Reading, Request, items, only_fields, require, string, text_of};

pub(super) static FORMAT: Format = Format {
    name: "anthropic",
    read,
    events,
    overloaded: || json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    frame: sse,
    keep_alive: "event: ping\ndata: {\"type\": \"ping\"}\n\n",
    content_type: "text/event-stream",
    signs_calls: false,
};

const FIELDS: &str = "messages max_tokens system tools tool_choice stream thinking output_config \
    cache_control temperature top_p top_k stop_sequences metadata";

fn read(request: &Request) -> Result<Reading, String> {
    let body = &request.body;
    let model = if request.path.contains(":streamRawPredict") {
        only_fields(body, &format!("{FIELDS} anthropic_version"))?;
        require(body["anthropic_version"] == "vertex-2023-10-16", "anthropic_version: required")?;
        model_in(&request.path)
    } else {
        only_fields(body, &format!("{FIELDS} model"))?;
        require(request.headers.contains_key("anthropic-version"), "anthropic-version: required")?;
        string(&body["model"])
    };
    require(body["stream"] == true, "this server only streams")?;
    let max_tokens = body["max_tokens"].as_u64().ok_or("max_tokens: field required")?;
    let budget = body["thinking"]["budget_tokens"].as_u64().unwrap_or(0);
    require(budget < max_tokens, "max_tokens must be greater than thinking.budget_tokens")?;

    let blocks = items(&body["messages"]).iter().flat_map(|message| items(&message["content"]));
    let marked = items(&body["tools"]).iter().chain(items(&body["system"])).chain(blocks);
    let marks = marked.chain([body]).filter(|it| it.get("cache_control").is_some()).count();
    require(marks <= 4, "a maximum of 4 blocks with cache_control may be provided")?;

    let tools = items(&body["tools"]).iter();
    let tools = tools.map(|tool| (string(&tool["name"]), tool["input_schema"].clone())).collect();
    let mut entries = Vec::from_iter(body.get("system").map(text_of).map(Entry::System));
    for message in items(&body["messages"]) {
        let content = &message["content"];
        let shorthand = content.as_str().map(|text| json!([{"type": "text", "text": text}]));
        let blocks = items(shorthand.as_ref().unwrap_or(content));
        require(!blocks.is_empty(), "all messages must have non-empty content")?;
        for block in blocks {
            entries.push(entry(&string(&message["role"]), block)?);
        }
    }
    Ok(Reading { model, tools, entries })
}

fn entry(role: &str, block: &Value) -> Result<Entry, String> {
    let field = |name: &str| string(&block[name]);
    Ok(match (role, field("type").as_str()) {
        ("user", "text") => Entry::User(field("text")),
        ("user", "image") => Entry::Image {
            media_type: string(&block["source"]["media_type"]),
            base64: string(&block["source"]["data"]),
        },
        ("user", "tool_result") => {
            let blank = items(&block["content"]).iter().any(|part| part["text"] == "");
            require(!blank, "text content blocks must be non-empty")?;
            Entry::Result { id: field("tool_use_id"), text: text_of(&block["content"]) }
        }
        ("assistant", "text") => Entry::Said(field("text")),
        ("assistant", "tool_use") if block["input"].is_object() => {
            Entry::Call { id: field("id"), name: field("name") }
        }
        ("assistant", "thinking") => {
            Entry::Reasoning { text: field("thinking"), signature: field("signature") }
        }
        ("assistant", "redacted_thinking") => {
            Entry::Reasoning { text: String::new(), signature: field("data") }
        }
        _ => return Err(format!("invalid block in a message of role `{role}`: {block}")),
    })
}

fn events(reply: &Reply) -> Vec<Value> {
    let usage = json!({
        "input_tokens": reply.uncached_tokens(),
        "cache_read_input_tokens": reply.tokens.cache_read,
        "cache_creation_input_tokens": reply.tokens.cache_write,
        "output_tokens": 1,
    });
    let mut events = vec![json!({"type": "message_start", "message": {
        "id": format!("msg_{}", reply.id), "type": "message", "role": "assistant",
        "model": reply.model, "content": [], "stop_reason": null, "usage": usage,
    }})];
    for (index, part) in reply.parts.iter().enumerate() {
        let (start, deltas) = match part {
            Part::Text(text) => (
                json!({"type": "text", "text": ""}),
                halves(text).map(|it| json!({"type": "text_delta", "text": it})).to_vec(),
            ),
            Part::Call { id, name, arguments } => (
                json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                halves(arguments)
                    .map(|it| json!({"type": "input_json_delta", "partial_json": it}))
                    .to_vec(),
            ),
            Part::Reasoning { text, signature } if text.is_empty() => {
                (json!({"type": "redacted_thinking", "data": signature}), Vec::new())
            }
            Part::Reasoning { text, signature } => (
                json!({"type": "thinking", "thinking": "", "signature": ""}),
                vec![
                    json!({"type": "thinking_delta", "thinking": text}),
                    json!({"type": "signature_delta", "signature": signature}),
                ],
            ),
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        for delta in deltas {
            events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = reply.reason(["end_turn", "tool_use", "max_tokens", "refusal"]);
    events.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": reason, "stop_sequence": null},
        "usage": {"output_tokens": reply.tokens.output},
    }));
    events.push(json!({"type": "message_stop"}));
    events
}
