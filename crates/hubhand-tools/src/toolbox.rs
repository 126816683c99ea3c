//! A set of GitHub tools behind a guard: for a program, for an agent, and for the MCP server.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{CallContext, Tool, ToolError, ToolSpec};
use hubhand_gate::approval::{CallError, Decision, Guard, Passage, Pending};
use hubhand_github::catalogue::{self, Context, Entry, View};
use hubhand_github::{Error, Trust};
use serde_json::Value;

use crate::dispatcher::{Dispatcher, Wanted};
use crate::selection::Selection;

/// The result of a call.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    /// For a program: nothing is cut, and `rateLimit` is there.
    pub value: Value,
    /// For a model: the fields that matter, with long text cut and hidden text removed.
    pub text: String,
}

/// What became of a call that was not refused.
#[derive(Clone, Debug, PartialEq)]
pub enum Reply {
    /// It was carried out, or rehearsed in a dry run.
    Done(Output),
    /// It is a write that nobody has decided on. Pass it to [`Toolbox::answer`], now or in another process.
    Waiting(Pending),
}

/// GitHub tools, ready to call. It is cheap to clone.
#[derive(Clone)]
pub struct Toolbox {
    guard: Guard,
    selection: Arc<Selection>,
    context: Arc<Context>,
    trust: Option<Arc<Trust>>,
    descriptions: Arc<BTreeMap<String, String>>,
}

impl Toolbox {
    /// The tools of `selection`, every call of which passes `guard`.
    pub fn new(selection: impl Into<Selection>, guard: Guard) -> Self {
        Self {
            guard,
            selection: Arc::new(selection.into()),
            context: Arc::default(),
            trust: None,
            descriptions: Arc::default(),
        }
    }

    /// Sets defaults for `owner`, `repo` and the like. They confine nothing: guardrails do.
    pub fn with_context(self, context: Context) -> Self {
        Self { context: Arc::new(context), ..self }
    }

    /// Withholds from the model the text that `trust` does not let through.
    pub fn trusting(self, trust: Trust) -> Self {
        Self { trust: Some(Arc::new(trust)), ..self }
    }

    /// Gives a tool another description.
    pub fn describing(mut self, tool: &str, description: impl Into<String>) -> Result<Self, Error> {
        let name = self.entry(tool)?.spec.name;
        Arc::make_mut(&mut self.descriptions).insert(name.to_owned(), description.into());
        Ok(self)
    }

    /// The tools, as a model gets them.
    pub fn definitions(&self) -> Vec<ToolSpec> {
        let mut definitions = self.selection.definitions(&self.context);
        for definition in &mut definitions {
            if let Some(own) = self.descriptions.get(&definition.name) {
                definition.description.clone_from(own);
            }
        }
        definitions
    }

