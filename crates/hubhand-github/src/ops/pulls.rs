//! Pull requests: listing, opening and changing them.

use jiff::Timestamp;

use super::common::{Detail, State, StateFilter};
use crate::declare::{object, reads, records, route, writes};
use crate::targets::Unnamed;
use crate::{Association, Client, Error, Login, Page, Paging, Repo, Result};

records! {
    /// A pull request. Lists leave out its size and whether it can be merged.
    pub struct PullRequest {
        number: u64,
        node_id: String,
        title: String,
        body: String,
        /// `open` or `closed`.
        state: String,
        url: String = "html_url",
        author: Option<Login> = "user",
        author_association: Association,
        labels: Vec<String> = "labels.name",
        /// The head branch.
        branch: String = "head.ref",
        head_sha: String = "head.sha",
        /// `None` once a fork is deleted.
        head_repository: Option<Repo> = "head.repo.full_name",
        base: String = "base.ref",
        base_sha: String = "base.sha",
        draft: bool,
        merged: bool = "merged|merged_at",
        mergeable: Option<bool>,
        mergeable_state: Option<String>,
        auto_merge: Option<AutoMerge>,
        additions: Option<u64>,
        deletions: Option<u64>,
        changed_files: Option<u64>,
        created_at: Timestamp,
        updated_at: Timestamp,
        merged_at: Option<Timestamp>,
    }

    /// A request to merge once the requirements are met.
    pub struct AutoMerge {
        #[serde(skip_serializing_if = "Option::is_none")]
        enabled_at: Option<Timestamp>,
        merge_method: String,
    }

    /// A file in a diff.
    pub struct ChangedFile {
        filename: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        previous_filename: Option<String>,
        status: String,
        additions: u64,
        deletions: u64,
        changes: u64,
        /// Only when asked for, and never for a binary or very large file.
        #[serde(skip_serializing_if = "Option::is_none")]
        patch: Option<String>,
    }

    /// GitHub's word that it has started on a request.
    pub struct Accepted { message: String, url: String }

    /// Who has been asked for a review.
    pub struct ReviewRequests {
        number: u64,
        url: String = "html_url",
        requested_reviewers: Vec<Login>,
        requested_teams: Vec<String> = "requested_teams.slug",
    }
}

reads! {
    /// List pull requests, newest first.
    ListPullRequests(repo: Repo) -> Page<PullRequest> {
        optional { state: StateFilter = StateFilter::Open, paging: Paging = Paging::SEVERAL }
        program {
            /// Only those from this branch: of the same repository, or `owner:branch`.
            head: Option<String>,
        }
        needs: [PullRequests: Read],
        tool: "number title state url author branch base draft createdAt updatedAt",
        read: |op, github| {
            let head = op.head.as_ref().map(|head| qualified(&op.repo, head));
            let query = object!(op => state; "head": head);
            github.get(route![op.repo, "pulls"]).query(query).list(op.paging).await
        },
    }

    /// Get a pull request.
    GetPullRequest(repo: Repo, pull_number: u64) -> PullRequest {
        optional { detail: Detail = Detail::Summary }
        needs: [PullRequests: Read],
        tool: "",
        read: |op, github| get_pull(github, &op.repo, op.pull_number).await,
    }

    /// List the files that a pull request changes.
    ListPullRequestFiles(repo: Repo, pull_number: u64) -> Page<ChangedFile> {
        optional {
            include_patch: bool,
            /// Only these, of this page.
            filenames: Vec<String>,
            paging: Paging = Paging::FIRST,
        }
        needs: [PullRequests: Read],
        tool: "",
        read: |op, github| {
            let list = github.get(route![op.repo, "pulls", op.pull_number, "files"]);
            let mut page: Page<ChangedFile> = list.list(op.paging).await?;
            keep_patches(&mut page.items, op.include_patch);
            Ok(page.keeping(|file| op.filenames.is_empty() || op.filenames.contains(&file.filename)))
        },
    }
}

