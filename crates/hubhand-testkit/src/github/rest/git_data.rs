//! The git database: refs, blobs, trees and commits.

use serde_json::{Value, json};

use super::contents::wrapped_base64;
use super::{Call, Route, created, no_content, ok};
use crate::github::git::{Content, Entry};
use crate::github::json::Object;
use crate::github::wire::{Fields, Outcome, Refusal, decode_base64, missing};
use crate::github::world::Access::{Read, Write};
use crate::github::world::{Commit, Id, Signature, TokenKind};

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/git/ref/{ref*}", get_ref),
    ("GET ~/git/matching-refs/{ref*}", list_refs),
    ("POST ~/git/refs", create_ref),
    ("PATCH ~/git/refs/{ref*}", update_ref),
    ("DELETE ~/git/refs/{ref*}", delete_ref),
    ("GET ~/git/blobs/{sha}", get_blob),
    ("POST ~/git/blobs", create_blob),
    ("GET ~/git/trees/{tree*}", |call| {
        ok(tree_json(call, call.repo("contents", Read)?, &call.param("tree"))?)
    }),
    ("POST ~/git/trees", create_tree),
    ("GET ~/git/commits/{sha}", get_commit),
    ("POST ~/git/commits", create_commit),
];

fn full_ref(call: &Call) -> String {
    format!("refs/{}", call.param("ref"))
}

fn get_ref(call: &mut Call) -> Outcome {
    let repo = call.repo("contents", Read)?;
    let sha = call.world.repos[repo].git.tip(&full_ref(call)).ok_or_else(Refusal::not_found)?;
    ok(call.world.ref_json(repo, &full_ref(call), &sha))
}

fn list_refs(call: &mut Call) -> Outcome {
    let (repo, prefix) = (call.repo("contents", Read)?, full_ref(call));
    let refs = call.world.repos[repo].git.refs(&prefix);
    ok(refs
        .iter()
        .map(|(rest, sha)| call.world.ref_json(repo, &format!("{prefix}{rest}"), sha))
        .collect())
}

/// The commit in the body, which must be named by its whole id.
fn target(call: &Call, repo: Id) -> Outcome<String> {
    let sha = call.body.required("sha")?;
    call.commit(repo, sha)
        .ok()
        .filter(|found| found == sha)
        .ok_or_else(|| Refusal::new(422, "Object does not exist"))
}

fn create_ref(call: &mut Call) -> Outcome {
    let (repo, name) = (call.repo("contents", Write)?, call.body.required("ref")?);
    let (git, sha) = (&call.world.repos[repo].git, target(call, repo)?);
    if !name.starts_with("refs/")
        || name.matches('/').count() < 2
        || git.text(&["check-ref-format", name]).is_none()
    {
        return Err(Refusal::new(422, &format!("{name} is not a valid ref name.")));
    }
    if git.tip(name).is_some() {
        return Err(Refusal::new(422, "Reference already exists"));
    }
    call.world.update_ref(call.caller, repo, name, Some(&sha))?;
    created(call.world.ref_json(repo, name, &sha))
}

/// The repository, the ref in the path and its tip.
fn existing_ref(call: &Call) -> Outcome<(Id, String, String)> {
    let (repo, name) = (call.repo("contents", Write)?, full_ref(call));
    let tip = call.world.repos[repo]
        .git
        .tip(&name)
        .ok_or_else(|| Refusal::new(422, "Reference does not exist"))?;
    Ok((repo, name, tip))
}

fn update_ref(call: &mut Call) -> Outcome {
    let (repo, name, tip) = existing_ref(call)?;
    let sha = target(call, repo)?;
    if !call.body.flag("force") && !call.world.repos[repo].git.is_ancestor(&tip, &sha) {
        return Err(Refusal::new(422, "Update is not a fast forward"));
    }
    call.world.update_ref(call.caller, repo, &name, Some(&sha))?;
    ok(call.world.ref_json(repo, &name, &sha))
}

fn delete_ref(call: &mut Call) -> Outcome {
    let (repo, name, _) = existing_ref(call)?;
    call.world.update_ref(call.caller, repo, &name, None)?;
    no_content()
}

fn object_json(call: &Call, repo: Id, kind: &str, sha: &str) -> Value {
    json!({"sha": sha, "url": call.world.api_url(repo, &format!("/git/{kind}s/{sha}"))})
}

fn get_blob(call: &mut Call) -> Outcome {
    let (repo, sha) = (call.repo("contents", Read)?, call.param("sha"));
    let git = &call.world.repos[repo].git;
    let bytes =
        git.resolve(&sha, "blob").and_then(|sha| git.blob(&sha)).ok_or_else(Refusal::not_found)?;
    if call.accepts("raw") {
        return Ok(super::Reply::bytes(200, "application/vnd.github.raw", bytes));
    }
    let content = json!({"node_id": format!("B_{sha}"), "size": bytes.len(), "encoding": "base64", "content": wrapped_base64(&bytes)});
    ok(object_json(call, repo, "blob", &sha).and(content))
}

