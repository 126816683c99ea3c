//! Takes a model's calls: checks each at once, so that the model can correct itself, and queues it.

use std::sync::Arc;

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hubhand_git::Change;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::apply::over_limit;
use crate::context::{Progress, Stop};
use crate::declare::Leaf;
use crate::kinds::Carries;
use crate::order::{self, Links};
use crate::{Gate, Item, Proposals, ToolDefinition, kinds};

const WITHDRAW: &str = "withdraw_output";

/// The files that the model works on. Errors are shown to the model.
#[async_trait]
pub trait Workspace: Send + Sync {
    /// The work so far, for a call to a code kind. What is not yet committed gets `message`.
    async fn change(&self, message: &str) -> Result<Change, String>;

    /// The contents of a file that the model may read, for `upload_asset`.
    async fn file(&self, path: &str) -> Result<Vec<u8>, String>;
}

/// A call that was not queued. The text tells the model what to change.
#[derive(Debug, thiserror::Error)]
#[error("Not queued: {0}")]
pub struct Rejection(String);

struct Queued {
    id: u64,
    item: Item,
    key: String,
    links: Links,
}

#[derive(Default)]
struct Queue {
    items: Vec<Queued>,
    last_id: u64,
}

/// Queues items. It reads from GitHub to check them, and never writes.
pub struct Recorder {
    gate: Arc<Gate>,
    workspace: Option<Arc<dyn Workspace>>,
    queue: Mutex<Queue>,
}

impl Recorder {
    /// With no `workspace`, code kinds get the change that is given to [`Self::proposals`].
    pub fn new(gate: Arc<Gate>, workspace: Option<Arc<dyn Workspace>>) -> Self {
        Self { gate, workspace, queue: Mutex::default() }
    }

    /// The gate's tools, and one that withdraws a queued item.
    pub fn tools(&self) -> Vec<ToolDefinition> {
        let mut tools = self.gate.tools();
        tools.extend((!tools.is_empty()).then(|| ToolDefinition {
            name: WITHDRAW.into(),
            description: "Withdraw a queued output.".into(),
            input_schema: json!({ "type": "object", "properties": { "id": { "type": "integer" } }, "required": ["id"] }),
        }));
        tools
    }

    /// Handles a call to one of [`Self::tools`], and returns the reply for the model.
    pub async fn call(&self, tool: &str, input: Value) -> Result<String, Rejection> {
        let result = match input {
            input if tool == WITHDRAW => self.withdraw(&input["id"]).await,
            Value::Object(_) | Value::Null => self.record(Item::new(tool, input)).await,
            _ => Err("the arguments must be an object".into()),
        };
        result.map_err(|reason| {
            Rejection(self.gate.executor.secrets().redact_known(&reason).into_owned())
        })
    }

    /// What is queued now. `change` is the run's final work.
    pub async fn proposals(&self, change: Option<Change>) -> Proposals {
        Proposals::new(
            self.queue.lock().await.items.iter().map(|queued| queued.item.clone()).collect(),
            change,
        )
    }

