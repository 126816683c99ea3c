//! Takes a review through the gate: one review with its comments, and then the threads that are fixed.

use hubhand_gate::{Executor, Gate, Item, Policy, Proposals, Receipt};
use serde_json::json;

use super::result::Finding;
use super::{Reviewed, memory, wording};
use crate::error::{Result, failed, misconfigured};

const COMMENT: &str = "create-pull-request-review-comment";
const SUBMIT: &str = "submit-pull-request-review";
const RESOLVE: &str = "resolve-pull-request-review-thread";
const REPLY: &str = "reply-to-pull-request-review-comment";

impl Reviewed {
    /// Posts on the pull request that `origin` names, and never approves or blocks it.
    ///
    /// With `has_comment`, the caller shows the result and keeps the memory in a comment of its own. A later
    /// review with nothing to add then notifies nobody.
    pub(crate) async fn post(
        &mut self,
        policy: Policy,
        origin: hubhand_gate::Run,
        executor: Executor,
        has_comment: bool,
    ) -> Result<()> {
        let gate = self.gate(policy, origin, executor, has_comment)?;
        let (review, run) = (&self.review, &self.bench.run);
        let has_news = !review.findings.is_empty() || !review.applied.is_empty() || self.fell_short;
        if has_news || (self.has_read && (review.since.is_none() || !has_comment)) {
            let comments =
                review.findings.iter().map(|finding| comment(finding, run.settings.review_verify));
            let submit = Item::new(SUBMIT, json!({ "body": review.introduction() }));
            let receipts =
                gate.apply(&Proposals::new(comments.chain([submit]).collect(), None)).await;
            let refusal = receipts.iter().find(|receipt| receipt.is_failure()).map(reason);
            // The notes on single comments repeat what the review itself shows.
            receipts
                .last()
                .iter()
                .flat_map(|receipt| &receipt.notes)
                .for_each(|note| run.note(note));
            let url = receipts.last().and_then(|receipt| receipt.url.clone());
            run.update(|record| record.receipts.extend(receipts));
            if let Some(refusal) = refusal {
                return Err(failed(format!("The review could not be posted in full. {refusal}")));
            }
            self.review.url = url;
        }
        self.close_threads(&gate).await;
        Ok(())
    }

    fn gate(
        &self,
        policy: Policy,
        origin: hubhand_gate::Run,
        executor: Executor,
        has_comment: bool,
    ) -> Result<Gate> {
        let (review, bench) = (&self.review, &self.bench);
        let most = json!({ "max": review.findings.len().max(self.fixed.len()).max(1) });
        let policy = [COMMENT, RESOLVE, REPLY]
            .into_iter()
            .try_fold(policy, |policy, kind| policy.with(kind, most.clone()))
            .and_then(|policy| policy.with(SUBMIT, json!({ "allowed-events": ["COMMENT"] })))
            .map_err(misconfigured)?;
        let secrets = &bench.run.host.secrets;
        let marker = memory::marker(review, (!has_comment).then_some(&self.memory), &bench.run);
        let commented = review.findings.iter().filter_map(|finding| bench.patch(&finding.path));
        let reviewed = hubhand_gate::Reviewed {
            commit: bench.head.clone(),
            patches: commented.map(|file| (file.path.clone(), file.hunks.clone())).collect(),
            after: format!("{}\n\n{marker}", secrets.redact(&review.coverage())),
        };
        Ok(Gate::new(&policy, origin, executor).map_err(misconfigured)?.with_reviewed(reviewed))
    }

    /// A token that may comment need not be allowed to resolve, and then a reply says it.
    async fn close_threads(&self, gate: &Gate) {
        let (bench, run) = (&self.bench, &self.bench.run);
        let threads: Vec<_> = self
            .fixed
            .iter()
            .filter_map(|index| bench.history.earlier[*index].thread.as_ref())
            .collect();
        let resolutions =
            threads.iter().map(|thread| Item::new(RESOLVE, json!({ "thread_id": thread.id })));
        let mut receipts = gate.apply(&Proposals::new(resolutions.collect(), None)).await;
        let mut replies = Vec::new();
        for (thread, receipt) in
            threads.iter().zip(&receipts).filter(|(_, receipt)| receipt.is_failure())
        {
            run.note(format!(
                "A fixed finding got a reply, since its thread could not be resolved. {}",
                reason(receipt)
            ));
            let body = format!("This is fixed as of {}.", bench.head);
            replies.extend(
                thread
                    .comments
                    .first()
                    .map(|first| Item::new(REPLY, json!({ "comment_id": first.id, "body": body }))),
            );
        }
        receipts.extend(gate.apply(&Proposals::new(replies, None)).await);
        run.update(|record| record.receipts.extend(receipts));
    }
}

fn reason(receipt: &Receipt) -> String {
    receipt.reason.clone().unwrap_or_default()
}

/// The lines are already known to be exactly those that a suggestion replaces.
fn comment(finding: &Finding, should_be_verified: bool) -> Item {
    let mut fields = json!({
        "path": finding.path,
        "start_line": finding.start_line,
        "line": finding.line,
        "side": if finding.removed { "LEFT" } else { "RIGHT" },
        "body": wording::comment(finding, should_be_verified),
    });
    if let Some(suggestion) = &finding.suggestion {
        fields["suggestion"] = json!(suggestion);
    }
    Item::new(COMMENT, fields)
}
