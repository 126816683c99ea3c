//! Issues, pull requests, discussions and reviews. Threads go by number, comments and reviews by id.

use super::{Repo, must};
use crate::github::json::node_id;
use crate::github::world::{AutoMerge, Comment, Id, Issue, Kind, Place, Review};

impl Repo {
    #[track_caller]
    pub(super) fn id_of(&self, number: u64) -> Id {
        let found =
            self.world().numbered(self.id, number, &[Kind::Issue, Kind::Pull, Kind::Discussion]);
        found.unwrap_or_else(|_| panic!("{} has no #{number}", self.full_name()))
    }

    fn all(&self, kind: Kind) -> Vec<Issue> {
        self.world().issues_of(self.id).filter(|issue| issue.kind == kind).cloned().collect()
    }

    /// Opens an issue and gives its number.
    pub fn open_issue(&self, author: &str, title: &str, body: &str) -> u64 {
        let mut world = self.world();
        let id = must(world.open(self.id, Kind::Issue, author, title, body));
        world.issues[id].number
    }

    /// Opens a pull request from `head`, or `login:branch` in a fork, to the default branch.
    pub fn open_pull(&self, author: &str, head: &str, title: &str, body: &str) -> u64 {
        self.open_pull_against(&self.default_branch(), author, head, title, body)
    }

    /// The same against another base.
    pub fn open_pull_against(
        &self,
        base: &str,
        author: &str,
        head: &str,
        title: &str,
        body: &str,
    ) -> u64 {
        let mut world = self.world();
        let id = must(world.open_pull(self.id, author, (head, base), (title, body), false));
        world.issues[id].number
    }

    /// Opens a discussion in `Announcements`, `General`, `Ideas` or `Q&A`.
    pub fn open_discussion(&self, author: &str, category: &str, title: &str, body: &str) -> u64 {
        let mut world = self.world();
        let category = world.categories.named(self.id, category).expect("the category exists").id;
        let id = must(world.open_discussion(category, author, title, body));
        world.issues[id].number
    }

    /// Edits a thread's title.
    pub fn edit_title(&self, number: u64, editor: &str, title: &str) {
        let id = self.id_of(number);
        must(self.world().rewrite(id, editor, Some(title), None));
    }

    /// Edits a thread's body.
    pub fn edit_body(&self, number: u64, editor: &str, body: &str) {
        let id = self.id_of(number);
        must(self.world().rewrite(id, editor, None, Some(body)));
    }

    /// Sets any field of a thread, such as `locked` or `assignees`, and leaves no event.
    pub fn alter(&self, number: u64, change: impl FnOnce(&mut Issue)) {
        let id = self.id_of(number);
        change(&mut self.world().issues[id]);
    }

    /// Adds a label, which is made if the repository lacks it.
    pub fn label(&self, number: u64, actor: &str, name: &str) {
        let id = self.id_of(number);
        must(self.world().add_labels(id, actor, &[name.into()]));
    }

    /// Takes a label off.
    pub fn unlabel(&self, number: u64, actor: &str, name: &str) {
        let id = self.id_of(number);
        must(self.world().remove_label(id, actor, name));
    }

    /// Closes a thread.
    pub fn close(&self, number: u64, actor: &str) {
        let id = self.id_of(number);
        self.world().close(id, actor, None);
    }

    /// Makes a pull request a draft, or ready.
    pub fn set_draft(&self, number: u64, draft: bool) {
        self.alter(number, |issue| issue.pull_mut().draft = draft);
    }

    /// Switches auto-merge on, whatever the settings.
    pub fn enable_auto_merge(&self, number: u64, actor: &str) {
        let request = AutoMerge {
            by: actor.into(),
            at: self.world().now(),
            method: "merge".into(),
            title: None,
            message: None,
        };
        self.world().sign_up(actor);
        self.alter(number, |issue| issue.pull_mut().auto_merge = Some(request));
    }

    /// Marks a pull request ready, merges it with a merge commit, and gives that commit.
    pub fn merge(&self, number: u64, actor: &str) -> String {
        self.set_draft(number, false);
        let id = self.id_of(number);
        must(self.world().merge(id, actor, "merge", None, None))
    }

    /// Comments on a thread and gives the comment's id.
    pub fn comment(&self, number: u64, author: &str, body: &str) -> Id {
        let id = self.id_of(number);
        must(self.world().add_comment(id, author, body))
    }

    /// Replies in a review thread, or below a comment of a discussion.
    pub fn reply(&self, to: Id, author: &str, body: &str) -> Id {
        let mut world = self.world();
        let Comment { issue, review, .. } = world.comments[to];
        if review.is_some() {
            return must(world.reply(to, author, body));
        }
        let reply = must(world.add_comment(issue, author, body));
        world.comments[reply].reply_to = Some(to);
        reply
    }

