//! The root of a query, repositories, accounts, and what issues are sorted by.

use serde_json::Value;

use super::node::{Node, Out, View, connection, leaf, maybe, unresolved};
use super::threads::state;
use crate::github::json::node_id;
use crate::github::wire::{Fields, Outcome};
use crate::github::world::Access::Read;
use crate::github::world::{AccountKind, Id, Issue, Kind};

impl View<'_> {
    pub fn query(&self, name: &str, arguments: &Value) -> Outcome<Out> {
        let world = self.world;
        Ok(match name {
            // The viewer is typed `User` even for a bot, and keeps its `[bot]`.
            "viewer" => {
                let id = world.account(&self.caller.login).map_or(0, |account| account.id);
                Out::Object(
                    "User",
                    vec![
                        ("login", leaf(&self.caller.login)),
                        ("id", leaf(node_id("U", id))),
                        ("databaseId", leaf(id)),
                    ],
                )
            }
            "repository" => {
                let full_name =
                    format!("{}/{}", arguments.required("owner")?, arguments.required("name")?);
                let repo = world
                    .repo_named(&full_name)
                    .and_then(|repo| world.allow(self.caller, repo, "metadata", Read));
                Out::Node(Node::Repo(repo.map_err(|_| {
                    unresolved(&format!("a Repository with the name '{full_name}'"))
                })?))
            }
            "user" | "organization" => {
                let login = arguments.required("login")?;
                let kind =
                    if name == "user" { AccountKind::User } else { AccountKind::Organization };
                let account = world.account(login).filter(|account| account.kind == kind);
                Out::Node(Node::Account(
                    account
                        .ok_or_else(|| {
                            unresolved(&format!("a {kind:?} with the login of '{login}'"))
                        })?
                        .id,
                ))
            }
            "node" => Out::Node(self.find(arguments.required("id")?)?),
            "nodes" => Out::List(
                arguments
                    .texts("ids")
                    .iter()
                    .map(|id| self.find(id).map_or_else(Out::Failed, Out::Node))
                    .collect(),
            ),
            "search" => {
                let kinds: &[Kind] = if arguments["type"] == "DISCUSSION" {
                    &[Kind::Discussion]
                } else {
                    &[Kind::Issue, Kind::Pull]
                };
                let hits = world
                    .search(self.caller, arguments.required("query")?, kinds)
                    .unwrap_or_default();
                connection(arguments, hits.iter().map(|issue| Node::Issue(issue.id)))
            }
            _ => Out::Unknown,
        })
    }

    pub fn repository(&self, id: Id, name: &str, arguments: &Value) -> Outcome<Out> {
        let (world, repo) = (self.world, &self.world.repos[id]);
        let allow = |scope| world.allow(self.caller, id, scope, Read);
        let git_ref = |full_ref: String| {
            allow("contents")
                .map(|_| maybe(repo.git.tip(&full_ref).map(|_| Node::Ref(id, full_ref))))
        };
        let holds_query = |text: &str| {
            arguments
                .text("query")
                .is_none_or(|query| text.to_lowercase().contains(&query.to_lowercase()))
        };
        Ok(match name {
            "name" => leaf(&repo.name),
            "nameWithOwner" => leaf(repo.full_name()),
            "owner" => self.actor(&repo.owner),
            "url" => leaf(world.web_url(id, "")),
            "description" => leaf(&repo.settings.description),
            "isPrivate" => leaf(repo.settings.private),
            "isArchived" => leaf(repo.settings.archived),
            "isFork" => leaf(repo.parent.is_some()),
            "parent" => maybe(repo.parent.map(Node::Repo)),
            "hasIssuesEnabled" => leaf(repo.settings.has_issues),
            "hasDiscussionsEnabled" => leaf(repo.settings.has_discussions),
            "autoMergeAllowed" => leaf(repo.settings.allows_auto_merge),
            "pushedAt" => leaf(repo.pushes.last().map(|push| push.at)),
            "defaultBranchRef" => git_ref(format!("refs/heads/{}", repo.default_branch))?,
            "ref" => match arguments.required("qualifiedName")? {
                full_ref if full_ref.starts_with("refs/") => git_ref(full_ref.into())?,
                branch => git_ref(format!("refs/heads/{branch}"))?,
            },
            "object" => self.object(
                allow("contents")?,
                arguments.text("oid").map_or_else(|| arguments.required("expression"), Ok)?,
            ),
            "issue" => self.numbered(id, arguments, &[Kind::Issue], "an Issue")?,
            "pullRequest" => self.numbered(id, arguments, &[Kind::Pull], "a PullRequest")?,
            "issueOrPullRequest" => self.numbered(
                id,
                arguments,
                &[Kind::Issue, Kind::Pull],
                "an issue or pull request",
            )?,
            "discussion" => self.numbered(id, arguments, &[Kind::Discussion], "a Discussion")?,
            "issues" => self.listed(id, Kind::Issue, arguments)?,
            "pullRequests" => self.listed(id, Kind::Pull, arguments)?,
            "discussions" => self.listed(id, Kind::Discussion, arguments)?,
            "discussionCategories" => {
                let categories = world
                    .categories
                    .of(allow("discussions")?)
                    .filter(|_| repo.settings.has_discussions);
                connection(arguments, categories.map(|category| Node::Category(category.id)))
            }
            "label" => maybe(
                world.label(id, arguments.required("name")?).map(|label| Node::Label(label.id)),
            ),
            "labels" => connection(
                arguments,
                world
                    .labels_of(id)
                    .filter(|label| holds_query(&label.name))
                    .map(|label| Node::Label(label.id)),
            ),
            "issueTypes" => connection(
                arguments,
                world.issue_types.of(id).map(|named| Node::IssueType(named.id)),
            ),
            "issueFields" => connection(
                arguments,
                world
                    .fields
                    .values()
                    .filter(|field| field.repo == id)
                    .map(|field| Node::Field(field.id)),
            ),
            "suggestedActors" | "assignableUsers" => {
                let accounts = world.accounts.values().filter(|account| {
                    name == "suggestedActors" || account.kind == AccountKind::User
                });
                let assignable = accounts.filter(|account| {
                    holds_query(&account.login) && world.assignable(id, &account.login).is_some()
                });
                connection(arguments, assignable.map(|account| Node::Account(account.id)))
            }
            _ => Out::Unknown,
        })
    }

    fn numbered(&self, repo: Id, arguments: &Value, kinds: &[Kind], what: &str) -> Outcome<Out> {
        let number = arguments["number"].as_u64().unwrap_or(0);
        let issue = self
            .world
            .numbered(repo, number, kinds)
            .map_err(|_| unresolved(&format!("{what} with the number of {number}")))?;
        Ok(Out::Node(Node::Issue(self.world.allow_issue(self.caller, issue, Read)?)))
    }

    fn listed(&self, repo: Id, kind: Kind, arguments: &Value) -> Outcome<Out> {
        self.world.allow(self.caller, repo, kind.scope(), Read)?;
        let given = |name| [arguments.texts(name), arguments["filterBy"].texts(name)].concat();
        let any = |name, holds: &dyn Fn(&str) -> bool| {
            given(name).is_empty() || given(name).iter().any(|value| holds(value))
        };
        let wanted = |issue: &&Issue| {
            let category =
                issue.category.as_ref().and_then(|name| self.world.categories.named(repo, name));
            issue.kind == kind
                && any("states", &|wanted| wanted == state(issue))
                && any("labels", &|name| issue.has_label(name))
                && any("createdBy", &|login| issue.author.eq_ignore_ascii_case(login))
                && any("headRefName", &|name| issue.pull().head == name)
                && any("baseRefName", &|name| issue.pull().base == name)
                && any("categoryId", &|id| {
                    category.is_some_and(|category| node_id("DIC", category.id) == id)
                })
        };
        let mut issues: Vec<_> = self.world.issues_of(repo).filter(wanted).collect();
        // Discussions come last updated first unless told otherwise, and the others oldest first.
        let (order, by_default) =
            (&arguments["orderBy"], kind == Kind::Discussion && arguments["orderBy"].is_null());
        if by_default || order["field"] == "UPDATED_AT" {
            issues.sort_by_key(|issue| issue.updated_at);
        }
        if by_default || order["direction"] == "DESC" {
            issues.reverse();
        }
        Ok(connection(arguments, issues.iter().map(|issue| Node::Issue(issue.id))))
    }

    pub fn account(&self, id: Id, name: &str) -> Out {
        let account = &self.world.accounts[id];
        match name {
            "login" => leaf(account.login.trim_end_matches("[bot]")),
            "url" => Out::Leaf(self.world.user_json(&account.login)["html_url"].take()),
            "name" => Out::Leaf(Value::Null),
            _ => Out::Unknown,
        }
    }

    pub fn planning(&self, node: &Node, name: &str) -> Out {
        let world = self.world;
        match (node, name) {
            (&Node::Label(id), "name") => leaf(&world.labels[id].name),
            (&Node::Label(id), "color") => leaf(&world.labels[id].color),
            (&Node::Label(id), "description") => leaf(&world.labels[id].description),
            (&Node::Milestone(id), "number") => leaf(world.milestones[id].number),
            (&Node::Milestone(id), "title") => leaf(&world.milestones[id].title),
            (&Node::Category(id), "name") => leaf(&world.categories[id].name),
            (&Node::Category(id), "slug") => leaf(world.categories[id].slug()),
            (&Node::Category(id), "isAnswerable") => leaf(world.categories[id].name == "Q&A"),
            (&Node::IssueType(id), "name") => leaf(&world.issue_types[id].name),
            (Node::IssueType(_), "isEnabled") => leaf(true),
            (&Node::Field(id), "name") => leaf(&world.fields[id].name),
            (&Node::Field(id), "dataType") => leaf(world.fields[id].data_type.to_uppercase()),
            (&Node::Field(id), "options") => {
                let option = |(id, name): &(Id, String)| {
                    Out::Object(
                        "IssueFieldSingleSelectOption",
                        vec![("id", leaf(node_id("IFO", *id))), ("name", leaf(name))],
                    )
                };
                Out::List(world.fields[id].options.iter().map(option).collect())
            }
            _ => Out::Unknown,
        }
    }
}
