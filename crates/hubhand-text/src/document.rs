//! The one reading of Markdown: a flat list of parts, each with its place in the source.

use std::collections::HashSet;
use std::ops::Range;

use comrak::nodes::{LineColumn, NodeCodeBlock, NodeLink, NodeLinkReferenceDefinition, NodeValue};
use comrak::{Arena, Node, Options};

use crate::html::{self, Markup, Tag};

pub(crate) struct Document<'s> {
    pub source: &'s str,
    /// Outer parts come before the parts inside them.
    pub parts: Vec<Part<'s>>,
    /// The fence that would close a code block left open at the end.
    pub open_fence: Option<String>,
}

pub(crate) struct Part<'s> {
    pub span: Range<usize>,
    pub kind: Kind<'s>,
    /// In a block quote or in a link's text, so not the author's own words to the reader.
    pub quoted: bool,
    /// The start of the raw HTML block that holds this part. Markdown syntax means nothing there.
    pub html_block: Option<usize>,
}

pub(crate) enum Kind<'s> {
    /// Prose, with the parser's reading of it unless it is in a raw HTML block.
    Text(Option<String>),
    CodeSpan(String),
    /// With the span of the words after a fence's language, which are never shown.
    CodeBlock(Range<usize>),
    Link(Link),
    Definition(Box<NodeLinkReferenceDefinition>),
    Markup(Markup<'s>),
    /// Source that gives no output: an unused definition or footnote, or cells beyond a table's last column.
    Unrendered,
}

pub(crate) struct Link {
    pub url: String,
    pub title: String,
    pub image: bool,
    pub by_reference: bool,
    /// The text between the brackets. An autolink has none.
    pub label: Option<Range<usize>>,
}

pub(crate) fn options() -> Options<'static> {
    let mut options = Options::default();
    options.extension.autolink = true;
    options.extension.footnotes = true;
    options.extension.strikethrough = true;
    options.extension.table = true;
    options.parse.leave_footnote_definitions = true;
    options.parse.leave_link_reference_definitions = true;
    options
}

impl<'s> Document<'s> {
    pub fn parse(source: &'s str) -> Self {
        let arena = Arena::new();
        let root = comrak::parse_document(&arena, source, &options());
        let mut reader = Reader {
            document: Document { source, parts: Vec::new(), open_fence: None },
            line_starts: line_starts(source),
            wanted_labels: root.descendants().filter_map(label_wanted_by).collect(),
        };
        // Nesting can be as deep as the text is long, so this must not recurse.
        let mut pending = vec![(root, false)];
        while let Some((node, quoted)) = pending.pop() {
            if let Some(quoted) = reader.visit(node, quoted) {
                pending.extend(node.reverse_children().map(|child| (child, quoted)));
            }
        }
        reader.document
    }

    pub fn tags(&self) -> impl Iterator<Item = (&Part<'s>, &Tag<'s>)> {
        self.parts.iter().filter_map(|part| match &part.kind {
            Kind::Markup(Markup::Tag(tag)) => Some((part, tag)),
            _ => None,
        })
    }

    /// Tags that need a partner and have none, in order.
    pub fn unpaired_tags(&self) -> Vec<(&Part<'s>, &Tag<'s>)> {
        const NEED_NO_PARTNER: [&str; 9] =
            ["br", "hr", "img", "li", "p", "td", "th", "tr", "source"];
        let mut open: Vec<(&Part, &Tag)> = Vec::new();
        let mut unpaired = Vec::new();
        for (part, tag) in self.tags().filter(|(_, tag)| !NEED_NO_PARTNER.contains(&tag.name)) {
            if !tag.closes {
                open.push((part, tag));
            } else if let Some(partner) = open.iter().rposition(|(_, other)| other.name == tag.name)
            {
                open.remove(partner);
            } else {
                unpaired.push((part, tag));
            }
        }
        unpaired.extend(open);
        unpaired.sort_by_key(|(part, _)| part.span.start);
        unpaired
    }

    /// What to append so that later text is not taken as code.
    pub fn fence_closer(&self) -> Option<String> {
        let line_break = if self.source.ends_with(['\n', '\r']) { "" } else { "\n" };
        self.open_fence.as_ref().map(|fence| format!("{line_break}{fence}"))
    }
}

struct Reader<'s> {
    document: Document<'s>,
    line_starts: Vec<usize>,
    /// Labels that are referred to and whose definition has not been met yet.
    wanted_labels: HashSet<String>,
}

