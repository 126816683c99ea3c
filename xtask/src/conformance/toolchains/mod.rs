//! Real toolchains build and test small projects inside the sandbox, starting from empty caches.
//!
//! At the isolated level dependencies come through the proxy. At the confined level `setup` fetches them.

mod projects;
mod services;

use std::collections::BTreeMap;
use std::fs;
use std::io::read_to_string;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use hubhand_sandbox::{Level, Network, Output, Rules, Sandbox, Wanted};
use tempfile::TempDir;

use super::{Args, Tally};
use crate::counterparts;
use projects::{PROJECTS, Project};

const PACKAGES: &[&str] = &[
    "go-nocgo=1.26.3",
    "maven=3.9.16",
    "nodejs=24",
    "openjdk=25.0.2",
    "pnpm=10.33.0",
    "postgresql=18.6",
];
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// That of the oldest runners, and the one on which most is left to seccomp.
const LANDLOCK_ABI: u8 = 4;

pub fn run(_: &Args, tally: &mut Tally) -> Result<()> {
    let tools = counterparts::conda("toolchains", PACKAGES)?;
    let runtime = tokio::runtime::Runtime::new()?;
    for project in PROJECTS {
        for level in project.levels {
            tally.case(
                &format!("{} when {level}", project.name),
                runtime.block_on(build(project, *level, &tools)),
            );
        }
    }
    tally.case("a registry that is not listed", runtime.block_on(refuse_unlisted_registry(&tools)));
    Ok(())
}

/// A checkout with caches of its own, and the services that it needs.
struct Runner {
    folder: TempDir,
    tools: PathBuf,
    rules: Rules,
    services: Vec<services::Service>,
}

impl Runner {
    fn new(tools: &Path, files: &[(&str, &str)]) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        // What `cargo run` sets is about this workspace.
        let environment: BTreeMap<_, _> =
            std::env::vars().filter(|(name, _)| !name.starts_with("CARGO_")).collect();
        let path =
            format!("{}:{}", tools.display(), environment.get("PATH").context("PATH is not set")?);
        let mut rules = Rules::new(folder.path().join("checkout"), environment);
        rules.environment.insert("PATH".to_owned(), path);
        rules.environment.remove("JAVA_HOME");
        rules.newest_landlock_abi = Some(LANDLOCK_ABI);
        let mut runner = Self { folder, tools: tools.to_owned(), rules, services: Vec::new() };
        for name in ["CARGO_HOME", "GOCACHE", "GOMODCACHE", "PIP_CACHE_DIR", "npm_config_cache"] {
            runner.set(name, &runner.path(name).to_string_lossy());
        }
        fs::create_dir(&runner.rules.root)?;
        files
            .iter()
            .try_for_each(|(path, content)| runner.write(&format!("checkout/{path}"), content))?;
        Ok(runner)
    }

    fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    fn set(&mut self, name: &str, value: &str) {
        self.rules.environment.insert(name.to_owned(), value.to_owned());
    }

    fn write(&self, path: &str, content: &str) -> Result<()> {
        let path = self.path(path);
        fs::create_dir_all(path.parent().context("a file needs a folder")?)?;
        Ok(fs::write(path, content)?)
    }

    async fn start(&self, level: Level) -> Result<Sandbox> {
        Ok(Sandbox::start(&std::env::current_exe()?, Wanted::Exactly(level), self.rules.clone())
            .await?)
    }
}

async fn build(project: &Project, level: Level, tools: &Path) -> Result<()> {
    let mut runner = Runner::new(tools, project.files)?;
    (project.prepare)(&mut runner)?;
    let sandbox = runner.start(level).await?;
    let fetched = match level {
        Level::Isolated => sandbox.run(project.fetch, TIME_LIMIT).await?,
        Level::Confined | Level::None => sandbox.run_setup(project.fetch, TIME_LIMIT).await?,
    };
    succeeded(project.fetch, fetched)?;
    let said = succeeded(project.test, sandbox.run(project.test, TIME_LIMIT).await?)?;
    ensure!(
        said.contains(project.proof),
        "`{}` did not say `{}`:\n{said}",
        project.test,
        project.proof
    );
    ensure!(
        sandbox.blocked_hosts().is_empty(),
        "hosts were blocked: {:?}",
        sandbox.blocked_hosts()
    );
    Ok(sandbox.stop().await?)
}

fn succeeded(command: &str, output: Output) -> Result<String> {
    let said = read_to_string(output.file)?;
    ensure!(
        output.exit_code == 0,
        "`{command}` exited {}, with {:?} blocked:\n{said}",
        output.exit_code,
        output.blocked_hosts
    );
    Ok(said)
}

async fn refuse_unlisted_registry(tools: &Path) -> Result<()> {
    const INSTALL: &str = "npm install is-number@7.0.0";
    let mut runner = Runner::new(tools, &[("package.json", "{}")])?;
    runner.rules.network = Network::parse(["python"])?;
    let refused = runner.start(Level::Isolated).await?.run(INSTALL, TIME_LIMIT).await?;
    ensure!(refused.exit_code != 0, "npm reached its registry");
    let blocked = refused.blocked_hosts.first().context("no host was named")?;
    ensure!(
        blocked.to_string().contains(&format!("`network: python, {}`", blocked.host)),
        "the advice was: {blocked}"
    );
    Ok(())
}
