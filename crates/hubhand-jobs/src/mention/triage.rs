//! The life of an issue that mentions nobody, kept in visible labels.
//!
//! Classifying takes one small model call with no tools. Code runs only on a permitted person's word.

use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use hubhand_agent::{Agent, Conversation, Effect, Ending, Finish, Prompt, ToolError, typed_tool};
use hubhand_github::Login;
use hubhand_github::event::{Account, Event};
use hubhand_github::ops::{AddIssueComment, AddLabels, RemoveLabel, Thread};
use hubhand_text::{code_span, marker};
use schemars::JsonSchema;
use serde::Deserialize;

use super::authorize::{Standing, is_bot};
use super::comment::{MARKER, QUESTION, Sticky};
use super::implement::Assignment;
use super::route::{Origin, Request};
use super::{Desk, MAX_AUTOMATIC_RUNS, Visit};
use crate::error::{Result, failed};
use crate::{Settings, Status, prompts};

/// The most that one classification may cost, since anyone can cause one.
const CLASSIFYING_USD: f64 = 0.5;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Stage {
    NeedsTriage,
    NeedsReproduction,
    UnableToReproduce,
    UnableToFix,
    NeedsMaintainer,
    FixProposed,
    NotActionable,
    Skipped,
    Failed,
}

impl Stage {
    const ALL: [Self; 9] = [
        Self::NeedsTriage,
        Self::NeedsReproduction,
        Self::UnableToReproduce,
        Self::UnableToFix,
        Self::NeedsMaintainer,
        Self::FixProposed,
        Self::NotActionable,
        Self::Skipped,
        Self::Failed,
    ];

    fn label(self, settings: &Settings) -> &String {
        match self {
            Self::NeedsTriage => &settings.triage_label_needs_triage,
            Self::NeedsReproduction => &settings.triage_label_needs_reproduction,
            Self::UnableToReproduce => &settings.triage_label_unable_to_reproduce,
            Self::UnableToFix => &settings.triage_label_unable_to_fix,
            Self::NeedsMaintainer => &settings.triage_label_needs_maintainer,
            Self::FixProposed => &settings.triage_label_fix_proposed,
            Self::NotActionable => &settings.triage_label_not_actionable,
            Self::Skipped => &settings.triage_label_skipped,
            Self::Failed => &settings.triage_label_failed,
        }
    }

    /// The stages whose labels are among these.
    fn among<'a>(
        labels: impl Iterator<Item = &'a String> + Clone,
        settings: &Settings,
    ) -> Vec<Self> {
        Self::ALL
            .into_iter()
            .filter(|stage| labels.clone().any(|label| same_label(label, stage.label(settings))))
            .collect()
    }

    /// Whether a new comment can change the outcome.
    fn awaits_news(self) -> bool {
        matches!(
            self,
            Self::NeedsReproduction
                | Self::UnableToReproduce
                | Self::UnableToFix
                | Self::NeedsMaintainer
                | Self::Failed
        )
    }
}

