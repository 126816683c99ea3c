//! From a Rust type to the shortest schema that tells a model the same, and back.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::ToolError;

/// The compact schema of `Input`: inlined, with no `$schema`, `title`, `format` or null unions.
///
/// Doc comments on fields become descriptions. The type's own doc comment is left out.
pub fn schema_for<Input: JsonSchema>() -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    finish(settings.into_generator().into_root_schema_for::<Input>())
}

/// Reads a call's arguments. The error names the parameter at fault.
pub fn parse_input<Input: DeserializeOwned>(input: Value) -> Result<Input, ToolError> {
    let input = if input.is_null() { json!({}) } else { input };
    serde_path_to_error::deserialize(input).map_err(explain)
}

fn explain(error: serde_path_to_error::Error<serde_json::Error>) -> ToolError {
    let (path, cause) = (error.path().to_string(), error.inner());
    let place = if path == "." { "arguments".to_owned() } else { format!("argument `{path}`") };
    ToolError::Feedback(format!("Invalid {place}: {cause}. Correct the call and send it again."))
}

fn finish(mut schema: Schema) -> Value {
    compact(&mut schema);
    let root = schema.ensure_object();
    root.shift_remove("description");
    root.insert("type".into(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
    schema.to_value()
}

fn compact(schema: &mut Schema) {
    transform_subschemas(&mut compact, schema);
    let Some(object) = schema.as_object_mut() else { return };
    // The bounds of an integer type say nothing about the parameter.
    if object.contains_key("format") {
        object.retain(|key, value| match key.as_str() {
            "minimum" => value != 0,
            "maximum" => value != u8::MAX && value != u16::MAX,
            _ => true,
        });
    }
    object.retain(|key, value| match key.as_str() {
        "title" | "format" | "$ref" | "$defs" => false,
        "additionalProperties" | "unevaluatedProperties" => value.is_object(),
        "default" => !is_obvious(value),
        "description" => value != "",
        _ => true,
    });
    drop_null(object);
    if let Some(only) = object.shift_remove("const") {
        object.insert("enum".into(), json!([only]));
    }
    for union in ["anyOf", "oneOf"] {
        fold_union(object, union);
    }
    if let Some(Value::String(text)) = object.get_mut("description") {
        *text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    }
}

/// Whether a default is what anyone would assume of a parameter that is left out.
fn is_obvious(default: &Value) -> bool {
    match default {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Number(number) => number.as_u64() == Some(0),
        Value::Bool(true) => false,
    }
}

/// An optional parameter is left out, so the model need not hear of null.
fn drop_null(object: &mut Map<String, Value>) {
    if let Some(Value::Array(values)) = object.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = object.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = types.as_slice() {
            object["type"] = only.clone();
        }
    }
}

/// Replaces a union of one case by that case, and a union of strings by one `enum`.
fn fold_union(object: &mut Map<String, Value>, union: &str) {
    let Some(Value::Array(cases)) = object.get_mut(union) else { return };
    cases.retain(|case| case["type"] != "null");
    let names: Option<Vec<&Vec<Value>>> = cases
        .iter()
        .map(|case| case["enum"].as_array().filter(|_| case["type"] == "string"))
        .collect();
    let folded = match (cases.as_slice(), names) {
        (_, Some(names)) => {
            json!({"type": "string", "enum": names.into_iter().flatten().collect::<Vec<_>>()})
        }
        ([only], None) => only.clone(),
        _ => return,
    };
    object.shift_remove(union);
    for (key, value) in folded.as_object().into_iter().flatten() {
        object.entry(key).or_insert_with(|| value.clone());
    }
}
