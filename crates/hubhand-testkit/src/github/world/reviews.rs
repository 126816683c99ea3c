//! Reviews, their comments, and the rules for placing a comment on a diff.

use jiff::Timestamp;

use super::{ACTIONS_BOT, Comment, Edit, Id, World, check_length};
use crate::github::wire::{Outcome, Refusal};

/// A review of a pull request.
#[derive(Clone, Debug, Default)]
pub struct Review {
    /// Its database id.
    pub id: Id,
    pub(crate) issue: Id,
    /// The login that wrote it.
    pub author: String,
    /// Its text now.
    pub body: String,
    /// The changes to its text, oldest first.
    pub edits: Vec<Edit>,
    /// `PENDING`, `COMMENTED`, `APPROVED`, `CHANGES_REQUESTED` or `DISMISSED`.
    pub state: &'static str,
    /// The commit that it is attached to.
    pub commit: String,
    /// When it was begun.
    pub created_at: Timestamp,
    /// When it was submitted, unless it is pending.
    pub submitted_at: Option<Timestamp>,
    /// The message it was dismissed with.
    pub dismissal: Option<String>,
    /// Why it is hidden, in lower case.
    pub minimized: Option<String>,
}

/// Where a review thread sits.
#[derive(Clone, Debug)]
pub struct Anchor {
    /// The file.
    pub path: String,
    /// `LEFT` or `RIGHT`.
    pub side: String,
    /// The last line when it was written. A comment on the whole file has none.
    pub original_line: Option<u64>,
    /// The first line when it was written, if it spans several.
    pub original_start_line: Option<u64>,
    /// Where the last line is now, unless it has changed since.
    pub line: Option<u64>,
    /// The commit it was written on.
    pub commit: String,
    pub(crate) position: usize,
    pub(crate) hunk: String,
}

impl Anchor {
    /// Where the first line is now.
    pub fn start_line(&self) -> Option<u64> {
        (self.line? + self.original_start_line?).checked_sub(self.original_line?)
    }

    /// Whether its line has changed since.
    pub fn is_outdated(&self) -> bool {
        self.original_line.is_some() && self.line.is_none()
    }
}

/// Where a client asks for a comment to go.
#[derive(Default)]
pub struct Place<'a> {
    pub path: &'a str,
    pub line: Option<u64>,
    pub side: Option<&'a str>,
    pub start_line: Option<u64>,
    pub start_side: Option<&'a str>,
    pub position: Option<u64>,
    pub whole_file: bool,
}

