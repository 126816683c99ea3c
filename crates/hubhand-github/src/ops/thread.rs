//! A whole issue or pull request, with who wrote and changed each text and when.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::common::parsed;
use crate::declare::{object, reads, records};
use crate::{Association, Client, Error, Login, Repo, Result};

records! {
    /// An issue or pull request, with everything said on it.
    pub struct Thread {
        /// Who the token acts as.
        viewer: Login,
        /// The number in the viewer's noreply address.
        viewer_id: Option<u64> = "viewer.databaseId",
        default_branch: String,
        number: u64,
        title: String,
        /// When the title was last changed.
        renamed_at: Option<Timestamp>,
        /// `OPEN`, `CLOSED` or `MERGED`.
        state: String = "issueState|pullState",
        /// The description, with its author.
        opening: Post = "",
        labels: Vec<ThreadLabel> = "labels.nodes",
        /// Oldest first.
        comments: Vec<Post> = "comments.nodes",
        /// `None` for an issue.
        pull: Option<ThreadPull>,
    }

    /// A text that someone wrote: a description, comment or review.
    pub struct Post {
        /// The id that REST uses.
        id: u64 = "fullDatabaseId|databaseId",
        node_id: String = "id",
        url: String,
        /// `None` for a deleted account.
        author: Option<Login>,
        author_association: Association,
        body: String,
        /// When others could first read it.
        created_at: Timestamp = "publishedAt|createdAt",
        last_edited_at: Option<Timestamp>,
        /// Who edited it last.
        editor: Option<Login>,
        is_minimized: bool,
        viewer_did_author: bool,
        /// Whether the viewer has reacted to it with eyes.
        acknowledged: bool,
    }

    /// A label, and its latest addition.
    pub struct ThreadLabel {
        name: String,
        added_by: Option<Login> = "added.actor",
        added_at: Option<Timestamp> = "added.createdAt",
    }

    /// What only a pull request's thread has.
    pub struct ThreadPull {
        head_ref: String = "headRefName",
        head_sha: String = "headRefOid",
        /// `None` once a fork is deleted.
        head_repository: Option<Repo> = "headRepository.nameWithOwner",
        /// The server's time of the latest push to any branch of the head repository.
        head_pushed_at: Option<Timestamp> = "headRepository.pushedAt",
        base_ref: String = "baseRefName",
        base_sha: String = "baseRefOid",
        cross_repository: bool = "isCrossRepository",
        draft: bool = "isDraft",
        merged: bool,
        auto_merge: bool = "autoMergeRequest",
        reviews: Vec<ThreadReview> = "reviews.nodes",
        review_threads: Vec<CodeThread> = "reviewThreads.nodes",
    }

    /// A review in a thread.
    pub struct ThreadReview {
        post: Post = "",
        /// `APPROVED`, `CHANGES_REQUESTED`, `COMMENTED`, `DISMISSED` or `PENDING`.
        state: String,
        /// The commit that was reviewed.
        commit: Option<String> = "commit.oid",
    }

    /// A conversation on lines of a pull request's code.
    pub struct CodeThread {
        id: String,
        path: String,
        /// `None` once the code has changed.
        line: Option<u64>,
        start_line: Option<u64>,
        original_line: Option<u64>,
        resolved: bool = "isResolved",
        resolved_by: Option<Login>,
        outdated: bool = "isOutdated",
        diff_hunk: String,
        comments: Vec<Post> = "comments.nodes",
    }
}

reads! {
    /// Get a whole issue or pull request. It takes one request, unless a list is over 100 long.
    GetThread(repo: Repo, number: u64) -> Thread {
        needs: [Contents: Read, Issues: Read, PullRequests: Read],
        read: |op, github| {
            let query = github.graphql(&document()).on(&op.repo).with(object!(op => number));
            let mut data: Value = query.at("").await?;
            let mut item = data["repository"]["item"].take();
            if !item.is_object() {
                return Err(Error::NotFound { message: format!("{}#{}", op.repo, op.number) });
            }
            fetch_rest(github, &mut item).await?;
            item["viewer"] = data["viewer"].take();
            item["defaultBranch"] = data["repository"]["defaultBranchRef"]["name"].take();
            let thread: Thread = parsed(&flattened(item))?;
            github.learn_viewer(&thread.viewer);
            Ok(thread)
        },
    }
}

const POST: &str = "id databaseId url body createdAt publishedAt lastEditedAt authorAssociation
    viewerDidAuthor author { __typename login } editor { __typename login }
    fullDatabaseId # optional
    reactionGroups { content viewerHasReacted } # optional
";

/// A list that may need more than one page.
#[derive(Clone, Copy)]
enum List {
    Comments,
    Labelings,
    Reviews,
    CodeThreads,
    CodeComments,
}

