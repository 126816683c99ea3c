//! Reviews of pull requests, and the conversations on their code.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::comments::Comment;
use super::common::{Detail, Done, parsed};
use super::thread::Post;
use crate::declare::{choices, lookup, nested_input, object, reads, records, route, writes};
use crate::targets::Unnamed;
use crate::{Association, Login, Page, Paging, Repo};

choices! {
    /// A review's verdict.
    Verdict { Approve = "APPROVE", RequestChanges = "REQUEST_CHANGES", Comment = "COMMENT" }
    /// A side of a diff: the old code is on the left.
    Side { Left = "LEFT", Right = "RIGHT" }
    /// Which review threads a list holds.
    ThreadFilter { Unresolved = "unresolved", All = "all" }
}

nested_input! {
    /// A comment on lines of code, sent with a review.
    LineComment(path: String, body: String)
    optional { line: Option<u64>, side: Option<Side>, start_line: Option<u64>, start_side: Option<Side> }
}

records! {
    /// A review.
    pub struct Review {
        id: u64,
        node_id: String,
        /// `APPROVED`, `CHANGES_REQUESTED`, `COMMENTED`, `DISMISSED` or `PENDING`.
        state: String,
        body: String,
        author: Option<Login> = "user",
        author_association: Association,
        url: String = "html_url",
        commit_id: Option<String>,
        submitted_at: Option<Timestamp>,
    }

    /// A comment on a pull request's code.
    pub struct ReviewComment {
        comment: Comment = "",
        path: String,
        line: Option<u64>,
        /// The thread's first comment, if this is a reply.
        in_reply_to_id: Option<u64>,
        /// The API address of its pull request, which ends in the number.
        pull_request_url: String,
    }

    /// A conversation on lines of code, with its first 30 comments.
    pub struct ReviewThread {
        thread_id: String = "id",
        is_resolved: bool,
        is_outdated: bool,
        path: String,
        line: Option<u64>,
        start_line: Option<u64>,
        resolved_by: Option<Login>,
        comment_count: u64 = "comments.totalCount",
        comments: Vec<Post> = "comments.nodes",
    }

    /// Where a review thread is, and whether it is resolved.
    pub struct ThreadPlace {
        thread_id: String = "id",
        is_resolved: bool,
        repository: Repo = "repository.nameWithOwner",
        pull_number: u64 = "pullRequest.number",
    }
}

/// A page of review threads.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReviewThreads {
    /// Resolved ones included.
    pub total_count: u64,
    pub returned_count: usize,
    pub has_next_page: bool,
    pub end_cursor: Option<String>,
    pub threads: Vec<ReviewThread>,
}

const PLACE: &str = "id isResolved repository { nameWithOwner } pullRequest { number }";

const THREADS: &str =
    "query($owner: String!, $name: String!, $number: Int!, $first: Int!, $after: String) {
    repository(owner: $owner, name: $name) { pullRequest(number: $number) {
        reviewThreads(first: $first, after: $after) {
            totalCount pageInfo { hasNextPage endCursor }
            nodes {
                id isResolved isOutdated path line startLine resolvedBy { login }
                comments(first: 30) { totalCount nodes {
                    id databaseId url body createdAt authorAssociation author { __typename login }
                    lastEditedAt viewerDidAuthor editor { __typename login }
                    fullDatabaseId # optional
                    isMinimized # optional
                } } } } } } }";

reads! {
    /// List a pull request's reviews.
    ListPullRequestReviews(repo: Repo, pull_number: u64) -> Page<Review> {
        optional { paging: Paging = Paging::FIRST }
        needs: [PullRequests: Read],
        tool: "id state body author url submittedAt",
        read: |op, github| {
            github.get(route![op.repo, "pulls", op.pull_number, "reviews"]).list(op.paging).await
        },
    }

    /// List the comment threads on a pull request's code.
    ListPullRequestReviewThreads(repo: Repo, pull_number: u64) -> ReviewThreads {
        optional {
            status: ThreadFilter = ThreadFilter::Unresolved,
            detail: Detail = Detail::Summary,
            per_page: u64 = 30,
            /// endCursor.
            after: Option<String>,
        }
        needs: [PullRequests: Read],
        tool: "totalCount returnedCount hasNextPage endCursor threads{threadId isResolved isOutdated \
               path line startLine resolvedBy commentCount comments{commentId=id author body createdAt}}",
        read: |op, github| {
            let variables =
                object!(op => after; "number": op.pull_number, "first": op.per_page.clamp(1, 50));
            let query = github.graphql(THREADS).on(&op.repo).with(variables);
            let page: Value = query.at("repository.pullRequest.reviewThreads").await?;
            let mut threads: Vec<ReviewThread> = parsed(&page["nodes"])?;
            threads.retain(|thread| op.status == ThreadFilter::All || !thread.is_resolved);
            Ok(ReviewThreads {
                total_count: parsed(&page["totalCount"])?,
                returned_count: threads.len(),
                has_next_page: parsed(&lookup(&page, "pageInfo.hasNextPage"))?,
                end_cursor: parsed(&lookup(&page, "pageInfo.endCursor"))?,
                threads,
            })
        },
    }

    /// Get a comment on a pull request's code.
    GetReviewComment(repo: Repo, comment_id: u64) -> ReviewComment {
        needs: [PullRequests: Read],
        read: |op, github| github.get(route![op.repo, "pulls/comments", op.comment_id]).fetch().await,
    }

    /// Find the pull request of a review thread.
    LocateReviewThread(thread_id: String) -> ThreadPlace {
        needs: [PullRequests: Read],
        read: |op, github| {
            let query = format!(
                "query($id: ID!) {{ node(id: $id) {{ ... on PullRequestReviewThread {{ {PLACE} }} }} }}"
            );
            let place = github.graphql(&query).with(object!("id": op.thread_id)).at("node").await?;
            Option::ok_or_else(place, || crate::Error::NotFound {
                message: format!("a review thread with the id {:?}", op.thread_id),
            })
        },
    }
}

