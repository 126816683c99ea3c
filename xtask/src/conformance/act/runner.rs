//! Plays a workflow under `act`, on this machine, against the stand-in GitHub and the scripted model.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail, ensure};
use hubhand_testkit::github::Webhook;
use hubhand_testkit::runner::{Scene, git_in};
use tempfile::TempDir;

use crate::{counterparts, project};

/// What a job needs of this repository when hubhand is on PATH already.
const ACTION_FILES: [&str; 4] = ["action.yml", "Cargo.toml", "scripts", "setup"];
const TOOLCHAIN_VARIABLES: [&str; 3] = ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];

static RUN_ID: AtomicU64 = AtomicU64::new(5000);

/// A workflow run that has not started yet.
pub struct Act<'a> {
    scene: &'a Scene,
    /// Pairs such as `--secret` and `NAME=value`. A later one wins.
    settings: Vec<[String; 2]>,
}

/// A workflow run that has ended.
pub struct Played {
    pub passed: bool,
    pub log: String,
    folder: TempDir,
}

impl<'a> Act<'a> {
    /// The secrets `PROVIDER_API_KEY` and `ANTHROPIC_API_KEY` hold the scripted model's key.
    pub fn new(scene: &'a Scene) -> Self {
        let mut variables: BTreeMap<_, _> = scene.repo.env("");
        variables.remove("GITHUB_TOKEN");
        let act = Self { scene, settings: Vec::new() }
            .secret("GITHUB_TOKEN", &scene.repo.actions_token())
            .secret("PROVIDER_API_KEY", scene.model.key())
            .secret("ANTHROPIC_API_KEY", scene.model.key())
            .env("ANTHROPIC_BASE_URL", scene.model.url())
            .env("GITHUB_RUN_ID", &RUN_ID.fetch_add(1, Ordering::Relaxed).to_string());
        variables.iter().fold(act, |act, (name, value)| act.env(name, value))
    }

    /// Sets `secrets.NAME`. `GITHUB_TOKEN` is also `github.token`, which act does not narrow to `permissions:`.
    pub fn secret(self, name: &str, value: &str) -> Self {
        self.with("--secret", name, value)
    }

    /// Sets `vars.NAME`.
    pub fn variable(self, name: &str, value: &str) -> Self {
        self.with("--var", name, value)
    }

    /// Sets an environment variable of every step.
    pub fn env(self, name: &str, value: &str) -> Self {
        self.with("--env", name, value)
    }

    fn with(mut self, flag: &str, name: &str, value: &str) -> Self {
        self.settings.push([flag.to_owned(), format!("{name}={value}")]);
        self
    }

    /// Runs the workflow's jobs for the event. `uses: ANYONE/hubhand@ANY` is this checkout.
    pub fn play(self, workflow: &str, event: &Webhook) -> Result<Played> {
        let folder = tempfile::tempdir()?;
        let path = |name: &str| folder.path().join(name);
        for name in ["action", "artifacts", "bin", "home"] {
            fs::create_dir(path(name))?;
        }
        let present = ACTION_FILES.map(|name| project::root().join(name));
        let present = present.iter().filter(|source| source.exists());
        project::run(Command::new("cp").arg("-R").args(present).arg(path("action")))?;
        std::os::unix::fs::symlink(project::hubhand()?, path("bin/hubhand"))?;
        // act reads the ref and the commit from a clone.
        git_in(
            folder.path(),
            &["clone", "--quiet", &self.scene.repo.git_dir().to_string_lossy(), "clone"],
        );
        // act does not know `queue`.
        let known: Vec<_> =
            workflow.lines().filter(|line| !line.trim().starts_with("queue: max")).collect();
        fs::write(path("agent.yml"), known.join("\n") + "\n")?;
        fs::write(path("event.json"), event.payload.to_string())?;

        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let search = [path("bin")].into_iter().chain(std::env::split_paths(&inherited));
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut act = Command::new(counterparts::tools()?.join("act"));
        // Steps inherit act's environment.
        act.env_clear()
            .envs(std::env::vars().filter(|(name, _)| TOOLCHAIN_VARIABLES.contains(&name.as_str())))
            .env("PATH", std::env::join_paths(search)?)
            .env("HOME", path("home"))
            .env("STORED_ARTIFACTS", path("artifacts"))
            .env("ACT_DISABLE_VERSION_CHECK", "1")
            .current_dir(path("clone"))
            .args([&event.name, "--workflows", "../agent.yml", "--eventpath", "../event.json"])
            .args(["--actor", event.payload["sender"]["login"].as_str().unwrap_or("maintainer")])
            .args([
                "--platform",
                "ubuntu-latest=-self-hosted",
                "--platform",
                "ubuntu-slim=-self-hosted",
            ])
            .args(["--container-daemon-socket", "-", "--action-offline-mode", "--no-skip-checkout"])
            // Both of its servers would listen on an outward address.
            .args(["--no-cache-server", "--artifact-server-addr", "127.0.0.1"])
            .args([
                "--artifact-server-port",
                &port.to_string(),
                "--artifact-server-path",
                "../home/served",
            ])
            .args(self.settings.concat());
        for mapping in local_actions(workflow, &path("action"))? {
            act.args(["--local-repository", &mapping]);
        }
        let log = fs::File::create(path("log"))?;
        let status =
            act.stdout(log.try_clone()?).stderr(log).status().context("cannot start act")?;
        Ok(Played { passed: status.success(), log: fs::read_to_string(path("log"))?, folder })
    }
}

impl Played {
    /// Fails unless every job passed or was skipped, and the model's script was played whole.
    pub fn succeeded(self, scene: &Scene) -> Result<Self> {
        ensure!(self.passed, "the workflow failed:\n{}", self.log);
        let (left, refusals) = (scene.model.steps_left(), scene.model.refusals());
        ensure!(
            left == 0 && refusals.is_empty(),
            "{left} steps left, refused {refusals:?}:\n{}",
            self.log
        );
        Ok(self)
    }

    /// Whether any job got past its `if:`.
    pub fn started_a_job(&self) -> bool {
        self.log.contains("Set up job")
    }

    /// The folder of the uploaded artifact with this name.
    pub fn artifact(&self, name: &str) -> PathBuf {
        self.folder.path().join("artifacts").join(name)
    }
}

/// A folder for every action in use, so that act fetches none.
fn local_actions(workflow: &str, ours: &Path) -> Result<BTreeSet<String>> {
    let action = fs::read_to_string(ours.join("action.yml"))?;
    let used = [workflow, &action].into_iter().flat_map(str::lines).filter_map(|line| {
        line.trim_start_matches([' ', '-']).strip_prefix("uses:")?.split_whitespace().next()
    });
    let stand_ins = project::root().join("xtask/src/conformance/act/stand-ins");
    used.map(|used| {
        let used = used.trim_matches(['"', '\'']);
        let (name, reference) =
            used.split_once('@').with_context(|| format!("`{used}` has no ref"))?;
        let (owner, repository, folder) = match name.split('/').collect::<Vec<_>>()[..] {
            [owner, "hubhand", ..] => (owner, "hubhand", ours.to_owned()),
            ["actions", name] if stand_ins.join(name).exists() => {
                ("actions", name, stand_ins.join(name))
            }
            _ => bail!("`{used}` has no stand-in: add one to {}", stand_ins.display()),
        };
        Ok(format!("{owner}/{repository}@{reference}={}", folder.display()))
    })
    .collect()
}
