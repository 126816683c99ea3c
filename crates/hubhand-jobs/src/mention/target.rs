//! Where work starts from, and where it will land.

use hubhand_gate::continuing_branch;
use hubhand_git::Oid;
use hubhand_github::ops::{GetBranchRules, Thread, ThreadPull};

use super::Visit;
use super::ground::Ground;
use super::job::Job;
use super::route::fingerprint;
use super::state::Proposed;
use crate::error::{Result, failed};

/// More of a pull request's files than this are not named in the first message.
const LISTED_FILES: usize = 60;

pub(crate) struct Target {
    /// The commit that the change is built on.
    pub base: Oid,
    /// The commit whose files the agent starts with: `base`, or an earlier proposal on top of it.
    pub start: Oid,
    /// Where the branch's own commits begin. For a new branch that is `base`.
    pub fork_point: Oid,
    /// The commit of the base branch that `start` merges in.
    pub merged: Option<Oid>,
    /// The files on which that merge has stopped, for the agent to settle.
    pub conflicts: Vec<String>,
    /// The branch that the work is for in the end, and its tip.
    pub base_branch: (String, Oid),
    /// The branch that the work goes to. Once its pull request is merged, the gate adds a number.
    pub branch: String,
    /// `None` when the work gets a pull request of its own.
    pub pull: Option<ExistingPull>,
    /// What the model should know about this.
    pub situation: String,
}

pub(crate) struct ExistingPull {
    /// Whether hubhand opened it, so that merging it is the approval.
    pub own: bool,
    pub draft: bool,
    pub fork: bool,
    pub side_branch: String,
}

