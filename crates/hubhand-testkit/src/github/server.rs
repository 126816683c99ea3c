//! The listeners, and the path that every request takes: faults, a service, the log.

use std::io::Read;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Instant;

use axum::extract::State;
use axum::response::Response;
use axum::serve::ListenerExt;
use serde_json::Value;
use tokio::sync::oneshot;

use super::faults::{Effect, Fault};
use super::log::{Exchange, Log};
use super::wire::{Body, Outcome, Refusal, Reply, Request, Service};
use super::world::{Urls, World};
use super::{git, graphql, rest};

#[derive(Clone, Copy)]
pub enum Layout {
    Public,
    Enterprise,
}

/// The services on one port, each under its prefix.
type Mounts = &'static [(&'static str, Service)];

impl Layout {
    fn ports(self) -> &'static [Mounts] {
        use Service::{GraphQl, Rest, Web};
        match self {
            Self::Public => &[&[("/graphql", GraphQl), ("", Rest)], &[("", Web)]],
            Self::Enterprise => &[&[("/api/v3", Rest)], &[("/api/graphql", GraphQl)], &[("", Web)]],
        }
    }
}

pub struct Shared {
    world: Mutex<World>,
    faults: Mutex<Vec<Fault>>,
    log: Mutex<Log>,
}

