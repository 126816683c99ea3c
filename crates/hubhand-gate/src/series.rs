//! What one run's items do to those of earlier runs: replace them, join them in a group, or add to a report.

use hubhand_github::ops::{AddSubIssue, CreateIssue, Issue, ListSubIssues};
use hubhand_github::{Paging, Repo};
use hubhand_text::{marker, read_marker};
use serde::Serialize;
use serde_json::Value;

use crate::ITEM_MARKER;
use crate::compose::Post;
use crate::context::{Context, Stop};
use crate::declare::{Expiry, Leaf, declare};
use crate::thread::{Opened, Thread, own_issues};

const REPORT_MARKER: &str = "hubhand-report";
const GROUP_MARKER: &str = "gh-aw-group";
const MOST_CLOSED: usize = 10;
const MOST_SUB_ISSUES: usize = 64;
const MOST_PARENTS: usize = 10;

/// A key in the form that gh-aw gives it, so that its items and ours match.
#[derive(Serialize)]
pub(crate) struct CloseKey(String);

impl Leaf for CloseKey {
    fn parse(value: &Value) -> Result<Self, String> {
        let text = String::parse(value)?.to_lowercase();
        let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
        let key = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
        let key = key.trim_matches(['-', '_']);
        if key.is_empty() { Err("needs a letter or digit".into()) } else { Ok(Self(key.into())) }
    }

    fn label() -> String {
        String::label()
    }
}

declare! {
    /// The options of an issue or discussion that a workflow opens again and again.
    pub(crate) struct Series {
        /// Close it after this long.
        pub expires: Expiry,
        /// Older items are those with this key, in place of those of this workflow.
        close_older_key: Option<CloseKey>,
        /// Replaces the global `footer`.
        pub footer: Option<bool>,
    }
}

impl Series {
    pub fn key(&self) -> Option<&str> {
        self.close_older_key.as_ref().map(|key| key.0.as_str())
    }

    pub fn body(&self, cx: &mut Context, repo: &Repo, text: &str, after: &str) -> String {
        let close_key = self.key();
        cx.compose(
            repo,
            Post {
                text,
                after,
                footer: self.footer,
                expires: Some(self.expires),
                close_key,
                ..Post::default()
            },
        )
    }

    /// Closes the newest of `open` that came before `new` in this series.
    pub async fn close_older(
        &self,
        cx: &mut Context<'_>,
        mut open: Vec<Opened>,
        new: &Opened,
    ) -> Result<(), Stop> {
        let viewer = cx.viewer().await?;
        open.retain(|old| {
            old.thread.which.number() < new.thread.which.number()
                && cx.gate.is_own(&viewer, old.author.as_ref(), &old.body, self.key())
                && cx.is_from_earlier_run(&old.body)
        });
        open.sort_by_key(|old| std::cmp::Reverse(old.thread.which.number()));
        for old in open.into_iter().take(MOST_CLOSED) {
            old.thread.retire(cx, format!("A newer one replaces this: {}", new.url)).await?;
            cx.note(format!("Closed the older #{}.", old.thread.which.number()));
        }
        Ok(())
    }
}

/// Whether a body is an item itself, and not something made on the side, such as a group's parent or a report.
pub(crate) fn is_plain_item(body: &str) -> bool {
    read_marker(body, ITEM_MARKER).is_none_or(|value| !value.contains(' '))
        && read_marker(body, GROUP_MARKER).is_none()
}

impl Context<'_> {
    /// Whether one of this workflow's bodies is an item that a new one replaces. Those of this batch are not.
    pub fn is_from_earlier_run(&self, body: &str) -> bool {
        is_plain_item(body)
            && read_marker(body, ITEM_MARKER).is_none_or(|key| !self.progress.keys.contains(key))
    }

    /// Makes `child` a sub-issue of this workflow's parent for `group`, opening a parent when all are full.
    pub async fn add_to_group(
        &mut self,
        repo: &Repo,
        group: &str,
        title: String,
        child: &Issue,
    ) -> Result<(), Stop> {
        let mut parents = own_issues(self, repo, None).await?;
        parents.retain(|issue| read_marker(&issue.body, GROUP_MARKER) == Some(group));
        let mut with_room = None;
        for parent in parents.iter().take(MOST_PARENTS) {
            let list = ListSubIssues {
                paging: Paging::ALL,
                ..ListSubIssues::new(repo.clone(), parent.number)
            };
            let children = self.read(list).await?.items;
            if children.iter().any(|other| other.id == child.id) {
                return Ok(());
            }
            with_room = with_room.or((children.len() < MOST_SUB_ISSUES).then_some(parent.number));
        }
        let parent = match with_room {
            Some(number) => number,
            None => {
                let (text, last) =
                    ("The sub-issues below come from one workflow.", &marker(GROUP_MARKER, group));
                let body = Some(self.compose(repo, Post { text, last, ..Post::default() }));
                let write = CreateIssue {
                    body,
                    labels: child.labels.clone(),
                    ..CreateIssue::new(repo.clone(), title)
                };
                self.create("group", write).await?.number
            }
        };
        self.extra("add it to its group", AddSubIssue::new(repo.clone(), parent, child.number))
            .await
            .map(drop)
    }

    /// Opens this workflow's issue about `report.topic`, or comments on it if it is open. Returns a new issue.
    pub async fn report(&mut self, repo: &Repo, report: Report<'_>) -> Result<Option<Issue>, Stop> {
        self.hold()?;
        let mut open = own_issues(self, repo, None).await?.into_iter();
        let earlier =
            open.find(|issue| read_marker(&issue.body, REPORT_MARKER) == Some(report.topic));
        if let Some(issue) = earlier.filter(|issue| !issue.body.contains(&self.marker("report"))) {
            let body = self.compose(
                repo,
                Post { text: report.text, after: report.comment_ending, ..Post::default() },
            );
            self.receipt.url =
                Some(Thread::of(repo, &issue).comment(self, "report", body).await?.url);
            return Ok(None);
        }
        let last = &marker(REPORT_MARKER, report.topic);
        let body = Some(self.compose(
            repo,
            Post { text: report.text, after: report.issue_ending, last, ..Post::default() },
        ));
        let write = CreateIssue {
            body,
            labels: report.labels.to_vec(),
            ..CreateIssue::new(repo.clone(), report.title)
        };
        let issue = self.create("report", write).await?;
        self.receipt.url = Some(issue.url.clone());
        Ok(Some(issue))
    }
}

/// Something about the workflow itself that its maintainers should hear of.
#[derive(Default)]
pub(crate) struct Report<'a> {
    pub topic: &'a str,
    pub title: String,
    pub text: &'a str,
    pub labels: &'a [String],
    pub issue_ending: &'a str,
    pub comment_ending: &'a str,
}
