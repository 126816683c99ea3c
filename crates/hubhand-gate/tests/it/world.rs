//! A repository with one of each kind of thread, and a gate that writes to it.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use hubhand_gate::{Executor, Gate, Policy, Proposals, Receipt, Run, Trigger};
use hubhand_github::{Client, Endpoints, Patience, Token};
use hubhand_testkit::github::{GitHub, Repo, Role, Rule};
use hubhand_testkit::runner::git_in;
use hubhand_text::Secrets;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const BOT: &str = "github-actions[bot]";
pub const SECRET: &str = "hunter2-hunter2-hunter2";

const FILES: [(&str, &str); 5] = [
    ("src/a.txt", "one\ntwo\nthree\n"),
    ("Cargo.toml", "[package]\n"),
    (".gitattributes", "*.psd filter=lfs\n"),
    (".github/workflows/deploy.yml", "on:\n  workflow_dispatch:\n    inputs:\n      level:\n"),
    (".github/workflows/triage.yml", "on: workflow_dispatch\n"),
];

/// `acme/widgets` has the issues #1 and #2, the discussion #3 and, with code, the pull request #4 from `feature`.
/// All but #2 are titled `[bot] …` and labelled `bug`. `acme/other` is empty.
pub struct World {
    pub github: GitHub,
    pub repo: Repo,
    pub other: Repo,
    pub token: String,
    /// The variables of the applying job, and what `$NAME` stands for in a policy or an item.
    pub variables: BTreeMap<String, String>,
    pub folder: TempDir,
}

