//! A change's files, and the program's checks of it.

use serde::{Deserialize, Serialize};

/// One run of a check by the program.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub command: String,
    pub on: Checked,
    pub exit_code: i32,
    pub timed_out: bool,
}

/// Which files a check ran on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Checked {
    /// The final files.
    Change,
    /// The starting commit.
    Start,
    /// The starting commit with only the change's tests.
    TestsOnly,
}

impl Check {
    pub fn passed(&self) -> bool {
        self.exit_code == 0
    }

    /// How it ended, to follow "it".
    pub fn ending(&self) -> String {
        match self.exit_code {
            _ if self.timed_out => "runs out of time".to_owned(),
            0 => "passes (exit 0)".to_owned(),
            code => format!("fails (exit {code})"),
        }
    }
}

/// One file of the change.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    /// `added`, `modified` or `deleted`.
    pub status: String,
    pub added: u64,
    pub removed: u64,
}

/// A changed file that was not published, and why.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: String,
}
