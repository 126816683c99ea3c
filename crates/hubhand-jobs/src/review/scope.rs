//! Decides which files of a change are to be read, and which of their lines.

use std::collections::{HashMap, HashSet};

use hubhand_gate::PathSet;
use hubhand_git::{FilePatch, Oid};
use hubhand_workspace::Operation;

use super::memory::Memory;
use super::runs::Runs;
use super::{Subject, diff, parts};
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

#[derive(Default)]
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
    /// Each renamed file's new path, by its old one.
    pub renames: HashMap<String, String>,
    /// The files that were too large for the earlier reviews to show whole.
    pub cut_before: Vec<LeftOut>,
    /// The last review's files with findings past the limit, if this one does not take them up.
    pub still_crowded: Option<Runs>,
}

impl Scope {
    pub(super) async fn of(run: &Run, subject: &Subject) -> Result<Self> {
        let Subject { store, base, head, .. } = subject;
        let whole = store.file_patches(base, head, GITHUB_CONTEXT).await?;
        let due = match whole.iter().map(|file| file.hunks.len()).sum::<usize>() {
            ..=ROOMY_BYTES => store.file_patches(base, head, MODEL_CONTEXT).await?,
            _ => whole.clone(),
        };
        let fingerprint = fingerprint_of(&whole);
        let mut scope =
            Self { renames: renames(&whole).collect(), whole, fingerprint, due, ..Self::default() };
        if let Some((last, _)) = &subject.last {
            let is_same = last.change == scope.fingerprint;
            if let Some(news) = if is_same { Some(News::default()) } else { news(subject).await } {
                scope.build_on(last, news);
                // The files that an earlier review was shown only in part.
                let is_cut = |file: &&FilePatch| parts::shortfall(file).is_some();
                let mut cut = scope.whole.iter().filter(is_cut).cloned().collect();
                take_skipped(run, subject, &mut cut).await?;
                let left_out = |file: &FilePatch| {
                    Some(LeftOut {
                        path: file.path.clone(),
                        reason: parts::shortfall(file)?.into(),
                    })
                };
                scope.cut_before = cut.iter().filter_map(left_out).collect();
                let due: HashSet<&String> = scope.due.iter().map(|file| &file.path).collect();
                let is_unchanged = |file: &&FilePatch| {
                    !due.contains(&file.path) && cut.iter().all(|other| other.path != file.path)
                };
                scope.unchanged = scope.whole.iter().filter(is_unchanged).count();
            }
        }
        scope.skipped = take_skipped(run, subject, &mut scope.due).await?;
        Ok(scope)
    }

    /// Narrows what is due to the news, and the files that are to be read afresh.
    fn build_on(&mut self, last: &Memory, News { edits, conflicts }: News) {
        // Findings past the limit get their turn with the next real push, so that a rebase stays free.
        let has_edits = !edits.is_empty() || !conflicts.is_empty();
        let is_unseen = |path: &String| {
            last.unread.holds(path)
                || conflicts.contains(path)
                || (has_edits && last.crowded.holds(path))
        };
        self.renames.extend(renames(&edits));
        // Under its old name, or while it was binary, a file may have been skipped.
        let (afresh, edits): (Vec<_>, Vec<_>) = edits.into_iter().partition(|file| {
            is_unseen(&file.path) || file.renamed_from.is_some() || file.is_binary
        });
        let afresh: HashSet<String> = afresh
            .into_iter()
            .flat_map(|file| file.renamed_from.into_iter().chain([file.path]))
            .collect();
        self.due.retain(|file| is_unseen(&file.path) || afresh.contains(&file.path));
        self.due.extend(edits);
        self.due.sort_by(|one, other| one.path.cmp(&other.path));
        self.since = Some(last.commit.clone());
        self.still_crowded = (!has_edits).then(|| last.crowded.clone());
    }
}

fn renames(files: &[FilePatch]) -> impl Iterator<Item = (String, String)> {
    files.iter().filter_map(|file| Some((file.renamed_from.clone()?, file.path.clone())))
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

/// Line numbers are left out, since a rebase changes them. Every other byte counts, line endings too.
fn fingerprint_of(files: &[FilePatch]) -> String {
    let mut text = String::new();
    for file in files {
        text += &diff::heading(file);
        text.push('\n');
        text.extend(file.hunks.split_inclusive('\n').map(|line| {
            line.strip_prefix("@@ -").map_or(line, |rest| rest.trim_start_matches(|c| c != '@'))
        }));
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
