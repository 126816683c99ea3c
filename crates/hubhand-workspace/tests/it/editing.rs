use std::fs;
use std::os::unix::fs::PermissionsExt;

use hubhand_workspace::Entry;
use serde_json::json;

use crate::Checkout;

#[tokio::test]
async fn bytes_outside_an_edit_are_unchanged() {
    let cases: [(&[u8], &str, &str, &[u8]); 8] = [
        (b"a\r\nb\r\nc\r\n", "a\nb\n", "a\nx\ny\n", b"a\r\nx\r\ny\r\nc\r\n"),
        (b"a\r\nb\nc\r\nd", "a\nb\nc\nd", "a\nB\nc\nd", b"a\r\nB\nc\r\nd"),
        (b"a\r\nb", "b", "b\nc", b"a\r\nb\r\nc"),
        (b"a\r\nb\r\n", "a\r\nb", "ab", b"ab\r\n"),
        (b"\xEF\xBB\xBFa\n", "a", "b", b"\xEF\xBB\xBFb\n"),
        (b"caf\xE9 = 1\n\xFF", "caf\u{FFFD} = 1", "caf\u{FFFD} = 2", b"caf\xE9 = 2\n\xFF"),
        ("é è".as_bytes(), "è", "ê", "é ê".as_bytes()),
        (b"ab", "ab", "abab", b"abab"),
    ];
    let checkout = Checkout::with(&[]);
    for (before, old, new, after) in cases {
        checkout.put("f", before);
        let result = checkout.edit("f", old, new).await;
        assert_eq!(checkout.bytes("f"), after, "{old:?}: {result}");
    }
}

#[tokio::test]
async fn an_edit_that_is_not_certain_writes_nothing_and_shows_the_candidates() {
    let source = b"fn one() {\n\tcall(1);\n}\nfn two() {\n\tcall(2); // aaa \xE9\n}\n";
    let checkout = Checkout::with(&[]);
    checkout.put("f", source);
    for (old, new, expected) in [
        (
            "call",
            "x",
            "occurs 2 times, so nothing changed. Add context or set replace_all. At lines:\n2: \tcall(1);\n5: ",
        ),
        ("aa", "x", "occurs 2 times"),
        ("fn one() {\n    call(1);", "x", "The closest text, from line 1:\nfn one() {\n\tcall(1);"),
        ("fn twos() {", "x", "from line 4:\nfn two() {"),
        ("something else", "x", "Read the file again."),
        ("", "x", "old_string is empty"),
        ("one", "one", "are the same"),
        ("a \u{FFFD}\n}", "b \u{FFFD}\n]", "not UTF-8"),
    ] {
        let result = checkout.edit("f", old, new).await;
        assert!(result.starts_with("feedback: ") && result.contains(expected), "{result}");
    }
    assert_eq!(checkout.bytes("f"), source);
    assert_eq!(checkout.workspace.journal(), []);
}

#[tokio::test]
async fn replace_all_follows_each_lines_own_ending() {
    let checkout = Checkout::with(&[("f", "a\r\na\n")]);
    let input = json!({"path": "f", "old_string": "a", "new_string": "b\nc", "replace_all": true});
    assert_eq!(checkout.call("edit_file", input).await, "Edited f in 2 places.");
    assert_eq!(checkout.bytes("f"), b"b\r\nc\r\nb\nc\n");
}

#[tokio::test]
async fn a_rewritten_file_keeps_its_mode_endings_and_links() {
    let checkout = Checkout::with(&[("run.cmd", "\u{FEFF}a\r\n")]);
    fs::set_permissions(checkout.path("run.cmd"), fs::Permissions::from_mode(0o750)).unwrap();
    checkout.link("link", "run.cmd");
    assert_eq!(checkout.write("link", "b\nc\n").await, "Replaced run.cmd.");
    assert_eq!(checkout.edit("link", "c", "d").await, "Edited run.cmd at line 2.");
    assert_eq!(checkout.bytes("run.cmd"), "\u{FEFF}b\r\nd\r\n".as_bytes());
    assert_eq!(fs::metadata(checkout.path("run.cmd")).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(checkout.path("link").is_symlink());
    assert_eq!(checkout.call("ls", json!({})).await, "link\nrun.cmd");
}

#[tokio::test]
async fn files_and_folders_are_made_and_deleted() {
    let checkout = Checkout::with(&[]);
    assert_eq!(checkout.write("a/b/c.txt", "c").await, "Created a/b/c.txt.");
    assert_eq!(checkout.write("a", "x").await, "feedback: `a`: this is a folder; list it with ls");
    assert!(checkout.write("a/b/c.txt/d", "x").await.contains("Not a directory"));
    assert!(checkout.write("a\0b", "x").await.starts_with("feedback: "));
    assert_eq!(checkout.delete("a/").await, "Deleted a.");
    assert_eq!(checkout.delete("a").await, "feedback: `a` does not exist. Find it with glob.");
    assert_eq!(
        checkout.workspace.journal(),
        [Entry::Wrote { path: "a/b/c.txt".into() }, Entry::Deleted { path: "a".into() }]
    );
}
