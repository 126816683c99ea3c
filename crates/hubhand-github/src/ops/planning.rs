//! How issues are organized: milestones, sub-issues, dependencies and fields.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::common::{StateFilter, parsed, same_name, unknown};
use super::issues::{Issue, get_issue};
use crate::declare::{object, reads, records, route, writes};
use crate::{Client, Error, Page, Paging, Repo, Result};

records! {
    /// A milestone.
    pub struct Milestone {
        number: u64,
        title: String,
        state: String,
        description: Option<String>,
        due_on: Option<Timestamp>,
        open_issues: u64,
        closed_issues: u64,
        url: String = "html_url",
    }

    /// A custom field that issues can have.
    pub struct IssueField {
        node_id: String = "id",
        name: String,
        /// `TEXT`, `NUMBER`, `DATE`, `SINGLE_SELECT` or `MULTI_SELECT`.
        data_type: String,
        options: Vec<FieldOption>,
    }

    /// One of a select field's values.
    pub struct FieldOption { node_id: String = "id", name: String }
}

/// A parent and its new child.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SubIssueLink {
    pub issue_number: u64,
    pub sub_issue: Issue,
}

/// A value that suits its field, from [`IssueField::value`].
pub type FieldValue = Map<String, Value>;

reads! {
    /// List milestones.
    ListMilestones(repo: Repo) -> Page<Milestone> {
        optional { state: StateFilter = StateFilter::Open, paging: Paging = Paging::FIRST }
        needs: [Issues: Read],
        tool: "",
        read: |op, github| {
            github.get(route![op.repo, "milestones"]).query(object!(op => state)).list(op.paging).await
        },
    }

    /// List an issue's sub-issues.
    ListSubIssues(repo: Repo, issue_number: u64) -> Page<Issue> {
        optional { paging: Paging = Paging::FIRST }
        needs: [Issues: Read],
        tool: "number title state url assignees",
        read: |op, github| {
            github.get(route![op.repo, "issues", op.issue_number, "sub_issues"]).list(op.paging).await
        },
    }

    /// List the custom fields of a repository's issues.
    ListIssueFields(repo: Repo) -> Vec<IssueField> {
        needs: [Issues: Read],
        read: |op, github| {
            let query = "query($owner: String!, $name: String!, $after: String) {
                repository(owner: $owner, name: $name) { issueFields(first: 100, after: $after) {
                    pageInfo { hasNextPage endCursor }
                    nodes {
                        ... on Node { id }
                        ... on IssueFieldCommon { name dataType }
                        ... on IssueFieldSingleSelect { options { id name } }
                        ... on IssueFieldMultiSelect { options { id name } } # optional
                    } } } }";
            let fields = github.graphql(query).on(&op.repo).nodes("repository.issueFields", u64::MAX);
            parsed(&fields.await?.into())
        },
    }
}

writes! {
    /// Create a milestone.
    CreateMilestone(repo: Repo, title: String) -> Milestone {
        needs: [Issues: Write],
        effect: Adds,
        send: |op, github| {
            github.post(route![op.repo, "milestones"]).body(object!(op => title)).fetch().await
        },
        recovery: Find |op, github| {
            let list = github.get(route![op.repo, "milestones"]).query(object!("state": "all"));
            Ok(list.all::<Milestone>().await?.into_iter().find(|it| it.title == op.title))
        },
    }

    /// Add a sub-issue to an issue. issueNumber is the parent.
    AddSubIssue(repo: Repo, issue_number: u64, sub_issue_number: u64) -> SubIssueLink {
        optional {
            /// Same owner.
            sub_issue_repo: Option<String>,
            replace_parent: bool,
        }
        needs: [Issues: Write],
        tool: "issueNumber subIssue{number title state url}",
        targets: |op, targets| match op.child_repo() {
            Ok(child) if child != op.repo => targets.repository(child.owner(), child.name()),
            _ => targets,
        },
        effect: Adds,
        send: |op, github| {
            let child = get_issue(github, &op.child_repo()?, op.sub_issue_number).await?;
            let route = route![op.repo, "issues", op.issue_number, "sub_issues"];
            if !lists(github, route.clone(), child.id).await? {
                let body = object!(op => replace_parent; "sub_issue_id": child.id);
                github.post(route).body(body).done().await?;
            }
            Ok(SubIssueLink { issue_number: op.issue_number, sub_issue: child })
        },
        recovery: Repeat,
    }

    /// Record that an issue is blocked by another.
    AddBlockedBy(
        repo: Repo,
        issue_number: u64,
        /// The other issue's `id`, not its number.
        blocker_id: u64,
    ) -> () {
        needs: [Issues: Write],
        effect: Adds,
        send: |op, github| {
            let route = route![op.repo, "issues", op.issue_number, "dependencies/blocked_by"];
            if lists(github, route.clone(), op.blocker_id).await? {
                return Ok(());
            }
            github.post(route).body(object!("issue_id": op.blocker_id)).done().await
        },
        recovery: Repeat,
    }

    /// Set custom fields of an issue, and leave its others alone.
    SetIssueFields(repo: Repo, issue_node_id: String) -> () {
        program { values: Vec<FieldValue> }
        needs: [Issues: Write],
        effect: Replaces,
        send: |op, github| {
            let input = object!("issueId": op.issue_node_id, "issueFields": op.values);
            github.mutate::<Value>("setIssueFieldValue", input, "issue { id }", "issue").await.map(drop)
        },
        recovery: Repeat,
    }
}

async fn lists(github: &Client, route: crate::client::Route, id: u64) -> Result<bool> {
    Ok(github.get(route).all::<Value>().await?.iter().any(|issue| issue["id"] == id))
}

impl AddSubIssue {
    fn child_repo(&self) -> Result<Repo> {
        match self.sub_issue_repo.as_deref() {
            None => Ok(self.repo.clone()),
            Some(full_name) if full_name.contains('/') => full_name.parse(),
            Some(name) => Repo::new(self.repo.owner(), name),
        }
    }
}

impl IssueField {
    /// Checks `text` against the field's type. Several options are separated by commas.
    pub fn value(&self, text: &str) -> Result<FieldValue> {
        let wrong =
            |what| Error::input(format!("The field {:?} takes {what}, not {text:?}.", self.name));
        let option = |name: &str| {
            let found = self.options.iter().find(|option| same_name(&option.name, name));
            let names = self.options.iter().map(|option| option.name.as_str());
            let missing = || unknown(&format!("{} option", self.name), name, names);
            found.map(|option| option.node_id.clone()).ok_or_else(missing)
        };
        let mut value = match self.data_type.as_str() {
            "SINGLE_SELECT" => object!("singleSelectOptionId": option(text)?),
            "MULTI_SELECT" => {
                object!("multiSelectOptionIds": text.split(',').map(option).collect::<Result<Vec<_>>>()?)
            }
            "NUMBER" => {
                let number = text.trim().parse::<f64>().ok().filter(|number| number.is_finite());
                object!("numberValue": number.ok_or_else(|| wrong("a number"))?)
            }
            "DATE" => {
                let date = text.trim().parse::<jiff::civil::Date>();
                object!("dateValue": date.map_err(|_| wrong("a date as YYYY-MM-DD"))?.to_string())
            }
            _ => object!("textValue": text),
        };
        value.extend(object!("fieldId": self.node_id));
        Ok(value)
    }
}
