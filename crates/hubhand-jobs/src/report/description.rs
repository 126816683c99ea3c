//! The program's own parts of a pull request's description, each between two markers so that it can be renewed.

use hubhand_text::{BODY_LIMIT, hidden_comments, marker};

use super::{Report, paragraphs, proof, sections};
use crate::Record;

const NOTICE: &str = "hubhand-notice";
const RECORD: &str = "hubhand-record";

impl Report {
    /// What goes above the model's description: whatever a reviewer must know first.
    pub(crate) fn above_description(&self, record: &Record) -> String {
        let failure = record
            .error
            .as_ref()
            .map(|_| "> [!WARNING]\n> The run failed before this work was finished.".to_owned());
        self.region(NOTICE, [self.stop_notice(record).or(failure), proof::warning(record)])
    }

    /// What goes below it: the program's own account of the work.
    pub(crate) fn below_description(&self, record: &Record) -> String {
        let unfinished = sections::plan(record).filter(|_| record.stop_reason.is_some());
        let rule = Some("---".to_owned());
        self.region(
            RECORD,
            [
                rule,
                unfinished,
                proof::checks(record),
                sections::files(record),
                sections::commands(record),
                Some(self.footer(record)),
            ],
        )
    }

    /// `body` with both parts made anew. `None` if that changes nothing, as when a person has removed them.
    pub(crate) fn refreshed_description(&self, body: &str, record: &Record) -> Option<String> {
        let mut fresh = body.to_owned();
        for (name, text) in
            [(NOTICE, self.above_description(record)), (RECORD, self.below_description(record))]
        {
            let comments = hidden_comments(&fresh);
            let span = |edge| {
                comments
                    .iter()
                    .find(|comment| comment.value(name) == Some(edge))
                    .map(|comment| comment.span.clone())
            };
            if let Some((start, end)) =
                span("start").zip(span("end")).filter(|(start, end)| start.end <= end.start)
            {
                fresh.replace_range(start.start..end.end, &text);
            }
        }
        (fresh != body && fresh.encode_utf16().count() <= BODY_LIMIT).then_some(fresh)
    }

    fn region<const N: usize>(&self, name: &str, parts: [Option<String>; N]) -> String {
        let text =
            self.sanitizer.secrets.redact(&paragraphs(parts.into_iter().flatten())).into_owned();
        paragraphs([marker(name, "start"), text, marker(name, "end")])
    }
}
