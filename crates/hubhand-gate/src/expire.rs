//! Closes the issues, pull requests and discussions whose time has run out.

use hubhand_github::ops::ListIssues;
use hubhand_github::{Error, Login, Paging};
use hubhand_text::hidden_comments;
use jiff::Timestamp;

use crate::compose::{EXPIRY_MARKER, PROVENANCE_MARKER, WORKFLOW_MARKER};
use crate::context::Stop;
use crate::thread::{Opened, open_discussions};
use crate::{Gate, Outcome, Receipt};

const MOST_IN_ONE_RUN: usize = 100;

/// When a workflow's item expires. A person opts out by unticking the box on that line.
fn expiry(body: &str) -> Option<Timestamp> {
    let comments = hidden_comments(body);
    let mut origins = [WORKFLOW_MARKER, PROVENANCE_MARKER].into_iter();
    if !origins.any(|name| comments.iter().any(|comment| comment.value(name).is_some())) {
        return None;
    }
    comments.iter().find_map(|comment| {
        let before = body[..comment.span.start].rsplit('\n').next()?.trim_start_matches(['>', ' ']);
        let is_ticked = before.trim_end().eq_ignore_ascii_case("- [x] expires");
        comment.value(EXPIRY_MARKER).filter(|_| is_ticked)?.parse().ok()
    })
}

impl Gate {
    /// Closes what any workflow of the run's repository opened with an expiry before `now`, at most 100 items.
    pub async fn expire(&self, now: Timestamp) -> Vec<Receipt> {
        let repo = &self.run.repo;
        let mut due: Vec<(Timestamp, Opened)> = Vec::new();
        let listing = self.chore("expire", async |cx| {
            let list = ListIssues {
                include_pull_requests: true,
                paging: Paging::ALL,
                ..ListIssues::new(repo.clone())
            };
            let mut open: Vec<Opened> =
                cx.read(list).await?.items.into_iter().map(|it| Opened::issue(repo, it)).collect();
            match open_discussions(cx.online()?, repo).await {
                Ok(discussions) => open.extend(discussions),
                Err(error @ (Error::Forbidden { .. } | Error::Unsupported { .. })) => {
                    cx.note(format!("Discussions were not looked at. {error}"));
                }
                Err(error) => return Err(error.into()),
            }
            // A person's copy of a marker is not a workflow's item, and reopening one is a person's choice.
            let viewer = cx.viewer().await?;
            open.retain(|it| {
                !it.reopened
                    && (it.author.as_ref().is_some_and(Login::is_bot)
                        || viewer.wrote(it.author.as_ref()))
            });
            due.extend(
                open.into_iter()
                    .filter_map(|it| Some((expiry(&it.body).filter(|time| *time <= now)?, it))),
            );
            Ok(())
        });
        let listing = listing.await;
        let mut receipts = Vec::new();
        if listing.is_failure() {
            return vec![listing];
        } else if !listing.notes.is_empty() {
            receipts.push(Receipt { outcome: Outcome::Skipped, ..listing });
        }

        due.sort_by_key(|(time, _)| *time);
        for (time, item) in due.into_iter().take(MOST_IN_ONE_RUN) {
            let close = self.chore("expire", async |cx| -> Result<(), Stop> {
                // A later run must find the comment of one that stopped before closing.
                cx.key = format!("expired-{}", time.as_second());
                (cx.receipt.url, cx.receipt.number) =
                    (Some(item.url), Some(item.thread.which.number()));
                let why = format!(
                    "This {} expired on {}.",
                    item.thread.which.noun(),
                    time.strftime("%b %-d, %Y")
                );
                item.thread.retire(cx, why).await
            });
            receipts.push(close.await);
        }
        receipts
    }
}
