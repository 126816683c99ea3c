//! The things that a document can reach, their types and ids, and connections over them.

use serde::Serialize;
use serde_json::Value;

use crate::github::json::{database_id, node_id};
use crate::github::wire::{Fields, Outcome, Refusal};
use crate::github::world::{Access, AccountKind, Caller, EventKind, GHOST, Id, Kind, World};

#[derive(Clone)]
pub enum Node {
    Query,
    Mutation,
    Account(Id),
    Repo(Id),
    /// An issue, a pull request or a discussion.
    Issue(Id),
    Comment(Id),
    /// A review thread, by its first comment.
    Thread(Id),
    Review(Id),
    Event(Id),
    Label(Id),
    Milestone(Id),
    Category(Id),
    IssueType(Id),
    Field(Id),
    Commit(Id, String),
    Ref(Id, String),
}

/// What a field resolves to, before the selections below it are applied.
#[derive(Clone)]
pub enum Out {
    Leaf(Value),
    Node(Node),
    List(Vec<Out>),
    /// An object whose fields are cheap and take no arguments.
    Object(&'static str, Vec<(&'static str, Out)>),
    Failed(Refusal),
    /// The type has no such field.
    Unknown,
}

pub const NULL: Out = Out::Leaf(Value::Null);

pub fn leaf(value: impl Serialize) -> Out {
    Out::Leaf(serde_json::to_value(value).expect("a leaf is JSON"))
}

pub fn maybe(node: Option<Node>) -> Out {
    node.map_or(NULL, Out::Node)
}

pub fn unresolved(what: &str) -> Refusal {
    Refusal::new(404, &format!("Could not resolve to {what}."))
}

/// One page of `nodes`, as `first`, `last`, `after` and `before` ask.
pub fn connection(arguments: &Value, nodes: impl IntoIterator<Item = Node>) -> Out {
    page(arguments, nodes.into_iter().map(Out::Node).collect())
}

pub fn page(arguments: &Value, items: Vec<Out>) -> Out {
    let cursor = |index: usize| format!("cursor:{index}");
    let index = |name| {
        arguments.text(name).and_then(|text| text.strip_prefix("cursor:")?.parse::<usize>().ok())
    };
    let [first, last] =
        ["first", "last"].map(|name| arguments[name].as_u64().map(|count| count as usize));
    let mut end = index("before").unwrap_or(usize::MAX).min(items.len());
    let mut start = index("after").map_or(0, |after| after + 1).min(end);
    end = first.map_or(end, |first| end.min(start + first));
    start = last.map_or(start, |last| start.max(end.saturating_sub(last)));
    let bounded = |list: Vec<Out>| match first.or(last) {
        None => Out::Failed(Refusal::new(
            400,
            "You must provide a `first` or `last` value to properly paginate the connection.",
        )),
        Some(count @ 101..) => Out::Failed(Refusal::new(
            413,
            &format!(
                "Requesting {count} records on the connection exceeds the limit of 100 records."
            ),
        )),
        Some(_) => Out::List(list),
    };
    let edge = |index: usize| {
        Out::Object("Edge", vec![("cursor", leaf(cursor(index))), ("node", items[index].clone())])
    };
    let info = vec![
        ("hasPreviousPage", leaf(start > 0)),
        ("hasNextPage", leaf(end < items.len())),
        ("startCursor", leaf((start < end).then(|| cursor(start)))),
        ("endCursor", leaf((start < end).then(|| cursor(end - 1)))),
    ];
    let mut fields = vec![
        ("nodes", bounded(items[start..end].to_vec())),
        ("edges", bounded((start..end).map(edge).collect())),
        ("pageInfo", Out::Object("PageInfo", info)),
    ];
    fields.extend(
        ["totalCount", "issueCount", "discussionCount"].map(|name| (name, leaf(items.len()))),
    );
    Out::Object("Connection", fields)
}

/// The world as one caller reads it.
pub struct View<'a> {
    pub world: &'a World,
    pub caller: &'a Caller,
}

