//! The `protected-files` option: what happens when a change touches manifests, CI or agent guidance.

use serde::Serialize;
use serde_json::Value;

use crate::declare::{Declared, Entry, Leaf, PathSet, choice, declare};

/// Protected at any depth, as is everything in a top-level folder whose name starts with a dot.
pub(crate) const NAMES: &str = "package.json package-lock.json yarn.lock pnpm-lock.yaml npm-shrinkwrap.json \
    bun.lock bun.lockb bunfig.toml deno.json deno.jsonc deno.lock requirements.txt Pipfile Pipfile.lock \
    pyproject.toml setup.py setup.cfg uv.lock pom.xml build.gradle build.gradle.kts settings.gradle \
    settings.gradle.kts gradle.properties global.json NuGet.Config Directory.Packages.props go.mod go.sum Gemfile \
    Gemfile.lock mix.exs mix.lock stack.yaml stack.yaml.lock Cargo.toml Cargo.lock build.rs rust-toolchain \
    rust-toolchain.toml composer.json composer.lock CODEOWNERS DESIGN.md README.md CONTRIBUTING.md SECURITY.md \
    CODE_OF_CONDUCT.md AGENTS.md CLAUDE.md GEMINI.md";

choice!(
    pub(crate) enum Handling {
        RequestReview = "request-review",
        Blocked = "blocked",
        FallbackToIssue = "fallback-to-issue",
        Allowed = "allowed",
    }
);

declare! {
    #[derive(Serialize)]
    pub(crate) struct ProtectedFiles {
        /// What happens to a change that touches one.
        pub policy: Handling = "request-review",
        /// Paths that do not count as protected.
        exclude: PathSet,
    }
}

impl ProtectedFiles {
    pub fn covers(&self, path: &str) -> bool {
        let name = path.rsplit('/').next().unwrap_or(path);
        // A checkout on macOS or Windows would take `cargo.toml` for `Cargo.toml`.
        let listed = NAMES.split(' ').any(|listed| listed.eq_ignore_ascii_case(name));
        let in_dot_folder = path.starts_with('.') && path.contains('/');
        self.policy != Handling::Allowed && (listed || in_dot_folder) && !self.exclude.matches(path)
    }
}

/// The option's value: a policy's name, or a mapping.
#[derive(Serialize)]
pub(crate) struct Protection(pub ProtectedFiles);

impl Leaf for Protection {
    const NESTED: Option<fn() -> Vec<Entry>> = Some(ProtectedFiles::entries);

    fn parse(value: &Value) -> Result<Self, String> {
        if value.is_object() {
            return ProtectedFiles::from_mapping(value).map(Self);
        }
        Ok(Self(ProtectedFiles { policy: Handling::parse(value)?, exclude: PathSet::default() }))
    }

    fn label() -> String {
        format!("{}, or a mapping", Handling::label())
    }
}
