//! Answers mentions whose own runs were dropped.
//!
//! A concurrency group keeps one waiting run unless it has `queue: max`, and any later event takes that place.

use hubhand_github::event::Account;
use hubhand_github::ops::{Post, Thread};
use hubhand_text::find_request;
use jiff::{SignedDuration, Timestamp};

use super::Desk;
use super::authorize::Standing;
use super::comment::Sticky;
use super::route::{Origin, Request, is_own_output, place};
use crate::Status;

const MAX_FOLLOW_UPS: usize = 10;
/// A mention that has waited longer than this is stale.
const MAX_WAIT: SignedDuration = SignedDuration::from_hours(24);

/// The first request that is served may itself have taken an earlier one's place.
const LOOK_BACK: SignedDuration = SignedDuration::from_mins(5);

impl Desk {
    pub(super) async fn answer_dropped_mentions(&self, first: &Request) {
        if matches!(first.origin, Origin::Prompt | Origin::FailedRun(_)) || !self.was_served() {
            return;
        }
        let mut tried = vec![first.origin.clone()];
        while tried.len() <= MAX_FOLLOW_UPS && !self.run.host.cancel.is_cancelled() {
            let Ok(Some(thread)) = self.thread().await else { return };
            // A fork's code may have run in this checkout, or be about to.
            if thread.pull.as_ref().is_some_and(|pull| pull.cross_repository) {
                return;
            }
            let Some(request) = self.next_dropped(&thread, first.at, &mut tried).await else {
                return;
            };
            let Some(run) = self.run.another() else {
                return self.run.note("Another request waits on this thread. The time is up, so the next run will take it.");
            };
            let desk = Self { run, ..self.clone() };
            desk.run.update(|record| record.instruction = Some(request.instruction.clone()));
            desk.conclude(desk.serve(&request, Some(&thread), false).await);
            let follow_up = desk.run.record();
            self.run.update(|record| {
                if follow_up.status == Status::Failed {
                    record.fail(format!(
                        "A later request failed. {}",
                        follow_up.error.as_deref().unwrap_or_default()
                    ));
                }
                record.follow_ups.push(follow_up);
            });
        }
    }

    /// The oldest mention by a permitted person that no run has taken up.
    async fn next_dropped(
        &self,
        thread: &Thread,
        now: Option<Timestamp>,
        tried: &mut Vec<Origin>,
    ) -> Option<Request> {
        let state = Sticky::find(self, thread).state;
        let since =
            state.since?.saturating_sub(LOOK_BACK).ok()?.max(now?.saturating_sub(MAX_WAIT).ok()?);
        let mention = |post: &Post, origin, place| {
            let author = post.author.as_ref().filter(|author| !author.is_bot())?;
            // Words that someone else has edited are not the author's request.
            let own_words = post.last_edited_at.is_none() || author.wrote(post.editor.as_ref());
            let waiting = post.created_at >= since
                && own_words
                && !post.is_minimized
                && !post.acknowledged
                && !is_own_output(&post.body);
            let instruction = waiting
                .then(|| find_request(&post.body, &self.run.settings.trigger_phrase))?
                .filter(|text| !text.is_empty())?;
            let actor = Account { login: author.to_string(), kind: None };
            Some(Request {
                instruction,
                actor,
                origin,
                at: Some(post.last_edited_at.unwrap_or(post.created_at)),
                place,
            })
        };
        let mut waiting: Vec<Request> = thread
            .comments
            .iter()
            .filter_map(|post| mention(post, Origin::Comment(post.id), None))
            .collect();
        for code in thread.pull.iter().flat_map(|pull| &pull.review_threads) {
            let place = || Some(place(&code.path, code.line, Some(&code.diff_hunk)));
            waiting.extend(
                code.comments
                    .iter()
                    .filter_map(|post| mention(post, Origin::InlineComment(post.id), place())),
            );
        }
        waiting.retain(|request| {
            !tried.contains(&request.origin)
                && !request.key().is_some_and(|key| state.answered.contains(&key))
        });
        waiting.sort_by_key(|request| request.at);
        let mut refused = Vec::new();
        for request in waiting {
            if refused.contains(&request.actor.login) {
                continue;
            }
            if self.standing(&request.actor).await.ok() == Some(Standing::Permitted) {
                tried.push(request.origin.clone());
                return Some(request);
            }
            refused.push(request.actor.login);
        }
        None
    }
}
