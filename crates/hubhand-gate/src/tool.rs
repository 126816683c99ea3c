//! The tool that each enabled kind offers to a model.

use serde::Serialize;
use serde_json::{Value, json};

use crate::declare::{Entry, Names, Values};

/// A tool as plain data.
#[derive(Clone, Debug, Serialize)]
pub struct ToolDefinition {
    /// The kind, with `_` for `-`.
    pub name: String,
    /// What it does, and how often it may be called.
    pub description: String,
    /// A JSON Schema that shows only what the policy allows.
    pub input_schema: Value,
}

/// An input schema while a kind fits it to its options.
pub(crate) struct Schema {
    properties: Values,
    required: Vec<&'static str>,
}

impl Schema {
    pub fn of(entries: &[Entry]) -> Self {
        let required =
            entries.iter().filter(|entry| entry.required).map(|entry| entry.name).collect();
        let mut schema = Self { properties: Values::new(), required };
        for entry in entries {
            schema.add(entry.name, (entry.schema)());
            schema.describe(entry.name, entry.doc);
        }
        schema
    }

    pub fn add(&mut self, field: &str, schema: Value) {
        self.properties.insert(field.into(), schema);
    }

    pub fn has(&self, field: &str) -> bool {
        self.properties.contains_key(field)
    }

    /// Hides the fields unless `shown`.
    pub fn show_if(&mut self, shown: bool, fields: &[&str]) {
        if !shown {
            self.properties.retain(|name, _| !fields.contains(&name.as_str()));
            self.required.retain(|name| !fields.contains(name));
        }
    }

    pub fn require(&mut self, field: &'static str) {
        self.required.push(field);
    }

    pub fn describe(&mut self, field: &str, description: &str) {
        if let Some(property) = self.properties.get_mut(field).filter(|_| !description.is_empty()) {
            property["description"] = description.into();
        }
    }

    /// Limits a field, or the elements of a list, to the given values.
    pub fn choices<S: Serialize>(&mut self, field: &str, choices: &[S]) {
        self.show_if(!choices.is_empty(), &[field]);
        if let Some(property) = self.properties.get_mut(field) {
            let property =
                if property["type"] == "array" { &mut property["items"] } else { property };
            property["enum"] = json!(choices);
        }
    }

    /// Says which names a field may hold, where the policy limits them.
    pub fn allowed(&mut self, field: &str, allowed: Option<&Names>) {
        match allowed.map(|allowed| (allowed, allowed.literal())) {
            Some((_, Some(names))) => self.choices(field, names),
            Some((allowed, None)) => {
                self.describe(field, &format!("Allowed: {}", allowed.listed()))
            }
            None => {}
        }
    }
}

impl From<Schema> for Value {
    fn from(schema: Schema) -> Self {
        let mut value = json!({ "type": "object", "properties": schema.properties });
        if !schema.required.is_empty() {
            value["required"] = json!(schema.required);
        }
        value
    }
}
