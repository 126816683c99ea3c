//! Workflows, runs, jobs, logs, check runs and commit statuses.

use serde_json::json;

use super::{Call, Route, created, no_content, ok};
use crate::github::json::Object;
use crate::github::wire::{Fields, Outcome, Refusal, Reply, missing};
use crate::github::world::Access::{self, Read, Write};
use crate::github::world::{Dispatch, Id, Job, Run};

pub(super) const ROUTES: &[Route] = &[
    ("GET ~/actions/workflows", list_workflows),
    ("GET ~/actions/workflows/{workflow}", |call| {
        ok(call.world.workflow_json(call.repo("actions", Read)?, &workflow(call)?))
    }),
    ("POST ~/actions/workflows/{workflow}/dispatches", dispatch),
    ("GET ~/actions/workflows/{workflow}/runs", |call| list_runs(call, Some(workflow(call)?))),
    ("GET ~/actions/runs", |call| list_runs(call, None)),
    ("GET ~/actions/runs/{id}", |call| ok(call.world.run_json(&call.world.runs[run(call, Read)?]))),
    ("GET ~/actions/runs/{id}/jobs", list_jobs),
    ("POST ~/actions/runs/{id}/cancel", cancel),
    ("POST ~/actions/runs/{id}/rerun", |call| rerun(call, false)),
    ("POST ~/actions/runs/{id}/rerun-failed-jobs", |call| rerun(call, true)),
    ("GET ~/actions/jobs/{id}", |call| {
        job(call).and_then(|(run, job)| ok(call.world.job_json(run, job)))
    }),
    ("GET ~/actions/jobs/{id}/logs", get_log),
    ("GET ~/commits/{ref*}/check-runs", list_check_runs),
    ("GET ~/commits/{ref*}/status", get_combined_status),
    ("GET ~/commits/{ref*}/statuses", list_statuses),
    ("POST ~/statuses/{sha}", create_status),
];

/// The file of the workflow that the path names, by that name or by its id.
fn workflow(call: &Call) -> Outcome<String> {
    let (files, name) = (call.world.workflows(call.visible_repo()?), call.param("workflow"));
    files
        .into_iter()
        .find(|file| *file == name || call.world.workflow_id(file).to_string() == name)
        .ok_or_else(Refusal::not_found)
}

fn run(call: &Call, access: Access) -> Outcome<Id> {
    let repo = call.repo("actions", access)?;
    call.world
        .runs
        .get(&call.number("id"))
        .filter(|run| run.repo == repo)
        .map(|run| run.id)
        .ok_or_else(Refusal::not_found)
}

fn job<'a>(call: &'a Call) -> Outcome<(&'a Run, &'a Job)> {
    let (repo, id) = (call.repo("actions", Read)?, call.number("id"));
    let mut runs = call.world.runs.values().filter(|run| run.repo == repo);
    runs.find_map(|run| Some((run, run.jobs.iter().find(|job| job.id == id)?)))
        .ok_or_else(Refusal::not_found)
}

fn list_workflows(call: &mut Call) -> Outcome {
    let repo = call.repo("actions", Read)?;
    call.counted_page("workflows", &call.world.workflows(repo), &|file| {
        call.world.workflow_json(repo, file)
    })
}

fn dispatch(call: &mut Call) -> Outcome {
    let (repo, file, git_ref) =
        (call.repo("actions", Write)?, workflow(call)?, call.body.required("ref")?);
    let sha = call
        .commit(repo, git_ref)
        .map_err(|_| Refusal::new(422, &format!("No ref found for: {git_ref}")))?;
    let text = call
        .world
        .workflow_text(repo, &sha, &file)
        .filter(|text| text.contains("workflow_dispatch"));
    let text = text
        .ok_or_else(|| Refusal::new(422, "Workflow does not have 'workflow_dispatch' trigger"))?;
    let inputs = call.body["inputs"].clone();
    let unexpected: Vec<_> = inputs
        .as_object()
        .into_iter()
        .flat_map(|inputs| inputs.keys())
        .filter(|name| !text.contains(&format!("{name}:")))
        .collect();
    if !unexpected.is_empty() {
        return Err(Refusal::new(422, &format!("Unexpected inputs provided: {unexpected:?}")));
    }
    let branch = git_ref.trim_start_matches("refs/heads/");
    let run = call
        .world
        .add_run(repo, &file, "workflow_dispatch", call.login(), branch, &[])
        .ok_or_else(Refusal::not_found)?;
    call.world.repos[repo].dispatches.push(Dispatch {
        workflow: file,
        git_ref: git_ref.into(),
        inputs,
    });
    if !call.body.flag("return_run_details") {
        return no_content();
    }
    let shown = call.world.run_json(&call.world.runs[run]);
    ok(json!({"workflow_run_id": run, "run_url": shown["url"], "html_url": shown["html_url"]}))
}

/// Whether the query's `status`, which may also be a conclusion, fits.
fn wants_status(call: &Call, conclusion: Option<&str>) -> bool {
    match conclusion {
        Some(conclusion) => call.wants("status", conclusion) || call.wants("status", "completed"),
        None => call.wants("status", "in_progress"),
    }
}

