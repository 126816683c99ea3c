//! Discussions, which only GraphQL serves.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::common::{Detail, own_among, parsed, same_name, unknown};
use crate::client::Graphql;
use crate::declare::{FromWire, choices, object, reads, records, writes};
use crate::{Association, Client, Login, Repo, Result};

/// How many pages of the newest discussions are searched for a marker.
const OWN_PAGES: u64 = 3;

choices! {
    /// Why a discussion is closed.
    Resolution { Resolved = "RESOLVED", Outdated = "OUTDATED", Duplicate = "DUPLICATE" }
}

records! {
    /// A discussion.
    pub struct Discussion {
        node_id: String = "id",
        number: u64,
        title: String,
        body: String,
        url: String,
        author: Option<Login>,
        author_association: Association,
        category: String = "category.name",
        labels: Vec<String> = "labels.nodes.name",
        closed: bool,
        answer_chosen: bool = "answerChosenAt",
        comments_count: u64 = "comments.totalCount",
        created_at: Timestamp,
        updated_at: Timestamp,
    }

    /// A comment in a discussion, with up to 100 replies.
    pub struct DiscussionComment {
        node_id: String = "id",
        url: String,
        body: String,
        author: Option<Login>,
        author_association: Association,
        is_answer: bool,
        is_minimized: bool,
        created_at: Timestamp,
        updated_at: Timestamp,
        reply_count: Option<u64> = "replies.totalCount",
        replies: Vec<DiscussionComment> = "replies.nodes",
    }

    /// A category of discussions.
    pub struct Category { node_id: String = "id", name: String, slug: String }
}

/// A stretch of a list that is paged by cursor.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CursorPage<T> {
    pub has_next_page: bool,
    /// The `after` of the next page.
    pub end_cursor: Option<String>,
    pub items: Vec<T>,
}

const DISCUSSION: &str = "id number title body url closed answerChosenAt createdAt updatedAt
    authorAssociation author { __typename login } category { name } comments { totalCount }
    labels(first: 100) { nodes { name } }";

const COMMENT: &str = "id url body isAnswer isMinimized createdAt updatedAt authorAssociation
    author { __typename login }";

reads! {
    /// List discussions, last updated first.
    ListDiscussions(repo: Repo) -> CursorPage<Discussion> {
        optional {
            category: Option<String>,
            per_page: u64 = 20,
            /// endCursor.
            after: Option<String>,
        }
        program { open_only: bool }
        needs: [Discussions: Read],
        tool: "discussions: id=nodeId number title url author category answerChosen createdAt updatedAt",
        read: |op, github| {
            let category = match &op.category {
                Some(name) => Some(category_id(github, &op.repo, name).await?),
                None => None,
            };
            let variables = object!(op => after; "first": op.per_page.clamp(1, 100),
                "category": category, "states": op.open_only.then(|| vec!["OPEN"]));
            let query = discussions(github, &op.repo, "UPDATED_AT").with(variables);
            cursor_page(&query.at("repository.discussions").await?)
        },
    }

    /// Get a discussion.
    GetDiscussion(repo: Repo, discussion_number: u64) -> Discussion {
        optional { detail: Detail = Detail::Summary }
        needs: [Discussions: Read],
        tool: "id=nodeId number title body url author category answerChosen commentsCount createdAt \
               updatedAt",
        read: |op, github| get_discussion(github, &op.repo, op.discussion_number).await,
    }

    /// List a discussion's comments and replies.
    ListDiscussionComments(repo: Repo, discussion_number: u64) -> CursorPage<DiscussionComment> {
        optional {
            per_page: u64 = 20,
            /// endCursor.
            after: Option<String>,
            detail: Detail = Detail::Summary,
        }
        needs: [Discussions: Read],
        tool: "comments: id=nodeId author body isAnswer createdAt replyCount replies{author body createdAt}",
        read: |op, github| {
            let variables = object!(op => after; "first": op.per_page.clamp(1, 100));
            let query = comments(github, &op.repo, op.discussion_number).with(variables);
            cursor_page(&query.at("repository.discussion.comments").await?)
        },
    }

    /// List the categories of discussions.
    ListDiscussionCategories(repo: Repo) -> Vec<Category> {
        needs: [Discussions: Read],
        read: |op, github| categories(github, &op.repo).await,
    }
}

