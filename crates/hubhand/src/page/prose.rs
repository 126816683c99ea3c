//! Markdown by a model or a stranger. It keeps its shape, but its HTML is text and its links show where they lead.

use comrak::nodes::{ListType, NodeValue};
use comrak::{Arena, Node, Options};
use hubhand_text::reveal;
use maud::{Markup, html};

/// Deeper nesting is flattened, so that no text can exhaust the stack.
const MOST_DEPTH: usize = 24;

pub(super) fn prose(markdown: &str) -> Markup {
    let mut options = Options::default();
    (options.extension.table, options.extension.strikethrough) = (true, true);
    let arena = Arena::new();
    html! { div.prose { (show(comrak::parse_document(&arena, markdown, &options), 0)) } }
}

fn show(node: Node<'_>, depth: usize) -> Markup {
    let inside = if depth < MOST_DEPTH {
        html! { @for child in node.children() { (show(child, depth + 1)) } }
    } else {
        html! { @for leaf in node.descendants().skip(1).filter(|leaf| leaf.first_child().is_none()) { (show(leaf, 0)) } }
    };
    match &node.data().value {
        // An entity can stand for an invisible character.
        NodeValue::Text(text) => html! { (reveal(text)) },
        NodeValue::HtmlInline(text) => html! { (text) },
        NodeValue::HtmlBlock(block) => html! { pre { (block.literal.trim_end()) } },
        NodeValue::CodeBlock(block) => html! { pre { (block.literal.trim_end()) } },
        NodeValue::Code(code) => html! { code { (code.literal) } },
        NodeValue::SoftBreak | NodeValue::LineBreak => html! { br; },
        NodeValue::Link(link) | NodeValue::Image(link) => {
            html! { (inside) @if inside.0 != html! { (link.url) }.0 { " (" (reveal(&link.url)) ")" } }
        }
        NodeValue::Paragraph => html! { p dir="auto" { (inside) } },
        NodeValue::Heading(_) => html! { h3 { (inside) } },
        NodeValue::BlockQuote => html! { blockquote { (inside) } },
        NodeValue::List(list) if list.list_type == ListType::Ordered => {
            html! { ol start=(list.start) { (inside) } }
        }
        NodeValue::List(_) => html! { ul { (inside) } },
        NodeValue::Item(_) => html! { li { (inside) } },
        NodeValue::Table(_) => html! { div.scrolls { table { (inside) } } },
        NodeValue::TableRow(_) => html! { tr { (inside) } },
        NodeValue::TableCell => html! { td { (inside) } },
        NodeValue::Emph(_) => html! { em { (inside) } },
        NodeValue::Strong(_) => html! { strong { (inside) } },
        NodeValue::Strikethrough(_) => html! { del { (inside) } },
        NodeValue::ThematicBreak(_) => html! { hr; },
        _ => inside,
    }
}
