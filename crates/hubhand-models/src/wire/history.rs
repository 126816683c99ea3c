//! Our conversation to rig's and back, with opaque data returned only to the model that issued it.

use hubhand_agent::{
    Block, Call, CallStatus, Completion, Content, Defect, Message, Part, Reply, Stop, Usage,
};
use reqwest::header::HeaderMap;
use rig_core::ProviderError;
use rig_core::completion::{CompletionRequest, CompletionResponse, FinishReason, ToolDefinition};
use rig_core::message::{self as rig, AssistantContent, MimeType, ToolName, UserContent};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Attempt;
use crate::endpoint::Format;
use crate::failure::Failure;
use crate::tools::{Offer, wire_name};

/// Wraps an item that means nothing to us or to rig, but that the provider wants back.
const UNREAD: &str = "unread_item";

pub(super) fn request(attempt: &Attempt<'_>) -> Result<CompletionRequest, ProviderError> {
    let hubhand_agent::Request { system, messages, .. } = attempt.request;
    let mut history = Vec::with_capacity(messages.len() + 1);
    history.extend((!system.trim().is_empty()).then(|| rig::Message::system(system)));
    let mut last_reply = &Reply::default();
    for message in messages {
        history.push(match message {
            Message::User(contents) => {
                let content = contents.iter().map(|it| user_content(it, last_reply, attempt));
                let mut content = content.collect::<Result<_, _>>()?;
                if attempt.connection.endpoint.format == Format::Chat {
                    fold_into_last_result(&mut content);
                }
                rig::Message::User { content }
            }
            Message::Assistant(reply) => {
                last_reply = reply;
                assistant_message(reply, attempt.tuning.replay && reply.issuer == attempt.id)?
            }
        });
    }
    let mut request = CompletionRequest::from(history).accept_unknown_finish_reasons(true);
    for tool in &attempt.offer.tools {
        request.tools.push(ToolDefinition {
            name: tool_name(&tool.name)?,
            description: tool.spec.description.clone(),
            parameters: tool.schema.clone(),
        });
    }
    Ok(request)
}

fn user_content(
    content: &Content,
    reply: &Reply,
    attempt: &Attempt<'_>,
) -> Result<UserContent, ProviderError> {
    Ok(match content {
        Content::Text(text) | Content::Note(text) => UserContent::text(text),
        Content::Image(_) if !attempt.tuning.images => {
            UserContent::text("(an image that you cannot see)")
        }
        Content::Image(image) => UserContent::Image(rig::Image {
            data: rig::DocumentSourceKind::base64(&image.base64),
            media_type: rig::ImageMediaType::from_mime_type(&image.media_type),
            ..rig::Image::default()
        }),
        Content::Result(result) => {
            let call = reply.calls().find(|call| call.id == result.call_id);
            UserContent::ToolResult(rig::ToolResult {
                call: rig::CallId::from_wire(&result.call_id),
                name: tool_name(call.map_or("", |call| &call.name))?,
                content: vec![rig::ToolResultContent::Text(rig::Text::new(&result.text))],
                is_error: result.status != CallStatus::Done,
            })
        }
    })
}

/// Mistral's API and chat templates refuse a user's message straight after a tool's.
fn fold_into_last_result(content: &mut Vec<UserContent>) {
    content.dedup_by(|next, previous| match (previous, next) {
        (UserContent::ToolResult(result), UserContent::Text(text)) => {
            let remark = format!("\n{}", text.text);
            result.content.push(rig::ToolResultContent::Text(rig::Text::new(remark)));
            true
        }
        _ => false,
    });
}

/// Of a turn that is not the model's `own`, only the words and calls are sent.
fn assistant_message(reply: &Reply, own: bool) -> Result<rig::Message, ProviderError> {
    let origin = own.then(|| rig::Origin::deserialize(&reply.opaque).ok()).flatten();
    let mut content = Vec::with_capacity(reply.parts.len());
    for Part { block, opaque } in &reply.parts {
        let opaque = Some(opaque).filter(|it| origin.is_some() && !it.is_null());
        let block = match (block, opaque) {
            (Block::Reasoning(_), None) => continue,
            (Block::Reasoning(_), Some(opaque)) if opaque.get(UNREAD).is_some() => {
                AssistantContent::Opaque(rig::Opaque { item: opaque[UNREAD].clone(), replay: true })
            }
            (Block::Reasoning(text), Some(_)) => {
                AssistantContent::Reasoning(rig::Reasoning::new(text))
            }
            // Gemini alone puts a signature on empty text, and the others refuse blank blocks.
            (Block::Text(text), _)
                if text.trim().is_empty()
                    && opaque.is_none_or(|it| it.get("thoughtSignature").is_none()) =>
            {
                continue;
            }
            (Block::Text(text), _) => AssistantContent::text(text),
            (Block::Call(call), _) => {
                let function = rig::ToolFunction::new(tool_name(&call.name)?, call.input.clone());
                AssistantContent::ToolCall(rig::ToolCall::from_wire(&call.id, function))
            }
        };
        content.push(match opaque {
            Some(item) => block.with_native(item.clone()),
            None => block,
        });
    }
    Ok(rig::Message::Assistant(rig::AssistantMessage::new(content).with_origin(origin)))
}

