//! The isolated level's only way out. It listens inside the sandbox's network and connects from ours.

mod addresses;
#[cfg(test)]
mod fuzz;
mod registries;
mod request;
mod route;

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, copy, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub use addresses::AddressKind;
use registries::Registries;
use request::{Request, Target, read_head};
use route::{Failure, Router};

use crate::sandbox::Site;

/// For each port. More wait their turn, so that commands cannot use up our descriptors.
const MOST_CONNECTIONS: usize = 256;
const MOST_BLOCKED_HOSTS: usize = 50;

/// A host that a command asked for and did not get.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockedHost {
    /// The host, with its port unless that is 80 or 443.
    pub host: String,
    /// Why it was refused.
    pub reason: BlockReason,
}

/// Why the proxy refused a host.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockReason {
    /// `network` does not have it.
    NotListed {
        /// The value of `network` that would allow it.
        allowed_by: String,
    },
    /// It is on the blocked list.
    Denied,
    /// It has no public address, and is no toolchain's registry.
    PrivateAddress,
}

impl fmt::Display for BlockedHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the sandbox blocked `{}`", self.host)?;
        match &self.reason {
            BlockReason::NotListed { allowed_by: list } => {
                write!(f, "; a maintainer can allow it with `network: {list}`")
            }
            BlockReason::Denied => f.write_str(", which is on the blocked list"),
            BlockReason::PrivateAddress => f.write_str(", which has a private address"),
        }
    }
}

/// Dropping it closes every connection.
pub(crate) struct Proxy {
    shared: Arc<Shared>,
    _listeners: JoinSet<()>,
}

struct Shared {
    router: Router,
    blocked: Mutex<Blocked>,
}

#[derive(Default)]
struct Blocked {
    refusals: u64,
    /// Each with the count of refusals after its latest.
    hosts: Vec<(BlockedHost, u64)>,
}

impl Proxy {
    /// A listener on another port than `proxy_port` leads to the same port of this machine.
    pub fn start(listeners: Vec<OwnedFd>, proxy_port: u16, site: Arc<Site>) -> io::Result<Self> {
        let router = Router::new(&site.rules, Registries::new(site.clone()));
        let shared = Arc::new(Shared { router, blocked: Mutex::default() });
        let mut tasks = JoinSet::new();
        for listener in listeners.into_iter().map(std::net::TcpListener::from) {
            listener.set_nonblocking(true)?;
            let forwarded = Some(listener.local_addr()?.port()).filter(|port| *port != proxy_port);
            tasks.spawn(accept(TcpListener::from_std(listener)?, forwarded, shared.clone()));
        }
        Ok(Self { shared, _listeners: tasks })
    }

    pub fn refusals(&self) -> u64 {
        self.shared.blocked().refusals
    }

    pub fn blocked_since(&self, refusals: u64) -> Vec<BlockedHost> {
        self.shared
            .blocked()
            .hosts
            .iter()
            .filter(|(_, latest)| *latest > refusals)
            .map(|(host, _)| host.clone())
            .collect()
    }
}

async fn accept(listener: TcpListener, forwarded: Option<u16>, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MOST_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok((client, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(50)).await;
            continue;
        };
        client.set_nodelay(true).ok();
        match forwarded {
            Some(port) => connections.spawn(forward(client, port)),
            None => connections.spawn(shared.clone().relay(client)),
        };
    }
}

async fn forward(mut client: TcpStream, port: u16) -> io::Result<()> {
    let loopback = [
        SocketAddr::from((Ipv4Addr::LOCALHOST, port)),
        SocketAddr::from((Ipv6Addr::LOCALHOST, port)),
    ];
    copy_bidirectional(&mut client, &mut route::connect(loopback.as_slice()).await?).await.map(drop)
}

impl Shared {
    fn blocked(&self) -> MutexGuard<'_, Blocked> {
        self.blocked.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn relay(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let mut client = BufReader::new(client);
        let Some(request) = read_head(&mut client).await.and_then(|head| Request::parse(&head))
        else {
            return refuse(
                client,
                "400 Bad Request",
                "the sandbox's proxy takes CONNECT and http:// requests",
            )
            .await;
        };
        let target = &request.target;
        let mut server = match self.router.open(&request).await {
            Ok(server) => server,
            Err(Failure::Blocked(reason)) => {
                return refuse(client, "403 Forbidden", &self.block(target, reason)).await;
            }
            Err(Failure::Unreachable(why)) => {
                return refuse(
                    client,
                    "502 Bad Gateway",
                    &format!("{target} cannot be reached: {why}"),
                )
                .await;
            }
        };
        let Some(plain) = request.plain else {
            client.write_all(b"HTTP/1.1 200 Connection established\r\n\r\n").await?;
            return copy_bidirectional(&mut client, &mut server).await.map(drop);
        };

        // One body and no more: a second request on this connection has not been checked.
        let (from_client, mut to_client) = tokio::io::split(client);
        let (mut from_server, mut to_server) = tokio::io::split(server);
        let upload = async {
            copy(&mut from_client.take(plain.body_length.unwrap_or(u64::MAX)), &mut to_server)
                .await
                .ok();
            std::future::pending().await
        };
        tokio::select! {
            copied = copy(&mut from_server, &mut to_client) => copied.map(drop),
            never = upload => never,
        }
    }

    /// Records a refusal, and returns it in words.
    fn block(&self, target: &Target, reason: BlockReason) -> String {
        let blocked = BlockedHost { host: target.as_entry(), reason };
        let words = blocked.to_string();
        let mut log = self.blocked();
        log.refusals += 1;
        let refusals = log.refusals;
        if let Some((_, latest)) = log.hosts.iter_mut().find(|(earlier, _)| *earlier == blocked) {
            *latest = refusals;
        } else if log.hosts.len() < MOST_BLOCKED_HOSTS {
            log.hosts.push((blocked, refusals));
        }
        words
    }
}

async fn refuse(mut client: BufReader<TcpStream>, status: &str, why: &str) -> io::Result<()> {
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: close",
        why.len() + 1
    );
    client.write_all(format!("{head}\r\n\r\n{why}\n").as_bytes()).await?;
    client.shutdown().await
}
