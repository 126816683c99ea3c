//! The secret filter: values that this run holds, in the encodings a command can give them, and
//! the shapes of well-known tokens.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock, PoisonError, RwLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind, Input, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex::bytes::Regex;

use crate::edit::{self, Edit};

/// What stands in the place of a secret.
pub const REDACTED: &str = "[REDACTED]";

/// Shorter values are placeholders such as `none`, and would match ordinary words.
const SHORTEST_SECRET: usize = 8;

/// Two anchors of this length fit in the narrowest line that encoders wrap to.
const ANCHOR: usize = 16;

#[rustfmt::skip]
const VENDOR_PREFIXES: &[&str] = &[
    "github_pat_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-",
    "sk-svcacct-", "sk-or-v1-", "sk-", "sk_live_", "AIza", "AKIA", "ASIA", "xoxb-", "xoxp-", "xai-", "gsk_", "npm_",
    "hf_",
];

const SHAPES: &[(&str, &str)] = &[
    ("a GitHub token", r"\b(?:gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{30,})"),
    ("an AWS access key", r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    ("a Slack token", r"\bxox[a-z]-[A-Za-z0-9-]{10,}"),
    ("a Stripe key", r"\b[sr]k_live_[A-Za-z0-9]{16,}"),
    ("a Google key", r"\b(?:AIza[\w-]{35}|ya29\.[\w-]{30,})"),
    ("an Anthropic key", r"\bsk-ant-[\w-]{20,}"),
    ("an OpenAI key", r"\bsk-(?:(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    ("an npm token", r"\bnpm_[A-Za-z0-9]{36,}"),
    ("an Azure storage key", r"\bAccountKey=[A-Za-z0-9+/]{40,}=*"),
    (
        "a private key",
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?:[\w\s+/=:,\\]|-\w)*-----END [A-Z ]*-----|(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})*)",
    ),
];

static ANY_SHAPE: LazyLock<Regex> = LazyLock::new(|| {
    let groups: Vec<String> = SHAPES.iter().map(|(_, pattern)| format!("({pattern})")).collect();
    Regex::new(&format!("(?-u){}", groups.join("|"))).expect("the shapes are valid patterns")
});

/// What [`Secrets::scan`] found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leak {
    /// A value given to [`Secrets::add`], perhaps encoded.
    Known,
    /// Something that only looks like a credential, described as in "a GitHub token".
    Shape(&'static str),
}

/// Finds and removes secrets. Clones share their values, also those added later.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<Known>>);

#[derive(Default)]
struct Known {
    forms: Vec<String>,
    index: OnceLock<Index>,
    listener: Option<Listener>,
}

type Listener = Box<dyn Fn(&str) + Send + Sync>;

/// Each form is found by either of its first two pieces, so a line break in one cannot hide it.
struct Index {
    searcher: AhoCorasick,
    /// For each of the searcher's patterns: the form, and the piece's place in it.
    anchors: Vec<(usize, Range<usize>)>,
}

impl fmt::Debug for Secrets {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secrets")
    }
}

impl Secrets {
    /// A filter that knows no values yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a value to keep secret. One under eight bytes is ignored.
    pub fn add(&self, value: &str) {
        let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let count = known.forms.len();
        for form in forms(value.trim()) {
            if form.len() >= SHORTEST_SECRET && !known.forms.contains(&form) {
                known.forms.push(form);
            }
        }
        if known.forms.len() > count {
            known.index.take();
            known.listener.iter().for_each(|listener| listener(value.trim()));
        }
    }

    /// Tells `listener` of each new value from now on. It must not use this filter.
    pub fn on_add(&self, listener: impl Fn(&str) + Send + Sync + 'static) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).listener = Some(Box::new(listener));
    }

