//! `create-discussion`: starts a discussion or, where that cannot be done, an issue.

use async_trait::async_trait;
use hubhand_github::ops::{
    self, AddDiscussionLabels, Category, CreateIssue, Discussion, ListDiscussionCategories,
};
use hubhand_github::{Read, Repo, Scope};

use super::create_issue::close_older;
use super::shared::{Heading, RepoField, Repos, has, repository_labels, without_title};
use super::{Info, Kind};
use crate::Gate;
use crate::context::{Context, Stop, declined, require};
use crate::declare::{Body, Line, Word, declare, suggest};
use crate::series::Series;
use crate::thread::{Opened, open_discussions};
use crate::tool::Schema;

declare! {
    pub(crate) struct CreateDiscussion {
        heading: Heading,
        /// The category's id, name or slug. When left out the agent chooses, and the default is the first.
        category: Option<String>,
        /// Close up to 10 of this workflow's earlier discussions.
        close_older_discussions: bool = false,
        /// Open an issue where discussions are off or not permitted.
        fallback_to_issue: bool = true,
        series: Series,
        repos: Repos,
    }
}

declare! {
    pub(crate) struct Item {
        title: Line<128>,
        body: Body<64>,
        category: Option<Word<128>>,
        labels: Vec<Word<128>>,
        repo: RepoField,
    }
}

#[async_trait]
impl Kind for CreateDiscussion {
    const INFO: Info = Info::new("create_discussion", 1, "Start a discussion.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        [Scope::Discussions]
            .into_iter()
            .chain(self.fallback_to_issue.then_some(Scope::Issues))
            .collect()
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.heading.fit(schema);
        schema.show_if(self.category.is_none(), &["category"]);
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let repo = self.repos.pick(cx, item.repo.as_deref())?;
        let title = self.heading.title(cx, &item.title);
        let labels = self.heading.labels(cx, &repo, &item.labels).await?;
        let body = self.series.body(cx, &repo, without_title(&item.body, &item.title), "");
        let refusal = match self.category(cx, &repo, item.category.as_deref()).await? {
            Ok(category) => {
                let write =
                    ops::CreateDiscussion::new(repo.clone(), category, title.clone(), body.clone());
                match cx.executor.write_once(write, &cx.marker("")).await {
                    Ok(discussion) => return self.furnish(cx, &repo, discussion, &labels).await,
                    Err(error) => declined(error)?,
                }
            }
            Err(refusal) => refusal,
        };
        if !self.fallback_to_issue {
            return Err(Stop::Failed(refusal));
        }
        let issue = cx
            .create(
                "",
                CreateIssue { body: Some(body), labels, ..CreateIssue::new(repo.clone(), title) },
            )
            .await?;
        cx.made(&repo, issue.number, &issue.url);
        cx.note(format!("Issue #{} stands in for the discussion. {refusal}", issue.number));
        if self.close_older_discussions {
            close_older(cx, &self.series, &repo, issue).await
        } else {
            Ok(())
        }
    }
}

impl CreateDiscussion {
    /// The category's id. The inner error says why the repository takes no discussion.
    async fn category(
        &self,
        cx: &Context<'_>,
        repo: &Repo,
        named: Option<&str>,
    ) -> Result<Result<String, String>, Stop> {
        let categories = match ListDiscussionCategories::new(repo.clone()).read(cx.online()?).await
        {
            Ok(categories) => categories,
            Err(error) => return declined(error.into()).map(Err),
        };
        let Some(first) = categories.first() else {
            return Ok(Err(format!(
                "{repo} has no discussions; turn them on under Settings > General."
            )));
        };
        let find = |name: &str| {
            let by = |key: fn(&Category) -> &String| {
                categories.iter().find(|it| key(it).to_lowercase() == name.to_lowercase())
            };
            let found =
                by(|it| &it.node_id).or_else(|| by(|it| &it.name)).or_else(|| by(|it| &it.slug));
            let hint = || suggest(name, categories.iter().map(|it| &it.name));
            found.ok_or_else(|| format!("{repo} has no discussion category `{name}`; {}", hint()))
        };
        let category = match (&self.category, named) {
            (None, None) => first,
            (None, Some(named)) => find(named).map_err(Stop::Refused)?,
            // The model cannot mend the policy's mistake, and its text should not be lost to it.
            (Some(fixed), _) => match find(fixed) {
                Ok(category) => category,
                Err(missing) => return Ok(Err(missing)),
            },
        };
        let agrees = named
            .is_none_or(|named| find(named).is_ok_and(|named| named.node_id == category.node_id));
        require!(agrees, "`category` is fixed as `{}`", category.name);
        Ok(Ok(category.node_id.clone()))
    }

    async fn furnish(
        &self,
        cx: &mut Context<'_>,
        repo: &Repo,
        discussion: Discussion,
        labels: &[String],
    ) -> Result<(), Stop> {
        cx.made(repo, discussion.number, &discussion.url);
        if !labels.is_empty() {
            let known = repository_labels(cx, repo)
                .await?
                .into_iter()
                .filter(|label| has(labels, &label.name));
            let (names, ids): (Vec<String>, Vec<String>) =
                known.map(|label| (label.name, label.node_id)).unzip();
            for missing in labels.iter().filter(|label| !has(&names, label)) {
                cx.note(format!(
                    "The label `{missing}` is left out, since {repo} does not have it."
                ));
            }
            if !ids.is_empty() {
                cx.extra(
                    "add the labels",
                    AddDiscussionLabels::new(repo.clone(), discussion.node_id.clone(), ids),
                )
                .await?;
            }
        }
        if self.close_older_discussions {
            let open = open_discussions(cx.online()?, repo).await?;
            self.series.close_older(cx, open, &Opened::discussion(repo, discussion)).await?;
        }
        Ok(())
    }
}
