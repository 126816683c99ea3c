//! Submits one review, whatever state an earlier run left behind.

use hubhand_github::ops::{
    CreatePullRequestReview, DeletePendingReview, ListPullRequestReviews, Review, Verdict,
};
use hubhand_github::{Login, Paging, Repo};
use hubhand_text::read_marker;

use crate::ITEM_MARKER;
use crate::context::{Context, Stop, declined};

/// A pull request's reviews, oldest first.
pub(crate) async fn reviews_of(
    cx: &Context<'_>,
    repo: &Repo,
    number: u64,
) -> Result<Vec<Review>, Stop> {
    let list = ListPullRequestReviews {
        paging: Paging::ALL,
        ..ListPullRequestReviews::new(repo.clone(), number)
    };
    Ok(cx.read(list).await?.items)
}

/// Submits a review once. A verdict that GitHub does not allow this identity is posted as a comment, and any other
/// refusal is the inner error.
pub(crate) async fn submit(
    cx: &mut Context<'_>,
    purpose: &str,
    mut write: CreatePullRequestReview,
) -> Result<Result<Review, String>, Stop> {
    let (repo, number, marker) = (write.repo.clone(), write.pull_number, cx.marker(purpose));
    loop {
        for review in reviews_of(cx, &repo, number).await? {
            let is_pending = review.state == "PENDING";
            if (is_pending || review.body.contains(&marker))
                && cx.viewer().await?.wrote(review.author.as_ref())
            {
                if !is_pending {
                    return Ok(Ok(review));
                }
                // GitHub allows one pending review. A failed attempt may have left it, or a person may be writing it.
                let is_ours = review.author.as_ref().is_some_and(Login::is_bot)
                    || read_marker(&review.body, ITEM_MARKER).is_some();
                if !is_ours {
                    return Err(Stop::Failed(format!(
                        "the token's owner has a pending review on #{number}; submit or discard it, and run this again"
                    )));
                }
                cx.write(DeletePendingReview::new(repo.clone(), number, review.id)).await?;
            }
        }
        let refusal = match cx.executor.write_marked(write.clone(), &marker).await {
            Ok(review) => return Ok(Ok(review)),
            Err(error) => declined(error)?,
        };
        let is_about_verdict =
            ["approve", "request changes"].iter().any(|sign| refusal.to_lowercase().contains(sign));
        if write.event == Verdict::Comment || !is_about_verdict {
            return Ok(Err(refusal));
        }
        cx.note(format!("The verdict {} is posted as a comment. {refusal}", write.event.as_str()));
        write.event = Verdict::Comment;
    }
}
