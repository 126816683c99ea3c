//! An agent, and how a run of it starts and stops.

use std::sync::Arc;

use async_trait::async_trait;

use crate::driver::Driver;
use crate::{
    Answer, Conversation, Ending, Image, MAIN_AGENT, Model, Outcome, RunContext, Subagent, Tool,
};

/// A model with a prompt and tools. It holds no state, so it can run many conversations.
#[derive(Clone)]
pub struct Agent {
    /// What events and tools know it by.
    pub name: String,
    /// The model that drives it.
    pub model: Arc<dyn Model>,
    /// The system prompt.
    pub system: String,
    /// Its tools. Of two with one name, only the first is offered.
    pub tools: Vec<Arc<dyn Tool>>,
    /// Whether it gets `write_todos`.
    pub planning: bool,
    /// Whether old output is dropped when the history nears or passes the model's window.
    pub upkeep: bool,
    /// Whom it can hand work to. With any, it gets `task`.
    pub subagents: Vec<Subagent>,
    /// Has the last word on whether the work is done.
    pub finish: Option<Arc<dyn Finish>>,
}

/// A check on work that the model says is done.
#[async_trait]
pub trait Finish: Send + Sync {
    /// `None` accepts the answer. Text goes back to the model, which carries on.
    ///
    /// A model that is handed work back again and again without calling a tool has stalled.
    async fn check(&self, answer: &str) -> Option<String>;

    /// A tool that hands the result in. A turn that calls it, and in which every call succeeds, ends the run
    /// without the cost of one more request.
    fn closing_tool(&self) -> Option<&str> {
        None
    }
}

/// What sets a run going.
#[derive(Clone, Debug)]
pub enum Prompt {
    /// A task, or a follow-up in a conversation that has ended. A waiting call is not made.
    Task {
        /// What to do.
        text: String,
        /// Pictures that go with it.
        images: Vec<Image>,
    },
    /// The reply to [`Ending::Waiting`].
    Answer(Answer),
}

impl From<String> for Prompt {
    fn from(text: String) -> Self {
        Self::Task { text, images: Vec::new() }
    }
}

impl From<&str> for Prompt {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl Agent {
    /// The main agent of a run, with context upkeep and with no plan or subagents.
    pub fn new(
        model: Arc<dyn Model>,
        system: impl Into<String>,
        tools: Vec<Arc<dyn Tool>>,
    ) -> Self {
        Self {
            name: MAIN_AGENT.into(),
            model,
            system: system.into(),
            tools,
            planning: false,
            upkeep: true,
            subagents: Vec::new(),
            finish: None,
        }
    }

    /// Works until an [`Ending`]. Whichever it is, `conversation` can be stored and run again.
    pub async fn run(
        &self,
        context: &RunContext,
        conversation: &mut Conversation,
        prompt: Prompt,
    ) -> Outcome {
        let interrupt = context.cancel.child_token();
        let mut driver = Driver::new(self, context, conversation, interrupt.clone());
        // A subagent is dropped with its caller, and its tools must hear of that too.
        let interrupt = interrupt.drop_guard();
        let ending = tokio::select! {
            biased;
            () = context.cancel.cancelled() => Ending::Cancelled,
            () = context.budget.out_of_time() => Ending::TimeLimit,
            Err(ending) = driver.drive(prompt) => ending,
        };
        if !matches!(ending, Ending::Cancelled | Ending::TimeLimit) {
            interrupt.disarm();
        }
        driver.conclude(ending)
    }
}