writes! {
    /// Submit a review of a pull request.
    CreatePullRequestReview(repo: Repo, pull_number: u64, event: Verdict) -> Review {
        optional { body: Option<String>, comments: Vec<LineComment> }
        program {
            /// The commit that was reviewed; else the head.
            commit_id: Option<String>,
        }
        needs: [PullRequests: Write],
        tool: "id state body url author submittedAt",
        effect: Adds,
        send: |op, github| {
            let on_wire = |it: &LineComment| object!(it => path, body, line, side, start_line, start_side);
            let comments: Vec<_> = op.comments.iter().map(on_wire).collect();
            let body = object!(op => commit_id, body, event; "comments": comments);
            github.post(route![op.repo, "pulls", op.pull_number, "reviews"]).body(body).fetch().await
        },
        recovery: Find(body) |op, github, marker| {
            let list = github.get(route![op.repo, "pulls", op.pull_number, "reviews"]);
            let mut reviews: Vec<Value> = list.all().await?;
            // Nobody else can see a review that a failed attempt left pending.
            reviews.retain(|review| review["state"] != "PENDING");
            super::common::own_among(github, &reviews, marker).await
        },
    }

    /// Delete our own review that was never submitted.
    DeletePendingReview(repo: Repo, pull_number: u64, review_id: u64) -> Done {
        needs: [PullRequests: Write],
        effect: Replaces,
        send: |op, github| {
            let route = route![op.repo, "pulls", op.pull_number, "reviews", op.review_id];
            github.delete(route).confirm(object!("deleted": true, "reviewId": op.review_id)).await
        },
        recovery: Find |op, github| {
            let route = route![op.repo, "pulls", op.pull_number, "reviews", op.review_id];
            github.get(route).gone(object!("deleted": true, "reviewId": op.review_id)).await
        },
    }

    /// Dismiss a review.
    DismissReview(repo: Repo, pull_number: u64, review_id: u64, message: String) -> Review {
        needs: [PullRequests: Write],
        effect: Replaces,
        send: |op, github| {
            let route = route![op.repo, "pulls", op.pull_number, "reviews", op.review_id, "dismissals"];
            github.put(route).body(object!(op => message)).fetch().await
        },
        recovery: Find |op, github| {
            let route = route![op.repo, "pulls", op.pull_number, "reviews", op.review_id];
            let review: Review = github.get(route).fetch().await?;
            Ok((review.state == "DISMISSED").then_some(review))
        },
    }

    /// Reply in a review thread. Give its first comment's id.
    ReplyToReviewComment(repo: Repo, pull_number: u64, comment_id: u64, body: String) -> Comment {
        needs: [PullRequests: Write],
        tool: "id url author createdAt",
        effect: Adds,
        send: |op, github| {
            let route = route![op.repo, "pulls", op.pull_number, "comments", op.comment_id, "replies"];
            github.post(route).body(object!(op => body)).fetch().await
        },
        recovery: Find(body) |op, github, marker| {
            let list = github.get(route![op.repo, "pulls", op.pull_number, "comments"]);
            list.find_own(Paging::ALL, marker).await
        },
    }

    /// Mark a review thread as resolved.
    ResolveReviewThread(thread_id: String) -> ThreadPlace {
        needs: [PullRequests: Write, Contents: Write],
        tool: "threadId isResolved",
        targets: |op, targets| targets.and(Unnamed::RepositoryOfThread(op.thread_id.clone())),
        effect: Adds,
        send: |op, github| {
            let (input, selection) = (object!("threadId": op.thread_id), format!("thread {{ {PLACE} }}"));
            github.mutate("resolveReviewThread", input, &selection, "thread").await
        },
        recovery: Repeat,
    }
}
