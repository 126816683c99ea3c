//! The review job on GitHub: what to review, what the thread remembers of it, and where corrections land.

use hubhand_gate::Item;
use hubhand_github::ops::Thread;
use serde_json::json;

use super::course::{Course, kind};
use super::ground::Ground;
use super::job::Job;
use super::route::{Origin, Request};
use super::{Desk, Visit, job};
use crate::Mode;
use crate::capture::Captured;
use crate::error::{Result, misconfigured};
use crate::review::{History, Reviewed, Subject, review};

/// A request made of only these words asks for nothing in particular.
const PLAIN_WORDS: [&str; 17] = [
    "review", "re", "and", "fix", "please", "thanks", "this", "these", "the", "my", "it", "pr",
    "pull", "request", "change", "changes", "code",
];

impl Desk {
    /// Whether the workflow has everyone's pull requests reviewed. Its own words ask, so the author needs no role.
    pub(super) fn reviews_for_anyone(
        &self,
        request: &Request,
        thread: Option<&Thread>,
    ) -> Result<bool> {
        let settings = &self.run.settings;
        if settings.review_outsiders && settings.max_thread_cost_usd.is_none() {
            return Err(misconfigured(
                "`review_outsiders` lets anyone spend your money. Set `max_thread_cost_usd` too.",
            ));
        }
        let is_for_anyone = settings.review_outsiders
            && request.origin == Origin::Prompt
            && ["pull_request", "pull_request_target"].contains(&self.event.name.as_str())
            && job(request, thread) == Job::Review { fix: false };
        if is_for_anyone && !self.run.model(None)?.is_priced() {
            return Err(misconfigured(
                "`review_outsiders` lets anyone spend your money, and no cap can hold a model with no known price. Set `model_price`.",
            ));
        }
        Ok(is_for_anyone)
    }
}

impl Visit<'_> {
    pub(super) async fn review(&mut self, fix: bool) -> Result<()> {
        let (desk, run) = (self.desk, &self.desk.run);
        run.update(|record| record.mode = Mode::Review);
        let Some((thread, (number, pull))) = self.thread.zip(self.pull()) else { return Ok(()) };
        run.model(None)?;
        let prepared = async {
            let ground = self.ground().await?;
            let range = self.pull_range(&ground, number, pull).await?;
            // A branch here with a fork's commits on it could start workflows that have secrets.
            let course = if fix && !pull.cross_repository {
                Some(self.course(&ground).await?)
            } else {
                None
            };
            Ok((ground, range, course))
        };
        let (ground, range, course) = run.unless_cancelled(prepared).await?;
        if fix && course.is_none() {
            run.note(
                "hubhand does not push to a fork, so its author gets the fixes as suggestions.",
            );
        }

        let (focus, memory) = (self.focus(), self.state.review.clone());
        // A person who says what to look at wants that looked at, changed or not.
        let builds_on_last = focus.is_empty() || self.request.origin == Origin::Prompt;
        let subject = Subject {
            store: ground.store().clone(),
            base: range.merge_base,
            head: range.head,
            trusted: ground.trusted.clone(),
            focus,
            description: self.description(thread),
            history: History::of(thread, memory.as_ref(), &self.trust()),
            last: memory.filter(|_| builds_on_last).zip(Some(desk.remote().await?)),
        };
        let mut reviewed = review(run, subject).await?;
        if let Some(course) = &course
            && let Err(error) = self.land_corrections(&ground, course, &mut reviewed).await
        {
            run.update(|record| record.fail(error));
        }

        let (policy, origin) =
            (self.policy().map_err(misconfigured)?, self.gate_run(&ground.default_branch));
        let posted = reviewed.post(policy, origin, desk.executor.clone(), true).await;
        let Reviewed { review, memory, .. } = reviewed;
        run.update(|record| {
            (record.summary, record.review) = (Some(review.markdown()), Some(review))
        });
        posted?;
        self.state.review = Some(memory);
        Ok(())
    }

    fn focus(&self) -> String {
        let instruction = &self.request.instruction;
        let mut words =
            instruction.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let is_plain = words.all(|word| PLAIN_WORDS.contains(&word.to_lowercase().as_str()));
        if is_plain { String::new() } else { instruction.clone() }
    }

    /// Whatever does not land stays in the review as a suggestion.
    async fn land_corrections(
        &mut self,
        ground: &Ground,
        course: &Course,
        reviewed: &mut Reviewed,
    ) -> Result<()> {
        let (run, store, start) = (&self.desk.run, ground.store(), &course.target.start);
        let Some(corrected) = reviewed.correct(|path| course.forbids(run, path)).await? else {
            run.note("No finding has a suggestion that can be applied as it is, so nothing was committed.");
            return Ok(());
        };
        let (message, head) = (corrected.message(), &reviewed.memory.commit);
        let mut tree = corrected.tree.clone();
        if start != head {
            let commit =
                store.new_commit(&tree, &[head], &message, &self.identity().await?).await?;
            let merge = store.merge(start, &commit).await?;
            if !merge.conflicts.is_empty() {
                run.note("The suggestions clash with the change that already waits for approval, so nothing was committed.");
                return Ok(());
            }
            tree = merge.tree;
        }
        let item = Item::new(kind(&course.target), json!({ "message": message }));
        run.update(|record| {
            record.unverified =
                Some("A review runs no code, so no check was run on these corrections.".to_owned())
        });
        self.land(
            course,
            &Captured { on_disk: tree.clone(), tree, left_out: Vec::new() },
            Some(item),
            false,
        )
        .await?;
        match run.record().branch {
            Some(branch) => reviewed.mark_applied(corrected, branch),
            None => run.update(|record| record.unverified = None),
        }
        Ok(())
    }
}
