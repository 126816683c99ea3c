//! Tokens and cost by turn, as columns that fit any width, with the same numbers in a table.

use hubhand_jobs::{Tokens, Turn, grouped};
use maud::{Markup, html};

use super::{dollars, share};

/// From the bottom of a column up, with each part's class.
const PARTS: [(&str, &str); 4] = [
    ("read", "Cache read"),
    ("written", "Cache write"),
    ("fresh", "Uncached input"),
    ("output", "Output"),
];

fn parts(tokens: Tokens) -> [u64; 4] {
    let fresh = tokens.input.saturating_sub(tokens.cache_read).saturating_sub(tokens.cache_write);
    [tokens.cache_read, tokens.cache_write, fresh, tokens.output]
}

pub(super) fn charts(turns: &[Turn]) -> Option<Markup> {
    let total = |turn: &Turn| turn.tokens.input.saturating_add(turn.tokens.output);
    let most_tokens = turns.iter().map(total).max()?;
    let most_cost = turns.iter().filter_map(|turn| turn.cost_usd).reduce(f64::max);
    let tokens = html! {
        @for (number, turn) in (1..).zip(turns) {
            div title={ "Turn " (number) ": " (grouped(total(turn))) " tokens" } {
                @for ((class, _), count) in PARTS.iter().zip(parts(turn.tokens)) {
                    i.(class) style={ "height:" (share(count as f64, most_tokens as f64)) } {}
                }
            }
        }
    };
    let costs = html! {
        @for (number, turn) in (1..).zip(turns) {
            div title={ "Turn " (number) ": " (dollars(turn.cost_usd)) } {
                i.cost style={ "height:" (share(turn.cost_usd.unwrap_or_default(), most_cost.unwrap_or_default())) } {}
            }
        }
    };
    let is_used = |part: usize| turns.iter().any(|turn| parts(turn.tokens)[part] > 0);
    let legend = html! { @for (part, (class, name)) in PARTS.iter().enumerate() { @if is_used(part) { span { i.(class) {} (name) } } } };
    Some(html! {
        div.pair {
            (figure(&format!("{} tokens", grouped(most_tokens)), &tokens, turns.len(), &legend))
            @if most_cost.is_some() {
                (figure(&dollars(most_cost), &costs, turns.len(), &html! { span { i.cost {} "Cost" } }))
            }
        }
        details { summary { "The numbers" } div.scrolls { (table(turns)) } }
    })
}

fn figure(top: &str, columns: &Markup, count: usize, legend: &Markup) -> Markup {
    html! {
        figure {
            div.axis { (top) }
            div.columns.dense[count > 40] role="img" aria-label={ "One column for each turn, the tallest at " (top) } { (columns) }
            @if count <= 16 {
                div.ticks { @for number in 1..=count { span { (number) } } }
            } @else {
                div.axis { span { "1" } span { (count) } }
            }
            figcaption { (legend) }
        }
    }
}

fn table(turns: &[Turn]) -> Markup {
    html! {
        table.numbers {
            tr { th { "Turn" } th { "Agent" } th { "Model" } @for (_, name) in PARTS { th { (name) } } th { "Cost" } }
            @for (number, turn) in (1..).zip(turns) {
                tr {
                    td { (number) } td { (turn.agent) } td { (turn.model) }
                    @for count in parts(turn.tokens) { td { (grouped(count)) } }
                    td { (dollars(turn.cost_usd)) }
                }
            }
        }
    }
}
