//! `dismiss-pull-request-review`: dismisses a review that this identity gave, and never anybody else's.

use async_trait::async_trait;
use hubhand_github::ops::DismissReview;
use hubhand_github::{Login, Scope};

use super::shared::{Aim, RepoField};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, require};
use crate::declare::{Body, Which, Word, declare};
use crate::review::reviews_of;
use crate::tool::Schema;

declare! {
    pub(crate) struct DismissPullRequestReview {
        aim: Aim,
    }
}

declare! {
    pub(crate) struct Item {
        justification: Body<20>,
        /// Else all of your requests for changes
        review_id: Option<Word<32>>,
        author: Option<Word<128>>,
        pull_request_number: Which,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for DismissPullRequestReview {
    const INFO: Info =
        Info::new("dismiss_pull_request_review", 10, "Dismiss an earlier review of your own.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::PullRequests]
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        schema.show_if(false, &["author"]);
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let (repo, pull) = self.aim.pull(cx, &item.pull_request_number, &item.repo).await?;
        let (viewer, mut reviews) = (cx.viewer().await?, reviews_of(cx, &repo, pull.number).await?);
        let only_own = format!("only reviews by {viewer} can be dismissed");
        require!(item.author.is_none_or(|author| Login::new(author.0) == viewer), "{only_own}");
        match item.review_id.as_deref().filter(|id| !id.eq_ignore_ascii_case("auto")) {
            None => reviews.retain(|review| {
                review.state == "CHANGES_REQUESTED" && viewer.wrote(review.author.as_ref())
            }),
            Some(id) => {
                reviews.retain(|review| review.id.to_string() == id);
                require!(!reviews.is_empty(), "#{} has no review {id}", pull.number);
                require!(
                    reviews.iter().all(|review| viewer.wrote(review.author.as_ref())),
                    "{only_own}"
                );
                reviews.retain(|review| {
                    matches!(review.state.as_str(), "CHANGES_REQUESTED" | "APPROVED")
                });
            }
        }
        if reviews.is_empty() {
            return Err(Stop::Skipped("there is no standing verdict to dismiss".into()));
        }
        for review in reviews {
            let message = cx.fill_ids(&repo, &item.justification);
            cx.receipt.url = Some(
                cx.write(DismissReview::new(repo.clone(), pull.number, review.id, message))
                    .await?
                    .url,
            );
        }
        Ok(())
    }
}
