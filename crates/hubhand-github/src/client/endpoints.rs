//! The three addresses of a GitHub server.

use std::collections::BTreeMap;

use url::Url;

use crate::{Error, Repo, Result};

/// Where REST, GraphQL and the web pages (with git) are served.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoints {
    api: Url,
    graphql: Url,
    server: Url,
}

impl Endpoints {
    /// Reads `GITHUB_API_URL`, `GITHUB_GRAPHQL_URL` and `GITHUB_SERVER_URL`.
    pub fn from_env(env: &BTreeMap<String, String>) -> Result<Self> {
        let variable = |name| env.get(name).map(|value| value.trim()).filter(|v| !v.is_empty());
        Self::new(
            variable("GITHUB_API_URL"),
            variable("GITHUB_GRAPHQL_URL"),
            variable("GITHUB_SERVER_URL"),
        )
    }

    /// Takes each address that is given and derives the others from it, so that naming one address
    /// of an enterprise server sends nothing to the public one. With none it is github.com.
    pub fn new(api: Option<&str>, graphql: Option<&str>, server: Option<&str>) -> Result<Self> {
        let graphql = graphql.map(|url| parse("GITHUB_GRAPHQL_URL", url)).transpose()?;
        let server = server.map(|url| parse("GITHUB_SERVER_URL", url)).transpose()?;
        let api = match (api, &server, &graphql) {
            (Some(api), ..) => api.to_owned(),
            (None, Some(server), _) => api_of_server(server),
            (None, None, Some(graphql)) => match text(graphql).strip_suffix("/api/graphql") {
                Some(server) => format!("{server}/api/v3"),
                None => text(graphql).trim_end_matches("/graphql").to_owned(),
            },
            (None, None, None) => "https://api.github.com".to_owned(),
        };
        let api = parse("GITHUB_API_URL", &api)?;
        let (usual_graphql, usual_server) = match text(&api).strip_suffix("/api/v3") {
            Some(server) => (format!("{server}/api/graphql"), server.to_owned()),
            None => (format!("{}/graphql", text(&api)), text(&api).replacen("://api.", "://", 1)),
        };
        Ok(Self {
            graphql: graphql.map_or_else(|| parse("GITHUB_GRAPHQL_URL", &usual_graphql), Ok)?,
            server: server.map_or_else(|| parse("GITHUB_SERVER_URL", &usual_server), Ok)?,
            api,
        })
    }

    /// The REST address, with no trailing slash.
    pub fn api(&self) -> &str {
        text(&self.api)
    }

    /// The GraphQL address.
    pub fn graphql(&self) -> &str {
        text(&self.graphql)
    }

    /// The web address, with no trailing slash.
    pub fn server(&self) -> &str {
        text(&self.server)
    }

    /// The web server's host name.
    pub fn host(&self) -> &str {
        self.server.host_str().unwrap_or_default()
    }

    /// A repository's page, which is also its git remote.
    pub fn web(&self, repo: &Repo) -> String {
        format!("{}/{repo}", self.server())
    }

    /// Whether a request to `url` carries the token.
    pub(super) fn is_api(&self, url: &Url) -> bool {
        [&self.api, &self.graphql].iter().any(|own| own.origin() == url.origin())
    }

    /// GitHub Enterprise Server refuses a version newer than itself.
    pub(super) fn api_version(&self) -> &'static str {
        if self.api().ends_with("/api/v3") { "2022-11-28" } else { "2026-03-10" }
    }
}

fn text(url: &Url) -> &str {
    url.as_str().trim_end_matches('/')
}

fn api_of_server(server: &Url) -> String {
    match server.host_str() {
        Some(host) if host == "github.com" || host.ends_with(".ghe.com") => {
            format!("https://api.{host}")
        }
        _ => format!("{}/api/v3", text(server)),
    }
}

fn parse(variable: &str, address: &str) -> Result<Url> {
    let is_plain = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.username().is_empty()
            && url.password().is_none()
            && url.query().is_none()
            && url.fragment().is_none()
    };
    // The value is not echoed, since it may hold a password.
    Url::parse(address).ok().filter(is_plain).ok_or_else(|| {
        Error::config(format!(
            "{variable} is not a usable address. Write it as https://host/path, with no user \
             name, password or query."
        ))
    })
}
