//! Issues: reading, opening, changing and assigning them.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::comments::Comment;
use super::common::{Detail, State, StateFilter};
use super::labels::Label;
use crate::declare::{Update, choices, object, reads, records, route, writes};
use crate::{Association, Client, Error, Login, Page, Paging, Repo, Result};

/// How many pages of our own newest issues are searched for a marker.
const OWN_PAGES: u64 = 5;

choices! {
    /// Why an issue is closed.
    CloseReason { Completed = "completed", NotPlanned = "not_planned" }
    /// Why an issue's state changes.
    StateReason { Completed = "completed", NotPlanned = "not_planned", Reopened = "reopened" }
}

records! {
    /// An issue, or the issue side of a pull request.
    pub struct Issue {
        id: u64,
        node_id: String,
        number: u64,
        title: String,
        body: String,
        /// `open` or `closed`.
        state: String,
        state_reason: Option<String>,
        url: String = "html_url",
        author: Option<Login> = "user",
        author_association: Association,
        assignees: Vec<Login>,
        labels: Vec<String> = "labels.name",
        milestone: Option<u64> = "milestone.number",
        issue_type: Option<String> = "type.name",
        /// How many comments it has.
        comments: u64,
        locked: bool,
        is_pull_request: bool = "pull_request",
        created_at: Timestamp,
        updated_at: Timestamp,
        closed_at: Option<Timestamp>,
    }
}

/// An issue, with what is needed to triage it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IssueContext {
    pub issue: Issue,
    /// The repository's labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label_names: Option<Vec<String>>,
    /// The latest comments, oldest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comments: Option<Vec<Comment>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comments_has_more: Option<bool>,
}

reads! {
    /// List issues, newest first, without PRs.
    ListIssues(repo: Repo) -> Page<Issue> {
        optional {
            state: StateFilter = StateFilter::Open,
            /// Comma-separated.
            labels: Option<String>,
            paging: Paging = Paging::SEVERAL,
        }
        program {
            /// Only those updated at or after this time.
            since: Option<Timestamp>,
            /// Only those opened by this login. A bot's ends in `[bot]`.
            creator: Option<String>,
            include_pull_requests: bool,
        }
        needs: [Issues: Read],
        tool: "number title state url author labels createdAt updatedAt",
        read: |op, github| {
            let query = object!(op => state, labels, since, creator);
            let page = github.get(route![op.repo, "issues"]).query(query).list(op.paging).await?;
            Ok(page.keeping(|issue: &Issue| op.include_pull_requests || !issue.is_pull_request))
        },
    }

    /// Get an issue.
    GetIssue(repo: Repo, issue_number: u64) -> Issue {
        optional { detail: Detail = Detail::Summary }
        needs: [Issues: Read],
        tool: "number title body state url author assignees labels comments createdAt updatedAt \
               closedAt",
        read: |op, github| get_issue(github, &op.repo, op.issue_number).await,
    }

    /// Get an issue with its latest comments and the repository's labels.
    GetIssueContext(repo: Repo, issue_number: u64) -> IssueContext {
        optional {
            include_labels: bool = true,
            include_comments: bool = true,
            max_comments: u64 = 5,
            detail: Detail = Detail::Full,
        }
        needs: [Issues: Read],
        tool: "",
        read: |op, github| {
            let conversation = async {
                let issue = get_issue(github, &op.repo, op.issue_number).await?;
                let comments = match op.include_comments {
                    true => Some(op.latest_comments(github, issue.comments).await?),
                    false => None,
                };
                Ok((issue, comments))
            };
            let labels = async {
                if !op.include_labels {
                    return Ok(None);
                }
                let labels: Vec<Label> = github.get(route![op.repo, "labels"]).all().await?;
                Ok(Some(labels.into_iter().map(|label| label.name).collect()))
            };
            let ((issue, comments), label_names) = futures::try_join!(conversation, labels)?;
            let comments_has_more = comments.as_ref().map(|shown| (shown.len() as u64) < issue.comments);
            Ok(IssueContext { issue, label_names, comments, comments_has_more })
        },
    }
}

