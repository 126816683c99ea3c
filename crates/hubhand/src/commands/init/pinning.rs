//! Pins a copied step to a commit, since it will run beside the model's key and a token that can write.

use std::process::Stdio;
use std::time::Duration;

use super::ci::Step;
use crate::actions_files::is_commit;

const PATIENCE: Duration = Duration::from_secs(15);

/// Replaces the step's tag or branch by its commit, or gives the step that the user must take instead.
pub(super) async fn pin(step: &mut Step, server: &str) -> Option<String> {
    let uses = step.yaml["uses"].as_str()?.to_owned();
    let (action, reference) =
        uses.split_once('@').filter(|(_, reference)| !is_commit(reference))?;
    let repo: Vec<&str> = action.split('/').take(2).collect();
    let Some(commit) = commit_of(&format!("{server}/{}.git", repo.join("/")), reference).await
    else {
        return Some(format!(
            "Pin `{uses}` to a commit in the workflow. It could not be looked up."
        ));
    };
    step.yaml["uses"] = format!("{action}@{commit}").into();
    step.version = Some(reference.to_owned());
    None
}

/// Asks git, which needs no token for a public repository.
async fn commit_of(url: &str, reference: &str) -> Option<String> {
    // An annotated tag's own id is not its commit's.
    let names = [
        format!("refs/tags/{reference}^{{}}"),
        format!("refs/tags/{reference}"),
        format!("refs/heads/{reference}"),
    ];
    let mut git = tokio::process::Command::new("git");
    git.args(["ls-remote", "--", url])
        .args(&names)
        .env("GIT_TERMINAL_PROMPT", "0")
        .stdin(Stdio::null())
        .kill_on_drop(true);
    let output = tokio::time::timeout(PATIENCE, git.output()).await.ok()?.ok()?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let commit = |name: &String| {
        listing.lines().find_map(|line| line.strip_suffix(name.as_str())?.strip_suffix('\t'))
    };
    names.iter().find_map(commit).map(str::to_owned)
}
