//! The checkout of a workflow's agent, and how its working tree becomes commits.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use hubhand_gate::Trigger;
use hubhand_git::{Change, Checkout, Identity, Oid, Worktree};
use hubhand_github::ops::GetPullRequest;
use hubhand_text::{Leak, code_span};

use super::WorkflowRun;
use crate::capture::{self, Baseline};
use crate::error::Result;
use crate::guidance::Guidance;
use crate::workshop::Workshop;
use crate::{Host, Run};

/// The largest file that `upload_asset` reads. The policy may allow less.
const MAX_ASSET_BYTES: u64 = 50 << 20;

/// A checkout whose own `.git` is out of reach.
pub(super) struct Ground {
    pub worktree: Worktree,
    start: Oid,
    baseline: Baseline,
    /// For the model: what is checked out.
    pub situation: String,
}

/// What the output tools take files and commits from.
pub(super) struct Bench {
    pub run: Run,
    pub workshop: Workshop,
    pub ground: Option<Ground>,
    /// The checkout, and then the other folders that the agent may use.
    pub folders: Vec<PathBuf>,
    pub author: Identity,
}

impl WorkflowRun {
    /// Takes over the checkout at `root`, if there is one, and moves it to the triggering pull request.
    pub(super) async fn ground(
        &self,
        run: &Run,
        root: &Path,
    ) -> Result<(Option<Ground>, Guidance)> {
        let checkout = if root.join(".git").exists() { Checkout::find(root).await? } else { None };
        let Some((mut start, checkout)) =
            checkout.and_then(|checkout| Some((checkout.head.clone()?, checkout)))
        else {
            return Ok((None, Guidance::default()));
        };
        let remote = match self.offline {
            true => {
                hubhand_git::Remote::new(self.executor.client().endpoints().web(&self.repo), "")
            }
            false => self.executor.remote(&self.repo).await?,
        };
        let mut worktree = Worktree::take_over(&checkout, &remote).await?;
        if let Some((claim, place)) = claim_links(&self.host).filter(|_| self.source.is_some()) {
            let _ = std::fs::remove_file(&place);
            std::os::unix::fs::symlink(&checkout.root, place).map_err(hubhand_git::Error::from)?;
            worktree.leave_claim(&claim)?;
        }
        let store = worktree.store().clone();
        // Guidance instructs the agent, so it comes from where the workflow does and never from a pull request.
        let trusted = match self
            .source
            .as_ref()
            .filter(|source| source.repo == self.repo || self.event.is_on_pull_request())
        {
            Some(source) if source.repo == self.repo => source.commit.parse()?,
            Some(_) => self.text("/pull_request/base/sha").map_or(Ok(start.clone()), str::parse)?,
            None => start.clone(),
        };
        store.fetch_commit(&remote, &trusted).await?;
        let guidance = Guidance::of_commit(&store, &trusted).await?;

        let mut branch = checkout.branch.clone().unwrap_or_else(|| "work".to_owned());
        let (mut situation, mut known) =
            (format!("Checked out: {}", code_span(&branch)), Vec::new());
        if let Some(Trigger::PullRequest(number)) = self
            .gate_run()
            .trigger
            .filter(|_| self.workflow.checkouts.follows_pull_request && !self.offline)
        {
            let pull = self.read(GetPullRequest::new(self.repo.clone(), number)).await?;
            let fork = pull.head_repository.as_ref().map(ToString::to_string);
            if pull.head_repository.as_ref() == Some(&self.repo)
                || self.route().is_some_and(|route| route.admits_fork(fork.as_deref()))
            {
                // An event that names a commit was admitted for that commit.
                let head: Oid =
                    self.text("/pull_request/head/sha").unwrap_or(&pull.head_sha).parse()?;
                let base: Oid = pull.base_sha.parse()?;
                store.fetch_commit(&remote, &head).await?;
                store.fetch_commit(&remote, &base).await?;
                store.merge_base(&remote, &base, &head).await?;
                worktree.start_from(&head).await?;
                situation = format!(
                    "Checked out: the head of #{number}, whose base is {}",
                    code_span(&format!("origin/{}", pull.base))
                );
                (start, branch, known) = (head, pull.branch, vec![(pull.base, base)]);
            } else if checkout.branch.is_some() {
                situation += &format!(
                    ". #{number} comes from a fork, so read its changes with your GitHub tools."
                );
                run.note(format!("#{number} comes from a fork that `forks` does not list, so its code was not checked out."));
            } else {
                worktree.start_from(&trusted).await?;
                (start, situation) = (
                    trusted,
                    format!(
                        "Checked out: the base of #{number}. It comes from a fork, so read its changes with your GitHub tools."
                    ),
                );
            }
        }
        for path in Baseline::take(&worktree).await?.credentials(run, &checkout.root) {
            worktree.set_aside(&path)?;
        }
        worktree.lend_git(
            &branch,
            &known.iter().map(|(name, commit)| (name.as_str(), commit)).collect::<Vec<_>>(),
        )?;
        name_origin(&checkout.root, remote.url()).map_err(hubhand_git::Error::from)?;
        let baseline = Baseline::take(&worktree).await?;
        Ok((Some(Ground { worktree, start, baseline, situation }), guidance))
    }
}

/// Where the agent's step notes what it has taken out of a checkout, and out of which.
fn claim_links(host: &Host) -> Option<(PathBuf, PathBuf)> {
    let temp = Path::new(super::variable(host, "RUNNER_TEMP")?);
    Some((temp.join("hubhand-claim"), temp.join("hubhand-claimed-checkout")))
}

