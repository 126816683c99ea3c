//! Writing files without a checkout.

use serde::Serialize;

use super::branches::{branch_ref, create_ref};
use super::common::ref_or_default;
use super::draft::{Draft, blob_sha, no_such_file};
use super::git_data::GitCommit;
use super::pulls::{CreatePullRequest, ListPullRequests, PullRequest};
use crate::declare::{nested_input, writes};
use crate::error::if_found;
use crate::targets::Unnamed;
use crate::{Client, Error, Read, Repo, Result};

nested_input! {
    /// One change to a file: `content`, `find` with `replace`, `delete` or `rename_to`.
    Edit(path: String)
    optional {
        find: Option<String>,
        replace: Option<String>,
        content: Option<String>,
        delete: Option<bool>,
        rename_to: Option<String>,
    }
}

nested_input! {
    /// The pull request to open for edits.
    Proposal(title: String)
    optional { body: Option<String>, draft: bool }
}

/// The outcome of writing one file.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WrittenFile {
    pub path: String,
    /// The blob's.
    pub sha: String,
    #[serde(flatten)]
    pub outcome: Written,
}

/// Whether writing a file took a commit.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum Written {
    Committed { commit_sha: String, commit_url: String },
    Skipped { skipped: bool, message: &'static str },
}

/// The outcome of a set of edits.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Edited {
    pub branch: String,
    pub base_branch: String,
    pub created_branch: bool,
    pub files: Vec<EditedFile>,
    /// Empty if the files were already as asked.
    pub commits: Vec<GitCommit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<ProposedPull>,
}

/// A path that edits named.
#[derive(Debug, Clone, Serialize)]
pub struct EditedFile {
    pub path: String,
    pub replacements: usize,
}

/// The pull request that holds the edits.
#[derive(Debug, Clone, Serialize)]
pub struct ProposedPull {
    #[serde(flatten)]
    pub pull: PullRequest,
    /// Whether it was open already, and so was left as it is.
    pub existing: bool,
}

writes! {
    /// Commit one whole file.
    CreateOrUpdateFile(repo: Repo, path: String, message: String, content: String) -> WrittenFile {
        optional {
            branch: Option<String>,
            /// Of the file it replaces.
            sha: Option<String>,
        }
        needs: [Contents: Write],
        tool: "",
        targets: |op, targets| match &op.branch {
            Some(branch) => targets.branch(branch).files([&op.path]),
            None => targets.and(Unnamed::DefaultBranch).files([&op.path]),
        },
        effect: Replaces,
        send: |op, github| op.write(github).await,
        recovery: Repeat,
    }

    /// Commit edits to a branch, made if missing. Each has content, find (one exact match) and
    /// replace, delete or renameTo.
    EditFiles(repo: Repo, branch: String, message: String, edits: Vec<Edit>) -> Edited {
        optional { base_branch: Option<String>, pull_request: Option<Proposal> }
        needs: [Contents: Write, PullRequests: Write],
        tool: "branch baseBranch createdBranch files commits{sha url} \
               pullRequest{number title url draft existing}",
        targets: |op, targets| {
            let paths = op.edits.iter().flat_map(|edit| [Some(&edit.path), edit.rename_to.as_ref()]);
            targets.branch(&op.branch).files(paths.flatten())
        },
        effect: Replaces,
        send: |op, github| op.write(github).await,
        recovery: Never,
    }
}

impl CreateOrUpdateFile {
    async fn write(&self, github: &Client) -> Result<WrittenFile> {
        let branch = ref_or_default(github, &self.repo, self.branch.as_ref()).await?;
        let head = match branch_ref(github, &self.repo, &branch).await {
            // A repository with no commits has no default branch yet.
            Err(Error::Conflict { .. }) => None,
            Err(Error::NotFound { .. }) if self.branch.is_none() => None,
            head => Some(head?.sha),
        };
        let (path, sha) = (self.path.clone(), blob_sha(self.content.as_bytes()));
        let mut draft = Draft::new(github, &self.repo, head);
        let file = draft.file(&path).await?;
        let present = file.original_sha();
        if present != Some(&sha) && present != self.sha.as_deref() {
            let message = match (present, &self.sha) {
                (Some(_), None) => format!("{path} exists, and replacing it takes its `sha`"),
                (Some(_), Some(given)) => {
                    format!("{path} has changed since it had the sha {given}")
                }
                (None, _) => format!("{path} does not exist on {branch}, so it has no `sha`"),
            };
            return Err(Error::Conflict { message });
        }
        file.set(Some(self.content.clone().into_bytes()));
        let outcome = match draft.commit(&branch, &self.message).await?.pop() {
            Some(commit) => Written::Committed { commit_sha: commit.sha, commit_url: commit.url },
            None => {
                Written::Skipped { skipped: true, message: "The file already has this content" }
            }
        };
        Ok(WrittenFile { path, sha, outcome })
    }
}

