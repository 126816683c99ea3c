//! Works out, for every path, whether commands may read it, write it or do neither.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::redact::holds_secrets;
use crate::{Level, Rules, StartError, Unenforced, toolchains};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Access {
    Hidden,
    Read,
    Write,
}

/// The nearest entry above a path decides, and a path with none is hidden.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Layout {
    /// By real path, so a folder comes before what it holds.
    pub entries: BTreeMap<PathBuf, Access>,
    /// Other names for granted paths, such as `/bin` for `/usr/bin`.
    pub aliases: BTreeMap<PathBuf, PathBuf>,
}

impl Layout {
    /// `needed` is what the private home leads to, and `own` the parts of the private folder.
    pub fn new(
        rules: &Rules,
        needed: &[(PathBuf, Access)],
        own: &[(PathBuf, Access)],
    ) -> Result<Self, StartError> {
        let mut layout = Self::default();
        for path in toolchains::SYSTEM {
            layout.set(Path::new(path), Access::Read).ok();
        }
        for path in private_paths(rules) {
            layout.set(&path, Access::Hidden).ok();
        }

        let readable = rules.readable.iter().map(|path| (rules.resolve(path), Access::Read));
        let writable = rules
            .writable
            .iter()
            .chain([&rules.root])
            .map(|path| (rules.resolve(path), Access::Write));
        for (path, access) in writable.chain(readable) {
            let real = path
                .canonicalize()
                .map_err(|cause| StartError::Path { path: path.clone(), cause })?;
            if access == Access::Write || layout.access(&real) != Access::Write {
                layout.insert(&path, real, access);
            }
        }
        for (path, access) in own {
            layout.set(path, *access).map_err(StartError::PrivateFolder)?;
        }

        let hidden: Vec<PathBuf> = real_paths(rules, &rules.hidden).collect();
        let installed = installed_toolchains(rules).into_iter().map(|path| (path, Access::Read));
        layout.offer(needed.iter().cloned().chain(installed), rules, &hidden);

        for path in real_paths(rules, &rules.read_only) {
            if layout.access(&path) == Access::Write {
                layout.entries.insert(path, Access::Read);
            }
        }
        layout.entries.extend(hidden.into_iter().map(|path| (path, Access::Hidden)));
        layout.drop_needless_entries();
        Ok(layout)
    }

    pub fn access(&self, real: &Path) -> Access {
        real.ancestors().find_map(|path| self.entries.get(path).copied()).unwrap_or(Access::Hidden)
    }

    /// Whether a writable folder holds the path, whatever the entries between them say.
    pub fn is_within_writable(&self, real: &Path) -> bool {
        real.ancestors().any(|path| self.entries.get(path) == Some(&Access::Write))
    }

    /// The rules about paths that `level` cannot hold commands to.
    pub fn unenforced(&self, rules: &Rules, level: Level, private: &Path) -> Vec<Unenforced> {
        let hidden: Vec<PathBuf> = real_paths(rules, &rules.hidden).collect();
        let read_only = rules.read_only.iter().map(|path| rules.resolve(path));
        let mut gaps: Vec<Unenforced> = read_only
            .filter(|path| level == Level::None || !path.exists())
            .map(Unenforced::ReadOnly)
            .collect();
        match level {
            Level::Isolated => {}
            Level::None => gaps.extend(hidden.into_iter().map(Unenforced::Hidden)),
            // Landlock only grants, so nothing in a writable folder can be held back.
            Level::Confined => {
                let is_gap =
                    |path: &Path| self.is_within_writable(path) && !path.starts_with(private);
                for (path, access) in self.entries.iter().filter(|(path, _)| is_gap(path)) {
                    match access {
                        Access::Hidden => gaps.push(Unenforced::Hidden(path.clone())),
                        Access::Read => gaps.push(Unenforced::ReadOnly(path.clone())),
                        Access::Write => {}
                    }
                }
            }
        }
        gaps
    }

    fn set(&mut self, path: &Path, access: Access) -> std::io::Result<()> {
        self.insert(path, path.canonicalize()?, access);
        Ok(())
    }

    fn insert(&mut self, path: &Path, real: PathBuf, access: Access) {
        if access != Access::Hidden && path != real {
            self.aliases.insert(path.components().collect(), real.clone());
        }
        self.entries.insert(real, access);
    }

