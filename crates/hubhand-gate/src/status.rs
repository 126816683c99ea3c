//! What the program itself says about a workflow's run: its status comment, its failure issue, its summary.

use std::collections::BTreeMap;

use hubhand_text::{literal, read_marker};
use serde_json::{Value, json};

use crate::compose::{Post, paragraphs};
use crate::context::{Context, HOLDS_SECRET, Progress, Stop};
use crate::series::Report;
use crate::thread::Thread;
use crate::{Gate, ITEM_MARKER, Item, Outcome, Receipt};

const STATUS: &str = "status";

impl Gate {
    /// Does a piece of the program's own work, which has no item, and gives a receipt for it.
    pub(crate) async fn chore(
        &self,
        name: &str,
        work: impl AsyncFnOnce(&mut Context<'_>) -> Result<(), Stop>,
    ) -> Receipt {
        let (progress, item) = (Progress::default(), Item::default());
        let mut cx =
            Context::new(self, self.executor.clone(), &progress, &item, self.key(&json!(name)));
        let result = match self.identity(None, &self.run.repo).await {
            Ok(executor) => {
                cx.executor = executor;
                work(&mut cx).await
            }
            Err(stop) => Err(stop),
        };
        self.revoke().await;
        let mut receipt = Receipt { kind: name.into(), ..cx.receipt };
        result.unwrap_or_else(|stop| receipt.end(stop));
        receipt.redact(self.executor.secrets());
        receipt
    }

    /// Says on the triggering item that the run has started.
    pub async fn announce_start(&self) -> Receipt {
        let built_in = "[{workflow_name}]({run_url}) has started on this {event_type}.";
        let text = self.fill(self.global.messages.run_started.as_deref().unwrap_or(built_in), &[]);
        self.chore(STATUS, async |cx| self.post_status(cx, STATUS, &text).await).await
    }

    /// Turns that comment into the run's result, with links to what it made. `failure` is why the agent failed.
    pub async fn announce_end(&self, failure: Option<&str>, receipts: &[Receipt]) -> Receipt {
        let messages = &self.global.messages;
        let problems = self.problems(failure, receipts);
        let blocked = receipts
            .iter()
            .any(|it| it.reason.as_ref().is_some_and(|why| why.starts_with(HOLDS_SECRET)));
        let (template, built_in, status) = match problems.is_empty() {
            true => (
                messages.run_success.as_ref(),
                "[{workflow_name}]({run_url}) has finished.",
                "succeeded",
            ),
            false => {
                let template = messages
                    .detection_failure
                    .as_ref()
                    .filter(|_| blocked)
                    .or(messages.run_failure.as_ref());
                (template, "[{workflow_name}]({run_url}) {status}.", "failed")
            }
        };
        let headline = self.fill(template.map_or(built_in, String::as_str), &[(STATUS, status)]);
        let links = receipts.iter().filter_map(|receipt| self.link_to(receipt));
        let text = paragraphs([headline].into_iter().chain(links).chain([problems]));
        let purpose = if messages.append_only_comments { "result" } else { STATUS };
        self.chore(STATUS, async |cx| self.post_status(cx, purpose, &text).await).await
    }

    async fn post_status(
        &self,
        cx: &mut Context<'_>,
        purpose: &str,
        text: &str,
    ) -> Result<(), Stop> {
        let Some(which) = self.run.trigger.filter(|_| self.global.activation_comments) else {
            return Err(Stop::Skipped(
                "there is no triggering item, or `activation-comments` is false".into(),
            ));
        };
        cx.hold()?;
        let thread = Thread { repo: self.run.repo.clone(), which };
        let body = cx.compose(&thread.repo, Post { text, footer: Some(false), ..Post::default() });
        let (viewer, own) = (cx.viewer().await?, format!("{} {purpose}", cx.key));
        let mut comments = thread.comments(cx).await?.into_iter();
        let earlier = comments.find(|it| {
            viewer.wrote(it.author.as_ref()) && read_marker(&it.body, ITEM_MARKER) == Some(&own)
        });
        cx.receipt.url = Some(match earlier {
            Some(earlier) => {
                thread.edit(cx, &earlier, purpose, &body).await.map(|()| earlier.url)?
            }
            None => thread.comment(cx, purpose, body).await?.url,
        });
        Ok(())
    }

    fn link_to(&self, receipt: &Receipt) -> Option<String> {
        let messages = &self.global.messages;
        let url = receipt.url.as_deref().filter(|_| receipt.outcome == Outcome::Applied)?;
        let (template, built_in) = match receipt.kind.as_str() {
            "create_issue" => (&messages.issue_created, "Opened {item_url}"),
            "create_pull_request" => (&messages.pull_request_created, "Opened {item_url}"),
            "push_to_pull_request_branch" => {
                (&messages.commit_pushed, "Pushed [{short_sha}]({commit_url}): {item_url}")
            }
            _ => return None,
        };
        let number = receipt.number.map(|number| number.to_string()).unwrap_or_default();
        let commit = receipt.code.as_ref().map(|code| &code.commit);
        let own = [
            ("item_url", url),
            ("item_number", &number),
            ("commit_sha", commit.map_or("", |commit| commit.as_str())),
            ("short_sha", commit.map_or("", |commit| commit.short())),
            ("commit_url", &commit_url(receipt).unwrap_or_default()),
        ];
        Some(self.fill(template.as_deref().unwrap_or(built_in), &own))
    }

    /// A list of what went wrong. It is empty after a clean run.
    fn problems(&self, failure: Option<&str>, receipts: &[Receipt]) -> String {
        let dropped = receipts
            .iter()
            .filter(|receipt| receipt.is_failure())
            .map(|receipt| receipt.headline());
        let sanitizer = self.sanitizer();
        let line = |text: String| format!("- {}", sanitizer.clean(&hubhand_text::one_line(&text)));
        failure
            .map(str::to_owned)
            .into_iter()
            .chain(dropped)
            .map(line)
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Opens or adds to the workflow's failure issue. `None` after a clean run, or where the policy wants none.
    pub async fn report_failure(
        &self,
        failure: Option<&str>,
        receipts: &[Receipt],
    ) -> Option<Receipt> {
        let (global, problems) = (&self.global, self.problems(failure, receipts));
        if problems.is_empty() || !global.report_failure_as_issue {
            return None;
        }
        let ending =
            |template: &Option<String>| self.fill(template.as_deref().unwrap_or_default(), &[]);
        let report = Report {
            topic: "failure",
            title: format!("[hubhand] {} failed", self.run.workflow_name),
            text: &paragraphs([
                self.fill("[A run]({run_url}) of {workflow_name} failed.", &[]),
                problems,
            ]),
            labels: &["agentic-workflows".into()],
            issue_ending: &ending(&global.messages.agent_failure_issue),
            comment_ending: &ending(&global.messages.agent_failure_comment),
        };
        let repo = global.failure_issue_repo.as_ref().unwrap_or(&self.run.repo);
        let work = async |cx: &mut Context<'_>| match cx.report(repo, report).await? {
            Some(issue) if global.group_reports => {
                cx.add_to_group(repo, "failures", "[hubhand] Failed runs".into(), &issue).await
            }
            _ => Ok(()),
        };
        Some(self.chore("failure_report", work).await)
    }

    /// The receipts as Markdown for the job summary, with a preview of each staged item.
    pub fn summary(&self, receipts: &[Receipt]) -> String {
        let (messages, sanitizer) = (&self.global.messages, self.sanitizer());
        let cell = |text: &str| sanitizer.clean(&hubhand_text::one_line(text)).replace('|', "\\|");
        let mut table = "| Output | Outcome | Details |\n|---|---|---|".to_owned();
        for receipt in receipts {
            let details = receipt
                .url
                .iter()
                .chain(&receipt.reason)
                .chain(&receipt.notes)
                .map(|text| cell(text));
            let name = receipt
                .line
                .map_or(receipt.kind.clone(), |line| format!("{} (line {line})", receipt.kind));
            table += &format!(
                "\n| {} | {} | {} |",
                literal(&name),
                receipt.outcome,
                details.collect::<Vec<_>>().join("<br>")
            );
        }
        let previews = receipts.iter().filter_map(|receipt| {
            let own = [("operation", receipt.kind.as_str())];
            let title = self
                .fill(messages.staged_title.as_deref().unwrap_or("### Staged: {operation}"), &own);
            let description =
                self.fill(messages.staged_description.as_deref().unwrap_or_default(), &own);
            Some(paragraphs([&title, &description, receipt.preview.as_ref()?]))
        });
        let table = if receipts.is_empty() { "The run produced no output.".into() } else { table };
        paragraphs([table].into_iter().chain(previews)) + "\n"
    }
}

fn commit_url(receipt: &Receipt) -> Option<String> {
    let url = receipt.url.as_ref()?;
    let end = ["/compare/", "/pull/", "/issues/"].iter().find_map(|page| url.rfind(page))?;
    Some(format!("{}/commit/{}", &url[..end], receipt.code.as_ref()?.commit))
}

/// The outputs of an Actions step: the first of each kind that was made, the totals, the temporary ids and `status`.
pub fn step_outputs(receipts: &[Receipt]) -> BTreeMap<&'static str, String> {
    let count =
        |test: fn(&Receipt) -> bool| receipts.iter().filter(|receipt| test(receipt)).count();
    let failed = count(Receipt::is_failure);
    let ids = receipts.iter().filter_map(|receipt| receipt.temporary_id.as_ref());
    let ids: Value =
        ids.map(|it| (&it.id, json!({ "repo": it.repo, "number": it.number }))).collect();
    let mut outputs = BTreeMap::from([
        ("items_applied", count(|receipt| receipt.outcome == Outcome::Applied).to_string()),
        ("items_skipped", count(|receipt| receipt.outcome == Outcome::Skipped).to_string()),
        ("items_succeeded", (receipts.len() - failed).to_string()),
        ("items_failed", failed.to_string()),
        ("temporary_id_map", ids.to_string()),
        ("status", if failed == 0 { "success" } else { "failure" }.into()),
    ]);
    for receipt in receipts.iter().rev().filter(|receipt| receipt.outcome == Outcome::Applied) {
        let (number, url) = (receipt.number.map(|number| number.to_string()), receipt.url.clone());
        let code = receipt.code.as_ref();
        let (names, values) = match receipt.kind.as_str() {
            "create_issue" => (["created_issue_number", "created_issue_url"], [number, url]),
            "create_pull_request" if code.is_some_and(|code| code.pull_number.is_some()) => {
                (["created_pr_number", "created_pr_url"], [number, url])
            }
            "add_comment" => (["comment_id", "comment_url"], [number, url]),
            "push_to_pull_request_branch" => (
                ["push_commit_sha", "push_commit_url"],
                [code.map(|code| code.commit.to_string()), commit_url(receipt)],
            ),
            _ => continue,
        };
        outputs.extend(names.into_iter().zip(values.map(Option::unwrap_or_default)));
    }
    outputs
}