impl EditFiles {
    async fn write(&self, github: &Client) -> Result<Edited> {
        let (repo, branch) = (&self.repo, self.branch.clone());
        if self.edits.is_empty() {
            return Err(Error::input("Give at least one edit."));
        }
        let base_branch = ref_or_default(github, repo, self.base_branch.as_ref()).await?;
        if self.pull_request.is_some() && branch == base_branch {
            return Err(Error::input(format!(
                "A pull request needs a `branch` other than its base, {base_branch}."
            )));
        }
        let existing = if_found(branch_ref(github, repo, &branch).await)?;
        let created_branch = existing.is_none();
        let head = match existing {
            Some(head) => head.sha,
            None => branch_ref(github, repo, &base_branch).await?.sha,
        };
        let mut draft = Draft::new(github, repo, Some(head.clone()));
        for (number, edit) in (1..).zip(&self.edits) {
            edit.apply(&mut draft).await.map_err(|error| match error {
                Error::Input { message } => {
                    Error::input(format!("Nothing was written. Edit {number}: {message}"))
                }
                other => other,
            })?;
        }
        if created_branch {
            if draft.is_unchanged() {
                return Err(Error::input("The edits change nothing, so no branch was made."));
            }
            create_ref(github, repo, &branch, &head).await?;
        }
        let commits = draft.commit(&branch, &self.message).await?;
        let pull_request = match &self.pull_request {
            Some(proposal) => {
                let proposed = self.propose(github, proposal, &base_branch).await;
                Some(
                    proposed
                        .map_err(|error| error.after(&format!("the edits reached {branch}")))?,
                )
            }
            None => None,
        };
        Ok(Edited {
            branch,
            base_branch,
            created_branch,
            files: self.files(),
            commits,
            pull_request,
        })
    }

    async fn propose(
        &self,
        github: &Client,
        proposal: &Proposal,
        base: &str,
    ) -> Result<ProposedPull> {
        let (repo, head) = (self.repo.clone(), self.branch.clone());
        let open =
            ListPullRequests { head: Some(head.clone()), ..ListPullRequests::new(repo.clone()) };
        if let Some(pull) = open.read(github).await?.items.into_iter().next() {
            return Ok(ProposedPull { pull, existing: true });
        }
        let Proposal { title, body, draft } = proposal.clone();
        let create = CreatePullRequest { repo, title, head, base: base.into(), body, draft };
        Ok(ProposedPull { pull: create.open(github).await?, existing: false })
    }

    fn files(&self) -> Vec<EditedFile> {
        let mut files: Vec<EditedFile> = Vec::new();
        for Edit { path, .. } in &self.edits {
            if files.iter().all(|file| file.path != *path) {
                let finds =
                    self.edits.iter().filter(|edit| edit.path == *path && edit.find.is_some());
                files.push(EditedFile { path: path.clone(), replacements: finds.count() });
            }
        }
        files
    }
}

impl Edit {
    async fn apply(&self, draft: &mut Draft<'_>) -> Result<()> {
        let path = &self.path;
        let delete = self.delete == Some(true);
        let content = match (&self.content, &self.find, &self.replace, delete, &self.rename_to) {
            (Some(content), None, None, false, None) => Some(content.clone().into_bytes()),
            (None, Some(find), Some(replace), false, None) if !find.is_empty() => {
                Some(replaced(path, &draft.content(path).await?, find, replace)?)
            }
            (None, None, None, true, None) if draft.file(path).await?.exists() => None,
            (None, None, None, true, None) => return Err(no_such_file(path)),
            (None, None, None, false, Some(new_path)) => {
                if draft.file(path).await?.is_executable() {
                    return Err(Error::input(format!(
                        "{path:?} would lose its executable bit. Rename it with git."
                    )));
                }
                let content = draft.content(path).await?;
                let renamed = draft.file(new_path).await?;
                if renamed.exists() {
                    return Err(Error::input(format!("{new_path:?} exists. Delete it first.")));
                }
                renamed.set(Some(content));
                None
            }
            _ => {
                return Err(Error::input(
                    "Give just one of `content`, `find` with `replace`, `delete` and `renameTo`.",
                ));
            }
        };
        draft.file(path).await?.set(content);
        Ok(())
    }
}

/// Replaces the one match of `find`, in the file's own line endings, and leaves every other byte.
fn replaced(path: &str, bytes: &[u8], find: &str, replace: &str) -> Result<Vec<u8>> {
    let starts = |find: &str| -> Vec<usize> {
        let windows = bytes.windows(find.len()).enumerate();
        windows.filter(|(_, window)| *window == find.as_bytes()).map(|(at, _)| at).collect()
    };
    let crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
    let (find, replace) = match !starts("\r\n").is_empty() && !starts(&crlf(find)).is_empty() {
        true => (crlf(find), crlf(replace)),
        false => (find.to_owned(), replace.to_owned()),
    };
    match starts(&find)[..] {
        [at] => Ok([&bytes[..at], replace.as_bytes(), &bytes[at + find.len()..]].concat()),
        [] => {
            Err(Error::input(format!("`find` is not in {path:?}. Copy it exactly from the file.")))
        }
        ref several => Err(Error::input(format!(
            "`find` is in {path:?} {} times. Add the text around it to make it unique.",
            several.len()
        ))),
    }
}
