//! The implement job: work in the checkout, then land whatever changed.

use std::sync::Arc;

use hubhand_agent::{Conversation, Finish, Image, Prompt, Tool};
use hubhand_gate::approval::PROTECTED_PATHS;
use hubhand_gate::{PathSet, Recorder};
use hubhand_github::Trust;
use hubhand_github::ops::GetAttachedImages;
use hubhand_sandbox::{Level, Wanted, apparmor_restricts_namespaces, load_apparmor_profile};
use hubhand_tools::{GitHubReads, output_tools};

use super::Visit;
use super::ground::Ground;
use super::route::Origin;
use super::target::Target;
use crate::capture::Baseline;
use crate::crew::{JobTools, joined};
use crate::error::{Result, misconfigured};
use crate::workshop::{Site, Workshop};
use crate::{Mode, prompts};

const MAX_IMAGES: usize = 4;

/// How a job differs from a plain request for a change.
#[derive(Default)]
pub(crate) struct Assignment {
    pub instructions: &'static str,
    pub tools: Vec<Arc<dyn Tool>>,
    pub finish: Option<Arc<dyn Finish>>,
    /// Whether the result waits for a person whatever the settings say.
    pub needs_approval: bool,
}

/// A checkout that is ready to be worked in.
pub(crate) struct Bench {
    pub ground: Ground,
    pub target: Target,
    pub workshop: Workshop,
    pub baseline: Baseline,
    pub protected: PathSet,
    /// Whether commits go through the API, which signs them.
    pub signed: bool,
}

impl Visit<'_> {
    pub(crate) async fn implement(mut self, assignment: Assignment) -> Result<()> {
        let run = &self.desk.run;
        run.update(|record| record.mode = Mode::Agent);
        // Every key is checked, and every credentials file read, before such files are set aside.
        for choice in [None]
            .into_iter()
            .chain(run.settings.subagents.iter().map(|specialist| specialist.model.as_ref()))
        {
            run.model(choice)?;
        }
        let (bench, images) = run
            .unless_cancelled(async {
                tokio::try_join!(self.bench(), async { Ok(self.images().await) })
            })
            .await?;

        let recorder = Arc::new(Recorder::new(Arc::new(self.gate(&bench, true)?), None));
        let mut writes = output_tools(recorder.clone());
        writes.retain(|tool| tool.spec().name == super::landing::kind(&bench.target));
        writes.extend(assignment.tools);
        let publishing = if bench.target.pull.is_some() {
            prompts::UPDATES_PULL_REQUEST
        } else {
            prompts::OPENS_PULL_REQUEST
        };
        let tools = JobTools { reads: vec![self.github_tool()], writes };
        let mut agent = bench.workshop.agent(
            run,
            &[prompts::IMPLEMENT, publishing, assignment.instructions],
            tools,
        )?;
        agent.finish = assignment.finish;

        let resumes = ["continue", "resume"].iter().any(|word| self.request.after(word).is_some());
        let mut conversation = Conversation {
            plan: if resumes { self.state.open_todos.clone() } else { Vec::new() },
            ..Conversation::default()
        };
        let text = joined([
            &self.request_text(),
            &self.thread_text(),
            &format!("{}\n{}", bench.target.situation, bench.workshop.orientation()),
        ]);
        run.converse(&agent, &mut conversation, Prompt::Task { text, images }).await;

        bench.workshop.close(run).await?;
        let call = recorder.proposals(None).await.items.pop();
        self.land(bench, call, assignment.needs_approval).await
    }

    async fn bench(&self) -> Result<Bench> {
        let run = &self.desk.run;
        let (mut ground, ()) = tokio::try_join!(self.ground(), async {
            self.enable_namespaces().await;
            Ok(())
        })?;
        let (target, guidance) = tokio::try_join!(self.target(&ground), ground.guidance())?;
        let signed = self.check_landing(&ground, &target).await?;

        let root = ground.checkout.root.clone();
        for path in Baseline::take(&ground.worktree).await?.credentials(run, &root) {
            ground.worktree.set_aside(&path)?;
        }
        let patterns = run
            .settings
            .protected_paths
            .patterns()
            .iter()
            .cloned()
            .chain(PROTECTED_PATHS.map(str::to_owned));
        let protected = PathSet::new(patterns).map_err(misconfigured)?;
        let site = Site {
            root,
            guidance,
            protected: protected.clone(),
            readable: ground.worktree.object_folders(),
            ..Site::default()
        };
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
        let baseline = Baseline::take(&ground.worktree).await?;
        Ok(Bench { ground, target, workshop, baseline, protected, signed })
    }

    /// Lets our own program make user namespaces, on a runner that is thrown away afterwards.
    async fn enable_namespaces(&self) {
        let run = &self.desk.run;
        let wanted =
            matches!(run.settings.shell_sandbox, Wanted::Auto | Wanted::Exactly(Level::Isolated));
        if wanted
            && self.desk.workflow.on_hosted_runner
            && apparmor_restricts_namespaces()
            && let Err(shortfall) =
                load_apparmor_profile(&run.host.helper, &run.host.environment).await
        {
            run.note(shortfall.to_string());
        }
    }

    /// Reads of this repository alone, without what outsiders wrote after the request.
    pub(crate) fn github_tool(&self) -> Arc<dyn Tool> {
        GitHubReads::new(self.desk.executor.client().clone(), self.desk.repo())
            .trusting(self.trust())
            .tool()
    }

    pub(crate) fn trust(&self) -> Trust {
        Trust {
            cutoff: self.request.at,
            trusted: vec![self.request.actor.login.as_str().into()],
            ..Trust::default()
        }
    }

    /// The pictures in the request and the description, and then in the newest comments.
    pub(crate) async fn images(&self) -> Vec<Image> {
        let Some(thread) = self.thread else { return Vec::new() };
        let comments = thread.comments.iter().rev().map(|post| (post, Some(post.id)));
        let (request, others): (Vec<_>, Vec<_>) =
            comments.partition(|(post, _)| self.request.origin == Origin::Comment(post.id));
        let posts = request.into_iter().chain([(&thread.opening, None)]).chain(others);
        let shown = posts.filter(|(post, _)| {
            !post.is_minimized
                && !self.is_late(post)
                && ["![", "<img"].iter().any(|sign| post.body.contains(sign))
        });
        let fetches = shown.take(MAX_IMAGES).map(|(_, comment_id)| {
            self.desk.read(GetAttachedImages {
                comment_id,
                max: MAX_IMAGES as u64,
                ..GetAttachedImages::new(self.desk.repo(), thread.number)
            })
        });
        let attachments = futures::future::join_all(fetches).await.into_iter().flatten().flatten();
        attachments
            .filter_map(|attachment| Image::from_bytes(&attachment.bytes).ok())
            .take(MAX_IMAGES)
            .collect()
    }
}
