//! Applies the suggestions that are safe to apply, and changes no other byte.

use std::collections::BTreeMap;

use hubhand_git::{FileChange, Mode, Oid};

use super::check::numbered;
use super::memory::{Earlier, Standing, fix_fingerprint};
use super::result::Finding;
use super::{Reviewed, wording};
use crate::error::Result;

/// The reviewed commit's files with suggestions put in.
pub(crate) struct Corrected {
    pub tree: Oid,
    findings: Vec<Finding>,
}

impl Corrected {
    pub(crate) fn message(&self) -> String {
        let lines =
            self.findings.iter().map(|finding| format!("\n- {}: {}", finding.path, finding.title));
        format!(
            "Apply {}\n{}",
            crate::report::counted(self.findings.len(), "review suggestion"),
            lines.collect::<String>()
        )
    }
}

impl Reviewed {
    /// Takes this review's suggestions, and those of earlier ones that nobody has answered. `None` if none fits.
    pub(crate) async fn correct(
        &self,
        is_protected: impl Fn(&str) -> bool,
    ) -> Result<Option<Corrected>> {
        let bench = &self.bench;
        let is_checked = |finding: &&Finding| {
            finding.checked_suggestion(bench.run.settings.review_verify).is_some()
        };
        let is_open = |(index, earlier): &(usize, &Earlier)| {
            earlier.standing == Standing::Open
                && earlier.is_undisputed
                && !self.fixed.contains(index)
        };
        let earlier: Vec<&Earlier> = bench
            .history
            .earlier
            .iter()
            .enumerate()
            .filter(is_open)
            .map(|(_, earlier)| earlier)
            .collect();
        let paths = self.review.findings.iter().map(|finding| finding.path.as_str());
        let modes: BTreeMap<&str, Mode> = paths
            .chain(earlier.iter().map(|earlier| bench.path_now(earlier)))
            .filter(|path| !is_protected(path))
            .filter_map(|path| {
                Some((
                    path,
                    bench
                        .patch(path)?
                        .after
                        .filter(|mode| [Mode::File, Mode::Executable].contains(mode))?,
                ))
            })
            .collect();
        let contents =
            bench.store.read_files(&bench.head, &modes.keys().copied().collect::<Vec<_>>()).await?;

        let (mut files, mut findings) = (Vec::new(), Vec::new());
        for ((path, mode), bytes) in modes.into_iter().zip(contents) {
            // In another encoding, the model saw other characters than the file holds.
            let Some(text) = bytes.and_then(|bytes| String::from_utf8(bytes).ok()) else {
                continue;
            };
            let new = self
                .review
                .findings
                .iter()
                .filter(is_checked)
                .filter(|finding| finding.path == path)
                .cloned();
            let old = earlier.iter().filter(|earlier| bench.path_now(earlier) == path);
            let mut taken: Vec<Finding> = Vec::new();
            for finding in new.chain(old.filter_map(|earlier| revived(earlier, path, &text))) {
                if !taken.iter().any(|other| other.overlaps(finding.start_line, finding.line)) {
                    taken.push(finding);
                }
            }
            if !taken.is_empty() {
                taken.sort_by_key(|finding| finding.line);
                let blob = bench.store.write_blob(replaced(&text, &taken).into_bytes()).await?;
                files.push(FileChange::setting(path, mode, blob));
                findings.extend(taken);
            }
        }
        if files.is_empty() {
            return Ok(None);
        }
        Ok(Some(Corrected { tree: bench.store.tree_with(&bench.head, &files).await?, findings }))
    }

    /// Once the commit has landed, its findings need no comment.
    pub(crate) fn mark_applied(&mut self, corrected: Corrected, branch: String) {
        let is_applied = |path: &str, title: &str| {
            corrected.findings.iter().any(|it| it.path == path && it.title == title)
        };
        self.review
            .findings
            .retain(|finding| !corrected.findings.iter().any(|it| it.is_same_as(finding)));
        self.review.still_open.retain(|finding| !is_applied(&finding.path, &finding.title));
        (self.review.applied, self.review.applied_on) = (corrected.findings, Some(branch));
    }
}

/// An earlier finding with its posted suggestion, if its lines are still exactly as they were.
fn revived(earlier: &Earlier, path: &str, text: &str) -> Option<Finding> {
    let thread = earlier.thread.as_ref().filter(|thread| !thread.outdated)?;
    let lines = numbered(text);
    let (start_line, line) = earlier.place_in(&lines)?;
    let code = lines[start_line - 1..line].iter().map(|line| line.1).collect::<Vec<_>>().join("\n");
    let suggestion = wording::suggestion_in(&thread.comments.first()?.body)?;
    (Some(fix_fingerprint(&code, &suggestion)) == earlier.note.fix).then(|| Finding {
        path: path.to_owned(),
        start_line,
        line,
        removed: false,
        severity: earlier.note.severity,
        title: earlier.note.title.clone(),
        body: String::new(),
        code,
        suggestion: Some(suggestion),
        in_diff: true,
        second_look: None,
    })
}

/// Keeps the byte-order mark, the line endings, and a last line without one. `findings` are in order.
fn replaced(text: &str, findings: &[Finding]) -> String {
    let body = text.trim_start_matches('\u{feff}');
    let mut lines: Vec<String> = body.split_inclusive('\n').map(str::to_owned).collect();
    for finding in findings.iter().rev() {
        let last = &lines[finding.line - 1];
        let end = &last[last.trim_end_matches(['\r', '\n']).len()..];
        let usual =
            if end == "\r\n" || (end.is_empty() && body.contains("\r\n")) { "\r\n" } else { "\n" };
        let code = finding.suggestion.as_deref().unwrap_or_default().replace('\n', usual) + end;
        lines.splice(finding.start_line - 1..finding.line, [code]);
    }
    text[..text.len() - body.len()].to_owned() + &lines.concat()
}
