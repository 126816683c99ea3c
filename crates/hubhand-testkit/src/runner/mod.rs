//! Runs the real `hubhand action` as a job of GitHub Actions would, against the stand-in and a scripted model.

mod finished;
mod sample;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use tempfile::TempDir;

pub use self::finished::{Finished, parse_outputs};
pub use self::sample::{SAMPLE_FILES, SAMPLE_ISSUE, sample_script};
use crate::github::{GitHub, Repo, Webhook};
use crate::model::{ScriptedModel, Step};

/// A repository, a model, and the program under test.
pub struct Scene {
    pub github: GitHub,
    /// `acme/widgets`.
    pub repo: Repo,
    pub model: ScriptedModel,
    program: PathBuf,
    runs: AtomicU64,
}

impl Scene {
    /// A repository with these files, and a model with no script yet.
    pub fn new(program: impl Into<PathBuf>, files: &[(&str, &str)]) -> Self {
        Self::on(GitHub::start(), program, files)
    }

    /// The same on a given stand-in.
    pub fn on(github: GitHub, program: impl Into<PathBuf>, files: &[(&str, &str)]) -> Self {
        let repo = github.repo("acme/widgets", files);
        Self {
            github,
            repo,
            model: ScriptedModel::start([]),
            program: program.into(),
            runs: AtomicU64::new(1000),
        }
    }

    /// The job that `maintainer`'s comment on a thread starts.
    pub fn mention(&self, number: u64, body: &str) -> Job<'_> {
        self.job(&self.repo.comment_event(self.repo.comment(number, "maintainer", body)))
    }

    /// The job that an event starts, with the default branch checked out at depth 1.
    pub fn job(&self, event: &Webhook) -> Job<'_> {
        let folder = tempfile::tempdir().expect("a temporary folder can be made");
        let root = folder.path().canonicalize().expect("the folder exists");
        let path = |name: &str| root.join(name).display().to_string();
        for name in ["home", "temp/_runner_file_commands", "workspace"] {
            fs::create_dir_all(root.join(name)).expect("a folder can be made");
        }
        fs::write(root.join("temp/event.json"), event.payload.to_string())
            .expect("the event can be written");

        let token = self.repo.actions_token();
        let mut environment = self.repo.env(&token);
        environment.remove("GITHUB_TOKEN");
        environment.extend(self.model.env());
        let variables = [
            ("PATH", std::env::var("PATH").unwrap_or_default()),
            ("HOME", path("home")),
            ("CI", "true".to_owned()),
            ("GITHUB_ACTIONS", "true".to_owned()),
            (
                "GITHUB_ACTOR",
                event.payload["sender"]["login"].as_str().unwrap_or("maintainer").to_owned(),
            ),
            ("GITHUB_EVENT_NAME", event.name.clone()),
            ("GITHUB_EVENT_PATH", path("temp/event.json")),
            (
                "GITHUB_WORKFLOW_REF",
                "acme/widgets/.github/workflows/agent.yml@refs/heads/main".to_owned(),
            ),
            ("GITHUB_JOB", "agent".to_owned()),
            ("GITHUB_RUN_ID", self.runs.fetch_add(1, Ordering::Relaxed).to_string()),
            ("GITHUB_RUN_ATTEMPT", "1".to_owned()),
            ("GITHUB_WORKSPACE", path("workspace")),
            ("RUNNER_TEMP", path("temp")),
            ("GITHUB_ENV", path("temp/_runner_file_commands/env")),
            ("GITHUB_OUTPUT", path("temp/_runner_file_commands/output")),
            ("GITHUB_STEP_SUMMARY", path("temp/_runner_file_commands/summary")),
            ("INPUT_GITHUB_TOKEN", token),
        ];
        environment.extend(variables.map(|(name, value)| (name.to_owned(), value)));
        let job = Job { scene: self, root, environment, _folder: folder };
        job.check_out(&["--depth=1"])
    }
}

/// A job that has not started yet.
pub struct Job<'a> {
    scene: &'a Scene,
    root: PathBuf,
    environment: BTreeMap<String, String>,
    _folder: TempDir,
}

impl<'a> Job<'a> {
    /// Sets an input of the Action.
    pub fn input(self, name: &str, value: &str) -> Self {
        self.env(&format!("INPUT_{}", name.to_uppercase()), value)
    }

