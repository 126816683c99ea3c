//! Tests of the text crate through its public API.
#![allow(clippy::unwrap_used)]

mod cutting;
mod fuzz;
mod markers;
mod plain;
mod properties;
mod reading;
mod sanitizer;
mod secrets;

/// `markdown` rendered with GitHub's extensions, raw HTML passed through.
fn render(markdown: &str) -> String {
    comrak::markdown_to_html(markdown, &github_options())
}

fn github_options() -> comrak::Options<'static> {
    let mut options = comrak::Options::default();
    options.extension.autolink = true;
    options.extension.footnotes = true;
    options.extension.strikethrough = true;
    options.extension.table = true;
    options.extension.tasklist = true;
    options.render.r#unsafe = true;
    options
}

/// Compares every case before failing, so that one run shows all that are wrong.
#[track_caller]
fn check(function: impl Fn(&str) -> String, cases: &[(&str, &str)]) {
    let wrong: Vec<String> = (cases.iter())
        .map(|(input, expected)| (input, expected, function(input)))
        .filter(|(_, expected, actual)| actual != *expected)
        .map(|(input, expected, actual)| {
            format!("{input:?}\n  expected {expected:?}\n       got {actual:?}")
        })
        .collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[track_caller]
fn check_unchanged(function: impl Fn(&str) -> String, cases: &[&str]) {
    check(function, &cases.iter().map(|case| (*case, *case)).collect::<Vec<_>>());
}

/// Text that must pass in both directions as it is.
const HONEST: &[&str] = &[
    "Привет, мир. Γειά σου κόσμε. x² 你好，世界",
    "👩‍👩‍👧 ❤️‍🔥 1️⃣ 🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F} می\u{200C}خواهم",
    "`Vec<String>`, `<a href=\"x\">`, `{{name}}`, `@Override`, `<!-- kept -->`, `https://example.com`",
    "```suggestion\r\n@Override\r\n<!-- kept -->\u{200B}\r\n```",
    "    @indented <b> <!-- kept -->\n\ntext",
    "- item\n\n  ~~~xml\n  <a/> @x\n  ~~~",
    "a < b, a <= b, metadata:foo, me@example.com, AT&T, ${{ x }}",
    "| a | b |\n|---|---|\n| `x\\|y` | 2 |",
    "<details>\n<summary>More</summary>\n\n- [x] done\n\n</details>",
    "[guide](docs/guide.md), [top](#top), [GitHub][gh] and a note[^1]\n\n[gh]: https://github.com\n\n[^1]: Here.",
];
