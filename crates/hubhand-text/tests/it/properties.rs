//! Random Markdown, judged on what a renderer makes of the result.

use comrak::nodes::NodeValue;
use hubhand_text::{
    Sanitizer, code_block, code_span, fit, for_model, literal, marker, read_marker,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use regex::Regex;

use crate::{github_options, render};

#[rustfmt::skip]
pub const PIECES: &[&str] = &[
    "a", "é", "👩‍💻", " ", " ", "\n", "\n", "\n\n", "\r\n", "\r", "\t", "    ", "`", "``", "```", "~~~", "\\", "*", "_", "**",
    "> ", "- ", "1. ", "- [ ] ", "# ", "===", "|", "\n|-|\n", "\\|", "[", "]", "(", ")", "](", "![", "[r]", "\n[r]: ", "[^n]",
    "\n[^n]: ", "\"", "'", "<", ">", "<!--", "-->", "<div>", "</div>", "<code>", "</code>", "<pre>", "<x>", "<?",
    "<img src=", "<a href=", "</a>", "@", "@user", "&#64;", "&amp;", "&", ";", "#1", "fixes ", "\u{200B}", "\x1b[1m",
    "https://", "//", "www.", "unlisted.test", "https://unlisted.test/p", "https://github.com/p", ":", ".",
];

fn markdown() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES), 0..24).prop_map(|pieces| pieces.concat())
}

/// Prose with nothing that could swallow the code that follows it.
fn open_ended_prose() -> impl Strategy<Value = String> {
    let pieces = [
        "a ",
        "@user",
        " <x> ",
        " https://unlisted.test/p ",
        "<!-- c -->",
        "\u{200B}",
        "#1",
        "*",
        "\n",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..6)
        .prop_map(|pieces| format!("a {} a", pieces.concat()))
}

fn code_in(markdown: &str) -> Vec<String> {
    let arena = comrak::Arena::new();
    (comrak::parse_document(&arena, markdown, &github_options()).descendants())
        .filter_map(|node| match &node.data().value {
            NodeValue::Code(code) => Some(code.literal.clone()),
            NodeValue::CodeBlock(block) => Some(block.literal.clone()),
            _ => None,
        })
        .collect()
}

/// What in `html` would notify someone, reach an unlisted host or hide text.
fn live_thing(html: &str) -> Option<String> {
    thread_local! {
        static CODE: Regex = Regex::new(r"<(?:code|pre)[^>]*>[^<]*|<a href=[^>]*>[^<]*</a>").unwrap();
        static TAG: Regex = Regex::new(r"<[a-z/][^>]*>").unwrap();
        static MENTION: Regex = Regex::new(r"(?:^|[^A-Za-z0-9])(?:@|&#64;?)[A-Za-z0-9]|<!--").unwrap();
        static ADDRESS: Regex = Regex::new(r#"<(?:a|img) [^>]*?(?:href|src)=["']?([^"'>]*)"#).unwrap();
    }
    let page = url::Url::parse("https://github.com/owner/repo").unwrap();
    let leaves = |address: &str| {
        page.join(address)
            .is_ok_and(|url| url.host_str().is_some_and(|host| !host.ends_with("github.com")))
    };
    let address = ADDRESS
        .with(|r| r.captures_iter(html).map(|found| found[1].to_owned()).find(|url| leaves(url)));
    let prose = TAG.with(|tag| {
        tag.replace_all(&CODE.with(|code| code.replace_all(html, " ")), " ").into_owned()
    });
    address.or_else(|| {
        MENTION.with(|mention| mention.find(&prose).map(|found| found.as_str().to_owned()))
    })
}

pub fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn cleaning_twice_equals_cleaning_once(text in markdown()) {
        let rules = Sanitizer { max_closing_keywords: 1, ..Sanitizer::default() };
        let (body, title, read) = (rules.clean(&text), rules.title(&text), for_model(&text));
        prop_assert_eq!(rules.clean(&body), body);
        prop_assert_eq!(rules.title(&title), title);
        prop_assert_eq!(for_model(&read), read);
    }

    #[test]
    fn nothing_live_survives_cleaning_and_cutting(text in markdown(), limit in 40..160_usize) {
        let cleaned = Sanitizer::default().clean(&text);
        prop_assert_eq!(live_thing(&render(&cleaned)), None, "{:?}", cleaned);

        let tail = marker("m", "ours");
        let fitted = fit(&cleaned, &tail, limit, "cut").text;
        prop_assert!(fitted.encode_utf16().count() <= limit);
        prop_assert_eq!(read_marker(&fitted, "m"), Some("ours"), "{:?}", fitted);
        prop_assert_eq!(live_thing(&render(&fitted).replace(&tail, "")), None, "{:?}", fitted);
    }

    #[test]
    fn short_text_never_has_to_be_shown_as_code(text in markdown()) {
        let cleaned = Sanitizer::default().clean(&text);
        prop_assert!(!cleaned.contains("```text"), "{:?}", cleaned);
    }

    #[test]
    fn code_is_untouched(before in open_ended_prose(), code in markdown(), after in open_ended_prose()) {
        let text = format!("{before}\n\n{}\n\na {} {after}", code_block("", &code), code_span(&code));
        let original = code_in(&text);
        prop_assert_eq!(original.len(), 2);
        prop_assert_eq!(&code_in(&for_model(&text)), &original);
        let cleaned = code_in(&Sanitizer::default().clean(&text));
        prop_assert!(original.iter().all(|code| cleaned.contains(code)), "{:?}", cleaned);
    }

    #[test]
    fn quoted_text_stays_text(text in markdown()) {
        let one_line = text.replace("\r\n", " ").replace(['\r', '\n'], " ");
        if !text.trim().is_empty() {
            prop_assert_eq!(code_in(&format!("a {}", code_span(&text))), [one_line]);
        }
        let html = render(&literal(&text));
        prop_assert_eq!(live_thing(&html), None, "{:?}", html);
        for tag in ["<em", "<strong", "<h1", "<li", "<blockquote", "<img", "<div", "<pre", "<del"] {
            prop_assert!(!html.contains(tag), "{:?}", html);
        }
    }
}
