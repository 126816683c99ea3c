//! A private copy of the reviewed commit. It holds no link and nothing untracked, and the checkout stays as it is.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{CallContext, Tool, ToolError, ToolSpec};
use hubhand_git::{Oid, Store};
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::OnceCell;

/// The copy is made when it is first needed, so a large repository does not delay the first request.
pub(super) struct Files {
    store: Store,
    tree: Oid,
    folder: TempDir,
    written: OnceCell<()>,
}

impl Files {
    pub(super) fn of(store: Store, tree: Oid) -> std::io::Result<Arc<Self>> {
        let folder = tempfile::Builder::new()
            .prefix("hubhand-review-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir()?;
        Ok(Arc::new(Self { store, tree, folder, written: OnceCell::new() }))
    }

    pub(super) fn root(&self) -> &Path {
        self.folder.path()
    }

    /// `path` must be written as git writes it.
    pub(super) async fn read(&self, path: &str) -> Option<Vec<u8>> {
        if path.split('/').any(|name| ["", ".", ".."].contains(&name)) {
            return None;
        }
        self.write().await.ok()?;
        std::fs::read(self.root().join(path)).ok()
    }

    /// A tool that works in [`Self::root`], made to wait for the files.
    pub(super) fn serving(self: &Arc<Self>, tool: Arc<dyn Tool>) -> Arc<dyn Tool> {
        Arc::new(OnFiles { tool, files: self.clone() })
    }

    async fn write(&self) -> hubhand_git::Result<&()> {
        self.written.get_or_try_init(|| self.store.export(&self.tree, self.root())).await
    }
}

struct OnFiles {
    tool: Arc<dyn Tool>,
    files: Arc<Files>,
}

#[async_trait]
impl Tool for OnFiles {
    fn spec(&self) -> &ToolSpec {
        self.tool.spec()
    }

    fn reads_only(&self, input: &Value) -> bool {
        self.tool.reads_only(input)
    }

    async fn call(&self, input: Value, context: &CallContext) -> Result<String, ToolError> {
        let written = self.files.write().await;
        written.map_err(|error| {
            ToolError::Fatal(format!("the commit's files could not be copied: {error}"))
        })?;
        self.tool.call(input, context).await
    }
}
