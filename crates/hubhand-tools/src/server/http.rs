//! The streamable HTTP transport, behind a bearer token.

use std::io;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::response::IntoResponse;
use axum::routing::any;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

use super::McpServer;

const LOCAL_ORIGINS: [&str; 3] = ["http://localhost:*", "http://127.0.0.1:*", "http://[::1]:*"];

impl McpServer {
    /// Serves at `/mcp` until the future is dropped. Clients must send `token` as a bearer token.
    ///
    /// Only a loopback listener may do without one.
    pub async fn serve_http(self, listener: TcpListener, token: Option<&str>) -> io::Result<()> {
        let address = listener.local_addr()?.ip();
        let config = StreamableHttpServerConfig::default().with_allowed_origins(LOCAL_ORIGINS);
        let config = match token {
            _ if address.is_loopback() => config.with_allowed_hosts([
                "localhost".to_owned(),
                address.to_string(),
                "::1".into(),
                "127.0.0.1".into(),
            ]),
            // Other machines know this one by any name, and a page that rebinds its own has no token.
            Some(_) => config.disable_allowed_hosts(),
            None => {
                return Err(io::Error::new(
                    io::ErrorKind::InvalidInput,
                    "a server that other machines can reach needs a token",
                ));
            }
        };
        let service = StreamableHttpService::new(
            move || Ok(self.0.clone()),
            Arc::new(LocalSessionManager::default()),
            config,
        );
        // Digests are compared, so that the time taken says nothing about the token.
        let expected = token.map(Sha256::digest);
        let handle = move |request: Request| async move {
            if expected
                .is_some_and(|expected| bearer(&request).map(Sha256::digest) != Some(expected))
            {
                let advice = "Send the server's token as `Authorization: Bearer TOKEN`.";
                return (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], advice)
                    .into_response();
            }
            service.handle(request).await.into_response()
        };
        let elsewhere = async || (StatusCode::NOT_FOUND, "The MCP server is at /mcp.");
        axum::serve(listener, Router::new().route("/mcp", any(handle)).fallback(elsewhere)).await
    }
}

fn bearer(request: &Request) -> Option<&str> {
    let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}
