//! Installing, setting up, diagnosing, and reading a run afterwards.

mod doctor;
mod init;
mod install;
mod report;

use std::process::{Command, Output};

const ACTION: &str = "acme/hubhand@0123456789abcdef0123456789abcdef01234567";

struct Ran {
    code: Option<i32>,
    out: String,
    err: String,
}

fn run(command: &mut Command) -> Ran {
    let Output { status, stdout, stderr } = command.output().unwrap();
    Ran {
        code: status.code(),
        out: String::from_utf8(stdout).unwrap(),
        err: String::from_utf8(stderr).unwrap(),
    }
}

impl Ran {
    #[track_caller]
    fn exited(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        self
    }
}

/// A maintainer's shell in a fresh clone, with every URL pointing at the stand-ins.
fn shell(scene: &hubhand_testkit::runner::Scene) -> hubhand_testkit::runner::Job<'_> {
    let job =
        scene.job(&scene.repo.event("workflow_dispatch", "maintainer", serde_json::json!({})));
    job.git(&["config", "--unset", "include.path"]);
    job.env("GITHUB_ACTIONS", "")
        .env("GITHUB_REPOSITORY", "")
        .env("GITHUB_TOKEN", &scene.github.personal_token("maintainer"))
}
