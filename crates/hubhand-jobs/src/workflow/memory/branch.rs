//! Reads and writes the branch of a `repo-memory`.

use hubhand_gate::{Outcome, Receipt, WriteError};
use hubhand_git::{FileChange, Identity, Mode, Oid, PushMode, Store};
use hubhand_text::code_span;
use hubhand_workflow::RepoMemory;

use super::limits::{file_objection, is_plain, total_objection};
use super::{MemoryChange, Texts};
use crate::error::{JobError, Result, failed};
use crate::workflow::WorkflowRun;

/// How often a push is built again because another run got there first.
const PUSH_ATTEMPTS: usize = 5;

impl WorkflowRun {
    /// The branch's tip, and its text files.
    pub(super) async fn branch_of(
        &self,
        memory: &RepoMemory,
        store: &Store,
    ) -> Result<(Option<Oid>, Texts)> {
        let remote = self.executor.remote(memory.repo.as_ref().unwrap_or(&self.repo)).await?;
        let Some(tip) = store.fetch_branch(&remote, &memory.branch).await? else {
            let missing = || {
                failed(format!(
                    "The memory's branch `{}` does not exist. Create it, or remove `create-orphan: false`.",
                    memory.branch
                ))
            };
            return if memory.create { Ok((None, Texts::new())) } else { Err(missing()) };
        };
        let mut files = store.files(&store.empty_tree().await?, &tip).await?;
        files.retain(|file| {
            is_plain(&file.path)
                && file.after.as_ref().is_some_and(|(mode, _)| mode.octal().starts_with("100"))
        });
        let ids: Vec<Oid> =
            files.iter().filter_map(|file| Some(file.after.as_ref()?.1.clone())).collect();
        let blobs = store.blobs(&ids).await?;
        Ok((
            Some(tip),
            files
                .into_iter()
                .zip(blobs)
                .filter_map(|(file, bytes)| Some((file.path, String::from_utf8(bytes).ok()?)))
                .collect(),
        ))
    }

    /// Checks a change against the file's own limits, and commits it to the memory's branch.
    pub(in crate::workflow) async fn remember(&self, change: &MemoryChange) -> Receipt {
        let mut receipt = Receipt { kind: "repo_memory".to_owned(), ..Receipt::default() };
        let memory =
            self.workflow.tools.repo_memory.iter().find(|memory| memory.folder == change.folder);
        let ending = match memory {
            None => Some((
                Outcome::Refused,
                format!("the workflow has no memory in {}", code_span(&change.folder)),
            )),
            Some(_) if self.executor.is_staged() => {
                receipt.preview = Some(
                    change.files.keys().map(|path| format!("- {}\n", code_span(path))).collect(),
                );
                Some((Outcome::Skipped, "staged, so nothing was written".to_owned()))
            }
            Some(memory) => {
                let repo = memory.repo.as_ref().unwrap_or(&self.repo);
                receipt.url = Some(format!(
                    "{}/tree/{}",
                    self.executor.client().endpoints().web(repo),
                    memory.branch
                ));
                match self.push_memory(memory, change).await {
                    Ok(objection) => objection.map(|why| (Outcome::Refused, why)),
                    Err(error) => Some((Outcome::Failed, error.to_string())),
                }
            }
        };
        if let Some((outcome, reason)) = ending {
            (receipt.outcome, receipt.reason) =
                (outcome, Some(self.host.secrets.redact(&reason).into_owned()));
        }
        receipt
    }

    /// Returns what is wrong with the change, if anything is.
    async fn push_memory(
        &self,
        memory: &RepoMemory,
        change: &MemoryChange,
    ) -> Result<Option<String>> {
        let (store, client) = (Store::new()?, self.executor.client());
        let name = client.viewer().await?.to_string();
        let author =
            Identity { email: format!("{name}@users.noreply.{}", client.endpoints().host()), name };
        let message = format!("Update the memory of {}", self.workflow.id);
        let mut attempt = 1;
        loop {
            let (tip, before) = self.branch_of(memory, &store).await?;
            let mut objections = change.files.iter().filter_map(|(path, text)| {
                file_objection(memory, path, text.as_deref(), &self.host.secrets)
            });
            if let Some(objection) =
                objections.next().or_else(|| total_objection(memory, &before, &change.files))
            {
                return Ok(Some(objection));
            }
            let empty = store.empty_tree().await?;
            let start = tip.as_ref().unwrap_or(&empty);
            let mut files = store.files(start, &empty).await?;
            files.retain(|deletion| change.files.get(&deletion.path) == Some(&None));
            for (path, text) in &change.files {
                if let Some(text) = text.as_ref().filter(|text| before.get(path) != Some(text)) {
                    files.push(FileChange::setting(
                        path,
                        Mode::File,
                        store.write_blob(text.clone().into_bytes()).await?,
                    ));
                }
            }
            if files.is_empty() {
                return Ok(None);
            }
            let commit = store
                .new_commit(
                    &store.tree_with(start, &files).await?,
                    &Vec::from_iter(&tip),
                    &message,
                    &author,
                )
                .await?;
            match self
                .executor
                .push(
                    &store,
                    memory.repo.as_ref().unwrap_or(&self.repo),
                    &commit,
                    &memory.branch,
                    PushMode::FastForward,
                )
                .await
            {
                Err(WriteError::Git(hubhand_git::Error::Refused {
                    reason: hubhand_git::Refusal::BranchMoved,
                    ..
                })) if attempt < PUSH_ATTEMPTS => attempt += 1,
                result => return result.map(|()| None).map_err(JobError::from),
            }
        }
    }
}