impl Visit<'_> {
    pub(crate) async fn target(&self, ground: &Ground) -> Result<Target> {
        match self.thread.and_then(|thread| Some((thread, thread.pull.as_ref()?))) {
            Some((thread, pull)) if !pull.merged => self.on_pull(ground, thread, pull).await,
            merged => {
                self.for_new_pull(
                    ground,
                    merged.map(|(_, pull)| &pull.base_ref).or(ground.checkout.branch.as_ref()),
                )
                .await
            }
        }
    }

    /// Where work for a thread waits for a person.
    pub(super) fn proposed_branch(&self, number: u64) -> String {
        format!("{}proposed/{number}", self.desk.run.settings.branch_prefix.0)
    }

    async fn for_new_pull(&self, ground: &Ground, wanted_base: Option<&String>) -> Result<Target> {
        let desk = self.desk;
        let mut base_branch = (ground.default_branch.clone(), ground.trusted.clone());
        if let Some(name) = wanted_base
            && let Some(tip) = self.tip(ground, name).await?
        {
            base_branch = (name.clone(), tip);
        }
        let prefix = &desk.run.settings.branch_prefix.0;
        let branch = match self.thread {
            Some(thread) => format!("{prefix}issue-{}", thread.number),
            // One run may hold several jobs or steps, each with an instruction of its own.
            None => format!(
                "{prefix}run-{}-{:.6}",
                desk.workflow.run_id,
                fingerprint(&format!("{}{}", desk.workflow.key, self.request.instruction))
            ),
        };
        let (continued, tip) = tokio::join!(
            continuing_branch(desk.executor.client(), &desk.workflow.repo, &branch),
            self.tip(ground, &branch)
        );
        let continued = continued?.branch;
        let earlier = if continued == branch { tip? } else { self.tip(ground, &continued).await? };
        let (mut situation, mut begins) =
            (format!("You are on {}.", base_branch.0), base_branch.1.clone());
        if let Some(tip) = &earlier
            && let Some(fork_point) =
                ground.store().merge_base(&desk.remote().await?, &base_branch.1, tip).await?
        {
            situation = format!(
                "You are on {continued}, which holds earlier work on this. {}",
                changes(ground, &base_branch.0, &fork_point, tip).await?
            );
            begins = fork_point;
        }
        let base = earlier.unwrap_or_else(|| base_branch.1.clone());
        Ok(Target {
            start: base.clone(),
            base,
            fork_point: begins,
            merged: None,
            conflicts: Vec::new(),
            base_branch,
            branch,
            pull: None,
            situation,
        })
    }

    async fn on_pull(&self, ground: &Ground, thread: &Thread, pull: &ThreadPull) -> Result<Target> {
        let range = self.pull_range(ground, thread.number, pull).await?;
        let own = self.desk.is_own_pull(thread);
        let mut situation = format!(
            "You are on the pull request's head. {}",
            changes(ground, &pull.base_ref, &range.merge_base, &range.head).await?
        );
        let (mut start, mut side_branch) =
            (range.head.clone(), self.proposed_branch(thread.number));
        let mut merged = None;
        // A merge starts from the pull request as it is.
        if self.job() != Job::ResolveConflicts
            && let Some((proposed, tip)) = self.waiting_proposal(ground, &range.head).await?
        {
            situation += "\nThe change that you proposed earlier still waits for approval, and is applied on top.";
            (start, side_branch, merged) = (tip, proposed.branch.clone(), proposed.merged.clone());
        }
        Ok(Target {
            base: range.head,
            start,
            fork_point: range.merge_base,
            merged,
            conflicts: Vec::new(),
            base_branch: (pull.base_ref.clone(), range.base_tip),
            branch: pull.head_ref.clone(),
            pull: Some(ExistingPull {
                own,
                draft: pull.draft,
                fork: pull.cross_repository,
                side_branch,
            }),
            situation,
        })
    }

    /// An earlier proposal that is not in `head` yet, and its commits on top of `head`.
    async fn waiting_proposal(
        &self,
        ground: &Ground,
        head: &Oid,
    ) -> Result<Option<(&Proposed, Oid)>> {
        let Some(proposed) = &self.state.proposed else { return Ok(None) };
        let Some(tip) = self.tip(ground, &proposed.branch).await? else { return Ok(None) };
        let store = ground.store();
        let Some(fork_point) = store.merge_base(&self.desk.remote().await?, head, &tip).await?
        else {
            return Ok(None);
        };
        if fork_point == *head || fork_point == tip {
            return Ok((fork_point != tip).then_some((proposed, tip)));
        }
        let Some(base) = &proposed.base else { return Ok(None) };
        let replayed =
            store.replay(&store.change(base, &tip, proposed.merged.as_ref()).await?, head).await?;
        if replayed.is_none() {
            self.desk.run.note(format!("The earlier proposal on `{}` no longer fits the pull request, so it was not built on.", proposed.branch));
        }
        Ok(replayed.filter(|change| !change.is_empty()).map(|change| (proposed, change.head)))
    }

    /// Finds out what would refuse the push while that still costs nothing. Returns whether commits must be signed.
    pub(crate) async fn check_landing(&self, ground: &Ground, target: &Target) -> Result<bool> {
        let desk = self.desk;
        let rules = |branch: &String| desk.read(GetBranchRules::new(desk.repo(), branch.clone()));
        let side_branch =
            target.pull.as_ref().map_or(&target.base_branch.0, |pull| &pull.side_branch);
        let remote = desk.remote().await?;
        let (may_push, own, other) = tokio::join!(
            ground.store().may_push(&remote),
            rules(&target.branch),
            rules(side_branch)
        );
        if !may_push? {
            return Err(failed(
                "The token may not push, so no change could land. Give the job `contents: write` under `permissions:`.",
            ));
        }
        let demanded = [own, other]
            .into_iter()
            .flatten()
            .flat_map(|found| found.rules)
            .any(|rule| rule.r#type == "required_signatures");
        Ok(demanded || desk.run.settings.verified_commits)
    }
}

async fn changes(ground: &Ground, base_branch: &str, from: &Oid, to: &Oid) -> Result<String> {
    let files = ground.store().files(from, to).await?;
    let names: Vec<String> =
        files.iter().take(LISTED_FILES).map(|file| hubhand_text::one_line(&file.path)).collect();
    let more = if files.len() > names.len() {
        format!(" and {} more", files.len() - names.len())
    } else {
        String::new()
    };
    Ok(format!(
        "`git diff origin/{base_branch}...` shows its changes, to: {}{more}.",
        names.join(", ")
    ))
}