    /// Removes known values and anything shaped like a token: for text that leaves the run.
    pub fn redact<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut spans = self.known_spans(text.as_bytes());
        spans.extend(ANY_SHAPE.find_iter(text.as_bytes()).map(|found| found.range()));
        blank_out(text, spans)
    }

    /// Removes known values only: for the model, which must be able to edit a fixture that holds a fake key.
    pub fn redact_known<'t>(&self, text: &'t str) -> Cow<'t, str> {
        blank_out(text, self.known_spans(text.as_bytes()))
    }

    /// The worst thing in `bytes`: a known value comes before a shape.
    pub fn scan(&self, bytes: &[u8]) -> Option<Leak> {
        if !self.known_spans(bytes).is_empty() {
            return Some(Leak::Known);
        }
        let groups = ANY_SHAPE.captures(bytes)?;
        SHAPES
            .iter()
            .zip(groups.iter().skip(1))
            .find_map(|((name, _), group)| group.map(|_| Leak::Shape(name)))
    }

    fn known_spans(&self, bytes: &[u8]) -> Vec<Range<usize>> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let mut spans = Vec::new();
        if known.forms.is_empty() {
            return spans;
        }
        let index = known.index.get_or_init(|| Index::new(&known.forms));
        let mut from = 0;
        while let Some(found) = index.searcher.find(Input::new(bytes).range(from..)) {
            let at = found.start();
            // Forms can share a piece, and the searcher names only one of them.
            for (form, piece) in &index.anchors {
                let form = known.forms[*form].as_bytes();
                if bytes[at..].starts_with(&form[piece.clone()])
                    && let Some(before) =
                        follow(form[..piece.start].iter().rev(), bytes[..at].iter().rev())
                    && let Some(after) = follow(form[piece.start..].iter(), bytes[at..].iter())
                {
                    spans.push(at - before..at + after);
                }
            }
            from = at + 1;
        }
        spans
    }
}

impl Index {
    fn new(forms: &[String]) -> Self {
        let anchors: Vec<_> = (forms.iter().enumerate())
            .flat_map(|(number, form)| {
                let length = ANCHOR.min(form.len() / 2);
                [(number, 0..length), (number, length..2 * length)]
            })
            .collect();
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostFirst)
            .kind(Some(AhoCorasickKind::ContiguousNFA))
            .build(anchors.iter().map(|(form, piece)| &forms[*form].as_bytes()[piece.clone()]))
            .expect("a few short patterns are within the searcher's limits");
        Self { searcher, anchors }
    }
}

/// How many bytes of `text` spell `form`, across line breaks and what starts a line of a diff or a quote.
fn follow<'a>(
    form: impl Iterator<Item = &'a u8>,
    mut text: impl Iterator<Item = &'a u8>,
) -> Option<usize> {
    let mut length = 0;
    for wanted in form {
        loop {
            let byte = text.next()?;
            length += 1;
            if byte == wanted {
                break;
            }
            if !byte.is_ascii_whitespace() && !b"+->".contains(byte) {
                return None;
            }
        }
    }
    Some(length)
}

fn forms(value: &str) -> Vec<String> {
    if value.len() < SHORTEST_SECRET {
        return Vec::new();
    }
    let body = (VENDOR_PREFIXES.iter())
        .find_map(|prefix| value.strip_prefix(prefix))
        .filter(|body| body.len() >= SHORTEST_SECRET)
        .unwrap_or(value);
    let hex: String = body.bytes().map(|byte| format!("{byte:02x}")).collect();
    let query: String = url::form_urlencoded::byte_serialize(body.as_bytes()).collect();
    let json = serde_json::Value::from(body).to_string();
    let mut forms = vec![value.to_owned(), body.to_owned(), json[1..json.len() - 1].to_owned()];
    forms.extend([hex.to_uppercase(), hex, query.replace('+', "%20"), query]);
    for shift in 0..3 {
        // The first and last characters also depend on the neighbouring bytes, so they are left off.
        let encoded = STANDARD_NO_PAD.encode([&[0; 2][..shift], body.as_bytes()].concat());
        let certain = &encoded[(shift * 8).div_ceil(6)..(shift + body.len()) * 8 / 6];
        forms.extend([certain.to_owned(), certain.replace('+', "-").replace('/', "_")]);
    }
    let is_key_line = |line: &&str| {
        line.len() >= 16
            && line.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
    };
    forms.extend(
        value.replace("\\n", "\n").lines().map(str::trim).filter(is_key_line).map(str::to_owned),
    );
    forms
}

fn blank_out(text: &str, spans: Vec<Range<usize>>) -> Cow<'_, str> {
    if spans.is_empty() {
        return text.into();
    }
    edit::apply(
        text,
        edit::merged(spans).into_iter().map(|span| Edit::new(span, REDACTED)).collect(),
    )
    .into()
}
