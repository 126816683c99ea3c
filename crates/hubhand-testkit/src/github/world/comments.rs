//! Comments of every kind, their edits, and reactions.

use jiff::Timestamp;

use super::{Anchor, Id, World};
use crate::github::wire::{Outcome, Refusal};

const LONGEST_BODY: usize = 65_536;

/// Each reaction as REST and as GraphQL spell it.
pub const REACTIONS: [(&str, &str); 8] = [
    ("+1", "THUMBS_UP"),
    ("-1", "THUMBS_DOWN"),
    ("laugh", "LAUGH"),
    ("confused", "CONFUSED"),
    ("heart", "HEART"),
    ("hooray", "HOORAY"),
    ("rocket", "ROCKET"),
    ("eyes", "EYES"),
];

/// A comment on an issue, a pull request, a line of a diff or a discussion.
#[derive(Clone, Debug, Default)]
pub struct Comment {
    /// Its database id.
    pub id: Id,
    pub(crate) issue: Id,
    /// The login that wrote it.
    pub author: String,
    /// Its text now.
    pub body: String,
    /// The changes to its text, oldest first.
    pub edits: Vec<Edit>,
    /// When it was written.
    pub created_at: Timestamp,
    /// Why it is hidden, in lower case.
    pub minimized: Option<String>,
    /// The first comment of its thread, if it is a reply.
    pub reply_to: Option<Id>,
    /// The review that a comment on a diff belongs to.
    pub review: Option<Id>,
    /// Where the first comment of a review thread sits.
    pub anchor: Option<Anchor>,
    /// Who resolved the review thread that this comment begins.
    pub resolved_by: Option<String>,
}

/// One change to a text.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The login that made it.
    pub editor: String,
    /// When.
    pub at: Timestamp,
    /// The text that it replaced.
    pub before: String,
}

pub struct Reaction {
    pub id: Id,
    /// The id of an issue or a comment.
    pub subject: Id,
    pub login: String,
    pub content: String,
    pub at: Timestamp,
}

impl Edit {
    /// Replaces `text`, and gives the edit if that changed it.
    pub(crate) fn make(text: &mut String, new: &str, editor: &str, at: Timestamp) -> Option<Self> {
        (text != new).then(|| Self {
            editor: editor.into(),
            at,
            before: std::mem::replace(text, new.into()),
        })
    }
}

impl Comment {
    pub(crate) fn updated_at(&self) -> Timestamp {
        self.edits.last().map_or(self.created_at, |edit| edit.at)
    }
}

pub fn check_length(resource: &str, body: &str) -> Outcome<()> {
    if body.chars().count() > LONGEST_BODY {
        return Err(Refusal::custom(resource, "Body is too long (maximum is 65536 characters)"));
    }
    Ok(())
}

fn check_comment(body: &str) -> Outcome<()> {
    if body.trim().is_empty() {
        return Err(Refusal::custom("IssueComment", "Body cannot be blank"));
    }
    check_length("IssueComment", body)
}

impl World {
    /// The comments in the conversation, without those on the diff.
    pub fn conversation(&self, issue: Id) -> impl Iterator<Item = &Comment> {
        self.comments
            .values()
            .filter(move |comment| comment.issue == issue && comment.review.is_none())
    }

    pub fn add_comment(&mut self, issue: Id, author: &str, body: &str) -> Outcome<Id> {
        check_comment(body)?;
        let thread = &self.issues[issue];
        if thread.locked && self.association(thread.repo, author) == "NONE" {
            return Err(Refusal::new(403, "Unable to create comment because issue is locked."));
        }
        self.sign_up(author);
        let (id, created_at) = (self.next_id(), self.touch(issue).updated_at);
        self.comments.insert(
            id,
            Comment {
                id,
                issue,
                author: author.into(),
                body: body.into(),
                created_at,
                ..Comment::default()
            },
        );
        Ok(id)
    }

    pub fn edit_comment(&mut self, comment: Id, editor: &str, body: &str) -> Outcome<()> {
        check_comment(body)?;
        self.sign_up(editor);
        let now = self.now();
        let comment = &mut self.comments[comment];
        comment.edits.extend(Edit::make(&mut comment.body, body, editor, now));
        Ok(())
    }

    /// Removes a comment. The first reply takes over a thread that loses its head.
    pub fn delete_comment(&mut self, comment: Id) {
        let Some(gone) = self.comments.remove(&comment) else { return };
        let mut replies =
            self.comments.values_mut().filter(|reply| reply.reply_to == Some(comment));
        if let Some(heir) = replies.next() {
            (heir.reply_to, heir.anchor, heir.resolved_by) = (None, gone.anchor, gone.resolved_by);
            replies.for_each(|reply| reply.reply_to = Some(heir.id));
        }
    }

    pub fn reactions_to(&self, subject: Id) -> impl Iterator<Item = &Reaction> {
        self.reactions.values().filter(move |reaction| reaction.subject == subject)
    }

    /// Gives the reaction, and whether it is new.
    pub fn react(&mut self, subject: Id, login: &str, content: &str) -> (Id, bool) {
        if let Some(same) =
            self.reactions_to(subject).find(|had| had.login == login && had.content == content)
        {
            return (same.id, false);
        }
        self.sign_up(login);
        let (id, at) = (self.next_id(), self.now());
        self.reactions
            .insert(id, Reaction { id, subject, login: login.into(), content: content.into(), at });
        (id, true)
    }
}
