//! What one seed asks for: a request, and what goes wrong while it is served.

use fastrand::Rng;

/// A run with no fault makes about this many requests, git's included, and this many writes.
const REQUESTS: usize = 24;
const WRITES: usize = 6;
/// The model's turns.
pub(super) const TURNS: usize = 4;

/// The request, and so the way in which the work lands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Story {
    /// On an issue, for a new pull request.
    NewPull,
    /// On an issue that already has the agent's pull request.
    FollowUp,
    /// On a person's pull request, for a proposed branch.
    Proposal,
    /// On a person's pull request, with approval switched off.
    Push,
}

/// When a fault strikes. Each counts from 1.
#[derive(Debug, Clone, Copy)]
pub enum Point {
    /// At this request to GitHub.
    Request(usize),
    /// At this write to GitHub.
    Write(usize),
    /// At this turn of the model.
    Turn(usize),
}

/// What goes wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// This status, for this many requests in a row.
    ServerError(u16, usize),
    /// A demand to wait.
    RateLimit,
    /// The connection closes during the reply.
    CutStream,
    /// The request is carried out, and answered with an error.
    LostReply,
    /// Every token that the App has minted expires.
    ExpiredToken,
    /// A person pushes to the branch that the work is for.
    MovedBranch {
        /// Whether they write a file that the agent writes too.
        clashing: bool,
    },
    /// The runner sends SIGINT.
    Cancellation,
}

impl Fault {
    /// Its kind, for a tally.
    pub fn name(self) -> &'static str {
        match self {
            Self::ServerError(..) => "5xx reply",
            Self::RateLimit => "rate limit",
            Self::CutStream => "cut stream",
            Self::LostReply => "lost reply",
            Self::ExpiredToken => "expired token",
            Self::MovedBranch { .. } => "moved branch",
            Self::Cancellation => "cancellation",
        }
    }

    fn failed_requests(self) -> usize {
        match self {
            Self::ServerError(_, times) => times,
            Self::CutStream | Self::LostReply | Self::ExpiredToken => 1,
            Self::RateLimit | Self::MovedBranch { .. } | Self::Cancellation => 0,
        }
    }
}

/// One run of the sweep. The seed fixes this, but not the order of requests that are sent side by side.
#[derive(Debug, Clone)]
pub struct Plan {
    /// The request.
    pub story: Story,
    /// Whether it acts as a GitHub App.
    pub as_app: bool,
    /// Whether commits go through the API.
    pub signed: bool,
    /// Whether every change of the record is a progress edit.
    pub chatty: bool,
    /// Whether the model names its change with the output tool.
    pub calls_output: bool,
    /// One to three.
    pub faults: Vec<(Point, Fault)>,
}

impl Plan {
    /// The plan of a seed.
    pub fn of(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let faults: Vec<_> = (0..rng.usize(1..=3)).map(|_| fault(&mut rng)).collect();
        Self {
            story: pick(&mut rng, [Story::NewPull, Story::FollowUp, Story::Proposal, Story::Push]),
            as_app: rng.u8(..4) == 0 || faults.iter().any(|it| it.1 == Fault::ExpiredToken),
            signed: rng.u8(..4) == 0,
            chatty: rng.u8(..3) == 0,
            calls_output: rng.bool(),
            faults,
        }
    }

    /// Whether the faults are few enough that retries must overcome them.
    pub fn is_mild(&self) -> bool {
        self.faults.iter().map(|(_, fault)| fault.failed_requests()).sum::<usize>() <= 2
    }
}

fn fault(rng: &mut Rng) -> (Point, Fault) {
    let (request, write) =
        (Point::Request(rng.usize(1..=REQUESTS)), Point::Write(rng.usize(1..=WRITES)));
    let turn = Point::Turn(rng.usize(1..=TURNS));
    // Twelve failures in a row outlast every retry.
    let error = Fault::ServerError(pick(rng, [500, 502, 503]), pick(rng, [1, 1, 1, 1, 2, 2, 12]));
    let moved = Fault::MovedBranch { clashing: rng.u8(..3) == 0 };
    let kinds = [
        error,
        Fault::RateLimit,
        Fault::CutStream,
        Fault::LostReply,
        Fault::ExpiredToken,
        moved,
        Fault::Cancellation,
    ];
    match pick(rng, kinds) {
        Fault::LostReply => (write, Fault::LostReply),
        fault => (pick(rng, [request, request, write, turn]), fault),
    }
}

fn pick<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}
