//! What a release is made of: the linters of all that is not Rust, the dependency policy, and the packages once installed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{SAMPLE_FILES, SAMPLE_ISSUE, Scene, sample_script};

use super::{Args, Tally, act};
use crate::{counterparts, project};

const CONDA_LINTERS: &[&str] = &["cargo-deny=0.19.0", "shellcheck=0.11.0"];
const NPM_LINTERS: &[&str] = &["@types/node@26.6.12", "oxlint@1.100.0", "typescript@7.1.2"];
const LAUNCHER: &str = "npm/hubhand.mjs";

pub fn lint(_: &Args, tally: &mut Tally) -> Result<()> {
    let (bin, modules) = (
        counterparts::conda("linters", CONDA_LINTERS)?,
        counterparts::npm("npm-linters", NPM_LINTERS)?,
    );
    let in_root = |command: &mut Command| project::run(command.current_dir(project::root()));
    let listed = Command::new("git")
        .args(["ls-files", "*.sh", ".ci/run"])
        .current_dir(project::root())
        .output()?;
    tally.case(
        "shellcheck",
        in_root(
            Command::new(bin.join("shellcheck")).args(String::from_utf8(listed.stdout)?.lines()),
        ),
    );

    let node =
        |name: &str| counterparts::program(&modules.join(".bin").join(name).to_string_lossy());
    tally.case(
        "oxlint",
        in_root(node("oxlint")?.args(["--deny-warnings", LAUNCHER]).stdout(Stdio::null())),
    );
    let mut tsc = node("tsc")?;
    tsc.args([
        "--noEmit",
        "--strict",
        "--allowJs",
        "--checkJs",
        "--module",
        "nodenext",
        "--types",
        "node",
        "--typeRoots",
    ]);
    tally.case("tsc", in_root(tsc.arg(modules.join("@types")).arg(LAUNCHER)));

    // Advisories change with no commit, so the nightly workflow checks those.
    tally.case(
        "cargo deny",
        in_root(
            Command::new(bin.join("cargo-deny"))
                .args(["--locked", "check", "bans", "licenses", "sources"]),
        ),
    );
    for entry in fs::read_dir(project::root().join(".github/workflows"))? {
        let path = entry?.path();
        tally.case(&path.display().to_string(), act::lint(&fs::read_to_string(&path)?));
    }
    Ok(())
}

pub fn install(args: &Args, tally: &mut Tally) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (program, version) =
        (args.program.clone().map_or_else(project::hubhand, Ok)?, env!("CARGO_PKG_VERSION"));
    // A debug build's symbols would double the time spent compressing.
    let stripped = folder.path().join("stripped");
    project::run(Command::new("strip").arg("-o").arg(&stripped).arg(program))?;
    let system = if cfg!(target_os = "macos") { "apple-darwin" } else { "unknown-linux-musl" };
    let target = format!("{}-{system}", std::env::consts::ARCH);
    let mut package = Command::new(project::root().join("scripts/package.sh"));
    project::run(package.arg(stripped).arg(&target).arg(folder.path()).stdout(Stdio::null()))?;

    let installed = |script: &str, program: &str| -> Result<PathBuf> {
        project::run(
            Command::new("sh").args(["-ec", script]).current_dir(&folder).stdout(Stdio::null()),
        )?;
        Ok(folder.path().join(program))
    };
    let archive = format!("hubhand-{version}-{target}.tar.gz");
    let unpack = format!(
        "shasum -a 256 -c {archive}.sha256; tar -xzf {archive}; test -s man/hubhand-run.1; bash -n completions/hubhand.bash"
    );
    tally.case(
        "the archive",
        installed(&unpack, "hubhand").and_then(|program| runs_the_main_job(&program)),
    );

    let npm = |packages: &str| {
        format!("npm install --offline --no-audit --no-fund --loglevel=error --prefix . {packages}")
    };
    let launcher =
        installed(&npm(&format!("./hubhand-{version}.tgz")), "node_modules/.bin/hubhand")?;
    let alone = Command::new(&launcher).arg("--version").output()?;
    let names_the_fix = String::from_utf8_lossy(&alone.stderr).contains("--omit=optional")
        && alone.status.code() == Some(2);
    tally.case(
        "the npm launcher with no binary",
        names_the_fix.then_some(()).ok_or_else(|| anyhow::anyhow!("{alone:?}")),
    );
    installed(&npm("./hubhand-*-*.tgz"), "")?;
    tally.case("the npm package", runs_the_main_job(&launcher));
    tally.case("the npm launcher passes a signal on", is_cancelled(&launcher));
    Ok(())
}

fn scene(program: &Path) -> Scene {
    let scene = Scene::new(program, &SAMPLE_FILES);
    scene.repo.open_issue("maintainer", SAMPLE_ISSUE.0, SAMPLE_ISSUE.1);
    scene
}

fn runs_the_main_job(program: &Path) -> Result<()> {
    let scene = scene(program);
    let job =
        scene.mention(1, "@agent fix the failing test").with_rust().script(sample_script()).run();
    ensure!(job.code == Some(0) && scene.repo.pulls().len() == 1, "{}", job.log);
    Ok(())
}

fn is_cancelled(program: &Path) -> Result<()> {
    let scene = scene(program);
    let (asked, was_asked) = std::sync::mpsc::channel();
    let slow = Step::from_request(move |_| {
        let _ = asked.send(());
        Step::call("execute", serde_json::json!({ "command": "sleep 120" }))
    });
    let running = scene.mention(1, "@agent wait").script([slow]).start();
    was_asked.recv_timeout(std::time::Duration::from_secs(120))?;
    running.signal("TERM");
    let job = running.wait();
    ensure!(job.code == Some(1) && job.record["stopReason"] == "cancelled", "{}", job.log);
    Ok(())
}
