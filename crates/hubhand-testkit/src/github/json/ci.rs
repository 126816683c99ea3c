//! Workflows, runs, jobs, check runs and statuses.

use serde_json::{Value, json};

use super::{Object, identified};
use crate::github::world::{Id, Job, Run, Status, World};

fn progress(conclusion: Option<&str>) -> Value {
    json!({"status": if conclusion.is_some() { "completed" } else { "in_progress" }, "conclusion": conclusion})
}

fn timed_progress(run: &Run, conclusion: Option<&str>) -> Value {
    progress(conclusion).and(
        json!({"started_at": run.created_at, "completed_at": conclusion.map(|_| run.created_at)}),
    )
}

impl World {
    pub fn workflow_json(&self, repo: Id, file: &str) -> Value {
        let (id, page) =
            (self.workflow_id(file), self.web_url(repo, &format!("/actions/workflows/{file}")));
        identified("W", id)
            .and(json!({"name": self.workflow_name(repo, file), "path": format!(".github/workflows/{file}"), "state": "active"}))
            .and(json!({"badge_url": format!("{page}/badge.svg"), "html_url": page}))
            .all("created_at updated_at", json!(self.repos[repo].created_at))
            .linked(&self.api_url(repo, &format!("/actions/workflows/{id}")), "")
    }

    /// The open pull requests of a run's branch. GitHub lists none for a fork.
    fn run_pulls_json(&self, run: &Run) -> Value {
        let repo = json!({"id": run.repo, "url": self.api_url(run.repo, ""), "name": self.repos[run.repo].name});
        let pulls =
            self.issues_of(run.repo).filter(|issue| issue.is_open() && run.head_repo == run.repo);
        pulls
            .filter_map(|issue| {
                let pull = issue
                    .pull
                    .as_ref()
                    .filter(|pull| pull.head_repo == run.repo && pull.head == run.branch)?;
                Some(json!({
                    "id": pull.id,
                    "number": issue.number,
                    "url": self.pull_links_json(issue)["url"],
                    "head": {"ref": pull.head, "sha": pull.head_sha, "repo": repo},
                    "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
                }))
            })
            .collect()
    }

    pub fn run_json(&self, run: &Run) -> Value {
        let commit = self.repos[run.repo].git.commit(&run.sha).expect("commits are never removed");
        let workflow = self.workflow_json(run.repo, &run.workflow);
        let same_workflow = |other: &&Run| other.repo == run.repo && other.workflow == run.workflow;
        let head_commit = json!({"id": commit.sha, "tree_id": commit.tree, "message": commit.message, "timestamp": commit.committer.date})
            .and(json!({"author": commit.author.json(), "committer": commit.committer.json()}));
        identified("WFR", run.id)
            .and(progress(run.conclusion.as_deref()))
            .and(json!({"name": workflow["name"], "path": workflow["path"], "workflow_id": workflow["id"], "workflow_url": workflow["url"]}))
            .and(json!({
                "display_title": commit.message.lines().next().unwrap_or(""),
                "event": run.event,
                "head_branch": run.branch,
                "head_sha": run.sha,
                "head_commit": head_commit,
                "run_number": self.runs.range(..=run.id).map(|(_, other)| other).filter(same_workflow).count(),
                "run_attempt": run.attempt,
                "check_suite_id": run.id,
                "pull_requests": self.run_pulls_json(run),
                "repository": self.repo_json(run.repo),
                "head_repository": self.repo_json(run.head_repo),
                "html_url": self.web_url(run.repo, &format!("/actions/runs/{}", run.id)),
            }))
            .all("actor triggering_actor", self.user_json(&run.actor))
            .all("created_at updated_at run_started_at", json!(run.created_at))
            .linked(&self.api_url(run.repo, &format!("/actions/runs/{}", run.id)), "artifacts cancel check_suite jobs logs rerun")
    }

    /// What a job and its check run have in common.
    fn check_json(&self, run: &Run, job: &Job) -> Value {
        let page = self.web_url(run.repo, &format!("/actions/runs/{}/job/{}", run.id, job.id));
        identified("CR", job.id)
            .and(timed_progress(run, job.conclusion.as_deref()))
            .and(json!({"name": job.name, "head_sha": run.sha, "html_url": page}))
    }

    pub fn job_json(&self, run: &Run, job: &Job) -> Value {
        let step = |number: u8, name: String, end| {
            timed_progress(run, end).and(json!({"number": number, "name": name}))
        };
        self.check_json(run, job)
            .and(json!({
                "run_id": run.id,
                "run_attempt": job.attempt,
                "run_url": self.api_url(run.repo, &format!("/actions/runs/{}", run.id)),
                "check_run_url": self.api_url(run.repo, &format!("/check-runs/{}", job.id)),
                "workflow_name": self.workflow_name(run.repo, &run.workflow),
                "head_branch": run.branch,
                "created_at": run.created_at,
                "steps": [step(1, "Set up job".into(), Some("success")), step(2, format!("Run {}", job.name), job.conclusion.as_deref())],
                "labels": ["ubuntu-latest"],
            }))
            .all("runner_id runner_group_id", 1.into())
            .all("runner_name runner_group_name", "GitHub Actions".into())
            .linked(&self.api_url(run.repo, &format!("/actions/jobs/{}", job.id)), "")
    }

    pub fn check_run_json(&self, run: &Run, job: &Job) -> Value {
        let (url, check) =
            (self.api_url(run.repo, &format!("/check-runs/{}", job.id)), self.check_json(run, job));
        let output =
            json!({"annotations_count": 0, "annotations_url": format!("{url}/annotations")});
        json!({
            "details_url": check["html_url"],
            "check_suite": {"id": run.id},
            "output": output.all("summary text title", Value::Null),
            "pull_requests": self.run_pulls_json(run),
            "app": self.app_json(15_368, "github-actions", &self.repos[run.repo].owner),
            "external_id": null,
        })
        .and(check)
        .linked(&url, "")
    }

    pub fn app_json(&self, id: Id, slug: &str, owner: &str) -> Value {
        identified("A", id)
            .and(json!({"owner": self.user_json(owner), "description": null, "permissions": {}, "events": []}))
            .all("slug name", slug.into())
            .all("external_url html_url", format!("{}/apps/{slug}", self.urls.web).into())
            .all("created_at updated_at", json!(self.now()))
    }

    pub fn status_json(&self, status: &Status) -> Value {
        identified("SC", status.id)
            .and(json!({"state": status.state, "context": status.context, "description": status.description}))
            .and(json!({"target_url": status.target_url, "avatar_url": null, "creator": self.user_json(&status.creator)}))
            .all("created_at updated_at", json!(status.at))
            .linked(&self.api_url(status.repo, &format!("/statuses/{}", status.sha)), "")
    }
}
