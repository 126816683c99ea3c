//! Headless Chromium, driven through its DevTools protocol on a pipe.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::project;

const NAMES: [&str; 3] = ["google-chrome", "chromium", "chromium-browser"];
/// The browser resolves no name and calls no home.
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --hide-scrollbars '--host-resolver-rules=MAP * ~NOTFOUND'";

pub struct Browser {
    child: Child,
    commands: ChildStdin,
    replies: BufReader<ChildStdout>,
    session: Value,
    last_id: u64,
    /// What the open page has reported.
    pub events: Vec<Value>,
    _profile: TempDir,
}

/// The browser on PATH, else Debian's, which only root can install.
fn program() -> Result<&'static str> {
    let starts = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    if let Some(name) = NAMES.into_iter().find(starts) {
        return Ok(name);
    }
    let install = "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-liberation";
    project::run(Command::new("sh").args(["-c", install]).stdout(Stdio::null()))
        .context("install Chromium or Chrome, and put it on PATH")?;
    Ok("chromium")
}

impl Browser {
    pub fn start() -> Result<Self> {
        let profile = tempfile::tempdir()?;
        // The protocol uses descriptors 3 and 4. As root, Chromium starts only without its sandbox.
        let script = format!(
            "exec \"$0\" {FLAGS} --user-data-dir=\"$1\" $([ \"$(id -u)\" = 0 ] && echo --no-sandbox) 3<&0 4>&1 </dev/null >/dev/null 2>&1"
        );
        let mut shell = Command::new("sh");
        let mut child = shell
            .args(["-c", &script, program()?])
            .arg(profile.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (commands, replies) =
            child.stdin.take().zip(child.stdout.take()).context("the browser has no pipes")?;
        let replies = BufReader::new(replies);
        let mut browser = Self {
            child,
            commands,
            replies,
            session: Value::Null,
            last_id: 0,
            events: Vec::new(),
            _profile: profile,
        };
        let target = browser.call("Target.createTarget", json!({ "url": "about:blank" }))?;
        browser.session = browser.call(
            "Target.attachToTarget",
            json!({ "targetId": target["targetId"], "flatten": true }),
        )?["sessionId"]
            .take();
        for domain in ["Page", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}))?;
        }
        Ok(browser)
    }

    fn receive(&mut self) -> Result<Value> {
        let mut message = Vec::new();
        self.replies.read_until(0, &mut message)?;
        ensure!(message.pop() == Some(0), "the browser ended");
        Ok(serde_json::from_slice(&message)?)
    }

    pub fn call(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let mut command = json!({ "id": self.last_id, "method": method, "params": params });
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        write!(self.commands, "{command}\0")?;
        loop {
            let mut message = self.receive()?;
            match message.get("error") {
                _ if message["id"] != self.last_id => self.events.push(message),
                Some(error) => bail!("{method}: {error}"),
                None => return Ok(message["result"].take()),
            }
        }
    }

    /// Loads a file on a screen of this width, in the `light` or `dark` scheme.
    pub fn open(&mut self, file: &Path, width: u32, scheme: &str) -> Result<()> {
        let screen = json!({ "width": width, "height": 800, "deviceScaleFactor": 1.5, "mobile": width < 500 });
        self.call("Emulation.setDeviceMetricsOverride", screen)?;
        self.call(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        )?;
        self.events.clear();
        self.call("Page.navigate", json!({ "url": format!("file://{}", file.display()) }))?;
        while !self.events.iter().any(|event| event["method"] == "Page.loadEventFired") {
            let event = self.receive()?;
            self.events.push(event);
        }
        Ok(())
    }

    pub fn evaluate(&mut self, expression: &str) -> Result<Value> {
        let mut reply = self
            .call("Runtime.evaluate", json!({ "expression": expression, "returnByValue": true }))?;
        ensure!(reply["exceptionDetails"].is_null(), "{expression}: {}", reply["exceptionDetails"]);
        Ok(reply["result"]["value"].take())
    }

    /// The whole page as a PNG.
    pub fn screenshot(&mut self) -> Result<Vec<u8>> {
        let reply =
            self.call("Page.captureScreenshot", json!({ "captureBeyondViewport": true }))?;
        Ok(base64::prelude::BASE64_STANDARD.decode(reply["data"].as_str().unwrap_or_default())?)
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = Value::Null;
        if self.call("Browser.close", json!({})).is_err() {
            let _ = self.child.kill();
        }
        let _ = self.child.wait();
    }
}
