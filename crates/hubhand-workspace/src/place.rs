//! From a path as the model wrote it to a checked place on disk.
//!
//! Links are resolved here, so that rules see where a path really leads. Everything afterwards opens
//! one name at a time and follows no link, so a running command cannot swap one in behind the check.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, PoisonError};

use cap_std::fs::Dir;
use hubhand_agent::ToolError;
use hubhand_text::{near_miss, shorten};
use rustix::fs::{Mode, OFlags};

use crate::permissions::Operation;
use crate::workspace::Workspace;

const MOST_LINKS: usize = 40;

/// A folder that file tools cannot leave.
pub(crate) struct Root {
    pub dir: Dir,
    pub path: PathBuf,
    /// The path as it was given, which may pass through links.
    alias: PathBuf,
}

impl Root {
    pub fn open(path: &Path) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
        Ok(Self { dir, path: path.canonicalize()?, alias: std::path::absolute(path)? })
    }

    pub fn relative<'p>(&self, absolute: &'p Path) -> Option<&'p Path> {
        absolute.strip_prefix(&self.path).or_else(|_| absolute.strip_prefix(&self.alias)).ok()
    }

    /// `path` without links, `.` or `..`, or `None` if it leaves this folder. It need not exist.
    fn resolve(&self, path: &Path, links: Links) -> io::Result<Option<PathBuf>> {
        let (mut resolved, mut rest, mut followed) = (PathBuf::new(), path.to_owned(), 0);
        loop {
            let mut components = rest.components();
            let Some(next) = components.next() else { return Ok(Some(resolved)) };
            let mut after = components.as_path().to_owned();
            match next {
                Component::CurDir => {}
                Component::ParentDir if resolved.pop() => {}
                Component::Normal(name) => {
                    resolved.push(name);
                    let follows = links == Links::All
                        || (links == Links::AllButLast && after != Path::new(""));
                    if follows && let Ok(target) = self.dir.read_link_contents(&resolved) {
                        followed += 1;
                        if followed > MOST_LINKS {
                            return Err(rustix::io::Errno::LOOP.into());
                        }
                        resolved.pop();
                        after = match self.relative(&target) {
                            Some(inside) => {
                                resolved.clear();
                                inside.join(after)
                            }
                            None => target.join(after),
                        };
                    }
                }
                _ => return Ok(None),
            }
            rest = after;
        }
    }
}

/// Which links in a path are followed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Links {
    All,
    AllButLast,
    None,
}

/// A path that the rules allow.
pub(crate) struct Place {
    pub root: Arc<Root>,
    /// Relative to the root, and empty for the root itself.
    pub path: String,
    /// What precedes a path under this root when it is shown.
    prefix: String,
    pub is_folder: bool,
}

impl Workspace {
    pub(crate) fn locate(
        &self,
        written: &str,
        operation: Operation,
        links: Links,
    ) -> Result<Place, ToolError> {
        let quoted = shorten(written, 300);
        let outside = || {
            ToolError::Denied(format!(
                "`{quoted}` is outside the checkout. Give a path relative to the checkout."
            ))
        };
        let (root, relative) = self.root_of(written, operation).ok_or_else(outside)?;
        let resolve = |links| match root.resolve(relative, links) {
            Ok(path) => Ok(path.ok_or_else(outside)?.to_string_lossy().into_owned()),
            Err(error) => Err(ToolError::Feedback(format!("`{quoted}`: {error}"))),
        };
        let literal = resolve(Links::None)?;
        let is_virtual =
            self.is_checkout(&root) && self.shared.virtual_files.contains_key(&literal);
        let path = if is_virtual { literal.clone() } else { resolve(links)? };
        let is_folder =
            path.is_empty() || root.dir.symlink_metadata(&path).is_ok_and(|found| found.is_dir());
        if let Some(reason) = self.refusal(&root, &literal, operation, is_folder) {
            return Err(ToolError::Denied(format!("`{quoted}` {reason}.")));
        }
        if let Some(reason) = self.refusal(&root, &path, operation, is_folder) {
            return Err(ToolError::Denied(format!(
                "`{quoted}` leads to `{path}`, which {reason}."
            )));
        }
        let prefix = if self.is_checkout(&root) {
            String::new()
        } else {
            format!("{}/", root.path.display())
        };
        Ok(Place { root, path, prefix, is_folder })
    }

