//! `cache-memory` and `repo-memory`: folders that last from one run to the next.

use hubhand_github::Repo;

use crate::field::{Field, Fields};
use crate::node::Kind;

const DEFAULT_ID: &str = "default";
const NO_SCRIPTS: &str = "check the files in `post-steps`";

/// A folder that is kept in the Actions cache.
#[derive(Debug, Clone)]
pub struct CacheMemory {
    /// Its path in gh-aw's temp folder.
    pub folder: String,
    /// What it is for, in words for the model.
    pub description: Option<String>,
    /// The only endings that its files may have, if any are named.
    pub extensions: Vec<String>,
    pub(crate) key: Option<String>,
    pub(crate) restore_only: bool,
}

/// A folder that is kept on a branch of its own.
#[derive(Debug, Clone)]
pub struct RepoMemory {
    /// Its path in gh-aw's temp folder.
    pub folder: String,
    /// What it is for, in words for the model.
    pub description: Option<String>,
    /// The only endings that its files may have, if any are named.
    pub extensions: Vec<String>,
    /// The patterns that its files must match, if any are named.
    pub globs: Vec<String>,
    /// The repository that holds the branch, if not this one.
    pub repo: Option<Repo>,
    /// The branch.
    pub branch: String,
    /// Whether a branch that is missing is created.
    pub create: bool,
    /// The largest file.
    pub max_file_bytes: u64,
    /// The most files.
    pub max_files: u64,
    /// The most that one run may add.
    pub max_patch_bytes: u64,
}

/// Reads one memory or a list of them. `read` gets each one's id.
fn each<T>(field: &Field, read: impl Fn(&mut Fields, &str) -> T) -> Vec<T> {
    let listed =
        if matches!(field.node.kind, Kind::List(_)) { field.items() } else { vec![field.clone()] };
    let mut ids = Vec::new();
    let mut one = |item: &Field| {
        item.switch(|keys| {
            let id = keys.text("id").unwrap_or_else(|| DEFAULT_ID.to_owned());
            if ids.contains(&id)
                || !id.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_'))
            {
                item.refuse(format!(
                    "cannot have the id `{id}`; give each its own, of letters, digits, `-` and `_`"
                ));
            }
            keys.unenforceable("validation", NO_SCRIPTS);
            ids.push(id.clone());
            read(keys, &id)
        })
    };
    listed.iter().filter_map(&mut one).collect()
}

pub(super) fn in_cache(field: &Field) -> Vec<CacheMemory> {
    each(field, |keys, id| {
        keys.informational("retention-days scope");
        CacheMemory {
            folder: if id == DEFAULT_ID {
                "cache-memory".to_owned()
            } else {
                format!("cache-memory-{id}")
            },
            description: keys.text("description"),
            extensions: keys.texts("allowed-extensions"),
            key: keys.json("key").map(|key| crate::imports::as_text(&key)),
            restore_only: keys.flag("restore-only") == Some(true),
        }
    })
}

pub(super) fn on_branches(field: &Field, workflow_id: &str) -> Vec<RepoMemory> {
    each(field, |keys, id| {
        keys.lacking("format-json", "has no effect; files are kept as the agent writes them");
        if let Some(wiki) = keys.take("wiki").filter(Field::is_on) {
            wiki.refuse("is not supported; hubhand keeps memory on a branch, so remove it");
        }
        let prefix = keys.text("branch-prefix").unwrap_or_else(|| "memory".to_owned());
        let own_branch = format!("{prefix}/{}", if id == DEFAULT_ID { workflow_id } else { id });
        RepoMemory {
            folder: format!("repo-memory/{id}"),
            description: keys.text("description"),
            extensions: keys.texts("allowed-extensions"),
            globs: keys.texts("file-glob"),
            repo: keys.take("target-repo").and_then(|repo| {
                repo.parsed(|text| text.parse().map_err(|error| format!("is not valid: {error}")))
            }),
            branch: keys.text("branch-name").unwrap_or(own_branch),
            create: keys.flag("create-orphan") != Some(false),
            max_file_bytes: keys.count("max-file-size").unwrap_or(100 << 10),
            max_files: keys.count("max-file-count").unwrap_or(100),
            max_patch_bytes: keys.count("max-patch-size").unwrap_or(10 << 10),
        }
    })
}
