//! Pull requests.

use serde_json::{Value, json};

use super::issues::{editable, rewrite, sort};
use super::{Call, Route, created, ok};
use crate::github::wire::{Fields, Outcome, Refusal, Reply};
use crate::github::world::Access::{Post, Read, Write};
use crate::github::world::{Id, Issue};

const MOST_FILES_IN_A_DIFF: usize = 300;
const MOST_LINES_IN_A_DIFF: usize = 20_000;
const MOST_FILES_LISTED: usize = 3000;

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/pulls", list),
    ("POST ~/pulls", create),
    ("GET ~/pulls/{number}", get),
    ("PATCH ~/pulls/{number}", update),
    ("GET ~/pulls/{number}/files", list_files),
    ("GET ~/pulls/{number}/commits", list_commits),
    ("PUT ~/pulls/{number}/merge", merge),
    ("PUT ~/pulls/{number}/update-branch", update_branch),
    ("POST ~/pulls/{number}/requested_reviewers", request_reviewers),
];

fn show(call: &Call, pull: Id) -> Value {
    call.world.pull_json(&call.world.issues[pull])
}

fn list(call: &mut Call) -> Outcome {
    let repo = call.repo("pull_requests", Read)?;
    // As on GitHub, a head without its owner filters nothing.
    let head = call
        .query("head")
        .filter(|head| head.contains(':'))
        .map(|head| call.world.branch_in_network(repo, head));
    let wanted = |issue: &&Issue| {
        issue.pull.as_ref().is_some_and(|pull| {
            call.wants_state(issue.is_open())
                && call.query("base").is_none_or(|base| base == pull.base)
                && head.is_none_or(|head| head == Some((pull.head_repo, &pull.head)))
        })
    };
    let mut pulls: Vec<_> = call.world.issues_of(repo).filter(wanted).collect();
    sort(call, &mut pulls, "direction");
    call.page(&pulls, &|pull| call.world.short_pull_json(pull))
}

fn create(call: &mut Call) -> Outcome {
    let (repo, body) = (call.repo("pull_requests", Post)?, call.body);
    let branches = (body.required("head")?, body.required("base")?);
    let text = (body.required("title")?, body.text("body").unwrap_or(""));
    let pull = call.world.open_pull(repo, call.login(), branches, text, body.flag("draft"))?;
    created(show(call, pull))
}

fn get(call: &mut Call) -> Outcome {
    let issue = &call.world.issues[call.pull(Read)?];
    if !call.accepts("diff") {
        return ok(show(call, issue.id));
    }
    let diff = call.world.repos[issue.repo]
        .git
        .diff_text(&issue.pull().merge_base, &issue.pull().head_sha);
    let exceeded = match () {
        () if call.world.pull_files(issue).len() > MOST_FILES_IN_A_DIFF => {
            format!("files ({MOST_FILES_IN_A_DIFF})")
        }
        () if diff.split(|byte| *byte == b'\n').count() > MOST_LINES_IN_A_DIFF => {
            format!("lines ({MOST_LINES_IN_A_DIFF})")
        }
        () => return Ok(Reply::bytes(200, "application/vnd.github.diff; charset=utf-8", diff)),
    };
    let message = format!("Sorry, the diff exceeded the maximum number of {exceeded}");
    Err(Refusal { status: 406, message, ..Refusal::invalid("PullRequest", "diff", "too_large") })
}

fn update(call: &mut Call) -> Outcome {
    let pull = editable(call, call.pull(Post)?)?;
    if let Some(base) = call.body.text("base") {
        let missing = || {
            Refusal::custom("PullRequest", &format!("Proposed base branch '{base}' was not found"))
        };
        call.world.repos[call.world.issues[pull].repo].git.branch(base).ok_or_else(missing)?;
        call.world.issues[pull].pull_mut().base = base.into();
        call.world.sync_pull(pull);
    }
    rewrite(call, pull)?;
    ok(show(call, pull))
}

fn list_files(call: &mut Call) -> Outcome {
    let issue = &call.world.issues[call.pull(Read)?];
    let mut files = call.world.pull_files(issue);
    files.truncate(MOST_FILES_LISTED);
    call.page(&files, &|file| call.world.file_diff_json(issue.repo, &issue.pull().head_sha, file))
}

fn list_commits(call: &mut Call) -> Outcome {
    let issue = &call.world.issues[call.pull(Read)?];
    call.page(&call.world.pull_commits(issue), &|commit| call.world.commit_json(issue.repo, commit))
}

fn merge(call: &mut Call) -> Outcome {
    call.repo("contents", Write)?;
    let (pull, body) = (call.pull(Read)?, call.body);
    if body.text("sha").is_some_and(|sha| sha != call.world.issues[pull].pull().head_sha) {
        return Err(Refusal::new(409, "Head branch was modified. Review and try the merge again."));
    }
    let method = body.one_of("merge_method", &["merge", "squash", "rebase"])?.unwrap_or("merge");
    let sha = call.world.merge(
        pull,
        call.login(),
        method,
        body.text("commit_title"),
        body.text("commit_message"),
    )?;
    ok(json!({"sha": sha, "merged": true, "message": "Pull Request successfully merged"}))
}

fn update_branch(call: &mut Call) -> Outcome {
    let id = call.pull(Write)?;
    let pull = call.world.issues[id].pull().clone();
    call.world.allow(call.caller, pull.head_repo, "contents", Write)?;
    if call.body.text("expected_head_sha").is_some_and(|sha| sha != pull.head_sha) {
        return Err(Refusal::new(422, "expected head sha didn’t match current head ref."));
    }
    let sha = call.world.merge_base_into_head(id, call.login())?;
    call.world.update_ref(
        call.caller,
        pull.head_repo,
        &format!("refs/heads/{}", pull.head),
        Some(&sha),
    )?;
    let url = call.world.issue_web_url(&call.world.issues[id]);
    Ok(Reply::json(202, json!({"message": "Updating pull request branch.", "url": url})))
}

fn request_reviewers(call: &mut Call) -> Outcome {
    let pull = call.pull(Write)?;
    call.world.request_reviews(
        pull,
        &call.body.texts("reviewers"),
        &call.body.texts("team_reviewers"),
    )?;
    created(call.world.short_pull_json(&call.world.issues[pull]))
}