impl World {
    pub fn reviews_of<'a>(
        &'a self,
        issue: Id,
        viewer: &'a str,
    ) -> impl Iterator<Item = &'a Review> {
        self.reviews.values().filter(move |review| {
            review.issue == issue && (review.state != "PENDING" || review.author == viewer)
        })
    }

    /// The comments on the diff. Those of a pending review show only to its author.
    pub fn diff_comments<'a>(
        &'a self,
        issue: Id,
        viewer: &'a str,
    ) -> impl Iterator<Item = &'a Comment> {
        let shows = move |comment: &Comment, review: Id| {
            comment.author == viewer || self.reviews[review].state != "PENDING"
        };
        self.comments.values().filter(move |comment| {
            comment.issue == issue && comment.review.is_some_and(|review| shows(comment, review))
        })
    }

    /// The anchor of the thread that a comment on a diff is in.
    pub fn anchor_of(&self, comment: &Comment) -> &Anchor {
        self.comments[comment.reply_to.unwrap_or(comment.id)]
            .anchor
            .as_ref()
            .expect("a thread has an anchor")
    }

    /// The commit that a review is for: the one named, or the head.
    pub fn reviewed_commit(&self, issue: Id, named: Option<&str>) -> Outcome<String> {
        let issue = &self.issues[issue];
        let commit =
            self.repos[issue.repo].git.resolve(named.unwrap_or(&issue.pull().head_sha), "commit");
        commit
            .ok_or_else(|| Refusal::unprocessable("The commitOID is not part of the pull request"))
    }

    /// Finds `place` in the diff as it was at `commit`.
    pub fn anchor(&self, issue: Id, commit: &str, place: &Place) -> Result<Anchor, &'static str> {
        let issue = &self.issues[issue];
        let git = &self.repos[issue.repo].git;
        let base =
            git.merge_base(&issue.pull().merge_base, commit).ok_or("Path could not be resolved")?;
        let file = git
            .diff(&base, commit)
            .into_iter()
            .find(|file| file.path == place.path)
            .ok_or("Path could not be resolved")?;
        let mut anchor = Anchor {
            path: place.path.into(),
            side: place.side.unwrap_or("RIGHT").into(),
            original_line: None,
            original_start_line: place.start_line,
            line: None,
            commit: commit.into(),
            position: 1,
            hunk: String::new(),
        };
        if place.whole_file {
            return Ok(anchor);
        }
        let rows = file.numbered();
        let find = |line: u64, side: &str| {
            rows.iter()
                .position(|(_, old, new)| Some(line) == if side == "LEFT" { *old } else { *new })
        };
        let end = match (place.line, place.position) {
            (Some(line), _) => find(line, &anchor.side).ok_or("Line could not be resolved")?,
            (None, Some(position)) => {
                let (_, _, new) =
                    rows.get(position as usize).ok_or("Position could not be resolved")?;
                anchor.side = if new.is_some() { "RIGHT" } else { "LEFT" }.into();
                position as usize
            }
            (None, None) => return Err("Line could not be resolved"),
        };
        let top = rows[..=end].iter().rposition(|(text, ..)| text.starts_with("@@")).unwrap_or(0);
        if let Some(start_line) = place.start_line {
            match find(start_line, place.start_side.unwrap_or(&anchor.side)) {
                Some(start) if start >= end => {
                    return Err("Pull request review thread start line must precede the end line.");
                }
                Some(start) if start > top => {}
                _ => {
                    return Err(
                        "Pull request review thread start line must be part of the same hunk as the line.",
                    );
                }
            }
        }
        anchor.original_line = if anchor.side == "LEFT" { rows[end].1 } else { rows[end].2 };
        anchor.position = end;
        anchor.hunk = rows[top..=end].iter().map(|(text, ..)| *text).collect::<Vec<_>>().join("\n");
        Ok(anchor)
    }

    /// Moves each thread to where its line is at the head.
    pub(super) fn follow_threads(&mut self, id: Id) {
        let issue = &self.issues[id];
        let (git, head) = (&self.repos[issue.repo].git, &issue.pull().head_sha);
        for anchor in self
            .comments
            .values_mut()
            .filter(|comment| comment.issue == id)
            .filter_map(|comment| comment.anchor.as_mut())
        {
            anchor.line = match anchor.original_line {
                Some(line) if anchor.side == "RIGHT" && anchor.commit != *head => {
                    git.follow_line(&anchor.commit, head, &anchor.path, line)
                }
                unmoved => unmoved,
            };
        }
    }

    /// Makes a review with all its comments, or nothing. With no `event` it stays pending.
    pub fn add_review(
        &mut self,
        issue: Id,
        author: &str,
        commit: &str,
        event: Option<&str>,
        body: &str,
        comments: Vec<(Anchor, &str)>,
    ) -> Outcome<Id> {
        if self.reviews_of(issue, author).any(|review| review.state == "PENDING") {
            return Err(Refusal::unprocessable(
                "User can only have one pending review per pull request",
            ));
        }
        for text in comments.iter().map(|(_, text)| *text).chain([body]) {
            check_length("PullRequestReview", text)
                .map_err(|refusal| Refusal::unprocessable(refusal.reason()))?;
        }
        if comments.iter().any(|(_, text)| text.trim().is_empty()) {
            return Err(Refusal::unprocessable("Body can't be blank"));
        }
        let state = event
            .map(|event| {
                self.verdict(issue, author, event, !body.is_empty() || !comments.is_empty())
            })
            .transpose()?;
        let review = self.insert_review(issue, author, commit, body, state.unwrap_or("PENDING"));
        for (anchor, text) in comments {
            let comment = self.add_comment(issue, author, text)?;
            (self.comments[comment].review, self.comments[comment].anchor) =
                (Some(review), Some(anchor));
        }
        self.follow_threads(issue);
        Ok(review)
    }

    fn insert_review(
        &mut self,
        issue: Id,
        author: &str,
        commit: &str,
        body: &str,
        state: &'static str,
    ) -> Id {
        self.sign_up(author);
        let (id, now) = (self.next_id(), self.touch(issue).updated_at);
        let review = Review {
            id,
            issue,
            author: author.into(),
            body: body.into(),
            state,
            commit: commit.into(),
            created_at: now,
            submitted_at: (state != "PENDING").then_some(now),
            ..Review::default()
        };
        self.reviews.insert(id, review);
        id
    }

    /// The state that `event` leads to, if this author may give it.
    fn verdict(
        &self,
        issue: Id,
        author: &str,
        event: &str,
        says_something: bool,
    ) -> Outcome<&'static str> {
        let issue = &self.issues[issue];
        let barred =
            author == ACTIONS_BOT && !self.repos[issue.repo].settings.actions_may_open_pulls;
        Err(Refusal::unprocessable(match event {
            "APPROVE" if issue.author == author => "Review Can not approve your own pull request",
            "APPROVE" if barred => "GitHub Actions is not permitted to approve pull requests.",
            "APPROVE" => return Ok("APPROVED"),
            "REQUEST_CHANGES" if issue.author == author => {
                "Review Can not request changes on your own pull request"
            }
            "REQUEST_CHANGES" | "COMMENT" if !says_something => {
                "Review You need to leave a comment indicating the requested changes."
            }
            "REQUEST_CHANGES" => return Ok("CHANGES_REQUESTED"),
            "COMMENT" => return Ok("COMMENTED"),
            _ => "Variable $event of type PullRequestReviewEvent was provided invalid value",
        }))
    }

    pub fn submit_review(&mut self, id: Id, event: &str, body: Option<&str>) -> Outcome<()> {
        let review = &self.reviews[id];
        if review.state != "PENDING" {
            return Err(Refusal::unprocessable("Could not comment pull request review."));
        }
        let body = body.unwrap_or(&review.body).to_owned();
        let has_comments = self.comments.values().any(|comment| comment.review == Some(id));
        let state =
            self.verdict(review.issue, &review.author, event, has_comments || !body.is_empty())?;
        let now = self.now();
        let review = &mut self.reviews[id];
        (review.state, review.body, review.submitted_at) = (state, body, Some(now));
        Ok(())
    }

    pub fn delete_review(&mut self, id: Id) -> Outcome<()> {
        if self.reviews[id].state != "PENDING" {
            return Err(Refusal::unprocessable("Can not delete a non-pending pull request review"));
        }
        self.reviews.remove(&id);
        self.comments.retain(|_, comment| comment.review != Some(id));
        Ok(())
    }

    pub fn dismiss_review(&mut self, id: Id, message: &str) -> Outcome<()> {
        let review = &mut self.reviews[id];
        if !matches!(review.state, "APPROVED" | "CHANGES_REQUESTED") {
            let state = review.state.to_lowercase();
            return Err(Refusal::unprocessable(&format!(
                "Can not dismiss a {state} pull request review"
            )));
        }
        (review.state, review.dismissal) = ("DISMISSED", Some(message.into()));
        Ok(())
    }

    /// Replies in the thread of `to`. As on GitHub, the reply gets an empty review of its own.
    pub fn reply(&mut self, to: Id, author: &str, body: &str) -> Outcome<Id> {
        let Comment { issue, reply_to, .. } = self.comments[to];
        if self.reviews_of(issue, author).any(|review| review.state == "PENDING") {
            return Err(Refusal::custom(
                "PullRequestReview",
                "user_id can only have one pending review per pull request",
            ));
        }
        let comment = self.add_comment(issue, author, body)?;
        let head = self.issues[issue].pull().head_sha.clone();
        self.comments[comment].review =
            Some(self.insert_review(issue, author, &head, "", "COMMENTED"));
        self.comments[comment].reply_to = Some(reply_to.unwrap_or(to));
        Ok(comment)
    }
}
