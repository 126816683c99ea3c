//! Issues, pull requests, discussions, and everything written in them.

use jiff::Timestamp;
use serde_json::Value;

use super::node::{NULL, Node, Out, View, connection, leaf, maybe, page};
use crate::github::wire::{Fields, Outcome};
use crate::github::world::{
    Access, Anchor, Comment, Edit, Event, EventKind, Id, Issue, Kind, Pull, REACTIONS, Review,
};

/// What GitHub's `Comment` interface covers.
struct Written<'a> {
    id: Id,
    issue: Id,
    author: &'a str,
    body: &'a str,
    edits: &'a [Edit],
    created_at: Timestamp,
    minimized: Option<&'a str>,
}

pub fn state(issue: &Issue) -> &'static str {
    match (issue.is_open(), issue.is_merged()) {
        (true, _) => "OPEN",
        (_, true) => "MERGED",
        _ => "CLOSED",
    }
}

fn anchored(anchor: &Anchor, name: &str) -> Option<Out> {
    Some(match name {
        "path" => leaf(&anchor.path),
        "line" => leaf(anchor.line),
        "startLine" => leaf(anchor.start_line()),
        "originalLine" => leaf(anchor.original_line),
        "originalStartLine" => leaf(anchor.original_start_line),
        "diffSide" => leaf(&anchor.side),
        "startDiffSide" => leaf(anchor.original_start_line.map(|_| &anchor.side)),
        "diffHunk" => leaf(&anchor.hunk),
        "subjectType" => leaf(if anchor.original_line.is_some() { "LINE" } else { "FILE" }),
        "outdated" | "isOutdated" => leaf(anchor.is_outdated()),
        _ => return None,
    })
}

