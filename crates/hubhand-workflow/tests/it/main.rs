//! Workflow files as text in, and findings or YAML out.
#![allow(clippy::unwrap_used)]

mod compiling;
mod fuzz;
mod reading;
mod schedules;

use hubhand_workflow::{Earlier, Files, Loaded, Options, Workflow};
use serde_json::Value;

const PATH: &str = ".github/workflows/chore.md";

struct Memory<'a>(&'a str, &'a [(&'a str, &'a str)]);

impl Files for Memory<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>, String> {
        let mut files = self
            .1
            .iter()
            .map(|(name, text)| (format!(".github/workflows/{name}"), *text))
            .chain([(PATH.to_owned(), self.0)]);
        Ok(files.find(|(name, _)| name == path).map(|(_, text)| text.into()))
    }
}

fn load_with(text: &str, others: &[(&str, &str)]) -> Loaded {
    Workflow::load(&Memory(text, others), PATH, None)
}

fn load(front: &str) -> Loaded {
    load_with(&format!("---\n{front}\n---\nDo it.\n"), &[])
}

fn options() -> Options {
    Options {
        action: Some(format!("acme/hubhand@{}", "a".repeat(40)).parse().unwrap()),
        model: None,
        key_secrets: vec!["ANTHROPIC_API_KEY".into()],
        provider_variables: Vec::new(),
        now: "2030-01-01T00:00:00Z".parse().unwrap(),
    }
}

#[track_caller]
fn sound(loaded: Loaded) -> Workflow {
    assert_eq!(loaded.findings.errors, []);
    loaded.workflow.unwrap()
}

#[track_caller]
fn compiled(loaded: Loaded) -> String {
    sound(loaded).compile(&options(), &Earlier::default()).unwrap().text
}

#[track_caller]
fn lock(front: &str) -> Value {
    serde_saphyr::from_str(&compiled(load(front))).unwrap()
}

#[track_caller]
fn assert_refused(loaded: &Loaded, expected: &str) {
    let errors = &loaded.findings.errors;
    assert!(
        loaded.workflow.is_none()
            && errors.iter().any(|error| error.to_string().contains(expected)),
        "`{expected}` is not in {errors:#?}"
    );
}
