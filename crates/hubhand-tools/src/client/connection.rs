//! One server: starting or reaching it, calling it, and ending it.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::Write;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use hubhand_text::{Secrets, for_log, one_line, shorten};
use rmcp::RoleClient;
use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientConfig, Implementation, ProtocolVersion, Tool,
};
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, ClientServiceExt, RunningService};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{StreamableHttpClientTransport, TokioChildProcess};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::process::{ChildStderr, Command};
use tokio::sync::{RwLock, watch};
use tokio::time::{sleep, timeout};

use super::config::{Child, Reach, Remote, Server, Stderr};
use super::sse::EventStream;

type Session = RunningService<RoleClient, ClientConfig>;
type Failure = Box<dyn Error + Send + Sync>;

/// How many of a child's last lines explain its failure, and how long each may be.
const LAST_LINES: usize = 5;
const LINE_BYTES: u64 = 16 * 1024;
/// How long a child that failed gets to finish saying why.
const LAST_WORDS_WAIT: Duration = Duration::from_millis(200);

/// What the servers of one run share.
pub(super) struct Surroundings {
    /// `PATH` and `HOME`.
    pub inherited: BTreeMap<String, String>,
    pub checkout: PathBuf,
    /// Where a child starts, since launchers such as `npx` obey files in the folder that they start in.
    pub empty_folder: TempDir,
    pub secrets: Secrets,
    pub startup_timeout: Duration,
}

pub(super) struct Connection {
    pub server: Server,
    call_timeout: Duration,
    surroundings: Arc<Surroundings>,
    /// `None` once it is closed.
    session: RwLock<Option<Session>>,
}

impl Connection {
    /// Starts the server and lists its tools.
    pub async fn open(
        server: Server,
        call_timeout: Duration,
        surroundings: Arc<Surroundings>,
    ) -> Result<(Self, Vec<Tool>), String> {
        let call_timeout = server.call_timeout.unwrap_or(call_timeout);
        let mut connection =
            Self { server, call_timeout, surroundings, session: RwLock::default() };
        let (session, tools) = connection.start().await?;
        *connection.session.get_mut() = Some(session);
        Ok((connection, tools))
    }

    /// A call is never sent twice, since it may have been carried out.
    pub async fn call(&self, request: CallToolRequestParams) -> Result<CallToolResult, String> {
        self.revive().await?;
        let session = self.session.read().await;
        let session = session.as_ref().ok_or("it has been closed")?;
        match timeout(self.call_timeout, session.call_tool(request)).await {
            Ok(result) => result.map_err(|error| self.explain(&error)),
            Err(_) => Err(format!(
                "no answer came in {:?}, and the call may still take effect",
                self.call_timeout
            )),
        }
    }

    pub async fn close(&self) {
        if let Some(mut session) = self.session.write().await.take() {
            session.close().await.ok();
        }
    }

    async fn revive(&self) -> Result<(), String> {
        let is_gone = |session: &Option<Session>| {
            session.as_ref().is_some_and(|session| session.is_transport_closed())
        };
        if !is_gone(&*self.session.read().await) {
            return Ok(());
        }
        let (revival, mut session) = (&self.server.revival, self.session.write().await);
        let mut problem = "it has ended; do without its tools".to_owned();
        for _ in (0..revival.max_attempts).take_while(|_| revival.enabled) {
            if !is_gone(&session) {
                break;
            }
            sleep(Duration::from_millis(revival.delay_ms)).await;
            match self.start().await {
                Ok((fresh, _)) => *session = Some(fresh),
                Err(why) => problem = why,
            }
        }
        if is_gone(&session) { Err(problem) } else { Ok(()) }
    }

    async fn start(&self) -> Result<(Session, Vec<Tool>), String> {
        let (said, mut last_lines) = watch::channel(Vec::new());
        let starting = async move {
            let session = match &self.server.reach {
                Reach::Child(child) => {
                    either_generation(|mode| self.spawn(child, mode, said.clone())).await?
                }
                Reach::Remote(remote) => reach(remote).await?,
            };
            let has_tools =
                session.peer_info().is_none_or(|info| info.capabilities.tools.is_some());
            let tools = if has_tools { session.list_all_tools().await? } else { Vec::new() };
            Ok::<_, Failure>((session, tools))
        };
        let limit = self.surroundings.startup_timeout;
        let mut problem = match timeout(limit, starting).await {
            Ok(Ok(started)) => return Ok(started),
            Ok(Err(error)) => self.explain(&*error),
            Err(_) => format!("it was not ready in {limit:?}"),
        };
        timeout(LAST_WORDS_WAIT, last_lines.wait_for(|_| false)).await.ok();
        if !last_lines.borrow().is_empty() {
            problem += &format!(". It printed: {}", last_lines.borrow().join(" | "));
        }
        if matches!(&self.server.reach, Reach::Child(child) if child.cwd.is_none() && self.names_checkout_file(child))
        {
            problem += ". It starts in an empty folder; `\"cwd\": \".\"` starts it in the checkout, whose files then control it";
        }
        Err(problem)
    }

