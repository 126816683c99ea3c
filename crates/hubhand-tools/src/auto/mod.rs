//! A second model's two small jobs: judging routine writes, and picking the tools for a request.

mod judge;
mod pick;

use std::sync::Arc;
use std::time::Duration;

use hubhand_agent::{
    Content, Event, Message, Model, Progress, Request, RunContext, Stop, ToolSpec,
};
use serde::de::DeserializeOwned;

pub use self::judge::Judge;
pub use self::pick::{pick_presets, pick_tools};

const PATIENCE: Duration = Duration::from_secs(60);

/// The model that is asked, and the run whose budget pays for it.
#[derive(Clone)]
pub struct Evaluator {
    model: Arc<dyn Model>,
    run: RunContext,
}

impl Evaluator {
    /// The name under which its requests, warnings and approvals reach a run's observer.
    pub const AGENT: &str = "evaluation";

    /// Any model that can call a tool will do.
    pub fn new(model: Arc<dyn Model>, run: RunContext) -> Self {
        Self { model, run }
    }

    /// One request, whose answer is the input of a call to `form`.
    async fn ask<Answer: DeserializeOwned>(
        &self,
        system: &str,
        question: String,
        form: ToolSpec,
    ) -> Result<Answer, String> {
        let messages = [Message::User(vec![Content::Text((self.run.clean)(question))])];
        let report = |progress: Progress<'_>| {
            if let Progress::Billed { model, usage } = progress {
                self.tell(Event::Usage { model, usage, spent: self.run.budget.charge(usage) });
            }
        };
        let tools = [form];
        let asking = tokio::time::timeout(
            PATIENCE,
            self.model.reply(Request { system, tools: &tools, messages: &messages }, &report),
        );
        let completion =
            self.run.cancel.run_until_cancelled(asking).await.ok_or("the run was cancelled")?;
        let completion = completion
            .map_err(|_| "it did not answer in time")?
            .map_err(|error| error.to_string())?;
        let calls: Vec<_> = completion.reply.calls().collect();
        match calls[..] {
            [call]
                if completion.stop == Stop::Finished
                    && call.defect.is_none()
                    && call.name == tools[0].name =>
            {
                serde_json::from_value(call.input.clone())
                    .map_err(|error| format!("its answer was malformed: {error}"))
            }
            _ => Err("it gave no usable answer".into()),
        }
    }

    fn tell(&self, event: Event<'_>) {
        (self.run.observer)(Self::AGENT, event);
    }
}
