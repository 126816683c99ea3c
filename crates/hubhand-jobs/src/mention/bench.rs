//! A checkout that is ready for an agent: at the right commit, with its tools, and with nothing secret in it.

use hubhand_git::Oid;
use hubhand_workspace::Operation;

use super::Visit;
use super::course::Course;
use super::ground::Ground;
use crate::Run;
use crate::capture::{Baseline, Captured};
use crate::error::Result;
use crate::guidance::Guidance;
use crate::workshop::{Site, Workshop};

pub(crate) struct Bench {
    pub ground: Ground,
    pub course: Course,
    pub workshop: Workshop,
    /// The files that the agent starts with.
    pub start_tree: Oid,
    baseline: Baseline,
}

impl Bench {
    /// The starting files plus the agent's work. No command may be running.
    pub(super) async fn capture(&self, run: &Run) -> Result<Captured> {
        let forbidden = |path: &str| self.course.forbids(run, path);
        let (start, written) = (&self.course.target.start, self.workshop.written());
        self.baseline.capture(&self.ground.worktree, start, &written, &forbidden).await
    }

    /// Whether there is anything to publish. A conflict may be resolved by keeping a file as it is.
    pub(super) fn holds_work(&self, work: &Captured) -> bool {
        work.tree != self.start_tree || !self.course.target.conflicts.is_empty()
    }
}

impl Course {
    /// The user's rules hold for what commands wrote too.
    pub(crate) fn forbids(&self, run: &Run, path: &str) -> bool {
        self.protected.matches(path)
            || !run.settings.filesystem_permissions.permits(Operation::Write, path)
    }
}

impl Visit<'_> {
    /// Checks every key, and reads every credentials file, before such files are set aside.
    pub(crate) fn check_models(&self) -> Result<()> {
        let run = &self.desk.run;
        let specialists = run.settings.subagents.iter().map(|specialist| specialist.model.as_ref());
        [None].into_iter().chain(specialists).try_for_each(|choice| run.model(choice).map(drop))
    }

    /// Takes the checkout over for a job that runs commands, and finds where its work will land.
    pub(super) async fn survey(&self) -> Result<(Ground, Course, Guidance)> {
        let (ground, ()) = tokio::join!(self.ground(), self.enable_namespaces());
        let ground = ground?;
        let (course, guidance) = tokio::try_join!(self.course(&ground), ground.guidance())?;
        Ok((ground, course, guidance))
    }

    /// Moves files that look like credentials out of the checkout, and describes the place to a workshop.
    pub(crate) async fn site(&self, ground: &mut Ground, guidance: Guidance) -> Result<Site> {
        let root = ground.checkout.root.clone();
        for path in Baseline::take(&ground.worktree).await?.credentials(&self.desk.run, &root) {
            ground.worktree.set_aside(&path)?;
        }
        Ok(Site { root, guidance, readable: ground.worktree.object_folders(), ..Site::default() })
    }

    pub(super) async fn bench(
        &self,
        (mut ground, course, guidance): (Ground, Course, Guidance),
    ) -> Result<Bench> {
        let (run, target) = (&self.desk.run, &course.target);
        let site =
            Site { protected: course.protected.clone(), ..self.site(&mut ground, guidance).await? };
        let workshop = Workshop::open(run, site).await?;

        let (base_branch, base_tip) = &target.base_branch;
        if run.settings.setup.is_some() {
            // It has the network, so it runs before a pull request's or the agent's own earlier code is there.
            let trusted =
                if target.pull.is_some() { ground.trusted.clone() } else { base_tip.clone() };
            ground.worktree.start_from(&trusted).await?;
            ground.worktree.lend_git(base_branch, &[])?;
            workshop.set_up(run).await?;
        }
        ground.worktree.start_from(&target.start).await?;
        ground.worktree.lend_git(&target.branch, &[(base_branch, base_tip)])?;
        let start = async { Ok(ground.store().commit(&target.start).await?) };
        let (baseline, start) = tokio::try_join!(Baseline::take(&ground.worktree), start)?;
        Ok(Bench { ground, course, workshop, start_tree: start.tree, baseline })
    }

    async fn enable_namespaces(&self) {
        if self.desk.workflow.on_hosted_runner {
            crate::workshop::enable_namespaces(&self.desk.run).await;
        }
    }
}
