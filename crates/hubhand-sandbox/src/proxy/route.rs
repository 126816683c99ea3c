//! Deciding whether a request may go out, and opening its connection: directly, or through the runner's proxy.

use std::net::SocketAddr;
use std::time::Duration;

use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use url::Host;

use super::registries::Registries;
use super::request::{Request, Target, read_head};
use super::{AddressKind, BlockReason};
use crate::variables::runner_proxy;
use crate::{Network, Rules};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) enum Failure {
    Blocked(BlockReason),
    Unreachable(String),
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Unreachable(error.to_string())
    }
}

pub(super) struct Router {
    network: Network,
    registries: Registries,
    upstream: Matcher,
}

impl Router {
    pub fn new(rules: &Rules, registries: Registries) -> Self {
        let [all, http, https, no] = ["all_proxy", "http_proxy", "https_proxy", "no_proxy"]
            .map(|name| runner_proxy(rules, name).unwrap_or_default());
        let upstream = Matcher::builder().all(all).http(http).https(https).no(no).build_lossy();
        Self { network: rules.network.clone(), registries, upstream }
    }

    /// A connection on which the request's head has been dealt with, so that only bytes are left to copy.
    pub async fn open(&self, request: &Request) -> Result<BufReader<TcpStream>, Failure> {
        let target = &request.target;
        if self.network.denies(&target.host) {
            return Err(Failure::Blocked(BlockReason::Denied));
        }
        // Decided before resolving, since even a lookup carries data out.
        if !self.network.names(&target.host, target.port) && !self.registries.include(target).await
        {
            return Err(Failure::Blocked(self.not_listed(target)));
        }
        let scheme = if request.plain.is_some() { "http" } else { "https" };
        let upstream = format!("{scheme}://{target}/")
            .parse()
            .ok()
            .and_then(|uri| self.upstream.intercept(&uri));
        match upstream {
            Some(upstream) => self.open_through(&upstream, request).await,
            None => self.open_directly(request).await,
        }
    }

    fn not_listed(&self, target: &Target) -> BlockReason {
        let entry = target.as_entry();
        // What cannot be listed is a private address, or a name that only a private network resolves.
        match Network::parse([&entry]) {
            Ok(_) => BlockReason::NotListed { allowed_by: self.network.with(&entry) },
            Err(_) => BlockReason::PrivateAddress,
        }
    }

    async fn admits(&self, target: &Target, kind: AddressKind) -> bool {
        kind == AddressKind::Public
            || kind == AddressKind::Private && self.registries.include(target).await
    }

    async fn open_directly(&self, request: &Request) -> Result<BufReader<TcpStream>, Failure> {
        let mut addresses: Vec<SocketAddr> = Vec::new();
        for address in tokio::net::lookup_host(request.target.to_string()).await? {
            if self.admits(&request.target, AddressKind::of(address.ip())).await {
                addresses.push(address);
            }
        }
        if addresses.is_empty() {
            return Err(Failure::Blocked(BlockReason::PrivateAddress));
        }
        // Runners often have IPv6 addresses and no route for them.
        addresses.sort_by_key(SocketAddr::is_ipv6);
        let mut server = connect(addresses.as_slice()).await?;
        if let Some(plain) = &request.plain {
            server.write_all(&plain.head(None)).await?;
        }
        Ok(server)
    }

    /// The runner's proxy resolves names, as such a runner often cannot. So only an address in plain sight is checked.
    async fn open_through(
        &self,
        upstream: &Intercept,
        request: &Request,
    ) -> Result<BufReader<TcpStream>, Failure> {
        let target = &request.target;
        let is_localhost = matches!(&target.host, Host::Domain(name) if name.rsplit('.').next() == Some("localhost"));
        let kind =
            AddressKind::of_literal(&target.host).or(is_localhost.then_some(AddressKind::Private));
        if !self.admits(target, kind.unwrap_or(AddressKind::Public)).await {
            return Err(Failure::Blocked(BlockReason::PrivateAddress));
        }
        let unusable = |why: &str| Failure::Unreachable(format!("the runner's proxy {why}"));
        let uri = upstream.uri();
        let host = uri
            .host()
            .filter(|_| uri.scheme_str() == Some("http"))
            .ok_or_else(|| unusable("is not an http:// proxy"))?;
        let login = upstream.basic_auth().and_then(|login| login.to_str().ok());
        let login =
            login.map(|login| format!("Proxy-Authorization: {login}\r\n")).unwrap_or_default();
        if request.plain.as_ref().is_some_and(|plain| plain.body_length.is_none()) {
            return Err(unusable("is only sent requests that have a Content-Length"));
        }

        let mut proxy = connect(format!("{host}:{}", uri.port_u16().unwrap_or(80))).await?;
        if let Some(plain) = &request.plain {
            // TRACE would echo the login back to the command.
            let head = plain.head(Some(&login));
            if head.get(..6).is_some_and(|method| method.eq_ignore_ascii_case(b"TRACE ")) {
                return Err(unusable("is not sent TRACE requests"));
            }
            proxy.write_all(&head).await?;
            return Ok(proxy);
        }
        proxy
            .write_all(
                format!("CONNECT {target} HTTP/1.1\r\nHost: {target}\r\n{login}\r\n").as_bytes(),
            )
            .await?;
        let answer = read_head(&mut proxy).await.unwrap_or_default();
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut response = httparse::Response::new(&mut headers);
        match response.parse(&answer).ok().and(response.code) {
            Some(200..300) => Ok(proxy),
            Some(status) => Err(unusable(&format!("answered {status}"))),
            None => Err(unusable("gave no answer")),
        }
    }
}

pub(super) async fn connect(
    address: impl tokio::net::ToSocketAddrs,
) -> std::io::Result<BufReader<TcpStream>> {
    let stream = tokio::time::timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await??;
    stream.set_nodelay(true)?;
    Ok(BufReader::new(stream))
}
