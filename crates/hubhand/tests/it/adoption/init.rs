use std::fs;
use std::io::{Read, Write};
use std::process::{Command, Stdio};

use hubhand_testkit::runner::Job;
use serde_json::{Value, json};

use super::{ACTION, Ran, run, shell};
use crate::support::{PROGRAM, assert_has, assert_lacks, scene, scene_with};

const WORKFLOW: &str = ".github/workflows/hubhand.yml";
const GUIDANCE: &str = ".deepagents/AGENTS.md";
const CI: &str = r#"
on: [push, pull_request]
env:
  PNPM: 9
jobs:
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/setup-go@v5
      - run: npm run lint
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix: { os: [ubuntu-latest, macos-latest], node: ["20.10", "22"] }
    env:
      DATABASE_URL: postgres://localhost:5432/test
      OPENAI_BASE_URL: http://localhost:8080
      DEPLOY_KEY: ${{ secrets.DEPLOY_KEY }}
    services:
      db: { image: "postgres:16", ports: ["5432:5432"], env: { POSTGRES_HOST_AUTH_METHOD: trust } }
      cache: { image: "redis:7", ports: [6379] }
      private: { image: "registry.example.com/mock:1", ports: [80], credentials: { password: "${{ secrets.PULL }}" } }
    steps:
      - uses: actions/checkout@v4
      - uses: pnpm/action-setup@v4
        with: { version: "${{ env.PNPM }}" }
      - uses: actions/setup-node@v6
        with: { node-version: "${{ matrix.node }}", cache: pnpm, token: "${{ secrets.PAT }}" }
      - uses: docker/setup-buildx-action@v3
      - run: sudo apt-get install -y libvips
      - run: brew install vips
        if: runner.os == 'macOS'
      - run: |
          pnpm install --frozen-lockfile
          pnpm build
      - run: pnpm test:unit
        working-directory: my app
      - run: npm test -- --token $TOKEN
"#;

fn init(shell: &Job, flags: &[&str]) -> Ran {
    run(shell.command().args(["init", "--action-ref", ACTION]).args(flags))
}

fn read(shell: &Job, path: &str) -> String {
    fs::read_to_string(shell.workspace().join(path)).unwrap()
}

fn job(shell: &Job) -> Value {
    serde_saphyr::from_str::<Value>(&read(shell, WORKFLOW)).unwrap()["jobs"]["agent"].take()
}

fn inputs(shell: &Job) -> Value {
    job(shell)["steps"].as_array().unwrap().last().unwrap()["with"].clone()
}

#[test]
fn a_rust_project_gets_a_pinned_workflow_guidance_and_the_remaining_steps() {
    let scene = scene_with(&[("Cargo.toml", "[package]\n"), ("src/lib.rs", "")]);
    let shell = shell(&scene);
    let ran = init(&shell, &["--directory", "src"]).exited(0);

    assert_has(&ran.out, &[WORKFLOW, GUIDANCE, "gh secret set PROVIDER_API_KEY", "hubhand doctor"]);
    assert_eq!(job(&shell)["steps"][1]["uses"], ACTION);
    assert_eq!(
        inputs(&shell),
        json!({
            "prompt": "${{ inputs.prompt }}", "model": "claude-sonnet-5",
            "provider_api_key": "${{ secrets.PROVIDER_API_KEY }}", "trigger_phrase": "@agent",
            "verify": "cargo test", "network": "rust", "max_runtime_minutes": 45,
        })
    );
    assert_lacks(&read(&shell, WORKFLOW), &[scene.model.key()]);
    assert_eq!(shell.git(&["status", "--short", "-uall"]), format!("?? {GUIDANCE}\n?? {WORKFLOW}"));
    assert!(scene.github.requests().is_empty());
}

#[test]
fn commands_are_proposed_only_where_the_files_bear_them_out() {
    let tested = r#"{"scripts": {"test": "node --test"}}"#;
    let untested = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
    let cases: [(&[(&str, &str)], Value); 6] = [
        (&[], json!([null, null, "defaults"])),
        (
            &[("package.json", tested), ("package-lock.json", "{}")],
            json!(["npm ci", "npm test", "node"]),
        ),
        (&[("package.json", untested)], json!(["npm install --no-package-lock", null, "node"])),
        (
            &[("uv.lock", ""), ("pyproject.toml", "dev = [\"pytest\"]")],
            json!(["uv sync", "uv run pytest", "python"]),
        ),
        (&[("Makefile", "test:\n\ttrue\n")], json!([null, "make test", "defaults"])),
        (
            &[
                ("go.mod", ""),
                ("Makefile", "test:\n"),
                ("web/package.json", tested),
                ("web/package-lock.json", ""),
            ],
            json!(["(cd web && npm ci)", "go test ./... && (cd web && npm test)", "node, go"]),
        ),
    ];
    for (files, expected) in cases {
        let scene = scene_with(files);
        let shell = shell(&scene);
        let ran = init(&shell, &[]).exited(0);
        let inputs = inputs(&shell);
        assert_eq!(json!([inputs["setup"], inputs["verify"], inputs["network"]]), expected);
        assert_eq!(ran.out.contains("Add a step that installs uv"), expected[0] == "uv sync");
    }
}

