//! Tests of the workspace tools, called as a model calls them.
#![allow(clippy::unwrap_used)]

mod access;
mod editing;
mod reading;
mod searching;
mod shell;

use std::fs;
use std::path::PathBuf;

use hubhand_agent::{CallContext, ToolError};
use hubhand_workspace::{Options, Workspace};
use serde_json::{Value, json};
use tempfile::TempDir;

hubhand_sandbox::serve_as_helper!();

/// A checkout, with a file `outside/secret.txt` beside it.
struct Checkout {
    folder: TempDir,
    workspace: Workspace,
}

impl Checkout {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("checkout")).unwrap();
        let workspace =
            Workspace::open(&folder.path().join("checkout"), Options::default()).unwrap();
        let checkout = Self { folder, workspace };
        checkout.put("../outside/secret.txt", "secret\n");
        files.iter().for_each(|(path, content)| checkout.put(path, content));
        checkout
    }

    fn reopen(&mut self, options: Options) {
        self.workspace = Workspace::open(&self.path(""), options).unwrap();
    }

    fn path(&self, path: &str) -> PathBuf {
        match path.strip_prefix("../") {
            Some(beside) => self.folder.path().join(beside),
            None => self.folder.path().join("checkout").join(path),
        }
    }

    fn put(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    fn link(&self, path: &str, target: impl AsRef<std::path::Path>) {
        std::os::unix::fs::symlink(target, self.path(path)).unwrap();
    }

    fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    /// The tool's result, with an error's kind written before its text.
    async fn call(&self, name: &str, input: Value) -> String {
        let tool =
            self.workspace.tools().into_iter().find(|tool| tool.spec().name == name).unwrap();
        match tool.call(input, &CallContext::default()).await {
            Ok(text) => text,
            Err(ToolError::Feedback(text)) => format!("feedback: {text}"),
            Err(ToolError::Denied(text)) => format!("denied: {text}"),
            Err(other) => panic!("{other}"),
        }
    }

    async fn read(&self, path: &str) -> String {
        self.call("read_file", json!({"file_path": path})).await
    }

    async fn write(&self, path: &str, content: &str) -> String {
        self.call("write_file", json!({"file_path": path, "content": content})).await
    }

    async fn edit(&self, path: &str, old: &str, new: &str) -> String {
        self.call("edit_file", json!({"file_path": path, "old_string": old, "new_string": new}))
            .await
    }

    async fn delete(&self, path: &str) -> String {
        self.call("delete", json!({"file_path": path})).await
    }
}

#[track_caller]
fn assert_denied(result: &str, reason: &str) {
    assert!(result.starts_with("denied: ") && result.contains(reason), "{result}");
}
