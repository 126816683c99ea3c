use std::process::Command;
use std::sync::Arc;

use hubhand_workspace::{Entry, Operation, Options, Permissions};
use serde_json::{Value, json};

use crate::{Checkout, assert_denied};

fn rules(rules: Value) -> Permissions {
    rules.to_string().parse().unwrap()
}

#[tokio::test]
async fn a_path_may_be_relative_virtual_or_real_and_may_pass_through_links_inside() {
    let checkout = Checkout::with(&[("src/a.txt", "a"), ("etc/hosts", "ours")]);
    checkout.link("relative", "src");
    checkout.link("src/absolute", checkout.path("src/a.txt"));
    let real = checkout.path("src/a.txt");
    for path in [
        "src/a.txt",
        "/src/a.txt",
        "./src/../src//a.txt",
        "relative/absolute",
        real.to_str().unwrap(),
    ] {
        assert_eq!(checkout.read(path).await, "a", "{path}");
    }
    assert_eq!(checkout.call("read_file", json!({"path": "/etc/hosts"})).await, "ours");
    assert_eq!(checkout.write("/brand-new/b.txt", "b").await, "Created brand-new/b.txt.");
}

#[tokio::test]
async fn no_tool_leaves_the_checkout() {
    let checkout = Checkout::with(&[]);
    checkout.link("up", "../outside");
    checkout.link("absolute", checkout.path("../outside"));
    let real = checkout.path("../outside");
    for folder in [
        "../outside",
        "/../outside",
        "up",
        "absolute",
        "up/../outside",
        "~",
        real.to_str().unwrap(),
    ] {
        let file = format!("{folder}/secret.txt");
        for result in [
            checkout.read(&file).await,
            checkout.write(&file, "changed").await,
            checkout.edit(&file, "secret", "changed").await,
            checkout.delete(&file).await,
            checkout.call("ls", json!({"path": folder})).await,
            checkout.call("glob", json!({"pattern": "*", "path": folder})).await,
            checkout.call("grep", json!({"pattern": "secret", "path": folder})).await,
        ] {
            assert_denied(&result, "is outside the checkout");
        }
    }
    checkout.link("file", "../outside/secret.txt");
    assert_eq!(checkout.call("grep", json!({"pattern": "secret"})).await, "No matches.");
    assert_eq!(checkout.call("glob", json!({"pattern": "*.txt"})).await, "No files match.");
    assert_eq!(checkout.delete("up").await, "Deleted up.");
    assert_eq!(checkout.bytes("../outside/secret.txt"), b"secret\n");
}

#[tokio::test]
async fn pipes_and_link_loops_do_not_hang() {
    let checkout = Checkout::with(&[("a.txt", "a")]);
    assert!(
        Command::new("mkfifo")
            .args(["pipe", ".gitignore"])
            .current_dir(checkout.path(""))
            .status()
            .unwrap()
            .success()
    );
    checkout.link("loop", "loop");
    assert_eq!(checkout.read("pipe").await, "feedback: `pipe`: this is not a regular file");
    assert_eq!(checkout.write("pipe", "a").await, "feedback: `pipe`: this is not a regular file");
    assert!(checkout.read("loop").await.contains("symbolic links"));
    assert_eq!(checkout.call("grep", json!({"pattern": "a"})).await, "a.txt\n1:a");
}

#[tokio::test]
async fn git_folders_and_hidden_files_are_out_of_reach_by_any_name() {
    let mut checkout = Checkout::with(&[
        (".git/config", "key"),
        ("sub/.git/config", "key"),
        ("creds.json", "key"),
    ]);
    checkout.reopen(Options { hidden: vec![checkout.path("creds.json")], ..Options::default() });
    checkout.link("sub/git", "../.git");
    checkout.link("sub/creds", "../creds.json");
    for path in [
        ".git/config",
        ".GIT/hooks/x",
        "sub/.git/config",
        "sub/git/config",
        "creds.json",
        "sub/creds",
    ] {
        assert_denied(&checkout.read(path).await, path);
        assert_denied(&checkout.write(path, "x").await, path);
    }
    assert_denied(&checkout.delete("sub").await, "`sub/.git`");
    assert_denied(&checkout.delete(".").await, "top folder");
    assert_eq!(checkout.call("ls", json!({})).await, "sub/");
    assert_eq!(checkout.call("grep", json!({"pattern": "key"})).await, "No matches.");
    assert_eq!(
        checkout.read("creds.jso").await,
        "feedback: `creds.jso` does not exist. Find it with glob."
    );
}

#[tokio::test]
async fn a_protected_path_can_be_read_but_not_changed() {
    let path = "ci/é\t\"x\".yml";
    let mut checkout = Checkout::with(&[(path, "a"), (".gitignore", "ci")]);
    checkout.reopen(Options {
        protected: Some(Arc::new(|path| path.starts_with("ci/"))),
        ..Options::default()
    });
    checkout.link("alias", "ci");
    assert_eq!(checkout.read(path).await, "a");
    assert_denied(&checkout.edit(path, "a", "b").await, "protected path");
    assert_denied(
        &checkout.write("alias/new.yml", "b").await,
        "leads to `ci/new.yml`, which is a protected path",
    );
    assert_denied(&checkout.delete("ci").await, "Nothing was deleted");
    assert_eq!(checkout.bytes(path), b"a");
    assert_eq!(
        checkout
            .workspace
            .journal()
            .iter()
            .filter(|entry| matches!(entry, Entry::Denied { .. }))
            .count(),
        3
    );
}

