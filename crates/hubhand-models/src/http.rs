//! Sending a request to one endpoint, over a connection that is kept between turns.

use std::sync::OnceLock;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Method, Request, Response, redirect};

use crate::endpoint::{Endpoint, is_loopback};
use crate::failure::{Failure, causes};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct Connection {
    pub endpoint: Endpoint,
    client: OnceLock<Result<Client, String>>,
}

impl Connection {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, client: OnceLock::new() }
    }

    pub fn client(&self) -> &Result<Client, String> {
        self.client.get_or_init(|| self.build_client().map_err(|it| causes(&it)))
    }

    /// Posts JSON, and returns the reply if its status is a success.
    pub async fn post(&self, mut headers: HeaderMap, body: Vec<u8>) -> Result<Response, Failure> {
        let client = self.client().as_ref().map_err(|cause| Failure::Unusable(cause.clone()))?;
        let mut request = Request::new(Method::POST, self.endpoint.url.clone());
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        *request.headers_mut() = headers;
        *request.body_mut() = Some(body.into());
        self.endpoint.auth.apply(&mut request).await?;
        let secrets: Vec<_> =
            request.headers().values().filter(|it| it.is_sensitive()).cloned().collect();

        let response = client.execute(request).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let mut body = response.text().await.unwrap_or_default();
        // Some servers quote the credentials that they refuse, and minted ones are known only here.
        for secret in secrets.iter().filter_map(|it| it.to_str().ok()) {
            let secret = secret.trim_start_matches("Bearer ");
            if secret.len() >= 8 {
                body = body.replace(secret, "***");
            }
        }
        Err(Failure::from_reply(Some(status), &headers, &body))
    }

    fn build_client(&self) -> reqwest::Result<Client> {
        let url = &self.endpoint.url;
        let mut builder = Client::builder()
            .user_agent(concat!("hubhand/", env!("CARGO_PKG_VERSION")))
            // A redirect would take along any key that is not in `authorization`.
            .redirect(redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_nodelay(true);
        if is_loopback(url) {
            builder = builder.no_proxy();
            if url.scheme() == "http" {
                // Loading the system's roots would be the slowest part of starting up.
                builder = builder.tls_certs_only([]);
            }
        }
        builder.build()
    }
}
