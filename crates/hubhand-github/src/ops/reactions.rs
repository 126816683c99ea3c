//! Emoji reactions.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::client::Route;
use crate::declare::{choices, object, reads, records, route, writes};
use crate::{Client, Login, Page, Paging, Repo, Result};

choices! {
    /// A reaction's emoji.
    Emoji {
        ThumbsUp = "+1", ThumbsDown = "-1", Laugh = "laugh", Confused = "confused",
        Heart = "heart", Hooray = "hooray", Rocket = "rocket", Eyes = "eyes",
    }
}

records! {
    /// One account's reaction.
    pub struct Reaction { id: u64, content: String, user: Option<Login> }
}

/// A page of reactions, and how many of each it holds.
#[derive(Debug, Clone, Serialize)]
pub struct Reactions {
    pub total: usize,
    pub counts: BTreeMap<String, u64>,
    #[serde(flatten)]
    pub page: Page<Reaction>,
}

reads! {
    /// List the reactions to an issue or PR.
    ListIssueReactions(repo: Repo, issue_number: u64) -> Reactions {
        optional { content: Option<Emoji>, paging: Paging = Paging::FIRST }
        needs: [Issues: Read],
        tool: "reactions: content user",
        read: |op, github| {
            let route = route![op.repo, "issues", op.issue_number, "reactions"];
            list(github, route, op.content, op.paging).await
        },
    }

    /// List the reactions to a comment.
    ListCommentReactions(repo: Repo, comment_id: u64) -> Reactions {
        optional { content: Option<Emoji>, paging: Paging = Paging::FIRST }
        needs: [Issues: Read],
        tool: "reactions: content user",
        read: |op, github| {
            let route = route![op.repo, "issues/comments", op.comment_id, "reactions"];
            list(github, route, op.content, op.paging).await
        },
    }
}

writes! {
    /// React to an issue or PR.
    AddIssueReaction(repo: Repo, issue_number: u64, content: Emoji) -> Reaction {
        needs: [Issues: Write],
        tool: "id content user +issueNumber",
        effect: Adds,
        send: |op, github| {
            add(github, route![op.repo, "issues", op.issue_number, "reactions"], op.content).await
        },
        recovery: Repeat,
    }

    /// React to a comment.
    AddCommentReaction(repo: Repo, comment_id: u64, content: Emoji) -> Reaction {
        needs: [Issues: Write],
        tool: "id content user +commentId",
        effect: Adds,
        send: |op, github| {
            let route = route![op.repo, "issues/comments", op.comment_id, "reactions"];
            add(github, route, op.content).await
        },
        recovery: Repeat,
    }

    /// React to a comment on a pull request's code.
    AddReviewCommentReaction(repo: Repo, comment_id: u64, content: Emoji) -> Reaction {
        needs: [PullRequests: Write],
        effect: Adds,
        send: |op, github| {
            let route = route![op.repo, "pulls/comments", op.comment_id, "reactions"];
            add(github, route, op.content).await
        },
        recovery: Repeat,
    }

    /// React to anything that has a node id, such as a review or a discussion.
    AddNodeReaction(node_id: String, content: Emoji) -> String {
        needs: [],
        effect: Adds,
        send: |op, github| {
            let content = match op.content {
                Emoji::ThumbsUp => "THUMBS_UP".to_owned(),
                Emoji::ThumbsDown => "THUMBS_DOWN".to_owned(),
                other => other.as_str().to_ascii_uppercase(),
            };
            let input = object!("subjectId": op.node_id, "content": content);
            github.mutate("addReaction", input, "reaction { content }", "reaction.content").await
        },
        recovery: Repeat,
    }
}

async fn list(
    github: &Client,
    route: Route,
    only: Option<Emoji>,
    paging: Paging,
) -> Result<Reactions> {
    let page: Page<Reaction> =
        github.get(route).query(object!("content": only)).list(paging).await?;
    let mut counts = BTreeMap::new();
    for reaction in &page.items {
        *counts.entry(reaction.content.clone()).or_default() += 1;
    }
    Ok(Reactions { total: page.items.len(), counts, page })
}

async fn add(github: &Client, route: Route, content: Emoji) -> Result<Reaction> {
    github.post(route).body(object!("content": content)).fetch().await
}
