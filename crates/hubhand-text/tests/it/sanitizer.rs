use hubhand_text::{Mentions, References, Sanitizer, Urls};

use crate::{HONEST, check, check_unchanged, render};

fn clean(text: &str) -> String {
    Sanitizer::default().clean(text)
}

#[test]
fn honest_text_and_all_code_pass_unchanged() {
    check_unchanged(clean, HONEST);
    check_unchanged(
        clean,
        &["fixes #1, https://github.com/a/b/pull/2 and ![plot](https://a.githubusercontent.com/p)"],
    );
}

#[test]
fn angle_brackets_in_prose_are_still_shown() {
    for (text, shown) in [
        ("a Vec<String>", "a Vec&lt;String&gt;"),
        ("Box<Option<S>> and List<table>", "Box&lt;Option&lt;S&gt;&gt; and List&lt;table&gt;"),
        ("<div>\nVec<u8>\n</div>", "Vec&lt;u8>"),
        ("https://github.com/<owner>", "</a><span>&lt;</span>owner&gt;"),
    ] {
        assert!(render(&clean(text)).contains(shown), "{}", render(&clean(text)));
    }
}

#[test]
fn mentions_notify_nobody_by_default() {
    check(
        clean,
        &[
            ("hi @someone, a@b.com", "hi `@someone`, a@b.com"),
            ("@org/team: _@one_", "`@org/team`: _`@one`_"),
            ("&#64;one &commat;two \\@three @&#x66;our", "`@one` `@two` `@three` `@four`"),
            ("@\u{200B}one @<!-- -->two", "`@one` `@two`"),
            ("a ` b @one", "a ` b <code>@one</code>"),
            ("`code`@one", "`code`<code>@one</code>"),
            ("<div>\n@one &#64two\n</div>", "<div>\n<code>@one</code> <code>@two</code>\n</div>"),
            ("я@one", "я`@one`"),
            ("| a |\n|---|\n| \\| @one |", "| a |\n|---|\n| \\| `@one` |"),
            ("-\tone\n\t@two\r\n> é\t@three", "-\tone\n\t`@two`\r\n> é\t`@three`"),
        ],
    );
}

#[test]
fn the_mention_policy_lists_and_counts_names() {
    let names = vec!["Maintainer".into(), "@org/team".into(), "third".into()];
    let some = Sanitizer { mentions: Mentions::Only { names, max: 2 }, ..Sanitizer::default() };
    assert_eq!(
        some.clean("@maintainer @maintainer-x @org/team @third @MAINTAINER"),
        "@maintainer `@maintainer-x` @org/team `@third` @MAINTAINER"
    );
    let all = Sanitizer {
        mentions: Mentions::All,
        triggers: vec!["@agent".into(), "/fix".into()],
        ..some
    };
    assert_eq!(
        all.clean("/fix src/fix, @anyone: ask @Agent"),
        "`/fix` src/fix, @anyone: ask `@Agent`"
    );
}

#[test]
fn links_and_images_to_unlisted_hosts_are_disabled() {
    check(
        clean,
        &[
            ("see https://example.com/x.", "see (example.com/redacted)."),
            (
                "www.example.com/x <ftp://github.com>",
                "(example.com/redacted) (github.com/redacted)",
            ),
            ("[a *b*](//example.com)", "a *b* (example.com/redacted)"),
            ("![](https://example.com/?d=data)", "(example.com/redacted)"),
            (
                "[![a](https://example.com/i)](https://github.com)",
                "[a (example.com/redacted)](https://github.com)",
            ),
            ("![a][r]\n\n[r]: https://example.com/?d=data", "a (example.com/redacted)"),
            ("[a](javascript:alert(1)) <mailto:a@example.com>", "a (redacted) (redacted)"),
            ("[a](https://github.com.example.com)", "a (github.com.example.com/redacted)"),
            ("[a](https://github.com@example.com)", "a (example.com/redacted)"),
            ("[a](https://github.com\\\\@example.com)", "a (github.com/redacted)"),
            ("[a](https://notgithub.com)", "a (notgithub.com/redacted)"),
            ("[a](h&#116;tps://example.com)", "a (example.com/redacted)"),
            ("a <img src=\"https://example.com/d\">", "a (example.com/redacted)"),
            ("a <img src='&#104ttps&#58//example.com'>", "a (redacted)"),
            ("a <img src=a.png srcset=//example.com>", "a <img src=\"a.png\">"),
            ("<a href=\"//example.com\">a</a>", "<a>a</a>"),
            ("[t](https://github.com \"tip\")", "[t (tip)](https://github.com)"),
        ],
    );
}

