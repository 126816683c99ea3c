//! The file policy of the code kinds, applied to the real tree difference of every commit that would be pushed.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hubhand_git::{Change, Commit, FileChange, Mode, Oid, Remote, Store};
use hubhand_github::Repo;
use hubhand_text::code_span;

use super::protected::Handling;
use super::{Files, Format, IfNoChanges, Work};
use crate::context::{Context, HOLDS_SECRET, Stop, require};

pub(super) const WORKFLOWS: &str = ".github/workflows/";

/// What the commits are meant for, which is what the agent's word about them is checked against.
pub(crate) struct Destination<'a> {
    pub repo: &'a Repo,
    /// The branch that the pull request merges into.
    pub base_branch: &'a str,
    /// The pull request's head, where the commits go on top of one.
    pub head: Option<Oid>,
}

/// Paths for a sentence, as code.
pub(crate) fn listed<S: AsRef<str>>(paths: impl IntoIterator<Item = S>) -> String {
    const SHOWN: usize = 20;
    let paths: Vec<String> = paths.into_iter().map(|path| code_span(path.as_ref())).collect();
    let more = paths
        .len()
        .checked_sub(SHOWN)
        .filter(|more| *more > 0)
        .map(|more| format!(" and {more} more"));
    paths[..paths.len().min(SHOWN)].join(", ") + &more.unwrap_or_default()
}

async fn files_by_commit(
    store: &Store,
    change: &Change,
) -> Result<Vec<(Commit, Vec<FileChange>)>, Stop> {
    let mut commits = Vec::new();
    for commit in store.commits(change).await? {
        let files = store.files_of(&commit).await?;
        commits.push((commit, files));
    }
    Ok(commits)
}

fn paths(commits: &[(Commit, Vec<FileChange>)]) -> BTreeSet<String> {
    commits.iter().flat_map(|(_, files)| files).map(|file| file.path.clone()).collect()
}

impl Files {
    /// Takes the item's commits in, trims them as the options say, and checks what is left.
    pub async fn inspect(
        &self,
        cx: &mut Context<'_>,
        to: &Destination<'_>,
        may_be_empty: bool,
    ) -> Result<Work, Stop> {
        let (gate, landing) = (cx.gate, &cx.gate.landing);
        if cx.change.is_none() && cx.item.mailbox.is_none() {
            if cx.rehearsal {
                return Err(Stop::Held);
            }
            if !may_be_empty {
                return Err(self.nothing_to_land(cx));
            }
        }
        let store = landing.store.clone().map_or_else(Store::new, Ok)?;
        let mut change = receive(cx, &store, to).await?;
        let mut commits = files_by_commit(&store, &change).await?;

        let unwanted =
            |path: &str| landing.protected_paths.matches(path) || self.excluded_files.matches(path);
        let (left_out, excluded): (Vec<String>, Vec<String>) = (paths(&commits).into_iter())
            .filter(|path| unwanted(path))
            .partition(|path| landing.protected_paths.matches(path));
        let arrived = change.head.clone();
        if !(left_out.is_empty() && excluded.is_empty()) {
            change = store.without(&change, &unwanted).await?;
        }
        if self.patch_format == Format::Am
            && commits.iter().any(|(commit, _)| commit.parents.len() > 1)
        {
            let refusal =
                "it merges another branch, which `patch-format: am` cannot carry; use `bundle`";
            change = store
                .replay(&change, &change.base)
                .await?
                .ok_or_else(|| Stop::Refused(refusal.into()))?;
        }
        if change.head != arrived {
            commits = files_by_commit(&store, &change).await?;
        }
        if !left_out.is_empty() {
            cx.note(format!(
                "Left out, since `protected_paths` covers them: {}.",
                listed(&left_out)
            ));
        }
        if !excluded.is_empty() {
            cx.note(format!("Left out by `excluded-files`: {}.", listed(&excluded)));
        }

        let paths = paths(&commits);
        if paths.is_empty() && change.merged.is_none() && !may_be_empty {
            require!(left_out.is_empty(), "it changes only protected paths: {}", listed(&left_out));
            return Err(self.nothing_to_land(cx));
        }
        let those = |test: &dyn Fn(&str) -> bool| {
            paths.iter().filter(|path| test(path)).cloned().collect::<Vec<_>>()
        };
        let stuck = those(&unwanted);
        require!(
            stuck.is_empty(),
            "it changes {}, which cannot be taken out of a merge",
            listed(&stuck)
        );
        if let Some(allowed) = &self.allowed_files {
            let outside = those(&|path| !allowed.matches(path));
            let allowed = listed(allowed.patterns());
            require!(
                outside.is_empty(),
                "it changes {}, and `allowed-files` allows only {allowed}",
                listed(&outside)
            );
        }
        let workflows = those(&|path| path.starts_with(WORKFLOWS));
        require!(
            workflows.is_empty() || self.allow_workflows,
            "it changes {}, which needs `allow-workflows: true` and an App token that may write workflows",
            listed(&workflows)
        );
        let protection = &self.protected_files.0;
        let sensitive = those(&|path| protection.covers(path));
        require!(
            sensitive.is_empty() || protection.policy != Handling::Blocked,
            "it changes {}, and `protected-files` is `blocked`",
            listed(&sensitive)
        );
        let most = self.max_patch_files.unwrap_or(gate.global.max_patch_files);
        require!(
            paths.len() as u64 <= most,
            "it changes {} files, and `max-patch-files` is {most}",
            paths.len()
        );

        let mut size = 0;
        for (commit, files) in &commits {
            size += check_contents(cx, &store, commit, files).await?;
        }
        let most = self.max_patch_size.unwrap_or(gate.global.max_patch_size).get();
        require!(
            size <= most * 1024,
            "its patch has {} KB, and `max-patch-size` is {most}",
            size.div_ceil(1024)
        );

        cx.shown.insert("files".into(), paths.into_iter().collect());
        Ok(Work {
            store,
            repo: to.repo.clone(),
            change,
            signed: self.signed_commits,
            left_out,
            sensitive,
        })
    }

