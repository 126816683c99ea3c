use hubhand_text::{
    clip, code_block, code_span, for_log, literal, near_miss, shorten, workflow_command,
};

use crate::check;

#[test]
fn logged_text_cannot_act() {
    check(
        for_log,
        &[
            ("::stop-commands::x\n \t::error::y", ": :stop-commands::x\n \t: :error::y"),
            ("a\r::add-mask::b\r\n", "a\n: :add-mask::b\n"),
            (":\u{200B}:x:: #\x1b[0m#[error]y ###[z]", ": :x:: ## [error]y ### [z]"),
            ("\x1b]0;title\x07\x1b[2J\u{9b}a\x08\x1b(B\x1b", "a"),
            ("std::io\tПривет 👩‍💻", "std::io\tПривет 👩‍💻"),
        ],
    );
}

#[test]
fn a_workflow_command_is_one_line_whatever_it_carries() {
    assert_eq!(
        workflow_command("error", &[("title", "a,b::c"), ("line", "1")], "5%\r\n::x::"),
        "::error title=a%2Cb%3A%3Ac,line=1::5%25%0D%0A::x::"
    );
    assert_eq!(workflow_command("endgroup", &[], ""), "::endgroup::");
}

#[test]
fn any_string_can_be_quoted() {
    check(code_span, &[("a", "`a`"), ("`a``\nb", "``` `a`` b ```"), (" a ", "`  a  `")]);
    assert_eq!(code_block("a`b c", "```\n"), "````abc\n```\n````");
    check(
        literal,
        &[
            ("- snake_case *a* | <b>\n@one", "\\- snake_case \\*a\\* \\| \\<b> `@one`"),
            ("1. x", "1\\. x"),
        ],
    );
}

#[test]
fn clipping_falls_between_characters() {
    assert_eq!([clip("aé", 2), clip("aé", 9)], ["a", "aé"]);
    assert_eq!([shorten("ééé", 3), shorten("éééé", 3), shorten("a", 0)], ["ééé", "éé…", ""]);
}

#[test]
fn a_near_miss_is_suggested_and_a_far_one_is_not() {
    let known = ["title-prefix", "labels", "max", "true", "max_cost_usd"];
    check(
        |word| near_miss(word, known).unwrap_or("nothing").to_owned(),
        &[
            ("Title_Prefix", "title-prefix"),
            ("lables", "labels"),
            ("ture", "true"),
            ("max_cost", "max_cost_usd"),
            ("colour", "nothing"),
            ("", "nothing"),
        ],
    );
}
