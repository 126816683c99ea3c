//! The copy of a change that the run's artifact keeps, whatever becomes of the push.

use hubhand_git::{Oid, Store};
use hubhand_text::Leak;

use super::{ARTIFACT_FOLDER, Visit};
use crate::error::{Result, failed};

impl Visit<'_> {
    /// Writes the change into the artifact before anything can refuse it, without any file that holds a secret.
    ///
    /// Returns the file's name.
    pub(super) async fn save_patch(&self, store: &Store, base: &Oid, tree: &Oid) -> Result<String> {
        let secrets = &self.desk.run.host.secrets;
        let mut files = store.files(base, tree).await?;
        let ids: Vec<Oid> =
            files.iter().filter_map(|file| Some(file.after.as_ref()?.1.clone())).collect();
        let mut blobs = store.blobs(&ids).await?.into_iter();
        let leaks = |bytes: &[u8]| secrets.scan(bytes) == Some(Leak::Known);
        files.retain(|file| {
            let content = file.after.as_ref().and_then(|_| blobs.next()).unwrap_or_default();
            !leaks(&content) && !leaks(file.path.as_bytes())
        });
        let patch = store.patch(base, &store.tree_with(base, &files).await?).await?;
        // The lines around an edit can hold a secret that was in the repository already.
        let patch = if leaks(&patch) {
            secrets.redact(&String::from_utf8_lossy(&patch)).into_owned().into_bytes()
        } else {
            patch
        };
        let folder = self.desk.workflow.scratch.join(ARTIFACT_FOLDER);
        // A run that answers several requests keeps each one's patch.
        let (mut name, mut count) = ("change.patch".to_owned(), 1);
        while folder.join(&name).exists() {
            count += 1;
            name = format!("change-{count}.patch");
        }
        std::fs::write(folder.join(&name), patch)
            .map_err(|error| failed(format!("The patch could not be saved: {error}.")))?;
        Ok(name)
    }
}
