//! A pull request in one call, and its whole diff.

use futures::future::OptionFuture;
use serde::Serialize;

use super::checks::{CheckRun, CombinedStatus, GetCombinedStatus, ListCheckRuns};
use super::common::Detail;
use super::files::Lines;
use super::pulls::{ChangedFile, ListPullRequestFiles, PullRequest, get_pull};
use super::reviews::{ListPullRequestReviews, Review};
use crate::declare::{object, reads, records, route};
use crate::{Association, Client, Error, Login, Paging, Read, Repo, Result};

/// GitHub lists no more of a pull request's files than this.
const MAX_LISTED_FILES: usize = 3000;

records! {
    /// An issue that a pull request closes.
    pub struct LinkedIssue {
        node_id: String = "id",
        repository: Repo = "repository.nameWithOwner",
        number: u64,
        title: String,
        state: String,
        url: String,
        author: Option<Login>,
        author_association: Association,
    }
}

/// A pull request, with the parts that were asked for.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PullRequestContext {
    pub pull_request: PullRequest,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files: Option<Vec<ChangedFile>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub files_has_more: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviews: Option<Vec<Review>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviews_has_more: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checks: Option<Checks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub linked_issues: Option<Vec<LinkedIssue>>,
}

/// The checks and statuses of a commit.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Checks {
    pub check_runs: Vec<CheckRun>,
    pub combined_status: CombinedStatus,
}

/// Lines of a unified diff.
#[derive(Debug, Clone, Serialize)]
pub struct Diff {
    #[serde(flatten)]
    pub lines: Lines,
    pub diff: String,
}

const LINKED_ISSUES: &str = "query($owner: String!, $name: String!, $number: Int!) {
    repository(owner: $owner, name: $name) { pullRequest(number: $number) {
        closingIssuesReferences(first: 10) { nodes { id number title state url authorAssociation
            author { __typename login } repository { nameWithOwner } } } } } }";

reads! {
    /// Get a pull request with its files, reviews and checks.
    GetPullRequestContext(repo: Repo, pull_number: u64) -> PullRequestContext {
        optional {
            include_files: bool = true,
            include_reviews: bool = true,
            include_checks: bool,
            include_patch: bool,
            files_per_page: u64 = 100,
            include_linked_issues: bool,
            detail: Detail = Detail::Summary,
        }
        needs: [PullRequests: Read, Checks: Read, Statuses: Read],
        tool: "",
        read: |op, github| op.gather(github).await,
    }

    /// Get a pull request's whole diff as text.
    GetPullRequestDiff(repo: Repo, pull_number: u64) -> Diff {
        optional {
            /// Of the diff.
            start_line: Option<u64>,
        }
        needs: [PullRequests: Read, Contents: Read],
        tool: "",
        read: |op, github| {
            let get = github.get(route![op.repo, "pulls", op.pull_number]);
            let whole = match get.accept("application/vnd.github.diff").bytes().await {
                // GitHub refuses a diff of over 300 files or 20,000 lines.
                Err(Error::Invalid { .. }) => op.joined_patches(github).await?,
                bytes => String::from_utf8_lossy(&bytes?).into_owned(),
            };
            let (lines, diff) = Lines::of(&whole, op.start_line, None)?;
            Ok(Diff { lines, diff })
        },
    }
}

impl GetPullRequestContext {
    async fn gather(&self, github: &Client) -> Result<PullRequestContext> {
        let (repo, number) = (|| self.repo.clone(), self.pull_number);
        let pull_request = get_pull(github, &self.repo, number).await?;
        let list_files = ListPullRequestFiles {
            include_patch: self.include_patch,
            paging: Paging { per_page: self.files_per_page, ..Paging::FIRST },
            ..ListPullRequestFiles::new(repo(), number)
        };
        let list_reviews = ListPullRequestReviews::new(repo(), number);
        let (files, reviews, checks, linked_issues) = futures::join!(
            OptionFuture::from(self.include_files.then(|| list_files.read(github))),
            OptionFuture::from(self.include_reviews.then(|| list_reviews.read(github))),
            OptionFuture::from(
                self.include_checks.then(|| self.checks(github, &pull_request.head_sha))
            ),
            OptionFuture::from(self.include_linked_issues.then(|| self.linked_issues(github))),
        );
        let (files, files_has_more) = files.transpose()?.map(|it| (it.items, it.has_more)).unzip();
        let (reviews, reviews_has_more) =
            reviews.transpose()?.map(|it| (it.items, it.has_more)).unzip();
        let (checks, linked_issues) = (checks.transpose()?, linked_issues.transpose()?.flatten());
        Ok(PullRequestContext {
            pull_request,
            files,
            files_has_more,
            reviews,
            reviews_has_more,
            checks,
            linked_issues,
        })
    }

    async fn checks(&self, github: &Client, sha: &str) -> Result<Checks> {
        let list =
            ListCheckRuns { repo: self.repo.clone(), r#ref: sha.into(), paging: Paging::ALL };
        let get_status = GetCombinedStatus::new(self.repo.clone(), sha.into());
        let (runs, combined_status) =
            futures::try_join!(list.read(github), get_status.read(github))?;
        Ok(Checks { check_runs: runs.items, combined_status })
    }

    async fn linked_issues(&self, github: &Client) -> Result<Option<Vec<LinkedIssue>>> {
        let query =
            github.graphql(LINKED_ISSUES).on(&self.repo).with(object!("number": self.pull_number));
        let path = "repository.pullRequest.closingIssuesReferences.nodes";
        match query.at::<Vec<LinkedIssue>>(path).await {
            Ok(mut issues) => {
                issues.retain(|issue| github.may_list(&issue.repository));
                Ok(Some(issues))
            }
            Err(error @ (Error::Unsupported { .. } | Error::Forbidden { .. })) => {
                github.note(format!("Linked issues are left out. {error}"));
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }
}

impl GetPullRequestDiff {
    async fn joined_patches(&self, github: &Client) -> Result<String> {
        let list = github.get(route![self.repo, "pulls", self.pull_number, "files"]);
        let files: Vec<ChangedFile> = list.all().await?;
        if files.len() >= MAX_LISTED_FILES {
            github.note(format!("GitHub lists only the first {MAX_LISTED_FILES} files."));
        }
        let section = |file: ChangedFile| {
            let new = &file.filename;
            let old = file.previous_filename.as_ref().unwrap_or(new);
            let patch = file.patch.as_deref().unwrap_or("[GitHub gives no patch for this file]");
            format!("diff --git a/{old} b/{new}\n--- a/{old}\n+++ b/{new}\n{patch}\n")
        };
        Ok(files.into_iter().map(section).collect())
    }
}
