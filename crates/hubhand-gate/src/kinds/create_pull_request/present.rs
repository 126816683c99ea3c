//! Opens the pull request for a pushed branch, or the issue that stands in for it.

use hubhand_github::ops::{self, MergeMethod, PullRequest, State, UpdatePullRequest};
use hubhand_text::Sanitizer;

use super::{CreatePullRequest, Plan};
use crate::code::protected::Handling;
use crate::code::{Fallback, open_pull};
use crate::compose::{Post, paragraphs, reference};
use crate::context::{Context, Stop, declined};
use crate::kinds::shared::reviewer;

impl CreatePullRequest {
    /// Reuses, reopens or opens the pull request of the branch that now holds the commits.
    pub(super) async fn present(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        branch: String,
        earlier: Option<Box<PullRequest>>,
    ) -> Result<(), Stop> {
        let (work, repo) = (&plan.work, &plan.work.repo);
        if !work.sensitive.is_empty()
            && self.files.protected_files.0.policy == Handling::FallbackToIssue
        {
            return self.open_issue(cx, plan, &work.caution()).await;
        }
        let change = |pull: &PullRequest| UpdatePullRequest::new(repo.clone(), pull.number);
        let reused = match earlier {
            Some(closed) if closed.state != "open" => {
                let reopen = UpdatePullRequest { state: Some(State::Open), ..change(&closed) };
                // GitHub cannot reopen one whose branch was recreated.
                cx.executor
                    .write(reopen)
                    .await
                    .map(Some)
                    .or_else(|error| declined(error).map(|_| None))?
            }
            open => open.map(|pull| *pull),
        };
        let is_reused = reused.is_some();
        let mut pull = match reused {
            Some(pull) => pull,
            None => {
                let write = ops::CreatePullRequest::new(
                    repo.clone(),
                    plan.title.clone(),
                    branch.clone(),
                    plan.base.clone(),
                );
                let write = ops::CreatePullRequest {
                    body: Some(self.body(cx, plan)),
                    draft: plan.draft,
                    ..write
                };
                match open_pull(cx, write).await? {
                    Ok(pull) => pull,
                    Err(why) if self.fallback_as_issue => {
                        return self.open_issue(cx, plan, &why).await;
                    }
                    Err(why) => {
                        return Err(Stop::Failed(format!(
                            "`{branch}` is pushed, but has no pull request. {why}"
                        )));
                    }
                }
            }
        };
        work.record_pull(cx, &pull);
        let is_this_item = pull.body.contains(&cx.marker(""));
        work.guard(cx, &mut pull).await?;
        if plan.draft && is_reused && !is_this_item {
            work.make_draft(cx, &mut pull).await?;
        }
        if is_this_item {
            self.furnish(cx, plan, &pull).await?;
        }
        work.start_ci(cx, &self.files, &branch).await
    }

    fn body(&self, cx: &mut Context, plan: &Plan) -> String {
        let (gate, repo) = (cx.gate, &plan.work.repo);
        let issue = self.issue_to_close(gate).map(|number| reference(repo, &gate.run.repo, number));
        let closing =
            issue.filter(|issue| !closes(plan.text, issue)).map(|issue| format!("Fixes {issue}"));
        let after = paragraphs([
            closing.unwrap_or_default(),
            plan.work.left_out_notice(),
            gate.landing.after.clone(),
        ]);
        let (before, expires) =
            (&gate.landing.before, Some(self.expires).filter(|_| *repo == gate.run.repo));
        cx.compose(
            repo,
            Post {
                before,
                text: plan.text,
                after: &after,
                footer: self.footer,
                expires,
                ..Post::default()
            },
        )
    }

    async fn furnish(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        pull: &PullRequest,
    ) -> Result<(), Stop> {
        let (repo, number) = (&plan.work.repo, pull.number);
        if !plan.labels.is_empty() {
            cx.extra(
                "add the labels",
                ops::AddLabels::new(repo.clone(), number, plan.labels.clone()),
            )
            .await?;
        }
        if !(self.reviewers.is_empty() && self.team_reviewers.is_empty()) {
            let write = ops::RequestReviewers {
                reviewers: self.reviewers.iter().map(|login| reviewer(login)).collect(),
                team_reviewers: self.team_reviewers.clone(),
                ..ops::RequestReviewers::new(repo.clone(), number)
            };
            cx.extra("request the reviews", write).await?;
        }
        if !self.auto_merge || pull.auto_merge.is_some() || !plan.work.sensitive.is_empty() {
            return Ok(());
        }
        let mut refusal = String::new();
        // A repository may allow only some of the methods.
        for merge_method in [MergeMethod::Merge, MergeMethod::Squash, MergeMethod::Rebase] {
            let write = ops::EnablePullRequestAutoMerge::new(repo.clone(), number);
            match cx.executor.write(ops::EnablePullRequestAutoMerge { merge_method, ..write }).await
            {
                Ok(_) => return Ok(()),
                Err(error) => refusal = declined(error)?,
            }
            if !refusal.to_lowercase().contains("method") {
                break;
            }
        }
        cx.note(format!("Could not enable auto-merge. {refusal}"));
        Ok(())
    }

    pub(super) async fn open_issue(
        &self,
        cx: &mut Context<'_>,
        plan: &Plan<'_>,
        why: &str,
    ) -> Result<(), Stop> {
        let labels = self.fallback_labels.as_ref().unwrap_or(&plan.labels);
        let (title, text, assignees) = (&plan.title, plan.text, &self.assignees);
        plan.work
            .open_issue(cx, Fallback { title, text, why, labels, assignees, footer: self.footer })
            .await
    }
}

/// Whether cleaned text has a live phrase that closes `issue`.
fn closes(text: &str, issue: &str) -> bool {
    let live = Sanitizer::default().clean(text);
    let inert = Sanitizer { max_closing_keywords: 0, ..Sanitizer::default() }.clean(text);
    let in_code = |text: &str| text.matches(&format!("{issue}`")).count();
    in_code(&inert) > in_code(&live)
}
