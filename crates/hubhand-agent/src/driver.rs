//! The loop: ask the model, run its calls, and repeat until something ends the run.

use std::convert::Infallible;

use tokio_util::sync::CancellationToken;

use crate::calls::Toolbox;
use crate::upkeep::Upkeep;
use crate::verdict::{Verdict, judge};
use crate::{
    Agent, Answer, CallStatus, Completion, Content, Conversation, Ending, Event, Message,
    ModelError, Outcome, Progress, Prompt, Reply, Request, RunContext, plan,
};

/// How often in a row a model is asked to try again before it counts as stalled.
const MAX_NUDGES: u32 = 3;

/// The state of one run of one agent.
pub(crate) struct Driver<'a> {
    agent: &'a Agent,
    context: &'a RunContext,
    conversation: &'a mut Conversation,
    system: String,
    toolbox: Toolbox<'a>,
    upkeep: Upkeep,
    last_words: String,
    nudges: u32,
    warned_of_limit: bool,
}

impl<'a> Driver<'a> {
    pub fn new(
        agent: &'a Agent,
        context: &'a RunContext,
        conversation: &'a mut Conversation,
        interrupt: CancellationToken,
    ) -> Self {
        let system = (context.clean)(agent.system.clone());
        let toolbox = Toolbox::new(agent, context, interrupt);
        let upkeep = Upkeep::new(&system, toolbox.specs(), agent.model.context_window());
        Self {
            agent,
            context,
            conversation,
            system,
            toolbox,
            upkeep,
            last_words: String::new(),
            nudges: 0,
            warned_of_limit: false,
        }
    }

    /// Every way out is an [`Ending`], so that `?` can take it.
    pub async fn drive(&mut self, prompt: Prompt) -> Result<Infallible, Ending> {
        let answer = self.take_prompt(prompt)?;
        self.toolbox.run_open_calls(self.conversation, answer).await?;
        loop {
            self.context.budget.begin_turn()?;
            self.warn_of_limit();
            let Completion { mut reply, stop, .. } = self.ask().await?;
            match judge(&mut reply, stop, self.toolbox.specs()) {
                Verdict::Calls => {
                    self.hear(reply);
                    if self.toolbox.run_open_calls(self.conversation, None).await? {
                        self.nudges = 0;
                        if self.has_handed_in() {
                            return Err(Ending::Done);
                        }
                    } else {
                        self.count_nudge("its calls kept arriving incomplete")?;
                    }
                }
                Verdict::Answer => {
                    self.hear(reply);
                    let Some(finish) = &self.agent.finish else { return Err(Ending::Done) };
                    let more = finish.check(&self.last_words).await.ok_or(Ending::Done)?;
                    self.count_nudge("it kept finishing without doing what was handed back")?;
                    self.conversation.tell(Content::Note((self.context.clean)(more)));
                }
                Verdict::Unusable { fault, advice } => {
                    self.count_nudge(fault)?;
                    self.emit(Event::Warning(&format!("Asking the model again: {fault}.")));
                    self.conversation.tell(Content::Note(advice.into()));
                }
                Verdict::Refused(why) => return Err(Ending::Refused((self.context.clean)(why))),
            }
        }
    }

    /// Leaves the history valid, and says what the run came to.
    pub fn conclude(self, ending: Ending) -> Outcome {
        if !matches!(ending, Ending::Waiting(_)) {
            let text = format!("No result, and the call may or may not have run: {ending}.");
            self.conversation.close_open_calls(&text);
        }
        Outcome { ending, answer: self.last_words }
    }

    fn take_prompt(&mut self, prompt: Prompt) -> Result<Option<Answer>, Ending> {
        if !self.agent.model.is_priced() {
            self.report_unpriced(self.agent.model.id());
        }
        let (text, images) = match prompt {
            Prompt::Task { text, images } => (text, images),
            Prompt::Answer(answer) if self.conversation.waiting.is_some() => {
                return Ok(Some(answer));
            }
            Prompt::Answer(_) => {
                return Err(Ending::ToolFailed("no call is waiting for this answer".into()));
            }
        };
        let fresh = self.conversation.messages.is_empty();
        self.conversation.close_open_calls("Not run: the user sent a message instead.");
        self.conversation.tell(Content::Text((self.context.clean)(text)));
        for image in images {
            self.conversation.tell(Content::Image(image));
        }
        if fresh && let Some(reminder) = plan::reminder(&self.conversation.plan) {
            self.conversation.tell(Content::Note((self.context.clean)(reminder)));
            self.emit(Event::Plan(&self.conversation.plan));
        }
        Ok(None)
    }

