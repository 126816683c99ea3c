//! Issues, pull requests and discussions as one thing: something to comment on, list and close.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use hubhand_github::ops::{
    AddDiscussionComment, AddIssueComment, CloseDiscussion, CloseIssue, CloseReason, Comment,
    CreateIssue, Discussion, DiscussionComment, Issue, ListDiscussionComments, ListDiscussions,
    ListIssueComments, ListIssues, Resolution, State, StateFilter, UpdateDiscussionComment,
    UpdateIssueComment, UpdatePullRequest,
};
use hubhand_github::{Client, Login, Paging, Read, Repo};
use tokio::sync::Mutex;

use crate::Trigger;
use crate::context::{Context, Stop};

#[derive(Clone)]
pub(crate) struct Thread {
    pub repo: Repo,
    pub which: Trigger,
}

/// A comment in any kind of thread.
pub(crate) struct Remark {
    /// Those in discussions have none.
    pub id: Option<u64>,
    pub node_id: String,
    pub url: String,
    pub body: String,
    pub author: Option<Login>,
    /// The node ids of its replies.
    pub replies: Vec<String>,
}

impl From<Comment> for Remark {
    fn from(Comment { id, node_id, url, body, author, .. }: Comment) -> Self {
        Self { id: Some(id), node_id, url, body, author, replies: Vec::new() }
    }
}

impl From<DiscussionComment> for Remark {
    fn from(
        DiscussionComment { node_id, url, body, author, replies, .. }: DiscussionComment,
    ) -> Self {
        Self {
            id: None,
            node_id,
            url,
            body,
            author,
            replies: replies.into_iter().map(|it| it.node_id).collect(),
        }
    }
}

/// An open thread, as a list gives it.
pub(crate) struct Opened {
    pub thread: Thread,
    pub url: String,
    pub body: String,
    pub author: Option<Login>,
    pub reopened: bool,
}

impl Opened {
    pub fn issue(repo: &Repo, issue: Issue) -> Self {
        let (thread, reopened) =
            (Thread::of(repo, &issue), issue.state_reason.as_deref() == Some("reopened"));
        Self { thread, url: issue.url, body: issue.body, author: issue.author, reopened }
    }

    pub fn discussion(
        repo: &Repo,
        Discussion { number, url, body, author, .. }: Discussion,
    ) -> Self {
        let thread = Thread { repo: repo.clone(), which: Trigger::Discussion(number) };
        Self { thread, url, body, author, reopened: false }
    }
}

impl Thread {
    pub fn of(repo: &Repo, issue: &Issue) -> Self {
        let kind = if issue.is_pull_request { Trigger::PullRequest } else { Trigger::Issue };
        Self { repo: repo.clone(), which: kind(issue.number) }
    }

    /// The top-level comments, oldest first.
    pub async fn comments(&self, cx: &Context<'_>) -> Result<Vec<Remark>, Stop> {
        let (repo, number) = (self.repo.clone(), self.which.number());
        if !matches!(self.which, Trigger::Discussion(_)) {
            let page = cx
                .read(ListIssueComments {
                    paging: Paging::ALL,
                    ..ListIssueComments::new(repo, number)
                })
                .await?;
            return Ok(page.items.into_iter().map(Remark::from).collect());
        }
        let mut list =
            ListDiscussionComments { per_page: 100, ..ListDiscussionComments::new(repo, number) };
        let mut remarks = Vec::new();
        loop {
            let page = cx.read(list.clone()).await?;
            remarks.extend(page.items.into_iter().map(Remark::from));
            list.after = page.end_cursor.filter(|_| page.has_next_page);
            if list.after.is_none() {
                return Ok(remarks);
            }
        }
    }

    /// Comments, unless an earlier attempt has.
    pub async fn comment(
        &self,
        cx: &Context<'_>,
        purpose: &str,
        body: String,
    ) -> Result<Remark, Stop> {
        let repo = self.repo.clone();
        match self.which {
            Trigger::Discussion(number) => {
                Ok(cx.create(purpose, AddDiscussionComment::new(repo, number, body)).await?.into())
            }
            other => Ok(cx
                .create(purpose, AddIssueComment::new(repo, other.number(), body))
                .await?
                .into()),
        }
    }

