//! Bedrock's Converse stream, over our own connection.
//!
//! Through the AWS SDK, rig loses the headers of an error, and places no cache point in a history
//! that holds reasoning, so that a long run would pay in full for every turn.

use std::sync::Arc;

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_eventstream::smithy::parse_response_headers;
use bytes::BytesMut;
use futures::{StreamExt, TryStreamExt, stream};
use reqwest::header::HeaderMap;
use rig_bedrock::completion::{Converse, ConverseFrame, ConverseRequest, Family};
use rig_core::completion::CompletionRequest;
use rig_core::driver::{Exchange, Opened, Opening, Transport};
use rig_core::streaming::CompletionStream;
use rig_core::{Model, ProviderError};
use serde_json::{Value, json};

use super::{Attempt, carry};
use crate::failure::Failure;
use crate::http::Connection;

pub(super) fn open(
    attempt: &Attempt<'_>,
    request: CompletionRequest,
) -> Result<CompletionStream, ProviderError> {
    let model = &attempt.connection.endpoint.model;
    let caches =
        attempt.tuning.cache_marks && matches!(Family::of(model), Family::Claude | Family::Nova);
    let transport = BinaryStream { connection: attempt.connection.clone(), caches };
    Model::new(Converse::new(model), transport).stream(request)
}

#[derive(Clone)]
struct BinaryStream {
    connection: Arc<Connection>,
    caches: bool,
}

impl Transport<Converse> for BinaryStream {
    fn send(&self, payload: ConverseRequest, _: Exchange) -> Opening<ConverseFrame> {
        let (connection, mut body) = (self.connection.clone(), json!(payload.body));
        if self.caches {
            add_cache_points(&mut body);
        }
        Opening::new(async move {
            let response =
                match connection.post(HeaderMap::new(), body.to_string().into_bytes()).await {
                    Ok(response) => response,
                    Err(failure) => return Ok(Opened::failed(carry(failure))),
                };
            let (mut buffer, mut decoder) = (BytesMut::new(), MessageFrameDecoder::new());
            let frames = response.bytes_stream().map_err(carry).map_ok(move |chunk| {
                buffer.extend_from_slice(&chunk);
                let mut frames = Vec::new();
                while let Some(frame) = next_frame(&mut decoder, &mut buffer).transpose() {
                    let broken = frame.is_err();
                    frames.push(frame);
                    if broken {
                        break;
                    }
                }
                stream::iter(frames)
            });
            Ok(Opened::new(frames.try_flatten().boxed()))
        })
    }
}

/// One after the system prompt, which covers the tools, and one at the end of the last message.
/// That is always the user's, so neither follows a reasoning block, where Bedrock allows none.
fn add_cache_points(body: &mut Value) {
    let last = body["messages"].as_array().map_or(0, |messages| messages.len().saturating_sub(1));
    for place in ["/system", &format!("/messages/{last}/content")] {
        if let Some(Value::Array(blocks)) = body.pointer_mut(place) {
            blocks.push(json!({"cachePoint": {"type": "default"}}));
        }
    }
}

fn next_frame(
    decoder: &mut MessageFrameDecoder,
    buffer: &mut BytesMut,
) -> Result<Option<ConverseFrame>, ProviderError> {
    let broken = |error: &dyn std::error::Error| {
        carry(Failure::Passing(format!("the event stream is damaged: {error}"), None))
    };
    let DecodedFrame::Complete(message) = decoder.decode_frame(buffer).map_err(|it| broken(&it))?
    else {
        return Ok(None);
    };
    let headers = parse_response_headers(&message).map_err(|it| broken(&it))?;
    let payload: Value = serde_json::from_slice(message.payload()).map_err(|it| broken(&it))?;
    Ok(Some(ConverseFrame::Event(json!({headers.smithy_type.as_str(): payload}))))
}
