//! Fitting tool names and schemas to what a provider accepts.
//!
//! Our own tools fit as they are. MCP servers' tools may not, and one misfit fails every request.

use std::borrow::Cow;

use hubhand_agent::ToolSpec;
use serde_json::{Map, Value, json};

use crate::endpoint::Format;

const MAX_NAME_BYTES: usize = 64;
/// Bounds the growth of a schema whose references fan out or refer to themselves.
const MAX_REFERENCES: usize = 200;
const UNIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
/// What Gemini documents for `parametersJsonSchema`, less references.
const GEMINI_KEYWORDS: &str = "type format title description enum items prefixItems minItems \
    maxItems minimum maximum anyOf oneOf properties additionalProperties required";

/// The tools as one provider gets them.
pub(crate) struct Offer<'a> {
    pub tools: Vec<Offered<'a>>,
    /// A warning for each tool that cannot be expressed.
    pub left_out: Vec<String>,
}

pub(crate) struct Offered<'a> {
    pub spec: &'a ToolSpec,
    pub name: Cow<'a, str>,
    pub schema: Value,
}

impl<'a> Offer<'a> {
    pub fn new(specs: &'a [ToolSpec], format: Format) -> Self {
        let (mut tools, mut left_out) = (Vec::new(), Vec::new());
        for spec in specs {
            match fit_schema(&spec.input_schema, format) {
                Ok(schema) => tools.push(Offered { spec, name: wire_name(&spec.name), schema }),
                Err(why) => {
                    left_out.push(format!("the tool `{}` is left out, since {why}", spec.name))
                }
            }
        }
        Self { tools, left_out }
    }

    /// The name that the loop knows a called tool by.
    pub fn own_name(&self, called: &str) -> String {
        let tool = self.tools.iter().find(|tool| tool.name == called);
        tool.map_or(called, |tool| &tool.spec.name).into()
    }
}

/// A name that every provider takes. A changed one ends in a hash, so that no two collide.
pub(crate) fn wire_name(name: &str) -> Cow<'_, str> {
    let legal = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-';
    let starts_well = name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_');
    if starts_well && name.len() <= MAX_NAME_BYTES && name.chars().all(legal) {
        return name.into();
    }
    // FNV-1a, since the name is stored with a conversation and must not vary between builds.
    let hash = name
        .bytes()
        .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let stem = (!starts_well).then_some('_').into_iter().chain(name.chars());
    let stem: String =
        stem.map(|it| if legal(it) { it } else { '_' }).take(MAX_NAME_BYTES - 9).collect();
    format!("{stem}_{hash:08x}").into()
}

fn fit_schema(original: &Value, format: Format) -> Result<Value, &'static str> {
    let mut schema = if original.is_object() { original.clone() } else { json!({}) };
    let gemini = format == Format::Gemini;
    let mut allowance = MAX_REFERENCES;
    if let Err(why) = inline(&mut schema, original, &mut allowance) {
        // The others follow references themselves, as long as the top level is plain.
        if gemini || original.get("$ref").is_some() || allowance > 0 {
            return Err(why);
        }
        schema = original.clone();
    }
    let root = schema.as_object_mut().ok_or("its schema is not an object")?;
    flatten_unions(root);
    if *root.entry("type").or_insert("object".into()) != "object" {
        return Err("its input is not an object");
    }
    root.entry("properties").or_insert(json!({}));
    simplify(&mut schema, gemini);
    Ok(schema)
}

/// Replaces each local reference by what it points to.
fn inline(schema: &mut Value, root: &Value, allowance: &mut usize) -> Result<(), &'static str> {
    let Some(object) = schema.as_object_mut() else { return Ok(()) };
    while let Some(reference) = object.shift_remove("$ref") {
        *allowance = allowance.checked_sub(1).ok_or("its schema refers to itself")?;
        let target = reference.as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
        let target = target.ok_or("its schema refers to something outside it")?;
        for (key, value) in target.as_object().into_iter().flatten() {
            object.entry(key).or_insert_with(|| value.clone());
        }
    }
    object.retain(|key, _| key != "$defs" && key != "definitions");
    subschemas(object).try_for_each(|inner| inline(inner, root, allowance))
}

/// No provider takes a union at the top, so its cases' parameters are offered together.
fn flatten_unions(root: &mut Map<String, Value>) {
    for union in UNIONS {
        let Some(Value::Array(cases)) = root.shift_remove(union) else { continue };
        for case in &cases {
            if let Some(known) = root.entry("properties").or_insert(json!({})).as_object_mut() {
                for (name, schema) in case["properties"].as_object().into_iter().flatten() {
                    merge_parameter(known.entry(name).or_insert_with(|| schema.clone()), schema);
                }
            }
            if let ("allOf", Some(names)) = (union, case["required"].as_array())
                && let Some(required) = root.entry("required").or_insert(json!([])).as_array_mut()
            {
                required.extend(
                    names.iter().filter(|it| !required.contains(it)).cloned().collect::<Vec<_>>(),
                );
            }
        }
    }
}

/// Cases may give one parameter different shapes, such as a tag with a value for each.
fn merge_parameter(known: &mut Value, other: &Value) {
    if known == other {
        return;
    }
    match known.get_mut("anyOf").and_then(Value::as_array_mut) {
        Some(cases) if cases.contains(other) => {}
        Some(cases) => cases.push(other.clone()),
        None => *known = json!({"anyOf": [known.take(), other]}),
    }
}

fn simplify(schema: &mut Value, gemini: bool) {
    let Some(object) = schema.as_object_mut() else { return };
    object.shift_remove("$schema");
    if gemini {
        if let Some(only) = object.shift_remove("const") {
            object.insert("enum".into(), json!([only]));
        }
        if let Some(Value::Array(parts)) = object.shift_remove("allOf") {
            for (key, value) in parts.iter().filter_map(Value::as_object).flatten() {
                object.entry(key).or_insert_with(|| value.clone());
            }
        }
        if let Some(Value::Array(types)) = object.get("type").cloned() {
            object.shift_remove("type");
            match types.iter().filter(|it| *it != "null").collect::<Vec<_>>().as_slice() {
                [only] => object.insert("type".into(), (*only).clone()),
                _ => object
                    .insert("anyOf".into(), types.iter().map(|it| json!({"type": it})).collect()),
            };
        }
        object.retain(|key, _| GEMINI_KEYWORDS.split_whitespace().any(|known| known == key));
    }
    // OpenAI and Gemini refuse an array that does not say what it holds.
    if object.get("type").is_some_and(|kind| kind == "array") {
        object.entry("items").or_insert(json!({}));
    }
    subschemas(object).for_each(|inner| simplify(inner, gemini));
}

/// The schemas directly inside one, leaving out data such as `default` and `enum`.
fn subschemas(object: &mut Map<String, Value>) -> impl Iterator<Item = &mut Value> {
    object.iter_mut().flat_map(|(key, value)| -> Vec<&mut Value> {
        match (key.as_str(), value) {
            ("properties" | "patternProperties", Value::Object(named)) => {
                named.values_mut().collect()
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems" | "items", Value::Array(listed)) => {
                listed.iter_mut().collect()
            }
            (
                "items"
                | "additionalProperties"
                | "propertyNames"
                | "contains"
                | "not"
                | "if"
                | "then"
                | "else",
                one,
            ) => {
                vec![one]
            }
            _ => Vec::new(),
        }
    })
}
