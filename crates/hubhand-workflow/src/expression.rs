//! `${{ }}` expressions: finding them, naming the variables that carry their values, and the part of their
//! language that a prompt may use.

use sha2::{Digest, Sha256};

const OPEN: &str = "${{";
const MAX_TOKENS: usize = 200;

/// An expression whose value the compiled workflow does not pass on.
#[derive(Debug, thiserror::Error)]
#[error(
    "the lock file does not pass on `${{{{ {0} }}}}`; run `hubhand compile` and commit the result"
)]
pub struct MissingValue(pub(crate) String);

/// Splits off the first expression: the text before it, the expression without its braces, and the rest.
pub(crate) fn split(text: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = text.split_once(OPEN)?;
    let mut quoted = false;
    let (end, _) = rest.char_indices().find(|&(at, c)| {
        quoted ^= c == '\'';
        !quoted && rest[at..].starts_with("}}")
    })?;
    Some((before, rest[..end].trim(), &rest[end + 2..]))
}

pub(crate) fn all_in(text: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(split(text), |(_, _, rest)| split(rest)).map(|(_, found, _)| found)
}

/// `text` with each expression replaced by its value, in one pass.
pub(crate) fn fill(
    text: &str,
    value_of: &dyn Fn(&str) -> Option<String>,
) -> Result<String, MissingValue> {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, found, after)) = split(rest) {
        filled += before;
        filled += &value_of(found).ok_or_else(|| MissingValue(found.to_owned()))?;
        rest = after;
    }
    Ok(filled + rest)
}

pub(crate) fn wrapped(expression: &str) -> String {
    format!("{OPEN} {expression} }}}}")
}

/// An `if:` condition, which may be written with or without braces.
pub(crate) fn unwrapped(condition: &str) -> &str {
    match split(condition.trim()) {
        Some(("", inner, "")) => inner,
        _ => condition.trim(),
    }
}

/// The names that follow `context.` in `text`.
pub(crate) fn names_after<'t>(context: &str, text: &'t str) -> Vec<&'t str> {
    let prefix = format!("{context}.");
    let starts = text.match_indices(&prefix).filter(|(at, _)| !text[..*at].ends_with(is_in_path));
    starts
        .filter_map(|(at, _)| text[at + prefix.len()..].split(|c| !is_in_name(c)).next())
        .collect()
}

/// The secrets that the expressions in `text` name. Any other use of the context counts as `*`.
pub(crate) fn secrets_in(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    for found in all_in(text).map(str::to_ascii_uppercase) {
        names.extend(names_after("SECRETS", &found).into_iter().map(str::to_owned));
        names.extend(
            found.split(|c| !is_in_path(c)).any(|word| word == "SECRETS").then(|| "*".to_owned()),
        );
    }
    names
}

/// Whether the expressions in `text` give the job's token, by its name or with the whole of its context.
pub(crate) fn holds_job_token(text: &str) -> bool {
    let is_token =
        |word: &str| ["github", "github.token"].iter().any(|name| word.eq_ignore_ascii_case(name));
    // Every other stretch between quotes is a literal.
    let mut code = all_in(text).flat_map(|found| found.split('\'').step_by(2));
    code.any(|stretch| stretch.split(|c| !is_in_path(c)).any(is_token))
}

/// The environment variable in which a compiled workflow passes an expression's value.
pub fn variable(expression: &str) -> String {
    let words: Vec<&str> = expression.split_whitespace().collect();
    let kind = if secrets_in(&wrapped(expression)).is_empty() { "VALUE" } else { "SECRET" };
    format!("HUBHAND_{kind}_{}", digest(&words.join(" "), 5).to_uppercase())
}

