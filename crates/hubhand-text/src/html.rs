//! Raw HTML inside Markdown, split as loosely as a browser would split it.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"^<(/?)([A-Za-z][^ \t\r\n/<>]*)((?:"[^"]*"|'[^']*'|[^<>"'])*)>"#)
        .expect("a valid pattern")
});
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([^ \t\r\n/=]+)(?:[ \t\r\n]*=[ \t\r\n]*(?:"([^"]*)"|'([^']*)'|([^ \t\r\n]*)))?"#)
        .expect("a valid pattern")
});

pub(crate) enum Markup<'s> {
    Tag(Tag<'s>),
    Comment,
    /// A comment with no end, which hides everything after it.
    OpenComment,
    /// `<?…>`, `<!…>` or a broken tag: a browser shows none of it.
    Other,
}

pub(crate) struct Tag<'s> {
    pub name: &'s str,
    pub closes: bool,
    attributes: &'s str,
}

impl<'s> Tag<'s> {
    /// Each attribute's name and undecoded value.
    pub fn attributes(&self) -> Vec<(&'s str, &'s str)> {
        if self.attributes.is_empty() {
            return Vec::new();
        }
        let text = |group: Option<regex::Match<'s>>| group.map_or("", |group| group.as_str());
        (ATTRIBUTE.captures_iter(self.attributes))
            .map(|found| (text(found.get(1)), text(found.get(2).or(found.get(3)).or(found.get(4)))))
            .collect()
    }

    /// The tag on one line with only the attributes that `keep` accepts, or `None` if it is that already.
    pub fn restricted(&self, keep: &dyn Fn(&str, &str) -> bool) -> Option<String> {
        let mut plain = String::new();
        for (name, value) in self.attributes() {
            if !self.closes
                && keep(name, value)
                && !value.contains(['"', '<', '>', '`', '\r', '\n'])
            {
                plain += &if value.is_empty() {
                    format!(" {name}")
                } else {
                    format!(" {name}=\"{value}\"")
                };
            }
        }
        let slash = if self.closes { "/" } else { "" };
        (self.attributes.trim_end_matches([' ', '/']) != plain)
            .then(|| format!("<{slash}{}{plain}>", self.name))
    }
}

/// The markup in `source[span]`, in order. What lies between is text.
pub(crate) fn markup(source: &str, span: Range<usize>) -> Vec<(Range<usize>, Markup<'_>)> {
    let mut found = Vec::new();
    let mut at = span.start;
    while let Some(offset) = source[at..span.end].find('<') {
        at += offset;
        match first(&source[at..span.end]) {
            Some((length, markup)) => {
                found.push((at..at + length, markup));
                at += length;
            }
            None => at += 1,
        }
    }
    found
}

fn first(text: &str) -> Option<(usize, Markup<'_>)> {
    if text.starts_with("<!--") {
        // `<!-->` is a whole comment, so its end may overlap its start.
        let end = text.match_indices('>').map(|(at, _)| at).find(|&at| {
            let before = &text[2..at];
            before.ends_with("--") || (at >= 7 && before.ends_with("--!"))
        });
        return Some(end.map_or((text.len(), Markup::OpenComment), |at| (at + 1, Markup::Comment)));
    }
    if !text[1..].starts_with(|next: char| next.is_ascii_alphabetic() || "/!?".contains(next)) {
        return None;
    }
    Some(match TAG.captures(text).map(|found| found.extract()) {
        Some((whole, [slash, name, attributes])) => {
            (whole.len(), Markup::Tag(Tag { name, closes: !slash.is_empty(), attributes }))
        }
        None => (text.find('>').map_or(text.len(), |at| at + 1), Markup::Other),
    })
}
