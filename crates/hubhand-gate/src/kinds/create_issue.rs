//! `create-issue`: opens an issue, and ties it to its parent, its blockers and its series.

use async_trait::async_trait;
use hubhand_github::ops::{
    self, AddBlockedBy, AddSubIssue, AssignAgent, FieldValue, GetIssue, Issue, ListIssueFields,
    ListIssues, SetIssueFields, StateFilter,
};
use hubhand_github::{Paging, Repo, Scope};
use hubhand_text::Sanitizer;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::Value;

use super::shared::{Heading, RepoField, Repos, agent, check_allowed, without_title};
use super::{Info, Kind};
use crate::compose::{Post, reference};
use crate::context::{Context, Made, Stop, require};
use crate::declare::{
    Body, Count, Leaf, Line, Names, Reference, TemporaryId, Word, declare, suggest,
};
use crate::policy::global::Block;
use crate::series::{Series, is_plain_item};
use crate::thread::{Opened, Thread, own_issues};
use crate::tool::Schema;
use crate::{Gate, Trigger};

const MOST_ASSIGNEES: usize = 5;
const RECENTLY_CLOSED: SignedDuration = SignedDuration::from_hours(30 * 24);

declare! {
    pub(crate) struct CreateIssue {
        heading: Heading,
        /// Logins to assign, or `copilot`.
        assignees: Vec<String>,
        /// The custom fields that the agent may set. Any, when left out or empty.
        allowed_fields: Names,
        /// Make the issues sub-issues of one parent.
        group: bool = false,
        /// Comment on the issue that this workflow opened today (UTC), if it is open, in place of opening another.
        group_by_day: bool = false,
        /// Close up to 10 of this workflow's earlier issues.
        close_older_issues: bool = false,
        /// Skip a title that an open or recently closed issue has. A number allows that many edits.
        deduplicate_by_title: Likeness = false,
        /// Take phrases like `Fixes #1` out of backticks, so that they work.
        normalize_closing_keywords: bool = false,
        series: Series,
        repos: Repos,
    }
}

declare! {
    pub(crate) struct Item {
        title: Line<128>,
        body: Body<20>,
        labels: Vec<Word<128>>,
        fields: Vec<Block<Field>>,
        parent: Option<Reference>,
        blocked_by: Vec<Reference>,
        /// aw_ and 3-12 letters or digits, to stand for its number in other outputs (#aw_x1y in text)
        _temporary_id: Option<TemporaryId>,
        repo: RepoField,
    }
}

declare! {
    struct Field {
        name: Word<128>,
        value: String,
    }
}

/// How many edits apart two titles may be and still count as one.
#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
enum Likeness {
    Exact(bool),
    Within(Count<0, 100>),
}

impl Leaf for Likeness {
    fn parse(value: &Value) -> Result<Self, String> {
        bool::parse(value).map(Self::Exact).or_else(|_| Count::parse(value).map(Self::Within))
    }

    fn label() -> String {
        "boolean or number".into()
    }
}

#[async_trait]
impl Kind for CreateIssue {
    const INFO: Info = Info::new("create_issue", 1, "Open an issue.");
    type Item = Item;

    fn scopes(&self) -> Vec<Scope> {
        vec![Scope::Issues]
    }

    fn validate(&self) -> Result<(), String> {
        if self.assignees.len() > MOST_ASSIGNEES {
            Err(format!("takes at most {MOST_ASSIGNEES} `assignees`"))
        } else {
            Ok(())
        }
    }

    fn fit(&self, _: &Gate, schema: &mut Schema) {
        self.heading.fit(schema);
        if !self.allowed_fields.patterns.is_empty() {
            schema.describe("fields", &format!("Allowed: {}", self.allowed_fields.listed()));
        }
    }

    fn tune(&self, _: &Gate, sanitizer: &mut Sanitizer) {
        sanitizer.normalize_closing_keywords = self.normalize_closing_keywords;
    }

