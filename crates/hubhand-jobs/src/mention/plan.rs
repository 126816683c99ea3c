//! The plan job: read the code, say what would be done, and change nothing.

use hubhand_agent::{Conversation, Ending, Prompt};
use hubhand_text::code_span;

use super::Visit;
use crate::crew::{JobTools, joined};
use crate::error::Result;
use crate::workshop::Workshop;
use crate::{Mode, prompts};

impl Visit<'_> {
    pub(super) async fn plan(&mut self) -> Result<()> {
        let run = &self.desk.run;
        run.update(|record| record.mode = Mode::Agent);
        self.check_models()?;
        let prepared = async {
            let mut ground = self.ground().await?;
            let (target, guidance) = tokio::try_join!(self.target(&ground), ground.guidance())?;
            let site = self.site(&mut ground, guidance).await?;
            ground.worktree.start_from(&target.start).await?;
            Ok((ground, target, Workshop::without_shell(run, site)?, self.images().await))
        };
        let (ground, target, mut workshop, images) = run.unless_cancelled(prepared).await?;
        workshop.workspace = workshop.workspace.read_only();

        let tools = JobTools { reads: vec![self.github_tool()], ..JobTools::default() };
        let text = joined([
            &self.request_text(),
            &self.thread_text(),
            &format!("{}\n{}", target.situation, workshop.orientation()),
        ]);
        let outcome: Result<_> = async {
            let mut agent = workshop.agent(run, &[prompts::PLAN], tools)?;
            agent.planning = false;
            Ok(run
                .converse(&agent, &mut Conversation::default(), Prompt::Task { text, images })
                .await)
        }
        .await;
        ground.leave(&target.start).await;
        let outcome = outcome?;

        if matches!(outcome.ending, Ending::Done) && self.thread.is_some() {
            self.state.keep_plan(&outcome.answer, &run.host.secrets);
            let go_ahead = code_span(&format!("{} go ahead", run.settings.trigger_phrase));
            let next = format!(
                "This is a plan, and nothing has changed. Comment {go_ahead} to carry it out, with any corrections."
            );
            run.update(|record| record.next_step = Some(next));
        }
        Ok(())
    }
}
