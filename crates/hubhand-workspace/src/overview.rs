//! A first look at the checkout for the model's first message, at a cost that does not grow with its size.

use cap_std::fs::Dir;
use hubhand_text::{one_line, shorten};

use crate::place::{open_folder, open_subfolder};
use crate::walk::{Ignores, Item};
use crate::workspace::Workspace;

const MAP_BYTES: usize = 600;
/// How many entries are looked at in the root, and again in all its folders together.
const ENTRY_BUDGET: usize = 1500;
/// Opening a folder costs about as much as listing this many entries.
const FOLDER_COST: usize = 10;
const MOST_FOLDERS: usize = 24;
const MOST_TOOLCHAINS: usize = 6;

/// A file that shows a toolchain, its language and its tool. The first row found for a language counts.
const MANIFESTS: &[(&str, &str, &str)] = &[
    ("Cargo.toml", "Rust", "cargo"),
    ("pnpm-lock.yaml", "Node", "pnpm"),
    ("yarn.lock", "Node", "yarn"),
    ("bun.lock", "Node", "bun"),
    ("bun.lockb", "Node", "bun"),
    ("package.json", "Node", "npm"),
    ("deno.json", "Deno", "deno"),
    ("uv.lock", "Python", "uv"),
    ("poetry.lock", "Python", "poetry"),
    ("Pipfile", "Python", "pipenv"),
    ("pyproject.toml", "Python", "pip"),
    ("setup.py", "Python", "pip"),
    ("requirements.txt", "Python", "pip"),
    ("go.mod", "Go", "go"),
    ("mvnw", "JVM", "./mvnw"),
    ("gradlew", "JVM", "./gradlew"),
    ("pom.xml", "JVM", "mvn"),
    ("build.gradle", "JVM", "gradle"),
    ("build.gradle.kts", "JVM", "gradle"),
    (".sln", ".NET", "dotnet"),
    (".csproj", ".NET", "dotnet"),
    ("Gemfile", "Ruby", "bundle"),
    ("composer.json", "PHP", "composer"),
    ("mix.exs", "Elixir", "mix"),
    ("Package.swift", "Swift", "swift"),
    ("CMakeLists.txt", "CMake", "cmake"),
    ("meson.build", "Meson", "meson"),
    ("Makefile", "Make", "make"),
];

/// What [`Workspace::overview`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overview {
    /// One line, such as `src/ (12 files), vendor/ (300+ files), Cargo.toml`. Empty for an empty folder.
    pub map: String,
    /// At most one for each language.
    pub toolchains: Vec<Toolchain>,
}

/// A toolchain that a manifest shows. It reads as `Rust (cargo)` or `Node (pnpm) in web/`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Toolchain {
    pub language: &'static str,
    /// The program that builds the project.
    pub tool: &'static str,
    /// Empty for the root.
    pub folder: String,
}

impl std::fmt::Display for Toolchain {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} ({})", self.language, self.tool)?;
        if self.folder.is_empty() { Ok(()) } else { write!(out, " in {}/", self.folder) }
    }
}

impl Workspace {
    /// The top folders and files, and the toolchains that their manifests show.
    pub fn overview(&self) -> Overview {
        let root = &self.shared.checkout;
        let ignores = Ignores::at_root(root);
        let mut top = self.some_items(&root.dir, "", &ignores, ENTRY_BUDGET);
        top.sort_by_cached_key(|item| {
            (item.path.starts_with('.'), !item.kind.is_dir(), item.path.clone())
        });

        let folders = top.iter().filter(|item| item.kind.is_dir()).count().clamp(1, MOST_FOLDERS);
        let mut toolchains = toolchains_among(&top, "");
        let (mut map, mut shown, mut counted) = (String::new(), 0, 0);
        for item in &top {
            let name = shorten(&one_line(&item.path), 60).into_owned();
            let label = match item.kind.is_dir().then(|| open_subfolder(&root.dir, &item.name)) {
                Some(Ok(dir)) if counted < folders => {
                    counted += 1;
                    let budget = ENTRY_BUDGET / folders;
                    let items = self.some_items(&dir, &item.path, &ignores, budget);
                    for found in toolchains_among(&items, &name) {
                        if toolchains.iter().all(|known| known.language != found.language) {
                            toolchains.push(found);
                        }
                    }
                    format!("{name}/ ({})", self.count_files(items, &ignores, budget))
                }
                Some(_) => format!("{name}/"),
                None => name,
            };
            if map.len() + label.len() > MAP_BYTES - 20 {
                map += &format!(", and {} more", top.len() - shown);
                break;
            }
            map += &format!("{}{label}", if shown == 0 { "" } else { ", " });
            shown += 1;
        }
        toolchains.truncate(MOST_TOOLCHAINS);
        Overview { map, toolchains }
    }

    fn some_items(&self, dir: &Dir, folder: &str, ignores: &Ignores, most: usize) -> Vec<Item> {
        let items = self.readable_items(&self.shared.checkout, dir, folder).into_iter().flatten();
        items.filter(|item| !ignores.hide(&item.path, item.kind.is_dir())).take(most).collect()
    }

    /// Counts the files in and under `items`, with a `+` if the budget ran out first.
    fn count_files(&self, mut items: Vec<Item>, ignores: &Ignores, budget: usize) -> String {
        let (mut files, mut spent) = (0, items.len());
        while let Some(item) = items.pop() {
            if !item.kind.is_dir() {
                files += 1;
            } else if spent < budget
                && let Ok(dir) = open_folder(&self.shared.checkout.dir, &item.path)
            {
                let inside = self.some_items(&dir, &item.path, ignores, budget - spent);
                spent += inside.len() + FOLDER_COST;
                items.extend(inside);
            }
        }
        match (files, spent >= budget) {
            (0, true) => "many folders".to_owned(),
            (_, true) => format!("{files}+ files"),
            (1, false) => "1 file".to_owned(),
            (_, false) => format!("{files} files"),
        }
    }
}

fn toolchains_among(items: &[Item], folder: &str) -> Vec<Toolchain> {
    let is_present = |manifest: &str| {
        items.iter().any(|item| {
            item.name == manifest || (manifest.starts_with('.') && item.path.ends_with(manifest))
        })
    };
    let mut found: Vec<_> = (MANIFESTS.iter().filter(|(manifest, ..)| is_present(manifest)))
        .map(|(_, language, tool)| Toolchain { language, tool, folder: folder.to_owned() })
        .collect();
    found.dedup_by_key(|toolchain| toolchain.language);
    found
}
