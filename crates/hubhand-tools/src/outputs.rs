//! The output kinds that a policy enables, as an agent's tools.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{CallContext, Tool, ToolError, ToolSpec};
use hubhand_gate::{Recorder, ToolDefinition};
use serde_json::Value;
use tokio::sync::Mutex;

/// One tool for each kind that the recorder takes. A call queues an item and writes nothing.
pub fn output_tools(recorder: Arc<Recorder>) -> Vec<Arc<dyn Tool>> {
    tools(&recorder, None)
}

/// The same, with the queue saved to `path` after every call, as the NDJSON that `hubhand apply` reads.
///
/// Lines that the file has already are kept, so that a restarted server loses nothing.
pub fn saved_output_tools(recorder: Arc<Recorder>, path: &Path) -> io::Result<Vec<Arc<dyn Tool>>> {
    Ok(tools(&recorder, Some(Arc::new(Mutex::new(ItemsFile::open(path)?)))))
}

fn tools(recorder: &Arc<Recorder>, file: Option<Arc<Mutex<ItemsFile>>>) -> Vec<Arc<dyn Tool>> {
    let tool = |ToolDefinition { name, description, input_schema }| {
        let spec = ToolSpec { name, description, input_schema };
        Arc::new(OutputTool { spec, recorder: recorder.clone(), file: file.clone() })
            as Arc<dyn Tool>
    };
    recorder.tools().into_iter().map(tool).collect()
}

struct OutputTool {
    spec: ToolSpec,
    recorder: Arc<Recorder>,
    file: Option<Arc<Mutex<ItemsFile>>>,
}

#[async_trait]
impl Tool for OutputTool {
    fn spec(&self) -> &ToolSpec {
        &self.spec
    }

    fn reads_only(&self, _: &Value) -> bool {
        false
    }

    async fn call(&self, input: Value, _: &CallContext) -> Result<String, ToolError> {
        let reply = self
            .recorder
            .call(&self.spec.name, input)
            .await
            .map_err(|rejection| ToolError::Feedback(rejection.to_string()))?;
        if let Some(file) = &self.file {
            let saved = file.lock().await.save(&self.recorder).await;
            saved.map_err(|error| {
                ToolError::Fatal(format!("The output could not be saved: {error}"))
            })?;
        }
        Ok(reply)
    }
}

/// Our part is rewritten whole, because a queued item can be replaced or withdrawn.
struct ItemsFile {
    file: File,
    ours_from: u64,
}

impl ItemsFile {
    fn open(path: &Path) -> io::Result<Self> {
        let mut file =
            OpenOptions::new().read(true).write(true).create(true).truncate(false).open(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(io::Error::other("another server is recording to it"));
        }
        let mut earlier = Vec::new();
        file.read_to_end(&mut earlier)?;
        let is_item = |line: &str| {
            serde_json::from_str::<Value>(line).is_ok_and(|item| item["type"].is_string())
        };
        let earlier = String::from_utf8_lossy(&earlier);
        if !earlier
            .trim_start_matches('\u{feff}')
            .lines()
            .find(|line| !line.trim().is_empty())
            .is_none_or(is_item)
        {
            return Err(io::Error::other("it holds something other than recorded items"));
        }
        if !earlier.is_empty() && !earlier.ends_with('\n') {
            file.write_all(b"\n")?;
        }
        Ok(Self { ours_from: file.stream_position()?, file })
    }

    async fn save(&mut self, recorder: &Recorder) -> io::Result<()> {
        let mut lines = Vec::new();
        for item in recorder.proposals(None).await.items {
            serde_json::to_writer(&mut lines, &item)?;
            lines.push(b'\n');
        }
        self.file.seek(SeekFrom::Start(self.ours_from))?;
        self.file.write_all(&lines)?;
        self.file.set_len(self.ours_from + lines.len() as u64)
    }
}
