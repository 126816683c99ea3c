//! Puts pushed commits in front of a person: as a pull request, a request for review, or an issue.

use hubhand_github::ops::{
    CreateIssue, CreatePullRequest, CreatePullRequestReview, DisablePullRequestAutoMerge,
    PullRequest, UpdatePullRequest, Verdict,
};
use hubhand_text::code_block;

use super::Work;
use super::inspect::listed;
use crate::compose::{Post, paragraphs};
use crate::context::{Context, Stop, declined};
use crate::review;

/// Opens a pull request for the branch in the receipt. The inner error is GitHub's refusal.
pub(crate) async fn open_pull(
    cx: &mut Context<'_>,
    mut write: CreatePullRequest,
) -> Result<Result<PullRequest, String>, Stop> {
    loop {
        let refusal = match cx.executor.write_marked(write.clone(), &cx.marker("")).await {
            Ok(pull) => return Ok(Ok(pull)),
            Err(error) => declined(error)?,
        };
        if !(write.draft
            && refusal.to_lowercase().contains("draft pull requests are not supported"))
        {
            return Ok(Err(refusal));
        }
        cx.note("This repository's plan has no draft pull requests, so it is ready for review.");
        write.draft = false;
    }
}

/// An issue that stands in for a pull request.
pub(crate) struct Fallback<'a> {
    pub title: &'a str,
    pub text: &'a str,
    /// One sentence of ours.
    pub why: &'a str,
    pub labels: &'a [String],
    pub assignees: &'a [String],
    pub footer: Option<bool>,
}

impl Work {
    /// Records the pull request that the pushed branch belongs to.
    pub fn record_pull(&self, cx: &mut Context, pull: &PullRequest) {
        cx.made(&self.repo, pull.number, &pull.url);
        if let Some(code) = &mut cx.receipt.code {
            (code.pull_number, code.draft, code.compare_url) =
                (Some(pull.number), pull.draft, None);
        }
    }

    /// Why a person must look before this is merged.
    pub fn caution(&self) -> String {
        format!(
            "This changes protected files, so a person must review it: {}.",
            listed(&self.sensitive)
        )
    }

    /// Names the protected paths that were left out, if any.
    pub fn left_out_notice(&self) -> String {
        let notice = || {
            format!(
                "> [!NOTE]\n> Changes to protected paths were left out: {}.",
                listed(&self.left_out)
            )
        };
        if self.left_out.is_empty() { String::new() } else { notice() }
    }

    /// Keeps a change to protected files from being merged until a person has looked.
    pub async fn guard(&self, cx: &mut Context<'_>, pull: &mut PullRequest) -> Result<(), Stop> {
        if self.sensitive.is_empty() {
            return Ok(());
        }
        cx.note(self.caution());
        let body = cx.compose(&self.repo, Post { text: &self.caution(), ..Post::default() });
        let write =
            CreatePullRequestReview::new(self.repo.clone(), pull.number, Verdict::RequestChanges);
        let review =
            review::submit(cx, "review", CreatePullRequestReview { body: Some(body), ..write })
                .await?;
        if review.is_ok_and(|review| review.state == "CHANGES_REQUESTED") {
            return Ok(());
        }
        // GitHub lets nobody ask for changes on their own pull request, and a draft blocks merging as well.
        self.make_draft(cx, pull).await
    }

    pub async fn make_draft(
        &self,
        cx: &mut Context<'_>,
        pull: &mut PullRequest,
    ) -> Result<(), Stop> {
        if !pull.draft {
            let write = UpdatePullRequest::new(self.repo.clone(), pull.number);
            pull.draft = cx
                .extra("make it a draft", UpdatePullRequest { draft: Some(true), ..write })
                .await?;
            self.record_pull(cx, pull);
        }
        Ok(())
    }

    /// Keeps new commits from being merged with nobody looking.
    pub async fn stop_auto_merge(
        &self,
        cx: &mut Context<'_>,
        pull: &PullRequest,
    ) -> Result<(), Stop> {
        if pull.auto_merge.is_some() {
            cx.write(DisablePullRequestAutoMerge::new(self.repo.clone(), pull.number)).await?;
            cx.note("Auto-merge was switched off, so that a person sees the new commits first.");
        }
        Ok(())
    }

    /// Opens an issue with a link to the pushed branch or, if nothing was pushed, with the diff.
    pub async fn open_issue(
        &self,
        cx: &mut Context<'_>,
        fallback: Fallback<'_>,
    ) -> Result<(), Stop> {
        let work = match cx.receipt.code.as_ref().and_then(|code| code.compare_url.as_ref()) {
            Some(url) => format!("[Review the changes and open a pull request]({url})"),
            None => {
                let diff = self.store.diff(&self.change.base, &self.change.head).await?;
                let diff = code_block("diff", &cx.executor.secrets().redact(&diff));
                format!("<details><summary>The changes</summary>\n\n{diff}\n\n</details>")
            }
        };
        let after = paragraphs([cx.gate.sanitizer().clean(fallback.why), work]);
        let body = cx.compose(
            &self.repo,
            Post { text: fallback.text, after: &after, footer: fallback.footer, ..Post::default() },
        );
        let write = CreateIssue {
            body: Some(body),
            labels: fallback.labels.to_vec(),
            assignees: fallback.assignees.to_vec(),
            ..CreateIssue::new(self.repo.clone(), fallback.title.into())
        };
        let issue = cx.create("issue", write).await?;
        cx.made(&self.repo, issue.number, &issue.url);
        cx.note(format!(
            "Issue #{} stands in for the pull request. {}",
            issue.number, fallback.why
        ));
        Ok(())
    }
}
