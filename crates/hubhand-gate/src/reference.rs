//! The reference for policy files, as Markdown, made from the declarations.

use serde_json::Value;

use crate::Policy;
use crate::code::protected::NAMES;
use crate::declare::{Declared, Entry, Role, hyphenated};
use crate::kinds::shared::INTENT_FIELDS;
use crate::kinds::{self, Common};
use crate::policy::global::Global;

impl Policy {
    /// Every option, kind and field, as Markdown sections.
    pub fn reference() -> String {
        let (global, common) = (Global::entries(), Common::entries());
        let mut text = format!("## Global options\n\n{}", table(&global));
        text += &format!("\n## Options of every kind\n\n{}", table(&common));

        // An option that several kinds have in the same form is described once.
        let options: Vec<Vec<Entry>> =
            kinds::ALL.iter().map(|kind| (kind.options)().split_off(common.len())).collect();
        let is_shared = |entry: &Entry| {
            options.iter().flatten().filter(|other| row(other) == row(entry)).count() > 1
        };
        let mut shared: Vec<Entry> = Vec::new();
        for entry in options.iter().flatten().filter(|entry| is_shared(entry)) {
            if !shared.iter().any(|other| other.name == entry.name) {
                shared.push(entry.clone());
            }
        }
        text += &format!(
            "\n## Shared options\n\nEach kind lists those that it has.\n\n{}\n## Kinds\n",
            table(&shared)
        );

        for (kind, options) in kinds::ALL.iter().zip(&options) {
            let info = &kind.info;
            let ceiling =
                info.ceiling.map(|most| format!(", and at most {most}")).unwrap_or_default();
            let always = if info.always_on { " It is on unless set to `false`." } else { "" };
            text += &format!(
                "\n### {}\n\n{} `max` is {}{ceiling}.{always}\n\n",
                hyphenated(info.name),
                info.about,
                info.max
            );
            let fields =
                (kind.fields)().into_iter().filter(|field| !INTENT_FIELDS.contains(&field.name));
            let fields = fields.map(|field| {
                format!("`{}`{}", field.name, if field.required { " (required)" } else { "" })
            });
            text += &format!("- Fields: {}\n", fields.collect::<Vec<_>>().join(", "));
            let (listed, own): (Vec<Entry>, Vec<Entry>) = options
                .iter()
                .cloned()
                .partition(|entry| shared.iter().any(|other| row(other) == row(entry)));
            if !listed.is_empty() {
                let names: Vec<String> =
                    listed.iter().map(|entry| format!("`{}`", hyphenated(entry.name))).collect();
                text += &format!("- Shared options: {}\n", names.join(", "));
            }
            if !own.is_empty() {
                text += &format!("\n{}", table(&own));
            }
        }

        text += "\n## Nested options\n";
        for entry in global.iter().chain(&shared) {
            if let Some(nested) = entry.nested {
                text += &format!("\n### {}\n\n{}", hyphenated(entry.name), table(&nested()));
            }
        }
        let names: Vec<String> = NAMES.split(' ').map(|name| format!("`{name}`")).collect();
        text + "\nProtected files are those in a top-level folder whose name starts with a dot, and these at any depth: "
            + &names.join(", ")
            + ".\n"
    }
}

fn table(entries: &[Entry]) -> String {
    entries.iter().fold(
        "| Option | Value | Default | Meaning |\n|---|---|---|---|\n".to_owned(),
        |table, entry| table + &row(entry),
    )
}

fn row(entry: &Entry) -> String {
    let default = match &entry.default {
        _ if entry.required => "required".into(),
        None | Some(Value::Object(_)) => String::new(),
        Some(Value::String(text)) => format!("`{text}`"),
        Some(other) => format!("`{other}`"),
    };
    let bare_key =
        if entry.role == Role::Permit { " A key with no value means `true`." } else { "" };
    format!(
        "| `{}` | {} | {default} | {}{bare_key} |\n",
        hyphenated(entry.name),
        (entry.label)(),
        entry.doc
    )
}
