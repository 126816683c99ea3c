//! Model turns and tool calls on one time axis.

use std::collections::HashMap;

use hubhand_agent::MAIN_AGENT;
use hubhand_jobs::{Activity, Record, grouped};
use maud::{Markup, html};

use super::{badge, duration, share};

struct Span<'a> {
    agent: &'a str,
    name: String,
    subject: String,
    start: u64,
    /// `None` for a call that never ended.
    end: Option<u64>,
    is_turn: bool,
    result: Option<&'a Activity>,
}

/// Milliseconds from the run's start to the last thing that it recorded.
pub(super) fn length(record: &Record) -> u64 {
    let times = record.activities.iter().map(|activity| activity.at_ms);
    times.chain(record.turns.iter().map(|turn| turn.at_ms)).max().unwrap_or_default()
}

fn spans(record: &Record) -> Vec<Span<'_>> {
    let mut calls: Vec<Span> = Vec::new();
    let mut open = HashMap::new();
    for activity in &record.activities {
        let agent = activity.namespace.first().map_or(MAIN_AGENT, String::as_str);
        if activity.kind == "tool_call" {
            open.insert((agent, &activity.id), calls.len());
            let subject = activity
                .subject
                .clone()
                .filter(|_| activity.name != "write_todos")
                .unwrap_or_default();
            let (name, start) = (activity.name.clone(), activity.at_ms);
            calls.push(Span {
                agent,
                name,
                subject,
                start,
                end: None,
                is_turn: false,
                result: None,
            });
        } else if let Some(index) = open.remove(&(agent, &activity.id)) {
            (calls[index].end, calls[index].result) = (Some(activity.at_ms), Some(activity));
        }
    }
    let turns = (1..).zip(&record.turns).map(|(number, turn)| Span {
        agent: &turn.agent,
        name: format!("Turn {number}"),
        subject: format!("{} in, {} out", grouped(turn.tokens.input), grouped(turn.tokens.output)),
        start: turn.at_ms.saturating_sub(turn.took_ms),
        end: Some(turn.at_ms),
        is_turn: true,
        result: None,
    });
    let mut spans: Vec<Span> = turns.chain(calls).collect();
    spans.sort_by_key(|span| (span.start, span.end.unwrap_or(u64::MAX)));
    spans
}

pub(super) fn timeline(record: &Record) -> Option<Markup> {
    let (spans, length) = (spans(record), length(record));
    (!spans.is_empty())
        .then(|| html! { ol.timeline { @for span in &spans { (row(span, length)) } } })
}

fn row(span: &Span, length: u64) -> Markup {
    let problem = span.result.and_then(|result| result.problem.as_deref());
    let took = span.end.unwrap_or(length).saturating_sub(span.start);
    let place = format!(
        "left:{};width:{}",
        share(span.start as f64, length as f64),
        share(took as f64, length as f64)
    );
    html! {
        li.turn[span.is_turn].problem[problem.is_some()] {
            div.what {
                @if span.agent != MAIN_AGENT { (badge("quiet", span.agent)) " " }
                b { (span.name) } " "
                @if let Some(problem) = problem { (badge("bad", problem)) " " }
                span title=(span.subject) { (span.subject) }
            }
            div.track aria-hidden="true" { i style=(place) {} }
            div.took { @if span.end.is_some() { (duration(took)) } @else { "unfinished" } }
            @if let Some(output) = span.result.and_then(|result| result.output.as_ref()) {
                details { summary { "Output" } pre { (output) } }
            }
        }
    }
}
