//! Requests, replies and refusals, apart from any HTTP library.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;
use serde_json::{Value, json};

/// Which of GitHub's three addresses a request came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    /// `GITHUB_API_URL`.
    Rest,
    /// `GITHUB_GRAPHQL_URL`.
    GraphQl,
    /// `GITHUB_SERVER_URL`: git and downloads.
    Web,
}

pub struct Request {
    pub service: Service,
    pub method: String,
    /// Still percent-encoded, without the service's prefix.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: BTreeMap<String, String>,
    pub bytes: Vec<u8>,
    /// Null unless the bytes are JSON.
    pub body: Value,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn query(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// The token, whether sent as a bearer token or as a password.
    pub fn token(&self) -> Option<String> {
        let (scheme, value) = self.header("authorization").split_once(' ')?;
        if !scheme.eq_ignore_ascii_case("basic") {
            return Some(value.into());
        }
        let pair = String::from_utf8(STANDARD.decode(value).ok()?).ok()?;
        let (user, password) = pair.split_once(':')?;
        Some(if password.is_empty() { user } else { password }.into())
    }
}

pub enum Body {
    Json(Value),
    Bytes(Vec<u8>),
    /// The connection closes instead.
    Broken,
}

pub struct Reply {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Body,
}

impl Reply {
    pub fn json(status: u16, value: Value) -> Self {
        Self { status, headers: Vec::new(), body: Body::Json(value) }
            .with("content-type", "application/json; charset=utf-8")
    }

    pub fn bytes(status: u16, content_type: &str, bytes: Vec<u8>) -> Self {
        Self { body: Body::Bytes(bytes), ..Self::empty(status) }.with("content-type", content_type)
    }

    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: Body::Bytes(Vec::new()) }
    }

    /// Adds a header unless the reply has it already.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        if !self.headers.iter().any(|(present, _)| present.eq_ignore_ascii_case(name)) {
            self.headers.push((name.into(), value.into()));
        }
        self
    }
}

/// Why GitHub would not do something.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub errors: Vec<Value>,
    /// The value of `X-Accepted-GitHub-Permissions`.
    pub accepted: Option<String>,
}

pub type Outcome<T = Reply> = Result<T, Refusal>;

impl Refusal {
    pub fn new(status: u16, message: &str) -> Self {
        Self { status, message: message.into(), errors: Vec::new(), accepted: None }
    }

    pub fn not_found() -> Self {
        Self::new(404, "Not Found")
    }

    /// A validation failure that is told by its code alone.
    pub fn invalid(resource: &str, field: &str, code: &str) -> Self {
        let error = json!({"resource": resource, "field": field, "code": code});
        Self { errors: vec![error], ..Self::new(422, "Validation Failed") }
    }

    /// A validation failure with a sentence.
    pub fn custom(resource: &str, message: &str) -> Self {
        let error = json!({"resource": resource, "code": "custom", "message": message});
        Self { errors: vec![error], ..Self::new(422, "Validation Failed") }
    }

    /// The form that reviews use, in which errors are plain strings.
    pub fn unprocessable(message: &str) -> Self {
        Self { errors: vec![message.into()], ..Self::new(422, "Unprocessable Entity") }
    }

    /// The most telling sentence.
    pub fn reason(&self) -> &str {
        let detail =
            self.errors.first().and_then(|error| error.as_str().or(error["message"].as_str()));
        detail.unwrap_or(&self.message)
    }
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        let mut body = json!({
            "message": refusal.message,
            "documentation_url": "https://docs.github.com/rest",
            "status": refusal.status.to_string(),
        });
        if !refusal.errors.is_empty() {
            body["errors"] = refusal.errors.into();
        }
        let reply = Reply::json(refusal.status, body);
        match refusal.accepted {
            Some(accepted) => reply.with("x-accepted-github-permissions", &accepted),
            None => reply,
        }
    }
}

/// Reads a JSON request body or the arguments of a GraphQL field.
pub trait Fields {
    fn text(&self, name: &str) -> Option<&str>;
    fn required(&self, name: &str) -> Outcome<&str>;
    fn one_of(&self, name: &str, allowed: &[&str]) -> Outcome<Option<&str>>;
    fn flag(&self, name: &str) -> bool;
    fn list(&self, name: &str) -> &[Value];
    fn texts(&self, name: &str) -> Vec<String>;
}

impl Fields for Value {
    fn text(&self, name: &str) -> Option<&str> {
        self[name].as_str()
    }

    fn required(&self, name: &str) -> Outcome<&str> {
        self.text(name).ok_or_else(|| missing(name))
    }

    fn one_of(&self, name: &str, allowed: &[&str]) -> Outcome<Option<&str>> {
        match self.text(name) {
            Some(value) if !allowed.contains(&value) => {
                let problem = format!("{value} is not a member of {allowed:?}");
                Err(Refusal::new(422, &format!("Invalid request.\n\n{problem}.")))
            }
            value => Ok(value),
        }
    }

    fn flag(&self, name: &str) -> bool {
        self[name] == true
    }

    fn list(&self, name: &str) -> &[Value] {
        match &self[name] {
            Value::Array(items) => items,
            Value::Null => &[],
            single => std::slice::from_ref(single),
        }
    }

    fn texts(&self, name: &str) -> Vec<String> {
        self.list(name).iter().filter_map(Value::as_str).map(String::from).collect()
    }
}

/// The refusal for a required field that was left out.
pub fn missing(name: &str) -> Refusal {
    Refusal::new(422, &format!("Invalid request.\n\n\"{name}\" wasn't supplied."))
}

/// Decodes base64 that may be broken into lines.
pub fn decode_base64(text: &str) -> Outcome<Vec<u8>> {
    STANDARD
        .decode(text.replace('\n', ""))
        .map_err(|_| Refusal::new(422, "content is not valid Base64"))
}

/// Whether `text` fits `pattern`, in which `*` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == text };
    text.strip_prefix(start).is_some_and(|text| {
        (0..=text.len()).filter_map(|at| text.get(at..)).any(|end| fits(rest, end))
    })
}
