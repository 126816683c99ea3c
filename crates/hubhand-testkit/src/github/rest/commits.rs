//! History and comparisons.

use serde_json::{Value, json};

use super::{Call, Route, ok};
use crate::github::git::diff::EMPTY_TREE;
use crate::github::json::{Object, escape};
use crate::github::wire::{Outcome, Refusal, Reply};
use crate::github::world::Access::Read;
use crate::github::world::{Commit, Id, Issue};

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/commits", list),
    ("GET ~/commits/{ref}/pulls", list_pulls),
    ("GET ~/commits/{ref*}", get),
    ("GET ~/compare/{range*}", compare),
];

fn list(call: &mut Call) -> Outcome {
    let repo = call.repo("contents", Read)?;
    let git = &call.world.repos[repo].git;
    git.resolve("HEAD", "commit").ok_or_else(|| Refusal::new(409, "Git Repository is empty."))?;
    let tip =
        call.commit(repo, call.query("sha").unwrap_or("HEAD")).map_err(|_| Refusal::not_found())?;
    let mut commits = git.log(&[&[tip.as_str(), "--"], call.query("path").as_slice()].concat());
    let until = call.query("until").and_then(|time| time.parse::<jiff::Timestamp>().ok());
    commits.retain(|commit| {
        let by_author = call.wants("author", &commit.author.email)
            || call.wants("author", call.world.login_of(&commit.author).unwrap_or(""));
        by_author
            && call.is_since(commit.committer.date)
            && until.is_none_or(|until| commit.committer.date <= until)
    });
    call.page(&commits, &|commit| call.world.commit_json(repo, commit))
}

fn list_pulls(call: &mut Call) -> Outcome {
    let repo = call.repo("pull_requests", Read)?;
    let sha = call.commit(repo, &call.param("ref"))?;
    let holds = |issue: &&Issue| {
        issue.pull.is_some()
            && call.world.pull_commits(issue).iter().any(|commit| commit.sha == sha)
    };
    call.page(&call.world.issues_of(repo).filter(holds).collect::<Vec<_>>(), &|issue| {
        call.world.short_pull_json(issue)
    })
}

fn load(call: &Call, repo: Id, revision: &str) -> Outcome<Commit> {
    call.world.repos[repo].git.commit(&call.commit(repo, revision)?).ok_or_else(Refusal::not_found)
}

fn diff_reply(call: &Call, repo: Id, from: &str, to: &str) -> Outcome {
    Ok(Reply::bytes(
        200,
        "application/vnd.github.diff; charset=utf-8",
        call.world.repos[repo].git.diff_text(from, to),
    ))
}

fn get(call: &mut Call) -> Outcome {
    let (world, repo) = (&*call.world, call.repo("contents", Read)?);
    let commit = load(call, repo, &call.param("ref"))?;
    let parent = commit.parents.first().map_or(EMPTY_TREE, String::as_str);
    if call.accepts("diff") {
        return diff_reply(call, repo, parent, &commit.sha);
    }
    if call.accepts(".sha") {
        return Ok(Reply::bytes(200, "application/vnd.github.sha", commit.sha.into()));
    }
    let files = world.repos[repo].git.diff(parent, &commit.sha);
    let [additions, deletions] =
        ['+', '-'].map(|sign| files.iter().map(|file| file.count(sign)).sum::<usize>());
    ok(world.commit_json(repo, &commit).and(json!({
        "stats": {"additions": additions, "deletions": deletions, "total": additions + deletions},
        "files": files.iter().take(300).map(|file| world.file_diff_json(repo, &commit.sha, file)).collect::<Value>(),
    })))
}

fn compare(call: &mut Call) -> Outcome {
    let (world, repo, range) = (&*call.world, call.repo("contents", Read)?, call.param("range"));
    let git = &world.repos[repo].git;
    let end = |name| {
        world.branch_in_network(repo, name).and_then(|(repo, name)| load(call, repo, name).ok())
    };
    let ends = range.split_once("...").and_then(|(base, head)| end(base).zip(end(head)));
    let (base, head) = ends.ok_or_else(Refusal::not_found)?;
    let common = git
        .merge_base(&base.sha, &head.sha)
        .ok_or_else(|| Refusal::new(404, "No common ancestor"))?;
    if call.accepts("diff") {
        return diff_reply(call, repo, &common, &head.sha);
    }
    let ahead = git.log(&["--reverse", &head.sha, "--not", &base.sha]);
    let behind = git.lines(&["rev-list", &base.sha, "--not", &head.sha]).len();
    let status = match (ahead.len(), behind) {
        (0, 0) => "identical",
        (0, _) => "behind",
        (_, 0) => "ahead",
        _ => "diverged",
    };
    let path = format!("/compare/{}", escape(&range));
    let summary = json!({
        "status": status,
        "behind_by": behind,
        "base_commit": world.commit_json(repo, &base),
        "merge_base_commit": world.commit_json(repo, &load(call, repo, &common)?),
        "files": git.diff(&common, &head.sha).iter().take(300).map(|file| world.file_diff_json(repo, &head.sha, file)).collect::<Value>(),
        "diff_url": world.web_url(repo, &format!("{path}.diff")),
        "patch_url": world.web_url(repo, &format!("{path}.patch")),
    })
    .all("ahead_by total_commits", ahead.len().into())
    .all("html_url permalink_url", world.web_url(repo, &path).into())
    .linked(&world.api_url(repo, &path), "");
    let show = |commit: &Commit| world.commit_json(repo, commit);
    match call.query("per_page").or(call.query("page")) {
        Some(_) => call.page_in(&ahead, &show, &|page| summary.clone().all("commits", page)),
        None => ok(summary.all("commits", ahead.iter().take(250).map(show).collect())),
    }
}
