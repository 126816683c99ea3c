//! Reading and writing files through the API.

use hubhand_github::{Attribution, Error};
use serde_json::{Value, json};

use crate::harness::{CODE, Site, assert_fits, assert_says};

fn edit(edits: Value) -> Value {
    json!({"branch": "work", "message": "Edit", "edits": edits})
}

#[test]
fn a_stale_or_missing_sha_never_overwrites_a_newer_file() {
    let site = Site::new();
    let sha = site.view("getFileContent", json!({"path": "README.md"}))["sha"].clone();
    site.repo.commit("main", "maintainer", "Newer", &[("README.md", "newer\n")]);
    for sha in [sha, Value::Null] {
        let input = json!({"path": "README.md", "message": "m", "content": "mine\n", "sha": sha});
        assert!(matches!(site.run("createOrUpdateFile", input), Err(Error::Conflict { .. })));
    }
    let same = json!({"path": "README.md", "message": "m", "content": "newer\n"});
    assert_eq!(site.view("createOrUpdateFile", same)["skipped"], true);
    assert!(site.github.writes().is_empty());
}

#[test]
fn a_branch_that_moves_before_the_commit_is_a_conflict() {
    let site = Site::new();
    let repo = site.repo.clone();
    site.github
        .on_write()
        .before(move || drop(repo.commit("main", "maintainer", "Race", &[("new", "theirs")])));
    let input = json!({"path": "new", "message": "m", "content": "mine"});
    assert!(matches!(site.run("createOrUpdateFile", input), Err(Error::Conflict { .. })));
    assert_eq!(site.repo.file("main", "new").unwrap(), "theirs");
}

#[test]
fn the_first_file_of_an_empty_repository_can_be_written() {
    let mut site = Site::new();
    let empty = site.github.repo("acme/empty", &[]);
    site.use_token(hubhand_github::Token::fixed(empty.actions_token()));
    site.view(
        "createOrUpdateFile",
        json!({"repo": "empty", "path": "a", "message": "m", "content": "A"}),
    );
    assert_eq!(empty.file("main", "a").unwrap(), "A");
}

#[test]
fn a_file_over_a_megabyte_is_read_and_can_be_paged() {
    let site = Site::new();
    let big: String = (1..=120_000).map(|line| format!("line {line}\n")).collect();
    site.repo.commit("main", "maintainer", "Big", &[("big.txt", &big)]);
    assert!(site.run("getFileContent", json!({"path": "big.txt"})).unwrap()["content"] == big);
    let first = site.view("getFileContent", json!({"path": "big.txt"}));
    let (last, content) = (first["endLine"].as_u64().unwrap(), first["content"].as_str().unwrap());
    assert_says(content, &format!("line {last}\n\n["));
    assert_says(content, &format!("go on with startLine={}]", last + 1));
    let range = json!({"path": "/big.txt", "startLine": 119_999, "maxLines": 9});
    let end =
        json!({"content": "line 119999\nline 120000\n", "endLine": 120_000, "truncated": true});
    assert_fits(&site.view("getFileContent", range), end);
}

#[test]
fn folders_and_binary_files_are_told_from_text() {
    let site = Site::new();
    site.repo.commit_entry("main", "maintainer", "src/deep/logo", "100644", &[0, 1, 2]);
    assert_fits(
        &site.view("getFileContent", json!({"path": "src/deep/logo"})),
        json!({"type": "binary", "size": 3}),
    );
    let root = json!({"type": "directory", "entries": [{"name": "README.md"}, {"type": "dir"}]});
    assert_fits(&site.view("getFileContent", json!({"path": "."})), root);
    let children = json!({"entries": [{"path": "src/deep"}, {"path": "src/lib.rs"}]});
    assert_fits(&site.view("getRepositoryTree", json!({"path": "src/"})), children);
    let below = json!({"entries": [{"path": "src/deep/logo"}]});
    assert_fits(
        &site.view("getRepositoryTree", json!({"path": "src/deep", "recursive": true})),
        below,
    );
}

