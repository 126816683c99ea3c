//! Ranks the findings, and has each that would be posted attacked in a fresh context.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use futures::{StreamExt, stream};
use hubhand_agent::{Effect, typed_tool};
use hubhand_text::{code_block, one_line};
use schemars::JsonSchema;
use serde::Deserialize;

use super::bench::Bench;
use super::check::{listing, numbered};
use super::diff::{self, Row};
use super::parts::Part;
use super::result::{Finding, Review, Severity};
use super::{SIDE_BY_SIDE, prompts, wording};
use crate::crew::joined;
use crate::mention::quoted;

/// A part up to this size is shown whole. Of a larger one, only the rows around the finding.
const WHOLE_PART_BYTES: usize = 12_000;
const ROWS_AROUND: usize = 80;
/// Nearly every second look would begin by reading this much around the finding.
const LINES_AROUND: usize = 40;

#[derive(Clone, Deserialize, JsonSchema)]
struct Verdict {
    /// The code that settles it, in a sentence or two
    reason: String,
    holds: bool,
    /// Only to lower it. critical needs a security hole, lost data or broken ordinary use; info is real but slight
    severity: Option<Severity>,
    /// Whether its suggestion, put in as it is, would be valid code and the whole fix
    suggestion_works: Option<bool>,
}

impl Bench {
    /// Fills the review's lists. A place that a refuted finding frees goes to the next in rank.
    pub(super) async fn sift(&self, mut candidates: Vec<(Finding, &Part)>, review: &mut Review) {
        let rank = |finding: &Finding| (Reverse(finding.severity), !finding.in_diff);
        candidates.sort_by_key(|(finding, _)| rank(finding));
        let (settings, mut candidates) = (&self.run.settings, candidates.into_iter());
        while candidates.len() > 0 && review.findings.len() < settings.review_max_findings as usize
        {
            let next: Vec<_> = candidates
                .by_ref()
                .take(settings.review_max_findings as usize - review.findings.len())
                .collect();
            let verdicts: Vec<Option<Verdict>> = match settings.review_verify {
                true => {
                    let looks: Vec<_> = next
                        .iter()
                        .map(|(finding, part)| self.second_look(finding, part))
                        .collect();
                    stream::iter(looks).buffered(SIDE_BY_SIDE).collect().await
                }
                false => vec![None; next.len()],
            };
            for ((mut finding, _), verdict) in next.into_iter().zip(verdicts) {
                let holds = verdict.as_ref().is_none_or(|verdict| verdict.holds);
                if let Some(Verdict { reason, severity, suggestion_works, .. }) = verdict {
                    finding.severity = finding.severity.min(severity.unwrap_or(finding.severity));
                    finding.suggestion.take_if(|_| suggestion_works == Some(false));
                    finding.second_look = Some(reason);
                }
                if holds { &mut review.findings } else { &mut review.refuted }.push(finding);
            }
        }
        review.findings.sort_by_key(rank);
        review.over_limit = candidates.map(|(finding, _)| finding).collect();
    }

    async fn second_look(&self, finding: &Finding, part: &Part) -> Option<Verdict> {
        let verdict = Arc::new(OnceLock::new());
        let (kept, watched) = (verdict.clone(), verdict.clone());
        let tool = typed_tool(
            "give_verdict",
            "Say whether the finding holds.",
            Effect::Writes,
            move |given: Verdict, _| {
                kept.get_or_init(|| given);
                async { Ok("Noted. You are done.".to_owned()) }
            },
        );
        let suggestion = finding.suggestion.as_ref().map(|code| {
            format!("Its suggestion, in place of those lines:\n{}", code_block("", code))
        });
        let message = joined([
            &self.background,
            &self.raised(|path| path == finding.path),
            &format!("{}\n{}", prompts::DIFF_LEGEND, self.excerpt(finding, part)),
            &self.surroundings(finding).await,
            &format!(
                "The finding, on {}:\n{}",
                one_line(&wording::place(finding)),
                code_block("", &finding.code)
            ),
            &quoted(&format!(
                "{}: {}\n{}",
                wording::name(finding.severity),
                finding.title,
                finding.body
            )),
            &suggestion.unwrap_or_default(),
        ]);
        let has_decided = move || watched.get().is_some();
        let ending = self
            .converse(
                "second look".to_owned(),
                prompts::SECOND_LOOK,
                vec![tool],
                has_decided,
                message,
            )
            .await;
        if verdict.get().is_none() {
            self.run.note(format!("Some findings had no second look, and say so: {ending}."));
        }
        verdict.get().cloned()
    }

    async fn surroundings(&self, finding: &Finding) -> String {
        let is_shown = finding.removed
            || self
                .patch(&finding.path)
                .is_some_and(|file| file.before.is_none() && self.scope.since.is_none());
        let Some(text) = self.text_of(&finding.path).await.ok().filter(|_| !is_shown) else {
            return String::new();
        };
        let lines = numbered(&text);
        let near = lines.iter().filter(|(line, _)| {
            finding.overlaps(line.saturating_sub(LINES_AROUND), line + LINES_AROUND)
        });
        format!("The file around the finding:\n{}", listing(near))
    }

    fn excerpt(&self, finding: &Finding, part: &Part) -> String {
        let file = self.scope.due.iter().find(|file| file.path == finding.path);
        let Some(file) = file.filter(|_| part.diff.len() > WHOLE_PART_BYTES) else {
            return part.diff.clone();
        };
        let rows: Vec<Row> = diff::rows(&file.hunks).collect();
        let distance = |at: &usize| match rows[*at] {
            Row::Line { old, new, .. } => if finding.removed { old } else { new }
                .map_or(usize::MAX, |line| line.abs_diff(finding.line)),
            Row::Hunk(_) => usize::MAX,
        };
        let start = (0..rows.len()).min_by_key(distance).unwrap_or(0).saturating_sub(ROWS_AROUND);
        let shown: String = rows.iter().skip(start).take(2 * ROWS_AROUND).map(Row::shown).collect();
        format!(
            "[This is only the part of the change around the finding.]\n{}\n{shown}",
            diff::heading(file)
        )
    }
}
