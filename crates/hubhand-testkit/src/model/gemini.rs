//! Gemini's format, served by Google and by Vertex AI.

use serde_json::{Value, json};

use super::format::{Format, Part, Reply, model_in, sse};
use super::request::{Entry, Reading, Request, items, only_fields, require, string, text_of};

pub(super) static FORMAT: Format = Format {
    name: "gemini",
    read,
    events,
    overloaded: || json!({"error": {"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}}),
    frame: sse,
    keep_alive: ": keep-alive\n\n",
    content_type: "text/event-stream",
    signs_calls: true,
};

const FIELDS: &str = "contents tools toolConfig systemInstruction generationConfig safetySettings";

/// What Google documents for a call that another model made.
const UNSIGNED: &str = "skip_thought_signature_validator";

fn read(request: &Request) -> Result<Reading, String> {
    let body = &request.body;
    only_fields(body, FIELDS)?;
    require(
        request.path.ends_with("?alt=sse"),
        "this server only streams, and takes no key in a URL",
    )?;
    let mut tools = Vec::new();
    for tool in items(&body["tools"]) {
        require(!items(&tool["functionDeclarations"]).is_empty(), "a tool must declare something")?;
        for function in items(&tool["functionDeclarations"]) {
            let (name, schema) = (string(&function["name"]), &function["parametersJsonSchema"]);
            let starts_well = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
            require(starts_well, format!("`{name}` must start with a letter or an underscore"))?;
            let text = schema.to_string();
            let plain = !text.contains("\"$ref\"") && !text.contains("\"type\":[");
            require(plain, format!("the schema of `{name}` has a reference or a list of types"))?;
            tools.push((name, schema.clone()));
        }
    }
    let system = body.pointer("/systemInstruction/parts").map(text_of);
    let mut entries = Vec::from_iter(system.map(Entry::System));
    for content in items(&body["contents"]) {
        let parts = items(&content["parts"]);
        require(!parts.is_empty(), "contents.parts must not be empty")?;
        match string(&content["role"]).as_str() {
            "user" => entries.extend(parts.iter().map(user_entry)),
            "model" => read_turn(parts, &mut entries),
            role => return Err(format!("invalid role `{role}`")),
        }
    }
    Ok(Reading { model: model_in(&request.path), tools, entries })
}

/// Older models pair calls and results by name.
fn id_of(call: &Value) -> String {
    string(call.get("id").unwrap_or(&call["name"]))
}

fn user_entry(part: &Value) -> Entry {
    if let Some(result) = part.get("functionResponse") {
        let fields = result["response"].as_object().into_iter().flatten();
        Entry::Result { id: id_of(result), text: fields.map(|(_, value)| string(value)).collect() }
    } else if let Some(image) = part.get("inlineData") {
        Entry::Image { media_type: string(&image["mimeType"]), base64: string(&image["data"]) }
    } else {
        Entry::User(string(&part["text"]))
    }
}

fn read_turn(parts: &[Value], entries: &mut Vec<Entry>) {
    let (thoughts, others): (Vec<_>, Vec<_>) = parts.iter().partition(|it| it["thought"] == true);
    let signature = others.iter().find_map(|part| part["thoughtSignature"].as_str());
    if let Some(signature) = signature.filter(|it| *it != UNSIGNED) {
        let text = thoughts.iter().map(|part| string(&part["text"])).collect();
        entries.push(Entry::Reasoning { text, signature: signature.into() });
    }
    entries.extend(others.iter().map(|part| match part.get("functionCall") {
        Some(call) => Entry::Call { id: id_of(call), name: string(&call["name"]) },
        None => Entry::Said(string(&part["text"])),
    }));
}

fn events(reply: &Reply) -> Vec<Value> {
    let (mut parts, mut pending_signature) = (Vec::new(), None);
    for part in &reply.parts {
        parts.push(match part {
            Part::Text(text) => json!({"text": text}),
            Part::Reasoning { text, signature } => {
                pending_signature = Some(signature);
                json!({"text": text, "thought": true})
            }
            Part::Call { id, name, arguments } => {
                // Calls arrive whole or not at all.
                let Ok(args) = serde_json::from_str::<Value>(arguments) else { continue };
                let mut part = json!({"functionCall": {"id": id, "name": name, "args": args}});
                if let Some(signature) = pending_signature.take() {
                    part["thoughtSignature"] = json!(signature);
                }
                part
            }
        });
    }
    let candidate =
        |parts: &[Value]| json!({"content": {"role": "model", "parts": parts}, "index": 0});
    let mut last = candidate(&[json!({"text": ""})]);
    last["finishReason"] = reply.reason(["STOP", "STOP", "MAX_TOKENS", "SAFETY"]).into();
    let usage = json!({
        "promptTokenCount": reply.tokens.input,
        "cachedContentTokenCount": reply.tokens.cache_read,
        "candidatesTokenCount": reply.tokens.output,
        "totalTokenCount": reply.tokens.input + reply.tokens.output,
    });
    vec![
        json!({"candidates": [candidate(&parts)], "modelVersion": reply.model}),
        json!({"candidates": [last], "usageMetadata": usage, "modelVersion": reply.model}),
    ]
}
