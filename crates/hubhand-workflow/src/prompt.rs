//! The body: text, expressions, conditionals and includes. It is parsed once, so a value is never expanded again.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use hubhand_text::{hidden_comments, near_miss};
use serde_json::{Map, Value};

use crate::diagnostic::{Place, Source};
use crate::expression::{self, MissingValue, Tree};
use crate::field::Reading;
use crate::files::{self, Files, joined};
use crate::imports::{self, MAX_FILES};
use crate::terms::{self, Scope};

/// The most text that a workflow's body, imports and includes may add up to.
const MAX_PROMPT_BYTES: usize = 2 << 20;
const MAX_NESTING: usize = 16;

/// A workflow's instructions.
#[derive(Debug, Clone, Default)]
pub struct Prompt {
    pieces: Vec<Piece>,
    /// What Actions must evaluate.
    pub(crate) expressions: BTreeSet<String>,
    /// All of the text, whichever way the conditions go.
    pub(crate) text: String,
}

#[derive(Debug, Clone)]
enum Piece {
    Text(String),
    Value(Tree),
    /// The first branch whose condition holds.
    Choice(Branches),
}

type Branches = Vec<(Tree, Vec<Piece>)>;

impl Prompt {
    /// The expressions whose values [`Self::render`] asks for, beside those that hubhand works out itself.
    pub fn expressions(&self) -> impl Iterator<Item = &str> {
        self.expressions.iter().map(String::as_str)
    }

    /// The text for the model. `folder` takes the place of gh-aw's temp folder in what the author wrote.
    pub fn render(
        &self,
        folder: &str,
        value_of: &dyn Fn(&str) -> Option<String>,
    ) -> Result<String, MissingValue> {
        Ok(render(&self.pieces, folder, value_of)?.trim().to_owned())
    }
}

fn render(
    pieces: &[Piece],
    folder: &str,
    value_of: &dyn Fn(&str) -> Option<String>,
) -> Result<String, MissingValue> {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => Ok(text.replace(crate::TEMP_FOLDER, folder)),
        Piece::Value(tree) => tree.value(value_of),
        Piece::Choice(branches) => {
            for (condition, pieces) in branches {
                if expression::is_truthy(&condition.value(value_of)?) {
                    return render(pieces, folder, value_of);
                }
            }
            Ok(String::new())
        }
    };
    pieces.iter().map(piece).collect()
}

pub(crate) struct Parser<'a> {
    files: &'a dyn Files,
    reading: &'a Reading<'a>,
    scope: &'a Scope,
    prompt: Prompt,
    /// The conditionals that are open, outermost first.
    open: Vec<(Place, Branches)>,
    chain: Vec<String>,
    includes: usize,
    /// Where the text first calls on the `gh` program.
    gh_call: Option<Place>,
}

impl<'a> Parser<'a> {
    pub fn new(files: &'a dyn Files, reading: &'a Reading<'a>, scope: &'a Scope) -> Self {
        Self {
            files,
            reading,
            scope,
            prompt: Prompt::default(),
            open: Vec::new(),
            chain: Vec::new(),
            includes: 0,
            gh_call: None,
        }
    }

    pub fn finish(self) -> Prompt {
        if let Some(place) = &self.gh_call {
            let message = "the prompt uses the `gh` program, which has no token in the sandbox; the agent is told to use its GitHub and output tools instead";
            self.reading.warn(place, message);
        }
        self.prompt
    }

    /// Adds a file's body as a paragraph of its own.
    pub fn add(&mut self, source: &Arc<Source>, body: Range<usize>, inputs: &Map<String, Value>) {
        if self.prompt.text.len() + body.len() > MAX_PROMPT_BYTES {
            let message = "with this file the prompt passes its limit of 2 MiB; shorten it";
            return self.reading.error(&Place::at_offset(source, body.start), message);
        }
        self.chain.push(source.path.clone());
        let depth = self.open.len();
        let text = &source.text[body.clone()];
        let comments = if text.contains("<!--") { hidden_comments(text) } else { Vec::new() };
        let mut start = body.start;
        for comment in comments
            .iter()
            .map(|comment| comment.span.clone())
            .chain(std::iter::once(text.len()..text.len()))
        {
            self.stretch(source, start..body.start + comment.start, inputs, depth);
            start = body.start + comment.end;
        }
        for (place, _) in self.open.split_off(depth) {
            self.reading.error(&place, "this `{{#if}}` is not closed; end it with `{{/if}}`");
        }
        self.chain.pop();
        self.push(Piece::Text("\n".to_owned()));
    }

