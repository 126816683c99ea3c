//! Commits, refs and changed files.

use serde_json::{Value, json};

use super::{Object, escape};
use crate::github::git::diff::FileDiff;
use crate::github::world::{Commit, Id, Signature, World};

/// GitHub leaves out the patch of a file whose diff is longer than this.
const LONGEST_PATCH: usize = 20_000;

impl Signature {
    pub(crate) fn json(&self) -> Value {
        json!({"name": self.name, "email": self.email, "date": self.date})
    }
}

impl World {
    /// A commit's id with its two addresses.
    pub fn commit_link_json(&self, repo: Id, sha: &str) -> Value {
        json!({"sha": sha, "url": self.api_url(repo, &format!("/commits/{sha}")), "html_url": self.web_url(repo, &format!("/commit/{sha}"))})
    }

    /// A commit as the git data API shows it.
    pub fn git_commit_json(&self, repo: Id, commit: &Commit) -> Value {
        let signed = self.signed.contains(&commit.sha);
        let verification =
            json!({"verified": signed, "reason": if signed { "valid" } else { "unsigned" }});
        self.commit_link_json(repo, &commit.sha).and(json!({
            "node_id": format!("C_{}", commit.sha),
            "author": commit.author.json(),
            "committer": commit.committer.json(),
            "message": commit.message,
            "tree": {"sha": commit.tree, "url": self.api_url(repo, &format!("/git/trees/{}", commit.tree))},
            "parents": commit.parents.iter().map(|parent| self.commit_link_json(repo, parent)).collect::<Value>(),
            "verification": verification.all("payload signature verified_at", Value::Null),
        }))
    }

    pub fn commit_json(&self, repo: Id, commit: &Commit) -> Value {
        let inner = self.git_commit_json(repo, commit).all("comment_count", 0.into());
        let account = |who| self.login_of(who).map(|login| self.user_json(login));
        self.commit_link_json(repo, &commit.sha).and(json!({
            "node_id": inner["node_id"],
            "comments_url": self.api_url(repo, &format!("/commits/{}/comments", commit.sha)),
            "author": account(&commit.author),
            "committer": account(&commit.committer),
            "parents": inner["parents"],
            "commit": inner,
        }))
    }

    pub fn file_diff_json(&self, repo: Id, commit: &str, file: &FileDiff) -> Value {
        let (path, additions, deletions) = (escape(&file.path), file.count('+'), file.count('-'));
        let patch = file.patch.as_ref().filter(|patch| patch.lines().count() <= LONGEST_PATCH);
        let optional = [("patch", patch), ("previous_filename", file.previous_path.as_ref())];
        json!({
            "sha": file.blob,
            "filename": file.path,
            "status": file.status,
            "additions": additions,
            "deletions": deletions,
            "changes": additions + deletions,
            "blob_url": self.web_url(repo, &format!("/blob/{commit}/{path}")),
            "raw_url": self.web_url(repo, &format!("/raw/{commit}/{path}")),
            "contents_url": self.api_url(repo, &format!("/contents/{path}?ref={commit}")),
        })
        .and(
            optional
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?.as_str())))
                .collect(),
        )
    }

    pub fn ref_json(&self, repo: Id, full_ref: &str, sha: &str) -> Value {
        json!({
            "ref": full_ref,
            "node_id": format!("REF_{repo}:{full_ref}"),
            "url": self.api_url(repo, &format!("/git/{}", escape(full_ref))),
            "object": {"type": "commit", "sha": sha, "url": self.api_url(repo, &format!("/git/commits/{sha}"))},
        })
    }
}
