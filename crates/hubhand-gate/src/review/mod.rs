//! Reviews: line comments and a verdict go out together, as one review for each pull request.

use hubhand_github::Paging;
use hubhand_github::ops::{
    CreatePullRequestReview, DeletePendingReview, ListPullRequestReviews, Review, Verdict,
};

use crate::context::{Context, Stop, declined};

pub(crate) async fn reviews_of(
    cx: &Context<'_>,
    repo: &hubhand_github::Repo,
    number: u64,
) -> Result<Vec<Review>, Stop> {
    let list = ListPullRequestReviews {
        paging: Paging::ALL,
        ..ListPullRequestReviews::new(repo.clone(), number)
    };
    Ok(cx.read(list).await?.items)
}

/// Submits a review once. A verdict that GitHub does not allow this identity is posted as a comment.
pub(crate) async fn submit(
    cx: &mut Context<'_>,
    purpose: &str,
    mut write: CreatePullRequestReview,
) -> Result<Review, Stop> {
    let (repo, number, marker) = (write.repo.clone(), write.pull_number, cx.marker(purpose));
    for review in reviews_of(cx, &repo, number).await? {
        let is_pending = review.state == "PENDING";
        if (is_pending || review.body.contains(&marker))
            && cx.viewer().await?.wrote(review.author.as_ref())
        {
            if !is_pending {
                return Ok(review);
            }
            // GitHub allows one pending review, and a run that crashed may have left it.
            cx.write(DeletePendingReview::new(repo.clone(), number, review.id)).await?;
        }
    }
    loop {
        let refusal = match cx.executor.write_marked(write.clone(), &marker).await {
            Ok(review) => return Ok(review),
            Err(error) => declined(error)?,
        };
        let is_about_verdict =
            ["approve", "request changes"].iter().any(|sign| refusal.to_lowercase().contains(sign));
        if write.event == Verdict::Comment || !is_about_verdict {
            return Err(Stop::Failed(refusal));
        }
        cx.note(format!("The verdict {} is posted as a comment. {refusal}", write.event.as_str()));
        write.event = Verdict::Comment;
    }
}
