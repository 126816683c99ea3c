//! How a run reads on GitHub. The sticky comment, the job summary and a pull request's body share these parts.

mod description;
mod proof;
mod sections;

use hubhand_text::{BODY_LIMIT, Sanitizer, Secrets, code_span, fit};

use crate::record::{Delivery, Record, Status, StopReason};
pub(crate) use sections::{counted, details, line, list};
pub use sections::{grouped, usage_line};

/// A job summary may hold 1 MiB, and a UTF-16 unit takes up to three bytes.
const SUMMARY_LIMIT: usize = 300_000;

/// Renders records as Markdown that is safe to post.
#[derive(Clone)]
pub struct Report {
    pub(crate) sanitizer: Sanitizer,
    pub(crate) run_url: Option<String>,
    pub(crate) trigger_phrase: String,
}

impl Report {
    /// A renderer for a run that failed before it knew where it was.
    pub fn plain(secrets: Secrets) -> Self {
        Self {
            sanitizer: Sanitizer { secrets, ..Sanitizer::default() },
            run_url: None,
            trigger_phrase: String::new(),
        }
    }

    /// The job summary, which holds the whole answer even where a comment cannot.
    pub fn summary(&self, record: &Record) -> String {
        let runs = [record].into_iter().chain(&record.follow_ups);
        let one = |record: &Record| {
            let request = record
                .instruction
                .as_deref()
                .map(|text| format!("**Request:** {}", sections::line(text, 300)));
            let limit = SUMMARY_LIMIT / (record.follow_ups.len() + 1);
            self.page(record, request.as_slice(), "", limit, "The rest is in the audit record.")
        };
        runs.map(one).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// The sticky comment, with `extra` sections and then `markers`.
    pub(crate) fn comment(&self, record: &Record, extra: &[String], markers: &str) -> String {
        self.page(
            record,
            extra,
            markers,
            BODY_LIMIT,
            "*Cut here. The whole text is in the run's summary.*",
        )
    }

    fn page(
        &self,
        record: &Record,
        extra: &[String],
        markers: &str,
        limit: usize,
        notice: &str,
    ) -> String {
        let error =
            record.error.as_deref().map(|error| self.clean(hubhand_text::clip(error, 4000)));
        let summary = record.summary.as_deref().map(|summary| self.clean(summary));
        let body = [
            Some(format!("### 🤖 hubhand\n\n{}", headline(record))),
            record.next_step.clone(),
            error,
            self.stop_notice(record),
            proof::warning(record),
            summary,
        ];
        let tail = [
            sections::plan(record),
            proof::checks(record),
            self.notes(record),
            sections::files(record),
            sections::commands(record),
        ];
        let tail =
            tail.into_iter().flatten().chain(extra.iter().cloned()).chain([self.footer(record)]);
        let tail = self.sanitizer.secrets.redact(&paragraphs(tail)).into_owned();
        fit(
            &self.sanitizer.secrets.redact(&paragraphs(body.into_iter().flatten())),
            format!("{tail}\n\n{markers}").trim_end(),
            limit,
            notice,
        )
        .text
    }

    pub(crate) fn clean(&self, text: &str) -> String {
        self.sanitizer.clean(text)
    }

    fn stop_notice(&self, record: &Record) -> Option<String> {
        let detail = self.sanitizer.title(record.stop_detail.as_deref()?);
        let word = record.resume_with.as_deref().unwrap_or("continue");
        let resume = code_span(&format!("{} {word}", self.trigger_phrase));
        Some(format!("> [!WARNING]\n> Stopped early: {detail}. Comment {resume} to carry on."))
    }

    fn notes(&self, record: &Record) -> Option<String> {
        let note = |note: &String| {
            format!("⚠️ {}", self.clean(&hubhand_text::shorten(&hubhand_text::one_line(note), 600)))
        };
        (!record.notes.is_empty()).then(|| list(record.notes.iter().map(note), 12))
    }

    fn footer(&self, record: &Record) -> String {
        let sandbox = record.sandbox.map(|level| format!("sandbox: {level}"));
        let run = self.run_url.as_ref().map(|url| format!("[run]({url})"));
        let model = Some(code_span(&record.model));
        format!(
            "<sub>{}</sub>",
            [model, usage_line(record), sandbox, run]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join(" · ")
        )
    }
}

fn headline(record: &Record) -> String {
    let state = match (record.status, record.stop_reason) {
        (Status::Working, _) => {
            return format!("⏳ **Working.**{}", sections::activity(record).unwrap_or_default());
        }
        (Status::Skipped, _) if record.triage_label.is_some() => {
            return format!(
                "🧭 **Triaged** as {}.",
                code_span(record.triage_label.as_deref().unwrap_or_default())
            );
        }
        (Status::Skipped, _) => {
            return format!(
                "⏭️ **Skipped:** {}.",
                sections::line(record.skip_reason.as_deref().unwrap_or_default(), 600)
            );
        }
        (Status::Refused, _) => "⛔ **Not authorized.**",
        (_, Some(StopReason::Cancelled)) => "🛑 **Cancelled.**",
        (Status::Failed, _) => "❌ **Failed.**",
        (Status::Success, Some(_)) => "⏸️ **Partly done.**",
        (Status::Success, None) if record.check_fails() => "⚠️ **Not passing yet.**",
        (Status::Success, None) if record.asks_back() => "❓ **A question for you.**",
        (Status::Success, None) => "✅ **Done.**",
    };
    let branch = code_span(record.branch.as_deref().unwrap_or_default());
    let url = record.pr_url.as_deref().unwrap_or_default();
    match record.delivery {
        Some(Delivery::PullRequest) if record.approval_pending == Some(true) => {
            format!("{state} [A draft pull request]({url}) waits for your review.")
        }
        Some(Delivery::PullRequest) => format!("{state} [The pull request]({url}) is ready."),
        Some(Delivery::Pushed) => format!("{state} Pushed to {branch}."),
        Some(Delivery::Branch) => {
            format!("{state} The change waits for your approval on {branch}: [compare it]({url}).")
        }
        None => state.to_owned(),
    }
}

/// Paths as code, for use in a sentence.
pub(crate) fn names<'a>(paths: impl IntoIterator<Item = &'a String>) -> String {
    paths.into_iter().map(|path| code_span(path)).collect::<Vec<_>>().join(", ")
}

pub(crate) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
