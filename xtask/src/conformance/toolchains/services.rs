//! What runs outside the sandbox for a project: a company mirror behind a proxy, or a database.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, bail};
use hubhand_sandbox::Network;

use super::Runner;
use crate::project;

/// Only the pretend proxy knows this name.
pub const MIRROR: &str = "http://mirror.test";

/// Stopped when dropped.
pub struct Service(Child);

impl Drop for Service {
    fn drop(&mut self) {
        project::run(Command::new("kill").args(["-INT", &self.0.id().to_string()])).ok();
        self.0.wait().ok();
    }
}

/// Gives the runner a proxy that serves the runner's `mirror` folder as [`MIRROR`].
pub fn start_mirror(runner: &mut Runner) -> Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    for name in ["http_proxy", "https_proxy"] {
        runner.set(name, &format!("http://{}", listener.local_addr()?));
    }
    let folder = runner.path("mirror");
    thread::spawn(move || {
        listener.incoming().flatten().for_each(|client| drop(serve(&client, &folder)))
    });
    Ok(())
}

fn serve(mut client: &TcpStream, folder: &Path) -> Result<()> {
    let head: Vec<String> = BufReader::new(client)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let url = head.first().and_then(|line| line.split(' ').nth(1)).context("no request")?;
    let file = url
        .strip_prefix(MIRROR)
        .and_then(|path| fs::read(folder.join(path.trim_start_matches('/'))).ok());
    let (status, body) = file.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
    write!(
        client,
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )?;
    Ok(client.write_all(&body)?)
}

/// Starts PostgreSQL as a service container would be: on a port of the host's loopback.
pub fn start_postgres(runner: &mut Runner) -> Result<()> {
    // PostgreSQL refuses to run as root, so it is told that we are someone else.
    let program = |name: &str| {
        let mut command = Command::new("unshare");
        command.args(["--map-user=65534", "--map-group=65534"]).arg(runner.tools.join(name));
        command.arg("-D").arg(runner.path("database")).stdout(Stdio::null());
        command
    };
    project::run(program("initdb").args([
        "--username=tester",
        "--auth=trust",
        "--no-sync",
        "--locale=C",
    ]))?;
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let server = program("postgres")
        .args(["-h", "127.0.0.1", "-k", "", "-p", &port])
        .stderr(Stdio::null())
        .spawn()?;
    runner.services.push(Service(server));

    runner.set("DATABASE_URL", &format!("postgres://tester@localhost:{port}/postgres"));
    runner.rules.variables.push("DATABASE_URL".to_owned());
    runner.rules.network = Network::parse(["node", &format!("localhost:{port}")])?;
    for _ in 0..300 {
        if Command::new(runner.tools.join("pg_isready"))
            .args(["-q", "-h", "127.0.0.1", "-p", &port])
            .status()?
            .success()
        {
            return Ok(());
        }
        thread::sleep(Duration::from_millis(100));
    }
    bail!("PostgreSQL did not start")
}
