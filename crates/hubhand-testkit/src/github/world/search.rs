//! GitHub's search syntax, and searching issues, pull requests and discussions with it.

use jiff::Timestamp;

use super::{Access, Caller, Id, Issue, Kind, World};
use crate::github::wire::{Outcome, Refusal};

const PLACES: [&str; 4] = ["repo", "org", "user", "owner"];

struct Term {
    negated: bool,
    /// Empty for plain words.
    qualifier: String,
    value: String,
}

/// A search, in lower case.
pub struct Query(Vec<Term>);

impl Query {
    pub fn parse(text: &str) -> Outcome<Self> {
        let mut quoted = false;
        let lower = text.to_lowercase();
        let words = lower.split(|letter: char| {
            quoted ^= letter == '"';
            letter.is_whitespace() && !quoted
        });
        let term = |word: &str| {
            let (negated, word) = word.strip_prefix('-').map_or((false, word), |rest| (true, rest));
            let (qualifier, value) =
                word.split_once(':').filter(|(name, _)| !name.contains('"')).unwrap_or(("", word));
            Term { negated, qualifier: qualifier.into(), value: value.replace('"', "") }
        };
        let query = Self(words.filter(|word| !word.is_empty()).map(term).collect());
        if query.0.is_empty() {
            return Err(Refusal::invalid("Search", "q", "missing"));
        }
        if query.values("").map(|word| word.chars().count()).sum::<usize>() > 256 {
            return Err(Refusal::custom("Search", "The search is longer than 256 characters."));
        }
        Ok(query)
    }

    /// The values asked for under a qualifier, or the plain words for an empty one.
    pub fn values<'a>(&'a self, qualifier: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .iter()
            .filter(move |term| term.qualifier == qualifier && !term.negated)
            .map(|term| term.value.as_str())
    }

    /// Whether every term holds. A qualifier that `holds` does not know is searched for as text.
    pub fn matches(&self, text: &str, holds: &dyn Fn(&str, &str) -> Option<bool>) -> bool {
        let text = text.to_lowercase();
        self.0.iter().all(|Term { negated, qualifier, value }| match qualifier.as_str() {
            "in" | "sort" => true,
            place if PLACES.contains(&place) => true,
            "" => text.contains(value) != *negated,
            _ => {
                holds(qualifier, value)
                    .unwrap_or_else(|| text.contains(&format!("{qualifier}:{value}")))
                    != *negated
            }
        })
    }
}

impl World {
    /// The repositories that a search covers. Several places widen it, as on GitHub.
    pub fn searched_repos(&self, caller: &Caller, query: &Query) -> Outcome<Vec<Id>> {
        let visible = self
            .repos
            .values()
            .filter(|repo| self.allow(caller, repo.id, "metadata", Access::Read).is_ok());
        let places = |negated| {
            query.0.iter().filter(move |term| {
                term.negated == negated && PLACES.contains(&term.qualifier.as_str())
            })
        };
        let found: Vec<_> = visible
            .filter(|repo| {
                let names = |term: &Term| {
                    [repo.full_name(), repo.owner.clone()]
                        .iter()
                        .any(|name| name.eq_ignore_ascii_case(&term.value))
                };
                (places(false).next().is_none() || places(false).any(names))
                    && !places(true).any(names)
            })
            .map(|repo| repo.id)
            .collect();
        if found.is_empty() && places(false).next().is_some() {
            let why = "either because the resources do not exist or you do not have permission to view them.";
            return Err(Refusal::custom(
                "Search",
                &format!("The listed users and repositories cannot be searched {why}"),
            ));
        }
        Ok(found)
    }

    /// What the index finds, newest first.
    pub fn search(&self, caller: &Caller, text: &str, kinds: &[Kind]) -> Outcome<Vec<&Issue>> {
        let query = Query::parse(text)?;
        let repos = self.searched_repos(caller, &query)?;
        let looks_in = |part: &str| {
            query.values("in").next().is_none()
                || query.values("in").any(|parts| parts.contains(part))
        };
        let hit = |issue: &&Issue| {
            let comments = self.conversation(issue.id).map(|comment| ("comments", &comment.body));
            let parts =
                [("title", &issue.title), ("body", &issue.body)].into_iter().chain(comments);
            let text: Vec<_> =
                parts.filter(|(part, _)| looks_in(part)).map(|(_, text)| text.as_str()).collect();
            repos.contains(&issue.repo)
                && kinds.contains(&issue.kind)
                && self.allow_issue(caller, issue.id, Access::Read).is_ok()
                && query.matches(&text.join("\n"), &|qualifier, value| {
                    qualifies(issue, qualifier, value)
                })
        };
        let indexed = self.search_index.as_ref().unwrap_or(&self.issues).values();
        let mut hits: Vec<_> =
            indexed.rev().filter(hit).map(|indexed| &self.issues[indexed.id]).collect();
        if query.values("sort").any(|order| order.ends_with("-asc")) {
            hits.reverse();
        }
        Ok(hits)
    }
}

fn qualifies(issue: &Issue, qualifier: &str, value: &str) -> Option<bool> {
    let is_login = |login: &String| match value.strip_prefix("app/") {
        Some(slug) => login.eq_ignore_ascii_case(&format!("{slug}[bot]")),
        None => login.eq_ignore_ascii_case(value),
    };
    let pull = issue.pull.as_ref();
    Some(match (qualifier, value) {
        ("is" | "type", "issue") => issue.kind == Kind::Issue,
        ("is" | "type", "pr" | "pull-request") => issue.kind == Kind::Pull,
        ("is" | "state", "open") => issue.is_open(),
        ("is" | "state", "closed") => !issue.is_open(),
        ("is", "merged") => issue.is_merged(),
        ("is", "unmerged") => pull.is_some() && !issue.is_merged(),
        ("is", "draft") | ("draft", "true") => pull.is_some_and(|pull| pull.draft),
        ("draft", "false") => pull.is_some_and(|pull| !pull.draft),
        ("no", "label") => issue.labels.is_empty(),
        ("no", "assignee") => issue.assignees.is_empty(),
        ("no", "milestone") => issue.milestone.is_none(),
        ("label", names) => names.split(',').any(|name| issue.has_label(name)),
        ("author", _) => is_login(&issue.author),
        ("assignee", _) => issue.assignees.iter().any(is_login),
        ("head", _) => pull.is_some_and(|pull| pull.head.to_lowercase().starts_with(value)),
        ("base", _) => pull.is_some_and(|pull| pull.base.eq_ignore_ascii_case(value)),
        ("category", _) => {
            issue.category.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(value))
        }
        ("created", _) => within(issue.created_at, value),
        ("updated", _) => within(issue.updated_at, value),
        ("closed", _) => issue.closed_at.is_some_and(|at| within(at, value)),
        _ => return None,
    })
}

/// Compares in UTC, to the precision that the bound is written in.
fn within(time: Timestamp, range: &str) -> bool {
    let time = time.to_string().to_lowercase();
    let order = |bound: &str| time[..bound.len().min(time.len())].cmp(bound);
    if let Some((from, to)) = range.split_once("..") {
        return (from == "*" || order(from).is_ge()) && (to == "*" || order(to).is_le());
    }
    let bound = range.trim_start_matches(['<', '>', '=']);
    match &range[..range.len() - bound.len()] {
        ">" => order(bound).is_gt(),
        ">=" => order(bound).is_ge(),
        "<" => order(bound).is_lt(),
        "<=" => order(bound).is_le(),
        _ => order(bound).is_eq(),
    }
}
