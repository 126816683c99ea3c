//! What the tools did, in order, so that a report rests on facts and not on the model's account.

use std::ops::RangeInclusive;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

/// One thing that a tool did. Paths are relative to the checkout, or absolute when outside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Entry {
    /// A call of `execute`.
    Command {
        /// The command line.
        command: String,
        /// How it ended.
        outcome: Outcome,
    },
    /// A file was created or changed by a file tool.
    Wrote {
        /// The file, links resolved.
        path: String,
    },
    /// A file or folder was removed by `delete`.
    Deleted {
        /// What was removed.
        path: String,
    },
    /// A file tool was refused by a rule.
    Denied {
        /// What the model was told.
        reason: String,
    },
    /// Lines were shown by `read_file`.
    Read {
        /// The file, links resolved.
        path: String,
        /// The lines shown, counted from 1.
        lines: RangeInclusive<usize>,
        /// How many lines the file has.
        total_lines: usize,
    },
}

/// How a command ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// It ran and gave this exit code.
    Exited(i32),
    /// It was stopped at the time limit for one command.
    TimedOut,
    /// It was not run, for this reason.
    Blocked(String),
    /// It is still running, or the run ended first.
    Unfinished,
}

#[derive(Default)]
pub(crate) struct Journal(Mutex<Vec<Entry>>);

impl Journal {
    /// Returns the entry's number.
    pub fn add(&self, entry: Entry) -> usize {
        let mut entries = self.entries();
        entries.push(entry);
        entries.len() - 1
    }

    pub fn end_command(&self, number: usize, ending: Outcome) {
        if let Some(Entry::Command { outcome, .. }) = self.entries().get_mut(number) {
            *outcome = ending;
        }
    }

    pub fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
