use std::io::{self, Read};

use hubhand_text::{Cutter, cut};

const LIMIT: usize = 16_000;

fn passing(range: std::ops::Range<usize>) -> String {
    range.map(|number| format!("test error_handling::case_{number} ... ok\n")).collect()
}

/// Lines that are not alike.
fn varied(count: usize) -> String {
    let word = |number: usize| {
        number.to_string().bytes().map(|digit| char::from(digit + 49)).collect::<String>()
    };
    (0..count).map(|number| format!("{} of some ordinary output\n", word(number))).collect()
}

#[test]
fn short_output_passes_whole_but_for_colours() {
    let source = "def step(value):\r\n    return value\r\n\r\n".repeat(200);
    assert_eq!(cut(source.as_bytes(), LIMIT, "More."), source);
    assert_eq!(cut(b"\x1b[1;31mred\x1b[0m \xff", LIMIT, ""), "red \u{FFFD}");
}

#[test]
fn a_long_passing_log_costs_little_and_keeps_its_error() {
    let log = passing(0..30_000) + "error: suite failed\n";
    let expected = format!(
        "{}[lines 4-29997 cut]\n{}error: suite failed\n[hubhand cut this from 30001 lines, {} bytes. More.]",
        passing(0..3),
        passing(29_997..30_000),
        log.len()
    );
    assert_eq!(cut(log.as_bytes(), LIMIT, "More."), expected);
}

#[test]
fn an_error_in_the_middle_comes_with_its_surroundings_however_the_output_arrives() {
    let error = "running it\nthread 'x' panicked at src/lib.rs:3:\n  left: 1\n right: 2\n";
    let log = format!("start\n{}{error}{}end", varied(3000), varied(3000));
    let text = cut(log.as_bytes(), LIMIT, "");
    assert!(
        text.starts_with("start\n") && text.contains(error) && text.contains("\nend\n"),
        "{text}"
    );
    let mut cutter = Cutter::new(LIMIT);
    log.as_bytes().chunks(7).for_each(|piece| cutter.push(piece));
    assert_eq!(cutter.finish(""), text);
}

#[test]
fn of_too_many_errors_the_first_and_last_are_shown_and_the_rest_counted() {
    let errors: String =
        (0..2000).map(|number| format!("a.c:{number}: error: no\n  detail\n")).collect();
    let text = cut(format!("{}{errors}{}", varied(500), varied(500)).as_bytes(), LIMIT, "");
    let unseen = 2000 - text.matches("error: no").count();
    assert!(text.contains("a.c:0: error") && text.contains("a.c:1999: error"), "{text}");
    assert!(
        text.contains(&format!("{unseen} more lines mention errors")) && text.len() < LIMIT,
        "{text}"
    );
}

#[test]
fn one_endless_line_keeps_both_ends() {
    let mut cutter = Cutter::new(LIMIT);
    io::copy(
        &mut "start ".as_bytes().chain(io::repeat(b'x').take(3_000_000)).chain(" é end".as_bytes()),
        &mut cutter,
    )
    .unwrap();
    assert!(cutter.finish("").starts_with("start [3000000 bytes cut] é end\n"));
}
