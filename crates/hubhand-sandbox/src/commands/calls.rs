//! Finds every call of a program in a piece of shell.

use brush_parser::ast::{
    AndOr, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, CompoundList,
    ExtendedTestExpr, IoFileRedirectTarget, IoRedirect, RedirectList, SimpleCommand,
};
use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use brush_parser::{ParserOptions, parse_tokens, uncached_tokenize_str};

use super::wrappers::{Inner, inner_commands};

/// A word without its quotes, or `None` if it is not known until the command runs.
pub(super) type Argument = Option<String>;
/// A program and its arguments.
pub(super) type Call = Vec<Argument>;

type Walked<T = ()> = Result<T, String>;

/// The parser recurses, and backtracks at each level, so depth is measured before it starts.
const DEEPEST: usize = 12;
/// Brackets in quotes and here-documents count here too.
const DEEPEST_BRACKETS: usize = 40;
const TOO_DEEP: &str = "it is nested too deeply";

pub(super) fn in_script(script: &str) -> Walked<Vec<Call>> {
    // The parser panics on some lines, such as one with `99999999999>file`.
    std::panic::catch_unwind(|| {
        let mut walk = Walk::default();
        walk.script(script).map(|()| walk.calls)
    })
    .unwrap_or_else(|_| Err("the parser cannot read it".to_owned()))
}

fn check_depth<'a>(
    parts: impl Iterator<Item = &'a str>,
    openers: &[&str],
    closers: &[&str],
    deepest: usize,
) -> Walked {
    let mut depth = 0usize;
    for part in parts {
        depth = (depth + usize::from(openers.contains(&part)))
            .saturating_sub(closers.contains(&part).into());
        if depth > deepest {
            return Err(TOO_DEEP.to_owned());
        }
    }
    Ok(())
}

#[derive(Default)]
struct Walk {
    options: ParserOptions,
    calls: Vec<Call>,
    functions: Vec<String>,
    depth: usize,
}

impl Walk {
    fn nested(&mut self, walk: impl FnOnce(&mut Self) -> Walked) -> Walked {
        self.depth += 1;
        let walked = if self.depth > DEEPEST { Err(TOO_DEEP.to_owned()) } else { walk(self) };
        self.depth -= 1;
        walked
    }

    fn script(&mut self, script: &str) -> Walked {
        self.nested(|walk| {
            check_depth(script.split(""), &["(", "{"], &[")", "}"], DEEPEST_BRACKETS)?;
            // The tokenizer never returns if the text ends on the line of a here-document with an empty tag.
            let script = format!("{script}\n\n");
            let tokens = uncached_tokenize_str(&script, &walk.options.tokenizer_options())
                .map_err(|error| error.to_string())?;
            let words = tokens.iter().map(|token| token.to_str());
            check_depth(words.clone(), &["("], &[")"], DEEPEST)?;
            check_depth(words, &["{", "if", "do", "case"], &["}", "fi", "done", "esac"], DEEPEST)?;
            let program =
                parse_tokens(&tokens, &walk.options).map_err(|error| error.to_string())?;
            program.complete_commands.iter().try_for_each(|list| walk.list(list))
        })
    }

    fn list(&mut self, list: &CompoundList) -> Walked {
        for item in &list.0 {
            let later = item
                .0
                .additional
                .iter()
                .map(|(AndOr::And(pipeline) | AndOr::Or(pipeline))| pipeline);
            [&item.0.first]
                .into_iter()
                .chain(later)
                .flat_map(|pipeline| &pipeline.seq)
                .try_for_each(|command| self.command(command))?;
        }
        Ok(())
    }

