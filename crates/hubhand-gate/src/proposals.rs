//! What the agent's side hands to the gate: items, and the commits that go with them.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hubhand_git::{Change, Oid};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

const VERSION: u32 = 1;

/// One requested output. As JSON it is flat: `type`, then the tool's arguments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// The kind, with `_` or `-`.
    #[serde(rename = "type")]
    pub kind: String,
    /// The tool's arguments.
    #[serde(flatten)]
    pub fields: Map<String, Value>,
    /// The commits of a code kind, where they are not those of the whole run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// The commits of a code kind, as patches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mailbox: Option<Mailbox>,
    /// The file that `upload_asset` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_base64: Option<String>,
    /// Where it stood in its file.
    #[serde(skip)]
    pub line: Option<usize>,
}

impl Item {
    /// An item with the arguments in `fields`, a JSON object.
    pub fn new(kind: &str, fields: Value) -> Self {
        let fields = if let Value::Object(fields) = fields { fields } else { Map::new() };
        Self { kind: kind.into(), fields, ..Self::default() }
    }
}

/// The output of `git format-patch`, and the commit that it applies to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mailbox {
    /// Where the patches apply. The tip of the branch that they go to, when absent.
    pub base: Option<Oid>,
    /// The patches.
    pub base64: String,
}

/// Everything that a run proposes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Proposals {
    version: u32,
    /// In the order in which they were made.
    pub items: Vec<Item>,
    /// The run's commits, for code kinds that carry none of their own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    /// Entries of the file that are not items. Each gets a receipt.
    #[serde(skip)]
    pub(crate) unreadable: Vec<(Option<usize>, String)>,
}

/// A file of proposals of which nothing can be used.
#[derive(Debug, thiserror::Error)]
pub enum ProposalsError {
    /// Written by a hubhand with another format.
    #[error(
        "the proposals are of version {0} and this hubhand reads version {VERSION}; record and apply with the same release"
    )]
    Version(Value),
    /// The commits are not a `Change`.
    #[error("the proposals' `change` is damaged ({0}); record them again")]
    Change(serde_json::Error),
}

impl Proposals {
    /// Proposals of the current version.
    pub fn new(items: Vec<Item>, change: Option<Change>) -> Self {
        Self { version: VERSION, items, change, unreadable: Vec::new() }
    }

    /// Reads NDJSON, a JSON list of items, gh-aw's `agent_output.json`, or what this type serialises to.
    ///
    /// Bundles, patches and assets that an item names are taken from `folder`, by file name alone.
    pub fn parse(bytes: &[u8], folder: &Path) -> Result<Self, ProposalsError> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let mut proposals = Self::new(Vec::new(), None);
        match serde_json::from_slice::<Value>(bytes) {
            Ok(mut whole) if whole["items"].is_array() && whole["type"].is_null() => {
                if whole.get("version").is_some_and(|version| version != VERSION) {
                    return Err(ProposalsError::Version(whole["version"].take()));
                }
                proposals.change =
                    Option::deserialize(&whole["change"]).map_err(ProposalsError::Change)?;
                for item in whole["items"].as_array_mut().into_iter().flatten() {
                    proposals.add(None, read_item(item.take(), folder));
                }
                for error in
                    whole["errors"].as_array().into_iter().flatten().filter_map(Value::as_str)
                {
                    proposals.add(None, Err(format!("rejected when it was recorded: {error}")));
                }
            }
            Ok(Value::Array(items)) => {
                items.into_iter().for_each(|item| proposals.add(None, read_item(item, folder)));
            }
            Ok(item) if bytes.trim_ascii().contains(&b'\n') => {
                proposals.add(None, read_item(item, folder))
            }
            _ => {
                let lines = bytes.split(|byte| *byte == b'\n').zip(1..);
                for (line, number) in lines.filter(|(line, _)| !line.trim_ascii().is_empty()) {
                    let item = serde_json::from_slice(line).map_err(|error| {
                        let cause = error.to_string().replace(" at line 1 ", " at ");
                        format!("not valid JSON ({cause}); write one object on each line")
                    });
                    proposals.add(Some(number), item.and_then(|item| read_item(item, folder)));
                }
            }
        }
        Ok(proposals)
    }

    fn add(&mut self, line: Option<usize>, item: Result<Item, String>) {
        match item {
            Ok(item) => self.items.push(Item { line, ..item }),
            Err(why) => self.unreadable.push((line, why)),
        }
    }
}

/// Reads an item, and turns gh-aw's pointers to files into their contents.
fn read_item(value: Value, folder: &Path) -> Result<Item, String> {
    if !value["type"].is_string() {
        return Err(
            "an item must be an object with a `type`, such as {\"type\": \"noop\", …}".into()
        );
    }
    let mut item =
        Item::deserialize(value).map_err(|error| format!("not a valid item: {error}"))?;
    let is_asset = crate::declare::same_name(&item.kind, "upload_asset");
    let mut take = |name: &str| {
        item.fields.shift_remove(name).and_then(|value| value.as_str().map(str::to_owned))
    };
    let (bundle, patch, base) = (take("bundle_path"), take("patch_path"), take("base_commit"));
    // Policy chooses the base branch and the asset's address, so what the recording side noted is dropped.
    take("base_branch");
    if is_asset {
        ["fileName", "sha", "size", "url", "targetFileName"]
            .into_iter()
            .for_each(|name| drop(take(name)));
    }

    let base =
        base.map(|base| base.parse::<Oid>()).transpose().map_err(|error| error.to_string())?;
    if let Some(path) = bundle {
        item.change = Some(bundled(&attachment(folder, &path)?, base)?);
    } else if let Some(path) = patch {
        item.mailbox =
            Some(Mailbox { base, base64: BASE64_STANDARD.encode(attachment(folder, &path)?) });
    } else if let (true, None, Some(Value::String(path))) =
        (is_asset, &item.content_base64, item.fields.get("path"))
    {
        item.content_base64 = Some(BASE64_STANDARD.encode(attachment(folder, path)?));
    }
    Ok(item)
}

/// The applying job holds a token, so an item may never lead it to a file elsewhere.
fn attachment(folder: &Path, path: &str) -> Result<Vec<u8>, String> {
    let file = folder.join(Path::new(path).file_name().unwrap_or_default());
    if !file.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Err(format!(
            "it names `{path}`; put that file beside the items, as {}",
            file.display()
        ));
    }
    std::fs::read(&file).map_err(|error| format!("cannot read {}: {error}", file.display()))
}

/// A bundle's header lists what it builds on as `-ID`, then what it holds as `ID NAME`.
fn bundled(bundle: &[u8], base: Option<Oid>) -> Result<Change, String> {
    let header = bundle.split(|byte| *byte == b'\n').take_while(|line| !line.is_empty());
    let words: Vec<String> = header
        .filter_map(|line| Some(String::from_utf8_lossy(line).split(' ').next()?.to_owned()))
        .collect();
    let base = base.or_else(|| words.iter().find_map(|word| word.strip_prefix('-')?.parse().ok()));
    match (base, words.iter().find_map(|word| word.parse().ok())) {
        (Some(base), Some(head)) => Ok(Change { base, head, merged: None, bundle: BASE64_STANDARD.encode(bundle) }),
        _ => Err("its bundle names no commit to build on; make it with `git bundle create FILE BASE..BRANCH`".into()),
    }
}
