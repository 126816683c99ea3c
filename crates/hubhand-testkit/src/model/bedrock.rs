//! Bedrock's Converse format, in AWS's binary event stream.

use serde_json::{Value, json};

use super::format::{Format, Part, Reply, halves};
use super::request::{Entry, Reading, Request, items, only_fields, require, string, text_of};

pub(super) static FORMAT: Format = Format {
    name: "bedrock",
    read,
    events,
    overloaded: || json!({"serviceUnavailableException": {"message": "Overloaded"}}),
    frame,
    keep_alive: "",
    content_type: "application/vnd.amazon.eventstream",
    signs_calls: false,
};

const FIELDS: &str = "messages system toolConfig inferenceConfig additionalModelRequestFields";

fn read(request: &Request) -> Result<Reading, String> {
    let body = &request.body;
    only_fields(body, FIELDS)?;
    let encoded = request.path.trim_start_matches("/model/").trim_end_matches("/converse-stream");
    require(!encoded.contains(['/', ':']), "the model id must be percent-encoded")?;
    let model = url::form_urlencoded::parse(encoded.as_bytes()).map(|(id, _)| id).collect();
    let points = body.to_string().matches("{\"cachePoint\":").count();
    require(points <= 4, "a maximum of 4 cache points may be provided")?;

    let specs = items(&body["toolConfig"]["tools"]).iter().filter_map(|tool| tool.get("toolSpec"));
    let tools: Vec<_> =
        specs.map(|it| (string(&it["name"]), it["inputSchema"]["json"].clone())).collect();
    require(body.get("toolConfig").is_none() || !tools.is_empty(), "toolConfig needs a tool")?;
    let mut entries = Vec::from_iter(body.get("system").map(text_of).map(Entry::System));
    for (index, message) in items(&body["messages"]).iter().enumerate() {
        let role = ["user", "assistant"][index % 2];
        require(message["role"] == role, "a conversation must alternate between its roles")?;
        for block in items(&message["content"]).iter().filter(|it| it.get("cachePoint").is_none()) {
            entries.push(entry(role, block)?);
        }
    }
    Ok(Reading { model, tools, entries })
}

fn entry(role: &str, block: &Value) -> Result<Entry, String> {
    let (kind, value) = member(block);
    let field = |pointer: &str| value.pointer(pointer).map(string).unwrap_or_default();
    Ok(match (role, kind) {
        ("user", "text") => Entry::User(string(value)),
        ("user", "image") => Entry::Image {
            media_type: format!("image/{}", field("/format")),
            base64: field("/source/bytes"),
        },
        ("user", "toolResult") => {
            Entry::Result { id: field("/toolUseId"), text: text_of(&value["content"]) }
        }
        ("assistant", "text") => Entry::Said(string(value)),
        ("assistant", "toolUse") if value["input"].is_object() => {
            Entry::Call { id: field("/toolUseId"), name: field("/name") }
        }
        ("assistant", "reasoningContent") => Entry::Reasoning {
            text: field("/reasoningText/text"),
            signature: field("/reasoningText/signature") + &field("/redactedContent"),
        },
        _ => return Err(format!("invalid block in a message of role `{role}`: {block}")),
    })
}

/// The one field of a union.
fn member(union: &Value) -> (&str, &Value) {
    let field = union.as_object().and_then(|fields| fields.iter().next());
    field.map_or(("", &Value::Null), |(name, value)| (name, value))
}

fn events(reply: &Reply) -> Vec<Value> {
    let mut events = vec![json!({"messageStart": {"role": "assistant"}})];
    for (index, part) in reply.parts.iter().enumerate() {
        let deltas = match part {
            Part::Text(text) => halves(text).map(|it| json!({"text": it})).to_vec(),
            Part::Call { id, name, arguments } => {
                let start = json!({"toolUse": {"toolUseId": id, "name": name}});
                events.push(
                    json!({"contentBlockStart": {"contentBlockIndex": index, "start": start}}),
                );
                halves(arguments).map(|it| json!({"toolUse": {"input": it}})).to_vec()
            }
            Part::Reasoning { text, signature } if text.is_empty() => {
                vec![json!({"reasoningContent": {"redactedContent": signature}})]
            }
            Part::Reasoning { text, signature } => vec![
                json!({"reasoningContent": {"text": text}}),
                json!({"reasoningContent": {"signature": signature}}),
            ],
        };
        for delta in deltas {
            events.push(json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}));
        }
        events.push(json!({"contentBlockStop": {"contentBlockIndex": index}}));
    }
    let reason = reply.reason(["end_turn", "tool_use", "max_tokens", "content_filtered"]);
    events.push(json!({"messageStop": {"stopReason": reason}}));
    events.push(json!({"metadata": {"metrics": {"latencyMs": 1}, "usage": {
        "inputTokens": reply.uncached_tokens(),
        "cacheReadInputTokens": reply.tokens.cache_read,
        "cacheWriteInputTokens": reply.tokens.cache_write,
        "outputTokens": reply.tokens.output,
        "totalTokens": reply.tokens.input + reply.tokens.output,
    }}}));
    events
}

/// Two lengths and their checksum, string headers, the payload, and a checksum of it all.
fn frame(event: &Value) -> Vec<u8> {
    const STRING: u8 = 7;
    let (name, payload) = member(event);
    let kind = if name.ends_with("Exception") { "exception" } else { "event" };
    let mut headers = Vec::new();
    for (header, value) in [(":message-type", kind), (&format!(":{kind}-type"), name)] {
        headers.push(header.len() as u8);
        headers.extend(header.bytes().chain([STRING]).chain((value.len() as u16).to_be_bytes()));
        headers.extend(value.bytes());
    }
    let payload = payload.to_string();
    let lengths = [headers.len() + payload.len() + 16, headers.len()];
    let mut bytes: Vec<u8> = lengths.iter().flat_map(|it| (*it as u32).to_be_bytes()).collect();
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    bytes.extend(headers.into_iter().chain(payload.bytes()));
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    bytes
}