impl List {
    fn key(self) -> &'static str {
        match self {
            Self::Comments | Self::CodeComments => "comments",
            Self::Labelings => "timelineItems",
            Self::Reviews => "reviews",
            Self::CodeThreads => "reviewThreads",
        }
    }

    fn selection(self, cursor: &str) -> String {
        let comment = format!("{POST} isMinimized # optional\n");
        let (filter, nodes) = match self {
            Self::Comments => ("", comment),
            Self::CodeComments => ("", format!("{comment} diffHunk")),
            Self::Reviews => ("", format!("{comment} state commit {{ oid }}")),
            Self::Labelings => (
                ", itemTypes: [LABELED_EVENT]",
                "... on LabeledEvent { createdAt label { name } actor { __typename login } }"
                    .into(),
            ),
            Self::CodeThreads => (
                "",
                format!(
                    "id path line startLine originalLine isResolved isOutdated
                     resolvedBy {{ login }} {}",
                    Self::CodeComments.selection("")
                ),
            ),
        };
        let key = self.key();
        format!(
            "{key}(first: 100{filter}{cursor}) {{
                nodes {{ {nodes} }} pageInfo {{ hasNextPage endCursor }} }}"
        )
    }

    /// Appends the later pages of this list of `parent`, which is of the type `kind`.
    async fn complete(self, github: &Client, kind: &str, parent: &mut Value) -> Result<()> {
        let (id, key) = (parent["id"].clone(), self.key());
        let Some(list) = parent.get_mut(key).filter(|list| list["pageInfo"]["hasNextPage"] == true)
        else {
            return Ok(());
        };
        let query = format!(
            "query($id: ID!, $after: String) {{ node(id: $id) {{ ... on {kind} {{ {} }} }} }}",
            self.selection(", after: $after")
        );
        let variables = object!("id": id, "after": list["pageInfo"]["endCursor"]);
        let rest =
            github.graphql(&query).with(variables).nodes(&format!("node.{key}"), u64::MAX).await?;
        if let Some(nodes) = list["nodes"].as_array_mut() {
            nodes.extend(rest);
        }
        Ok(())
    }
}

fn document() -> String {
    let [comments, labelings, reviews, code_threads] =
        [List::Comments, List::Labelings, List::Reviews, List::CodeThreads]
            .map(|it| it.selection(""));
    let shared = format!(
        "{POST} number title labels(first: 100) {{ nodes {{ name }} }} {comments} {labelings}
        renames: timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) {{
            nodes {{ ... on RenamedTitleEvent {{ createdAt }} }} }}"
    );
    format!(
        "query($owner: String!, $name: String!, $number: Int!) {{
            viewer {{ login databaseId }}
            repository(owner: $owner, name: $name) {{
                defaultBranchRef {{ name }}
                item: issueOrPullRequest(number: $number) {{
                    __typename
                    ... on Issue {{ issueState: state {shared} }}
                    ... on PullRequest {{
                        pullState: state {shared} {reviews} {code_threads}
                        headRefName headRefOid headRepository {{ nameWithOwner pushedAt }}
                        baseRefName baseRefOid isCrossRepository isDraft merged
                        autoMergeRequest {{ mergeMethod }} # optional
                    }}
                }}
            }}
        }}"
    )
}

async fn fetch_rest(github: &Client, item: &mut Value) -> Result<()> {
    let kind = if item["__typename"] == "PullRequest" { "PullRequest" } else { "Issue" };
    for list in [List::Comments, List::Labelings, List::Reviews, List::CodeThreads] {
        list.complete(github, kind, item).await?;
    }
    for code_thread in nodes_mut(item, "reviewThreads") {
        List::CodeComments.complete(github, "PullRequestReviewThread", code_thread).await?;
    }
    Ok(())
}

fn nodes_mut<'a>(
    parent: &'a mut Value,
    list: &str,
) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    let nodes = parent.get_mut(list).and_then(|list| list.get_mut("nodes")?.as_array_mut());
    nodes.into_iter().flatten().filter(|node| node.is_object())
}

/// Works out the fields that GitHub gives only as lists of events and reactions.
fn flattened(mut item: Value) -> Value {
    let labelings: Vec<Value> = nodes_mut(&mut item, "timelineItems").map(Value::take).collect();
    for label in nodes_mut(&mut item, "labels") {
        label["added"] =
            json!(labelings.iter().rfind(|event| event["label"]["name"] == label["name"]));
    }
    item["renamedAt"] = item["renames"]["nodes"][0]["createdAt"].clone();
    for code_thread in nodes_mut(&mut item, "reviewThreads") {
        code_thread["diffHunk"] = code_thread["comments"]["nodes"][0]["diffHunk"].clone();
        nodes_mut(code_thread, "comments").for_each(note_acknowledgement);
    }
    for list in ["comments", "reviews"] {
        nodes_mut(&mut item, list).for_each(note_acknowledgement);
    }
    note_acknowledgement(&mut item);
    if item["__typename"] == "PullRequest" {
        item["pull"] = item.clone();
    }
    item
}

fn note_acknowledgement(post: &mut Value) {
    let mut groups = post["reactionGroups"].as_array().into_iter().flatten();
    let seen = groups.any(|group| group["content"] == "EYES" && group["viewerHasReacted"] == true);
    post["acknowledged"] = seen.into();
}
