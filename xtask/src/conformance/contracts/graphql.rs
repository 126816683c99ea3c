//! Judges one GraphQL exchange: the document, its variables, and the types in the reply.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use apollo_compiler::ExecutableDocument;
use apollo_compiler::executable::{Selection, SelectionSet, Type};
use apollo_compiler::request::coerce_variable_values;
use apollo_compiler::validation::Valid;
use serde_json::Value;

use super::{Exchange, Verdict};

/// What GitHub takes behind a `GraphQL-Features` header, and leaves out of the published schema.
const PREVIEWS: &str = "\nextend input AgentAssignmentInput { model: String }\n";

pub struct Schema {
    types: Valid<apollo_compiler::Schema>,
    /// Each document seen so far, or what is wrong with it.
    documents: HashMap<String, Result<Valid<ExecutableDocument>, Vec<String>>>,
}

impl Schema {
    pub fn load(path: &Path) -> Result<Self> {
        let parsed =
            apollo_compiler::Schema::parse(std::fs::read_to_string(path)? + PREVIEWS, path);
        // The schema is the judge here, so it is not itself held to the specification.
        let types = Valid::assume_valid(parsed.map_err(|invalid| anyhow!("{}", invalid.errors))?);
        Ok(Self { types, documents: HashMap::new() })
    }

    pub fn judge(&mut self, exchange: &Exchange) -> Verdict {
        let text = exchange.body["query"].as_str().unwrap_or("");
        let document = self.documents.entry(text.into()).or_insert_with(|| {
            let validated = ExecutableDocument::parse_and_validate(&self.types, text, "request");
            validated.map_err(|invalid| {
                invalid.errors.iter().map(|diagnostic| diagnostic.error.to_string()).collect()
            })
        });
        let mut verdict = Verdict {
            operation: text
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .chars()
                .take(200)
                .collect(),
            request: Vec::new(),
            reply: Vec::new(),
            refused: exchange.reply.get("data").is_none(),
        };
        let found = document.as_ref().map_err(Clone::clone).and_then(|document| {
            let operation = document.operations.get(exchange.body["operationName"].as_str());
            let operation = operation.map_err(|error| vec![error.message().to_string()])?;
            let variables =
                serde_json::from_value(exchange.body["variables"].clone()).unwrap_or_default();
            coerce_variable_values(&self.types, operation, &variables)
                .map_err(|error| vec![error.message().to_string()])?;
            Ok((document, operation))
        });
        match found {
            Ok(_) if exchange.reply["errors"][0]["extensions"]["code"] == "undefinedField" => {
                verdict.reply.push(format!(
                    "the stand-in lacks {}",
                    exchange.reply["errors"][0]["extensions"]["fieldName"]
                ));
            }
            Ok((document, operation)) => {
                let reading = Reading {
                    types: &self.types,
                    document,
                    partial: exchange.reply.get("errors").is_some(),
                };
                reading.object(
                    &operation.selection_set,
                    &exchange.reply["data"],
                    "",
                    &mut verdict.reply,
                );
            }
            Err(problems) => verdict.request = problems,
        }
        verdict
    }
}

/// Reads a reply beside the document that asked for it.
struct Reading<'a> {
    types: &'a apollo_compiler::Schema,
    document: &'a ExecutableDocument,
    /// A reply with errors may have nulls anywhere.
    partial: bool,
}

impl Reading<'_> {
    fn object(&self, set: &SelectionSet, object: &Value, at: &str, problems: &mut Vec<String>) {
        for selection in &set.selections {
            match selection {
                Selection::Field(field) => {
                    if let Some(value) = object.get(field.response_key().as_str()) {
                        self.value(
                            field.ty(),
                            &field.selection_set,
                            value,
                            &format!("{at}/{}", field.name),
                            problems,
                        );
                    }
                }
                Selection::InlineFragment(inline) => {
                    self.object(&inline.selection_set, object, at, problems)
                }
                Selection::FragmentSpread(spread) => {
                    self.object(
                        &self.document.fragments[&spread.fragment_name].selection_set,
                        object,
                        at,
                        problems,
                    );
                }
            }
        }
    }

    fn value(
        &self,
        kind: &Type,
        set: &SelectionSet,
        value: &Value,
        at: &str,
        problems: &mut Vec<String>,
    ) {
        let name = kind.inner_named_type().as_str();
        let fits = match value {
            Value::Null => self.partial || !kind.is_non_null(),
            Value::Array(items) if kind.is_list() => {
                return items
                    .iter()
                    .for_each(|item| self.value(kind.item_type(), set, item, at, problems));
            }
            _ if kind.is_list() => false,
            Value::Object(_) if !set.is_empty() => return self.object(set, value, at, problems),
            Value::Bool(_) => name == "Boolean",
            Value::Number(_) => matches!(name, "Int" | "Float"),
            Value::String(text) => match self.types.get_enum(name) {
                Some(choices) => choices.values.contains_key(text.as_str()),
                None => set.is_empty() && !matches!(name, "Boolean" | "Int" | "Float"),
            },
            _ => false,
        };
        if !fits {
            problems.push(format!("{at} is {value}, which is no {kind}"));
        }
    }
}
