//! Reads the list of MCP servers. A key is either honoured or refused by name.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use hubhand_text::near_miss;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use url::Url;

use super::McpError;

const STARTUP_TIMEOUT: Duration = Duration::from_secs(120);
const CALL_TIMEOUT: Duration = Duration::from_secs(60);

/// The MCP servers whose tools an agent gets.
///
/// It parses from `{"mcpServers": {"name": {…}}}`, or from the inner map alone.
#[derive(Clone)]
pub struct McpConfig {
    pub(super) servers: Vec<Server>,
    pub(super) startup_timeout: Duration,
    pub(super) call_timeout: Duration,
}

#[derive(Clone)]
pub(super) struct Server {
    pub name: String,
    /// Goes before the name of each of its tools.
    pub prefix: String,
    pub reach: Reach,
    /// Empty for every tool.
    pub allowed: Vec<String>,
    pub required: bool,
    pub call_timeout: Option<Duration>,
    pub revival: Revival,
}

#[derive(Clone)]
pub(super) enum Reach {
    Child(Child),
    Remote(Remote),
}

#[derive(Clone)]
pub(super) struct Child {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    pub stderr: Stderr,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Stderr {
    /// Its last lines explain a failure.
    #[default]
    Pipe,
    Inherit,
    Ignore,
}

#[derive(Clone)]
pub(super) struct Remote {
    pub url: Url,
    pub headers: HeaderMap,
    pub streamable: bool,
    /// Whether the event-stream transport of 2024 is tried, after the streamable one.
    pub sse: bool,
}

/// What happens when a server is found gone.
#[derive(Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Revival {
    pub enabled: bool,
    pub max_attempts: u32,
    pub delay_ms: u64,
}

impl Default for Revival {
    fn default() -> Self {
        Self { enabled: false, max_attempts: 3, delay_ms: 1000 }
    }
}

impl McpConfig {
    /// From a map of names to servers, such as a workflow file's `mcp-servers`.
    pub fn from_servers(servers: Value) -> Result<Self, McpError> {
        let Value::Object(servers) = servers else {
            return Err(McpError("the MCP servers must be a map from names to servers".into()));
        };
        let servers = servers.into_iter().map(|(name, entry)| Server::read(name, entry));
        Ok(Self {
            servers: servers.collect::<Result<_, _>>()?,
            startup_timeout: STARTUP_TIMEOUT,
            call_timeout: CALL_TIMEOUT,
        })
    }

    /// Sets how long a server may take to start (120 s), and a call to end (60 s).
    pub fn with_timeouts(self, startup: Option<Duration>, call: Option<Duration>) -> Self {
        Self {
            startup_timeout: startup.unwrap_or(self.startup_timeout),
            call_timeout: call.unwrap_or(self.call_timeout),
            ..self
        }
    }
}

impl FromStr for McpConfig {
    type Err = McpError;

    fn from_str(text: &str) -> Result<Self, McpError> {
        let whole: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| McpError(format!("not valid JSON: {error}")))?;
        if whole.get("mcpServers").is_none() {
            return Self::from_servers(whole);
        }
        let mut keys = Keys::of("the MCP configuration".into(), whole)?;
        let mut config = Self::from_servers(keys.take("mcpServers")?.unwrap_or_default())?;
        let by_server = keys.take("prefixToolNameWithServerName")?.unwrap_or(false);
        let lead = keys.take::<String>("additionalToolNamePrefix")?.unwrap_or_default();
        let all_required = keys.take("throwOnLoadError")?.unwrap_or(false);
        for server in &mut config.servers {
            let parts = [lead.as_str(), if by_server { &server.name } else { "" }];
            server.prefix = parts
                .iter()
                .filter(|part| !part.is_empty())
                .map(|part| format!("{part}__"))
                .collect();
            server.required |= all_required;
        }
        let (startup, call) = (keys.millis("startupTimeout")?, keys.millis("defaultToolTimeout")?);
        keys.finish()?;
        Ok(config.with_timeouts(startup, call))
    }
}

/// Names only, since the rest may hold secrets.
impl fmt::Debug for McpConfig {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.servers.iter().map(|server| &server.name)).finish()
    }
}

impl Server {
    fn read(name: String, entry: Value) -> Result<Self, McpError> {
        let mut keys = Keys::of(format!("the MCP server `{name}`"), entry)?;
        let transport = keys
            .take::<String>("transport")?
            .or(keys.take("type")?)
            .map(|name| name.to_lowercase());
        let (reach, revival) = match keys.take::<String>("url")? {
            Some(url) => (
                Reach::Remote(Remote::read(&url, transport.as_deref(), &mut keys)?),
                keys.take("reconnect")?,
            ),
            None => {
                (Reach::Child(Child::read(transport.as_deref(), &mut keys)?), keys.take("restart")?)
            }
        };
        let allowed = match keys.take::<Vec<String>>("allowed")? {
            Some(names) if names.is_empty() => {
                return Err(keys.error("`allowed` is empty. Name some tools, or remove the server"));
            }
            names => {
                names.filter(|names| !names.iter().any(|name| name == "*")).unwrap_or_default()
            }
        };
        let (required, call_timeout) =
            (keys.take("required")?.unwrap_or(false), keys.millis("defaultToolTimeout")?);
        keys.finish()?;
        Ok(Self {
            name,
            prefix: String::new(),
            reach,
            allowed,
            required,
            call_timeout,
            revival: revival.unwrap_or_default(),
        })
    }
}

