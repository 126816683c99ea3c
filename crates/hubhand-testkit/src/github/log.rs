//! The log of requests, and its copy on disk for the contract check.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::time::Instant;

use serde::Serialize;
use serde_json::Value;

use super::wire::Service;

/// When this variable names a folder, every API exchange is appended to a file there.
pub const RECORD_VARIABLE: &str = "HUBHAND_EXCHANGES";

/// One request and its reply.
#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    /// When the request arrived.
    #[serde(skip)]
    pub at: Instant,
    /// The address it came to.
    pub service: Service,
    /// `GET`, `POST` and so on.
    pub method: String,
    /// The path as sent, without the service's prefix. GraphQL's is `/graphql`.
    pub path: String,
    /// The decoded query.
    pub query: Vec<(String, String)>,
    /// The request's headers, by lower-case name.
    #[serde(skip)]
    pub headers: BTreeMap<String, String>,
    /// The token that came with it.
    #[serde(skip)]
    pub token: Option<String>,
    /// The request's JSON body, or null.
    pub body: Value,
    /// What it tried to change, if it is a write.
    pub write: Option<String>,
    /// The reply's status.
    pub status: u16,
    /// The reply's JSON body, or null.
    pub reply: Value,
    /// Whether a fault supplied the reply.
    pub injected: bool,
}

impl Exchange {
    /// `METHOD /path`.
    pub fn line(&self) -> String {
        format!("{} {}", self.method, self.path)
    }
}

#[derive(Serialize)]
struct Recorded<'a> {
    test: &'a str,
    #[serde(flatten)]
    exchange: &'a Exchange,
}

pub struct Log {
    pub exchanges: Vec<Exchange>,
    file: Option<File>,
    /// The thread that started the stand-in, which the test harness names after the test.
    test: String,
}

impl Log {
    pub fn new(port: u16) -> Self {
        let file = std::env::var_os(RECORD_VARIABLE).map(|folder| {
            std::fs::create_dir_all(&folder).expect("the folder for exchanges can be made");
            let path = Path::new(&folder).join(format!("{}-{port}.jsonl", std::process::id()));
            File::options().create(true).append(true).open(path).expect("exchanges can be recorded")
        });
        let test = std::thread::current().name().unwrap_or_default().into();
        Self { exchanges: Vec::new(), file, test }
    }

    pub fn push(&mut self, exchange: Exchange) {
        if let Some(file) = self.file.as_mut().filter(|_| exchange.service != Service::Web) {
            let recorded = Recorded { test: &self.test, exchange: &exchange };
            let line = serde_json::to_string(&recorded).expect("an exchange is JSON") + "\n";
            file.write_all(line.as_bytes()).expect("exchanges can be recorded");
        }
        self.exchanges.push(exchange);
    }
}