impl<'s> Reader<'s> {
    /// Records `node`. If its children matter, returns whether they count as quoted.
    fn visit(&mut self, node: Node<'_>, quoted: bool) -> Option<bool> {
        let mut span = self.span(node);
        let mut children = None;
        let kind = match &node.data().value {
            NodeValue::BlockQuote => return Some(true),
            NodeValue::Text(text) => {
                // The parser places text that starts with an escape after its backslash.
                span.start -= usize::from(is_escaped(self.document.source, span.start));
                Kind::Text(Some(text.to_string()))
            }
            NodeValue::Code(code) => Kind::CodeSpan(code.literal.clone()),
            NodeValue::CodeBlock(block) => self.code_block(node, block, &span),
            value @ (NodeValue::Link(link) | NodeValue::Image(link)) => {
                let link = self.link(node, link, matches!(value, NodeValue::Image(_)));
                children = link.label.as_ref().map(|_| true);
                Kind::Link(link)
            }
            NodeValue::LinkReferenceDefinition(definition) => {
                match self.wanted_labels.remove(&definition.normalized_label) {
                    true => Kind::Definition(definition.clone()),
                    false => Kind::Unrendered,
                }
            }
            NodeValue::FootnoteDefinition(note)
                if !self.wanted_labels.remove(&footnote_label(&note.name)) =>
            {
                Kind::Unrendered
            }
            NodeValue::TableRow(_) => {
                let cells_end =
                    node.last_child().map_or(span.end, |cell| self.span(cell).end).min(span.end);
                if self.document.source[cells_end..span.end]
                    .trim_matches([' ', '\t', '|'])
                    .is_empty()
                {
                    return Some(quoted);
                }
                let kind = Kind::Unrendered;
                self.document.parts.push(Part {
                    span: cells_end..span.end,
                    kind,
                    quoted,
                    html_block: None,
                });
                return Some(quoted);
            }
            NodeValue::HtmlInline(_) => {
                self.html(span, quoted, None);
                return None;
            }
            NodeValue::HtmlBlock(block) => {
                let first_line = node.data().sourcepos.start.line;
                let last_line = first_line + line_starts(block.literal.trim_end()).len() - 1;
                self.html(
                    span.start..self.line_end(last_line).max(span.start),
                    quoted,
                    Some(span.start),
                );
                return None;
            }
            _ => return Some(quoted),
        };
        self.document.parts.push(Part { span, kind, quoted, html_block: None });
        children
    }

    fn code_block(
        &mut self,
        node: Node<'_>,
        block: &NodeCodeBlock,
        span: &Range<usize>,
    ) -> Kind<'s> {
        if !block.fenced {
            return Kind::CodeBlock(span.start..span.start);
        }
        // A fence inside a list or quote ends with its container.
        let at_top = node.parent().is_some_and(|parent| parent.parent().is_none());
        if at_top && !block.closed {
            self.document.open_fence =
                Some(char::from(block.fence_char).to_string().repeat(block.fence_length));
        }
        let end = self.line_end(node.data().sourcepos.start.line).max(span.start);
        let info = self.document.source[span.start..end]
            .trim_start()
            .trim_start_matches(['`', '~'])
            .trim_start();
        let after_language = info.trim_start_matches(|character: char| !character.is_whitespace());
        Kind::CodeBlock(end - after_language.len()..end)
    }

    fn link(&self, node: Node<'_>, link: &NodeLink, image: bool) -> Link {
        let (source, span) = (self.document.source, self.span(node));
        let label = source[span.clone()].starts_with(if image { "![" } else { "[" }).then(|| {
            let start = span.start + 1 + usize::from(image);
            let inside = node
                .last_child()
                .map_or(start, |child| self.span(child).end)
                .clamp(start, span.end);
            start..source[inside..span.end].find(']').map_or(inside, |at| inside + at)
        });
        Link {
            url: link.url.clone(),
            title: link.title.clone(),
            image,
            by_reference: link.reference.is_some(),
            label,
        }
    }

    fn html(&mut self, span: Range<usize>, quoted: bool, html_block: Option<usize>) {
        let source = self.document.source;
        let mut push = |span: Range<usize>, kind| {
            if !span.is_empty() {
                self.document.parts.push(Part { span, kind, quoted, html_block });
            }
        };
        let mut done = span.start;
        for (place, markup) in html::markup(source, span.clone()) {
            push(done..place.start, Kind::Text(None));
            done = place.end;
            push(place, Kind::Markup(markup));
        }
        push(done..span.end, Kind::Text(None));
    }

    fn span(&self, node: Node<'_>) -> Range<usize> {
        let (source, position) = (self.document.source, node.data().sourcepos);
        let offset = |at: LineColumn| {
            self.line_starts
                .get(at.line.saturating_sub(1))
                .map_or(source.len(), |start| start + at.column)
        };
        let start = source.floor_char_boundary(offset(position.start).saturating_sub(1));
        start..source.ceil_char_boundary(offset(position.end)).max(start)
    }

    /// Where line `number`, counted from 1, ends before its line break.
    fn line_end(&self, number: usize) -> usize {
        let source = self.document.source;
        let start = self.line_starts.get(number.saturating_sub(1)).copied().unwrap_or(source.len());
        source[start..].find(['\r', '\n']).map_or(source.len(), |at| start + at)
    }
}

/// Whether an unescaped backslash comes just before `at`.
pub(crate) fn is_escaped(source: &str, at: usize) -> bool {
    (at - source[..at].trim_end_matches('\\').len()) % 2 == 1
}

fn line_starts(text: &str) -> Vec<usize> {
    let bytes = text.as_bytes();
    let breaks =
        memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    std::iter::once(0).chain(breaks.map(|at| at + 1)).collect()
}

fn label_wanted_by(node: Node<'_>) -> Option<String> {
    match &node.data().value {
        NodeValue::Link(link) | NodeValue::Image(link) => link.reference.as_deref().map(normalized),
        NodeValue::FootnoteReference(note) => Some(footnote_label(&note.name)),
        _ => None,
    }
}

fn footnote_label(name: &str) -> String {
    format!("^{}", normalized(name))
}

fn normalized(label: &str) -> String {
    NodeLinkReferenceDefinition::new(label, "", "").normalized_label
}
