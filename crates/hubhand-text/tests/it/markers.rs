use hubhand_text::{
    BODY_LIMIT, Sanitizer, fit, hidden_comments, marker, read_marker, read_state, state_marker,
};

use crate::render;

#[test]
fn a_marker_counts_only_at_the_end_and_outside_code() {
    let ours = marker("id", "7");
    assert_eq!(ours, "<!-- id: 7 -->");
    for body in [
        ours.clone(),
        format!("a\r\n\r\n{ours}\r\n<!-- other -->\r\n"),
        format!("> footer\n{ours}"),
    ] {
        assert_eq!(read_marker(&body, "id"), Some("7"), "{body:?}");
    }
    for body in [
        "```\nM\n```",
        "```\nM",
        "`M`",
        "    M",
        "> M",
        "a M",
        "M\n\na",
        "<!-- x\nM",
        "<!-- id-2: 7 -->",
    ] {
        assert_eq!(read_marker(&body.replace('M', &ours), "id"), None, "{body:?}");
    }
    assert_eq!(read_marker(&Sanitizer::default().clean(&format!("a\n\n{ours}")), "id"), None);
}

#[test]
fn a_value_cannot_end_its_marker() {
    assert_eq!(marker("id", "a -->\n@b <!-- c"), "<!-- id: a --&gt; @b &lt;!-- c -->");
    assert_eq!(read_marker(&marker("flag", ""), "flag"), Some(""));
}

#[test]
fn comments_inside_a_body_are_listed_with_their_place() {
    let body = "`<!-- due: 0 -->`\n\n> - [x] expires <!-- due:1 --> soon";
    let [comment] = &hidden_comments(body)[..] else { panic!("expected one comment") };
    assert_eq!((&body[comment.span.clone()], comment.value("due")), ("<!-- due:1 -->", Some("1")));
}

#[test]
fn state_of_another_version_or_damaged_state_is_absent() {
    let body = format!("text\n\n{}", state_marker("state", 2, &["-->", "é"]).unwrap());
    assert_eq!(read_state::<Vec<String>>(&body, "state", 2).unwrap(), ["-->", "é"]);
    assert_eq!(read_state::<Vec<String>>(&body, "state", 1), None);
    assert_eq!(read_state::<u8>(&body, "state", 2), None);
    assert_eq!(read_state::<Vec<String>>(&body.replace("v2 ", "v2 !"), "state", 2), None);
}

#[test]
fn a_long_reply_is_cut_with_its_fence_closed_and_its_tail_whole() {
    let body = format!("<details>\n\n````rust\n{}", "🦀".repeat(70_000));
    let tail = format!("> footer\n\n{}", state_marker("state", 1, &5).unwrap());
    let fitted = fit(&body, &tail, BODY_LIMIT, "_Cut._");
    assert!(fitted.cut);
    assert!((BODY_LIMIT - 2..=BODY_LIMIT).contains(&fitted.text.encode_utf16().count()));
    assert!(render(&fitted.text).contains("🦀\n</code></pre>\n</details>\n<p><em>Cut.</em></p>"));
    assert_eq!(read_state(&fitted.text, "state", 1), Some(5));
}

#[test]
fn a_body_that_fits_is_only_joined_and_a_cut_never_splits_a_code_span() {
    let fitted = fit("body\n", "tail", 10, "cut");
    assert_eq!((fitted.text.as_str(), fitted.cut), ("body\n\ntail", false));
    assert_eq!(fit("see `@one and more words` here", "", 22, "cut").text, "see\n\ncut");
}
