//! `write_file` and `delete`, and the all-or-nothing replacement that `edit_file` shares.

use std::io::{self, Read, Write};
use std::sync::PoisonError;
use std::sync::atomic::{AtomicUsize, Ordering};

use cap_std::fs::{Dir, OpenOptions};
use hubhand_agent::ToolError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::feedback;
use crate::journal::Entry;
use crate::permissions::Operation;
use crate::place::{Links, Place, join, open_folder, open_subfolder};
use crate::workspace::Workspace;

pub(super) const WRITE: &str =
    "Create a file and its folders, or replace a whole file. For changes prefer edit_file.";
pub(super) const DELETE: &str = "Delete a file, or a folder with all in it.";

const BYTE_ORDER_MARK: &str = "\u{FEFF}";

#[derive(Deserialize, JsonSchema)]
pub(super) struct WriteInput {
    #[serde(alias = "path")]
    file_path: String,
    content: String,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct DeleteInput {
    #[serde(alias = "path")]
    file_path: String,
}

pub(super) fn write(workspace: &Workspace, input: WriteInput) -> Result<String, ToolError> {
    let _editing = workspace.shared.editing.lock().unwrap_or_else(PoisonError::into_inner);
    let place = workspace.locate(&input.file_path, Operation::Write, Links::All)?;
    if input.file_path.ends_with('/') {
        return feedback("Name a file. Its folders are made with it.");
    }
    let mut old_start = Vec::new();
    let verb = match place.open().and_then(|file| file.take(1 << 16).read_to_end(&mut old_start)) {
        Ok(_) => "Replaced",
        Err(error) if error.kind() == io::ErrorKind::NotFound => "Created",
        Err(error) => return Err(workspace.failure(&place, &error)),
    };
    replace(workspace, &place, in_style_of(&old_start, input.content).as_bytes())?;
    Ok(format!("{verb} {}.", place.shown()))
}

/// `read_file` shows neither carriage returns nor a byte-order mark, so a rewritten file keeps its own.
fn in_style_of(old: &[u8], mut content: String) -> String {
    let crlf_lines = memchr::memmem::find_iter(old, b"\r\n").count();
    if 2 * crlf_lines > memchr::memchr_iter(b'\n', old).count() && !content.contains('\r') {
        content = content.replace('\n', "\r\n");
    }
    if old.starts_with(BYTE_ORDER_MARK.as_bytes()) && !content.starts_with(BYTE_ORDER_MARK) {
        content.insert_str(0, BYTE_ORDER_MARK);
    }
    content
}

/// Gives the file at `place` this content in one step, keeping its mode.
pub(super) fn replace(
    workspace: &Workspace,
    place: &Place,
    content: &[u8],
) -> Result<(), ToolError> {
    let (folder, name) = place.split();
    (create_folder(&place.root.dir, folder).and_then(|dir| replace_in(&dir, name, content)))
        .map_err(|error| workspace.failure(place, &error))?;
    workspace.shared.journal.add(Entry::Wrote { path: place.shown() });
    Ok(())
}

fn create_folder(root: &Dir, path: &str) -> io::Result<Dir> {
    path.split_terminator('/').try_fold(root.try_clone()?, |dir, name| match dir.create_dir(name) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => open_subfolder(&dir, name.as_ref()),
    })
}

fn replace_in(dir: &Dir, name: &str, content: &[u8]) -> io::Result<()> {
    static DRAFTS: AtomicUsize = AtomicUsize::new(0);
    let draft =
        format!(".hubhand-{}-{}.tmp", std::process::id(), DRAFTS.fetch_add(1, Ordering::Relaxed));
    let mut file = dir.open_with(&draft, OpenOptions::new().write(true).create_new(true))?;
    let mut fill_and_move = || {
        if let Ok(old) = dir.symlink_metadata(name) {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        dir.rename(&draft, dir, name)
    };
    fill_and_move().inspect_err(|_| drop(dir.remove_file(&draft)))
}

pub(super) fn delete(workspace: &Workspace, input: DeleteInput) -> Result<String, ToolError> {
    let _editing = workspace.shared.editing.lock().unwrap_or_else(PoisonError::into_inner);
    let place = workspace.locate(&input.file_path, Operation::Write, Links::AllButLast)?;
    let failure = |error| workspace.failure(&place, &error);
    if place.path.is_empty() {
        return Err(ToolError::Denied(
            "The top folder cannot be deleted. Name something in it.".into(),
        ));
    }
    if place.is_folder
        && let Some(reason) = refusal_inside(workspace, &place).map_err(failure)?
    {
        return Err(ToolError::Denied(format!("Nothing was deleted: {reason}.")));
    }
    let (folder, name) = place.split();
    let dir = open_folder(&place.root.dir, folder).map_err(failure)?;
    if place.is_folder { dir.remove_dir_all(name) } else { dir.remove_file(name) }
        .map_err(failure)?;
    workspace.shared.journal.add(Entry::Deleted { path: place.shown() });
    Ok(format!("Deleted {}.", place.shown()))
}

/// Why something in the folder at `place` must stay, ignored files included.
fn refusal_inside(workspace: &Workspace, place: &Place) -> io::Result<Option<String>> {
    let mut folders = vec![place.path.clone()];
    while let Some(folder) = folders.pop() {
        let dir = open_folder(&place.root.dir, &folder)?;
        for entry in dir.entries()? {
            let name = entry?.file_name();
            let (path, is_folder) =
                (join(&folder, &name.to_string_lossy()), dir.symlink_metadata(&name)?.is_dir());
            if let Some(reason) = workspace.refusal(&place.root, &path, Operation::Write, is_folder)
            {
                return Ok(Some(format!("`{}` {reason}", place.show(&path))));
            }
            folders.extend(is_folder.then_some(path));
        }
    }
    Ok(None)
}
