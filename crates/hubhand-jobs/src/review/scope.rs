//! Decides which files of a change are to be read, and which of their lines.

use std::collections::{HashMap, HashSet};

use hubhand_gate::PathSet;
use hubhand_git::{FilePatch, Oid};
use hubhand_workspace::Operation;

use super::Subject;
use super::diff::{self, Row};
use super::memory::Memory;
use crate::error::{Result, misconfigured};
use crate::mention::fingerprint;
use crate::{LeftOut, Run};

/// GitHub's own, which decides where a comment can go.
const GITHUB_CONTEXT: u32 = 3;
/// A few more lines often save the model a turn.
const MODEL_CONTEXT: u32 = 8;
/// Past this size they would cost more than the turns that they save.
const ROOMY_BYTES: usize = 120_000;

const GENERATED: [&str; 17] = [
    "*.lock",
    "*.lockb",
    "*.lockfile",
    "*-lock.json",
    "*-lock.yaml",
    "*.lock.json",
    "npm-shrinkwrap.json",
    "go.sum",
    "go.work.sum",
    "Package.resolved",
    "*.min.js",
    "*.min.css",
    "*.js.map",
    "*.css.map",
    "*.pb.go",
    "*_pb2.py",
    "node_modules/",
];

pub(super) struct Scope {
    /// The whole change, as GitHub shows it.
    pub whole: Vec<FilePatch>,
    /// Equal for two changes that make the same edits in the same surroundings.
    pub fingerprint: String,
    /// What the model gets.
    pub due: Vec<FilePatch>,
    pub skipped: Vec<LeftOut>,
    pub unchanged: usize,
    /// The commit of the review that this one builds on.
    pub since: Option<Oid>,
}

impl Scope {
    pub(super) async fn of(run: &Run, subject: &Subject) -> Result<Self> {
        let Subject { store, base, head, .. } = subject;
        let whole = store.file_patches(base, head, GITHUB_CONTEXT).await?;
        let mut due = match whole.iter().map(|file| file.hunks.len()).sum::<usize>() {
            ..=ROOMY_BYTES => store.file_patches(base, head, MODEL_CONTEXT).await?,
            _ => whole.clone(),
        };
        let fingerprint = fingerprint_of(&whole);
        let (mut since, mut unchanged) = (None, 0);
        if let Some((last, _)) = &subject.last {
            let news = if last.change == fingerprint {
                Some(News::default())
            } else {
                news(subject).await
            };
            if let Some(news) = news {
                due = news.narrow(due, last);
                let paths: HashSet<&String> = due.iter().map(|file| &file.path).collect();
                unchanged = whole.iter().filter(|file| !paths.contains(&file.path)).count();
                since = Some(last.commit.clone());
            }
        }
        let skipped = take_skipped(run, subject, &mut due).await?;
        Ok(Self { whole, fingerprint, due, skipped, unchanged, since })
    }
}

/// What the author did since the last review, without whatever came in from the base branch.
#[derive(Default)]
struct News {
    edits: Vec<FilePatch>,
    /// Files in which the two cannot be told apart.
    conflicts: Vec<String>,
}

/// `None` if that cannot be told, as when the old commit is gone or the base went backwards.
async fn news(subject: &Subject) -> Option<News> {
    let (Subject { store, base, head, .. }, (last, remote)) = (subject, subject.last.as_ref()?);
    store.fetch_commit(remote, &last.commit).await.ok()?;
    let (mut before, mut conflicts) = (last.commit.clone(), Vec::new());
    if last.base != *base {
        store
            .merge_base(remote, &last.commit, base)
            .await
            .ok()?
            .filter(|fork| *fork == last.base)?;
        let rebased = store.merge(&last.commit, base).await.ok()?;
        (before, conflicts) = (rebased.tree, rebased.conflicts);
    }
    Some(News { edits: store.file_patches(&before, head, MODEL_CONTEXT).await.ok()?, conflicts })
}

impl News {
    fn narrow(self, mut whole: Vec<FilePatch>, last: &Memory) -> Vec<FilePatch> {
        let is_unseen = |path: &String| last.left_unread(path) || self.conflicts.contains(path);
        let is_afresh = |file: &FilePatch| {
            is_unseen(&file.path) || file.renamed_from.as_ref().is_some_and(is_unseen)
        };
        let (moved, edits): (Vec<_>, Vec<_>) = self.edits.iter().cloned().partition(is_afresh);
        whole.retain(|file| {
            is_unseen(&file.path) || moved.iter().any(|other| other.path == file.path)
        });
        whole.extend(edits);
        whole.sort_by(|one, other| one.path.cmp(&other.path));
        whole
    }
}

/// Line numbers are left out, since a rebase changes them.
fn fingerprint_of(files: &[FilePatch]) -> String {
    let mut text = String::new();
    for file in files {
        text += &diff::heading(file);
        for row in diff::rows(&file.hunks) {
            match row {
                Row::Hunk(place) => text.extend(["\n@", place]),
                Row::Line { old: None, code, .. } => text.extend(["\n+", code]),
                Row::Line { new: None, code, .. } => text.extend(["\n-", code]),
                Row::Line { code, .. } => text.extend(["\n ", code]),
            }
        }
        text.push('\n');
    }
    // Twice as long as usual, since an author who could find a match would escape review.
    fingerprint(&text) + &fingerprint(&(text + "\n"))
}

/// The attributes come from the trusted branch, so that a change cannot exempt itself.
async fn take_skipped(
    run: &Run,
    subject: &Subject,
    files: &mut Vec<FilePatch>,
) -> Result<Vec<LeftOut>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let paths = files.iter().map(|file| file.path.as_bytes()).collect();
    let names = ["linguist-generated", "linguist-vendored"];
    let mut marked: HashMap<String, bool> = HashMap::new();
    for (path, value) in subject.store.attributes(&subject.trusted, &names, paths).await? {
        *marked.entry(path).or_default() |= ["set", "true"].contains(&value.as_str());
    }
    let generated = PathSet::new(GENERATED).map_err(misconfigured)?;
    let settings = &run.settings;
    let reason = |file: &FilePatch| {
        let mut names = file.renamed_from.iter().chain([&file.path]);
        if names.any(|path| !settings.filesystem_permissions.permits(Operation::Read, path)) {
            Some("denied by `filesystem_permissions`")
        } else if settings.review_ignore.matches(&file.path) {
            Some("listed in `review_ignore`")
        } else if marked.get(&file.path).copied().unwrap_or_else(|| generated.matches(&file.path)) {
            Some("generated or vendored")
        } else {
            file.is_binary.then_some("binary")
        }
    };
    let mut skipped = Vec::new();
    files.retain(|file| {
        let reason = reason(file);
        skipped.extend(
            reason.map(|reason| LeftOut { path: file.path.clone(), reason: reason.to_owned() }),
        );
        reason.is_none()
    });
    Ok(skipped)
}