    fn stretch(
        &mut self,
        source: &Arc<Source>,
        span: Range<usize>,
        inputs: &Map<String, Value>,
        depth: usize,
    ) {
        let text = &source.text[..span.end];
        let (mut done, mut from) = (span.start, span.start);
        while let Some(at) = text[from..].find("{{").map(|found| from + found) {
            let is_value = text[done..at].ends_with('$');
            let start = at - usize::from(is_value);
            let found = if is_value {
                expression::split(&text[start..]).map(|(_, inner, rest)| (inner, rest))
            } else {
                directive(&text[at..])
            };
            let Some((inner, rest)) = found else {
                if is_value {
                    return self.reading.error(
                        &Place::at_offset(source, start),
                        "this `${{` is not closed; end it with `}}`",
                    );
                }
                from = at + 1;
                continue;
            };
            self.text(source, done..start);
            let place = || Place::at_offset(source, start);
            let outcome = match imports::input(inputs, inner) {
                Some(value) if is_value => self.input(&imports::as_text(value), &place),
                _ if is_value => {
                    self.tree(inner, inputs, &place).map(|tree| self.push(Piece::Value(tree)))
                }
                _ => self.directive(inner, inputs, &place, depth),
            };
            if let Err(message) = outcome {
                self.reading.error(&place(), message);
            }
            (done, from) = (span.end - rest.len(), span.end - rest.len());
        }
        self.text(source, done..span.end);
    }

    /// What an importer passed was written by the workflow's author, so it may hold expressions of its own.
    fn input(&mut self, mut text: &str, place: &dyn Fn() -> Place) -> Result<(), String> {
        self.prompt.text += text;
        if self.prompt.text.len() > MAX_PROMPT_BYTES {
            return Err(
                "with this input the prompt passes its limit of 2 MiB; shorten it".to_owned()
            );
        }
        while let Some((before, inner, after)) = expression::split(text) {
            let value = Piece::Value(self.tree(inner, &Map::new(), place)?);
            self.push(Piece::Text(before.to_owned()));
            self.push(value);
            text = after;
        }
        self.push(Piece::Text(text.to_owned()));
        Ok(())
    }

    fn text(&mut self, source: &Arc<Source>, span: Range<usize>) {
        let text = &source.text[span.clone()];
        if self.gh_call.is_none() {
            self.gh_call = gh_call(text).map(|at| Place::at_offset(source, span.start + at));
        }
        let kept: String = text
            .split_inclusive('\n')
            .filter(|line| imports::import_line(line).is_none())
            .collect();
        self.prompt.text += &kept;
        self.push(Piece::Text(kept));
    }

    fn push(&mut self, piece: Piece) {
        let branch = self.open.last_mut().and_then(|(_, branches)| branches.last_mut());
        branch.map_or(&mut self.prompt.pieces, |(_, pieces)| pieces).push(piece);
    }

    fn directive(
        &mut self,
        inner: &str,
        inputs: &Map<String, Value>,
        place: &dyn Fn() -> Place,
        depth: usize,
    ) -> Result<(), String> {
        let (word, argument) = inner
            .split_once([' ', '\t', ':'])
            .map_or((inner, ""), |(word, rest)| (word, rest.trim()));
        let argument = if word == "#else" { argument.trim_start_matches("if ") } else { argument };
        // A condition that is refused still opens its branch, so that its `{{/if}}` is no second error.
        let condition = |parser: &mut Self| {
            let text =
                expression::fill(argument, &|inner| Some(inner.to_owned())).unwrap_or_default();
            parser.tree(&text, inputs, place).unwrap_or_else(|message| {
                parser.reading.error(&place(), message);
                Tree::Literal(String::new())
            })
        };
        match word {
            "#runtime-import" | "#runtime-import?" => {
                self.include(argument, word.ends_with('?'))
                    .map_err(|problem| format!("the include `{argument}` {problem}"))?;
            }
            "#import" | "#import?" => {}
            "#if" if self.open.len() >= MAX_NESTING => {
                return Err(format!("conditionals may be nested {MAX_NESTING} deep"));
            }
            "#if" => {
                let branch = (condition(self), Vec::new());
                self.open.push((place(), vec![branch]));
            }
            _ if self.open.len() <= depth => {
                return Err(format!("`{{{{{word}}}}}` has no `{{{{#if}}}}` before it"));
            }
            "/if" | "#endif" => {
                let branches = self.open.pop().map(|(_, branches)| branches).unwrap_or_default();
                self.push(Piece::Choice(branches));
            }
            _ => {
                let condition = if argument.is_empty() {
                    Tree::Literal("true".to_owned())
                } else {
                    condition(self)
                };
                if let Some((_, branches)) = self.open.last_mut() {
                    branches.push((condition, Vec::new()));
                }
            }
        }
        Ok(())
    }

