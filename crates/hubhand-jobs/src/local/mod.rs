//! A task in a person's own checkout. Edits stay in the working tree, and nothing is published.

mod aside;
mod git_guard;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use hubhand_agent::{Agent, Conversation, Tool};
use hubhand_git::{Checkout, Worktree};
use hubhand_sandbox::Level;

use self::aside::Aside;
use self::git_guard::GitGuard;
use crate::capture::{self, Baseline};
use crate::crew::{JobTools, adjusted, joined};
use crate::error::{Result, misconfigured};
use crate::guidance::Guidance;
use crate::proof::InPlace;
use crate::workshop::{Site, Workshop};
use crate::{Mode, Record, Run, prompts};

/// What to do, and with what beside the workspace tools.
#[derive(Clone, Default)]
pub struct Task {
    pub instruction: String,
    /// More tools, such as a preset's. With any, the task needs no checkout.
    pub tools: Vec<Arc<dyn Tool>>,
    /// Instructions that go with those tools.
    pub system: String,
}

impl Run {
    /// Works on `task` in the checkout that `folder` is in.
    ///
    /// An error means that the model was never called. Any later failure is in the record.
    pub async fn work_in(&self, folder: &Path, task: Task) -> Result<Record> {
        let model = self.model(None)?;
        self.update(|record| {
            (record.mode, record.instruction) = (Mode::Agent, Some(task.instruction.clone()))
        });
        match Checkout::find(folder).await.map_err(misconfigured)? {
            Some(checkout) => self.work_in_checkout(&checkout, folder, task).await?,
            None if task.tools.is_empty() => {
                return Err(misconfigured(
                    "This folder is not in a git checkout. Run `git init`, or pass --preset to work on GitHub alone.",
                ));
            }
            None => {
                let profile = &self.settings.harness_profile;
                let system = joined([
                    &task.system,
                    &profile.base_system_prompt,
                    &profile.system_prompt_suffix,
                ]);
                let agent = Agent::new(model, system, adjusted(self, task.tools));
                self.converse(&agent, &mut Conversation::default(), task.instruction.into()).await;
            }
        }
        self.update(Record::settle);
        Ok(self.record())
    }

    async fn work_in_checkout(&self, checkout: &Checkout, folder: &Path, task: Task) -> Result<()> {
        let mut aside = Aside::open(checkout, &self.host.environment)?;
        let watched = async {
            let worktree = Worktree::watch(checkout)?;
            Baseline::take(&worktree).await.map(|baseline| (baseline, worktree))
        };
        let guarded = async { Ok(GitGuard::new(checkout).await?) };
        let ((mut baseline, worktree), guard) = tokio::try_join!(watched, guarded)?;
        let credentials = baseline.credentials(self, &checkout.root);
        let credentials: Vec<PathBuf> = credentials.into_iter().map(PathBuf::from).collect();
        let site = Site {
            root: checkout.root.clone(),
            guidance: Guidance::of_folder(&checkout.root),
            protected: self.settings.protected_paths.clone(),
            readable: [&checkout.common_dir]
                .into_iter()
                .filter(|git| !git.starts_with(&checkout.root))
                .cloned()
                .collect(),
            hidden: credentials.clone(),
            read_only: guard.paths(),
            ..Site::default()
        };
        let (workshop, mut before) = tokio::try_join!(
            Workshop::open(self, site),
            capture::snapshot(&worktree, baseline.entries().cloned())
        )?;
        if self.settings.setup.is_some() {
            self.unless_cancelled(workshop.set_up(self)).await?;
            baseline = Baseline::take(&worktree).await?;
            before = capture::snapshot(&worktree, baseline.entries().cloned()).await?;
        }
        if self.record().sandbox == Some(Level::Confined) {
            aside.take(&credentials)?;
        }

        let instructions = [prompts::IMPLEMENT, prompts::LOCAL, &task.system];
        let mut agent = workshop.agent(
            self,
            &instructions,
            JobTools { writes: task.tools, ..JobTools::default() },
        )?;
        let verify = self.settings.verify.clone();
        let verified_by = verify.as_deref().map(prompts::verified_by).unwrap_or_default();
        if let Some((command, checker)) = verify.zip(workshop.checker(self)) {
            agent.finish = Some(Arc::new(InPlace { checker, command }));
        }
        let inside = folder.canonicalize().ok().and_then(|folder| {
            Some(folder.strip_prefix(&checkout.root).ok()?.to_str()?.to_owned())
        });
        let whereabouts = inside.filter(|path| !path.is_empty()).map(|path| {
            format!("The user is in {path}/; your paths and commands start at the top.")
        });
        let prompt = joined([
            &task.instruction,
            &workshop.orientation(),
            &whereabouts.unwrap_or_default(),
            &verified_by,
        ]);
        self.converse(&agent, &mut Conversation::default(), prompt.into()).await;

        let finished = async {
            let closed = workshop.close(self).await;
            guard.undo_changes(self).await;
            drop(aside);
            closed?;
            let after = capture::snapshot(&worktree, worktree.status().await?.into_iter()).await?;
            capture::describe(self, worktree.store(), &before, &after).await
        };
        if let Err(error) = finished.await {
            self.update(|record| record.fail(error));
        }
        Ok(())
    }
}