pub(crate) fn digest(text: &str, bytes: usize) -> String {
    Sha256::digest(text)[..bytes].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Works an expression out where Actions has not. `None` if it calls a function or a term has no value.
pub fn evaluate(expression: &str, term: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    Tree::parse(expression).ok()?.value(term).ok()
}

pub(crate) fn is_truthy(value: &str) -> bool {
    !["", "false", "no", "0", "null", "undefined"]
        .iter()
        .any(|falsy| value.trim().eq_ignore_ascii_case(falsy))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

fn is_in_path(c: char) -> bool {
    is_in_name(c) || c == '.'
}

/// Terms and literals, joined by `!`, `==`, `!=`, `&&` and `||`.
#[derive(Debug, Clone)]
pub(crate) enum Tree {
    Literal(String),
    Term(String),
    Not(Box<Tree>),
    Binary(&'static str, Box<[Tree; 2]>),
}

type Tokens<'t> = std::iter::Peekable<std::vec::IntoIter<&'t str>>;

/// From the loosest binding to the tightest.
const OPERATORS: [&[&str]; 3] = [&["||"], &["&&"], &["==", "!="]];

impl Tree {
    /// The error completes a sentence that starts with the expression.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut tokens = tokens(text)?.into_iter().peekable();
        let tree = Self::binary(&mut tokens, 0)?;
        tokens.next().map_or(Ok(tree), |token| Err(format!("has an unexpected `{token}`")))
    }

    fn binary(tokens: &mut Tokens, level: usize) -> Result<Self, String> {
        let Some(operators) = OPERATORS.get(level) else { return Self::operand(tokens) };
        let mut tree = Self::binary(tokens, level + 1)?;
        while let Some(operator) =
            operators.iter().find(|operator| tokens.next_if_eq(*operator).is_some())
        {
            tree = Self::Binary(operator, Box::new([tree, Self::binary(tokens, level + 1)?]));
        }
        Ok(tree)
    }

    fn operand(tokens: &mut Tokens) -> Result<Self, String> {
        match tokens.next().ok_or("ends where a value should follow")? {
            "!" => Ok(Self::Not(Box::new(Self::operand(tokens)?))),
            "(" => {
                let inner = Self::binary(tokens, 0)?;
                tokens.next_if_eq(&")").map(|_| inner).ok_or_else(|| "lacks a `)`".to_owned())
            }
            "null" => Ok(Self::Literal(String::new())),
            word if word.starts_with(['\'', '"']) => {
                Ok(Self::Literal(word[1..word.len() - 1].replace("''", "'")))
            }
            word if matches!(word, "true" | "false") || word.parse::<f64>().is_ok() => {
                Ok(Self::Literal(word.to_owned()))
            }
            word if tokens.peek() == Some(&"(") => Err(format!(
                "calls `{word}`, and a prompt may call no function; work the value out in a step"
            )),
            word if word.starts_with(is_in_name) => Ok(Self::Term(word.to_owned())),
            other => Err(format!("has an unexpected `{other}`")),
        }
    }

    pub fn leaves(&mut self) -> Vec<&mut Self> {
        match self {
            Self::Not(inner) => inner.leaves(),
            Self::Binary(_, sides) => sides.iter_mut().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    pub fn value(&self, term: &dyn Fn(&str) -> Option<String>) -> Result<String, MissingValue> {
        // Values arrive as text, so these stand for the false, zero and null that Actions would have seen.
        let holds = |value: &str| !matches!(value, "" | "false" | "0");
        Ok(match self {
            Self::Literal(text) => text.clone(),
            Self::Term(name) => term(name).ok_or_else(|| MissingValue(name.clone()))?,
            Self::Not(inner) => (!holds(&inner.value(term)?)).to_string(),
            Self::Binary(operator, sides) => match (*operator, sides[0].value(term)?) {
                ("||", left) if holds(&left) => left,
                ("&&", left) if !holds(&left) => left,
                ("||" | "&&", _) => sides[1].value(term)?,
                (comparison, left) => (left.eq_ignore_ascii_case(&sides[1].value(term)?)
                    == (comparison == "=="))
                    .to_string(),
            },
        })
    }
}

fn tokens(text: &str) -> Result<Vec<&str>, String> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim());
    while let Some(first) = rest.chars().next() {
        let length = if matches!(first, '\'' | '"') {
            // A quote is escaped by doubling it, so the literal ends at the first odd one that stands alone.
            let mut open = false;
            let closing = rest.match_indices(first).find(|(at, _)| {
                open = !open;
                !open && !rest[at + 1..].starts_with(first)
            });
            closing.ok_or("has a quote that is not closed")?.0 + 1
        } else if is_in_name(first) {
            rest.find(|c| !is_in_path(c) && !matches!(c, '[' | ']')).unwrap_or(rest.len())
        } else if OPERATORS.iter().copied().flatten().any(|operator| rest.starts_with(operator)) {
            2
        } else {
            first.len_utf8()
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    if tokens.len() > MAX_TOKENS {
        Err("is too long; work the value out in a step".to_owned())
    } else {
        Ok(tokens)
    }
}