#[test]
fn edits_land_as_one_signed_commit_and_keep_other_bytes() {
    let site = Site::new();
    site.repo.commit_entry(
        "main",
        "maintainer",
        "dos.txt",
        "100644",
        b"\xef\xbb\xbfa\r\nb\r\n\xff\r\n",
    );
    let edits = json!([
        {"path": "dos.txt", "find": "a\nb", "replace": "x\ny\nz"},
        {"path": "src/lib.rs", "renameTo": "src/main.rs"},
        {"path": "src/main.rs", "find": "two", "replace": "$1"},
        {"path": "README.md", "delete": true},
    ]);
    site.view("editFiles", edit(edits));
    assert_eq!(site.repo.bytes("work", "dos.txt").unwrap(), b"\xef\xbb\xbfx\r\ny\r\nz\r\n\xff\r\n");
    assert_eq!(site.repo.file("work", "src/main.rs").unwrap(), CODE.replace("two", "$1"));
    assert_eq!(
        (site.repo.file("work", "src/lib.rs"), site.repo.file("work", "README.md")),
        (None, None)
    );
    assert!(site.repo.log("main..work").len() == 1 && site.repo.is_verified("work"));
}

#[test]
fn one_bad_edit_writes_nothing() {
    let site = Site::new();
    site.repo.commit_entry("main", "maintainer", "link", "120000", b"src");
    site.repo.commit_entry("main", "maintainer", "run.sh", "100755", b"exit\n");
    for (bad, message) in [
        (
            json!({"path": "src/lib.rs", "find": "fn", "replace": ""}),
            "Edit 2: `find` is in \"src/lib.rs\" 2 times",
        ),
        (json!({"path": "src/lib.rs", "find": "three", "replace": ""}), "is not in"),
        (json!({"path": "src/lib.rs", "find": "one"}), "just one of"),
        (json!({"path": "gone", "delete": true}), "no file"),
        (json!({"path": "src/lib.rs", "renameTo": "README.md"}), "exists"),
        (json!({"path": "run.sh", "renameTo": "go.sh"}), "executable bit"),
        (json!({"path": "link", "content": ""}), "link or submodule"),
        (json!({"path": "link/lib.rs", "content": ""}), "not a folder"),
        (json!({"path": "src/../.github/x", "content": ""}), "not a file's path"),
    ] {
        assert_says(
            &site.error("editFiles", edit(json!([{"path": "new", "content": "x"}, bad]))),
            message,
        );
    }
    assert!(site.github.writes().is_empty());
}

#[test]
fn an_executable_stays_executable_and_an_open_pull_request_is_left_alone() {
    let site = Site::new();
    site.repo.commit_entry("work", "maintainer", "run.sh", "100755", b"exit\n");
    let number = site.repo.open_pull("maintainer", "work", "Theirs", "Why");
    let mut input = edit(json!([{"path": "run.sh", "content": "exit 1\n"}]));
    input["pullRequest"] = json!({"title": "Mine"});
    let pull = json!({"createdBranch": false, "pullRequest": {"number": number, "title": "Theirs", "existing": true}});
    assert_fits(&site.view("editFiles", input), pull);
    assert_says(&site.repo.git(&["ls-tree", "work", "run.sh"]), "100755");
}

#[test]
fn a_failed_pull_request_says_that_the_edits_landed() {
    let site = Site::new();
    site.repo.configure(|settings| settings.actions_may_open_pulls = false);
    let mut input = edit(json!([{"path": "new", "content": "x"}]));
    input["pullRequest"] = json!({"title": "Mine"});
    let error = site.error("editFiles", input);
    assert_says(&error, "after the edits reached work");
    assert_says(&error, "Settings > Actions > General");
}

#[test]
fn commits_are_credited_as_configured() {
    let mut site = Site::new();
    let co_authors = vec!["Pair <pair@example.test>".parse().unwrap()];
    let author = "Release Bot <bot@example.test>".parse().ok();
    site.client = site.client.with_attribution(Attribution { author, committer: None, co_authors });
    site.view("editFiles", edit(json!([{"path": "README.md", "renameTo": "README"}])));
    let log = site.repo.log("main..work");
    assert_eq!((log.len(), log[0].author.email.as_str()), (2, "bot@example.test"));
    assert_eq!(log[0].message.trim(), "Edit\n\nCo-authored-by: Pair <pair@example.test>");
    let number = site.repo.open_pull("maintainer", "work", "Rename", "Why");
    site.view("mergePullRequest", json!({"pullNumber": number, "mergeMethod": "squash"}));
    assert_says(&site.repo.log("main")[0].message, "Co-authored-by: Pair");
    assert!("A\nB <a@example.test>".parse::<hubhand_github::Person>().is_err());
}

#[test]
fn a_server_without_signed_commits_falls_back_with_a_note() {
    let site = Site::new();
    site.github.remove_graphql_field("Mutation", "createCommitOnBranch");
    let written =
        site.view("createOrUpdateFile", json!({"path": "a", "message": "m", "content": "A"}));
    assert_says(&written["notes"].to_string(), "createCommitOnBranch");
    assert_eq!(written["commitSha"], site.repo.tip("main").unwrap());
}