#[test]
fn what_the_ci_installs_is_copied_or_named() {
    let ci = r"
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: |
          sudo apt-get install -y \
            libpq-dev
      - run: |
          python -m pip install pytest
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi
      - run: |
          cd plugins
          pip install .
      - run: pytest
      - run: dotnet test --no-build --verbosity normal
";
    let scene = scene_with(&[(".github/workflows/ci.yml", ci), ("requirements.txt", "")]);
    let shell = shell(&scene);
    let ran = init(&shell, &[]).exited(0);

    let step = job(&shell)["steps"][1]["run"].take();
    let words: Vec<&str> = step.as_str().unwrap().split_whitespace().collect();
    assert_eq!(words, ["sudo", "apt-get", "install", "-y", "libpq-dev"]);
    assert_eq!(
        inputs(&shell)["setup"],
        "python -m pip install pytest && if [ -f requirements.txt ]; then pip install -r requirements.txt; fi"
    );
    assert_eq!(inputs(&shell)["verify"], "pytest && dotnet test --verbosity normal");
    assert_has(&ran.out, &["runs `pip install .` in a script that could not be copied"]);
}

#[test]
fn the_ci_lends_its_steps_and_services_but_no_secret_or_cache() {
    let saved_on_windows = format!("\u{feff}{}", CI.replace('\n', "\r\n"));
    let scene =
        scene_with(&[(".github/workflows/ci.yaml", &saved_on_windows), ("pnpm-lock.yaml", "")]);
    let node = scene.github.repo("actions/setup-node", &[("action.yml", "")]);
    node.configure(|settings| settings.private = false);
    node.git(&[
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.test",
        "tag",
        "-am",
        "Six",
        "v6",
        "main",
    ]);
    let pinned = format!("actions/setup-node@{}", node.tip("main").unwrap());
    let shell = shell(&scene);
    let ran = init(&shell, &[]).exited(0);

    let job = job(&shell);
    assert_eq!(
        json!(job["steps"].as_array().unwrap()[1..4]),
        json!([
            { "uses": "pnpm/action-setup@v4", "with": { "version": "9" } },
            { "uses": pinned, "with": { "node-version": "20.10", "package-manager-cache": false } },
            { "run": "sudo apt-get install -y libvips" },
        ])
    );
    assert_has(&read(&shell, WORKFLOW), &[&format!("{pinned} # v6")]);
    assert_has(&ran.out, &["Pin `pnpm/action-setup@v4` to a commit"]);
    assert_eq!(job["services"]["cache"]["ports"], json!(["6379:6379"]));
    assert_eq!(job["steps"][4]["env"]["DATABASE_URL"], "postgres://localhost:5432/test");
    let inputs = inputs(&shell);
    assert_eq!(inputs["setup"], "pnpm install --frozen-lockfile");
    assert_eq!(inputs["verify"], "(cd './my app' && pnpm test:unit)");
    assert_eq!(inputs["network"], "node, localhost:5432, localhost:6379");
    assert_eq!(inputs["shell_env"], "PNPM, DATABASE_URL");
    assert_lacks(
        &read(&shell, WORKFLOW),
        &["OPENAI_BASE_URL", "DEPLOY_KEY", "secrets.PAT", "secrets.PULL", "buildx", "brew"],
    );

    init(&shell, &["--force", "--no-ci"]).exited(0);
    assert_lacks(&read(&shell, WORKFLOW), &["services", "setup-node", "test:unit"]);
}

#[test]
fn existing_files_are_kept_unless_forced() {
    let scene = scene_with(&[(GUIDANCE, "Mine\n")]);
    let shell = shell(&scene).left_by_a_step(WORKFLOW, "mine\n");
    let shell = shell.left_by_a_step(".github/workflows/ci.yml", "jobs: [");
    assert_has(&init(&shell, &[]).exited(2).err, &["exists", "--force"]);
    assert_eq!(read(&shell, WORKFLOW), "mine\n");

    let ran = init(&shell, &["--workflow-file", "other.yaml", "--json"]).exited(0);
    assert_has(&ran.err, &["nothing is taken from .github/workflows/ci.yml"]);
    let done: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(
        (&done["written"], &done["kept"]),
        (&json!([".github/workflows/other.yaml"]), &json!([GUIDANCE]))
    );

    let ran = init(&shell, &["--force", "--no-guidance"]).exited(0);
    assert_has(&ran.out, &["other.yaml runs hubhand too"]);
    assert_eq!(read(&shell, GUIDANCE), "Mine\n");
    init(&shell, &["--force"]).exited(0);
    assert_has(&read(&shell, GUIDANCE), &["Guidance for the agent"]);
}

#[test]
fn what_is_typed_stays_text() {
    let scene = scene();
    let shell = shell(&scene);
    let (phrase, verify) = ("it's \"me\": #1 ü", "no: [x] # \\ 'y'");
    init(&shell, &["--trigger-phrase", phrase, "--verify", verify, "--network", "none"]).exited(0);
    assert_eq!(
        (&inputs(&shell)["trigger_phrase"], &inputs(&shell)["verify"]),
        (&json!(phrase), &json!(verify))
    );
    assert!(job(&shell)["if"].as_str().unwrap().ends_with(", 'it''s \"me\": #1 ü')"));
}