writes! {
    /// Open a pull request from branch head into base.
    CreatePullRequest(repo: Repo, title: String, head: String, base: String) -> PullRequest {
        optional { body: Option<String>, draft: bool }
        needs: [PullRequests: Write, Contents: Read],
        tool: "number title url state draft branch base",
        effect: Adds,
        send: |op, github| op.open(github).await,
        recovery: Find(body) |op, github, marker| {
            let query = object!("state": "all", "head": qualified(&op.repo, &op.head));
            github.get(route![op.repo, "pulls"]).query(query).find_own(Paging::ALL, marker).await
        },
    }

    /// Change a pull request.
    UpdatePullRequest(repo: Repo, pull_number: u64) -> PullRequest {
        optional {
            title: Option<String>,
            body: Option<String>,
            state: Option<State>,
            base: Option<String>,
            draft: Option<bool>,
        }
        needs: [PullRequests: Write],
        tool: "number title state draft url base updatedAt",
        effect: Replaces,
        send: |op, github| {
            let changes = object!(op => title, body, state, base);
            let route = route![op.repo, "pulls", op.pull_number];
            let request = match changes.is_empty() {
                true => github.get(route),
                false => github.patch(route).body(changes),
            };
            let mut pull: PullRequest = request.fetch().await?;
            if let Some(draft) = op.draft.filter(|draft| *draft != pull.draft) {
                let mutation =
                    if draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
                let input = object!("pullRequestId": pull.node_id);
                pull.draft = github
                    .mutate(mutation, input, "pullRequest { isDraft }", "pullRequest.isDraft")
                    .await?;
            }
            Ok(pull)
        },
        recovery: Repeat,
    }

    /// Merge the base branch into a pull request's branch.
    UpdatePullRequestBranch(repo: Repo, pull_number: u64) -> Accepted {
        optional { expected_head_sha: Option<String> }
        needs: [PullRequests: Write, Contents: Write],
        tool: "",
        targets: |op, targets| targets.and(Unnamed::HeadOfPull(op.pull_number)),
        effect: Adds,
        send: |op, github| {
            let update = github.put(route![op.repo, "pulls", op.pull_number, "update-branch"]);
            update.body(object!(op => expected_head_sha)).fetch().await
        },
        recovery: Never,
    }

    /// Ask users or teams to review a pull request.
    RequestReviewers(repo: Repo, pull_number: u64) -> ReviewRequests {
        optional { reviewers: Vec<String>, team_reviewers: Vec<String> }
        needs: [PullRequests: Write],
        tool: "",
        effect: Adds,
        send: |op, github| {
            if op.reviewers.is_empty() && op.team_reviewers.is_empty() {
                return Err(Error::input("Name someone in `reviewers` or `teamReviewers`."));
            }
            let request = github.post(route![op.repo, "pulls", op.pull_number, "requested_reviewers"]);
            request.body(object!(op => reviewers, team_reviewers)).fetch().await
        },
        recovery: Repeat,
    }
}

impl CreatePullRequest {
    pub(super) async fn open(&self, github: &Client) -> Result<PullRequest> {
        let body = object!(self => title, head, base, body, draft);
        github.post(route![self.repo, "pulls"]).body(body).fetch().await
    }
}

pub(super) async fn get_pull(github: &Client, repo: &Repo, number: u64) -> Result<PullRequest> {
    github.get(route![*repo, "pulls", number]).fetch().await
}

pub(super) fn keep_patches(files: &mut [ChangedFile], wanted: bool) {
    files.iter_mut().filter(|_| !wanted).for_each(|file| file.patch = None);
}

/// GitHub ignores a `head` filter that has no owner, and lists everything.
fn qualified(repo: &Repo, head: &str) -> String {
    if head.contains(':') { head.to_owned() } else { format!("{}:{head}", repo.owner()) }
}