    fn nothing_to_land(&self, cx: &mut Context) -> Stop {
        let reason = "no file has changed".to_owned();
        match self.if_no_changes {
            IfNoChanges::Error => {
                return Stop::Refused(reason + ", and `if-no-changes` is `error`");
            }
            IfNoChanges::Warn => cx.note("The agent asked for this without changing a file."),
            IfNoChanges::Ignore => {}
        }
        Stop::Skipped(reason)
    }
}

/// Imports the commits. Whatever they build on that the destination lacks becomes part of the change, so that
/// naming a stranger's commit as the base cannot carry it past the checks.
async fn receive(cx: &Context<'_>, store: &Store, to: &Destination<'_>) -> Result<Change, Stop> {
    cx.online()?;
    let remote = cx.executor.remote(to.repo).await?;
    let base_tip = async || {
        let missing = || Stop::Refused(format!("{} has no branch `{}`", to.repo, to.base_branch));
        store.fetch_branch(&remote, to.base_branch).await?.ok_or_else(missing)
    };
    let tip = async || match &to.head {
        Some(head) => Ok(head.clone()),
        None => base_tip().await,
    };
    let change = match (&cx.item.mailbox, cx.change) {
        (Some(mailbox), _) => {
            let patches = BASE64_STANDARD.decode(&mailbox.base64);
            let patches = patches
                .map_err(|error| Stop::Refused(format!("its patches are damaged: {error}")))?;
            let base = if let Some(base) = &mailbox.base { base.clone() } else { tip().await? };
            store.change_from_mailbox(&remote, &base, patches).await?
        }
        (None, Some(change)) if change.merged.is_some() => {
            store.import(&remote, change).await?;
            change.clone()
        }
        (None, Some(change)) => {
            import_finding_merge(store, &remote, change, to.base_branch).await?
        }
        (None, None) => {
            let tip = tip().await?;
            return Ok(store.change(&tip, &tip, None).await?);
        }
    };
    if let Some(merged) = &change.merged {
        let shared = store.merge_base(&remote, &base_tip().await?, merged).await?;
        require!(
            shared.as_ref() == Some(merged),
            "it merges {}, which is not on `{}`",
            merged.short(),
            to.base_branch
        );
    }
    if [&cx.gate.landing.start, &to.head]
        .into_iter()
        .flatten()
        .any(|trusted| *trusted == change.base)
    {
        return Ok(change);
    }
    match store.merge_base(&remote, &tip().await?, &change.base).await? {
        Some(shared) if shared == change.base => Ok(change),
        Some(shared) => Ok(store.change(&shared, &change.head, change.merged.as_ref()).await?),
        None => {
            Err(Stop::Refused(format!("its commits share no history with `{}`", to.base_branch)))
        }
    }
}

