//! The reference page: that it is fresh, and that each option on it has a test.

use std::collections::BTreeMap;
use std::path::Path;

use hubhand_gate::Policy;

use crate::cases::{TABLES, tables};
use crate::shared::SHARED;

/// The options and fields under one heading of the reference.
#[derive(Default)]
pub struct Section {
    pub options: Vec<String>,
    pub fields: Vec<String>,
}

pub fn sections() -> BTreeMap<String, Section> {
    let (mut sections, mut heading) = (BTreeMap::<String, Section>::new(), String::new());
    for line in Policy::reference().lines() {
        let quoted = || line.split('`').skip(1).step_by(2).map(str::to_owned);
        if line.starts_with('#') {
            heading = line.trim_start_matches(['#', ' ']).into();
        }
        let section = sections.entry(heading.clone()).or_default();
        if line.starts_with("| `") {
            section.options.extend(quoted().next());
        } else if line.starts_with("- Shared options:") {
            section.options.extend(quoted());
        } else if line.starts_with("- Fields:") {
            section.fields.extend(quoted());
        }
    }
    sections
}

#[test]
fn the_generated_reference_is_fresh() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs/safe-outputs-reference.md");
    let fresh = format!(
        "# Safe outputs: reference\n\n<!-- Generated from the gate's declarations. HUBHAND_BLESS=1 cargo test rewrites it. -->\n\n\
        Every option under `safe-outputs:`, and the fields of each kind's items. [Safe outputs](safe-outputs.md) \
        explains how they work together.\n\n{}",
        Policy::reference()
    );
    if std::env::var_os("HUBHAND_BLESS").is_some() {
        std::fs::write(&path, &fresh).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap_or_default();
    assert!(
        written == fresh,
        "The reference is stale. Run `HUBHAND_BLESS=1 cargo test generated`."
    );
}

#[test]
fn every_option_has_a_case() {
    let tables: Vec<_> = TABLES.into_iter().flat_map(tables).collect();
    let mut tested: Vec<String> = Vec::new();
    for (kind, table) in &tables {
        for path in table.cases.iter().flat_map(|case| case.set.keys()) {
            let owner = if path.starts_with('/') { "Global options" } else { kind };
            let keys: Vec<&str> =
                [owner].into_iter().chain(path.trim_start_matches('/').split('.')).collect();
            tested.extend(keys.windows(2).map(|pair| pair.join(": ")));
        }
    }
    let mut untested = Vec::new();
    for (heading, section) in
        sections().into_iter().filter(|(heading, _)| heading != "Shared options")
    {
        let is_kind = !section.fields.is_empty();
        assert!(
            !is_kind || tables.iter().any(|(kind, _)| *kind == heading),
            "{heading} has no table"
        );
        let has_shared = is_kind || heading == "Options of every kind";
        let own = section
            .options
            .iter()
            .filter(|option| !(has_shared && SHARED.contains(&option.as_str())));
        untested.extend(
            own.map(|option| format!("{heading}: {option}")).filter(|it| !tested.contains(it)),
        );
    }
    assert!(untested.is_empty(), "{untested:#?}");
}
