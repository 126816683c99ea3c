//! Offers our reads under other names. Each schema is derived from that of the operation behind it.

use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{CallContext, Tool, ToolError, ToolSpec, parse_input};
use hubhand_github::catalogue::{self, Context};
use hubhand_text::near_miss;
use serde_json::{Map, Value, json};

use super::server_names::{ALIASES, Alias, DEFAULT_TOOLSETS};
use crate::Toolbox;

pub(super) fn offer(
    toolbox: &Toolbox,
    toolsets: &[String],
    allowed: &[String],
) -> (Vec<Arc<dyn Tool>>, Vec<String>) {
    let allowed = if allowed.iter().any(|name| name == "*") { &[] } else { allowed };
    let mut sets: Vec<&str> = toolsets.iter().map(String::as_str).collect();
    let every_set = sets.contains(&"all") || sets.is_empty() && !allowed.is_empty();
    if sets.is_empty() || sets.iter().any(|set| ["default", "action-friendly"].contains(set)) {
        sets.extend(DEFAULT_TOOLSETS);
    }
    let in_sets = |alias: &Alias| {
        alias.toolsets.split_whitespace().any(|set| every_set || sets.contains(&set))
    };
    let wanted = |alias: &&Alias| match allowed {
        [] => in_sets(alias),
        names => {
            names.iter().any(|name| name == alias.tool())
                && (in_sets(alias) || alias.toolsets.is_empty())
        }
    };
    let chosen: Vec<&Alias> = ALIASES.iter().filter(wanted).collect();
    let tool =
        |aliases: &[&'static Alias]| Arc::new(Aliased::new(aliases, toolbox)) as Arc<dyn Tool>;
    let tools = chosen.chunk_by(|one, next| one.tool() == next.tool()).map(tool).collect();

    let known_sets = || {
        ALIASES.iter().flat_map(|alias| alias.toolsets.split_whitespace()).chain([
            "all",
            "default",
            "action-friendly",
            "context",
        ])
    };
    let missing_sets = sets.iter().filter(|set| !known_sets().any(|known| known == **set));
    let mut warnings: Vec<String> =
        missing_sets.map(|set| missing("toolset", set, near_miss(set, known_sets()))).collect();
    for name in allowed.iter().filter(|name| !chosen.iter().any(|alias| alias.tool() == *name)) {
        warnings.push(match ALIASES.iter().find(|alias| alias.tool() == name) {
            Some(alias) => format!("The GitHub tool `{name}` is not offered, because its toolset (`{}`) is not listed.", alias.toolsets.replace(' ', "` or `")),
            None => missing("read tool", name, near_miss(name, ALIASES.iter().map(Alias::tool))),
        });
    }
    (tools, warnings)
}

fn missing(noun: &str, name: &str, near: Option<&str>) -> String {
    let hint = near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
    format!("hubhand has no GitHub {noun} `{name}`, so the agent does without it.{hint}")
}

impl Alias {
    fn tool(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(tool, _)| tool)
    }

    fn method(&self) -> Option<&'static str> {
        self.name.split_once('.').map(|(_, method)| method)
    }

    /// The pairs around `sign`, from the changes whose first sign it is.
    fn changes(&self, sign: char) -> impl Iterator<Item = (&'static str, &'static str)> {
        let changes = self.changes.split_whitespace();
        changes
            .filter_map(move |change| change.split_once(sign))
            .filter(|(name, _)| !name.contains([':', '=', '+']))
    }

    fn their_name(&self, ours: &str) -> String {
        self.changes(':')
            .find(|(_, renamed)| *renamed == ours)
            .map_or(ours, |(theirs, _)| theirs)
            .to_owned()
    }
}

/// One way to carry out a tool, with its parameters under the names that the model uses.
struct Way {
    alias: &'static Alias,
    description: &'static str,
    properties: Map<String, Value>,
    required: Vec<String>,
}

