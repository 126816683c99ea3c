//! Checks a finding against the reviewed commit as it is proposed, so that the model can put it right.

use hubhand_git::Mode;
use hubhand_text::{clip, near_miss, one_line};
use hubhand_workspace::Operation;
use schemars::JsonSchema;
use serde::Deserialize;

use super::bench::Bench;
use super::diff;
use super::memory::{Earlier, Standing};
use super::result::{Finding, Severity};

const TITLE_CHARS: usize = 120;
const BODY_CHARS: usize = 2500;
const QUOTED_LINES: usize = 40;
const SUGGESTION_BYTES: usize = 16_000;
/// A model that finds a fault again may quote a line this far from the last time.
const SAME_FAULT_LINES: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Proposal {
    path: String,
    /// Where `original` starts, or near it
    line: usize,
    /// The whole lines at fault, or removed ones, copied exactly without the margin
    original: String,
    /// critical: a security hole, lost data, or ordinary use breaks. warning: a rarer case breaks. info: real but slight
    severity: Severity,
    /// The fault in one short line
    title: String,
    body: String,
    /// Code to replace all of `original`, only if that alone is the whole fix
    suggestion: Option<String>,
}

type Lines<'a> = [(usize, &'a str)];

impl Bench {
    /// The finding on its true lines, or else what to tell the model. `fixed` are earlier findings that are no more.
    pub(super) async fn check(
        &self,
        proposal: Proposal,
        fixed: &[usize],
    ) -> Result<Finding, Objection> {
        let path = proposal.path.trim_start_matches("./").trim_start_matches('/').to_owned();
        let (title, body) = (one_line(&proposal.title), without_suggestions(proposal.body.trim()));
        let original = proposal.original.replace("\r\n", "\n");
        let quote: Vec<&str> = original.trim_matches('\n').split('\n').collect();
        // Some models fill every optional field with an empty text, which must not delete code.
        let suggestion = proposal.suggestion.filter(|code| !code.trim().is_empty());
        let suggestion =
            suggestion.map(|code| code.replace("\r\n", "\n").trim_matches('\n').to_owned());
        let is_long = title.chars().count() > TITLE_CHARS
            || body.chars().count() > BODY_CHARS
            || quote.len() > QUOTED_LINES
            || suggestion.as_ref().is_some_and(|code| code.len() > SUGGESTION_BYTES);
        if title.is_empty() || body.is_empty() || original.trim().is_empty() {
            return Err("`title`, `body` and `original` must not be empty.".into());
        } else if is_long {
            return Err(format!(
                "Shorten it. The most is {TITLE_CHARS} characters of title, {BODY_CHARS} of body, {QUOTED_LINES} quoted lines and {SUGGESTION_BYTES} bytes of suggestion."
            )
            .into());
        } else if let Some(skipped) = self.scope.skipped.iter().find(|file| file.path == path) {
            return Err(Objection::Unwanted(format!(
                "That file is not reviewed: it is {}.",
                skipped.reason
            )));
        }

        let text = self.text_of(&path).await?;
        // In another encoding, the model saw other characters than the file holds.
        let suggestion = suggestion.filter(|code| code.is_ascii() || !text.contains('\u{fffd}'));
        let hunks = self.patch(&path).map_or("", |file| &file.hunks);
        let (new, old) = (numbered(&text), diff::old_lines(hunks));
        // The model is shown only the new file's numbers.
        let (near, near_old) = (proposal.line, diff::old_number(hunks, proposal.line));
        let (lines, removed) = match (locate(&new, &quote, near), locate(&old, &quote, near_old)) {
            // A removed line often has a twin somewhere else in the file.
            (Some(twin), Some(gone))
                if !is_near(twin, near) && is_near(gone, near_old) && is_removed(hunks, gone) =>
            {
                (gone, true)
            }
            (Some(lines), _) => (lines, false),
            (None, Some(lines)) => (lines, true),
            (None, None) => {
                let near = new.iter().filter(|(number, _)| number.abs_diff(proposal.line) <= 3);
                let due = self.scope.due.iter().find(|file| file.path == path);
                let shown = diff::old_lines(due.map_or("", |file| &file.hunks));
                let advice = match locate(&shown, &quote, proposal.line) {
                    Some(_) => {
                        "Those lines came and went within this pull request, so no comment can go on them. Quote the nearest line of the new file."
                    }
                    None => {
                        "`original` is not in that file. Quote unbroken lines of the new file, or of the old one, but no mix. Or drop the finding."
                    }
                };
                return Err(format!("{advice}\n{}", listing(near)).into());
            }
        };
        let (start_line, line) = (lines[0].0, lines[lines.len() - 1].0);
        let code = lines.iter().map(|line| line.1).collect::<Vec<_>>().join("\n");
        // One line for another, both without their indentation, leaves no doubt about what is meant.
        let indentation = &code[..code.len() - code.trim_start().len()];
        let is_bare = |text: &str| !text.contains('\n') && text == text.trim_start();
        let (quote, suggestion) = match suggestion {
            Some(bare) if is_bare(&bare) && quote == [code.trim_start()] => {
                (vec![code.as_str()], Some(format!("{indentation}{bare}")))
            }
            other => (quote, other),
        };
        match &suggestion {
            Some(_) if removed => {
                return Err("Those lines are removed, so nothing can replace them. Quote a line of the new file, or give no suggestion.".into());
            }
            Some(_)
                if !lines
                    .iter()
                    .map(|line| line.1.trim_end())
                    .eq(quote.iter().map(|line| line.trim_end())) =>
            {
                return Err(format!(
                    "A suggestion replaces whole lines, indentation included. Send it again to fit these:\n{}",
                    listing(lines.iter())
                )
                .into());
            }
            Some(suggestion) if *suggestion == code => {
                return Err("The suggestion changes nothing.".into());
            }
            _ => {}
        }
        let finding = Finding {
            in_diff: removed || diff::holds(hunks, start_line, line),
            path,
            start_line,
            line,
            removed,
            severity: proposal.severity,
            title,
            body,
            code,
            suggestion,
            second_look: None,
        };
        let standing =
            self.history.earlier.iter().enumerate().filter(|(index, _)| !fixed.contains(index));
        let mut standing = standing.filter(|(_, earlier)| self.path_now(earlier) == finding.path);
        match standing
            .find(|(_, earlier)| repeats(&finding, earlier, if removed { &old } else { &new }))
        {
            Some((index, _)) => Err(Objection::Repeats(index, Box::new(finding))),
            None => Ok(finding),
        }
    }

