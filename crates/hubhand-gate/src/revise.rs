//! Changes a body that people also write in, keeping what they wrote and the markers that end it.

use hubhand_github::Repo;
use hubhand_text::{BODY_LIMIT, fit, hidden_comments, marker};

use crate::compose::{EXPIRY_MARKER, Post, paragraphs};
use crate::context::{Context, Stop, require};
use crate::declare::choice;

const EDIT_MARKER: &str = "hubhand-edit";

choice!(
    pub(crate) enum Operation {
        Append = "append",
        Prepend = "prepend",
        Replace = "replace",
        ReplaceIsland = "replace-island",
    }
);

/// The text, and the marker lines that end it.
fn split(body: &str) -> (&str, &str) {
    let mut start = body.len();
    for comment in hidden_comments(body).iter().rev() {
        let is_state = ["gh-aw-", "hubhand"].iter().any(|stem| comment.text.starts_with(stem))
            && !["gh-aw-island", EDIT_MARKER].iter().any(|stem| comment.text.starts_with(stem));
        if !is_state || !body[comment.span.end..start].trim().is_empty() {
            break;
        }
        start = comment.span.start;
    }
    body.split_at(start)
}

impl Context<'_> {
    /// `body` with the model's `text` worked in. It is unchanged if an earlier attempt has done that.
    pub fn revise(
        &mut self,
        repo: &Repo,
        body: &str,
        text: &str,
        operation: Operation,
        footer: Option<bool>,
    ) -> Result<String, Stop> {
        let edit = marker(EDIT_MARKER, &self.key);
        if body.contains(&edit) {
            return Ok(body.into());
        }
        let piece = self
            .compose(repo, Post { text, footer, last: &edit, is_piece: true, ..Post::default() });
        let (old, markers) = split(body);
        let comments = hidden_comments(old);
        let joined =
            |first: &str, second: &str| match first.trim().is_empty() || second.trim().is_empty() {
                true => paragraphs([first, second]),
                // `fit` closes a code fence that the first part leaves open.
                false => fit(first, &format!("---\n\n{second}"), usize::MAX, "").text,
            };
        let new = match operation {
            Operation::Append => joined(old, &piece),
            Operation::Prepend => joined(&piece, old),
            Operation::Replace => {
                let expiry = comments.iter().find(|comment| comment.value(EXPIRY_MARKER).is_some());
                let line = expiry.and_then(|expiry| {
                    old.lines().find(|line| line.contains(&old[expiry.span.clone()]))
                });
                paragraphs([&piece, line.unwrap_or_default()])
            }
            Operation::ReplaceIsland => {
                let id = self.gate.run.workflow_id.as_str();
                let find =
                    |name: &str| comments.iter().find(|comment| comment.value(name) == Some(id));
                let island = format!(
                    "<!-- gh-aw-island-start:{id} -->\n\n{piece}\n<!-- gh-aw-island-end:{id} -->"
                );
                match find("gh-aw-island-start").zip(find("gh-aw-island-end")) {
                    Some((start, end)) if start.span.start < end.span.start => {
                        [&old[..start.span.start], &island, &old[end.span.end..]].concat()
                    }
                    _ => joined(old, &island),
                }
            }
        };
        let new = paragraphs([&new, markers]);
        let length = new.encode_utf16().count();
        require!(
            length <= BODY_LIMIT,
            "the body would have {length} characters, and GitHub takes {BODY_LIMIT}; shorten it"
        );
        Ok(new)
    }
}
