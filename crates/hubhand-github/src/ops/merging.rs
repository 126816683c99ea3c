//! Merging pull requests, now or once their requirements are met.

use serde_json::Value;

use super::common::parsed;
use super::pulls::{AutoMerge, PullRequest, get_pull};
use crate::Repo;
use crate::declare::{choices, object, records, route, writes};
use crate::targets::Unnamed;

choices! {
    /// How a pull request's commits reach the base branch.
    MergeMethod { Merge = "merge", Squash = "squash", Rebase = "rebase" }
}

records! {
    /// The outcome of a merge.
    pub struct Merged { merged: bool, message: String, sha: String = "sha|merge_commit_sha" }
}

writes! {
    /// Merge a pull request.
    MergePullRequest(repo: Repo, pull_number: u64) -> Merged {
        optional {
            commit_title: Option<String>,
            commit_message: Option<String>,
            merge_method: MergeMethod = MergeMethod::Merge,
        }
        needs: [PullRequests: Write, Contents: Write],
        tool: "",
        targets: |op, targets| targets.and(Unnamed::BaseOfPull(op.pull_number)),
        effect: Replaces,
        send: |op, github| {
            let message = github.attribution().credit(op.commit_message.as_deref());
            let body = object!(op => commit_title, merge_method; "commit_message": message);
            github.put(route![op.repo, "pulls", op.pull_number, "merge"]).body(body).fetch().await
        },
        recovery: Find |op, github| {
            let pull: Value = github.get(route![op.repo, "pulls", op.pull_number]).fetch().await?;
            let merged: Merged = parsed(&pull)?;
            Ok(merged.merged.then(|| Merged { message: "The pull request is merged".into(), ..merged }))
        },
    }

    /// Merge a pull request once its checks and reviews pass.
    EnablePullRequestAutoMerge(repo: Repo, pull_number: u64) -> PullRequest {
        optional {
            commit_title: Option<String>,
            commit_message: Option<String>,
            merge_method: MergeMethod = MergeMethod::Merge,
        }
        needs: [PullRequests: Write, Contents: Write],
        tool: "number url autoMerge",
        targets: |op, targets| targets.and(Unnamed::BaseOfPull(op.pull_number)),
        effect: Replaces,
        send: |op, github| {
            let pull = get_pull(github, &op.repo, op.pull_number).await?;
            let input = object!(
                "pullRequestId": pull.node_id,
                "mergeMethod": op.merge_method.as_str().to_ascii_uppercase(),
                "commitHeadline": op.commit_title,
                "commitBody": github.attribution().credit(op.commit_message.as_deref()),
            );
            let selection = "pullRequest { autoMergeRequest { enabledAt mergeMethod } }";
            let mut request: AutoMerge = github
                .mutate("enablePullRequestAutoMerge", input, selection, "pullRequest.autoMergeRequest")
                .await?;
            request.merge_method.make_ascii_lowercase();
            Ok(PullRequest { auto_merge: Some(request), ..pull })
        },
        recovery: Find |op, github| {
            let pull = get_pull(github, &op.repo, op.pull_number).await?;
            let as_asked = |request: &AutoMerge| request.merge_method == op.merge_method.as_str();
            Ok((pull.merged || pull.auto_merge.as_ref().is_some_and(as_asked)).then_some(pull))
        },
    }

    /// Turn off a pull request's auto-merge.
    DisablePullRequestAutoMerge(repo: Repo, pull_number: u64) -> PullRequest {
        needs: [PullRequests: Write, Contents: Write],
        tool: "number url autoMerge",
        targets: |op, targets| targets.and(Unnamed::BaseOfPull(op.pull_number)),
        effect: Replaces,
        send: |op, github| {
            let pull = get_pull(github, &op.repo, op.pull_number).await?;
            if pull.auto_merge.is_some() {
                let (mutation, input) =
                    ("disablePullRequestAutoMerge", object!("pullRequestId": pull.node_id));
                github.mutate::<Value>(mutation, input, "pullRequest { id }", "pullRequest").await?;
            }
            Ok(PullRequest { auto_merge: None, ..pull })
        },
        recovery: Repeat,
    }
}