/// Another agent's bundle does not say that it merges the base branch, whose commits are not its own.
async fn import_finding_merge(
    store: &Store,
    remote: &Remote,
    change: &Change,
    base_branch: &str,
) -> Result<Change, Stop> {
    let imported = store.import(remote, change).await;
    let is_straight = match imported {
        Ok(()) => store.commits(change).await?.iter().all(|commit| commit.parents.len() < 2),
        Err(hubhand_git::Error::DamagedChange(_)) => false,
        Err(error) => return Err(error.into()),
    };
    if is_straight {
        return Ok(change.clone());
    }
    let tip = store.fetch_branch(remote, base_branch).await?.unwrap_or_else(|| change.base.clone());
    // This fetches both histories back to where they part, which is all that such a merge builds on.
    store.merge_base(remote, &tip, &change.base).await?;
    store.import(remote, change).await?;
    let commits = store.commits(change).await?;
    let merges = commits.iter().rev().filter(|commit| commit.parents.len() > 1);
    for parent in merges.flat_map(|merge| &merge.parents) {
        if store.is_ancestor(parent, &tip).await?
            && !store.is_ancestor(parent, &change.base).await?
        {
            return Ok(store.change(&change.base, &change.head, Some(parent)).await?);
        }
    }
    Ok(change.clone())
}

/// Refuses secrets and files that belong in LFS. Returns the size of the commit's own patch.
async fn check_contents(
    cx: &Context<'_>,
    store: &Store,
    commit: &Commit,
    files: &[FileChange],
) -> Result<usize, Stop> {
    let is_secret = |text: &String| cx.executor.is_secret_in(text.as_bytes());
    let people = [&commit.author, &commit.committer]
        .map(|person| format!("{} {}", person.name, person.email));
    require!(
        !people.iter().chain([&commit.message]).any(is_secret),
        "{HOLDS_SECRET}, in a commit's message"
    );
    require!(!files.iter().any(|file| is_secret(&file.path)), "{HOLDS_SECRET}, in a file's name");

    let written: Vec<FileChange> = files
        .iter()
        .filter(|file| file.after.as_ref().is_some_and(|(mode, _)| *mode != Mode::Submodule))
        .cloned()
        .collect();
    let ids: Vec<Oid> =
        written.iter().filter_map(|file| Some(file.after.as_ref()?.1.clone())).collect();
    let own_patch = async {
        match &commit.parents[..] {
            [ours, theirs] => {
                store.patch(&store.merge(ours, theirs).await?.tree, &commit.tree).await
            }
            parents => store.patch(parents.first().unwrap_or(&commit.id), &commit.tree).await,
        }
    };
    let (blobs, in_lfs, patch) =
        tokio::try_join!(store.blobs(&ids), store.lfs_paths(&commit.id, &written), own_patch)?;
    if let Some((file, _)) =
        written.iter().zip(&blobs).find(|(_, blob)| cx.executor.is_secret_in(blob))
    {
        return Err(Stop::Refused(format!("{HOLDS_SECRET}, in {}", code_span(&file.path))));
    }
    require!(
        in_lfs.is_empty(),
        "it changes {}, in Git LFS, whose objects hubhand cannot upload",
        listed(&in_lfs)
    );
    Ok(patch.len())
}

impl Work {
    /// A branch here would also hold the fork's own commits, and a workflow among them would run with secrets.
    pub async fn check_fork(&self, cx: &Context<'_>, base_branch: &str) -> Result<(), Stop> {
        let unrelated =
            || Stop::Refused(format!("the fork shares no history with `{base_branch}`"));
        let tip = self.fetch(cx, base_branch).await?.ok_or_else(unrelated)?;
        let remote = cx.executor.remote(&self.repo).await?;
        let shared =
            self.store.merge_base(&remote, &tip, &self.change.base).await?.ok_or_else(unrelated)?;
        let files = self.store.files(&shared, &self.change.base).await?;
        let is_barred = |path: &&String| {
            path.starts_with(WORKFLOWS) || cx.gate.landing.protected_paths.matches(path)
        };
        let barred: Vec<&String> = files.iter().map(|file| &file.path).filter(is_barred).collect();
        require!(
            barred.is_empty(),
            "the fork changes {}, so its commits cannot go on a branch here",
            listed(&barred)
        );
        Ok(())
    }
}
