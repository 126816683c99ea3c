//! A small GraphQL executor. Clients may write any document over the fields that the resolvers know.

mod commits;
mod mutations;
mod node;
mod repository;
mod threads;

use std::collections::BTreeMap;

use async_graphql_parser::Positioned;
use async_graphql_parser::types::{
    ExecutableDocument, Field, OperationType, Selection, SelectionSet,
};
use async_graphql_value::{ConstValue, Name};
use serde_json::{Map, Value, json};

use super::wire::{Fields, Outcome, Refusal, Reply, Request};
use super::world::{Caller, Id, TokenKind, World};
use node::{Node, Out, View};

/// The members of each interface and union that fragments name. Every object is a `Node`.
const ABSTRACT_TYPES: &[(&str, &str)] = &[
    (
        "Actor UniformResourceLocatable RepositoryOwner Assignee RequestedReviewer",
        "User Bot Organization",
    ),
    (
        "Comment Reactable RepositoryNode UpdatableComment",
        "Issue PullRequest Discussion IssueComment DiscussionComment PullRequestReview PullRequestReviewComment",
    ),
    ("Minimizable", "IssueComment DiscussionComment PullRequestReview PullRequestReviewComment"),
    ("Labelable Closable Lockable UniformResourceLocatable", "Issue PullRequest Discussion"),
    ("Assignable IssueOrPullRequest", "Issue PullRequest"),
    ("GitObject", "Commit Tree Blob"),
    (
        "IssueFieldCommon IssueFields",
        "IssueFieldText IssueFieldNumber IssueFieldDate IssueFieldSingleSelect IssueFieldMultiSelect",
    ),
];

fn parse(request: &Request) -> Result<ExecutableDocument, String> {
    let text = request
        .body
        .text("query")
        .ok_or("A query attribute must be specified and must be a string.")?;
    async_graphql_parser::parse_query(text).map_err(|error| format!("Parse error: {error}"))
}

pub fn describe_write(request: &Request) -> Option<String> {
    let document = parse(request).ok()?;
    let (_, operation) = document
        .operations
        .iter()
        .find(|(_, operation)| operation.node.ty == OperationType::Mutation)?;
    let names =
        operation.node.selection_set.node.items.iter().filter_map(|item| match &item.node {
            Selection::Field(field) => Some(field.node.name.node.as_str()),
            _ => None,
        });
    Some(format!("mutation {}", names.collect::<Vec<_>>().join(" ")))
}

pub fn serve(world: &mut World, caller: &Caller, request: &Request) -> Outcome {
    if request.method != "POST" || request.path != "/graphql" {
        return Err(Refusal::not_found());
    }
    if matches!(caller.kind, TokenKind::Anonymous | TokenKind::App(_)) {
        return Err(Refusal::new(401, "This endpoint requires you to be authenticated."));
    }
    Ok(Reply::json(
        200,
        execute(world, caller, request).unwrap_or_else(|error| json!({"errors": [error]})),
    ))
}

