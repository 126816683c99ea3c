//! Links, images and bare addresses: those to unlisted hosts are replaced by the host's name.

use std::sync::LazyLock;

use regex::Regex;
use url::Url;

use super::{Sanitizer, Urls, names};
use crate::document::{Document, Kind, Link, Part};
use crate::edit::Edit;
use crate::log::one_line;
use crate::prose::Prose;
use crate::quote::{destination, escape};
use crate::words::shorten;

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?:(?i-u:https?|ftp)://|(?-u:\b)www\.)[^ \t\r\n<>`"]*[^ \t\r\n<>`"'.,:;!?*_~)\]]"#,
    )
    .expect("a valid pattern")
});

pub(super) fn edits(rules: &Sanitizer, document: &Document<'_>) -> Vec<Edit> {
    let source = document.source;
    let mut edits = Vec::new();
    for part in &document.parts {
        match &part.kind {
            Kind::Link(link) => edits.extend(in_link(rules, source, part, link)),
            Kind::CodeSpan(_) | Kind::CodeBlock(_) if rules.urls == Urls::AllowedOnly => {
                edits.extend(in_prose(rules, &Prose::plain(source, part.span.clone())));
            }
            _ => edits
                .extend(Prose::of(source, part).iter().flat_map(|prose| in_prose(rules, prose))),
        }
    }
    edits
}

fn in_link(rules: &Sanitizer, source: &str, part: &Part<'_>, link: &Link) -> Option<Edit> {
    let span = part.span.clone();
    let Some(label) = link.label.clone() else {
        let is_email = link.url.starts_with("mailto:") && !source[span.clone()].contains(':');
        // A bare address of an issue is a reference, and is judged with the others.
        return (!is_email && !is_on_allowed_host(rules, &link.url))
            .then(|| Edit::new(span, redacted(&link.url)));
    };
    if !is_allowed(rules, &link.url) {
        let text = &source[label];
        let space = if text.is_empty() { "" } else { " " };
        return Some(Edit::new(span, format!("{text}{space}{}", redacted(&link.url))));
    }
    (!link.title.is_empty() && !link.by_reference).then(|| {
        Edit::new(
            label.end..span.end,
            format!(" ({})]({})", escape(&one_line(&link.title)), destination(&link.url)),
        )
    })
}

/// Addresses in text that the parser did not make links of. GitHub's parser might.
pub(super) fn in_prose(rules: &Sanitizer, prose: &Prose) -> Vec<Edit> {
    if !prose.text.contains("://") && !prose.text.contains("www.") {
        return Vec::new();
    }
    (ADDRESS.find_iter(&prose.text))
        .filter_map(|found| {
            let scheme = if found.as_str().starts_with("www.") { "https://" } else { "" };
            let url = format!("{scheme}{}", found.as_str());
            (!is_on_allowed_host(rules, &url))
                .then(|| Edit::new(prose.span(found.range()), redacted(&url)))
        })
        .collect()
}

pub(super) fn is_allowed(rules: &Sanitizer, url: &str) -> bool {
    is_on_allowed_host(rules, url)
        && names::issue_at(url)
            .is_none_or(|(repository, _)| names::may_refer_to(rules, Some(&repository)))
}

fn is_on_allowed_host(rules: &Sanitizer, url: &str) -> bool {
    // Browsers, renderers and the `url` crate disagree about these.
    let before_query = url.split('?').next().unwrap_or_default();
    if url.starts_with(' ') || url.contains(char::is_control) || before_query.contains('\\') {
        return false;
    }
    let first_segment = url.split(['/', '?']).next().unwrap_or_default();
    if !url.starts_with("//") && !first_segment.contains(':') {
        // An entity could still spell a scheme or a second slash.
        return !first_segment.contains('&') && !url.starts_with("/&");
    }
    let Some(parsed) = absolute(url) else { return false };
    let host = parsed.host_str().unwrap_or_default();
    matches!(parsed.scheme(), "http" | "https")
        && parsed.username().is_empty()
        && parsed.password().is_none()
        && !host.contains('&')
        && rules.allowed_domains.iter().any(|domain| covers(domain, host))
}

pub(super) fn absolute(url: &str) -> Option<Url> {
    let scheme = if url.starts_with("//") { "https:" } else { "" };
    Url::parse(&format!("{scheme}{url}")).ok()
}

/// `domain` may be written as `example.com`, `*.example.com` or an address.
fn covers(domain: &str, host: &str) -> bool {
    let domain = domain.trim().to_ascii_lowercase();
    let domain = domain.rsplit("://").next().unwrap_or_default().trim_start_matches(['*', '.']);
    let domain = domain.split(['/', ':']).next().unwrap_or_default();
    !domain.is_empty()
        && host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

/// What stands in the place of `url`.
pub(super) fn redacted(url: &str) -> String {
    let mut host =
        absolute(url).and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default();
    host.retain(|character| character.is_ascii_alphanumeric() || ".-".contains(character));
    // With `www.` the name would be a link again.
    match host.rsplit("www.").next().unwrap_or_default() {
        "" => "(redacted)".to_owned(),
        host => format!("({}/redacted)", shorten(host, 48)),
    }
}