    fn root_of<'p>(&self, written: &'p str, operation: Operation) -> Option<(Arc<Root>, &'p Path)> {
        let (shared, path) = (&self.shared, Path::new(written));
        let Ok(from_top) = path.strip_prefix("/") else {
            return (!path.starts_with("~")).then(|| (shared.checkout.clone(), path));
        };
        let mut roots = std::iter::once(&shared.checkout).chain(&shared.folders);
        if let Some(found) = roots.find_map(|root| Some((root.clone(), root.relative(path)?))) {
            return Some(found);
        }
        if operation == Operation::Read
            && shared
                .outputs
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .iter()
                .any(|output| output == path)
        {
            return Some((
                Arc::new(Root::open(path.parent()?).ok()?),
                Path::new(path.file_name()?),
            ));
        }
        // `/src/x` means the checkout's `src/x`, but `/tmp/x` must not quietly become a file to commit.
        let is_in_checkout = from_top.iter().next().is_none_or(|first| {
            shared.checkout.dir.symlink_metadata(first).is_ok()
                || !Path::new("/").join(first).exists()
        });
        is_in_checkout.then(|| (shared.checkout.clone(), from_top))
    }

    /// Words a failure at `place` for the model, with a likely name if there is no such file.
    pub(crate) fn failure(&self, place: &Place, error: &io::Error) -> ToolError {
        let shown = place.shown();
        if error.kind() != io::ErrorKind::NotFound {
            return ToolError::Feedback(format!("`{shown}`: {error}"));
        }
        let (folder, name) = place.split();
        let siblings = open_folder(&place.root.dir, folder)
            .and_then(|dir| dir.entries())
            .into_iter()
            .flatten();
        let readable = (siblings.flatten().take(2000))
            .map(|entry| entry.file_name().to_string_lossy().into_owned())
            .filter(|other| {
                self.refusal(&place.root, &join(folder, other), Operation::Read, false).is_none()
            });
        ToolError::Feedback(match near_miss(name, readable) {
            Some(other) => format!(
                "`{shown}` does not exist. Did you mean `{}`?",
                place.show(&join(folder, &other))
            ),
            None => format!("`{shown}` does not exist. Find it with glob."),
        })
    }
}

impl Place {
    pub fn shown(&self) -> String {
        if self.prefix.is_empty() && self.path.is_empty() {
            ".".to_owned()
        } else {
            self.show(&self.path)
        }
    }

    /// How to write `path`, which is under the same root, for the model.
    pub fn show(&self, path: &str) -> String {
        format!("{}{path}", self.prefix)
    }

    /// The folder and the last name.
    pub fn split(&self) -> (&str, &str) {
        self.path.rsplit_once('/').unwrap_or(("", &self.path))
    }

    pub fn open(&self) -> io::Result<File> {
        if self.is_folder {
            return Err(io::Error::other("this is a folder; list it with ls"));
        }
        let (folder, name) = self.split();
        open_file(&open_folder(&self.root.dir, folder)?, name.as_ref())
    }
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { [folder, "/", name].concat() }
}

/// Opens the folder at `path` under `root`, through no link.
pub(crate) fn open_folder(root: &Dir, path: &str) -> io::Result<Dir> {
    path.split_terminator('/')
        .try_fold(root.try_clone()?, |dir, name| open_subfolder(&dir, name.as_ref()))
}

pub(crate) fn open_subfolder(dir: &Dir, name: &OsStr) -> io::Result<Dir> {
    open_name(dir, name, OFlags::DIRECTORY).map(Dir::from_std_file)
}

/// Opens a regular file. Without `NONBLOCK`, opening a named pipe would wait for a writer.
pub(crate) fn open_file(dir: &Dir, name: &OsStr) -> io::Result<File> {
    let file = open_name(dir, name, OFlags::NONBLOCK | OFlags::NOCTTY)?;
    if file.metadata()?.is_file() {
        Ok(file)
    } else {
        Err(io::Error::other("this is not a regular file"))
    }
}

fn open_name(dir: &Dir, name: &OsStr, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(dir, name, flags, Mode::empty())?.into())
}
