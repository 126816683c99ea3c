//! The transport of protocol 2024-11-05, which hosted servers still use and the MCP library no longer has:
//! replies arrive on one event stream, whose first event says where to post requests.

use futures::StreamExt;
use futures::stream::BoxStream;
use reqwest::header::ACCEPT;
use reqwest::redirect::Policy;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use sse_stream::{Sse, SseStream};
use url::Url;

use super::config::Remote;

pub(super) struct EventStream {
    http: reqwest::Client,
    inbox: Url,
    events: BoxStream<'static, Result<Sse, sse_stream::Error>>,
}

impl EventStream {
    pub async fn open(remote: &Remote) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        let http = reqwest::Client::builder()
            .default_headers(remote.headers.clone())
            .redirect(Policy::none())
            .build()?;
        let reply = http
            .get(remote.url.clone())
            .header(ACCEPT, "text/event-stream")
            .send()
            .await?
            .error_for_status()?;
        let mut events = SseStream::from_bytes_stream(reply.bytes_stream()).boxed();
        let inbox = loop {
            let event = events.next().await.ok_or("it sent no `endpoint` event")??;
            if event.event.as_deref() == Some("endpoint") {
                break remote.url.join(&event.data.unwrap_or_default())?;
            }
        };
        if inbox.origin() != remote.url.origin() {
            return Err(
                "it asked for requests, and so for the headers, to go to another host".into()
            );
        }
        Ok(Self { http, inbox, events })
    }
}

impl Transport<RoleClient> for EventStream {
    type Error = reqwest::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let sending = self.http.post(self.inbox.clone()).json(&message).send();
        async { sending.await?.error_for_status().map(drop) }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            if let Some(message) = event.data.and_then(|data| serde_json::from_str(&data).ok()) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}