impl View<'_> {
    pub fn type_name(&self, node: &Node) -> &'static str {
        self.describe(node).0
    }

    /// A node's type, the prefix of its id, and its database id.
    fn describe(&self, node: &Node) -> (&'static str, &'static str, Id) {
        let world = self.world;
        match *node {
            Node::Query => ("Query", "", 0),
            Node::Mutation => ("Mutation", "", 0),
            Node::Account(id) => match world.accounts[id].kind {
                AccountKind::User => ("User", "U", id),
                AccountKind::Bot => ("Bot", "U", id),
                AccountKind::Organization => ("Organization", "U", id),
            },
            Node::Repo(id) => ("Repository", "R", id),
            Node::Issue(id) => match world.issues[id].kind {
                Kind::Issue => ("Issue", "I", id),
                Kind::Pull => ("PullRequest", "PR", id),
                Kind::Discussion => ("Discussion", "D", id),
            },
            Node::Comment(id) => match &world.comments[id] {
                comment if comment.review.is_some() => ("PullRequestReviewComment", "PRRC", id),
                comment if world.issues[comment.issue].kind == Kind::Discussion => {
                    ("DiscussionComment", "DC", id)
                }
                _ => ("IssueComment", "IC", id),
            },
            Node::Thread(id) => ("PullRequestReviewThread", "PRRT", id),
            Node::Review(id) => ("PullRequestReview", "PRR", id),
            Node::Event(id) => match world.events[id].kind {
                EventKind::Labeled(_) => ("LabeledEvent", "E", id),
                EventKind::Unlabeled(_) => ("UnlabeledEvent", "E", id),
                EventKind::Renamed { .. } => ("RenamedTitleEvent", "E", id),
                EventKind::Closed => ("ClosedEvent", "E", id),
                EventKind::Reopened => ("ReopenedEvent", "E", id),
                EventKind::ForcePushed { .. } => ("HeadRefForcePushedEvent", "E", id),
            },
            Node::Label(id) => ("Label", "LA", id),
            Node::Milestone(id) => ("Milestone", "MI", id),
            Node::Category(id) => ("DiscussionCategory", "DIC", id),
            Node::IssueType(id) => ("IssueType", "IT", id),
            Node::Field(id) => match world.fields[id].data_type.as_str() {
                "number" => ("IssueFieldNumber", "IF", id),
                "date" => ("IssueFieldDate", "IF", id),
                "single_select" => ("IssueFieldSingleSelect", "IF", id),
                "multi_select" => ("IssueFieldMultiSelect", "IF", id),
                _ => ("IssueFieldText", "IF", id),
            },
            Node::Commit(..) => ("Commit", "C", 0),
            Node::Ref(..) => ("Ref", "REF", 0),
        }
    }

    pub fn id(&self, node: &Node) -> String {
        match (node, self.describe(node)) {
            (Node::Commit(_, sha), _) => format!("C_{sha}"),
            (Node::Ref(repo, name), _) => format!("REF_{repo}:{name}"),
            (_, (_, prefix, id)) => node_id(prefix, id),
        }
    }

    /// The node with this id, if the caller may read it.
    pub fn find(&self, text: &str) -> Outcome<Node> {
        let (world, id) = (self.world, database_id(text).unwrap_or(0));
        let missing = || unresolved(&format!("a node with the global id of '{text}'"));
        let in_issue =
            |node, issue: Id| (node, world.issues[issue].repo, world.issues[issue].kind.scope());
        let found = match text.split('_').next().unwrap_or("") {
            "U" => return world.accounts.get(&id).map(|_| Node::Account(id)).ok_or_else(missing),
            "R" => world.repos.get(&id).map(|_| (Node::Repo(id), id, "metadata")),
            "I" | "PR" | "D" => world.issues.get(&id).map(|_| in_issue(Node::Issue(id), id)),
            "IC" | "PRRC" | "DC" => {
                world.comments.get(&id).map(|comment| in_issue(Node::Comment(id), comment.issue))
            }
            "PRRT" => world
                .comments
                .get(&id)
                .filter(|head| head.anchor.is_some())
                .map(|head| in_issue(Node::Thread(id), head.issue)),
            "PRR" => world.reviews.get(&id).map(|review| in_issue(Node::Review(id), review.issue)),
            "LA" => world.labels.get(&id).map(|label| (Node::Label(id), label.repo, "metadata")),
            "MI" => world
                .milestones
                .get(&id)
                .map(|milestone| (Node::Milestone(id), milestone.repo, "metadata")),
            "DIC" => world
                .categories
                .get(&id)
                .map(|category| (Node::Category(id), category.repo, "metadata")),
            "IT" => world
                .issue_types
                .get(&id)
                .map(|named| (Node::IssueType(id), named.repo, "metadata")),
            "IF" => world.fields.get(&id).map(|field| (Node::Field(id), field.repo, "metadata")),
            _ => None,
        };
        let (node, repo, scope) =
            found.filter(|(node, ..)| self.id(node) == text).ok_or_else(missing)?;
        let allowed = world.allow(self.caller, repo, scope, Access::Read);
        allowed
            .map(|_| node)
            .map_err(|refusal| if refusal.status == 404 { missing() } else { refusal })
    }

    /// An account as an author or actor, which is null once it is deleted.
    pub fn actor(&self, login: &str) -> Out {
        maybe(
            self.world
                .account(login)
                .filter(|_| login != GHOST)
                .map(|account| Node::Account(account.id)),
        )
    }

    pub fn field(&self, node: &Node, name: &str, arguments: &Value) -> Outcome<Out> {
        let database_id = match node {
            Node::Issue(id) => self.world.issues[*id].pull.as_ref().map_or(*id, |pull| pull.id),
            _ => self.describe(node).2,
        };
        match (node, name) {
            (Node::Query, _) => self.query(name, arguments),
            (_, "id") => Ok(leaf(self.id(node))),
            (_, "databaseId") => Ok(leaf(database_id)),
            (_, "fullDatabaseId") => Ok(leaf(database_id.to_string())),
            (Node::Repo(id), _) => self.repository(*id, name, arguments),
            (Node::Issue(id), _) => self.issue(&self.world.issues[*id], name, arguments),
            (Node::Comment(id), _) => Ok(self.comment(&self.world.comments[*id], name, arguments)),
            (Node::Thread(id), _) => Ok(self.thread(&self.world.comments[*id], name, arguments)),
            (Node::Review(id), _) => Ok(self.review(&self.world.reviews[*id], name, arguments)),
            (Node::Event(id), _) => Ok(self.event(&self.world.events[*id], name)),
            (Node::Commit(repo, sha), _) => self.commit(*repo, sha, name, arguments),
            (Node::Ref(repo, full_ref), _) => Ok(self.git_ref(*repo, full_ref, name)),
            (Node::Account(id), _) => Ok(self.account(*id, name)),
            _ => Ok(self.planning(node, name)),
        }
    }
}
