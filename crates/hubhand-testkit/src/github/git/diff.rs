//! The difference between two commits, in the pieces that GitHub shows.

use std::ops::Range;

use super::Git;

/// The id of the tree with nothing in it.
pub const EMPTY_TREE: &str = "4b825dc642cb6eb9a060e54bf8d69288fbee4904";

pub struct FileDiff {
    pub path: String,
    pub previous_path: Option<String>,
    pub status: &'static str,
    pub blob: String,
    /// The hunks. A binary file or a pure rename has none.
    pub patch: Option<String>,
}

/// The lines that one hunk covers on each side.
pub struct Hunk {
    pub old: Range<u64>,
    pub new: Range<u64>,
}

impl FileDiff {
    /// How many lines of the patch begin with `sign`.
    pub fn count(&self, sign: char) -> usize {
        self.patch
            .iter()
            .flat_map(|patch| patch.lines())
            .filter(|line| line.starts_with(sign))
            .count()
    }

    /// Each line of the patch, with its number on the old and on the new side.
    pub fn numbered(&self) -> Vec<(&str, Option<u64>, Option<u64>)> {
        let (mut old, mut new) = (0..0, 0..0);
        let mut rows = Vec::new();
        for line in self.patch.iter().flat_map(|patch| patch.lines()) {
            if let Some(hunk) = Hunk::parse(line) {
                (old, new) = (hunk.old, hunk.new);
            }
            let left = if line.starts_with([' ', '-']) { old.next() } else { None };
            let right = if line.starts_with([' ', '+']) { new.next() } else { None };
            rows.push((line, left, right));
        }
        rows
    }
}

impl Hunk {
    fn parse(line: &str) -> Option<Self> {
        let range = |text: &str| {
            let (start, count) = text.split_once(',').unwrap_or((text, "1"));
            let (start, count): (u64, u64) = (start.parse().ok()?, count.parse().ok()?);
            // An empty side names the line before it.
            let start = start + u64::from(count == 0);
            Some(start..start + count)
        };
        let (old, rest) = line.strip_prefix("@@ -")?.split_once(" +")?;
        Some(Self { old: range(old)?, new: range(rest.split_once(' ')?.0)? })
    }
}

impl Git {
    pub fn diff_text(&self, from: &str, to: &str) -> Vec<u8> {
        self.run(&["diff", "-M", from, to, "--"], &[], &[]).unwrap_or_default()
    }

    pub fn diff(&self, from: &str, to: &str) -> Vec<FileDiff> {
        let raw = self
            .text(&["diff", "-M", "--raw", "-z", "--no-abbrev", from, to, "--"])
            .unwrap_or_default();
        let text = String::from_utf8_lossy(&self.diff_text(from, to)).into_owned();
        let mut patches = text.trim_end_matches('\n').split("\ndiff --git ");
        let mut fields = raw.split('\0');
        let mut next_file = || {
            let [_, _, old_blob, new_blob, letter] =
                fields.next()?.split(' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let status = match &letter[..1] {
                "A" => "added",
                "D" => "removed",
                "R" => "renamed",
                "T" => "changed",
                _ => "modified",
            };
            let previous_path =
                if status == "renamed" { fields.next().map(String::from) } else { None };
            // Git shows a change of type as a removal and an addition.
            let patch = patches.nth(usize::from(status == "changed"))?;
            Some(FileDiff {
                path: fields.next()?.into(),
                previous_path,
                status,
                blob: if status == "removed" { old_blob } else { new_blob }.into(),
                patch: patch.find("\n@@ ").map(|at| patch[at + 1..].into()),
            })
        };
        std::iter::from_fn(&mut next_file).collect()
    }

    /// Where a line of `path` at `from` is at `to`, unless it was changed.
    pub fn follow_line(&self, from: &str, to: &str, path: &str, line: u64) -> Option<u64> {
        let mut moved = line;
        for hunk in self
            .lines(&["diff", "-U0", from, to, "--", path])
            .iter()
            .filter_map(|text| Hunk::parse(text))
        {
            if hunk.old.contains(&line) {
                return None;
            }
            if hunk.old.end <= line {
                moved = line - hunk.old.end + hunk.new.end;
            }
        }
        Some(moved)
    }
}
