//! Compiles a workflow file and plays the lock file's jobs: each with its own folder, and a token that holds only
//! the job's `permissions`. act is the independent check of the YAML; it does not narrow tokens.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use hubhand_testkit::github::Webhook;
use hubhand_testkit::model::Step;
use hubhand_testkit::runner::{Job, Scene, parse_outputs};
use hubhand_workflow::evaluate;
use serde_json::{Value, json};

use crate::support::*;

pub const FILE: &str = ".github/workflows/chore.md";

/// A repository with one workflow, of this front matter and body.
pub fn repository(front: &str, body: &str) -> Scene {
    scene_with(&[(FILE, &format!("---\n{front}\n---\n{body}\n"))])
}

pub fn dispatch(scene: &Scene) -> Webhook {
    scene.repo.event("workflow_dispatch", "maintainer", json!({}))
}

pub fn says(scene: &Scene, number: u64, author: &str, body: &str) -> Webhook {
    scene.repo.comment_event(scene.repo.comment(number, author, body))
}

pub fn done() -> Step {
    Step::say("Done.")
}

pub fn noop() -> [Step; 2] {
    [Step::call("noop", json!({ "message": "Nothing to do." })), done()]
}

pub struct Player<'a> {
    scene: &'a Scene,
    event: &'a Webhook,
    lock: Value,
    /// Terms such as `needs.agent.result`, and the variables of every step.
    terms: BTreeMap<String, String>,
    variables: BTreeMap<String, String>,
    tampering: Option<fn(&Path)>,
    folder: tempfile::TempDir,
    pub log: String,
    pub summary: String,
}

impl<'a> Player<'a> {
    /// Compiles the workflow as it is on the default branch now.
    pub fn new(scene: &'a Scene, event: &'a Webhook) -> Self {
        Self::of(FILE, scene, event)
    }

    pub fn of(file: &str, scene: &'a Scene, event: &'a Webhook) -> Self {
        let job = scene.job(event);
        let compiled = job.command().args(["compile", file]).output().unwrap();
        assert!(compiled.status.success(), "{}", String::from_utf8_lossy(&compiled.stderr));
        let lock =
            fs::read_to_string(job.workspace().join(file).with_extension("lock.yml")).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let variables = [
            ("GITHUB_RUN_ID", job.variable("GITHUB_RUN_ID")),
            ("GITHUB_REF", "refs/heads/main"),
            ("GITHUB_REF_NAME", "main"),
        ];
        let mut player = Self {
            scene,
            event,
            lock: serde_saphyr::from_str(&lock).unwrap(),
            terms: [
                ("secrets.ANTHROPIC_API_KEY", scene.model.key()),
                ("github.event_name", &event.name),
                ("github.repository", "acme/widgets"),
            ]
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
            .into(),
            variables: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            tampering: None,
            folder,
            log: String::new(),
            summary: String::new(),
        };
        player.variables.insert("HUBHAND_TEMP_FOLDER".to_owned(), player.temp_folder());
        player.env(
            "GITHUB_WORKFLOW_REF",
            &format!("acme/widgets/{}@refs/heads/main", file.replace(".md", ".lock.yml")),
        )
    }

    /// What stands for gh-aw's temp folder.
    pub fn temp_folder(&self) -> String {
        self.folder.path().canonicalize().unwrap().join("gh-aw").display().to_string()
    }

