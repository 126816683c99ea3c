//! A review's findings, and what it left unread.

use hubhand_jobs::{Finding, Review, Severity};
use maud::{Markup, html};

use super::{badge, link, prose};

pub(super) fn review(review: &Review) -> Markup {
    let others = [
        ("Fixed in this run", &review.applied),
        ("Past the limit, with no second look", &review.over_limit),
        ("Thrown out by the second look", &review.refuted),
    ];
    html! {
        @for summary in &review.summaries { (prose(summary)) }
        @if review.findings.is_empty() { p { "No new findings." } } @else { (findings(&review.findings)) }
        ul.rows {
            @for (tone, state, past) in [("warn", "still open", &review.still_open), ("good", "fixed", &review.fixed)] {
                @for finding in past { li { (badge(tone, state)) div { (link(&finding.url, &finding.title)) " " code { (finding.path) } } } }
            }
            @for (tone, state, files) in [("warn", "unread", &review.unread), ("warn", "partly read", &review.partly_read), ("quiet", "skipped", &review.skipped)] {
                @for file in files { li { (badge(tone, state)) div { code { (file.path) } (prose(&file.reason)) } } }
            }
        }
        @for (title, list) in others {
            @if !list.is_empty() { details { summary { (title) " (" (list.len()) ")" } (findings(list)) } }
        }
        @if let Some(url) = &review.url { p { (link(url, "The review on GitHub")) } }
    }
}

fn findings(findings: &[Finding]) -> Markup {
    html! {
        ul.rows {
            @for finding in findings {
                li {
                    @match finding.severity {
                        Severity::Critical => (badge("bad", "critical")),
                        Severity::Warning => (badge("warn", "warning")),
                        Severity::Info => (badge("quiet", "info")),
                    }
                    div {
                        b { (finding.title) } " " code { (finding.path) ":" (finding.start_line) }
                        (prose(&finding.body))
                        pre.removed[finding.suggestion.is_some()] { (finding.code.trim_end()) }
                        @if let Some(suggestion) = &finding.suggestion { pre.added title="Suggestion" { (suggestion.trim_end()) } }
                        @if let Some(verdict) = &finding.second_look { (prose(&format!("Second look: {verdict}"))) }
                    }
                }
            }
        }
    }
}
