//! Schemas, arguments and images.

use std::collections::BTreeMap;

use hubhand_agent::{Image, ImageError, parse_input, schema_for};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::assert_says;

/// Not for the model.
#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// Words to find,
    /// in any order.
    title: String,
    format: Option<Order>,
    limit: Option<u16>,
    #[serde(default)]
    all: bool,
    #[serde(default)]
    ranges: Vec<Range>,
    labels: Option<BTreeMap<String, u32>>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Order {
    /// Not for the model either.
    Newest,
    Oldest,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Range {
    #[schemars(range(min = 1))]
    start: usize,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct Nothing {}

#[test]
fn a_schema_holds_only_what_tells_the_model_something() {
    let range = json!({"type": "object", "properties": {"start": {"type": "integer", "minimum": 1}}, "required": ["start"]});
    let expected = json!({
        "type": "object",
        "properties": {
            "title": {"type": "string", "description": "Words to find, in any order."},
            "format": {"type": "string", "enum": ["oldest", "newest"]},
            "limit": {"type": "integer"},
            "all": {"type": "boolean"},
            "ranges": {"type": "array", "items": range},
            "labels": {"type": "object", "additionalProperties": {"type": "integer"}},
        },
        "required": ["title"],
    });
    assert_eq!(schema_for::<Search>(), expected);
    assert_eq!(schema_for::<Nothing>(), json!({"type": "object", "properties": {}}));
}

#[test]
fn a_wrong_argument_is_named() {
    let error = |input| parse_input::<Search>(input).unwrap_err().to_string();
    assert_says(&error(json!({})), "missing field `title`");
    assert_says(&error(json!({"title": "a", "limt": 1})), "unknown field `limt`, expected one of");
    assert_says(
        &error(json!({"title": "a", "ranges": [{"start": "x"}]})),
        "argument `ranges[0].start`",
    );
    assert_eq!(parse_input(json!({"title": "", "limit": null})), Ok(Search::default()));
    assert_eq!(parse_input(Value::Null), Ok(Nothing {}));
}

#[test]
fn an_image_is_known_by_its_bytes() {
    let gif = |side: u16| {
        [b"GIF89a".as_slice(), &side.to_le_bytes(), &side.to_le_bytes(), b"\0\0\0;"].concat()
    };
    assert_eq!(Image::from_bytes(&gif(1)).unwrap().media_type, "image/gif");
    assert_eq!(Image::from_bytes(&gif(9_000)), Err(ImageError::TooLarge));
    assert_eq!(
        Image::from_bytes(&[gif(1), vec![0; 4_000_000]].concat()),
        Err(ImageError::TooLarge)
    );
    for other in [
        b"<html>Not Found</html>".as_slice(),
        b"<svg xmlns=''></svg>",
        b"\x89PNG\r\n\x1a\n\0\0\0\r",
        b"",
    ] {
        assert_eq!(Image::from_bytes(other), Err(ImageError::Format));
    }
}
