//! Chooses the pull request's branch and base, and gets the commits onto that branch.

use hubhand_github::Repo;
use hubhand_github::ops::PullRequest;

use super::{CreatePullRequest, Item, Plan};
use crate::code::{Blocked, Tip, branch_name, latest_pull};
use crate::context::{Context, Stop, require};
use crate::kinds::shared::default_branch;

pub(super) enum Pushed {
    /// With the pull request that the branch already has.
    ToOwnBranch(String, Option<Box<PullRequest>>),
    Aside,
}

impl CreatePullRequest {
    pub(super) fn branch(&self, cx: &Context, item: &Item) -> Result<String, Stop> {
        let run = &cx.gate.run;
        if let Some(fixed) = &cx.gate.landing.branch {
            return Ok(fixed.clone());
        }
        let named = item.branch.as_deref().map(branch_name).filter(|name| !name.is_empty());
        if let Some(allowed) = &self.allowed_branches {
            let source = named.as_deref().or(run.branch.as_deref()).unwrap_or_default();
            require!(
                allowed.matches(source),
                "`branch` is `{source}`, and `allowed-branches` allows {}",
                allowed.listed()
            );
        }
        let name = match named {
            Some(name) if self.preserve_branch_name => name,
            named => {
                branch_name(&named.unwrap_or_else(|| format!("hubhand/{}", run.workflow_id)))
                    + "-"
                    + &cx.key
            }
        };
        let prefix = self.branch_prefix.as_deref().unwrap_or_default();
        Ok(format!("{prefix}{}", name.strip_prefix(prefix).unwrap_or(&name)))
    }

    pub(super) async fn base(
        &self,
        cx: &Context<'_>,
        repo: &Repo,
        named: Option<&str>,
    ) -> Result<String, Stop> {
        if let Some(named) = named.filter(|named| self.allowed_base_branches.matches(named)) {
            return Ok(named.into());
        }
        let run = &cx.gate.run;
        let usual =
            match self.base_branch.as_ref().or(run.branch.as_ref().filter(|_| *repo == run.repo)) {
                Some(branch) => branch.clone(),
                None => default_branch(cx, repo).await?,
            };
        require!(
            named.is_none_or(|named| named == usual),
            "`base` must be `{usual}`; `allowed-base-branches` allows {} besides",
            self.allowed_base_branches.listed()
        );
        Ok(usual)
    }

    pub(super) async fn push(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        branch: String,
        pull: Option<PullRequest>,
    ) -> Result<Pushed, Stop> {
        let (work, landing) = (&plan.work, &cx.gate.landing);
        let open = pull.as_ref().filter(|pull| pull.state == "open");
        let continues = landing.branch.is_some();
        let mut tip =
            open.map(|pull| pull.head_sha.parse()).transpose()?.map_or(Tip::Unknown, Tip::At);
        let is_models_name = !continues && !branch.ends_with(&cx.key);
        if is_models_name && !open.is_some_and(|pull| pull.body.contains(&cx.marker(""))) {
            tip = self.claim(cx, plan, &branch, open).await?;
        }
        if let Some(open) = open.filter(|_| landing.disable_auto_merge) {
            work.stop_auto_merge(cx, open).await?;
        }
        let landed = match continues {
            true => work.land_on(cx, &branch, tip).await?,
            false => work.land_alone(cx, &branch, tip).await?,
        };
        match (landed, open) {
            (Ok(commit), _) => {
                work.record(cx, &branch, commit, &plan.base);
                let reusable = pull.filter(|pull| continues || pull.state == "open");
                Ok(Pushed::ToOwnBranch(branch, reusable.map(Box::new)))
            }
            (Err(Blocked::Protected(why)), None) => {
                Err(Stop::Failed(format!("could not push `{branch}`: {why}")))
            }
            // A person has added to what an earlier attempt opened.
            (Err(_), Some(open)) if !continues => {
                work.record(cx, &branch, open.head_sha.parse()?, &plan.base);
                cx.note(format!("Nothing was pushed: an earlier attempt opened #{}, and its branch holds other commits than these.", open.number));
                Ok(Pushed::ToOwnBranch(branch, pull.map(Box::new)))
            }
            (Err(blocked), Some(open)) => {
                let side = landing
                    .side_branch
                    .clone()
                    .unwrap_or_else(|| format!("{branch}-{}", &cx.key[..8]));
                let side = work.land_aside(cx, &side, &branch).await?;
                cx.note(format!(
                    "The commits are on `{side}` and not in #{}, since {blocked}",
                    open.number
                ));
                Ok(Pushed::Aside)
            }
            (Err(Blocked::Taken), None) => {
                let other =
                    work.land_aside(cx, &format!("{branch}-{}", &cx.key[..8]), &plan.base).await?;
                let pull = latest_pull(cx.online()?, &work.repo, &other).await?;
                Ok(Pushed::ToOwnBranch(other, pull.map(Box::new)))
            }
        }
    }

    /// A name of the model's choosing may be any branch, so nothing is pushed to one that is not this item's.
    async fn claim(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        branch: &str,
        open: Option<&PullRequest>,
    ) -> Result<Tip, Stop> {
        let work = &plan.work;
        let Some(tip) = work.fetch(cx, branch).await? else { return Ok(Tip::Unknown) };
        if let Some(open) = open {
            return Err(Stop::Refused(format!(
                "the branch `{branch}` belongs to #{}; choose another name",
                open.number
            )));
        }
        let is_main = branch == plan.base || branch == default_branch(cx, &work.repo).await?;
        require!(!is_main, "`{branch}` is the base or default branch; choose another name");
        if work.is_earlier_attempt(&tip).await? {
            return Ok(Tip::At(tip));
        }
        require!(
            self.recreate_ref,
            "the branch `{branch}` exists; choose another name, or set `recreate-ref: true`"
        );
        work.reset(cx, branch).await
    }
}