    /// The instructions that go with the tools.
    pub fn system_prompt(&self) -> String {
        let dry_run = self
            .guard
            .executor()
            .is_staged()
            .then(|| "This is a dry run: writes are shown and not sent.".to_owned());
        let parts = [Some(self.selection.prompt.clone()), self.context.prompt(), dry_run];
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    /// Calls a tool.
    pub async fn call(&self, tool: &str, input: Value) -> Result<Reply, CallError> {
        match self.selection.dispatcher.as_ref().filter(|dispatcher| dispatcher.name == tool) {
            Some(dispatcher) => self.dispatch(dispatcher, input).await,
            None => self.run(self.entry(tool)?, input).await,
        }
    }

    /// Settles a write that was waiting. Only [`Decision::Unsure`] leaves it so.
    pub async fn answer(&self, pending: &Pending, decision: Decision) -> Result<Reply, CallError> {
        if !self.selection.reach().any(|entry| entry.spec.name == pending.tool) {
            return Err(self.not_offered(&pending.tool).into());
        }
        let view = pending.call()?.view();
        Ok(self.reply(view, self.guard.answer(pending, decision).await?).await)
    }

    /// The tools for an [`Agent`](hubhand_agent::Agent). A write that waits ends its run with `Ending::Waiting`.
    pub fn agent_tools(&self) -> Vec<Arc<dyn Tool>> {
        let tool = |spec| Arc::new(AgentTool { spec, toolbox: self.clone() }) as Arc<dyn Tool>;
        self.definitions().into_iter().map(tool).collect()
    }

    pub(crate) fn selection(&self) -> &Selection {
        &self.selection
    }

    pub(crate) fn context(&self) -> &Context {
        &self.context
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.guard.executor().secrets().redact_known(text).into_owned()
    }

    /// Calls `entry` for an agent, whose loop brings a waiting call back once it is approved.
    pub(crate) async fn call_for_agent(
        &self,
        tool: &str,
        input: Value,
        context: &CallContext,
    ) -> Result<String, ToolError> {
        let reply = match self.call(tool, input).await {
            Ok(Reply::Waiting(pending)) if context.approved => {
                self.answer(&pending, Decision::Yes).await
            }
            other => other,
        };
        match reply {
            Ok(Reply::Done(output)) => Ok(output.text),
            Ok(Reply::Waiting(pending)) => Err(ToolError::Waiting(pending.summary)),
            Err(error @ CallError::GitHub(_)) => {
                Err(ToolError::Feedback(self.redact(&error.to_string())))
            }
            Err(error) => Err(ToolError::Denied(self.redact(&error.to_string()))),
        }
    }

    async fn dispatch(&self, dispatcher: &Dispatcher, input: Value) -> Result<Reply, CallError> {
        match dispatcher.read(input, &self.context)? {
            Wanted::Help(text) => Ok(Reply::Done(Output { value: text.clone().into(), text })),
            Wanted::Call(entry, input) => match self.run(entry, input).await {
                // The model has not seen this schema, and would spend a turn asking for it.
                Err(CallError::GitHub(Error::Input { message })) => Err(Error::Input {
                    message: format!("{message}\nIts input: {}", entry.input_schema(&self.context)),
                }
                .into()),
                other => other,
            },
        }
    }

    async fn run(&self, entry: &Entry, input: Value) -> Result<Reply, CallError> {
        let call = entry.parse(input, &self.context)?;
        let view = call.view();
        Ok(self.reply(view, self.guard.run(call).await?).await)
    }

    async fn reply(&self, view: View, passage: Passage) -> Reply {
        let (text, value) = match passage {
            Passage::Waiting(pending) => return Reply::Waiting(pending),
            Passage::Rehearsed(value) => (value.to_string(), value),
            Passage::Done(value) => (
                view.text(value.clone(), self.guard.executor().client(), self.trust.as_deref())
                    .await,
                value,
            ),
        };
        Reply::Done(Output { text: self.redact(&text), value })
    }

    fn entry(&self, tool: &str) -> Result<&'static Entry, Error> {
        self.selection
            .tools
            .iter()
            .copied()
            .find(|entry| entry.spec.name == tool)
            .ok_or_else(|| self.not_offered(tool))
    }

    fn not_offered(&self, tool: &str) -> Error {
        let outside =
            || Error::Input { message: format!("{tool} is not among the tools on offer here.") };
        catalogue::find(tool).err().unwrap_or_else(outside)
    }
}

struct AgentTool {
    spec: ToolSpec,
    toolbox: Toolbox,
}

#[async_trait]
impl Tool for AgentTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reads_only(&self, input: &Value) -> bool {
        let is_write = |name: &str| catalogue::find(name).map(|entry| entry.spec.is_write());
        !is_write(&self.spec.name)
            .or_else(|_| is_write(input["name"].as_str().unwrap_or_default().trim()))
            .unwrap_or(false)
    }

    async fn call(&self, input: Value, context: &CallContext) -> Result<String, ToolError> {
        self.toolbox.call_for_agent(&self.spec.name, input, context).await
    }
}
