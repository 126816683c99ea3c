//! Folders that outlast a run: on a branch, in the Actions cache, or in a comment.

mod branch;
mod limits;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use hubhand_gate::Recorder;
use hubhand_git::Store;
use hubhand_text::{Leak, Secrets, code_span};
use hubhand_workflow::RepoMemory;
use serde::{Deserialize, Serialize};
use serde_json::json;

use self::limits::{file_objection, has_ending, total_objection};
use super::WorkflowRun;
use super::folder::{TempFolder, entries};
use crate::Run;
use crate::error::{Result, failed};

const COMMENT_FOLDER: &str = "comment-memory";

type Texts = BTreeMap<String, String>;

/// What a run changed in one `repo-memory`. A file with no text is deleted.
#[derive(Serialize, Deserialize)]
pub(super) struct MemoryChange {
    folder: String,
    files: BTreeMap<String, Option<String>>,
}

/// The memories as they were when the agent started.
pub(super) struct Memories {
    on_branches: Vec<(RepoMemory, PathBuf, Texts)>,
    in_cache: Vec<(PathBuf, Vec<String>)>,
    in_comments: Option<(PathBuf, Texts)>,
    secrets: Secrets,
    /// A line for the model about each.
    pub briefing: Vec<String>,
}

impl WorkflowRun {
    /// Lays every memory out in the temp folder.
    pub(super) async fn recall(&self, folder: &TempFolder) -> Result<Memories> {
        let (tools, secrets) = (&self.workflow.tools, self.host.secrets.clone());
        let mut memories = Memories {
            on_branches: Vec::new(),
            in_cache: Vec::new(),
            in_comments: None,
            secrets,
            briefing: Vec::new(),
        };
        let mut brief = |path: &Path, description: Option<&str>, rules: &[&[String]]| {
            let rules = Some(rules.concat().join(" "))
                .filter(|rules| !rules.is_empty())
                .map(|rules| format!(" (only {rules})"));
            let purpose = description.map(|text| format!(": {text}"));
            memories.briefing.push(format!(
                "Files in {}/{} are kept for later runs{}",
                path.display(),
                rules.unwrap_or_default(),
                purpose.unwrap_or_default()
            ));
        };
        for memory in &tools.repo_memory {
            let texts = if self.offline {
                Texts::new()
            } else {
                self.branch_of(memory, &Store::new()?).await?.1
            };
            let path = folder.fill(
                &memory.folder,
                texts.iter().map(|(path, text)| (path.clone(), text.as_str())),
            )?;
            brief(&path, memory.description.as_deref(), &[&memory.globs, &memory.extensions]);
            memories.on_branches.push((memory.clone(), path, texts));
        }
        for memory in &tools.cache_memory {
            let path = folder.path.join(&memory.folder);
            fs::create_dir_all(&path)
                .map_err(|error| failed(format!("{} cannot be made: {error}.", path.display())))?;
            brief(&path, memory.description.as_deref(), &[&memory.extensions]);
            memories.in_cache.push((path, memory.extensions.clone()));
        }
        if self.workflow.policy.kinds().contains_key(COMMENT_FOLDER) {
            let gate = self.own_gate(self.gate_run())?;
            let texts: Texts = gate
                .memories()
                .await
                .map_err(failed)?
                .into_iter()
                .map(|(id, text)| (format!("{id}.md"), text))
                .collect();
            let path = folder.fill(
                COMMENT_FOLDER,
                texts.iter().map(|(name, text)| (name.clone(), text.as_str())),
            )?;
            brief(&path, Some("each ID.md as a comment on the thread"), &[]);
            memories.in_comments = Some((path, texts));
        }
        Ok(memories)
    }
}

impl Memories {
    /// What has changed on each branch's memory, and what is wrong with the rest.
    pub fn changes(&self) -> (Vec<MemoryChange>, Vec<String>) {
        let (mut changes, mut problems) = (Vec::new(), Vec::new());
        for (memory, folder, before) in &self.on_branches {
            let mut files: BTreeMap<String, Option<String>> =
                before.keys().map(|path| (path.clone(), None)).collect();
            for (path, is_file) in
                entries(folder).into_iter().filter(|(path, _)| !path.starts_with(".git/"))
            {
                files.remove(&path);
                let Some(text) = is_file.then(|| small_text(&folder.join(&path))).flatten() else {
                    problems.push(format!(
                        "{} is not a text file of a size that can be kept",
                        code_span(&path)
                    ));
                    continue;
                };
                match file_objection(memory, &path, Some(&text), &self.secrets) {
                    _ if before.get(&path) == Some(&text) => {}
                    Some(objection) => problems.push(objection),
                    None => drop(files.insert(path, Some(text))),
                }
            }
            files.retain(|path, text| {
                text.is_some() || file_objection(memory, path, None, &self.secrets).is_none()
            });
            problems.extend(total_objection(memory, before, &files));
            changes.extend(
                (!files.is_empty()).then(|| MemoryChange { folder: memory.folder.clone(), files }),
            );
        }
        (changes, problems)
    }

    /// Once every command has ended: queues the comments' memories, and clears from the cache what may not be kept.
    pub async fn close(&self, run: &Run, recorder: &Recorder) -> Vec<MemoryChange> {
        for (folder, extensions) in &self.in_cache {
            for (path, is_file) in entries(folder) {
                let file = folder.join(&path);
                let leaks = || {
                    fs::read(&file)
                        .is_ok_and(|bytes| self.secrets.scan(&bytes) == Some(Leak::Known))
                };
                if (!is_file || !has_ending(extensions, &path) || leaks())
                    && fs::remove_file(&file).is_ok()
                {
                    run.note(format!("Not kept in `cache-memory`: {} is a link, holds a secret, or lacks an allowed ending.", code_span(&path)));
                }
            }
        }
        if let Some((folder, before)) = &self.in_comments {
            for (name, _) in entries(folder).into_iter().filter(|(_, is_file)| *is_file) {
                let text = small_text(&folder.join(&name))
                    .filter(|text| before.get(&name).map(|old| old.trim()) != Some(text.trim()));
                let Some((id, text)) = name.strip_suffix(".md").zip(text) else { continue };
                if let Err(rejection) =
                    recorder.call("comment_memory", json!({ "memory_id": id, "body": text })).await
                {
                    run.note(format!("The memory {} was not kept. {rejection}", code_span(id)));
                }
            }
        }
        let (changes, problems) = self.changes();
        problems
            .iter()
            .for_each(|problem| run.note(format!("Not kept in `repo-memory`: {problem}.")));
        changes
    }
}

fn small_text(file: &Path) -> Option<String> {
    const MOST_BYTES: u64 = 100 << 20;
    file.metadata()
        .ok()
        .filter(|found| found.len() <= MOST_BYTES)
        .and_then(|_| fs::read_to_string(file).ok())
}