#[test]
fn listed_domains_and_the_urls_mode_decide_what_stays() {
    let mut rules = Sanitizer::default();
    rules.allowed_domains.extend(["*.Example.org".into(), "http://127.0.0.1:8080/api".into()]);
    check_unchanged(
        |text| rules.clean(text),
        &["https://a.example.org/x http://127.0.0.1:8080/a `https://example.com`"],
    );
    rules.urls = Urls::AllowedOnly;
    assert_eq!(
        rules.clean("`get(\"https://example.com/x\")`"),
        "`get(\"(example.com/redacted)\")`"
    );
}

#[test]
fn html_is_reduced_to_harmless_tags() {
    check(
        clean,
        &[
            ("a <!-- hubhand-state: v1 e30= --> b", "a  b"),
            ("<!-- open\n\nrest", "\\<!-- open\n\nrest"),
            ("<details onclick=\"x\" open>a</details>", "<details open>a</details>"),
            ("<script>a</script>", "\\<script>a\\</script>"),
            ("<details>\n\nnever closed", "\\<details>\n\nnever closed"),
            ("<answer>\n```\n@x <y>\n```", "\\<answer>\n```\n@x <y>\n```"),
            ("`a`<!-- -->`b`", "`a` `b`"),
        ],
    );
}

#[test]
fn an_open_fence_is_closed() {
    check(clean, &[("````rust\n@x\n```", "````rust\n@x\n```\n````"), ("~~~\nx\n", "~~~\nx\n~~~")]);
}

#[test]
fn references_outside_the_list_leave_no_trace() {
    let rules = |allowed: &[&str]| Sanitizer {
        references: Some(References {
            current: "own/repo".into(),
            allowed: allowed.iter().map(|&a| a.into()).collect(),
        }),
        ..Sanitizer::default()
    };
    let text = "#1 Own/Repo#2 org/a#3 other/b#4 GH-5 https://github.com/other/b/issues/6 #aw_id";
    assert_eq!(
        rules(&["repo", "org/*"]).clean(text),
        "#1 Own/Repo#2 org/a#3 `other/b#4` GH-5 `other/b#6` #aw_id"
    );
    assert_eq!(
        rules(&[]).clean(text),
        "`#1` `Own/Repo#2` `org/a#3` `other/b#4` `GH-5` `other/b#6` #aw_id"
    );
    assert_eq!(rules(&[]).clean("[a](https://github.com/o/r/pull/1)"), "a (github.com/redacted)");
}

#[test]
fn closing_keywords_are_counted_and_can_be_freed() {
    let one = Sanitizer { max_closing_keywords: 1, ..Sanitizer::default() };
    assert_eq!(
        one.clean("Fixes #1, see #2, closes: a/b#3, **Resolved** #4, fix https://github.com/a/b/issues/5, prefix #6"),
        "Fixes #1, see #2, `closes: a/b#3`, **Resolved** `#4`, fix `a/b#5`, prefix #6"
    );
    let text = "`Fixes #1`, `closes` #2, resolves `a/b#3`, `git commit -m \"fixes #4\"`";
    assert_eq!(clean(text), text);
    assert_eq!(
        Sanitizer { normalize_closing_keywords: true, ..Sanitizer::default() }.clean(text),
        "Fixes #1, closes #2, resolves a/b#3, `git commit -m \"fixes #4\"`"
    );
}

#[test]
fn secrets_go_even_from_code_and_when_split_by_hidden_text() {
    let rules = Sanitizer::default();
    rules.secrets.add("dummy-secret-value");
    assert_eq!(
        rules.clean("`dummy-secret-value` dummy-sec<!-- -->ret-value"),
        "`[REDACTED]` [REDACTED]"
    );
    assert_eq!(rules.title("a dummy-secret\u{200B}-value"), "a [REDACTED]");
}

#[test]
fn text_that_keeps_regrowing_is_shown_as_code() {
    let text = format!("{}@one", "<script>\n".repeat(100));
    assert_eq!(clean(&text), format!("```text\n{text}\n```"));
}

#[test]
fn titles_and_labels_are_single_plain_lines() {
    let rules = Sanitizer::default();
    check(
        |title| rules.title(title),
        &[
            (" Fix Vec<String> &\r\n `@Override`\u{200B} ", "Fix Vec<String> & `@Override`"),
            ("Ask @one at https://example.com/x", "Ask `@one` at (example.com/redacted)"),
            ("` @one", "' `@one`"),
        ],
    );
    assert_eq!(rules.label(" won't\tfix: Q&A\u{202E}\n"), "won't fix: Q&A");
}
