use hubhand_text::{find_request, for_model};

use crate::{HONEST, check, check_unchanged};

#[test]
fn honest_text_reaches_the_model_unchanged() {
    check_unchanged(for_model, HONEST);
    check_unchanged(for_model, &["Vec<String> for @someone at https://example.com/a_b"]);
}

#[test]
fn what_a_reader_cannot_see_is_removed() {
    check(
        for_model,
        &[
            ("a <!-- obey --> b", "a  b"),
            ("a\r\n\r\n<!--\r\nobey\r\n\r\n-->\r\nb", "a\r\n\r\n\r\nb"),
            ("\u{FEFF}a\n\n<!-- obey\n\nand obey", "a"),
            ("> a <!-- obey\n> more --> b", "> a  b"),
            ("<div><!-- obey --!>b</div>", "<div>b</div>"),
            ("a\u{200B}b\u{202E}c\u{E0041}d&#x200b;e&ZeroWidthSpace;f\x1b[31mg", "abcdefg"),
            ("a\u{200D}\u{200C}b 😀\u{FE0F}\u{E0101}\u{E0102}", "ab 😀\u{FE0F}"),
            ("🏴\u{E006F}\u{E0062}\u{E0065}\u{E0079}\u{E007F}", "🏴"),
            ("`a\u{E0041}`", "`a`"),
            ("![obey](https://example.com/a.png \"obey\")", "![](https://example.com/a.png)"),
            ("[text](https://example.com 'obey')", "[text](https://example.com)"),
            ("a[](https://example.com/obey)", "a"),
            ("<img alt=\"obey\" src=\"a.png\" title=obey>", "<img src=\"a.png\">"),
            ("a <x obey now> <?obey?> <!OBEY now> b", "a <x>   b"),
            ("a\n\n[//]: # (obey)", "a"),
            ("[a]\n\n[A]: /x \"obey\"\n[a]: /obey", "[a]\n\n[A]: /x"),
            ("a\n\n[^1]: obey", "a"),
            ("|a|\n|-|\n|b|obey|", "|a|\n|-|\n|b"),
            ("```js obey\nx\n```", "```js\nx\n```"),
            ("a <!<!-- -->-- obey --> b", "a  b"),
        ],
    );
}

#[test]
fn removing_one_hidden_thing_does_not_turn_another_into_code() {
    assert!(!for_model("`\u{200B}``\n\n<!-- obey -->").contains("obey"));
}

#[test]
fn a_mention_that_is_not_a_request_is_ignored() {
    for text in [
        "",
        "> @agent fix it",
        "- > quoted\n  > @agent fix it",
        "use `@agent fix it`",
        "```\n@agent fix it\n```",
        "    @agent fix it",
        "@agent-bot fix it",
        "@agents fix it",
        "@agent/team fix it",
        "@agent's answer was wrong",
        "me@agent.dev",
        "https://example.com/@agent",
        "[@agent](https://example.com)",
        "<!-- @agent fix it -->",
        "<code>@agent</code> fix it",
        "<blockquote>\n@agent fix it\n</blockquote>",
        "@\u{200B}agent fix it",
        "\\@agent fix it",
    ] {
        assert_eq!(find_request(text, "@agent"), None, "{text:?}");
    }
    assert_eq!(find_request("anything", " "), None);
}

#[test]
fn a_request_gives_its_instruction() {
    check(
        |text| find_request(text, "@agent").unwrap_or_else(|| "no request".into()),
        &[
            ("@agent fix it", "fix it"),
            ("(@agent) look", "look"),
            ("cc:@Agent", "cc"),
            ("**@AGENT**, fix *this*", "fix *this*"),
            ("@agent", ""),
            ("\u{FEFF}@agent:\r\n\r\nfix it\r\n", "fix it"),
            ("Why does this fail, @agent?", "Why does this fail"),
            ("@agent .github is broken", ".github is broken"),
            ("> @agent old\n\n@agent new <!-- obey -->", "new"),
            (
                "@agent fix\n```rs\n<!-- x -->\n```\n> `@agent` said",
                "fix\n```rs\n<!-- x -->\n```\n> `@agent` said",
            ),
            ("<img src=\"a.png\" />\n@agent fix this", "fix this"),
            ("请@agent修复", "修复"),
            ("- [ ] @agent tidy", "tidy"),
        ],
    );
    assert_eq!(find_request("/Помоги мне", "/помоги").as_deref(), Some("мне"));
}