impl World {
    pub fn new(with_code: bool) -> Self {
        let github = GitHub::start();
        let repo = github.repo("acme/widgets", if with_code { &FILES } else { &[] });
        let other = github.repo("acme/other", &[]);
        ["alice", "bob"].into_iter().for_each(|login| repo.grant(login, Role::Write));
        repo.open_issue("outsider", "[bot] Crash", "It crashes.");
        repo.open_issue("outsider", "Slow start", "It is slow.");
        repo.open_discussion("outsider", "Ideas", "[bot] Themes", "Add themes.");
        let mut variables = BTreeMap::from([
            ("ISSUE_COMMENT", repo.node_id(repo.comment(1, "outsider", "Me too."))),
            ("DISCUSSION_COMMENT", repo.node_id(repo.comment(3, "outsider", "Dark ones."))),
            ("PERSONAL_TOKEN", github.personal_token("maintainer")),
            ("SECOND_TOKEN", repo.actions_token()),
            ("SECRET", SECRET.into()),
        ]);
        if with_code {
            repo.commit("feature", "alice", "Shout", &[("src/a.txt", "one\nTWO\nthree\n")]);
            repo.open_pull("alice", "feature", "[bot] Shout", "It shouts.");
            let remark = repo.review_comment(4, "bob", "src/a.txt", 2, "Why?");
            variables.extend([("REMARK", remark.to_string()), ("THREAD", repo.thread_id(remark))]);
        } else {
            repo.open_issue("outsider", "[bot] Filler", "It takes the pull request's number.");
        }
        [1, 3, 4].into_iter().for_each(|number| repo.label(number, BOT, "bug"));
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value)).collect();
        let (token, folder) = (repo.actions_token(), tempfile::tempdir().unwrap());
        Self { github, repo, other, token, variables, folder }
    }

    /// Carries out one step of a case's `given`.
    pub fn arrange(&mut self, step: &[Value]) {
        let words: Vec<String> =
            step.iter().map(|word| word.as_str().map_or(word.to_string(), str::to_owned)).collect();
        let (repo, number) = (&self.repo, |word: &str| word.parse::<u64>().unwrap());
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["issue", author, title, body] => drop(repo.open_issue(author, title, body)),
            ["comment", on, author, body] => drop(repo.comment(number(on), author, body)),
            ["body", on, body] => repo.edit_body(number(on), "maintainer", body),
            ["label", on, actor, name] => repo.label(number(on), actor, name),
            ["assign", on, login] => repo.alter(number(on), |it| it.assignees.push(login.into())),
            ["close", on] => repo.close(number(on), "maintainer"),
            ["review", author, event] => {
                let id = repo.review(4, author, event, "A verdict.", &[]);
                self.variables.insert("REVIEW".into(), id.to_string());
            }
            ["commit", branch, path, text] => {
                drop(repo.commit(branch, "alice", "More", &[(path, text)]))
            }
            ["submodule", path] => {
                repo.commit_entry("main", "alice", path, "160000", "1".repeat(40).as_bytes());
            }
            ["branch", name] => repo.set_branch(name, "main"),
            ["delete-branch", name] => repo.delete_branch(name),
            ["protect", pattern] => repo.protect(pattern, Rule::Protected),
            ["no-new-branches"] => repo.protect("*", Rule::NoCreation),
            ["define-label", name] => repo.add_label(name),
            ["field", name, kind, ref options @ ..] => repo.add_issue_field(name, kind, options),
            ["milestone", title] => drop(repo.add_milestone(title)),
            ["release", tag] => drop(repo.add_release(tag, "First notes.")),
            ["team", slug, member] => {
                repo.add_team(slug);
                repo.add_team_member(slug, member);
            }
            ["no-discussions"] => repo.configure(|it| it.has_discussions = false),
            ["no-copilot"] => repo.configure(|it| it.has_copilot = false),
            ["no-pulls-by-actions"] => repo.configure(|it| it.actions_may_open_pulls = false),
            ["auto-merge"] => repo.configure(|it| it.allows_auto_merge = true),
            ["variable", name, value] => drop(self.variables.insert(name.into(), self.fill(value))),
            ["fail", pattern, status] => self.github.on(pattern).fail(status.parse().unwrap()),
            ["as", login] => self.token = self.github.personal_token(login),
            ["app"] => {
                let all = "actions:write contents:write discussions:write issues:write \
                    pull-requests:write security-events:write statuses:write workflows:write";
                let app = self.github.app("helper", all, &[repo, &self.other]);
                self.variables.insert("APP_ID".into(), app.id.to_string());
                self.variables.insert("APP_KEY".into(), app.private_key);
            }
            _ => panic!("no such step: {words:?}"),
        }
    }

    fn fill(&self, text: &str) -> String {
        let put = |text: String, (name, value): (&String, &String)| {
            text.replace(&format!("${name}"), value)
        };
        self.variables.iter().fold(text.into(), put)
    }

    /// A run of the workflow `triage`, started by the thread with this number, or by none for 0.
    pub fn run(&self, id: &str, number: u64) -> Run {
        let trigger = match number {
            0 => None,
            3 => Some(Trigger::Discussion(3)),
            4 => Some(Trigger::PullRequest(4)),
            number => Some(Trigger::Issue(number)),
        };
        Run {
            trigger,
            url: Some(format!("{}/acme/widgets/actions/runs/{id}", self.github.server_url())),
            people: vec!["outsider".into()],
            source: Some("acme/flows/triage.md@v1".into()),
            ..Run::new("acme/widgets".parse().unwrap(), id, "triage")
        }
    }

    pub fn policy(&self, policy: &Value) -> Result<Policy, String> {
        let filled: Value = serde_json::from_str(&self.fill(&policy.to_string())).unwrap();
        let policy = Policy::deserialize(filled).map_err(|error| error.to_string())?;
        policy.resolve(&self.variables).map_err(|error| error.to_string())
    }

    pub fn gate(&self, policy: &Policy, run: Run) -> Gate {
        let (endpoints, secrets) =
            (Endpoints::from_env(&self.github.env()).unwrap(), Secrets::new());
        secrets.add(SECRET);
        let client = Client::new(endpoints, Token::fixed(self.token.clone()), secrets.clone());
        let executor = Executor::new(client.with_patience(Patience::instant()), secrets);
        let gate = Gate::new(policy, run, executor.paced(Duration::ZERO)).unwrap();
        gate.with_credentials(policy, &self.variables)
    }

    /// The items as they come out of an NDJSON file.
    pub fn proposals(&self, items: &[Value]) -> Proposals {
        std::fs::write(self.folder.path().join("chart.png"), [7; 2000]).unwrap();
        std::fs::write(self.folder.path().join("notes.txt"), "Notes").unwrap();
        let lines: Vec<String> = items.iter().map(|item| self.fill(&item.to_string())).collect();
        Proposals::parse(lines.join("\n").as_bytes(), self.folder.path()).unwrap()
    }

    /// Applies items in a run that #1 started.
    pub async fn apply(&self, policy: Value, items: &[Value]) -> Vec<Receipt> {
        self.gate(&self.policy(&policy).unwrap(), self.run("1", 1))
            .apply(&self.proposals(items))
            .await
    }

    /// Runs a script in a clone of `branch` and commits what it leaves. Returns the fields by which an item names
    /// the commits, if there are any. Their tree becomes `$TREE`.
    pub fn edit(&mut self, branch: &str, script: &str) -> Value {
        let clone = self.folder.path().join(format!("clone-{branch}"));
        let origin = self.repo.git_dir();
        git_in(self.folder.path(), &["clone", "-qb", branch, text(&origin), text(&clone)]);
        let script = format!(
            "base=$(git rev-parse HEAD)\n{}\ngit add -A\ngit diff --cached --quiet || git commit -qm Edit\n\
            [ $(git rev-parse HEAD) != $base ] || exit 0\n\
            git bundle create -q ../{branch}.bundle $base..HEAD\n\
            git format-patch --stdout $base > ../{branch}.patch\necho $base $(git rev-parse HEAD^{{tree}})",
            self.fill(script)
        );
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script]).current_dir(clone);
        shell.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        for who in ["AUTHOR", "COMMITTER"] {
            shell
                .env(format!("GIT_{who}_NAME"), "Agent")
                .env(format!("GIT_{who}_EMAIL"), "agent@example.test");
        }
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}\n{}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        let Some((base, tree)) = printed.lines().last().and_then(|line| line.split_once(' '))
        else {
            return json!({});
        };
        self.variables.insert("TREE".into(), tree.into());
        json!({ "bundle_path": format!("{branch}.bundle"), "base_commit": base })
    }
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// `under` with the keys of `over`.
pub fn merged(under: &Value, over: &Value) -> Value {
    let entries = [under, over].into_iter().filter_map(Value::as_object).flatten();
    Value::Object(entries.map(|(key, value)| (key.clone(), value.clone())).collect())
}