    async fn apply(&self, item: Item, cx: &mut Context<'_>) -> Result<(), Stop> {
        let run = &cx.gate.run;
        let repo = self.repos.pick(cx, item.repo.as_deref())?;
        let title = self.heading.title(cx, &item.title);
        let allowed_fields =
            Some(&self.allowed_fields).filter(|allowed| !allowed.patterns.is_empty());
        item.fields
            .iter()
            .try_for_each(|field| check_allowed(&field.name, allowed_fields, "allowed-fields"))?;
        let labels = self.heading.labels(cx, &repo, &item.labels).await?;
        let values = field_values(cx, &repo, &item.fields).await?;
        self.skip_duplicate(cx, &repo, &title).await?;
        let mut blockers = Vec::new();
        for blocker in &item.blocked_by {
            blockers.push(self.look_up(cx, &repo, blocker).await?.1.id);
        }
        let parent = match (&item.parent, run.trigger) {
            (Some(parent), _) => Some(
                self.look_up(cx, &repo, parent).await.map(|(repo, issue)| (repo, issue.number))?,
            ),
            (None, Some(Trigger::Issue(number))) if repo == run.repo => {
                Some((repo.clone(), number))
            }
            (None, _) => None,
        };
        cx.hold()?;

        let text = without_title(&item.body, &item.title);
        if self.group_by_day && self.join_todays(cx, &repo, &title, text).await? {
            return Ok(());
        }
        let related = parent
            .as_ref()
            .map(|(home, number)| format!("Related to {}", reference(&repo, home, *number)));
        let body = Some(self.series.body(cx, &repo, text, &related.unwrap_or_default()));
        let (agents, people): (Vec<String>, Vec<String>) =
            self.assignees.iter().cloned().partition(|login| agent(login) != *login);
        let write = ops::CreateIssue {
            body,
            labels,
            assignees: people,
            ..ops::CreateIssue::new(repo.clone(), title)
        };
        let issue = cx.progress.earlier_issues.find_or_create(cx, write).await?;
        cx.made(&repo, issue.number, &issue.url);

        if !values.is_empty() {
            cx.write(SetIssueFields {
                values,
                ..SetIssueFields::new(repo.clone(), issue.node_id.clone())
            })
            .await?;
        }
        for blocker in blockers {
            cx.extra(
                "record what blocks it",
                AddBlockedBy::new(repo.clone(), issue.number, blocker),
            )
            .await?;
        }
        match parent {
            _ if self.group && item.parent.is_none() => {
                let title = self.heading.title(cx, &format!("{}: issue group", run.workflow_name));
                cx.add_to_group(&repo, &run.workflow_id, title, &issue).await?;
            }
            Some((home, number)) => {
                let link = AddSubIssue {
                    sub_issue_repo: Some(repo.to_string()),
                    ..AddSubIssue::new(home, number, issue.number)
                };
                cx.extra("make it a sub-issue", link).await?;
            }
            None => {}
        }
        for name in agents {
            cx.extra(
                "assign the agent",
                AssignAgent::new(repo.clone(), issue.number, agent(&name)),
            )
            .await?;
        }
        if self.close_older_issues {
            close_older(cx, &self.series, &repo, issue).await?;
        }
        Ok(())
    }
}

pub(super) async fn close_older(
    cx: &mut Context<'_>,
    series: &Series,
    repo: &Repo,
    new: Issue,
) -> Result<(), Stop> {
    let open = own_issues(cx, repo, series.key())
        .await?
        .into_iter()
        .map(|issue| Opened::issue(repo, issue));
    series.close_older(cx, open.collect(), &Opened::issue(repo, new)).await
}

