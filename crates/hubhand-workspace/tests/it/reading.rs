use hubhand_workspace::Entry;
use serde_json::json;

use crate::Checkout;

#[tokio::test]
async fn a_file_is_shown_as_plain_lines() {
    let checkout =
        Checkout::with(&[("src/main.rs", "\u{FEFF}a\r\nb"), ("empty", ""), ("image", "a\0b")]);
    assert_eq!(checkout.read("src/main.rs").await, "a\nb");
    assert_eq!(checkout.read("empty").await, "[empty file]");
    assert_eq!(
        checkout.read("image").await,
        "feedback: `image` is binary or UTF-16, not plain text."
    );
    assert_eq!(
        checkout.read("src/mian.rs").await,
        "feedback: `src/mian.rs` does not exist. Did you mean `src/main.rs`?"
    );
}

#[tokio::test]
async fn a_long_file_is_paged() {
    let text: String = (1..=30_000).map(|number| format!("line {number:05}\n")).collect();
    let checkout = Checkout::with(&[("f", &text)]);
    let page = async |offset: usize| {
        checkout.call("read_file", json!({"path": "f", "offset": offset, "limit": 2})).await
    };

    assert_eq!(
        page(20_000).await,
        "line 20001\nline 20002\n[lines 20001-20002 of 30000; continue with offset=20002]"
    );
    assert_eq!(page(29_999).await, "line 30000\n[lines 30000-30000 of 30000]");
    assert_eq!(
        page(usize::MAX).await,
        "feedback: `f` has only 30000 lines. Give a smaller offset."
    );
    assert!(
        checkout
            .read("f")
            .await
            .ends_with("line 02910\n[lines 1-2910 of 30000; continue with offset=2910]")
    );
    let first = Entry::Read { path: "f".into(), lines: 20_001..=20_002, total_lines: 30_000 };
    assert_eq!(checkout.workspace.journal()[0], first);
}

#[tokio::test]
async fn a_long_line_is_clipped_unless_asked_for_alone() {
    let line = "é".repeat(1500);
    let checkout = Checkout::with(&[("f", &format!("{line}\nnext"))]);
    assert!(
        checkout.read("f").await.ends_with("é[1001 more bytes; read this line with limit=1]\nnext")
    );
    assert!(
        checkout
            .call("read_file", json!({"path": "f", "limit": 1}))
            .await
            .starts_with(&format!("{line}\n"))
    );
}

#[test]
fn the_overview_maps_the_top_and_names_toolchains() {
    let files = [
        "Cargo.toml",
        "src/a.rs",
        "src/b/c.rs",
        "target/x",
        "web/package.json",
        "web/pnpm-lock.yaml",
        ".git/x",
    ];
    let checkout = Checkout::with(&files.map(|path| (path, "")));
    checkout.put(".gitignore", "target/\n");
    let overview = checkout.workspace.overview();
    assert_eq!(overview.map, "src/ (2 files), web/ (2 files), Cargo.toml, .gitignore");
    let named: Vec<String> = overview.toolchains.iter().map(ToString::to_string).collect();
    assert_eq!(named, ["Rust (cargo)", "Node (pnpm) in web/"]);
}

#[test]
fn the_overview_of_a_large_tree_is_bounded() {
    let checkout = Checkout::with(&[]);
    (0..100).for_each(|number| checkout.put(&format!("a/{number}"), ""));
    (0..100).for_each(|number| checkout.put(&format!("folder-{number}/f"), ""));
    let map = checkout.workspace.overview().map;
    assert!(
        map.starts_with("a/ (62+ files), ") && map.ends_with(" more") && map.len() <= 600,
        "{map}"
    );
}
