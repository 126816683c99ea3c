//! Sends GraphQL documents, and does without fields that an older server lacks.

use futures::FutureExt;
use futures::future::BoxFuture;
use reqwest::Method;
use serde_json::{Map, Value};

use super::refusal::{Complaint, graphql_error};
use super::{Client, Request};
use crate::declare::{FromWire, lookup, object};
use crate::{Error, Repo, Result};

/// Ends a document's line that holds one field which the operation can do without.
const DISPENSABLE: &str = "# optional";

/// Without these, GitHub knows no `model` in an agent's assignment.
const AGENT_PREVIEWS: &str = "issues_copilot_assignment_api_support,coding_agent_model_selection";

/// A query or mutation that has not been sent.
#[derive(Clone)]
pub(crate) struct Graphql<'a> {
    github: &'a Client,
    document: String,
    variables: Map<String, Value>,
}

impl Client {
    pub(crate) fn graphql(&self, document: &str) -> Graphql<'_> {
        Graphql { github: self, document: document.to_owned(), variables: Map::new() }
    }

    /// Sends the mutation `name`, and reads `selection` from its payload, where `path` leads to `T`.
    pub(crate) fn mutate<T: FromWire>(
        &self,
        name: &str,
        input: Map<String, Value>,
        selection: &str,
        path: &str,
    ) -> BoxFuture<'_, Result<T>> {
        let (initial, rest) = name.split_at(1);
        let input_type = format!("{}{rest}Input", initial.to_ascii_uppercase());
        let document = format!(
            "mutation($input: {input_type}!) {{ {name}(input: $input) {{ {selection} }} }}"
        );
        self.graphql(&document).with(object!("input": input)).at(&format!("{name}.{path}"))
    }
}

impl<'a> Graphql<'a> {
    pub(crate) fn with(mut self, variables: Map<String, Value>) -> Self {
        self.variables.extend(variables);
        self
    }

    /// Sets `$owner` and `$name`.
    pub(crate) fn on(self, repo: &Repo) -> Self {
        self.with(object!("owner": repo.owner(), "name": repo.name()))
    }

    /// Sends it, and reads the part of its data at `path` as `T`.
    pub(crate) fn at<T: FromWire>(self, path: &str) -> BoxFuture<'a, Result<T>> {
        let (request, found) = (self.request(), self.value_at(path.to_owned()));
        async move { T::from_wire(&found.await?).map_err(|problem| request.no_answer(&problem)) }
            .boxed()
    }

    /// Follows the connection at `path` through `$after`, for at most `pages` pages.
    pub(crate) async fn nodes(self, path: &str, pages: u64) -> Result<Vec<Value>> {
        let (mut nodes, mut query) = (Vec::new(), self);
        for _ in 0..pages {
            let mut connection = query.clone().value_at(path.to_owned()).await?;
            if let Value::Array(page) = connection["nodes"].take() {
                nodes.extend(page);
            }
            if connection["pageInfo"]["hasNextPage"] != true {
                break;
            }
            query = query.with(object!("after": connection["pageInfo"]["endCursor"]));
        }
        Ok(nodes)
    }

    fn request(&self) -> Request<'a> {
        let mut request = self.github.request(Method::POST, None);
        let assigns_agent = self.variables.get("input").and_then(|it| it.get("agentAssignment"));
        request.previews = assigns_agent.map(|_| AGENT_PREVIEWS);
        if self.document.starts_with("mutation") { request } else { request.harmless() }
    }

    fn value_at(mut self, path: String) -> BoxFuture<'a, Result<Value>> {
        async move {
            loop {
                let body = object!("query": self.document, "variables": self.variables);
                let request = self.request().body(body);
                let reply = request.send().await?;
                let complaint = Complaint::of(&reply);
                let found = lookup(&request.json(&reply)?["data"], &path).into_owned();
                // An error below a mutation's own field arose after the change was made.
                let in_payload = complaint.details().iter().any(|it| it["path"][1].is_string());
                return match (graphql_error(&complaint), found) {
                    (Some(Error::Unsupported { .. }), _) if self.drop_unknown(&complaint) => {
                        continue;
                    }
                    (Some(error), _) if !(request.writes && in_payload) => Err(error),
                    (_, Value::Null) if request.writes => Err(request.no_answer("an empty reply")),
                    (_, Value::Null) => Err(Error::NotFound { message: path.replace('.', " > ") }),
                    (_, found) => Ok(found),
                };
            }
        }
        .boxed()
    }

    /// Removes the dispensable lines whose field the server does not know, and says if any went.
    fn drop_unknown(&mut self, complaint: &Complaint) -> bool {
        let before = self.document.len();
        let messages = complaint.details().iter().filter_map(|detail| detail["message"].as_str());
        for field in messages.filter_map(|message| message.split('\'').nth(1)) {
            let asks_for_it = |line: &&str| {
                line.ends_with(DISPENSABLE)
                    && line.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word == field)
            };
            let (dropped, kept): (Vec<_>, Vec<_>) = self.document.lines().partition(asks_for_it);
            if !dropped.is_empty() {
                self.github
                    .note(format!("This GitHub server has no `{field}`, so it is left out."));
                self.document = kept.join("\n");
            }
        }
        self.document.len() < before
    }
}
