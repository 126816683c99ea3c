//! A bare repository on disk, driven through the `git` program.

pub mod diff;
pub mod http;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use jiff::Timestamp;

/// The name of a missing object in git's protocol.
pub const ZERO: &str = "0000000000000000000000000000000000000000";

const CONFIG: &str = "[core]\nbare = true\nquotePath = false\nfsync = none\n[gc]\nauto = 0\n\
    [receive]\nautogc = false\n[http]\nreceivepack = true\n\
    [uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n";

#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
}

/// Who made a commit, and when.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The name in the commit.
    pub name: String,
    /// The address in the commit.
    pub email: String,
    /// The time in the commit.
    pub date: Timestamp,
}

/// A commit as git stores it.
#[derive(Clone, Debug)]
pub struct Commit {
    /// Its id.
    pub sha: String,
    /// The id of its tree.
    pub tree: String,
    /// The ids of its parents.
    pub parents: Vec<String>,
    /// Who wrote it.
    pub author: Signature,
    /// Who committed it.
    pub committer: Signature,
    /// Its message, without the last line end.
    pub message: String,
}

pub struct Entry {
    pub mode: String,
    pub kind: String,
    pub sha: String,
    pub size: Option<u64>,
    pub path: String,
}

/// What a path becomes in a new tree.
pub enum Content<'a> {
    Bytes { mode: &'a str, bytes: Vec<u8> },
    Object { mode: &'a str, sha: &'a str },
    Removed,
}

impl Content<'_> {
    pub fn file(bytes: Vec<u8>) -> Self {
        Self::Bytes { mode: "100644", bytes }
    }
}

impl Git {
    /// Makes a repository. A fork shares its parent's objects, as on GitHub.
    pub fn create(dir: PathBuf, parent: Option<&Git>) -> std::io::Result<Self> {
        std::fs::create_dir_all(dir.join("refs"))?;
        std::fs::write(dir.join("config"), CONFIG)?;
        std::fs::write(dir.join("HEAD"), "ref: refs/heads/main\n")?;
        match parent {
            Some(parent) => {
                std::os::unix::fs::symlink(parent.dir.join("objects"), dir.join("objects"))?
            }
            None => std::fs::create_dir_all(dir.join("objects/pack"))?,
        }
        Ok(Self { dir })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Runs git with no configuration but the repository's own. The error is git's complaint.
    pub fn run(
        &self,
        args: &[&str],
        env: &[(&str, &str)],
        input: &[u8],
    ) -> Result<Vec<u8>, String> {
        let mut child = Command::new("git")
            .args(args)
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap_or_default())
            .envs([
                ("GIT_CONFIG_GLOBAL", "/dev/null"),
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("GIT_LITERAL_PATHSPECS", "1"),
            ])
            .env("GIT_DIR", &self.dir)
            .envs(env.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(|error| format!("git cannot be started: {error}"))?;
        let mut stdin = child.stdin.take().expect("stdin is piped");
        let output = std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().map_err(|error| error.to_string())
        })?;
        if output.status.success() {
            Ok(output.stdout)
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    }

    /// Git's output without its last line end, if it succeeds.
    pub fn text(&self, args: &[&str]) -> Option<String> {
        self.run(args, &[], &[]).ok().map(|output| line(&output))
    }

    pub fn lines(&self, args: &[&str]) -> Vec<String> {
        self.text(args).unwrap_or_default().lines().map(String::from).collect()
    }

    /// The object that a full ref names.
    pub fn tip(&self, full_ref: &str) -> Option<String> {
        self.text(&["show-ref", "--verify", "--hash", "--", full_ref])
    }

    pub fn branch(&self, name: &str) -> Option<String> {
        self.tip(&format!("refs/heads/{name}"))
    }

