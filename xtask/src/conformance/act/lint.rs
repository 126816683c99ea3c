//! Holds workflows against actionlint and zizmor.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use hubhand_testkit::runner::git_in;

use crate::{counterparts, project};

/// How the docs name the Action, since it has no address yet.
const PLACEHOLDER: &str = "OWNER/hubhand@COMMIT";
/// actionlint is older than this key.
const UNKNOWN_QUEUE: &str = r#"unexpected key "queue" for "concurrency" section"#;

/// Whether secrets are kept in a deployment environment is the user's choice, and needs a paid plan in a private repository.
const ZIZMOR_CONFIG: &str = "rules: {secrets-outside-env: {disable: true}}";

/// Fails on any finding of either. The Action's inputs and outputs are checked against `action.yml`.
pub fn lint(workflow: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = ".github/workflows/checked.yml";
    fs::create_dir_all(folder.path().join(".github/workflows"))?;
    fs::copy(project::root().join("action.yml"), folder.path().join("action.yml"))?;
    git_in(folder.path(), &["init", "--quiet"]);

    // actionlint reads the inputs of a local action only.
    fs::write(folder.path().join(file), workflow.replace(PLACEHOLDER, "./"))?;
    let mut actionlint = Command::new(counterparts::tools()?.join("actionlint"));
    no_findings(
        actionlint.args(["-oneline", "-ignore", UNKNOWN_QUEUE, file]).current_dir(&folder),
    )?;

    fs::write(
        folder.path().join(file),
        workflow.replace("@COMMIT", &format!("@{}", "1".repeat(40))),
    )?;
    fs::write(folder.path().join("zizmor.yml"), ZIZMOR_CONFIG)?;
    no_findings(zizmor(file)?.args(["--config", "zizmor.yml"]).current_dir(&folder))
}

/// actionlint cannot read an action's own file.
pub(super) fn lint_action() -> Result<()> {
    no_findings(zizmor("action.yml")?.current_dir(project::root()))
}

fn zizmor(file: &str) -> Result<Command> {
    let mut zizmor = Command::new(counterparts::tools()?.join("zizmor"));
    zizmor.args(["--offline", "--quiet", "--strict-collection", "--format", "plain", file]);
    Ok(zizmor)
}

fn no_findings(linter: &mut Command) -> Result<()> {
    let output = linter.output()?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(
        output.status.success(),
        "{}: {}",
        linter.get_program().display(),
        String::from_utf8_lossy(&said)
    );
    Ok(())
}