    /// Replaces a comment's text, and keeps it recognisable by `purpose`.
    pub async fn edit(
        &self,
        cx: &Context<'_>,
        remark: &Remark,
        purpose: &str,
        body: &str,
    ) -> Result<(), Stop> {
        let (repo, body) = (self.repo.clone(), format!("{body}\n{}", cx.marker(purpose)));
        match remark.id {
            Some(id) => cx.write(UpdateIssueComment::new(repo, id, body)).await.map(drop),
            None => cx
                .write(UpdateDiscussionComment::new(repo, remark.node_id.clone(), body))
                .await
                .map(drop),
        }
    }

    /// Says why it is out of date, then closes it.
    pub async fn retire(&self, cx: &Context<'_>, why: String) -> Result<(), Stop> {
        self.comment(cx, "closing", why).await?;
        let repo = self.repo.clone();
        match self.which {
            Trigger::Issue(number) => cx
                .write(CloseIssue {
                    state_reason: CloseReason::NotPlanned,
                    ..CloseIssue::new(repo, number)
                })
                .await
                .map(drop),
            Trigger::PullRequest(number) => cx
                .write(UpdatePullRequest {
                    state: Some(State::Closed),
                    ..UpdatePullRequest::new(repo, number)
                })
                .await
                .map(drop),
            Trigger::Discussion(number) => {
                cx.write(CloseDiscussion::new(repo, number, Resolution::Outdated)).await.map(drop)
            }
        }
    }
}

/// The issues that an earlier attempt may have opened, listed once for a batch and not once for each item.
#[derive(Default)]
pub(crate) struct EarlierIssues(Mutex<BTreeMap<String, Vec<Issue>>>);

impl EarlierIssues {
    /// Pages of a hundred that other runs may have added since, besides this batch's own.
    const PAGES: u64 = 5;

    pub async fn find_or_create(
        &self,
        cx: &Context<'_>,
        write: CreateIssue,
    ) -> Result<Issue, Stop> {
        let (viewer, marker) = (cx.viewer().await?, cx.marker(""));
        let mut known = self.0.lock().await;
        let issues = match known.entry(format!("{} {viewer}", write.repo)) {
            Entry::Occupied(listed) => listed.into_mut(),
            Entry::Vacant(slot) => {
                let list = ListIssues {
                    state: StateFilter::All,
                    creator: Some(viewer.to_string()),
                    paging: Paging::hundreds(Self::PAGES + cx.progress.keys.len() as u64 / 100),
                    ..ListIssues::new(write.repo.clone())
                };
                slot.insert(cx.read(list).await?.items)
            }
        };
        match issues.iter().find(|it| viewer.wrote(it.author.as_ref()) && it.body.contains(&marker))
        {
            Some(earlier) => Ok(earlier.clone()),
            None => cx.write(write).await,
        }
    }
}

/// The open issues that this workflow made, newest first. They are listed, since search lags behind writes.
pub(crate) async fn own_issues(
    cx: &Context<'_>,
    repo: &Repo,
    close_key: Option<&str>,
) -> Result<Vec<Issue>, Stop> {
    let viewer = cx.viewer().await?;
    let list = ListIssues {
        creator: Some(viewer.to_string()),
        paging: Paging::ALL,
        ..ListIssues::new(repo.clone())
    };
    let mut issues = cx.read(list).await?.items;
    issues.retain(|issue| cx.gate.is_own(&viewer, issue.author.as_ref(), &issue.body, close_key));
    Ok(issues)
}

pub(crate) async fn open_discussions(
    client: &Client,
    repo: &Repo,
) -> hubhand_github::Result<Vec<Opened>> {
    let mut list =
        ListDiscussions { per_page: 100, open_only: true, ..ListDiscussions::new(repo.clone()) };
    let mut open = Vec::new();
    loop {
        let page = list.read(client).await?;
        open.extend(page.items.into_iter().map(|discussion| Opened::discussion(repo, discussion)));
        list.after = page.end_cursor.filter(|_| page.has_next_page);
        if list.after.is_none() {
            return Ok(open);
        }
    }
}
