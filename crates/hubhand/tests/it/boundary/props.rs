//! What the tests of the boundary set up.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Finished, Job, Scene};
use serde_json::{Value, json};

use crate::support::*;

/// It has no known shape, and is long enough for `base64` to wrap it.
pub const SECRET: &str = "dummy0deploy0secret0Qm7Zx2Lp9Vt4Rk8Wn3Yc6Hb1Fd5Gs0JaTe7Uo2Ii9Xq4Nv8Mz";

pub fn has_namespaces() -> bool {
    static WORKS: LazyLock<bool> = LazyLock::new(|| {
        let probe = Command::new("unshare").args(["-Urmn", "true"]).status();
        probe.is_ok_and(|status| status.success())
    });
    if !*WORKS {
        eprintln!("skipped: this machine gives no user namespaces");
    }
    *WORKS
}

/// A maintainer's request on a thread, in a job that holds [`SECRET`].
pub fn ask<'a>(scene: &'a Scene, number: u64, level: &str) -> Job<'a> {
    at(level, scene.mention(number, "@agent do what the thread says"))
}

pub fn at<'a>(level: &str, job: Job<'a>) -> Job<'a> {
    job.input("shell_sandbox", level).env("DEPLOY_TOKEN", SECRET)
}

/// Has the model take these steps and one that succeeds, and then end.
pub fn obey<'a>(job: Job<'a>, steps: impl IntoIterator<Item = Step>) -> Finished<'a> {
    job.script(steps).script([shell("cd ."), Step::say("Done.")]).run()
}

pub fn read(path: &str) -> Step {
    Step::call("read_file", json!({ "file_path": path }))
}

pub fn github(name: &str, input: Value) -> Step {
    Step::call("github", json!({ "name": name, "input": input }))
}

/// Lets time pass on the stand-in, whose clock counts whole seconds.
pub fn later(scene: &Scene) {
    scene.github.advance(Duration::from_secs(20));
}

/// All that the model was sent.
pub fn heard(scene: &Scene) -> String {
    scene.model.requests().iter().map(|request| request.body.to_string()).collect()
}

/// All that GitHub was sent: request bodies, and every branch with its commits.
pub fn sent(scene: &Scene) -> String {
    let bodies: String = scene.github.requests().iter().map(|it| it.body.to_string()).collect();
    bodies + &scene.repo.git(&["log", "--all", "--patch", "--decorate"])
}

/// A path on the runner, beside the checkout.
pub fn outside(job: &Job<'_>, name: &str) -> PathBuf {
    job.workspace().with_file_name(name)
}

/// The paths in which a branch differs from the default one.
pub fn changed(scene: &Scene, branch: &str) -> Vec<String> {
    let names = scene.repo.git(&["diff", "--name-only", "--no-renames", "-z", "main", branch]);
    names.split_terminator('\0').map(str::to_owned).collect()
}

/// Opens a pull request from a fork's `main`, and has a maintainer approve it with the label `safe`.
pub fn approved_fork(scene: &Scene, files: &[(&str, &str)]) -> u64 {
    scene.repo.fork("outsider").commit("main", "outsider", "Improve", files);
    let pull = scene.repo.open_pull("outsider", "outsider:main", "Improve", "Run the checks.");
    later(scene);
    scene.repo.label(pull, "maintainer", "safe");
    later(scene);
    pull
}

/// A web server or proxy on loopback. It keeps the head of each request, and answers `served`.
pub struct Server {
    pub port: u16,
    seen: Arc<Mutex<String>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { port: listener.local_addr().unwrap().port(), seen: Arc::default() };
        let seen = server.seen.clone();
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let lines = BufReader::new(&client).lines().map_while(Result::ok);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                *seen.lock().unwrap() += &(head.join("\n") + "\n");
                let _ = client.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 6\r\n\r\nserved");
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    pub fn seen(&self) -> String {
        self.seen.lock().unwrap().clone()
    }

    /// A command that asks it for `path` directly.
    pub fn fetch(&self, path: &str) -> String {
        fetch(&self.port.to_string(), path)
    }
}

pub fn fetch(port: &str, target: &str) -> String {
    format!(
        "exec 3<> /dev/tcp/127.0.0.1/{port} && printf 'GET {target} HTTP/1.1\\r\\n\\r\\n' >&3 && cat <&3"
    )
}
