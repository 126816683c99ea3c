//! What goes from the agent's job to the later ones, as the files of one artifact.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use hubhand_gate::{Item, Proposals};
use hubhand_text::Secrets;
use hubhand_workflow::names;
use serde::{Deserialize, Serialize};

use super::memory::MemoryChange;
use crate::Record;
use crate::error::{Result, failed};

const RESULT: &str = "result.json";
const RECORD: &str = "record.json";
const PATCH: &str = "change.patch";

/// All that the agent's side asks for. Whoever applies it checks every part again.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Handover {
    /// Why the agent did not finish.
    pub failure: Option<String>,
    /// The model that worked, for footers.
    pub(super) model: Option<String>,
    pub(super) memories: Vec<MemoryChange>,
    /// Kept in a file of their own, to which the author's steps may add.
    #[serde(skip)]
    pub(super) proposals: Option<Proposals>,
    /// Edits that no item carries.
    #[serde(skip)]
    pub(super) patch: Option<Vec<u8>>,
}

impl Handover {
    /// Nothing but the reason why there is nothing.
    pub fn failing(reason: String) -> Self {
        Self { failure: Some(reason), ..Self::default() }
    }

    pub(super) fn items(&self) -> &[Item] {
        self.proposals.as_ref().map_or(&[], |proposals| &proposals.items)
    }

    /// The kinds of its items, as their tools are named.
    pub fn kinds(&self) -> BTreeSet<String> {
        self.items().iter().map(|item| item.kind.replace('-', "_")).collect()
    }

    /// Whether an item carries commits.
    pub fn has_commits(&self) -> bool {
        self.items().iter().any(|item| item.change.is_some())
    }

    /// Adds itself and the run's record to `folder`, after any items that steps have put there.
    pub fn write(&self, folder: &Path, record: &Record, secrets: &Secrets) -> Result<()> {
        let write = || -> io::Result<()> {
            fs::create_dir_all(folder)?;
            let mut file =
                fs::File::options().create(true).append(true).open(folder.join(names::ITEMS))?;
            if file.metadata()?.len() > 0 {
                writeln!(file)?;
            }
            self.items().iter().try_for_each(|item| {
                file.write_all((serde_json::to_string(item)? + "\n").as_bytes())
            })?;
            self.patch.iter().try_for_each(|patch| fs::write(folder.join(PATCH), patch))?;
            fs::write(folder.join(RECORD), format!("{:#}\n", record.to_json(secrets)))?;
            fs::write(folder.join(RESULT), serde_json::to_vec(self)?)
        };
        write().map_err(|error| {
            failed(format!("The outputs cannot be saved in {}: {error}.", folder.display()))
        })
    }

    /// Reads what is in `folder`, and says whether the agent's step got as far as writing to it.
    pub fn read(folder: &Path) -> Result<(Self, bool)> {
        let damaged = |cause: String| {
            failed(format!("The agent's outputs are damaged: {cause}. Run all jobs again."))
        };
        let result = fs::read(folder.join(RESULT)).ok();
        let mut handover: Self = result
            .as_deref()
            .map(serde_json::from_slice)
            .transpose()
            .map_err(|error| damaged(error.to_string()))?
            .unwrap_or_default();
        let items = fs::read(folder.join(names::ITEMS)).unwrap_or_default();
        handover.proposals =
            Some(Proposals::parse(&items, folder).map_err(|error| damaged(error.to_string()))?);
        Ok((handover, result.is_some()))
    }
}
