//! `scripts/install.sh`, the Action's first step, against a release on a loopback server.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Ran, run};
use crate::support::assert_has;

const ARCHIVE: &str = "hubhand-1.2.3-aarch64-unknown-linux-musl.tar.gz";
const RELEASE: &str = "served/acme/hubhand/releases/download/v1.2.3";

/// A runner on Linux arm64 with the Action unpacked, no cargo, and a release to download.
struct Runner {
    folder: TempDir,
    server: String,
}

impl Runner {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let runner = Self { server: serve(folder.path().join("served")), folder };
        runner.write(
            "_actions/acme/hubhand/abc/Cargo.toml",
            "[workspace.package]\nversion = \"1.2.3\"\n",
        );
        runner.write(
            "bin/uname",
            "#!/bin/sh\nif [ \"$1\" = -s ]; then echo Linux; else echo aarch64; fi\n",
        );
        runner.write(&format!("{RELEASE}/hubhand"), "#!/bin/sh\necho released\n");
        let tools = "for tool in bash curl cut gzip head mktemp sed sha256sum shasum tar; do \
                     if found=$(command -v $tool); then ln -s \"$found\" .; fi; done";
        runner.sh("bin", tools);
        runner.sh(
            RELEASE,
            &format!("tar -czf {ARCHIVE} hubhand && shasum -a 256 {ARCHIVE} > {ARCHIVE}.sha256"),
        );
        runner
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        // Written by a child, so that no other test's fork holds it open when it is run.
        run(Command::new("sh")
            .args(["-c", "printf %s \"$1\" > \"$0\""])
            .arg(self.path(name))
            .arg(text))
        .exited(0);
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn sh(&self, folder: &str, script: &str) {
        run(Command::new("sh").args(["-c", script]).current_dir(self.path(folder))).exited(0);
    }

    fn install(&self) -> Ran {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../scripts/install.sh");
        let paths = [
            ("PATH", "bin"),
            ("RUNNER_TEMP", ""),
            ("GITHUB_OUTPUT", "output"),
            ("GITHUB_ACTION_PATH", "_actions/acme/hubhand/abc"),
        ];
        let mut bash = Command::new(self.path("bin/bash"));
        bash.arg(script).env_clear().envs(paths.map(|(name, path)| (name, self.path(path))));
        run(bash.env("GITHUB_SERVER_URL", &self.server))
    }

    /// What the program in the step's output prints.
    fn installed(&self) -> Option<String> {
        let output = fs::read_to_string(self.path("output")).ok()?;
        Some(run(&mut Command::new(output.trim().strip_prefix("path=")?)).out)
    }
}

fn serve(root: PathBuf) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<String> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let file =
                fs::read(root.join(head[0].split(' ').nth(1).unwrap().trim_start_matches('/')));
            let (status, body) = file.map_or((404, Vec::new()), |body| (200, body));
            write!(
                stream,
                "HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            )
            .unwrap();
            stream.write_all(&body).unwrap();
        }
    });
    url
}

#[test]
fn the_release_of_the_actions_own_version_is_downloaded() {
    let runner = Runner::new();
    runner.write("bin/hubhand", "#!/bin/sh\necho hubhand 1.2.2\n");
    assert_has(&runner.install().exited(0).out, &["from its release"]);
    assert_eq!(runner.installed().unwrap(), "released\n");
}

#[test]
fn the_same_version_on_path_is_used_as_it_is() {
    let runner = Runner::new();
    runner.write("bin/hubhand", "#!/bin/sh\necho hubhand 1.2.3\n");
    runner.install().exited(0);
    assert_eq!(runner.installed().unwrap(), "hubhand 1.2.3\n");
}

#[test]
fn an_archive_that_does_not_match_its_checksum_is_not_used() {
    for damage in [format!("echo more >> {ARCHIVE}"), format!(": > {ARCHIVE}.sha256")] {
        let runner = Runner::new();
        runner.sh(RELEASE, &damage);
        assert_has(
            &runner.install().exited(1).out,
            &["::error::", "does not match its published checksum"],
        );
        assert_eq!(runner.installed(), None);
    }
}

#[test]
fn without_a_whole_release_it_is_built_or_the_fix_is_named() {
    for missing in [ARCHIVE.to_owned(), format!("{ARCHIVE}.sha256")] {
        let runner = Runner::new();
        runner.sh(RELEASE, &format!("rm {missing}"));
        assert_has(&runner.install().exited(1).out, &["::error::", "install Rust"]);
        assert_eq!(runner.installed(), None);

        runner.write("bin/cargo", "#!/bin/sh\necho cargo \"$@\"\n");
        assert_has(
            &runner.install().exited(0).out,
            &["cargo build --release --locked --package hubhand", "built from source"],
        );
    }
}