#[test]
fn each_provider_gets_what_it_needs() {
    let scene = scene();
    let shell = shell(&scene);
    for (flags, expected) in [
        (
            &["--model", "azure:gpt-5"][..],
            "AZURE_OPENAI_ENDPOINT: ${{ secrets.AZURE_OPENAI_ENDPOINT }}",
        ),
        (&["--model", "bedrock:nova"], "AWS_REGION: ${{ secrets.AWS_REGION }}"),
        (
            &["--model", "compatible:qwen3", "--base-url", scene.model.url()],
            "base_url: \"http://127.0.0.1",
        ),
    ] {
        init(&shell, &[flags, &["--force"]].concat()).exited(0);
        assert_has(&read(&shell, WORKFLOW), &[expected]);
    }
    assert_has(
        &init(&shell, &["--force", "--model", "vertex:gemini-2.5-pro"]).out,
        &["google-github-actions/auth"],
    );
    assert_lacks(&read(&shell, WORKFLOW), &["secrets."]);
}

#[test]
fn a_bad_choice_names_its_fix_and_writes_nothing() {
    let scene = scene();
    let shell = shell(&scene);
    let with_login = scene.model.url().replace("//", "//me:key@");
    for (flags, expected) in [
        (&["--model", "sonnet-5"][..], "Did you mean `claude-sonnet-5`?"),
        (&["--model", "compatible:qwen3"], "needs --base-url"),
        (&["--model", "compatible:qwen3", "--base-url", &with_login], "leave out any login"),
        (&["--base-url", scene.model.url()], "only `openai-compatible`"),
        (&["--trigger-phrase", "${{ secrets.KEY }}"], "Actions would evaluate"),
        (&["--trigger-phrase", "one\ntwo"], "one line"),
        (&["--network", "https://"], "--network"),
        (&["--workflow-file", "../ci.yml"], "a bare name"),
        (&["--directory", "absent"], "not a folder"),
        (&["--directory", "../home"], "git init"),
    ] {
        assert_has(&init(&shell, flags).exited(2).err, &[expected]);
    }
    assert_has(&run(shell.command().args(["init", "--yes"])).exited(2).err, &["--action-ref"]);
    assert_has(
        &run(shell.command().args(["init", "--action-ref", "acme/hubhand@v1"])).exited(2).err,
        &["40 digits"],
    );
    assert_eq!(shell.git(&["status", "--short"]), "");
}

/// util-linux's `script` provides the terminal.
#[cfg(target_os = "linux")]
#[test]
fn a_terminal_is_asked_and_a_wrong_answer_is_asked_again() {
    let scene = scene_with(&[("Cargo.toml", "")]);
    let shell = shell(&scene);
    let mut script = Command::new("script");
    script.args(["--quiet", "--return", "--command", &format!("'{PROGRAM}' init"), "/dev/null"]);
    script
        .env_clear()
        .envs(shell.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    script
        .env("TERM", "xterm")
        .current_dir(shell.workspace())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut child = script.spawn().unwrap();
    let (mut keys, mut screen) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut seen = Vec::new();
    for (question, answer) in [
        ("Where the Action lives", "v1"),
        ("40 digits", ACTION),
        ("Model", ""),
        ("Phrase", "-two"),
        ("fetches", ""),
        ("checks a change", " --all"),
        ("may reach", ""),
        ("starter guidance", "No"),
    ] {
        while !String::from_utf8_lossy(&seen).contains(question) {
            let mut more = [0; 4096];
            let count = screen.read(&mut more).unwrap();
            assert!(count > 0, "`{question}` was not asked:\n{}", String::from_utf8_lossy(&seen));
            seen.extend(&more[..count]);
        }
        writeln!(keys, "{answer}").unwrap();
    }
    screen.read_to_end(&mut seen).unwrap();
    assert!(child.wait().unwrap().success(), "{}", String::from_utf8_lossy(&seen));
    assert_eq!(
        (&inputs(&shell)["trigger_phrase"], &inputs(&shell)["verify"]),
        (&json!("@agent-two"), &json!("cargo test --all"))
    );
    assert!(!shell.workspace().join(GUIDANCE).exists());
}

#[test]
fn completions_and_manual_pages_cover_the_commands() {
    let scene = scene();
    let shell = shell(&scene);
    for name in ["bash", "zsh", "Fish"] {
        assert_has(
            &run(shell.command().args(["completions", name])).exited(0).out,
            &["doctor", "max-cost-usd"],
        );
    }
    assert_has(
        &run(shell.command().arg("man")).exited(0).out,
        &[".TH hubhand 1", "hubhand\\-init(1)"],
    );
    run(shell.command().args(["man", "--directory", "man"])).exited(0);
    assert_has(&read(&shell, "man/hubhand-init.1"), &["\\-\\-action\\-ref"]);
}