impl View<'_> {
    fn written(&self, text: &Written, name: &str, arguments: &Value) -> Out {
        let (repo, edit) = (self.world.issues[text.issue].repo, text.edits.last());
        match name {
            "author" => self.actor(text.author),
            "authorAssociation" => leaf(self.world.association(repo, text.author)),
            "body" => leaf(text.body),
            "createdAt" | "publishedAt" => leaf(text.created_at),
            "updatedAt" => leaf(edit.map_or(text.created_at, |edit| edit.at)),
            "lastEditedAt" => leaf(edit.map(|edit| edit.at)),
            "editor" => edit.map_or(NULL, |edit| self.actor(&edit.editor)),
            "userContentEdits" => {
                let show = |edit: &Edit| {
                    Out::Object(
                        "UserContentEdit",
                        vec![("editedAt", leaf(edit.at)), ("editor", self.actor(&edit.editor))],
                    )
                };
                page(arguments, text.edits.iter().rev().map(show).collect())
            }
            "reactionGroups" => {
                let group = |(content, spelling): (&str, &str)| {
                    let mut reactions = self.world.reactions_to(text.id);
                    let own = reactions
                        .any(|had| had.content == content && had.login == self.caller.login);
                    Out::Object(
                        "ReactionGroup",
                        vec![("content", leaf(spelling)), ("viewerHasReacted", leaf(own))],
                    )
                };
                Out::List(REACTIONS.map(group).into())
            }
            "viewerDidAuthor" => leaf(text.author == self.caller.login),
            "viewerCanUpdate" => {
                leaf(self.world.allow_edit(self.caller, text.issue, text.author).is_ok())
            }
            "isMinimized" => leaf(text.minimized.is_some()),
            "minimizedReason" => leaf(text.minimized.map(|reason| reason.replace('_', "-"))),
            "repository" => Out::Node(Node::Repo(repo)),
            "issue" | "discussion" => Out::Node(Node::Issue(text.issue)),
            "pullRequest" => {
                maybe(self.world.issues[text.issue].pull.as_ref().map(|_| Node::Issue(text.issue)))
            }
            _ => Out::Unknown,
        }
    }

    pub fn issue(&self, issue: &Issue, name: &str, arguments: &Value) -> Outcome<Out> {
        let (world, repo) = (self.world, issue.repo);
        if let Some(out) =
            issue.pull.as_ref().and_then(|pull| self.pull(issue, pull, name, arguments))
        {
            return Ok(out);
        }
        Ok(match name {
            "number" => leaf(issue.number),
            "title" => leaf(&issue.title),
            "url" => leaf(world.issue_web_url(issue)),
            "state" => leaf(state(issue)),
            "stateReason" => leaf(issue.state_reason.as_ref().map(|reason| reason.to_uppercase())),
            "closed" => leaf(!issue.is_open()),
            "closedAt" => leaf(issue.closed_at),
            "updatedAt" => leaf(issue.updated_at),
            "locked" => leaf(issue.locked),
            "labels" => connection(
                arguments,
                issue
                    .labels
                    .iter()
                    .filter_map(|name| world.label(repo, name))
                    .map(|label| Node::Label(label.id)),
            ),
            "assignees" | "assignedActors" => {
                page(arguments, issue.assignees.iter().map(|login| self.actor(login)).collect())
            }
            "milestone" => maybe(
                issue
                    .milestone
                    .and_then(|number| world.milestone(repo, number))
                    .map(|one| Node::Milestone(one.id)),
            ),
            "comments" => {
                let mut comments: Vec<_> = world
                    .conversation(issue.id)
                    .filter(|comment| comment.reply_to.is_none())
                    .collect();
                if !arguments["orderBy"].is_null() {
                    comments.sort_by_key(|comment| comment.updated_at());
                }
                if arguments["orderBy"]["direction"] == "DESC" {
                    comments.reverse();
                }
                connection(arguments, comments.iter().map(|comment| Node::Comment(comment.id)))
            }
            "timelineItems" => self.timeline(issue, arguments),
            "parent" => maybe(issue.parent.map(Node::Issue)),
            "subIssues" => {
                connection(arguments, world.sub_issues(issue.id).map(|child| Node::Issue(child.id)))
            }
            "blockedBy" => connection(arguments, issue.blocked_by.iter().copied().map(Node::Issue)),
            "duplicateOf" => maybe(issue.duplicate_of.map(Node::Issue)),
            "issueType" => maybe(
                issue
                    .issue_type
                    .as_ref()
                    .and_then(|name| world.issue_types.named(repo, name))
                    .map(|one| Node::IssueType(one.id)),
            ),
            "category" => maybe(
                issue
                    .category
                    .as_ref()
                    .and_then(|name| world.categories.named(repo, name))
                    .map(|one| Node::Category(one.id)),
            ),
            "answer" | "answerChosenAt" | "isAnswered" if issue.kind == Kind::Discussion => NULL,
            _ => {
                let Issue { id, author, body, edits, created_at, .. } = issue;
                self.written(
                    &Written {
                        id: *id,
                        issue: *id,
                        author,
                        body,
                        edits,
                        created_at: *created_at,
                        minimized: None,
                    },
                    name,
                    arguments,
                )
            }
        })
    }

    fn pull(&self, issue: &Issue, pull: &Pull, name: &str, arguments: &Value) -> Option<Out> {
        let (world, viewer) = (self.world, &self.caller.login);
        let commit = |sha: &str| Out::Node(Node::Commit(issue.repo, sha.into()));
        let branch = |repo: Id, name: &str| {
            maybe(
                world.repos[repo]
                    .git
                    .branch(name)
                    .map(|_| Node::Ref(repo, format!("refs/heads/{name}"))),
            )
        };
        let count =
            |sign| leaf(world.pull_files(issue).iter().map(|file| file.count(sign)).sum::<usize>());
        Some(match name {
            "isDraft" => leaf(pull.draft),
            "merged" => leaf(pull.merge.is_some()),
            "mergedAt" => leaf(pull.merge.as_ref().and(issue.closed_at)),
            "mergeCommit" => pull.merge.as_ref().map_or(NULL, |merge| commit(&merge.sha)),
            "mergeable" => leaf(match world.merge_state(issue) {
                "dirty" => "CONFLICTING",
                "unknown" => "UNKNOWN",
                _ => "MERGEABLE",
            }),
            "mergeStateStatus" => leaf(world.merge_state(issue).to_uppercase()),
            "headRefName" => leaf(&pull.head),
            "headRefOid" => leaf(&pull.head_sha),
            "headRef" => branch(pull.head_repo, &pull.head),
            "headRepository" => Out::Node(Node::Repo(pull.head_repo)),
            "headRepositoryOwner" => self.actor(&world.repos[pull.head_repo].owner),
            "baseRefName" => leaf(&pull.base),
            "baseRefOid" => leaf(&pull.base_sha),
            "baseRef" => branch(issue.repo, &pull.base),
            "baseRepository" => Out::Node(Node::Repo(issue.repo)),
            "isCrossRepository" => leaf(pull.head_repo != issue.repo),
            "maintainerCanModify" => leaf(false),
            "additions" => count('+'),
            "deletions" => count('-'),
            "changedFiles" => leaf(world.pull_files(issue).len()),
            "commits" => {
                let commits = world.pull_commits(issue);
                page(
                    arguments,
                    commits
                        .iter()
                        .map(|one| {
                            Out::Object("PullRequestCommit", vec![("commit", commit(&one.sha))])
                        })
                        .collect(),
                )
            }
            "autoMergeRequest" => pull.auto_merge.as_ref().map_or(NULL, |request| {
                let fields = vec![
                    ("enabledAt", leaf(request.at)),
                    ("enabledBy", self.actor(&request.by)),
                    ("mergeMethod", leaf(request.method.to_uppercase())),
                    ("commitHeadline", leaf(&request.title)),
                    ("commitBody", leaf(&request.message)),
                ];
                Out::Object("AutoMergeRequest", fields)
            }),
            "reviews" => {
                let states = arguments.texts("states");
                let reviews = world.reviews_of(issue.id, viewer).filter(|review| {
                    states.is_empty() || states.iter().any(|state| state == review.state)
                });
                let reviews = reviews.filter(|review| {
                    arguments.text("author").is_none_or(|login| login == review.author)
                });
                connection(arguments, reviews.map(|review| Node::Review(review.id)))
            }
            "reviewThreads" => {
                let heads = world
                    .diff_comments(issue.id, viewer)
                    .filter(|comment| comment.anchor.is_some());
                connection(arguments, heads.map(|head| Node::Thread(head.id)))
            }
            "closingIssuesReferences" => {
                connection(arguments, world.closing_references(issue).into_iter().map(Node::Issue))
            }
            _ => return None,
        })
    }

    fn timeline(&self, issue: &Issue, arguments: &Value) -> Out {
        let world = self.world;
        let mut items: Vec<_> = (world
            .events
            .values()
            .filter(|event| event.issue == issue.id)
            .map(|event| (event.id, event.at, Node::Event(event.id))))
        .chain(
            world
                .conversation(issue.id)
                .map(|comment| (comment.id, comment.created_at, Node::Comment(comment.id))),
        )
        .chain(
            world
                .reviews_of(issue.id, &self.caller.login)
                .map(|review| (review.id, review.created_at, Node::Review(review.id))),
        )
        .collect();
        let types: Vec<_> =
            arguments.texts("itemTypes").iter().map(|name| name.replace('_', "")).collect();
        let since = arguments.text("since").and_then(|time| time.parse::<Timestamp>().ok());
        items.retain(|(_, at, node)| {
            since.is_none_or(|since| *at >= since)
                && (types.is_empty() || types.contains(&self.type_name(node).to_uppercase()))
        });
        items.sort_by_key(|(id, ..)| *id);
        connection(arguments, items.into_iter().map(|(.., node)| node))
    }

    pub fn event(&self, event: &Event, name: &str) -> Out {
        let repo = self.world.issues[event.issue].repo;
        match (&event.kind, name) {
            (_, "actor") => self.actor(&event.actor),
            (_, "createdAt") => leaf(event.at),
            (EventKind::Labeled(label) | EventKind::Unlabeled(label), "label") => {
                match self.world.label(repo, label) {
                    Some(label) => Out::Node(Node::Label(label.id)),
                    None => Out::Object("Label", vec![("name", leaf(label))]),
                }
            }
            (EventKind::Renamed { from, .. }, "previousTitle") => leaf(from),
            (EventKind::Renamed { to, .. }, "currentTitle") => leaf(to),
            (EventKind::ForcePushed { before, .. }, "beforeCommit") => {
                Out::Node(Node::Commit(repo, before.clone()))
            }
            (EventKind::ForcePushed { after, .. }, "afterCommit") => {
                Out::Node(Node::Commit(repo, after.clone()))
            }
            _ => Out::Unknown,
        }
    }

    fn replies(&self, to: Id) -> impl Iterator<Item = Node> {
        self.world
            .comments
            .values()
            .filter(move |reply| reply.reply_to == Some(to))
            .map(|reply| Node::Comment(reply.id))
    }

    pub fn comment(&self, comment: &Comment, name: &str, arguments: &Value) -> Out {
        let (world, issue) = (self.world, &self.world.issues[comment.issue]);
        let anchor = comment.review.map(|_| world.anchor_of(comment));
        match (name, anchor) {
            ("url", _) => leaf(world.comment_web_url(comment)),
            ("replyTo", _) => maybe(comment.reply_to.map(Node::Comment)),
            ("replies", None) => connection(arguments, self.replies(comment.id)),
            ("isAnswer", None) => leaf(false),
            ("pullRequestReview", Some(_)) => maybe(comment.review.map(Node::Review)),
            ("originalCommit", Some(anchor)) => {
                Out::Node(Node::Commit(issue.repo, anchor.commit.clone()))
            }
            ("commit", Some(_)) => {
                Out::Node(Node::Commit(issue.repo, issue.pull().head_sha.clone()))
            }
            ("state", Some(_)) => {
                leaf(if comment.review.is_some_and(|id| world.reviews[id].state == "PENDING") {
                    "PENDING"
                } else {
                    "SUBMITTED"
                })
            }
            _ => anchor.and_then(|anchor| anchored(anchor, name)).unwrap_or_else(|| {
                let Comment { author, body, edits, created_at, minimized, .. } = comment;
                let text = Written {
                    id: comment.id,
                    issue: issue.id,
                    author,
                    body,
                    edits,
                    created_at: *created_at,
                    minimized: minimized.as_deref(),
                };
                self.written(&text, name, arguments)
            }),
        }
    }

    pub fn thread(&self, head: &Comment, name: &str, arguments: &Value) -> Out {
        let repo = self.world.issues[head.issue].repo;
        match name {
            "comments" => connection(
                arguments,
                [Node::Comment(head.id)].into_iter().chain(self.replies(head.id)),
            ),
            "isResolved" | "isCollapsed" => leaf(head.resolved_by.is_some()),
            // Typed `User`, so a bot shows as one, with its `[bot]`.
            "resolvedBy" => head
                .resolved_by
                .as_ref()
                .map_or(NULL, |login| Out::Object("User", vec![("login", leaf(login))])),
            "viewerCanResolve" => leaf(
                head.resolved_by.is_none()
                    && self.world.allow(self.caller, repo, "contents", Access::Write).is_ok(),
            ),
            "pullRequest" => Out::Node(Node::Issue(head.issue)),
            "repository" => Out::Node(Node::Repo(repo)),
            _ => anchored(self.world.anchor_of(head), name).unwrap_or(Out::Unknown),
        }
    }

    pub fn review(&self, review: &Review, name: &str, arguments: &Value) -> Out {
        let Review { issue, author, body, edits, created_at, minimized, .. } = review;
        match name {
            "state" => leaf(review.state),
            "url" => leaf(self.world.review_web_url(review)),
            "submittedAt" | "publishedAt" => leaf(review.submitted_at),
            "commit" => {
                Out::Node(Node::Commit(self.world.issues[*issue].repo, review.commit.clone()))
            }
            "comments" => {
                let comments = self
                    .world
                    .comments
                    .values()
                    .filter(|comment| comment.review == Some(review.id));
                connection(arguments, comments.map(|comment| Node::Comment(comment.id)))
            }
            _ => {
                let text = Written {
                    id: review.id,
                    issue: *issue,
                    author,
                    body,
                    edits,
                    created_at: *created_at,
                    minimized: minimized.as_deref(),
                };
                self.written(&text, name, arguments)
            }
        }
    }
}
