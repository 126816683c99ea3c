//! Where the project is, and running programs for it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

/// The root of the workspace.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// The folder for build output.
pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The cargo that started this task, set to run in the workspace.
pub fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    // What `cargo run` set for xtask would make build scripts that watch it run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            command.env_remove(name);
        }
    }
    command
}

/// Runs a program with its output shown, and fails unless it succeeds.
pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().to_string_lossy().into_owned();
    let status = command
        .status()
        .with_context(|| format!("cannot start `{program}`: install it and put it on PATH"))?;
    ensure!(status.success(), "`{program}` failed ({status})");
    Ok(())
}

/// The `hubhand` program, built on first use.
pub fn hubhand() -> Result<PathBuf> {
    static BUILT: OnceLock<()> = OnceLock::new();
    if BUILT.get().is_none() {
        run(cargo().args(["build", "--locked", "--package", "hubhand"]))?;
        BUILT.get_or_init(|| ());
    }
    Ok(target().join("debug/hubhand"))
}

/// The program that a task measures.
#[derive(clap::Args)]
pub struct Program {
    /// A hubhand binary to use, in place of a fresh release build
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
}

impl Program {
    pub fn path(&self) -> Result<PathBuf> {
        if let Some(path) = &self.program {
            return path.canonicalize().with_context(|| format!("cannot find {}", path.display()));
        }
        run(cargo().args(["build", "--release", "--locked", "--package", "hubhand"]))?;
        Ok(target().join("release/hubhand"))
    }
}
