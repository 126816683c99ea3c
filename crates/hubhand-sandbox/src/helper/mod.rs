//! The helper process: it confines itself once, then starts every command. It has one thread.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod confine;
mod processes;
mod serve;

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;

use crate::protocol::{self, HELPER_VARIABLE, Plan, Verdict};
use crate::{Level, Shortfall};

/// Becomes the helper and never returns, if a [`Sandbox`](crate::Sandbox) started this process.
/// Call it first in `main`: the kernel gives namespaces only to a process with one thread.
pub fn enter_helper_if_asked() {
    if std::env::var_os(HELPER_VARIABLE).is_some() {
        let code = i32::from(work().is_err());
        // SAFETY: `_exit` is always safe. The host program has not started, so its exit handlers must not run.
        unsafe { libc::_exit(code) }
    }
}

fn work() -> io::Result<()> {
    processes::detach()?;
    let mut control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let mut line = String::new();
    BufReader::new(&control).read_line(&mut line)?;
    let plan: Plan = serde_json::from_str(&line)?;

    let (verdict, listeners): (Verdict, _) = match confine(&plan) {
        Ok(listeners) => (Ok(()), listeners),
        Err(shortfall) => (Err(shortfall), Vec::new()),
    };
    std::env::set_current_dir(if verdict.is_ok() { plan.root.as_path() } else { "/".as_ref() })?;
    protocol::send(
        &control,
        &serde_json::to_vec(&verdict)?,
        &listeners.iter().map(AsFd::as_fd).collect::<Vec<_>>(),
    )?;
    drop(listeners);
    if verdict.is_err() {
        return Ok(());
    }

    let mut server = serve::Server::new(&plan, &control)?;
    let served = server.serve();
    server.end_every_process()?;
    served?;
    control.write_all(b"!")
}

fn confine(plan: &Plan) -> Result<Vec<TcpListener>, Shortfall> {
    match plan.level {
        Level::None => Ok(Vec::new()),
        #[cfg(target_os = "linux")]
        _ => confine::enter(plan),
        #[cfg(not(target_os = "linux"))]
        level => Err(Shortfall {
            level,
            reason: "it needs Linux".to_owned(),
            remedy:
                "Use a Linux machine, or set `shell_sandbox` to `none` to run commands unconfined."
                    .to_owned(),
        }),
    }
}
