//! Reading files and folders.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::Value;

use super::common::{parsed, ref_or_default};
use crate::declare::{object, reads, records, route};
use crate::{Client, Error, Repo, Result};

records! {
    /// A name in a folder.
    pub struct FolderEntry { name: String, r#type: String, path: String }

    /// A path in a tree.
    pub struct TreeEntry {
        path: String,
        /// `blob`, `tree`, or `commit` for a submodule.
        r#type: String,
        mode: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        size: Option<u64>,
        sha: String,
    }

    /// The paths under a folder.
    pub struct Tree {
        sha: String,
        /// Whether GitHub left entries out.
        truncated: bool,
        path: String,
        entries: Vec<TreeEntry> = "tree",
    }
}

/// What is at a path.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Contents {
    File {
        path: String,
        sha: String,
        size: u64,
        #[serde(flatten)]
        lines: Lines,
        content: String,
    },
    /// A file that is not text.
    Binary {
        path: String,
        sha: String,
        size: u64,
    },
    Directory {
        path: String,
        entries: Vec<FolderEntry>,
    },
    Symlink {
        path: String,
        target: String,
    },
    Submodule {
        path: String,
        sha: String,
    },
}

/// Which of a text's lines were returned, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Lines {
    pub total_lines: u64,
    pub start_line: u64,
    pub end_line: u64,
    /// Whether any were left out.
    pub truncated: bool,
}

impl Lines {
    /// Lines `first` to `last` of `text`, as far as it has them.
    pub(super) fn of(text: &str, first: Option<u64>, last: Option<u64>) -> Result<(Self, String)> {
        let total_lines = text.lines().count() as u64;
        if last.is_some_and(|last| last < first.unwrap_or(1)) {
            return Err(Error::input("The range ends before it starts. Lines count from 1."));
        }
        let start_line = first.unwrap_or(1).clamp(1, total_lines.max(1));
        let end_line = last.unwrap_or(u64::MAX).min(total_lines);
        let lines =
            text.split_inclusive('\n').take(end_line as usize).skip(start_line as usize - 1);
        let truncated = start_line > 1 || end_line < total_lines;
        Ok((Self { total_lines, start_line, end_line, truncated }, lines.collect()))
    }
}

reads! {
    /// Read a file, or list a folder. Lines count from 1.
    GetFileContent(repo: Repo, path: String) -> Contents {
        optional {
            r#ref: Option<String>,
            start_line: Option<u64>,
            end_line: Option<u64>,
            max_lines: Option<u64>,
        }
        needs: [Contents: Read],
        tool: "",
        read: |op, github| op.fetch(github).await,
    }

    /// List the files under a folder.
    GetRepositoryTree(repo: Repo) -> Tree {
        optional { r#ref: Option<String>, path: Option<String>, recursive: bool }
        needs: [Contents: Read],
        tool: "sha truncated path entries{path type size sha}",
        read: |op, github| {
            let root = ref_or_default(github, &op.repo, op.r#ref.as_ref()).await?;
            let path = from_root(op.path.as_deref().unwrap_or_default());
            let mut sha = root.clone();
            if !path.is_empty() {
                let entry = tree_entry(github, &op.repo, &root, path).await?;
                let entry = entry.ok_or_else(|| Error::NotFound { message: format!("{path} at {root}") })?;
                sha.clone_from(&entry.sha);
                if entry.r#type != "tree" {
                    return Ok(Tree { sha, truncated: false, path: path.into(), entries: vec![entry] });
                }
            }
            let query = object!("recursive": op.recursive.then_some(1));
            let mut tree: Tree = github.get(route![op.repo, "git/trees", sha]).query(query).fetch().await?;
            for entry in tree.entries.iter_mut().filter(|_| !path.is_empty()) {
                entry.path = format!("{path}/{}", entry.path);
            }
            Ok(Tree { path: path.into(), ..tree })
        },
    }
}

impl GetFileContent {
    async fn fetch(&self, github: &Client) -> Result<Contents> {
        let path = from_root(&self.path).to_owned();
        let route = route![self.repo, "contents"];
        let route = if path.is_empty() { route } else { route.nested(&path) };
        let found: Value = github.get(route).query(object!("ref": self.r#ref)).fetch().await?;
        let sha: String = parsed(&found["sha"])?;
        match found["type"].as_str() {
            None => return Ok(Contents::Directory { path, entries: parsed(&found)? }),
            Some("symlink") => {
                return Ok(Contents::Symlink { path, target: parsed(&found["target"])? });
            }
            Some("submodule") => return Ok(Contents::Submodule { path, sha }),
            Some(_) => {}
        }
        let size: u64 = parsed(&found["size"])?;
        let mut bytes = decoded(&found)?;
        // GitHub sends no inline content for a file over 1 MB.
        if bytes.is_empty() && size > 0 {
            bytes = blob(github, &self.repo, &sha).await?;
        }
        if bytes.contains(&0) {
            return Ok(Contents::Binary { path, sha, size });
        }
        let by_count = self
            .max_lines
            .map(|count| count.saturating_add(self.start_line.unwrap_or(1).max(1) - 1));
        let text = String::from_utf8_lossy(&bytes);
        let (lines, content) = Lines::of(&text, self.start_line, self.end_line.or(by_count))?;
        Ok(Contents::File { path, sha, size, lines, content })
    }
}

/// Drops the `/` or `./` that people put around a path.
fn from_root(path: &str) -> &str {
    if path == "." { "" } else { path.trim_start_matches("./").trim_matches('/') }
}

fn decoded(holder: &Value) -> Result<Vec<u8>> {
    let base64 = holder["content"].as_str().unwrap_or_default().replace('\n', "");
    let message = "a file's content is not base64".into();
    BASE64_STANDARD.decode(base64).map_err(|_| Error::Unavailable { message })
}

pub(super) async fn blob(github: &Client, repo: &Repo, sha: &str) -> Result<Vec<u8>> {
    decoded(&github.get(route![*repo, "git/blobs", sha.to_owned()]).fetch().await?)
}

/// Walks down from the commit or tree `root`. Unlike the contents API, this gives the mode and
/// never follows a link.
pub(super) async fn tree_entry(
    github: &Client,
    repo: &Repo,
    root: &str,
    path: &str,
) -> Result<Option<TreeEntry>> {
    let mut found: Option<TreeEntry> = None;
    for name in path.split('/') {
        let folder = match found {
            None => root.to_owned(),
            Some(entry) if entry.r#type == "tree" => entry.sha,
            Some(entry) => {
                return Err(Error::input(format!("{:?} in {path:?} is not a folder.", entry.path)));
            }
        };
        let tree: Tree = github.get(route![*repo, "git/trees", folder]).fetch().await?;
        found = tree.entries.into_iter().find(|entry| entry.path == name);
        if found.is_none() {
            break;
        }
    }
    Ok(found.map(|entry| TreeEntry { path: path.into(), ..entry }))
}
