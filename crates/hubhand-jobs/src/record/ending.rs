//! How a run comes by its status.

use std::collections::BTreeSet;

use hubhand_agent::Ending;

use super::{Activity, Record, Status, StopReason};

impl Record {
    /// Ends the run as having nothing to do.
    pub fn skip(&mut self, reason: impl Into<String>) {
        self.status = Status::Skipped;
        self.skip_reason = Some(reason.into());
    }

    /// Ends the run as not allowed.
    pub fn refuse(&mut self, reason: impl Into<String>) {
        self.status = Status::Refused;
        self.error = Some(reason.into());
    }

    /// Marks the run as failed. An earlier cause is kept.
    pub fn fail(&mut self, error: impl ToString) {
        self.status = Status::Failed;
        self.error = Some(
            self.error
                .take()
                .into_iter()
                .chain([error.to_string()])
                .collect::<Vec<_>>()
                .join("\n\n"),
        );
    }

    /// Gives a run that has not ended otherwise its status, by what it delivered.
    pub fn settle(&mut self) {
        if self.status != Status::Working {
            return;
        }
        let results = self
            .activities
            .iter()
            .filter(|activity| activity.kind == "tool_result" && activity.name != "write_todos");
        let denied: Vec<&str> = results
            .clone()
            .filter(|result| result.problem.as_deref() == Some(Activity::DENIED))
            .map(|result| result.name.as_str())
            .collect();
        if self.files.is_empty() && self.receipts.is_empty() && denied.len() * 2 > results.count() {
            let tools: BTreeSet<String> = denied.iter().map(|name| format!("`{name}`")).collect();
            let tools = tools.into_iter().collect::<Vec<_>>().join(", ");
            self.fail(format!("Nothing was delivered, and most tool calls were denied ({tools}). Allow what the task needs, and ask again."));
        } else {
            self.status = Status::Success;
        }
    }

    /// Notes how the agent ended. A limit is no failure, since the work so far still lands.
    pub(crate) fn set_ending(&mut self, ending: &Ending) {
        let (reason, option) = match ending {
            Ending::Done => return,
            Ending::CostLimit => (StopReason::Budget, " (`max_cost_usd`)"),
            Ending::TokenLimit => (StopReason::Budget, " (`max_total_tokens`)"),
            Ending::TimeLimit => (StopReason::Timeout, " (`max_runtime_minutes`)"),
            Ending::TurnLimit => (StopReason::Stalled, " (`recursion_limit`)"),
            Ending::Stalled(_) => (StopReason::Stalled, ""),
            Ending::Cancelled => {
                self.status = Status::Failed;
                (StopReason::Cancelled, "")
            }
            Ending::Refused(_)
            | Ending::ProviderFailed(_)
            | Ending::ToolFailed(_)
            | Ending::Waiting(_) => return self.fail(ending),
        };
        self.stop_reason = Some(reason);
        self.stop_detail = Some(format!("{ending}{option}"));
    }
}
