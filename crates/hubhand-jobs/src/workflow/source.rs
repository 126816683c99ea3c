//! Reads the workflow file from its trusted commit through the API, so that no job needs a checkout for it and
//! nothing in a checkout can stand in for it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use futures::future::try_join_all;
use hubhand_github::ops::{Contents, GetFileContent, GetGitCommit};
use hubhand_github::{Client, Error, Read, Repo};
use hubhand_workflow::{Files, Loaded, Phase, Values, Workflow, names, variable};
use serde_json::Value;

use super::{Occasion, WorkflowRun};
use crate::error::{Result, misconfigured};

/// Where a run's workflow file came from.
pub(super) struct Source {
    pub repo: Repo,
    pub commit: String,
    /// Whether the lock file is a pull request's, and the workflow file its base's.
    pub is_base_of_pull: bool,
    /// What the lock file was compiled from.
    pub fingerprint: String,
}

/// The files fetched so far, and the paths that were asked for in vain.
#[derive(Default)]
struct Fetched {
    files: BTreeMap<String, Option<Vec<u8>>>,
    wanted: RefCell<BTreeSet<String>>,
}

impl Files for Fetched {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        if !self.files.contains_key(path) {
            self.wanted.borrow_mut().insert(path.to_owned());
        }
        Ok(self.files.get(path).cloned().flatten())
    }
}

/// The text of a file at a commit, branch or tag, or `None` if no text file is there.
pub async fn read_remote(
    client: &Client,
    repo: &Repo,
    reference: &str,
    path: &str,
) -> Result<Option<String>> {
    let read = GetFileContent {
        r#ref: Some(reference.to_owned()),
        ..GetFileContent::new(repo.clone(), path.to_owned())
    };
    match read.read(client).await {
        Ok(Contents::File { content, .. }) => Ok(Some(content)),
        Ok(_) | Err(Error::NotFound { .. }) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

impl Occasion {
    /// Reads the file that the running lock file was compiled from, with the expressions of `phase` filled in.
    ///
    /// `None` if a pull request adds the workflow, which therefore has no trusted copy yet.
    pub async fn load(self, phase: Phase) -> Result<Option<WorkflowRun>> {
        let outside = || {
            misconfigured(format!(
                "{} is not set. This command is a step of a compiled workflow; elsewhere, use `hubhand run --workflow FILE`.",
                names::WORKFLOW
            ))
        };
        let (path, fingerprint) = self
            .variable(names::WORKFLOW)
            .and_then(|text| text.rsplit_once('@'))
            .ok_or_else(outside)?;
        let source = self.source(fingerprint).await?;
        let mut fetched = Fetched::default();
        let loaded = loop {
            let of = |expression: &str| self.host.environment.get(&variable(expression)).cloned();
            let loaded = Workflow::load(&fetched, path, Some(Values { phases: &[phase], of: &of }));
            let wanted = fetched.wanted.take();
            if wanted.is_empty() {
                break loaded;
            }
            let texts = try_join_all(
                wanted
                    .iter()
                    .map(|path| read_remote(&self.client, &source.repo, &source.commit, path)),
            )
            .await?;
            fetched.files.extend(
                wanted.into_iter().zip(texts.into_iter().map(|text| text.map(String::into_bytes))),
            );
        };
        if source.is_base_of_pull && fetched.files.get(path).is_some_and(Option::is_none) {
            return Ok(None);
        }
        let workflow = usable(loaded, &format!("{path} at {}@{}", source.repo, source.commit))?;
        self.into_run(workflow, Some(source)).map(Some)
    }

    async fn source(&self, fingerprint: &str) -> Result<Source> {
        let job: Value = self
            .variable(names::JOB)
            .and_then(|json| serde_json::from_str(json).ok())
            .unwrap_or_default();
        let repo = job["workflow_repository"]
            .as_str()
            .and_then(|name| name.parse().ok())
            .unwrap_or_else(|| self.repo.clone());
        let running = self.variable("GITHUB_SHA");
        let commit =
            job["workflow_sha"].as_str().or(self.variable("GITHUB_WORKFLOW_SHA")).or(running);
        let mut commit = commit
            .ok_or_else(|| {
                misconfigured("GITHUB_SHA is not set, so the workflow file's commit is not known.")
            })?
            .to_owned();
        // These events run on a trial merge, which holds whatever the pull request says.
        let is_base_of_pull =
            self.variable("GITHUB_REF").is_some_and(|name| name.starts_with("refs/pull/"))
                && running == Some(&commit)
                && repo == self.repo;
        if is_base_of_pull {
            let parents =
                GetGitCommit::new(repo.clone(), commit.clone()).read(&self.client).await?.parents;
            let pull = &self.payload["pull_request"];
            commit = match &parents[..] {
                [base, _] if pull["head"]["sha"] != commit => base.clone(),
                _ => pull["base"]["sha"]
                    .as_str()
                    .ok_or_else(|| {
                        misconfigured(
                            "The event names no base commit to read the workflow file from.",
                        )
                    })?
                    .to_owned(),
            };
        }
        Ok(Source { repo, commit, is_base_of_pull, fingerprint: fingerprint.to_owned() })
    }
}

/// The workflow, or its errors as one.
pub(super) fn usable(loaded: Loaded, name: &str) -> Result<Workflow> {
    let errors: Vec<String> = loaded.findings.errors.iter().map(ToString::to_string).collect();
    loaded.workflow.filter(|_| errors.is_empty()).ok_or_else(|| match errors.is_empty() {
        true => misconfigured(format!(
            "{name} has no `on:`, so it is a shared file. Run a workflow that imports it."
        )),
        false => misconfigured(format!("{name} cannot run:\n{}", errors.join("\n"))),
    })
}
