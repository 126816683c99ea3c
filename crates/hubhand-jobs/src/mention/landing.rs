//! Turns the working tree into a commit, keeps a copy as a patch, and takes it through the gate.

use std::time::Duration;

use hubhand_gate::{Item, Proposals, Receipt};
use hubhand_git::{Change, Identity, Oid};
use hubhand_text::{code_span, one_line, shorten};
use serde_json::{Value, json};

use super::Visit;
use super::course::{Course, kind};
use super::state::Proposed;
use super::target::Target;
use crate::capture::{self, Captured, PROTECTED};
use crate::error::{Result, failed};
use crate::record::Delivery;
use crate::report::names;

/// What is left of a cancelled job's time once the comment's share is taken off.
const GRACE_FOR_PUSH: Duration = Duration::from_secs(4);
const TITLE_CHARS: usize = 72;

impl Visit<'_> {
    /// Lands `work`, which is built on the target's `start`. `call` is the agent's own call of the output tool, if any.
    pub(crate) async fn land(
        &mut self,
        course: &Course,
        work: &Captured,
        call: Option<Item>,
        needs_approval: bool,
    ) -> Result<()> {
        let (run, store, target) = (&self.desk.run, &course.store, &course.target);
        let missing = work.missing();
        run.update(|record| record.left_out.clone_from(&work.left_out));
        capture::describe(run, store, &target.start, &work.tree).await?;

        let record = run.record();
        if record.files.is_empty() && target.conflicts.is_empty() {
            if missing.is_empty() {
                return Ok(());
            }
            let what = match missing.iter().all(|file| file.reason == PROTECTED) {
                true => "protected paths",
                false => "files that must be left out",
            };
            let names = names(missing.iter().map(|file| &file.path));
            return Err(failed(format!(
                "Nothing was published, since only {what} changed: {names}."
            )));
        }
        let kept = match self.save_patch(store, &target.base, &work.tree).await {
            Ok(file) => format!(
                "The edits are kept as `{file}` in the run's artifact; `git apply` restores them."
            ),
            Err(error) => error.to_string(),
        };
        let doubtful =
            needs_approval || !missing.is_empty() || record.is_unfinished() || record.check_fails();
        let delivered = self
            .desk
            .before_the_kill(GRACE_FOR_PUSH, self.deliver(course, &work.tree, call, doubtful))
            .await;
        delivered.unwrap_or_else(|| Err(failed("There was no time left to push."))).map_err(
            |error| match run.record().branch {
                Some(_) => error,
                None => failed(format!("{error}\n\n{kept}")),
            },
        )
    }

    async fn deliver(
        &mut self,
        course: &Course,
        tree: &Oid,
        call: Option<Item>,
        doubtful: bool,
    ) -> Result<()> {
        let (store, target) = (&course.store, &course.target);
        target.check_settled(store, tree, &self.desk.run.record()).await?;
        let item = call.unwrap_or_else(|| self.item_in_place_of_a_call(target));
        let message = ["title", "message"]
            .iter()
            .find_map(|field| item.fields.get(*field).and_then(Value::as_str))
            .unwrap_or_default();
        let (subject, body) = message.trim().split_once('\n').unwrap_or((message, ""));
        let sanitizer = hubhand_text::Sanitizer {
            max_closing_keywords: 0,
            ..self.desk.report.sanitizer.clone()
        };
        let message = format!("{}\n\n{}", sanitizer.title(subject), sanitizer.clean(body.trim()));
        // The commit with the markers was only something to work from.
        let parents = match &target.merged {
            Some(merged) if !target.conflicts.is_empty() => vec![&target.base, merged],
            _ => vec![&target.start],
        };
        let commit = store.new_commit(tree, &parents, &message, &self.identity().await?).await?;
        let change = store.change(&target.base, &commit, target.merged.as_ref()).await?;
        self.hand_to_gate(course, item, change, doubtful).await?;

        let landed =
            self.desk.run.record().receipts.pop().and_then(|receipt| receipt.code?.pull_number);
        let was_ours_before =
            target.pull.as_ref().map_or(target.fork_point != target.base, |pull| pull.own);
        if let Some(number) = landed.filter(|_| was_ours_before) {
            self.refresh_description(course, number, tree, self.desk.run.record()).await;
        }
        Ok(())
    }

    pub(super) async fn hand_to_gate(
        &mut self,
        course: &Course,
        item: Item,
        change: Change,
        doubtful: bool,
    ) -> Result<()> {
        let receipts =
            self.gate(course, doubtful)?.apply(&Proposals::new(vec![item], Some(change))).await;
        self.take_receipts(&course.target, receipts)
    }

    fn item_in_place_of_a_call(&self, target: &Target) -> Item {
        if !target.conflicts.is_empty() {
            let message = format!("Merge {} into {}", target.base_branch.0, target.branch);
            return Item::new(kind(target), json!({ "message": message }));
        }
        let request = self.request.instruction.lines().next().unwrap_or_default();
        // After a plan or a question, the request that makes the first change is only "go ahead" or an answer.
        let is_first_change = self.state.turns.iter().all(|turn| turn.pr_url.is_none());
        let issue = self.thread.filter(|thread| thread.pull.is_none() && is_first_change);
        let title = issue.map_or(request, |issue| &issue.title);
        let mut title = shorten(&one_line(title), TITLE_CHARS).into_owned();
        if let Some(first) = title.get_mut(..1) {
            first.make_ascii_uppercase();
        }
        let record = self.desk.run.record();
        let summary = record.summary.as_deref().unwrap_or("The agent left no description.");
        let body = hubhand_text::fit(
            summary,
            "",
            40_000,
            "*Cut here. The whole text is in the run's summary.*",
        )
        .text;
        Item::new(
            kind(target),
            if target.pull.is_some() {
                json!({ "message": title })
            } else {
                json!({ "title": title, "body": body })
            },
        )
    }

    /// The token's own account, which is how GitHub knows whose avatar to show.
    pub(crate) async fn identity(&self) -> Result<Identity> {
        let client = self.desk.executor.client();
        let name = client.viewer().await?.to_string();
        let id = self
            .thread
            .and_then(|thread| thread.viewer_id)
            .map(|id| format!("{id}+"))
            .unwrap_or_default();
        Ok(Identity {
            email: format!("{id}{name}@users.noreply.{}", client.endpoints().host()),
            name,
        })
    }

    /// Records what the gate did. A dropped item is an error.
    pub(crate) fn take_receipts(&mut self, target: &Target, receipts: Vec<Receipt>) -> Result<()> {
        let run = &self.desk.run;
        for receipt in &receipts {
            receipt.notes.iter().for_each(|note| run.note(note));
            let Some(code) = &receipt.code else { continue };
            let delivery = match (code.pull_number, &target.pull) {
                (None, _) => Delivery::Branch,
                (Some(_), Some(_)) => Delivery::Pushed,
                (Some(_), None) => Delivery::PullRequest,
            };
            let waits_aside = delivery == Delivery::Branch && target.pull.is_some();
            let earlier = self
                .state
                .proposed
                .take()
                .filter(|_| target.start != target.base && target.conflicts.is_empty());
            let fixed_threads = earlier.map(|earlier| earlier.fixed_threads).unwrap_or_default();
            let (branch, base, merged) =
                (code.branch.clone(), Some(target.base.clone()), target.merged.clone());
            self.state.proposed =
                waits_aside.then_some(Proposed { branch, base, merged, fixed_threads });
            let can_apply =
                waits_aside && self.pull().is_some_and(|(_, pull)| !pull.cross_repository);
            let apply = code_span(&format!("{} apply", run.settings.trigger_phrase));
            run.update(|record| {
                record.next_step =
                    can_apply.then(|| format!("Comment {apply} to add it to this pull request."));
                (record.delivery, record.branch) = (Some(delivery), Some(code.branch.clone()));
                record.pr_url = receipt.url.clone().filter(|_| delivery != Delivery::Pushed);
                record.approval_pending = Some(delivery == Delivery::Branch || code.draft);
            });
        }
        let dropped = receipts
            .iter()
            .filter(|receipt| receipt.is_failure())
            .filter_map(|receipt| receipt.reason.as_deref());
        let dropped = dropped.collect::<Vec<_>>().join("\n\n");
        run.update(|record| record.receipts.extend(receipts));
        if dropped.is_empty() {
            Ok(())
        } else {
            Err(failed(format!("The result could not be published in full: {dropped}")))
        }
    }
}
