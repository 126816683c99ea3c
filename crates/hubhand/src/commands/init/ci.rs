//! What the agent's job can take from the job that runs the project's tests.

use serde_json::{Map, Value, json};

use super::commands::{Purpose, inside, purpose};
use crate::actions_files::{ActionsFile, entries, is_hubhand, items, text};

/// How lines begin that install system packages or toolchains, which the sandbox cannot do.
const INSTALLERS: &[&str] = &["sudo apt", "rustup ", "corepack ", "pipx install "];
/// Actions that cache unless told not to. A cache saved after the agent's commands would reach the project's CI.
const CACHING: &[(&str, &str, bool)] = &[
    ("actions/setup-go", "cache", false),
    ("actions/setup-node", "package-manager-cache", false),
    ("actions-rust-lang/setup-rust-toolchain", "cache", false),
    ("astral-sh/setup-uv", "enable-cache", false),
    ("gradle/actions/setup-gradle", "cache-disabled", true),
    ("jdx/mise-action", "cache", false),
    ("oven-sh/setup-bun", "no-cache", true),
];

/// How the variables begin that hubhand itself reads. A test's dummy key or mock URL must not steer it.
const OUR_VARIABLES: &[&str] = &[
    "ANTHROPIC_",
    "APP_ID",
    "APP_PRIVATE_KEY",
    "AWS_",
    "AZURE_OPENAI_",
    "GEMINI_",
    "GH_",
    "GITHUB_",
    "GOOGLE_",
    "INPUT_",
    "OPENAI_",
    "OPENROUTER_",
    "PROVIDER_",
];

#[derive(Default)]
pub(super) struct Ci {
    pub file: String,
    pub steps: Vec<Step>,
    pub services: Map<String, Value>,
    /// Where the services listen on the runner.
    pub ports: Vec<u16>,
    /// The variables that tell the tests about the services.
    pub variables: Map<String, Value>,
    pub setup: Vec<String>,
    pub verify: Vec<String>,
    /// Lines that install something, in scripts that could not be copied.
    pub not_copied: Vec<String>,
}

pub(super) struct Step {
    pub yaml: Value,
    /// The tag or branch that its pinned commit stands for.
    pub version: Option<String>,
}

impl Ci {
    /// Reads the first Linux job that runs tests, else the first that sets a toolchain up.
    pub(super) fn find(files: &[ActionsFile]) -> Self {
        for file in files {
            if let Err(error) = &file.yaml {
                crate::console::say(&format!(
                    "warning: nothing is taken from {}, which cannot be read: {error}",
                    file.path
                ));
            }
        }
        let jobs = files
            .iter()
            .flat_map(|file| file.jobs().map(move |(workflow, job)| Job { file, workflow, job }));
        let found = jobs.filter(Job::is_like_ours).map(|job| job.read());
        let best = found
            .min_by_key(|ci| (ci.verify.is_empty(), ci.services.is_empty(), ci.steps.is_empty()));
        best.unwrap_or_default()
    }

    /// A step to take for each installation that the tests may need and the agent's job lacks.
    pub(super) fn left_to_copy(&self) -> impl Iterator<Item = String> {
        self.not_copied.iter().map(|line| {
            format!(
                "{} runs `{line}` in a script that could not be copied. If the tests need it, add it to `setup` or as a step.",
                self.file
            )
        })
    }

    /// What there is to copy, in words.
    pub(super) fn offer(&self) -> Option<String> {
        let steps = self.steps.iter().map(|step| {
            let what = step.yaml["uses"].as_str().or(step.yaml["run"].as_str()).unwrap_or_default();
            let inputs = entries(&step.yaml["with"])
                .map(|(name, value)| format!(", {name}: {}", text(value)));
            format!(
                "\n  step     {}",
                hubhand_text::one_line(&(what.to_owned() + &inputs.collect::<String>()))
            )
        });
        let services = self
            .services
            .iter()
            .map(|(name, service)| format!("\n  service  {name} ({})", text(&service["image"])));
        let lines: String = steps.chain(services).collect();
        (!lines.is_empty()).then(|| format!("{} prepares its tests with:{lines}", self.file))
    }
}

struct Job<'a> {
    file: &'a ActionsFile,
    workflow: &'a Value,
    job: &'a Value,
}

