//! What every conversation of one review shares: the change, its history, and read-only tools on its files.

use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{
    Agent, CallContext, Conversation, Ending, Finish, Model, Tool, ToolError, ToolSpec,
};
use hubhand_git::{FilePatch, Oid, Store};
use hubhand_text::one_line;
use serde_json::Value;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use super::Subject;
use super::memory::{Earlier, History, Standing};
use super::scope::Scope;
use crate::Run;
use crate::crew::{adjusted, joined};
use crate::error::{Result, failed};
use crate::guidance::Guidance;
use crate::workshop::{Site, Workshop};

pub(super) struct Bench {
    pub run: Run,
    pub store: Store,
    pub head: Oid,
    pub scope: Scope,
    pub history: History,
    /// What was asked for, and what the change says of itself.
    pub background: String,
    pub model: Arc<dyn Model>,
    workshop: Workshop,
    reads: Vec<Arc<dyn Tool>>,
}

impl Bench {
    pub(super) fn new(
        run: &Run,
        subject: Subject,
        scope: Scope,
        guidance: Guidance,
    ) -> Result<Self> {
        let Subject { store, head, history, focus, description, .. } = subject;
        let folder =
            tempfile::Builder::new().prefix("hubhand-review-").tempdir().map_err(failed)?;
        let site = Site { root: folder.path().to_owned(), guidance, ..Site::default() };
        let workshop = Workshop::without_shell(run, site)?;
        let files = Arc::new(Files {
            store: store.clone(),
            tree: head.clone(),
            folder,
            written: OnceCell::new(),
        });
        let reads = adjusted(run, workshop.workspace.read_only().tools()).into_iter();
        let reads = reads
            .map(|tool| Arc::new(OnFiles { tool, files: files.clone() }) as Arc<dyn Tool>)
            .collect();
        let request = if focus.is_empty() { focus } else { format!("The request: {focus}") };
        let background = joined([&request, &description]);
        Ok(Self {
            run: run.clone(),
            store,
            head,
            scope,
            history,
            background,
            model: run.model(None)?,
            workshop,
            reads,
        })
    }

    /// One file of the whole change.
    pub(super) fn patch(&self, path: &str) -> Option<&FilePatch> {
        self.scope.whole.iter().find(|file| file.path == path)
    }

    /// Where an earlier finding's file is now.
    pub(super) fn path_now<'a>(&'a self, earlier: &'a Earlier) -> &'a str {
        let mut files = self.scope.due.iter().chain(&self.scope.whole);
        let renamed = files.find(|file| file.renamed_from.as_ref() == Some(&earlier.note.path));
        renamed.map_or(&earlier.note.path, |file| &file.path)
    }

    /// What has been raised on these files already, for a model.
    pub(super) fn raised(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        let finding = |(index, earlier): (usize, &Earlier)| {
            let path = Some(self.path_now(earlier)).filter(|path| is_wanted(path))?;
            let standing = match earlier.standing {
                Standing::Open => "open",
                Standing::Closed => "closed by a person",
                Standing::Fixed => return None,
            };
            let place = format!("{}:{}", one_line(path), earlier.line());
            let text = if earlier.discussion.is_empty() {
                &earlier.note.title
            } else {
                &earlier.discussion
            };
            Some(format!("Earlier finding {} ({standing}), near {place}\n{text}", index + 1))
        };
        let remarks = self.history.remarks.iter().filter(|(path, _)| is_wanted(path));
        let remarks = remarks.map(|(_, text)| format!("Someone's thread on {text}"));
        let all: Vec<String> =
            self.history.earlier.iter().enumerate().filter_map(finding).chain(remarks).collect();
        if all.is_empty() {
            String::new()
        } else {
            format!("Raised before, and not to be repeated:\n{}", all.join("\n"))
        }
    }

    /// Runs one agent in a fresh context, until it has called the last of its `own` tools.
    pub(super) async fn converse(
        &self,
        name: String,
        instructions: &str,
        own: Vec<Arc<dyn Tool>>,
        has_handed_in: impl Fn() -> bool + Send + Sync + 'static,
        message: String,
    ) -> Ending {
        let tool = own.last().map(|tool| tool.spec().name.clone()).unwrap_or_default();
        let system = self.workshop.system(&self.run, &[instructions]);
        let agent = Agent {
            name,
            finish: Some(Arc::new(HandIn { tool, has_handed_in })),
            ..Agent::new(self.model.clone(), system, [self.reads.clone(), own].concat())
        };
        agent.run(&self.run.context(), &mut Conversation::default(), message.into()).await.ending
    }
}

/// Words alone are no result, since a model that gave up would then pass for one that found nothing.
struct HandIn<Done> {
    tool: String,
    has_handed_in: Done,
}

#[async_trait]
impl<Done: Fn() -> bool + Send + Sync> Finish for HandIn<Done> {
    async fn check(&self, _: &str) -> Option<String> {
        (!(self.has_handed_in)())
            .then(|| format!("Nobody reads this reply. Use the tools, and end with {}.", self.tool))
    }

    fn closing_tool(&self) -> Option<&str> {
        Some(&self.tool)
    }
}

/// A private copy of the reviewed commit. It holds nothing untracked, and the user's checkout stays as it is.
struct Files {
    store: Store,
    tree: Oid,
    folder: TempDir,
    written: OnceCell<()>,
}

/// The copy is made when a tool first needs it, so a large repository does not delay the first request.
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
        let Files { store, tree, folder, written } = &*self.files;
        let exported = written.get_or_try_init(|| store.export(tree, folder.path())).await;
        exported.map_err(|error| {
            ToolError::Fatal(format!("the commit's files could not be copied: {error}"))
        })?;
        self.tool.call(input, context).await
    }
}
