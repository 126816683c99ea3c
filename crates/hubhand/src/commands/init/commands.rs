//! What to propose for `setup`, `verify` and `network`: the CI's own commands, else each toolchain's usual ones.

use std::path::Path;

use hubhand_workspace::Toolchain;
use serde_json::Value;

use super::ci::Ci;

/// A tool, how it fetches what a test run would not, and how it tests.
const USUAL: &[(&str, &str, &str)] = &[
    ("cargo", "", "cargo test"),
    ("npm", "npm ci", "npm test"),
    ("pnpm", "pnpm install --frozen-lockfile", "pnpm test"),
    ("yarn", "yarn install --frozen-lockfile", "yarn test"),
    ("bun", "bun install --frozen-lockfile", "bun run test"),
    ("deno", "deno install", "deno test"),
    ("uv", "uv sync", "uv run pytest"),
    ("poetry", "poetry install", "poetry run pytest"),
    ("pipenv", "pipenv install --dev", "pipenv run pytest"),
    ("go", "", "go test ./..."),
    ("mvn", "", "mvn -B test"),
    ("./mvnw", "./mvnw --version", "./mvnw -B test"),
    ("gradle", "gradle dependencies", "gradle test"),
    ("./gradlew", "./gradlew dependencies", "./gradlew test"),
    ("dotnet", "dotnet restore", "dotnet test"),
    ("make", "", "make test"),
];
/// Other programs with which a CI fetches or tests.
const ALSO_KNOWN: &[&str] = &[
    "bundle", "composer", "mix", "nox", "npx", "pip", "pip3", "pytest", "python", "python3",
    "swift", "tox",
];
/// Tools that GitHub's Ubuntu runners lack.
const NOT_ON_RUNNERS: &[&str] = &["bun", "deno", "mix", "pipenv", "pnpm", "poetry", "uv"];
const ECOSYSTEMS: [(&str, &str); 5] =
    [("Rust", "rust"), ("Node", "node"), ("Python", "python"), ("Go", "go"), ("JVM", "java")];

pub(super) struct Proposed {
    pub setup: String,
    pub verify: String,
    pub network: String,
}

pub(super) fn propose(root: &Path, toolchains: &[Toolchain], ci: &Ci) -> Proposed {
    let (mut setup, mut verify) = (Vec::new(), Vec::new());
    // A Makefile beside another toolchain most often only wraps it.
    for toolchain in
        toolchains.iter().filter(|toolchain| toolchain.tool != "make" || toolchains.len() == 1)
    {
        let (fetch, test) = usual(&root.join(&toolchain.folder), toolchain);
        setup.extend(fetch.map(|command| inside(&toolchain.folder, command)));
        verify.extend(test.map(|command| inside(&toolchain.folder, command)));
    }
    let ecosystems = ECOSYSTEMS
        .iter()
        .filter(|(language, _)| toolchains.iter().any(|toolchain| toolchain.language == *language));
    let mut network: Vec<String> = ecosystems.map(|(_, name)| (*name).to_owned()).collect();
    if network.is_empty() {
        network.push("defaults".to_owned());
    }
    network.extend(ci.ports.iter().map(|port| format!("localhost:{port}")));
    let either =
        |own: &[String], usual: &[String]| if own.is_empty() { usual } else { own }.join(" && ");
    Proposed {
        setup: either(&ci.setup, &setup),
        verify: either(&ci.verify, &verify),
        network: network.join(", "),
    }
}

/// A command is proposed only where the project's files show that it would work.
fn usual(folder: &Path, toolchain: &Toolchain) -> (Option<&'static str>, Option<&'static str>) {
    let Some(&(_, fetch, test)) = USUAL.iter().find(|(tool, ..)| *tool == toolchain.tool) else {
        return (None, None);
    };
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap_or_default();
    let has_tests = match toolchain.language {
        "Node" => {
            let manifest: Value =
                serde_json::from_str(read("package.json").trim_start_matches('\u{feff}'))
                    .unwrap_or_default();
            manifest["scripts"]["test"]
                .as_str()
                .is_some_and(|script| !script.contains("no test specified"))
        }
        "Python" => ["pyproject.toml", "Pipfile"].iter().any(|name| read(name).contains("pytest")),
        "Make" => read("Makefile").lines().any(|line| line.starts_with("test:")),
        _ => true,
    };
    let fetch = match toolchain.tool {
        "npm" if !folder.join("package-lock.json").exists() => "npm install --no-package-lock",
        _ => fetch,
    };
    (Some(fetch).filter(|fetch| !fetch.is_empty()), has_tests.then_some(test))
}

/// `command`, run in a folder of the checkout.
pub(super) fn inside(folder: &str, command: &str) -> String {
    let is_plain = folder.chars().all(|c| c.is_ascii_alphanumeric() || "._/".contains(c));
    match folder {
        "" | "." | "./" => command.to_owned(),
        _ if is_plain => format!("(cd {folder} && {command})"),
        _ => format!("(cd './{}' && {command})", folder.replace('\'', r"'\''")),
    }
}

/// What a line of a CI's script is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Fetch,
    Test,
    Other,
}

/// `None` unless the line is one plain call of a known tool, which means the same outside its script.
pub(super) fn purpose(line: &str) -> Option<Purpose> {
    let line = guarded_call(line).unwrap_or(line);
    let words: Vec<&str> = line.split_whitespace().collect();
    let tool = *words.first()?;
    let is_known = ALSO_KNOWN.contains(&tool) || USUAL.iter().any(|(known, ..)| *known == tool);
    if !is_known || line.contains(['$', '`', '\\', '#', ';', '|', '<', '>']) {
        return None;
    }
    let fetches =
        |word: &&str| ["ci", "install", "i", "sync", "restore", "download", "fetch"].contains(word);
    let tests = |word: &&str| {
        ["test", "pytest", "nextest", "unittest", "vitest", "jest", "rspec", "tox", "verify"]
            .contains(word)
            || word.starts_with("test:")
    };
    let builds = ["cargo", "mvn", "./mvnw", "make"].contains(&tool)
        || words.contains(&"run")
        || words.contains(&"-g");
    Some(match words.iter().take(4).any(fetches) || words[..] == ["yarn"] {
        true if !builds => Purpose::Fetch,
        false if words.iter().any(tests) => Purpose::Test,
        _ => Purpose::Other,
    })
}

/// The call in `if [ -f FILE ]; then CALL; fi`, which GitHub's starter workflows for Python use.
fn guarded_call(line: &str) -> Option<&str> {
    let (file, call) =
        line.strip_prefix("if [ -f ")?.strip_suffix("; fi")?.split_once(" ]; then ")?;
    file.chars().all(|c| c.is_ascii_alphanumeric() || "._/-".contains(c)).then_some(call)
}

/// A step to take for each tool that neither the runner nor the copied steps provide.
pub(super) fn missing_tools(toolchains: &[Toolchain], ci: &Ci) -> impl Iterator<Item = String> {
    let steps: String = ci.steps.iter().map(|step| step.yaml.to_string()).collect();
    let is_provided =
        move |tool: &str| steps.contains(tool) || (tool == "pnpm" && steps.contains("corepack"));
    let tools = toolchains.iter().map(|toolchain| toolchain.tool);
    tools.filter(move |tool| NOT_ON_RUNNERS.contains(tool) && !is_provided(tool)).map(|tool| {
        format!(
            "Add a step that installs {tool} before hubhand's. GitHub's runners do not have it."
        )
    })
}
