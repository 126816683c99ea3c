//! `hubhand mcp --policy`: another agent records outputs under a policy, for `hubhand apply`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use hubhand_gate::{Recorder, Workspace};
use hubhand_git::{Change, Checkout, Oid, Worktree};
use hubhand_text::Secrets;
use hubhand_tools::{McpServer, saved_output_tools};

use super::Args;
use crate::Environment;
use crate::commands::apply::{RunArgs, open_gate};
use crate::console::{say, usage};

const INSTRUCTIONS: &str = "These tools queue changes to GitHub, which are applied after you finish. \
    For a pull request or a push, commit your work with git first.";

pub(super) async fn server(
    policy: &Path,
    args: &Args,
    secrets: &Secrets,
    environment: &Environment,
) -> anyhow::Result<McpServer> {
    let run = RunArgs { repo: args.repo.clone(), ..RunArgs::default() };
    let gate = open_gate(policy, &run, true, secrets, environment).await?;
    let start =
        Checkout::find(Path::new(".")).await.ok().flatten().and_then(|checkout| checkout.head);
    let folder = Folder { root: Path::new(".").canonicalize()?, start };
    let (recorder, items) = (Recorder::new(Arc::new(gate), Some(Arc::new(folder))), args.items());
    let tools = saved_output_tools(Arc::new(recorder), &items).map_err(|error| {
        usage(format!(
            "Cannot record to {}: {error}. Name another file with --items.",
            items.display()
        ))
    })?;
    say(&format!(
        "Recording. To apply: hubhand apply --policy {} {}",
        policy.display(),
        items.display()
    ));
    Ok(McpServer::of_tools(tools, INSTRUCTIONS))
}

/// The folder that the server was started in, where the other agent works.
struct Folder {
    root: PathBuf,
    start: Option<Oid>,
}

#[async_trait]
impl Workspace for Folder {
    /// Only what is committed, since the working tree may also hold a person's own files.
    async fn change(&self, _message: &str) -> Result<Change, String> {
        let commits = async {
            let (Some(start), Some(checkout)) = (&self.start, Checkout::find(&self.root).await?)
            else {
                anyhow::bail!("the server was not started in a git checkout that has a commit");
            };
            let Some(head) = checkout.head.as_ref().filter(|head| *head != start) else {
                anyhow::bail!(
                    "nothing has been committed since the server started. Commit your work, and call again"
                );
            };
            let worktree = Worktree::watch(&checkout)?;
            anyhow::ensure!(
                worktree.store().is_ancestor(start, head).await?,
                "your commits must build on {start}"
            );
            Ok(worktree.store().change(start, head, None).await?)
        };
        commits.await.map_err(|error| error.to_string())
    }

    async fn file(&self, path: &str) -> Result<Vec<u8>, String> {
        let file =
            self.root.join(path).canonicalize().map_err(|error| format!("{path}: {error}"))?;
        if !file.starts_with(&self.root) || !file.is_file() {
            return Err(format!("{path} is not a file inside {}", self.root.display()));
        }
        tokio::fs::read(file).await.map_err(|error| format!("{path}: {error}"))
    }
}
