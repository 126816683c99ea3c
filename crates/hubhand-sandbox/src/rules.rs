//! What commands may touch, as the caller states it.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use crate::Network;

/// The rules of one sandbox. A relative path starts at the root, and `~/` at the home folder.
#[derive(Clone)]
pub struct Rules {
    /// The folder that commands start in and may write to.
    pub root: PathBuf,
    /// The caller's whole environment. Only secret-free toolchain variables are passed on.
    pub environment: BTreeMap<String, String>,
    /// Names of more variables to pass on as they are.
    pub variables: Vec<String>,
    /// More paths that commands may read.
    pub readable: Vec<PathBuf>,
    /// More paths that commands may read and write.
    pub writable: Vec<PathBuf>,
    /// Files and folders that commands must not read, wherever they are.
    pub hidden: Vec<PathBuf>,
    /// Paths inside the root that commands must not change.
    pub read_only: Vec<PathBuf>,
    /// The hosts that commands may reach.
    pub network: Network,
    /// Uses nothing newer than this Landlock ABI, to behave as an older kernel does.
    pub newest_landlock_abi: Option<u8>,
}

impl Rules {
    /// The default rules for working in `root`.
    pub fn new(root: impl Into<PathBuf>, environment: BTreeMap<String, String>) -> Self {
        Self {
            root: root.into(),
            environment,
            variables: Vec::new(),
            readable: Vec::new(),
            writable: Vec::new(),
            hidden: Vec::new(),
            read_only: Vec::new(),
            network: Network::default(),
            newest_landlock_abi: None,
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.environment.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The absolute path in a variable.
    pub(crate) fn path_in(&self, name: &str) -> Option<PathBuf> {
        self.variable(name).map(PathBuf::from).filter(|path| path.is_absolute())
    }

    /// The absolute paths in a variable such as `PATH`.
    pub(crate) fn paths_in(&self, name: &str) -> impl Iterator<Item = &Path> {
        self.variable(name)
            .unwrap_or_default()
            .split(':')
            .map(Path::new)
            .filter(|path| path.is_absolute())
    }

    pub(crate) fn in_home(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        Some(self.path_in("HOME")?.join(path))
    }

    pub(crate) fn program(&self, name: &str) -> Option<PathBuf> {
        self.paths_in("PATH").map(|folder| folder.join(name)).find(|path| path.is_file())
    }

    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        path.strip_prefix("~")
            .ok()
            .and_then(|rest| self.in_home(rest))
            .unwrap_or_else(|| self.root.join(path))
    }
}

/// A rule that the sandbox's level cannot hold commands to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unenforced {
    /// Commands can read this path, by its real absolute name.
    Hidden(PathBuf),
    /// Commands can change or create this path.
    ReadOnly(PathBuf),
    /// Commands cannot reach this entry of `network`.
    Network(String),
}

impl fmt::Display for Unenforced {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hidden(path) => write!(
                f,
                "commands can read `{}`; only the isolated level can hide it",
                path.display()
            ),
            Self::ReadOnly(path) => write!(
                f,
                "commands can write `{}`; only the isolated level can protect it, and only if it exists",
                path.display()
            ),
            Self::Network(entry) => write!(
                f,
                "commands cannot reach `{entry}`; at the confined level the network is closed unless `network` is `all` with nothing blocked"
            ),
        }
    }
}
