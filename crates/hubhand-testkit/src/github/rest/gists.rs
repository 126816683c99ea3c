//! Gists, which only a person's token can write.

use serde_json::{Value, json};

use super::{Call, Route, created, no_content, ok};
use crate::github::json::{Object, escape, identified};
use crate::github::wire::{Fields, Outcome, Refusal};
use crate::github::world::Access::{Read, Write};
use crate::github::world::{Comment, Gist, Id};

pub(super) const ROUTES: &[Route] = &[
    ("GET /gists", |call| list(call, call.caller.as_person("gists", Read)?)),
    ("GET /users/{login}/gists", |call| list(call, &call.param("login"))),
    ("POST /gists", create),
    ("GET /gists/{id}", |call| ok(show(call, gist(call)?, true))),
    ("PATCH /gists/{id}", |call| ok(save(call, call.world.gists[own(call)?].clone())?)),
    ("DELETE /gists/{id}", delete),
    ("GET /gists/{id}/comments", |call| {
        call.page(&gist(call)?.comments, &|comment| show_comment(call, comment))
    }),
    ("POST /gists/{id}/comments", create_comment),
];

fn gist<'a>(call: &'a Call) -> Outcome<&'a Gist> {
    call.world.gists.get(&call.number("id")).ok_or_else(Refusal::not_found)
}

fn own(call: &Call) -> Outcome<Id> {
    let login = call.caller.as_person("gists", Write)?;
    Some(gist(call)?)
        .filter(|gist| gist.owner == login)
        .map(|gist| gist.id)
        .ok_or_else(Refusal::not_found)
}

fn show(call: &Call, gist: &Gist, with_content: bool) -> Value {
    let page = format!("{}/gist/{}", call.world.urls.web, gist.id);
    let file = |(name, content): (&String, &String)| {
        let shown = json!({"filename": name, "type": "text/plain", "language": "Text", "size": content.len(), "raw_url": format!("{page}/raw/{}", escape(name))});
        (
            name.clone(),
            if with_content {
                shown.and(json!({"content": content, "truncated": false}))
            } else {
                shown
            },
        )
    };
    identified("G", gist.id)
        .and(json!({"id": gist.id.to_string(), "description": gist.description, "public": gist.public, "comments": gist.comments.len()}))
        .and(json!({"files": gist.files.iter().map(file).collect::<Value>(), "owner": call.world.user_json(&gist.owner), "user": null}))
        .all("html_url git_pull_url git_push_url", page.as_str().into())
        .all("created_at updated_at", json!(gist.created_at))
        .linked(&format!("{}/gists/{}", call.world.urls.api, gist.id), "comments commits forks")
}

fn show_comment(call: &Call, comment: &Comment) -> Value {
    identified("GC", comment.id)
        .and(json!({"body": comment.body, "user": call.world.author_json(&comment.author), "author_association": "NONE"}))
        .all("created_at updated_at", json!(comment.created_at))
        .linked(&format!("{}/gists/{}/comments/{}", call.world.urls.api, call.number("id"), comment.id), "")
}

fn list(call: &Call, owner: &str) -> Outcome {
    call.world.account(owner).ok_or_else(Refusal::not_found)?;
    let listed = |gist: &&Gist| {
        gist.owner.eq_ignore_ascii_case(owner) && (gist.public || gist.owner == call.login())
    };
    call.page(&call.world.gists.values().rev().filter(listed).collect::<Vec<_>>(), &|gist| {
        show(call, gist, false)
    })
}

fn create(call: &mut Call) -> Outcome {
    let owner = call.caller.as_person("gists", Write)?.into();
    let gist = Gist {
        id: call.world.next_id(),
        owner,
        public: call.body.flag("public"),
        created_at: call.world.now(),
        ..Gist::default()
    };
    created(save(call, gist)?)
}

fn save(call: &mut Call, mut gist: Gist) -> Outcome<Value> {
    gist.description = call.body.text("description").unwrap_or(&gist.description).to_owned();
    for (name, file) in call.body["files"].as_object().into_iter().flatten() {
        let old = gist.files.remove(name).filter(|_| !file.is_null());
        if let Some(content) = file
            .text("content")
            .map(String::from)
            .or(old)
            .filter(|content| !content.trim().is_empty())
        {
            gist.files.insert(file.text("filename").unwrap_or(name).into(), content);
        }
    }
    if gist.files.is_empty() {
        return Err(Refusal::invalid("Gist", "files", "missing_field"));
    }
    let shown = show(call, &gist, true);
    call.world.gists.insert(gist.id, gist);
    Ok(shown)
}

fn delete(call: &mut Call) -> Outcome {
    let id = own(call)?;
    call.world.gists.remove(&id);
    no_content()
}

fn create_comment(call: &mut Call) -> Outcome {
    let (author, gist, body) = (
        call.caller.as_person("gists", Write)?.into(),
        gist(call)?.id,
        call.body.required("body")?.into(),
    );
    let comment = Comment {
        id: call.world.next_id(),
        author,
        body,
        created_at: call.world.now(),
        ..Comment::default()
    };
    let shown = show_comment(call, &comment);
    call.world.gists[gist].comments.push(comment);
    created(shown)
}
