//! `hubhand doctor`: finds what stands between a repository and its first run. It changes nothing.

mod machine;
mod repository;
mod workflow;

use std::path::PathBuf;
use std::process::ExitCode;

use hubhand_text::one_line;
use serde::Serialize;

use self::workflow::Job;
use crate::Environment;
use crate::actions_files::{self, ActionsFile};
use crate::console;
use crate::repository::RepoArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A folder in the checkout to examine
    #[arg(long, value_name = "PATH", default_value = ".")]
    directory: PathBuf,
    #[command(flatten)]
    repo: RepoArgs,
    /// The model to send one short request to [default: the workflow's]
    #[arg(long)]
    model: Option<String>,
    /// The endpoint of an `openai-compatible` model
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Print the checks as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Pass,
    Fail,
    Unknown,
}

/// What one check found.
#[derive(Serialize)]
struct Finding {
    check: &'static str,
    status: Verdict,
    detail: String,
    /// How to mend a failure, or to settle an unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

/// A check's name, with which it words its findings.
#[derive(Clone, Copy)]
struct Check(&'static str);

impl Check {
    fn pass(self, detail: impl ToString) -> Finding {
        Finding { check: self.0, status: Verdict::Pass, detail: detail.to_string(), fix: None }
    }

    fn fail(self, detail: impl ToString, fix: impl ToString) -> Finding {
        Finding { status: Verdict::Fail, fix: Some(fix.to_string()), ..self.pass(detail) }
    }

    fn unknown(self, detail: impl ToString, fix: impl ToString) -> Finding {
        Finding { status: Verdict::Unknown, ..self.fail(detail, fix) }
    }
}

pub(crate) async fn run(args: Args, environment: &Environment) -> anyhow::Result<ExitCode> {
    let checkout = actions_files::checkout(&args.directory).await?;
    // The repository is that of the checkout being examined.
    std::env::set_current_dir(&checkout.root)?;
    let secrets = hubhand_jobs::secrets_in(environment);
    let files = ActionsFile::all(&checkout.root);
    let jobs = Job::all(&files);
    let github = crate::repository::client(environment, &secrets).await?;
    let repo = args.repo.find(environment).await?;

    let (on_github, model, sandbox) = tokio::join!(
        repository::examine(&github, repo, &jobs),
        machine::model(&args, jobs.first(), environment, &secrets),
        machine::sandbox(&checkout.root, environment),
    );
    let mut findings = workflow::examine(&files, &jobs);
    findings.extend(on_github.into_iter().chain([model?, sandbox?]));
    for finding in &mut findings {
        for text in [&mut finding.detail].into_iter().chain(&mut finding.fix) {
            *text = secrets.redact(&one_line(text)).into_owned();
        }
    }
    let count = |status| findings.iter().filter(|finding| finding.status == status).count();
    let (passed, failed, unknown) =
        (count(Verdict::Pass), count(Verdict::Fail), count(Verdict::Unknown));
    if args.json {
        console::print_json(&findings)?;
    } else {
        let lines: String = findings.iter().map(Finding::to_text).collect();
        console::print(&format!("{lines}\n{passed} passed, {failed} failed, {unknown} unknown"));
    }
    Ok(if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Finding {
    fn to_text(&self) -> String {
        let mark = match self.status {
            Verdict::Pass => "pass",
            Verdict::Fail => "FAIL",
            Verdict::Unknown => "unknown",
        };
        let fix = self.fix.as_ref().map(|fix| format!("{:25}→ {fix}\n", ""));
        format!("{mark:7}  {:14}  {}\n{}", self.check, self.detail, fix.unwrap_or_default())
    }
}