// A failed assertion in one place must not hide behind poisoned locks everywhere else.
impl Shared {
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn faults(&self) -> MutexGuard<'_, Vec<Fault>> {
        self.faults.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Server {
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(layout: Layout) -> (Self, Arc<Shared>) {
        let mut urls = Urls::default();
        let mut listeners = Vec::new();
        let mut port = 0;
        for &mounts in layout.ports() {
            let listener =
                TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("a loopback port is free");
            listener.set_nonblocking(true).expect("a socket can be made non-blocking");
            port = listener.local_addr().expect("a listener has an address").port();
            for (prefix, service) in mounts {
                *urls.of(*service) = format!("http://127.0.0.1:{port}{prefix}");
            }
            listeners.push((listener, mounts));
        }
        let shared = Arc::new(Shared {
            world: Mutex::new(World::new(urls)),
            faults: Mutex::default(),
            log: Mutex::new(Log::new(port)),
        });
        let (stop, stopped) = oneshot::channel();
        let served = shared.clone();
        let thread = std::thread::spawn(move || listen(listeners, &served, stopped));
        (Self { running: Some((stop, thread)) }, shared)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

fn listen(
    listeners: Vec<(TcpListener, Mounts)>,
    shared: &Arc<Shared>,
    stopped: oneshot::Receiver<()>,
) {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .expect("a runtime starts");
    runtime.block_on(async {
        for (listener, mounts) in listeners {
            let listener =
                tokio::net::TcpListener::from_std(listener).expect("the runtime takes a socket");
            let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
            let router = axum::Router::new().fallback(handle).with_state((shared.clone(), mounts));
            tokio::spawn(axum::serve(listener, router).into_future());
        }
        stopped.await.ok();
    });
    runtime.shutdown_background();
}

async fn handle(
    State((shared, mounts)): State<(Arc<Shared>, Mounts)>,
    request: axum::extract::Request,
) -> Response {
    let reply = match read(mounts, request).await {
        // On a thread of its own, a request runs to its end even if the client dies meanwhile.
        Ok(request) => {
            tokio::task::spawn_blocking(move || serve(&shared, request)).await.unwrap_or_else(
                |panic| Refusal::new(500, &format!("The stand-in failed: {panic}")).into(),
            )
        }
        Err(refusal) => refusal.into(),
    };
    let body = match reply.body {
        Body::Json(value) => value.to_string().into(),
        Body::Bytes(bytes) => bytes.into(),
        Body::Broken => {
            let lost = Err::<Vec<u8>, _>(std::io::Error::other("hung up"));
            axum::body::Body::from_stream(futures::stream::iter([lost]))
        }
    };
    let response = Response::builder().status(reply.status);
    let response =
        reply.headers.iter().fold(response, |response, (name, value)| response.header(name, value));
    response.body(body).expect("the stand-in's headers are valid")
}

async fn read(mounts: Mounts, request: axum::extract::Request) -> Outcome<Request> {
    let (head, body) = request.into_parts();
    let unreadable = || Refusal::new(400, "Problems reading the body");
    let mut bytes =
        axum::body::to_bytes(body, usize::MAX).await.map_err(|_| unreadable())?.to_vec();
    if head.headers.get("content-encoding").is_some_and(|encoding| encoding == "gzip") {
        let packed = std::mem::take(&mut bytes);
        flate2::read::GzDecoder::new(&packed[..])
            .read_to_end(&mut bytes)
            .map_err(|_| unreadable())?;
    }
    let (service, path) = mounts
        .iter()
        .find_map(|(prefix, service)| Some((*service, head.uri.path().strip_prefix(prefix)?)))
        .ok_or_else(Refusal::not_found)?;
    let headers = head.headers.iter();
    Ok(Request {
        service,
        method: head.method.to_string(),
        path: if service == Service::GraphQl { format!("/graphql{path}") } else { path.into() },
        query: url::form_urlencoded::parse(head.uri.query().unwrap_or("").as_bytes())
            .into_owned()
            .collect(),
        headers: headers
            .map(|(name, value)| (name.to_string(), value.to_str().unwrap_or("").into()))
            .collect(),
        body: serde_json::from_slice(&bytes).unwrap_or(Value::Null),
        bytes,
    })
}

fn serve(shared: &Shared, request: Request) -> Reply {
    let at = Instant::now();
    let write = match request.service {
        Service::Rest => rest::describe_write(&request),
        Service::GraphQl => graphql::describe_write(&request),
        Service::Web => git::http::describe_write(&request),
    };
    let effects: Vec<_> = shared
        .faults()
        .iter_mut()
        .filter_map(|fault| fault.meet(&request, write.as_deref()))
        .collect();
    let (mut instead, mut afterwards) = (None, None);
    for effect in &effects {
        match effect {
            Effect::Before(callback) => callback(),
            Effect::Instead(answer) => instead = Some(answer()),
            Effect::Afterwards(answer) => afterwards = Some(answer()),
            Effect::After(_) => {}
        }
    }
    let replaced = instead.is_some() || afterwards.is_some();
    let reply = instead
        .unwrap_or_else(|| answer(&mut shared.world(), &request).unwrap_or_else(Reply::from));
    let reply = with_common_headers(&mut shared.world(), &request, afterwards.unwrap_or(reply));
    let shown = if let Body::Json(value) = &reply.body { value.clone() } else { Value::Null };
    let missed = &shown["errors"][0]["extensions"]["fieldName"];
    let injected =
        replaced || shared.world().removed_fields.iter().any(|(_, field)| missed == field);
    shared.log().push(Exchange {
        at,
        token: request.token(),
        service: request.service,
        method: request.method,
        path: request.path,
        query: request.query,
        headers: request.headers,
        body: request.body,
        write,
        status: reply.status,
        reply: shown,
        injected,
    });
    for effect in &effects {
        if let Effect::After(callback) = effect {
            callback();
        }
    }
    reply
}

fn answer(world: &mut World, request: &Request) -> Outcome {
    if request.service == Service::Web {
        return Ok(match world.downloads.get(&request.path) {
            Some(bytes) => Reply::bytes(200, "application/octet-stream", bytes.clone()),
            None => git::http::serve(world, request),
        });
    }
    if request.header("user-agent").is_empty() {
        let rule = "Please make sure your request has a User-Agent header";
        return Err(Refusal::new(
            403,
            &format!("Request forbidden by administrative rules. {rule}"),
        ));
    }
    let caller = world.authenticate(request.token().as_deref())?;
    if !request.bytes.is_empty() && request.body.is_null() {
        return Err(Refusal::new(400, "Problems parsing JSON"));
    }
    match request.service {
        Service::GraphQl => graphql::serve(world, &caller, request),
        _ => rest::serve(world, &caller, request),
    }
}

/// Adds the stand-in's time and the quota. Quota is counted; running out of it is a fault to inject.
fn with_common_headers(world: &mut World, request: &Request, reply: Reply) -> Reply {
    let now = world.now();
    let reply = reply.with("date", &now.strftime("%a, %d %b %Y %H:%M:%S GMT").to_string());
    let (resource, limit, window) = match request.service {
        Service::Web => return reply,
        Service::GraphQl => ("graphql", 5000, 3600),
        Service::Rest if request.path.starts_with("/search/") => ("search", 30, 60),
        Service::Rest => ("core", 5000, 3600),
    };
    let reset = (now.as_second() / window + 1) * window;
    let used = world.quota_used.entry((resource, reset)).or_default();
    *used = (*used + 1).min(limit - 1);
    reply
        .with("x-ratelimit-resource", resource)
        .with("x-ratelimit-limit", &limit.to_string())
        .with("x-ratelimit-used", &used.to_string())
        .with("x-ratelimit-remaining", &(limit - *used).to_string())
        .with("x-ratelimit-reset", &reset.to_string())
}