#[tokio::test]
async fn the_first_matching_rule_decides() {
    let files = ["README.md", "private/key", "private/open/a.txt", "src/.env", "src/a.txt"]
        .map(|path| (path, "text"));
    let mut checkout = Checkout::with(&files);
    let permissions = rules(json!([
        {"operations": ["read"], "paths": ["/private/open/*.txt"]},
        {"operations": ["Read"], "paths": ["/private", "/**/*.env"], "mode": "DENY"},
        {"operations": ["write"], "paths": ["/**/*.md"], "mode": "deny"},
    ]));
    assert!(!permissions.only_denies());
    assert_eq!(permissions.denied(Operation::Read).collect::<Vec<_>>(), ["private", "**/*.env"]);
    checkout.reopen(Options { permissions, ..Options::default() });
    checkout.link("src/link", "../private/key");

    assert_denied(&checkout.read("private/key").await, "filesystem_permissions denies `/private`");
    assert_denied(&checkout.read("src/link").await, "leads to `private/key`");
    assert_denied(&checkout.edit("src/.env", "near text", "b").await, "may not be read");
    assert_denied(&checkout.write("README.md", "b").await, "may not be changed");
    assert_eq!(checkout.call("ls", json!({"path": "private"})).await, "open/");
    assert_eq!(
        checkout
            .call("grep", json!({"pattern": "text", "output_mode": "files_with_matches"}))
            .await,
        "README.md\nprivate/open/a.txt\nsrc/a.txt"
    );
}

#[test]
fn a_bad_rule_list_is_refused_with_its_cause() {
    for (json, cause) in [
        ("[", "EOF"),
        (r#"{"operations": []}"#, "expected a sequence"),
        (r#"[{"operations": ["read"], "path": ["/a"]}]"#, "unknown field `path`"),
        (r#"[{"operations": [], "paths": ["/a"]}]"#, "at least one operation"),
        (r#"[{"operations": ["run"], "paths": ["/a"]}]"#, "`run` is neither"),
        (r#"[{"operations": ["read"], "paths": ["a"]}]"#, "must start with `/`"),
        (r#"[{"operations": ["read"], "paths": ["/../a"]}]"#, "no `..`"),
        (r#"[{"operations": ["read"], "paths": ["/[a"]}]"#, "unclosed"),
        (r#"[{"operations": ["read"], "paths": ["/a"], "mode": "block"}]"#, "`block` is neither"),
    ] {
        let error = json.parse::<Permissions>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!("\u{FEFF}\r\n[]\r\n".parse::<Permissions>().is_ok());
}

#[tokio::test]
async fn a_narrower_view_adds_limits_and_shares_the_journal() {
    let mut checkout = Checkout::with(&[("a", "one\ntwo\n"), ("b", "b")]);
    let whole = checkout.workspace.clone();
    let denied = rules(json!([{"operations": ["read"], "paths": ["/b"], "mode": "deny"}]));
    let allowed = rules(json!([{"operations": ["read"], "paths": ["/**"]}]));
    checkout.workspace = whole.restricted(denied).restricted(allowed).read_only();

    let tools = checkout.workspace.tools();
    assert_eq!(
        tools.iter().map(|tool| &tool.spec().name).collect::<Vec<_>>(),
        ["read_file", "ls", "glob", "grep"]
    );
    assert!(tools.iter().all(|tool| tool.reads_only(&json!({}))));
    assert_eq!(checkout.read("a").await, "1\tone\n2\ttwo\n");
    assert_denied(&checkout.read("b").await, "denies `/b`");
    assert_eq!(whole.journal()[0], Entry::Read { path: "a".into(), lines: 1..=2, total_lines: 2 });
}

#[tokio::test]
async fn named_folders_and_virtual_files_are_reachable() {
    let mut checkout =
        Checkout::with(&[("skills/a/SKILL.md", "untrusted"), ("../memory/notes.md", "note")]);
    let memory = checkout.path("../memory").canonicalize().unwrap();
    let virtual_files = ["/skills/a/SKILL.md", "skills/b/SKILL.md"]
        .map(|path| (path.into(), "trusted".into()))
        .into();
    checkout.reopen(Options { folders: vec![memory.clone()], virtual_files, ..Options::default() });
    let memory = memory.display();

    assert_eq!(
        checkout.write(&format!("{memory}/new.md"), "new").await,
        format!("Created {memory}/new.md.")
    );
    let found = checkout.call("grep", json!({"pattern": "note", "path": memory.to_string()})).await;
    assert_eq!(found, format!("{memory}/notes.md\n1:note"));
    assert_denied(&checkout.read(&format!("{memory}/../outside/secret.txt")).await, "outside");

    assert_eq!(checkout.read("skills/a/SKILL.md").await, "trusted");
    assert_eq!(checkout.read("/skills/b/SKILL.md").await, "trusted");
    assert_eq!(checkout.call("ls", json!({"path": "skills"})).await, "a/\nb/");
    assert_denied(&checkout.write("skills/b/SKILL.md", "x").await, "read-only");
}
