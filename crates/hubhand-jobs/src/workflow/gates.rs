//! The gates that look at the clock and at the repository: deadlines, searches, CI and earlier runs.

use futures::future::try_join_all;
use hubhand_github::Paging;
use hubhand_github::ops::{ListCheckRuns, ListWorkflowJobs, ListWorkflowRuns, Run, SearchIssues};
use hubhand_workflow::{Deadline, Search, names};
use jiff::{SignedDuration, Timestamp};

use super::WorkflowRun;
use crate::error::Result;

/// No run lasts longer, so one that ended within a span began within this much more.
const LONGEST_RUN: SignedDuration = SignedDuration::from_hours(6);

impl WorkflowRun {
    /// Why no run may start now.
    pub(super) async fn closed_gate(&self) -> Result<Option<String>> {
        if let Some(deadline) = self.deadline()?.filter(|deadline| *deadline <= Timestamp::now()) {
            return Ok(Some(format!("`stop-after` passed at {deadline}")));
        }
        let gates = &self.workflow.gates;
        let matched = async {
            let hits =
                self.hits(gates.skip_if_match.as_ref()).await?.filter(|(hits, most)| hits >= most);
            Ok(hits.map(|(hits, _)| format!("the search of `skip-if-match` has {hits} hits")))
        };
        let unmatched = async {
            let hits = self
                .hits(gates.skip_if_no_match.as_ref())
                .await?
                .filter(|(hits, least)| hits < least);
            Ok(hits.map(|(hits, _)| format!("the search of `skip-if-no-match` has {hits} hits")))
        };
        let reasons: [_; 5] = tokio::try_join!(
            matched,
            unmatched,
            self.failing_check(),
            self.cooling_down(),
            self.over_rate_limit()
        )?
        .into();
        Ok(reasons.into_iter().flatten().next())
    }

    fn deadline(&self) -> Result<Option<Timestamp>> {
        match self.workflow.gates.stop_after {
            None => Ok(None),
            Some(Deadline::At(time)) => Ok(Some(time)),
            Some(Deadline::After(span)) => {
                let fixed = self.variable(names::DEADLINE).and_then(|text| {
                    text.strip_suffix(&format!(" +{}h", span.as_hours()))?.parse().ok()
                });
                fixed.map(Some).ok_or_else(|| self.stale())
            }
        }
    }

    /// The number of hits, and the number to compare it with.
    async fn hits(&self, search: Option<&Search>) -> Result<Option<(u64, u64)>> {
        let Some(search) = search else { return Ok(None) };
        let query = if search.everywhere {
            search.query.clone()
        } else {
            format!("{} repo:{}", search.query, self.repo)
        };
        let found = self.read(SearchIssues { per_page: 1, ..SearchIssues::new(query) }).await?;
        Ok(Some((found.total_count, search.threshold)))
    }

    async fn failing_check(&self) -> Result<Option<String>> {
        let Some(checks) = &self.workflow.gates.skip_if_check_failing else { return Ok(None) };
        let branch = checks
            .branch
            .as_deref()
            .or(self.text("/pull_request/base/ref"))
            .or(self.variable("GITHUB_REF_NAME"))
            .unwrap_or("HEAD");
        let runs = self
            .read(ListCheckRuns {
                paging: Paging::ALL,
                ..ListCheckRuns::new(self.repo.clone(), branch.to_owned())
            })
            .await?;
        let own = format!("/runs/{}/", self.variable("GITHUB_RUN_ID").unwrap_or_default());
        let mut counted = runs.items.into_iter().filter(|run| {
            !run.url.contains(&own)
                && !checks.exclude.contains(&run.name)
                && (checks.include.is_empty() || checks.include.contains(&run.name))
        });
        let failing = counted.find(|run| match run.conclusion.as_deref() {
            None => !checks.allow_pending,
            Some(conclusion) => !matches!(conclusion, "success" | "neutral" | "skipped"),
        });
        Ok(failing.map(|run| format!("the check `{}` on {branch} has not passed", run.name)))
    }

    async fn cooling_down(&self) -> Result<Option<String>> {
        let Some(span) = self.workflow.gates.cooldown else { return Ok(None) };
        let since = Timestamp::now() - span;
        let mut runs = self.runs_since(since - LONGEST_RUN, None).await?;
        runs.retain(|run| run.updated_at > since);
        Ok((self.count_admitted(&runs, 1).await? > 0)
            .then(|| format!("`cooldown` has not passed since the last run ({span:#})")))
    }

    async fn over_rate_limit(&self) -> Result<Option<String>> {
        let applies = |events: &[String]| {
            if events.is_empty() {
                self.event.name != "schedule"
            } else {
                events.contains(&self.event.name)
            }
        };
        let Some(limit) =
            self.workflow.gates.rate_limit.as_ref().filter(|limit| applies(&limit.events))
        else {
            return Ok(None);
        };
        if limit.ignored_roles.contains(&self.role().await?) {
            return Ok(None);
        }
        let runs = self.runs_since(Timestamp::now() - limit.window, Some(self.actor())).await?;
        let count = self.count_admitted(&runs, limit.runs).await?;
        Ok((count >= limit.runs).then(|| {
            format!(
                "{} has reached `user-rate-limit` ({} in {:#})",
                self.actor(),
                limit.runs,
                limit.window
            )
        }))
    }

    /// The workflow's other runs, newest first.
    async fn runs_since(&self, time: Timestamp, actor: Option<&str>) -> Result<Vec<Run>> {
        // A called workflow has no runs of its own, so its caller's count.
        let running = self
            .variable("GITHUB_WORKFLOW_REF")
            .and_then(|name| name.split('@').next())
            .map(str::to_owned);
        let path = running.unwrap_or_else(|| self.workflow.lock_path());
        let list = ListWorkflowRuns {
            workflow_id: path.rsplit('/').next().map(str::to_owned),
            actor: actor.map(str::to_owned),
            created: Some(format!(">={time:.0}")),
            paging: Paging::hundreds(3),
            ..ListWorkflowRuns::new(self.repo.clone())
        };
        let is_other = |run: &Run| {
            Some(run.id.to_string().as_str()) != self.variable("GITHUB_RUN_ID")
                && run.conclusion.as_deref() != Some("skipped")
        };
        Ok(self.read(list).await?.items.into_iter().filter(is_other).collect())
    }

    /// Counts, up to `enough`, the runs that reached the agent. One that a gate turned away must not hold up the next.
    async fn count_admitted(&self, runs: &[Run], enough: u64) -> Result<u64> {
        let mut count = 0;
        for batch in runs.chunks(8) {
            for jobs in try_join_all(
                batch.iter().map(|run| self.read(ListWorkflowJobs::new(self.repo.clone(), run.id))),
            )
            .await?
            {
                let mut agents =
                    jobs.items.iter().filter(|job| job.name.rsplit(" / ").next() == Some("agent"));
                count += u64::from(agents.any(|job| job.conclusion.as_deref() != Some("skipped")));
            }
            if count >= enough {
                break;
            }
        }
        Ok(count)
    }
}
