//! Facts about the user's own checkout, read before any command has run in it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::process::{Git, fields, text};
use crate::{Oid, Result};

/// A working tree and its git folder.
#[derive(Debug, Clone)]
pub struct Checkout {
    /// The top folder of the working tree.
    pub root: PathBuf,
    /// The commit that is checked out. A new repository has none.
    pub head: Option<Oid>,
    /// The branch that is checked out, if any.
    pub branch: Option<String>,
    /// Holds the index. It differs from `common_dir` in a linked worktree.
    pub git_dir: PathBuf,
    /// Holds the objects, hooks and configuration.
    pub common_dir: PathBuf,
    pub(crate) object_format: String,
}

impl Checkout {
    /// The checkout that `folder` is in, if any.
    pub async fn find(folder: &Path) -> Result<Option<Self>> {
        let questions = [
            "--show-toplevel",
            "--git-dir",
            "--git-common-dir",
            "--show-object-format",
            "HEAD",
            "--symbolic-full-name",
            "HEAD",
        ];
        // Without a commit this fails, but only after it has answered the first four.
        let output =
            git(folder, &["rev-parse", "--path-format=absolute"]).args(questions).output().await?;
        let lines: Vec<&[u8]> = output.stdout.split(|byte| *byte == b'\n').collect();
        let [root, git_dir, common_dir, format, rest @ ..] = lines.as_slice() else {
            return Ok(None);
        };
        let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
        Ok(Some(Self {
            root: path(root),
            head: rest.first().and_then(|id| text(id).parse().ok()),
            branch: rest
                .get(1)
                .and_then(|name| text(name).strip_prefix("refs/heads/").map(str::to_owned)),
            git_dir: path(git_dir),
            common_dir: path(common_dir),
            object_format: text(format),
        }))
    }

    /// The URL of the `origin` remote.
    pub async fn origin_url(&self) -> Result<Option<String>> {
        git(&self.root, &["config", "--get", "remote.origin.url"]).answer().await
    }

    /// The commit that a user's name for one, such as `main` or `HEAD~2`, stands for.
    pub async fn resolve(&self, name: &str) -> Result<Option<Oid>> {
        let parse = git(
            &self.root,
            &[
                "rev-parse",
                "--verify",
                "--quiet",
                "--end-of-options",
                &format!("{name}^{{commit}}"),
            ],
        );
        parse.answer().await?.map(|id| id.parse()).transpose()
    }

    /// The paths in the working tree, beside `.git`, that can make git run a program and that no diff shows:
    /// submodules' git folders, and ignored hooks and included configuration.
    pub async fn unseen_controls(&self) -> Result<Vec<PathBuf>> {
        let keys = r"^(include(if\..*)?\.path|core\.hookspath)$";
        let (index, settings) = tokio::try_join!(
            git(&self.root, &["ls-files", "--stage", "-z"]).bytes(),
            git(&self.root, &["config", "-z", "--get-regexp", keys]).answer(),
        )?;
        let submodule = |entry: &[u8]| {
            let path = entry.strip_prefix(b"160000 ")?.splitn(2, |byte| *byte == b'\t').nth(1)?;
            Some(self.root.join(OsStr::from_bytes(path)).join(".git"))
        };
        let mut paths: Vec<PathBuf> = fields(&index).filter_map(submodule).collect();
        let settings = settings.unwrap_or_default();
        for (key, value) in settings.split('\0').filter_map(|setting| setting.split_once('\n')) {
            let (path, sample) = match key {
                "core.hookspath" => (self.root.join(value), format!("{value}/pre-commit")),
                _ => match value.strip_prefix("../") {
                    Some(inside) => (self.root.join(inside), inside.to_owned()),
                    None => (self.common_dir.join(value), value.to_owned()),
                },
            };
            let ignored =
                git(&self.root, &["check-ignore", "--", &sample]).env("GIT_LITERAL_PATHSPECS", "0");
            if path.starts_with(&self.common_dir) || ignored.answer().await?.is_some() {
                paths.push(path);
            }
        }
        paths.retain(|path| path.starts_with(&self.root));
        Ok(paths)
    }

    /// Tags and remote branches, in the format of a `packed-refs` file.
    pub(crate) async fn shared_refs(&self) -> Result<Vec<u8>> {
        git(
            &self.root,
            &["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", "refs/remotes"],
        )
        .bytes()
        .await
    }

    /// Whether it was cloned with a filter, and so lacks some of its own objects.
    pub fn is_partial(&self) -> bool {
        let packs =
            std::fs::read_dir(self.common_dir.join("objects/pack")).into_iter().flatten().flatten();
        packs
            .into_iter()
            .any(|pack| pack.path().extension().is_some_and(|extension| extension == "promisor"))
    }
}

fn git(folder: &Path, arguments: &[&str]) -> Git {
    // In a container job the checkout belongs to another user.
    Git::new(folder, arguments).config("safe.directory", "*").config("core.fsmonitor", "false")
}
