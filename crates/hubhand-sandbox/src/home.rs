//! The private folder of a sandbox: a home and a temp folder for commands, and their output.
//!
//! The home leads to the real toolchains and caches and has copies of their settings, so tools
//! find what they need, can write what they like, and never meet a credential.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use tempfile::TempDir;

use crate::layout::Access;
use crate::redact::{holds_secrets, without_secrets};
use crate::variables::Variables;
use crate::{Rules, java, toolchains};

/// In a file and not in variables, so that a project's own tests can set theirs.
const GIT_CONFIG: &str =
    "[user]\nname = hubhand\nemail = hubhand@localhost\n[safe]\ndirectory = *\n[gc]\nauto = 0\n";

const OURS: &str = "run";

pub(crate) struct PrivateFolder {
    folder: TempDir,
    /// Held open, in case the rules make the folders above it writable and a command swaps it for a link.
    ours: File,
}

impl PrivateFolder {
    pub fn create(rules: &Rules) -> io::Result<Self> {
        let parent = rules.path_in("TMPDIR").unwrap_or_else(|| "/tmp".into()).canonicalize()?;
        let folder = tempfile::Builder::new()
            .prefix("hubhand-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;
        fs::create_dir(folder.path().join(OURS))?;
        let private = Self { ours: File::open(folder.path().join(OURS))?, folder };
        fs::create_dir(private.home())?;
        fs::create_dir(private.temp())?;
        fs::write(private.git_config(), GIT_CONFIG)?;
        Ok(private)
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn parts(&self) -> [(PathBuf, Access); 4] {
        [
            (self.path().to_owned(), Access::Hidden),
            (self.home(), Access::Write),
            (self.temp(), Access::Write),
            (self.ours(), Access::Read),
        ]
    }

    pub fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    pub fn temp(&self) -> PathBuf {
        self.folder.path().join("tmp")
    }

    /// Commands can only read here, so it is the one place where we write once they have run.
    pub fn ours(&self) -> PathBuf {
        self.folder.path().join(OURS)
    }

    /// A new file in [`ours`](Self::ours), in place of any that had the name.
    pub fn create_file(&self, name: &str) -> io::Result<File> {
        rustix::fs::unlinkat(&self.ours, name, AtFlags::empty()).ok();
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(&self.ours, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// A place that commands cannot see.
    pub fn unseen(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn git_config(&self) -> PathBuf {
        self.home().join(".gitconfig")
    }

    /// Also removes what Go and others have made read-only.
    pub fn remove(&self) {
        if fs::remove_dir_all(self.folder.path()).is_err() {
            make_writable(self.folder.path());
            fs::remove_dir_all(self.folder.path()).ok();
        }
    }

    /// Fills the home and points `variables` at it. Returns the real paths that it leads to.
    pub fn furnish(
        &self,
        rules: &Rules,
        variables: &mut Variables,
    ) -> io::Result<Vec<(PathBuf, Access)>> {
        let mut home = Home { path: self.home(), rules, variables, needed: Vec::new() };
        home.link_toolchains()?;
        home.share_caches()?;
        home.copy_settings()?;
        home.share_cargo_home()?;
        home.share_pnpm_store()?;
        if java::is_installed(rules) {
            symlink(self.ours().join(java::MAVEN_SETTINGS), home.place(".m2/settings.xml")?)?;
            if let Some(global) = java::global_settings_with_secrets(rules) {
                let ours = self.ours().join(java::MAVEN_SETTINGS);
                home.variables.insert(
                    "MAVEN_ARGS".to_owned(),
                    format!("--global-settings {}", ours.display()),
                );
                home.needed.push((global, Access::Hidden));
            }
        }
        let path = home.path.clone();
        home.set("HOME", &path);
        // What a command installs for itself goes here, and is found.
        home.set("CARGO_INSTALL_ROOT", &path.join(".local"));
        home.set("GOBIN", &path.join(".local/bin"));
        home.variables
            .entry("PATH".to_owned())
            .or_default()
            .push_str(&format!(":{}/.local/bin", path.display()));
        Ok(home.needed)
    }
}

fn make_writable(folder: &Path) {
    fs::set_permissions(folder, Permissions::from_mode(0o700)).ok();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
        .for_each(|entry| make_writable(&entry.path()));
}

struct Home<'a> {
    path: PathBuf,
    rules: &'a Rules,
    variables: &'a mut Variables,
    needed: Vec<(PathBuf, Access)>,
}

impl Home<'_> {
    fn set(&mut self, name: &str, path: &Path) {
        self.variables.insert(name.to_owned(), path.to_string_lossy().into_owned());
    }

    /// A path in the private home, with the folders above it made.
    fn place(&self, name: impl AsRef<Path>) -> io::Result<PathBuf> {
        let path = self.path.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(path)
    }

    fn existing(&self, name: &str) -> Option<PathBuf> {
        self.rules.in_home(name).filter(|path| path.exists())
    }

    fn link_toolchains(&mut self) -> io::Result<()> {
        for name in toolchains::INSTALLED {
            let Some(real) = self.existing(name) else { continue };
            symlink(&real, self.place(name)?)?;
            self.needed.push((real, Access::Read));
        }
        Ok(())
    }

    /// A cache keeps its real path where a variable allows that, because build tools hash the paths of sources.
    fn share_caches(&mut self) -> io::Result<()> {
        for (name, variable) in toolchains::CACHES {
            let moved = match *variable {
                Some("GOMODCACHE") => self
                    .rules
                    .path_in("GOMODCACHE")
                    .or_else(|| Some(self.rules.paths_in("GOPATH").next()?.join("pkg/mod"))),
                Some(variable) => self.rules.path_in(variable),
                None => self
                    .rules
                    .path_in("npm_config_cache")
                    .filter(|_| name.starts_with(".npm"))
                    .map(|cache| cache.join("_cacache")),
            };
            if let Some(variable) = variable {
                self.variables.remove(*variable);
            }
            let Some(real) = moved
                .filter(|path| fs::create_dir_all(path).is_ok())
                .or_else(|| self.existing(name))
            else {
                continue;
            };
            match variable {
                Some(variable) => self.set(variable, &real),
                None => symlink(&real, self.place(name)?)?,
            }
            self.needed.push((real, Access::Write));
        }
        self.variables.retain(|name, _| {
            !name.eq_ignore_ascii_case("npm_config_cache") && name != "YARN_CACHE_FOLDER"
        });
        let target =
            self.rules.path_in("CARGO_TARGET_DIR").filter(|path| fs::create_dir_all(path).is_ok());
        self.needed.extend(target.map(|path| (path, Access::Write)));
        Ok(())
    }

    fn copy_settings(&mut self) -> io::Result<()> {
        for (name, variables) in toolchains::SETTINGS {
            self.variables.retain(|name, _| !variables.contains(&name.as_str()));
            let moved = variables.iter().find_map(|variable| self.rules.path_in(variable));
            let Some(real) = moved.or_else(|| self.rules.in_home(name)) else { continue };
            let Ok(text) = fs::read_to_string(&real) else { continue };
            fs::write(self.place(name)?, without_secrets(&text))?;
            if holds_secrets(&text) {
                self.needed.push((real, Access::Hidden));
            }
        }
        Ok(())
    }

    /// Cargo keeps its real home, since a new path would rebuild every dependency, unless its settings hold a secret.
    fn share_cargo_home(&mut self) -> io::Result<()> {
        self.variables.remove("CARGO_HOME");
        let Some(real) = cargo_home(self.rules).filter(|path| path.is_dir()) else { return Ok(()) };
        self.needed.extend(
            ["credentials", "credentials.toml"].map(|name| (real.join(name), Access::Hidden)),
        );
        self.needed.push((real.join("bin"), Access::Read));
        // In a home that we cannot write, cargo fails as it does outside.
        for name in ["registry", "git"] {
            fs::create_dir(real.join(name)).ok();
        }
        for name in [".package-cache", ".package-cache-mutate"] {
            OpenOptions::new().append(true).create(true).open(real.join(name)).ok();
        }
        let shared = ["registry", "git", ".package-cache", ".package-cache-mutate"];
        self.needed.extend(shared.map(|name| (real.join(name), Access::Write)));

        let mut stand_in = false;
        for name in CARGO_CONFIGS {
            let Ok(text) = fs::read_to_string(real.join(name)) else { continue };
            let secret = holds_secrets(&text);
            fs::write(self.place(Path::new(".cargo").join(name))?, without_secrets(&text))?;
            self.needed.push((real.join(name), if secret { Access::Hidden } else { Access::Read }));
            stand_in |= secret;
        }
        if !stand_in {
            self.set("CARGO_HOME", &real);
            return Ok(());
        }
        shared
            .iter()
            .try_for_each(|name| symlink(real.join(name), self.path.join(".cargo").join(name)))
    }

    /// Left alone, pnpm sees that it cannot hard-link across mounts and puts a store in the checkout.
    fn share_pnpm_store(&mut self) -> io::Result<()> {
        const STORE: &str = ".local/share/pnpm/store";
        if self.rules.program("pnpm").is_none() && !self.rules.root.join("pnpm-lock.yaml").exists()
        {
            return Ok(());
        }
        let real = self
            .rules
            .path_in("PNPM_HOME")
            .map(|home| home.join("store"))
            .filter(|store| store.exists());
        let real = real.or_else(|| self.existing(STORE));
        let store = real.clone().unwrap_or_else(|| self.path.join(STORE));
        let quoted = serde_json::to_string(&store)?;
        fs::write(self.place(".config/pnpm/rc")?, format!("store-dir={quoted}\n"))?;
        fs::write(self.place(".config/pnpm/config.yaml")?, format!("storeDir: {quoted}\n"))?;
        self.needed.extend(real.map(|path| (path, Access::Write)));
        Ok(())
    }
}

pub(crate) const CARGO_CONFIGS: [&str; 2] = ["config", "config.toml"];

pub(crate) fn cargo_home(rules: &Rules) -> Option<PathBuf> {
    rules.path_in("CARGO_HOME").or_else(|| rules.in_home(".cargo"))
}
