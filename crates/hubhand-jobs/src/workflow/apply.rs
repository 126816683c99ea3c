//! The applying phase: checks what was handed over against the trusted policy, writes it, and reports.

use hubhand_gate::{Outcome, Proposals, Receipt};
use hubhand_text::code_block;

use super::{Handover, WorkflowRun};
use crate::error::Result;

/// What became of a run's outputs.
pub struct Applied {
    /// One for each item, memory and report.
    pub receipts: Vec<Receipt>,
    /// The same as Markdown, with a preview of all that is staged.
    pub summary: String,
}

impl WorkflowRun {
    /// Whether the applying job has anything to write or report.
    pub fn has_work_for(&self, handover: &Handover) -> bool {
        let reports_idle_runs = self
            .workflow
            .policy
            .kinds()
            .get("noop")
            .is_some_and(|options| options.get("report-as-issue") != Some(&false.into()));
        let is_idle = |kind: &String| {
            kind == "noop" && !reports_idle_runs
                || self.custom_output(kind).is_some() && !self.workflow.is_staged()
        };
        handover.failure.is_some()
            || !handover.memories.is_empty()
            || !handover.kinds().iter().all(is_idle)
    }

    /// Applies the outputs, and ends what the first job began. With `reports`, a failure gets an issue.
    pub async fn apply(&self, mut handover: Handover, reports: bool) -> Result<Applied> {
        let [has_comment, has_lock] = self.started();
        let mut chores = Vec::new();
        if has_lock && let Err(error) = self.set_lock(false).await {
            chores.push(Receipt {
                kind: "unlock".to_owned(),
                outcome: Outcome::Failed,
                reason: Some(error.to_string()),
                ..Receipt::default()
            });
        }
        let run = hubhand_gate::Run { model: handover.model.take(), ..self.gate_run() };
        let (gate, own_gate) = (self.gate(run.clone())?, self.own_gate(run)?);
        let mut proposals =
            handover.proposals.take().unwrap_or_else(|| Proposals::new(Vec::new(), None));
        let custom: Vec<_> = proposals
            .items
            .extract_if(.., |item| self.custom_output(&item.kind).is_some())
            .collect();
        let notes = proposals
            .items
            .extract_if(.., |item| item.kind.replace('-', "_") == "comment_memory")
            .collect();
        let mut receipts = gate.apply(&proposals).await;
        receipts.extend(own_gate.apply(&Proposals::new(notes, None)).await);
        for item in custom {
            let preview = self.executor.is_staged().then(|| {
                code_block(
                    "json",
                    &self.host.secrets.redact(&format!("{:#}", serde_json::json!(item.fields))),
                )
            });
            let reason = Some(
                "its own job carries it out, in a run on Actions that is not staged".to_owned(),
            );
            receipts.push(Receipt {
                kind: item.kind,
                outcome: Outcome::Skipped,
                reason,
                preview,
                ..Receipt::default()
            });
        }
        for change in &handover.memories {
            receipts.push(self.remember(change).await);
        }
        let failure = handover.failure.as_deref();
        if reports {
            chores.extend(gate.report_failure(failure, &receipts).await);
        }
        if has_comment {
            chores.push(own_gate.announce_end(failure, &receipts).await);
        }
        receipts.extend(chores);
        Ok(Applied { summary: gate.summary(&receipts), receipts })
    }
}