impl Child {
    fn read(transport: Option<&str>, keys: &mut Keys) -> Result<Self, McpError> {
        if let Some(other) = transport.filter(|name| !["stdio", "local"].contains(name)) {
            return Err(
                keys.error(format!("with no `url` its type must be `stdio`, not `{other}`"))
            );
        }
        let (mut args, env) = (keys.words("args")?, keys.texts("env")?);
        let command = match keys.take::<String>("container")? {
            Some(image) => {
                // Docker takes the values from its own environment, which keeps them out of the process list.
                let passed =
                    env.keys().flat_map(|name| ["--env".to_owned(), name.clone()]).collect();
                let entrypoint = keys
                    .take::<String>("entrypoint")?
                    .map(|program| format!("--entrypoint={program}"));
                let run = ["run", "--rm", "--interactive"].map(String::from).into();
                args = [
                    run,
                    passed,
                    args,
                    entrypoint.into_iter().chain([image]).collect(),
                    keys.words("entrypointArgs")?,
                ]
                .concat();
                Some("docker".to_owned())
            }
            None => keys.take("command")?,
        };
        let Some(command) = command.filter(|command| !command.trim().is_empty()) else {
            return Err(keys.lacks(&["command", "container", "url"]));
        };
        if let Some(other) = keys
            .take::<String>("encoding")?
            .filter(|name| !name.replace('-', "").eq_ignore_ascii_case("utf8"))
        {
            return Err(keys.error(format!(
                "MCP is always UTF-8, so `encoding` cannot be `{other}`. Remove the key"
            )));
        }
        Ok(Self {
            command,
            args,
            env,
            cwd: keys.take("cwd")?,
            stderr: keys.take("stderr")?.unwrap_or_default(),
        })
    }
}

impl Remote {
    fn read(url: &str, transport: Option<&str>, keys: &mut Keys) -> Result<Self, McpError> {
        let url =
            Url::parse(url.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or_else(|| keys.error("`url` must be an http:// or https:// address"))?;
        let streamable = match transport {
            None | Some("http" | "streamable-http" | "streamable_http" | "streamablehttp") => true,
            Some("sse") => false,
            Some(other) => {
                return Err(keys.error(format!(
                    "with a `url` its type must be `http` or `sse`, not `{other}`"
                )));
            }
        };
        let mut headers = HeaderMap::new();
        for (name, value) in keys.texts("headers")? {
            let header =
                HeaderName::from_str(&name).ok().zip(HeaderValue::from_str(value.trim()).ok());
            let (name, value) = header.ok_or_else(|| {
                keys.error(format!(
                    "the header `{name}` holds a character that HTTP does not allow"
                ))
            })?;
            headers.insert(name, value);
        }
        let sse = keys.take("automaticSSEFallback")?.unwrap_or(true) || !streamable;
        Ok(Self { url, headers, streamable, sse })
    }
}

/// An object whose keys are taken one by one, so that those left over are the ones that nothing honours.
struct Keys {
    owner: String,
    left: Map<String, Value>,
    asked: Vec<&'static str>,
}

impl Keys {
    fn of(owner: String, object: Value) -> Result<Self, McpError> {
        match object {
            Value::Object(left) => Ok(Self { owner, left, asked: Vec::new() }),
            _ => Err(McpError(format!("{owner} must be an object with a `command` or a `url`"))),
        }
    }

    fn error(&self, problem: impl fmt::Display) -> McpError {
        McpError(format!("{}: {problem}", self.owner))
    }

    fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>, McpError> {
        self.asked.push(key);
        let value = self.left.shift_remove(key).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| {
            // serde's message quotes the value, which may be a secret.
            let error = error.to_string();
            let expected = error
                .rfind("expected")
                .filter(|_| error.starts_with("invalid"))
                .map_or(&*error, |at| &error[at..]);
            self.error(format!("`{key}` is wrong: {expected}"))
        })
    }

    fn millis(&mut self, key: &'static str) -> Result<Option<Duration>, McpError> {
        match self.take(key)? {
            Some(0) => {
                Err(self
                    .error(format!("`{key}` is a time in milliseconds, and must be more than 0")))
            }
            millis => Ok(millis.map(Duration::from_millis)),
        }
    }

    fn words(&mut self, key: &'static str) -> Result<Vec<String>, McpError> {
        let words = self.take::<Vec<Value>>(key)?.unwrap_or_default();
        words.into_iter().map(|word| self.text(key, word)).collect()
    }

    fn texts(&mut self, key: &'static str) -> Result<BTreeMap<String, String>, McpError> {
        let texts = self.take::<Map<String, Value>>(key)?.unwrap_or_default();
        texts.into_iter().map(|(name, value)| Ok((name, self.text(key, value)?))).collect()
    }

    /// People leave the quotes off a port or a switch, above all in YAML.
    fn text(&self, key: &str, value: Value) -> Result<String, McpError> {
        match value {
            Value::String(text) => Ok(text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(self.error(format!("`{key}` may hold only text"))),
        }
    }

    fn lacks(&self, any_of: &[&str]) -> McpError {
        let slip = self.left.keys().find_map(|key| Some((key, near_miss(key, any_of)?)));
        let hint = slip
            .map(|(key, meant)| format!(". Did you mean `{meant}` for `{key}`?"))
            .unwrap_or_default();
        self.error(format!("it needs one of `{}`{hint}", any_of.join("`, `")))
    }

    fn finish(self) -> Result<(), McpError> {
        let Some(key) = self.left.keys().next() else { return Ok(()) };
        Err(self.error(match near_miss(key, &self.asked) {
            Some(meant) => format!("`{key}` is not supported here. Did you mean `{meant}`?"),
            None => format!(
                "`{key}` is not supported here. Remove it; the keys are {}",
                self.asked.join(", ")
            ),
        }))
    }
}
