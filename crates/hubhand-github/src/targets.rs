//! What an operation touches, for guardrails and protected paths.

use crate::declare::object;
use crate::ops::{GetPullRequest, default_branch};
use crate::{Client, Read, Repo, Result};

/// The repositories, branches and files that an operation touches.
///
/// Its input does not always name them all. Check `repositories` first, so that nothing is asked of
/// a forbidden one, and then check everything that [`Targets::resolve`] returns.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Targets {
    /// The repositories that it reads, changes or creates. Search, gists and notifications have none.
    pub repositories: Vec<Repo>,
    /// The branches that it creates, moves or deletes.
    pub branches: Vec<String>,
    /// The files that it writes or deletes, with both ends of a rename.
    pub paths: Vec<String>,
    unnamed: Option<Unnamed>,
}

/// A target that only GitHub can name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Unnamed {
    DefaultBranch,
    BaseOfPull(u64),
    /// The head branch, and the repository that holds it.
    HeadOfPull(u64),
    RepositoryOfThread(String),
    /// A repository of this name under the token's own account.
    OwnRepository(String),
}

impl Targets {
    pub(crate) fn of(fields: &[Option<&Repo>]) -> Self {
        Self {
            repositories: fields.iter().flatten().copied().cloned().collect(),
            ..Self::default()
        }
    }

    pub(crate) fn branch(mut self, branch: &str) -> Self {
        self.branches.push(branch.to_owned());
        self
    }

    pub(crate) fn files<'a>(mut self, paths: impl IntoIterator<Item = &'a String>) -> Self {
        self.paths.extend(paths.into_iter().cloned());
        self
    }

    /// Adds `owner/name`. An operation with a malformed name refuses it before it sends anything.
    pub(crate) fn repository(mut self, owner: &str, name: &str) -> Self {
        self.repositories.extend(Repo::new(owner, name));
        self
    }

    pub(crate) fn and(self, unnamed: Unnamed) -> Self {
        Self { unnamed: Some(unnamed), ..self }
    }

    /// Adds what the input leaves unnamed, such as the base branch of a merge, with at most one read.
    pub async fn resolve(mut self, github: &Client) -> Result<Self> {
        match (self.unnamed.take(), self.repositories.first().cloned()) {
            (Some(Unnamed::DefaultBranch), Some(repo)) => {
                self.branches.push(default_branch(github, &repo).await?);
            }
            (Some(Unnamed::BaseOfPull(number)), Some(repo)) => {
                self.branches.push(GetPullRequest::new(repo, number).read(github).await?.base);
            }
            (Some(Unnamed::HeadOfPull(number)), Some(repo)) => {
                let pull = GetPullRequest::new(repo.clone(), number).read(github).await?;
                self.branches.push(pull.branch);
                self.repositories.extend(pull.head_repository.filter(|head| *head != repo));
            }
            (Some(Unnamed::RepositoryOfThread(id)), _) => {
                let query = "query($id: ID!) { node(id: $id) {
                    ... on PullRequestReviewThread { repository { nameWithOwner } } } }";
                let query = github.graphql(query).with(object!("id": id));
                self.repositories.push(query.at("node.repository.nameWithOwner").await?);
            }
            (Some(Unnamed::OwnRepository(name)), _) => {
                self.repositories.push(Repo::new(github.viewer().await?.stem(), &name)?);
            }
            _ => {}
        }
        Ok(self)
    }
}
