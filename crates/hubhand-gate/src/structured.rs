//! The `data` option: a JSON object that travels with a body, for programs to read.

use serde::Serialize;
use serde_json::Value;

use crate::declare::Leaf;

const KEYWORDS: [&str; 8] = [
    "type",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "description",
    "title",
];

/// `false`, `true` for any object, or a JSON Schema that keeps to the keywords that we enforce.
#[derive(Serialize)]
pub(crate) struct Shape(Value);

impl Shape {
    /// The schema that `data` must fit, unless the option is off.
    pub fn schema(&self) -> Option<Value> {
        match &self.0 {
            Value::Bool(on) => on.then(|| serde_json::json!({ "type": "object" })),
            schema => Some(schema.clone()),
        }
    }
}

impl Leaf for Shape {
    fn parse(value: &Value) -> Result<Self, String> {
        if !value.is_object() {
            return bool::parse(value).map(|on| Self(on.into()));
        }
        let mut schemas = vec![value];
        while let Some(schema) = schemas.pop() {
            let keywords = schema.as_object().ok_or("holds a schema that is not a mapping")?;
            if let Some(other) =
                keywords.keys().find(|keyword| !KEYWORDS.contains(&keyword.as_str()))
            {
                return Err(format!("uses `{other}`; the schema may use {}", KEYWORDS.join(", ")));
            }
            schemas.extend(
                schema["properties"]
                    .as_object()
                    .into_iter()
                    .flat_map(|properties| properties.values()),
            );
            schemas.extend(schema.get("items"));
        }
        Ok(Self(value.clone()))
    }

    fn label() -> String {
        "boolean or schema".into()
    }
}

/// Checks `value`, which the error calls `path`, against a schema that [`Shape`] accepted.
pub(crate) fn check(schema: &Value, value: &Value, path: &str) -> Result<(), String> {
    let is = |name: &Value| match value {
        Value::Null => name == "null",
        Value::Bool(_) => name == "boolean",
        Value::Number(number) => name == "number" || (name == "integer" && !number.is_f64()),
        Value::String(_) => name == "string",
        Value::Array(_) => name == "array",
        Value::Object(_) => name == "object",
    };
    let types = &schema["type"];
    if !(types.is_null() || is(types) || types.as_array().is_some_and(|types| types.iter().any(is)))
    {
        return Err(format!("`{path}` must be of type {types}"));
    }
    if schema["enum"].as_array().is_some_and(|choices| !choices.contains(value)) {
        return Err(format!("`{path}` must be one of {}", schema["enum"]));
    }
    if let Value::Object(object) = value {
        let mut required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(missing) = required.find(|name| !object.contains_key(*name)) {
            return Err(format!("`{path}.{missing}` is required"));
        }
        for (name, inner) in object {
            match schema["properties"].get(name) {
                Some(schema) => check(schema, inner, &format!("{path}.{name}"))?,
                None if schema["additionalProperties"] == false => {
                    return Err(format!("`{path}.{name}` is not allowed"));
                }
                None => {}
            }
        }
    }
    value
        .as_array()
        .into_iter()
        .flatten()
        .try_for_each(|inner| check(&schema["items"], inner, &format!("{path}[]")))
}
