//! One small tool that lists, describes and calls many, whose definitions then cost nothing until they are needed.

use hubhand_agent::ToolSpec;
use hubhand_github::catalogue::{self, Context, Entry};
use hubhand_github::{Error, Result};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub(crate) struct Dispatcher {
    pub name: &'static str,
    pub description: String,
    pub reach: Vec<&'static Entry>,
}

pub(crate) enum Wanted {
    Help(String),
    Call(&'static Entry, Value),
}

impl Dispatcher {
    pub fn definition(&self) -> ToolSpec {
        let properties = json!({ "name": { "type": "string" }, "input": { "type": "object" } });
        ToolSpec {
            name: self.name.to_owned(),
            description: self.description.clone(),
            input_schema: json!({ "type": "object", "properties": properties }),
        }
    }

    pub fn read(&self, arguments: Value, context: &Context) -> Result<Wanted> {
        let mut arguments = match arguments {
            Value::Object(arguments) => arguments,
            Value::Null => Default::default(),
            _ => return Err(wrong("The arguments must be an object with `name` and `input`.")),
        };
        let name = arguments.shift_remove("name").unwrap_or_default();
        let Some(name) = name.as_str().map(str::trim).filter(|name| !name.is_empty()) else {
            let lines: Vec<String> =
                self.reach.iter().map(|entry| signature(entry, context)).collect();
            return Ok(Wanted::Help(lines.join("\n")));
        };
        let entry = catalogue::find(name)?;
        if !self.reach.iter().any(|reached| reached.spec.name == name) {
            return Err(wrong(&format!(
                "{name} is not available here. Leave `name` out to list the tools that are."
            )));
        }
        // Models also send the input as a string of JSON, or spread it beside the name.
        Ok(match arguments.shift_remove("input").filter(|input| !input.is_null()) {
            Some(_) if !arguments.is_empty() => {
                return Err(wrong("Put every argument of the tool inside `input`."));
            }
            Some(Value::String(text)) => {
                Wanted::Call(entry, serde_json::from_str(&text).unwrap_or(Value::String(text)))
            }
            Some(input) => Wanted::Call(entry, input),
            None if arguments.is_empty() => Wanted::Help(format!(
                "{}\nTo run it, pass `input`, even an empty one.",
                entry.definition(context)
            )),
            None => Wanted::Call(entry, arguments.into()),
        })
    }
}

/// A tool's name and required parameters, which is often all that a model needs.
pub(crate) fn signature(entry: &Entry, context: &Context) -> String {
    let schema = entry.input_schema(context);
    let required: Vec<&str> =
        schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    format!("{}({})", entry.spec.name, required.join(","))
}

fn wrong(message: &str) -> Error {
    Error::Input { message: message.to_owned() }
}
