//! Finds the policy in a workflow file's front matter, or in a YAML file.

use std::path::Path;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Policy, PolicyError, reading};
use crate::declare::same_name;
use crate::kinds::{self, COMMENT_MEMORY};

/// A policy, and what else its file says about the items that it creates.
#[derive(Clone, Debug)]
pub struct PolicyFile {
    /// The `safe-outputs:` block, with `tools.comment-memory` among its kinds.
    pub policy: Policy,
    /// The file's name without its extension.
    pub workflow_id: String,
    /// `name:`, else the workflow id.
    pub workflow_name: String,
    /// `tracker-id:`.
    pub tracker_id: Option<String>,
    /// `source:`, where the workflow was installed from.
    pub source: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct FrontMatter {
    #[serde(default, deserialize_with = "present")]
    safe_outputs: Option<Policy>,
    tools: Option<Tools>,
    name: Option<String>,
    tracker_id: Option<String>,
    source: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Tools {
    #[serde(alias = "comment_memory")]
    comment_memory: Option<Memory>,
}

struct Memory(Value);

impl<'de> Deserialize<'de> for Memory {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        reading::kind(&COMMENT_MEMORY.entry(), deserializer).map(Self)
    }
}

/// Tells a key with no value from a missing key.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Policy>, D::Error> {
    Policy::deserialize(deserializer).map(Some)
}

/// The text up to the line that closes the front matter. The opening `---` stays, so line numbers hold.
fn front_matter(text: &str) -> &str {
    let mut end = 0;
    let mut opened = false;
    for line in text.split_inclusive('\n') {
        match line.trim_end() {
            "---" if opened => break,
            "" => {}
            comment if comment.starts_with('#') => {}
            _ => opened = true,
        }
        end += line.len();
    }
    &text[..end]
}

impl PolicyFile {
    /// Reads `text`, the contents of the file at `path`. An error names the file and the line.
    pub fn parse(path: &Path, text: &str) -> Result<Self, PolicyError> {
        let yaml = front_matter(text.trim_start_matches('\u{feff}'));
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let file: FrontMatter =
            serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
                let message = error.to_string();
                let cause =
                    message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
                let line = error
                    .location()
                    .map(|location| format!(":{}", location.line()))
                    .unwrap_or_default();
                PolicyError(format!("{}{line}: {cause}", path.display()))
            })?;

        overlooked(path, yaml).map_or(Ok(()), Err)?;
        let memory = file.tools.and_then(|tools| tools.comment_memory);
        let mut policy = match file.safe_outputs {
            Some(policy) => policy,
            None => match mistyped(path, yaml) {
                Some(error) => return Err(error),
                None if memory.is_some() => Policy::deserialize(Value::Null)
                    .map_err(|error| PolicyError(error.to_string()))?,
                None => {
                    return Err(PolicyError(format!(
                        "{} has no `safe-outputs:` key; add one that lists the kinds of output to allow",
                        path.display()
                    )));
                }
            },
        };
        policy.values.extend(memory.map(|Memory(options)| ("comment-memory".into(), options)));

        let workflow_id = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let workflow_name = file.name.unwrap_or_else(|| workflow_id.clone());
        Ok(Self {
            policy,
            workflow_id,
            workflow_name,
            tracker_id: file.tracker_id,
            source: file.source,
        })
    }
}

/// The key that was meant to be `safe-outputs`, if there is one.
fn mistyped(path: &Path, yaml: &str) -> Option<PolicyError> {
    yaml.lines().zip(1..).find_map(|(line, number)| {
        let key = line.split_once(':')?.0;
        let meant = hubhand_text::near_miss(key, ["safe-outputs"])?;
        let place = path.display();
        Some(PolicyError(format!("{place}:{number}: unknown key `{key}`; did you mean `{meant}`?")))
    })
}

/// A file may hold other keys, but none that its author would expect to shape the policy.
fn overlooked(path: &Path, yaml: &str) -> Option<PolicyError> {
    let mut section = "";
    yaml.lines().zip(1..).find_map(|(line, number)| {
        let key = line.split_once(':').filter(|_| !line.trim_start().starts_with('#'))?.0;
        let is_near = |meant: &str| (1..=2).contains(&strsim::levenshtein(key.trim(), meant));
        let near = |meant: &str| format!("unknown key `{}`; did you mean `{meant}`?", key.trim());
        let is_inner = key.starts_with(' ');
        section = if is_inner { section } else { key };
        let problem = match key.trim() {
            "comment_memory" if is_inner => return None,
            _ if is_inner && section == "tools" && is_near("comment-memory") => near("comment-memory"),
            _ if is_inner => return None,
            "imports" => "only a workflow, a `.md` file with `on:`, can have `imports`; copy their `safe-outputs` here".into(),
            _ if is_near("tracker-id") => near("tracker-id"),
            key if same_name(key, "staged") || kinds::named(key).is_some() => {
                format!("`{key}` has no effect here; indent it under `safe-outputs:`")
            }
            _ => return None,
        };
        Some(PolicyError(format!("{}:{number}: {problem}", path.display())))
    })
}
