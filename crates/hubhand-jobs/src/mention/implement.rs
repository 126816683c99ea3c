//! The implement job: work in the checkout, prove the change, and land it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use hubhand_agent::{Conversation, Ending, Finish, Image, Prompt, Tool};
use hubhand_gate::{Item, Recorder};
use hubhand_text::clip;
use hubhand_tools::output_tools;

use super::Visit;
use super::bench::Bench;
use super::course::kind;
use super::proving::Prover;
use crate::capture::Captured;
use crate::crew::{JobTools, joined};
use crate::error::{Result, failed};
use crate::{Mode, prompts};

/// Where GitHub looks for a pull request template, in the spellings that people use.
const TEMPLATES: [&str; 6] = [
    ".github/pull_request_template.md",
    ".github/PULL_REQUEST_TEMPLATE.md",
    "pull_request_template.md",
    "PULL_REQUEST_TEMPLATE.md",
    "docs/pull_request_template.md",
    "docs/PULL_REQUEST_TEMPLATE.md",
];
const TEMPLATE_BYTES: usize = 6000;
/// What a cancelled job can spare between the push and the comment.
const GRACE_FOR_CHECKOUT: Duration = Duration::from_millis(500);

/// How a job differs from a plain request for a change.
#[derive(Default)]
pub(crate) struct Assignment {
    pub instructions: &'static str,
    /// What the job adds to the first message.
    pub material: String,
    pub tools: Vec<Arc<dyn Tool>>,
    pub finish: Option<Arc<dyn Finish>>,
    /// Whether the result waits for a person whatever the settings say.
    pub needs_approval: bool,
}

/// Checks that hand work back, of which the first with something to say is heard.
struct InTurn(Vec<Arc<dyn Finish>>);

#[async_trait]
impl Finish for InTurn {
    async fn check(&self, answer: &str) -> Option<String> {
        for finish in &self.0 {
            if let Some(more) = finish.check(answer).await {
                return Some(more);
            }
        }
        None
    }
}

/// Asks once for a description, where the repository has a template for it.
struct Described {
    recorder: Arc<Recorder>,
    bench: Arc<Bench>,
    asked: AtomicBool,
}

#[async_trait]
impl Finish for Described {
    async fn check(&self, _: &str) -> Option<String> {
        let missing = !self.bench.workshop.written().is_empty()
            && self.recorder.proposals(None).await.items.is_empty();
        (missing && !self.asked.swap(true, Ordering::Relaxed)).then(|| {
            "Call create_pull_request with a body that follows the template, then reply again."
                .to_owned()
        })
    }
}

impl Visit<'_> {
    pub(crate) async fn implement(&mut self, assignment: Assignment) -> Result<()> {
        let run = &self.desk.run;
        self.check_models()?;
        let prepared = async {
            let bench = async { self.bench(self.survey().await?).await };
            tokio::try_join!(bench, async { Ok(self.images().await) })
        };
        let (bench, images) = run.unless_cancelled(prepared).await?;
        self.work_on(Arc::new(bench), images, assignment).await
    }

    /// Has the agent work on a bench, and lands whatever it changed.
    pub(super) async fn work_on(
        &mut self,
        bench: Arc<Bench>,
        images: Vec<Image>,
        assignment: Assignment,
    ) -> Result<()> {
        let work = self.have_work_done(&bench, images, &assignment).await;
        let on_disk = work.as_ref().map_or(&bench.start_tree, |(work, _)| &work.on_disk).clone();
        let landed = match work {
            Ok((work, call)) => {
                self.land(&bench.course, &work, call, assignment.needs_approval).await
            }
            Err(error) => Err(error),
        };
        self.desk.before_the_kill(GRACE_FOR_CHECKOUT, bench.ground.leave(&on_disk)).await;
        landed
    }

    /// The agent's proven work, with its own call of the output tool, if it made one.
    async fn have_work_done(
        &self,
        bench: &Arc<Bench>,
        images: Vec<Image>,
        assignment: &Assignment,
    ) -> Result<(Captured, Option<Item>)> {
        let (run, target) = (&self.desk.run, &bench.course.target);
        run.update(|record| record.mode = Mode::Agent);
        let checker =
            bench.workshop.checker(run).ok_or_else(|| failed("The workshop has no shell."))?;
        let prover = Prover::new(run, bench.clone(), checker);
        let recorder = Arc::new(Recorder::new(Arc::new(self.gate(&bench.course, true)?), None));
        let template = self.template(bench).await?;

        let mut writes = output_tools(recorder.clone());
        writes.retain(|tool| tool.spec().name == kind(target) && target.conflicts.is_empty());
        writes.extend(prover.tool().into_iter().chain(assignment.tools.clone()));
        let publishing = match &target.pull {
            None => prompts::OPENS_PULL_REQUEST,
            Some(_) if target.conflicts.is_empty() => prompts::UPDATES_PULL_REQUEST,
            Some(_) => "",
        };
        let tools = JobTools { reads: vec![self.github_tool()], writes };
        let instructions =
            [prompts::IMPLEMENT, prompts::PUBLISHED, publishing, assignment.instructions];
        let mut agent = bench.workshop.agent(run, &instructions, tools)?;
        let described = (!template.is_empty()).then(|| {
            Arc::new(Described {
                recorder: recorder.clone(),
                bench: bench.clone(),
                asked: false.into(),
            }) as Arc<dyn Finish>
        });
        let checks = [assignment.finish.clone(), described, Some(prover.clone())];
        agent.finish = Some(Arc::new(InTurn(checks.into_iter().flatten().collect())));

        let resumes = ["continue", "resume"].iter().any(|word| self.request.after(word).is_some());
        let plan = if resumes { self.state.open_todos.clone() } else { Vec::new() };
        let verify = run.settings.verify.as_deref().map(prompts::verified_by).unwrap_or_default();
        let text = joined([
            &self.request_text(),
            &self.thread_text(),
            &assignment.material,
            &template,
            &format!("{}\n{}\n{verify}", target.situation, bench.workshop.orientation()),
        ]);
        let mut conversation = Conversation { plan, ..Conversation::default() };
        let outcome = run.converse(&agent, &mut conversation, Prompt::Task { text, images }).await;

        let work = prover.conclude(matches!(outcome.ending, Ending::Done)).await;
        bench.workshop.close(run).await?;
        Ok((work?, recorder.proposals(None).await.items.pop()))
    }

    /// The repository's template, as the first message gives it. Only a new pull request has use for one.
    async fn template(&self, bench: &Bench) -> Result<String> {
        let target = &bench.course.target;
        if target.pull.is_some() || target.fork_point != target.base {
            return Ok(String::new());
        }
        let found = bench.ground.store().read_files(&bench.ground.trusted, &TEMPLATES).await?;
        let Some(bytes) = found.into_iter().flatten().next() else { return Ok(String::new()) };
        let text = String::from_utf8_lossy(&bytes);
        let text = clip(text.trim_start_matches('\u{feff}').trim(), TEMPLATE_BYTES);
        Ok(if text.is_empty() {
            String::new()
        } else {
            format!("{}\n{}", prompts::TEMPLATE, hubhand_text::code_block("markdown", text))
        })
    }
}
