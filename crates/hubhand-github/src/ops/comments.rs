//! Comments on issues and pull requests.

use jiff::Timestamp;

use super::common::{Detail, Done};
use crate::declare::{choices, object, reads, records, route, writes};
use crate::{Association, Client, Login, Page, Paging, Repo, Result};

records! {
    /// A comment on an issue, pull request or gist.
    pub struct Comment {
        id: u64,
        node_id: String,
        url: String = "html_url|url",
        body: String,
        author: Option<Login> = "user",
        author_association: Association,
        created_at: Timestamp,
        updated_at: Timestamp,
    }

    /// Where a comment of any kind is.
    pub struct CommentPlace {
        /// Such as `IssueComment` or `DiscussionComment`.
        kind: String = "__typename",
        repository: Repo = "repository.nameWithOwner|discussion.repository.nameWithOwner",
        author: Option<Login>,
    }
}

choices! {
    /// Why a comment is hidden.
    HideReason {
        Spam = "SPAM", Abuse = "ABUSE", OffTopic = "OFF_TOPIC", Outdated = "OUTDATED",
        Duplicate = "DUPLICATE", Resolved = "RESOLVED", LowQuality = "LOW_QUALITY",
    }
}

reads! {
    /// List the comments on an issue or PR, oldest first.
    ListIssueComments(repo: Repo, issue_number: u64) -> Page<Comment> {
        optional { paging: Paging = Paging::FIRST, detail: Detail = Detail::Summary }
        needs: [Issues: Read],
        tool: "",
        read: |op, github| {
            github.get(route![op.repo, "issues", op.issue_number, "comments"]).list(op.paging).await
        },
    }

    /// Get a comment on an issue or PR.
    GetIssueComment(repo: Repo, comment_id: u64) -> Comment {
        needs: [Issues: Read],
        read: |op, github| github.get(route![op.repo, "issues/comments", op.comment_id]).fetch().await,
    }

    /// Find the repository of a comment's node id.
    LocateComment(node_id: String) -> CommentPlace {
        needs: [Issues: Read, PullRequests: Read, Discussions: Read],
        read: |op, github| {
            let query = "query($id: ID!) { node(id: $id) { __typename
                ... on Comment { author { __typename login } }
                ... on RepositoryNode { repository { nameWithOwner } }
                ... on DiscussionComment { discussion { repository { nameWithOwner } } } } }";
            github.graphql(query).with(object!("id": op.node_id)).at("node").await
        },
    }
}

writes! {
    /// Comment on an issue.
    AddIssueComment(repo: Repo, issue_number: u64, body: String) -> Comment {
        needs: [Issues: Write],
        tool: "id url body author createdAt",
        effect: Adds,
        send: |op, github| add(github, &op.repo, op.issue_number, &op.body).await,
        recovery: Find(body) |op, github, marker| find(github, &op.repo, op.issue_number, marker).await,
    }

    /// Comment on a pull request.
    AddPullRequestComment(repo: Repo, pull_number: u64, body: String) -> Comment {
        needs: [PullRequests: Write],
        tool: "id url body author createdAt",
        effect: Adds,
        send: |op, github| add(github, &op.repo, op.pull_number, &op.body).await,
        recovery: Find(body) |op, github, marker| find(github, &op.repo, op.pull_number, marker).await,
    }

    /// Replace the text of an issue comment.
    UpdateIssueComment(repo: Repo, comment_id: u64, body: String) -> Comment {
        needs: [Issues: Write],
        tool: "id url body updatedAt",
        effect: Replaces,
        send: |op, github| update(github, &op.repo, op.comment_id, &op.body).await,
        recovery: Repeat,
    }

    /// Replace the text of a pull request comment.
    UpdatePullRequestComment(repo: Repo, comment_id: u64, body: String) -> Comment {
        needs: [PullRequests: Write],
        tool: "id url body updatedAt",
        effect: Replaces,
        send: |op, github| update(github, &op.repo, op.comment_id, &op.body).await,
        recovery: Repeat,
    }

    /// Delete an issue comment.
    DeleteIssueComment(repo: Repo, comment_id: u64) -> Done {
        needs: [Issues: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| delete(github, &op.repo, op.comment_id).await,
        recovery: Find |op, github| deleted(github, &op.repo, op.comment_id).await,
    }

    /// Delete a pull request comment.
    DeletePullRequestComment(repo: Repo, comment_id: u64) -> Done {
        needs: [PullRequests: Write],
        tool: "",
        effect: Replaces,
        send: |op, github| delete(github, &op.repo, op.comment_id).await,
        recovery: Find |op, github| deleted(github, &op.repo, op.comment_id).await,
    }

    /// Hide a comment of any kind.
    MinimizeComment(node_id: String, reason: HideReason) -> bool {
        needs: [Issues: Write],
        effect: Replaces,
        send: |op, github| {
            let input = object!("subjectId": op.node_id, "classifier": op.reason);
            let selection = "minimizedComment { isMinimized }";
            github.mutate("minimizeComment", input, selection, "minimizedComment.isMinimized").await
        },
        recovery: Repeat,
    }
}

async fn add(github: &Client, repo: &Repo, number: u64, body: &str) -> Result<Comment> {
    github
        .post(route![*repo, "issues", number, "comments"])
        .body(object!("body": body))
        .fetch()
        .await
}

async fn find(github: &Client, repo: &Repo, number: u64, marker: &str) -> Result<Option<Comment>> {
    github.get(route![*repo, "issues", number, "comments"]).find_own(Paging::ALL, marker).await
}

async fn update(github: &Client, repo: &Repo, id: u64, body: &str) -> Result<Comment> {
    github.patch(route![*repo, "issues/comments", id]).body(object!("body": body)).fetch().await
}

async fn delete(github: &Client, repo: &Repo, id: u64) -> Result<Done> {
    let request = github.delete(route![*repo, "issues/comments", id]);
    request.confirm(object!("deleted": true, "commentId": id)).await
}

async fn deleted(github: &Client, repo: &Repo, id: u64) -> Result<Option<Done>> {
    let request = github.get(route![*repo, "issues/comments", id]);
    request.gone(object!("deleted": true, "commentId": id)).await
}
