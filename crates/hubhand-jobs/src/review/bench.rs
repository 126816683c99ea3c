//! What every conversation of one review shares: the change, its history, and read-only tools on its files.

use std::sync::Arc;

use async_trait::async_trait;
use hubhand_agent::{Agent, Conversation, Ending, Finish, Model, Tool};
use hubhand_git::{FilePatch, Oid, Store};
use hubhand_text::one_line;

use super::Subject;
use super::files::Files;
use super::memory::{Earlier, History, Standing};
use super::scope::Scope;
use crate::Run;
use crate::crew::{adjusted, joined};
use crate::error::{Result, failed};
use crate::guidance::Guidance;
use crate::workshop::{Site, Workshop};

/// Anyone can start threads, and each is paid for in every request.
const SHOWN_REMARKS: usize = 20;

pub(super) struct Bench {
    pub run: Run,
    pub store: Store,
    pub head: Oid,
    pub scope: Scope,
    pub history: History,
    /// What was asked for, and what the change says of itself.
    pub background: String,
    pub model: Arc<dyn Model>,
    pub files: Arc<Files>,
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
        let files = Files::of(store.clone(), head.clone()).map_err(failed)?;
        let site = Site { root: files.root().to_owned(), guidance, ..Site::default() };
        let workshop = Workshop::without_shell(run, site)?;

        let reads = adjusted(run, workshop.workspace.read_only().tools()).into_iter();
        let reads = reads.map(|tool| files.serving(tool)).collect();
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
            files,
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
        self.scope.renames.get(&earlier.note.path).unwrap_or(&earlier.note.path)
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
        let remarks =
            remarks.take(SHOWN_REMARKS).map(|(_, text)| format!("Someone's thread on {text}"));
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
