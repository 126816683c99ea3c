//! Runs every operation, with a token that has only the permissions it declares.
//!
//! The second walk loses the reply to every write, and follows the write's declared recovery.

mod code;
mod issues;
mod pulls;
mod services;

use std::collections::BTreeSet;

use hubhand_github::catalogue::{self, Call};
use hubhand_github::{Error, Read, Recovery, Result, Spec, Token, Write};
use serde_json::{Value, json};

use crate::harness::{Site, fits, parse};

pub struct Walk {
    site: Site,
    loses_replies: bool,
    steps: usize,
    walked: BTreeSet<&'static str>,
    faults: Vec<String>,
}

impl Walk {
    fn prepare(&mut self, spec: &'static Spec) {
        self.walked.insert(spec.name);
        self.steps += 1;
        let held = spec.permissions.iter().map(|it| format!("{}:{}", it.scope, it.access));
        let token = match spec.name {
            // One's permission depends on its subject, and the other's is an organization's.
            "addNodeReaction" | "listTeamMembers" => self.site.github.personal_token("maintainer"),
            _ => self
                .site
                .github
                .personal_token_with("maintainer", &held.collect::<Vec<_>>().join(" ")),
        };
        self.site.use_token(Token::fixed(token));
    }

    fn check(&mut self, name: &str, result: Result<Value>, expected: &Value) -> Value {
        let actual = result.unwrap_or_else(|error| json!({ "error": error.to_string() }));
        if !fits(&actual, expected) || actual.get("error").is_some() {
            self.faults.push(format!("{name}: expected {expected}\n   but got {actual}"));
        }
        actual
    }

    fn apply<W: Write>(&self, mut write: W) -> Result<W::Output> {
        let (site, name) = (&self.site, write.spec().name);
        if !self.loses_replies {
            return site.send(&write);
        }
        let marker = format!("<!-- key: {} -->", self.steps);
        let find = |write: &W| site.wait(write.find(&site.client, &marker));
        write.mark(&marker);
        assert!(find(&write)?.is_none(), "{name} was found before it was sent");
        site.github.clear_requests();
        match write.recovery() {
            Recovery::Never => site.github.on_write().fail(502),
            _ => site.github.on_write().store_then_fail(502),
        }
        let lost = site.send(&write).map(drop);
        site.github.clear_faults();
        match lost {
            Err(Error::OutcomeUnknown { .. }) => {
                assert_eq!(site.github.writes().len(), 1, "{name}")
            }
            other => return Err(other.expect_err(name)),
        }
        match write.recovery() {
            Recovery::Find => Ok(find(&write)?.unwrap_or_else(|| panic!("{name} was not found"))),
            Recovery::Repeat | Recovery::Never => site.send(&write),
        }
    }

    /// Calls a tool, and checks what the model sees.
    fn tool(&mut self, name: &str, input: Value, expected: Value) -> Value {
        self.prepare(catalogue::find(name).unwrap().spec);
        let call = parse(name, input).unwrap();
        let view = call.view();
        let result = match call {
            Call::Read(read) => self.site.read(read),
            Call::Write(write) => self.apply(write),
        };
        let shown = result.map(|whole| self.site.wait(view.json(whole, &self.site.client, None)));
        self.check(name, shown, &expected)
    }

    fn read(&mut self, read: impl Read, expected: Value) -> Value {
        let spec = read.spec();
        self.prepare(spec);
        let result = self.site.read(read).map(|output| json!(output));
        self.check(spec.name, result, &expected)
    }

    fn write(&mut self, write: impl Write, expected: Value) -> Value {
        let spec = write.spec();
        self.prepare(spec);
        let result = self.apply(write).map(|output| json!(output));
        self.check(spec.name, result, &expected)
    }

    /// Checks the stand-in's own state.
    fn holds(&mut self, what: &str, actual: Value, expected: Value) {
        self.check(what, Ok(actual), &expected);
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or("missing").to_owned()
}

fn walk(loses_replies: bool) -> BTreeSet<&'static str> {
    let parts: [fn(&mut Walk); 8] = [
        code::repositories,
        code::files_and_commits,
        issues::issues,
        issues::discussions,
        pulls::pull_requests,
        pulls::reviews,
        services::ci_and_alerts,
        services::releases_and_gists,
    ];
    let (mut walked, mut faults) = (BTreeSet::new(), Vec::new());
    for part in parts {
        let mut walk = Walk { site: Site::new(), loses_replies, steps: 0, walked, faults };
        part(&mut walk);
        (walked, faults) = (walk.walked, walk.faults);
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    walked
}

/// The name of every operation in the source, tool or not.
fn declared() -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/ops")).unwrap() {
        let source = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let mut latest = "";
        for line in source.lines().filter_map(|line| line.strip_prefix("    ")) {
            if line.starts_with(char::is_uppercase) {
                latest = line.split('(').next().unwrap();
            } else if line.starts_with("    needs:") {
                names.insert(latest[..1].to_lowercase() + &latest[1..]);
            }
        }
    }
    names
}

#[test]
fn every_operation_works_with_the_permissions_it_declares() {
    let (walked, declared) = (walk(false), declared());
    assert!(catalogue::all().all(|entry| declared.contains(entry.spec.name)));
    let missed: Vec<_> = declared.iter().filter(|name| !walked.contains(name.as_str())).collect();
    assert!(missed.is_empty(), "add these to the walk: {missed:?}");
}

#[test]
fn every_write_recovers_from_a_lost_reply_as_it_declares() {
    assert!(walk(true).len() > catalogue::all().count());
}
