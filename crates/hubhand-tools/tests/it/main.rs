//! The tools against the stand-in GitHub, and MCP in both directions.
#![allow(clippy::unwrap_used)]

mod approval;
mod auto;
mod client;
mod guardrails;
mod outputs;
mod reads;
mod server;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use hubhand_testkit::github::{GitHub, Repo};
use hubhand_tools::agent::{CallContext, Tool, ToolError};
use hubhand_tools::approval::{Approver, Decision, Guard, Pending};
use hubhand_tools::github::catalogue::{Context, Preset};
use hubhand_tools::github::{Client, Endpoints, Patience, Token};
use hubhand_tools::{Executor, Output, Reply, Secrets, Selection, Toolbox};
use serde_json::{Value, json};

/// `acme/widgets` with one open issue, and its maintainer's token.
struct World {
    github: GitHub,
    repo: Repo,
    token: String,
}

impl World {
    fn new() -> Self {
        let github = GitHub::start();
        let repo = github.repo("acme/widgets", &[("README.md", "A widget.\n")]);
        repo.open_issue("outsider", "The widget crashes", "It crashes on start.");
        let token = github.personal_token("maintainer");
        Self { github, repo, token }
    }

    fn executor(&self) -> Executor {
        let (endpoints, secrets) =
            (Endpoints::from_env(&self.github.env()).unwrap(), Secrets::new());
        secrets.add(&self.token);
        let client = Client::new(endpoints, Token::fixed(self.token.clone()), secrets.clone());
        Executor::new(client.with_patience(Patience::instant()), secrets).paced(Duration::ZERO)
    }

    fn guard(&self) -> Guard {
        Guard::new(self.executor())
    }

    fn bodies(&self) -> Vec<String> {
        self.repo
            .comments(1)
            .iter()
            .map(|comment| comment.body.lines().next().unwrap().to_owned())
            .collect()
    }
}

fn widgets() -> hubhand_tools::github::Repo {
    "acme/widgets".parse().unwrap()
}

fn toolbox(guard: Guard) -> Toolbox {
    toolbox_of(Preset::Maintainer, guard)
}

fn toolbox_of(selection: impl Into<Selection>, guard: Guard) -> Toolbox {
    Toolbox::new(selection, guard).with_context(Context::of(&widgets()))
}

fn comment(body: &str) -> Value {
    json!({ "issueNumber": 1, "body": body })
}

fn label(name: &str) -> Value {
    json!({ "issueNumber": 1, "labels": [name] })
}

#[track_caller]
fn done(reply: Reply) -> Output {
    let Reply::Done(output) = reply else { panic!("still waiting: {reply:?}") };
    output
}

#[track_caller]
fn waiting(reply: Reply) -> Pending {
    let Reply::Waiting(pending) = reply else { panic!("not waiting: {reply:?}") };
    pending
}

fn names(tools: &[Arc<dyn Tool>]) -> Vec<&str> {
    tools.iter().map(|tool| tool.spec().name.as_str()).collect()
}

async fn call(tools: &[Arc<dyn Tool>], name: &str, input: Value) -> Result<String, ToolError> {
    let tool = tools
        .iter()
        .find(|tool| tool.spec().name == name)
        .unwrap_or_else(|| panic!("no {name} in {:?}", names(tools)));
    tool.call(input, &CallContext::default()).await
}

/// Gives its answers in order, and panics when asked once more.
struct Person {
    answers: Mutex<VecDeque<Decision>>,
    asked: Mutex<Vec<Pending>>,
}

impl Person {
    fn answering(answers: impl IntoIterator<Item = Decision>) -> Arc<Self> {
        Arc::new(Self {
            answers: Mutex::new(answers.into_iter().collect()),
            asked: Mutex::default(),
        })
    }

    fn asked_about(&self) -> Vec<String> {
        self.asked.lock().unwrap().iter().map(|pending| pending.tool.clone()).collect()
    }
}

#[async_trait]
impl Approver for Person {
    async fn decide(&self, pending: &Pending) -> Decision {
        self.asked.lock().unwrap().push(pending.clone());
        self.answers.lock().unwrap().pop_front().expect("an unexpected question")
    }
}

#[macro_export]
macro_rules! assert_holds {
    ($text:expr, $($part:expr),+) => {{
        let text = $text.to_string();
        $(assert!(text.contains($part), "{:?} is not in: {text}", $part);)+
    }};
}
