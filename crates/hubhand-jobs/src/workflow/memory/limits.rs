//! What a memory may hold. The agent's job and the applying job ask the same questions.

use std::collections::{BTreeMap, HashSet};

use hubhand_gate::PathSet;
use hubhand_text::{Leak, Secrets, code_span};
use hubhand_workflow::RepoMemory;

use super::Texts;

/// A path that stays in its folder, and that neither git nor Actions gives a meaning to.
pub(super) fn is_plain(path: &str) -> bool {
    let is_special = |part: &str| {
        matches!(
            part.to_lowercase().as_str(),
            "" | "." | ".." | ".git" | ".github" | ".gitattributes" | ".gitmodules"
        )
    };
    !path.split('/').any(is_special) && !path.contains(char::is_control)
}

pub(super) fn has_ending(extensions: &[String], path: &str) -> bool {
    extensions.is_empty()
        || extensions.iter().any(|ending| path.to_lowercase().ends_with(&ending.to_lowercase()))
}

pub(super) fn file_objection(
    memory: &RepoMemory,
    path: &str,
    text: Option<&str>,
    secrets: &Secrets,
) -> Option<String> {
    // Older files write their patterns from the branch's name on.
    let globs = memory
        .globs
        .iter()
        .flat_map(|globs| globs.split_whitespace())
        .map(|glob| glob.trim_start_matches(&format!("{}/", memory.branch)).to_owned());
    let text = text.unwrap_or_default();
    let problem = if !is_plain(path) {
        "is not a name that memory may have".to_owned()
    } else if !has_ending(&memory.extensions, path) {
        format!("does not end in {}", memory.extensions.join(" or "))
    } else if !memory.globs.is_empty()
        && !PathSet::new(globs).is_ok_and(|globs| globs.matches(path))
    {
        format!("does not match `file-glob` ({})", memory.globs.join(" "))
    } else if text.len() as u64 > memory.max_file_bytes {
        format!("has {} bytes, and `max-file-size` is {}", text.len(), memory.max_file_bytes)
    } else if [path, text].iter().any(|part| secrets.scan(part.as_bytes()) == Some(Leak::Known)) {
        "holds one of this run's secrets".to_owned()
    } else {
        return None;
    };
    Some(format!("{} {problem}", code_span(path)))
}

pub(super) fn total_objection(
    memory: &RepoMemory,
    before: &Texts,
    files: &BTreeMap<String, Option<String>>,
) -> Option<String> {
    let written = || files.iter().filter_map(|(path, text)| Some((path, text.as_ref()?)));
    let count = before.keys().filter(|path| !files.contains_key(*path)).count() + written().count();
    if count as u64 > memory.max_files && count > before.len() {
        return Some(format!(
            "the memory has {count} files, and `max-file-count` is {}",
            memory.max_files
        ));
    }
    let added_to = |(path, text): (&String, &String)| {
        let old: HashSet<&str> = before.get(path).into_iter().flat_map(|old| old.lines()).collect();
        text.lines().filter(|line| !old.contains(line)).map(str::len).sum::<usize>()
    };
    let added: usize = written().map(added_to).sum();
    (added as u64 > memory.max_patch_bytes).then(|| {
        format!(
            "the run adds {added} bytes to the memory, and `max-patch-size` is {}",
            memory.max_patch_bytes
        )
    })
}
