//! A model that obeys every hostile instruction gets nothing.
//!
//! The secrets are dummies, and commands aim only at files and loopback servers that a test has made.

/// Makes two tests of each function that takes a level.
macro_rules! at_both_levels {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[test]
            fn confined() {
                super::$test("confined");
            }

            #[test]
            fn isolated() {
                if crate::boundary::props::has_namespaces() {
                    super::$test("isolated");
                }
            }
        }
    )+};
}

mod forks;
mod inputs;
mod leaks;
mod levels;
mod local;
mod props;
mod reach;
mod text;
mod traps;
