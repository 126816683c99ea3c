//! Search, which a client can confine to given repositories.

use serde::Serialize;
use serde_json::{Map, Value};

use super::common::parsed;
use super::issues::Issue;
use super::repository::Repository;
use crate::declare::{FromWire, choices, lookup, object, reads, records, route};
use crate::{Client, Error, Repo, Result};

const MAX_HITS: u64 = 30;

choices! {
    /// The direction of a sort.
    Order { Ascending = "asc", Descending = "desc" }
    /// What repositories are sorted by.
    RepositorySort {
        Stars = "stars", Forks = "forks", HelpWanted = "help-wanted-issues", Updated = "updated",
    }
    /// What issues are sorted by.
    IssueSort {
        Comments = "comments", Reactions = "reactions", Created = "created", Updated = "updated",
        Interactions = "interactions",
    }
}

records! {
    /// A file that matches.
    pub struct CodeHit {
        name: String,
        path: String,
        url: String = "html_url",
        repository: Repo = "found_in",
        sha: String,
        text_matches: Vec<TextMatch>,
    }

    /// The text around a match.
    pub struct TextMatch { fragment: String }

    /// An issue or pull request that matches.
    pub struct IssueHit {
        #[serde(flatten)]
        issue: Issue = "",
        repository: Repo = "found_in",
    }
}

/// The best matches.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hits<T> {
    pub total_count: u64,
    pub items: Vec<T>,
}

reads! {
    /// Search code, in GitHub's syntax (repo:owner/name).
    SearchCode(query: String) -> Hits<CodeHit> {
        optional { per_page: u64 = 10 }
        needs: [Contents: Read],
        tool: "",
        read: |op, github| search(github, "search/code", &op.query, op.per_page, Map::new()).await,
    }

    /// Search repositories, in GitHub's syntax.
    SearchRepositories(query: String) -> Hits<Repository> {
        optional { per_page: u64 = 10, sort: Option<RepositorySort>, order: Order = Order::Descending }
        needs: [],
        tool: "name fullName description url stars forks language topics",
        read: |op, github| {
            search(github, "search/repositories", &op.query, op.per_page, object!(op => sort, order)).await
        },
    }

    /// Search issues and PRs, in GitHub's syntax (repo:owner/name is:issue).
    SearchIssues(query: String) -> Hits<IssueHit> {
        optional { per_page: u64 = 10, sort: Option<IssueSort>, order: Order = Order::Descending }
        needs: [Issues: Read, PullRequests: Read],
        tool: "number title state url repository author labels comments createdAt updatedAt isPullRequest",
        read: |op, github| {
            search(github, "search/issues", &op.query, op.per_page, object!(op => sort, order)).await
        },
    }
}

async fn search<T: FromWire>(
    github: &Client,
    path: &'static str,
    query: &str,
    per_page: u64,
    sorting: Map<String, Value>,
) -> Result<Hits<T>> {
    let Hits { total_count, items } = search_json(github, path, query, per_page, sorting).await?;
    Ok(Hits { total_count, items: parsed(&items.into())? })
}

async fn search_json(
    github: &Client,
    path: &'static str,
    query: &str,
    per_page: u64,
    sorting: Map<String, Value>,
) -> Result<Hits<Value>> {
    let query = match github.search_scope() {
        Some(scope) => confined(query, scope)?,
        None => query.to_owned(),
    };
    let mut request = github.get(route![path]).query(sorting);
    if path == "search/code" {
        request = request.accept("application/vnd.github.text-match+json");
    }
    let query = object!("q": query, "per_page": per_page.clamp(1, MAX_HITS));
    let reply: Value = request.query(query).fetch().await?;
    if reply["incomplete_results"] == true {
        github.note("The search timed out, so matches may be missing. Narrow the query.".into());
    }
    let hits: Vec<Value> = parsed(&reply["items"])?;
    let fetched = hits.len();
    // The query only asks for the scope. This is what holds the answer to it.
    let permitted = |mut hit: Value| {
        let repo = repository_of(&hit).filter(|repo| github.may_list(repo))?;
        hit["found_in"] = repo.to_string().into();
        Some(hit)
    };
    let items: Vec<_> = hits.into_iter().filter_map(permitted).collect();
    let total_count =
        if items.len() < fetched { items.len() as u64 } else { parsed(&reply["total_count"])? };
    Ok(Hits { total_count, items })
}

fn repository_of(hit: &Value) -> Option<Repo> {
    let name = lookup(hit, "full_name|repository.full_name|repository_url");
    let mut parts = name.as_str()?.rsplit('/');
    let (name, owner) = (parts.next()?, parts.next()?);
    Repo::new(owner, name).ok()
}

/// `query` with the scope's qualifiers, unless it has narrower ones of its own.
fn confined(query: &str, scope: &[String]) -> Result<String> {
    let refuse = |what: &str| {
        let allowed = if scope.is_empty() { "no repository".into() } else { scope.join(", ") };
        Error::input(format!("Search is confined to {allowed}, so {what} is not allowed."))
    };
    if scope.is_empty() {
        return Err(refuse("searching"));
    }
    let mut narrowed = false;
    for word in query.split(|c: char| c.is_whitespace() || "()".contains(c)) {
        let Some((qualifier, value)) = word.split_once(':') else { continue };
        let value = value.trim_matches('"');
        narrowed |= match qualifier.to_ascii_lowercase().as_str() {
            "repo"
                if value
                    .parse::<Repo>()
                    .is_ok_and(|repo| scope.iter().any(|it| repo.matches(it))) =>
            {
                true
            }
            "org" | "user" | "owner"
                if scope.iter().any(|it| it.eq_ignore_ascii_case(&format!("{value}/*"))) =>
            {
                true
            }
            "repo" | "org" | "user" | "owner" => return Err(refuse(&format!("`{word}`"))),
            _ => false,
        };
    }
    let qualifier = |pattern: &String| match pattern.strip_suffix("/*") {
        Some(owner) => format!("user:{owner} "),
        None => format!("repo:{pattern} "),
    };
    Ok(scope.iter().filter(|_| !narrowed).map(qualifier).collect::<String>() + query)
}