writes! {
    /// Open an issue.
    CreateIssue(repo: Repo, title: String) -> Issue {
        optional {
            body: Option<String>,
            labels: Vec<String>,
            assignees: Vec<String>,
            milestone: Option<u64>,
        }
        needs: [Issues: Write],
        tool: "number title url state labels",
        effect: Adds,
        send: |op, github| {
            let body = object!(op => title, body, labels, assignees, milestone);
            github.post(route![op.repo, "issues"]).body(body).fetch().await
        },
        recovery: Find(body) |op, github, marker| {
            let query = object!("state": "all", "creator": github.viewer().await?.to_string());
            let own_issues = github.get(route![op.repo, "issues"]).query(query);
            own_issues.find_own(Paging::hundreds(OWN_PAGES), marker).await
        },
    }

    /// Change an issue. A list replaces the old one.
    UpdateIssue(repo: Repo, issue_number: u64) -> Issue {
        optional {
            title: Option<String>,
            body: Option<String>,
            state: Option<State>,
            state_reason: Option<StateReason>,
            labels: Option<Vec<String>>,
            milestone: Update<u64>,
            assignees: Option<Vec<String>>,
        }
        program { issue_type: Update<String> }
        needs: [Issues: Write],
        tool: "number title state url labels assignees milestone closedAt updatedAt",
        effect: Replaces,
        send: |op, github| {
            let body = object!(op => title, body, state, state_reason, labels, milestone, assignees;
                "type": op.issue_type);
            github.patch(route![op.repo, "issues", op.issue_number]).body(body).fetch().await
        },
        recovery: Repeat,
    }

    /// Close an issue.
    CloseIssue(repo: Repo, issue_number: u64) -> Issue {
        optional { state_reason: CloseReason = CloseReason::Completed }
        needs: [Issues: Write],
        tool: "number title state url closedAt",
        effect: Replaces,
        send: |op, github| {
            let issue = get_issue(github, &op.repo, op.issue_number).await?;
            if issue.state == "closed" {
                return Ok(issue);
            }
            let body = object!(op => state_reason; "state": "closed");
            github.patch(route![op.repo, "issues", op.issue_number]).body(body).fetch().await
        },
        recovery: Repeat,
    }

    /// Close an issue as a duplicate.
    CloseIssueAsDuplicate(repo: Repo, issue_number: u64) -> Issue {
        optional {
            /// The node id of the issue that it repeats.
            original_id: Option<String>,
        }
        needs: [Issues: Write],
        effect: Replaces,
        send: |op, github| {
            let issue = get_issue(github, &op.repo, op.issue_number).await?;
            if issue.state == "closed" {
                return Ok(issue);
            }
            let input = object!(
                "issueId": issue.node_id, "stateReason": "DUPLICATE", "duplicateIssueId": op.original_id
            );
            let closed: Value = github.mutate("closeIssue", input, "issue { closedAt }", "issue").await?;
            let closed_at = closed["closedAt"].as_str().and_then(|time| time.parse().ok());
            let state_reason = Some("duplicate".into());
            Ok(Issue { state: "closed".into(), state_reason, closed_at, ..issue })
        },
        recovery: Repeat,
    }

    /// Lock or unlock the conversation of an issue or PR.
    SetIssueLock(repo: Repo, issue_number: u64, locked: bool) -> () {
        needs: [Issues: Write],
        effect: Replaces,
        send: |op, github| {
            let route = route![op.repo, "issues", op.issue_number, "lock"];
            if op.locked { github.put(route) } else { github.delete(route) }.done().await
        },
        recovery: Repeat,
    }

    /// Assign users to an issue or PR.
    AddAssignees(repo: Repo, issue_number: u64, assignees: Vec<String>) -> Issue {
        needs: [Issues: Write],
        tool: "number assignees",
        effect: Adds,
        send: |op, github| {
            let add = github.post(route![op.repo, "issues", op.issue_number, "assignees"]);
            let issue = add.body(object!(op => assignees)).fetch().await?;
            Ok(noting_unassigned(github, issue, &op.assignees))
        },
        recovery: Repeat,
    }

    /// Unassign users from an issue or PR.
    RemoveAssignees(repo: Repo, issue_number: u64, assignees: Vec<String>) -> Issue {
        needs: [Issues: Write],
        tool: "number assignees",
        effect: Replaces,
        send: |op, github| {
            let remove = github.delete(route![op.repo, "issues", op.issue_number, "assignees"]);
            remove.body(object!(op => assignees)).fetch().await
        },
        recovery: Repeat,
    }

    /// Assign a coding agent to an issue or PR, beside its other assignees.
    AssignAgent(
        repo: Repo,
        issue_number: u64,
        /// The bot's login, such as `copilot-swe-agent`.
        agent: String,
    ) -> Issue {
        optional {
            /// The node id of the repository to open the pull request in.
            target_repository_id: Option<String>,
            base_ref: Option<String>,
            custom_agent: Option<String>,
            custom_instructions: Option<String>,
            model: Option<String>,
        }
        needs: [Issues: Write],
        effect: Adds,
        send: |op, github| op.assign(github).await,
        recovery: Find |op, github| {
            let issue = get_issue(github, &op.repo, op.issue_number).await?;
            Ok(op.is_assigned(&issue).then_some(issue))
        },
    }
}

