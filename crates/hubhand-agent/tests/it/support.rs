//! A scripted model that insists on a valid history, and a few tools.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use hubhand_agent::{
    Agent, Block, Budget, Call, Completion, Content, Conversation, Effect, Event, Limits, Message,
    Model, ModelError, Outcome, Progress, Prompt, Reply, Report, Request, RunContext, Stop, Tool,
    ToolError, Usage, typed_tool,
};
use serde_json::{Value, json};

pub type Step = Result<Completion, ModelError>;

pub fn reply(blocks: Vec<Block>, stop: Stop) -> Step {
    let reply = Reply { parts: blocks.into_iter().map(Into::into).collect(), ..Reply::default() };
    Ok(Completion { reply, stop, prompt_tokens: None })
}

pub fn say(text: &str) -> Step {
    reply(vec![Block::Text(text.into())], Stop::Finished)
}

pub fn call(name: &str, input: Value) -> Step {
    calls(&[(name, input)])
}

pub fn calls(calls: &[(&str, Value)]) -> Step {
    let blocks = calls.iter().enumerate().map(|(index, (name, input))| {
        Block::Call(Call {
            id: format!("call_{index}"),
            name: name.to_string(),
            input: input.clone(),
            defect: None,
        })
    });
    reply(blocks.collect(), Stop::Finished)
}

/// What the model was sent.
#[derive(Clone)]
pub struct Seen {
    pub system: String,
    pub tools: Vec<String>,
    pub messages: Vec<Message>,
}

impl Seen {
    /// The last message, a line for each of its pieces.
    pub fn last(&self) -> Vec<String> {
        let Some(Message::User(contents)) = self.messages.last() else { unreachable!() };
        let texts = contents.iter().map(|content| match content {
            Content::Text(text) | Content::Note(text) => text.clone(),
            Content::Result(result) => result.text.clone(),
            Content::Image(image) => image.media_type.clone(),
        });
        texts.collect()
    }

    pub fn all(&self) -> String {
        serde_json::to_string(&self.messages).unwrap()
    }
}

#[derive(Default)]
pub struct Script {
    steps: Mutex<VecDeque<Step>>,
    seen: Mutex<Vec<Seen>>,
    /// What each turn is billed.
    pub usage: Usage,
    pub window: Option<u64>,
    /// A longer history than this overflows.
    pub max_bytes: Option<usize>,
}

impl Script {
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        let usage =
            Usage { input_tokens: 90, output_tokens: 10, cost_usd: Some(1.0), ..Usage::default() };
        Self { steps: Mutex::new(steps.into_iter().collect()), usage, ..Self::default() }
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

#[async_trait]
impl Model for Script {
    fn id(&self) -> &str {
        "scripted:model"
    }

    fn is_priced(&self) -> bool {
        self.usage.cost_usd.is_some()
    }

    fn context_window(&self) -> Option<u64> {
        self.window
    }

    async fn reply(&self, request: Request<'_>, report: Report<'_>) -> Step {
        assert_valid(request.messages);
        let tools = request.tools.iter().map(|tool| tool.name.clone()).collect();
        let seen = Seen { system: request.system.into(), tools, messages: request.messages.into() };
        let overflows = self.max_bytes.is_some_and(|max| seen.all().len() > max);
        self.seen.lock().unwrap().push(seen);
        if overflows {
            return Err(ModelError::Overflow("the prompt is too long".into()));
        }
        report(Progress::Billed { model: self.id(), usage: self.usage });
        self.steps.lock().unwrap().pop_front().expect("the script has another step")
    }
}

/// Sides alternate, and each reply's calls are answered in order at the start of the next message.
pub fn assert_valid(messages: &[Message]) {
    assert_eq!(messages.len() % 2, 1);
    let mut open: Vec<&str> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        match (index % 2, message) {
            (1, Message::Assistant(reply)) => {
                assert!(!reply.parts.is_empty());
                open = reply.calls().map(|call| call.id.as_str()).collect();
            }
            (0, Message::User(contents)) => {
                let answered = contents.iter().map(|content| match content {
                    Content::Result(result) => Some(result.call_id.as_str()),
                    _ => None,
                });
                let expected = open.iter().copied().map(Some).chain(std::iter::repeat(None));
                assert!(
                    answered.eq(expected.take(contents.len().max(open.len()))),
                    "{messages:#?}"
                );
            }
            _ => panic!("the sides do not alternate: {messages:#?}"),
        }
    }
}

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// A tool that gives what `result` makes of its input.
pub fn tool(
    name: &str,
    effect: Effect,
    result: fn(&Value) -> Result<String, ToolError>,
) -> Arc<dyn Tool> {
    typed_tool(name, "A tool.", effect, move |input: Value, _| async move { result(&input) })
}

pub fn text(text: &str) -> Value {
    json!({"text": text})
}

/// An agent whose `read` and `write` give back their `text`.
pub struct Bench {
    pub model: Arc<Script>,
    pub agent: Agent,
    pub context: RunContext,
    pub conversation: Conversation,
    pub events: Log,
}

impl Bench {
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        Self::with(Script::new(steps))
    }

    pub fn with(script: Script) -> Self {
        let echo = |input: &Value| Ok(input["text"].as_str().unwrap_or_default().to_owned());
        let tools = vec![tool("read", Effect::Reads, echo), tool("write", Effect::Writes, echo)];
        let (model, events) = (Arc::new(script), Log::default());
        let log = events.clone();
        let observer = move |agent: &str, event: Event<'_>| match event {
            Event::Said(text) => log.push(format!("{agent} said {text}")),
            Event::ToolStart(call) => log.push(format!("{agent} started {}", call.name)),
            Event::ToolEnd { call, result, .. } => {
                log.push(format!("{agent} {:?} {}", result.status, call.name))
            }
            Event::Plan(plan) => log.push(format!("{agent} planned {}", plan[0].content)),
            Event::Warning(text) => log.push(format!("{agent} warned {text}")),
            Event::Asking | Event::Text(_) | Event::Usage { .. } | Event::Retry { .. } => {}
        };
        let context = RunContext { observer: Arc::new(observer), ..RunContext::default() };
        let agent = Agent::new(model.clone(), "Rules.", tools);
        Self { model, agent, context, conversation: Conversation::default(), events }
    }

    pub fn limited(mut self, limits: Limits) -> Self {
        self.context.budget = Budget::new(limits);
        self
    }

    pub async fn run(&mut self) -> Outcome {
        self.prompt("The task.".into()).await
    }

    pub async fn prompt(&mut self, prompt: Prompt) -> Outcome {
        self.agent.run(&self.context, &mut self.conversation, prompt).await
    }

    /// The last message of request number `index`.
    pub fn told(&self, index: usize) -> Vec<String> {
        self.model.seen()[index].last()
    }
}

#[track_caller]
pub fn assert_says(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "`{phrase}` is missing from: {text}");
}