    /// Grants what toolchains need, but never against a rule, and never a folder around the home folder or the root.
    fn offer(
        &mut self,
        paths: impl Iterator<Item = (PathBuf, Access)>,
        rules: &Rules,
        hidden: &[PathBuf],
    ) {
        let sensitive =
            [rules.path_in("HOME"), rules.path_in("RUNNER_TEMP"), Some(rules.root.clone())];
        let sensitive: Vec<PathBuf> =
            sensitive.iter().flatten().filter_map(|path| path.canonicalize().ok()).collect();
        for (path, access) in paths {
            let Ok(real) = path.canonicalize() else { continue };
            if access == Access::Hidden {
                self.entries.entry(real).or_insert(access);
                continue;
            }
            // The checkout can hold a link to anywhere.
            let through_the_root = path != real
                && path.ancestors().skip(1).any(|above| {
                    above.canonicalize().is_ok_and(|above| self.access(&above) == Access::Write)
                });
            let refused = through_the_root
                || self.entries.get(&real) == Some(&Access::Hidden)
                || sensitive.iter().any(|folder| folder.starts_with(&real))
                || hidden.iter().any(|folder| real.starts_with(folder));
            if !refused {
                let access = access.max(self.access(&real));
                self.insert(&path, real, access);
            }
        }
    }

    fn drop_needless_entries(&mut self) {
        let around =
            |path: &Path| path.parent().map_or(Access::Hidden, |parent| self.access(parent));
        let needed = self.entries.iter().filter(|(path, access)| around(path) != **access);
        self.entries = needed.map(|(path, access)| (path.clone(), *access)).collect();
    }
}

fn real_paths<'a>(rules: &'a Rules, paths: &'a [PathBuf]) -> impl Iterator<Item = PathBuf> + 'a {
    paths.iter().filter_map(|path| rules.resolve(path).canonicalize().ok())
}

/// What stays hidden even under a system folder, as the home folder of a runner installed in `/opt` is.
fn private_paths(rules: &Rules) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = rules.path_in("HOME").into_iter().collect();
    if let Some(temp) = rules.path_in("RUNNER_TEMP") {
        if let Some(work) = temp.parent().filter(|_| temp.ends_with("_temp")) {
            paths.push(work.to_owned());
            paths.extend(toolchains::RUNNER_FILES.iter().map(|name| work.with_file_name(name)));
        }
        paths.push(temp);
    }
    let home = rules.path_in("HOME").unwrap_or_else(|| "/".into());
    paths.extend(toolchains::CREDENTIALS.iter().map(|path| home.join(path)));
    paths.extend(toolchains::SETTINGS.iter().map(|(path, _)| home.join(path)));
    paths.extend(toolchains::NAME_CREDENTIALS.iter().filter_map(|name| rules.path_in(name)));
    let prefixes = rules.paths_in("PATH").filter_map(Path::parent);
    let of_installations =
        prefixes.flat_map(|prefix| toolchains::INSTALLATION_SETTINGS.map(|name| prefix.join(name)));
    let system_settings = toolchains::SYSTEM_SETTINGS
        .iter()
        .map(PathBuf::from)
        .chain(of_installations.filter(|path| !path.starts_with(&rules.root)));
    paths.extend(
        system_settings
            .filter(|path| fs::read_to_string(path).is_ok_and(|text| holds_secrets(&text))),
    );
    // Hiding costs time, and file modes already keep most system secrets from an ordinary user.
    paths.retain(|path| {
        !path.starts_with("/etc") || rustix::fs::access(path, rustix::fs::Access::READ_OK).is_ok()
    });
    paths
}

/// The folders on `PATH` with the installations that they belong to, and those that variables name.
fn installed_toolchains(rules: &Rules) -> Vec<PathBuf> {
    let shared_prefix = rules.in_home(".local");
    let mut paths = Vec::new();
    for folder in rules.paths_in("PATH") {
        let is_installation = |prefix: &&Path| {
            let is_prefix = folder.ends_with("bin")
                && prefix.join("lib").is_dir()
                && !prefix.join(".git").exists();
            (is_prefix || prefix.ends_with("node_modules"))
                && shared_prefix.as_deref() != Some(*prefix)
        };
        paths.extend(folder.parent().filter(is_installation).map(Path::to_owned));
        paths.push(folder.to_owned());
    }
    paths.extend(
        toolchains::NAME_INSTALLED.iter().flat_map(|name| rules.paths_in(name)).map(Path::to_owned),
    );
    paths
}
