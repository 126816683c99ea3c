//! Other people's tools, with names and schemas that some providers refuse.

use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{CallContext, Tool, ToolError, ToolSpec};
use hubhand_testkit::model::Step;
use serde_json::{Value, json};

use crate::support::{Bench, CLAUDE, FORMATS, GEMINI, assert_says};

struct Foreign(ToolSpec);

#[async_trait]
impl Tool for Foreign {
    fn spec(&self) -> &ToolSpec {
        &self.0
    }

    fn reads_only(&self, _: &Value) -> bool {
        true
    }

    async fn call(&self, _: Value, _: &CallContext) -> Result<String, ToolError> {
        Ok(format!("ran {}", self.0.name))
    }
}

fn foreign(name: &str, input_schema: Value) -> Arc<dyn Tool> {
    Arc::new(Foreign(ToolSpec { name: name.into(), description: "A tool.".into(), input_schema }))
}

async fn schema_sent(model: &str, schema: Value) -> Value {
    let mut bench = Bench::new([Step::say("Done.")]);
    bench.tools = vec![foreign("tool", schema)];
    bench.finish(model).await;
    let tool = bench.model.requests().remove(0).body["tools"][0].take();
    tool.get("input_schema")
        .unwrap_or(&tool["functionDeclarations"][0]["parametersJsonSchema"])
        .clone()
}

#[tokio::test]
async fn names_are_fitted_and_mapped_back() {
    let long = "x".repeat(69);
    let names = [format!("{long}a"), format!("{long}b"), "files.read/all".into(), "3d".into()];
    for model in FORMATS {
        let call_all =
            Step::from_request(|it| Step::calls(it.tools.iter().map(|name| (&**name, json!({})))));
        let mut bench = Bench::new([call_all, Step::say("Done.")]);
        bench.tools = names.iter().map(|name| foreign(name, json!({}))).collect();
        bench.finish(model).await;
        assert_eq!(
            bench.model.requests()[1].last_results,
            names.clone().map(|name| format!("ran {name}"))
        );
    }
}

#[tokio::test]
async fn gemini_gets_a_schema_in_its_own_subset() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "pattern": {"$ref": "#/$defs/Name", "description": "Outer."},
            "id": {"type": ["string", "integer"]},
            "const": {"const": "fixed"},
            "tags": {"type": ["array", "null"], "uniqueItems": true},
        },
        "$defs": {"Name": {"type": "string", "description": "Inner.", "pattern": "^a"}},
    });
    let expected = json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "pattern": {"type": "string", "description": "Outer."},
            "id": {"anyOf": [{"type": "string"}, {"type": "integer"}]},
            "const": {"enum": ["fixed"]},
            "tags": {"type": "array", "items": {}},
        },
    });
    assert_eq!(schema_sent(GEMINI, schema).await, expected);
}

#[tokio::test]
async fn a_union_at_the_top_becomes_one_object() {
    let case = |tag: &str| json!({"properties": {"kind": {"const": tag}, tag: {"type": "string"}}});
    let expected = json!({"type": "object", "properties": {
        "kind": {"anyOf": [{"const": "url"}, {"const": "path"}]},
        "url": {"type": "string"},
        "path": {"type": "string"},
    }});
    assert_eq!(schema_sent(CLAUDE, json!({"oneOf": [case("url"), case("path")]})).await, expected);
}

#[tokio::test]
async fn a_tool_that_cannot_be_expressed_is_left_out_with_one_warning() {
    let tree = json!({"type": "object", "properties": {"child": {"$ref": "#"}}});
    assert_eq!(schema_sent(CLAUDE, tree.clone()).await, tree);

    let mut bench = Bench::new([crate::support::read("a"), Step::say("Done.")]);
    bench.tools.push(foreign("tree", tree));
    bench.tools.push(foreign("remote", json!({"properties": {"x": {"$ref": "other.json"}}})));
    let warnings = bench.finish(GEMINI).await.warnings;
    assert_eq!(bench.model.requests()[0].tools, ["read"]);
    assert_eq!(warnings.len(), 2);
    assert_says(
        &warnings.concat(),
        &["`tree` is left out", "refers to itself", "`remote` is left out"],
    );
}

#[tokio::test]
async fn an_empty_tool_list_is_omitted() {
    for model in FORMATS {
        let mut bench = Bench::new([Step::say("Done.")]);
        bench.tools.clear();
        bench.finish(model).await;
        let body = bench.model.requests().remove(0).body;
        assert!(body["tools"].is_null() && body["toolConfig"].is_null(), "{model}: {body}");
    }
}
