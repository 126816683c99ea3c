//! Markdown mixed with any characters, against what reads mentions, markers and secrets.
//!
//! `PROPTEST_CASES` makes the run longer.

use hubhand_text::{
    Sanitizer, Secrets, code_block, code_span, cut, find_request, fit, for_log, for_model,
    read_marker, read_state, state_marker,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::properties::{PIECES, seeded};

const SECRET: &str = "dummy-secret-0123456789";
#[rustfmt::skip]
const OURS: &[&str] = &[
    "@agent", "@AGENT ", "@ag", "ent", "&#x40;agent", "İ", "ſ", "\0", "\u{FEFF}", "\u{202E}", "\u{E0041}", "\u{2028}",
    "<!-- state: v1 WzFd -->", "<!-- state", ": v1 ", "WzFd", "<blockquote>", "<details>", "<![CDATA[", "$$", SECRET,
];

fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        6 => select(PIECES).prop_map(str::to_owned),
        3 => select(OURS).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 0..32).prop_map(|pieces| pieces.concat())
}

fn sanitizer() -> Sanitizer {
    let secrets = Secrets::new();
    secrets.add(SECRET);
    Sanitizer { secrets, triggers: vec!["@agent".into(), "/fix".into()], ..Sanitizer::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_mention_on_the_first_line_counts_whatever_follows(text in text()) {
        let found = find_request(&format!("@agent go\n\n{text}"), "@agent");
        prop_assert!(found.as_ref().is_some_and(|it| it.starts_with("go")), "{:?}", found);
    }

    #[test]
    fn a_mention_in_code_or_a_quote_never_counts(text in text()) {
        let quoted: String = text.split(['\n', '\r']).map(|line| format!("> {line}\n")).collect();
        for body in [code_block("", &text), format!("a {}", code_span(&text)), quoted] {
            prop_assert_eq!(find_request(&body, "@agent"), None, "{:?}", body);
        }
    }

    #[test]
    fn any_phrase_that_is_found_is_in_the_text(text in text(), phrase in text()) {
        let phrase: String = phrase.chars().take(2).collect();
        let length = |it: &str| it.trim().chars().count();
        prop_assert!(find_request(&text, &phrase).is_none() || (1..=length(&text)).contains(&length(&phrase)));
    }

    #[test]
    fn cleaned_text_holds_no_request_marker_or_secret(text in text()) {
        let rules = sanitizer();
        for cleaned in [rules.clean(&text), rules.clean(&format!("/fix {text}"))] {
            prop_assert_eq!(find_request(&cleaned, "@agent"), None, "{:?}", cleaned);
            prop_assert_eq!(find_request(&cleaned, "/fix"), None, "{:?}", cleaned);
            prop_assert_eq!(read_marker(&cleaned, "state"), None, "{:?}", cleaned);
            prop_assert!(!for_model(&cleaned).contains(SECRET), "{:?}", cleaned);
        }
        prop_assert!(!rules.title(&text).contains(SECRET));
        let cleaned = rules.clean(&text);
        prop_assert_eq!(rules.clean(&cleaned), cleaned);
    }

    #[test]
    fn state_comes_back_whatever_stands_above_it(text in text(), state in text(), room in 40..200_usize) {
        let marker = state_marker("state", 1, &state).unwrap();
        let body = fit(&sanitizer().clean(&text), &marker, marker.len() + room, "cut").text;
        prop_assert_eq!(read_state(&body, "state", 1), Some(state), "{:?}", body);
    }

    #[test]
    fn a_damaged_marker_gives_no_state_or_a_whole_one(damage in text(), at: Index, length in 0..8_usize) {
        let mut marker = state_marker("state", 1, &[1_u8, 2, 3]).unwrap();
        let start = at.index(marker.len());
        marker.replace_range(start..marker.len().min(start + length), &damage);
        if read_state::<[u8; 3]>(&marker, "state", 1).is_some() {
            prop_assert!(marker.trim_end().ends_with("-->"), "{:?}", marker);
        }
    }

    #[test]
    fn no_line_for_the_log_is_a_command(text in text()) {
        let logged = for_log(&format!("::error::{text}\n::stop-commands::{text}")).to_string();
        prop_assert!(!logged.split(['\n', '\r']).any(|line| line.trim_start().starts_with("::")), "{:?}", logged);
    }

    #[test]
    fn any_bytes_are_cut_to_about_the_limit(piece in prop::collection::vec(any::<u8>(), 1..200), times in 1..200_usize) {
        // A byte that is no text becomes three.
        prop_assert!(cut(&piece.repeat(times), 4000, "").len() <= 3 * 4000);
    }
}

#[test]
fn nul_breaks_no_fence_and_no_byte_order_mark_comes_to_the_front() {
    assert_eq!(find_request(&format!("a {}", code_span("\0`@agent")), "@agent"), None);
    for text in ["\0\u{FEFF}a", "<!-- gone -->\u{FEFF}a"] {
        assert_eq!([sanitizer().clean(text), for_model(text)], ["a", "a"]);
    }
}
