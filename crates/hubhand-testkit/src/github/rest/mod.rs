//! The REST API: a table of routes, and what their handlers share.

mod accounts;
mod actions;
mod alerts;
mod comments;
mod commits;
mod contents;
mod gists;
mod git_data;
mod issues;
mod labels;
mod pulls;
mod releases;
mod repos;
mod reviews;
mod search;

use jiff::Timestamp;
use serde_json::Value;

use super::wire::{Outcome, Refusal, Reply, Request};
use super::world::{Access, Caller, Id, Kind, World};

/// `METHOD /path` and its handler. `~` is a repository's path, `{number}` and `{id}` match digits,
/// and `{name*}` matches one segment or more. The first route that fits is taken.
type Route = (&'static str, fn(&mut Call) -> Outcome);

const ROUTES: &[&[Route]] = &[
    issues::ROUTES,
    comments::ROUTES,
    labels::ROUTES,
    pulls::ROUTES,
    reviews::ROUTES,
    repos::ROUTES,
    accounts::ROUTES,
    actions::ROUTES,
    commits::ROUTES,
    contents::ROUTES,
    git_data::ROUTES,
    releases::ROUTES,
    search::ROUTES,
    gists::ROUTES,
    alerts::ROUTES,
];

/// A request that has found its route.
struct Call<'a> {
    world: &'a mut World,
    caller: &'a Caller,
    request: &'a Request,
    body: &'a Value,
    params: Vec<(&'static str, String)>,
}

pub fn describe_write(request: &Request) -> Option<String> {
    let about_tokens =
        request.path.ends_with("/access_tokens") || request.path == "/installation/token";
    (request.method != "GET" && !about_tokens)
        .then(|| format!("{} {}", request.method, request.path))
}

pub fn serve(world: &mut World, caller: &Caller, request: &Request) -> Outcome {
    let decode =
        |segment| percent_encoding::percent_decode_str(segment).decode_utf8_lossy().into_owned();
    let segments: Vec<String> = request.path.split('/').skip(1).map(decode).collect();
    for (pattern, handler) in ROUTES.iter().copied().flatten() {
        let path = pattern.strip_prefix(&request.method).map(str::trim_start);
        if let Some(params) = path.and_then(|path| bind(path, &segments)) {
            return handler(&mut Call { world, caller, request, body: &request.body, params });
        }
    }
    let note = format!("the stand-in has no route for {} {}", request.method, request.path);
    Err(Refusal { errors: vec![note.into()], ..Refusal::not_found() })
}

fn bind(pattern: &'static str, segments: &[String]) -> Option<Vec<(&'static str, String)>> {
    let (start, rest) =
        pattern.strip_prefix('~').map_or(("", pattern), |rest| ("/repos/{owner}/{repo}", rest));
    let parts: Vec<_> =
        start.split('/').chain(rest.split('/')).filter(|part| !part.is_empty()).collect();
    let spare = segments.len().checked_sub(parts.len())?;
    let mut segments = segments.iter().map(String::as_str);
    let mut params = Vec::new();
    for part in parts {
        let count = if part.ends_with("*}") { spare + 1 } else { 1 };
        let value = segments.by_ref().take(count).collect::<Vec<_>>().join("/");
        match part.strip_prefix('{').map(|name| name.trim_end_matches(['*', '}'])) {
            Some("number" | "id") if value.parse::<u64>().is_err() => return None,
            Some(name) => params.push((name, value)),
            None if part == value => {}
            None => return None,
        }
    }
    segments.next().is_none().then_some(params)
}

fn ok(value: Value) -> Outcome {
    Ok(Reply::json(200, value))
}

fn created(value: Value) -> Outcome {
    Ok(Reply::json(201, value))
}

fn no_content() -> Outcome {
    Ok(Reply::empty(204))
}

impl<'a> Call<'a> {
    fn param(&self, name: &str) -> String {
        let found = self.params.iter().find(|(key, _)| *key == name);
        found.map(|(_, value)| value.clone()).unwrap_or_default()
    }

    fn number(&self, name: &str) -> u64 {
        self.param(name).parse().expect("the route matched digits")
    }

    fn query(&self, name: &str) -> Option<&'a str> {
        self.request.query(name)
    }

    /// Whether the query leaves `name` open or asks for `value`.
    fn wants(&self, name: &str, value: &str) -> bool {
        self.query(name)
            .is_none_or(|wanted| wanted.split(',').any(|wanted| wanted.eq_ignore_ascii_case(value)))
    }

    fn wants_state(&self, open: bool) -> bool {
        matches!(
            (self.query("state").unwrap_or("open"), open),
            ("all", _) | ("open", true) | ("closed", false)
        )
    }

    fn is_since(&self, time: Timestamp) -> bool {
        self.query("since")
            .and_then(|since| since.parse().ok())
            .is_none_or(|since: Timestamp| time >= since)
    }

    fn accepts(&self, media_type: &str) -> bool {
        self.request.header("accept").contains(media_type)
    }

    /// Adds `body_html` to an issue or comment if the request asks for it. Nothing is sanitized.
    fn rendered(&self, mut shown: Value) -> Value {
        if self.accepts(".full+json") || self.accepts(".html+json") {
            let mut options = comrak::Options::default();
            options.render.r#unsafe = true;
            shown["body_html"] =
                comrak::markdown_to_html(shown["body"].as_str().unwrap_or(""), &options).into();
        }
        shown
    }

    fn login(&self) -> &'a str {
        &self.caller.login
    }

    /// The repository in the path, if the caller has this access to this part of it.
    fn repo(&self, scope: &str, access: Access) -> Outcome<Id> {
        let repo =
            self.world.repo_named(&format!("{}/{}", self.param("owner"), self.param("repo")))?;
        self.world.allow(self.caller, repo, scope, access)
    }

    /// The repository in the path, if the caller can see it at all.
    fn visible_repo(&self) -> Outcome<Id> {
        self.repo("metadata", Access::Read)
    }

    /// The issue or pull request in the path.
    fn issue(&self, access: Access) -> Outcome<Id> {
        let issue = self.world.numbered(
            self.visible_repo()?,
            self.number("number"),
            &[Kind::Issue, Kind::Pull],
        )?;
        self.world.allow_issue(self.caller, issue, access)
    }

    fn pull(&self, access: Access) -> Outcome<Id> {
        self.world.numbered(
            self.repo("pull_requests", access)?,
            self.number("number"),
            &[Kind::Pull],
        )
    }

    /// The commit that a branch, tag or id leads to.
    fn commit(&self, repo: Id, revision: &str) -> Outcome<String> {
        let commit = self.world.repos[repo].git.resolve(revision, "commit");
        commit.ok_or_else(|| Refusal::new(422, &format!("No commit found for SHA: {revision}")))
    }

    fn per_page(&self) -> usize {
        self.query("per_page").and_then(|count| count.parse().ok()).unwrap_or(30).clamp(1, 100)
    }

    /// One entry of a `Link` header: this request, with one parameter changed.
    fn link(&self, relation: &str, name: &str, value: &str) -> String {
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        query
            .extend_pairs(self.request.query.iter().filter(|(key, _)| key != name))
            .append_pair(name, value);
        format!(
            "<{}{}?{}>; rel=\"{relation}\"",
            self.world.urls.api,
            self.request.path,
            query.finish()
        )
    }

    /// The page of `total` things that was asked for, and the `Link` header that goes with it.
    fn window(&self, total: usize) -> (std::ops::Range<usize>, String) {
        let page = self.query("page").and_then(|page| page.parse().ok()).unwrap_or(1_usize).max(1);
        let last = total.div_ceil(self.per_page());
        let links = [
            ("prev", page - 1, page > 1),
            ("next", page + 1, page < last),
            ("last", last, page < last),
            ("first", 1, page > 1),
        ];
        let links: Vec<_> = links
            .iter()
            .filter(|link| link.2)
            .map(|link| self.link(link.0, "page", &link.1.to_string()))
            .collect();
        (
            ((page - 1) * self.per_page()).min(total)..(page * self.per_page()).min(total),
            links.join(", "),
        )
    }

    /// Answers with one page of `items`, which `wrap` turns into the body.
    fn page_in<T>(
        &self,
        items: &[T],
        show: &dyn Fn(&T) -> Value,
        wrap: &dyn Fn(Value) -> Value,
    ) -> Outcome {
        let (range, link) = self.window(items.len());
        let reply = Reply::json(200, wrap(items[range].iter().map(show).collect()));
        Ok(if link.is_empty() { reply } else { reply.with("link", &link) })
    }

    fn page<T>(&self, items: &[T], show: &dyn Fn(&T) -> Value) -> Outcome {
        self.page_in(items, show, &|page| page)
    }

    /// The same, under `key` and beside a `total_count`.
    fn counted_page<T>(&self, key: &str, items: &[T], show: &dyn Fn(&T) -> Value) -> Outcome {
        self.page_in(items, show, &|page| {
            [("total_count", items.len().into()), (key, page)].into_iter().collect()
        })
    }
}
