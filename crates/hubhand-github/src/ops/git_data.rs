//! Commits made through the API, which GitHub signs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::branches::branch_ref;
use crate::declare::{ToJson, Update, nested_input, object, reads, records, route, writes};
use crate::{Client, Repo, Result};

records! {
    /// A commit object.
    pub struct GitCommit {
        sha: String = "sha|oid",
        url: String = "html_url|url",
        tree: String = "tree.sha|tree.oid",
        message: String,
        parents: Vec<String> = "parents.sha",
    }
}

/// A file's whole new content, or its deletion.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    pub path: String,
    /// `None` deletes the file.
    pub content: Option<Vec<u8>>,
}

impl ToJson for FileChange {
    fn to_json(&self) -> Option<Value> {
        let content = self.content.as_deref().map(String::from_utf8_lossy);
        Some(json!({ "path": self.path, "content": content }))
    }
}

/// A blob's content.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Bytes(pub Vec<u8>);

impl ToJson for Bytes {
    fn to_json(&self) -> Option<Value> {
        Some(String::from_utf8_lossy(&self.0).into())
    }
}

nested_input! {
    /// One path of a new tree.
    TreeChange(
        path: String,
        /// `100644`, `100755`, `120000` or `160000`.
        mode: String,
        /// `Clear` deletes the path.
        sha: Update<String>,
    )
}

reads! {
    /// Get a commit's tree and parents.
    GetGitCommit(repo: Repo, sha: String) -> GitCommit {
        needs: [Contents: Read],
        read: |op, github| github.get(route![op.repo, "git/commits", op.sha]).fetch().await,
    }
}

writes! {
    /// Commit plain files to a branch whose head is known.
    CreateCommitOnBranch(repo: Repo, branch: String, expected_head: String, message: String) -> GitCommit {
        program { changes: Vec<FileChange> }
        needs: [Contents: Write],
        targets: |op, targets| targets.branch(&op.branch).files(op.changes.iter().map(|it| &it.path)),
        effect: Replaces,
        send: |op, github| op.commit(github).await,
        recovery: Find |op, github| {
            let head = branch_ref(github, &op.repo, &op.branch).await?.sha;
            let commit: GitCommit = github.get(route![op.repo, "git/commits", head]).fetch().await?;
            let is_ours = commit.parents == [op.expected_head.clone()]
                && commit.message.split_whitespace().eq(op.message.split_whitespace());
            Ok(is_ours.then_some(commit))
        },
    }

    /// Store a blob, and get its SHA.
    CreateBlob(repo: Repo) -> String {
        program { content: Bytes }
        needs: [Contents: Write],
        effect: Adds,
        send: |op, github| {
            let body = object!("content": BASE64_STANDARD.encode(&op.content.0), "encoding": "base64");
            github.post(route![op.repo, "git/blobs"]).body(body).at("sha").await
        },
        recovery: Repeat,
    }

    /// Store a tree, and get its SHA.
    CreateTree(repo: Repo, changes: Vec<TreeChange>) -> String {
        optional { base_tree: Option<String> }
        needs: [Contents: Write],
        targets: |op, targets| targets.files(op.changes.iter().map(|change| &change.path)),
        effect: Adds,
        send: |op, github| {
            let entry = |change: &TreeChange| {
                let kind = if change.mode == "160000" { "commit" } else { "blob" };
                object!(change => path, mode, sha; "type": kind)
            };
            let tree: Vec<_> = op.changes.iter().map(entry).collect();
            let body = object!(op => base_tree; "tree": tree);
            github.post(route![op.repo, "git/trees"]).body(body).at("sha").await
        },
        recovery: Repeat,
    }

    /// Store a commit, which no branch points at yet.
    CreateGitCommit(repo: Repo, message: String, tree: String, parents: Vec<String>) -> GitCommit {
        needs: [Contents: Write],
        effect: Adds,
        send: |op, github| {
            let body = object!(op => message, tree, parents);
            github.post(route![op.repo, "git/commits"]).body(body).fetch().await
        },
        recovery: Repeat,
    }
}

impl CreateCommitOnBranch {
    pub(super) async fn commit(&self, github: &Client) -> Result<GitCommit> {
        let (mut additions, mut deletions) = (Vec::new(), Vec::new());
        for FileChange { path, content } in &self.changes {
            match content.as_ref().map(|bytes| BASE64_STANDARD.encode(bytes)) {
                Some(contents) => additions.push(object!("path": path, "contents": contents)),
                None => deletions.push(object!("path": path)),
            }
        }
        let (headline, body) = self.message.split_once('\n').unwrap_or((&self.message, ""));
        let body = Some(body.trim_start_matches(['\r', '\n'])).filter(|body| !body.is_empty());
        let input = object!(
            "branch": object!("repositoryNameWithOwner": self.repo.to_string(), "branchName": self.branch),
            "expectedHeadOid": self.expected_head,
            "message": object!("headline": headline.trim_end(), "body": body),
            "fileChanges": object!("additions": additions, "deletions": deletions),
        );
        let selection = "commit { oid url message tree { oid } }";
        let commit: GitCommit =
            github.mutate("createCommitOnBranch", input, selection, "commit").await?;
        Ok(GitCommit { parents: vec![self.expected_head.clone()], ..commit })
    }
}
