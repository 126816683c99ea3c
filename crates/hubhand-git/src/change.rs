//! Commits packed up, so that another process or machine can check and push them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};

use crate::{Error, Oid, Remote, Result, Store};

/// New commits on top of one that the server already has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The commit that the work started from.
    pub base: Oid,
    /// The last new commit, or `base` when there is none.
    pub head: Oid,
    /// A commit of another branch that the work merges in. Its history does not count as part of the change,
    /// so whoever applies the change must confirm that it really is on that branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub merged: Option<Oid>,
    /// A git bundle of the new commits, in base64.
    pub bundle: String,
}

impl Change {
    /// Whether it holds no commit.
    pub fn is_empty(&self) -> bool {
        self.base == self.head
    }

    /// The arguments that make `git rev-list` leave out what the change builds on.
    pub(crate) fn exclusions(&self) -> impl Iterator<Item = String> {
        [&self.base].into_iter().chain(&self.merged).map(|commit| format!("^{commit}"))
    }
}

impl Store {
    /// Packs the commits between `base` and `head`, leaving out the history of `merged`.
    pub async fn change(&self, base: &Oid, head: &Oid, merged: Option<&Oid>) -> Result<Change> {
        let mut change = Change {
            base: base.clone(),
            head: head.clone(),
            merged: merged.cloned(),
            bundle: String::new(),
        };
        if !change.is_empty() {
            let name = format!("refs/changes/{head}");
            self.git(&["update-ref", &name, head.as_str()]).bytes().await?;
            let bundle =
                self.git(&["bundle", "create", "--quiet", "-", &name]).args(change.exclusions());
            change.bundle = BASE64_STANDARD.encode(bundle.bytes().await?);
        }
        Ok(change)
    }

    /// Unpacks a change, first fetching what it builds on.
    pub async fn import(&self, remote: &Remote, change: &Change) -> Result<()> {
        match &change.merged {
            Some(merged) => drop(self.merge_base(remote, &change.base, merged).await?),
            None => self.fetch_commit(remote, &change.base).await?,
        }
        if !self.has(&change.head).await? {
            let bundle = BASE64_STANDARD
                .decode(&change.bundle)
                .map_err(|error| Error::DamagedChange(error.to_string()))?;
            let (_folder, file) = self.scratch_file()?;
            std::fs::write(&file, bundle)?;
            let unpacked = self.git(&["bundle", "unbundle"]).args([&file]).bytes().await;
            unpacked.map_err(|error| Error::DamagedChange(error.to_string()))?;
        }
        if self.is_ancestor(&change.base, &change.head).await? {
            Ok(())
        } else {
            Err(Error::DamagedChange(format!(
                "{} does not descend from {}",
                change.head, change.base
            )))
        }
    }
}
