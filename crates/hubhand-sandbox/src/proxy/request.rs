//! Reading the head of a proxy request, and writing it again for the next hop.

use std::fmt;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use url::{Host, Position, Url};

use crate::network::parse_host;

const LONGEST_HEAD: u64 = 64 * 1024;
const MOST_HEADERS: usize = 128;

/// A host and port, in the one form that is checked and then connected to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Target {
    pub host: Host,
    pub port: u16,
}

impl Target {
    pub fn of(url: &Url) -> Option<Self> {
        Some(Self { host: parse_host(url.host_str()?)?, port: url.port_or_known_default()? })
    }

    /// As it would be written in `network`.
    pub fn as_entry(&self) -> String {
        if matches!(self.port, 80 | 443) { self.host.to_string() } else { self.to_string() }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

pub(super) struct Request {
    pub target: Target,
    /// Absent for `CONNECT`.
    pub plain: Option<Plain>,
}

pub(super) struct Plain {
    method: String,
    url: Url,
    headers: Vec<u8>,
    /// Absent if the body comes in chunks.
    pub body_length: Option<u64>,
}

/// The bytes up to and with the first empty line.
pub(super) async fn read_head(stream: &mut (impl AsyncBufRead + Unpin)) -> Option<Vec<u8>> {
    let mut stream = stream.take(LONGEST_HEAD);
    let mut head = Vec::new();
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        stream.read_until(b'\n', &mut head).await.ok().filter(|length| *length > 0)?;
    }
    Some(head)
}

impl Request {
    pub fn parse(head: &[u8]) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head).ok().filter(httparse::Status::is_complete)?;
        let (method, path) = (request.method?, request.path?);
        if method == "CONNECT" {
            let (host, port) = path.rsplit_once(':')?;
            return Some(Self {
                target: Target { host: parse_host(host)?, port: port.parse().ok()? },
                plain: None,
            });
        }

        let url = Url::parse(path).ok().filter(|url| url.scheme() == "http")?;
        let (mut kept, mut lengths, mut chunked) = (Vec::new(), Vec::new(), false);
        for header in request.headers.iter() {
            match header.name.to_ascii_lowercase().as_str() {
                "host"
                | "connection"
                | "keep-alive"
                | "upgrade"
                | "proxy-connection"
                | "proxy-authorization" => continue,
                // Rust reads `+5` as a number, and the next hop may not.
                "content-length" if header.value.starts_with(b"+") => return None,
                "content-length" => lengths.push(str::from_utf8(header.value).ok()?.parse().ok()?),
                "transfer-encoding" => chunked = true,
                _ => {}
            }
            kept.extend([header.name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
        // With two lengths, the next hop might see a second request where we see a body.
        let body_length = match (lengths.as_slice(), chunked) {
            ([], true) => None,
            ([], false) => Some(0),
            ([length], false) => Some(*length),
            _ => return None,
        };
        Some(Self {
            target: Target::of(&url)?,
            plain: Some(Plain { method: method.to_owned(), url, headers: kept, body_length }),
        })
    }
}

impl Plain {
    /// The head for the server itself, or for the runner's proxy with the lines in `for_proxy`.
    /// `Host` is rewritten, so that it cannot name another site at the same address.
    pub fn head(&self, for_proxy: Option<&str>) -> Vec<u8> {
        let host = &self.url[Position::BeforeHost..Position::AfterPort];
        let origin = if for_proxy.is_some() { format!("http://{host}") } else { String::new() };
        let path = &self.url[Position::BeforePath..Position::AfterQuery];
        let start = format!(
            "{} {origin}{path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n",
            self.method
        );
        [start.as_bytes(), for_proxy.unwrap_or_default().as_bytes(), &self.headers, b"\r\n"]
            .concat()
    }
}
