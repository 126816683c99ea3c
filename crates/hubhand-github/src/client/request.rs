//! Builds REST requests, in which whatever a caller supplied stays text.

use std::fmt::Write as _;

use futures::FutureExt;
use futures::future::BoxFuture;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::{Map, Value};
use url::Url;

use super::Client;
use super::transport::Reply;
use crate::declare::{FromWire, plain, read_at};
use crate::{Error, Repo, Result};

const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// A path under the REST address, built by `route!`.
#[derive(Clone, Default)]
pub(crate) struct Route {
    path: String,
    /// A name that no encoding can keep from being read as a step along the path.
    refused: Option<String>,
}

impl Route {
    pub(crate) fn of(segments: &[&dyn Segment]) -> Self {
        let mut route = Self::default();
        segments.iter().for_each(|segment| segment.append_to(&mut route));
        route
    }

    /// Adds a file path or a ref name, whose slashes stay.
    pub(crate) fn nested(mut self, path: &str) -> Self {
        path.split('/').for_each(|name| self.push(name));
        self
    }

    fn push(&mut self, name: &str) {
        if matches!(name, "" | "." | "..") {
            self.refused = Some(name.to_owned());
        }
        write!(self.path, "/{}", utf8_percent_encode(name, ENCODED)).ok();
    }
}

/// A part of a route.
pub(crate) trait Segment: Sync {
    fn append_to(&self, route: &mut Route);
}

/// A literal is our own text, and the only kind that is not encoded.
impl Segment for &'static str {
    fn append_to(&self, route: &mut Route) {
        write!(route.path, "/{self}").ok();
    }
}

impl Segment for String {
    fn append_to(&self, route: &mut Route) {
        route.push(self);
    }
}

impl Segment for u64 {
    fn append_to(&self, route: &mut Route) {
        route.push(&self.to_string());
    }
}

impl Segment for Repo {
    fn append_to(&self, route: &mut Route) {
        "repos".append_to(route);
        route.push(self.owner());
        route.push(self.name());
    }
}

/// A request that has not been sent.
#[derive(Clone)]
pub(crate) struct Request<'a> {
    pub(super) github: &'a Client,
    pub(super) method: Method,
    /// `None` is the GraphQL address.
    pub(super) route: Option<Route>,
    pub(super) query: Map<String, Value>,
    pub(super) body: Option<Value>,
    pub(super) accept: &'static str,
    /// The GraphQL previews that it needs.
    pub(super) previews: Option<&'static str>,
    /// Whether sending it twice could do something twice.
    pub(super) writes: bool,
    /// Whether the body of a successful reply is left for the caller to read.
    pub(super) streams: bool,
}

impl Client {
    pub(super) fn request(&self, method: Method, route: Option<Route>) -> Request<'_> {
        let (writes, accept) = (method != Method::GET, "application/vnd.github+json");
        let (query, body) = (Map::new(), None);
        Request {
            github: self,
            method,
            route,
            query,
            body,
            accept,
            previews: None,
            writes,
            streams: false,
        }
    }

    pub(crate) fn get(&self, route: Route) -> Request<'_> {
        self.request(Method::GET, Some(route))
    }

    pub(crate) fn post(&self, route: Route) -> Request<'_> {
        self.request(Method::POST, Some(route))
    }

    pub(crate) fn put(&self, route: Route) -> Request<'_> {
        self.request(Method::PUT, Some(route))
    }

    pub(crate) fn patch(&self, route: Route) -> Request<'_> {
        self.request(Method::PATCH, Some(route))
    }

    pub(crate) fn delete(&self, route: Route) -> Request<'_> {
        self.request(Method::DELETE, Some(route))
    }
}

impl<'a> Request<'a> {
    pub(crate) fn client(&self) -> &'a Client {
        self.github
    }

    pub(crate) fn query(mut self, pairs: Map<String, Value>) -> Self {
        self.query.extend(pairs);
        self
    }

    pub(crate) fn body(self, fields: Map<String, Value>) -> Self {
        Self { body: Some(fields.into()), ..self }
    }

    pub(crate) fn accept(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    /// Lets the client retry a request that is not a `GET`.
    pub(crate) fn harmless(self) -> Self {
        Self { writes: false, ..self }
    }

    /// Sends it, and reads the whole reply as `T`.
    pub(crate) fn fetch<T: FromWire>(self) -> BoxFuture<'a, Result<T>> {
        self.at("")
    }

    /// Sends it, and reads the part of the reply at `path` as `T`.
    pub(crate) fn at<T: FromWire>(self, path: &'static str) -> BoxFuture<'a, Result<T>> {
        async move {
            let json = self.json(&self.send().await?)?;
            read_at(&json, path).map_err(|problem| self.no_answer(&problem))
        }
        .boxed()
    }

    /// Sends it, and ignores what a successful reply says.
    pub(crate) async fn done(self) -> Result<()> {
        self.send().await.map(drop)
    }

    pub(crate) async fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.send().await?.body)
    }

    pub(super) fn json(&self, reply: &Reply) -> Result<Value> {
        if reply.status == 204 {
            return Ok(Value::Null);
        }
        serde_json::from_slice(&reply.body).map_err(|_| self.no_answer("the reply is not JSON"))
    }

    /// The error for a request that went out and got no usable reply.
    pub(super) fn no_answer(&self, problem: &str) -> Error {
        let message = format!("{}: {problem}", self.label());
        if self.writes { Error::OutcomeUnknown { message } } else { Error::Unavailable { message } }
    }

    /// How errors name the request.
    pub(super) fn label(&self) -> String {
        match &self.route {
            Some(route) => format!("{} {}", self.method, route.path),
            None => "GraphQL".into(),
        }
    }

    pub(super) fn url(&self) -> Result<Url> {
        let endpoints = self.github.endpoints();
        let address = match &self.route {
            None => endpoints.graphql().to_owned(),
            Some(Route { path, refused: None }) => format!("{}{path}", endpoints.api()),
            Some(Route { refused: Some(name), .. }) => {
                return Err(Error::input(format!(
                    "{name:?} cannot be a name or a part of a path. Give the full name, and paths \
                     from the repository's root."
                )));
            }
        };
        let mut url = Url::parse(&address).map_err(|error| Error::input(error.to_string()))?;
        for (name, value) in &self.query {
            url.query_pairs_mut().append_pair(name, &plain(value));
        }
        Ok(url)
    }
}