fn same_label(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

/// Whether an event moves an issue on. This takes no request.
pub(super) fn applies(event: &Event, actor: &Account, settings: &Settings) -> bool {
    let ignored = is_bot(actor)
        || settings
            .triage_bot_logins
            .iter()
            .any(|name| Login::new(name) == Login::new(&actor.login));
    let Some(issue) = event.subject().filter(|_| !ignored && !event.is_on_pull_request()) else {
        return false;
    };
    match (event.name.as_str(), event.action.as_str()) {
        ("issues", "opened" | "reopened") => true,
        ("issues", "labeled") => event
            .label
            .as_ref()
            .is_some_and(|label| same_label(&label.name, &settings.triage_run_label)),
        ("issue_comment", "created") => {
            Stage::among(issue.labels.iter().map(|label| &label.name), settings)
                .first()
                .is_some_and(|stage| stage.awaits_news())
        }
        _ => false,
    }
}

#[derive(Deserialize)]
struct Verdict {
    action: Action,
    #[serde(default)]
    comment: Option<String>,
    #[serde(default)]
    labels: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    #[serde(alias = "open_pr")]
    Fix,
    Clarify,
    #[serde(alias = "label", alias = "review")]
    NotActionable,
    None,
}

/// The JSON object in an answer, with or without words or a fence around it.
fn verdict_in(answer: &str) -> serde_json::Result<Verdict> {
    let object =
        answer.find('{').zip(answer.rfind('}')).and_then(|(start, end)| answer.get(start..=end));
    serde_json::from_str(object.unwrap_or(answer))
}

struct WellFormed;

#[async_trait]
impl Finish for WellFormed {
    async fn check(&self, answer: &str) -> Option<String> {
        verdict_in(answer)
            .err()
            .map(|error| format!("Answer with the JSON object alone ({error})."))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Reproduction {
    /// Whether a command that you ran showed the reported fault.
    reproduced: bool,
}

/// Whether the fault was seen, once the model has said.
#[derive(Default)]
struct Reproduced(Mutex<Option<bool>>);

impl Reproduced {
    fn answer(&self) -> std::sync::MutexGuard<'_, Option<bool>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Finish for Reproduced {
    async fn check(&self, _: &str) -> Option<String> {
        self.answer().is_none().then(|| "Call report_reproduction first.".to_owned())
    }
}

impl Desk {
    pub(super) async fn triage(&self, actor: &Account) -> Result<()> {
        let settings = &self.run.settings;
        let (standing, thread) = tokio::try_join!(self.standing(actor), self.thread())?;
        let Some(thread) = thread.filter(|thread| thread.state == "OPEN") else {
            self.run.update(|record| record.skip("the issue is closed"));
            return Ok(());
        };
        let mut sticky = Sticky::find(self, &thread);
        let (permitted, by_label) =
            (standing == Standing::Permitted, self.event.action == "labeled");
        let worn_out = sticky.state.failed_triages >= settings.triage_max_failed_attempts
            || sticky.state.automatic_runs >= MAX_AUTOMATIC_RUNS;
        if worn_out && !(permitted && by_label) {
            self.run.update(|record| {
                record.skip(format!(
                    "triage has been tried often enough. Add `{}` to try again",
                    settings.triage_run_label
                ))
            });
            return Ok(());
        }
        sticky.state.automatic_runs = if permitted { 0 } else { sticky.state.automatic_runs + 1 };
        sticky.state.take_up(None, self.event.time());
        let instruction = "Triage this issue.".to_owned();
        self.run.update(|record| record.instruction = Some(instruction.clone()));
        let request = Request {
            instruction,
            actor: actor.clone(),
            origin: Origin::Prompt,
            at: self.event.time(),
            place: None,
        };

        let mut labels = Labels {
            desk: self,
            number: thread.number,
            present: thread.labels.iter().map(|label| label.name.clone()).collect(),
        };
        let moved = self.move_on(&request, &thread, permitted, &mut sticky, &mut labels).await;
        let stage = match moved {
            Ok(stage) if self.run.record().status != Status::Failed => stage,
            moved => {
                self.conclude(moved.map(drop));
                sticky.state.failed_triages += 1;
                Some(Stage::Failed)
            }
        };
        let label = stage.map(|stage| stage.label(settings));
        let labelled = labels.enter(stage).await;
        self.run.update(|record| {
            record.triage_label = label.cloned();
            if record.mode == crate::Mode::Noop && record.status == Status::Working {
                record.skip("triage called for no coding run");
            }
        });
        self.conclude(labelled);
        let record = self.run.record();
        if sticky.exists() || record.summary.is_some() || record.error.is_some() {
            sticky.finish().await?;
        }
        if record.mode != crate::Mode::Noop {
            self.answer_dropped_mentions(&Request { origin: Origin::Handover, ..request }).await;
        }
        Ok(())
    }

    /// Takes the issue one step further, and returns its new stage.
    async fn move_on(
        &self,
        request: &Request,
        thread: &Thread,
        permitted: bool,
        sticky: &mut Sticky,
        labels: &mut Labels<'_>,
    ) -> Result<Option<Stage>> {
        let settings = &self.run.settings;
        let by_label = self.event.action == "labeled";
        let mut desk = self.within_thread_budget(&sticky.state)?;
        if by_label {
            labels.remove(&settings.triage_run_label).await?;
        } else {
            if !permitted {
                desk.run = desk.run.capped_at(CLASSIFYING_USD);
            }
            let verdict =
                Visit { desk: &desk, request, thread: Some(thread), state: &mut sticky.state }
                    .classify()
                    .await?;
            let allowed = settings
                .triage_allowed_labels
                .iter()
                .filter(|allowed| verdict.labels.iter().any(|label| same_label(label, allowed)));
            labels.add(allowed.cloned().collect()).await?;
            match verdict.action {
                Action::Fix => {}
                Action::Clarify => {
                    self.ask_reporter(thread, sticky, verdict.comment).await?;
                    return Ok(Some(Stage::NeedsReproduction));
                }
                Action::NotActionable => return Ok(Some(Stage::NotActionable)),
                Action::None => return Ok(labels.stages().is_empty().then_some(Stage::Skipped)),
            }
        }
        // A maintainer's passing comment on an outsider's issue is not a word to run it.
        if !(permitted
            && (by_label || Login::new(&request.actor.login).wrote(thread.opening.author.as_ref())))
        {
            let label = code_span(&settings.triage_run_label);
            self.run.update(|record| {
                record.summary =
                    Some(format!("A maintainer can add {label} to have this reproduced and fixed."))
            });
            return Ok(Some(Stage::NeedsMaintainer));
        }
        labels.enter(Some(Stage::NeedsTriage)).await?;
        let following = sticky.follow(self.clone().acknowledge(Origin::Description, thread.number));
        let stage = Visit { desk: &desk, request, thread: Some(thread), state: &mut sticky.state }
            .reproduce_and_fix()
            .await;
        sticky.stop_following(following).await;
        stage.map(Some)
    }

    /// An edit notifies nobody, so a second question gets a comment of its own.
    async fn ask_reporter(
        &self,
        thread: &Thread,
        sticky: &Sticky,
        question: Option<String>,
    ) -> Result<()> {
        let stock = "Please add the steps that show the problem, what you expected, and what happened instead.";
        let question =
            question.filter(|text| !text.trim().is_empty()).unwrap_or_else(|| stock.to_owned());
        if sticky.exists() {
            let body = format!(
                "{}\n\n{}",
                self.report.clean(hubhand_text::clip(&question, 8000)),
                marker(MARKER, QUESTION)
            );
            self.executor.write(AddIssueComment::new(self.repo(), thread.number, body)).await?;
        } else {
            self.run.update(|record| record.summary = Some(question));
        }
        Ok(())
    }
}

impl Visit<'_> {
    async fn classify(&self) -> Result<Verdict> {
        let run = &self.desk.run;
        let labels = run.settings.triage_allowed_labels.join(", ");
        let system = format!(
            "{}\nLabels that you may add: {}.",
            prompts::CLASSIFY,
            if labels.is_empty() { "none" } else { &labels }
        );
        let mut agent =
            Agent::new(run.model(run.settings.triage_model.as_ref())?, system, Vec::new());
        agent.finish = Some(Arc::new(WellFormed));
        let prompt = Prompt::Task { text: self.thread_text(), images: self.images().await };
        let outcome = agent.run(&run.context(), &mut Conversation::default(), prompt).await;
        match outcome.ending {
            Ending::Done => verdict_in(&outcome.answer).map_err(failed),
            ending => Err(failed(format!("The issue could not be classified: {ending}"))),
        }
    }

    async fn reproduce_and_fix(mut self) -> Result<Stage> {
        let (run, reproduced) = (self.desk.run.clone(), Arc::new(Reproduced::default()));
        let (seen_by, told) = (run.clone(), reproduced.clone());
        let tool = typed_tool(
            "report_reproduction",
            "Say whether you saw the fault, before you edit.",
            Effect::Writes,
            move |input: Reproduction, _| {
                let tried =
                    seen_by.record().activities.iter().any(|activity| activity.name == "execute");
                let reply = if !tried {
                    Err(ToolError::Feedback(
                        "You have run no command. Try to show the fault with one first.".to_owned(),
                    ))
                } else {
                    *told.answer() = Some(input.reproduced);
                    Ok("Noted.".to_owned())
                };
                std::future::ready(reply)
            },
        );
        let assignment = Assignment {
            instructions: prompts::TRIAGE,
            tools: vec![tool],
            finish: Some(reproduced.clone()),
            needs_approval: true,
            ..Assignment::default()
        };
        self.implement(assignment).await?;
        let (record, seen) = (run.record(), *reproduced.answer() == Some(true));
        // Edits always land, but only finished work on a fault that was seen is a fix.
        Ok(match (seen, record.delivery.is_some() && record.stop_reason.is_none()) {
            (true, true) => Stage::FixProposed,
            (true, false) => Stage::UnableToFix,
            (false, _) => Stage::UnableToReproduce,
        })
    }
}

/// An issue's labels. Those that people added are never touched.
struct Labels<'a> {
    desk: &'a Desk,
    number: u64,
    present: Vec<String>,
}

impl Labels<'_> {
    fn stages(&self) -> Vec<Stage> {
        Stage::among(self.present.iter(), &self.desk.run.settings)
    }

    /// Adds the new label before it removes the old, so that the issue always has one.
    async fn enter(&mut self, stage: Option<Stage>) -> Result<()> {
        let (Some(stage), settings) = (stage, &self.desk.run.settings) else { return Ok(()) };
        self.add(vec![stage.label(settings).clone()]).await?;
        for old in self
            .stages()
            .into_iter()
            .filter(|old| !same_label(old.label(settings), stage.label(settings)))
        {
            self.remove(old.label(settings)).await?;
        }
        Ok(())
    }

    async fn add(&mut self, mut labels: Vec<String>) -> Result<()> {
        labels.retain(|label| !self.present.iter().any(|present| same_label(present, label)));
        if !labels.is_empty() {
            self.desk
                .executor
                .write(AddLabels::new(self.desk.repo(), self.number, labels.clone()))
                .await?;
            self.present.extend(labels);
        }
        Ok(())
    }

    async fn remove(&mut self, label: &str) -> Result<()> {
        if let Some(index) = self.present.iter().position(|present| same_label(present, label)) {
            self.desk
                .executor
                .write(RemoveLabel::new(self.desk.repo(), self.number, self.present.remove(index)))
                .await?;
        }
        Ok(())
    }
}
