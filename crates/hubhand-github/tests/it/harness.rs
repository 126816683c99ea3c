//! A stand-in with one repository, and blocking ways to run operations on it.

use hubhand_github::catalogue::{self, Call, Context};
use hubhand_github::{Client, Endpoints, Patience, Read, Repo, Result, Token, Trust, Write};
use hubhand_testkit::github::{self as standin, GitHub};
use hubhand_text::Secrets;
use serde_json::Value;
use tokio::runtime::Runtime;

pub const CODE: &str = "fn one() {}\nfn two() {}\n";

pub struct Site {
    pub github: GitHub,
    pub repo: standin::Repo,
    pub secrets: Secrets,
    /// Acts as the workflow's own token, unless a test replaces it.
    pub client: Client,
    pub trust: Option<Trust>,
    runtime: Runtime,
}

pub fn widgets() -> Repo {
    "acme/widgets".parse().unwrap()
}

impl Site {
    pub fn new() -> Self {
        Self::on(GitHub::start())
    }

    pub fn on(github: GitHub) -> Self {
        let repo = github.repo("acme/widgets", &[("README.md", "hi\n"), ("src/lib.rs", CODE)]);
        let secrets = Secrets::new();
        let endpoints = Endpoints::from_env(&github.env()).unwrap();
        let client = Client::new(endpoints, Token::fixed(repo.actions_token()), secrets.clone())
            .with_patience(Patience::instant());
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { github, repo, secrets, client, trust: None, runtime }
    }

    pub fn use_token(&mut self, token: Token) {
        self.client = self.client.with_token(token);
    }

    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    pub fn read<R: Read>(&self, read: R) -> Result<R::Output> {
        self.wait(read.read(&self.client))
    }

    pub fn send<W: Write>(&self, write: &W) -> Result<W::Output> {
        self.wait(write.send(&self.client))
    }

    /// A tool's whole result.
    pub fn run(&self, tool: &str, input: Value) -> Result<Value> {
        match parse(tool, input)? {
            Call::Read(read) => self.read(read),
            Call::Write(write) => self.send(&write),
        }
    }

    /// A tool's result as a model sees it.
    #[track_caller]
    pub fn view(&self, tool: &str, input: Value) -> Value {
        let view = parse(tool, input.clone()).unwrap().view();
        self.wait(view.json(self.run(tool, input).unwrap(), &self.client, self.trust.as_ref()))
    }

    #[track_caller]
    pub fn text(&self, tool: &str, input: Value) -> String {
        let view = parse(tool, input.clone()).unwrap().view();
        self.wait(view.text(self.run(tool, input).unwrap(), &self.client, self.trust.as_ref()))
    }

    #[track_caller]
    pub fn error(&self, tool: &str, input: Value) -> String {
        self.run(tool, input).unwrap_err().to_string()
    }

    /// Opens a pull request that adds a third line to `src/lib.rs`.
    pub fn open_pull(&self, author: &str, branch: &str) -> u64 {
        let code = format!("{CODE}fn {branch}() {{}}\n");
        self.repo.commit(branch, "maintainer", "Add a function", &[("src/lib.rs", &code)]);
        self.repo.open_pull(author, branch, "A change", "Why")
    }

    pub fn requests(&self) -> Vec<String> {
        self.github.requests().iter().map(|exchange| exchange.line()).collect()
    }
}

pub fn parse(tool: &str, input: Value) -> Result<Call> {
    catalogue::find(tool)?.parse(input, &Context::of(&widgets()))
}

/// Whether `actual` has everything in `expected`. A list must match in length, and `"*"` is any
/// value that is not empty.
pub fn fits(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (_, Value::String(any)) if any == "*" => !actual.is_null() && actual != "",
        (Value::Object(actual), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| actual.get(key).is_some_and(|it| fits(it, value)))
        }
        (Value::Array(actual), Value::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| fits(a, e))
        }
        _ => actual == expected,
    }
}

#[track_caller]
pub fn assert_fits(actual: &Value, expected: Value) {
    assert!(fits(actual, &expected), "expected {expected}\n but got {actual}");
}

#[track_caller]
pub fn assert_says(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}