    /// Sets a variable. An empty value removes it.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        match value {
            "" => self.environment.remove(name),
            _ => self.environment.insert(name.to_owned(), value.to_owned()),
        };
        self
    }

    /// Lets the job find this machine's Rust toolchain.
    pub fn with_rust(self) -> Self {
        let names = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN"];
        names.iter().fold(self, |job, name| job.env(name, &std::env::var(name).unwrap_or_default()))
    }

    /// Adds to what the model will say.
    pub fn script(self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.scene.model.extend(steps);
        self
    }

    /// Checks the repository out afresh with these options of `git clone`, leaving credentials as `actions/checkout` does.
    pub fn check_out(self, options: &[&str]) -> Self {
        let workspace = self.workspace();
        fs::remove_dir_all(&workspace)
            .and_then(|()| fs::create_dir(&workspace))
            .expect("the workspace can be emptied");
        let source = format!("file://{}", self.scene.repo.git_dir().display());
        self.git(&[&["clone", "--quiet"], options, &[&source, "."]].concat());
        let credentials = self.root.join("temp/git-credentials.config");
        let basic = BASE64_STANDARD
            .encode(format!("x-access-token:{}", self.variable("INPUT_GITHUB_TOKEN")));
        fs::write(&credentials, format!("[http]\nextraheader = AUTHORIZATION: basic {basic}\n"))
            .expect("the file can be written");
        self.git(&["config", "include.path", &credentials.display().to_string()]);
        self.git(&["remote", "set-url", "origin", &self.scene.repo.clone_url()]);
        self
    }

    /// Writes a file in the checkout, as an earlier step would.
    pub fn left_by_a_step(self, path: &str, content: &str) -> Self {
        let file = self.workspace().join(path);
        fs::create_dir_all(file.parent().unwrap_or(&self.root))
            .and_then(|()| fs::write(file, content))
            .expect("the file can be written");
        self
    }

    /// The checkout.
    pub fn workspace(&self) -> PathBuf {
        self.root.join("workspace")
    }

    /// A variable of the job, or an empty string.
    pub fn variable(&self, name: &str) -> &str {
        self.environment.get(name).map_or("", String::as_str)
    }

    /// Runs git in the checkout.
    pub fn git(&self, arguments: &[&str]) -> String {
        git_in(&self.workspace(), arguments)
    }

    /// The program with the job's variables, in the checkout.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.scene.program);
        command
            .env_clear()
            .envs(&self.environment)
            .current_dir(self.workspace())
            .stdin(Stdio::null());
        command
    }

    /// Starts `hubhand action`.
    pub fn start(self) -> Running<'a> {
        let log = fs::File::create(self.root.join("log")).expect("the log can be made");
        let child = self
            .command()
            .arg("action")
            .stdout(log.try_clone().expect("the log can be shared"))
            .stderr(log)
            .spawn();
        Running { child: child.expect("the program starts"), job: self }
    }

    /// Runs `hubhand action` to its end.
    pub fn run(self) -> Finished<'a> {
        self.start().wait()
    }
}

/// A job in progress.
pub struct Running<'a> {
    job: Job<'a>,
    child: Child,
}

impl<'a> Running<'a> {
    /// The program's process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Sends a signal such as `INT`, which is how the runner cancels a job.
    pub fn signal(&self, name: &str) {
        let sent = Command::new("sh")
            .args(["-c", &format!("kill -s {name} {}", self.child.id())])
            .status();
        assert!(sent.is_ok_and(|status| status.success()), "the signal could not be sent");
    }

    /// Whether the program has exited.
    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().expect("the program can be waited for").is_some()
    }

    /// Waits for the end.
    pub fn wait(mut self) -> Finished<'a> {
        let status = self.child.wait().expect("the program ends");
        Finished::read(self.job, status.code())
    }
}

/// Runs git as `maintainer` with no other configuration, and returns what it printed.
pub fn git_in(folder: &Path, arguments: &[&str]) -> String {
    let output = Command::new("git")
        .args(["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.test"])
        .args(arguments)
        .envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")])
        .current_dir(folder)
        .output()
        .expect("git starts");
    assert!(
        output.status.success(),
        "git {arguments:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}