    async fn record(&self, mut item: Item) -> Result<String, String> {
        let replaces = item.fields.shift_remove("replaces").filter(|id| !id.is_null() && *id != 0);
        item.kind = self.gate.check(&item)?.kind.declaration.info.name.into();
        self.attach(&mut item).await?;
        let checked = self.gate.check(&item)?;

        let mut queue = self.queue.lock().await;
        let replaced = replaces.map(|id| queue.position(&id)).transpose()?;
        let others: Vec<&Queued> = queue
            .items
            .iter()
            .enumerate()
            .filter(|(at, _)| Some(*at) != replaced)
            .map(|(_, other)| other)
            .collect();
        // The same call again, perhaps with newer commits, takes the place of the first.
        let same = queue.items.iter().position(|other| other.key == checked.key);
        let replaced = match (replaced, same) {
            (Some(replaced), Some(same)) if replaced != same => {
                return Err(format!("output {} is already the same", queue.items[same].id));
            }
            (replaced, same) => replaced.or(same),
        };
        let others: Vec<&Queued> =
            others.into_iter().filter(|other| other.key != checked.key).collect();
        let siblings: Vec<String> = others
            .iter()
            .filter(|other| other.item.kind == item.kind)
            .map(|other| other.id.to_string())
            .collect();
        if siblings.len() >= checked.kind.common.limit() {
            let (limit, queued) = (over_limit(checked.kind), siblings.join(", "));
            return Err(format!(
                "{limit}. To take the place of one (ids: {queued}), pass its id as `replaces`."
            ));
        }
        let pending =
            consistent(others.iter().map(|other| &other.links).chain([&checked.links]).collect())?;

        let progress = Progress::default();
        let mut cx = self.gate.context(&checked, None, &progress);
        (cx.executor, cx.rehearsal) = (cx.executor.staged(true), true);
        // A failed lookup is no fault of the call. Applying looks again.
        if let Err(Stop::Refused(reason) | Stop::Skipped(reason)) =
            self.gate.handle(&checked, &mut cx).await
        {
            return Err(reason);
        }
        let mut notes = cx.receipt.notes;
        notes.extend(
            pending
                .iter()
                .map(|id| format!("`#{id}` is not defined yet: create it before you finish.")),
        );

        let (key, links) = (checked.key.clone(), checked.links.clone());
        let id = replaced.map_or(queue.last_id + 1, |at| queue.items[at].id);
        queue.last_id = queue.last_id.max(id);
        let queued = Queued { id, item, key, links };
        match replaced {
            Some(at) => queue.items[at] = queued,
            None => queue.items.push(queued),
        }
        let reply = format!(
            "Queued as output {id}, to be applied after you finish. To change it, call again with `replaces: {id}`."
        );
        Ok([reply].into_iter().chain(notes).collect::<Vec<_>>().join("\n"))
    }

    async fn attach(&self, item: &mut Item) -> Result<(), String> {
        let Some(kind) = kinds::named(&item.kind) else { return Ok(()) };
        match (&self.workspace, item.fields.get("path").and_then(Value::as_str)) {
            (Some(workspace), _) if kind.info.carries == Carries::Commits => {
                let message =
                    item.fields.get("title").or(item.fields.get("message")).and_then(Value::as_str);
                let message = self.gate.sanitizer().clean(message.unwrap_or_default());
                item.change = Some(workspace.change(&message).await?);
            }
            (Some(workspace), Some(path)) if kind.info.carries == Carries::File => {
                item.content_base64 = Some(BASE64_STANDARD.encode(workspace.file(path).await?));
            }
            _ => {}
        }
        Ok(())
    }

    async fn withdraw(&self, id: &Value) -> Result<String, String> {
        let mut queue = self.queue.lock().await;
        let at = queue.position(id)?;
        let rest = queue.items.iter().enumerate().filter(|(other, _)| *other != at);
        consistent(rest.map(|(_, other)| &other.links).collect())
            .map_err(|reason| format!("other outputs depend on it, and without it {reason}"))?;
        Ok(format!("Output {} is withdrawn.", queue.items.remove(at).id))
    }
}

impl Queue {
    fn position(&self, id: &Value) -> Result<usize, String> {
        let id = u64::parse(id).map_err(|problem| format!("an output's id {problem}"))?;
        self.items
            .iter()
            .position(|queued| queued.id == id)
            .ok_or_else(|| format!("no queued output has the id {id}"))
    }
}

/// Checks the temporary ids of a queue, and returns those that the last item's text is still waiting for.
///
/// Only an issue or pull request with an id of its own may name one that is yet to come, as a parent lists its
/// children before they can point back at it.
fn consistent(items: Vec<&Links>) -> Result<Vec<String>, String> {
    let defined: Vec<&String> = items.iter().filter_map(|item| item.defines.as_ref()).collect();
    if let Some(id) =
        defined.iter().find(|id| defined.iter().filter(|other| other == id).count() > 1)
    {
        return Err(format!("another output has the temporary id `{id}`"));
    }
    for item in &items {
        let in_text =
            if item.editable && item.defines.is_some() { &[][..] } else { &item.mentions };
        if let Some(id) = item.needs.iter().chain(in_text).find(|id| !defined.contains(id)) {
            return Err(format!(
                "nothing defines `{id}`; first queue the item that has it as its `temporary_id`"
            ));
        }
    }
    if !order::sort(&items).1.is_empty() {
        return Err("the temporary ids would wait on each other in a cycle".into());
    }
    let mentioned = items.last().into_iter().flat_map(|item| &item.mentions);
    Ok(mentioned.filter(|id| !defined.contains(id)).cloned().collect())
}
