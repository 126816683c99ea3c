//! `web_fetch`: the text of a page on a host that `network` lists. It runs outside the sandbox, so it checks each
//! hop and each address itself.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hubhand_agent::{Effect, Tool, ToolError, typed_tool};
use hubhand_sandbox::{AddressKind, Network};
use reqwest::header::{CONTENT_TYPE, LOCATION};
use reqwest::{Client, Response, Url, redirect};
use schemars::JsonSchema;
use serde::Deserialize;

const MAX_REDIRECTS: usize = 5;
const MAX_DOWNLOAD_BYTES: usize = 4 << 20;
const PAGE_CHARS: usize = 16_000;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Deserialize, JsonSchema)]
struct Input {
    url: String,
    /// Characters to skip
    #[serde(default)]
    offset: usize,
}

pub(super) fn tool(network: Network) -> Arc<dyn Tool> {
    let network = Arc::new(network);
    typed_tool("web_fetch", "Get the text of a web page.", Effect::Reads, move |input: Input, _| {
        let network = network.clone();
        async move {
            let text = fetch(&network, &input.url).await?;
            let page: String = text.chars().skip(input.offset).take(PAGE_CHARS).collect();
            let (end, total) = (input.offset.saturating_add(PAGE_CHARS), text.chars().count());
            Ok(if end < total {
                format!("{page}\n[{total} characters in all; go on with offset {end}]")
            } else {
                page
            })
        }
    })
}

async fn fetch(network: &Network, address: &str) -> Result<String, ToolError> {
    let mut url = Url::parse(address)
        .map_err(|error| ToolError::Feedback(format!("`url` is not an address: {error}")))?;
    for _ in 0..=MAX_REDIRECTS {
        let response = get(network, &url).await?;
        let location =
            response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
        match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
            Some(next) => url = next,
            None => return text_of(response).await,
        }
    }
    Err(ToolError::Feedback(format!("the page redirects more than {MAX_REDIRECTS} times")))
}

async fn get(network: &Network, url: &Url) -> Result<Response, ToolError> {
    let host = url.host_str().unwrap_or_default();
    let kind = network.allows(url).filter(|_| matches!(url.scheme(), "http" | "https"));
    let kind = kind.ok_or_else(|| {
        ToolError::Denied(format!("`{host}` is not in the workflow's `network` list ({network})"))
    })?;
    let found = tokio::net::lookup_host(format!(
        "{host}:{}",
        url.port_or_known_default().unwrap_or_default()
    ))
    .await
    .map_err(unreachable)?;
    let addresses: Vec<SocketAddr> =
        found.filter(|address| AddressKind::of(address.ip()) == kind).collect();
    if addresses.is_empty() {
        return Err(ToolError::Denied(format!("`{host}` leads to a private address")));
    }
    // The connection goes to the addresses that were checked, whatever a second lookup would say.
    let builder = Client::builder()
        .resolve_to_addrs(host, &addresses)
        .redirect(redirect::Policy::none())
        .timeout(TIMEOUT);
    let builder = if kind == AddressKind::Public { builder } else { builder.no_proxy() };
    let client = builder
        .user_agent(concat!("hubhand/", env!("CARGO_PKG_VERSION")))
        .build()
        .map_err(unreachable)?;
    client.get(url.clone()).send().await.map_err(unreachable)
}

async fn text_of(mut response: Response) -> Result<String, ToolError> {
    if !response.status().is_success() {
        return Err(ToolError::Feedback(format!("the server answered {}", response.status())));
    }
    let is_html = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|kind| kind.to_str().ok())
        .is_some_and(|kind| kind.contains("html"));
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(unreachable)? {
        bytes.extend(chunk);
        if bytes.len() > MAX_DOWNLOAD_BYTES {
            return Err(ToolError::Feedback("the page is larger than 4 MB".to_owned()));
        }
    }
    if bytes.contains(&0) {
        return Err(ToolError::Feedback("the page is not text".to_owned()));
    }
    let text = String::from_utf8_lossy(&bytes);
    Ok(if is_html {
        nanohtml2text::html2text(&text).replace("\r\n", "\n")
    } else {
        text.into_owned()
    })
}

fn unreachable(error: impl std::fmt::Display) -> ToolError {
    ToolError::Feedback(format!("the page cannot be fetched: {error}"))
}
