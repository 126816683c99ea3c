//! A change as a reviewer needs it: one patch for each file, and a copy of the files to read.

use std::path::Path;

use crate::process::{fields, text};
use crate::rewrite::Draft;
use crate::{Mode, Oid, Result, Store};

/// The difference in one file, with renames found as GitHub finds them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FilePatch {
    /// Where the file is now, or was if it is deleted.
    pub path: String,
    pub renamed_from: Option<String>,
    pub before: Option<Mode>,
    pub after: Option<Mode>,
    pub is_binary: bool,
    /// From the first `@@` on. Empty if no line changed.
    pub hunks: String,
}

impl Store {
    /// The patch of each file that differs between two commits or trees, with `context` lines around changes.
    pub async fn file_patches(&self, from: &Oid, to: &Oid, context: u32) -> Result<Vec<FilePatch>> {
        let lines = format!("--unified={context}");
        let diff = self.git(&["diff-tree", "-r", "-M", "-z", "--raw", "-p", &lines]);
        let output = diff.args([from.as_str(), to.as_str()]).bytes().await?;
        // The patches quote unusual paths, so the names come from the list before them.
        let end = output.windows(2).position(|pair| pair == b"\0\0").unwrap_or(output.len());
        let mut files = listed(&output[..end]);
        let patches = String::from_utf8_lossy(output.get(end + 2..).unwrap_or_default());
        let (mut remaining, mut file, mut header, mut in_hunks) =
            (files.iter_mut(), None, "", false);
        for line in patches.split_inclusive('\n') {
            if line.starts_with("diff --git ") {
                // A file that becomes a link has two patches under one header.
                if line != header {
                    file = remaining.next();
                }
                (header, in_hunks) = (line, false);
            } else if let Some(file) = &mut file {
                in_hunks |= line.starts_with("@@ ");
                file.is_binary |= line.starts_with("Binary files ");
                file.hunks += if in_hunks { line } else { "" };
            }
        }
        Ok(files)
    }

    /// Writes the files of a commit or tree into an empty folder. A link becomes a file that holds its target.
    pub async fn export(&self, tree: &Oid, folder: &Path) -> Result<()> {
        let draft = Draft::empty(self)?;
        let git = draft.git(&["read-tree", "--reset", "-u", tree.as_str()]);
        let git = git.env("GIT_WORK_TREE", folder).in_folder(folder).config("core.bare", "false");
        git.config("core.symlinks", "false").config("checkout.workers", "0").bytes().await.map(drop)
    }

    /// The commit where two histories part, as far as the store has them.
    pub async fn common_ancestor(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        let found = self.git(&["merge-base", one.as_str(), other.as_str()]).answer().await?;
        found.map(|id| id.parse()).transpose()
    }
}

/// Each record is `:MODE MODE ID ID STATUS`, then one path, or two for a rename.
fn listed(raw: &[u8]) -> Vec<FilePatch> {
    let mut fields = fields(raw);
    let next = || {
        let header = text(fields.next()?);
        let parts: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let mut path = || fields.next().map(|path| String::from_utf8_lossy(path).into_owned());
        let renamed_from = if parts.last()?.starts_with('R') { path() } else { None };
        Some(FilePatch {
            path: path()?,
            renamed_from,
            before: Mode::parse(parts.first()?),
            after: Mode::parse(parts.get(1)?),
            is_binary: false,
            hunks: String::new(),
        })
    };
    std::iter::from_fn(next).collect()
}