    /// Gets one turn from the model, making room for it where that is needed.
    async fn ask(&mut self) -> Result<Completion, Ending> {
        if self.agent.upkeep && self.upkeep.tidy(self.conversation) {
            self.emit(Event::Warning("Dropped old tool output to keep the history short."));
        }
        loop {
            self.emit(Event::Asking);
            let messages = &self.conversation.messages;
            let request = Request { system: &self.system, tools: self.toolbox.specs(), messages };
            let failure = match self.agent.model.reply(request, &|news| self.relay(news)).await {
                Ok(completion) => match self.upkeep.measure(messages, completion.prompt_tokens) {
                    Ok(()) => return Ok(completion),
                    Err(shortened) => format!("{}: {shortened}", self.agent.model.id()),
                },
                Err(ModelError::Overflow(cause)) => {
                    if self.agent.upkeep && self.upkeep.recover(self.conversation) {
                        self.emit(Event::Warning("The prompt was too long; dropped old output."));
                        continue;
                    }
                    format!("{cause}. Shorten the task, or choose a model with a larger context")
                }
                Err(error) => error.to_string(),
            };
            return Err(Ending::ProviderFailed((self.context.clean)(failure)));
        }
    }

    fn relay(&self, news: Progress<'_>) {
        let clean = |text: &str| (self.context.clean)(text.to_owned());
        match news {
            Progress::Text(text) => self.emit(Event::Text(text)),
            Progress::Retry { reason, wait } => {
                self.emit(Event::Retry { reason: &clean(reason), wait });
            }
            Progress::Warning(text) => self.emit(Event::Warning(&clean(text))),
            Progress::Billed { model, usage } => {
                let spent = self.context.budget.charge(usage);
                self.emit(Event::Usage { model, usage, spent });
                if usage.cost_usd.is_none() {
                    self.report_unpriced(model);
                }
            }
        }
    }

    fn hear(&mut self, reply: Reply) {
        let text = reply.text();
        if !text.trim().is_empty() {
            self.last_words = (self.context.clean)(text.trim().to_owned());
            self.emit(Event::Said(&self.last_words));
        }
        self.conversation.messages.push(Message::Assistant(reply));
    }

    fn has_handed_in(&self) -> bool {
        let closing = self.agent.finish.as_ref().and_then(|finish| finish.closing_tool());
        let [.., Message::Assistant(reply), Message::User(results)] =
            &self.conversation.messages[..]
        else {
            return false;
        };
        let failed = |content: &Content| matches!(content, Content::Result(result) if result.status != CallStatus::Done);
        reply.calls().any(|call| Some(call.name.as_str()) == closing) && !results.iter().any(failed)
    }

    fn count_nudge(&mut self, fault: &str) -> Result<(), Ending> {
        self.nudges += 1;
        if self.nudges > MAX_NUDGES { Err(Ending::Stalled(fault.into())) } else { Ok(()) }
    }

    fn warn_of_limit(&mut self) {
        if self.warned_of_limit {
            return;
        }
        let Some(limit) = self.context.budget.nearly_spent() else { return };
        self.warned_of_limit = true;
        self.emit(Event::Warning(&format!("The {limit} limit is near.")));
        self.conversation.tell(Content::Note(format!(
            "This run's {limit} limit is near. Start nothing new: leave the work in a usable \
             state, then answer with what is done and what remains."
        )));
    }

    fn report_unpriced(&self, model: &str) {
        if self.context.budget.should_report_unpriced() {
            self.emit(Event::Warning(&format!(
                "The cost of {model} is unknown, so the cost limit cannot hold it. \
                 Give the model a price, or set a token limit."
            )));
        }
    }

    fn emit(&self, event: Event<'_>) {
        (self.context.observer)(&self.agent.name, event);
    }
}