    fn include(&mut self, spec: &str, optional: bool) -> Result<(), String> {
        if spec.contains("://") {
            return Err("is an address; copy the text into a file under .github/".to_owned());
        }
        let (name, heading) =
            spec.split_once('#').map_or((spec, None), |(name, heading)| (name, Some(heading)));
        let lines = name.rsplit_once(':').and_then(|(name, lines)| {
            let (first, last) = lines.split_once('-')?;
            Some((name, first.parse::<usize>().ok()?.checked_sub(1)?..last.parse().ok()?))
        });
        let name = lines.as_ref().map_or(name, |(name, _)| name);
        let paths =
            ["", ".github", ".github/workflows"].iter().filter_map(|folder| joined(folder, name));
        let paths: Vec<String> = paths
            .filter(|path| path.starts_with(".github/") || path.starts_with(".agents/"))
            .collect();
        let first = paths.first().ok_or("must be under .github/ or .agents/")?;
        let Some(source) = paths
            .iter()
            .find_map(|path| files::source(self.files, path).transpose())
            .transpose()?
        else {
            return if optional {
                Ok(())
            } else {
                Err(format!(
                    "does not exist; add {first}, or write `runtime-import?` if it is optional"
                ))
            };
        };
        if self.chain.contains(&source.path) {
            return Err(format!(
                "closes a cycle ({} -> {}); remove one of the includes",
                self.chain.join(" -> "),
                source.path
            ));
        }
        self.includes += 1;
        if self.includes > MAX_FILES {
            return Err(format!("is one too many: a workflow may have {MAX_FILES} includes"));
        }
        let offset =
            |line: usize| source.text.split_inclusive('\n').take(line).map(str::len).sum::<usize>();
        let body = match (lines, heading) {
            (Some((_, lines)), _) if offset(lines.start) >= offset(lines.end) => {
                return Err("names lines that the file does not have".to_owned());
            }
            (Some((_, lines)), _) => offset(lines.start)..offset(lines.end),
            (None, Some(heading)) => {
                files::section(&source.text, files::body_of(&source.text), heading)
                    .ok_or("names a heading that the file does not have")?
            }
            (None, None) => files::body_of(&source.text),
        };
        self.add(&source, body, &Map::new());
        Ok(())
    }

    /// Checks an expression. Actions evaluates it whole, unless it has a term that Actions does not know.
    fn tree(
        &mut self,
        text: &str,
        inputs: &Map<String, Value>,
        place: &dyn Fn() -> Place,
    ) -> Result<Tree, String> {
        let mut tree =
            Tree::parse(text).map_err(|problem| format!("the expression `{text}` {problem}"))?;
        let (mut whole, mut hoisted) = (!text.contains('"'), Vec::new());
        for leaf in tree.leaves() {
            let Tree::Term(term) = leaf.clone() else { continue };
            if let Some(value) = imports::input(inputs, &term) {
                *leaf = Tree::Literal(imports::as_text(value));
            } else if let Some(own) = terms::own(&term) {
                *leaf = Tree::Term(own.to_owned());
            } else if !terms::is_allowed(&term) || self.scope.is_secret(&term) {
                return Err(refusal(&term));
            } else if let Some(lack) = self.scope.lacks(&term) {
                self.reading.warn(&place(), format!("`{term}` is always empty, since {lack}"));
                *leaf = Tree::Literal(String::new());
            } else {
                hoisted.push(terms::renamed(&term));
                *leaf = Tree::Term(terms::renamed(&term));
                continue;
            }
            whole = false;
        }
        if whole && !hoisted.is_empty() {
            hoisted = vec![terms::renamed(&text.replace('\n', " "))];
            tree = Tree::Term(hoisted[0].clone());
        }
        self.prompt.expressions.extend(hoisted);
        Ok(tree)
    }
}

fn refusal(term: &str) -> String {
    let advice = if term.ends_with(".body") {
        format!("use `{}`, which is cleaned of hidden text", terms::EVENT_TEXT)
    } else if term.starts_with("secrets.") || term.starts_with("env.") || term == "github.token" {
        "the model never gets a secret".to_owned()
    } else {
        near_miss(term, terms::allowed()).map_or_else(
            || "pass it through `env:` or a step's output".to_owned(),
            |meant| format!("did you mean `{meant}`?"),
        )
    };
    format!("`{term}` is not allowed in a prompt; {advice}")
}

/// The inside of the directive that `text` starts with, and what follows it. Other templates' tags stay text.
fn directive(text: &str) -> Option<(&str, &str)> {
    const WORDS: [&str; 10] = [
        "#if",
        "#else",
        "#elseif",
        "#else-if",
        "#endif",
        "/if",
        "#runtime-import",
        "#runtime-import?",
        "#import",
        "#import?",
    ];
    let inner = text.strip_prefix("{{")?;
    let word =
        inner.split([' ', '\t', ':', '}', '\n']).next().filter(|word| WORDS.contains(word))?;
    let mut rest = &inner[word.len()..];
    loop {
        let end = rest.find("}}")?;
        match rest[..end].find("${{") {
            Some(start) => rest = expression::split(&rest[start..])?.2,
            None => {
                return Some((inner[..inner.len() - rest.len() + end].trim(), &rest[end + 2..]));
            }
        }
    }
}

fn gh_call(text: &str) -> Option<usize> {
    const COMMANDS: [&str; 11] = [
        "api", "aw", "issue", "label", "pr", "project", "release", "repo", "run", "search",
        "workflow",
    ];
    text.match_indices("gh ").map(|(at, _)| at).find(|&at| {
        let command =
            text[at + 3..].split(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
        !text[..at].ends_with(char::is_alphanumeric) && COMMANDS.contains(&command)
    })
}
