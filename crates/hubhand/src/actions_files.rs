//! A checkout's GitHub Actions workflows, as far as `init` and `doctor` need to read them.

use std::path::Path;

use hubhand_git::Checkout;
use serde_json::{Map, Value};

use crate::console::usage;

pub(crate) const FOLDER: &str = ".github/workflows";

/// One YAML file of the workflows folder.
pub(crate) struct ActionsFile {
    /// From the checkout's root.
    pub path: String,
    pub text: String,
    /// The document, or why it cannot be read.
    pub yaml: Result<Value, String>,
}

impl ActionsFile {
    /// Every workflow of a checkout, in the order of their names.
    pub(crate) fn all(root: &Path) -> Vec<Self> {
        let entries = std::fs::read_dir(root.join(FOLDER)).into_iter().flatten().flatten();
        let mut names: Vec<String> =
            entries.map(|entry| entry.file_name().display().to_string()).collect();
        names.retain(|name| name.ends_with(".yml") || name.ends_with(".yaml"));
        names.sort();
        names.iter().map(|name| Self::read(root, format!("{FOLDER}/{name}"))).collect()
    }

    fn read(root: &Path, path: String) -> Self {
        let read = std::fs::read_to_string(root.join(&path)).map_err(|error| error.to_string());
        // Otherwise the key `on` would be a boolean.
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let yaml = read.clone().and_then(|text| {
            serde_saphyr::from_str_with_options(&text, options).map_err(|error| error.to_string())
        });
        Self { path, text: read.unwrap_or_default(), yaml }
    }

    /// Each job with the whole document.
    pub(crate) fn jobs(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.yaml.iter().flat_map(|yaml| entries(&yaml["jobs"]).map(move |(_, job)| (yaml, job)))
    }
}

/// The checkout that holds `folder`.
pub(crate) async fn checkout(folder: &Path) -> anyhow::Result<Checkout> {
    if !folder.is_dir() {
        return Err(usage(format!("{} is not a folder. Correct --directory.", folder.display())));
    }
    Checkout::find(folder).await?.ok_or_else(|| {
        usage("This folder is not in a git checkout. Run `git init`, or name one with --directory.")
    })
}

/// A mapping's entries. Anything else has none.
pub(crate) fn entries(mapping: &Value) -> impl Iterator<Item = (&String, &Value)> {
    mapping.as_object().into_iter().flat_map(Map::iter)
}

/// A list's items. Anything else has none.
pub(crate) fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// A value as the text that Actions passes on.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Whether a step runs hubhand's Action. A fork under another name is known by the id that `init` gives the step.
pub(crate) fn is_hubhand(step: &Value) -> bool {
    let action = step["uses"].as_str().unwrap_or_default().split('@').next().unwrap_or_default();
    match action.split('/').collect::<Vec<_>>()[..] {
        [_, name] => name.eq_ignore_ascii_case("hubhand") || step["id"] == "hubhand",
        _ => false,
    }
}

/// Whether a ref is a whole commit id, which nobody can move.
pub(crate) fn is_commit(reference: &str) -> bool {
    reference.parse::<hubhand_git::Oid>().is_ok()
}
