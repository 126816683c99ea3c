//! Answering one HTTP request: check it as a provider would, then play the next step.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::KEY;
use super::format::Format;
use super::request::{Entry, Reading, Request, require};
use super::script::{Action, Step, StreamFault};

#[derive(Clone, Default)]
pub(super) struct Stage(Arc<Mutex<Log>>);

#[derive(Default)]
pub(super) struct Log {
    pub script: VecDeque<Step>,
    pub requests: Vec<Request>,
    pub refusals: Vec<String>,
    pub connections: usize,
    pub forgets_bodies: bool,
    /// The model and outline of each turn that held reasoning.
    signed: Vec<(String, Vec<Entry>)>,
}

impl Stage {
    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) async fn answer(
    State(stage): State<Stage>,
    uri: Uri,
    headers: HeaderMap,
    bytes: Bytes,
) -> Response {
    if uri.path() == "/token" {
        let token = json!({
            "access_token": KEY, "token_type": "Bearer", "expires_in": 3600,
            "issued_token_type": "urn:ietf:params:oauth:token-type:access_token",
        });
        return Json(token).into_response();
    }
    let headers = headers.iter().map(|(name, value)| {
        (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
    });
    let mut request = Request {
        path: uri.to_string(),
        headers: headers.collect(),
        body: serde_json::from_slice(&bytes).unwrap_or_default(),
        ..Request::default()
    };
    let admitted = stage.log().admit(&mut request);
    let (id, format, mut step) = match admitted {
        Ok(admitted) => admitted,
        Err((status, message)) => {
            stage.log().refusals.push(message.clone());
            let error = json!({"type": "invalid_request_error", "message": message});
            return (status, Json(json!({"type": "error", "error": error}))).into_response();
        }
    };
    loop {
        if !step.delay.is_zero() {
            tokio::time::sleep(step.delay).await;
        }
        match step.action {
            Action::Compute(decide) => step = decide(&request),
            Action::Hang => return std::future::pending().await,
            Action::Events(events) => return stream_events(format, events, None),
            Action::Http { status, headers, body } => {
                let status = StatusCode::from_u16(status).expect("a scripted status is valid");
                return (status, AppendHeaders(headers), Json(body)).into_response();
            }
            Action::Reply(turn) => {
                let reply = format.reply(id, &request, &turn, bytes.len());
                let outline = reply.outline();
                if outline.iter().any(|entry| matches!(entry, Entry::Reasoning { .. })) {
                    stage.log().signed.push((request.model, outline));
                }
                return stream_events(format, (format.events)(&reply), turn.fault);
            }
        }
    }
}

impl Log {
    fn admit(
        &mut self,
        request: &mut Request,
    ) -> Result<(usize, &'static Format, Step), (StatusCode, String)> {
        let format = Format::of(&request.path).ok_or_else(|| {
            (StatusCode::NOT_FOUND, format!("no such endpoint: {}", request.path))
        })?;
        if !has_key(request) {
            return Err((StatusCode::UNAUTHORIZED, "invalid API key".into()));
        }
        let invalid = |message: String| (StatusCode::BAD_REQUEST, message);
        let reading = (format.read)(request).map_err(invalid)?;
        reading.check().and_then(|()| self.check_reasoning(format, &reading)).map_err(invalid)?;
        reading.describe(request);
        let body = std::mem::take(&mut request.body);
        let kept = if self.forgets_bodies { Value::Null } else { body.clone() };
        self.requests.push(Request { body: kept, ..request.clone() });
        request.body = body;
        let step = match self.script.front() {
            Some(step) if step.repeats => Some(step.clone()),
            _ => self.script.pop_front(),
        };
        let step = step.ok_or_else(|| {
            let (results, text) = (&request.last_results, &request.last_message);
            invalid(format!("the script has no step left for: {results:?} {text:?}"))
        })?;
        Ok((self.requests.len(), format, step))
    }

    /// Reasoning must bear this format's signature, and come back whole and in its place.
    fn check_reasoning(&self, format: &Format, reading: &Reading) -> Result<(), String> {
        for turn in reading.turns().filter(|turn| turn[0].is_from_model()) {
            let outline: Vec<_> = turn.iter().filter(|it| !matches!(it, Entry::Said(_))).collect();
            for entry in &outline {
                if let Entry::Reasoning { text, signature } = entry {
                    require(
                        *signature == format.sign(text),
                        "invalid signature in thinking block",
                    )?;
                }
            }
            let call = outline.iter().find(|entry| matches!(entry, Entry::Call { .. }));
            let issued = self.signed.iter().find(|(model, issued)| {
                *model == reading.model && call.is_some_and(|call| issued.contains(call))
            });
            let intact = issued.is_none_or(|(_, issued)| issued.iter().eq(outline));
            require(intact, "thinking blocks must remain as they were in the original response")?;
        }
        Ok(())
    }
}

/// Each provider takes its key in its own header.
fn has_key(request: &Request) -> bool {
    let header = |name: &str| request.headers.get(name).map_or("", String::as_str);
    let bearer = header("authorization").strip_prefix("Bearer ") == Some(KEY);
    match request.path.as_str() {
        path if path.ends_with("/v1/messages") => header("x-api-key") == KEY,
        path if path.starts_with("/v1beta/") => header("x-goog-api-key") == KEY,
        path if path.starts_with("/openai/") => bearer || header("api-key") == KEY,
        path if path.starts_with("/model/") => {
            let signature = header("authorization");
            bearer
                || signature.starts_with(&format!("AWS4-HMAC-SHA256 Credential={KEY}/"))
                    && signature.contains("/bedrock/aws4_request")
        }
        _ => bearer,
    }
}

fn stream_events(
    format: &'static Format,
    mut events: Vec<Value>,
    fault: Option<StreamFault>,
) -> Response {
    if let Some(fault) = fault {
        events.truncate(events.len() / 2);
        events.extend(matches!(fault, StreamFault::Overloaded).then(format.overloaded));
    }
    let bytes: Vec<u8> = events.iter().flat_map(format.frame).collect();
    let body = match fault {
        None | Some(StreamFault::Overloaded) => Body::from(bytes),
        Some(fault) => {
            let rest = stream::repeat(fault).then(move |fault| async move {
                tokio::time::sleep(Duration::from_millis(5)).await;
                match fault {
                    StreamFault::KeepAlive => Ok(format.keep_alive.into()),
                    _ => Err(io::Error::from(io::ErrorKind::ConnectionAborted)),
                }
            });
            Body::from_stream(stream::iter([Ok(bytes)]).chain(rest))
        }
    };
    ([(header::CONTENT_TYPE, format.content_type)], body).into_response()
}
