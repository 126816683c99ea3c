//! What earlier reviews saw and said. Each posted review ends in a marker that lists its findings.

use hubhand_git::Oid;
use hubhand_github::ops::{CodeThread, Post, Thread};
use hubhand_github::{Association, Trust};
use hubhand_text::{for_model, one_line, read_state, shorten, state_marker};
use serde::{Deserialize, Serialize};

use super::result::{Finding, PastFinding, Review, Severity};
use super::runs::Runs;
use super::wording;
use crate::Run;
use crate::mention::{fingerprint, quoted};

const MARKER: &str = "hubhand-review";
const VERSION: u32 = 1;
/// This keeps the marker well inside GitHub's limit for a body.
const KEPT_FINDINGS: usize = 100;
const POST_CHARS: usize = 700;
const SHOWN_POSTS: usize = 4;

/// How far the last review got.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Memory {
    pub commit: Oid,
    /// Where that commit left the base branch.
    pub base: Oid,
    /// The fingerprints of the change, and of what the review was asked to look at.
    pub change: String,
    pub focus: String,
    /// The files that it did not get through.
    pub unread: Runs,
    /// The files with findings past `review_max_findings`.
    pub crowded: Runs,
    /// The ids of findings that were found fixed.
    pub fixed: Vec<String>,
}

impl Memory {
    /// What the newest review from a terminal left in its marker.
    pub(super) fn posted_on(thread: &Thread) -> Option<Self> {
        own_reviews(thread).filter_map(|(_, _, posted)| posted.memory).last()
    }
}

#[derive(Serialize, Deserialize)]
struct Posted {
    findings: Vec<Note>,
    /// The Action keeps this in its workflow's own comment instead.
    memory: Option<Memory>,
}

/// Enough of a finding to know it again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Note {
    pub path: String,
    pub title: String,
    pub severity: Severity,
    pub line: usize,
    pub lines: usize,
    /// Whether it was sent as a comment on its lines.
    on_lines: bool,
    /// The fingerprint of its lines without their indentation.
    loose: String,
    /// The fingerprint of its lines and its suggestion, if that may be committed.
    pub fix: Option<String>,
}

/// Differs if the lines have changed, or if the suggestion was not posted as it was made.
pub(super) fn fix_fingerprint(code: &str, suggestion: &str) -> String {
    fingerprint(&format!("{code}\0{suggestion}"))
}

/// The line that ends a review's body.
pub(super) fn marker(review: &Review, memory: Option<&Memory>, run: &Run) -> String {
    let note = |(finding, on_lines): (&Finding, bool)| Note {
        path: finding.path.clone(),
        // No filter can look inside the marker.
        title: run.host.secrets.redact(&finding.title).into_owned(),
        severity: finding.severity,
        line: finding.line,
        lines: finding.line + 1 - finding.start_line,
        loose: loose_fingerprint(finding.code.split('\n')),
        on_lines,
        fix: finding
            .checked_suggestion(run.settings.review_verify)
            .map(|suggestion| fix_fingerprint(&finding.code, suggestion)),
    };
    let shown = review.findings.iter().map(|finding| (finding, finding.in_diff));
    // A correction may never reach the pull request. One without a body is in an earlier marker already.
    let applied = review.applied.iter().filter(|finding| !finding.body.is_empty());
    let findings = shown.chain(applied.map(|finding| (finding, false)));
    let findings = findings.take(KEPT_FINDINGS).map(note).collect();
    state_marker(MARKER, VERSION, &Posted { findings, memory: memory.cloned() }).unwrap_or_default()
}

