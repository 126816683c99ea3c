//! Which job a request's opening words ask for.

use super::route::{Origin, Request};

/// Words that may stand anywhere in a command without changing it.
const FILLERS: [&str; 9] = ["please", "the", "this", "these", "that", "it", "my", "your", "all"];
/// What may follow `apply` when it means the proposed branch, and not "apply the same fix to …".
const PROPOSAL_WORDS: [&str; 10] = [
    "change", "changes", "proposal", "proposed", "branch", "patch", "fix", "now", "thanks", "them",
];
/// What may follow `fix CI` without asking for anything else.
const CI_WORDS: [&str; 7] = ["failure", "failures", "error", "errors", "again", "now", "thanks"];
/// "Plan looks good" is a verdict on a plan, and asks for no other.
const VERDICTS: [&str; 9] =
    ["looks", "sounds", "seems", "is", "approved", "accepted", "lgtm", "ok", "works"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Job {
    Implement,
    Plan,
    Review {
        fix: bool,
    },
    Apply,
    /// With `more`, the request goes on past the command, and may be about something else.
    FixCi {
        more: bool,
    },
    ResolveConflicts,
    AddressFeedback,
}

impl Job {
    /// All but `plan` are about an open pull request. Elsewhere their words are an ordinary request.
    pub(crate) fn of(request: &Request, on_open_pull: bool) -> Self {
        if request.origin == Origin::Handover {
            return Self::Implement;
        }
        let text = request.instruction.to_lowercase().replace('&', " and ");
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_-/".contains(c));
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        if let ["plan", rest @ ..] | ["please", "plan", rest @ ..] = &words[..]
            && !rest.first().is_some_and(|next| VERDICTS.contains(next))
        {
            return Self::Plan;
        }
        let words: Vec<&str> = words.into_iter().filter(|word| !FILLERS.contains(word)).collect();
        match words[..] {
            _ if !on_open_pull => Self::Implement,
            ["review", "and", "fix", ..] | ["review", "pr", "and", "fix", ..] => {
                Self::Review { fix: true }
            }
            ["review" | "re-review", ..] => Self::Review { fix: false },
            ["apply", ref rest @ ..] if rest.iter().all(|word| PROPOSAL_WORDS.contains(word)) => {
                Self::Apply
            }
            ["fix", "ci" | "build" | "checks", ref rest @ ..]
            | ["fix", "failing" | "red" | "broken", "ci" | "build" | "checks", ref rest @ ..] => {
                Self::FixCi { more: !rest.iter().all(|word| CI_WORDS.contains(word)) }
            }
            ["resolve" | "fix", "conflict" | "conflicts", ..]
            | ["resolve" | "fix", "merge", "conflict" | "conflicts", ..] => Self::ResolveConflicts,
            ["address", "review" | "reviews" | "feedback" | "comments", ..]
            | ["fix" | "resolve" | "handle", "review", "feedback" | "comments", ..] => {
                Self::AddressFeedback
            }
            _ => Self::Implement,
        }
    }

    /// The request that takes the job up again. `continue` would start an ordinary change instead.
    pub(crate) fn resumed_by(self) -> Option<&'static str> {
        match self {
            Self::Plan => Some("plan"),
            Self::Review { fix: false } => Some("review"),
            Self::Review { fix: true } => Some("review and fix"),
            Self::ResolveConflicts => Some("resolve the conflicts"),
            Self::AddressFeedback => Some("address the review feedback"),
            Self::Implement | Self::Apply | Self::FixCi { .. } => None,
        }
    }

    /// Whether the checkout's code may be run, which a fork's may only be once it is approved.
    pub(crate) fn runs_code(self) -> bool {
        !matches!(self, Self::Plan | Self::Review { .. } | Self::Apply)
    }
}