writes! {
    /// Comment on a discussion.
    AddDiscussionComment(repo: Repo, discussion_number: u64, body: String) -> DiscussionComment {
        program {
            /// The node id of the top-level comment to reply to.
            reply_to_id: Option<String>,
        }
        needs: [Discussions: Write],
        tool: "id=nodeId url body author createdAt",
        effect: Adds,
        send: |op, github| {
            let id = get_discussion(github, &op.repo, op.discussion_number).await?.node_id;
            let input = object!(op => body; "discussionId": id, "replyToId": op.reply_to_id);
            let selection = format!("comment {{ {COMMENT} }}");
            github.mutate("addDiscussionComment", input, &selection, "comment").await
        },
        recovery: Find(body) |op, github, marker| {
            let query = comments(github, &op.repo, op.discussion_number).with(object!("first": 100));
            let mut all = query.nodes("repository.discussion.comments", u64::MAX).await?;
            let replies = all.iter().filter_map(|comment| comment["replies"]["nodes"].as_array());
            all.extend(replies.flatten().cloned().collect::<Vec<_>>());
            own_among(github, &all, marker).await
        },
    }

    /// Replace the text of a discussion's comment.
    UpdateDiscussionComment(repo: Repo, node_id: String, body: String) -> DiscussionComment {
        needs: [Discussions: Write],
        effect: Replaces,
        send: |op, github| {
            let input = object!(op => body; "commentId": op.node_id);
            let selection = format!("comment {{ {COMMENT} }}");
            github.mutate("updateDiscussionComment", input, &selection, "comment").await
        },
        recovery: Repeat,
    }

    /// Start a discussion.
    CreateDiscussion(repo: Repo, category_id: String, title: String, body: String) -> Discussion {
        needs: [Discussions: Write],
        effect: Adds,
        send: |op, github| {
            let query =
                "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) { id } }";
            let id: String = github.graphql(query).on(&op.repo).at("repository.id").await?;
            let input = object!(op => title, body; "repositoryId": id, "categoryId": op.category_id);
            change(github, "createDiscussion", input).await
        },
        recovery: Find(body) |op, github, marker| {
            let query = discussions(github, &op.repo, "CREATED_AT").with(object!("first": 100));
            own_among(github, &query.nodes("repository.discussions", OWN_PAGES).await?, marker).await
        },
    }

    /// Change a discussion.
    UpdateDiscussion(repo: Repo, node_id: String) -> Discussion {
        optional { title: Option<String>, body: Option<String> }
        needs: [Discussions: Write],
        effect: Replaces,
        send: |op, github| {
            let input = object!(op => title, body; "discussionId": op.node_id);
            change(github, "updateDiscussion", input).await
        },
        recovery: Repeat,
    }

    /// Close a discussion.
    CloseDiscussion(repo: Repo, discussion_number: u64, reason: Resolution) -> Discussion {
        needs: [Discussions: Write],
        effect: Replaces,
        send: |op, github| {
            let discussion = get_discussion(github, &op.repo, op.discussion_number).await?;
            if discussion.closed {
                return Ok(discussion);
            }
            let input = object!(op => reason; "discussionId": discussion.node_id);
            change(github, "closeDiscussion", input).await
        },
        recovery: Repeat,
    }

    /// Take labels off a discussion, by their node ids.
    RemoveDiscussionLabels(repo: Repo, node_id: String, label_ids: Vec<String>) -> () {
        needs: [Discussions: Write],
        effect: Replaces,
        send: |op, github| {
            let input = object!("labelableId": op.node_id, "labelIds": op.label_ids);
            let (mutation, selection) = ("removeLabelsFromLabelable", "labelable { __typename }");
            github.mutate::<Value>(mutation, input, selection, "labelable").await.map(drop)
        },
        recovery: Repeat,
    }

    /// Add labels to a discussion, by their node ids.
    AddDiscussionLabels(repo: Repo, node_id: String, label_ids: Vec<String>) -> () {
        needs: [Discussions: Write],
        effect: Adds,
        send: |op, github| {
            let input = object!("labelableId": op.node_id, "labelIds": op.label_ids);
            let selection = "labelable { __typename }";
            github.mutate::<Value>("addLabelsToLabelable", input, selection, "labelable").await.map(drop)
        },
        recovery: Repeat,
    }
}

fn cursor_page<T: FromWire>(connection: &Value) -> Result<CursorPage<T>> {
    Ok(CursorPage {
        has_next_page: parsed(&connection["pageInfo"]["hasNextPage"])?,
        end_cursor: parsed(&connection["pageInfo"]["endCursor"])?,
        items: parsed(&connection["nodes"])?,
    })
}

fn discussions<'a>(github: &'a Client, repo: &Repo, latest_by: &str) -> Graphql<'a> {
    let query = format!(
        "query($owner: String!, $name: String!, $first: Int!, $after: String, $category: ID,
               $states: [DiscussionState!]) {{
            repository(owner: $owner, name: $name) {{
                discussions(first: $first, after: $after, categoryId: $category, states: $states,
                            orderBy: {{ field: {latest_by}, direction: DESC }}) {{
                    pageInfo {{ hasNextPage endCursor }} nodes {{ {DISCUSSION} }} }} }} }}"
    );
    github.graphql(&query).on(repo)
}

fn comments<'a>(github: &'a Client, repo: &Repo, number: u64) -> Graphql<'a> {
    let query = format!(
        "query($owner: String!, $name: String!, $number: Int!, $first: Int!, $after: String) {{
            repository(owner: $owner, name: $name) {{ discussion(number: $number) {{
                comments(first: $first, after: $after) {{
                    pageInfo {{ hasNextPage endCursor }}
                    nodes {{ {COMMENT} replies(last: 100) {{ totalCount nodes {{ {COMMENT} }} }} }}
                }} }} }} }}"
    );
    github.graphql(&query).on(repo).with(object!("number": number))
}

async fn get_discussion(github: &Client, repo: &Repo, number: u64) -> Result<Discussion> {
    let query = format!(
        "query($owner: String!, $name: String!, $number: Int!) {{
            repository(owner: $owner, name: $name) {{ discussion(number: $number) {{ {DISCUSSION} }} }} }}"
    );
    github
        .graphql(&query)
        .on(repo)
        .with(object!("number": number))
        .at("repository.discussion")
        .await
}

async fn change(
    github: &Client,
    mutation: &str,
    input: serde_json::Map<String, Value>,
) -> Result<Discussion> {
    github.mutate(mutation, input, &format!("discussion {{ {DISCUSSION} }}"), "discussion").await
}

async fn categories(github: &Client, repo: &Repo) -> Result<Vec<Category>> {
    let query = "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {
        discussionCategories(first: 100) { nodes { id name slug } } } }";
    github.graphql(query).on(repo).at("repository.discussionCategories.nodes").await
}

async fn category_id(github: &Client, repo: &Repo, name: &str) -> Result<String> {
    let all = categories(github, repo).await?;
    match all.iter().find(|category| same_name(&category.name, name) || category.slug == name) {
        Some(category) => Ok(category.node_id.clone()),
        None => Err(unknown("discussion category", name, all.iter().map(|it| it.name.as_str()))),
    }
}