fn create_blob(call: &mut Call) -> Outcome {
    let (repo, content) = (call.repo("contents", Write)?, call.body.required("content")?);
    let bytes = if call.body.one_of("encoding", &["utf-8", "base64"])? == Some("base64") {
        decode_base64(content)?
    } else {
        content.into()
    };
    let sha = call.world.repos[repo]
        .git
        .write_blob(&bytes)
        .map_err(|complaint| Refusal::new(422, &complaint))?;
    created(object_json(call, repo, "blob", &sha))
}

/// As on GitHub, any value of `recursive` switches it on. The name may be `REF:FOLDER`.
fn tree_json(call: &Call, repo: Id, name: &str) -> Outcome<Value> {
    let git = &call.world.repos[repo].git;
    let object = git.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", name]);
    let sha =
        object.and_then(|object| git.resolve(&object, "tree")).ok_or_else(Refusal::not_found)?;
    let entries = if call.query("recursive").is_some() {
        git.entries(&["-r", "-t", &sha])
    } else {
        git.entries(&[&sha])
    };
    let show = |entry: &Entry| {
        json!({"path": entry.path, "mode": entry.mode, "type": entry.kind})
            .and(object_json(call, repo, &entry.kind, &entry.sha))
            .and(entry.size.map_or(Value::Null, |size| json!({"size": size})))
    };
    Ok(object_json(call, repo, "tree", &sha)
        .and(json!({"truncated": false, "tree": entries.iter().map(show).collect::<Value>()})))
}

fn create_tree(call: &mut Call) -> Outcome {
    let (repo, base) = (call.repo("contents", Write)?, call.body.text("base_tree"));
    let git = &call.world.repos[repo].git;
    let mut changes = Vec::new();
    for entry in call.body.list("tree") {
        let path = entry.required("path")?;
        let mode = entry
            .one_of("mode", &["100644", "100755", "040000", "160000", "120000"])?
            .ok_or_else(|| missing("mode"))?;
        let content = match (entry.get("sha").map(Value::as_str), entry.text("content")) {
            (Some(Some(sha)), None) => Content::Object { mode, sha },
            (None, Some(text)) => Content::Bytes { mode, bytes: text.into() },
            (Some(None), None) if base.is_some_and(|base| git.entry(base, path).is_some()) => {
                Content::Removed
            }
            (Some(None), None) => return Err(Refusal::new(422, "GitRPC::BadObjectState")),
            _ => return Err(Refusal::new(422, "Must supply either tree.sha or tree.content.")),
        };
        changes.push((path, content));
    }
    if changes.is_empty() {
        return Err(Refusal::new(422, "Invalid tree info"));
    }
    created(tree_json(call, repo, &call.world.write_tree(repo, base, &changes)?)?)
}

fn get_commit(call: &mut Call) -> Outcome {
    let repo = call.repo("contents", Read)?;
    let commit =
        call.world.repos[repo].git.commit(&call.param("sha")).ok_or_else(Refusal::not_found)?;
    ok(call.world.git_commit_json(repo, &commit))
}

fn create_commit(call: &mut Call) -> Outcome {
    let (repo, parents) = (call.repo("contents", Write)?, call.body.texts("parents"));
    let (git, tree) = (&call.world.repos[repo].git, call.body.required("tree")?);
    if git.resolve(tree, "tree").as_deref() != Some(tree) {
        return Err(Refusal::new(422, "Tree SHA does not exist"));
    }
    if parents.iter().any(|parent| git.resolve(parent, "commit").as_ref() != Some(parent)) {
        return Err(Refusal::new(422, "Parent SHA does not exist or is not a commit object"));
    }
    let commit =
        make_commit(call, repo, tree, &parents.iter().map(String::as_str).collect::<Vec<_>>())?;
    created(call.world.git_commit_json(repo, &commit))
}

/// Commits with the body's message and people. GitHub signs only for a bot that names nobody.
pub(super) fn make_commit(
    call: &mut Call,
    repo: Id,
    tree: &str,
    parents: &[&str],
) -> Outcome<Commit> {
    let (body, now) = (call.body, call.world.now());
    let named = |role: &str| -> Outcome<Option<Signature>> {
        let Some(who) = body.get(role) else { return Ok(None) };
        let date = who.text("date").and_then(|date| date.parse().ok()).unwrap_or(now);
        Ok(Some(Signature {
            name: who.required("name")?.into(),
            email: who.required("email")?.into(),
            date,
        }))
    };
    let (message, author, committer) =
        (body.required("message")?, named("author")?, named("committer")?);
    let sha = match author.or(committer.clone()) {
        None if call.caller.kind == TokenKind::Installation => {
            call.world.signed_commit(repo, tree, parents, message, call.login())?
        }
        author => {
            let author = author.unwrap_or_else(|| call.world.signature(call.login()));
            let written = call.world.repos[repo].git.write_commit(
                tree,
                parents,
                message,
                &author,
                committer.as_ref().unwrap_or(&author),
            );
            written.map_err(|complaint| Refusal::new(422, &complaint))?
        }
    };
    call.world.repos[repo].git.commit(&sha).ok_or_else(Refusal::not_found)
}
