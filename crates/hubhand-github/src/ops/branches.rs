//! Branches, their rules, and tags.

use serde::Serialize;
use serde_json::Value;

use super::common::{Done, ref_or_default};
use crate::declare::{object, reads, records, route, writes};
use crate::error::if_found;
use crate::{Client, Error, Page, Paging, Repo, Result};

records! {
    /// A branch.
    pub struct Branch {
        name: String,
        sha: String = "commit.sha",
        protected: bool,
        /// The checks that classic protection demands.
        required_status_checks: Vec<String> = "protection.required_status_checks.contexts",
    }

    /// A ruleset's rule.
    pub struct Rule {
        /// Such as `required_signatures` or `pull_request`.
        r#type: String,
        source: String = "ruleset_source",
        #[serde(skip_serializing_if = "Option::is_none")]
        parameters: Option<Value>,
    }

    /// A tag.
    pub struct Tag { name: String, sha: String = "commit.sha" }

    /// A git ref.
    pub struct GitRef { r#ref: String, sha: String = "object.sha", url: String }
}

/// Everything that limits pushes to a branch.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BranchRules {
    pub branch: String,
    pub protected: bool,
    pub required_status_checks: Vec<String>,
    pub rules: Vec<Rule>,
}

reads! {
    /// List branches.
    ListBranches(repo: Repo) -> Page<Branch> {
        optional { paging: Paging = Paging::FIRST }
        needs: [Contents: Read],
        tool: "name sha protected",
        read: |op, github| github.get(route![op.repo, "branches"]).list(op.paging).await,
    }

    /// Get a branch.
    GetBranch(repo: Repo, branch: String) -> Branch {
        needs: [Contents: Read],
        read: |op, github| github.get(route![op.repo, "branches", op.branch]).fetch().await,
    }

    /// Get a branch's protection and rules. It need not exist yet.
    GetBranchRules(repo: Repo, branch: String) -> BranchRules {
        needs: [Contents: Read],
        tool: "",
        read: |op, github| {
            let get_branch = GetBranch::new(op.repo.clone(), op.branch.clone());
            let list_rules = github.get(route![op.repo, "rules/branches", op.branch]).all();
            let (branch, rules) = futures::join!(get_branch.read(github), list_rules);
            let (branch, rules) = match if_found(rules)? {
                Some(rules) => (if_found(branch)?, rules),
                None => {
                    let branch = branch?;
                    github.note("This GitHub server has no rulesets, so none is listed.".into());
                    (Some(branch), Vec::new())
                }
            };
            let (protected, required_status_checks) =
                branch.map(|it| (it.protected, it.required_status_checks)).unwrap_or_default();
            Ok(BranchRules { branch: op.branch.clone(), protected, required_status_checks, rules })
        },
    }

    /// List tags.
    ListTags(repo: Repo) -> Page<Tag> {
        optional { paging: Paging = Paging::FIRST }
        needs: [Contents: Read],
        tool: "",
        read: |op, github| github.get(route![op.repo, "tags"]).list(op.paging).await,
    }

    /// Get the commit that a branch points at, if the branch exists.
    GetBranchRef(repo: Repo, branch: String) -> Option<GitRef> {
        needs: [Contents: Read],
        read: |op, github| if_found(branch_ref(github, &op.repo, &op.branch).await),
    }
}

writes! {
    /// Create a branch.
    CreateBranch(repo: Repo, branch: String) -> GitRef {
        optional {
            /// Branch or full SHA; else the default branch.
            from: Option<String>,
        }
        needs: [Contents: Write],
        tool: "",
        targets: |op, targets| targets.branch(&op.branch),
        effect: Adds,
        send: |op, github| {
            let from = ref_or_default(github, &op.repo, op.from.as_ref()).await?;
            let sha = match is_full_sha(&from) {
                true => from.to_ascii_lowercase(),
                false => branch_ref(github, &op.repo, &from).await?.sha,
            };
            match if_found(branch_ref(github, &op.repo, &op.branch).await)? {
                Some(existing) if existing.sha == sha => Ok(existing),
                Some(existing) => Err(Error::Conflict {
                    message: format!("branch {:?} already exists, at {}", op.branch, existing.sha),
                }),
                None => create_ref(github, &op.repo, &op.branch, &sha).await,
            }
        },
        recovery: Repeat,
    }

    /// Move a branch to a commit.
    UpdateBranchRef(repo: Repo, branch: String, sha: String) -> GitRef {
        optional { force: bool }
        needs: [Contents: Write],
        targets: |op, targets| targets.branch(&op.branch),
        effect: Replaces,
        send: |op, github| {
            let update = github.patch(route![op.repo, "git/refs/heads"].nested(&op.branch));
            update.body(object!(op => sha, force)).fetch().await
        },
        recovery: Find |op, github| {
            let current = if_found(branch_ref(github, &op.repo, &op.branch).await)?;
            Ok(current.filter(|current| current.sha == op.sha))
        },
    }

    /// Delete a branch.
    DeleteBranch(repo: Repo, branch: String) -> Done {
        needs: [Contents: Write],
        tool: "",
        targets: |op, targets| targets.branch(&op.branch),
        effect: Replaces,
        send: |op, github| {
            let delete = github.delete(route![op.repo, "git/refs/heads"].nested(&op.branch));
            delete.confirm(object!(op => branch; "deleted": true)).await
        },
        recovery: Find |op, github| {
            let get = github.get(route![op.repo, "git/ref/heads"].nested(&op.branch));
            get.gone(object!(op => branch; "deleted": true)).await
        },
    }
}

pub(super) fn is_full_sha(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(super) async fn branch_ref(github: &Client, repo: &Repo, branch: &str) -> Result<GitRef> {
    github.get(route![*repo, "git/ref/heads"].nested(branch)).fetch().await
}

pub(super) async fn create_ref(
    github: &Client,
    repo: &Repo,
    branch: &str,
    sha: &str,
) -> Result<GitRef> {
    let body = object!("ref": format!("refs/heads/{branch}"), "sha": sha);
    github.post(route![*repo, "git/refs"]).body(body).fetch().await
}
