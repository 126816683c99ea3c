//! What the program's own checks showed, in words.

use super::sections::{code, list};
use crate::record::{Check, Checked, Record};

/// The warning that heads work which is failing or was never checked.
pub(super) fn warning(record: &Record) -> Option<String> {
    if let Some(why) = &record.unverified {
        return Some(format!(
            "> [!WARNING]\n> **Not verified.** {}",
            super::sections::line(why, 400)
        ));
    }
    let check = record.checks.first().filter(|check| !check.passed())?;
    let before = match record.checks.get(1) {
        Some(start) if start.passed() => " It passes on the starting commit.",
        Some(_) => " It already failed on the starting commit.",
        None => "",
    };
    Some(format!(
        "> [!CAUTION]\n> **The check fails:** {} {}.{before}",
        code(&check.command),
        check.ending()
    ))
}

/// Each check with its exit code.
pub(super) fn checks(record: &Record) -> Option<String> {
    let passes = record.checks.first()?.passed();
    let line = |check: &Check| {
        let ending = check.ending();
        match (check.on, check.passed()) {
            (Checked::Change, true) => {
                format!("✅ {} {ending}.", code(&check.command))
            }
            (Checked::Change, false) => {
                format!("❌ {} {ending}.", code(&check.command))
            }
            (Checked::TestsOnly, false) => {
                format!(
                    "✅ Fails before, passes after: with only the test changes on the starting commit, it {ending}."
                )
            }
            (Checked::TestsOnly, true) => {
                format!(
                    "⚠️ The tests prove nothing new: with only the test changes on the starting commit, it {ending} too."
                )
            }
            (Checked::Start, false) if passes => {
                format!("✅ Fails before, passes after: on the starting commit it {ending}.")
            }
            (Checked::Start, _) => format!("On the starting commit it {ending}."),
        }
    };
    Some(format!(
        "**Checks, run by hubhand on its latest change**\n\n{}",
        list(record.checks.iter().map(line), 5)
    ))
}
