//! One small project for each toolchain.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use hubhand_sandbox::Level;

use super::Runner;
use super::services::{MIRROR, start_mirror, start_postgres};
use crate::project;

pub struct Project {
    pub name: &'static str,
    pub levels: &'static [Level],
    pub files: &'static [(&'static str, &'static str)],
    /// What earlier steps of a job would have done, outside the sandbox.
    pub prepare: fn(&mut Runner) -> Result<()>,
    /// The only command that may need the network.
    pub fetch: &'static str,
    pub test: &'static str,
    /// What `test` prints when it has really run.
    pub proof: &'static str,
}

const PLAIN: Project = Project {
    name: "",
    levels: &[Level::Isolated, Level::Confined],
    files: &[],
    prepare: |_| Ok(()),
    fetch: "true",
    test: "",
    proof: "",
};

pub const PROJECTS: &[Project] = &[
    Project {
        name: "cargo",
        files: &[
            ("Cargo.toml", "[package]\nname = 'sample'\nedition = '2021'\n[dependencies]\nitoa = '=1.0.15'\n"),
            ("src/lib.rs", r#"#[test] fn formats() { assert_eq!(itoa::Buffer::new().format(42), "42"); }"#),
        ],
        prepare: log_in_to_cargo,
        fetch: "cargo fetch",
        test: "cargo test",
        proof: "1 passed",
        ..PLAIN
    },
    Project {
        name: "npm",
        files: &[
            ("package.json", r#"{"scripts": {"test": "node --test"}, "dependencies": {"is-number": "7.0.0"}}"#),
            ("sample.test.js", "require('node:test')('numbers', t => t.assert.ok(require('is-number')('42')))"),
        ],
        fetch: "npm install",
        test: "npm test",
        proof: "pass 1",
        ..PLAIN
    },
    Project {
        name: "a pnpm workspace",
        files: &[
            ("package.json", "{}"),
            ("pnpm-workspace.yaml", "packages: [library, app]"),
            ("library/package.json", r#"{"name": "library", "dependencies": {"is-number": "7.0.0"}}"#),
            ("library/index.js", "module.exports = require('is-number')"),
            ("app/package.json", r#"{"name": "app", "scripts": {"test": "node --test"}, "dependencies": {"library": "workspace:*"}}"#),
            ("app/app.test.js", "require('node:test')('numbers', t => t.assert.ok(require('library')('42')))"),
        ],
        fetch: "pnpm install",
        test: "test ! -e .pnpm-store && pnpm --recursive test",
        proof: "pass 1",
        ..PLAIN
    },
    Project {
        name: "pip with a venv",
        files: &[(
            "test_sample.py",
            "import six, unittest\nclass Sample(unittest.TestCase):\n def test_text(self): self.assertEqual(six.ensure_str(b'a'), 'a')\n",
        )],
        fetch: "python3 -m venv .venv && .venv/bin/pip install six==1.16.0",
        test: "source .venv/bin/activate && python -m unittest",
        proof: "Ran 1 test",
        ..PLAIN
    },
    Project {
        name: "Python's process pool",
        levels: &[Level::Isolated],
        test: "python3 -c \"import multiprocessing as m; print(m.get_context('forkserver').Pool(2).map(abs, [-1, -2]))\"",
        proof: "[1, 2]",
        ..PLAIN
    },
    Project {
        name: "Go",
        files: &[
            ("go.mod", "module sample\ngo 1.22\nrequire library.test/answer v1.0.0\n"),
            (
                "sample_test.go",
                "package sample\nimport (\"testing\"; \"library.test/answer\")\n\
                 func TestAnswer(t *testing.T) { if answer.Value != 42 { t.Fail() } }\n",
            ),
        ],
        prepare: mirror_a_go_module,
        fetch: "go mod tidy",
        test: "go test -v",
        proof: "PASS: TestAnswer",
        ..PLAIN
    },
    // Maven's own plugins are not on the mirror, so Maven fetches and reads the parent, and the JDK builds and tests.
    Project {
        name: "Maven",
        files: &[
            (
                "pom.xml",
                "<project><modelVersion>4.0.0</modelVersion><artifactId>sample</artifactId>\
                 <parent><groupId>library</groupId><artifactId>parent</artifactId><version>1</version></parent>\
                 <name>${answer}</name></project>",
            ),
            (
                "Sample.java",
                r#"class Sample { public static void main(String[] arguments) throws Exception {
                    assert java.io.File.createTempFile("sample", null).delete(); } }"#,
            ),
        ],
        prepare: mirror_a_maven_parent,
        fetch: "mvn --batch-mode validate",
        test: "mvn --batch-mode --offline validate && javac Sample.java && java -ea Sample",
        proof: "Building forty-two 1",
        ..PLAIN
    },
    Project {
        name: "make with gcc",
        files: &[
            ("Makefile", "check: sample\n\t./sample\nsample: sample.o\n\tgcc -o $@ $^\n%.o: %.c\n\tgcc -c $<\n"),
            ("sample.c", "#include <stdio.h>\nint main(void) { printf(\"answer %d\\n\", 6 * 7); }\n"),
        ],
        test: "make -j2 check",
        proof: "answer 42",
        ..PLAIN
    },
    Project {
        name: "git",
        files: &[("file", "one\n")],
        test: "git init -q && git add . && git commit -qm One && echo two >> file && git stash -q && git stash pop -q \
               && git diff && git commit -qam Two && git blame file && git gc -q && git log --format=%s | xargs",
        proof: "Two One",
        ..PLAIN
    },
    Project {
        name: "a server left running",
        levels: &[Level::Isolated],
        files: &[(
            "server.js",
            "require('http').createServer((_, reply) => { console.log('asked'); reply.end('still here') })\
             .listen(3000, () => console.log('listening'))",
        )],
        fetch: "node server.js > log & until grep -qs listening log; do sleep 0.1; done",
        test: "python3 -c \"import urllib.request as r; print(r.urlopen('http://localhost:3000').read())\"",
        proof: "still here",
        ..PLAIN
    },
    Project {
        name: "PostgreSQL on the host",
        levels: &[Level::Isolated],
        files: &[
            ("package.json", r#"{"scripts": {"test": "node --test"}, "dependencies": {"pg": "8.23.1"}}"#),
            (
                "database.test.js",
                "require('node:test')('rows', async t => {
                    const pool = new (require('pg').Pool)({connectionString: process.env.DATABASE_URL})
                    await pool.query('create table answers as select 42 as value')
                    t.assert.deepEqual((await pool.query('select * from answers')).rows, [{value: 42}])
                    await pool.end()
                })",
            ),
        ],
        prepare: start_postgres,
        fetch: "npm install",
        test: "npm test",
        proof: "pass 1",
    },
];

/// Cargo must work beside a credentials file that it cannot read, and with this machine's own mirror.
fn log_in_to_cargo(runner: &mut Runner) -> Result<()> {
    let home = std::env::var_os("CARGO_HOME").unwrap_or_default();
    let settings = fs::read_to_string(Path::new(&home).join("config.toml")).unwrap_or_default();
    runner.write("CARGO_HOME/config.toml", &settings)?;
    runner.write("CARGO_HOME/credentials.toml", "[registries.own]\ntoken = 'dummy'\n")
}

fn mirror_a_go_module(runner: &mut Runner) -> Result<()> {
    const MODULE: &str = "module library.test/answer\n";
    runner.write("source/library.test/answer@v1.0.0/go.mod", MODULE)?;
    runner.write(
        "source/library.test/answer@v1.0.0/answer.go",
        "package answer\nconst Value = 42\n",
    )?;
    runner.write("mirror/library.test/answer/@v/v1.0.0.mod", MODULE)?;
    let mut zip = Command::new(runner.tools.join("jar"));
    zip.args(["--create", "--no-manifest", "--file"])
        .arg(runner.path("mirror/library.test/answer/@v/v1.0.0.zip"));
    zip.args(["library.test/answer@v1.0.0/go.mod", "library.test/answer@v1.0.0/answer.go"]);
    project::run(zip.current_dir(runner.path("source")))?;
    runner.set("GOPROXY", MIRROR);
    runner.set("GOSUMDB", "off");
    // Or the runner's folder could not be removed.
    runner.set("GOFLAGS", "-modcacherw");
    start_mirror(runner)
}

fn mirror_a_maven_parent(runner: &mut Runner) -> Result<()> {
    runner.write(
        "mirror/library/parent/1/parent-1.pom",
        "<project><modelVersion>4.0.0</modelVersion><groupId>library</groupId><artifactId>parent</artifactId>\
         <version>1</version><packaging>pom</packaging><properties><answer>forty-two</answer></properties></project>",
    )?;
    let mirror = format!("<mirror><id>own</id><mirrorOf>*</mirrorOf><url>{MIRROR}</url></mirror>");
    runner.write(
        "home/.m2/settings.xml",
        &format!("<settings><mirrors>{mirror}</mirrors></settings>"),
    )?;
    runner.set("HOME", &runner.path("home").to_string_lossy());
    start_mirror(runner)
}
