//! A model that plays a script on loopback, and refuses malformed requests as a provider would.
//!
//! It speaks five formats, told apart by path: Anthropic Messages, OpenAI Chat Completions and
//! Responses, Gemini, and Bedrock Converse. `/token` stands in for Google's OAuth endpoint.

mod anthropic;
mod bedrock;
mod chat;
mod format;
mod gemini;
mod request;
mod responses;
mod script;
mod server;

use std::net::TcpListener;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use tokio::sync::oneshot;

pub use request::Request;
pub use script::{Block, Step, Stop, StreamFault};
use server::Stage;

const KEY: &str = "scripted-model-key-7f3a9c1e5b";

/// The running model. It has a thread of its own, and stops when dropped.
pub struct ScriptedModel {
    url: String,
    stage: Stage,
    _running: oneshot::Sender<()>,
}

impl ScriptedModel {
    /// Starts serving `script`, one step for each well-formed request.
    pub fn start(script: impl IntoIterator<Item = Step>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let url = format!("http://{}", listener.local_addr().expect("the listener is bound"));
        let stage = Stage::default();
        stage.log().script.extend(script);
        let (running, dropped) = oneshot::channel();
        let served = stage.clone();
        std::thread::spawn(move || serve(listener, served, dropped).expect("the model serves"));
        Self { url, stage, _running: running }
    }

    /// The root URL. OpenAI's formats are under `/v1`.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The one key that it accepts.
    pub fn key(&self) -> &'static str {
        KEY
    }

    /// The variables that point the default provider, Anthropic, at this model.
    pub fn env(&self) -> [(String, String); 2] {
        [("ANTHROPIC_API_KEY".into(), KEY.into()), ("ANTHROPIC_BASE_URL".into(), self.url.clone())]
    }

    /// Adds steps to the end of the script.
    pub fn extend(&self, steps: impl IntoIterator<Item = Step>) {
        self.stage.log().script.extend(steps);
    }

    /// From now on, requests are kept without their `body`. Those of a very long run would fill the memory.
    pub fn forget_bodies(&self) {
        self.stage.log().forgets_bodies = true;
    }

    /// The well-formed requests so far.
    pub fn requests(&self) -> Vec<Request> {
        self.stage.log().requests.clone()
    }

    /// Why each other request was refused. One that comes after the script's end is in both lists.
    pub fn refusals(&self) -> Vec<String> {
        self.stage.log().refusals.clone()
    }

    /// How many connections were opened to it.
    pub fn connections(&self) -> usize {
        self.stage.log().connections
    }

    /// How many steps have not been played, leaving aside one that plays for ever.
    pub fn steps_left(&self) -> usize {
        self.stage.log().script.iter().filter(|step| !step.repeats).count()
    }

    /// Panics unless the whole script was played and no request was refused.
    #[track_caller]
    pub fn assert_finished(&self) {
        assert_eq!(self.refusals(), [""; 0], "the model refused requests");
        assert_eq!(self.steps_left(), 0, "the script was not used up");
    }
}

#[tokio::main(flavor = "current_thread")]
async fn serve(
    listener: TcpListener,
    stage: Stage,
    dropped: oneshot::Receiver<()>,
) -> std::io::Result<()> {
    listener.set_nonblocking(true)?;
    let counted = stage.clone();
    let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(move |connection| {
        // Failing to set it only makes replies slower.
        let _ = connection.set_nodelay(true);
        counted.log().connections += 1;
    });
    let app = Router::new().fallback(server::answer).layer(DefaultBodyLimit::disable());
    tokio::select! {
        result = axum::serve(listener, app.with_state(stage)) => result,
        _ = dropped => Ok(()),
    }
}
