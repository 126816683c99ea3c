//! Git over HTTP, and commits through the API.

use std::process::Command;

use hubhand_testkit::github::Rule;
use serde_json::json;
use tempfile::TempDir;

use super::{Scene, column};

struct Checkout(TempDir);

impl Checkout {
    fn clone_with(scene: &Scene, token: &str) -> Result<Self, String> {
        let checkout = Self(tempfile::tempdir().unwrap());
        let url = scene.repo.clone_url().replace("://", &format!("://x-access-token:{token}@"));
        checkout.git(&["clone", "--depth=1", &url, "."]).map(|()| checkout)
    }

    fn git(&self, args: &[&str]) -> Result<(), String> {
        let mut git = Command::new("git");
        git.env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_TERMINAL_PROMPT", "0");
        git.args(["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.test"]);
        let output = git.args(args).current_dir(self.0.path()).output().unwrap();
        if output.status.success() {
            Ok(())
        } else {
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    }

    fn push(&self, path: &str, branch: &str) -> Result<(), String> {
        let file = self.0.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, branch).unwrap();
        self.git(&["add", "."])?;
        self.git(&["commit", "-m", "Write a file"])?;
        self.git(&["push", "origin", &format!("HEAD:refs/heads/{branch}")])
    }
}

#[track_caller]
fn assert_says(outcome: Result<(), String>, words: &[&str]) {
    let complaint = outcome.unwrap_err();
    assert!(words.iter().all(|word| complaint.contains(word)), "{complaint}");
}

#[test]
fn git_clones_and_pushes_with_a_token_that_allows_it() {
    let scene = Scene::new();
    assert_says(Checkout::clone_with(&scene, "wrong").map(drop), &["Authentication failed"]);
    let reader =
        Checkout::clone_with(&scene, &scene.repo.actions_token_with("contents:read")).unwrap();
    assert_says(reader.push("a.txt", "fix"), &["Write access to repository not granted", "403"]);

    let checkout = Checkout::clone_with(&scene, &scene.token).unwrap();
    checkout.push("a.txt", "fix/#1+é").unwrap();
    assert_eq!(scene.github.writes(), ["push acme/widgets refs/heads/fix/#1+é"]);
    let pull = scene.repo.open_pull("maintainer", "fix/#1+é", "Add files", "");
    checkout.push("b.txt", "fix/#1+é").unwrap();
    assert_eq!(scene.repo.file(&format!("refs/pull/{pull}/head"), "b.txt").unwrap(), "fix/#1+é");
    assert_eq!(
        column(&scene.get("~/activity"), "activity_type"),
        json!(["push", "branch_creation", "branch_creation"])
    );
}

#[test]
fn pushes_are_refused_in_githubs_words() {
    let scene = Scene::new();
    scene.repo.protect("main", Rule::Protected);
    scene.repo.protect("signed/*", Rule::Signatures);
    let checkout = Checkout::clone_with(&scene, &scene.token).unwrap();

    assert_says(
        checkout.push("a.txt", "main"),
        &["remote: error: GH006", "(protected branch hook declined)"],
    );
    assert_says(
        checkout.push("a.txt", "signed/x"),
        &["GH013", "verified signatures", "[remote rejected]"],
    );
    assert_says(
        checkout.push(".github/workflows/ci.yml", "fix"),
        &["workflow `.github/workflows/ci.yml` without `workflows`"],
    );
    assert_eq!(scene.repo.branches(), ["main"]);
    assert_eq!(
        column(&scene.get("~/rules/branches/signed/x"), "type"),
        json!(["required_signatures"])
    );
    assert_eq!(scene.get("~/branches/main")["protected"], true);
}

#[test]
fn the_git_data_api_makes_signed_commits_with_modes() {
    let scene = Scene::new();
    scene.repo.protect("*", Rule::Signatures);
    let main = scene.get("~/git/ref/heads/main")["object"]["sha"].take();
    let base =
        scene.get(&format!("~/git/commits/{}", main.as_str().unwrap()))["tree"]["sha"].take();
    let blob = scene
        .send("POST ~/git/blobs", json!({"content": "AAE=", "encoding": "base64"}))
        .expect(201);
    let entries = json!([
        {"path": "bin/\"run\"", "mode": "100755", "type": "blob", "sha": blob["sha"]},
        {"path": "README.md", "mode": "100644", "type": "blob", "sha": null},
    ]);
    let tree =
        scene.send("POST ~/git/trees", json!({"base_tree": base, "tree": entries})).expect(201);
    let commit = json!({"message": "Add a program", "tree": tree["sha"], "parents": [main]});
    let sha = scene.send("POST ~/git/commits", commit).expect(201)["sha"].take();
    scene.send("POST ~/git/refs", json!({"ref": "refs/heads/fix", "sha": sha})).expect(201);

    assert!(scene.repo.is_verified("fix"));
    assert_eq!(scene.repo.bytes("fix", "bin/\"run\"").unwrap(), [0, 1]);
    assert_eq!(
        column(&scene.get("~/git/trees/fix?recursive=1")["tree"], "mode"),
        json!(["040000", "100755", "040000", "100644"])
    );
    scene
        .send("PATCH ~/git/refs/heads/fix", json!({"sha": main}))
        .refused(422, "not a fast forward");
    scene.ask("DELETE ~/git/refs/heads/fix").expect(204);
}

#[test]
fn files_are_written_against_their_current_blob() {
    let scene = Scene::as_maintainer();
    let file = scene.get("~/contents/README.md");
    assert_eq!(file["content"], "IyBXaWRnZXRzCg==\n");
    assert_eq!(column(&scene.get("~/contents/"), "type"), json!(["file", "dir"]));
    assert_eq!(column(&scene.get("~/contents/src"), "path"), json!(["src/lines.txt"]));

    let put = |sha| {
        scene.send(
            "PUT ~/contents/README.md",
            json!({"message": "Shorten", "content": "SGkK", "sha": sha}),
        )
    };
    put(&file["sha"]).expect(200);
    put(&file["sha"]).refused(409, "does not match");
    assert_eq!(scene.repo.file("main", "README.md").unwrap(), "Hi\n");
    assert_eq!(
        scene.get("~/commits?path=README.md&author=maintainer").as_array().unwrap().len(),
        2
    );
    assert_eq!(
        scene.get("~/commits/main")["stats"],
        json!({"additions": 1, "deletions": 1, "total": 2})
    );
}

#[test]
fn comparing_counts_both_sides() {
    let scene = Scene::new();
    scene.repo.commit_removal("fix", "maintainer", &["README.md"]);
    scene.repo.commit("fix", "maintainer", "Move the title", &[("TITLE.md", "# Widgets\n")]);
    scene.repo.commit("main", "maintainer", "Move on", &[("new.txt", "new\n")]);
    let comparison = scene.get("~/compare/main...fix");
    assert_eq!(
        json!([comparison["status"], comparison["ahead_by"], comparison["behind_by"]]),
        json!(["diverged", 2, 1])
    );
    assert_eq!(column(&comparison["files"], "previous_filename"), json!(["README.md"]));
}