    fn command(&mut self, command: &Command) -> Walked {
        let redirects: &Option<RedirectList> = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound).map(|()| redirects)?
            }
            Command::ExtendedTest(test, redirects) => self.test(&test.expr).map(|()| redirects)?,
            Command::Function(function) => {
                self.functions.push(function.fname.value.clone());
                self.compound(&function.body.0).map(|()| &function.body.1)?
            }
        };
        redirects.iter().flat_map(|list| &list.0).try_for_each(|redirect| self.redirect(redirect))
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Walked {
        match compound {
            CompoundCommand::Arithmetic(arithmetic) => self.text(&arithmetic.expr.value),
            CompoundCommand::ArithmeticForClause(clause) => {
                let parts = [&clause.initializer, &clause.condition, &clause.updater];
                parts.into_iter().flatten().try_for_each(|part| self.text(&part.value))?;
                self.list(&clause.body.list)
            }
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::Coprocess(coprocess) => self.command(&coprocess.body),
            CompoundCommand::ForClause(clause) => {
                clause
                    .values
                    .iter()
                    .flatten()
                    .try_for_each(|value| self.word(&value.value).map(drop))?;
                self.list(&clause.body.list)
            }
            CompoundCommand::CaseClause(clause) => {
                let patterns = clause.cases.iter().flat_map(|case| &case.patterns);
                patterns
                    .chain([&clause.value])
                    .try_for_each(|word| self.word(&word.value).map(drop))?;
                clause.cases.iter().flat_map(|case| &case.cmd).try_for_each(|list| self.list(list))
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                [&clause.condition, &clause.then]
                    .into_iter()
                    .chain(elses)
                    .try_for_each(|list| self.list(list))
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0).and_then(|()| self.list(&clause.1.list))
            }
        }
    }

    fn test(&mut self, test: &ExtendedTestExpr) -> Walked {
        match test {
            ExtendedTestExpr::And(left, right) | ExtendedTestExpr::Or(left, right) => {
                self.test(left).and_then(|()| self.test(right))
            }
            ExtendedTestExpr::Not(inner) | ExtendedTestExpr::Parenthesized(inner) => {
                self.test(inner)
            }
            ExtendedTestExpr::UnaryTest(_, word) => self.word(&word.value).map(drop),
            ExtendedTestExpr::BinaryTest(_, left, right) => {
                self.word(&left.value).and_then(|_| self.word(&right.value)).map(drop)
            }
        }
    }

    fn simple(&mut self, simple: &SimpleCommand) -> Walked {
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item)?;
        }
        let Some(name) = &simple.word_or_name else { return Ok(()) };
        let mut call = vec![self.word(&name.value)?];
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            call.extend(self.item(item)?);
        }
        // A function's body has been walked where it was defined.
        if self.functions.contains(&name.value) { Ok(()) } else { self.call(&call) }
    }

    fn call(&mut self, call: &[Argument]) -> Walked {
        if call.is_empty() {
            return Ok(());
        }
        self.calls.push(call.to_vec());
        inner_commands(call).into_iter().try_for_each(|inner| match inner {
            Inner::Call(call) => self.nested(|walk| walk.call(call)),
            Inner::Script(Some(script)) => self.script(&script),
            Inner::Script(None) => self.call(&[None]),
        })
    }

    /// The argument that the item adds to its call, if any.
    fn item(&mut self, item: &Item) -> Walked<Option<Argument>> {
        match item {
            Item::IoRedirect(redirect) => self.redirect(redirect).map(|()| None),
            Item::Word(word) => self.word(&word.value).map(Some),
            // Only the name matters, as that is how `env` tells it from a command.
            Item::AssignmentWord(assignment, word) => {
                Ok(Some(self.word(&word.value)?.or_else(|| Some(format!("{}=", assignment.name)))))
            }
            Item::ProcessSubstitution(_, subshell) => {
                self.list(&subshell.list).map(|()| Some(None))
            }
        }
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Walked {
        match redirect {
            IoRedirect::File(
                _,
                _,
                IoFileRedirectTarget::Filename(word) | IoFileRedirectTarget::Duplicate(word),
            )
            | IoRedirect::HereString(_, word)
            | IoRedirect::OutputAndError(word, _) => self.word(&word.value).map(drop),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                self.list(&subshell.list)
            }
            IoRedirect::HereDocument(_, document) if document.requires_expansion => {
                self.text(&document.doc.value)
            }
            IoRedirect::HereDocument(..) | IoRedirect::File(_, _, IoFileRedirectTarget::Fd(_)) => {
                Ok(())
            }
        }
    }

    fn word(&mut self, source: &str) -> Walked<Argument> {
        let pieces = word::parse(source, &self.options).map_err(|error| error.to_string())?;
        self.pieces(source, &pieces)
    }

    /// Text in which quotes mean nothing, and substitutions still run.
    fn text(&mut self, source: &str) -> Walked {
        if !source.contains("$(") && !source.contains('`') {
            return Ok(());
        }
        self.nested(|walk| {
            let pieces =
                word::parse_heredoc(source, &walk.options).map_err(|error| error.to_string())?;
            walk.pieces(source, &pieces).map(drop)
        })
    }

    fn pieces(&mut self, source: &str, pieces: &[WordPieceWithSource]) -> Walked<Argument> {
        let mut literal = Some(String::new());
        for piece in pieces {
            let part = match &piece.piece {
                WordPiece::Text(text) | WordPiece::SingleQuotedText(text) => Some(text.clone()),
                WordPiece::AnsiCQuotedText(text) => {
                    Some(text.clone()).filter(|text| !text.contains('\\'))
                }
                WordPiece::EscapeSequence(escape) => Some(escape.chars().skip(1).collect()),
                WordPiece::TildeExpansion(_) => Some("~".to_owned()),
                WordPiece::DoubleQuotedSequence(inner)
                | WordPiece::GettextDoubleQuotedSequence(inner) => self.pieces(source, inner)?,
                WordPiece::CommandSubstitution(script)
                | WordPiece::BackquotedCommandSubstitution(script) => {
                    self.script(script).map(|()| None)?
                }
                WordPiece::ArithmeticExpression(expression) => {
                    self.text(&expression.value).map(|()| None)?
                }
                // Past its `$`, as in `${name:-$(command)}`.
                WordPiece::ParameterExpansion(_) => self
                    .text(source.get(piece.start_index + 1..piece.end_index).unwrap_or_default())
                    .map(|()| None)?,
            };
            literal = literal.zip(part).map(|(literal, part)| literal + &part);
        }
        Ok(literal)
    }
}