    /// The object of this kind that a branch, tag or id leads to.
    pub fn resolve(&self, revision: &str, kind: &str) -> Option<String> {
        self.text(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{revision}^{{{kind}}}"),
        ])
    }

    /// The names and tips of the refs under `prefix`, which is cut off.
    pub fn refs(&self, prefix: &str) -> Vec<(String, String)> {
        let lines = self.lines(&["for-each-ref", "--format=%(refname) %(objectname)"]);
        let pairs = lines.iter().filter_map(|line| line.strip_prefix(prefix)?.split_once(' '));
        pairs.map(|(name, sha)| (name.into(), sha.into())).collect()
    }

    pub fn set_ref(&self, full_ref: &str, sha: Option<&str>) -> Result<(), String> {
        self.run(&["update-ref", "--", full_ref, sha.unwrap_or(ZERO)], &[], &[]).map(drop)
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Option<String> {
        self.text(&["merge-base", one, other])
    }

    pub fn is_ancestor(&self, ancestor: &str, of: &str) -> bool {
        self.text(&["merge-base", "--is-ancestor", ancestor, of]).is_some()
    }

    /// The tree of the merge of two commits, unless they conflict.
    pub fn merged_tree(&self, ours: &str, theirs: &str) -> Option<String> {
        self.text(&["merge-tree", "--write-tree", ours, theirs])
    }

    pub fn blob(&self, name: &str) -> Option<Vec<u8>> {
        self.run(&["cat-file", "blob", name], &[], &[]).ok()
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<String, String> {
        self.run(&["hash-object", "-w", "--stdin"], &[], bytes).map(|output| line(&output))
    }

    /// The entries that `git ls-tree` gives for these arguments.
    pub fn entries(&self, args: &[&str]) -> Vec<Entry> {
        let listing = self.text(&[&["ls-tree", "-z", "--long"], args].concat()).unwrap_or_default();
        let parse = |record: &str| {
            let (facts, path) = record.split_once('\t')?;
            let [mode, kind, sha, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                return None;
            };
            Some(Entry {
                mode: mode.into(),
                kind: kind.into(),
                sha: sha.into(),
                size: size.parse().ok(),
                path: path.into(),
            })
        };
        listing.split('\0').filter_map(parse).collect()
    }

    pub fn entry(&self, commit: &str, path: &str) -> Option<Entry> {
        self.entries(&[commit, "--", path]).pop()
    }

    /// The commits that `git log` gives for these arguments.
    pub fn log(&self, args: &[&str]) -> Vec<Commit> {
        let format = "--format=%H%n%T%n%P%n%an%n%ae%n%aI%n%cn%n%ce%n%cI%n%B";
        let listing = self.text(&[&["log", "-z", format], args].concat()).unwrap_or_default();
        let parse = |record: &str| {
            let fields: Vec<_> = record.splitn(10, '\n').collect();
            let message = fields.get(9)?.trim_end().into();
            let signature = |at: usize| {
                Some(Signature {
                    name: fields[at].into(),
                    email: fields[at + 1].into(),
                    date: fields[at + 2].parse().ok()?,
                })
            };
            let parents = fields[2].split_whitespace().map(String::from).collect();
            Some(Commit {
                sha: fields[0].into(),
                tree: fields[1].into(),
                parents,
                author: signature(3)?,
                committer: signature(6)?,
                message,
            })
        };
        listing.split('\0').filter_map(parse).collect()
    }

    pub fn commit(&self, revision: &str) -> Option<Commit> {
        self.log(&["-1", "--end-of-options", revision, "--"]).pop()
    }

    /// Writes the tree that `changes` make of `base`, a tree or a commit, in one run of git.
    pub fn write_tree(
        &self,
        base: Option<&str>,
        changes: &[(&str, Content)],
    ) -> Result<String, String> {
        let mut script =
            b"commit refs/scratch\nmark :1\ncommitter - <-> 0 +0000\ndata 0\n".to_vec();
        if let Some(base) = base {
            let tree = self.resolve(base, "tree").ok_or("base_tree is not a valid tree oid")?;
            script.extend(format!("M 040000 {tree} \"\"\n").bytes());
        }
        for (path, content) in changes {
            let path = path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
            match content {
                Content::Bytes { mode, bytes } => {
                    script.extend(
                        format!("M {mode} inline \"{path}\"\ndata {}\n", bytes.len()).bytes(),
                    );
                    script.extend(bytes);
                    script.push(b'\n');
                }
                Content::Object { mode, sha } => {
                    script.extend(format!("M {mode} {sha} \"{path}\"\n").bytes())
                }
                Content::Removed => script.extend(format!("D \"{path}\"\n").bytes()),
            }
        }
        script.extend(format!("\nls :1 \"\"\nreset refs/scratch\nfrom {ZERO}\n").bytes());
        let listing = line(&self.run(&["fast-import", "--quiet"], &[], &script)?);
        listing.split_whitespace().nth(2).map(String::from).ok_or(listing)
    }

    pub fn write_commit(
        &self,
        tree: &str,
        parents: &[&str],
        message: &str,
        author: &Signature,
        committer: &Signature,
    ) -> Result<String, String> {
        let mut object = format!("tree {tree}\n");
        object.extend(parents.iter().map(|parent| format!("parent {parent}\n")));
        for (role, who) in [("author", author), ("committer", committer)] {
            object +=
                &format!("{role} {} <{}> {} +0000\n", who.name, who.email, who.date.as_second());
        }
        object += &format!("\n{message}");
        let stored =
            self.run(&["hash-object", "-w", "-t", "commit", "--stdin"], &[], object.as_bytes());
        stored.map(|output| line(&output))
    }
}

fn line(output: &[u8]) -> String {
    String::from_utf8_lossy(output.strip_suffix(b"\n").unwrap_or(output)).into()
}
