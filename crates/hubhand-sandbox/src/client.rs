//! Our end of one helper process.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::UnixStream;
use tokio::sync::OnceCell;
use tokio::time::timeout;

use crate::protocol::{self, HELPER_VARIABLE, Plan, Verdict};
use crate::{RunError, StartError, StopError};

/// How long the helper may take to do something that takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(30);

/// Dropping it closes the socket, at which the helper ends every process and then itself.
pub(crate) struct Helper {
    control: UnixStream,
    stopped: OnceCell<bool>,
}

impl Helper {
    /// Starts the program, which then waits for its plan.
    pub fn spawn(path: &Path) -> Result<Self, StartError> {
        let spawn = || {
            let (control, theirs) = socket_pair()?;
            let mut command = tokio::process::Command::new(path);
            command
                .env_clear()
                .env(HELPER_VARIABLE, "1")
                .stdin(theirs)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()?;
            Ok(Self { control, stopped: OnceCell::new() })
        };
        spawn().map_err(|cause| StartError::Helper { path: path.to_owned(), cause })
    }

    /// Has the helper confine itself. Returns the listeners that it opened in its own network.
    pub async fn confine(&mut self, path: &Path, plan: &Plan) -> Result<Vec<OwnedFd>, StartError> {
        let exchange = async {
            let mut line = serde_json::to_vec(plan)?;
            line.push(b'\n');
            self.control.write_all(&line).await?;
            let mut answer = [0; 8192];
            let (length, listeners) = self.receive(&mut answer).await?;
            if length == 0 {
                return Err(io::Error::other("it ended without an answer"));
            }
            Ok((serde_json::from_slice::<Verdict>(&answer[..length])?, listeners))
        };
        let (verdict, listeners) = timeout(PATIENCE, exchange)
            .await
            .unwrap_or_else(|elapsed| Err(elapsed.into()))
            .map_err(|cause| StartError::Helper { path: path.to_owned(), cause })?;
        verdict.map(|()| listeners).map_err(StartError::Unavailable)
    }

    /// The exit code, or `None` if the command was killed at its time limit.
    pub async fn run(
        &self,
        command: &str,
        output: &File,
        limit: Duration,
    ) -> Result<Option<i32>, RunError> {
        let (mut link, theirs) = socket_pair()?;
        let exchange = async {
            let offer = || protocol::send(&self.control, b"!", &[theirs.as_fd(), output.as_fd()]);
            self.control.async_io(Interest::WRITABLE, offer).await?;
            drop(theirs);
            link.write_all(&[command.as_bytes(), b"\0"].concat()).await?;
            if let Ok(code) = timeout(limit, link.read_u8()).await {
                return Ok(Some(i32::from(code?)));
            }
            link.shutdown().await?;
            // A process stuck in the kernel cannot be killed, and its output so far is still worth having.
            timeout(PATIENCE, link.read_u8()).await.ok();
            io::Result::Ok(None)
        };
        exchange.await.map_err(|_| RunError::Stopped)
    }

    pub async fn sweep(&self) -> Result<(), StopError> {
        let exchange = async {
            let (mut link, theirs) = socket_pair()?;
            let offer = || protocol::send(&self.control, b"!", &[theirs.as_fd()]);
            self.control.async_io(Interest::WRITABLE, offer).await?;
            drop(theirs);
            link.read_u8().await
        };
        matches!(timeout(PATIENCE, exchange).await, Ok(Ok(_))).then_some(()).ok_or(StopError)
    }

    pub async fn stop(&self) -> Result<(), StopError> {
        let ask = || async {
            rustix::net::shutdown(&self.control, rustix::net::Shutdown::Write).ok();
            matches!(timeout(PATIENCE, self.receive(&mut [0])).await, Ok(Ok((1, _))))
        };
        self.stopped.get_or_init(ask).await.then_some(()).ok_or(StopError)
    }

    async fn receive(&self, bytes: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
        self.control.async_io(Interest::READABLE, || protocol::receive(&self.control, bytes)).await
    }
}

/// Our end is asynchronous, and the helper's blocks.
fn socket_pair() -> io::Result<(UnixStream, OwnedFd)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    ours.set_nonblocking(true)?;
    Ok((UnixStream::from_std(ours)?, theirs.into()))
}
