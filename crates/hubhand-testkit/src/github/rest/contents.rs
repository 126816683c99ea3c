//! Reading and writing single files.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::git_data::make_commit;
use super::{Call, Route, ok};
use crate::github::git::{Content, Entry};
use crate::github::json::{Object, escape};
use crate::github::wire::{Fields, Outcome, Refusal, Reply, decode_base64};
use crate::github::world::Access::{Read, Write};
use crate::github::world::Id;

/// A larger file comes without its content, unless it is asked for raw.
const LARGEST_INLINE: usize = 1024 * 1024;

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/contents", get),
    ("GET ~/contents/{path*}", get),
    ("PUT ~/contents/{path*}", |call| {
        write(call, Some(decode_base64(call.body.required("content")?)?))
    }),
    ("DELETE ~/contents/{path*}", |call| write(call, None)),
];

/// Base64 in lines of 60 characters, as GitHub sends it.
pub(super) fn wrapped_base64(bytes: &[u8]) -> String {
    bytes.chunks(45).map(|chunk| STANDARD.encode(chunk) + "\n").collect()
}

pub(super) fn entry_json(call: &Call, repo: Id, commit: &str, entry: &Entry) -> Value {
    let kind = match entry.mode.as_str() {
        "040000" => "dir",
        "120000" => "symlink",
        "160000" => "submodule",
        _ => "file",
    };
    let (world, path) = (&*call.world, escape(&entry.path));
    let url = world.api_url(repo, &format!("/contents/{path}?ref={commit}"));
    let git_url = world.api_url(repo, &format!("/git/{}s/{}", entry.kind, entry.sha));
    let page = world.web_url(repo, &format!("/blob/{commit}/{path}"));
    json!({"type": kind, "name": entry.path.rsplit('/').next(), "path": entry.path, "sha": entry.sha, "size": entry.size.unwrap_or(0)})
        .and(json!({"_links": {"self": url, "git": git_url, "html": page}}))
        .and(json!({"url": url, "git_url": git_url, "html_url": page, "download_url": null}))
}

fn get(call: &mut Call) -> Outcome {
    let (repo, path, revision) =
        (call.repo("contents", Read)?, call.param("path"), call.query("ref").unwrap_or("HEAD"));
    let git = &call.world.repos[repo].git;
    let commit = call
        .commit(repo, revision)
        .map_err(|_| Refusal::new(404, &format!("No commit found for the ref {revision}")))?;
    let list = |folder: &str| {
        ok(git
            .entries(&[&commit, "--", folder])
            .iter()
            .map(|entry| entry_json(call, repo, &commit, entry))
            .collect())
    };
    let path = path.trim_matches('/');
    if path.is_empty() {
        return list(".");
    }
    let entry = git.entry(&commit, path).ok_or_else(Refusal::not_found)?;
    let (shown, bytes) =
        (entry_json(call, repo, &commit, &entry), git.blob(&entry.sha).unwrap_or_default());
    match entry.mode.as_str() {
        "040000" => list(&format!("{path}/")),
        "160000" => ok(shown.all("submodule_git_url", call.world.web_url(repo, ".git").into())),
        _ if call.accepts("raw") => Ok(Reply::bytes(200, "application/vnd.github.raw", bytes)),
        "120000" => ok(shown.all("target", String::from_utf8_lossy(&bytes).into())),
        _ if bytes.len() > LARGEST_INLINE => {
            ok(shown.and(json!({"encoding": "none", "content": ""})))
        }
        _ => ok(shown.and(json!({"encoding": "base64", "content": wrapped_base64(&bytes)}))),
    }
}

fn write(call: &mut Call, bytes: Option<Vec<u8>>) -> Outcome {
    let (repo, path) = (call.repo("contents", Write)?, call.param("path"));
    let stored = &call.world.repos[repo];
    let (git, branch) =
        (stored.git.clone(), call.body.text("branch").unwrap_or(&stored.default_branch).to_owned());
    let tip = git.branch(&branch);
    if tip.is_none() && !git.refs("refs/heads/").is_empty() {
        return Err(Refusal::new(404, &format!("Branch {branch} not found")));
    }
    let old = tip.as_ref().and_then(|tip| git.entry(tip, &path));
    match &old {
        Some(old) if old.sha != call.body.required("sha")? => {
            return Err(Refusal::new(
                409,
                &format!("{path} does not match {}", call.body.required("sha")?),
            ));
        }
        None if bytes.is_none() => return Err(Refusal::not_found()),
        _ => {}
    }
    let mode = old.as_ref().map_or("100644", |old| &old.mode);
    let content = bytes.map_or(Content::Removed, |bytes| Content::Bytes { mode, bytes });
    let tree = call.world.write_tree(repo, tip.as_deref(), &[(&path, content)])?;
    let commit = make_commit(call, repo, &tree, tip.as_deref().as_slice())?;
    let moved = call.world.update_ref(
        call.caller,
        repo,
        &format!("refs/heads/{branch}"),
        Some(&commit.sha),
    );
    moved.map_err(|refusal| {
        if refusal.status == 422 { Refusal { status: 409, ..refusal } } else { refusal }
    })?;
    let content = git
        .entry(&commit.sha, &path)
        .map(|entry| entry_json(call, repo, &commit.sha, &entry).all("download_url", "".into()));
    let body = json!({"content": content, "commit": call.world.git_commit_json(repo, &commit)});
    Ok(Reply::json(if old.is_some() { 200 } else { 201 }, body))
}