fn tool_name(name: &str) -> Result<ToolName, ProviderError> {
    ToolName::new(wire_name(name)).map_err(ProviderError::request)
}

/// `None` when the provider counted nothing. The cost is filled in only where it stated one.
pub(super) fn usage(response: &CompletionResponse) -> Option<Usage> {
    let (counted, stated) = (&response.usage, &response.raw["usage"]);
    // With a key of the user's own behind OpenRouter, `cost` is only OpenRouter's fee.
    let upstream = stated["cost_details"]["upstream_inference_cost"].as_f64();
    let upstream = upstream.filter(|_| stated["is_byok"] == true).unwrap_or(0.0);
    let cache_read_tokens = counted.cached_input_tokens.unwrap_or(0);
    let cache_write_tokens = counted.cache_creation_input_tokens.unwrap_or(0);
    let cached = cache_read_tokens.saturating_add(cache_write_tokens);
    let input = counted.input_tokens?;
    let usage = Usage {
        // A count below the cached part of it can only be one that leaves that part out.
        input_tokens: if input < cached { input.saturating_add(cached) } else { input },
        cache_read_tokens,
        cache_write_tokens,
        output_tokens: counted.output_tokens.unwrap_or(0),
        cost_usd: stated["cost"].as_f64().map(|cost| cost + upstream).filter(|cost| *cost >= 0.0),
    };
    (usage.input_tokens > 0).then_some(usage)
}

pub(super) fn completion(
    response: CompletionResponse,
    issuer: &str,
    offer: &Offer<'_>,
    usage: Option<Usage>,
) -> Result<Completion, Failure> {
    let stop = stop(&response)?;
    let origin = rig::Origin { response_id: None, response_model: None, ..response.origin };
    let mut reply = Reply { parts: Vec::new(), issuer: issuer.into(), opaque: json!(origin) };
    for content in response.choice {
        let native = content.native_item().filter(|item| !is_plain(item));
        let mut opaque = native.cloned().unwrap_or_default();
        let block = match content {
            AssistantContent::Text(text) => Block::Text(text.text),
            AssistantContent::Reasoning(reasoning) => Block::Reasoning(reasoning.text),
            AssistantContent::Opaque(rig::Opaque { item, replay: true }) => {
                opaque = json!({UNREAD: item});
                Block::Reasoning(String::new())
            }
            AssistantContent::ToolCall(rig::ToolCall { id, function, .. }) => {
                let mut id = id.wire().into_owned();
                while reply.calls().any(|call| call.id == id) {
                    id.push('_');
                }
                let name = offer.own_name(&function.name);
                // rig closes the brackets of broken arguments, and nothing may run on a guess.
                let (input, defect) = match function.invalid_arguments {
                    None => (function.arguments.into(), None),
                    Some(_) => (json!({}), Some(Defect::Malformed)),
                };
                if defect.is_some() || wire_name(&name) != *function.name {
                    opaque = Value::Null;
                }
                Block::Call(Call { id, name, input, defect })
            }
            _ => continue,
        };
        reply.parts.push(Part { block, opaque });
    }
    Ok(Completion { reply, stop, prompt_tokens: usage.map(|usage| usage.input_tokens) })
}

/// Whether a Claude block holds only what we keep of it anyway. rig would hash and copy it on every later turn.
fn is_plain(item: &Value) -> bool {
    let kept: &[&str] = match item["type"].as_str() {
        Some("text") => &["type", "text"],
        Some("tool_use") => &["type", "id", "name", "input"],
        _ => return false,
    };
    item.as_object()
        .into_iter()
        .flatten()
        .all(|(name, value)| kept.contains(&name.as_str()) || value.is_null())
}

fn stop(response: &CompletionResponse) -> Result<Stop, Failure> {
    let filtered = |why: &str| Stop::Refused(response.error.as_deref().unwrap_or(why).into());
    // OpenAI sends a refusal as a kind of text, under an ordinary finish reason.
    let output = response.raw["output"].as_array().into_iter().flatten();
    let mut texts =
        output.map(|item| &item["content"][0]).chain([&response.raw["choices"][0]["message"]]);
    if let Some(refusal) =
        texts.find_map(|it| it["refusal"].as_str().filter(|text| !text.is_empty()))
    {
        return Ok(Stop::Refused(refusal.into()));
    }
    let other = match response.finish_reason() {
        Some(FinishReason::Length) => return Ok(Stop::Length),
        Some(FinishReason::ContentFilter) => {
            return Ok(filtered("the provider's content filter stopped the reply"));
        }
        Some(FinishReason::Other(reason)) => reason.to_lowercase(),
        _ => String::new(),
    };
    let is = |words: &[&str]| words.iter().any(|word| other.contains(word));
    if is(&["malformed", "unexpected_tool_call", "too_many_tool_calls"]) {
        Ok(Stop::Malformed)
    } else if is(&["recitation", "language", "safety"]) {
        Ok(filtered(&format!("the provider stopped the reply for {other}")))
    } else if let Some(error) = &response.error {
        Err(Failure::from_reply(None, &HeaderMap::new(), error))
    } else if is(&["error", "abort", "other", "insufficient", "cancel", "fail"]) {
        Err(Failure::Passing(format!("the provider ended the reply with `{other}`"), None))
    } else {
        Ok(Stop::Finished)
    }
}
