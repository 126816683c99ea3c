//! Searching issues, repositories and code.

use serde_json::{Value, json};

use super::contents::entry_json;
use super::{Call, Route, issues};
use crate::github::json::Object;
use crate::github::wire::Outcome;
use crate::github::world::Access::Read;
use crate::github::world::{Kind, Query};

pub(super) const ROUTES: &[Route] = &[
    ("GET /search/issues", find_issues),
    ("GET /search/repositories", find_repos),
    ("GET /search/code", find_code),
];

fn results(call: &Call, hits: &[Value], more: &Value) -> Outcome {
    let summary = json!({"total_count": hits.len(), "incomplete_results": false}).and(more.clone());
    call.page_in(hits, &|hit| hit.clone().all("score", 1.0.into()), &|page| {
        summary.clone().all("items", page)
    })
}

fn find_issues(call: &mut Call) -> Outcome {
    let mut hits = call.world.search(
        call.caller,
        call.query("q").unwrap_or(""),
        &[Kind::Issue, Kind::Pull],
    )?;
    if call.query("sort").is_some() {
        issues::sort(call, &mut hits, "order");
    }
    let hits: Vec<_> = hits.iter().map(|issue| call.world.issue_json(issue)).collect();
    results(call, &hits, &json!({"search_type": "lexical"}))
}

fn find_repos(call: &mut Call) -> Outcome {
    let query = Query::parse(call.query("q").unwrap_or(""))?;
    let mut repos = call.world.searched_repos(call.caller, &query)?;
    repos.retain(|id| {
        let (name, settings) = (call.world.repos[*id].full_name(), &call.world.repos[*id].settings);
        let text = format!("{name} {}", settings.description.as_deref().unwrap_or(""));
        query.matches(&text, &|qualifier, value| {
            (qualifier == "is").then_some((value == "private") == settings.private)
        })
    });
    results(
        call,
        &repos.iter().map(|repo| call.world.repo_json(*repo)).collect::<Vec<_>>(),
        &Value::Null,
    )
}

fn find_code(call: &mut Call) -> Outcome {
    let query = Query::parse(call.query("q").unwrap_or(""))?;
    let mut hits = Vec::new();
    for repo in call.world.searched_repos(call.caller, &query)? {
        let git = &call.world.repos[repo].git;
        let Ok(commit) = call
            .world
            .allow(call.caller, repo, "contents", Read)
            .and_then(|_| call.commit(repo, "HEAD"))
        else {
            continue;
        };
        for entry in git.entries(&["-r", &commit]) {
            let text =
                String::from_utf8_lossy(&git.blob(&entry.sha).unwrap_or_default()).into_owned();
            let path = entry.path.to_lowercase();
            let holds = |qualifier: &str, value: &str| match qualifier {
                "path" => Some(path.starts_with(value.trim_start_matches('/'))),
                "filename" => Some(path.rsplit('/').next()?.starts_with(value)),
                "extension" => Some(path.ends_with(&format!(".{value}"))),
                _ => None,
            };
            if query.matches(&text, &holds) {
                let lines = text
                    .lines()
                    .filter(|line| query.values("").any(|word| line.to_lowercase().contains(word)));
                let matches: Value = lines.take(2).map(|line| json!({"object_type": "FileContent", "property": "content", "fragment": line})).collect();
                let hit = entry_json(call, repo, &commit, &entry)
                    .all("repository", call.world.repo_json(repo));
                hits.push(if call.accepts("text-match") {
                    hit.all("text_matches", matches)
                } else {
                    hit
                });
            }
        }
    }
    results(call, &hits, &Value::Null)
}