    fn names_checkout_file(&self, child: &Child) -> bool {
        let is_there = |word: &&String| {
            !word.is_empty()
                && !word.starts_with('/')
                && self.surroundings.checkout.join(word).exists()
        };
        child.args.iter().chain([&child.command]).any(|word| is_there(&word))
    }

    async fn spawn(
        &self,
        child: &Child,
        mode: ClientLifecycleMode,
        said: watch::Sender<Vec<String>>,
    ) -> Result<Session, Failure> {
        let Surroundings { inherited, checkout, empty_folder, .. } = &*self.surroundings;
        let folder = child
            .cwd
            .as_ref()
            .map_or_else(|| empty_folder.path().to_owned(), |cwd| checkout.join(cwd));
        if !folder.is_dir() {
            return Err(format!("its `cwd`, {}, is not a folder", folder.display()).into());
        }
        let mut command = Command::new(&child.command);
        command
            .args(&child.args)
            .env_clear()
            .envs(inherited)
            .envs(&child.env)
            .current_dir(folder)
            .kill_on_drop(true);
        let stderr = if child.stderr == Stderr::Ignore { Stdio::null() } else { Stdio::piped() };
        let spawned = TokioChildProcess::builder(command).stderr(stderr).spawn();
        let (transport, stderr) =
            spawned.map_err(|error| format!("`{}` cannot be run: {error}", child.command))?;
        if let Some(stderr) = stderr {
            let shown_as = (child.stderr == Stderr::Inherit).then(|| self.server.name.clone());
            tokio::spawn(listen(stderr, self.surroundings.secrets.clone(), shown_as, said));
        }
        Ok(introduction().serve_with_lifecycle(transport, mode).await?)
    }

    /// The innermost cause, since the outer ones only name the library's types.
    fn explain(&self, mut error: &(dyn Error + 'static)) -> String {
        match error.downcast_ref::<ClientInitializeError>() {
            Some(refusal) if refusal.is_authorization_required() => {
                return "it refused the credentials. Give it a valid `Authorization` in `headers`"
                    .into();
            }
            Some(ClientInitializeError::TransportError { error: inner, .. }) => error = inner,
            _ => {}
        }
        while let Some(source) = error.source() {
            error = source;
        }
        shorten(&one_line(&self.surroundings.secrets.redact(&error.to_string())), 500).into_owned()
    }
}

fn introduction() -> ClientConfig {
    let mut config = ClientConfig::default();
    config.client_info = Implementation::new("hubhand", env!("CARGO_PKG_VERSION"));
    config
}

/// Tries `initialize` first, because some older servers end at any other first message.
async fn either_generation<Opening>(
    open: impl Fn(ClientLifecycleMode) -> Opening,
) -> Result<Session, Failure>
where
    Opening: Future<Output = Result<Session, Failure>>,
{
    let first = match open(ClientLifecycleMode::Initialize).await {
        Ok(session) => return Ok(session),
        Err(error) => error,
    };
    if !matches!(
        first.downcast_ref(),
        Some(ClientInitializeError::JsonRpcError(_) | ClientInitializeError::TransportError { .. })
    ) {
        return Err(first);
    }
    open(ClientLifecycleMode::Discover { preferred_versions: vec![ProtocolVersion::LATEST] })
        .await
        .map_err(|_| first)
}

async fn reach(remote: &Remote) -> Result<Session, Failure> {
    let streamable = |mode| async move {
        let headers =
            remote.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect();
        let config = StreamableHttpClientTransportConfig::with_uri(remote.url.as_str())
            .custom_headers(headers);
        Ok(introduction()
            .serve_with_lifecycle(StreamableHttpClientTransport::from_config(config), mode)
            .await?)
    };
    let sse = async {
        Ok(introduction()
            .serve_with_lifecycle(EventStream::open(remote).await?, ClientLifecycleMode::Initialize)
            .await?)
    };
    if !remote.streamable {
        return sse.await;
    }
    match either_generation(streamable).await {
        Err(first) if remote.sse => sse.await.map_err(|_: Failure| first),
        result => result,
    }
}

/// Keeps a child's last lines, and with `shown_as` also prints each under that name.
async fn listen(
    stderr: ChildStderr,
    secrets: Secrets,
    shown_as: Option<String>,
    said: watch::Sender<Vec<String>>,
) {
    let (mut stderr, mut bytes) = (BufReader::new(stderr), Vec::new());
    while (&mut stderr)
        .take(LINE_BYTES)
        .read_until(b'\n', &mut bytes)
        .await
        .is_ok_and(|count| count > 0)
    {
        let line =
            secrets.redact(&one_line(&for_log(&String::from_utf8_lossy(&bytes)))).into_owned();
        bytes.clear();
        if let Some(name) = &shown_as {
            writeln!(std::io::stderr(), "[{name}] {line}").ok();
        }
        said.send_modify(|lines| {
            lines.extend((!line.is_empty()).then(|| shorten(&line, 200).into_owned()));
            lines.drain(..lines.len().saturating_sub(LAST_LINES));
        });
    }
}