fn list_runs(call: &Call, workflow: Option<String>) -> Outcome {
    let repo = call.repo("actions", Read)?;
    let wanted = |run: &&Run| {
        run.repo == repo
            && workflow.as_ref().is_none_or(|file| *file == run.workflow)
            && call.query("branch").is_none_or(|branch| branch == run.branch)
            && call.wants("event", &run.event)
            && call.wants("actor", &run.actor)
            && call.wants("head_sha", &run.sha)
            && wants_status(call, run.conclusion.as_deref())
    };
    let runs: Vec<_> = call.world.runs.values().rev().filter(wanted).collect();
    call.counted_page("workflow_runs", &runs, &|run| call.world.run_json(run))
}

fn list_jobs(call: &mut Call) -> Outcome {
    let run = &call.world.runs[run(call, Read)?];
    let jobs: Vec<_> = if call.query("filter") == Some("all") {
        run.jobs.iter().collect()
    } else {
        run.latest_jobs().collect()
    };
    call.counted_page("jobs", &jobs, &|job| call.world.job_json(run, job))
}

fn cancel(call: &mut Call) -> Outcome {
    let id = run(call, Write)?;
    let run = &mut call.world.runs[id];
    if run.conclusion.is_some() {
        return Err(Refusal::new(409, "Cannot cancel a workflow run that is completed."));
    }
    for conclusion in
        run.jobs.iter_mut().map(|job| &mut job.conclusion).chain([&mut run.conclusion])
    {
        conclusion.get_or_insert_with(|| "cancelled".into());
    }
    Ok(Reply::json(202, json!({})))
}

fn rerun(call: &mut Call, only_failed: bool) -> Outcome {
    let id = run(call, Write)?;
    if call.world.runs[id].conclusion.is_none() {
        return Err(Refusal::new(403, "This workflow is already running"));
    }
    let mut jobs: Vec<_> = call.world.runs[id].latest_jobs().cloned().collect();
    for job in &mut jobs {
        (job.id, job.attempt) = (call.world.next_id(), job.attempt + 1);
        job.conclusion.take_if(|conclusion| !only_failed || conclusion != "success");
    }
    let run = &mut call.world.runs[id];
    (run.attempt, run.conclusion) = (run.attempt + 1, None);
    run.jobs.extend(jobs);
    created(json!({}))
}

/// The log is at another address, which takes no token.
fn get_log(call: &mut Call) -> Outcome {
    let job = job(call)?.1.clone();
    job.conclusion.ok_or_else(Refusal::not_found)?;
    let url =
        call.world.publish(&format!("/actions-results/{}/job-logs.txt", job.id), job.log.into());
    Ok(Reply::empty(302).with("location", &url))
}

fn list_check_runs(call: &mut Call) -> Outcome {
    let repo = call.repo("checks", Read)?;
    let sha = call.commit(repo, &call.param("ref"))?;
    let mut checks: Vec<_> = call.world.checks(repo, &sha).collect();
    checks.retain(|(_, job)| {
        call.query("check_name").is_none_or(|name| name == job.name)
            && wants_status(call, job.conclusion.as_deref())
    });
    call.counted_page("check_runs", &checks, &|(run, job)| call.world.check_run_json(run, job))
}

/// As on GitHub, a commit with no status at all is pending.
fn get_combined_status(call: &mut Call) -> Outcome {
    let (world, repo) = (&*call.world, call.repo("statuses", Read)?);
    let sha =
        call.commit(repo, &call.param("ref")).map_err(|_| Refusal::new(404, "Ref not found"))?;
    let statuses = world.latest_statuses(repo, &sha);
    let any = |state: &str| statuses.iter().any(|status| status.state == state);
    let state = match () {
        () if any("failure") || any("error") => "failure",
        () if any("pending") || statuses.is_empty() => "pending",
        () => "success",
    };
    let commit_url = world.api_url(repo, &format!("/commits/{sha}"));
    let summary = json!({"state": state, "sha": sha, "total_count": statuses.len(), "repository": world.repo_json(repo)})
        .and(json!({"url": format!("{commit_url}/status"), "commit_url": commit_url}));
    call.page_in(&statuses, &|status| world.status_json(status), &|page| {
        summary.clone().all("statuses", page)
    })
}

fn list_statuses(call: &mut Call) -> Outcome {
    let repo = call.repo("statuses", Read)?;
    let sha = call.commit(repo, &call.param("ref"))?;
    let statuses: Vec<_> = call
        .world
        .statuses
        .values()
        .rev()
        .filter(|status| status.repo == repo && status.sha == sha)
        .collect();
    call.page(&statuses, &|status| call.world.status_json(status))
}

fn create_status(call: &mut Call) -> Outcome {
    let (repo, body) = (call.repo("statuses", Write)?, call.body);
    let sha = call.commit(repo, &call.param("sha"))?;
    let state = body
        .one_of("state", &["error", "failure", "pending", "success"])?
        .ok_or_else(|| missing("state"))?;
    if body.text("description").is_some_and(|text| text.chars().count() > 140) {
        return Err(Refusal::custom(
            "Status",
            "description is too long (maximum is 140 characters)",
        ));
    }
    let status = call.world.add_status(
        repo,
        &sha,
        call.login(),
        body.text("context").unwrap_or("default"),
        state,
    );
    (status.description, status.target_url) =
        (body.text("description").map(String::from), body.text("target_url").map(String::from));
    let id = status.id;
    created(call.world.status_json(&call.world.statuses[id]))
}
