//! The author's own kinds of output: a tool for each, and its items for the job that carries them out.

use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{CallContext, Tool, ToolError, ToolSpec};
use hubhand_gate::Item;
use hubhand_workflow::CustomOutput;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::{Handover, WorkflowRun};
use crate::error::{Result, failed, misconfigured};

/// The calls so far, of all such tools.
pub(super) type Queue = Arc<Mutex<Vec<Item>>>;

struct CustomTool {
    spec: ToolSpec,
    output: CustomOutput,
    queue: Queue,
}

pub(super) fn tool(output: &CustomOutput, queue: &Queue) -> Arc<dyn Tool> {
    let description = format!("{} At most {}.", output.description, output.max);
    let spec = ToolSpec { name: output.name.clone(), description, input_schema: output.schema() };
    Arc::new(CustomTool { spec, output: output.clone(), queue: queue.clone() })
}

#[async_trait]
impl Tool for CustomTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reads_only(&self, _: &Value) -> bool {
        false
    }

    async fn call(&self, input: Value, _: &CallContext) -> Result<String, ToolError> {
        let (output, mut queue) = (&self.output, self.queue.lock().await);
        let fields = output
            .settle(&Item::new("", input).fields)
            .map_err(|problem| ToolError::Feedback(format!("Not queued: {problem}")))?;
        if queue.iter().filter(|item| item.kind == output.name).count() as u64 >= output.max {
            return Err(ToolError::Feedback(format!("Not queued: `max` is {}", output.max)));
        }
        queue.push(Item::new(&output.name, fields.into()));
        Ok(output
            .reply
            .clone()
            .unwrap_or_else(|| "Queued, to be carried out after you finish.".to_owned()))
    }
}

impl WorkflowRun {
    pub(super) fn custom_output(&self, kind: &str) -> Option<&CustomOutput> {
        self.workflow.custom_outputs.iter().find(|output| output.name == kind.replace('-', "_"))
    }

    /// The items of one such kind, checked again and cleaned, in the shape of gh-aw's `agent_output.json`.
    pub fn custom_items(&self, name: &str, handover: &Handover) -> Result<Value> {
        let output = self.custom_output(name).ok_or_else(|| self.stale())?;
        if self.workflow.is_staged() {
            return Err(misconfigured(format!(
                "The workflow is staged, so the job `{name}` must not run."
            )));
        }
        let sanitizer = self.gate(self.gate_run())?.sanitizer();
        let mut items = Vec::new();
        for item in handover.items().iter().filter(|item| item.kind.replace('-', "_") == name) {
            let mut fields = output
                .settle(&item.fields)
                .map_err(|problem| failed(format!("An item of `{name}` is refused: {problem}.")))?;
            for value in fields.values_mut() {
                if let Value::String(text) = value {
                    *text = sanitizer.clean(text);
                }
            }
            items.push(Item::new(name, fields.into()));
        }
        if items.len() as u64 > output.max {
            return Err(failed(format!(
                "There are {} items of `{name}`, and its `max` is {}.",
                items.len(),
                output.max
            )));
        }
        Ok(json!({ "items": items, "errors": [] }))
    }
}
