//! Running the calls of one turn: reads side by side, everything else in order.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, stream};
use tokio_util::sync::CancellationToken;

use crate::repeats::Repeats;
use crate::subagent::TaskTool;
use crate::upkeep::cut_middle;
use crate::{
    Agent, Answer, Call, CallContext, CallStatus, Content, Conversation, Defect, Ending, Event,
    RunContext, Tool, ToolError, ToolResult, ToolSpec, parse_input, plan, subagent,
};

const MAX_SIDE_BY_SIDE: usize = 8;
/// Tools cut their own output with more care. This stops one that does not.
const MAX_RESULT_BYTES: usize = 100_000;

/// An agent's tools, for the length of one run.
pub(crate) struct Toolbox<'a> {
    agent: &'a Agent,
    context: &'a RunContext,
    interrupt: CancellationToken,
    tools: Vec<Arc<dyn Tool>>,
    specs: Vec<ToolSpec>,
    repeats: Repeats,
}

/// Neighbouring calls of one lane run side by side, unless it is `Alone`.
#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Read,
    Subagent,
    Alone,
}

impl<'a> Toolbox<'a> {
    pub fn new(agent: &'a Agent, context: &'a RunContext, interrupt: CancellationToken) -> Self {
        let task = TaskTool::new(agent, context).map(|tool| Arc::new(tool) as Arc<dyn Tool>);
        let (mut tools, mut specs) = (Vec::new(), Vec::from_iter(agent.planning.then(plan::spec)));
        for tool in task.iter().chain(&agent.tools) {
            let name = &tool.spec().name;
            if specs.iter().any(|spec| spec.name == *name) {
                let warning = format!("Two tools are named `{name}`; only the first is offered.");
                (context.observer)(&agent.name, Event::Warning(&warning));
            } else {
                specs.push(tool.spec().clone());
                tools.push(tool.clone());
            }
        }
        let repeats = Repeats::new(context.budget.limits().max_repeated_calls);
        Self { agent, context, interrupt, tools, specs, repeats }
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    /// Gives each open call its result, and says whether any of them was whole.
    pub async fn run_open_calls(
        &mut self,
        conversation: &mut Conversation,
        answer: Option<Answer>,
    ) -> Result<bool, Ending> {
        let mut calls = conversation.open_calls();
        let waiting = conversation.waiting.take();
        let mut approved = None;
        if let Some(at) = calls.iter().position(|call| Some(&call.id) == waiting.as_ref()) {
            match answer {
                Some(Answer::Approve) => approved = waiting,
                Some(Answer::Deny(reason)) => {
                    let denial = Err(ToolError::Denied(format!("Not approved. {reason}")));
                    self.record(conversation, &calls.remove(at), denial, Duration::ZERO)?;
                }
                None => {}
            }
        }
        let lanes: Vec<_> = calls.iter().map(|call| (self.lane(call), call)).collect();
        for batch in lanes.chunk_by(|(a, _), (b, _)| a == b && *a != Lane::Alone) {
            for (_, call) in batch {
                if let Some(warning) = self.repeats.count(call)? {
                    conversation.tell(Content::Note(warning));
                }
            }
            let calls = batch.iter().map(|(_, call)| *call).collect();
            for call in self.run_batch(conversation, calls, approved.as_deref()).await? {
                if batch[0].0 != Lane::Read {
                    self.repeats.note_change(call);
                }
            }
        }
        Ok(calls.iter().any(|call| call.defect.is_none()))
    }

    /// Returns the calls that succeeded. Each result is recorded as it arrives, and the whole batch
    /// finishes before any ending, so that no completed call is lost or made twice.
    async fn run_batch<'c>(
        &self,
        conversation: &mut Conversation,
        calls: Vec<&'c Call>,
        approved: Option<&str>,
    ) -> Result<Vec<&'c Call>, Ending> {
        let mut runs = Vec::new();
        for call in calls {
            let run = async move {
                self.emit(Event::ToolStart(call));
                let started = Instant::now();
                let result = self.invoke(call, approved == Some(&call.id)).await;
                (call, result, started.elapsed())
            };
            runs.push(run.boxed());
        }
        let mut finished = stream::iter(runs).buffer_unordered(MAX_SIDE_BY_SIDE);
        let (mut succeeded, mut ending) = (Vec::new(), None);
        while let Some((call, mut result, elapsed)) = finished.next().await {
            if result.is_ok() && self.is_plan(call) {
                result = self.replace_plan(conversation, call);
            }
            succeeded.extend(result.is_ok().then_some(call));
            match self.record(conversation, call, result, elapsed) {
                Err(Ending::Waiting(_)) if ending.is_some() => {}
                Err(Ending::Waiting(what)) => {
                    conversation.waiting = Some(call.id.clone());
                    ending = Some(Ending::Waiting(what));
                }
                Err(fatal) => ending = Some(fatal),
                Ok(()) => {}
            }
        }
        ending.map_or(Ok(succeeded), Err)
    }

    async fn invoke(&self, call: &Call, approved: bool) -> Result<String, ToolError> {
        let feedback = match (call.defect, self.find(call)) {
            (Some(Defect::CutOff), _) => "Not run: your output hit the token limit inside this \
                call. Send less at once, such as a short file that you extend in later calls."
                .into(),
            (Some(Defect::Malformed), _) => {
                "Not run: the arguments were not one complete JSON object. Send the call again, \
                 with less in it if it was long."
                    .into()
            }
            (None, Some(tool)) => {
                let (call_id, agent) = (call.id.clone(), self.agent.name.clone());
                let context =
                    CallContext { call_id, agent, cancel: self.interrupt.clone(), approved };
                // A fault in one tool must not cost the work that is done so far.
                match AssertUnwindSafe(tool.call(call.input.clone(), &context)).catch_unwind().await
                {
                    Ok(result) => return result,
                    Err(_) => {
                        "The tool crashed, and may have done part of its work. Try another way."
                            .into()
                    }
                }
            }
            (None, None) if self.is_plan(call) => return Ok(String::new()),
            (None, None) => {
                let names: Vec<_> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
                format!("There is no tool `{}`. The tools are: {}.", call.name, names.join(", "))
            }
        };
        Err(ToolError::Feedback(feedback))
    }

    fn replace_plan(
        &self,
        conversation: &mut Conversation,
        call: &Call,
    ) -> Result<String, ToolError> {
        let plan::WriteTodos { mut todos } = parse_input(call.input.clone())?;
        for todo in &mut todos {
            todo.content = (self.context.clean)(std::mem::take(&mut todo.content));
        }
        if conversation.plan != todos {
            self.emit(Event::Plan(&todos));
            conversation.plan = todos;
        }
        Ok("Plan saved.".into())
    }

    fn record(
        &self,
        conversation: &mut Conversation,
        call: &Call,
        result: Result<String, ToolError>,
        elapsed: Duration,
    ) -> Result<(), Ending> {
        let fatal = matches!(result, Err(ToolError::Fatal(_)));
        let (status, text) = match result {
            Ok(text) => (CallStatus::Done, text),
            Err(ToolError::Feedback(text) | ToolError::Fatal(text)) => (CallStatus::Failed, text),
            Err(ToolError::Denied(text)) => (CallStatus::Denied, text),
            Err(ToolError::Waiting(what)) => {
                return Err(Ending::Waiting((self.context.clean)(what)));
            }
        };
        // Cleaning comes first, since half a secret would not be recognised.
        let mut text = (self.context.clean)(text);
        cut_middle(&mut text, MAX_RESULT_BYTES);
        if text.trim().is_empty() {
            text = "(no output)".into();
        }
        let ending = fatal.then(|| Ending::ToolFailed(text.clone()));
        let result = ToolResult { call_id: call.id.clone(), text, status };
        self.emit(Event::ToolEnd { call, result: &result, elapsed });
        conversation.answer(result);
        ending.map_or(Ok(()), Err)
    }

    fn lane(&self, call: &Call) -> Lane {
        match self.find(call) {
            Some(_) if call.name == subagent::TOOL && !self.agent.subagents.is_empty() => {
                Lane::Subagent
            }
            Some(tool) if tool.reads_only(&call.input) => Lane::Read,
            _ => Lane::Alone,
        }
    }

    fn find(&self, call: &Call) -> Option<&Arc<dyn Tool>> {
        self.tools.iter().find(|tool| tool.spec().name == call.name)
    }

    fn is_plan(&self, call: &Call) -> bool {
        self.agent.planning && call.name == plan::TOOL
    }

    fn emit(&self, event: Event<'_>) {
        (self.context.observer)(&self.agent.name, event);
    }
}
