//! The stand-in GitHub, driven by plain HTTP and by git, with none of hubhand's own client.

mod access;
mod code;
mod faults;
mod graphql;
mod pulls;
mod records;

use hubhand_testkit::github::{GitHub, Repo};
use serde_json::{Value, json};

struct Answer {
    status: u16,
    headers: reqwest::header::HeaderMap,
    text: String,
    json: Value,
}

impl Answer {
    #[track_caller]
    fn expect(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    #[track_caller]
    fn refused(&self, status: u16, words: &str) {
        assert!(
            self.status == status && self.text.contains(words),
            "{} {}",
            self.status,
            self.text
        );
    }
}

/// A stand-in with `acme/widgets`, and a token to call it with.
struct Scene {
    github: GitHub,
    repo: Repo,
    token: String,
}

impl Scene {
    fn new() -> Self {
        Self::on(GitHub::start())
    }

    fn on(github: GitHub) -> Self {
        let repo = github
            .repo("acme/widgets", &[("README.md", "# Widgets\n"), ("src/lines.txt", &lines(&[]))]);
        Self { token: repo.actions_token(), github, repo }
    }

    fn as_maintainer() -> Self {
        let scene = Self::new();
        Self { token: scene.github.personal_token("maintainer"), ..scene }
    }

    /// Opens a pull request that changes lines 5 and 30.
    fn open_pull(&self) -> u64 {
        self.repo.commit(
            "fix",
            "maintainer",
            "Change two lines",
            &[("src/lines.txt", &lines(&[5, 30]))],
        );
        self.repo.open_pull("maintainer", "fix", "Change two lines", "")
    }

    fn try_send(&self, method: &str, url: &str, body: &Value) -> reqwest::Result<Answer> {
        let client =
            reqwest::Client::builder().no_proxy().tls_certs_only([]).user_agent("test").build()?;
        let request = client.request(method.parse().unwrap(), url).bearer_auth(&self.token);
        let request = if body.is_null() { request } else { request.json(body) };
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(
            async {
                let response = request.send().await?;
                let (status, headers) = (response.status().as_u16(), response.headers().clone());
                let text = response.text().await?;
                Ok(Answer {
                    status,
                    headers,
                    json: serde_json::from_str(&text).unwrap_or_default(),
                    text,
                })
            },
        )
    }

    /// Sends `METHOD path`, where `~` is the repository's path.
    fn send(&self, line: &str, body: Value) -> Answer {
        let (method, path) = line.split_once(' ').unwrap();
        let url = self.github.api_url() + &path.replace('~', "/repos/acme/widgets");
        self.try_send(method, &url, &body).unwrap()
    }

    fn ask(&self, line: &str) -> Answer {
        self.send(line, Value::Null)
    }

    #[track_caller]
    fn get(&self, path: &str) -> Value {
        self.ask(&format!("GET {path}")).expect(200)
    }

    fn graphql(&self, query: &str, variables: Value) -> Value {
        self.try_send(
            "POST",
            &self.github.graphql_url(),
            &json!({"query": query, "variables": variables}),
        )
        .unwrap()
        .expect(200)
    }
}

/// Forty numbered lines, some of them changed.
fn lines(changed: &[u32]) -> String {
    (1..=40)
        .map(|number| {
            format!("{} {number}\n", if changed.contains(&number) { "changed" } else { "line" })
        })
        .collect()
}

/// One field of each item of a list.
fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
