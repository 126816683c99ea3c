//! Independent programs and data to test against. They are pinned here, and installed once under
//! `target/counterparts`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::project;

const NPM_PACKAGES: &[&str] = &[
    "@copilotkit/aimock@1.44.0",
    "@modelcontextprotocol/conformance@0.1.16",
    "@modelcontextprotocol/inspector@2.12.0",
    "@modelcontextprotocol/server-everything@2026.8.31",
    "@octokit/graphql-schema@16.0.0",
    "@octokit/openapi@24.0.0",
    "@octokit/webhooks-examples@7.6.1",
    "emulate@0.12.2",
];

const CONDA_PACKAGES: &[&str] = &["act=0.2.87", "actionlint=1.7.12", "nodejs=24", "zizmor=1.23.1"];

/// A counterpart program from either source, with both on its PATH. Those from npm need that Node.
pub fn program(name: &str) -> Result<Command> {
    let own = [tools()?, node_modules()?.join(".bin")];
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let mut command = Command::new(name);
    command.env(
        "PATH",
        std::env::join_paths(own.into_iter().chain(std::env::split_paths(&inherited)))?,
    );
    Ok(command)
}

/// The folder that holds act, actionlint, zizmor and Node.
pub fn tools() -> Result<PathBuf> {
    conda("conda", CONDA_PACKAGES)
}

/// The `bin` folder of an environment that holds these packages from conda-forge.
pub fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = install(name, packages, |folder| {
        let mut micromamba = Command::new("micromamba");
        micromamba
            .args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"])
            .arg(folder);
        micromamba
    })?;
    Ok(folder.join("bin"))
}

/// The `node_modules` folder of the npm packages.
pub fn node_modules() -> Result<PathBuf> {
    npm("npm", NPM_PACKAGES)
}

/// The `node_modules` folder of an installation that holds these packages from npm.
pub fn npm(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = install(name, packages, |folder| {
        let mut npm = Command::new("npm");
        npm.args([
            "install",
            "--save-exact",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--loglevel=error",
        ]);
        npm.arg("--prefix").arg(folder);
        npm
    })?;
    Ok(folder.join("node_modules"))
}

/// Installs `packages` in the folder `name`, unless that very list is there already.
fn install(name: &str, packages: &[&str], installer: fn(&Path) -> Command) -> Result<PathBuf> {
    let base = project::target().join("counterparts");
    let (folder, stamp, pins) =
        (base.join(name), base.join(format!("{name}.pins")), packages.join("\n"));
    if !folder.exists() || fs::read_to_string(&stamp).ok().as_ref() != Some(&pins) {
        eprintln!("Installing {}", packages.join(" "));
        fs::create_dir_all(&base)?;
        project::run(installer(&folder).args(packages))
            .context("the counterparts could not be installed")?;
        fs::write(stamp, pins)?;
    }
    Ok(folder)
}
