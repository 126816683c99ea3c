//! A run's record as one HTML page, with no script and nothing to fetch. Every text in it is escaped by `maud`.

mod chart;
mod diff;
mod prose;
mod results;
mod review;
mod timeline;

use hubhand_jobs::{Record, Status, StopReason, grouped};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde_json::Value;

use self::prose::prose;

const STYLE: &str = include_str!("style.css");
/// A second guard: were any markup to get through, it could neither run nor load anything.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";

/// The page of a record in its stored form. Characters that would hide or reorder text are spelt out.
pub(crate) fn render(mut json: Value) -> serde_json::Result<String> {
    reveal_strings(&mut json);
    let record = &serde_json::from_value::<Record>(json)?;
    let body = html! {
        @for run in [record].into_iter().chain(&record.follow_ups) { (article(run)) }
        footer { "hubhand " (env!("CARGO_PKG_VERSION")) }
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta name="referrer" content="no-referrer";
                link rel="icon" href="data:,";
                title { (PreEscaped(inert(&html! { "hubhand: " (title(record)) }.0))) }
                style { (PreEscaped(STYLE)) }
            }
            body { main { (PreEscaped(inert(&body.0))) } }
        }
    };
    Ok(page.0 + "\n")
}

/// The page may be printed in an Actions log, which would take these for commands.
fn inert(html: &str) -> String {
    html.replace("::", ":&#58;").replace("##[", "##&#91;")
}

fn reveal_strings(json: &mut Value) {
    match json {
        Value::String(text) => *text = hubhand_text::reveal(text),
        Value::Array(items) => items.iter_mut().for_each(reveal_strings),
        Value::Object(fields) => fields.values_mut().for_each(reveal_strings),
        _ => {}
    }
}

fn title(record: &Record) -> String {
    let request = record.instruction.as_deref().unwrap_or_default();
    match request.lines().find(|line| !line.trim().is_empty()) {
        Some(line) => hubhand_text::shorten(line.trim(), 120).into_owned(),
        None => "A run".to_owned(),
    }
}

fn article(record: &Record) -> Markup {
    let (tone, state) = match (record.status, record.stop_reason) {
        (_, Some(StopReason::Cancelled)) => ("bad", "Cancelled"),
        (Status::Failed, _) => ("bad", "Failed"),
        (Status::Refused, _) => ("bad", "Not authorized"),
        (Status::Skipped, _) => ("quiet", "Skipped"),
        (Status::Working, _) => ("warn", "Unfinished"),
        (Status::Success, Some(_)) => ("warn", "Partly done"),
        (Status::Success, None) if record.check_fails() => ("warn", "The check fails"),
        (Status::Success, None) => ("good", "Done"),
    };
    let title = title(record);
    let request = record.instruction.as_deref().filter(|request| request.trim() != title);
    html! {
        article {
            header {
                p.eyebrow { "hubhand run " (badge(tone, state)) }
                h1 { (title) }
                p.byline {
                    code { (record.model) }
                    @if let Some(level) = record.sandbox { span { "sandbox: " (level) } }
                    @if let Some(branch) = &record.branch { span { "branch " code { (branch) } } }
                    @if let Some(label) = &record.triage_label { span { "labelled " code { (label) } } }
                    @if let Some(url) = &record.pr_url { (link(url, "Open on GitHub")) }
                }
            }
            (figures(record))
            @if let Some(error) = &record.error { div.notice.bad { (prose(error)) } }
            @if let Some(detail) = &record.stop_detail { div.notice.warn { (prose(&format!("Stopped early: {detail}."))) } }
            @if let Some(reason) = &record.skip_reason { div.notice.quiet { (prose(&format!("Skipped: {reason}."))) } }
            @for note in &record.notes { div.notice.warn { (prose(note)) } }
            @if let Some(step) = &record.next_step { div.notice.quiet { (prose(step)) } }
            (section("Request", request.map(prose)))
            // A review's summary only repeats its findings as text.
            @match &record.review {
                Some(found) => (section("Review", Some(review::review(found)))),
                None => (section("Answer", results::answer(record))),
            }
            div.pair {
                (section("Checks", results::checks(record)))
                (section("Proposals", results::proposals(record)))
            }
            (section("Changes", diff::changes(record)))
            (section("Timeline", timeline::timeline(record)))
            (section("Tokens and cost by turn", chart::charts(&record.turns)))
            (section("Commands", results::commands(record)))
        }
    }
}

fn figures(record: &Record) -> Markup {
    let Some(tokens) = record.tokens else { return html! {} };
    let cached = (tokens.cache_read as f64 / tokens.input.max(1) as f64 * 100.0).round();
    let calls = record.activities.iter().filter(|activity| activity.kind == "tool_call").count();
    let figures = [
        ("Agent time", duration(timeline::length(record))),
        ("Turns", record.turns.len().to_string()),
        ("Tool calls", calls.to_string()),
        ("Tokens", grouped(tokens.input.saturating_add(tokens.output))),
        ("Input cached", format!("{cached}%")),
        ("Cost", dollars(record.cost_usd)),
    ];
    html! { dl.figures { @for (name, value) in figures { div { dt { (name) } dd { (value) } } } } }
}

fn section(title: &str, content: Option<Markup>) -> Markup {
    html! { @if let Some(content) = content { section { h2 { (title) } (content) } } }
}

fn badge(tone: &str, text: &str) -> Markup {
    html! { span.badge.(tone) { (text) } }
}

/// A link if the address is a web page's, else the address as text.
fn link(url: &str, label: &str) -> Markup {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    html! { @if is_web { a href=(url) title=(url) { (label) } } @else { code { (url) } } }
}

fn dollars(cost: Option<f64>) -> String {
    match cost {
        Some(cost) if cost >= 1.0 => format!("${cost:.2}"),
        Some(cost) => format!("${cost:.4}"),
        None => "unknown".to_owned(),
    }
}

fn duration(ms: u64) -> String {
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..60_000 => format!("{}.{} s", ms / 1000, ms % 1000 / 100),
        _ => format!("{} min {} s", ms / 60_000, ms % 60_000 / 1000),
    }
}

/// `part` as a CSS percentage of `whole`.
fn share(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { (part / whole * 100.0).clamp(0.0, 100.0) } else { 0.0 })
}