pub(super) async fn get_issue(github: &Client, repo: &Repo, number: u64) -> Result<Issue> {
    github.get(route![*repo, "issues", number]).fetch().await
}

/// GitHub leaves out whoever cannot be assigned, and still answers with success.
fn noting_unassigned(github: &Client, issue: Issue, wanted: &[String]) -> Issue {
    for login in wanted.iter().filter(|login| !issue.assignees.contains(&Login::new(*login))) {
        github.note(format!("GitHub did not assign {login}. Check the login and its access."));
    }
    issue
}

impl GetIssueContext {
    /// GitHub lists an issue's comments only oldest first, so this starts near the end.
    async fn latest_comments(&self, github: &Client, total: u64) -> Result<Vec<Comment>> {
        let wanted = self.max_comments.min(100);
        let paging = Paging { page: total.saturating_sub(wanted) / 100 + 1, ..Paging::ALL };
        let list = github.get(route![self.repo, "issues", self.issue_number, "comments"]);
        let mut comments = list.list(paging).await?.items;
        Ok(comments.split_off(comments.len().saturating_sub(wanted as usize)))
    }
}

impl AssignAgent {
    /// REST shows Copilot's coding agent as plain `Copilot`.
    fn is_assigned(&self, issue: &Issue) -> bool {
        let agent = Login::new(&self.agent);
        let is_copilot = agent == "copilot-swe-agent".into();
        issue
            .assignees
            .iter()
            .any(|login| *login == agent || is_copilot && *login == "copilot".into())
    }

    async fn assign(&self, github: &Client) -> Result<Issue> {
        let mut issue = get_issue(github, &self.repo, self.issue_number).await?;
        if self.is_assigned(&issue) {
            return Ok(issue);
        }
        let agent = Login::new(&self.agent);
        let query =
            "query($owner: String!, $name: String!) { repository(owner: $owner, name: $name) {
            suggestedActors(first: 100, capabilities: [CAN_BE_ASSIGNED]) {
                nodes { login ... on Bot { id } } } } }";
        let actors: Vec<Value> =
            github.graphql(query).on(&self.repo).at("repository.suggestedActors.nodes").await?;
        let is_agent =
            |actor: &&Value| actor["login"].as_str().is_some_and(|it| agent == it.into());
        let Some(id) = actors.iter().filter(is_agent).find_map(|actor| actor["id"].as_str()) else {
            let message = format!("{agent} cannot be assigned in {} with this token", self.repo);
            return Err(Error::Unsupported { message });
        };
        let options = object!(
            "targetRepositoryId": self.target_repository_id,
            "baseRef": self.base_ref,
            "customAgent": self.custom_agent,
            "customInstructions": self.custom_instructions,
            "model": self.model,
        );
        let options = Some(options).filter(|options| !options.is_empty());
        let input = object!("assignableId": issue.node_id, "assigneeIds": vec![id], "agentAssignment": options);
        let selection = "assignable { __typename }";
        github.mutate::<Value>("addAssigneesToAssignable", input, selection, "assignable").await?;
        issue.assignees.push(agent);
        Ok(issue)
    }
}