    /// Holds the process id of the step that is running.
    pub fn pid_file(&self) -> std::path::PathBuf {
        self.folder.path().join("pid")
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Sets what an expression's term, such as `vars.NAME`, stands for.
    pub fn term(mut self, name: &str, value: &str) -> Self {
        self.terms.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Changes the artifact on its way, as an agent's job that was taken over could.
    pub fn tampering(self, change: fn(&Path)) -> Self {
        Self { tampering: Some(change), ..self }
    }

    pub fn play(mut self, script: impl IntoIterator<Item = Step>) -> Self {
        self.scene.model.extend(script);
        self.variables
            .entry("GITHUB_SHA".to_owned())
            .or_insert(self.scene.repo.tip("main").unwrap());
        for (name, job) in self.lock["jobs"].clone().as_object().unwrap() {
            // What cannot be worked out here is a condition that only saves a runner.
            let result = if self.holds(&job["if"]) { self.job(name, job) } else { "skipped" };
            self.terms.insert(format!("needs.{name}.result"), result.to_owned());
        }
        assert_eq!(
            (self.scene.model.steps_left(), self.scene.model.refusals()),
            (0, vec![]),
            "{}",
            self.log
        );
        self
    }

    /// How the agent's job and the applying job ended.
    #[track_caller]
    pub fn ended(self, agent: &str, apply: &str) -> Self {
        assert_eq!(
            [self.result("agent"), self.result("safe_outputs")],
            [agent, apply],
            "{}",
            self.log
        );
        self
    }

    pub fn result(&self, job: &str) -> &str {
        &self.terms[&format!("needs.{job}.result")]
    }

    /// Why the gates turned the event away, once it is seen that they wrote nothing.
    #[track_caller]
    pub fn turned_away(self, reason: &str) {
        self.scene.github.clear_requests();
        let played = self.play([]);
        assert_has(&played.log, &["::notice::Skipped: ", reason]);
        assert_eq!(
            (played.result("safe_outputs"), played.scene.github.writes()),
            ("skipped", vec![])
        );
    }

    pub fn artifact(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join("artifact").join(name)).unwrap()
    }

    fn value(&self, expression: &str) -> Option<String> {
        let term = |term: &str| {
            let path =
                term.strip_prefix("github.event.").or(term.starts_with("inputs.").then_some(term));
            let from_event = path.and_then(|path| {
                self.event.payload.pointer(&format!("/{}", path.replace('.', "/")))
            });
            Some(from_event.map(plain).or(self.terms.get(term).cloned()).unwrap_or_default())
        };
        evaluate(&expression.replace("always()", "true").replace("cancelled()", "false"), &term)
    }

    fn holds(&self, condition: &Value) -> bool {
        condition
            .as_str()
            .and_then(|text| self.value(text))
            .is_none_or(|value| !["", "false"].contains(&value.as_str()))
    }

    fn filled(&self, value: &Value) -> String {
        let text = plain(value);
        let mut parts = text.split("${{");
        let start = parts.next().unwrap().to_owned();
        parts.filter_map(|part| part.split_once("}}")).fold(start, |done, (expression, rest)| {
            done + &self.value(expression).unwrap_or_default() + rest
        })
    }

    fn job(&mut self, name: &str, job: &Value) -> &'static str {
        let scopes = job["permissions"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(scope, access)| format!("{scope}:{}", plain(access)));
        let token = self.scene.repo.actions_token_with(
            &scopes.filter(|scope| is_modelled(scope)).collect::<Vec<_>>().join(" "),
        );
        let mut runner =
            self.scene.job(self.event).env("ANTHROPIC_API_KEY", "").env("INPUT_GITHUB_TOKEN", "");
        fs::remove_dir_all(runner.workspace())
            .and_then(|()| fs::create_dir(runner.workspace()))
            .unwrap();
        self.terms.retain(|term, _| !term.starts_with("steps."));
        self.terms.extend([
            ("github.token".to_owned(), token),
            ("runner.temp".to_owned(), runner.variable("RUNNER_TEMP").to_owned()),
        ]);
        let mut passed = true;
        for step in job["steps"].as_array().unwrap() {
            let always =
                step["if"].as_str().is_some_and(|condition| condition.contains("always()"));
            if !(passed || always) || !self.holds(&step["if"]) {
                continue;
            }
            let (artifact, path) =
                (self.folder.path().join("artifact"), self.filled(&step["with"]["path"]));
            match step["uses"].as_str().and_then(|action| action.split('@').next()) {
                Some("actions/checkout") => {
                    runner = runner.check_out(if step["with"]["fetch-depth"] == 0 {
                        &[]
                    } else {
                        &["--depth=1"]
                    })
                }
                Some("actions/upload-artifact") => {
                    copy(path.as_ref(), &artifact);
                    self.tampering.inspect(|change| change(&artifact));
                }
                Some("actions/download-artifact") => copy(&artifact, path.as_ref()),
                Some(_) => {}
                None => passed &= self.run(&runner, step) || step["continue-on-error"] == true,
            }
        }
        for (output, value) in job["outputs"].as_object().into_iter().flatten() {
            self.terms.insert(format!("needs.{name}.outputs.{output}"), self.filled(value));
        }
        self.summary +=
            &fs::read_to_string(runner.variable("GITHUB_STEP_SUMMARY")).unwrap_or_default();
        if passed { "success" } else { "failure" }
    }

    fn run(&mut self, runner: &Job, step: &Value) -> bool {
        let (mut shell, base) = (Command::new("bash"), runner.command());
        let written =
            [&self.lock["env"], &step["env"]].into_iter().filter_map(Value::as_object).flatten();
        let from_steps =
            parse_outputs(&fs::read_to_string(runner.variable("GITHUB_ENV")).unwrap_or_default());
        shell
            .env_clear()
            .envs(base.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .envs(&self.variables)
            .envs(from_steps);
        shell.envs(written.map(|(name, value)| (name, self.filled(value))));
        shell.env(
            "PATH",
            format!(
                "{}:{}",
                Path::new(PROGRAM).parent().unwrap().display(),
                runner.variable("PATH")
            ),
        );
        let script = self.filled(&step["run"]).replace("/tmp/gh-aw", &self.temp_folder());
        fs::write(runner.variable("GITHUB_OUTPUT"), "").unwrap();
        let noted = format!("echo $$ > {}\n{script}", self.pid_file().display());
        let output = shell.args(["-ec", &noted]).current_dir(runner.workspace()).output().unwrap();
        self.log += &format!(
            "$ {script}\n{}",
            String::from_utf8_lossy(&[output.stderr, output.stdout].concat())
        );
        let id = step["id"].as_str().unwrap_or_default();
        let outputs = parse_outputs(&fs::read_to_string(runner.variable("GITHUB_OUTPUT")).unwrap());
        self.terms.extend(
            outputs.into_iter().map(|(name, value)| (format!("steps.{id}.outputs.{name}"), value)),
        );
        self.terms.insert(
            format!("steps.{id}.outcome"),
            if output.status.success() { "success" } else { "failure" }.to_owned(),
        );
        output.status.success()
    }
}

fn is_modelled(permission: &str) -> bool {
    !["deployments", "packages", "pages", "id-token"]
        .iter()
        .any(|scope| permission.starts_with(scope))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(
        || if value.is_null() { String::new() } else { value.to_string() },
        str::to_owned,
    )
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(from).unwrap().flatten() {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}
