//! GitHub's OpenAPI description: finding an operation, and checking values against its schemas.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use boon::{Compiler, Draft, SchemaIndex, Schemas, ValidationError};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

const ADDRESS: &str = "urn:github:openapi";

pub struct Description {
    document: Value,
    compiler: Compiler,
    schemas: Schemas,
    compiled: HashMap<String, SchemaIndex>,
}

/// An operation that a request fits.
pub struct Operation {
    pub template: String,
    /// Its JSON pointer in the description.
    pub pointer: String,
    pub path_values: Vec<(String, String)>,
}

impl Description {
    pub fn load(path: &Path) -> Result<Self> {
        let mut whole: Value = serde_json::from_slice(&std::fs::read(path)?)?;
        whole["components"]["examples"].take();
        let mut document = json!({});
        for part in ["paths", "components"] {
            document[part] = whole[part].take();
        }
        to_json_schema(&mut document);
        let mut compiler = Compiler::new();
        compiler.set_default_draft(Draft::V7);
        compiler.add_resource(ADDRESS, document.clone()).map_err(|error| anyhow!("{error:#}"))?;
        Ok(Self { document, compiler, schemas: Schemas::new(), compiled: HashMap::new() })
    }

    /// The pointer that `pointer` leads to once references are followed, and what is there.
    pub fn follow(&self, pointer: &str) -> (String, &Value) {
        let value = self.document.pointer(pointer).unwrap_or(&Value::Null);
        match value["$ref"].as_str() {
            Some(target) => self.follow(&target[1..]),
            None => (pointer.into(), value),
        }
    }

    /// The pointer and the description of each parameter of an operation.
    pub fn parameters(&self, operation: &str) -> Vec<(String, Value)> {
        let count = self.follow(operation).1["parameters"].as_array().map_or(0, Vec::len);
        let found = (0..count).map(|index| self.follow(&format!("{operation}/parameters/{index}")));
        found.map(|(pointer, parameter)| (pointer, parameter.clone())).collect()
    }

    /// The operation whose path fits with the most fixed segments.
    pub fn find(&self, method: &str, path: &str) -> Option<Operation> {
        let segments: Vec<_> = path
            .split('/')
            .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned())
            .collect();
        let method = method.to_lowercase();
        let templates = self.document["paths"]
            .as_object()?
            .iter()
            .filter(|(_, item)| item.get(&method).is_some());
        let fitting = templates.filter_map(|(template, _)| self.bind(template, &method, &segments));
        fitting.max_by_key(|operation| {
            operation.template.split('/').filter(|part| !part.starts_with('{')).count()
        })
    }

    fn bind(&self, template: &str, method: &str, segments: &[String]) -> Option<Operation> {
        let parts: Vec<_> = template.split('/').collect();
        let fixed_start = parts
            .iter()
            .zip(segments)
            .take(5)
            .all(|(part, segment)| part.starts_with('{') || part == segment);
        let pointer =
            fixed_start.then(|| format!("/paths/{}/{method}", template.replace('/', "~1")))?;
        let parameters = self.parameters(&pointer);
        let is_wide = |name| {
            parameters
                .iter()
                .any(|(_, known)| known["name"] == name && known["x-multi-segment"] == true)
        };
        let mut rest = segments;
        let mut path_values = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let name = part
                .strip_prefix('{')
                .and_then(|name| name.strip_suffix('}'))
                .filter(|name| !name.contains('}'));
            let count = if name.is_some_and(is_wide) {
                rest.len().checked_sub(parts.len() - index - 1)?
            } else {
                1
            };
            let (taken, after) = rest.split_at_checked(count)?;
            match name {
                // Only the path of a file may be empty, for the root folder.
                Some(name) if count > 0 || name == "path" => {
                    path_values.push((name.into(), taken.join("/")))
                }
                None if taken[0] == *part => {}
                _ => return None,
            }
            rest = after;
        }
        rest.is_empty().then(|| Operation { template: template.into(), pointer, path_values })
    }

    /// The ways in which `value` breaks the schema at `pointer`.
    pub fn check(&mut self, pointer: &str, value: &Value) -> Result<Vec<String>> {
        if !self.compiled.contains_key(pointer) {
            let fragment: Vec<_> = pointer
                .split('/')
                .map(|token| utf8_percent_encode(token, NON_ALPHANUMERIC).to_string())
                .collect();
            let compiled = self
                .compiler
                .compile(&format!("{ADDRESS}#{}", fragment.join("/")), &mut self.schemas);
            self.compiled
                .insert(pointer.into(), compiled.map_err(|error| anyhow!("{pointer}: {error:#}"))?);
        }
        Ok(self
            .schemas
            .validate(value, self.compiled[pointer])
            .err()
            .map(|error| root_causes(&error))
            .unwrap_or_default())
    }

    /// The fields of `value` that the schemas at `pointers` do not list. They would let a misspelt one through.
    pub fn unlisted(&self, pointers: &[String], value: &Value, at: &str) -> Vec<String> {
        let choices: Vec<_> = pointers.iter().flat_map(|pointer| self.choices(pointer)).collect();
        let below = |key: &str| -> Vec<String> {
            choices
                .iter()
                .map(|choice| format!("{choice}/{key}"))
                .filter(|pointer| self.document.pointer(pointer).is_some())
                .collect()
        };
        match value {
            Value::Array(items) => items
                .iter()
                .flat_map(|item| self.unlisted(&below("items"), item, &format!("{at}/*")))
                .collect(),
            Value::Object(fields) if !below("properties").is_empty() => fields
                .iter()
                .flat_map(|(name, field)| match below(&format!("properties/{name}")) {
                    listed if listed.is_empty() => {
                        vec![format!("{at}/{name} is not a described field")]
                    }
                    listed => self.unlisted(&listed, field, &format!("{at}/{name}")),
                })
                .collect(),
            _ => Vec::new(),
        }
    }

    /// A schema and all that it combines.
    fn choices(&self, pointer: &str) -> Vec<String> {
        let (pointer, schema) = self.follow(pointer);
        let mut all = vec![pointer.clone()];
        for keyword in ["allOf", "anyOf"] {
            for index in 0..schema[keyword].as_array().map_or(0, Vec::len) {
                all.extend(self.choices(&format!("{pointer}/{keyword}/{index}")));
            }
        }
        all
    }
}

/// Spells out OpenAPI's `nullable`, and reads `oneOf` as `anyOf` since GitHub's choices overlap.
fn to_json_schema(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(to_json_schema),
        Value::Object(fields) => fields.values_mut().for_each(to_json_schema),
        _ => {}
    }
    if let Some(choices) = value.as_object_mut().and_then(|fields| fields.remove("oneOf")) {
        value["anyOf"] = choices;
    }
    if value["nullable"] == true {
        *value = json!({"anyOf": [{"type": "null"}, value.take()]});
    }
}

fn root_causes(error: &ValidationError) -> Vec<String> {
    if error.causes.is_empty() {
        let place = error.instance_location.to_string();
        let place: Vec<_> = place
            .split('/')
            .map(|step| if step.parse::<usize>().is_ok() { "*" } else { step })
            .collect();
        return vec![
            format!("{} {}", place.join("/"), error.kind).trim().chars().take(200).collect(),
        ];
    }
    // That a nullable value is not null says nothing, unless nothing else is wrong.
    let (vague, telling): (Vec<_>, Vec<_>) = error
        .causes
        .iter()
        .flat_map(root_causes)
        .partition(|cause| cause.contains("want null, but got"));
    if telling.is_empty() { vague } else { telling }
}
