//! What only GitHub can tell: the token, the default branch, the Actions settings, the secrets and the labels.

use std::collections::BTreeSet;

use hubhand_git::{Remote, Store};
use hubhand_github::ops::{
    GetFileContent, GetRepository, GetWorkflowPermissions, ListLabels, ListSecrets,
    ListSharedSecrets,
};
use hubhand_github::{Client, Error, Paging, Read, Repo};

use super::workflow::Job;
use super::{Check, Finding};

const TOKEN: Check = Check("token");
const BRANCH: Check = Check("default branch");
const PULLS: Check = Check("pull requests");
const SECRETS: Check = Check("secrets");
const LABELS: Check = Check("labels");

struct Site<'a> {
    github: &'a Client,
    repo: Repo,
    jobs: &'a [Job<'a>],
}

pub(super) async fn examine(github: &Client, repo: Option<Repo>, jobs: &[Job<'_>]) -> Vec<Finding> {
    let blocked = |token: Finding| {
        let unknown =
            |check: Check| Finding { fix: None, ..check.unknown("GitHub could not be asked", "") };
        [token].into_iter().chain([BRANCH, PULLS, SECRETS, LABELS].map(unknown)).collect()
    };
    let Some(repo) = repo else {
        return blocked(TOKEN.unknown(
            "No repository is named",
            "Pass --repo OWNER/NAME, or add an `origin` remote.",
        ));
    };
    // A person is waiting, and would rather hear that GitHub is out of reach.
    let site = Site { github: &github.impatient(), repo, jobs };
    let details = match GetRepository::new(site.repo.clone()).read(site.github).await {
        Ok(details) => details,
        Err(error) => {
            let what = format!("{} cannot be read", site.repo);
            let is_passing = matches!(error, Error::Unavailable { .. } | Error::RateLimited { .. });
            return blocked(if is_passing {
                TOKEN.unknown(what, error)
            } else {
                TOKEN.fail(what, error)
            });
        }
    };
    let (token, branch, pulls, secrets, labels) = tokio::join!(
        site.token(&details.clone_url),
        site.branch(&details.default_branch),
        site.pulls(),
        site.secrets(),
        site.labels(),
    );
    let of_jobs = [branch, secrets, labels].into_iter().filter(|_| !jobs.is_empty());
    [token, pulls].into_iter().chain(of_jobs).collect()
}

impl Site<'_> {
    fn settings_page(&self, page: &str) -> String {
        format!("{}/settings/{page}", self.github.endpoints().web(&self.repo))
    }

    async fn token(&self, clone_url: &str) -> Finding {
        let repo = &self.repo;
        let asked = async {
            let remote = Remote::new(clone_url, self.github.git_token(repo).await?);
            anyhow::Ok((self.github.viewer().await?, Store::new()?.may_push(&remote).await?))
        };
        match asked.await {
            Ok((login, true)) => TOKEN.pass(format!("{login} can read and push to {repo}")),
            Ok((login, false)) => TOKEN.fail(
                format!("{login} can read {repo} but not push to it"),
                "Use a token with `contents: write`, of someone with the write role. Others cannot start runs.",
            ),
            Err(error) => TOKEN.unknown(format!("It can read {repo}, but the test of pushing failed"), error),
        }
    }

    /// GitHub runs comment and issue workflows only from there.
    async fn branch(&self, name: &str) -> Finding {
        for path in self.jobs.iter().map(|job| &job.file.path) {
            match GetFileContent::new(self.repo.clone(), path.clone()).read(self.github).await {
                Ok(_) => {}
                Err(Error::NotFound { .. }) => {
                    return BRANCH.fail(
                        format!("{path} is not on {name} yet"),
                        format!("Commit it and push it to {name}."),
                    );
                }
                Err(error) => {
                    return BRANCH.unknown(format!("{path} could not be looked up"), error);
                }
            }
        }
        BRANCH.pass(format!("The workflow is on {name}"))
    }

    async fn pulls(&self) -> Finding {
        let opens_pulls = |job: &Job| job.uses_job_token() && job.may_write("contents");
        if !self.jobs.is_empty() && !self.jobs.iter().any(opens_pulls) {
            return PULLS.pass("None is opened with the job's own token");
        }
        let page = self.settings_page("actions");
        let fix = format!(
            "Turn on \"Allow GitHub Actions to create and approve pull requests\" at {page}"
        );
        match GetWorkflowPermissions::new(self.repo.clone()).read(self.github).await {
            Ok(allowed) if allowed.may_open_pulls => PULLS.pass("Actions may open them"),
            Ok(_) => PULLS.fail("Actions may not open them", fix),
            Err(error) => PULLS.unknown(unreadable("this setting", &error), fix),
        }
    }

    async fn secrets(&self) -> Finding {
        let wanted: BTreeSet<Vec<String>> = self.jobs.iter().flat_map(Job::secrets).collect();
        if wanted.is_empty() {
            return SECRETS.pass("The workflow names none");
        }
        let look = format!(
            "Look for {} at {}",
            joined(wanted.iter().map(|names| &names[0])),
            self.settings_page("secrets/actions")
        );
        let (own, shared) =
            (ListSecrets::new(self.repo.clone()), ListSharedSecrets::new(self.repo.clone()));
        let (own, shared) = match tokio::join!(own.read(self.github), shared.read(self.github)) {
            (Ok(own), Ok(shared)) => (own.items, shared.items),
            // A person's repository has no organization.
            (Ok(own), Err(Error::NotFound { .. } | Error::Invalid { .. })) => {
                (own.items, Vec::new())
            }
            (Err(error), _) | (_, Err(error)) => {
                return SECRETS.unknown(unreadable("their names", &error), look);
            }
        };
        let is_set = |name: &String| {
            own.iter().chain(&shared).any(|secret| secret.name.eq_ignore_ascii_case(name))
        };
        let missing: Vec<&String> = wanted
            .iter()
            .filter(|names| !names.iter().any(is_set))
            .map(|names| &names[0])
            .collect();
        if missing.is_empty() {
            SECRETS.pass(format!(
                "Set: {}",
                joined(wanted.iter().flatten().filter(|name| is_set(name)))
            ))
        } else if self.jobs.iter().any(Job::has_other_secrets) {
            SECRETS.unknown(
                format!("Not in the repository: {}", joined(missing)),
                "See that the job's environment or caller has them.",
            )
        } else {
            let commands: Vec<String> = missing
                .iter()
                .map(|name| format!("gh secret set {name} --repo {}", self.repo))
                .collect();
            SECRETS.fail(format!("Not set: {}", joined(missing)), commands.join(" && "))
        }
    }

    /// Those that a person must be able to pick, or triage to add. State labels are made when first needed.
    async fn labels(&self) -> Finding {
        let mut wanted = BTreeSet::new();
        for settings in self.jobs.iter().filter_map(Job::settings) {
            wanted.extend(settings.auto_run_label.into_iter().chain(settings.fork_allow_label));
            if settings.enable_triage {
                wanted.extend(
                    settings.triage_allowed_labels.into_iter().chain([settings.triage_run_label]),
                );
            }
        }
        if wanted.is_empty() {
            return LABELS.pass("The workflow needs none");
        }
        let labels =
            match (ListLabels { paging: Paging::ALL, ..ListLabels::new(self.repo.clone()) })
                .read(self.github)
                .await
            {
                Ok(page) => page.items,
                Err(error) => return LABELS.unknown("They could not be listed", error),
            };
        let exists = |name: &&String| {
            labels.iter().any(|label| label.name.to_lowercase() == name.to_lowercase())
        };
        let missing: Vec<&String> = wanted.iter().filter(|name| !exists(name)).collect();
        if missing.is_empty() {
            return LABELS.pass(format!("Present: {}", joined(&wanted)));
        }
        let page = self.github.endpoints().web(&self.repo);
        LABELS
            .fail(format!("Missing: {}", joined(missing)), format!("Create them at {page}/labels"))
    }
}

fn unreadable(what: &str, error: &Error) -> String {
    match error {
        Error::Forbidden { .. } | Error::NotFound { .. } => {
            format!("This token may not read {what}")
        }
        other => other.to_string(),
    }
}

fn joined<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    names.into_iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}
