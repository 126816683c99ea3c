//! Items that go out as one write, after the rest: the parts of a review, and code scanning alerts.

use serde_json::json;

use crate::context::{Context, Progress};
use crate::gate::Checked;
use crate::kinds::create_code_scanning_alert::{self as alerts, Alert};
use crate::review::{self, Contribution};
use crate::{Executor, Gate, Receipt};

pub(crate) enum Part {
    Review(Contribution),
    Alert(Alert),
}

/// An item that has passed its checks and waits for the others.
pub(crate) struct Joined<'a> {
    /// Where its receipt is.
    pub at: usize,
    pub item: &'a Checked<'a>,
    pub executor: Executor,
    pub part: Part,
}

impl Part {
    fn goes_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Review(one), Self::Review(other)) => {
                one.subject.pull.url == other.subject.pull.url
            }
            (Self::Alert(one), Self::Alert(other)) => one.repo == other.repo,
            _ => false,
        }
    }
}

impl Gate {
    /// Sends each group. What becomes of it becomes of all its items.
    pub(crate) async fn send_together(
        &self,
        progress: &Progress,
        mut waiting: Vec<Joined<'_>>,
        receipts: &mut [Receipt],
    ) {
        while let Some(first) = waiting.first() {
            let belongs: Vec<bool> =
                waiting.iter().map(|other| first.part.goes_with(&other.part)).collect();
            let mut belongs = belongs.into_iter();
            let group: Vec<Joined> =
                waiting.extract_if(.., |_| belongs.next() == Some(true)).collect();
            let is_verdict =
                |joined: &&Joined| matches!(&joined.part, Part::Review(it) if it.is_verdict());
            let leader = group.iter().find(is_verdict).unwrap_or(&group[0]);

            let key =
                self.key(&json!(group.iter().map(|joined| &joined.item.key).collect::<Vec<_>>()));
            let mut cx =
                Context::new(self, leader.executor.clone(), progress, leader.item.item, key);
            let (mut contributions, mut found) = (Vec::new(), Vec::new());
            for joined in &group {
                match &joined.part {
                    Part::Review(contribution) => contributions.push(contribution),
                    Part::Alert(alert) => found.push(alert),
                }
            }
            let result = match found.is_empty() {
                true => review::send(&mut cx, &contributions).await,
                false => alerts::upload(&mut cx, &found).await,
            };
            receipts[leader.at].notes.append(&mut cx.receipt.notes);
            for joined in &group {
                receipts[joined.at].url.clone_from(&cx.receipt.url);
                result.clone().unwrap_or_else(|stop| receipts[joined.at].end(stop));
            }
        }
    }
}
