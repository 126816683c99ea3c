//! Workflows, their runs and jobs, and commit statuses. Nothing is ever run: a test says how it went.

use std::hash::{DefaultHasher, Hash, Hasher};

use jiff::Timestamp;
use serde_json::Value;

use super::{Id, World};

/// A run of a workflow.
#[derive(Clone, Debug)]
pub struct Run {
    /// Its database id.
    pub id: Id,
    pub(crate) repo: Id,
    pub(crate) head_repo: Id,
    /// The name of its file in `.github/workflows`.
    pub workflow: String,
    /// The event that started it.
    pub event: String,
    /// The login behind that event.
    pub actor: String,
    /// The branch it ran on.
    pub branch: String,
    /// The commit it ran on.
    pub sha: String,
    /// 1 at first, and one more with each re-run.
    pub attempt: u64,
    /// How it ended, unless it is still going.
    pub conclusion: Option<String>,
    /// When it began.
    pub created_at: Timestamp,
    /// The jobs of every attempt.
    pub jobs: Vec<Job>,
}

/// A job of a run, which is also a check run.
#[derive(Clone, Debug)]
pub struct Job {
    /// Its database id, once it belongs to a run.
    pub id: Id,
    /// Its name.
    pub name: String,
    /// The attempt it belongs to.
    pub attempt: u64,
    /// How it ended, unless it is still going.
    pub conclusion: Option<String>,
    /// Its log, served as it is.
    pub log: String,
}

impl Job {
    /// A job that succeeded.
    pub fn passed(name: &str) -> Self {
        Self { conclusion: Some("success".into()), ..Self::running(name) }
    }

    /// A job that failed with this log.
    pub fn failed(name: &str, log: &str) -> Self {
        Self { conclusion: Some("failure".into()), log: log.into(), ..Self::running(name) }
    }

    /// A job that has not ended.
    pub fn running(name: &str) -> Self {
        Self { id: 0, name: name.into(), attempt: 1, conclusion: None, log: String::new() }
    }
}

impl Run {
    pub(crate) fn latest_jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| job.attempt == self.attempt)
    }
}

/// A request to start a workflow.
#[derive(Clone, Debug, PartialEq)]
pub struct Dispatch {
    /// The name of its file.
    pub workflow: String,
    /// The branch or tag, as given.
    pub git_ref: String,
    /// The inputs, as given.
    pub inputs: Value,
}

/// A commit status.
#[derive(Clone, Debug)]
pub struct Status {
    pub(crate) id: Id,
    pub(crate) repo: Id,
    /// The commit.
    pub sha: String,
    /// Its name.
    pub context: String,
    /// `error`, `failure`, `pending` or `success`.
    pub state: String,
    /// Its line of text.
    pub description: Option<String>,
    /// Where it links to.
    pub target_url: Option<String>,
    /// The login that set it.
    pub creator: String,
    pub(crate) at: Timestamp,
}

impl World {
    /// The file names of the workflows on the default branch, and of those that have run.
    pub fn workflows(&self, repo: Id) -> Vec<String> {
        let files = self.repos[repo]
            .git
            .entries(&["HEAD:.github/workflows"])
            .into_iter()
            .map(|entry| entry.path);
        let mut names: Vec<_> =
            files.filter(|name| name.ends_with(".yml") || name.ends_with(".yaml")).collect();
        names.extend(
            self.runs.values().filter(|run| run.repo == repo).map(|run| run.workflow.clone()),
        );
        names.sort();
        names.dedup();
        names
    }

    pub fn workflow_id(&self, file: &str) -> Id {
        let mut hasher = DefaultHasher::new();
        file.hash(&mut hasher);
        hasher.finish() % 1_000_000_000
    }

    pub fn workflow_text(&self, repo: Id, revision: &str, file: &str) -> Option<String> {
        let bytes = self.repos[repo].git.blob(&format!("{revision}:.github/workflows/{file}"))?;
        Some(String::from_utf8_lossy(&bytes).into())
    }

    pub fn workflow_name(&self, repo: Id, file: &str) -> String {
        let text = self.workflow_text(repo, "HEAD", file).unwrap_or_default();
        let name = text.lines().find_map(|line| line.strip_prefix("name:"));
        name.map_or_else(
            || format!(".github/workflows/{file}"),
            |name| name.trim().trim_matches(['"', '\'']).into(),
        )
    }

    /// Records a run on `branch`, which is `owner:branch` for one in a fork. It has failed if a
    /// job has, and is still going if a job is or there are none.
    pub fn add_run(
        &mut self,
        repo: Id,
        workflow: &str,
        event: &str,
        actor: &str,
        branch: &str,
        jobs: &[Job],
    ) -> Option<Id> {
        let (head_repo, branch) = self.branch_in_network(repo, branch)?;
        let sha = self.repos[head_repo].git.resolve(branch, "commit")?;
        self.sign_up(actor);
        let ends: Option<Vec<_>> = jobs.iter().map(|job| job.conclusion.clone()).collect();
        let run = Run {
            id: self.next_id(),
            repo,
            head_repo,
            workflow: workflow.into(),
            event: event.into(),
            actor: actor.into(),
            branch: branch.into(),
            sha,
            attempt: 1,
            conclusion: ends.and_then(|ends| ends.into_iter().min_by_key(|end| end == "success")),
            created_at: self.now(),
            jobs: jobs.iter().map(|job| Job { id: self.next_id(), ..job.clone() }).collect(),
        };
        let id = run.id;
        self.runs.insert(id, run);
        Some(id)
    }

    pub fn checks<'a>(
        &'a self,
        repo: Id,
        sha: &'a str,
    ) -> impl Iterator<Item = (&'a Run, &'a Job)> {
        let runs = self.runs.values().rev().filter(move |run| run.repo == repo && run.sha == sha);
        runs.flat_map(|run| run.latest_jobs().map(move |job| (run, job)))
    }

    pub fn add_status(
        &mut self,
        repo: Id,
        sha: &str,
        creator: &str,
        context: &str,
        state: &str,
    ) -> &mut Status {
        self.sign_up(creator);
        let (id, at) = (self.next_id(), self.now());
        let (sha, context, state, creator) =
            (sha.into(), context.into(), state.into(), creator.into());
        self.statuses.entry(id).or_insert(Status {
            id,
            repo,
            sha,
            context,
            state,
            description: None,
            target_url: None,
            creator,
            at,
        })
    }

    /// The newest status of each context.
    pub fn latest_statuses(&self, repo: Id, sha: &str) -> Vec<&Status> {
        let mut latest: Vec<&Status> = Vec::new();
        for status in
            self.statuses.values().filter(|status| status.repo == repo && status.sha == sha)
        {
            latest.retain(|older| older.context != status.context);
            latest.push(status);
        }
        latest
    }

    pub fn has_passed(&self, repo: Id, sha: &str, name: &str) -> bool {
        self.checks(repo, sha)
            .any(|(_, job)| job.name == name && job.conclusion.as_deref() == Some("success"))
            || self
                .latest_statuses(repo, sha)
                .iter()
                .any(|status| status.context == name && status.state == "success")
    }
}