/// The error is one with the document itself, which leaves no data.
fn execute(world: &mut World, caller: &Caller, request: &Request) -> Result<Value, Value> {
    let document = parse(request).map_err(|message| json!({"message": message}))?;
    if request.body["variables"]["input"]["agentAssignment"].get("model").is_some()
        && !request.header("graphql-features").contains("coding_agent_model_selection")
    {
        return Err(json!({"message": "Field 'model' is not defined on AgentAssignmentInput"}));
    }
    let wanted = request.body.text("operationName");
    let mut operations = document.operations.iter();
    let found = operations.find(|(name, _)| wanted.is_none() || name.map(Name::as_str) == wanted);
    let operation = &found.ok_or_else(|| json!({"message": "No operation of that name"}))?.1.node;
    let mut sets = document
        .fragments
        .values()
        .map(|fragment| &fragment.node.selection_set)
        .chain([&operation.selection_set]);
    if let Some((type_name, field)) =
        sets.find_map(|set| world.removed_fields.iter().find(|(_, field)| names(set, field)))
    {
        return Err(undefined_field(type_name, field));
    }
    let mut variables = BTreeMap::new();
    for Positioned { node: variable, .. } in &operation.variable_definitions {
        let (name, kind) = (&variable.name.node, &variable.var_type.node);
        let given = request.body["variables"]
            .get(name.as_str())
            .and_then(|value| ConstValue::from_json(value.clone()).ok());
        let value = given
            .or_else(|| variable.default_value().cloned())
            .filter(|value| kind.nullable || *value != ConstValue::Null);
        let invalid = || json!({"message": format!("Variable ${name} of type {kind} was provided invalid value")});
        variables.insert(name.clone(), value.ok_or_else(invalid)?);
    }
    let root = if operation.ty == OperationType::Mutation { Node::Mutation } else { Node::Query };
    let mut execution = Execution {
        world,
        caller,
        document: &document,
        variables,
        path: Vec::new(),
        errors: Vec::new(),
    };
    let data = execution.complete(Out::Node(root), &[&operation.selection_set.node])?;
    Ok(if execution.errors.is_empty() {
        json!({"data": data})
    } else {
        json!({"data": data, "errors": execution.errors})
    })
}

fn names(set: &Positioned<SelectionSet>, name: &str) -> bool {
    set.node.items.iter().any(|item| match &item.node {
        Selection::Field(field) => {
            field.node.name.node == name || names(&field.node.selection_set, name)
        }
        Selection::InlineFragment(fragment) => names(&fragment.node.selection_set, name),
        Selection::FragmentSpread(_) => false,
    })
}

fn undefined_field(type_name: &str, field: &str) -> Value {
    json!({
        "message": format!("Field '{field}' doesn't exist on type '{type_name}'"),
        "extensions": {"code": "undefinedField", "typeName": type_name, "fieldName": field},
    })
}

fn is_a(type_name: &str, condition: &str) -> bool {
    let holds = |list: &str, name| list.split(' ').any(|entry| entry == name);
    condition == type_name
        || condition == "Node"
        || ABSTRACT_TYPES
            .iter()
            .any(|(names, members)| holds(names, condition) && holds(members, type_name))
}

struct Execution<'a> {
    world: &'a mut World,
    caller: &'a Caller,
    document: &'a ExecutableDocument,
    variables: BTreeMap<Name, ConstValue>,
    path: Vec<Value>,
    errors: Vec<Value>,
}