impl Way {
    fn new(alias: &'static Alias, context: &Context) -> Option<Self> {
        let entry = catalogue::find(alias.operation).ok()?;
        let schema = entry.input_schema(context);
        let open = schema["properties"]
            .as_object()?
            .iter()
            .filter(|(name, _)| !alias.changes('=').any(|(fixed, _)| fixed == *name));
        let required =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        Some(Self {
            alias,
            description: entry.spec.description,
            properties: open
                .map(|(name, property)| (alias.their_name(name), property.clone()))
                .collect(),
            required: required.map(|name| alias.their_name(name)).collect(),
        })
    }

    fn translate(&self, mut input: Map<String, Value>) -> Map<String, Value> {
        for (theirs, ours) in self.alias.changes(':') {
            let value = input.shift_remove(theirs);
            input.extend(value.map(|value| (ours.to_owned(), value)));
        }
        for (name, value) in self.alias.changes('=') {
            input.insert(
                name.to_owned(),
                serde_json::from_str(value).unwrap_or_else(|_| value.into()),
            );
        }
        for (name, addition) in self.alias.changes('+') {
            if let Some(Value::String(text)) = input
                .get_mut(name)
                .filter(|text| !text.as_str().is_some_and(|text| text.contains(addition)))
            {
                *text = format!("{addition} {text}");
            }
        }
        input
    }
}

struct Aliased {
    spec: ToolSpec,
    ways: Vec<Way>,
    toolbox: Toolbox,
}

impl Aliased {
    fn new(aliases: &[&'static Alias], toolbox: &Toolbox) -> Self {
        let name = aliases[0].tool();
        let ways: Vec<Way> =
            aliases.iter().filter_map(|alias| Way::new(alias, toolbox.context())).collect();
        let methods: Vec<&str> = aliases.iter().filter_map(|alias| alias.method()).collect();
        let (mut properties, mut required) = (Map::new(), Vec::new());
        let mut description =
            ways.iter().map(|way| way.description).collect::<Vec<_>>().join(" Or: ");
        if !methods.is_empty() {
            properties.insert("method".into(), json!({ "type": "string", "enum": methods }));
            required.push("method");
            description = format!("{}: `method` says which part.", name.replace('_', " "));
        }
        for (name, property) in ways.iter().flat_map(|way| &way.properties) {
            properties.entry(name).or_insert_with(|| property.clone());
        }
        let always_required =
            properties.keys().filter(|name| ways.iter().all(|way| way.required.contains(name)));
        required.extend(always_required.map(String::as_str));
        let input_schema =
            json!({ "type": "object", "properties": properties, "required": required });
        Self {
            spec: ToolSpec { name: name.to_owned(), description, input_schema },
            ways,
            toolbox: toolbox.clone(),
        }
    }
}

#[async_trait]
impl Tool for Aliased {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reads_only(&self, _: &Value) -> bool {
        true
    }

    async fn call(&self, input: Value, context: &CallContext) -> Result<String, ToolError> {
        let mut input: Map<String, Value> = parse_input(input)?;
        input.retain(|_, value| !value.is_null());
        let method = input.shift_remove("method");
        let named = || {
            self.ways
                .iter()
                .filter(|way| way.alias.method() == method.as_ref().and_then(Value::as_str))
        };
        let Some(way) = named()
            .find(|way| way.required.iter().all(|name| input.contains_key(name)))
            .or(named().next())
        else {
            return Err(ToolError::Feedback(format!(
                "`method` must be one of {}.",
                self.spec.input_schema["properties"]["method"]["enum"]
            )));
        };
        // The schema is the union of all ways, so a parameter of another way is no mistake.
        input.retain(|name, _| {
            way.properties.contains_key(name)
                || !self.ways.iter().any(|other| other.properties.contains_key(name))
        });
        self.toolbox.call_for_agent(way.alias.operation, way.translate(input).into(), context).await
    }
}