impl Job<'_> {
    fn is_like_ours(&self) -> bool {
        let events = self.workflow["on"].to_string();
        let runner = format!("{}{}", self.job["runs-on"], self.job["strategy"]).to_lowercase();
        (events.contains("\"pull_request\"")
            || (events.contains("\"push\"") && !events.contains("\"tags\"")))
            && (runner.contains("ubuntu") || runner.contains("linux"))
            && self.job["container"].is_null()
            && !items(&self.job["steps"]).iter().any(is_hubhand)
    }

    fn read(&self) -> Ci {
        let mut ci = Ci { file: self.file.path.clone(), ..Ci::default() };
        let mut variables: Vec<_> =
            entries(&self.workflow["env"]).chain(entries(&self.job["env"])).collect();
        // A step with a condition is for some of the matrix, or for some events.
        for step in items(&self.job["steps"]).iter().filter(|step| step["if"].is_null()) {
            if let Some(action) = step["uses"].as_str() {
                ci.steps.extend(self.set_up_action(action, &step["with"]));
            } else if let Some(script) = self.resolved(&step["run"]) {
                let tests_before = ci.verify.len();
                self.read_script(&text(&script), step, &mut ci);
                variables.extend(entries(&step["env"]).filter(|_| ci.verify.len() > tests_before));
            }
        }
        for (name, service) in entries(&self.job["services"]) {
            let Some(mut service) =
                self.resolved(service).filter(|service| service["ports"].is_array())
            else {
                continue;
            };
            for port in service["ports"].as_array_mut().into_iter().flatten() {
                let written = text(port);
                let parts: Vec<&str> =
                    written.split('/').next().unwrap_or_default().split(':').collect();
                // A port with no host side gets a random one, which `network` could not name.
                if let [own] = parts[..] {
                    *port = format!("{own}:{written}").into();
                }
                ci.ports.extend(parts[parts.len().saturating_sub(2)].parse::<u16>());
            }
            ci.services.insert(name.clone(), service);
        }
        variables.retain(|(name, _)| !OUR_VARIABLES.iter().any(|start| name.starts_with(start)));
        if !ci.services.is_empty() {
            let known = variables
                .into_iter()
                .filter_map(|(name, value)| Some((name.clone(), self.resolved(value)?)));
            ci.variables = known.collect();
        }
        ci
    }

    fn read_script(&self, script: &str, step: &Value, ci: &mut Ci) {
        let script = script.replace(" \\\n", " ");
        let lines: Vec<&str> = script
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect();
        let installs = |line: &&str| INSTALLERS.iter().any(|start| line.starts_with(start));
        if !lines.is_empty() && lines.iter().all(installs) {
            return ci.steps.push(Step { yaml: json!({ "run": lines.join("\n") }), version: None });
        }
        let places = [step, &self.job["defaults"]["run"], &self.workflow["defaults"]["run"]];
        let folder = places.iter().find_map(|place| place.get("working-directory"));
        let folder = self.resolved(folder.unwrap_or(&Value::Null));
        let purposes: Option<Vec<Purpose>> = lines.iter().map(|line| purpose(line)).collect();
        let Some((folder, purposes)) = folder.zip(purposes) else {
            let missed =
                lines.iter().filter(|line| installs(line) || purpose(line) == Some(Purpose::Fetch));
            return ci.not_copied.extend(missed.map(|line| hubhand_text::one_line(line)));
        };
        for (line, purpose) in lines.iter().zip(purposes) {
            match purpose {
                Purpose::Fetch => ci.setup.push(inside(&text(&folder), line)),
                // The CI's build step is not copied, and a check must test the edited code.
                Purpose::Test => {
                    let words: Vec<&str> =
                        line.split(' ').filter(|word| *word != "--no-build").collect();
                    ci.verify.push(inside(&text(&folder), &words.join(" ")));
                }
                Purpose::Other => {}
            }
        }
    }

    fn set_up_action(&self, uses: &str, inputs: &Value) -> Option<Step> {
        let (action, reference) = uses.split_once('@')?;
        let action = action.to_lowercase();
        let sets_up =
            ["setup", "toolchain", "mise-action"].iter().any(|word| action.contains(word));
        if !sets_up || action.starts_with("docker") || uses.contains("${{") {
            return None;
        }
        let comment =
            self.file.text.lines().find_map(|line| line.split_once(uses)?.1.split_once('#'));
        let version = comment.map(|(_, comment)| comment.trim().to_owned());
        let wanted =
            entries(inputs).filter(|(name, _)| !name.contains("cache") && !name.contains("token"));
        let mut with: Map<String, Value> = wanted
            .filter_map(|(name, value)| Some((name.clone(), self.resolved(value)?)))
            .collect();
        let major = version.as_deref().unwrap_or(reference).split('.').next().unwrap_or_default();
        let predates_caching =
            action == "actions/setup-node" && ["v1", "v2", "v3", "v4"].contains(&major);
        let switch = CACHING.iter().find(|(name, ..)| *name == action && !predates_caching);
        with.extend(switch.map(|(_, input, value)| ((*input).to_owned(), (*value).into())));
        let mut yaml = json!({ "uses": uses });
        // This action takes its ref for the toolchain, and keeps only the commits of `master`.
        if action == "dtolnay/rust-toolchain"
            && !with.contains_key("toolchain")
            && !crate::actions_files::is_commit(reference)
        {
            with.insert("toolchain".to_owned(), reference.into());
            yaml["uses"] = format!("{action}@master").into();
        }
        if !with.is_empty() {
            yaml["with"] = with.into();
        }
        Some(Step { yaml, version })
    }

    /// `value` with the matrix's first values and the job's variables filled in. `None` if it needs more, such as a secret.
    fn resolved(&self, value: &Value) -> Option<Value> {
        match value {
            Value::String(written) => {
                let mut parts = written.split("${{");
                let mut filled = parts.next()?.to_owned();
                for part in parts {
                    let (expression, rest) = part.split_once("}}")?;
                    filled += &format!("{}{rest}", text(self.lookup(expression.trim())?));
                }
                (!filled.contains("${{")).then(|| filled.into())
            }
            Value::Array(items) => items.iter().map(|item| self.resolved(item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, field)| Some((name.clone(), self.resolved(field)?)))
                .collect(),
            other => Some(other.clone()),
        }
    }

    fn lookup(&self, expression: &str) -> Option<&Value> {
        let matrix = &self.job["strategy"]["matrix"];
        let found = match expression.split_once('.')? {
            ("env", name) => self.job["env"].get(name).or(self.workflow["env"].get(name)),
            ("matrix", name) => matrix[name].get(0).or(matrix["include"][0].get(name)),
            _ => None,
        };
        found.filter(|value| !value.is_object() && !value.is_array())
    }
}
