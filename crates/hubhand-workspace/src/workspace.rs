//! A checkout with its rules, and the views of it that agents get.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hubhand_agent::Tool;

use crate::journal::{Entry, Journal};
use crate::permissions::{Operation, Permissions};
use crate::place::Root;
use crate::tools::{self, Shell};

/// Says whether a path, relative to the checkout, is protected.
pub type Protected = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// What a [`Workspace`] allows. The default is every file but `.git`, and no shell.
#[derive(Clone, Default)]
pub struct Options {
    /// The user's rules.
    pub permissions: Permissions,
    /// Paths whose changes would not be published, so that an edit is refused at once.
    pub protected: Option<Protected>,
    /// Files and folders that are neither read, written nor listed. Absolute, or relative to the checkout.
    pub hidden: Vec<PathBuf>,
    /// Existing folders outside the checkout, which the file tools reach by their absolute paths.
    pub folders: Vec<PathBuf>,
    /// Read-only files, by path and content, that `read_file` and `ls` show in place of the checkout's.
    pub virtual_files: BTreeMap<String, String>,
    /// How commands run. Without it there is no `execute`.
    pub shell: Option<Shell>,
}

/// A folder that cannot be opened.
#[derive(Debug, thiserror::Error)]
#[error("cannot open the folder {}: {cause}. Check that it exists and can be read", path.display())]
pub struct OpenError {
    path: PathBuf,
    cause: io::Error,
}

/// The files and shell that an agent works with. Clones and narrower views share one journal.
#[derive(Clone)]
pub struct Workspace {
    pub(crate) shared: Arc<Shared>,
    /// Every list must allow an operation.
    rule_lists: Vec<Arc<Permissions>>,
    pub(crate) read_only: bool,
}

pub(crate) struct Shared {
    pub checkout: Arc<Root>,
    pub folders: Vec<Arc<Root>>,
    pub virtual_files: BTreeMap<String, String>,
    pub shell: Option<Shell>,
    pub journal: Journal,
    /// Files that hold the whole output of commands whose result was cut.
    pub outputs: Mutex<Vec<PathBuf>>,
    /// Held from reading a file to replacing it, since subagents edit side by side.
    pub editing: Mutex<()>,
    protected: Option<Protected>,
    /// Relative to the checkout.
    hidden: Vec<PathBuf>,
}

impl Workspace {
    /// Opens the checkout at `root`.
    pub fn open(root: &Path, options: Options) -> Result<Self, OpenError> {
        let open = |path: &Path| {
            Root::open(path).map(Arc::new).map_err(|cause| OpenError { path: path.into(), cause })
        };
        let checkout = open(root)?;
        // A hidden link hides its target too.
        let hidden = (options.hidden.iter().map(|path| checkout.path.join(path)))
            .flat_map(|path| [path.canonicalize().ok(), Some(path)])
            .filter_map(|path| Some(checkout.relative(&path?)?.to_owned()))
            .filter(|path| !path.as_os_str().is_empty())
            .collect();
        let shared = Shared {
            folders: options.folders.iter().map(|path| open(path)).collect::<Result<_, _>>()?,
            virtual_files: (options.virtual_files.into_iter())
                .map(|(path, content)| (path.trim_start_matches('/').to_owned(), content))
                .collect(),
            shell: options.shell,
            journal: Journal::default(),
            outputs: Mutex::default(),
            editing: Mutex::default(),
            protected: options.protected,
            hidden,
            checkout,
        };
        Ok(Self {
            shared: Arc::new(shared),
            rule_lists: vec![Arc::new(options.permissions)],
            read_only: false,
        })
    }

    /// A view with only `read_file`, `ls`, `glob` and `grep`, in which `read_file` numbers lines for citing.
    pub fn read_only(&self) -> Self {
        Self { read_only: true, ..self.clone() }
    }

    /// A view whose file tools also obey `permissions`, which cannot allow what this one denies.
    pub fn restricted(&self, permissions: Permissions) -> Self {
        let mut view = self.clone();
        view.rule_lists.push(Arc::new(permissions));
        view
    }

    /// The tools of this view.
    pub fn tools(&self) -> Vec<Arc<dyn Tool>> {
        tools::all(self)
    }

    /// Everything that the tools have done so far.
    pub fn journal(&self) -> Vec<Entry> {
        self.shared.journal.entries().clone()
    }

    /// Why `operation` is refused on `path`, which is relative to `root` and taken as it is written.
    pub(crate) fn refusal(
        &self,
        root: &Root,
        path: &str,
        operation: Operation,
        is_folder: bool,
    ) -> Option<String> {
        if path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
            return Some("is in git's own folder, which file tools do not touch".into());
        }
        if path.is_empty() || !self.is_checkout(root) {
            return None;
        }
        if self.shared.hidden.iter().any(|hidden| Path::new(path).starts_with(hidden)) {
            return Some("is hidden from this run".into());
        }
        if let Some(pattern) =
            self.rule_lists.iter().find_map(|rules| rules.denial(operation, path, is_folder))
        {
            let verb = if operation == Operation::Read { "read" } else { "changed" };
            return Some(format!("may not be {verb}: filesystem_permissions denies `/{pattern}`"));
        }
        if operation == Operation::Read {
            return None;
        }
        if self.shared.protected.as_ref().is_some_and(|is_protected| is_protected(path)) {
            return Some(
                "is a protected path: changes to it are never published. Describe the change in your answer instead"
                    .into(),
            );
        }
        self.shared.virtual_files.contains_key(path).then(|| "is read-only".into())
    }

    pub(crate) fn is_checkout(&self, root: &Root) -> bool {
        std::ptr::eq(root, &*self.shared.checkout)
    }
}
