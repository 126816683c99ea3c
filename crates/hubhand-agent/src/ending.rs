//! The ways a run ends.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a run came to. The work itself is in the conversation and wherever the tools put it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    /// Why it ended.
    pub ending: Ending,
    /// The model's last words, cleaned. After any ending but `Done` they are only a progress note.
    pub answer: String,
}

/// Why a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "detail", rename_all = "snake_case")]
pub enum Ending {
    /// The model gave its answer.
    Done,
    /// The turns are used up.
    TurnLimit,
    /// The money is used up.
    CostLimit,
    /// The tokens are used up.
    TokenLimit,
    /// The time is up.
    TimeLimit,
    /// The model went round in circles or kept giving unusable replies.
    Stalled(String),
    /// The caller cancelled the run.
    Cancelled,
    /// The model or its provider's filter declined the task.
    Refused(String),
    /// The provider gave no usable turn, retries included.
    ProviderFailed(String),
    /// A tool failed in a way that the model cannot mend.
    ToolFailed(String),
    /// A call needs approval for this. Store the conversation, and run it again with the answer.
    Waiting(String),
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done => write!(f, "done"),
            Self::TurnLimit => write!(f, "the turn limit was reached"),
            Self::CostLimit => write!(f, "the cost limit was reached"),
            Self::TokenLimit => write!(f, "the token limit was reached"),
            Self::TimeLimit => write!(f, "the time limit was reached"),
            Self::Stalled(how) => write!(f, "the model stalled: {how}"),
            Self::Cancelled => write!(f, "the run was cancelled"),
            Self::Refused(why) => write!(f, "the model declined: {why}"),
            Self::ProviderFailed(why) => write!(f, "{why}"),
            Self::ToolFailed(why) => write!(f, "a tool failed: {why}"),
            Self::Waiting(what) => write!(f, "waiting for approval: {what}"),
        }
    }
}
