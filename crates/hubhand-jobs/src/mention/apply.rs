//! The apply job: land a proposed branch on its pull request, with no model call.

use hubhand_gate::Item;
use hubhand_text::code_span;
use serde_json::json;

use super::Visit;
use super::course::kind;
use super::state::Proposed;
use crate::capture;
use crate::error::{Result, failed};
use crate::record::{Delivery, Mode, Record};

impl Visit<'_> {
    pub(super) async fn apply(&mut self) -> Result<()> {
        let run = &self.desk.run;
        run.update(|record| record.mode = Mode::Agent);
        let Some((number, pull)) = self.pull() else { return Ok(()) };
        if pull.cross_repository {
            return Err(failed(
                "hubhand does not push to a fork. Its author can pull the proposed branch.",
            ));
        }
        // Ticking a box in the comment is enough to void its state, and the branch is still there.
        let branch = self.proposed_branch(number);
        let remembered = self.state.proposed.clone();
        let fixed = Proposed { branch, base: None, merged: None, fixed_threads: Vec::new() };
        let proposed = self.state.proposed.get_or_insert(fixed).clone();
        let ground = self.ground().await?;
        let course = self.course(&ground).await;
        self.state.proposed = remembered;
        let mut course = course?;
        let (store, target) = (ground.store(), &mut course.target);
        if target.start == target.base {
            return Err(failed(format!(
                "No change waits on {} that fits this pull request. Ask for the change again.",
                code_span(&proposed.branch)
            )));
        }
        let from = match &target.merged {
            Some(merged) => store.merge(&target.base, merged).await?.tree,
            None => target.base.clone(),
        };
        capture::describe(run, store, &from, &target.start).await?;
        let change = store.change(&target.base, &target.start, target.merged.as_ref()).await?;
        let item = Item::new(kind(target), json!({ "message": "Apply the proposed change" }));
        course.approved = true;
        self.hand_to_gate(&course, item, change, false).await?;
        if run.record().delivery != Some(Delivery::Pushed) {
            return Err(failed("The change could not be added to the pull request."));
        }
        run.update(|record| {
            record.summary = Some(format!("Applied {}.", code_span(&proposed.branch)))
        });
        if course.target.pull.as_ref().is_some_and(|pull| pull.own) {
            let unverified = "The last change was applied from a proposed branch, and the check was not run again.";
            let record = Record { unverified: Some(unverified.to_owned()), ..run.record() };
            self.refresh_description(&course, number, &course.target.start, record).await;
        }
        self.resolve_threads(&proposed.fixed_threads).await?;
        self.confirm_merge(&course).await
    }
}
