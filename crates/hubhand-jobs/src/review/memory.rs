//! What earlier reviews saw and said. Each posted review ends in a marker that lists its findings.

use hubhand_git::Oid;
use hubhand_github::Trust;
use hubhand_github::ops::{CodeThread, Post, Thread};
use hubhand_text::{Secrets, for_model, one_line, read_state, shorten, state_marker};
use serde::{Deserialize, Serialize};

use super::result::{Finding, PastFinding, Severity};
use super::wording;
use crate::mention::{fingerprint, quoted};

const MARKER: &str = "hubhand-review";
const VERSION: u32 = 1;
/// These keep the markers well inside GitHub's limit for a body.
const KEPT_FINDINGS: usize = 100;
const KEPT_RANGES: usize = 40;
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
    /// The first and last path of each run of files that it did not get through.
    pub unread: Vec<(String, String)>,
    /// The ids of findings that were found fixed.
    pub fixed: Vec<String>,
}

impl Memory {
    pub(super) fn left_unread(&self, path: &str) -> bool {
        self.unread.iter().any(|(first, last)| (first.as_str()..=last.as_str()).contains(&path))
    }

    /// Takes every file with whether it is unread. Too many runs become one, which only causes more reading.
    pub(super) fn ranges(mut files: Vec<(&String, bool)>) -> Vec<(String, String)> {
        files.sort();
        let runs = files.chunk_by(|one, other| one.1 == other.1).filter(|run| run[0].1);
        let ranges: Vec<_> =
            runs.map(|run| (run[0].0.clone(), run[run.len() - 1].0.clone())).collect();
        match &ranges[..] {
            [(first, _), .., (_, last)] if ranges.len() > KEPT_RANGES => {
                vec![(first.clone(), last.clone())]
            }
            _ => ranges,
        }
    }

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
    /// The fingerprints of its lines without their indentation, and as they are.
    loose: String,
    pub exact: String,
}

/// The line that ends a review's body.
pub(super) fn marker(findings: &[Finding], memory: Option<&Memory>, secrets: &Secrets) -> String {
    let note = |finding: &Finding| Note {
        path: finding.path.clone(),
        // No filter can look inside the marker.
        title: secrets.redact(&finding.title).into_owned(),
        severity: finding.severity,
        line: finding.line,
        lines: finding.line + 1 - finding.start_line,
        loose: loose_fingerprint(finding.code.split('\n')),
        exact: fingerprint(&finding.code),
    };
    let findings = findings.iter().take(KEPT_FINDINGS).map(note).collect();
    state_marker(MARKER, VERSION, &Posted { findings, memory: memory.cloned() }).unwrap_or_default()
}

fn loose_fingerprint<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    fingerprint(&lines.map(str::trim).collect::<Vec<_>>().join("\n"))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Open,
    /// A person resolved its thread, whether or not they agreed.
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
                    code.path == note.path
                        && code.original_line == Some(note.line as u64)
                        && code.comments.first().is_some_and(is_ours)
                };
                let code = threads.iter().position(begins).map(|at| threads.remove(at));
                let id = format!("{}.{index}", review.id);
                let standing = match code {
                    _ if memory.is_some_and(|memory| memory.fixed.contains(&id)) => Standing::Fixed,
                    Some(code) if code.resolved => Standing::Closed,
                    _ => Standing::Open,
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
            (
                code.path.clone(),
                format!("{}{line}\n{}", one_line(&code.path), discussion(&code.comments, trust)),
            )
        };
        Self {
            earlier,
            remarks: threads.into_iter().filter(|code| !code.resolved).map(remark).collect(),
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
