use serde_json::json;

use crate::Checkout;

fn project() -> Checkout {
    Checkout::with(&[
        (".gitignore", "\u{FEFF}/build\r\n*.log\r\n"),
        (".git/info/exclude", "local.txt"),
        (".github/ci.yml", "needle"),
        ("build/out.log", "needle"),
        ("image.png", "needle\0"),
        ("local.txt", "needle"),
        ("src/.gitignore", "!kept.log\n/made.rs"),
        ("src/a.rs", "before\r\nneedle(1)\r\nafter\r\n"),
        ("src/deep/made.rs", "Needle\nneedle\nneedle"),
        ("src/kept.log", "needle"),
        ("src/made.rs", "needle"),
        ("src/other.log", "needle"),
    ])
}

#[tokio::test]
async fn grep_covers_hidden_folders_and_skips_what_git_ignores() {
    let checkout = project();
    let grep = async |input| checkout.call("grep", input).await;
    assert_eq!(
        grep(json!({"pattern": "needle", "output_mode": "count"})).await,
        ".github/ci.yml:1\nsrc/a.rs:1\nsrc/deep/made.rs:2\nsrc/kept.log:1"
    );
    assert_eq!(
        grep(json!({"pattern": "needle", "path": "build"})).await,
        "build/out.log\n1:needle"
    );
    assert_eq!(
        grep(json!({"pattern": "needle", "path": "src/made.rs"})).await,
        "src/made.rs\n1:needle"
    );
    assert_eq!(
        grep(json!({"pattern": "needle", "path": "src", "glob": "!*.rs"})).await,
        "src/kept.log\n1:needle"
    );
}

#[tokio::test]
async fn grep_takes_a_regex_context_and_a_count() {
    let checkout = project();
    let grep = async |input| checkout.call("grep", input).await;
    assert_eq!(
        grep(json!({"pattern": r"\d\)$", "context": 1})).await,
        "src/a.rs\n1-before\n2:needle(1)\n3-after"
    );
    assert_eq!(
        grep(json!({"pattern": "(?i)^needle", "glob": "*.rs", "max_count": 2})).await,
        "src/a.rs\n2:needle(1)\nsrc/deep/made.rs\n1:Needle\n[2 of 4 matches in 2 files shown. Narrow the pattern, path or glob.]"
    );
    assert_eq!(
        grep(json!({"pattern": "needle("})).await,
        "[not a valid regex, so searched as plain text]\nsrc/a.rs\n2:needle(1)"
    );
    assert!(grep(json!({"pattern": r"\w("})).await.starts_with("feedback: Invalid pattern"));
}

#[tokio::test]
async fn many_results_are_cut_to_the_first_by_path() {
    let checkout = Checkout::with(&[]);
    let line = format!("{}needle{}", "é".repeat(500), "x".repeat(500));
    (0..300).for_each(|number| checkout.put(&format!("{}/{number:03}", number / 100), &line));
    let result = checkout.call("grep", json!({"pattern": "needle"})).await;
    let paths: Vec<&str> = result.lines().filter(|line| line.starts_with("0/")).collect();
    assert_eq!(paths, (0..paths.len()).map(|number| format!("0/{number:03}")).collect::<Vec<_>>());
    assert!(
        result.contains("1:…éé") && result.contains("éneedlex") && result.len() < 12_200,
        "{result}"
    );
    assert!(
        result
            .ends_with("[38 of 300 matches in 300 files shown. Narrow the pattern, path or glob.]"),
        "{result}"
    );
}

#[tokio::test]
async fn glob_has_gitignores_meaning() {
    let checkout = project();
    let real = checkout.path("src/*.rs");
    for (pattern, path, expected) in [
        ("*.rs", "", "src/a.rs\nsrc/deep/made.rs"),
        ("/src/*.rs", "/", "src/a.rs"),
        (real.to_str().unwrap(), "", "src/a.rs"),
        ("**/*.{png,yml}", ".", ".github/ci.yml\nimage.png"),
        ("deep/*", "src", "src/deep/made.rs"),
        ("deep/", "", "src/deep/made.rs"),
        ("*.go", "", "No files match."),
    ] {
        assert_eq!(
            checkout.call("glob", json!({"pattern": pattern, "path": path})).await,
            expected,
            "{pattern}"
        );
    }
    assert!(checkout.call("glob", json!({"pattern": "[a"})).await.contains("not a valid glob"));
}

#[tokio::test]
async fn ls_shows_one_folder_with_ignored_files() {
    let checkout = project();
    assert_eq!(
        checkout.call("ls", json!({})).await,
        ".github/\n.gitignore\nbuild/\nimage.png\nlocal.txt\nsrc/"
    );
    assert_eq!(checkout.call("ls", json!({"path": "src/a.rs"})).await, "src/a.rs");
    assert!(checkout.call("ls", json!({"path": "scr"})).await.ends_with("Did you mean `src`?"));
}
