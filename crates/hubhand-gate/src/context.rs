//! What a kind works with while it handles one item.
//!
//! A kind is one function that checks, then reads, then writes. The same function rehearses a call from the model
//! and previews a staged run, where it stops with [`Stop::Held`] at its first write. So each rule is written once.

use std::collections::{BTreeMap, BTreeSet};

use hubhand_github::{Error, Login, Read, Repo, Write};
use hubhand_text::marker;

use crate::declare::{Reference, Values};
use crate::review::Reviewing;
use crate::thread::EarlierIssues;
use crate::together::Part;
use crate::{Executor, Gate, ITEM_MARKER, Item, Receipt, WriteError};

/// Opens the reason of an item that a secret kept from going out.
pub(crate) const HOLDS_SECRET: &str = "it holds one of this run's secrets";

/// Why an item went no further.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Skipped(String),
    Refused(String),
    Failed(String),
    Unknown(String),
    /// All is well so far, and this is as far as a rehearsal goes.
    Held,
}

/// Ends a kind's work with [`Stop::Refused`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($reason:tt)+) => {
        if !$condition {
            return Err($crate::context::Stop::Refused(format!($($reason)+)));
        }
    };
}
pub(crate) use require;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            Error::OutcomeUnknown { .. } => Self::Unknown(error.to_string()),
            Error::Input { .. } => Self::Refused(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<hubhand_git::Error> for Stop {
    fn from(error: hubhand_git::Error) -> Self {
        use hubhand_git::Error::{DamagedChange, InvalidBranch};
        match error {
            DamagedChange(_) | InvalidBranch(_) => Self::Refused(error.to_string()),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl From<WriteError> for Stop {
    fn from(error: WriteError) -> Self {
        match error {
            WriteError::Staged => Self::Held,
            WriteError::Secret => Self::Refused(HOLDS_SECRET.into()),
            WriteError::GitHub(error) => error.into(),
            WriteError::Git(error) => error.into(),
        }
    }
}

/// What GitHub said, if it gave a firm no. Anything else might pass on a second run, so it must fail this one.
pub(crate) fn declined(error: WriteError) -> Result<String, Stop> {
    match error {
        WriteError::GitHub(
            error @ (Error::Forbidden { .. }
            | Error::Invalid { .. }
            | Error::Input { .. }
            | Error::NotFound { .. }
            | Error::Conflict { .. }
            | Error::Unsupported { .. }),
        ) => Ok(error.to_string()),
        other => Err(other.into()),
    }
}

/// What a temporary id stands for. A comment has no number.
#[derive(Clone)]
pub(crate) struct Made {
    pub repo: Repo,
    pub number: Option<u64>,
    pub url: String,
}

/// What earlier items of the batch have done.
#[derive(Default)]
pub(crate) struct Progress {
    pub made: BTreeMap<String, Made>,
    /// The key of every item in the batch.
    pub keys: BTreeSet<String>,
    pub reviewing: Reviewing,
    pub earlier_issues: EarlierIssues,
    /// Set once commits have failed to land where they were meant to, since later comments may claim that they did.
    pub code_trouble: bool,
}

pub(crate) struct Context<'a> {
    pub gate: &'a Gate,
    pub executor: Executor,
    pub progress: &'a Progress,
    pub item: &'a Item,
    /// The commits of a code kind: the item's own, else the run's.
    pub change: Option<&'a hubhand_git::Change>,
    pub key: String,
    /// The kind's `max`.
    pub limit: usize,
    /// Whether reads are out of reach too.
    pub offline: bool,
    /// Whether the model is still working, so that more may follow.
    pub rehearsal: bool,
    /// The fields for a preview, as they would be posted.
    pub shown: Values,
    pub receipt: Receipt,
    pub made: Option<Made>,
    /// Set by an item that goes out together with others, after the rest.
    pub part: Option<Part>,
}

impl<'a> Context<'a> {
    pub fn new(
        gate: &'a Gate,
        executor: Executor,
        progress: &'a Progress,
        item: &'a Item,
        key: String,
    ) -> Self {
        Self {
            gate,
            executor,
            progress,
            item,
            change: None,
            key,
            limit: 1,
            offline: gate.offline,
            rehearsal: false,
            shown: Values::new(),
            receipt: Receipt::default(),
            made: None,
            part: None,
        }
    }

    pub fn online(&self) -> Result<&hubhand_github::Client, Stop> {
        if self.offline { Err(Stop::Held) } else { Ok(self.executor.client()) }
    }

    /// Naming something that does not exist is the item's fault, so the model hears of it.
    pub async fn read<R: Read>(&self, read: R) -> Result<R::Output, Stop> {
        read.read(self.online()?).await.map_err(|error| match error {
            Error::NotFound { .. } => Stop::Refused(error.to_string()),
            other => other.into(),
        })
    }

    /// Stops a rehearsal or preview, for a kind that has no checks left.
    pub fn hold(&self) -> Result<(), Stop> {
        if self.executor.is_staged() { Err(Stop::Held) } else { Ok(()) }
    }

    /// Sends a write that does no harm when a second run repeats it.
    pub async fn write<W: Write>(&self, write: W) -> Result<W::Output, Stop> {
        Ok(self.executor.write_marked(write, &self.marker("")).await?)
    }

    /// Creates something, unless an earlier attempt has. `purpose` tells the item's creations apart.
    pub async fn create<W: Write>(&self, purpose: &str, write: W) -> Result<W::Output, Stop> {
        Ok(self.executor.write_once(write, &self.marker(purpose)).await?)
    }

    /// Sends a write that the item can do without, and returns whether it went through. If GitHub declines it, a
    /// note says what was not done.
    pub async fn extra<W: Write>(&mut self, what: &str, write: W) -> Result<bool, Stop> {
        let Err(error) = self.executor.write_once(write, &self.marker(what)).await else {
            return Ok(true);
        };
        self.note(format!("Could not {what}. {}", declined(error)?));
        Ok(false)
    }

    pub fn marker(&self, purpose: &str) -> String {
        marker(ITEM_MARKER, format!("{} {purpose}", self.key).trim_end())
    }

    /// The identity that the writes go out under.
    pub async fn viewer(&self) -> Result<Login, Stop> {
        Ok(self.online()?.viewer().await?)
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.receipt.notes.push(note.into());
    }

    /// Records the issue, pull request or discussion that the item made.
    pub fn made(&mut self, repo: &Repo, number: u64, url: &str) {
        self.made = Some(Made { repo: repo.clone(), number: Some(number), url: url.into() });
        (self.receipt.number, self.receipt.url) = (Some(number), Some(url.into()));
    }

    /// The repository, where the reference gives one, and the number.
    pub fn resolve(&self, reference: &Reference) -> Result<(Option<String>, u64), Stop> {
        match reference {
            Reference::Number { repo, number } => Ok((repo.clone(), *number)),
            Reference::Temporary(id) => match self.progress.made.get(&id.0) {
                Some(Made { repo, number: Some(number), .. }) => {
                    Ok((Some(repo.to_string()), *number))
                }
                Some(_) => {
                    Err(Stop::Refused(format!("`{}` is a comment, which has no number", id.0)))
                }
                None if self.executor.is_staged() => Err(Stop::Held),
                None => Err(Stop::Failed(format!("it needs `{}`, which was not created", id.0))),
            },
        }
    }
}
