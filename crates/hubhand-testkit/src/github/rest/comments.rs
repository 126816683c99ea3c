//! Comments in a conversation, changes to any comment, and reactions.

use serde_json::Value;

use super::{Call, Route, created, no_content, ok};
use crate::github::wire::{Fields, Outcome, Refusal, Reply, missing};
use crate::github::world::Access::{self, Post, Read};
use crate::github::world::{Comment, Id, Kind, REACTIONS};

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/issues/{number}/comments", list),
    ("POST ~/issues/{number}/comments", create),
    ("GET ~/issues/comments", list_in_repo),
    ("GET ~/{section}/comments/{id}", |call| ok(show(call, comment(call, Read)?))),
    ("PATCH ~/{section}/comments/{id}", update),
    ("DELETE ~/{section}/comments/{id}", delete),
    ("GET ~/issues/{number}/reactions", |call| list_reactions(call, call.issue(Read)?)),
    ("POST ~/issues/{number}/reactions", |call| react(call, call.issue(Post)?)),
    ("DELETE ~/issues/{number}/reactions/{reaction}", |call| unreact(call, call.issue(Post)?)),
    ("GET ~/{section}/comments/{id}/reactions", |call| list_reactions(call, comment(call, Read)?)),
    ("POST ~/{section}/comments/{id}/reactions", |call| react(call, comment(call, Post)?)),
    ("DELETE ~/{section}/comments/{id}/reactions/{reaction}", |call| {
        unreact(call, comment(call, Post)?)
    }),
];

pub(super) fn show(call: &Call, comment: Id) -> Value {
    let comment = &call.world.comments[comment];
    call.rendered(if comment.review.is_some() {
        call.world.diff_comment_json(comment)
    } else {
        call.world.comment_json(comment)
    })
}

pub(super) fn page(call: &Call, mut comments: Vec<&Comment>) -> Outcome {
    comments.retain(|comment| call.is_since(comment.updated_at()));
    call.page(&comments, &|comment| show(call, comment.id))
}

/// The same, for the lists that can be sorted.
pub(super) fn sorted_page(call: &Call, mut comments: Vec<&Comment>) -> Outcome {
    if call.query("sort") == Some("updated") {
        comments.sort_by_key(|comment| comment.updated_at());
    }
    if call.query("sort").is_some() && call.query("direction") == Some("desc") {
        comments.reverse();
    }
    page(call, comments)
}

/// The comment in the path. One on a diff is found only under `pulls`, any other under `issues`.
pub(super) fn comment(call: &Call, access: Access) -> Outcome<Id> {
    let repo = call.visible_repo()?;
    let found = call.world.comments.get(&call.number("id")).filter(|comment| {
        let (issue, section) = (
            &call.world.issues[comment.issue],
            if comment.review.is_some() { "pulls" } else { "issues" },
        );
        issue.repo == repo && issue.kind != Kind::Discussion && call.param("section") == section
    });
    let comment = found.ok_or_else(Refusal::not_found)?;
    call.world.allow_issue(call.caller, comment.issue, access).map(|_| comment.id)
}

fn editable(call: &Call) -> Outcome<Id> {
    let comment = &call.world.comments[comment(call, Post)?];
    call.world.allow_edit(call.caller, comment.issue, &comment.author).map(|_| comment.id)
}

fn list(call: &mut Call) -> Outcome {
    page(call, call.world.conversation(call.issue(Read)?).collect())
}

fn list_in_repo(call: &mut Call) -> Outcome {
    let repo = call.repo("issues", Read)?;
    let listed = |comment: &&Comment| {
        let issue = &call.world.issues[comment.issue];
        issue.repo == repo && issue.kind != Kind::Discussion && comment.review.is_none()
    };
    sorted_page(call, call.world.comments.values().filter(listed).collect())
}

fn create(call: &mut Call) -> Outcome {
    let issue = call.issue(Post)?;
    let comment = call.world.add_comment(issue, call.login(), call.body.required("body")?)?;
    created(show(call, comment))
}

fn update(call: &mut Call) -> Outcome {
    let comment = editable(call)?;
    call.world.edit_comment(comment, call.login(), call.body.required("body")?)?;
    ok(show(call, comment))
}

fn delete(call: &mut Call) -> Outcome {
    let comment = editable(call)?;
    call.world.delete_comment(comment);
    no_content()
}

fn list_reactions(call: &Call, subject: Id) -> Outcome {
    let reactions: Vec<_> = call
        .world
        .reactions_to(subject)
        .filter(|reaction| call.wants("content", &reaction.content))
        .collect();
    call.page(&reactions, &|reaction| call.world.reaction_json(reaction))
}

fn react(call: &mut Call, subject: Id) -> Outcome {
    let content = call
        .body
        .one_of("content", &REACTIONS.map(|(content, _)| content))?
        .ok_or_else(|| missing("content"))?;
    let (reaction, new) = call.world.react(subject, call.login(), content);
    Ok(Reply::json(
        if new { 201 } else { 200 },
        call.world.reaction_json(&call.world.reactions[reaction]),
    ))
}

fn unreact(call: &mut Call, subject: Id) -> Outcome {
    let own = call
        .world
        .reactions_to(subject)
        .find(|had| had.id.to_string() == call.param("reaction") && had.login == call.login());
    let id = own.ok_or_else(Refusal::not_found)?.id;
    call.world.reactions.remove(&id);
    no_content()
}
