//! Reviews and comments on a diff.

use serde_json::{Value, json};

use super::{Call, Route, comments, created, ok};
use crate::github::wire::{Fields, Outcome, Refusal};
use crate::github::world::Access::{self, Post, Read, Write};
use crate::github::world::{Edit, Id, Place, check_length};

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/pulls/{number}/reviews", list),
    ("POST ~/pulls/{number}/reviews", create),
    ("GET ~/pulls/{number}/reviews/{id}", |call| show(call, review(call, Read)?)),
    ("PUT ~/pulls/{number}/reviews/{id}", update),
    ("DELETE ~/pulls/{number}/reviews/{id}", delete),
    ("POST ~/pulls/{number}/reviews/{id}/events", submit),
    ("PUT ~/pulls/{number}/reviews/{id}/dismissals", dismiss),
    ("GET ~/pulls/{number}/reviews/{id}/comments", list_comments_of_review),
    ("GET ~/pulls/{number}/comments", |call| {
        comments::sorted_page(call, call.world.diff_comments(call.pull(Read)?, "").collect())
    }),
    ("POST ~/pulls/{number}/comments", create_comment),
    ("POST ~/pulls/{number}/comments/{id}/replies", |call| reply(call, call.number("id"))),
];

fn show(call: &Call, review: Id) -> Outcome {
    ok(call.world.review_json(&call.world.reviews[review]))
}

fn review(call: &Call, access: Access) -> Outcome<Id> {
    let id = call.number("id");
    let found =
        call.world.reviews_of(call.pull(access)?, call.login()).any(|review| review.id == id);
    found.then_some(id).ok_or_else(Refusal::not_found)
}

fn place(comment: &Value) -> Outcome<Place<'_>> {
    Ok(Place {
        path: comment.required("path")?,
        line: comment["line"].as_u64(),
        side: comment.one_of("side", &["LEFT", "RIGHT"])?,
        start_line: comment["start_line"].as_u64(),
        start_side: comment.one_of("start_side", &["LEFT", "RIGHT"])?,
        position: comment["position"].as_u64(),
        whole_file: false,
    })
}

fn list(call: &mut Call) -> Outcome {
    let reviews: Vec<_> = call.world.reviews_of(call.pull(Read)?, call.login()).collect();
    call.page(&reviews, &|review| call.world.review_json(review))
}

fn create(call: &mut Call) -> Outcome {
    let (pull, body) = (call.pull(Post)?, call.body);
    let commit = call.world.reviewed_commit(pull, body.text("commit_id"))?;
    let mut comments = Vec::new();
    for comment in body.list("comments") {
        let anchor =
            call.world.anchor(pull, &commit, &place(comment)?).map_err(Refusal::unprocessable)?;
        comments.push((anchor, comment.required("body")?));
    }
    let review = call.world.add_review(
        pull,
        call.login(),
        &commit,
        body.text("event"),
        body.text("body").unwrap_or(""),
        comments,
    )?;
    show(call, review)
}

fn update(call: &mut Call) -> Outcome {
    let (id, body, now, login) =
        (review(call, Post)?, call.body.required("body")?, call.world.now(), call.login());
    call.world.allow_edit(
        call.caller,
        call.world.reviews[id].issue,
        &call.world.reviews[id].author,
    )?;
    check_length("PullRequestReview", body)
        .map_err(|refusal| Refusal::unprocessable(refusal.reason()))?;
    let review = &mut call.world.reviews[id];
    review.edits.extend(Edit::make(&mut review.body, body, login, now));
    show(call, id)
}

fn delete(call: &mut Call) -> Outcome {
    let review = review(call, Post)?;
    let last_seen = show(call, review);
    call.world.delete_review(review).and(last_seen)
}

fn submit(call: &mut Call) -> Outcome {
    let review = review(call, Post)?;
    call.world.submit_review(review, call.body.required("event")?, call.body.text("body"))?;
    show(call, review)
}

fn dismiss(call: &mut Call) -> Outcome {
    let review = review(call, Write)?;
    call.world.dismiss_review(review, call.body.required("message")?)?;
    show(call, review)
}

fn list_comments_of_review(call: &mut Call) -> Outcome {
    let review = review(call, Read)?;
    comments::page(
        call,
        call.world.comments.values().filter(|comment| comment.review == Some(review)).collect(),
    )
}

fn create_comment(call: &mut Call) -> Outcome {
    let (pull, body) = (call.pull(Post)?, call.body);
    if let Some(to) = body["in_reply_to"].as_u64() {
        return reply(call, to);
    }
    let invalid = |field: &str, message: &str| {
        let error = json!({"resource": "PullRequestReviewComment", "code": "custom", "field": field, "message": message});
        Refusal { errors: vec![error], ..Refusal::new(422, "Validation Failed") }
    };
    let commit = call.world.reviewed_commit(pull, Some(body.required("commit_id")?));
    let commit =
        commit.map_err(|_| invalid("commit_id", "commit_id is not part of the pull request"))?;
    let place = Place { whole_file: body["subject_type"] == "file", ..place(body)? };
    let anchor = call.world.anchor(pull, &commit, &place).map_err(|problem| {
        match problem.split_once(' ') {
            Some((part @ ("Path" | "Line" | "Position"), rest)) => {
                invalid(&format!("pull_request_review_thread.{}", part.to_lowercase()), rest)
            }
            _ => invalid("pull_request_review_thread.start_line", problem),
        }
    })?;
    let review = call.world.add_review(
        pull,
        call.login(),
        &commit,
        Some("COMMENT"),
        "",
        vec![(anchor, body.required("body")?)],
    );
    let review =
        review.map_err(|refusal| Refusal::custom("PullRequestReview", refusal.reason()))?;
    let comment = call.world.comments.values().rfind(|comment| comment.review == Some(review));
    created(call.world.diff_comment_json(comment.expect("the review was made with a comment")))
}

fn reply(call: &mut Call, to: Id) -> Outcome {
    let known =
        call.world.diff_comments(call.pull(Post)?, call.login()).any(|comment| comment.id == to);
    known.then_some(()).ok_or_else(|| Refusal::new(404, "Parent comment not found"))?;
    let comment = call.world.reply(to, call.login(), call.body.required("body")?)?;
    created(comments::show(call, comment))
}