    /// A file's text at the reviewed commit. That of a deleted file is empty.
    pub(super) async fn text_of(&self, path: &str) -> Result<String, String> {
        if !self.run.settings.filesystem_permissions.permits(Operation::Read, path) {
            return Err("That file may not be read.".to_owned());
        }
        let bytes = match self.patch(path) {
            // Git would follow a link, perhaps to a file that may not be read.
            Some(file) if matches!(file.after, Some(Mode::File | Mode::Executable)) => self
                .store
                .read_files(&self.head, &[path])
                .await
                .ok()
                .and_then(|mut files| files.pop()?),
            Some(_) => Some(self.files.read(path).await.unwrap_or_default()),
            None => self.files.read(path).await,
        };
        bytes.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()).ok_or_else(|| {
            let meant = near_miss(path, self.scope.whole.iter().map(|file| &file.path));
            format!(
                "There is no such file.{}",
                meant.map(|path| format!(" Did you mean `{path}`?")).unwrap_or_default()
            )
        })
    }
}

/// Why a finding is not taken.
pub(super) enum Objection {
    /// The model can mend it.
    Mistake(String),
    /// It is not to be posted in any form, so it is not worth another turn.
    Unwanted(String),
    /// The earlier finding with this index covers it, for as long as that stands.
    Repeats(usize, Box<Finding>),
}

impl<Text: Into<String>> From<Text> for Objection {
    fn from(text: Text) -> Self {
        Self::Mistake(text.into())
    }
}

/// GitHub would offer such a block for committing, though nothing has checked it. It becomes plain code.
fn without_suggestions(body: &str) -> String {
    let plain = |line: &str| {
        let at = line.to_ascii_lowercase().find("suggestion")?;
        let fence = line[..at].trim_end();
        (fence.ends_with("```") || fence.ends_with("~~~")).then(|| fence.to_owned())
    };
    let lines = body.lines().map(|line| plain(line).unwrap_or_else(|| line.to_owned()));
    lines.collect::<Vec<_>>().join("\n")
}

pub(super) fn numbered(text: &str) -> Vec<(usize, &str)> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines()).collect()
}

pub(super) fn listing<'a>(lines: impl Iterator<Item = &'a (usize, &'a str)>) -> String {
    lines.map(|(number, code)| format!("{number}\t{}\n", clip(code, 400))).collect()
}

fn is_near(lines: &Lines, line: usize) -> bool {
    lines.iter().any(|(number, _)| number.abs_diff(line) <= 3)
}

fn is_removed(hunks: &str, lines: &Lines) -> bool {
    diff::rows(hunks)
        .any(|row| matches!(row, diff::Row::Line { old, new: None, .. } if old == Some(lines[0].0)))
}

/// The unbroken run of lines nearest to `near` that reads as `quote`, indentation aside. Part of one line will do.
fn locate<'l, 'a>(lines: &'l Lines<'a>, quote: &[&str], near: usize) -> Option<&'l Lines<'a>> {
    let nearest = |fits: fn(&str, &str) -> bool| {
        let unbroken = lines
            .windows(quote.len())
            .filter(|run| run[run.len() - 1].0 + 1 == run[0].0 + run.len());
        unbroken
            .filter(|run| {
                run.iter().zip(quote).all(|(line, quoted)| fits(line.1.trim(), quoted.trim()))
            })
            .min_by_key(|run| run[0].0.abs_diff(near))
    };
    nearest(|line, quoted| line == quoted).or_else(|| {
        nearest(|line, quoted| line.contains(quoted))
            .filter(|run| run.len() == 1 && is_near(run, near))
    })
}

/// Code that has a finding and has not changed gets another only for something worse, and none once it is declined.
fn repeats(finding: &Finding, earlier: &Earlier, lines: &Lines) -> bool {
    let place = earlier.place_in(lines);
    let is_within = |reach: usize| {
        move |(first, last): (usize, usize)| {
            finding.overlaps(first.saturating_sub(reach), last + reach)
        }
    };
    match earlier.standing {
        Standing::Fixed => false,
        // Far from code that still stands, the same title is the same mistake made again.
        _ if finding.is_titled(&earlier.note.title) => {
            place.is_none_or(is_within(SAME_FAULT_LINES))
        }
        Standing::Closed => place.is_some_and(is_within(0)),
        Standing::Open => {
            finding.severity <= earlier.note.severity && place.is_some_and(is_within(0))
        }
    }
}
