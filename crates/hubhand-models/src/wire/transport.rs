//! Carrying rig's request to our endpoint, and the server-sent events back.

use std::sync::{Arc, OnceLock};

use futures::{StreamExt, TryStreamExt, stream};
use hubhand_agent::Usage;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use rig_core::driver::{Exchange, Opened, Opening, Transport};
use rig_core::http_client::framing::SseFramer;
use rig_core::wire::{Body, Encoded, Wire, WireFrame};
use serde_json::Value;

use super::carry;
use super::repair::CallNumbering;
use crate::endpoint::Format;
use crate::failure::Failure;
use crate::http::Connection;

#[derive(Clone)]
pub(super) struct EventStream {
    pub connection: Arc<Connection>,
    /// Claude counts the prompt in its first event, which rig forgets if the stream then fails.
    pub early_usage: Arc<OnceLock<Usage>>,
}

impl<W: Wire<Payload = Encoded, Frame = WireFrame>> Transport<W> for EventStream {
    fn send(&self, payload: Encoded, _: Exchange) -> Opening<WireFrame> {
        self.clone().open(payload)
    }
}

impl EventStream {
    fn open(self, payload: Encoded) -> Opening<WireFrame> {
        Opening::new(async move {
            Ok(self.exchange(payload).await.unwrap_or_else(|it| Opened::failed(carry(it))))
        })
    }

    async fn exchange(self, payload: Encoded) -> Result<Opened<WireFrame>, Failure> {
        let (parts, Body::Bytes(body)) = payload.request.into_parts() else {
            return Err(Failure::Unusable("the request is not JSON".into()));
        };
        let format = self.connection.endpoint.format;
        let wanted =
            parts.headers.iter().filter(|(name, _)| name.as_str().starts_with("anthropic-"));
        let (headers, body) = match format {
            #[cfg(feature = "vertex")]
            Format::VertexMessages => (HeaderMap::new(), for_vertex(&body)),
            #[cfg(feature = "vertex")]
            Format::Gemini
                if matches!(self.connection.endpoint.auth, crate::auth::Auth::Google(_)) =>
            {
                (HeaderMap::new(), without_call_ids(&body))
            }
            _ => (
                wanted.map(|(name, value)| (name.clone(), value.clone())).collect::<HeaderMap>(),
                body,
            ),
        };
        let response = self.connection.post(headers, body).await?;

        let kind = response
            .headers()
            .get(CONTENT_TYPE)
            .and_then(|it| it.to_str().ok())
            .unwrap_or_default();
        if kind.contains("html") {
            return Err(Failure::NotFound("the server sent a web page".into()));
        }
        // Some compatible servers answer whole when there are tools, whatever was asked.
        if kind.starts_with("application/json") {
            let whole = WireFrame::Text(response.text().await?);
            return Ok(Opened::new(stream::iter([Ok(whole)])));
        }
        let (mut framer, mut numbering) = (SseFramer::new(), CallNumbering::default());
        let mut first = true;
        let frames = response.bytes_stream().map_err(carry).map_ok(move |chunk| {
            let events = framer.push(&chunk).filter(|event| !event.data.trim().is_empty());
            let frames = events.map(|event| {
                if std::mem::take(&mut first) {
                    self.note_usage(&event.data);
                }
                let data =
                    if format == Format::Chat { numbering.apply(event.data) } else { event.data };
                Ok(WireFrame::Text(data))
            });
            stream::iter(frames.collect::<Vec<_>>())
        });
        Ok(Opened::new(frames.try_flatten().boxed()))
    }

    fn note_usage(&self, first_event: &str) {
        if !first_event.contains("\"message_start\"") {
            return;
        }
        let event: Value = serde_json::from_str(first_event).unwrap_or_default();
        let count = |name: &str| event["message"]["usage"][name].as_u64().unwrap_or(0);
        let (read, written) =
            (count("cache_read_input_tokens"), count("cache_creation_input_tokens"));
        self.early_usage.get_or_init(|| Usage {
            input_tokens: count("input_tokens").saturating_add(read).saturating_add(written),
            cache_read_tokens: read,
            cache_write_tokens: written,
            output_tokens: count("output_tokens"),
            cost_usd: None,
        });
    }
}

/// Vertex takes the model from the URL and the version from the body. It gets no beta features.
#[cfg(feature = "vertex")]
fn for_vertex(body: &[u8]) -> Vec<u8> {
    let mut body: serde_json::Map<_, _> = serde_json::from_slice(body).unwrap_or_default();
    body.shift_remove("model");
    body.insert("anthropic_version".into(), "vertex-2023-10-16".into());
    if let Some(Value::Object(thinking)) = body.get_mut("thinking") {
        thinking.shift_remove("block_binding");
    }
    Value::Object(body).to_string().into_bytes()
}

/// Vertex AI refuses the ids that Google's own API takes on calls and results, and pairs them by order.
#[cfg(feature = "vertex")]
fn without_call_ids(body: &[u8]) -> Vec<u8> {
    let mut body: Value = serde_json::from_slice(body).unwrap_or_default();
    let contents = body["contents"].as_array_mut().into_iter().flatten();
    for part in contents.filter_map(|content| content["parts"].as_array_mut()).flatten() {
        for kind in ["functionCall", "functionResponse"] {
            part.get_mut(kind).and_then(Value::as_object_mut).map(|it| it.shift_remove("id"));
        }
    }
    body.to_string().into_bytes()
}
