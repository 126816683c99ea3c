//! Folders that outlast a run: on a branch, in the Actions cache, or in a comment.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use hubhand_gate::{Outcome, PathSet, Receipt, Recorder, WriteError};
use hubhand_git::{FileChange, Identity, Mode, Oid, PushMode, Store};
use hubhand_text::{Leak, Secrets, code_span};
use hubhand_workflow::RepoMemory;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::WorkflowRun;
use super::folder::{TempFolder, entries};
use crate::Run;
use crate::error::{JobError, Result, failed};

const COMMENT_FOLDER: &str = "comment-memory";
/// How often a push is built again because another run got there first.
const PUSH_ATTEMPTS: usize = 5;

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

    /// The branch's tip, and its text files.
    async fn branch_of(&self, memory: &RepoMemory, store: &Store) -> Result<(Option<Oid>, Texts)> {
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
    pub(super) async fn remember(&self, change: &MemoryChange) -> Receipt {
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

/// A path that stays in its folder, and that neither git nor Actions gives a meaning to.
fn is_plain(path: &str) -> bool {
    let is_special = |part: &str| {
        matches!(
            part.to_lowercase().as_str(),
            "" | "." | ".." | ".git" | ".github" | ".gitattributes" | ".gitmodules"
        )
    };
    !path.split('/').any(is_special) && !path.contains(char::is_control)
}

fn has_ending(extensions: &[String], path: &str) -> bool {
    extensions.is_empty()
        || extensions.iter().any(|ending| path.to_lowercase().ends_with(&ending.to_lowercase()))
}

fn file_objection(
    memory: &RepoMemory,
    path: &str,
    text: Option<&str>,
    secrets: &Secrets,
) -> Option<String> {
    // Older files write their patterns from the branch's name on.
    let globs = memory
        .globs
        .iter()
        .flat_map(|globs| globs.split_whitespace())
        .map(|glob| glob.trim_start_matches(&format!("{}/", memory.branch)).to_owned());
    let text = text.unwrap_or_default();
    let problem = if !is_plain(path) {
        "is not a name that memory may have".to_owned()
    } else if !has_ending(&memory.extensions, path) {
        format!("does not end in {}", memory.extensions.join(" or "))
    } else if !memory.globs.is_empty()
        && !PathSet::new(globs).is_ok_and(|globs| globs.matches(path))
    {
        format!("does not match `file-glob` ({})", memory.globs.join(" "))
    } else if text.len() as u64 > memory.max_file_bytes {
        format!("has {} bytes, and `max-file-size` is {}", text.len(), memory.max_file_bytes)
    } else if [path, text].iter().any(|part| secrets.scan(part.as_bytes()) == Some(Leak::Known)) {
        "holds one of this run's secrets".to_owned()
    } else {
        return None;
    };
    Some(format!("{} {problem}", code_span(path)))
}

fn total_objection(
    memory: &RepoMemory,
    before: &Texts,
    files: &BTreeMap<String, Option<String>>,
) -> Option<String> {
    let written = || files.iter().filter_map(|(path, text)| Some((path, text.as_ref()?)));
    let count = before.keys().filter(|path| !files.contains_key(*path)).count() + written().count();
    if count as u64 > memory.max_files && count > before.len() {
        return Some(format!(
            "the memory has {count} files, and `max-file-count` is {}",
            memory.max_files
        ));
    }
    let added_to = |(path, text): (&String, &String)| {
        let old: HashSet<&str> = before.get(path).into_iter().flat_map(|old| old.lines()).collect();
        text.lines().filter(|line| !old.contains(line)).map(str::len).sum::<usize>()
    };
    let added: usize = written().map(added_to).sum();
    (added as u64 > memory.max_patch_bytes).then(|| {
        format!(
            "the run adds {added} bytes to the memory, and `max-patch-size` is {}",
            memory.max_patch_bytes
        )
    })
}
