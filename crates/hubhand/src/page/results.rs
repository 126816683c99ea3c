//! What a run came to: its answer and plan, its checks, its proposals and its commands.

use hubhand_agent::TodoStatus;
use hubhand_gate::Outcome;
use hubhand_jobs::{Checked, Record};
use maud::{Markup, html};

use super::{badge, link, prose};

pub(super) fn answer(record: &Record) -> Option<Markup> {
    let plan = html! {
        @for todo in &record.plan {
            @let (class, mark, state) = match todo.status {
                TodoStatus::Completed => ("done", "✓", "Done"),
                TodoStatus::InProgress => ("open", "◐", "Begun"),
                TodoStatus::Pending => ("open", "○", "Not begun"),
            };
            li.(class) { span.mark role="img" aria-label=(state) { (mark) } (prose(&todo.content)) }
        }
    };
    (record.summary.is_some() || !record.plan.is_empty()).then(|| {
        html! {
            @if let Some(summary) = &record.summary { (prose(summary)) }
            @if !record.plan.is_empty() { ul.plan aria-label="Plan" { (plan) } }
        }
    })
}

pub(super) fn checks(record: &Record) -> Option<Markup> {
    rows_of(html! {
        @for check in &record.checks {
            // On earlier files, a failure is what shows that the change mends something.
            @let (tone, files) = match (check.on, check.passed()) {
                (Checked::Change, passed) => (if passed { "good" } else { "bad" }, "on the change"),
                (Checked::Start, _) => ("quiet", "on the starting commit"),
                (Checked::TestsOnly, false) => ("quiet", "on the starting commit, with only the new tests"),
                (Checked::TestsOnly, true) => ("warn", "without the fix too, so the tests prove nothing new"),
            };
            @let verdict = if check.timed_out { "timed out" } else if check.passed() { "passes" } else { "fails" };
            li {
                (badge(tone, verdict))
                div { code.command { (check.command) } " " small { (files) " (exit\u{a0}" (check.exit_code) ")" } }
            }
        }
        @if let Some(why) = &record.unverified { li { (badge("warn", "not run")) (prose(why)) } }
    })
}

pub(super) fn proposals(record: &Record) -> Option<Markup> {
    let rows = html! {
        @for receipt in &record.receipts {
            @let tone = match receipt.outcome {
                Outcome::Applied => "good",
                Outcome::Skipped => "quiet",
                Outcome::Unknown => "warn",
                Outcome::Refused | Outcome::Failed => "bad",
            };
            li {
                (badge(tone, &receipt.outcome.to_string()))
                div {
                    code { (receipt.kind) } " "
                    @if let Some(url) = &receipt.url {
                        (link(url, &receipt.number.map_or("view".to_owned(), |number| format!("#{number}"))))
                    }
                    @for text in receipt.reason.iter().chain(&receipt.notes) { (prose(text)) }
                    @if let Some(preview) = &receipt.preview { details { summary { "Preview" } (prose(preview)) } }
                }
            }
        }
        @for file in &record.left_out {
            li { (badge("warn", "left out")) div { code { (file.path) } (prose(&file.reason)) } }
        }
    };
    rows_of(rows)
}

pub(super) fn commands(record: &Record) -> Option<Markup> {
    rows_of(html! {
        @for call in &record.tool_calls {
            li {
                @match call.exit_code {
                    Some(code) => (badge(if code == 0 { "good" } else { "bad" }, &format!("exit {code}"))),
                    None => (badge("warn", if call.blocked { "blocked" } else { "unfinished" })),
                }
                div {
                    code.command { (call.args.command) }
                    @if call.before_last_edit && !call.blocked { " " small { "before the last edit" } }
                    @if let Some(reason) = &call.reason { (prose(reason)) }
                }
            }
        }
    })
}

fn rows_of(rows: Markup) -> Option<Markup> {
    (!rows.0.is_empty()).then(|| html! { ul.rows { (rows) } })
}
