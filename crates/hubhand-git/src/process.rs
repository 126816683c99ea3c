//! Starts git with no inherited configuration, hooks, prompts or terminal.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::LazyLock;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::{Error, Oid, Result};

/// What git needs to reach a server from behind a company's proxy.
const NETWORK_VARIABLES: [&str; 12] = [
    "HTTPS_PROXY",
    "https_proxy",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "CURL_CA_BUNDLE",
];

pub(crate) const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Found once, before any command has run: PATH may hold a folder that commands can write to.
static PROGRAM: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let path = std::env::var_os("PATH")?;
    std::env::split_paths(&path)
        .map(|folder| folder.join("git"))
        .find(|git| git.is_absolute() && git.is_file())
});

/// One run of git.
pub(crate) struct Git {
    command: Command,
    name: String,
    input: Option<Vec<u8>>,
    settings: usize,
}

impl Git {
    pub(crate) fn new(folder: &Path, arguments: &[&str]) -> Self {
        let mut command = Command::new(PROGRAM.as_deref().unwrap_or(Path::new("git")));
        command
            .args(arguments)
            .current_dir(folder)
            .env_clear()
            .envs(NETWORK_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))))
            .envs([
                ("PATH", SYSTEM_PATH),
                ("LC_ALL", "C"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_CONFIG_GLOBAL", "/dev/null"),
                ("GIT_TERMINAL_PROMPT", "0"),
                ("GIT_LITERAL_PATHSPECS", "1"),
            ])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        let name = arguments.first().copied().unwrap_or_default().to_owned();
        Self { command, name, input: None, settings: 0 }
    }

    pub(crate) fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub(crate) fn in_folder(mut self, folder: &Path) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Sets configuration through the environment, which other users cannot list as they can arguments.
    pub(crate) fn config(mut self, key: &str, value: &str) -> Self {
        let index = self.settings;
        self.settings += 1;
        self.env(&format!("GIT_CONFIG_KEY_{index}"), key)
            .env(&format!("GIT_CONFIG_VALUE_{index}"), value)
            .env("GIT_CONFIG_COUNT", (index + 1).to_string())
    }

    pub(crate) fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.input = Some(bytes.into());
        self
    }

    /// Runs to the end, whatever the exit code.
    pub(crate) async fn output(mut self) -> Result<Output> {
        if PROGRAM.is_none() {
            return Err(Error::NotInstalled);
        }
        let mut child = self
            .command
            .stdin(if self.input.is_some() { Stdio::piped() } else { Stdio::null() })
            .spawn()?;
        let pipe = child.stdin.take().zip(self.input);
        let feed = async {
            if let Some((mut stdin, input)) = pipe {
                // If git stops reading, its own message says why.
                let _ = stdin.write_all(&input).await;
            }
        };
        Ok(tokio::join!(feed, child.wait_with_output()).1?)
    }

    pub(crate) async fn bytes(self) -> Result<Vec<u8>> {
        let command = self.name.clone();
        let output = self.output().await?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(Error::Failed { command, message: text(&output.stderr) })
        }
    }

    pub(crate) async fn text(self) -> Result<String> {
        Ok(text(&self.bytes().await?))
    }

    pub(crate) async fn oid(self) -> Result<Oid> {
        self.text().await?.parse()
    }

    /// The output of a question that git answers with "no" by failing.
    pub(crate) async fn answer(self) -> Result<Option<String>> {
        let output = self.output().await?;
        Ok(output.status.success().then(|| text(&output.stdout)))
    }
}

pub(crate) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

/// The fields of `-z` output.
pub(crate) fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == 0).filter(|field| !field.is_empty())
}

/// Input for `-z --stdin`.
pub(crate) fn joined<'a>(fields: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    fields.into_iter().flat_map(|field| field.iter().copied().chain([0])).collect()
}