    /// Edits a comment of any kind.
    pub fn edit_comment(&self, id: Id, editor: &str, body: &str) {
        must(self.world().edit_comment(id, editor, body));
    }

    /// Deletes a comment of any kind.
    pub fn delete_comment(&self, id: Id) {
        self.world().delete_comment(id);
    }

    /// Hides a comment, for a reason such as `spam` or `outdated`.
    pub fn minimize(&self, id: Id, reason: &str) {
        self.world().comments[id].minimized = Some(reason.into());
    }

    /// Hides a review, for a reason such as `resolved`.
    pub fn minimize_review(&self, id: Id, reason: &str) {
        self.world().reviews[id].minimized = Some(reason.into());
    }

    /// Reacts to a comment, or to a thread given by its `id`.
    pub fn react(&self, subject: Id, login: &str, content: &str) {
        self.world().react(subject, login, content);
    }

    /// Reviews the head with `APPROVE`, `REQUEST_CHANGES` or `COMMENT`, or leaves the review
    /// `PENDING`. Each comment is a path, a line of the new side, and a text.
    pub fn review(
        &self,
        number: u64,
        author: &str,
        event: &str,
        body: &str,
        comments: &[(&str, u64, &str)],
    ) -> Id {
        let (id, mut world) = (self.id_of(number), self.world());
        let head = must(world.reviewed_commit(id, None));
        let place = |&(path, line, text)| {
            (
                world
                    .anchor(id, &head, &Place { path, line: Some(line), ..Place::default() })
                    .expect("the line is in the diff"),
                text,
            )
        };
        let comments = comments.iter().map(place).collect();
        must(world.add_review(
            id,
            author,
            &head,
            Some(event).filter(|event| *event != "PENDING"),
            body,
            comments,
        ))
    }

    /// Starts a review thread on a line of the new side, and gives the comment's id.
    pub fn review_comment(
        &self,
        number: u64,
        author: &str,
        path: &str,
        line: u64,
        body: &str,
    ) -> Id {
        let review = self.review(number, author, "COMMENT", "", &[(path, line, body)]);
        self.world()
            .comments
            .values()
            .rfind(|comment| comment.review == Some(review))
            .expect("the review has its comment")
            .id
    }

    /// Resolves the review thread that this comment begins.
    pub fn resolve_thread(&self, comment: Id, login: &str) {
        self.world().comments[comment].resolved_by = Some(login.into());
    }

    /// The issue, pull request or discussion with this number.
    #[track_caller]
    pub fn issue(&self, number: u64) -> Issue {
        let id = self.id_of(number);
        self.world().issues[id].clone()
    }

    /// All issues, open or closed, oldest first.
    pub fn issues(&self) -> Vec<Issue> {
        self.all(Kind::Issue)
    }

    /// All pull requests. [`Issue::pull`] has their branches.
    pub fn pulls(&self) -> Vec<Issue> {
        self.all(Kind::Pull)
    }

    /// All discussions.
    pub fn discussions(&self) -> Vec<Issue> {
        self.all(Kind::Discussion)
    }

    /// The comments in a thread's conversation, oldest first.
    pub fn comments(&self, number: u64) -> Vec<Comment> {
        let id = self.id_of(number);
        self.world().conversation(id).cloned().collect()
    }

    /// A pull request's reviews, pending ones included. Each reply in a thread has an empty one.
    pub fn reviews(&self, number: u64) -> Vec<Review> {
        let id = self.id_of(number);
        self.world().reviews.values().filter(|review| review.issue == id).cloned().collect()
    }

    /// The comments on a pull request's diff, replies and pending ones included.
    pub fn review_comments(&self, number: u64) -> Vec<Comment> {
        let id = self.id_of(number);
        self.world()
            .comments
            .values()
            .filter(|comment| comment.issue == id && comment.review.is_some())
            .cloned()
            .collect()
    }

    /// The reactions to a comment, or to a thread given by its `id`, such as `eyes`.
    pub fn reactions(&self, subject: Id) -> Vec<String> {
        self.world().reactions_to(subject).map(|reaction| reaction.content.clone()).collect()
    }

    /// A pull request's diff.
    pub fn diff(&self, number: u64) -> String {
        let issue = self.issue(number);
        self.git(&["diff", "-M", &issue.pull().merge_base, &issue.pull().head_sha])
    }

    /// GraphQL's id of a thread's, comment's or review's database id.
    pub fn node_id(&self, id: Id) -> String {
        crate::github::graphql::node_id_of(&self.world(), id)
    }

    /// GraphQL's id of the review thread that this comment begins.
    pub fn thread_id(&self, comment: Id) -> String {
        node_id("PRRT", comment)
    }
}
