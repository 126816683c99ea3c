//! Scraps of shell against the command lists. Nothing is run.

use hubhand_sandbox::CommandLists;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "ls", "x", " ", " ", " ", "\n", ";", "&&", "|", "&", "(", ")", "{ ", " }", "$(", "$((", "))", "${", "}", "`", "'", "\"", "$'", "\\",
    "<<E\n", "\nE\n", "<<-", "<<", "<<''", "<<<", "<(", ">", "2>&1", "99999999999", "#", "é", "=", "[[ ", " ]]", "[", "]", "*", "~", "!", "..", ",",
    "if ", " then ", " fi", "for x in ", " do ", " done", "case ", " in ", " esac", "env ", "xargs ", "sh -c ", "-", "eval ",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_denied_call_is_refused_whatever_follows_it(pieces in prop::collection::vec(prop::sample::select(PIECES), 0..16)) {
        let lists = CommandLists::new(&["ls".into()], &["deploy".into()]);
        let line = format!("deploy\n{}", pieces.concat());
        prop_assert!(lists.check(&line).is_err(), "{:?}", line);
    }
}

#[test]
fn lines_that_trip_the_parser_get_an_answer() {
    let lists = CommandLists::new(&["ls".into()], &[]);
    for line in ["ls 99999999999>file", "cat <<'' ", "ls $(cat <<  END "] {
        assert!(lists.check(line).is_err(), "{line}");
    }
}