impl<'a> Execution<'a> {
    fn view(&self) -> View<'_> {
        View { world: self.world, caller: self.caller }
    }

    fn arguments(
        &self,
        arguments: &[(Positioned<Name>, Positioned<async_graphql_value::Value>)],
    ) -> Result<Value, Value> {
        let lookup = |name: Name| {
            let undeclared =
                || json!({"message": format!("Variable ${name} is used but not declared")});
            self.variables.get(&name).cloned().ok_or_else(undeclared)
        };
        let mut values = Map::new();
        for (name, value) in arguments {
            values.insert(
                name.node.to_string(),
                value.node.clone().into_const_with(lookup)?.into_json().unwrap_or_default(),
            );
        }
        Ok(values.into())
    }

    /// Flattens fragments, and groups the fields that share a key in the reply.
    fn collect(
        &self,
        type_name: &str,
        set: &'a SelectionSet,
        groups: &mut Vec<Vec<&'a Field>>,
    ) -> Result<(), Value> {
        'items: for Positioned { node: item, .. } in &set.items {
            for Positioned { node: directive, .. } in item.directives() {
                if self.arguments(&directive.arguments)?.flag("if")
                    == (directive.name.node == "skip")
                {
                    continue 'items;
                }
            }
            let (condition, inner) = match item {
                Selection::Field(Positioned { node: field, .. }) => {
                    match groups
                        .iter_mut()
                        .find(|group| group[0].response_key().node == field.response_key().node)
                    {
                        Some(group) => group.push(field),
                        None => groups.push(vec![field]),
                    }
                    continue;
                }
                Selection::InlineFragment(inline) => {
                    (inline.node.type_condition.as_ref(), &inline.node.selection_set)
                }
                Selection::FragmentSpread(spread) => {
                    let name = &spread.node.fragment_name.node;
                    let undefined =
                        || json!({"message": format!("Fragment {name} was used, but not defined")});
                    let fragment = &self.document.fragments.get(name).ok_or_else(undefined)?.node;
                    (Some(&fragment.type_condition), &fragment.selection_set)
                }
            };
            if condition.is_none_or(|condition| is_a(type_name, &condition.node.on.node)) {
                self.collect(type_name, &inner.node, groups)?;
            }
        }
        Ok(())
    }

    fn resolve(&mut self, parent: &Out, name: &str, arguments: &Value) -> Out {
        let resolved = match parent {
            Out::Node(Node::Mutation) => {
                mutations::run(self.world, self.caller, name, &arguments["input"])
            }
            Out::Node(node) => self.view().field(node, name, arguments),
            Out::Object(_, fields) => Ok(fields
                .iter()
                .find(|(key, _)| *key == name)
                .map_or(Out::Unknown, |(_, out)| out.clone())),
            _ => Ok(Out::Unknown),
        };
        resolved.unwrap_or_else(Out::Failed)
    }

    fn complete_at(
        &mut self,
        step: Value,
        out: Out,
        sets: &[&'a SelectionSet],
    ) -> Result<Value, Value> {
        self.path.push(step);
        let value = self.complete(out, sets);
        self.path.pop();
        value
    }

    fn complete(&mut self, out: Out, sets: &[&'a SelectionSet]) -> Result<Value, Value> {
        let type_name = match out {
            Out::Leaf(value) => return Ok(value),
            Out::List(items) => {
                return items
                    .into_iter()
                    .enumerate()
                    .map(|(index, item)| self.complete_at(index.into(), item, sets))
                    .collect();
            }
            Out::Failed(refusal) => {
                let kind = match refusal.status {
                    400 => "MISSING_PAGINATION_BOUNDARIES",
                    401 | 403 => "FORBIDDEN",
                    404 => "NOT_FOUND",
                    409 => "STALE_DATA",
                    413 => "EXCESSIVE_PAGINATION",
                    _ => "UNPROCESSABLE",
                };
                self.errors
                    .push(json!({"type": kind, "path": self.path, "message": refusal.reason()}));
                return Ok(Value::Null);
            }
            Out::Unknown => return Ok(Value::Null),
            Out::Node(ref node) => self.view().type_name(node),
            Out::Object(type_name, _) => type_name,
        };
        let mut groups = Vec::new();
        for set in sets {
            self.collect(type_name, set, &mut groups)?;
        }
        let mut object = Map::new();
        for group in groups {
            let (name, key) = (group[0].name.node.as_str(), group[0].response_key().node.as_str());
            let arguments = self.arguments(&group[0].arguments)?;
            let child = if name == "__typename" {
                Out::Leaf(type_name.into())
            } else {
                self.resolve(&out, name, &arguments)
            };
            if matches!(child, Out::Unknown) {
                return Err(undefined_field(type_name, name));
            }
            let inner: Vec<_> = group.iter().map(|field| &field.selection_set.node).collect();
            object.insert(key.into(), self.complete_at(key.into(), child, &inner)?);
        }
        Ok(object.into())
    }
}

/// The node id of a thread, comment or review.
pub fn node_id_of(world: &World, id: Id) -> String {
    let node = match id {
        _ if world.issues.contains_key(&id) => Node::Issue(id),
        _ if world.reviews.contains_key(&id) => Node::Review(id),
        _ => Node::Comment(id),
    };
    View { world, caller: &Caller::default() }.id(&node)
}
