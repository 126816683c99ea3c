//! The reference page, rendered from the declarations.

use serde_json::Value;

use super::{Context, Entry, Preset, all, permissions};
use crate::declare::plain;
use crate::ops::TOPICS;
use crate::{Class, Permissions, Recovery};

const INTRODUCTION: &str = "\
# GitHub tools reference

<!-- Generated from the declarations. To refresh it: HUBHAND_BLESS=1 cargo test -p hubhand-github -->

[tools.md](tools.md) says how to call these tools and how writes are approved.

- **Parameters.** `@` is `owner` and `repo`. `x?` is optional, `x=v` has a default, and `x[]` is a list.
- **Paging.** `perPage` is lowered to 100 (notifications and review threads 50, search 30), and `maxPages` to 20.
- **Long text.** With `detail=summary` a model gets 500 characters of a body. It gets at most 4,000 of a patch, 20,000 of a file,
  40,000 of a diff or log, 80 files and 200 tree entries, with a note at each cut. A program gets everything.
- **Lost reply.** A write whose outcome is unknown is sent again if that is harmless (*repeat*), looked for first (*find*), or
  reported as unknown (*never*).
";

/// The Markdown of `docs/tools-reference.md`.
pub fn reference() -> String {
    let mut page = format!(
        "{INTRODUCTION}\n## Presets\n\n\
         | Preset | For | Tools | Writes | Token needs |\n|---|---|---|---|---|\n"
    );
    for preset in Preset::ALL {
        let tools = preset.tools();
        let writes = tools.iter().filter(|entry| entry.spec.is_write()).count();
        let (purpose, count, needs) = (preset.purpose(), tools.len(), permissions(tools));
        page += &format!("| `{preset}` | {purpose} | {count} | {writes} | {needs} |\n");
    }
    page.push('\n');
    for preset in Preset::ALL.into_iter().filter(|preset| *preset != Preset::Maintainer) {
        let names = all().map(|entry| entry.spec.name).filter(|name| preset.has(name));
        page += &format!("- `{preset}`: {}\n", names.collect::<Vec<_>>().join(", "));
    }
    for topic in TOPICS.chunk_by(|a, b| a.0 == b.0) {
        page += &format!(
            "\n## {}\n\n| Tool | Does | Parameters | Token needs | Lost reply |\n|---|---|---|---|---|\n",
            topic[0].0
        );
        page.extend(topic.iter().flat_map(|(_, entries)| *entries).map(row));
    }
    page
}

fn row(entry: &Entry) -> String {
    let spec = entry.spec;
    let needs: Permissions = spec.permissions.iter().copied().collect();
    let recovery = match spec.class {
        Class::Read => "",
        Class::Write(_, Recovery::Repeat) => "repeat",
        Class::Write(_, Recovery::Find) => "find",
        Class::Write(_, Recovery::Never) => "never",
    };
    let parameters = parameters(&entry.input_schema(&Context::default()));
    let parameters = parameters.replace("`owner`, `repo`", "`@`");
    format!("| `{}` | {} | {parameters} | {needs} | {recovery} |\n", spec.name, spec.description)
}

fn parameters(schema: &Value) -> String {
    let describe = |(name, property): (&String, &Value)| {
        let is_required =
            schema["required"].as_array().is_some_and(|all| all.contains(&name[..].into()));
        let list = if property["type"] == "array" { "[]" } else { "" };
        let need = match property.get("default") {
            Some(default) => format!("={}", plain(default)),
            None => if is_required { "" } else { "?" }.to_owned(),
        };
        let element =
            property.get("items").or(property.get("additionalProperties")).unwrap_or(property);
        let choices = property["enum"].as_array().into_iter().flatten().map(plain);
        let notes = [
            property["description"].as_str().unwrap_or_default().to_owned(),
            choices.collect::<Vec<_>>().join(" / "),
            if property["type"].is_array() { "null clears it" } else { "" }.to_owned(),
            parameters(element),
        ];
        let notes: Vec<_> = notes.into_iter().filter(|note| !note.is_empty()).collect();
        let notes =
            if notes.is_empty() { String::new() } else { format!(" ({})", notes.join("; ")) };
        format!("`{name}{list}{need}`{notes}")
    };
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(describe).collect::<Vec<_>>().join(", ")
}