/// Gives the checkout its own `.git` back, if the agent's step was killed before it could.
pub fn restore_checkout(host: &Host) -> Result<()> {
    let claimed =
        claim_links(host).and_then(|(claim, place)| Some((claim, place.read_link().ok()?)));
    Ok(claimed.map_or(Ok(()), |(claim, root)| Worktree::give_back(&root, &claim))?)
}

/// Without a remote, `git switch BRANCH` does not find `origin/BRANCH`.
fn name_origin(root: &Path, url: &str) -> std::io::Result<()> {
    let mut config = std::fs::File::options().append(true).open(root.join(".git/config"))?;
    writeln!(
        config,
        "[remote \"origin\"]\nurl = {url}\nfetch = +refs/heads/*:refs/remotes/origin/*"
    )
}

impl Bench {
    /// The known commit that the agent's branch builds on, and one that it has merged in.
    ///
    /// git runs in the sandbox, since the agent could have planted anything in its folder. The answer needs no
    /// trust: only commits of our own store count, and the gate checks them against the server.
    async fn footing(&self, ground: &Ground) -> Result<(Oid, Option<Oid>)> {
        let (store, mut listing, mut merged) = (ground.worktree.store(), String::new(), None);
        if let Some(sandbox) = self.workshop.sandbox() {
            let asked = sandbox.run("git rev-parse -q --verify MERGE_HEAD | sed 's/^/- - /'; git rev-list --first-parent --parents -n 100 HEAD", Duration::from_secs(60)).await;
            // With no answer, the work counts as building on the start.
            let _ = asked.map(|output| output.file.take(1 << 16).read_to_string(&mut listing));
        }
        for line in listing.lines() {
            let mut ids = line.split(' ').map(|id| id.parse::<Oid>().ok());
            if let Some(commit) = ids.next().flatten()
                && store.has(&commit).await?
            {
                return Ok((commit, merged));
            }
            if let Some(other) = ids.nth(1).flatten().filter(|_| merged.is_none())
                && store.has(&other).await?
            {
                merged = Some(other);
            }
        }
        Ok((ground.start.clone(), None))
    }

    /// The tree of the agent's work on top of `base`.
    async fn tree(&self, ground: &Ground, base: &Oid) -> Result<Oid> {
        let (store, settings) = (ground.worktree.store(), &self.run.settings);
        let protected = |path: &str| settings.protected_paths.matches(path);
        let captured = ground
            .baseline
            .capture(&ground.worktree, &ground.start, &self.workshop.written(), &protected)
            .await?;
        let mut tree = captured.tree;
        if *base != ground.start {
            // What is left out must stay as `base` has it, and not go back to the start.
            let mut files = store.files(base, &tree).await?;
            files.retain(|file| {
                !captured.left_out.iter().any(|left| {
                    file.path == left.path
                        || left.path.ends_with('/') && file.path.starts_with(&left.path)
                })
            });
            tree = store.tree_with(base, &files).await?;
        }
        self.run.update(|record| record.left_out = captured.left_out);
        capture::describe(&self.run, store, base, &tree).await?;
        Ok(tree)
    }

    async fn commit(&self, ground: &Ground, message: &str) -> Result<Change> {
        let store = ground.worktree.store();
        let (base, merged) = self.footing(ground).await?;
        let tree = self.tree(ground, &base).await?;
        let head = match merged.is_none() && store.commit(&base).await?.tree == tree {
            true => base.clone(),
            false => {
                store
                    .new_commit(
                        &tree,
                        &[&base].into_iter().chain(&merged).collect::<Vec<_>>(),
                        message,
                        &self.author,
                    )
                    .await?
            }
        };
        Ok(store.change(&base, &head, merged.as_ref()).await?)
    }

    /// The edits as a patch, so that work which no item carries is not lost.
    pub async fn patch(&self) -> Result<Option<Vec<u8>>> {
        let Some(ground) = &self.ground else { return Ok(None) };
        let patch = ground
            .worktree
            .store()
            .patch(&ground.start, &self.tree(ground, &ground.start).await?)
            .await?;
        Ok(Some(patch).filter(|patch| {
            !patch.is_empty() && self.run.host.secrets.scan(patch) != Some(Leak::Known)
        }))
    }
}

#[async_trait]
impl hubhand_gate::Workspace for Bench {
    async fn change(&self, message: &str) -> Result<Change, String> {
        let ground = self.ground.as_ref().ok_or("there is no checkout to take changes from")?;
        self.commit(ground, message).await.map_err(|error| error.to_string())
    }

    async fn file(&self, path: &str) -> Result<Vec<u8>, String> {
        let unreadable = |error: std::io::Error| format!("`{path}` cannot be read: {error}");
        let outside = || format!("`{path}` is not a file in the checkout or the scratch folder");
        let real = self.folders[0].join(path).canonicalize().map_err(unreadable)?;
        let folder = self
            .folders
            .iter()
            .filter_map(|folder| folder.canonicalize().ok())
            .find(|folder| real.starts_with(folder))
            .ok_or_else(outside)?;
        // Opened through the folder, so that a link which a command swaps in cannot lead out of it.
        let folder_handle =
            cap_std::fs::Dir::open_ambient_dir(&folder, cap_std::ambient_authority())
                .map_err(unreadable)?;
        let inside = real.strip_prefix(&folder).unwrap_or(&real);
        if !folder_handle
            .metadata(inside)
            .is_ok_and(|found| found.is_file() && found.len() <= MAX_ASSET_BYTES)
        {
            return Err(format!("`{path}` is not a file of 50 MB or less"));
        }
        folder_handle.read(inside).map_err(unreadable)
    }
}