fn loose_fingerprint<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    fingerprint(&lines.map(str::trim).collect::<Vec<_>>().join("\n"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Open,
    /// A person resolved its thread or hid its review, whether or not they agreed.
    Closed,
    Fixed,
}

/// A finding of an earlier review, and what became of it.
#[derive(Debug, Clone)]
pub(crate) struct Earlier {
    pub(super) id: String,
    pub(super) note: Note,
    pub(super) standing: Standing,
    /// The commit that it was found in.
    pub(super) commit: Option<String>,
    /// `None` for one that stands in its review's body.
    pub(super) thread: Option<CodeThread>,
    /// Whether its thread holds only our own words.
    pub(super) is_undisputed: bool,
    pub(super) discussion: String,
    url: String,
}

/// Everything that has been said on a pull request's code.
#[derive(Default)]
pub(crate) struct History {
    pub earlier: Vec<Earlier>,
    /// Other people's open threads: the path, and the text for a model.
    pub(super) remarks: Vec<(String, String)>,
}

impl History {
    pub(crate) fn of(thread: &Thread, memory: Option<&Memory>, trust: &Trust) -> Self {
        let mut threads: Vec<&CodeThread> =
            thread.pull.iter().flat_map(|pull| &pull.review_threads).collect();
        let mut earlier = Vec::new();
        for (review, commit, posted) in own_reviews(thread) {
            for (index, note) in posted.findings.into_iter().enumerate() {
                // A person's token also writes that person's own comments, so the author alone proves nothing.
                let begins = |code: &&CodeThread| {
                    let is_ours = |post: &Post| {
                        thread.viewer.wrote(post.author.as_ref())
                            && post.body.starts_with(&wording::opening(note.severity))
                    };
                    note.on_lines
                        && code.path == note.path
                        && code.original_line == Some(note.line as u64)
                        && code.comments.first().is_some_and(is_ours)
                };
                let code = threads.iter().position(begins).map(|at| threads.remove(at));
                let id = format!("{}.{index}", review.id);
                let standing = match code {
                    _ if memory.is_some_and(|memory| memory.fixed.contains(&id)) => Standing::Fixed,
                    Some(code) => standing_of(code, thread),
                    // It has no thread to resolve.
                    None if review.is_minimized => Standing::Closed,
                    None => Standing::Open,
                };
                let posts = code.map_or(&[][..], |code| &code.comments);
                earlier.push(Earlier {
                    id,
                    note,
                    standing,
                    commit: commit.clone(),
                    thread: code.cloned(),
                    is_undisputed: matches!(posts, [only] if is_untouched(thread, only)),
                    discussion: discussion(posts, trust),
                    url: posts.first().unwrap_or(review).url.clone(),
                });
            }
        }
        let remark = |code: &CodeThread| {
            let line = code.line.map(|line| format!(":{line}")).unwrap_or_default();
            let said = Some(discussion(&code.comments, trust)).filter(|said| !said.is_empty())?;
            Some((code.path.clone(), format!("{}{line}\n{said}", one_line(&code.path))))
        };
        Self {
            earlier,
            remarks: threads.into_iter().filter(|code| !code.resolved).filter_map(remark).collect(),
        }
    }
}

impl Earlier {
    /// The line that it was last known to end on.
    pub(super) fn line(&self) -> usize {
        self.thread.as_ref().and_then(|code| code.line).map_or(self.note.line, |line| line as usize)
    }

    /// The first and last line of its code among these, wherever that has moved.
    pub(super) fn place_in(&self, lines: &[(usize, &str)]) -> Option<(usize, usize)> {
        let same = |window: &&[(usize, &str)]| {
            loose_fingerprint(window.iter().map(|line| line.1)) == self.note.loose
        };
        let found = lines.windows(self.note.lines.max(1)).filter(same);
        found
            .map(|window| (window[0].0, window[window.len() - 1].0))
            .min_by_key(|(_, last)| last.abs_diff(self.line()))
    }

    pub(super) fn past(&self) -> PastFinding {
        let Note { path, title, severity, .. } = self.note.clone();
        PastFinding { path, severity, title, url: self.url.clone() }
    }
}

/// GitHub lets a pull request's author resolve its threads, but an outsider's word closes no finding.
fn standing_of(code: &CodeThread, thread: &Thread) -> Standing {
    let (resolver, opening) = (code.resolved_by.as_ref(), &thread.opening);
    let is_outsider = thread.pull.as_ref().is_some_and(|pull| pull.cross_repository)
        && opening.author_association < Association::Collaborator
        && resolver.is_some_and(|resolver| resolver.wrote(opening.author.as_ref()));
    if !code.resolved || is_outsider {
        Standing::Open
    } else if thread.viewer.is_bot() && thread.viewer.wrote(resolver) {
        // Another of our jobs saw the fix.
        Standing::Fixed
    } else {
        Standing::Closed
    }
}

/// Anyone with write access can edit a bot's words, and such a marker counts as none.
fn is_untouched(thread: &Thread, post: &Post) -> bool {
    thread.viewer.wrote(post.author.as_ref())
        && (post.last_edited_at.is_none() || thread.viewer.wrote(post.editor.as_ref()))
}

fn own_reviews(thread: &Thread) -> impl Iterator<Item = (&Post, &Option<String>, Posted)> {
    let reviews = thread.pull.iter().flat_map(|pull| &pull.reviews);
    reviews
        .filter(|review| review.state != "PENDING" && is_untouched(thread, &review.post))
        .filter_map(|review| {
            Some((&review.post, &review.commit, read_state(&review.post.body, MARKER, VERSION)?))
        })
}

/// A thread's first post and its last few.
fn discussion(posts: &[Post], trust: &Trust) -> String {
    let is_shown = |(index, post): &(usize, &Post)| {
        (*index == 0 || index + SHOWN_POSTS > posts.len()) && trust.withholds(post).is_none()
    };
    let text = |(_, post): (usize, &Post)| {
        let author = post.author.as_ref().map_or("a deleted account", |login| login.as_str());
        quoted(&format!("{author}: {}", shorten(&one_line(&for_model(&post.body)), POST_CHARS)))
    };
    posts.iter().enumerate().filter(is_shown).map(text).collect::<Vec<_>>().join("\n")
}