impl CreateIssue {
    async fn look_up(
        &self,
        cx: &Context<'_>,
        repo: &Repo,
        reference: &Reference,
    ) -> Result<(Repo, Issue), Stop> {
        let (repo, number) = self.repos.locate(cx, reference, Some(&repo.to_string()))?;
        let issue = cx.read(GetIssue::new(repo.clone(), number)).await?;
        require!(!issue.is_pull_request, "#{number} is a pull request, not an issue");
        Ok((repo, issue))
    }

    async fn skip_duplicate(
        &self,
        cx: &mut Context<'_>,
        repo: &Repo,
        title: &str,
    ) -> Result<(), Stop> {
        let edits = match self.deduplicate_by_title {
            Likeness::Exact(false) => return Ok(()),
            Likeness::Exact(true) => 0,
            Likeness::Within(edits) => edits.get(),
        };
        let cutoff = Timestamp::now() - RECENTLY_CLOSED;
        let open = ListIssues { paging: Paging::ALL, ..ListIssues::new(repo.clone()) };
        let closed = ListIssues { state: StateFilter::Closed, since: Some(cutoff), ..open.clone() };
        let (open, closed) = tokio::try_join!(cx.read(open), cx.read(closed))?;
        let mut issues = open.items;
        issues.extend(
            closed
                .items
                .into_iter()
                .filter(|issue| issue.closed_at.is_none_or(|time| time >= cutoff)),
        );
        // An earlier attempt's own issue is no duplicate, and may still lack its links.
        if issues.iter().any(|issue| issue.body.contains(&cx.marker(""))) {
            return Ok(());
        }
        let plain =
            |title: &str| title.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        match issues
            .iter()
            .find(|issue| strsim::levenshtein(&plain(&issue.title), &plain(title)) <= edits)
        {
            Some(twin) => {
                // Items that need this one's temporary id get the issue that is there.
                cx.made = Some(Made {
                    repo: repo.clone(),
                    number: Some(twin.number),
                    url: twin.url.clone(),
                });
                Err(Stop::Skipped(format!("{} has the same or nearly the same title", twin.url)))
            }
            None => Ok(()),
        }
    }

    /// Comments on today's issue, if there is one that is not this item's own.
    async fn join_todays(
        &self,
        cx: &mut Context<'_>,
        repo: &Repo,
        title: &str,
        text: &str,
    ) -> Result<bool, Stop> {
        let day = |time: Timestamp| time.as_second().div_euclid(24 * 60 * 60);
        let mut issues = own_issues(cx, repo, self.series.key()).await?;
        if issues.iter().any(|issue| issue.body.contains(&cx.marker(""))) {
            return Ok(false);
        }
        issues.retain(|issue| {
            is_plain_item(&issue.body) && day(issue.created_at) == day(Timestamp::now())
        });
        let Some(issue) = issues.last() else { return Ok(false) };
        // The title was cleaned as plain text, and here it is read as Markdown.
        let before = &cx.gate.sanitizer().clean(&format!("### {title}"));
        let body =
            cx.compose(repo, Post { before, text, footer: self.series.footer, ..Post::default() });
        let comment = Thread::of(repo, issue).comment(cx, "day", body).await?;
        cx.made(repo, issue.number, &comment.url);
        cx.note(format!("Added to today's issue, #{}.", issue.number));
        Ok(true)
    }
}

/// Checks the custom fields before the issue exists.
async fn field_values(
    cx: &Context<'_>,
    repo: &Repo,
    wanted: &[Block<Field>],
) -> Result<Vec<FieldValue>, Stop> {
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let fields = cx.read(ListIssueFields::new(repo.clone())).await?;
    let value = |wanted: &Block<Field>| match fields
        .iter()
        .find(|field| field.name.to_lowercase() == wanted.name.to_lowercase())
    {
        Some(field) => Ok(field.value(&wanted.value)?),
        None => {
            let hint = suggest(&wanted.name, fields.iter().map(|field| &field.name));
            Err(Stop::Refused(format!("{repo} has no issue field `{}`; {hint}", wanted.name.0)))
        }
    };
    wanted.iter().map(value).collect()
}
