//! The kinds that every policy file has, by which the agent says how its run went.

use async_trait::async_trait;
use hubhand_github::Scope;

use super::shared::prefixed;
use super::{Info, Kind};
use crate::compose::paragraphs;
use crate::context::{Context, Stop};
use crate::declare::{Body, Text, declare};
use crate::series::Report;

const fn always(name: &'static str, max: i64, about: &'static str) -> Info {
    Info { always_on: true, ..Info::new(name, max, about) }
}

declare! {
    pub(crate) struct Noop {
        /// Keep the messages in one issue. It is `false` where the policy does not name `noop`.
        report_as_issue: bool = true,
    }
}

declare! {
    pub(crate) struct Nothing {
        message: Body,
    }
}

#[async_trait]
impl Kind for Noop {
    const INFO: Info = always("noop", 1, "Say that nothing needs doing, and why.");
    type Item = Nothing;

    fn scopes(&self) -> Vec<Scope> {
        Vec::from_iter(self.report_as_issue.then_some(Scope::Issues))
    }

    async fn apply(&self, item: Nothing, cx: &mut Context<'_>) -> Result<(), Stop> {
        let title = format!("[hubhand] {}: runs with nothing to do", cx.gate.run.workflow_name);
        let report = Report { topic: "noop", title, text: &item.message, ..Report::default() };
        tell(cx, report, self.report_as_issue).await
    }
}

/// Puts the text in the receipt and, if asked, in the workflow's issue on that topic.
async fn tell(cx: &mut Context<'_>, report: Report<'_>, as_issue: bool) -> Result<(), Stop> {
    if !cx.rehearsal {
        cx.note(report.text);
    }
    if as_issue {
        cx.report(&cx.gate.run.repo, report).await?;
    }
    Ok(())
}

declare! {
    /// How the agent's word that something is missing reaches the maintainers.
    struct Complaint {
        /// Keep the reports in one issue.
        create_issue: bool = false,
        /// Starts that issue's title.
        title_prefix: String = "[hubhand] ",
        /// That issue's labels.
        labels: Vec<String>,
    }
}

impl Complaint {
    fn scopes(&self) -> Vec<Scope> {
        Vec::from_iter(self.create_issue.then_some(Scope::Issues))
    }

    async fn file(
        &self,
        cx: &mut Context<'_>,
        topic: &str,
        parts: &[(&str, Option<&str>)],
        fails: bool,
    ) -> Result<(), Stop> {
        let text = &paragraphs(
            parts.iter().filter_map(|(name, text)| Some(format!("**{name}**\n\n{}", (*text)?))),
        );
        let title =
            prefixed(&self.title_prefix, &format!("{}: {topic}", cx.gate.run.workflow_name));
        tell(
            cx,
            Report { topic, title, text, labels: &self.labels, ..Report::default() },
            self.create_issue,
        )
        .await?;
        let first = parts.iter().find_map(|(_, text)| *text).unwrap_or_default();
        if fails {
            Err(Stop::Failed(format!("the agent reports {topic}: {first}")))
        } else {
            Ok(())
        }
    }
}

declare! {
    pub(crate) struct MissingTool {
        complaint: Complaint,
        /// Fail the run.
        report_as_failure: bool = false,
    }
}

declare! {
    pub(crate) struct Tool {
        tool: Option<Text<0, 128>>,
        reason: Text<1, 256>,
        alternatives: Option<Text<0, 512>>,
    }
}

#[async_trait]
impl Kind for MissingTool {
    const INFO: Info = always("missing_tool", 20, "Report a tool or permission that you lack.");
    type Item = Tool;

    fn scopes(&self) -> Vec<Scope> {
        self.complaint.scopes()
    }

    async fn apply(&self, item: Tool, cx: &mut Context<'_>) -> Result<(), Stop> {
        let parts = [
            ("Tool", item.tool.as_deref()),
            ("Reason", Some(&item.reason)),
            ("Alternatives", item.alternatives.as_deref()),
        ];
        self.complaint.file(cx, "a missing tool", &parts, self.report_as_failure).await
    }
}

declare! {
    pub(crate) struct MissingData {
        complaint: Complaint,
        /// Fail the run.
        report_as_failure: bool = false,
    }
}

declare! {
    pub(crate) struct Data {
        data_type: Option<Text<0, 128>>,
        reason: Option<Text<0, 256>>,
        context: Option<Text<0, 256>>,
        alternatives: Option<Text<0, 256>>,
    }
}

#[async_trait]
impl Kind for MissingData {
    const INFO: Info = always("missing_data", 20, "Report data that you lack.");
    type Item = Data;

    fn scopes(&self) -> Vec<Scope> {
        self.complaint.scopes()
    }

    async fn apply(&self, item: Data, cx: &mut Context<'_>) -> Result<(), Stop> {
        let parts = [
            ("Data", item.data_type.as_deref()),
            ("Reason", item.reason.as_deref()),
            ("Context", item.context.as_deref()),
            ("Alternatives", item.alternatives.as_deref()),
        ];
        self.complaint.file(cx, "missing data", &parts, self.report_as_failure).await
    }
}

declare! {
    pub(crate) struct ReportIncomplete {
        complaint: Complaint,
    }
}

declare! {
    pub(crate) struct Unfinished {
        reason: Text<1, 1024>,
        details: Option<Body<0>>,
    }
}

#[async_trait]
impl Kind for ReportIncomplete {
    const INFO: Info =
        always("report_incomplete", 5, "Say that you could not finish, which fails the run.");
    type Item = Unfinished;

    fn scopes(&self) -> Vec<Scope> {
        self.complaint.scopes()
    }

    async fn apply(&self, item: Unfinished, cx: &mut Context<'_>) -> Result<(), Stop> {
        let parts = [("Reason", Some(&*item.reason)), ("Details", item.details.as_deref())];
        self.complaint.file(cx, "unfinished work", &parts, true).await
    }
}
